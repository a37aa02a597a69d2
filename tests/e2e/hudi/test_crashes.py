"""Runs that are killed at each step, and writers that meet."""

import contextlib
import json
import os
import random
import signal
import time

import pytest

from harness import job, wait_until
from streams.changes import ogg

from .conftest import with_spark
from .support import COLUMNS, Table, ordered, row

KINDS = pytest.mark.parametrize("kind", ["cow", "mor"])
NEW_ROWS = [row(1, "b", 9, "moved"), row(3, "a", 9, "changed"), row(70, "new", 9)]


def table_with_services_due(rowferry, kind):
    """Its next commit is followed by a compaction, a clean and an archive."""
    table = Table(rowferry, kind, globalKey=True, keepCommits=2, compactAfter=3)
    for version in range(23 if kind == "mor" else 30):
        table.upsert([row(key, "ac"[key // 4], version) for key in range(6)])
    return table


def killed_runs(table, at_step, stride):
    """Gives a copy of the table after each kill, with the rows that it must show."""
    for step in range(1, 10000, stride):
        copy = table.copy(f"killed{step}")
        killed = copy.write(NEW_ROWS, expect=None, env=at_step(step)).status == -signal.SIGKILL
        if copy.commits[-1] != table.commits[-1]:
            for new in NEW_ROWS:
                copy.remember(new)
        if not killed:
            assert step > 40 and copy.files("archive") and copy.expected != table.expected
            return
        assert all(".marker." in name for name in copy.files(r"\.temp/")), "Spark would ignore the markers"
        yield copy


@KINDS
@pytest.mark.parametrize("stride", [7, pytest.param(1, marks=pytest.mark.long)])
def test_a_killed_run_is_invisible_and_the_next_rolls_it_back(rowferry, at_step, kind, stride):
    rolled_back = 0
    for copy in killed_runs(table_with_services_due(rowferry, kind), at_step, stride):
        assert copy.read() == copy.expected
        rolled_back += "rolled back" in copy.upsert([row(5, "c", 10)]).stderr
        assert copy.read() == copy.expected
        copy.assert_tidy()
    assert rolled_back > 0


@with_spark()
@KINDS
@pytest.mark.timeout(3000)
def test_spark_sees_the_old_rows_or_the_new_after_a_kill_at_any_step(rowferry, spark, at_step, kind):
    for number, copy in enumerate(killed_runs(table_with_services_due(rowferry, kind), at_step, 1)):
        assert ordered(spark.read(copy.uri)) == copy.expected
        if number % 9 == 4:
            copy.remember(row(5, "c", 10))
            spark.write(copy, [copy.model[5]])
            assert len({(name[:38], name[-25:]) for name in copy.files("parquet$")}) == len(copy.files("parquet$"))
        if number % 9 in (0, 4):
            copy.upsert([row(4, "c", 11)])
            assert ordered(spark.read(copy.uri)) == copy.expected


@with_spark(short=True)
def test_spark_does_not_see_a_run_that_was_killed_just_before_its_commit(rowferry, spark, at_step):
    table = Table(rowferry, "mor", globalKey=True)
    table.upsert([row(key) for key in range(4)])
    table.write(NEW_ROWS, expect=-signal.SIGKILL, env=at_step(3, path=".deltacommit"))
    assert table.files(r"^a/.*\.log\.") and table.files("^new/.*parquet")
    assert ordered(spark.read(table.uri)) == table.expected


@KINDS
def test_a_rollback_may_be_killed_too(rowferry, at_step, kind):
    table = Table(rowferry, kind, globalKey=True)
    table.upsert([row(key) for key in range(4)])
    table.write(NEW_ROWS, expect=-signal.SIGKILL, env=at_step(3 if kind == "mor" else 2, path="commit"))
    for step in range(1, 12):
        copy = table.copy("again")
        copy.write(NEW_ROWS, expect=-signal.SIGKILL, env=at_step(step))
        copy.upsert([row(9)])
        assert copy.read() == copy.expected and not copy.files("^new/.*parquet")
        copy.assert_tidy()


@contextlib.contextmanager
def paused_writer(table, at_step, rows):
    """A run that stands still as it is about to write its first data file."""
    process = table.paused(rows, at_step(1, signal.SIGSTOP, ".marker."), channels=4)
    yield process
    process.signal(signal.SIGCONT)


def test_a_second_writer_exits_4_or_waits(rowferry, at_step):
    table = Table(rowferry)
    with paused_writer(table, at_step, [row(1)]) as first:
        assert "another run is writing" in table.write([row(2)], expect=4).stderr
        second = rowferry.start(table.job([row(1, version=2), row(2)], lockTimeout="60s"))
        time.sleep(0.7)
        assert second.running
    first.wait().expect(0)
    second.wait().expect(0)
    assert table.read() == [row(1, version=2), row(2)] and len(table.commits) == 2


def test_a_signal_takes_the_run_back(rowferry, at_step):
    table = Table(rowferry)
    table.upsert([row(1)])
    before = table.files()
    with paused_writer(table, at_step, [row(key) for key in range(50000)]) as process:
        process.signal(signal.SIGTERM)
    process.wait().expect(143)
    assert table.files() == before


@pytest.mark.parametrize("intrusion", ["commit", "rollback", "upgrade"])
def test_a_run_fails_whole_if_another_program_gets_in_between(rowferry, at_step, intrusion):
    table = Table(rowferry)
    table.upsert([row(1)])
    with paused_writer(table, at_step, [row(1, version=2)]) as process:
        own = table.instants("inflight")[-1]
        if intrusion == "commit":
            (table.folder / ".hoodie" / f"{int(own) + 1}.commit").write_text("{}")
        elif intrusion == "rollback":
            (table.folder / ".hoodie" / f"{own}.inflight").unlink()
        else:
            table.set_property("hoodie.table.metadata.partitions", "files")
    assert "another writer" in process.wait().expect(4).stderr
    assert table.read() == table.expected and not table.files(own)


def test_another_program_s_write_is_rolled_back_only_once_its_heartbeat_has_stopped(rowferry, at_step):
    table = Table(rowferry)
    table.upsert([row(1)])
    table.write([row(2)], expect=-signal.SIGKILL, env=at_step(2, path="commit"))
    [heartbeat] = (table.folder / ".hoodie" / ".heartbeat").iterdir()
    heartbeat.write_bytes(b"")
    (table.folder / ".hoodie" / "lock").unlink()
    assert "another program is writing" in table.write([row(3)], expect=4).stderr
    os.utime(heartbeat, (time.time() - 130,) * 2)
    table.upsert([row(3)])
    assert table.read() == table.expected and table.instants("rollback")


def test_blocks_that_a_dead_writer_appended_to_a_log_are_cancelled_for_good(rowferry, at_step):
    table = Table(rowferry, "mor", compactAfter=0)
    for version in range(2):
        table.upsert([row(1, version=version)])
    table.write([row(1, note="dead")], expect=-signal.SIGKILL, env=at_step(3, path=".deltacommit"))
    first, second = (table.folder / name for name in sorted(table.files(r"^a/.*\.log\.")))
    first.write_bytes(first.read_bytes() + second.read_bytes() + second.read_bytes()[:-20])
    second.unlink()
    for _ in range(32):
        table.upsert([row(2, "b")])
    assert table.files("archive") and table.files(r"\.log\.2_1-0-1") and table.read() == table.expected


@pytest.mark.parametrize("kills", [8, pytest.param(150, marks=pytest.mark.long)])
def test_the_cursor_commits_with_the_rows(rowferry, sqlite, at_step, kills):
    table, chance = Table(rowferry, writeOption="insert", column=COLUMNS), random.Random(6)
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, part TEXT, version INT, note TEXT)")
    sync = job(sqlite.reader("t"), table.writer(), incremental={"column": "id"})
    sync["job"]["name"] = "sync"
    for key in range(kills):
        sqlite.insert("t", [tuple(row(key).values())])
        rowferry.run(sync, expect=None, env=at_step(chance.randrange(1, 30)))
    rowferry.run(sync)
    assert table.read() == ordered(row(key) for key in range(kills))
    files = table.files("^a/").keys()
    assert rowferry.run(sync).counts == {} and table.files("^a/").keys() <= files

    table.write([row(-1)])
    path = rowferry.write_job(sync)
    assert str(kills - 1) in rowferry.command("state", "show", path).stdout
    rowferry.command("state", "reset", path)
    assert rowferry.run(sync).counts["written"] == kills


def test_the_offsets_of_a_topic_commit_with_its_changes(rowferry, kafka, at_step):
    table, chance, topic = Table(rowferry, "mor", globalKey=True, column=COLUMNS), random.Random(7), kafka.topic()
    sync = job(topic.changes(), table.writer())
    for step in range(4, 30, 8):
        topic.send([table.random_change(chance, 30) for _ in range(40)])
        rowferry.run(sync, expect=None, env=at_step(step))
    rowferry.run(sync)
    assert table.read() == table.expected
    topic.send([ogg("I", "T", row(99))])
    assert rowferry.run(sync).counts == {"read": 1, "written": 1}
    wait_until(lambda: sum(topic.committed()) == 161, "the group's offsets")


def test_progress_of_format_1_is_read_and_a_later_format_is_refused(rowferry):
    table = Table(rowferry)
    sync = table.change_job([ogg("I", "T", row(1))])
    sync["job"]["name"] = "sync"
    rowferry.run(sync)
    path = table.folder / ".hoodie" / f"{table.commits[-1]}.commit"
    commit = json.loads(path.read_text())
    saved = json.loads(commit["extraMetadata"]["rowferry.progress"])
    assert saved["version"] == 1 and list(saved["jobs"]) == ["sync"] and rowferry.run(sync).counts == {}
    commit["extraMetadata"]["rowferry.progress"] = json.dumps({**saved, "version": 2})
    path.write_text(json.dumps(commit))
    assert "format version 2" in rowferry.run(sync, expect=2).stderr
