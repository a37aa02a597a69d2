"""Deadlocks, lost connections, stalls, signals and full disks."""

import signal
import threading
import time
from pathlib import Path

import pytest

from harness import job, stream_reader, wait_until

from .support import (
    MYSQLS,
    SERVERS,
    both_paths,
    csv_files,
    csv_writer,
    given,
    ids,
    lock_table,
    lock_waits,
    numbered,
    on,
    other_session,
    rows,
    series,
    unencrypted_url,
)

pytestmark = pytest.mark.threads

WIDE = "repeat('x', 200)"
IMPATIENT = {"stallWarning": "300ms", "stallTimeout": "1s"}


@on(*SERVERS)
def test_rejected_rows_show_in_the_exit_status(rowferry, database):
    database.execute("CREATE TABLE t (n INTEGER, v VARCHAR(3))")
    reader = given(rowferry, [("abc", "a")] * 10 + [(1, "abcdef"), (2, "abc")])
    result = rowferry.run(job(reader, database.writer("t")), expect=3)
    assert (result.report["status"], result.counts) == ("done_with_rejects", {"read": 12, "written": 1, "rejected": 11})
    assert [(line["position"]["line"], line["column"]) for line in result.rejects][-2:] == [(10, "n"), (11, "v")]
    assert rows(database, "t") == [(2, "abc")]


@both_paths
@on(*SERVERS)
def test_the_victim_of_a_deadlock_tries_again(rowferry, database, fast):
    """The job holds row 1 and waits at row 2. A rival holds row 3 and waits for row 1. Then row 2 comes free."""
    numbered(database, "t", 3)
    numbered(database, "ballast")
    gate = other_session(database, "BEGIN", "UPDATE t SET v = 'gate' WHERE id = 2")
    rival = other_session(database, "BEGIN", "UPDATE t SET v = 'rival' WHERE id = 3")
    if database.dialect == "mysql":  # InnoDB picks the smaller transaction, and PostgreSQL the one that looks first.
        rival.execute(f"INSERT INTO ballast SELECT n, '' FROM {series(database, 1000)}")
        session = None
    else:
        rival.execute("SET deadlock_timeout = '100s'")
        session = ["SET deadlock_timeout = '50ms'"]
    writer = database.writer("t", writeMode="replace", fastPath=fast, session=session)
    process = rowferry.start(job(given(rowferry, [(n, "new") for n in (1, 2, 3)]), writer))
    wait_until(lambda: lock_waits(database) == 1, "the job to wait")
    blocked = threading.Thread(target=rival.execute, args=["UPDATE t SET v = 'rival' WHERE id = 1"])
    blocked.start()
    wait_until(lambda: lock_waits(database) == 2, "the rival to wait")
    gate.execute("COMMIT")
    blocked.join()
    rival.execute("COMMIT")
    result = process.wait().expect(0)
    assert "deadlock" in result.stderr.lower()
    assert (result.counts, rows(database, "t")) == ({"read": 3, "written": 3}, [(n, "new") for n in (1, 2, 3)])


@on(*SERVERS)
def test_a_lock_time_out_is_tried_again(rowferry, database):
    numbered(database, "t", 2)
    holder = other_session(database, "BEGIN", "UPDATE t SET v = 'held' WHERE id = 2")
    limit = "SET innodb_lock_wait_timeout = 1" if database.dialect == "mysql" else "SET lock_timeout = '100ms'"
    writer = database.writer("t", writeMode="update", session=[limit])
    process = rowferry.start(job(given(rowferry, [(1, "new"), (2, "new")]), writer))
    process.wait_for_output("timeout")
    holder.execute("COMMIT")
    assert process.wait().expect(0).counts == {"read": 2, "written": 2}
    assert rows(database, "t") == [(1, "new"), (2, "new")]


@on(*MYSQLS)
def test_channels_that_fight_over_keys_lose_no_row(rowferry, database):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, u INT UNIQUE)")
    queries = [f"SELECT n, n FROM {series(database, 500)} ORDER BY n {way}" for way in ["ASC", "DESC"] * 4]
    writer = database.writer("t", writeMode="replace", batchSize=100)
    result = rowferry.run(job(database.reader(querySql=queries), writer, channels=8))
    assert (result.counts, ids(database, "t")) == ({"read": 4000, "written": 4000}, list(range(1, 501)))


def test_a_busy_sqlite_file_is_waited_for(rowferry, sqlite):
    numbered(sqlite, "t")
    holder = other_session(sqlite, "BEGIN IMMEDIATE")
    process = rowferry.start(job(given(rowferry, [(1, "a")]), sqlite.writer("t"), stallWarning="100ms"))
    process.wait_for_output("writer")
    holder.execute("COMMIT")
    assert process.wait().expect(0).counts == {"read": 1, "written": 1}


@both_paths
@on(*SERVERS)
def test_a_writer_that_loses_its_connection_writes_each_row_once(rowferry, database, proxy, fast):
    numbered(database, "s", 10000, text=WIDE)
    numbered(database, "t", key="")
    between = proxy(database)
    between.cut(1_000_000, "up")
    writer = database.writer("t", url=unencrypted_url(database, between.port), fastPath=fast, batchSize=1000)
    result = rowferry.run(job(database.reader("s"), writer))
    assert between.triggered.is_set()
    assert (result.counts, ids(database, "t")) == ({"read": 10000, "written": 10000}, list(range(1, 10001)))


@on(*SERVERS)
@pytest.mark.parametrize("mode", ["insert", "replace"])
def test_a_lost_commit_reply_doubles_no_row(rowferry, database, proxy, mode):
    numbered(database, "t", key="" if mode == "insert" else "PRIMARY KEY")
    between = proxy(database)
    between.stall(b"the payload", "up")
    writer = database.writer("t", url=unencrypted_url(database, between.port), writeMode=mode)
    process = rowferry.start(job(given(rowferry, [(1, "the payload")]), writer))
    assert between.triggered.wait(30)
    between.cut_reply_to(b"COMMIT")
    between.resume()
    result = process.wait().expect(1 if mode == "insert" else 0)
    assert mode == "replace" or "unknown" in result.stderr
    assert ids(database, "t") == [1]


@both_paths
@on(*SERVERS)
def test_a_reader_that_loses_its_connection_never_passes_for_whole(rowferry, database, proxy, tmp_path, fast):
    numbered(database, "s", 20000, text=WIDE)
    between = proxy(database)
    between.cut(3_000_000)
    reader = database.reader("s", url=unencrypted_url(database, between.port), fastPath=fast)
    result = rowferry.run(job(reader, csv_writer(tmp_path / "out")), expect=None)
    assert between.triggered.is_set()
    found = [int(row[0]) for file in csv_files(tmp_path / "out") for row in file]
    assert (result.status, sorted(found)) in [(1, []), (0, list(range(1, 20001)))]


@both_paths
@on(*SERVERS)
def test_an_error_late_in_a_result_fails_the_job(rowferry, database, tmp_path, fast):
    numbered(database, "s", 20000)
    overflow = "9223372036854775807 - 19000 + id"
    reader = database.reader("s", ["id", overflow], fastPath=fast)
    rowferry.run(job(reader, csv_writer(tmp_path / "out")), expect=1)
    assert csv_files(tmp_path / "out") == []


@on("mariadb", "postgresql")
@pytest.mark.parametrize("side", ["reader", "writer"])
def test_a_silent_network_is_named_and_given_up(rowferry, database, proxy, side):
    numbered(database, "source_table", 20000, text=WIDE)
    numbered(database, "target_table")
    between = proxy(database)
    between.stall(1_000_000, "down" if side == "reader" else "up")
    urls = {
        side: unencrypted_url(database, between.port, connectTimeout={"mysql": 500, "postgresql": 1}[database.dialect])
    }
    steps = (
        database.reader("source_table", url=urls.get("reader")),
        database.writer("target_table", url=urls.get("writer")),
    )
    result = rowferry.run(job(*steps, **IMPATIENT), expect=1, timeout=60)
    table = "source_table" if side == "reader" else "target_table"
    assert sum(side in line and table in line for line in result.stderr.splitlines()) >= 2, result.stderr
    assert result.rejects == []


def test_a_locked_target_is_named_and_given_up(rowferry, database):
    numbered(database, "target_table")
    holder = lock_table(database, "target_table")
    result = rowferry.run(
        job(given(rowferry, [(1, "a")]), database.writer("target_table"), **IMPATIENT), expect=1, timeout=60
    )
    assert "writer" in result.report["error"] and "target_table" in result.report["error"]
    holder.connection.close()
    assert (result.rejects, ids(database, "target_table")) == ([], [])


def stop(process, number=signal.SIGTERM):
    started = time.monotonic()
    process.signal(number)
    result = process.wait(30).expect(143)
    assert time.monotonic() - started < 5  # The promise is one second; the rest is for a busy machine.
    assert result.report["status"] == "stopped"
    return result


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["term", "int"])
def test_a_signal_leaves_only_the_rows_that_the_report_counts(rowferry, database, number):
    numbered(database, "t", key="")
    reader = stream_reader({"type": "long", "value": 1}, "a", rows=10**10)
    writer = database.writer("t", batchSize=100, postSql=["DELETE FROM t"])
    process = rowferry.start(job(reader, writer, channels=2, speed={"record": 20000}))
    wait_until(lambda: database.value("SELECT count(*) FROM t"), "the first rows")
    result = stop(process, number)
    assert database.value("SELECT count(*) FROM t") == result.report["written"] > 0


@on(*SERVERS)
def test_a_signal_rolls_back_a_statement_that_waits(rowferry, database):
    numbered(database, "t", 2)
    holder = other_session(database, "BEGIN", "UPDATE t SET v = 'held' WHERE id = 2")
    process = rowferry.start(job(given(rowferry, [(1, "new"), (2, "new")]), database.writer("t", writeMode="update")))
    wait_until(lambda: lock_waits(database), "the job to wait")
    assert stop(process).report["written"] == 0
    wait_until(lambda: not lock_waits(database), "the server to drop the statement", 10)
    holder.execute("ROLLBACK")
    assert rows(database, "t") == [(1, "row"), (2, "row")]


def test_a_signal_ends_an_endless_query(rowferry, database, tmp_path):
    query = {
        "mysql": "SELECT SLEEP(1000)",
        "postgresql": "SELECT pg_sleep(1000)",
        "sqlite": "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT max(n) FROM c",
    }[database.dialect]
    process = rowferry.start(job(database.reader(querySql=query), csv_writer(tmp_path / "out"), stallWarning="100ms"))
    if database.server:
        process.wait_for_output(query)
    else:  # SQLite is busy rather than stalled.
        wait_until(lambda: int(Path(f"/proc/{process.pid}/stat").read_text().split()[13]) > 30, "0.3 s of work")
    stop(process)


@on("mariadb", "postgresql")
def test_a_signal_ends_a_stalled_connect(rowferry, database, proxy):
    between = proxy(database)
    between.stall()
    process = rowferry.start(
        job(given(rowferry, [(1,)]), database.writer("t", url=database.url_with(port=between.port)))
    )
    wait_until(lambda: between.connections, "the job to connect")
    stop(process)


@on("mariadb", "postgresql", "sqlite")
def test_a_full_target_fails_the_job_and_rejects_no_row(rowferry, database):
    session = None
    if database.kind == "mariadb":
        database.execute("SET max_heap_table_size = 16384", "CREATE TABLE t (id INT, v VARCHAR(300)) ENGINE = MEMORY")
    elif database.kind == "sqlite":
        numbered(database, "t", key="")
        session = ["PRAGMA max_page_count = 10"]
    else:
        numbered(database, "t", key="")
        database.execute(
            "CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE disk_full; END$$",
            "CREATE TRIGGER fill BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION fill()",
        )
    reader = stream_reader({"type": "long", "value": 1}, "x" * 200, rows=5000)
    result = rowferry.run(job(reader, database.writer("t", session=session)), expect=1)
    assert "full" in result.stderr
    assert (result.rejects, result.report["written"]) == ([], database.value("SELECT count(*) FROM t"))
