"""`copy` guesses no unit and no zone, rounds nothing, and keeps what a like server can take."""

import contextlib
import sqlite3
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet
import pytest

from harness import job

from .support import NO_CREDENTIALS, address, columns, copy, omissions, quoted, rows, types

VERSION_1 = Path(__file__).parent / "version_1"
NOON_IN_SHANGHAI = datetime(2024, 6, 1, 4, tzinfo=UTC)


def verify(rowferry, source, target, *words, expect):
    return rowferry.command("verify", address(source), address(target), *words, env=NO_CREDENTIALS, expect=expect)


def test_the_unit_of_an_integer_time_is_asked_for(rowferry, sqlite, postgresql):
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME)", "INSERT INTO t VALUES (1, 1700000000)")
    postgresql.execute("CREATE TABLE t (id int PRIMARY KEY, at timestamptz)")
    error = copy(rowferry, sqlite, postgresql, expect=1).stderr
    assert "column at" in error and "--epoch-unit" in error and rows(postgresql, "t") == []

    rowferry.run(job(sqlite.reader("t"), postgresql.writer("t")))
    assert rows(postgresql, "t") == [(1, datetime(1970, 1, 20, 16, 13, 20, tzinfo=UTC))]
    assert verify(rowferry, sqlite, postgresql, expect=None).status != 0
    assert verify(rowferry, sqlite, postgresql, "--epoch-unit", "s", expect=None).status != 0

    copy(rowferry, sqlite, postgresql, "--epoch-unit", "s", "--mode", "replace")
    assert rows(postgresql, "t") == [(1, datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC))]
    verify(rowferry, sqlite, postgresql, "--epoch-unit", "s", expect=0)
    sqlite.execute("UPDATE t SET at = -1500000")
    copy(rowferry, sqlite, postgresql, "--epoch-unit", "us", "--mode", "replace")
    assert rows(postgresql, "t") == [(1, datetime(1969, 12, 31, 23, 59, 58, 500000, tzinfo=UTC))]


@pytest.mark.parametrize("zone, hour", [("Asia/Shanghai", 12), ("PRC", 12), ("GMT+3", 1), ("EST5EDT", 0)])
def test_instants_become_the_times_that_the_source_shows(rowferry, postgresql, mariadb, zone, hour):
    postgresql.execute(
        f"ALTER DATABASE {postgresql.name} SET TimeZone = '{zone}'",
        "CREATE TABLE t (at timestamptz)",
        "INSERT INTO t VALUES ('2024-06-01 04:00+00')",
    )
    result = copy(rowferry, postgresql, mariadb, env={"TZ": "Europe/Paris"})
    assert rows(mariadb, "t") == [(datetime(2024, 6, 1, hour),)]
    assert result.stderr.count("that of the source's session (--time-zone)") == 1
    verify(rowferry, postgresql, mariadb, expect=0)
    copy(rowferry, postgresql, mariadb, "--time-zone", "UTC", "--mode", "replace")
    assert rows(mariadb, "t") == [(datetime(2024, 6, 1, 4),)]


def test_two_instants_never_become_one_time_in_a_zone_that_nobody_named(rowferry, postgresql, mariadb, sqlite):
    postgresql.execute(
        f"ALTER DATABASE {postgresql.name} SET TimeZone = 'America/New_York'",
        "CREATE TABLE t (at timestamptz)",
        "INSERT INTO t VALUES ('2024-11-03 05:00+00'), ('2024-11-03 05:59:59+00'), ('2024-11-03 06:00+00'), "
        "('2024-11-03 06:59:59+00'), ('2024-11-03 07:00+00'), ('2024-03-10 07:00+00')",
    )
    sqlite.execute("CREATE TABLE t (at TEXT)")
    for target in (mariadb, sqlite, "t.csv", "t.orc"):
        result = copy(rowferry, postgresql, target, expect=3)
        assert result.counts["rejected"] == 2 and "2024-11-03 06:00:00+00:00 is in an hour" in result.stderr
        for zone in ("UTC", "America/New_York"):
            assert copy(rowferry, postgresql, target, "--mode", "replace", "--time-zone", zone).counts["written"] == 6
    for target in ("t.jsonl", "t.parquet", postgresql.another()):
        assert copy(rowferry, postgresql, target).counts["written"] == 6


def test_a_session_in_an_ambiguous_zone_gives_instants_under_a_true_name(rowferry, mariadb, postgresql):
    mariadb.execute("CREATE TABLE t (at DATETIME)", "INSERT INTO t VALUES ('2024-06-01 12:00:00')")
    postgresql.execute("CREATE TABLE t (at timestamptz)")
    assert "zone Asia/Shanghai" in copy(rowferry, mariadb, postgresql).stderr
    assert rows(postgresql, "t") == [(NOON_IN_SHANGHAI,)]

    printed = copy(rowferry, mariadb, "out/", "--format", "parquet", "--print-job").stdout
    for_hive = printed.replace('"txtfilewriter"', '"hdfswriter"').replace(
        '"path": "out/"', f'"defaultFS": "file:///", "path": "{rowferry.folder}/out"'
    )
    (rowferry.folder / "hive.json").write_text(for_hive)
    rowferry.command("run", "hive.json", env={"ROWFERRY_SOURCE_PASSWORD": mariadb.password})
    file = pyarrow.parquet.ParquetFile(rowferry.folder / "out" / "t.parquet")
    assert file.read().column("at").to_pylist() == [datetime(2024, 6, 1, 4)]
    assert file.metadata.metadata[b"writer.time.zone"] == b"Asia/Shanghai"


def test_without_a_source_session_the_zone_is_the_targets_or_the_machines(rowferry, mariadb, sqlite):
    (rowferry.folder / "t.csv").write_text("id,at\n1,2024-06-01T04:00:00Z\n")
    assert "the target's session" in copy(rowferry, "t.csv", mariadb, env={"TZ": "Europe/Paris"}).stderr
    assert rows(mariadb, "t") == [(1, datetime(2024, 6, 1, 12))]
    assert "this machine" in copy(rowferry, "t.csv", sqlite, env={"TZ": "Europe/Paris"}).stderr
    assert rows(sqlite, "t") == [(1, "2024-06-01 06:00:00")]


def test_increments_keep_the_zone_of_the_first(rowferry, postgresql, sqlite):
    postgresql.execute("CREATE TABLE t (id int PRIMARY KEY, at timestamptz)")
    for number, zone in [(1, "Asia/Shanghai"), (2, "UTC"), (3, "Europe/Paris")]:
        postgresql.execute(f"ALTER DATABASE {postgresql.name} SET TimeZone = '{zone}'")
        postgresql.execute(f"INSERT INTO t VALUES ({number}, '2024-06-01 04:00+00')")
        copy(rowferry, postgresql, sqlite, "--incremental", "id")
    assert rows(sqlite, "t") == [(number, "2024-06-01 12:00:00") for number in (1, 2, 3)]


def test_progress_of_release_0_1_goes_on_in_utc(rowferry):
    """That release wrote the dumps: an increment of t, and a --resume run that failed at u."""

    def run_sql(name, script):
        with contextlib.closing(sqlite3.connect(rowferry.folder / name)) as connection:
            connection.executescript(script)
            return connection.execute("SELECT at FROM t UNION ALL SELECT at FROM u").fetchall()

    run_sql("s.db", (VERSION_1 / "source.sql").read_text() + "UPDATE u SET at = '2024-01-01T00:00:00Z';")
    run_sql("t.db", (VERSION_1 / "target.sql").read_text())
    elsewhere = {"TZ": "Asia/Shanghai"}
    resumed = copy(rowferry, "s.db", "t.db", "--resume", "--mode", "upsert", "--name", "reload", env=elsewhere)
    assert "resuming" in resumed.stderr and resumed.counts == {"read": 1, "written": 1}
    for number in (2, 3):
        run_sql("s.db", f"INSERT INTO t VALUES ({number}, '2024-01-01T00:00:00Z')")
        copy(rowferry, "s.db", "t.db", "--table", "t", "--incremental", "id", "--name", "step", env=elsewhere)
    assert run_sql("t.db", "") == [("2024-01-01 00:00:00",)] * 4


@pytest.mark.parametrize("database", ["mariadb", "postgresql"], indirect=True)
def test_a_narrower_column_rejects_what_a_job_file_rounds(rowferry, postgresql, database):
    source = postgresql.another()
    source.execute("CREATE TABLE t (id int, n numeric(8,4), at timestamp)")
    source.insert(
        "t", [(1, "19.4999", "2024-01-01"), (2, "1", "2024-01-01 23:59:59.6"), (3, "2.5000", "2024-01-01 10:00:00")]
    )
    database.execute(
        f"CREATE TABLE t (id int, n decimal(8,2), at {'datetime' if database.dialect == 'mysql' else 'timestamp'}(0))"
    )
    result = copy(rowferry, source, database, expect=3)
    assert [reject["column"] for reject in result.rejects] == ["n", "at"]
    assert rows(database, "t") == [(3, Decimal("2.50"), datetime(2024, 1, 1, 10))]
    assert rowferry.run(job(source.reader("t"), database.writer("t"))).counts == {"read": 3, "written": 3}


def test_a_numeric_too_fine_for_mysql_is_named(rowferry, postgresql, mariadb):
    postgresql.execute("CREATE TABLE t (fine numeric, wide numeric(70,2))", "INSERT INTO t VALUES (1e-40, 1)")
    log = copy(rowferry, postgresql, mariadb).stderr
    assert "the column fine is made longtext" in log and "the column wide is made longtext" in log


def test_a_collation_that_the_target_lacks_is_listed(rowferry, mysql8, mariadb):
    mariadb.execute(
        "CREATE TABLE t (id INT, own VARCHAR(9) COLLATE utf8mb4_uca1400_ai_ci, "
        "usual VARCHAR(9) COLLATE latin1_swedish_ci)",
        "INSERT INTO t VALUES (1, 'ab', 'ab')",
    )
    twin = mariadb.another()
    assert omissions(copy(rowferry, mariadb, twin)) == []
    assert twin.value("SELECT id FROM t WHERE own = 'AB' AND usual = 'AB'") == 1
    assert omissions(copy(rowferry, mariadb, mysql8)) == ["collation of own"]


@pytest.mark.parametrize("database", ["mariadb", "mysql8"], indirect=True)
def test_a_mysql_point_arrives_in_a_postgresql_point(rowferry, database, postgresql):
    database.execute(
        "CREATE TABLE t (id INT, p GEOMETRY)",
        "INSERT INTO t VALUES (1, POINT(7.5, 9.25)), (2, ST_GeomFromText('POINT(-0.1 1e20)', 3857)), (3, NULL), "
        "(4, ST_GeomFromText('LINESTRING(0 0, 1 1)'))",
    )
    postgresql.execute("CREATE TABLE t (id int, p point)")
    result = copy(rowferry, database, postgresql, expect=3)
    assert postgresql.query("SELECT id, p::text FROM t ORDER BY id") == [
        (1, "(7.5,9.25)"),
        (2, "(-0.1,1e+20)"),
        (3, None),
    ]
    assert [change["count"] for change in result.report["changes"] if "SRID" in change["change"]] == [1]


def test_a_deferrable_key_is_kept_and_takes_every_write_mode(rowferry, postgresql, mariadb):
    postgresql.execute(
        "CREATE TABLE t (id int PRIMARY KEY, "
        "place int NOT NULL CONSTRAINT one_each UNIQUE DEFERRABLE INITIALLY DEFERRED)",
        "INSERT INTO t VALUES (1, 1), (2, 2)",
    )
    twin = postgresql.another()
    assert omissions(copy(rowferry, postgresql, twin)) == []
    assert twin.query("SELECT conname, condeferred FROM pg_constraint WHERE condeferrable") == [("one_each", True)]
    for mode in ("upsert", "replace"):
        postgresql.execute("UPDATE t SET place = 3 - place")
        copy(rowferry, postgresql, twin, "--mode", mode)
        assert rows(twin, "t") == rows(postgresql, "t")
    postgresql.execute("INSERT INTO t VALUES (3, 3)")
    result = rowferry.run(job(postgresql.reader("t"), twin.writer("t", writeMode="insert ignore")))
    assert result.counts == {"read": 3, "written": 1, "skipped": 2}
    assert omissions(copy(rowferry, postgresql, mariadb)) == ["DEFERRABLE of the key one_each"]


@pytest.mark.parametrize("database", ["mariadb", "mysql8"], indirect=True)
def test_labels_with_emoji_are_kept(rowferry, database):
    database.execute(
        "CREATE TABLE t (id INT, e ENUM('a', '😀', 'why?', 'it''s 😁'), s SET('x', '😀', '🎉'), "
        "unused ENUM('a', '🙈')) CHARSET utf8mb4 COLLATE utf8mb4_bin",
        "INSERT INTO t VALUES (1, '😀', 'x,🎉', 'a'), (2, 'why?', '😀', NULL), (3, 'it''s 😁', '', NULL)",
    )
    twin = database.another()
    left_out = omissions(copy(rowferry, database, twin))
    numbers = "SELECT e, e + 0, s, s + 0 FROM t ORDER BY id"
    assert twin.query(numbers) == database.query(numbers) and types(twin, "t")["e"].startswith("enum")
    # MySQL shows a label only through a row that has it.
    assert (types(twin, "t")["unused"], len(left_out)) == (
        ("enum('a','?')", 0) if database.kind == "mariadb" else ("longtext", 1)
    )


@pytest.mark.parametrize("database", ["mariadb", "postgresql", "sqlite"], indirect=True)
def test_any_header_makes_a_column(rowferry, database):
    question = "How satisfied were you with the delivery of your most recent order, by carrier"
    names = ["id", f"{question} A", f"{question} B", "xmin", "xmin_", "满意" * 12, "mood 😀", "DB_ROW_ID"]
    (rowferry.folder / "t.csv").write_text(",".join(f'"{name}"' for name in names) + "\n1,2,3,4,5,6,7,8\n")
    noted = omissions(copy(rowferry, "t.csv", database))
    made = list(columns(database, "t"))
    assert len(set(made)) == len(names) and len(noted) == len(set(names) - set(made))
    assert len(noted) == {"mysql": 4, "postgresql": 4, "sqlite": 0}[database.dialect]
    copy(rowferry, "t.csv", database, "--mode", "append")
    assert rows(database, "t") == [(1, 2, 3, 4, 5, 6, 7, 8)] * 2
    copy(rowferry, "t.csv", database, "--mode", "replace")
    verify(rowferry, "t.csv", database, expect=0)


@pytest.mark.parametrize("database", ["mariadb", "sqlite"], indirect=True)
def test_columns_that_differ_only_in_case_stay_apart(rowferry, postgresql, database):
    postgresql.execute('CREATE TABLE t (id int PRIMARY KEY, a int, "A" int)', "INSERT INTO t VALUES (1, 2, 3)")
    for _ in range(2):
        copy(rowferry, postgresql, database, "--mode", "upsert")
    assert rows(database, "t") == [(1, 2, 3)] and database.value(f"SELECT {quoted(database, 'a')} FROM t") == 2
