"""A saved position that no longer fits its source or its target stops the run, and no row hides behind a cursor."""

import contextlib
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest

from conformance.support import MYSQLS, ids, numbered, on, rows
from harness import job

from .support import ago, appender, count, each_target, exported_ids, increments, kill_when, pairs, state, timed
from .test_patched_datax import after_newest

AUTOMATIC = {"mysql": "INT AUTO_INCREMENT", "postgresql": "serial", "sqlite": "INTEGER"}


def make_automatic(database):
    keeps = " AUTOINCREMENT" if database.dialect == "sqlite" else ""
    database.execute(f"CREATE TABLE s (id {AUTOMATIC[database.dialect]} PRIMARY KEY{keeps}, v VARCHAR(40), n INTEGER)")


def add(database, number, text):
    database.execute("BEGIN")
    for n in range(number):
        database.execute(f"INSERT INTO s (v, n) VALUES ('{text}{n}', 0)")
    database.execute("COMMIT")


def restart(database):
    statements = {
        "mysql": ["TRUNCATE s"],
        "postgresql": ["TRUNCATE s RESTART IDENTITY"],
        "sqlite": ["DELETE FROM s", "DELETE FROM sqlite_sequence"],
    }
    database.execute(*statements[database.dialect])


@pytest.mark.parametrize(("rows_since", "text"), [(5, "old"), (5, "new"), (80, "new")])
def test_ids_that_start_again_stop_the_run(rowferry, database, tmp_path, rows_since, text):
    make_automatic(database)
    add(database, 50, "old")
    document = increments(database.reader("s"), appender(tmp_path / "out"), "id")
    rowferry.run(document)
    restart(database)
    assert rowferry.run(document).counts == {}
    add(database, rows_since, text)
    result = rowferry.run(document, expect=2)
    assert "started again" in result.stderr and "state reset" in result.stderr
    assert exported_ids(tmp_path / "out") == list(range(1, 51))
    state(rowferry, document, "reset")
    assert rowferry.run(document).counts == {"read": rows_since, "written": rows_since}


@each_target
@pytest.mark.parametrize("key", ["PRIMARY KEY", ""], ids=["indexed", "unindexed"])
def test_ids_of_an_application_that_start_again_stop_the_run(rowferry, database, key):
    numbered(database, "s", 5000, key=key)
    numbered(database, "t")
    document = increments(database.reader("s"), database.writer("t"), "id")
    rowferry.run(document)
    database.execute("DELETE FROM s WHERE id > 10")
    assert "started again" in rowferry.run(document, expect=2).stderr
    state(rowferry, document, "reset", "--accept")
    assert rowferry.run(document).counts == rowferry.run(document).counts == {}


def test_rows_that_leave_the_filter_are_no_restart(rowferry, sqlite, tmp_path):
    numbered(sqlite, "s", 100, key="")
    document = increments(sqlite.reader("s", where="v = 'row'"), appender(tmp_path / "out"), "id")
    rowferry.run(document)
    sqlite.execute("UPDATE s SET v = 'done' WHERE id > 3")
    assert rowferry.run(document).counts == {}


def test_deletes_and_updates_are_no_restart(rowferry, database, tmp_path):
    make_automatic(database)
    add(database, 50, "old")
    document = increments(database.reader("s"), appender(tmp_path / "out"), "id")
    rowferry.run(document)
    changes = ["UPDATE s SET n = id", "UPDATE s SET n = n + 1", "DELETE FROM s WHERE id > 3", "DELETE FROM s"]
    for statement in changes:
        database.execute(statement)
        assert rowferry.run(document).counts == {}
    add(database, 2, "new")
    rowferry.run(document)
    assert exported_ids(tmp_path / "out") == list(range(1, 53))


@each_target
def test_an_emptied_target_stops_the_run_unless_it_is_a_staging_area(rowferry, database):
    numbered(database, "s", 5000)
    numbered(database, "t")
    document = increments(database.reader("s"), database.writer("t"), "id")
    rowferry.run(document)
    database.execute("DELETE FROM t")
    assert "has been emptied" in rowferry.run(document, expect=2).stderr
    assert ids(database, "t") == []
    rowferry.run(increments(database.reader("s"), database.writer("t"), "id", staging=True))
    assert len(ids(database, "t")) == 1000
    state(rowferry, document, "reset")
    rowferry.run(document)
    assert len(ids(database, "t")) == 5000


def test_an_emptied_folder_stops_the_run(rowferry, sqlite, tmp_path):
    numbered(sqlite, "s", 5)
    document = increments(sqlite.reader("s"), appender(tmp_path / "out"), "id")
    rowferry.run(document)
    for file in (tmp_path / "out").glob("[!.]*"):
        shutil.move(file, tmp_path)
    sqlite.execute("INSERT INTO s VALUES (6, 'new')")
    assert "has been emptied" in rowferry.run(document, expect=2).stderr
    state(rowferry, document, "reset", "--accept")
    rowferry.run(document)
    assert exported_ids(tmp_path / "out") == [6]


def test_a_target_that_never_got_a_row_is_not_emptied(rowferry, sqlite):
    numbered(sqlite, "s", 5)
    numbered(sqlite, "t")
    drop_all = [{"name": "dx_filter", "parameter": {"columnIndex": 0, "paras": [">", "0"]}}]
    document = increments(sqlite.reader("s"), sqlite.writer("t"), "id", settings={"transformers": drop_all})
    assert rowferry.run(document).counts == rowferry.run(document).counts == {"read": 5, "filtered": 5}


@on("mariadb")
def test_rows_that_an_application_dates_in_utc_each_come_once(rowferry, database, tmp_path):
    """The server is in Asia/Shanghai, so by its clock these rows are eight hours old when they are written."""
    timed(database, "s", at="DATETIME NOT NULL")
    document = increments(database.reader("s"), appender(tmp_path / "out"), overlap="2s")
    for number in range(1, 201):
        database.execute(f"INSERT INTO s VALUES ({number}, 'live', UTC_TIMESTAMP())")
        if number % 10 == 0:
            rowferry.run(document)
    time.sleep(3.1)
    rowferry.run(document)
    assert exported_ids(tmp_path / "out") == list(range(1, 201))


@each_target
def test_rows_that_turn_up_behind_the_cursor_stop_a_run_without_a_key(rowferry, database, tmp_path):
    timed(database, "s")
    at = ago(database, hours=5)
    database.execute(f"INSERT INTO s VALUES (1, 'a', {at})")
    document = increments(database.reader("s"), appender(tmp_path / "out"))
    rowferry.run(document)
    database.execute(f"INSERT INTO s VALUES (2, 'late', {at})")
    result = rowferry.run(document, expect=2)
    assert "1 rows have turned up behind the cursor" in result.stderr and "timeZone" in result.stderr
    state(rowferry, document, "reset", "--to", result.stderr.split("--to '")[1].split("'")[0])
    rowferry.run(document)
    assert exported_ids(tmp_path / "out") == [1, 1, 2]


def test_a_clock_that_was_set_back_stops_the_run(rowferry, postgresql):
    timed(postgresql, "s")
    timed(postgresql, "t")
    postgresql.execute(f"ALTER DATABASE {postgresql.name} SET TimeZone = 'Asia/Tokyo'", "SET TimeZone = 'Asia/Tokyo'")
    postgresql.execute("INSERT INTO s VALUES (1, 'a', localtimestamp)")
    document = increments(postgresql.reader("s"), postgresql.writer("t"))
    rowferry.run(document, env={"TZ": "UTC"})
    rowferry.run(document, env={"TZ": "UTC"})
    postgresql.execute(f"ALTER DATABASE {postgresql.name} SET TimeZone = 'UTC'")
    assert "set back" in rowferry.run(document, env={"TZ": "UTC"}, expect=2).stderr


def no_times(database):
    return ["NULL", {"mysql": "'0000-00-00'", "postgresql": "'-infinity'", "sqlite": "''"}[database.dialect]]


def test_rows_without_a_cursor_value_arrive_where_the_target_has_a_key(rowferry, database):
    timed(database, "s", at="timestamp NULL" if database.dialect == "postgresql" else "DATETIME NULL")
    numbered(database, "t")
    if database.dialect == "mysql":
        database.execute("SET sql_mode = ''")
    database.execute(f"INSERT INTO s VALUES (1, 'a', {ago(database, days=1)})")
    document = increments(database.reader("s", ["id", "v"]), database.writer("t"))
    rowferry.run(document)
    for number, value in enumerate(no_times(database), 2):
        database.execute(f"INSERT INTO s VALUES ({number}, 'new', {value})", "UPDATE s SET v = id WHERE id > 1")
        rowferry.run(document)
        assert pairs(database, "t") == pairs(database, "s")


@pytest.mark.parametrize("which", [0, 1], ids=["null", "no time"])
def test_new_rows_without_a_cursor_value_stop_a_run_without_a_key(rowferry, database, tmp_path, which):
    timed(database, "s", at="timestamp NULL" if database.dialect == "postgresql" else "DATETIME NULL")
    if database.dialect == "mysql":
        database.execute("SET sql_mode = ''")
    value = no_times(database)[which]
    database.execute(f"INSERT INTO s VALUES (1, 'a', {ago(database, days=2)}), (2, 'b', {value})")
    document = increments(database.reader("s", ["id", "v"]), appender(tmp_path / "out"))
    assert rowferry.run(document).report["written"] == 2
    assert rowferry.run(document).counts == {}
    database.execute(
        f"UPDATE s SET at = {ago(database, days=1)} WHERE id = 2", f"INSERT INTO s VALUES (3, 'c', {value})"
    )
    assert "NULL or no real time in at" in rowferry.run(document, expect=2).stderr
    state(rowferry, document, "reset", "--accept")
    assert rowferry.run(document).report["written"] == 1


@each_target
def test_older_rows_get_the_values_of_a_new_column(rowferry, database):
    timed(database, "s")
    timed(database, "t")
    database.execute(f"INSERT INTO s VALUES (1, 'a', {ago(database, days=9)}), (2, 'b', {ago(database, days=1)})")
    document = increments(database.reader("s"), database.writer("t"))
    rowferry.run(document)
    database.execute("ALTER TABLE s ADD COLUMN grade INTEGER DEFAULT 7", "ALTER TABLE t ADD COLUMN grade INTEGER")
    rowferry.run(document)
    assert rows(database, "t") == rows(database, "s")
    assert rowferry.run(document).report["read"] == 1


def cursor_in_target(source, target, **writer):
    writer = target.writer("t", readerWhereSql=after_newest(target), batchSize=100, **writer)
    return job(source.reader("s", splitPk="id"), writer, channels=4, speed={"record": 4000})


@each_target
@pytest.mark.parametrize("mode", ["insert", "update"])
def test_a_job_with_reader_where_sql_that_is_killed_leaves_no_gap(rowferry, database, mode):
    target = database.another()
    # The ids are scattered over the table, so the kill leaves gaps however the channels take turns.
    database.execute("CREATE TABLE s (place INTEGER PRIMARY KEY, id INTEGER, v VARCHAR(40))")
    database.insert("s", [(place, place * 2521 % 6000 + 1, "old") for place in range(6000)])
    numbered(target, "t", key="PRIMARY KEY" * (mode == "update"))
    document = cursor_in_target(database, target, writeMode=mode)
    document["job"]["content"][0]["reader"] = database.reader("s", ["id", "v"], splitPk="place")
    kill_when(rowferry, document, lambda: count(target, "t") > 500)
    assert max(ids(target, "t")) > len(ids(target, "t"))
    document["job"]["setting"]["speed"].pop("record")
    rowferry.run(document)
    assert ids(target, "t") == list(range(1, 6001))
    database.execute("INSERT INTO s VALUES (6000, 7000, 'new')")
    assert rowferry.run(document).counts == {"read": 1, "written": 1}


def test_such_a_job_is_known_again_with_another_date_in_its_filter(rowferry, postgresql):
    target = postgresql.another()
    numbered(postgresql, "s", 6000)
    numbered(target, "t", key="")
    document = cursor_in_target(postgresql, target)
    document["job"]["content"][0]["reader"]["parameter"]["where"] = "'${day}' IS NOT NULL"
    kill_when(rowferry, document, lambda: count(target, "t") > 500, "-Dday=2024-01-31")
    document["job"]["setting"]["speed"].pop("record")
    assert "with the same variables" in rowferry.run(document, "-Dday=2024-02-01", expect=2).stderr
    rowferry.run(document, "-Dday=2024-01-31")
    assert rowferry.run(document, "-Dday=2024-02-01").counts == {}
    assert ids(target, "t") == list(range(1, 6001))


@on(*MYSQLS)
def test_such_a_job_is_one_transaction_where_it_cannot_save_progress(rowferry, database):
    target, user = database.another(), f"loads_{database.name}"
    numbered(database, "s", 6000)
    numbered(target, "t", key="")
    target.execute(f"CREATE USER {user} IDENTIFIED BY 'other-secret'", f"GRANT SELECT, INSERT ON t TO {user}")
    document = cursor_in_target(database, target, username=user, password="other-secret")
    with contextlib.closing(target.connect()) as peeking:
        cursor = peeking.cursor()
        cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED")
        kill_when(rowferry, document, lambda: cursor.execute("SELECT * FROM t") > 3000)
    assert ids(target, "t") == []
    document["job"]["setting"]["speed"].pop("record")
    assert "one transaction" in rowferry.run(document).stderr
    assert ids(target, "t") == list(range(1, 6001))


@pytest.mark.parametrize("mode", ["insert", "update"])
def test_such_a_job_leaves_no_silent_gap_in_a_table_without_transactions(rowferry, mariadb, mode):
    mariadb.execute(
        "CREATE TABLE s (place INTEGER PRIMARY KEY, id INTEGER, v VARCHAR(40))",
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v VARCHAR(40)) ENGINE = MyISAM",
        "INSERT INTO t VALUES (0, 'old')",
    )
    mariadb.insert("s", [(place, 3000 - place, "new") for place in range(3000)])
    document = cursor_in_target(mariadb, mariadb, writeMode=mode)
    document["job"]["content"][0]["reader"] = mariadb.reader("s", ["id", "v"])
    kill_when(rowferry, document, lambda: count(mariadb, "t") > 100)
    assert count(mariadb, "t") < 3000
    document["job"]["setting"]["speed"].pop("record")
    if mode == "insert":
        refusal = rowferry.run(document, expect=2).stderr
        assert "has no transactions, so rows are missing" in refusal and "id > 0" in refusal
        mariadb.execute("DELETE FROM t WHERE id > 0")
    rowferry.run(document)
    assert ids(mariadb, "t") == list(range(3001))
    assert rowferry.run(document).counts == {}


def test_such_a_job_needs_either_transactions_or_saved_progress(rowferry, mariadb):
    user = f"loads_{mariadb.name}"
    numbered(mariadb, "s", 3)
    mariadb.execute(
        "CREATE TABLE t (id INTEGER, v VARCHAR(40)) ENGINE = MyISAM",
        f"CREATE USER {user} IDENTIFIED BY 'other-secret'",
        f"GRANT SELECT, INSERT ON t TO {user}",
    )
    document = cursor_in_target(mariadb, mariadb, username=user, password="other-secret")
    assert "which has no transactions, would leave a gap" in rowferry.run(document, expect=2).stderr
    assert ids(mariadb, "t") == []
    document["job"]["setting"]["state"] = {"jdbcUrl": f"jdbc:sqlite:{rowferry.folder}/state.db"}
    rowferry.run(document)
    assert ids(mariadb, "t") == [1, 2, 3]


def test_such_a_job_that_failed_before_any_row_may_be_changed(rowferry, sqlite):
    numbered(sqlite, "s", 5)
    numbered(sqlite, "t")
    rowferry.run(cursor_in_target(sqlite, sqlite, preSql=["INSERT INTO t VALUES (1, 'a'), (1, 'b')"]), expect=1)
    rowferry.run(cursor_in_target(sqlite, sqlite, preSql=["DELETE FROM t WHERE id = 1"]))
    assert ids(sqlite, "t") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("mode", ["insert", "update"])
def test_finishing_an_earlier_day_never_passes_for_today(rowferry, sqlite, mode):
    """The seconds of the run's start stand for its day."""
    source = sqlite.another()
    source.execute("CREATE TABLE days (id INTEGER PRIMARY KEY, day TEXT)")
    start = datetime.now(UTC)
    days = [(start + timedelta(seconds=n)).strftime("%H%M%S") for n in range(-2, 120)]
    source.insert("days", [(n * 3000 + k, day) for n, day in enumerate(days) for k in range(600)])
    numbered(sqlite, "t")
    reader = source.reader("days", where="day = '${date:HHmmss}'")
    document = job(reader, sqlite.writer("t", writeMode=mode, batchSize=50), speed={"record": 300}, resume=True)
    document |= {"common": {"column": {"timeZone": "UTC"}}}
    document["job"]["name"] = "daily"
    kill_when(rowferry, document, lambda: count(sqlite, "t") > 0)
    time.sleep(1.1)
    document["job"]["setting"]["speed"].pop("record")
    if mode == "insert":
        assert "has not read today's rows" in rowferry.run(document, expect=1).stderr
    rowferry.run(document)
    assert [n for (n,) in sqlite.query("SELECT count(*) FROM t GROUP BY v")] == [600, 600]


def test_the_guards_of_a_cursor_without_an_index_share_its_scans(rowferry, mariadb):
    def rows_scanned():
        return int(mariadb.query("SHOW GLOBAL STATUS LIKE 'Handler_read_rnd_next'")[0][1])

    mariadb.execute(
        "CREATE TABLE s (id INTEGER PRIMARY KEY, at DATETIME)",
        f"INSERT INTO s SELECT seq, {ago(mariadb, days=1)} FROM seq_1_to_20000",
    )
    document = increments(mariadb.reader("s"), appender(rowferry.folder / "out"))
    rowferry.run(document)
    mariadb.execute(f"INSERT INTO s VALUES (20001, {ago(mariadb, hours=1)})")
    for written, scans in [(1, 3), (0, 1)]:
        before = rows_scanned()
        assert rowferry.run(document).report["written"] == written
        assert (rows_scanned() - before) // 20000 == scans
