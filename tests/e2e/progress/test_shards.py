"""--shard and --run-id."""

import copy
import random
import time

import pytest

from conformance.support import csv_writer, ids, numbered, rows, series
from harness import job, wait_until
from serve.support import Executor, Recorder

from .support import count, each_target, increments, named, saved, slowly

pytestmark = pytest.mark.threads
ROWS = 3000
EVERY_ID = list(range(1, ROWS + 1))
LOGGED = {"preSql": ["INSERT INTO calls VALUES ('pre')"], "postSql": ["INSERT INTO calls VALUES ('post')"]}


def prepare(database, key="", source_key="PRIMARY KEY", **writer):
    source = database.another()
    numbered(source, "s", ROWS, key=source_key)
    numbered(database, "t", key=key)
    database.execute("CREATE TABLE calls (what VARCHAR(9))")
    return source, (source.reader("s", splitPk="id"), database.writer("t", batchSize=50, **{**LOGGED, **writer}))


def start_shard(rowferry, document, index, *arguments):
    return rowferry.start(document, "--shard", f"{index}/3", *arguments)


def start_working(rowferry, document, index, *arguments):
    """Returns once the shard has a split."""
    progress = rowferry.folder / f"progress{index}"
    shard = start_shard(rowferry, document, index, "--progress", progress, *arguments)
    wait_until(lambda: not shard.running or (progress.exists() and progress.stat().st_size))
    return shard


def test_shards_that_start_apart_copy_each_row_once_while_the_source_grows(rowferry, database):
    source, steps = prepare(database, preSql=["DELETE FROM t", *LOGGED["preSql"]])
    if database.kind == "sqlite":
        source.execute("PRAGMA journal_mode = WAL")
    shards = []
    for index, speed in enumerate([60, 60, 100000]):
        shards.append(start_working(rowferry, slowly(*steps, speed, channels=1), index, "--run-id", "monday"))
        source.execute(f"INSERT INTO s VALUES ({ROWS + 1 + index}, 'since')")
    written = [shard.wait().expect(0).report["written"] for shard in shards]
    stored = ids(database, "t")
    assert stored[:ROWS] == EVERY_ID and len(stored) == len(set(stored)) == sum(written) and all(written)
    assert (
        "already finished" in start_shard(rowferry, named(job(*steps)), 0, "--run-id", "monday").wait().expect(0).stderr
    )
    assert rows(database, "calls") == [("post",), ("pre",)]
    assert rowferry.run(named(job(*steps)), "--run-id", "tuesday").report["read"] == ROWS + 3
    assert rowferry.run(named(job(*steps)), "--run-id", "monday").counts == {}


@each_target
@pytest.mark.parametrize("kind", ["swap", "incremental", "no key"])
def test_the_others_take_over_from_a_dead_shard(rowferry, database, kind):
    source_key = "NOT NULL" if kind == "no key" else "PRIMARY KEY"
    _, steps = prepare(database, source_key=source_key, swap=kind == "swap")
    document = increments(*steps, "id") if kind == "incremental" else named(job(*steps))
    extra = ["--run-id", "1"] if kind == "no key" else []
    slow = copy.deepcopy(document)
    slow["job"]["setting"]["speed"] = {"record": 5}
    victim = start_working(rowferry, slow, 0, *extra)
    shards = [start_shard(rowferry, document, index, *extra) for index in (1, 2)]
    if (database.kind, kind) != ("sqlite", "no key"):  # There the victim's one transaction keeps all others out.
        for shard in shards:
            shard.wait_for_output(" channel")  # "1 split on 1 channel" if the other shard was quick.
    victim.kill()
    for shard in shards:
        shard.wait().expect(0)
    assert (ids(database, "t"), rows(database, "calls")) == (EVERY_ID, [("post",), ("pre",)])
    assert not saved(rowferry, document)["unfinished"]


@each_target
def test_a_plain_run_stays_out_while_shards_work_and_finishes_their_run_once_they_are_dead(rowferry, database):
    _, steps = prepare(database)
    shard = start_shard(rowferry, slowly(*steps, 100), 0, "--run-id", "1")
    wait_until(lambda: count(database, "t"))
    assert "shards are at work" in rowferry.run(named(job(*steps)), "--resume", expect=4).stderr
    shard.kill()
    wait_until(lambda: rowferry.run(named(job(*steps)), "--resume", expect=None).status == 0)
    assert ids(database, "t") == EVERY_ID


def test_an_unfinished_run_is_finished_before_the_one_that_is_asked_for(rowferry, sqlite):
    _, steps = prepare(sqlite, preSql=["DELETE FROM t", *LOGGED["preSql"]])
    shard = start_shard(rowferry, slowly(*steps, 100), 0, "--run-id", "1")
    wait_until(lambda: count(sqlite, "t"))
    shard.kill()
    start_shard(rowferry, named(job(*steps)), 1, "--run-id", "2").wait().expect(0)
    assert (ids(sqlite, "t"), count(sqlite, "calls")) == (EVERY_ID, 4)


@pytest.mark.parametrize(("pattern", "runs"), [("yyyyMMdd", 2), ("G", 1)], ids=["other text", "same text"])
def test_finishing_yesterday_s_run_does_not_stand_for_today_s(rowferry, sqlite, pattern, runs):
    source, (_, writer) = prepare(sqlite, key="PRIMARY KEY", writeMode="replace")
    steps = source.reader("s", ["id", f"'${{date:{pattern}}}'"], splitPk="id"), writer
    shard = start_shard(rowferry, slowly(*steps, 100), 0)
    wait_until(lambda: count(sqlite, "t"))
    shard.kill()
    sqlite.execute(
        "UPDATE rowferry_state SET state = json_set(state, '$.run.started', "
        "json_extract(state, '$.run.started') - 86400000000) WHERE item = -1"
    )
    start_shard(rowferry, named(job(*steps)), 1).wait().expect(0)
    assert (ids(sqlite, "t"), count(sqlite, "calls")) == (EVERY_ID, 2 * runs)


def test_what_a_latecomer_could_harm_is_refused(rowferry, sqlite):
    _, (reader, inserter) = prepare(sqlite, key="PRIMARY KEY")
    emptier = sqlite.writer("t", writeMode="replace", preSql=["DELETE FROM t"])
    for writer, cause in [
        (inserter, "--run-id"),
        (emptier, "--run-id"),
        (csv_writer(rowferry.folder), "must be a database"),
    ]:
        assert cause in rowferry.run(named(job(reader, writer)), "--shard", "0/2", expect=2).stderr
    for shard in ("2/2", "1", "-1/2"):
        assert "I/N" in rowferry.run(named(job(reader, inserter)), f"--shard={shard}", expect=2).stderr
    assert count(sqlite, "t") == 0
    rowferry.run(named(job(reader, sqlite.writer("t", writeMode="replace"))), "--shard", "1/2")
    assert ids(sqlite, "t") == EVERY_ID


def test_three_executors_of_which_one_is_killed(rowferry, mariadb, postgresql):
    numbered(mariadb, "s", ROWS)
    numbered(postgresql, "t")
    rowferry.write_job(
        slowly(mariadb.reader("s", autoPk=True), postgresql.writer("t", writeMode="update"), "${speed}"),
        "jobs/orders.json",
    )
    admin = Recorder()
    executors = [Executor(rowferry, admin, data=f"data{index}") for index in range(3)]
    executors[1].trigger(2, "orders -Dspeed=5", broadcastIndex=1, broadcastTotal=3)
    wait_until(lambda: (executors[1].api("runs/1")["progress"] or {}).get("written"))
    for index in (0, 2):
        executors[index].trigger(index + 1, "orders -Dspeed=100000", broadcastIndex=index, broadcastTotal=3)
    wait_until(lambda: count(postgresql, "t") > ROWS / 2)
    executors[1].process.kill()
    assert [admin.result(log)["handleCode"] for log in (1, 3)] == [200, 200]
    assert rows(postgresql, "t") == rows(mariadb, "s")
    admin.close()


@each_target
@pytest.mark.parametrize("rounds", [1, pytest.param(15, marks=pytest.mark.long)])
def test_shards_that_are_killed_at_random_lose_and_double_nothing(rowferry, database, rounds):
    source, steps = prepare(database, preSql=["DELETE FROM t", *LOGGED["preSql"]])
    source.execute(f"INSERT INTO s SELECT n * 7 + {ROWS}, 'sparse' FROM {series(source, 500)}")
    dice, document = random.Random(rounds), slowly(*steps, 4000)
    for number in range(rounds):
        shards = [start_shard(rowferry, document, index, "--run-id", str(number)) for index in range(3)]
        for _ in range(4):
            time.sleep(dice.uniform(0, 0.15))
            index = dice.randrange(3)
            shards[index].kill()
            shards[index] = start_shard(rowferry, document, index, "--run-id", str(number))
        for shard in shards:
            shard.wait().expect(0)
        assert (ids(database, "t"), count(database, "calls")) == (ids(source, "s"), 2 * number + 2)
