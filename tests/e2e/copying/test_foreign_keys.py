"""`copy` into tables that exist, and that foreign keys link."""

import contextlib
import random
import signal

import pytest

from harness import wait_until

from .support import address, copy, outcomes, rows, start_copy, tables

MODES = [(), ("--mode", "append"), ("--mode", "upsert"), ("--mode", "replace"), ("--resume",), ("--incremental", "id")]

# By table: its foreign keys, as (column, parent, whether it may be NULL). Each child's name sorts before its parent's.
SHOP = {
    "a_line": [("sale", "b_sale", False)],
    "b_sale": [("clerk", "d_staff", False), ("buyer", "c_buyer", True)],
    "c_buyer": [("friend", "c_buyer", True)],
    "d_staff": [("store", "e_store", False)],
    "e_store": [("boss", "d_staff", False), ("town", "f_town", False)],
    "f_town": [],
    "g_alone": [],
}


def make_tables(database, schema, linked, action=""):
    inline = linked and database.dialect == "sqlite"
    for table, keys in schema.items():
        columns = [
            f", {column} INTEGER {'' if nullable else 'NOT NULL'}"
            + (f" REFERENCES {parent} {action}" if inline else "")
            for column, parent, nullable in keys
        ]
        database.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, v VARCHAR(20){''.join(columns)})")
    for table, keys in schema.items():
        for column, parent, _ in keys if linked and not inline else ():
            database.execute(f"ALTER TABLE {table} ADD FOREIGN KEY ({column}) REFERENCES {parent} (id) {action}")


def fill(database, schema, ids, seed=1):
    chance = random.Random(seed)
    for table, keys in schema.items():
        database.execute(f"DELETE FROM {table}")
        content = [
            (
                key,
                f"{seed}-{key}",
                *(chance.choice([*ids[:1], None] if nullable and key % 9 == 0 else ids) for *_, nullable in keys),
            )
            for key in ids
        ]
        database.insert(table, content)


def checked(database):
    """SQLite checks foreign keys only when it is asked to."""
    return address(database) + ("?foreign_keys=on" if database.dialect == "sqlite" else "")


def assert_same(source, target, schema):
    assert {table: rows(target, table) for table in schema} == {table: rows(source, table) for table in schema}
    assert [table for table in tables(target) if table != "rowferry_state"] == sorted(schema)


@pytest.fixture
def source(open_database):
    database = open_database("sqlite")
    make_tables(database, SHOP, linked=False)
    fill(database, SHOP, range(1, 301))
    return database


@pytest.mark.parametrize("mode", MODES, ids=" ".join)
def test_an_empty_schema_with_circles_is_filled(rowferry, source, database, mode):
    make_tables(database, SHOP, linked=True)
    result = copy(rowferry, source, checked(database), *mode)
    assert outcomes(result) == dict.fromkeys(SHOP, 300)
    assert_same(source, database, SHOP)


@pytest.mark.parametrize("action", ["", "ON DELETE CASCADE", "ON DELETE RESTRICT"])
@pytest.mark.parametrize(("mode", "ids"), [("upsert", range(1, 401)), ("replace", range(150, 500))])
def test_a_schema_that_has_rows_takes_new_ones(rowferry, source, database, mode, ids, action):
    make_tables(database, SHOP, linked=True, action=action)
    copy(rowferry, source, checked(database))
    fill(source, SHOP, ids, seed=2)
    copy(rowferry, source, checked(database), "--mode", mode)
    assert_same(source, database, SHOP)


@pytest.mark.parametrize("seed", range(6))
def test_any_schema(rowferry, open_database, seed):
    chance = random.Random(seed)
    names = [f"t{number}" for number in range(8)]
    schema = {
        name: [(f"k{n}", chance.choice(names), chance.random() < 0.5) for n in range(chance.choice([0, 1, 1, 2]))]
        for name in names
    }
    source, target = open_database("sqlite"), open_database(["mariadb", "postgresql", "sqlite"][seed % 3])
    make_tables(source, schema, linked=False)
    make_tables(target, schema, linked=True)
    for step, mode in enumerate(["append", "upsert", "replace"], 1):
        fill(source, schema, range(1, step * chance.choice([3, 40]) + 80 * (step - 1)), seed=step)
        copy(rowferry, source, checked(target), "--mode", mode)
        assert_same(source, target, schema)


@pytest.mark.parametrize("mode", ["append", "upsert", "replace"])
def test_a_row_without_a_parent_is_rejected_with_those_that_need_it(rowferry, source, database, mode):
    make_tables(database, SHOP, linked=True)
    source.execute(
        "INSERT INTO d_staff VALUES (1001, 'lost', 7777)",
        "INSERT INTO e_store VALUES (1002, 'lost', 1001, 1)",
        "INSERT INTO b_sale VALUES (1003, 'lost', 1001, NULL)",
        "INSERT INTO c_buyer VALUES (1004, 'lost', 1005), (1005, 'lost', 7777)",
    )
    result = copy(rowferry, source, checked(database), "--mode", mode, "--error-limit", "9")
    assert (result.counts["rejected"], result.counts["written"]) == (5, 2100)
    assert all("lost" in str(reject) for reject in result.rejects)
    assert "the foreign key (store) refers to a row that" in str(result.rejects)
    for table in SHOP:
        source.execute(f"DELETE FROM {table} WHERE v = 'lost'")
    assert_same(source, database, SHOP)


def test_append_rejects_a_waiting_row_whose_key_exists(rowferry, source, database):
    make_tables(database, SHOP, linked=True)
    database.execute("INSERT INTO c_buyer VALUES (299, 'mine', NULL)")
    result = copy(rowferry, source, checked(database), "--mode", "append", "--table", "c_buyer", expect=3)
    assert (result.counts["rejected"], result.counts["written"]) == (1, 299)
    assert database.value("SELECT v FROM c_buyer WHERE id = 299") == "mine"


def test_linked_tables_keep_their_old_rows_together(rowferry, source, database):
    make_tables(database, SHOP, linked=True, action="ON DELETE CASCADE")
    copy(rowferry, source, checked(database))
    before = {table: rows(database, table) for table in SHOP}
    fill(source, SHOP, range(1, 50), seed=2)
    source.execute("INSERT INTO a_line VALUES (99, 'lost', 7777)")
    result = copy(rowferry, source, checked(database), "--mode", "replace", expect=1)
    assert [table for table, outcome in outcomes(result).items() if not isinstance(outcome, str)] == ["g_alone"]
    assert {table: rows(database, table) for table in SHOP} == {**before, "g_alone": rows(source, "g_alone")}


def test_replace_leaves_no_child_without_its_parent(rowferry, source, database):
    make_tables(database, SHOP, linked=True, action="ON DELETE CASCADE")
    copy(rowferry, source, checked(database), "--mode", "replace", "--table", "f_town")  # Its children have no rows.
    copy(rowferry, source, checked(database), "--mode", "replace")
    result = copy(rowferry, source, checked(database), "--mode", "replace", "--table", "f_town", expect=2)
    assert "has a foreign key to it" in result.stderr
    result = copy(rowferry, source, checked(database), "--mode", "replace", "--where", "id > 5", expect=1)
    assert "has a foreign key to it" in outcomes(result)["f_town"]
    assert_same(source, database, SHOP)


def test_a_user_who_owns_no_table_fills_a_circle(rowferry, source, postgresql):
    make_tables(postgresql, SHOP, linked=False)
    guest = f"guest_{postgresql.name}"
    postgresql.execute(
        "ALTER TABLE d_staff ADD FOREIGN KEY (store) REFERENCES e_store",
        "ALTER TABLE e_store ADD FOREIGN KEY (boss) REFERENCES d_staff DEFERRABLE INITIALLY DEFERRED",
        f"CREATE USER {guest} PASSWORD 'pw'",
        f"GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA public TO {guest}",
        f"GRANT CREATE ON SCHEMA public TO {guest}",
    )
    copy(rowferry, source, address(postgresql, f"{guest}:pw"))
    assert_same(source, postgresql, SHOP)


def test_a_large_replace_needs_no_index_on_a_foreign_key(rowferry, open_database, postgresql):
    schema = {"child": [("parent", "parent", False)], "parent": []}
    source = open_database("sqlite")
    make_tables(source, schema, linked=False)
    make_tables(postgresql, schema, linked=True)
    fill(source, schema, range(1, 8001))
    copy(rowferry, source, postgresql)
    postgresql.execute("ANALYZE")
    copy(rowferry, source, postgresql, "--mode", "replace")
    assert_same(source, postgresql, schema)
    statistics = "SELECT seq_scan, n_tup_del FROM pg_stat_user_tables WHERE relname = 'child'"
    wait_until(lambda: postgresql.query(statistics)[0][1] == 8000)
    assert postgresql.query(statistics)[0][0] < 100
    assert postgresql.value("SELECT COUNT(*) FROM pg_indexes WHERE tablename = 'child'") == 1


@pytest.mark.parametrize("database", ["mariadb", "postgresql"], indirect=True)
def test_waiting_rows_outlive_a_kill(rowferry, source, database):
    make_tables(database, SHOP, linked=True)
    copy(rowferry, source, database, "--table", "f_town")
    blocker = database.connect().cursor()
    blocker.execute("BEGIN")
    blocker.execute("SELECT * FROM f_town FOR UPDATE")  # No store can be inserted meanwhile, so its staff must wait.
    arguments = ("--resume", "--exclude", "f_town", "--channels", "1")
    running = start_copy(rowferry, source, database, *arguments)

    def rows_wait():
        for table in tables(database):
            with contextlib.suppress(Exception):  # The waiting table of c_buyer may go at any moment.
                if table.endswith("_w") and database.value(f"SELECT COUNT(store) FROM {table}") == 300:
                    return True
        return False

    wait_until(rows_wait)
    running.signal(signal.SIGKILL)
    running.wait()
    blocker.execute("ROLLBACK")
    copy(rowferry, source, database, *arguments)
    assert_same(source, database, SHOP)
