"""MySQL lists no triggers without the TRIGGER privilege. They see every change, and cost nothing if absent."""

import pytest

from harness import job

from .changes import applier, from_file, ogg

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL, hits INT DEFAULT 0)"
KEYS = range(300)


def plain_writer(database, privileges="SELECT, INSERT, UPDATE, DELETE"):
    user = f"plain_{database.name}"
    database.execute(
        f"CREATE USER {user} IDENTIFIED BY '{database.password}'",
        f"GRANT {privileges}, CREATE TEMPORARY TABLES ON {database.name}.* TO {user}",
    )
    writer = applier(database)
    writer["parameter"]["username"] = user
    return writer


def changes(operation, keys, n=0, table="t"):
    if operation == "D":
        return [ogg("D", table, before={"id": key}) for key in keys]
    return [ogg(operation, table, {"id": key, "n": n}) for key in keys]


def status(database, name):
    return int(database.query(f"SHOW GLOBAL STATUS LIKE '{name}'")[0][1])


@pytest.mark.parametrize(
    ("messages", "left"),
    [
        (changes("I", range(1000, 4000)), (3300, 0)),
        (changes("I", KEYS, 1) * 10, (300, 300)),
        (changes("U", KEYS, 2) * 10, (300, 600)),
        (changes("D", range(1000, 4000)), (300, 0)),
        (changes("I", range(1000, 2000)) + changes("U", range(1000, 2000), 1) + changes("D", range(1500)), (500, 500)),
    ],
    ids=["new rows", "rows that exist", "updates", "deletes that miss", "one kind after another"],
)
def test_without_a_trigger_changes_go_in_sets(rowferry, mysql8, messages, left):
    mysql8.execute(TABLE)
    mysql8.insert("t", [(key, 0, 0) for key in KEYS])
    writer = plain_writer(mysql8)
    before = status(mysql8, "Questions")
    result = rowferry.run(job(from_file(rowferry.folder, messages), writer))
    assert status(mysql8, "Questions") - before < len(messages) / 8
    assert "one by one" not in result.stderr
    assert mysql8.query("SELECT COUNT(*), SUM(n) FROM t") == [left]


def test_a_user_who_may_not_delete_gets_sets_too(rowferry, mysql8):
    mysql8.execute(TABLE)
    writer = plain_writer(mysql8, "SELECT, INSERT, UPDATE")
    before = status(mysql8, "Questions")
    rowferry.run(job(from_file(rowferry.folder, changes("I", range(3000))), writer))
    assert status(mysql8, "Questions") - before < 3000 / 8
    assert mysql8.value("SELECT COUNT(*) FROM t") == 3000


@pytest.mark.parametrize("operation", ["U", "I"])
def test_a_trigger_that_uses_no_table_sees_updates_that_begin_late(rowferry, mysql8, operation):
    mysql8.execute(
        TABLE, "CREATE TRIGGER g BEFORE UPDATE ON t FOR EACH ROW IF NEW.n > 1 THEN SET NEW.hits = OLD.hits + 1; END IF"
    )
    messages = changes("I", KEYS) + [change for n in (1, 2, 3, 4) for change in changes(operation, KEYS, n)]
    result = rowferry.run(job(from_file(rowferry.folder, messages), plain_writer(mysql8)))
    assert mysql8.query("SELECT n, hits, COUNT(*) FROM t GROUP BY n, hits") == [(4, 3, len(KEYS))]
    assert "seems to have a trigger" in result.stderr


@pytest.mark.parametrize("timing", ["BEFORE", "AFTER"])
@pytest.mark.parametrize(("event", "row"), [("INSERT", "NEW"), ("UPDATE", "NEW"), ("DELETE", "OLD")])
def test_a_trigger_refuses_a_change_that_merging_would_hide(rowferry, mysql8, timing, event, row):
    mysql8.execute(
        TABLE,
        "INSERT INTO t VALUES (-1, 0, 0)",
        f"CREATE TRIGGER g {timing} {event} ON t FOR EACH ROW "
        f"IF {row}.n = 13 THEN SIGNAL SQLSTATE '23000' SET MESSAGE_TEXT = 'unlucky', MYSQL_ERRNO = 1048; END IF",
    )
    # The other kinds of event come first, and the refused change leaves no mark on the merged row.
    start = changes("U", [-1] * 100) if event == "INSERT" else changes("I", KEYS)
    hidden = {
        "INSERT": changes("I", [1000], 13) + changes("D", [1000]),
        "UPDATE": changes("U", [7], 13) + changes("D", [7]),
        "DELETE": changes("I", [1000], 13) + changes("D", [1000]) + changes("I", [1000]),
    }[event]
    reader = from_file(rowferry.folder, start + hidden + start[-50:])
    result = rowferry.run(job(reader, plain_writer(mysql8), errorLimit={"record": 9}))
    assert result.counts["rejected"] == 1
    assert "unlucky" in str(result.rejects)


@pytest.mark.parametrize("event", ["INSERT", "UPDATE", "DELETE"])
def test_a_trigger_that_reads_another_table_sees_it_as_of_its_change(rowferry, mysql8, event):
    mysql8.execute(
        TABLE,
        "CREATE TABLE u (id INT PRIMARY KEY, n INT)",
        "CREATE TABLE seen (n INT)",
        "CREATE PROCEDURE note() INSERT INTO seen SELECT COUNT(*) FROM u",
        f"CREATE TRIGGER g AFTER {event} ON t FOR EACH ROW CALL note()",
    )
    messages = []
    for key in range(50):
        messages += changes("I", [key], table="u") + [change for kind in "IUD" for change in changes(kind, [key])]
    rowferry.run(job(from_file(rowferry.folder, messages), plain_writer(mysql8)))
    assert mysql8.query("SELECT n FROM seen ORDER BY n") == [(n,) for n in range(1, 51)]


def test_the_privilege_may_come_from_a_role(rowferry, mysql8):
    role, user = f"role_{mysql8.name}", f"plain_{mysql8.name}"
    writer = plain_writer(mysql8)
    mysql8.execute(
        TABLE,
        f"CREATE ROLE {role}",
        f"GRANT TRIGGER ON {mysql8.name}.* TO {role}",
        f"GRANT {role} TO {user}",
        f"SET DEFAULT ROLE {role} TO {user}",
    )
    before = status(mysql8, "Com_show_status")
    rowferry.run(job(from_file(rowferry.folder, changes("I", KEYS)), writer))
    assert status(mysql8, "Com_show_status") - before == 1  # The test's own: the job had nothing to find out.


def test_triggers_that_share_a_variable_see_the_changes_of_two_tables_in_order(rowferry, mysql8):
    mysql8.execute(
        TABLE,
        "CREATE TABLE u (id INT PRIMARY KEY, n INT NOT NULL, hits INT)",
        "CREATE TRIGGER g BEFORE UPDATE ON t FOR EACH ROW SET @latest = NEW.id",
        "CREATE TRIGGER h BEFORE UPDATE ON u FOR EACH ROW SET NEW.hits = @latest",
    )
    messages = changes("I", KEYS) + changes("I", KEYS, table="u")
    for key in KEYS:
        messages += changes("U", [key], 1) + changes("U", [key], 1, table="u")
    rowferry.run(job(from_file(rowferry.folder, messages), plain_writer(mysql8)))
    assert mysql8.query("SELECT id, hits FROM u ORDER BY id") == [(key, key) for key in KEYS]


def test_the_search_for_triggers_leaves_no_trace(rowferry, mysql8):
    mysql8.execute(
        "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT NOT NULL CHECK (n > 0))",
        "CREATE TABLE u (id INT AUTO_INCREMENT PRIMARY KEY, n INT NOT NULL)",
        "CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)",
        "INSERT INTO t VALUES (1, 1)",
        "INSERT INTO child VALUES (1)",
    )
    messages = changes("I", [2], 2) + changes("D", [9], table="u")
    result = rowferry.run(job(from_file(rowferry.folder, messages), plain_writer(mysql8)))
    assert "one by one" not in result.stderr
    assert mysql8.query("SELECT * FROM t ORDER BY id") == [(1, 1), (2, 2)]
    assert mysql8.query("SELECT * FROM child") == [(1,)]
    mysql8.execute("INSERT INTO u (n) VALUES (5)")
    assert mysql8.query("SELECT * FROM u") == [(1, 5)]
