"""Change messages as their producers really write them, and jobs with many tables."""

import json

import pytest

from harness import job

from .changes import FORMATS, applier, apply, debezium, from_file, message


def canal(kind, row=None, **members):
    head = {"database": "shop", "table": "t", "type": kind, "isDdl": False}
    return json.dumps({**head, "data": [row] if row else None, **members})


@pytest.mark.parametrize("form", ["canal", "debezium", "maxwell"])
def test_a_change_of_key_that_is_sent_again(rowferry, database, form):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, a INT)")
    history = [
        message(form, "I", "t", {"id": 1, "a": 1}),
        message(form, "U", "t", {"id": 2, "a": 1}, {"id": 1, "a": 1}),
        message(form, "U", "t", {"id": 2, "a": 5}, {"id": 2, "a": 1}),
    ]
    others = [message(form, "I", "t", {"id": number, "a": 0}) for number in range(10, 40)]
    apply(rowferry, database, history + others + history + others + history[1:])
    assert database.query("SELECT * FROM t WHERE id < 10") == [(2, 5)]
    assert database.query("SELECT count(*) FROM t") == [(31,)]


@pytest.mark.parametrize("form", FORMATS)
def test_a_change_of_key_that_cannot_be_applied_removes_no_row(rowferry, database, form):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, a INT UNIQUE)", "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
    # Oracle lets a statement hold a key twice, so there the row that has it is not stale.
    after = {"id": 2, "a": 1 if form == "ogg" else 3}
    result = apply(rowferry, database, [message(form, "U", "t", after, {"id": 1, "a": 1})], expect=None)
    assert result.report["rejected"] == 1
    assert database.query("SELECT * FROM t ORDER BY 1") == [(1, 1), (2, 2), (3, 3)]


def test_canal_as_flink_and_ticdc_write_it(rowferry, sqlite):
    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY, a TEXT)")
    flink = {"old": None, "data": [{"id": 1, "a": "x"}], "type": "INSERT", "database": "shop", "table": "t"}
    update = {**flink, "old": [{"id": 1, "a": "x"}], "data": [{"id": 2, "a": "y"}], "type": "UPDATE"}
    watermark = canal("TIDB_WATERMARK", database="", table="", _tidb={"watermarkTs": 429918007904436226})
    result = apply(rowferry, sqlite, [json.dumps({**flink, "pkNames": ["id"]}), watermark, json.dumps(update)])
    assert (sqlite.query("SELECT * FROM t"), result.report["filtered"]) == ([(2, "y")], 1)


def test_debeziums_hstore_and_infinite_dates(rowferry, postgresql):
    postgresql.execute("CREATE EXTENSION hstore", "CREATE TABLE t (id int PRIMARY KEY, h hstore, d date)")
    pairs = {"size": "XL", 'a "b"\\': None, "NULL": "NULL"}
    values = [(json.dumps(pairs), -2147472692), (pairs, -2147472691), ({}, 0), ("k=>v", None)]
    apply(rowferry, postgresql, [debezium("c", "t", {"id": i, "h": h, "d": d}) for i, (h, d) in enumerate(values)])
    assert postgresql.query("SELECT h::json, d::text FROM t ORDER BY id") == [
        (pairs, "infinity"),
        (pairs, "-infinity"),
        ({}, "1970-01-01"),
        ({"k": "v"}, None),
    ]


SHAPES = [
    "POINT (7 9)",
    "LINESTRING (0 0, -1.5 0.000001)",
    "POLYGON ((0 0, 9 0, 9 9, 0 0), (5 1, 6 1, 6 2, 5 1))",
    "MULTIPOINT ((1 2), (3 4))",
    "MULTIPOINT (1 2, 3 4)",
    "MULTILINESTRING ((0 0, 1 1), (2 2, 3 3))",
    "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)), ((5 5, 6 5, 6 6, 5 5)))",
    "GEOMETRYCOLLECTION (POINT (1 2), LINESTRING (0 0, 1 1))",
    "GEOMETRYCOLLECTION EMPTY",
]


def test_maxwells_geometry(rowferry, mariadb, postgresql):
    mariadb.execute("CREATE TABLE t (id INT PRIMARY KEY, g GEOMETRY)")
    broken = ["POINT (7)", "POINT (7 9 1)", "LINESTRING (0 0, 1 1", "GEOMETRYCOLLECTION (" * 9999]
    messages = [message("maxwell", "I", "t", {"id": i, "g": text}) for i, text in enumerate(SHAPES + broken)]
    assert apply(rowferry, mariadb, messages, expect=3).report["rejected"] == len(broken)
    texts = [text.replace("((1 2), (3 4))", "(1 2, 3 4)") for text in SHAPES]
    wanted = [mariadb.query(f"SELECT HEX(ST_GeomFromText('{text}'))")[0] for text in texts]
    assert mariadb.query("SELECT HEX(g) FROM t ORDER BY id") == wanted

    postgresql.execute("CREATE TABLE t (id int PRIMARY KEY, g point)")
    apply(rowferry, postgresql, messages[:1])
    assert postgresql.query("SELECT g::text FROM t") == [("(7,9)",)]


@pytest.mark.parametrize("database", ["mariadb", "postgresql"], indirect=True)
def test_an_added_column_holds_its_values(rowferry, database):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY)")
    largest = str(2**64 - 1)
    types = {"id": "int", "a": "bigint(20) unsigned", "b": "BIGINT UNSIGNED"}
    fields = [{"field": name, "type": "string"} for name in "ab"]
    fields += [{"field": "c", "name": "io.debezium.time.ZonedTimestamp"}]
    row = {"id": 1, "a": largest, "b": largest}
    messages = [
        canal("INSERT", row, mysqlType=types),
        debezium("u", "t", {**row, "c": "2040-06-15T12:00:00Z"}, fields=fields).replace("SHOP", "shop"),
    ]
    apply(rowferry, database, messages, unknownColumns="add")
    [(a, b, c)] = database.query("SELECT a, b, c FROM t")
    assert (str(a), str(b), c.year) == (largest, largest, 2040)


def test_changes_in_turn_over_many_tables_are_applied_together(rowferry, mariadb):
    mariadb.execute(*(f"CREATE TABLE t{i} (id INT PRIMARY KEY)" for i in range(80)))
    messages = [message("maxwell", "I", f"t{i % 80}", {"id": i}) for i in range(8000)]
    result = rowferry.run(job(from_file(rowferry.folder, messages), applier(mariadb)), "--loglevel", "debug")
    assert result.report["written"] == 8000
    assert 0 < result.stderr.count("INSERT INTO `t79`") <= 3
    assert 0 < result.stderr.count("SELECT DISTINCT REFERENCED_TABLE_NAME") <= 3
