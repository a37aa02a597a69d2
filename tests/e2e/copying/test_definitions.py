"""The tables that a copy creates: their types, keys, indexes and sequences."""

import itertools
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from harness import job
from harness.tables import save

from .support import address, columns, copy, indexes, make, numbered, omissions, rows, tables, types

KINDS = ("mariadb", "mysql8", "postgresql", "sqlite")
SOON = {("mariadb", "postgresql"), ("postgresql", "mariadb"), ("sqlite", "postgresql"), ("postgresql", "sqlite")}
SOON |= {("mariadb", "mariadb")}
each_pair = pytest.mark.parametrize(
    ("first", "second"),
    [pytest.param(*p, marks=() if p in SOON else pytest.mark.long) for p in itertools.product(KINDS, repeat=2)],
)
each_target = pytest.mark.parametrize("database", ["mariadb", "postgresql", "sqlite"], indirect=True)

# A type, and literals at its limits.
EXTREMES = {
    "mysql": [
        ("TINYINT", "-128", "127"),
        ("TINYINT UNSIGNED", "0", "255"),
        ("SMALLINT UNSIGNED", "0", "65535"),
        ("MEDIUMINT", "-8388608", "8388607"),
        ("INT UNSIGNED", "0", "4294967295"),
        ("BIGINT", "-9223372036854775808", "9223372036854775807"),
        ("BIGINT UNSIGNED", "0", "18446744073709551615"),
        ("DECIMAL(12,2)", "-9999999999.99", "0.10"),
        ("DECIMAL(65,30)", "-" + "9" * 35 + "." + "9" * 30, "0.000000000000000000000000000001"),
        ("FLOAT", "0.1", "-3.4e38"),
        ("DOUBLE", "1.7976931348623157e308", "0.30000000000000004"),
        ("BIT(1)", "0", "1"),
        ("BIT(64)", "1", "18446744073709551615"),
        ("YEAR", "1901", "2155"),
        ("DATE", "'1000-01-01'", "'9999-12-31'"),
        ("DATETIME(6)", "'1000-01-01 00:00:00.000001'", "'9999-12-31 23:59:59.999999'"),
        ("TIMESTAMP(6) NULL", "'1971-01-01 00:00:00.000001'", "'2038-01-18 00:00:00'"),
        ("TIME(6)", "'-838:59:59'", "'100:00:00.000001'"),
        ("CHAR(3)", "'007'", "'a'"),
        ("VARCHAR(4)", "'😀😀😀😀'", "'1e3 '"),
        ("LONGTEXT", "REPEAT('é', 70000)", "''"),
        ("BINARY(2)", "X'0000'", "X'FF00'"),
        ("LONGBLOB", "REPEAT(X'FF00', 40000)", "''"),
        ("ENUM('1','a''b')", "'1'", "'a''b'"),
        ("SET('a','b')", "''", "'a,b'"),
        ("JSON", """'{"a": [1, "é"]}'""", "'12'"),
        ("POINT", "ST_GeomFromText('POINT(1 2)')", "NULL"),
    ],
    "postgresql": [
        ("smallint", "-32768", "32767"),
        ("bigint", "-9223372036854775808", "9223372036854775807"),
        ("boolean", "true", "false"),
        ("numeric(12,2)", "-9999999999.99", "0.10"),
        ("numeric(12,2)", "'NaN'", "1"),
        ("numeric(5,-2)", "1234500", "0"),
        ("numeric(100,50)", "0." + "7" * 50, "1"),
        ("numeric", "12345678901234567890.123456789", "0.1"),
        ("numeric", "1e60", "0.001"),
        ("numeric", "1e200", "1e-200"),
        ("real", "0.1", "3.4e38"),
        ("double precision", "'NaN'", "'-Infinity'"),
        ("double precision", "5e-324", "0.30000000000000004"),
        ("char(3)", "'007'", "'a'"),
        ("varchar(20000)", "repeat('😀', 20000)", "' '"),
        ("text", "repeat('é', 70000)", "'007'"),
        ("bytea", r"'\x00ff'", "''"),
        ("bit(3)", "B'001'", "B'100'"),
        ("varbit", "B'001'", "B''"),
        ("date", "'0001-01-01'", "'9999-12-31'"),
        ("date", "'infinity'", "'0044-03-15 BC'"),
        ("timestamp", "'0001-01-01 00:00:00.000001'", "'9999-12-31 23:59:59.999999'"),
        ("timestamptz", "'1900-01-01 00:00:00.000001+05'", "'2999-10-27 02:30:00+02'"),
        ("time", "'00:00:00.000001'", "'24:00:00'"),
        ("timetz", "'01:02:03+05:30'", "NULL"),
        ("interval", "'1 year 2 days 00:00:00.000001'", "'-1000 hours'"),
        ("json", """'{"a": 1,  "a": 12345678901234567890.123}'""", "'null'"),
        ("jsonb", """'{"a": "é"}'""", "'1'"),
        ("uuid", "'00000000-0000-0000-0000-00000000000f'", "NULL"),
        ("int[]", "'{1,NULL}'", "'{}'"),
        ("inet", "'::1'", "NULL"),
    ],
    "sqlite": [
        ("INT", "-9223372036854775808", "9223372036854775807"),
        ("TINYINT", "100000", "1"),
        ("INTEGER", "1", "'n/a'"),
        ("INTEGER", "9007199254740993", "0.5"),
        ("REAL", "0.30000000000000004", "1e300"),
        ("REAL", "9e999", "1"),
        ("DECIMAL(5,2)", "1.25", "-999"),
        ("DECIMAL(5,2)", "1.255", "123456"),
        ("NUMERIC", "1e-200", "1"),
        ("BOOLEAN", "1", "0"),
        ("BOOLEAN", "2", "-1"),
        ("VARCHAR(2)", "'longer than that'", "'007'"),
        ("BLOB", "X'00FF'", "X''"),
        ("DATE", "'2024-02-29'", "'0001-01-01'"),
        ("DATE", "'2023-02-29'", "'2024-01-01'"),
        ("DATETIME", "'2024-01-02 03:04:05.000006'", "'2024-01-02T03:04:05'"),
        ("DATETIME", "'2024-01-02 03:04:05.123456789'", "'2024-01-02 03:04:05+02:00'"),
        ("DATETIME", "1700000000", "1"),
        ("TIME", "'03:04:05.5'", "'23:59:59'"),
        ("", "1", "2"),
        ("JSON", """'{"a": 1}'""", "'not json'"),
    ],
}
AUTOMATIC = {
    "mysql": "INT AUTO_INCREMENT PRIMARY KEY",
    "postgresql": "serial PRIMARY KEY",
    "sqlite": "INTEGER PRIMARY KEY AUTOINCREMENT",
}


@each_pair
def test_created_types_hold_every_extreme_value(rowferry, open_database, first, second):
    source, target = open_database(first), open_database(second)
    cases = EXTREMES[source.dialect]
    declared = ", ".join(f"c{i} {case[0]}" for i, case in enumerate(cases))
    source.execute(f"CREATE TABLE t (id INTEGER PRIMARY KEY, {declared})", "INSERT INTO t (id) VALUES (0)")
    for place in (1, 2):
        source.execute(f"INSERT INTO t VALUES ({place}, {', '.join(case[place] for case in cases)})")
    result = copy(rowferry, source, target)
    assert (result.counts, result.report["changes"]) == ({"read": 3, "written": 3}, [])
    rowferry.command("verify", address(source), address(target))
    if first == second:
        assert columns(target, "t").items() >= {k: v for k, v in columns(source, "t").items() if k != "id"}.items()

    # The way back, into the source's own types, shows that nothing was lost on the way there.
    if source.dialect != "sqlite":
        like = "LIKE t" if source.dialect == "mysql" else "(LIKE t)"
        source.execute(f"CREATE TABLE back {like}")
        zone = "Asia/Shanghai" if first == "mariadb" and second == "sqlite" else "UTC"
        copy(rowferry, target, source, "--to", "back", "--time-zone", zone)
        shown = ", ".join(f"c{i}" if source.dialect == "mysql" else as_text(i, case) for i, case in enumerate(cases))
        assert source.query(f"SELECT {shown} FROM back ORDER BY id") == source.query(
            f"SELECT {shown} FROM t ORDER BY id"
        )


def as_text(index, case):
    return f"trim_scale(c{index})::text" if case[0] == "numeric" else f"c{index}::text"


@each_pair
def test_keys_indexes_and_the_sequence_are_carried_over_and_the_rest_is_listed(rowferry, open_database, first, second):
    source, target = open_database(first), open_database(second)
    trigger = {
        "mysql": "BEFORE UPDATE ON orders FOR EACH ROW SET NEW.n = 1",
        "postgresql": "BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()",
        "sqlite": "AFTER UPDATE ON orders BEGIN SELECT 1; END",
    }
    source.execute(
        "CREATE TABLE people (code VARCHAR(9) NOT NULL, n INTEGER NOT NULL, PRIMARY KEY (n, code))",
        f"CREATE TABLE orders (id {AUTOMATIC[source.dialect]}, n INTEGER NOT NULL, code VARCHAR(9) DEFAULT 'x', "
        "mail VARCHAR(50) UNIQUE, CONSTRAINT who FOREIGN KEY (n, code) REFERENCES people (n, code))",
        "CREATE INDEX by_person ON orders (n, code)",
        "CREATE VIEW recent AS SELECT * FROM orders",
        f"CREATE TRIGGER stamp {trigger[source.dialect]}",
        "INSERT INTO people VALUES ('x', 1)",
        "INSERT INTO orders (n) VALUES (1), (1), (1)",
        "DELETE FROM orders WHERE id = 3",
    )
    result = copy(rowferry, source, target)
    assert tables(target) == ["orders", "people"]
    assert indexes(target, "people") == [("primary", "n,code")]
    assert indexes(target, "orders") == [("index", "n,code"), ("primary", "id"), ("unique", "mail")]
    assert [name for name, (_, not_null) in columns(target, "orders").items() if not_null] == ["id", "n"]
    collations = ["collation of code", "collation of mail"] if source.dialect == "mysql" != target.dialect else []
    if (first, second) == ("mysql8", "mariadb"):  # MariaDB lacks utf8mb4_0900_ai_ci.
        collations = ["collation of code", "collation of code", "collation of mail"]
    assert sorted(omissions(result)) == [
        *collations,
        "default of code",
        "foreign key who",
        "trigger stamp",
        "view recent",
    ]
    assert all(what in result.stderr for what in omissions(result))
    target.execute("INSERT INTO orders (n) VALUES (7)")
    assert [row[0] for row in rows(target, "orders")] == [1, 2, 4]


@pytest.mark.parametrize("database", ["mariadb", pytest.param("mysql8", marks=pytest.mark.long)], indirect=True)
def test_text_keys_that_differ_only_in_case_or_spaces_stay_apart_in_mysql(rowferry, postgresql, database):
    keys = ["a", "A", "a ", "á", "x" * 700]
    postgresql.execute("CREATE TABLE t (k text PRIMARY KEY, note text)", "CREATE INDEX ON t (note)")
    postgresql.insert("t", [(key, "n" * 2000) for key in keys])
    copy(rowferry, postgresql, database)
    assert sorted(key for key, _ in rows(database, "t")) == sorted(keys)
    assert indexes(database, "t") == [("index", "note"), ("primary", "k")]


def test_grants_collations_and_history_are_listed(rowferry, postgresql, mariadb, sqlite):
    postgresql.execute(
        'CREATE TABLE p (a text COLLATE "C", b text)', "COMMENT ON COLUMN p.b IS 'x'", "GRANT SELECT ON p TO PUBLIC"
    )
    mariadb.execute(
        "CREATE TABLE m (a INT COMMENT 'x')", "CREATE TABLE n (a INT) COMMENT 'x'", "CREATE TABLE o (a INT)"
    )
    assert omissions(copy(rowferry, postgresql, sqlite)) == ["collation of a", "grants"]
    mariadb.execute("CREATE TABLE versioned (a INT) WITH SYSTEM VERSIONING")
    assert omissions(copy(rowferry, mariadb, sqlite)) == ["earlier versions of its rows"]


def test_a_wide_table_fits_mysqls_row(rowferry, postgresql, mariadb):
    lengths = [60] * 100 + [5000] * 10
    postgresql.execute(f"CREATE TABLE t ({', '.join(f'c{i} varchar({n})' for i, n in enumerate(lengths))})")
    postgresql.insert("t", [["😀" * n for n in lengths]])
    copy(rowferry, postgresql, mariadb)
    assert rows(mariadb, "t") == rows(postgresql, "t")


def test_zero_dates_stay_in_mysql_and_are_counted_nulls_elsewhere(rowferry, mariadb, mysql8, postgresql):
    mariadb.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, zero DATETIME NOT NULL, part DATE NOT NULL, good DATE NOT NULL)",
        "INSERT INTO t VALUES (1, '0000-00-00', '2021-02-00', '2024-02-29')",
    )
    assert copy(rowferry, mariadb, mysql8).report["changes"] == []
    assert rows(mysql8, "t") == rows(mariadb, "t")
    [reject] = copy(rowferry, mariadb, postgresql, expect=3).rejects
    assert reject["column"] == "part" and "zeroDateTimeBehavior=convertToNull" in reject["reason"]
    assert copy(rowferry, mariadb, "-").lines[1] == "1,,2021-02-00,2024-02-29"
    changes = copy(rowferry, address(mariadb, zeroDateTimeBehavior="convertToNull"), postgresql).report["changes"]
    assert [(change["column"], change["count"]) for change in changes] == [("zero", 1), ("part", 1)]
    assert [not_null for _, not_null in columns(postgresql, "t").values()] == [True, False, False, True]


def test_an_invisible_column_is_copied(rowferry, mariadb, sqlite):
    mariadb.execute("CREATE TABLE t (id INT, hidden INT INVISIBLE)", "INSERT INTO t (id, hidden) VALUES (1, 2)")
    assert omissions(copy(rowferry, mariadb, sqlite)) == ["invisibility of hidden"]
    assert rows(sqlite, "t") == [(1, 2)]


def test_an_unsigned_counter_goes_on_counting(rowferry, mariadb, postgresql, sqlite):
    mariadb.execute(
        "CREATE TABLE t (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, v INT) AUTO_INCREMENT = 50",
        "INSERT INTO t VALUES (7, 1)",
    )
    for target in (postgresql, sqlite):
        copy(rowferry, mariadb, target)
        target.execute("INSERT INTO t (v) VALUES (2)")
        assert rows(target, "t") == [(7, 1), (50, 2)]


def test_a_later_copy_moves_the_sequence_on_but_never_back(rowferry, postgresql):
    target = postgresql.another()
    postgresql.execute("CREATE TABLE t (id serial PRIMARY KEY)", "INSERT INTO t VALUES (5)")
    copy(rowferry, postgresql, target)
    postgresql.execute("INSERT INTO t VALUES (9)")
    copy(rowferry, postgresql, target, "--mode", "upsert")
    assert target.value("SELECT nextval('t_id_seq')") == 10
    copy(rowferry, postgresql, target, "--mode", "upsert")
    assert target.value("SELECT nextval('t_id_seq')") == 11


@pytest.mark.parametrize("database", ["postgresql", "sqlite"], indirect=True)
def test_a_partial_or_expression_index_reaches_only_its_own_kind(rowferry, database, mariadb):
    make(database, "t", numbered(2))
    database.execute("CREATE UNIQUE INDEX lowered ON t (lower(v))", "CREATE INDEX few ON t (v) WHERE id > 1")
    same = database.another()
    assert omissions(copy(rowferry, database, same)) == []
    assert indexes(same, "t") == indexes(database, "t")
    assert [what.split(",")[0] for what in omissions(copy(rowferry, database, mariadb))] == [
        "index lowered",
        "index few",
    ]


def test_index_names_that_mysql_repeats_are_told_apart(rowferry, mariadb, postgresql):
    names = ["a", "b", "t" * 60 + "1", "t" * 60 + "2"]
    for name in names:
        mariadb.execute(f"CREATE TABLE {name} (id INT, v TEXT, KEY by_id (id), FULLTEXT words (v))")
    result = copy(rowferry, mariadb, postgresql)
    assert [indexes(postgresql, name) for name in names] == [[("index", "id")]] * 4
    assert {what.split(",")[0] for what in omissions(result)} == {"index words"}
    same = mariadb.another()
    copy(rowferry, mariadb, same, "--table", "a")
    assert "FULLTEXT KEY `words`" in same.query("SHOW CREATE TABLE a")[0][1]


def test_null_in_sqlites_primary_key_makes_it_a_unique_index(rowferry, sqlite, postgresql):
    sqlite.execute("CREATE TABLE t (k TEXT PRIMARY KEY)", "INSERT INTO t VALUES ('a'), (NULL)")
    assert copy(rowferry, sqlite, postgresql).counts == {"read": 2, "written": 2}
    assert indexes(postgresql, "t") == [("unique", "k")]


def test_postgresqls_own_types_partitions_and_schemas(rowferry, postgresql):
    postgresql.execute(
        "CREATE TYPE mood AS ENUM ('ok')",
        "CREATE DOMAIN price AS numeric(6,2)",
        "CREATE TABLE t (id int, m mood, p price, twice int GENERATED ALWAYS AS (id * 2) STORED) "
        "PARTITION BY LIST (id)",
        "CREATE TABLE t_1 PARTITION OF t FOR VALUES IN (1)",
        "INSERT INTO t VALUES (1, 'ok', 1.5)",
        "CREATE SCHEMA sales",
        "CREATE TABLE sales.far (id int)",
    )
    target = postgresql.another()
    result = copy(rowferry, postgresql, target)
    assert (tables(target), rows(target, "t")) == (["t"], [(1, "ok", Decimal("1.50"), 2)])
    assert sorted(omissions(result)) == [
        "formula of twice",
        "partitions",
        "the tables of schema sales",
        "type mood of m",
        "type price of p",
    ]
    copy(rowferry, postgresql, target, "--table", "sales.*")
    assert tables(target) == ["far", "t"]


@each_target
def test_a_new_source_column_is_added_and_columns_are_paired_by_name(rowferry, mariadb, database):
    source = mariadb.another()
    make(source, "t", numbered(1))
    copy(rowferry, source, database)
    database.execute("ALTER TABLE t ADD COLUMN own VARCHAR(5)")
    source.execute("ALTER TABLE t ADD n INT NOT NULL AFTER id", "INSERT INTO t VALUES (2, 22, 'v2')")
    for _ in range(2):
        copy(rowferry, source, database, "--mode", "upsert", "--dropped", "own")
        assert rows(database, "t") == [(1, "v1", None, 0), (2, "v2", None, 22)]


@each_target
def test_indexes_follow_a_first_load_that_failed_and_was_done_again(rowferry, sqlite, database):
    source = sqlite.another()
    make(source, "t", numbered(3))
    source.execute("CREATE INDEX by_v ON t (v)")
    document = job(source.reader("t"), database.writer("t", createTable=True), errorLimit={"record": 0})
    source.execute("UPDATE t SET v = CAST(X'FF' AS TEXT) WHERE id = 1")
    assert "UTF-8" in rowferry.run(document, expect=1).stderr
    assert ("index", "v") not in indexes(database, "t")
    source.execute("UPDATE t SET v = 'mended'")
    copy(rowferry, source, database)
    assert indexes(database, "t") == [("index", "v"), ("primary", "id")]
    database.execute("DROP INDEX by_v" + (" ON t" if database.dialect == "mysql" else ""))
    copy(rowferry, source, database, "--mode", "upsert")
    assert indexes(database, "t") == [("primary", "id")]


@each_target
@pytest.mark.parametrize("form", ["parquet", "orc"])
def test_a_table_is_made_from_a_columnar_file(rowferry, database, form):
    values = {
        "small": pa.array([-128], pa.int8()),
        "big": pa.array([2**63 - 1]),
        "price": pa.array([Decimal("12.34")], pa.decimal128(6, 2)),
        "wide": pa.array([Decimal("1234567890123456789012345678.9012345678")], pa.decimal128(38, 10)),
        "real": pa.array([0.1 + 0.2]),
        "word": pa.array(["007"]),
        "blob": pa.array([b"\0\xff"]),
        "day": pa.array([date(2024, 2, 29)]),
        "moment": pa.array([datetime(2024, 2, 29, 1, 2, 3, 4)], pa.timestamp("ns")),
    }
    save(pa.table(values), rowferry.folder / f"sales.{form}")
    assert copy(rowferry, f"sales.{form}", database).report["changes"] == []
    assert [str(bytes(v) if isinstance(v, memoryview) else v) for v in rows(database, "sales")[0]] == [
        str(array[0].as_py()) for array in values.values()
    ]


@each_target
def test_a_files_values_that_no_like_type_holds_are_kept_as_text(rowferry, database):
    moments = pa.array([0, 1_700_000_000_123_456_789], pa.timestamp("ns"))
    save(pa.table({"id": [1, 2], "at": moments, "x": [1.5, float("nan")]}), rowferry.folder / "a.parquet")
    (rowferry.folder / "b.jsonl").write_text('{"x": 0.5, "y": 0.5}\n{"x": 0.12345678901234567890123, "y": 0.25}\n')
    result = copy(rowferry, ".", database)
    assert (result.counts, result.report["changes"]) == ({"read": 4, "written": 4}, [])
    assert [str(value).lower() for value in rows(database, "a")[1]] == ["2", "2023-11-14 22:13:20.123456789", "nan"]
    assert [(str(x), y) for x, y in rows(database, "b")] == [("0.12345678901234567890123", 0.25), ("0.5", 0.5)]


def test_the_usual_types_are_the_natural_ones(rowferry, mariadb, postgresql, sqlite):
    mariadb.execute(
        "CREATE TABLE t (a INT, b VARCHAR(9), c TEXT, d DECIMAL(8,2), e DATETIME, f TIMESTAMP NULL, g TIME, h JSON)",
        "INSERT INTO t (g) VALUES ('100:00:00')",
    )
    copy(rowferry, mariadb, postgresql)
    copy(rowferry, mariadb, sqlite)
    assert list(types(postgresql, "t").values()) == [
        *("integer", "character varying(9)", "text", "numeric(8,2)", "timestamp without time zone"),
        *("timestamp with time zone", "interval", "json"),
    ]
    assert postgresql.value("SELECT g FROM t") == timedelta(hours=100)
    assert " ".join(types(sqlite, "t").values()) == "integer text text decimal(8,2) datetime timestamp time text"


def test_a_name_that_postgresql_would_cut_fails_its_table(rowferry, sqlite, postgresql):
    make(sqlite, "t" * 64, [])
    assert "would cut the name" in copy(rowferry, sqlite, postgresql, expect=2).stderr
    assert tables(postgresql) == []


def comments_of(database):
    """Those of the table t, and of its columns a and b."""
    if database.dialect == "postgresql":
        return database.query(
            "SELECT obj_description(t), col_description(t, 1), col_description(t, 2) FROM to_regclass('t') t"
        )[0]
    found = [
        database.query("SHOW TABLE STATUS LIKE 't'")[0][17],
        *(r[8] for r in database.query("SHOW FULL COLUMNS FROM t")),
    ]
    return tuple(comment or None for comment in found)


@pytest.mark.parametrize("index", [False, True])
def test_comments_are_carried_and_those_that_cannot_be_are_listed(rowferry, postgresql, mariadb, sqlite, index):
    text = "it's \\ 新 */"
    postgresql.execute(
        "CREATE TABLE t (a int, b int)",
        *(["CREATE INDEX ON t (a)", "INSERT INTO t SELECT generate_series(1, 20000)", "ANALYZE t"] if index else []),
        f"COMMENT ON TABLE t IS $${text}$$",
        f"COMMENT ON COLUMN t.a IS $${text}$$",
        "COMMENT ON COLUMN t.b IS '😀'",
    )
    assert omissions(copy(rowferry, postgresql, mariadb)) == ["the comment of b, which MySQL cannot hold"]
    assert comments_of(mariadb) == (text, text, None)
    back = postgresql.another()
    assert omissions(copy(rowferry, mariadb, back)) == []
    assert comments_of(back) == (text, text, None)
    assert omissions(copy(rowferry, postgresql, sqlite)) == []
    assert sqlite.value("SELECT sql FROM sqlite_master WHERE name = 't'").count("/* it's \\ 新 * / */") == 2


def test_all_that_a_copy_leaves_is_listed(rowferry, mariadb, postgresql):
    mariadb.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, n INT CHECK (n > 0), twice INT AS (n * 2), hidden INT INVISIBLE, "
        "seen DATETIME DEFAULT NOW() ON UPDATE NOW(), KEY k (n) COMMENT 'x') PARTITION BY HASH (id)"
    )
    assert sorted(omissions(copy(rowferry, mariadb, postgresql))) == [
        *("ON UPDATE of seen", "check `n` > 0", "default of seen", "formula of twice", "invisibility of hidden"),
        *("partitions", "the options of index k"),
    ]
