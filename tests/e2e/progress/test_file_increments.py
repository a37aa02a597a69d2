"""Increments into files, which have no key, and the manifest beside them."""

import json
import time

from conformance.support import SERVERS, csv_writer, numbered, on, other_session
from harness import wait_until

from .support import ago, appender, exported_ids, increments, now_sql, saved, state, timed


def test_the_overlap_is_a_delay_so_no_row_comes_twice(rowferry, database):
    timed(database, "s")
    out = rowferry.folder / "out"
    document = increments(database.reader("s"), appender(out), overlap="1h")
    database.execute(f"INSERT INTO s VALUES (1, 'a', {ago(database, hours=2)}), (2, 'b', {ago(database, minutes=5)})")
    rowferry.run(document)
    database.execute(f"INSERT INTO s VALUES (3, 'late', {ago(database, minutes=30)})")
    rowferry.run(document)
    assert exported_ids(out) == [1]
    for _ in range(2):
        rowferry.run(increments(database.reader("s"), appender(out), overlap="1m"))
    assert exported_ids(out) == [1, 2, 3]
    assert len(list(out.glob("part*"))) == 2


def test_rows_of_the_current_second_wait_for_it_to_end(rowferry, mariadb):
    timed(mariadb, "s", at="DATETIME NOT NULL")
    out = rowferry.folder / "out"
    document = increments(mariadb.reader("s"), appender(out), overlap=0)
    for number in range(5):
        mariadb.execute(f"INSERT INTO s VALUES ({number}, 'tie', NOW())")
        rowferry.run(document)
    time.sleep(1.1)
    rowferry.run(document)
    assert exported_ids(out) == list(range(5))


@on(*SERVERS)
def test_an_open_transaction_holds_later_rows_back(rowferry, database):
    timed(database, "s")
    jobs = {c: increments(database.reader("s"), appender(rowferry.folder / c), c, overlap=0) for c in ("id", "at")}
    database.execute(f"INSERT INTO s VALUES (1, 'a', {ago(database, days=1)})")
    for document in jobs.values():
        rowferry.run(document)
    slow = other_session(database, "BEGIN", f"INSERT INTO s VALUES (2, 'slow', {now_sql(database)})")
    database.execute(f"INSERT INTO s VALUES (3, 'quick', {now_sql(database)})")
    for expected in ([1], [1, 2, 3]):
        for column, document in jobs.items():
            rowferry.run(document)
            assert exported_ids(rowferry.folder / column) == expected
        slow.execute("COMMIT")


def test_the_first_run_alone_copies_rows_with_no_cursor_value(rowferry, sqlite):
    timed(sqlite, "s", at="DATETIME")
    sqlite.execute("INSERT INTO s VALUES (1, 'a', NULL)")
    document = increments(sqlite.reader("s"), appender(rowferry.folder / "out"))
    rowferry.run(document)
    sqlite.execute("INSERT INTO s VALUES (2, 'b', '2020-01-01 00:00:00')")
    rowferry.run(document)
    assert exported_ids(rowferry.folder / "out") == [1, 2]


def test_a_column_in_another_zone_than_the_source_s_clock(rowferry, sqlite):
    timed(sqlite, "s")
    sqlite.execute("INSERT INTO s VALUES (1, 'a', datetime('now', '+7 hours'))")
    steps = sqlite.reader("s"), appender(rowferry.folder / "out")
    assert "set timeZone" in rowferry.run(increments(*steps)).stderr
    assert rowferry.run(increments(*steps, timeZone="Asia/Shanghai")).report["written"] == 1


def test_a_second_run_into_the_folder_exits_4(rowferry, sqlite):
    numbered(sqlite, "s", 1000)
    out = rowferry.folder / "out"
    steps = sqlite.reader("s"), appender(out)
    first = rowferry.start(increments(*steps, "id", settings={"speed": {"record": 50}}))
    wait_until(lambda: list(out.glob(".*.tmp")))
    rowferry.run(increments(*steps, "id"), expect=4)
    first.kill()
    rowferry.run(increments(*steps, "id"))
    assert exported_ids(out) == list(range(1, 1001))
    assert [path.suffix for path in out.glob(".*")] == [".state"]


def test_a_crash_after_the_manifest_is_rolled_forward_whoever_runs_next(rowferry, sqlite):
    numbered(sqlite, "s", 3)
    out = rowferry.folder / "out"
    document = increments(sqlite.reader("s"), appender(out), "id")
    rowferry.run(document)
    [manifest], [output] = out.glob(".*.state"), out.glob("part*")
    hidden = output.rename(out / ".rowferry-00000000_0000_0000_0001.0.tmp")
    (out / "replaced").write_text("old")
    moves = [{"from": hidden.name, "to": output.name}, {"from": "replaced"}]
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "moves": moves}))
    neighbour = csv_writer(out)
    neighbour["parameter"]["fileName"] = "neighbour"
    rowferry.run({"job": {"content": [{"reader": sqlite.reader("s"), "writer": neighbour}]}})
    assert rowferry.run(document).counts == {}
    assert exported_ids(out) == [1, 2, 3]
    assert not (out / "replaced").exists()


def test_a_dated_folder_needs_its_cursor_elsewhere(rowferry, sqlite):
    numbered(sqlite, "s", 3)
    steps = sqlite.reader("s"), appender(rowferry.folder / "dt=${date:yyyyMMddHHmmssSSS}")
    assert "job.setting.state" in rowferry.run(increments(*steps, "id"), expect=2).stderr
    document = increments(*steps, "id", settings={"state": {"jdbcUrl": "jdbc:sqlite:progress.db"}})
    assert saved(rowferry, document)["cursors"] == []
    assert [rowferry.run(document).report["read"] for _ in range(2)] == [3, 0]


def test_a_damaged_manifest_is_refused_until_it_is_reset(rowferry, sqlite):
    numbered(sqlite, "s", 3)
    document = increments(sqlite.reader("s"), appender(rowferry.folder / "out"), "id")
    rowferry.run(document)
    [manifest] = (rowferry.folder / "out").glob(".*.state")
    manifest.write_text('{"version": 1, "sta')
    assert "damaged" in rowferry.run(document, expect=2).stderr
    state(rowferry, document, "reset")
    assert rowferry.run(document).report["read"] == 3
