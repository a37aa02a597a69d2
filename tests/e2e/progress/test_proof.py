"""The source changes at random while syncs are killed at random. At the end, source and target must be equal."""

import random
import threading
import time

import pytest

from conformance.support import ids, numbered, other_session, series
from harness import job

from .support import appender, exported_ids, increments, named, pairs, saved, timed

pytestmark = pytest.mark.threads
SIZES = [pytest.param(5, id="slice"), pytest.param(50, id="whole", marks=pytest.mark.long)]


class Churn(threading.Thread):
    """Inserts, updates, ties, rollbacks and long transactions. Each session has ids of its own, so none waits."""

    SESSIONS = 3

    def __init__(self, database, seed, updates):
        super().__init__(daemon=True)
        self.random, self.updates, self.stopping = random.Random(seed), updates, threading.Event()
        self.now = "NOW()" if database.dialect == "mysql" else "date_trunc('second', localtimestamp)"
        self.cursors = [other_session(database) for _ in range(self.SESSIONS)]
        self.owned = [[] for _ in self.cursors]
        self.ends = [None] * self.SESSIONS
        self.last_id, self.fault = 0, None

    def step(self):
        session = self.random.randrange(self.SESSIONS)
        cursor, owned = self.cursors[session], self.owned[session]
        if self.ends[session] and time.monotonic() > self.ends[session]:
            cursor.execute(self.random.choice(["COMMIT"] * 5 + ["ROLLBACK"]))
            self.ends[session] = None
        elif session > 0 and not self.ends[session] and self.random.random() < 0.2:
            cursor.execute("BEGIN")
            self.ends[session] = time.monotonic() + self.random.choice([0.05, 0.3, 2.5])
        if self.updates and owned and self.random.random() < 0.5:
            change = f"v = 'v{self.random.random():.9f}', at = {self.now}"
            cursor.execute(f"UPDATE s SET {change} WHERE id = {self.random.choice(owned)}")
            return
        fresh = range(self.last_id + 1, self.last_id + self.random.randint(2, 6))
        self.last_id = fresh[-1]
        cursor.execute("INSERT INTO s VALUES " + ", ".join(f"({n}, 'new', {self.now})" for n in fresh))
        if not self.ends[session] or session == 0:
            owned.extend(fresh)

    def run(self):
        try:
            while not self.stopping.wait(0.004):
                self.step()
        except Exception as fault:
            self.fault = fault

    def finish(self):
        self.stopping.set()
        self.join()
        assert not self.fault
        for cursor in self.cursors:
            cursor.execute("COMMIT")


def kill_at_random(rowferry, document, kills, dice, after_each=None):
    """Runs until that many runs were killed alive. The delays follow the length of a whole run, so some finish."""
    span = 0.2
    while kills:
        process = rowferry.start(document)
        time.sleep(dice.uniform(0, span))
        process.kill()
        result = process.wait()
        assert result.status in (0, -9), result.stderr
        kills -= result.status == -9
        span *= 1.15 if result.status == -9 else 0.6
        if after_each:
            after_each()


@pytest.mark.parametrize("kills", SIZES)
@pytest.mark.parametrize(
    ("kinds", "column", "key", "resume"),
    [
        (("mariadb", "postgresql"), "at", "PRIMARY KEY", False),
        (("postgresql", "mariadb"), "at", "PRIMARY KEY", True),
        (("mysql8", "sqlite"), "at", "PRIMARY KEY", False),
        (("postgresql", "mysql8"), "id", "", False),
        (("mariadb", "sqlite"), "at", "", False),
        (("postgresql", "files"), "at", "", False),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, tuple) else str(value),
)
def test_increments_miss_nothing(rowferry, open_database, kinds, column, key, resume, kills):
    """With no overlap at all, so only the handling of ties and open transactions keeps rows from being lost."""
    source, out = open_database(kinds[0]), rowferry.folder / "out"
    timed(source, "s", at="DATETIME NOT NULL" if source.dialect == "mysql" else "timestamp(0) NOT NULL")
    target = None if kinds[1] == "files" else open_database(kinds[1])
    if target:
        timed(target, "t", key=key)
    writer = target.writer("t", batchSize=20) if target else appender(out)
    settings = {"channels": 2, "resume": resume}
    document = increments(source.reader("s", splitPk="id"), writer, column, overlap=0, settings=settings)
    rowferry.run(document)
    churn = Churn(source, seed=kills, updates=bool(key))
    churn.start()
    try:
        kill_at_random(rowferry, document, kills, random.Random(str(kinds)))
    finally:
        churn.finish()
    if not key and column == "at":
        time.sleep(1.1)
    rowferry.run(document)
    assert pairs(target, "t") == pairs(source, "s") if target else exported_ids(out) == ids(source, "s")


@pytest.mark.parametrize("kills", SIZES)
@pytest.mark.parametrize("swap", [False, True], ids=["insert", "swap"])
@pytest.mark.parametrize("database", ["mariadb", "postgresql", "sqlite"], indirect=True)
def test_resumed_reloads_lose_and_double_nothing(rowferry, database, swap, kills):
    source = database.another()
    numbered(source, "s")
    source.execute(f"INSERT INTO s SELECT n * 3, 'row' FROM {series(source, 4000)}")
    numbered(database, "t", key="")
    database.execute("CREATE TABLE calls (n INTEGER)")
    before = ["INSERT INTO calls VALUES (1)"] + ([] if swap else ["DELETE FROM t"])
    writer = database.writer("t", batchSize=100, swap=swap, preSql=before, postSql=["INSERT INTO calls VALUES (-1)"])
    document = named(job(source.reader("s", splitPk="id"), writer, channels=2, resume=True))
    expected = ids(source, "s")

    def check():
        stored = ids(database, "t")
        assert len(stored) == len(set(stored))
        if swap or not saved(rowferry, document)["unfinished"]:
            assert stored in ([], expected)

    kill_at_random(rowferry, document, kills, random.Random(database.kind), check)
    rowferry.run(document)
    assert ids(database, "t") == expected
    assert database.value("SELECT sum(n) FROM calls") == 0
