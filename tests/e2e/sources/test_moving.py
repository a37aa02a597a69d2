"""Writers insert, update, delete, move rows, reload and alter tables while copies, split jobs and increments run.

A copy must end with a state that the source really had, and so must each table of a split job, or else fail.
"""

import itertools
import random
import shutil
import threading
import time

import pytest

from conformance.support import csv_files, csv_writer, numbered
from copying.support import address, start_copy
from harness import job, wait_until
from progress.support import now_sql, time_type

pytestmark = pytest.mark.threads
TABLES = ("a", "b", "c")
ROWS = 300
FILTERS = (None, "id > 0", "id > 0")  # With none, so small a table is read on one connection.


def fingerprint(rows):
    return sum(hash(tuple(map(int, row))) for row in rows)


class Writers(threading.Thread):
    """Sessions take turns in one thread, so the order of their commits, and each state in between, is known.

    A row is (id, slot, amount), and belongs to the session id % SESSIONS, so that none waits for another.
    """

    def __init__(self, database, seed):
        super().__init__(daemon=True)
        self.database, self.random, self.now = database, random.Random(seed), now_sql(database)
        self.sessions = 1 if database.dialect == "sqlite" else 3
        self.cursors = [database.connect().cursor() for _ in range(self.sessions)]
        self.pending = [None] * self.sessions  # Of an open transaction: (table, id, row or None) for each change.
        self.rows = {table: {} for table in TABLES}
        self.sums = dict.fromkeys(TABLES, 0)
        self.states, self.table_states = set(), {table: set() for table in TABLES}
        self.has_extra = dict.fromkeys(TABLES, False)
        self.numbers = itertools.count(1)
        self.commits, self.altering, self.stopping, self.fault = 0, False, False, None
        if database.dialect == "sqlite":
            self.cursors[0].execute("PRAGMA busy_timeout = 60000")
        for table in TABLES:
            self.cursors[0].execute(
                f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, slot INTEGER NOT NULL, amount INTEGER NOT NULL, "
                f"at {time_type(database)} NOT NULL)"
            )
            self.publish(self.fill(table, table))

    def new_row(self, session):
        return next(self.numbers) * self.sessions + session, self.random.randrange(1000), self.random.randrange(1000)

    def insert(self, session, table, rows):
        values = ", ".join(f"({row[0]}, {row[1]}, {row[2]}, {self.now})" for row in rows)
        self.cursors[session].execute(f"INSERT INTO {table} (id, slot, amount, at) VALUES {values}")

    def fill(self, table, into):
        rows = [self.new_row(number % self.sessions) for number in range(ROWS)]
        self.insert(0, into, rows)
        return [(table, row[0], row) for row in rows]

    def publish(self, changes):
        for table, key, row in changes:
            before = self.rows[table].pop(key, None)
            self.sums[table] += (hash(row) if row else 0) - (hash(before) if before else 0)
            if row:
                self.rows[table][key] = row
        self.states.add(tuple(self.sums.values()))
        for table in TABLES:
            self.table_states[table].add(self.sums[table])
        self.commits += 1

    def change_rows(self, session):
        cursor, changes = self.cursors[session], self.pending[session]
        table, other = self.random.choices(TABLES, k=2)
        touched = {key for _, key, _ in changes}
        own = [row for key, row in self.rows[table].items() if key % self.sessions == session and key not in touched]
        new = self.new_row(session)
        action = self.random.choice(["insert", "delete", "update", "rekey", "move"]) if own else "insert"
        old = self.random.choice(own) if own else None
        if action in ("delete", "move"):
            cursor.execute(f"DELETE FROM {table} WHERE id = {old[0]}")
            changes.append((table, old[0], None))
        if action in ("insert", "move"):
            row = old if action == "move" else new
            self.insert(session, other, [row])
            changes.append((other, row[0], row))
        if action in ("update", "rekey"):
            row = (old[0], *new[1:]) if action == "update" else new
            assignments = f"id = {row[0]}, slot = {row[1]}, amount = {row[2]}, at = {self.now}"
            cursor.execute(f"UPDATE {table} SET {assignments} WHERE id = {old[0]}")
            changes += [(table, old[0], None), (table, row[0], row)]

    def end_transaction(self, session):
        if self.pending[session] is not None:
            kept = self.random.random() < 0.9
            self.cursors[session].execute("COMMIT" if kept else "ROLLBACK")
            self.publish(self.pending[session] if kept else [])
        self.pending[session] = None

    def reload(self, table):
        cursor, dialect = self.cursors[0], self.database.dialect
        emptied = [(table, key, None) for key in self.rows[table]]
        if dialect == "mysql" and self.random.random() < 0.5:
            cursor.execute(f"CREATE TABLE next_{table} LIKE {table}")
            time.sleep(0.02)
            filled = self.fill(table, f"next_{table}")
            cursor.execute(f"RENAME TABLE {table} TO next_old, next_{table} TO {table}")
            cursor.execute("DROP TABLE next_old")
            self.publish(emptied + filled)
        elif dialect == "mysql":
            cursor.execute(f"TRUNCATE {table}")
            self.publish(emptied)
            self.publish(self.fill(table, table))
        else:
            cursor.execute("BEGIN")
            cursor.execute(f"TRUNCATE {table}" if dialect == "postgresql" else f"DELETE FROM {table}")
            filled = self.fill(table, table)
            cursor.execute("COMMIT")
            self.publish(emptied + filled)

    def alter(self, table):
        toggle = "DROP COLUMN extra" if self.has_extra[table] else "ADD COLUMN extra INTEGER DEFAULT 7"
        rebuild = {
            "mysql": f"MODIFY amount INTEGER NOT NULL AFTER {self.random.choice(['id', 'slot', 'at'])}",
            "postgresql": "ALTER amount TYPE integer USING amount + 0",
        }
        change = self.random.choice([toggle, rebuild.get(self.database.dialect, toggle)])
        self.cursors[0].execute(f"ALTER TABLE {table} {change}")
        self.has_extra[table] ^= change == toggle

    def step(self):
        session = self.random.randrange(self.sessions)
        if self.altering and self.random.random() < 0.02:
            for each in range(self.sessions):
                self.end_transaction(each)
            self.random.choice([self.reload, self.alter])(self.random.choice(TABLES))
        elif self.pending[session] is None:
            self.cursors[session].execute("BEGIN IMMEDIATE" if self.database.dialect == "sqlite" else "BEGIN")
            self.pending[session] = []
        elif self.random.random() < 0.3:
            self.end_transaction(session)
            time.sleep(0.001)
        else:
            self.change_rows(session)

    def run(self):
        try:
            while not self.stopping:
                self.step()
            for session in range(self.sessions):
                self.end_transaction(session)
        except Exception as fault:
            self.fault = fault

    def catch_up(self):
        """A state is noted just after its commit, and a statement that has begun may still be DDL."""
        wanted = self.commits + 2
        wait_until(lambda: self.commits >= wanted or self.fault, "the writers")
        assert not self.fault


class OpenEndedWriters(Writers):
    """While one session waits for a copy's brief lock, the others cannot commit, since they share its thread. So that
    the lock can be had, only one transaction is open at a time for a part of the time."""

    def step(self):
        super().step()
        if int(time.monotonic() * 2) % 4 and sum(changes is not None for changes in self.pending) > 1:
            for session in range(self.sessions):
                self.end_transaction(session)


INCREMENT = ("--incremental", "at", "--table", "a,b,c", "--dropped", "extra")


def copied_state(target):
    return tuple(fingerprint(target.query(f"SELECT id, slot, amount FROM {table}")) for table in TABLES)


def run_round(rowferry, writers, source, copies, increments, choose):
    """Gives how many of the three commands succeeded."""
    table = choose.choice(TABLES)
    out = rowferry.folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    reader = source.reader(
        table, ["id", "slot", "amount"], splitPk=choose.choice(["id", "slot"]), where=choose.choice(FILTERS)
    )
    chosen = ["--table", "a,b,c" + choose.choice(["", ",ballast"])]
    copy = start_copy(rowferry, address(source), copies, "--mode", "replace", "--dropped", "extra", *chosen).wait()
    split = rowferry.run(job(reader, csv_writer(out), channels=3), expect=None)
    increment = start_copy(rowferry, source, increments, *INCREMENT).wait()
    writers.catch_up()
    if copy.status == 0:
        assert copied_state(copies) in writers.states, copy.stderr
    if split.status == 0:
        assert fingerprint(row for file in csv_files(out) for row in file) in writers.table_states[table], split.stderr
    results = (copy, split, increment)
    assert writers.altering or not any(result.status for result in results), [result.stderr for result in results]
    return sum(result.status == 0 for result in results)


@pytest.mark.parametrize("rounds", [pytest.param(4, id="slice"), pytest.param(200, id="whole", marks=pytest.mark.long)])
def test_copies_of_a_moving_source_are_states_that_it_had(rowferry, database, open_database, rounds):
    choose = random.Random(13)
    if database.dialect == "sqlite":
        database.execute(f"PRAGMA journal_mode = {'WAL' if rounds > 4 else 'DELETE'}")
    numbered(database, "ballast", 25_000)  # Enough for a copy to use several connections.
    copies, increments = open_database("sqlite"), open_database("sqlite")
    writers = OpenEndedWriters(database, 13)
    writers.start()
    successes = 0
    try:
        for number in range(rounds):
            writers.altering = number % 2 == 1
            writers.catch_up()
            successes += run_round(rowferry, writers, database, copies, increments, choose)
    finally:
        writers.stopping = True
        writers.join()
    assert not writers.fault
    assert successes >= 3 * rounds // 2 and writers.commits > 10 * rounds
    start_copy(rowferry, database, increments, *INCREMENT).wait().expect(0)
    for table in TABLES:
        select = f"SELECT id, slot, amount{', extra' * writers.has_extra[table]} FROM {table}"
        assert set(database.query(select)) <= set(increments.query(select))
        assert fingerprint(row[:3] for row in database.query(select)) == writers.sums[table]
