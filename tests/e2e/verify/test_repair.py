"""`verify --repair` writes the rows that differ, and no others."""

import random
import threading

import pytest

from copying import test_foreign_keys as linked
from copying.support import copy, rows
from harness import job, step

from .support import DIFFERENT, ROWS, address, orders, verify

COUNTS = ("inserted", "updated", "deleted", "settled", "left")


def repair(rowferry, what, *arguments, **options):
    sides = (
        tuple(side if isinstance(side, str) else address(side) for side in what) if isinstance(what, tuple) else what
    )
    return verify(rowferry, sides, "--repair", *arguments, **options)


def done(result):
    return {name: result.report["repair"][name] for name in COUNTS if result.report["repair"][name]}


def damage(database):
    database.execute(
        "DELETE FROM orders WHERE id IN (5, 200)",
        "UPDATE orders SET amount = NULL WHERE id IN (7, 8, 9)",
        "INSERT INTO orders VALUES (900, 'extra', 1, NULL)",
    )


@pytest.fixture
def source(open_database):
    database = open_database("mariadb")
    orders(database)
    return database


def test_only_the_rows_that_differ_are_written(rowferry, source, database):
    orders(database)
    damage(database)
    database.execute("ALTER TABLE orders ADD mark INT DEFAULT 0", "UPDATE orders SET mark = 1")
    before = rows(database, "orders")

    dry = repair(rowferry, (source, database), "--dry-run", expect=DIFFERENT)
    assert done(dry) == {"inserted": 2, "updated": 3, "deleted": 1}
    assert "Dry run: would insert 2, update 3 and delete 1" in dry.stdout
    assert rows(database, "orders") == before

    result = repair(rowferry, (source, database))
    assert (result.report["status"], done(result)) == ("repaired", done(dry))
    assert database.query("SELECT id FROM orders WHERE mark = 0 ORDER BY id") == [(5,), (200,)]
    assert repair(rowferry, (source, database)).report["status"] == "same"


def test_no_other_row_is_touched_or_read_again(rowferry, source, postgresql):
    orders(postgresql)
    damage(postgresql)
    versions = dict(postgresql.query("SELECT id, xmin::text FROM orders"))

    def rows_sent():
        return int(source.query("SHOW GLOBAL STATUS LIKE 'Rows_sent'")[0][1])

    before = rows_sent()
    repair(rowferry, (source, postgresql))
    assert rows_sent() - before < 2 * len(ROWS)
    now = dict(postgresql.query("SELECT id, xmin::text FROM orders"))
    assert sorted(key for key in now if now[key] != versions.get(key)) == [5, 7, 8, 9, 200]


def test_a_job_runs_neither_its_scripts_nor_its_swap(rowferry, source, database):
    orders(database)
    damage(database)
    masking = step("dx_replace", columnIndex=1, paras=["0", "2", "**"])
    for options in ({"preSql": ["DELETE FROM orders"], "postSql": ["DROP TABLE orders"]}, {"swap": True}):
        document = job(source.reader("orders"), database.writer("orders", **options))
        document["job"]["content"][0]["transformer"] = [masking]
        repair(rowferry, document)
        verify(rowferry, document)
    assert database.query("SELECT COUNT(*), MIN(name) FROM orders") == [(300, "**me 1")]


def test_a_table_without_a_key(rowferry, open_database, database):
    source = open_database("sqlite")
    for side, content in (
        (source, [(1, "a"), (1, "a"), (1, "a"), (2, None), (3, "c"), (6, "x")]),
        (database, [(1, "a"), (2, None), (2, None), (2, None), (3, "C"), (4, None), (6, "x")]),
    ):
        side.execute("CREATE TABLE t (n INT, v VARCHAR(9))")
        side.insert("t", content)
    assert done(repair(rowferry, (source, database))) == {"inserted": 3, "deleted": 4}
    assert rows(database, "t") == rows(source, "t")


def test_a_target_without_the_sources_key(rowferry, source, database):
    orders(database, key="")
    damage(database)
    assert done(repair(rowferry, (source, database))) == {"inserted": 2, "updated": 3, "deleted": 1}
    verify(rowferry, (address(source), address(database)))
    database.execute("INSERT INTO orders VALUES (3, 'twice', 1, NULL)")
    result = repair(rowferry, (source, database), expect=DIFFERENT)
    assert "names more than one row" in result.report["repair"]["reason"]


def test_text_keys_that_the_target_takes_for_equal(rowferry, sqlite, mariadb):
    for side, content in ((sqlite, [("ab", 1), ("cd", 2), ("CD", 3)]), (mariadb, [("AB", 1), ("cd", 2)])):
        side.execute("CREATE TABLE t (k VARCHAR(9) PRIMARY KEY, n INT)")
        side.insert("t", content)
    result = repair(rowferry, (sqlite, mariadb), expect=DIFFERENT)
    assert done(result) == {"inserted": 1, "deleted": 1, "left": 1}
    assert rows(mariadb, "t") == [("ab", 1), ("cd", 2)]


def test_a_unique_value_that_an_extra_row_holds(rowferry, open_database, database):
    source = open_database("sqlite")
    for side, content in ((source, [(2, "x"), (3, "p"), (4, "q")]), (database, [(1, "x"), (3, "q"), (4, "p")])):
        side.execute("CREATE TABLE t (id INT PRIMARY KEY, login VARCHAR(9) NOT NULL UNIQUE)")
        side.insert("t", content)
    assert done(repair(rowferry, (source, database))) == {"inserted": 1, "updated": 2, "deleted": 1}
    assert rows(database, "t") == rows(source, "t")


@pytest.mark.parametrize("action", ["", "ON DELETE CASCADE"])
def test_tables_that_foreign_keys_link(rowferry, open_database, database, action):
    source = open_database("sqlite")
    linked.make_tables(source, linked.SHOP, linked=False)
    linked.make_tables(database, linked.SHOP, linked=True, action=action)
    linked.fill(source, linked.SHOP, range(1, 101))
    source.execute(
        "INSERT INTO f_town VALUES (500, 'old')",
        "INSERT INTO c_buyer VALUES (500, 'old', NULL), (501, 'old', 500), (502, 'old', 501)",
        "UPDATE e_store SET town = 500 WHERE id = 1",
        "INSERT INTO b_sale VALUES (500, 'old', 1, 502)",
    )
    copy(rowferry, source, linked.checked(database))
    linked.fill(source, linked.SHOP, range(1, 121))
    repair(rowferry, (source, linked.checked(database)))
    linked.assert_same(source, database, linked.SHOP)


@pytest.mark.parametrize("action", ["CASCADE", "SET NULL"])
def test_no_delete_reaches_a_row_that_does_not_differ(rowferry, open_database, database, action):
    source = open_database("sqlite")
    source.execute("CREATE TABLE p (id INT PRIMARY KEY, code INT NOT NULL UNIQUE, boss INT)")
    source.insert("p", [(i, i, None) for i in range(1, 10)])
    database.execute(
        "CREATE TABLE p (id INT PRIMARY KEY, code INT NOT NULL, boss INT, "
        f"FOREIGN KEY (boss) REFERENCES p (id) ON DELETE {action})",
        f"CREATE TABLE c (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE {action})",
    )
    database.insert("p", [*rows(source, "p"), (20, 20, None), (21, 21, 21), (22, 22, 21)])
    database.insert("c", [(1, 1), (2, 20)])
    sides = (source, linked.checked(database))
    result = repair(rowferry, sides, expect=DIFFERENT)
    assert done(result) == {"deleted": 2, "left": 1}
    assert "refer to it" in result.stderr

    # By another key than the target's, an update starts with a delete.
    source.execute("UPDATE p SET boss = 3 WHERE id IN (1, 2)")
    result = repair(rowferry, sides, "--key", "code", "--ignore-extra")
    assert done(result) == {"updated": 2}
    assert rows(database, "c") == [(1, 1), (2, 20)]


def test_a_sequence_moves_past_the_repaired_rows(rowferry, sqlite, postgresql):
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY)", "INSERT INTO t VALUES (1), (2), (7)")
    postgresql.execute("CREATE TABLE t (id serial PRIMARY KEY)", "INSERT INTO t DEFAULT VALUES")
    assert done(repair(rowferry, (sqlite, postgresql))) == {"inserted": 2}
    assert postgresql.query("INSERT INTO t DEFAULT VALUES RETURNING id") == [(8,)]


def test_extra_rows_stay_where_they_may_be_no_fault(rowferry, source, sqlite):
    orders(sqlite)
    sqlite.execute("UPDATE orders SET name = 'wrong' WHERE id = 1")
    filtered = job(source.reader("orders", where="id <= 250"), sqlite.writer("orders"))
    result = repair(rowferry, filtered, expect=DIFFERENT)
    assert done(result) == {"updated": 1, "left": 50}
    assert "--target-where" in result.stdout
    assert done(repair(rowferry, filtered, "--target-where", "id <= 260")) == {"deleted": 10}

    source.execute("DELETE FROM orders WHERE id > 20")
    assert "--max-deletes" in repair(rowferry, (source, sqlite), expect=DIFFERENT).stdout
    assert done(repair(rowferry, (source, sqlite), "--max-deletes", "269", expect=DIFFERENT)) == {"left": 270}
    assert repair(rowferry, (source, sqlite), "--ignore-extra").report["status"] == "same"
    assert done(repair(rowferry, (source, sqlite), "--max-deletes", "270")) == {"deleted": 270}


def test_a_row_that_the_job_rejects_is_not_deleted(rowferry, sqlite):
    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY, v TEXT)", "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    (rowferry.folder / "t.csv").write_text("1,new\nx2,b\n3,c\n")
    columns = [{"index": 0, "type": "long"}, {"index": 1, "type": "string"}]
    reader = step("txtfilereader", path="t.csv", column=columns)
    assert done(repair(rowferry, job(reader, sqlite.writer("t")), expect=DIFFERENT)) == {"updated": 1, "left": 1}
    assert rows(sqlite, "t") == [(1, "new"), (2, "b"), (3, "c")]


def test_what_cannot_be_repaired_says_so(rowferry, source, sqlite):
    copy(rowferry, source, "out/")
    assert "--mode replace" in repair(rowferry, (source, "out/"), expect=2).stderr
    assert "copy it first" in repair(rowferry, (source, sqlite), expect=DIFFERENT).stdout
    assert sqlite.query("SELECT name FROM sqlite_master") == []
    assert "are for --repair" in verify(rowferry, (address(source), address(sqlite)), "--dry-run", expect=2).stderr


def test_a_value_that_the_target_alters_is_not_called_repaired(rowferry, source, mariadb):
    target = mariadb.another()
    orders(target)
    target.execute(
        "CREATE TRIGGER g BEFORE UPDATE ON orders FOR EACH ROW SET NEW.name = 'mine'",
        "UPDATE orders SET amount = 0 WHERE id = 4",
    )
    assert done(repair(rowferry, (source, target), expect=DIFFERENT)) == {"left": 1}


@pytest.mark.parametrize("key", ["INT", "VARCHAR(20)"])
def test_a_replica_that_only_lags_gets_no_false_repair(rowferry, mariadb, postgresql, key):
    """Each row only ever grows, and the target notes any write that takes one back or brings a deleted one again."""
    for side in (mariadb, postgresql):
        side.execute(f"CREATE TABLE t (id {key} PRIMARY KEY, n INT)")
        side.insert("t", [(str(number), 0) for number in range(20000)])
    postgresql.execute(
        "CREATE TABLE log (id TEXT, what TEXT)",
        "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        "IF current_setting('application_name') <> 'replica' THEN "
        "INSERT INTO log VALUES (COALESCE(NEW.id, OLD.id), TG_OP); END IF; RETURN NULL; END $$",
        "CREATE TRIGGER g AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note()",
    )
    stop = threading.Event()

    def replicate():
        chance = random.Random(1)
        sides = [mariadb.connect().cursor(), postgresql.connect().cursor()]
        sides[1].execute("SET application_name = 'replica'")
        for number in chance.sample(range(100, 20000), 19900):
            sql = chance.choice(
                [f"UPDATE t SET n = 1 WHERE id = '{number}'", f"DELETE FROM t WHERE id = '{number}'"]
                + [f"INSERT INTO t VALUES ('{number + 20000}', 1)"]
            )
            # The target goes first, so a reading of the source that is older than the target's sees a difference.
            for side in reversed(sides):
                side.execute(sql)
            if stop.wait(0.001):
                return

    mariadb.execute("UPDATE t SET n = 7 WHERE id = '7'")
    writer = threading.Thread(target=replicate)
    writer.start()
    try:
        results = [repair(rowferry, (mariadb, postgresql), "--table", "t") for _ in range(4)]
    finally:
        stop.set()
        writer.join()
    assert postgresql.query("SELECT * FROM log") == [("7", "UPDATE")]
    assert sum(result.report.get("repair", {}).get("settled", 0) for result in results) > 0
    verify(rowferry, (address(mariadb), address(postgresql)), "--table", "t")


def test_many_differences(rowferry, open_database, postgresql):
    source = open_database("sqlite")
    for side in (source, postgresql):
        side.execute("CREATE TABLE t (id INT PRIMARY KEY, v TEXT)")
    source.insert("t", [(number, "x" * 200) for number in range(60000)])
    postgresql.execute("INSERT INTO t SELECT n, 'old' FROM generate_series(20000, 79999) n")
    assert done(repair(rowferry, (source, postgresql))) == {"inserted": 20000, "updated": 40000, "deleted": 20000}
    verify(rowferry, (address(source), address(postgresql)))
