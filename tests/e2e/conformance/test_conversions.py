"""A value arrives exactly, or its row is rejected, or the change is counted."""

import pytest

from harness import job

from .support import (
    ANY_REJECTS,
    MYSQLS,
    NULL_TEXT,
    REJECTED,
    Case,
    both_paths,
    changed,
    check_cases,
    export,
    given,
    lenient_session,
    make_table,
    numbered,
    on,
    rejected_ids,
    rows,
    series,
)

TINY = "0." + "0" * 29 + "1"
JSON = '{"n": 9007199254740993, "市": "杭州"}'
UUID = "123e4567-e89b-12d3-a456-426614174000"

MYSQL_TO_POSTGRESQL = [
    Case("BIGINT UNSIGNED", "18446744073709551615", "numeric(20)", "18446744073709551615"),
    Case("BIGINT UNSIGNED", "9223372036854775807", "bigint", "9223372036854775807"),
    Case("BIGINT UNSIGNED", "9223372036854775808", "bigint", REJECTED),
    Case("INT", "32768", "smallint", REJECTED),
    Case("INT", "7", "real", "7"),
    Case("BIGINT", "9007199254740993", "double precision", REJECTED),
    Case("TINYINT(1)", "3", "smallint", "3"),
    Case("TINYINT(1)", "1", "boolean", "true"),
    Case("TINYINT(1)", "3", "boolean", REJECTED),
    Case("DECIMAL(20,2)", "123456789012345678.91", "numeric", "123456789012345678.91"),
    Case("DECIMAL(65,30)", TINY, "text", TINY),
    Case("DECIMAL(5,3)", "1.005", "numeric(4,2)", "1.01", counted=True),
    Case("DECIMAL(5,3)", "99.995", "numeric(4,2)", REJECTED),
    Case("DECIMAL(5,1)", "1.7", "integer", REJECTED),
    Case("DECIMAL(5,1)", "2.0", "integer", "2"),
    Case("FLOAT", "1234567.875", "double precision", "1234567.875"),
    Case("DOUBLE", "0.1", "numeric", "0.1"),
    Case("DOUBLE", "0.123456789012", "real", "0.12345679", counted=True),
    Case("DOUBLE", "1e300", "real", REJECTED),
    Case("BIT(1)", "1", "boolean", "true"),
    Case("BIT(9)", "257", "bit(9)", "100000001"),
    Case("BIT(9)", "257", "integer", "257"),
    Case("YEAR", "2024", "smallint", "2024"),
    Case("DATE", "'1988-07-01'", "date", "1988-07-01"),
    Case("DATE", "'1582-10-10'", "timestamp", "1582-10-10 00:00:00"),
    Case("DATE", "'0000-00-00'", "date", None, counted=True),
    Case("DATE", "'2021-02-00'", "date", None, counted=True),
    Case("DATE", "'2021-02-31'", "date", None, counted=True),
    Case("DATETIME", "'0000-00-00 08:15:00'", "timestamp", None, counted=True),
    Case("DATETIME", "'2024-01-02 03:04:05'", "date", REJECTED),
    Case("DATETIME", "'2024-01-02 03:04:05'", "timestamptz", "2024-01-01 19:04:05+00"),
    Case("DATETIME(6)", "'2024-01-02 03:04:05.000007'", "timestamp", "2024-01-02 03:04:05.000007"),
    Case("DATETIME(6)", "'2024-12-31 23:59:59.6'", "timestamp(0)", "2025-01-01 00:00:00", counted=True),
    Case("TIMESTAMP(6) NULL", "'2024-01-02 03:04:05.5'", "timestamptz", "2024-01-02 03:04:05.5+00"),
    Case("TIME(6)", "'100:00:01'", "interval", "100:00:01"),
    Case("TIME(6)", "'-00:00:01.5'", "interval", "-00:00:01.5"),
    Case("TIME(6)", "'10:00:00.000007'", "time", "10:00:00.000007"),
    Case("TIME(6)", "'100:00:01'", "time", REJECTED),
    Case("TIME(6)", "'-00:00:01.5'", "time", REJECTED),
    Case("VARCHAR(8)", "'😀𠮷'", "varchar(2)", "😀𠮷"),
    Case("VARCHAR(8)", "'abcdef'", "varchar(3)", REJECTED),
    Case("VARCHAR(8)", "'abc  '", "varchar(3)", REJECTED),
    Case("VARCHAR(8)", "'abc'", "integer", REJECTED),
    Case("VARCHAR(8)", "''", "integer", None, counted=True),
    Case("VARCHAR(8)", "'{1,2}'", "int[]", "{1,2}"),
    Case("VARCHAR(8)", "'{1,x}'", "int[]", REJECTED),
    Case("VARCHAR(8)", "'{'", "jsonb", REJECTED),
    Case("TEXT", "CONCAT('a', CHAR(0), 'b')", "text", REJECTED),
    Case("CHAR(36)", f"'{UUID.upper()}'", "uuid", UUID),
    Case("JSON", f"'{JSON}'", "jsonb", JSON),
    Case("JSON", "'null'", "jsonb", "null"),
    Case("BLOB", "x'00ff5c'", "bytea", "00FF5C"),
    Case("BLOB", "'杭州'", "text", "杭州"),
    Case("BLOB", "x'ff'", "text", REJECTED),
]

POSTGRESQL_TO_MYSQL = [
    Case("boolean", "true", "TINYINT(1)", "1"),
    Case("boolean", "false", "BIT(1)", "0"),
    Case("boolean", "true", "VARCHAR(5)", "true"),
    Case("integer", "128", "TINYINT", REJECTED),
    Case("integer", "-1", "INT UNSIGNED", REJECTED),
    Case("integer", "5", "BIT(3)", "101"),
    Case("integer", "8", "BIT(3)", REJECTED),
    Case("integer", "24", "YEAR", REJECTED),
    Case("numeric", "18446744073709551615", "BIGINT UNSIGNED", "18446744073709551615"),
    Case("numeric", "1.9", "TINYINT", REJECTED),
    Case("numeric", "1.7", "INT", REJECTED),
    Case("numeric", "-1.005", "DECIMAL(4,2)", "-1.01", counted=True),
    Case("numeric", "1e-30", "DECIMAL(65,30)", TINY),
    Case("numeric", "100", "DECIMAL(4,2)", REJECTED),
    Case("numeric", "'NaN'", "DECIMAL(4,2)", REJECTED),
    Case("numeric", "16777217", "FLOAT", REJECTED),
    Case("double precision", "'Infinity'", "DOUBLE", REJECTED),
    Case("double precision", "'NaN'", "VARCHAR(5)", "NaN"),
    Case("double precision", "1e-7", "DECIMAL(10,8)", "0.00000010"),
    Case("real", "0.1", "DECIMAL(10,9)", "0.100000000"),
    Case("money", "1234.5", "DECIMAL(10,2)", "1234.50"),
    Case("date", "'infinity'", "DATE", REJECTED),
    Case("date", "'10000-01-01'", "DATE", REJECTED),
    Case("date", "'0044-03-15 BC'", "DATE", REJECTED),
    Case("timestamp", "'2024-03-10 02:30:00.000007'", "DATETIME(6)", "2024-03-10 02:30:00.000007"),
    Case("timestamptz", "'2024-01-02 03:04:05Z'", "DATETIME", "2024-01-02 11:04:05"),
    Case("timestamptz", "'2024-01-02 03:04:05Z'", "TIMESTAMP NULL", "2024-01-02 03:04:05"),
    Case("timestamptz", "'1960-01-01 00:00Z'", "TIMESTAMP NULL", REJECTED),
    Case("time", "'24:00'", "TIME", "24:00:00"),
    Case("interval", "'-100:00:01.5'", "TIME(1)", "-100:00:01.5"),
    Case("interval", "'839:00:00'", "TIME", REJECTED),
    Case("interval", "'1 mon'", "TIME", REJECTED),
    Case("text", "'😀'", "VARCHAR(8) CHARSET utf8mb3", REJECTED),
    Case("text", "'😀'", "VARCHAR(8) CHARSET gbk", REJECTED),
    Case("text", "'杭州'", "VARCHAR(2) CHARSET gbk", "杭州"),
    Case("text", "'abcdef'", "VARCHAR(3)", REJECTED),
    Case("text", "'abc  '", "VARCHAR(3)", REJECTED),
    Case("text", "repeat('杭', 86)", "TINYTEXT", REJECTED),
    Case("text", "'12abc'", "INT", REJECTED),
    Case("text", "'2023-02-29'", "DATE", REJECTED),
    Case("text", "'2024/1/2'", "DATE", "2024-01-02"),
    Case("text", "'c'", "ENUM('a','b')", REJECTED),
    Case("text", "'1'", "ENUM('a','b')", REJECTED),
    Case("text", "'a,c'", "SET('a','b')", REJECTED),
    Case("text", "'{'", "JSON", REJECTED),
    Case("jsonb", f"'{JSON}'", "JSON", JSON),
    Case("uuid", f"'{UUID}'", "CHAR(36)", UUID),
    Case("text[]", """'{"x,y",NULL,""}'""", "TEXT", '{"x,y",NULL,""}'),
    Case("bytea", "'\\x00ff5c'", "BLOB", "00FF5C"),
    Case("bytea", "'\\x00ff5c'", "VARBINARY(2)", REJECTED),
]

POSTGRESQL_TO_POSTGRESQL = [
    Case("integer", "1078530011", "real", REJECTED),
    Case("integer", "7", "bigint", "7"),
    Case("bigint", "7", "double precision", "7"),
    Case("bigint", "2147483648", "integer", REJECTED),
    Case("real", "1.5", "integer", REJECTED),
    Case("numeric", "1.25", "numeric(3,1)", "1.3", counted=True),
    Case("numeric", "'Infinity'", "numeric(3,1)", REJECTED),
    Case("timestamp", "'2024-01-02 03:04:05'", "timestamptz", "2024-01-01 19:04:05+00"),
    Case("timestamptz", "'2024-01-02 03:04:05Z'", "timestamp", "2024-01-02 11:04:05"),
    Case("timestamp", "'2024-01-02 03:04:05.678'", "timestamp(1)", "2024-01-02 03:04:05.7", counted=True),
    Case("time", "'03:04:05.678'", "time(0)", "03:04:06", counted=True),
    Case("interval", "'1 day 00:00:00.6'", "interval(0)", "1 day 00:00:01", counted=True),
    Case("interval", "'1 day 02:00'", "interval day", REJECTED),
    Case("interval", "'3 days'", "interval day", "3 days"),
    Case("interval", "'02:03:04'", "interval hour to minute", REJECTED),
    Case("interval", "'1 year 1 mon'", "interval year", REJECTED),
    Case("time", "'02:03'", "interval hour", REJECTED),
    Case("time", "'02:03'", "interval hour to minute", "02:03:00"),
    Case("timetz", "'03:04:05.6+08'", "timetz(0)", "03:04:06+08", counted=True),
    Case("numeric[]", "'{1.50,1.25}'", "numeric(3,1)[]", "{1.5,1.3}", counted=True),
    Case("numeric[]", "'{1.50}'", "numeric(3,1)[]", "{1.5}"),
    Case("text", "'1.005'", "money", "$1.01", counted=True),
    Case("money", "-1234.5", "numeric", "-1234.50"),
    Case("json", """'{"b":1,"a":2}'""", "jsonb", '{"a": 2, "b": 1}'),
    Case("int[]", "'{1,2}'", "bigint[]", "{1,2}"),
    Case("text", "'abcd '", "varchar(4)", REJECTED),
    Case("text", "repeat('x', 64)", "name", REJECTED),
    Case("text", "'xy'", '"char"', REJECTED),
    Case("varbit", "B'101'", "varbit(2)", REJECTED),
]

POSTGRESQL_TO_SQLITE = [
    Case("boolean", "true", "INTEGER", 1),
    Case("bigint", "-9223372036854775808", "INTEGER", -(2**63)),
    Case("bigint", "9007199254740993", "REAL", REJECTED),
    Case("numeric", "18446744073709551615", "INTEGER", REJECTED),
    Case("numeric", "18446744073709551615", "TEXT", "18446744073709551615"),
    Case("numeric", "123456789012345678.91", "DECIMAL(20,2)", REJECTED),
    Case("numeric", "12.5", "DECIMAL(20,2)", 12.5),
    Case("double precision", "0.30000000000000004", "TEXT", "0.30000000000000004"),
    Case("double precision", "'Infinity'", "REAL", float("inf")),
    Case("double precision", "'NaN'", "REAL", "NaN"),
    Case("text", "'007'", "TEXT", "007"),
    Case("text", "'007'", "STRING", REJECTED),
    Case("text", "'007'", "", "007"),
    Case("json", "'1.10'", "JSON", REJECTED),
    Case("varbit", "B'0011'", "TEXT", "0011"),
    Case("text", "'1234567890123456789012'", "NUMERIC", REJECTED),
    Case("date", "'2024-01-02'", "DATE", "2024-01-02"),
    Case("timestamp", "'2024-01-02 03:04:05.000007'", "DATETIME", "2024-01-02 03:04:05.000007"),
    Case("bytea", "'\\x00ff'", "BLOB", b"\x00\xff"),
    Case("bytea", "''", "BLOB", b""),
]

SQLITE_TO_POSTGRESQL = [
    Case("INTEGER", "9223372036854775807", "bigint", "9223372036854775807"),
    Case("INTEGER", "'abc'", "bigint", REJECTED),
    Case("INTEGER", "1.5", "bigint", REJECTED),
    Case("BOOLEAN", "1", "boolean", "true"),
    Case("DECIMAL(10,2)", "19.99", "numeric(10,2)", "19.99"),
    Case("TEXT", "CAST(x'ff' AS TEXT)", "text", REJECTED),
    Case("DATETIME", "'2024-01-02T03:04:05.678Z'", "timestamptz", "2024-01-02 03:04:05.678+00"),
    Case("DATETIME", "1704164645678", "timestamptz", "2024-01-02 03:04:05.678+00"),
    Case("DATE", "'2024-02-30'", "date", REJECTED),
    Case("BLOB", "x'00ff'", "bytea", "00FF"),
]

JOURNEYS = {
    **{(kind, "postgresql"): MYSQL_TO_POSTGRESQL for kind in MYSQLS},
    **{("postgresql", kind): POSTGRESQL_TO_MYSQL for kind in MYSQLS},
    ("postgresql", "postgresql"): POSTGRESQL_TO_POSTGRESQL,
    ("postgresql", "sqlite"): POSTGRESQL_TO_SQLITE,
    ("sqlite", "postgresql"): SQLITE_TO_POSTGRESQL,
}


@both_paths
@pytest.mark.parametrize("kinds", JOURNEYS, ids="-".join)
def test_values_cross_between_types(rowferry, open_database, kinds, fast):
    check_cases(rowferry, *map(open_database, kinds), JOURNEYS[kinds], fast)


@pytest.mark.parametrize("kinds", JOURNEYS, ids="-".join)
def test_values_cross_alike_in_a_table_of_simple_types(rowferry, open_database, kinds):
    """The binary paths apply only where every column has a binary form."""
    rare = ("[]", "interval", "money", "name", '"char"')
    cases = [case for case in JOURNEYS[kinds] if not any(word in case.source + case.target for word in rare)]
    check_cases(rowferry, *map(open_database, kinds), cases)


@both_paths
@on(*MYSQLS)
def test_extra_fraction_digits_go_as_the_server_would_take_them(rowferry, database, fast):
    second = {"mariadb": "05", "mysql8": "06"}[database.kind]
    cases = [
        Case("DATETIME(6)", "'2024-01-02 03:04:05.6'", "DATETIME", f"2024-01-02 03:04:{second}", counted=True),
        Case("TIME(6)", "'-03:04:05.6'", "TIME", f"-03:04:{second}", counted=True),
        Case("DATETIME(6)", "'2024-01-02 03:04:05.6'", "DATETIME(1)", "2024-01-02 03:04:05.6"),
    ]
    check_cases(rowferry, database, database, cases, fast)


@on(*MYSQLS, "postgresql")
def test_exact_rejects_what_would_be_rounded(rowferry, database):
    cases = [
        Case("DECIMAL(5,3)", "1.005", "DECIMAL(4,2)", REJECTED),
        Case("DECIMAL(5,3)", "1.010", "DECIMAL(4,2)", "1.01"),
        Case("TIME(3)", "'03:04:05.6'", "TIME(0)", REJECTED),
    ]
    check_cases(rowferry, database, database, cases, writer={"exact": True})


@on(*MYSQLS, "postgresql")
def test_empty_text_is_no_number_without_empty_as_null(rowferry, database):
    cases = [Case("TEXT", "''", "INTEGER", REJECTED), Case("TEXT", "''", "TEXT", "")]
    check_cases(rowferry, database, database, cases, writer={"emptyAsNull": False})


@on(*MYSQLS)
def test_text_files_hold_every_digit(rowferry, database):
    cases = [
        ("BIGINT UNSIGNED", "18446744073709551615", "18446744073709551615"),
        ("DECIMAL(20,2)", "123456789012345678.91", "123456789012345678.91"),
        ("DECIMAL(65,30)", TINY, TINY),
        ("FLOAT", "1234567.875", "1234567.9"),
        ("TINYINT(1)", "3", "3"),
        ("BIT(1)", "1", "true"),
        ("BIT(9)", "5", "000000101"),
        ("YEAR", "2024", "2024"),
        ("TIME(6)", "'100:00:01'", "100:00:01"),
        ("TIME(6)", "'-00:00:01.5'", "-00:00:01.5"),
        ("DATETIME(6)", "'2024-01-02 03:04:05.000007'", "2024-01-02 03:04:05.000007"),
        ("DATETIME(6)", "'2024-01-02 03:04:05'", "2024-01-02 03:04:05"),
        ("DATE", "'0000-00-00'", NULL_TEXT),
    ]
    types, literals, texts = zip(*cases, strict=True)
    lenient_session(database)
    make_table(database, "s", types)
    database.execute(f"INSERT INTO s VALUES (1, {', '.join(literals)})", "INSERT INTO s (id) VALUES (2)")
    assert export(rowferry, database.reader("s")) == [["1", *texts], ["2", *[NULL_TEXT] * len(cases)]]


@both_paths
def test_a_zero_byte_rejects_its_row_by_key_and_column(rowferry, mariadb, postgresql, fast):
    numbered(mariadb, "s", 1000, text="IF(n = 500, CONCAT('a', CHAR(0), 'b'), 'row')")
    numbered(postgresql, "t")
    result = rowferry.run(job(mariadb.reader("s"), postgresql.writer("t", fastPath=fast), errorLimit={"record": 1}))
    assert result.counts == {"read": 1000, "written": 999, "rejected": 1}
    [line] = result.rejects
    assert (line["position"]["source"], line["position"]["key"]) == ("s", {"id": 500})
    assert (line["column"], line["values"]) == ("v", [500, "a\0b"])

    writer = postgresql.writer("t", fastPath=fast, stripZeroBytes=True, preSql=["TRUNCATE t"])
    assert changed(rowferry.run(job(mariadb.reader("s"), writer))) == {"v": 1}
    assert postgresql.value("SELECT v FROM t WHERE id = 500") == "ab"


@both_paths
@on(*MYSQLS)
def test_mysql_fills_in_nothing(rowferry, database, fast):
    """Left alone, it turns id 0 into the next id, and NULL into the time of day or a zero."""
    database.execute(
        "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT NOT NULL, ts TIMESTAMP NOT NULL DEFAULT NOW())"
    )
    reader = given(rowferry, [(0, 0, "2024-01-02"), (1, None, "2024-01-02"), (2, 2, None), (3, 3, "2024-01-02")])
    result = rowferry.run(job(reader, database.writer("t", fastPath=fast), errorLimit=ANY_REJECTS))
    assert database.query("SELECT id, n FROM t ORDER BY id") == [(0, 0), (3, 3)]
    assert rejected_ids(result) == [1, 2]


@both_paths
@on(*MYSQLS)
@pytest.mark.parametrize("mode", ["ANSI", "", "NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH"])
def test_a_session_cannot_turn_strictness_off(rowferry, database, fast, mode):
    database.execute("CREATE TABLE t (id INT, v VARCHAR(9) CHARSET latin1)")
    writer = database.writer("t", fastPath=fast, session=[f"SET sql_mode = '{mode}'"])
    reader = given(rowferry, [(1, "a\\'\"\t\n"), (2, "杭州"), (3, ""), (4, None)])
    result = rowferry.run(job(reader, writer), expect=3)
    assert rows(database, "t") == [(1, "a\\'\"\t\n"), (3, ""), (4, None)]
    assert rejected_ids(result) == [2]


@both_paths
def test_mandatory_encoding_decodes_the_stored_bytes(rowferry, mariadb, fast):
    mariadb.execute("CREATE TABLE s (id INT, v VARCHAR(9) CHARSET latin1)")
    mariadb.execute("INSERT INTO s VALUES (1, _latin1 x'babcd6dd'), (2, NULL)")
    reader = mariadb.reader("s", mandatoryEncoding="GBK", fastPath=fast)
    assert export(rowferry, reader) == [["1", "杭州"], ["2", NULL_TEXT]]


def test_a_server_whose_default_is_utf8mb3_keeps_emoji(rowferry, mariadb):
    mariadb.execute("ALTER DATABASE CHARACTER SET utf8mb3", "CREATE TABLE s (v VARCHAR(8) CHARSET utf8mb4)")
    mariadb.execute(f"INSERT INTO s SELECT '😀𠮷' FROM {series(mariadb, 2)}", "CREATE TABLE t LIKE s")
    url = mariadb.url_with(useUnicode="true", characterEncoding="utf8")
    rowferry.run(job(mariadb.reader("s", url=url), mariadb.writer("t", url=url)))
    assert rows(mariadb, "t") == [("😀𠮷",)] * 2


def test_a_postgresql_database_in_another_encoding_rejects_what_it_lacks(rowferry, postgresql):
    name = f"{postgresql.name}_latin"
    postgresql.execute(f"CREATE DATABASE {name} ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    url = postgresql.url.replace(postgresql.name, name)
    with postgresql.server.connect_as_admin(name) as connection:
        connection.execute("CREATE TABLE t (id int, v text)")
    result = rowferry.run(job(given(rowferry, [(1, "é"), (2, "杭")]), postgresql.writer("t", url=url)), expect=3)
    assert rejected_ids(result) == [2]
    assert export(rowferry, postgresql.reader("t", url=url)) == [["1", "é"]]
