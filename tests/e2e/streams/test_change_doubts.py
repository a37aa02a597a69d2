"""Changes that could be taken for other ones: they reach the right row and value, or none."""

import datetime
import json
import subprocess

import pytest

from harness import job, step

from .changes import applier, apply, debezium, from_file, message, ogg

ALIKE = [
    *[ogg("I", "t", {"a": n, "s": text}) for n in (1, 2) for text in ("é", "E", "e ", "e")],
    ogg("D", "t", before={"a": 1, "s": "e"}),
    ogg("U", "t", {"a": 3, "s": "E"}, {"a": 2, "s": "E"}),
]
ALIKE_LEFT = [(1, "E"), (1, "e "), (1, "é"), (2, "e "), (2, "e"), (2, "é"), (3, "E")]


def rows(database):
    return sorted(database.query("SELECT * FROM t"), key=repr)


def test_a_table_without_a_key_is_matched_by_columns_that_come_later_too(rowferry, database):
    database.execute("CREATE TABLE t (a INT, b INT)")
    messages = [ogg("I", "t", {"a": 1}), ogg("I", "t", {"a": 1, "b": 2}), ogg("D", "t", before={"a": 1, "b": 2})]
    apply(rowferry, database, messages)
    assert rows(database) == [(1, None)]


WITHOUT_NULLS = [message("maxwell", "D", "t", None, {"a": 1}), message("maxwell", "U", "t", {"a": 3}, {"a": 2})]


def listing(*columns):
    return [{"source": "t", "columns": {name: name for name in columns}}]


def test_a_table_without_a_key_is_matched_by_the_nulls_that_maxwell_leaves_out(rowferry, database):
    database.execute("CREATE TABLE t (a INT, b INT)", "INSERT INTO t VALUES (1, 7), (1, NULL), (2, 7), (2, NULL)")
    apply(rowferry, database, WITHOUT_NULLS, absentIsNull=True)
    assert rows(database) == [(1, 7), (2, 7), (3, None)]


def test_a_delete_without_a_key_that_finds_no_row_is_reported(rowferry, database):
    database.execute("CREATE TABLE t (a INT, own INT DEFAULT 7)", "INSERT INTO t (a) VALUES (1), (2)")
    result = apply(rowferry, database, WITHOUT_NULLS, absentIsNull=True)
    assert result.counts == {"read": 2, "skipped": 2}
    assert "line 1: the delete found no row of t with a = 1, own = NULL" in result.stderr
    result = apply(rowferry, database, WITHOUT_NULLS, absentIsNull=True, tables=listing("a"))
    assert result.counts == {"read": 2, "written": 2} and rows(database) == [(3, 7)]


def test_a_table_without_a_key_tells_alike_text_apart(rowferry, database):
    database.execute("CREATE TABLE t (a INT, s VARCHAR(9))")
    apply(rowferry, database, ALIKE)
    assert rows(database) == ALIKE_LEFT


@pytest.mark.parametrize("database", ["mariadb", "mysql8"], indirect=True)
def test_a_table_without_a_key_finds_values_of_any_type(rowferry, database):
    values = {
        "JSON": '{"b":1, "a":[null]}',
        "FLOAT": 0.1,
        "BIT(8)": 53,
        "BLOB": "AP8=",
        "BINARY(2)": "AP8=",
        "ENUM('2','1')": "1",
        "SET('a','b')": "a,b",
        "YEAR": 2024,
        "TIME(3)": "-10:00:00.5",
        "CHAR(5)": "a  ",
        "DECIMAL(30,2)": "1234567890123456789012345.5",
        "BIGINT UNSIGNED": 2**64 - 1,
        "TIMESTAMP(3) NULL": "2024-03-05:10:20:30.123",
    }
    messages = []
    for n, (kind, value) in enumerate(values.items()):
        database.execute(f"CREATE TABLE t{n} (v {kind})")
        for row in ({"v": value}, {"v": None}):
            messages += [ogg("I", f"t{n}", row), ogg("D", f"t{n}", before=row)]
    apply(rowferry, database, messages)
    assert [kind for n, kind in enumerate(values) if database.query(f"SELECT 1 FROM t{n}")] == []


def script_for(rowferry, messages, expect=0, **parameters):
    writer = step("sqlfilewriter", path="out", fileName="changes")
    return rowferry.run(job(from_file(rowferry.folder, messages, **parameters), writer), expect=expect)


def run_script(rowferry, database, messages, **parameters):
    script_for(rowferry, messages, **parameters)
    [script] = (rowferry.folder / "out").glob("changes*.sql")
    database.execute(*script.read_text().splitlines())


@pytest.mark.parametrize("database", ["mariadb", "mysql8"], indirect=True)
def test_a_script_finds_a_row_without_a_key_by_its_json(rowferry, database):
    database.execute("CREATE TABLE t (a INT, j JSON)")
    changes = [("I", {"a": 1, "j": {"b": 1}}, None), ("I", {"a": 1, "j": [2]}, None), ("D", None, {"a": 1, "j": [2]})]
    messages = [message("maxwell", operation, "t", after, before) for operation, after, before in changes]
    run_script(rowferry, database, messages)
    assert [json.loads(j) for _, j in rows(database)] == [{"b": 1}]


def declaring_json(form, operation, row):
    after, before = (row, None) if operation == "I" else (None, row)
    if form == "canal":
        return json.dumps({**json.loads(message(form, operation, "t", after, before)), "mysqlType": {"j": "json"}})
    fields = [{"field": "j", "type": "string", "name": "io.debezium.data.Json"}]
    return debezium({"I": "c", "D": "d"}[operation], "t", after, before, fields)


@pytest.mark.parametrize("way", [run_script, apply])
@pytest.mark.parametrize("form", ["canal", "debezium"])
@pytest.mark.parametrize("database", ["mariadb", "mysql8"], indirect=True)
def test_a_row_without_a_key_is_found_by_text_that_is_declared_json(rowferry, database, form, way):
    database.execute("CREATE TABLE t (j JSON)")
    kept = [None, '"ABC"', '"true"', "6", '{"B": 1}']
    deleted = ['"abc"', '"6"', '"5"', "5", "null", "true", '{"b": 1}', '[1, "é"]', "1.50"]
    inserts = [declaring_json(form, "I", {"j": text}) for text in kept + deleted]
    way(rowferry, database, inserts + [declaring_json(form, "D", {"j": text}) for text in deleted])
    assert database.query("SELECT * FROM t") == [(text,) for text in kept]


def test_a_script_needs_the_columns_whose_nulls_maxwell_leaves_out(rowferry, mariadb):
    mariadb.execute("CREATE TABLE t (a INT, b INT DEFAULT 7)", "INSERT INTO t VALUES (1, 7), (1, NULL), (2, NULL)")
    messages = [message("maxwell", "I", "t", {"a": 4}), *WITHOUT_NULLS]
    run_script(rowferry, mariadb, messages, absentIsNull=True, tables=listing("a", "b"))
    assert rows(mariadb) == [(1, 7), (3, None), (4, None)]
    result = script_for(rowferry, messages, expect=3, absentIsNull=True)
    assert [reject["reason"].endswith("list all of t in columns") for reject in result.rejects] == [True, True]


@pytest.mark.parametrize("database", ["mariadb"], indirect=True)
def test_a_script_tells_alike_text_apart(rowferry, database, tmp_path):
    database.execute("CREATE TABLE t (a INT, s VARCHAR(9) CHARACTER SET latin1)")
    script_for(rowferry, ALIKE)
    [script] = (tmp_path / "out").glob("changes*.sql")
    client = ["mariadb", "--no-defaults", "-S", database.server.folder / "socket", "-uroot", database.name]
    subprocess.run(client, input=script.read_bytes(), check=True)
    assert rows(database) == ALIKE_LEFT


@pytest.mark.parametrize(
    ("source", "kept", "shards", "safe"),
    [
        ("shop.t_*", "$database", ["shop.t_1", "shop.t_2"], False),
        ("shop_*.t_*", "$table", ["shop_1.t_1", "shop_2.t_1"], False),
        (r"shop_\d+\.t_\d+", "$table", ["shop_1.t_1", "shop_2.t_1"], False),
        ("shop_*.t", "$database", ["shop_1.t", "shop_2.t"], True),
        (r"shop_\d+\.t", "$database", ["shop_1.t", "shop_2.t"], True),
        ("t_*", "$table", ["shop.t_1", "shop.t_2"], True),
    ],
)
def test_a_truncate_needs_the_part_of_the_name_that_tells_shards_apart(rowferry, sqlite, source, kept, shards, safe):
    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY, shard TEXT)")
    tables = [{"source": source, "target": "t", "columns": {kept: "shard"}}]
    inserts = [ogg("I", "", {"id": n}).replace("SHOP.", name) for n, name in enumerate(shards)]
    apply(rowferry, sqlite, inserts, tables=tables)
    apply(rowferry, sqlite, [ogg("T", "").replace("SHOP.", shards[0])], expect=0 if safe else 3, tables=tables)
    assert [row[0] for row in rows(sqlite)] == ([1] if safe else [0, 1])


def test_a_tombstone_that_starts_a_run_is_not_taken_for_the_jobs_only_table(rowferry, kafka, sqlite):
    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY)")
    topic, key = kafka.topic(), '{"id":7}'
    document = job(topic.changes(tables=[{"source": "SHOP.t"}]), applier(sqlite))
    topic.send([(key, debezium("c", "t", {"id": 7})), (key, debezium("d", "other", before={"id": 7}))])
    rowferry.run(document)
    topic.send([(key, None)])
    assert "passed over" in rowferry.run(document).stderr
    assert rows(sqlite) == [(7,)]


def test_an_update_that_sets_nothing_and_finds_no_row_is_counted(rowferry, database):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES (1, 1)")
    messages = [ogg("U", "t", {"id": n, "dropped": 1}) for n in (1, 2)]
    result = apply(rowferry, database, messages, tables=[{"columns": {"id": "id", "n": "n"}}])
    assert result.counts == {"read": 2, "written": 1, "skipped": 1} and rows(database) == [(1, 1)]


@pytest.mark.parametrize("database", ["mariadb", "mysql8"], indirect=True)
@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
@pytest.mark.parametrize("fast", [True, False])
def test_bytes_that_the_column_pads_still_find_their_row(rowferry, database, key, fast):
    database.execute(f"CREATE TABLE t (k BINARY(3) {key}, n INT)")
    a, b, c, d = ({"k": k, "n": 1} for k in ("YQ==", "Yg==", "Yw==", "ZA=="))
    messages = [ogg("I", "t", row) for row in (a, b, c)]
    messages += [ogg("D", "t", before=a), ogg("U", "t", {**b, "n": 2}, b), ogg("U", "t", d, c)]
    rowferry.run(job(from_file(rowferry.folder, messages), applier(database, fastPath=fast)))
    assert rows(database) == [(b"b\0\0", 2), (b"d\0\0", 1)]


def test_the_spelling_of_goldengate_s_times_is_not_forced_on_other_text(rowferry, postgresql):
    postgresql.execute("CREATE TABLE t (id INT PRIMARY KEY, z TIMESTAMPTZ)")
    texts = ["2024-03-5 10:20:30 +08:00", "2024-3-5 10:20:30 +08:00", "2024-3-5 2:20:30Z", "2024-03-05é10:20 +08:00"]
    reader = from_file(rowferry.folder, [ogg("I", "t", {"id": n, "z": text}) for n, text in enumerate(texts)])
    result = rowferry.run(job(reader, applier(postgresql), errorLimit={"record": 1}))
    seconds = postgresql.query("SELECT extract(epoch FROM z) FROM t")
    assert seconds == [(datetime.datetime.fromisoformat("2024-03-05T02:20:30Z").timestamp(),)] * 3
    assert [reject["values"] for reject in result.rejects] == [[3, "2024-03-05é10:20+08:00"]]


@pytest.mark.parametrize("database", ["mariadb", "mysql8"], indirect=True)
@pytest.mark.parametrize("key", ["1", "2024-01-02", "18446744073709551615"])
def test_a_script_never_updates_another_row_through_a_second_unique_key(rowferry, database, key):
    kind, other = {"1": ("INT", "2"), "2024-01-02": ("DATE", "2024-01-03")}.get(key, ("BIGINT UNSIGNED", "2"))
    database.execute(f"CREATE TABLE t (id {kind} PRIMARY KEY, login VARCHAR(9) UNIQUE, n INT)")
    images = [{"id": key, "login": "ann", "n": 1}, {"id": key, "login": "ann", "n": 2}, {"id": other, "login": "ann"}]
    script_for(rowferry, [ogg("I", "t", {"n": 3, **image}) for image in images], tables=[{"primaryKey": "id"}])
    [script] = (rowferry.folder / "out").glob("changes*.sql")
    with pytest.raises(Exception, match="Subquery returns more than 1 row"):
        database.execute(*script.read_text().splitlines())
    assert database.query("SELECT CAST(id AS CHAR), n FROM t") == [(key, 2)]
    database.execute("ROLLBACK")


@pytest.mark.parametrize("database", ["mariadb", "mysql8"], indirect=True)
def test_a_trigger_that_the_user_may_not_list_sees_every_change(rowferry, database):
    user = f"plain_{database.name}"
    database.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, n INT)",
        "CREATE TABLE seen (n INT)",
        "INSERT INTO t VALUES (1, 0)",
        "CREATE TRIGGER g AFTER UPDATE ON t FOR EACH ROW INSERT INTO seen VALUES (NEW.n)",
        f"CREATE USER {user} IDENTIFIED BY '{database.password}'",
        f"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE TEMPORARY TABLES ON {database.name}.* TO {user}",
    )
    reader = from_file(rowferry.folder, [ogg("U", "t", {"id": 1, "n": n}) for n in range(1, 41)])
    writer = applier(database)
    writer["parameter"]["username"] = user
    rowferry.run(job(reader, writer))
    assert database.query("SELECT n FROM seen ORDER BY n") == [(n,) for n in range(1, 41)]
