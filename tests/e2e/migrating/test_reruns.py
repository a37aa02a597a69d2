"""A migration that fails or is killed can be run again, and none destroys what it did not make."""

import itertools
import signal

import pytest

from copying.support import address, make, numbered, rows, tables
from harness import wait_until

from .support import REFUSED, THINGS_TO_DO, foreign_keys, migrate, outcome, run_on_both, start_migrate, todo
from .test_application import ROWS, SCHEMAS, SCRIPT

TRIGGERS = {
    "mysql": ["CREATE TRIGGER noted AFTER INSERT ON t FOR EACH ROW INSERT INTO log VALUES (NEW.id)"],
    "postgresql": [
        "CREATE FUNCTION f() RETURNS trigger LANGUAGE "
        "plpgsql AS 'BEGIN INSERT INTO log VALUES (NEW.id); RETURN NEW; END'",
        "CREATE TRIGGER noted AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()",
    ],
    "sqlite": ["CREATE TRIGGER noted AFTER INSERT ON t BEGIN INSERT INTO log VALUES (NEW.id); END"],
}


def kill_at_statement(rowferry, source, target, number, *arguments):
    """Kills a migration once it has logged so many statements for the target. False if it ends before that."""
    running = start_migrate(rowferry, source, target, "--loglevel", "debug", "--channels", "1", *arguments)
    while running.running and running.stderr.count("target: ") < number:
        pass
    running.kill()
    return running.wait().status == -signal.SIGKILL


@pytest.mark.parametrize(
    ("first", "second"),
    [("mariadb", "postgresql"), ("postgresql", "mariadb"), ("postgresql", "sqlite"), ("postgresql", "postgresql")],
)
def test_a_killed_migration_is_finished_by_the_next(rowferry, open_database, first, second):
    source, target = open_database(first), open_database(second)
    source.execute(*SCHEMAS[source.dialect], *ROWS)
    make(target, "theirs", numbered(2))
    kills = 0
    for number in itertools.count(1):
        ended = not kill_at_statement(rowferry, source, target, number % 9 + number // 9)
        kills += not ended
        if ended or (number > 3 and "users" in tables(target) and "rowferry_migration" not in tables(target)):
            break
    assert kills >= 2
    assert tables(target) == ["items", "teams", "theirs", "users"] and rows(target, "theirs") == numbered(2)
    assert foreign_keys(target) == foreign_keys(source)
    run_on_both(source, target, SCRIPT)


@pytest.mark.parametrize("kind", ["mariadb", "postgresql"])
def test_a_run_that_stops_after_the_rows_goes_on_from_there(rowferry, open_database, proxy, kind):
    source, target = open_database("postgresql" if kind == "mariadb" else "mariadb"), open_database(kind)
    source.execute(*SCHEMAS[source.dialect], *ROWS)
    source.execute(f"ALTER TABLE items ADD odd int DEFAULT ({'pg_backend_pid()' if kind == 'mariadb' else 'ascii(1)'})")
    between = proxy(target)
    between.cut_reply_to(
        b'ALTER TABLE "teams" ADD CONSTRAINT' if kind == "postgresql" else b"ALTER TABLE `teams` ADD CONSTRAINT"
    )
    plain = {"sslmode": "disable"} if kind == "postgresql" else {}
    migrate(rowferry, source, address(target, port=between.port, **plain), expect=1)
    target.execute("INSERT INTO teams (id, name) VALUES (50, 'in use')")
    assert "with other options" in migrate(rowferry, source, target, "--names", "lower", expect=2).stderr
    result = migrate(rowferry, source, target, expect=5)
    assert result.report["load"] is None and todo(result) == ["default of odd"]
    assert target.value("SELECT name FROM teams WHERE id = 50") == "in use"
    assert foreign_keys(target) == foreign_keys(source) and "rowferry_migration" not in tables(target)


def test_a_failed_load_is_done_again_with_a_cast(rowferry, mariadb, postgresql):
    mariadb.execute(
        "SET sql_mode = ''",
        "CREATE TABLE t (id INT PRIMARY KEY, size ENUM('s', 'l'), kind ENUM('a'))",
        "INSERT INTO t VALUES (1, 's', 'a'), (2, 'wrong', 'a')",
    )
    failed = migrate(rowferry, mariadb, postgresql, expect=1)
    assert "invalid input value for enum t_size" in failed.stderr and "--cast" in failed.stderr
    postgresql.execute("CREATE VIEW theirs AS SELECT id FROM t")
    assert "other objects depend on it" in migrate(rowferry, mariadb, postgresql, expect=1).stderr
    postgresql.execute("DROP VIEW theirs")
    mariadb.execute("ALTER TABLE t MODIFY kind ENUM('a', 'b')")
    migrate(rowferry, mariadb, postgresql, "--cast", "t.size=text")
    assert rows(postgresql, "t") == [(1, "s", "a"), (2, "", "a")]
    assert postgresql.query("SELECT enumlabel FROM pg_enum ORDER BY 1") == [("a",), ("b",)]


def test_a_table_that_is_not_ours_stops_it_before_anything_is_touched(rowferry, sqlite, database):
    source = sqlite.another()
    make(source, "a", numbered(1))
    make(source, "t", numbered(3))
    make(database, "t", [])
    for flags in ([], ["--dry-run"], ["--schema-only"]):
        assert (
            "already has t, and migrate replaces nothing"
            in migrate(rowferry, source, database, *flags, expect=2).stderr
        )
    assert tables(database) == ["t"]
    migrate(rowferry, source, database, "--exclude", "t")
    migrate(rowferry, source, database, "--exclude", "t", expect=2)
    assert rows(database, "a") == numbered(1)


def test_a_table_that_has_taken_the_place_of_ours_is_not_dropped(rowferry, sqlite, postgresql):
    make(sqlite, "t", numbered(2))
    migrate(rowferry, sqlite, postgresql, "--cast", "t.v=integer", expect=1)
    postgresql.execute("DROP TABLE t")
    make(postgresql, "t", numbered(1, "theirs"))
    migrate(rowferry, sqlite, postgresql, expect=2)
    assert rows(postgresql, "t") == numbered(1, "theirs")


def test_a_function_of_the_targets_is_shared_if_equal_and_never_replaced(rowferry, postgresql):
    target = postgresql.another()
    function = "CREATE FUNCTION {}() RETURNS int LANGUAGE sql AS 'SELECT {}'"
    make(postgresql, "t", numbered(1))
    postgresql.execute(function.format("same", 1), function.format("other", 1))
    target.execute(function.format("same", 1), function.format("other", 2))
    assert "already has another function other()" in migrate(rowferry, postgresql, target, expect=2).stderr
    migrate(rowferry, postgresql, target, "--exclude", "other")
    assert target.query("SELECT same(), other()") == [(1, 2)]


def test_schema_and_data_in_two_steps_fire_no_trigger(rowferry, database):
    source = database.another()
    make(source, "t", [])
    source.execute("CREATE TABLE log (id INTEGER)", *TRIGGERS[source.dialect])
    source.insert("t", numbered(3))
    assert (
        "has no table log; make it with --schema-only"
        in migrate(rowferry, source, database, "--data-only", expect=2).stderr
    )
    migrate(rowferry, source, database, "--schema-only")
    assert tables(database) == ["log", "t"] and rows(database, "t") == []
    database.execute("CREATE UNIQUE INDEX one ON t (v)")
    source.execute("UPDATE t SET v = 'v1' WHERE id = 3")
    migrate(rowferry, source, database, "--data-only", expect=1)
    source.execute("UPDATE t SET v = 'v3' WHERE id = 3")
    migrate(rowferry, source, database, "--data-only")
    run_on_both(
        source, database, ["INSERT INTO t VALUES (4, 'x')", ("SELECT id FROM log ORDER BY 1", [(1,), (2,), (3,), (4,)])]
    )
    assert (
        "has rows, and migrate replaces nothing" in migrate(rowferry, source, database, "--data-only", expect=2).stderr
    )


@pytest.mark.parametrize("kind", ["mariadb", "postgresql", "sqlite"])
def test_data_only_fills_circles_and_sets_the_counters(rowferry, mariadb, open_database, kind):
    target = open_database(kind)
    mariadb.execute(
        *SCHEMAS["mysql"], "ALTER TABLE teams ADD seen TIMESTAMP DEFAULT '2001-01-01 00:00:00' ON UPDATE NOW()"
    )
    migrate(rowferry, mariadb, target, "--schema-only")
    mariadb.execute(*ROWS, "UPDATE teams SET seen = '2002-02-02 00:00:00'")
    migrate(rowferry, mariadb, target, "--data-only")
    run_on_both(mariadb, target, SCRIPT)


def test_triggers_that_a_killed_load_has_stopped_come_back(rowferry, mariadb):
    source = mariadb.another()
    make(source, "t", numbered(3))
    source.execute("CREATE TABLE log (id INTEGER)", *TRIGGERS["mysql"])
    migrate(rowferry, source, mariadb, "--schema-only")
    holder = mariadb.connect()
    holder.cursor().execute("LOCK TABLE log READ")
    source.execute("INSERT INTO log VALUES (9)")
    running = start_migrate(rowferry, source, mariadb, "--data-only")
    wait_until(lambda: not mariadb.query("SHOW TRIGGERS"), "the trigger to be stopped")
    assert "another migration" in migrate(rowferry, source, mariadb, "--data-only", expect=4).stderr
    running.kill()
    holder.close()
    migrate(rowferry, source, mariadb, "--data-only")
    mariadb.execute("INSERT INTO t VALUES (4, 'x')")
    assert rows(mariadb, "log") == [(4,), (9,)]


def test_a_signal_stops_a_statement_that_waits(rowferry, postgresql):
    source = postgresql.another()
    make(source, "t", numbered(1))
    source.execute(
        "CREATE FUNCTION slow(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 FROM pg_advisory_xact_lock(7)'",
        "CREATE INDEX ON t (slow(id))",
    )
    postgresql.execute("SELECT pg_advisory_lock(7)")
    running = start_migrate(rowferry, source, postgresql)
    wait_until(lambda: postgresql.query("SELECT 1 FROM pg_locks WHERE NOT granted"), "the index to wait")
    running.signal()
    assert running.wait().status == 143
    postgresql.execute("SELECT pg_advisory_unlock(7)")
    assert migrate(rowferry, source, postgresql).report["load"] is None


def test_rows_that_break_a_foreign_key_leave_it_to_do(rowferry, sqlite, postgresql):
    sqlite.execute(
        "CREATE TABLE p (id INTEGER PRIMARY KEY)", "CREATE TABLE c (p INT REFERENCES p, n INT CHECK (n > 0))"
    )
    sqlite.execute("INSERT INTO c VALUES (7, 1)")
    result = migrate(rowferry, sqlite, postgresql, expect=THINGS_TO_DO)
    assert todo(result) == ["foreign key c_p_fkey"] and "Key (p)=(7)" in result.stderr
    assert outcome(postgresql, "UPDATE c SET n = 0") == REFUSED
    postgresql.execute("INSERT INTO p VALUES (7)", (rowferry.folder / result.report["todoFile"]).read_text())
    assert len(foreign_keys(postgresql)) == 1
