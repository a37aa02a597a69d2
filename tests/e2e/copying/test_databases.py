"""Whole databases: choosing tables, the modes, failures, progress and passwords."""

import json
import os
import pty
import re

import pytest

from harness import job, wait_until

from .support import NO_CREDENTIALS, address, copy, indexes, make, numbered, outcomes, rows, start_copy, tables

each_kind = pytest.mark.parametrize("database", ["mariadb", "postgresql", "sqlite"], indirect=True)
each_server = pytest.mark.parametrize("database", ["mariadb", "postgresql"], indirect=True)


@each_kind
def test_patterns_choose_tables_and_odd_names_stay_as_they_are(rowferry, database):
    odd = ["order", "Order Items", "order'; --", 'order"`x', "order.2", "订单"]
    for name in [*odd, "orders_old", "other"]:
        make(database, name, numbered(2))
    target = database.another()
    result = copy(rowferry, database, target, "--table", "ORDER*", "--table", "??,order", "--exclude", "*_old")
    assert outcomes(result) == dict.fromkeys(odd, 2)
    assert [rows(target, name) for name in odd] == [numbered(2)] * len(odd)
    assert "matches nothing*" in copy(rowferry, database, target, "--table", "nothing*", expect=2).stderr


def test_where_to_and_a_view_by_its_name(rowferry, sqlite):
    make(sqlite, "t", numbered(3))
    sqlite.execute("CREATE VIEW shown AS SELECT * FROM t")
    copy(rowferry, sqlite, "new.db", "--table", "t,shown", "--where", "id > 2", "--to", "ods_@table")
    target = sqlite.another()
    assert outcomes(copy(rowferry, "new.db", target)) == {"ods_shown": 1, "ods_t": 1}
    assert outcomes(copy(rowferry, sqlite, sqlite, "--table", "t", "--to", "twin")) == {"t": 3}
    assert "the source is the target" in copy(rowferry, sqlite, sqlite, expect=2).stderr


@each_kind
def test_rows_are_never_overwritten_or_doubled_unless_the_mode_says_so(rowferry, sqlite, database):
    source = sqlite.another()
    make(source, "t", [(1, "new"), (2, "new")])
    make(database, "t", [(1, "old"), (9, "old")])
    assert "--mode append, upsert or replace" in copy(rowferry, source, database, expect=2).stderr
    assert rows(database, "t") == [(1, "old"), (9, "old")]
    result = copy(rowferry, source, database, "--mode", "append", expect=3)
    assert [reject["values"] for reject in result.rejects] == [[1, "new"]]
    assert rows(database, "t") == [(1, "old"), (2, "new"), (9, "old")]
    copy(rowferry, source, database, "--mode", "upsert")
    assert rows(database, "t") == [(1, "new"), (2, "new"), (9, "old")]
    make(source, "u", numbered(1))
    copy(rowferry, source, database, "--mode", "replace")
    assert (rows(database, "t"), tables(database)) == (rows(source, "t"), ["t", "u"])


def test_an_upsert_needs_a_key_which_the_user_may_name(rowferry, sqlite):
    make(sqlite, "t", numbered(2), key="")
    plain, keyed = sqlite.another(), sqlite.another()
    copy(rowferry, sqlite, plain)
    assert "no key to match" in copy(rowferry, sqlite, plain, "--mode", "upsert", expect=2).stderr
    for _ in range(2):
        copy(rowferry, sqlite, keyed, "--mode", "upsert", "--key", "id")
    assert rows(plain, "t") == rows(keyed, "t") == numbered(2)


@pytest.mark.threads
@each_kind
def test_a_failed_table_does_not_stop_the_others(rowferry, postgresql, database):
    source = postgresql.another()
    for name in ("fine", "full", "narrow", "zfine"):
        make(source, name, numbered(50))
    source.execute(
        "CREATE VIEW broken AS SELECT id, 1 / (id - 90000) AS v FROM generate_series(1, 90000) id",
        "CREATE TABLE alien (x int)",
    )
    make(database, "full", numbered(1, "old"))
    database.execute("CREATE TABLE narrow (id INTEGER, v TEXT, needed INTEGER NOT NULL)", "CREATE TABLE alien (y INT)")
    result = copy(rowferry, source, database, "--table", "*", "--table", "broken", expect=1)
    found = outcomes(result)
    assert (found["fine"], found["zfine"]) == (50, 50)
    reasons = {"broken": "division by zero", "full": "has rows", "narrow": "needed", "alien": "none of its columns"}
    for name, reason in reasons.items():
        assert reason in found[name] and found[name] in result.stderr
        assert re.search(rf"^{name}: .*FAILED$", result.stderr, re.M)
    assert "4 of 6 tables failed" in result.report["error"]
    assert rows(database, "zfine") == numbered(50) and rows(database, "full") == numbered(1, "old")


@each_kind
def test_replace_keeps_the_old_rows_of_a_table_that_fails(rowferry, sqlite, database):
    source = sqlite.another()
    make(source, "bad", [(1, "a"), (2, None)])
    make(source, "good", numbered(2))
    database.execute("CREATE TABLE bad (id INTEGER, v VARCHAR(9) NOT NULL)", "INSERT INTO bad VALUES (7, 'old')")
    make(database, "good", numbered(5, "old"))
    result = copy(rowferry, source, database, "--mode", "replace", expect=1)
    assert "--error-limit" in outcomes(result)["bad"] and result.report["written"] == 2
    assert (rows(database, "bad"), rows(database, "good")) == ([(7, "old")], numbered(2))
    assert tables(database) == ["bad", "good"]


def test_the_error_limit_is_each_tables_own(rowferry, sqlite):
    target = sqlite.another()
    for name, clashes in (("a", 1), ("b", 1), ("c", 2)):
        make(sqlite, name, numbered(3))
        make(target, name, numbered(clashes))
    found = outcomes(copy(rowferry, sqlite, target, "--mode", "append", "--error-limit", "1", expect=1))
    assert (found["a"], found["b"]) == (2, 2) and "--error-limit (1)" in found["c"]


def test_a_table_that_may_not_be_read_fails_alone(rowferry, postgresql, sqlite):
    user = f"{postgresql.name}_reader"
    for name in ("open", "secret"):
        make(postgresql, name, numbered(1))
    postgresql.execute(f"CREATE USER {user} PASSWORD 'pass/w?rd@1'", f"GRANT SELECT ON open TO {user}")
    result = copy(rowferry, address(postgresql, f"{user}:pass/w?rd@1"), sqlite, expect=1)
    assert outcomes(result)["open"] == 1 and "permission denied" in outcomes(result)["secret"]


@pytest.mark.parametrize("count", [24, pytest.param(500, marks=pytest.mark.long)])
@each_server
def test_many_tables_share_the_channels_and_their_connections(rowferry, database, sqlite, proxy, count):
    for number in range(count):
        make(sqlite, f"t{number}", numbered(number % 5))
    through = proxy(database)
    result = copy(rowferry, sqlite, address(database, port=through.port), "--channels", "3")
    assert outcomes(result) == {f"t{number}": number % 5 for number in range(count)}
    assert f"{count} splits on 3 channels" in result.stderr
    assert through.connections < 10


def test_a_tables_keys_are_found_without_reading_the_columns_of_all_the_others(rowferry, postgresql, sqlite):
    make(postgresql, "t", numbered(1))
    log = copy(rowferry, postgresql, sqlite, "--loglevel", "debug").stderr
    queries = set(re.findall(r"reader: (SELECT .*pg_index .*)", log))
    assert len(queries) >= 2
    for query in queries:
        assert "Seq Scan on pg_attribute" not in str(postgresql.query(f"EXPLAIN {query}"))


def test_the_largest_table_goes_first_and_is_split(rowferry, postgresql):
    for name in "abcd":
        make(postgresql, name, numbered(2))
    postgresql.execute(
        "CREATE TABLE z (id int PRIMARY KEY)", "INSERT INTO z SELECT generate_series(1, 250000)", "ANALYZE"
    )
    target = postgresql.another()
    result = copy(rowferry, postgresql, target, "--channels", "2", "--loglevel", "debug")
    assert "6 splits on 2 channels" in result.stderr
    assert re.findall(r'reader: COPY .*FROM "(\w)"', result.stderr)[:2] == ["z", "z"]
    assert target.query("SELECT count(*), sum(id) FROM z") == [(250000, 250000 * 250001 // 2)]


def test_a_terminal_gets_a_line_for_every_table(rowferry, sqlite):
    target = sqlite.another()
    for number in range(30):
        make(sqlite, f"t{number}", numbered(1))
    make(target, "t29", numbered(1))
    ours, theirs = pty.openpty()
    process = start_copy(rowferry, sqlite, target, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError, match="Input/output"):
        while True:
            shown += terminal.read(4096)
    process.wait().expect(1)
    assert len(re.findall(rb"\nt\d+ +1 +1 +0\r", shown)) == 29
    assert re.search(rb"\nt29 +0 +0 +0 +FAILED", shown)


def test_a_dry_run_changes_nothing(rowferry, sqlite):
    make(sqlite, "t", numbered(1))
    assert "would create" in copy(rowferry, sqlite, "sqlite:new.db", "--dry-run").stderr
    assert not (rowferry.folder / "new.db").exists()


@each_kind
def test_increments_follow_tables_that_come_fail_and_are_dropped(rowferry, sqlite, database):
    source = sqlite.another()
    make(source, "b", numbered(2000))
    copy(rowferry, source, database, "--incremental", "id")
    make(source, "a", numbered(2))
    source.execute("CREATE TABLE no_id (x INT)", "INSERT INTO b VALUES (2001, 'late')")
    found = outcomes(copy(rowferry, source, database, "--incremental", "id", expect=1))
    assert found["a"] == 2 and 0 < found["b"] < 2000 and "id" in found["no_id"]
    source.execute("DROP TABLE no_id")
    database.execute("DROP TABLE b")
    assert "cursor is forgotten" in copy(rowferry, source, database, "--incremental", "id").stderr
    assert rows(database, "b") == rows(source, "b")


def test_the_cursor_of_a_failed_table_stays_behind_its_rows(rowferry, sqlite, postgresql):
    for name in "ab":
        make(sqlite, name, numbered(1))
    copy(rowferry, sqlite, postgresql, "--incremental", "id")
    postgresql.execute("ALTER TABLE a ADD CONSTRAINT picky CHECK (id <> 2)")
    for name in "ab":
        sqlite.insert(name, numbered(3000)[1:])
    assert outcomes(copy(rowferry, sqlite, postgresql, "--incremental", "id", expect=1))["b"] == 3000
    postgresql.execute("ALTER TABLE a DROP CONSTRAINT picky")
    assert outcomes(copy(rowferry, sqlite, postgresql, "--incremental", "id"))["b"] < 3000
    assert rows(postgresql, "a") == numbered(3000)


@pytest.mark.parametrize("database", [pytest.param("mariadb", marks=pytest.mark.long), "postgresql"], indirect=True)
def test_a_killed_copy_is_resumed_and_gets_its_indexes(rowferry, sqlite, database):
    make(sqlite, "big", numbered(6000))
    make(sqlite, "keyless", numbered(5), key="")
    sqlite.execute("CREATE INDEX by_v ON big (v)")
    document = json.loads(copy(rowferry, sqlite, database, "--resume", "--print-job").stdout)
    document["job"]["setting"]["speed"]["record"] = 2000
    process = rowferry.start(document, env={"ROWFERRY_TARGET_PASSWORD": database.password})
    wait_until(lambda: not process.running or ("big" in tables(database) and rows(database, "big")))
    assert process.running, process.stderr
    process.kill()
    make(sqlite, "added", [])
    assert "had big where it now has added" in copy(rowferry, sqlite, database, "--resume", expect=2).stderr
    sqlite.execute("DROP TABLE added")
    assert 0 < outcomes(copy(rowferry, sqlite, database, "--resume"))["big"] < 6000
    assert (rows(database, "big"), rows(database, "keyless")) == (numbered(6000), numbered(5))
    assert indexes(database, "big") == [("index", "v"), ("primary", "id")]


def test_a_plain_copy_takes_the_place_of_an_unfinished_one(rowferry, sqlite, postgresql):
    for name in "ab":
        make(sqlite, name, numbered(3), key="")
    postgresql.execute("CREATE TABLE a (id int CONSTRAINT picky CHECK (id <> 2), v text)")
    copy(rowferry, sqlite, postgresql, "--resume", "--mode", "append", expect=1)
    postgresql.execute("ALTER TABLE a DROP CONSTRAINT picky")
    assert "--resume" in copy(rowferry, sqlite, postgresql, "--mode", "append", expect=2).stderr
    copy(rowferry, sqlite, postgresql, "--mode", "replace")
    assert rows(postgresql, "a") == rows(postgresql, "b") == numbered(3)
    assert outcomes(copy(rowferry, sqlite, postgresql, "--resume", "--mode", "replace")) == {"a": 3, "b": 3}


def test_resume_goes_on_with_only_the_table_that_failed(rowferry, sqlite, postgresql):
    for name in "ab":
        make(sqlite, name, numbered(3), key="")
    postgresql.execute("CREATE TABLE a (id int CONSTRAINT picky CHECK (id <> 2), v text)")
    assert outcomes(copy(rowferry, sqlite, postgresql, "--resume", expect=1))["b"] == 3
    postgresql.execute("ALTER TABLE a DROP CONSTRAINT picky")
    assert outcomes(copy(rowferry, sqlite, postgresql, "--resume")) == {"a": 3, "b": 0}
    assert rows(postgresql, "a") == rows(postgresql, "b") == numbered(3)


@each_server
def test_the_printed_job_has_no_password_and_does_the_same(rowferry, database, sqlite):
    make(database, "t", numbered(3))
    printed = copy(rowferry, database, sqlite, "--where", "id < 3", "--print-job")
    assert database.password not in printed.output and "ROWFERRY_SOURCE_PASSWORD" in printed.stderr
    assert json.loads(printed.stdout)["common"]["column"]["timeZone"] == "session"
    assert tables(sqlite) == []
    result = rowferry.run(printed.stdout, env={"ROWFERRY_SOURCE_PASSWORD": database.password})
    assert rows(sqlite, "t") == numbered(2) and "warning" not in result.stderr


@each_server
@pytest.mark.parametrize("way", ["own variable", "client's variable", "client's file", "parameter"])
def test_passwords_come_from_the_usual_places(rowferry, database, sqlite, way):
    make(database, "t", numbered(1))
    mysql, password = database.dialect == "mysql", database.password
    url, env = address(database, database.user), {}
    if way == "parameter":
        url = address(database, None, user=database.user, password=password)
    elif way != "client's file":
        env["ROWFERRY_SOURCE_PASSWORD" if way == "own variable" else "MYSQL_PWD" if mysql else "PGPASSWORD"] = password
    elif mysql:
        url = address(database, None)
        text = f"[client]\nuser = {database.user}\npassword = '{password}' # mine\n[mysqldump]\npassword=other\n"
        (rowferry.folder / ".my.cnf").write_text(text)
    else:
        (rowferry.folder / ".pgpass").write_text(f"*:*:*:{database.user}:{password}\n")
        (rowferry.folder / ".pgpass").chmod(0o600)
    result = copy(rowferry, url, sqlite, "--loglevel", "debug", env=env)
    printed = copy(rowferry, url, sqlite.another(), "--print-job", env=env)
    assert rows(sqlite, "t") == numbered(1) and password not in result.output + printed.output
    if way != "parameter":
        assert (
            rowferry.run(printed.stdout, env={**NO_CREDENTIALS, "HOME": rowferry.folder, **env}).report["written"] == 1
        )


@each_server
def test_a_wrong_password_is_not_shown(rowferry, database, sqlite):
    result = copy(rowferry, address(database, f"{database.user}:not%2Dthe-one"), sqlite, expect=1)
    assert re.search("denied|authentication failed", result.stderr)
    assert "the-one" not in result.output + json.dumps(result.report)


@pytest.mark.parametrize("password", ["123/hunter2", "a@b/hunter2", "a?b=hunter2", "1/2@3/hunter2"])
def test_a_password_that_looks_like_a_host_or_a_port_is_not_printed(rowferry, password):
    printed = copy(rowferry, f"mysql://u:{password}@127.0.0.1:1/db?ApplicationName=a@b/c", "x.db", "--print-job")
    assert "hunter2" not in printed.output and "jdbc:mysql://127.0.0.1:1/db?ApplicationName=a@b/c" in printed.stdout


def test_the_password_leaves_the_list_of_processes(rowferry, postgresql, sqlite):
    make(postgresql, "t", [])
    postgresql.execute("BEGIN", "LOCK TABLE t")
    process = start_copy(rowferry, postgresql, sqlite)
    wait_until(lambda: postgresql.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
    with open(f"/proc/{process.pid}/cmdline") as arguments:
        assert "postgresql://***" in arguments.read()
    postgresql.execute("COMMIT")
    process.wait().expect(0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.db", "a SOURCE and a TARGET"),
        ("a.db b.db c.db", "between quotes"),
        ("a.db b.db --tabel x", "no option --tabel"),
        ("a.db b.db --mode", "--mode needs a value"),
        ("a.db b.db --mode merge", "append, upsert or replace"),
        ("a.db b.db --mode replace --incremental id", "only the new rows"),
        ("a.db b.db --channels 0", "from 1 to 512"),
        ("a.db b.db --time-zone Mars", "Mars"),
        ("a.db b.db", "a.db"),
        ("a.csv b.db", "a.csv"),
        ("a.csv b.db --where x", "needs a database"),
        ("a.db out/ --mode upsert", "files take append or replace"),
        ("a.db out.csv --mode append", "give a folder"),
        ("a.db out.xlsx", "tells no format"),
        ("mysql://u:hunter2-secret@127.0.0.1 b.db", "names no database"),
        ("a.db postgresql+psycopg2://u:hunter2-secret@127.0.0.1/db", "postgresql+psycopg2: is not one of"),
        ("a.db jdbc:oracle:thin:u/hunter2-secret@127.0.0.1:1/db", "oracle: is not one of"),
        ("redis://u:hunter2-secret@127.0.0.1/0 b.db", "redis: is not one of"),
    ],
)
def test_a_wrong_command_line_says_why_and_touches_nothing(rowferry, words, message):
    result = rowferry.start_reporting("copy", *words.split()).wait().expect(2)
    assert message in result.stderr and message in result.report["error"] and "hunter2" not in result.output
    assert list(rowferry.folder.iterdir()) == []


def test_a_job_file_creates_the_tables_that_a_pattern_finds(rowferry, mariadb, postgresql):
    for name in ("order_1", "order_2", "other"):
        make(mariadb, name, numbered(2))
    writer = postgresql.writer("@table", createTable=True, preSql=["TRUNCATE @table"])
    for _ in range(2):
        assert rowferry.run(job(mariadb.reader("order_?"), writer)).report["written"] == 4
    rowferry.run(job(mariadb.reader("order*"), postgresql.writer("together", createTable=True, writeMode="replace")))
    assert [rows(postgresql, name) for name in tables(postgresql)] == [numbered(2)] * 3


def test_a_job_file_creates_a_table_for_expressions_a_query_or_transformed_rows(rowferry, mariadb, postgresql):
    make(mariadb, "t", numbered(1))
    long = "v1" * 30
    renaming = postgresql.writer("a", ["k", "text"], createTable=True, preSql=["DROP TABLE IF EXISTS a"])
    for _ in range(2):
        rowferry.run(job(mariadb.reader("t", ["id", "REPEAT(v, 30) AS v"]), renaming))
    assert (rows(postgresql, "a"), indexes(postgresql, "a")) == ([(1, long)], [("primary", "k")])
    query = mariadb.reader(querySql="SELECT count(*) AS n FROM t")
    rowferry.run(job(query, postgresql.writer("b", createTable=True)))
    padded = job(mariadb.reader("t"), postgresql.writer("c", createTable=True))
    padding = {"name": "dx_pad", "parameter": {"columnIndex": 1, "paras": ["r", "50", "x"]}}
    padded["job"]["content"][0]["transformer"] = [padding]
    rowferry.run(padded)
    assert (rows(postgresql, "b"), rows(postgresql, "c")) == ([(1,)], [(1, "v1".ljust(50, "x"))])


def test_without_keep_going_one_table_fails_the_job_before_any_is_touched(rowferry, sqlite):
    target = sqlite.another()
    for database, name in ((sqlite, "a"), (sqlite, "b"), (target, "b")):
        make(database, name, numbered(1))
    rowferry.run(job(sqlite.reader("*"), target.writer("@table", createTable=True, requireEmpty=True)), expect=2)
    assert tables(target) == ["b"]


@pytest.mark.parametrize("name", ["parent*", "parent *"])
def test_a_star_after_a_postgresql_table_in_a_job_file_means_its_heirs(rowferry, postgresql, name):
    postgresql.execute(
        "CREATE TABLE parent (id INT)",
        "CREATE TABLE parent_child () INHERITS (parent)",
        "CREATE TABLE target (id INT)",
        "INSERT INTO parent VALUES (1)",
        "INSERT INTO parent_child VALUES (2)",
    )
    rowferry.run(job(postgresql.reader(name), postgresql.writer("target")))
    assert postgresql.query("SELECT id FROM target ORDER BY id") == [(1,), (2,)]
