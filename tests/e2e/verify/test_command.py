"""The command line: two sides without a job, the outputs, failures and stops."""

import json
import os
import threading

import pytest

from harness import job, step, stream_reader, stream_writer
from harness.files import file_reader, file_writer
from harness.waiting import wait_until

from .support import DIFFERENT, ROWS, address, differences, findings, orders, verify


@pytest.mark.threads
def test_whole_databases_are_compared_as_copy_pairs_them(rowferry, mariadb, postgresql):
    for number in range(6):
        orders(mariadb, f"t{number}", ROWS[: number * 50], key="PRIMARY KEY" if number % 2 else "")
    sides = address(mariadb), address(postgresql)
    rowferry.command("copy", *sides)
    assert "No differences in 750 rows of 6 tables" in verify(rowferry, sides).stdout
    mariadb.execute("ALTER TABLE t1 ADD note TEXT AFTER id", "DELETE FROM t1 WHERE id = 1", "CREATE TABLE u (n INT)")
    postgresql.execute("DROP TABLE t2", "UPDATE t3 SET amount = 0 WHERE id > 100")
    result = verify(rowferry, sides, expect=DIFFERENT)
    outcomes = {
        table["target"]: (table["lacks"], table["missing"], table["extra"], table["different"])
        for table in result.report["tables"]
        if table["status"] != "same"
    }
    assert outcomes == {
        "t1": ("the column note", 0, 1, 0),
        "t2": ("the table", 100, 0, 0),
        "t3": (None, 0, 0, 50),
        "u": ("the table", 0, 0, 0),
    }
    assert "Differences in 4 of 7 tables" in result.stdout
    assert postgresql.value("SELECT to_regclass('t2') IS NULL")
    assert mariadb.password not in result.output + json.dumps(result.report)
    verify(rowferry, sides, "--table", "t3", "--where", "id <= 100")


@pytest.mark.parametrize("target", ["out/", "orders.parquet", "orders.csv.gz"])
def test_a_copy_to_files_is_compared(rowferry, sqlite, target):
    orders(sqlite)
    if target == "out/":
        orders(sqlite, "orders_2", ROWS[:5])
    sides = address(sqlite), target
    rowferry.command("copy", *sides)
    verify(rowferry, sides)
    sqlite.execute("UPDATE orders SET name = '' WHERE id = 2")
    assert findings(verify(rowferry, sides, expect=DIFFERENT)) == {"different": 1}


def test_a_target_that_cannot_be_read_does_not_stop_the_others(rowferry, sqlite):
    target = sqlite.another()
    for database in (sqlite, target):
        orders(database)
        database.execute("CREATE TABLE notes (body TEXT)")
    result = verify(rowferry, (address(sqlite), address(target)), "--target-where", "id > 1", expect=1)
    assert {table["target"]: table["status"] for table in result.report["tables"]} == {
        "notes": "failed",
        "orders": "different",
    }
    assert "notes could not be compared" in result.stderr


def test_a_source_that_fails_midway_gives_no_verdict(rowferry, postgresql):
    orders(postgresql)
    query = "SELECT id / (id - 250), name, amount, paid FROM orders"
    result = verify(rowferry, job(postgresql.reader(querySql=query), postgresql.writer("orders")), expect=1)
    assert (result.report["status"], result.report["tables"], result.stdout) == ("failed", [], "")
    assert "division by zero" in result.report["error"]


def test_a_signal_stops_both_sides(rowferry, postgresql):
    orders(postgresql)
    document = rowferry.write_job(job(postgresql.reader("orders"), postgresql.writer("orders")))
    words = ["--target-where", "pg_sleep(60) IS NOT NULL", "--report", "verdict.json"]
    process = rowferry.spawn([rowferry.binary, "verify", document, *words])
    sleeping = f"SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = '{postgresql.name}'"
    wait_until(lambda: postgresql.value(sleeping) == 1, "the target's query")
    process.signal()
    process.wait().expect(143)
    assert json.loads((rowferry.folder / "verdict.json").read_text())["status"] == "stopped"
    wait_until(lambda: postgresql.value(sleeping) == 0, "the end of that query")


def test_without_temporary_files_a_match_is_still_proved(rowferry, sqlite):
    orders(sqlite)
    orders(sqlite, "copied")
    document = job(sqlite.reader("orders"), sqlite.writer("copied"))
    verify(rowferry, document, env={"TMPDIR": "nowhere"})
    sqlite.execute("DELETE FROM copied WHERE id = 1")
    assert "TMPDIR" in verify(rowferry, document, env={"TMPDIR": "nowhere"}, expect=1).stderr


def test_a_pipe_is_read_only_once(rowferry, sqlite):
    os.mkfifo(rowferry.folder / "pipe")
    sqlite.execute("CREATE TABLE t (n INT)", "INSERT INTO t VALUES (1)")
    threading.Thread(target=(rowferry.folder / "pipe").write_text, args=["1\n2\n"], daemon=True).start()
    result = verify(rowferry, job(file_reader("pipe", "long"), sqlite.writer("t")), "--temp-limit=0", expect=DIFFERENT)
    assert differences(result) == [("missing", {"n": 2}, 1)]


def test_variables_apply(rowferry, sqlite):
    orders(sqlite)
    document = job(sqlite.reader("orders", where="id <= ${last}"), sqlite.writer("orders"))
    assert findings(verify(rowferry, document, "-Dlast=298", expect=DIFFERENT)) == {"extra": 2}


@pytest.mark.parametrize(
    ("writer", "words", "message"),
    [
        (stream_writer(), [], "what streamwriter writes cannot be read back"),
        (file_writer(fileFormat="sql", table="t", header=["a"]), [], "INSERT statements cannot be read back"),
        (file_writer(), ["--target-where", "1 = 1"], "needs a database"),
        (file_writer(), ["--key", "nothing"], "--key: out/t has no column nothing"),
        (file_writer(), ["--ignore", "nothing"], "--ignore: no table has a column nothing"),
        (file_writer(), ["--table", "t"], "a TARGET is missing"),
        (file_writer(), ["--show", "x"], "--show: expected a number"),
        (file_writer(), ["--dry-run"], "are for --repair"),
        (file_writer(), ["--quick"], "there is no option --quick"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_compared_is_refused(rowferry, writer, words, message):
    assert message in verify(rowferry, job(stream_reader(), writer), *words, expect=2).stderr


def test_a_stream_is_refused(rowferry):
    reader = step("kafkareader", bootstrapServers="127.0.0.1:1", topic="t")
    assert "gives a stream" in verify(rowferry, job(reader, file_writer()), expect=2).stderr


@pytest.mark.long
def test_memory_is_flat_when_every_row_differs(rowferry, sqlite):
    rows = "WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT 2000000)"
    for table, note in [("a", "x"), ("b", "y")]:
        sqlite.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, note TEXT)")
        sqlite.execute(f"{rows} INSERT INTO {table} SELECT n, '{note * 30}' FROM s")
    (rowferry.folder / "tmp").mkdir()
    document = job(sqlite.reader("a"), sqlite.writer("b"), channels=2)
    result = verify(rowferry, document, expect=DIFFERENT, measure_memory=True, env={"TMPDIR": "tmp"})
    assert findings(result) == {"different": 2000000}
    assert rowferry.sanitized or result.peak_memory < 80e6
    assert list((rowferry.folder / "tmp").iterdir()) == []
