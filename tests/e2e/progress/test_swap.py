"""The writer option swap."""

import re

import pytest

from conformance.support import SERVERS, ids, numbered, on, other_session, rows
from harness import job, wait_until

from .support import count, each_target, increments, kill_when, named, slowly

OLD = [(1, "old"), (2, "old")]


def prepare(database, size=2000):
    source = database.another()
    numbered(source, "s", size)
    numbered(database, "t", 2, text="'old'")
    return source.reader("s", splitPk="id"), database.writer("t", swap=True, batchSize=100)


def staging_tables(database):
    queries = {
        "mysql": "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()",
        "postgresql": "SELECT tablename FROM pg_tables",
        "sqlite": "SELECT name FROM sqlite_master WHERE type = 'table'",
    }
    return [name for (name,) in database.query(queries[database.dialect]) if name.startswith("rowferry_stage")]


def staged(database):
    return sum(count(database, table) for table in staging_tables(database))


@pytest.mark.threads
def test_readers_see_all_the_old_rows_or_all_the_new(rowferry, database):
    steps = prepare(database)
    database.execute("CREATE INDEX by_v ON t (v)", "CREATE VIEW seen AS SELECT * FROM t")
    process = rowferry.start(slowly(*steps))
    seen = set()
    wait_until(lambda: seen.add(database.value("SELECT count(*) FROM seen")) or not process.running)
    assert process.wait().expect(0).counts == {"read": 2000, "written": 2000}
    assert seen | {count(database, "seen")} == {2, 2000}
    assert staging_tables(database) == []
    database.execute("DROP INDEX by_v ON t" if database.dialect == "mysql" else "DROP INDEX by_v")


@on(*SERVERS)
def test_an_older_snapshot_keeps_the_old_rows(rowferry, database):
    steps = prepare(database, 10)
    numbered(database, "other")
    begin = "BEGIN ISOLATION LEVEL REPEATABLE READ" if database.dialect == "postgresql" else "BEGIN"
    reader = other_session(database, begin, "SELECT * FROM other")
    rowferry.run(job(*steps))
    reader.execute("SELECT * FROM t ORDER BY id")
    assert list(reader.fetchall()) == OLD


def test_grants_triggers_and_identity_columns_survive(rowferry, postgresql):
    numbered(postgresql, "s", 3)
    postgresql.execute(
        "CREATE SCHEMA dw",
        'CREATE TABLE dw."T" (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v text,'
        " n int GENERATED ALWAYS AS (id * 2) STORED)",
        "CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.v = NEW.v || ''!''; RETURN NEW; END'",
        'CREATE TRIGGER shout BEFORE INSERT ON dw."T" FOR EACH ROW EXECUTE FUNCTION shout()',
        'GRANT SELECT ON dw."T" TO pg_monitor',
    )
    rowferry.run(job(postgresql.reader("s"), postgresql.writer('dw."T"', ["id", "v"], swap=True)))
    assert rows(postgresql, 'dw."T"') == [(n, "row!", 2 * n) for n in (1, 2, 3)]
    assert postgresql.value("""SELECT has_table_privilege('pg_monitor', 'dw."T"', 'SELECT')""")


def test_a_rejected_row_cancels_the_swap_unless_a_limit_allows_it(rowferry, database):
    numbered(database, "s", 300)
    database.execute(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v VARCHAR(9), CHECK (id <> 200))", "INSERT INTO t VALUES (1, 'old')"
    )
    steps = database.reader("s"), database.writer("t", swap=True, batchSize=50)
    assert rowferry.run(job(*steps), expect=1).report["written"] == 0
    assert (rows(database, "t"), staging_tables(database)) == ([(1, "old")], [])
    rowferry.run(job(*steps, errorLimit={"record": 1}))
    assert count(database, "t") == 299


@each_target
def test_a_killed_swap_leaves_the_old_rows_and_a_second_one_waits_its_turn(rowferry, database):
    steps = prepare(database)
    first = rowferry.start(slowly(*steps, 200))
    wait_until(lambda: staged(database))
    rowferry.run(job(*steps), expect=4)
    first.kill()
    assert rows(database, "t") == OLD
    rowferry.run(job(*steps))
    assert (ids(database, "t"), staging_tables(database)) == (list(range(1, 2001)), [])


@each_target
def test_a_swap_can_be_resumed(rowferry, database):
    steps = prepare(database)
    kill_when(rowferry, slowly(*steps, 800), lambda: staged(database) >= 300, "--resume")
    assert rows(database, "t") == OLD
    assert rowferry.run(named(job(*steps)), "--resume").report["read"] <= 1700
    assert (ids(database, "t"), staging_tables(database)) == (list(range(1, 2001)), [])


def test_two_unfinished_swaps_of_one_table_keep_their_rows_apart(rowferry, sqlite):
    numbered(sqlite, "t")
    documents = []
    for name in ("a", "b"):
        numbered(sqlite, name, 5, text=f"'{name}'")
        sqlite.execute(f"UPDATE {name} SET v = CAST(x'ff' AS TEXT) WHERE id = 4")
        slow = job(sqlite.reader(name), sqlite.writer("t", swap=True, batchSize=1), speed={"record": 10})
        documents.append(named(slow, name))
        rowferry.run(documents[-1], "--resume", expect=1)
    sqlite.execute("UPDATE a SET v = 'a'")
    assert rowferry.run(documents[0], "--resume").report["read"] < 5
    assert rows(sqlite, "t") == rows(sqlite, "a")


@each_target
def test_several_tables_change_together(rowferry, database):
    for number in (0, 1):
        numbered(database, f"s_{number}", 3 + number)
        numbered(database, f"t_{number}", 1)
    rowferry.run(job(database.reader("s_[0-1]"), database.writer("t_[0-1]", swap=True)))
    assert (ids(database, "t_0"), ids(database, "t_1")) == ([1, 2, 3], [1, 2, 3, 4])


def test_what_would_undo_the_promise_is_refused_up_front(rowferry, database):
    reader, writer = prepare(database, 3)
    for statement in ("DELETE FROM t", "TRUNCATE @table"):
        result = rowferry.run(job(reader, database.writer("t", swap=True, preSql=[statement])), expect=2)
        assert "preSql[0] names t" in result.stderr
    assert "incremental" in rowferry.run(increments(reader, writer, "id"), expect=2).stderr
    database.execute("CREATE TABLE child (p INTEGER, FOREIGN KEY (p) REFERENCES t (id) ON DELETE CASCADE)")
    database.insert("child", [OLD[0][:1]])
    assert re.search("child.? has a foreign key", rowferry.run(job(reader, writer), expect=2).stderr)
    assert rows(database, "t") == OLD
