"""What other writers do to a table while a run waits, or reads."""

import contextlib
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from harness import job, stream_writer, wait_until
from streams.changes import ogg

from .conftest import with_spark
from .support import Table, comes_to_a_stop, ordered, row


@contextlib.contextmanager
def foreign_write(table, instant=None):
    """Another program's write, alive until the block ends. Gives a file that a run removes once it waits."""
    meta, instant = table.folder / ".hoodie", instant or int(table.commits[-1]) + 1
    files = [meta / f"{instant}.commit.requested", meta / ".heartbeat" / str(instant)]
    leftover = meta / ".heartbeat" / "1"
    leftover.write_text("rowferry")
    for file in files:
        file.touch()
    yield leftover
    for file in files:
        file.unlink()


def test_a_live_writer_keeps_its_metadata_table(rowferry):
    table = Table(rowferry, dropMetadataTable=True)
    table.write([row(1)])
    table.set_property("hoodie.table.metadata.partitions", "files")
    (table.folder / ".hoodie" / "metadata").mkdir()
    with foreign_write(table):
        table.write([row(2)], expect=4)
    assert (table.folder / ".hoodie" / "metadata").exists()


def test_a_run_fails_if_the_commit_that_it_goes_on_from_is_undone(rowferry):
    def sync(count):
        made = table.change_job([ogg("I", "T", row(key)) for key in range(count)], lockTimeout="60s")
        made["job"]["name"] = "sync"
        return made

    table = Table(rowferry)
    for count in 1, 2:
        rowferry.run(sync(count))
    with foreign_write(table) as leftover:
        process = rowferry.start(sync(3))
        wait_until(lambda: not leftover.exists(), "the run to wait")
        for name in table.files(table.commits[-1]):
            (table.folder / name).unlink()
    assert "undone its last commit" in process.wait().expect(4).stderr
    rowferry.run(sync(3))
    assert table.read() == [row(key) for key in range(3)]


def test_a_compaction_keeps_a_column_that_another_writer_has_just_added(rowferry, at_step):
    table = Table(rowferry, "mor", compactAfter=2)
    table.write([row(1)])
    process = table.paused([row(1, version=2)], at_step(2, signal.SIGSTOP, "/.heartbeat/2"))
    assert len(table.commits) == 2
    other = table.copy("other")
    other.write([{**row(1, version=3), "added": 7}], schema=None, compactAfter=0)
    for name in other.files(r"\.log\.|deltacommit").keys() - table.files():
        (table.folder / name).write_bytes((other.folder / name).read_bytes())
    process.signal(signal.SIGCONT)
    process.wait().expect(0)
    table.write([row(2)])
    assert table.read() == [{**row(1, version=3), "added": 7}, {**row(2), "added": None}]


def test_a_read_fails_if_its_snapshot_is_cleaned_away_before_it_is_listed(rowferry, at_step):
    table = Table(rowferry, keepCommits=1)
    table.write([row(1)])
    pause = {**at_step(1, signal.SIGSTOP, "/table/a"), "AT_STEP_LISTS": "1"}
    process = rowferry.start(job(table.reader(), stream_writer()), env=pause)
    assert comes_to_a_stop(process)
    for version in 2, 3:
        table.write([row(1, version=version)])
    process.signal(signal.SIGCONT)
    assert "was cleaned beyond" in process.wait().expect(1).stderr


def instant_at(seconds_ago):
    return (datetime.now() - timedelta(seconds=seconds_ago)).strftime("%Y%m%d%H%M%S%f")[:17]


def test_a_shared_table_s_commits_come_before_a_time_that_another_writer_has_just_chosen(rowferry):
    table = Table(rowferry, "mor", shared=True, compactAfter=2, keepCommits=1)
    earliest, chosen = instant_at(120), instant_at(60)
    for version in range(4):
        table.upsert([row(1, version=version)])
    assert table.instants("clean") and table.instants("compaction.requested")
    assert all(earliest <= instant < chosen for instant in table.commits + table.instants("clean"))
    table.upsert([row(2)], shared=False)
    assert table.commits[-1] > chosen and table.read() == table.expected


def test_no_instant_is_taken_after_a_write_that_has_just_begun(rowferry, at_step):
    table = Table(rowferry)
    table.upsert([row(1)])
    process = table.paused([row(2)], at_step(1, signal.SIGSTOP, "/.hoodie/lock"))
    with foreign_write(table):
        process.signal(signal.SIGCONT)
        assert "got in between" in process.wait().expect(4).stderr
    assert table.read() == table.expected


def test_a_write_that_begins_during_a_rollback_is_not_rolled_back_too(rowferry, at_step):
    table = Table(rowferry)
    table.upsert([row(1)])
    (table.folder / ".hoodie" / f"{instant_at(0)}.commit.requested").touch()
    process = table.paused([row(2)], at_step(1, signal.SIGSTOP, ".rollback.inflight"))
    with foreign_write(table, instant_at(0)):
        process.signal(signal.SIGCONT)
        assert "another program is writing" in process.wait().expect(4).stderr
    assert len(table.instants("rollback")) == 1


@pytest.mark.parametrize("look", [1, 2, 3])
def test_a_write_that_commits_just_before_a_look_at_the_heartbeats_is_kept(rowferry, at_step, look):
    table = Table(rowferry)
    for key in 1, 2:
        table.upsert([row(key)])
    commit = table.folder / ".hoodie" / f"{table.commits[-1]}.commit"
    aside = commit.rename(rowferry.folder / "aside")
    process = table.paused([row(3)], {**at_step(look, signal.SIGSTOP, "/.heartbeat"), "AT_STEP_LISTS": "1"})
    aside.rename(commit)
    process.signal(signal.SIGCONT)
    process.wait().expect(0)
    assert table.read() == [row(1), row(2), row(3)] and not table.instants("rollback")


@pytest.mark.parametrize("action", ["clean", "rollback", "commit"])
def test_in_a_shared_table_young_work_without_a_heartbeat_is_left_to_its_owner(rowferry, action):
    table = Table(rowferry, shared=True)
    table.upsert([row(1)])
    (table.folder / ".hoodie" / f"{instant_at(5)}.{action}.requested").touch()
    before = table.files()
    assert "another program is writing" in table.write([row(2)], expect=4).stderr
    assert table.files() == before


def test_in_a_shared_table_our_own_killed_run_is_rolled_back_at_once(rowferry, at_step):
    table = Table(rowferry)
    table.upsert([row(1)])
    table.write([row(2)], shared=True, expect=-signal.SIGKILL, env=at_step(2, path="commit"))
    table.upsert([row(3)], shared=True)
    assert table.read() == table.expected and table.instants("rollback")


def write_while_filling(table, path, share, rows):
    """Runs a job that at first finds only that share of the file, as Hudi leaves it for a moment on a local disk."""
    whole = path.read_bytes()
    cut = int(len(whole) * share)
    path.write_bytes(whole[:cut])
    process = table.rowferry.start(table.job(rows))
    process.wait_for_output("may still be filling")
    with path.open("ab") as file:
        file.write(whole[cut:])
    process.wait().expect(0)


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_commit_that_is_still_being_written_is_waited_for(rowferry, share):
    table = Table(rowferry)
    table.upsert([row(1)])
    write_while_filling(table, table.folder / ".hoodie" / f"{table.commits[-1]}.commit", share, [row(2)])
    assert table.read() == [row(1), row(2)]


def with_pending_plan(rowferry, at_step):
    table = Table(rowferry, "mor", compactAfter=2)
    table.upsert([row(1)])
    table.write([row(1, version=2)], expect=-signal.SIGKILL, env=at_step(1, path="compaction.inflight"))
    [plan] = (table.folder / ".hoodie").glob("*.compaction.requested")
    return table, plan


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_plan_that_is_still_being_written_is_waited_for(rowferry, at_step, share):
    table, plan = with_pending_plan(rowferry, at_step)
    write_while_filling(table, plan, share, [row(1, version=3)])
    assert plan.name.split(".")[0] in table.commits and table.read() == [row(1, version=3)]


@pytest.mark.parametrize("filled", [False, True])
def test_a_plan_that_was_taken_for_empty_is_a_conflict_once_it_is_filled(rowferry, at_step, filled):
    table, plan = with_pending_plan(rowferry, at_step)
    whole = plan.read_bytes()
    plan.write_bytes(b"")
    os.utime(plan, (0, 0))
    process = table.paused([row(1, version=3)], at_step(1, signal.SIGSTOP, "/.hoodie/lock"))
    if filled:
        plan.write_bytes(whole)
    process.signal(signal.SIGCONT)
    process.wait().expect(4 if filled else 0)
    assert table.read() == [row(1, version=2 if filled else 3)]


SHARED = {
    "write_concurrency_mode": "optimistic_concurrency_control",
    "cleaner_policy_failed_writes": "LAZY",
    "write_lock_provider": "org.apache.hudi.client.transaction.lock.FileSystemBasedLockProvider",
}


@with_spark()
@pytest.mark.parametrize("spark_keeps_up", [False, True])
@pytest.mark.parametrize("kind", ["cow", "mor"])
def test_spark_and_we_write_at_the_same_time(rowferry, at_step, spark, kind, spark_keeps_up):
    """Each write adds a key, so that none hides another, and updates one. We stall ours, so that they overlap."""
    table, chance = Table(rowferry, kind, shared=True, lockTimeout="5m"), random.Random(5)
    table.upsert([row(key, "abc"[key % 3]) for key in range(6)])
    options = {**SHARED, "write_lock_filesystem_path": f"{table.uri}/.hoodie"}
    options["table_services_enabled"] = str(spark_keeps_up).lower()
    outcomes = []

    def rows_of(key, side):
        return [row(key, "abc"[key % 3], key), row(key % 3 + 3 * side, "abc"[key % 3], key)]

    def note(side, rows, done):
        outcomes.append((side, done))
        for new in rows if done else []:
            table.remember(new)

    def spark_writes():
        pauses = random.Random(6)
        for key in range(1000, 1060):
            if key >= 1014 and not all(done for _, done in outcomes):
                return  # The two have met.
            try:
                spark.write(table, rows_of(key, 1), **options)
            except AssertionError as failure:
                # After its commit, its cleaner takes up a pending clean of ours, and may lose the race for it.
                committed = spark_keeps_up and "runPendingClean" in str(failure) and "autoCleanOnCommit" in str(failure)
                assert committed or "Cannot resolve conflicts" in str(failure)
                note("Spark", rows_of(key, 1), committed)
            else:
                note("Spark", rows_of(key, 1), True)
            time.sleep(pauses.choice([0, 0.5, 1.5]))

    with ThreadPoolExecutor(1) as pool:
        theirs, key = pool.submit(spark_writes), 2000
        while not theirs.done():
            key += chance.randrange(1, 4)
            stall = at_step(chance.randrange(1, 40), signal.SIGSTOP)
            process = rowferry.start(table.job(rows_of(key, 0)), env=stall)
            if comes_to_a_stop(process):
                time.sleep(chance.choice([0, 1, 2, 5]))
                process.signal(signal.SIGCONT)
            result = process.wait()
            assert result.status in (0, 4), result.stderr
            note("we", rows_of(key, 0), result.status == 0)
        theirs.result()
    print(kind, spark.version, {outcome: outcomes.count(outcome) for outcome in set(outcomes)})
    assert {("Spark", True), ("we", True)} < set(outcomes), "both must commit, and they must meet"
    assert ordered(spark.read(table.uri)) == table.read() == table.expected
    table.upsert([row(0)])
    assert ordered(spark.read(table.uri)) == table.expected
