"""job.setting.incremental into a table."""

import time
from datetime import date, timedelta

import pytest

from conformance.support import MYSQLS, SERVERS, ids, numbered, on, other_session, series
from harness import job, stream_reader, wait_until

from .support import ago, count, each_target, increments, kill_when, named, now_sql, pairs, saved, state, timed


def sync(database, column="at", **options):
    return increments(database.reader("s"), database.writer("t"), column, **options)


def two_tables(database, **options):
    timed(database, "s", **options)
    timed(database, "t", **options)


def test_later_runs_read_only_what_is_new_and_upsert_it(rowferry, database):
    two_tables(database)
    old, recent = ago(database, days=2), ago(database, hours=1)
    database.execute(f"INSERT INTO s SELECT n, 'old', {old} FROM {series(database, 100)}")
    database.execute(f"INSERT INTO s VALUES (101, 'edge', {recent})")
    assert rowferry.run(sync(database)).report["read"] == 101
    database.execute(
        f"UPDATE s SET v = 'changed', at = {now_sql(database)} WHERE id = 7",
        f"INSERT INTO s VALUES (102, 'tie', {recent}), (103, 'late', {ago(database, minutes=65)})",
    )
    assert rowferry.run(sync(database)).report["read"] == 4
    assert pairs(database, "t") == pairs(database, "s")
    assert rowferry.run(sync(database)).report["read"] == 1


@pytest.mark.parametrize(
    ("declared", "unit", "values"),
    [
        ("BIGINT", None, [5, 9, 10]),
        ("DATE", None, ["'2020-01-01'", "'2020-03-01'", "'2020-03-02'"]),
        ("VARCHAR(30)", None, ["'2020-01-01T00:00:00'", "'2020-03-01T10:00:00.5'", "'2020-03-01T10:00:01'"]),
        ("BIGINT", "s", [1500000000, 1600000000, 1600000001]),
        ("BIGINT", "ms", [1500000000000, 1600000000000, 1600000000001]),
        ("INSTANT", None, ["'2020-01-01 00:00:00'", "'2020-03-01 10:00:00'", "'2020-03-01 10:00:01'"]),
    ],
)
def test_every_kind_of_cursor_column(rowferry, database, declared, unit, values):
    instant = "timestamptz" if database.dialect == "postgresql" else "TIMESTAMP NULL"
    two_tables(database, at=declared.replace("INSTANT", instant))
    document = sync(database, overlap=0, **{"unit": unit} if unit else {})
    database.execute(f"INSERT INTO s VALUES (1, 'a', {values[0]}), (2, 'b', {values[1]})")
    rowferry.run(document)
    database.execute(f"INSERT INTO s VALUES (3, 'c', {values[2]})", "UPDATE s SET v = 'behind' WHERE id = 1")
    rowferry.run(document)
    assert pairs(database, "t") == [(1, "a"), (2, "b"), (3, "c")]


def test_a_row_from_the_future_does_not_stop_later_runs(rowferry, database):
    two_tables(database)
    database.execute(f"INSERT INTO s VALUES (1, 'a', {ago(database, hours=1)}), (2, 'b', '2099-01-01 00:00:00')")
    assert "ahead of the source's clock" in rowferry.run(sync(database)).stderr
    database.execute(f"INSERT INTO s VALUES (3, 'c', {now_sql(database)})")
    rowferry.run(sync(database), env={"TZ": "America/New_York"})
    assert ids(database, "t") == [1, 2, 3]


@on(*SERVERS)
@pytest.mark.parametrize("column", ["at", "id"])
def test_the_cursor_stays_behind_an_open_transaction(rowferry, database, column):
    two_tables(database)
    document = sync(database, column, overlap=0)
    database.execute(f"INSERT INTO s VALUES (0, 'first', {ago(database, days=1)})")
    rowferry.run(document)
    slow = other_session(database, "BEGIN", f"INSERT INTO s VALUES (1, 'slow', {now_sql(database)})")
    for number in (2, 3):
        database.execute(f"INSERT INTO s VALUES ({number}, 'quick', {now_sql(database)})")
        rowferry.run(document)
    assert ids(database, "t") == [0, 2, 3]
    slow.execute("COMMIT")
    rowferry.run(document)
    assert ids(database, "t") == [0, 1, 2, 3]


@pytest.mark.parametrize("open_at_first", [True, False])
def test_a_transaction_whose_start_is_hidden_holds_the_cursor_too(rowferry, postgresql, open_at_first):
    two_tables(postgresql)
    user = f"plain_{postgresql.name}"
    postgresql.execute(f"CREATE USER {user} PASSWORD 'other-secret'", f"GRANT SELECT ON s TO {user}")
    reader = postgresql.reader("s", username=user, password="other-secret")
    document = increments(reader, postgresql.writer("t"), overlap=0)
    if not open_at_first:
        postgresql.execute("INSERT INTO s VALUES (0, 'first', '2020-01-01')")
        rowferry.run(document)
    slow = other_session(postgresql, "BEGIN", "INSERT INTO s VALUES (1, 'slow', localtimestamp)")
    for number in (2, 3):
        postgresql.execute(f"INSERT INTO s VALUES ({number}, 'quick', localtimestamp)")
        assert ("unknown time" in rowferry.run(document).stderr) == open_at_first
    slow.execute("COMMIT")
    rowferry.run(document)
    assert pairs(postgresql, "t") == pairs(postgresql, "s")
    assert rowferry.run(document).report["read"] == 1


@on(*MYSQLS)
def test_a_user_who_cannot_see_transactions_is_told(rowferry, database):
    two_tables(database)
    user = f"plain_{database.name}"
    database.execute(f"CREATE USER {user} IDENTIFIED BY 'other-secret'", f"GRANT SELECT ON s TO {user}")
    database.execute("INSERT INTO s VALUES (1, 'a', NOW())")
    reader = database.reader("s", username=user, password="other-secret")
    assert "PROCESS" in rowferry.run(increments(reader, database.writer("t"))).stderr
    assert ids(database, "t") == [1]


def test_an_unindexed_column_gets_a_warning_and_new_nulls_a_stop(rowferry, database):
    two_tables(database)
    assert "warning" not in rowferry.run(sync(database)).stderr
    database.execute(
        "CREATE TABLE n (id INTEGER PRIMARY KEY, v VARCHAR(9), at DATE)", "CREATE TABLE m AS SELECT * FROM n"
    )
    database.execute("INSERT INTO n VALUES (1, 'a', NULL), (2, 'b', '2020-01-01')")
    document = named(increments(database.reader("n"), database.writer("m")), "other")
    assert "no index" in rowferry.run(document).stderr
    database.execute("INSERT INTO n VALUES (9, 'c', NULL)")
    assert "2 rows have NULL" in rowferry.run(document, expect=2).stderr
    assert ids(database, "m") == [1, 2]


@each_target
def test_each_shard_has_its_own_cursor(rowferry, database):
    for table in ("s_0", "s_1", "t"):
        numbered(database, table)
    document = increments(database.reader("s_[0-1]"), database.writer("t"), "id", overlap=0, settings={"channels": 2})
    database.execute("INSERT INTO s_0 VALUES (1, 'a')", "INSERT INTO s_1 VALUES (1000, 'b')")
    rowferry.run(document)
    database.execute("INSERT INTO s_0 VALUES (2, 'c')")
    assert rowferry.run(document).counts == {"read": 1, "written": 1}
    assert [item["cursor"]["from"] for item in saved(rowferry, document)["cursors"]] == ["3", "1001"]


@each_target
def test_a_rejected_row_keeps_the_cursor_where_it_was(rowferry, database):
    numbered(database, "s", 400)
    database.execute(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v VARCHAR(9) NOT NULL)", "UPDATE s SET v = NULL WHERE id = 9"
    )
    reader = database.reader("s", splitPk="id")
    document = increments(reader, database.writer("t"), "id", overlap=0, settings={"channels": 4})
    assert "the default with saved progress" in rowferry.run(document, expect=1).stderr
    database.execute("UPDATE s SET v = 'mended' WHERE id = 9")
    rowferry.run(document)
    assert pairs(database, "t") == pairs(database, "s")


@each_target
def test_a_second_run_exits_4_and_a_killed_one_frees_the_job(rowferry, database):
    source = database.another()
    numbered(source, "s", 3000)
    numbered(database, "t")
    steps = source.reader("s"), database.writer("t")
    first = rowferry.start(increments(*steps, "id", settings={"speed": {"record": 100}}))
    wait_until(lambda: count(database, "t"))
    assert "another run holds the job orders" in rowferry.run(increments(*steps, "id"), expect=4).stderr
    state(rowferry, increments(*steps, "id"), "reset", expect=4)
    assert saved(rowferry, increments(*steps, "id"))["cursors"] == []
    first.kill()
    rowferry.run(increments(*steps, "id"))
    assert count(database, "t") == 3000


def test_a_run_whose_lock_has_died_stops_once_another_takes_over(rowferry, postgresql):
    numbered(postgresql, "s", 3000)
    numbered(postgresql, "t")
    first = rowferry.start(sync(postgresql, "id", settings={"speed": {"record": 200}}))
    wait_until(lambda: count(postgresql, "t"))
    postgresql.execute("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'")
    postgresql.execute("UPDATE s SET v = 'newer'")
    rowferry.run(sync(postgresql, "id"))
    first.wait().expect(4)
    assert pairs(postgresql, "t") == pairs(postgresql, "s")


@each_target
def test_show_reset_and_backfill(rowferry, database):
    two_tables(database)
    database.execute(*(f"INSERT INTO s VALUES ({n}, 'a', '2020-01-0{n} 00:00:00')" for n in (1, 2, 3)))
    document = sync(database)
    assert "nothing is saved" in state(rowferry, document, "show").stdout
    rowferry.run(document)
    assert "from 2020-01-02 23:50:00; the newest value copied is 2020-01-03" in state(rowferry, document, "show").stdout
    database.execute("DELETE FROM t")
    assert "soon" in state(rowferry, document, "reset", "--to", "soon", expect=2).stderr
    state(rowferry, document, "reset", "--to", "2020-01-02")
    rowferry.run(document)
    assert ids(database, "t") == [2, 3]
    state(rowferry, document, "reset")
    assert rowferry.run(document).report["read"] == 3


def test_a_changed_job_is_refused_until_it_is_accepted(rowferry, sqlite):
    numbered(sqlite, "s", 5)
    numbered(sqlite, "t")
    rowferry.run(sync(sqlite, "id", overlap=0))
    tuned = increments(sqlite.reader("s", ["id", "v"]), sqlite.writer("t", batchSize=5), "id", overlap=0)
    assert rowferry.run(tuned).counts == {}
    changed = increments(sqlite.reader("s", where="id > 1"), sqlite.writer("t"), "id", overlap=0)
    assert "reader.parameter.where was added" in rowferry.run(changed, expect=2).stderr
    assert "incremental.column was changed" in rowferry.run(sync(sqlite, "v"), expect=2).stderr
    state(rowferry, changed, "reset", "--accept")
    assert rowferry.run(changed).counts == {}


def test_an_accepted_cursor_stays_with_its_table(rowferry, sqlite):
    for table in ("a", "b", "c", "t"):
        numbered(sqlite, table)
    sqlite.execute("INSERT INTO a VALUES (100, 'a')", "INSERT INTO b VALUES (1, 'b')", "INSERT INTO c VALUES (0, 'c')")

    def accept(*tables):
        document = increments(sqlite.reader(tables), sqlite.writer("t"), "id", overlap=0)
        state(rowferry, document, "reset", "--accept")
        return rowferry.run(document)

    accept("a", "b")
    sqlite.execute("INSERT INTO b VALUES (2, 'b')")
    accept("b", "c")
    assert ids(sqlite, "t") == [0, 1, 2, 100]
    assert "a goes on from the cursor of c" in accept("b", "a").stderr


def test_a_table_that_is_named_by_the_date_starts_with_no_cursor(rowferry, sqlite):
    numbered(sqlite, "t", key="")
    document = increments(sqlite.reader("s_${date:yyyyMMdd}"), sqlite.writer("t"), "id")
    for day in range(-2, 3):
        numbered(sqlite, f"s_{date.today() + timedelta(day):%Y%m%d}", 2)
    # The job's zone stands in for the passing of a day.
    for zone in ("GMT-12", "GMT+12"):
        rowferry.run({**document, "common": {"column": {"timeZone": zone}}})
    assert ids(sqlite, "t") == [1, 1, 2, 2]


def test_what_cannot_be_incremental_is_refused_before_anything_is_touched(rowferry, sqlite):
    numbered(sqlite, "s", 5)
    numbered(sqlite, "t", 1)
    writer = sqlite.writer("t", preSql=["DELETE FROM t WHERE id > 0"])
    for document, cause in [
        (job(sqlite.reader("s"), writer, incremental={"column": "id"}), "job.name"),
        (named(job(sqlite.reader("s"), writer, incremental={"overlap": 1})), "incremental.column"),
        (increments(sqlite.reader("s"), writer, "missing"), "missing"),
        (increments(sqlite.reader("s"), writer, "v"), "neither an integer nor a time"),
        (increments(sqlite.reader("s"), writer, "id", overlap="10m"), "set unit"),
        (increments(sqlite.reader("s"), writer, "id", overlap="soon"), "incremental.overlap"),
        (increments(stream_reader("1", "a"), writer, "id"), "needs a database reader"),
    ]:
        assert cause in rowferry.run(document, expect=2).stderr
    assert ids(sqlite, "t") == [1]


@each_target
def test_a_query_can_be_incremental_and_a_dry_run_saves_nothing(rowferry, database):
    numbered(database, "s", 5)
    numbered(database, "t")
    document = increments(
        database.reader(querySql="SELECT id, v FROM s WHERE id <> 2"), database.writer("t"), "id", overlap=0
    )
    rowferry.run(document, "--dry-run")
    assert rowferry.run(document).report["read"] == 4
    database.execute("INSERT INTO s VALUES (6, 'new')")
    assert rowferry.run(document).report["read"] == 2  # A query shows no key, so its newest value may repeat.


@each_target
@pytest.mark.parametrize("source_key", ["PRIMARY KEY", "NOT NULL"])
def test_a_killed_increment_doubles_nothing_in_a_table_without_a_key(rowferry, database, source_key):
    source = database.another()
    numbered(source, "s", 2000, key=source_key)
    numbered(database, "t", key="")
    steps = source.reader("s"), database.writer("t")
    started = time.monotonic()
    slow = increments(*steps, "id", settings={"speed": {"record": 500}})
    kill_when(rowferry, slow, lambda: count(database, "t") or time.monotonic() > started + 1)
    source.execute("INSERT INTO s VALUES (2001, 'since')")
    rowferry.run(increments(*steps, "id"))
    assert ids(database, "t") == list(range(1, 2002))


def test_a_large_quiet_overlap_is_not_read_again_until_it_changes(rowferry, sqlite):
    two_tables(sqlite)
    sqlite.execute(f"INSERT INTO s SELECT n, 'a', '2020-01-01 00:00:00' FROM {series(sqlite, 10001)}")
    assert [rowferry.run(sync(sqlite)).report["read"] for _ in range(2)] == [10001, 0]
    sqlite.execute("INSERT INTO s VALUES (0, 'late', '2019-12-31 23:55:00')")
    assert [rowferry.run(sync(sqlite)).report["read"] for _ in range(2)] == [10002, 0]


def test_progress_can_live_in_another_database(rowferry, postgresql, sqlite):
    numbered(postgresql, "s", 5)
    numbered(postgresql, "t")
    document = sync(postgresql, "id", overlap=0, settings={"state": {"jdbcUrl": sqlite.url}})
    assert [rowferry.run(document).report["read"] for _ in range(2)] == [5, 0]
    assert postgresql.value("SELECT to_regclass('rowferry_state')") is None
    assert postgresql.password not in sqlite.value("SELECT state FROM rowferry_state")


def test_a_table_without_transactions_is_refused(rowferry, mariadb):
    numbered(mariadb, "s", 5)
    mariadb.execute("CREATE TABLE t (id INT PRIMARY KEY, v TEXT) ENGINE = MyISAM")
    assert "has no transactions" in rowferry.run(sync(mariadb, "id"), expect=2).stderr


def test_the_hour_that_a_zone_repeats_loses_no_row(rowferry, postgresql):
    two_tables(postgresql, at="timestamptz NOT NULL")
    reader = postgresql.reader("s", session=["SET timezone = 'America/New_York'"])
    for number, moment in enumerate(["01:50-04", "01:10-05", "01:55-05"]):
        postgresql.execute(f"INSERT INTO s VALUES ({number}, 'a', '2024-11-03 {moment}')")
        rowferry.run(increments(reader, postgresql.writer("t"), overlap=0))
    assert ids(postgresql, "t") == [0, 1, 2]


def test_an_integer_that_repeats_the_newest_value_is_copied_or_stops_the_run(rowferry, sqlite):
    two_tables(sqlite, at="INTEGER NOT NULL")
    for number in (1, 2):
        sqlite.execute(f"INSERT INTO s VALUES ({number}, 'tie', 5)")
        rowferry.run(sync(sqlite, overlap=0))
    assert ids(sqlite, "t") == [1, 2]
    timed(sqlite, "log", key="", at="INTEGER")
    document = named(increments(sqlite.reader("s"), sqlite.writer("log")), "log")
    rowferry.run(document)
    sqlite.execute("INSERT INTO s VALUES (3, 'tie', 5)")
    assert "behind the cursor" in rowferry.run(document, expect=2).stderr


def test_a_cursor_ahead_of_the_clock_gets_a_warning(rowferry, sqlite):
    two_tables(sqlite)
    sqlite.execute(f"INSERT INTO s VALUES (1, 'a', {now_sql(sqlite)})")
    assert "cursor lies ahead" not in rowferry.run(sync(sqlite)).stderr
    state(rowferry, sync(sqlite), "reset", "--to", "2099-01-01")
    assert "cursor lies ahead" in rowferry.run(sync(sqlite)).stderr
