"""What happens to a table while it waits its turn, and how the connections of a run come to see one instant."""

import contextlib
import json
import signal
import threading
import time

import pytest

import local_servers
from conformance.support import MYSQLS, SERVERS, csv_files, csv_writer, global_status, numbered, on, other_session
from copying.support import address, copy, make, outcomes, rows, start_copy
from harness import job, stream_writer, wait_until
from harness.databases import MySqlDatabase

OLD = [(1, "old"), (2, "old")]


@contextlib.contextmanager
def paused_in_first_table(rowferry, source, target, *arguments):
    """Gives a `copy` that is stopped in its table a, while the others wait. It goes on after the block."""
    numbered(source, "a", 300)
    printed = rowferry.command("copy", address(source), address(target), "--channels", "1", "--print-job", *arguments)
    document = json.loads(printed.stdout)
    document["job"]["setting"]["speed"]["record"] = 150
    progress = rowferry.folder / "progress"
    passwords = {"ROWFERRY_SOURCE_PASSWORD": source.password, "ROWFERRY_TARGET_PASSWORD": target.password}
    process = rowferry.start(document, "--progress", progress, env=passwords)
    lines = lambda: progress.read_text().splitlines() if progress.exists() else []  # noqa: E731
    wait_until(
        lambda: not process.running or any(json.loads(line)["read"] > len(OLD) for line in lines()), "the first rows"
    )
    process.signal(signal.SIGSTOP)
    try:
        yield process
    finally:
        process.signal(signal.SIGCONT)


def test_a_table_that_is_emptied_or_replaced_while_it_waits_fails_and_its_target_stays(rowferry, postgresql):
    target = postgresql.another()
    changes = {
        "reloaded": ["BEGIN", "TRUNCATE reloaded", "INSERT INTO reloaded VALUES (9, 'new')", "COMMIT"],
        "rewritten": ["ALTER TABLE rewritten ALTER v TYPE varchar(30) USING v || ''"],
        "swapped": ["ALTER TABLE swapped RENAME TO gone", "ALTER TABLE spare RENAME TO swapped"],
        "recreated": ["DROP TABLE recreated", "CREATE TABLE recreated AS SELECT 9 AS id, 'new'::varchar AS v"],
        "partly": ["TRUNCATE partly_1"],
        "detached": ["ALTER TABLE detached DETACH PARTITION detached_1"],
        "dropped": ["DROP TABLE dropped_1"],
    }
    for name in [*changes, "spare", "reindexed"]:
        make(target, name, OLD)
        if name in ("partly", "detached", "dropped"):
            postgresql.execute(
                f"CREATE TABLE {name} (id integer PRIMARY KEY, v varchar(40)) PARTITION BY RANGE (id)",
                f"CREATE TABLE {name}_1 PARTITION OF {name} FOR VALUES FROM (0) TO (100)",
            )
            postgresql.insert(name, [(5, "five")])
        else:
            make(postgresql, name, [(5, "five")] * (name != "spare"))
    with paused_in_first_table(rowferry, postgresql, target, "--mode", "replace", "--exclude", "spare") as process:
        for statements in changes.values():
            postgresql.execute(*statements)
        postgresql.execute("REINDEX TABLE reindexed", "CREATE INDEX ON reindexed (v)", "UPDATE reindexed SET v = 'new'")
    result = outcomes(process.wait().expect(1))
    for name in changes:
        assert "emptied, altered or replaced" in result[name], name
        assert rows(target, name) == OLD
    assert rows(target, "reindexed") == [(5, "five")] and len(rows(target, "a")) == 300


@on(*MYSQLS)
@pytest.mark.parametrize("age", [0, 2.2], ids=["young", "older"])
def test_a_mysql_table_that_is_replaced_while_it_waits_fails(rowferry, database, age):
    """The truncated one comes last, since its failure may end the snapshot."""
    target = database.another()
    changes = {
        "truncated": ["TRUNCATE truncated", "INSERT INTO truncated VALUES (9, 'new')"],
        "swapped": ["INSERT INTO spare VALUES (9, 'new')", "RENAME TABLE swapped TO gone, spare TO swapped"],
        "partly": ["ALTER TABLE partly DROP PARTITION low"],
    }
    for name in ["swapped", "truncated"]:
        make(database, name, [(5, "five")])
    time.sleep(age / 2)  # Each is then told apart by its own date, and not by the count of RENAMEs.
    make(database, "spare", [])
    time.sleep(age / 2)
    database.execute(
        "CREATE TABLE partly (id INT PRIMARY KEY, v VARCHAR(40)) PARTITION BY RANGE (id) "
        "(PARTITION low VALUES LESS THAN (9), PARTITION high VALUES LESS THAN (99))",
        "INSERT INTO partly VALUES (5, 'five')",
        "CREATE TABLE untouched (id INT PRIMARY KEY, other INT)",
        "INSERT INTO untouched VALUES (1, 2)",
    )
    for name in changes:
        make(target, name, OLD)
    time.sleep(age)
    with paused_in_first_table(rowferry, database, target, "--mode", "replace", "--exclude", "spare") as process:
        for statements in changes.values():
            database.execute(*statements)
    result = outcomes(process.wait().expect(1))
    for name in changes:
        assert "emptied, altered or replaced" in str(result[name]), name
        assert rows(target, name) == OLD
    assert not age or rows(target, "untouched") == [(1, 2)]


@on(*MYSQLS)
@pytest.mark.parametrize(
    ("table", "swap"),
    [
        ("b", ["ALTER TABLE b RENAME TO gone", "ALTER TABLE spare RENAME TO b"]),
        ("b", ["RENAME TABLE b TO gone, spare TO b", "DROP TABLE gone"]),
        ("view_of_b", ["RENAME TABLE b TO gone, spare TO b"]),
    ],
    ids=["by alter", "and dropped", "behind a view"],
)
def test_a_mysql_table_that_is_swapped_for_its_twin_fails(rowferry, database, table, swap):
    target = database.another()
    make(target, table, OLD)
    time.sleep(1 - time.time() % 1)
    make(database, "b", [])
    make(database, "spare", [])
    database.execute("INSERT INTO b VALUES (5, 'five')", "CREATE VIEW view_of_b AS SELECT * FROM b")
    time.sleep(2.2)
    with paused_in_first_table(rowferry, database, target, "--mode", "replace", "--table", f"a,{table}") as process:
        database.execute("INSERT INTO spare VALUES (9, 'new')", *swap)
    assert "emptied, altered or replaced" in str(outcomes(process.wait())[table])
    assert rows(target, table) == OLD


def test_a_system_view_is_not_taken_for_a_replaced_table(rowferry, mysql8):
    reader = mysql8.reader("information_schema.collations", splitPk="id")
    written = rowferry.run(job(reader, stream_writer(print=False), channels=2)).report["written"]
    assert written == mysql8.value("SELECT COUNT(*) FROM information_schema.collations")


def test_a_new_partition_does_no_harm_unless_the_snapshot_sees_rows_in_it(rowferry, postgresql):
    target = postgresql.another()
    for name in ("empty", "filled", "frozen", "joined", "moved"):
        postgresql.execute(
            f"CREATE TABLE {name} (id integer, v text) PARTITION BY RANGE (id)",
            f"CREATE TABLE {name}_1 PARTITION OF {name} FOR VALUES FROM (0) TO (100)",
            f"INSERT INTO {name} VALUES (5, 'five')",
        )
    postgresql.execute(
        "CREATE TABLE older AS SELECT 105 AS id, 'old'::text AS v",
        "CREATE TABLE other (LIKE older) PARTITION BY RANGE (id)",
        "CREATE TABLE other_2 PARTITION OF other DEFAULT",
        "INSERT INTO other VALUES (105, 'old')",
    )
    bounds = "FOR VALUES FROM (100) TO (200)"
    with paused_in_first_table(rowferry, postgresql, target, "--exclude", "older,other") as process:
        postgresql.execute(
            f"CREATE TABLE empty_2 PARTITION OF empty {bounds}",
            f"CREATE TABLE filled_2 PARTITION OF filled {bounds}",
            "INSERT INTO filled VALUES (105, 'new')",
            f"ALTER TABLE joined ATTACH PARTITION older {bounds}",
            "ALTER TABLE other DETACH PARTITION other_2",
            f"ALTER TABLE moved ATTACH PARTITION other_2 {bounds}",
            "BEGIN",
            f"CREATE TABLE frozen_2 PARTITION OF frozen {bounds}",
            "COPY frozen_2 FROM PROGRAM 'echo 105,new' (FORMAT csv, FREEZE)",
            "COMMIT",
        )
    result = outcomes(process.wait().expect(1))
    assert rows(target, "empty") == rows(target, "filled") == [(5, "five")]
    for name in ("frozen", "joined", "moved"):
        assert "emptied, altered or replaced" in str(result[name]), name


def test_tables_are_checked_for_a_user_who_may_not_read_pg_locks(rowferry, postgresql):
    user = f"reads_{postgresql.name}"
    numbered(postgresql, "a", 300)
    numbered(postgresql, "b", 5)
    postgresql.execute(f"CREATE USER {user} PASSWORD 'other-secret'", f"GRANT SELECT ON a, b TO {user}")
    postgresql.execute("REVOKE SELECT ON pg_locks FROM public")
    reader = postgresql.reader(["a", "b"], username=user, password="other-secret")
    assert rowferry.run(job(reader, stream_writer(print=False), channels=2)).report["written"] == 305
    reader["parameter"]["where"] = "pg_sleep(0.003) IS NOT NULL"
    process = rowferry.start(job(reader, stream_writer(print=False), channels=1))
    scanning = "SELECT count(*) FROM pg_stat_activity WHERE usename = %s AND wait_event = 'PgSleep'"
    wait_until(lambda: postgresql.value(scanning, [user]))
    postgresql.execute("TRUNCATE b")
    assert "b was emptied" in process.wait().expect(1).stderr


def test_a_table_that_a_function_reads_is_checked_too(rowferry, postgresql):
    numbered(postgresql, "s", 10)
    postgresql.execute(
        "CREATE FUNCTION f() RETURNS SETOF s LANGUAGE plpgsql AS "
        "'BEGIN CREATE TEMP TABLE own AS SELECT * FROM s; RETURN QUERY SELECT * FROM own; END'"
    )
    reader = postgresql.reader(querySql=["SELECT 1, pg_sleep(0.7)::text", "SELECT id, v::text FROM f()"])
    document = job(reader, stream_writer(print=False), channels=1)
    assert rowferry.run(document).report["written"] == 11
    process = rowferry.start(document)
    wait_until(lambda: postgresql.value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
    postgresql.execute("BEGIN", "TRUNCATE s", "INSERT INTO s VALUES (1, 'new')", "COMMIT")
    assert "s was emptied" in process.wait().expect(1).stderr


def test_a_job_over_many_databases_holds_few_connections(rowferry, postgresql):
    """Each database has a large table and small ones, so an order by size alone would open them all at once."""
    user = f"reads_{postgresql.name}"
    postgresql.execute(f"CREATE USER {user} PASSWORD 'other-secret' CONNECTION LIMIT 7")
    shards = [postgresql.another() for _ in range(6)]
    for shard in shards:
        for name, count in {"large": 50, "s1": 5, "s2": 5}.items():
            numbered(shard, name, count)
        shard.execute("ANALYZE", f"GRANT SELECT ON large, s1, s2 TO {user}")
    reader = postgresql.reader("large", username=user, password="other-secret")
    reader["parameter"]["connection"] = [{"jdbcUrl": [s.url], "table": ["large", "s1", "s2"]} for s in shards]
    result = rowferry.run(job(reader, stream_writer(print=False), channels=2))
    assert result.report["written"] == 360 and "too many connections" not in result.stderr


@on(*MYSQLS)
@pytest.mark.parametrize("made", ["before", "meanwhile"])
def test_a_partition_that_is_exchanged_while_its_table_waits_fails_it(rowferry, database, made):
    target = database.another()
    for name, other in [("parted", "v"), ("unrelated", "w")]:
        columns = f"(id INT PRIMARY KEY, {other} TEXT, n INT)"
        database.execute(
            f"CREATE TABLE b_{name} {columns} PARTITION BY HASH (id)", f"INSERT INTO b_{name} VALUES (5, '', 0)"
        )
    make_plain = "CREATE TABLE plain (id INT PRIMARY KEY, v TEXT, n INT)"
    database.execute(make_plain if made == "before" else "DO 0")
    with paused_in_first_table(rowferry, database, target, "--exclude", "plain") as process:
        database.execute("DO 0" if made == "before" else make_plain, "INSERT INTO plain VALUES (9, 'new', 0)")
        database.execute("ALTER TABLE b_parted EXCHANGE PARTITION p0 WITH TABLE plain", "DROP TABLE plain")
    result = outcomes(process.wait().expect(1))
    assert "emptied, altered or replaced" in result["b_parted"] and result["b_unrelated"] == 1


def test_columns_are_read_by_name(rowferry, database):
    """In a job, a table that waits has no snapshot on MySQL and SQLite, so it shows its new shape."""
    numbered(database, "a", 2)
    target = database.another()
    for side in (database, target):
        side.execute(*(f"CREATE TABLE {name} (id INTEGER, price INTEGER, qty INTEGER)" for name in ("b", "c")))
    database.execute("INSERT INTO b VALUES (1, 100, 2)", "INSERT INTO c VALUES (1, 100, 2)")
    reshape = ["ALTER TABLE b ADD COLUMN cost INTEGER", "UPDATE b SET cost = price", "ALTER TABLE b DROP COLUMN price"]
    reshape += ["ALTER TABLE b RENAME COLUMN cost TO price"]
    database.execute("CREATE TABLE t (id INTEGER, price INTEGER, qty INTEGER)")
    rowferry.run(job(database.reader("b"), database.writer("t", preSql=reshape)))
    assert database.query("SELECT * FROM b") == [(1, 2, 100)]
    assert database.query("SELECT * FROM t") == [(1, 100, 2)]
    replace = ["ALTER TABLE c DROP COLUMN price", "ALTER TABLE c ADD COLUMN weight INTEGER DEFAULT 7"]
    assert "price" in rowferry.run(job(database.reader("c"), database.writer("t", preSql=replace)), expect=1).stderr
    swap = ["ALTER TABLE b RENAME COLUMN qty TO weight"]
    joined = database.reader("(SELECT * FROM b) joined")
    writer = database.writer("t", preSql=swap, matchColumns="position")
    assert "columns changed" in rowferry.run(job(joined, writer), expect=1).stderr
    assert database.query("SELECT * FROM t") == [(1, 100, 2)]


@pytest.mark.parametrize("kind", ["mariadb", "postgresql"])
def test_a_changed_shape_is_noticed_through_odbc(rowferry, open_database, kind):
    database = open_database(kind, odbc=True)
    database.execute(*(f"CREATE TABLE {name} (day DATE, price INTEGER, qty INTEGER)" for name in ("s", "t")))
    database.execute("INSERT INTO s VALUES ('2024-01-31', 100, 2)")
    replace = ["ALTER TABLE s DROP COLUMN price", "ALTER TABLE s ADD COLUMN weight INTEGER DEFAULT 7"]
    assert "price" in rowferry.run(job(database.reader("s"), database.writer("t", preSql=replace)), expect=1).stderr
    assert database.query("SELECT * FROM t") == []


def test_a_copy_shows_the_instant_of_its_start(rowferry, database):
    target = database.another()
    if database.dialect == "sqlite":
        database.execute("PRAGMA journal_mode = WAL")
    make(database, "b", OLD)
    with paused_in_first_table(rowferry, database, target) as process:
        database.execute("INSERT INTO b SELECT id + 10, v FROM a WHERE id < 3", "DELETE FROM a WHERE id < 3")
    process.wait().expect(0)
    assert rows(target, "b") == OLD and len(rows(target, "a")) == 300


@on(*SERVERS)
def test_a_finished_table_is_not_held_against_ddl(rowferry, database):
    make(database, "A0" if database.dialect == "postgresql" else "0", OLD)
    first = '"A0"' if database.dialect == "postgresql" else "`0`"
    with paused_in_first_table(rowferry, database, database.another()) as process:
        limit = "SET lock_timeout = 2000" if database.dialect == "postgresql" else "SET lock_wait_timeout = 2"
        database.execute(limit, f"ALTER TABLE {first} ADD COLUMN more INTEGER", f"DROP TABLE {first}")
    assert sorted(outcomes(process.wait().expect(0)).values()) == [2, 300]


@on(*SERVERS)
def test_a_copy_that_loses_its_snapshot_does_not_end_well(rowferry, database, open_database):
    make(database, "b", OLD)
    make(database, "c", OLD)
    with paused_in_first_table(rowferry, database, open_database("sqlite")) as process:
        if database.dialect == "postgresql":
            database.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s", [database.user])
        else:
            mine = "SELECT id FROM information_schema.processlist WHERE user = %s AND db = %s"
            for (session,) in database.query(mine, [database.user, database.name]):
                database.execute(f"KILL {session}")
    assert outcomes(process.wait().expect(1))["c"] == 2


class Transfers(threading.Thread):
    """Moves rows of s between the ends of its key, so that splits which see different instants lose or double one."""

    def __init__(self, database, pause):
        super().__init__(daemon=True)
        self.cursor, self.pause, self.stopping = other_session(database), pause, False

    def run(self):
        number = 0
        while not self.stopping:
            number = number % 1000 + 1
            self.cursor.execute(f"UPDATE s SET id = 100000 - id WHERE v = 'row{number}'")
            time.sleep(self.pause)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stopping = True
        self.join()


def make_transferable(database):
    numbered(database, "s", 1000)
    database.execute("UPDATE s SET v = CONCAT(v, id)", "CREATE INDEX by_v ON s (v(20))")


def read_split(rowferry, database, where="id > 0", **reader):
    """Checks that each row came once, and gives the run. Without a filter, so few rows would get one connection."""
    out = rowferry.folder / f"out{time.monotonic_ns()}"
    document = job(
        database.reader("s", splitPk="id", where=where, **reader), csv_writer(out), channels=3, speed={"record": 5000}
    )
    result = rowferry.run(document)
    assert sorted(row[1] for file in csv_files(out) for row in file) == sorted(f"row{n}" for n in range(1, 1001))
    return result


@contextlib.contextmanager
def only_selecting(database):
    user = f"reads_{database.name}"
    database.execute(f"CREATE USER {user} IDENTIFIED BY 'other-secret'", f"GRANT SELECT ON {database.name}.* TO {user}")
    yield {"username": user, "password": "other-secret"}
    database.execute(f"DROP USER {user}")


@on(*MYSQLS)
def test_splits_of_a_busy_table_are_aligned_by_a_brief_lock(rowferry, database):
    make_transferable(database)
    locks = int(global_status(database, "Com_lock_tables"))
    with Transfers(database, 0):
        assert "one connection" not in read_split(rowferry, database).stderr
    assert int(global_status(database, "Com_lock_tables")) <= locks + 1


@on(*MYSQLS)
def test_an_idle_server_needs_no_lock_and_a_busy_one_without_the_privilege_is_read_on_one_connection(
    rowferry, database
):
    make_transferable(database)
    with only_selecting(database) as login:
        wait_until(lambda: "one connection" not in read_split(rowferry, database, **login).stderr, "an idle server")
        with Transfers(database, 0):
            result = wait_until(
                lambda: (r := read_split(rowferry, database, **login)).stderr.count("LOCK TABLES") and r
            )
    assert result.stderr.count("one connection") == 1


@on(*MYSQLS)
def test_the_lock_is_given_up_after_a_second(rowferry, database):
    make_transferable(database)
    numbered(database, "other", 1)
    other_session(database, "BEGIN", "UPDATE s SET id = 5000 WHERE id = 1000")
    stopping = threading.Event()

    def keep_busy():
        cursor = other_session(database)
        while not stopping.is_set():
            cursor.execute("UPDATE other SET id = id + 1")

    writer = threading.Thread(target=keep_busy)
    writer.start()
    try:
        wait_until(lambda: "one connection" in read_split(rowferry, database).stderr, "a lock that must wait")
    finally:
        stopping.set()
        writer.join()
    waiting = "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE 'LOCK TABLES%%'"
    wait_until(lambda: database.value(waiting) == 0, "the lock request to go", seconds=3)


@on(*MYSQLS)
def test_the_lock_never_makes_a_transaction_of_the_source_a_deadlock_victim(rowferry, database, sqlite):
    for table in ("a", "b"):
        numbered(database, table, 15_000)
    make_transferable(database)
    session = other_session(database, "BEGIN", "UPDATE b SET v = 'new' WHERE id = 1")
    waiting = "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE 'LOCK TABLES%%'"
    with Transfers(database, 0):
        running = start_copy(rowferry, address(database), sqlite, "--table", "a,b")
        wait_until(lambda: database.value(waiting) > 0, "the lock to wait for b")
        time.sleep(0.1)
        session.execute("UPDATE a SET v = 'new' WHERE id = 1")
        session.execute("COMMIT")
        running.wait().expect(0)
    assert sqlite.value("SELECT v FROM a WHERE id = 1") == sqlite.value("SELECT v FROM b WHERE id = 1")


def test_mariadb_with_a_binary_log_aligns_a_written_table_without_a_lock(rowferry, mariadb_server):
    server = local_servers.MariaDb([*local_servers.MariaDb.test_settings, "--log-bin=binlog", "--server-id=1"]).start()
    try:
        with contextlib.closing(MySqlDatabase(server)) as database:
            make_transferable(database)
            with only_selecting(database) as login, Transfers(database, 0.008):
                aligned = [("one connection" not in read_split(rowferry, database, **login).stderr) for _ in range(5)]
            assert any(aligned)
    finally:
        server.stop()


@on(*MYSQLS)
def test_a_table_without_transactions_is_read_by_one_statement(rowferry, database):
    make_transferable(database)
    database.execute("ALTER TABLE s ENGINE = MyISAM")
    with Transfers(database, 0.001):
        read_split(rowferry, database)
        read_split(rowferry, database, where=None)


@on(*MYSQLS)
def test_the_splits_of_a_small_table_take_turns_on_one_connection(rowferry, database):
    make_transferable(database)
    locks = global_status(database, "Com_lock_tables")
    with Transfers(database, 0):
        assert "warning" not in read_split(rowferry, database, where=None).stderr
    assert global_status(database, "Com_lock_tables") == locks


def test_tables_are_copied_within_one_sqlite_file(rowferry, sqlite):
    numbered(sqlite, "a", 30_000)
    numbered(sqlite, "b", 5)
    assert outcomes(copy(rowferry, sqlite, sqlite, "--table", "a,b", "--to", "old_@table")) == {"a": 30_000, "b": 5}
    assert rows(sqlite, "old_a") == rows(sqlite, "a")
