"""Zones and zero dates."""

import pytest

from harness import job

from .support import (
    MYSQLS,
    NULL_TEXT,
    REJECTED,
    Case,
    both_paths,
    changed,
    check_cases,
    export,
    lenient_session,
    on,
    rejected_ids,
)


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "America/New_York", "UTC"])
def test_a_value_without_a_zone_never_passes_through_one(rowferry, mariadb, postgresql, zone):
    digits = ["1988-07-01", "2024-03-10 02:30:00"]
    mariadb.execute("CREATE TABLE s (d DATE, ts DATETIME)", "CREATE TABLE t LIKE s")
    mariadb.insert("s", [digits])
    postgresql.execute("CREATE TABLE t (d date, ts timestamp)")
    common, env = {"column": {"timeZone": zone}}, {"TZ": zone, "PGTZ": zone}
    for target in (mariadb, postgresql):
        rowferry.run(job(mariadb.reader("s"), target.writer("t"), common=common), env=env)
        assert [list(map(str, row)) for row in target.query("SELECT * FROM t")] == [digits]
    assert export(rowferry, mariadb.reader("s"), common=common, env=env) == [digits]


@both_paths
def test_an_instant_shows_in_the_zone_of_the_job(rowferry, postgresql, fast):
    postgresql.execute(f"ALTER DATABASE {postgresql.name} SET timezone = 'Asia/Kolkata'")
    reader = postgresql.reader(querySql="SELECT '2024-07-01 00:00:00.5Z'::timestamptz", fastPath=fast)
    assert export(rowferry, reader, env={"TZ": "Europe/Paris"}) == [["2024-07-01 08:00:00.5"]]
    assert export(rowferry, reader, common={"column": {"timeZone": "America/New_York"}}) == [["2024-06-30 20:00:00.5"]]


def test_skipped_and_repeated_times_are_not_moved_in_silence(rowferry, postgresql):
    cases = [
        Case("timestamp", "'2024-03-10 02:30'", "timestamptz", REJECTED),
        Case("timestamp", "'2024-11-03 01:30'", "timestamptz", "2024-11-03 05:30:00+00", counted=True),
    ]
    check_cases(rowferry, postgresql, postgresql, cases, common={"column": {"timeZone": "America/New_York"}})


@both_paths
@on(*MYSQLS)
def test_a_mysql_timestamp_shows_the_digits_of_its_session(rowferry, database, fast):
    digits = {"mariadb": "2024-01-02 11:04:05", "mysql8": "2024-01-02 03:04:05"}[database.kind]
    check_cases(
        rowferry, database, database, [Case("TIMESTAMP NULL", "'2024-01-02 03:04:05'", "DATETIME", digits)], fast
    )
    assert export(rowferry, database.reader("s", "c0", fastPath=fast)) == [[digits]]
    reader = database.reader("s", "c0", fastPath=fast, session=["SET time_zone = '-05:00'"])
    assert export(rowferry, reader) == [["2024-01-01 22:04:05"]]


@both_paths
@pytest.mark.parametrize("kind", ["mariadb", "postgresql"])
def test_both_instants_of_a_repeated_hour_stay_apart(rowferry, mariadb, open_database, kind, fast):
    """Shanghai's clocks showed 01:30 twice on that day."""
    declared, suffix = ("TIMESTAMP NULL", "") if kind == "mariadb" else ("timestamptz", "+00")
    instants = ["1988-09-10 16:30:00", "1988-09-10 17:30:00"]
    cases = [Case("TIMESTAMP NULL", f"'{instant}'", declared, instant + suffix) for instant in instants]
    check_cases(rowferry, mariadb, open_database(kind), cases, fast)


def test_the_zone_of_the_session_stays_under_the_sql_of_the_job(rowferry, mariadb):
    mariadb.execute("CREATE TABLE s (ts TIMESTAMP NULL)", "INSERT INTO s VALUES ('2024-01-02 03:00:00')")
    mariadb.execute("CREATE TABLE t (ts TIMESTAMP NULL, shift INT)")
    shift = "TIMESTAMPDIFF(HOUR, UTC_TIMESTAMP(), NOW())"
    reader = mariadb.reader("s", ["ts", shift], where="ts = '2024-01-02 03:00:00'")
    rowferry.run(job(reader, mariadb.writer("t", postSql=[f"INSERT INTO t VALUES (NULL, {shift})"])))
    assert mariadb.query("SELECT CAST(ts AS CHAR), shift FROM t") == [("2024-01-02 03:00:00", 8), (None, 8)]


def test_a_default_of_the_target_is_in_the_zone_of_its_server(rowferry, mariadb):
    mariadb.execute("CREATE TABLE t (ts TIMESTAMP NULL, loaded DATETIME DEFAULT NOW())")
    reader = mariadb.reader(querySql="SELECT TIMESTAMP '2024-01-02 03:00:00'")
    rowferry.run(job(reader, mariadb.writer("t", "ts")))
    assert mariadb.value("SELECT TIMESTAMPDIFF(HOUR, loaded, NOW()) FROM t") == 0


ZERO_DATES = [("0000-00-00", "0000-00-00 08:15:00"), ("2021-02-00", None), ("2021-02-01", "0000-00-00 00:00:00")]


def make_zero_dates(database):
    lenient_session(database)
    database.execute("CREATE TABLE s (id INT, d DATE NOT NULL, ts DATETIME)")
    database.insert("s", [(number, *row) for number, row in enumerate(ZERO_DATES)])


@both_paths
@on(*MYSQLS)
def test_a_permissive_mysql_target_keeps_zero_dates(rowferry, database, fast):
    make_zero_dates(database)
    database.execute("CREATE TABLE t LIKE s")
    writer = database.writer("t", fastPath=fast, session=["SET sql_mode = ''"])
    assert changed(rowferry.run(job(database.reader("s", fastPath=fast), writer))) == {}
    assert database.query("SELECT CAST(d AS CHAR), CAST(ts AS CHAR) FROM t ORDER BY id") == ZERO_DATES


@pytest.mark.parametrize("kind", ["mysql8", "postgresql"])
def test_elsewhere_zero_dates_are_null_or_reject_their_row(rowferry, mariadb, open_database, kind):
    make_zero_dates(mariadb)
    target = open_database(kind)
    target.execute(f"CREATE TABLE t (id INT, d DATE NOT NULL, ts {'DATETIME' if kind == 'mysql8' else 'timestamp'})")
    result = rowferry.run(job(mariadb.reader("s"), target.writer("t")), expect=3)
    assert target.query("SELECT id, ts FROM t") == [(2, None)]
    assert (rejected_ids(result), changed(result)) == ([0, 1], {"ts": 1})


@pytest.mark.parametrize(
    ("behaviour", "expected"),
    [("convertToNull", None), ("CONVERT_TO_NULL", None), ("round", "0001-01-01"), ("exception", REJECTED)],
)
def test_zero_date_time_behavior_in_the_url_wins(rowferry, mariadb, behaviour, expected):
    cases = [Case("DATE", "'0000-00-00'", "DATE", expected, counted=expected != REJECTED)]
    check_cases(rowferry, mariadb, mariadb, cases, reader={"url": mariadb.url_with(zeroDateTimeBehavior=behaviour)})


@both_paths
def test_a_zero_timestamp_is_no_instant(rowferry, mariadb, fast):
    case = Case("TIMESTAMP NULL", "'0000-00-00 00:00:00'", "TIMESTAMP NULL", "0000-00-00 00:00:00")
    check_cases(rowferry, mariadb, mariadb, [case], fast)
    assert export(rowferry, mariadb.reader("s", "c0", fastPath=fast)) == [[NULL_TEXT]]


@both_paths
def test_settings_of_a_postgresql_database_change_no_value(rowferry, postgresql, fast):
    for setting in [
        "datestyle = 'SQL, DMY'",
        "intervalstyle = sql_standard",
        "extra_float_digits = -3",
        "bytea_output = escape",
        "standard_conforming_strings = off",
        "client_encoding = LATIN1",
    ]:
        postgresql.connection.execute(f"ALTER DATABASE {postgresql.name} SET {setting}")
    cases = [
        Case("date", "'2024-01-02'", "date", "2024-01-02"),
        Case("date[]", "'{2024-01-02}'", "text", "{2024-01-02}"),
        Case("interval", "'-1 day +02:00'", "interval", "-1 days +02:00:00"),
        Case("double precision", "0.30000000000000004", "double precision", "0.30000000000000004"),
        Case("bytea", "'\\x5c00ff'", "bytea", "5C00FF"),
        Case("text", "'杭\\n'", "text", "杭\\n"),
    ]
    check_cases(rowferry, postgresql, postgresql, cases, fast)
