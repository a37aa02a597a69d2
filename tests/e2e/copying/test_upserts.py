"""The upserts of `copy` and of increments converge, and never merge distinct source rows uncounted."""

import random

import pytest

from harness import job

from .support import copy, make, numbered, rows, start_copy

USERS = "CREATE TABLE t (id INTEGER PRIMARY KEY, login {} UNIQUE, at INTEGER NOT NULL)"


def increment(reader, writer, column="at", **setting):
    document = job(reader, writer, incremental={"column": column, "overlap": "0"}, **setting)
    document["job"]["name"] = "users"
    return document


def refill(database, content):
    database.execute("DELETE FROM t")
    database.insert("t", content)


@pytest.mark.parametrize("database", ["mariadb", "postgresql"], indirect=True)
def test_rows_that_refer_to_exchanged_values_follow_them(rowferry, sqlite, database):
    for side, content in [(sqlite, [(1, "bob", 2), (2, "ann", 2)]), (database, [(1, "ann", 1), (2, "bob", 1)])]:
        side.execute(USERS.format("VARCHAR(20)"))
        side.insert("t", content)
    database.execute(
        "CREATE TABLE posts (id int, login VARCHAR(20), FOREIGN KEY (login) REFERENCES t (login) ON UPDATE CASCADE)",
        "INSERT INTO posts VALUES (1, 'ann'), (2, 'bob')",
    )
    copy(rowferry, sqlite, database, "--mode", "upsert")
    assert rows(database, "t") == rows(sqlite, "t")
    assert rows(database, "posts") == [(1, "bob"), (2, "ann")]


@pytest.mark.parametrize(
    "source_type, target_type, keys",
    [
        ("text", "INTEGER", ["007", "7"]),
        ("timestamptz", "TIMESTAMP", ["2024-11-03 05:30+00", "2024-11-03 06:30+00"]),
    ],
)
def test_keys_that_a_conversion_makes_equal_do_not_merge(rowferry, postgresql, source_type, target_type, keys):
    target = postgresql.another()
    postgresql.execute(f"CREATE TABLE t (id {source_type} PRIMARY KEY, v int)")
    postgresql.insert("t", [(key, number) for number, key in enumerate(keys)])
    target.execute(f"CREATE TABLE t (id {target_type} PRIMARY KEY, v int)")
    result = copy(rowferry, postgresql, target, "--mode", "upsert", "--time-zone", "America/New_York", expect=3)
    assert result.counts["written"] == 1 and "has the same key in the target" in result.stderr


def test_a_unique_value_moves_to_a_row_that_comes_earlier(rowferry, sqlite, database):
    source = sqlite.another()
    source.execute(USERS.format("VARCHAR(20) NOT NULL"))
    source.insert("t", [(1, "ann", 1), (5, "bob", 2)])
    copy(rowferry, source, database, "--incremental", "at")
    refill(source, [(1, "bob", 4), (5, "bob2", 3), (7, "ann", 5)])
    result = copy(rowferry, source, database, "--incremental", "at")
    assert rows(database, "t") == rows(source, "t") and result.counts == {"read": 3, "written": 3}


@pytest.mark.parametrize(
    "kind, value",
    [
        ("VARCHAR(6) NOT NULL", "u{}".format),
        ("VARCHAR(6)", "u{}".format),
        ("SMALLINT NOT NULL", int),
        ("DATE NOT NULL", lambda number: f"{1800 + number}-01-01"),
    ],
    ids=["text", "nullable", "integer", "date"],
)
def test_any_shuffle_of_unique_values_arrives(rowferry, sqlite, database, kind, value):
    source = sqlite.another()
    for side in (source, database):
        side.execute(USERS.format(kind))
    chance = random.Random(13)
    for turn in range(3):
        refill(source, [(n, value(login), turn) for n, login in enumerate(chance.sample(range(320), 300))])
        assert copy(rowferry, source, database, "--mode", "upsert").counts == {"read": 300, "written": 300}
        assert [(n, str(login), at) for n, login, at in rows(database, "t")] == [
            (n, str(login), at) for n, login, at in rows(source, "t")
        ]


@pytest.mark.parametrize("options", [{"channels": 3}, {"resume": True}], ids=["splits", "resume"])
def test_values_that_move_between_splits_and_transactions_arrive(rowferry, mariadb, postgresql, options):
    for side in (mariadb, postgresql):
        side.execute(USERS.format("VARCHAR(20) NOT NULL"))
    document = increment(mariadb.reader("t", splitPk="id"), postgresql.writer("t", batchSize=7), **options)
    for turn in range(2):
        refill(mariadb, [(n, f"u{59 - n if turn else n}", turn + 1) for n in range(60)])
        rowferry.run(document)
        assert rows(postgresql, "t") == rows(mariadb, "t")


def test_a_clash_on_a_second_unique_key_is_rejected(rowferry, sqlite, database):
    source = sqlite.another()
    source.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, login TEXT, at INTEGER)")
    source.insert("t", [(1, "ann", 1), (2, "ann", 2), (3, "cy", 3)])
    database.execute(USERS.format("VARCHAR(20) NOT NULL"))
    result = copy(rowferry, source, database, "--mode", "upsert", expect=3)
    assert result.counts == {"read": 3, "written": 2, "rejected": 1}
    assert [reject["values"] for reject in result.rejects] == [[2, "ann", 2]]
    assert rows(database, "t") == [(1, "ann", 1), (3, "cy", 3)]
    for mode in (None, "replace"):
        document = increment(source.reader("t"), database.writer("t", writeMode=mode))
        for _ in range(2):
            assert "delete it from the target" in rowferry.run(document, expect=1).stderr
    assert rows(database, "t") == [(1, "ann", 1), (3, "cy", 3)]


def test_a_rejected_clash_holds_the_cursor_of_its_table_alone(rowferry, sqlite, postgresql):
    sqlite.execute(USERS.format("TEXT NOT NULL"), "CREATE TABLE u (id INTEGER PRIMARY KEY, at INTEGER)")
    sqlite.insert("t", [(1, "ann", 1)])
    copy(rowferry, sqlite, postgresql, "--incremental", "at")
    refill(sqlite, [(2, "ann", 5000), (3, "cy", 9000)])
    sqlite.insert("u", [(1, 1)])
    copy(rowferry, sqlite, postgresql, "--incremental", "at", expect=1)
    assert rows(postgresql, "t") == [(1, "ann", 1), (3, "cy", 9000)] and rows(postgresql, "u") == [(1, 1)]
    postgresql.execute("DELETE FROM t WHERE id = 1")
    copy(rowferry, sqlite, postgresql, "--incremental", "at")
    assert rows(postgresql, "t") == rows(sqlite, "t")


def make_case_blind(database, others=", v VARCHAR(9)"):
    kind = {"mysql": "VARCHAR(9) COLLATE utf8mb4_general_ci", "postgresql": "citext", "sqlite": "TEXT COLLATE NOCASE"}
    if database.dialect == "postgresql":
        database.execute("CREATE EXTENSION citext")
    database.execute(f"CREATE TABLE t (k {kind[database.dialect]} NOT NULL PRIMARY KEY{others})")


@pytest.mark.parametrize("count", [0, 100])
def test_keys_that_differ_in_case_do_not_merge(rowferry, sqlite, database, count):
    source = sqlite.another()
    source.execute("CREATE TABLE t (k TEXT PRIMARY KEY, v TEXT)")
    source.insert("t", [("ab", "lower"), ("AB", "upper"), *((f"k{n}", "") for n in range(count))])
    make_case_blind(database)
    for _ in range(2):
        result = copy(rowferry, source, database, "--mode", "upsert", expect=3)
        assert result.counts == {"read": count + 2, "written": count + 1, "rejected": 1}
        assert "another spelling" in result.rejects[0]["reason"]
        assert database.query("SELECT k, v FROM t WHERE k = 'ab'") == [("ab", "lower")]


def test_a_key_that_is_case_blind_in_the_source_too_takes_its_new_spelling(rowferry, mariadb, database):
    source = mariadb.another()
    for side in (source, database):
        make_case_blind(side, "")
    for spelling in ("ab", "AB"):
        refill(source, [(spelling,)])
        copy(rowferry, source, database, "--mode", "upsert")
        assert rows(database, "t") == [(spelling,)]


def test_one_id_in_two_shards_is_rejected(rowferry, sqlite, database):
    source = sqlite.another()
    make(source, "s0", [(1, "first"), (2, "b")])
    make(source, "s1", [(1, "second"), (3, "c")])
    result = copy(rowferry, source, database, "--to", "t", "--mode", "upsert", "--channels", "1", expect=3)
    assert result.counts == {"read": 4, "written": 3, "rejected": 1} and "of s0" in result.rejects[0]["reason"]
    assert rows(database, "t") == [(1, "first"), (2, "b"), (3, "c")]
    assert "same key" in rowferry.run(increment(source.reader("s[0-1]"), database.writer("t"), "id"), expect=1).stderr


def test_a_key_that_the_source_repeats_is_rejected_from_a_table_and_counted_from_a_file(rowferry, sqlite, postgresql):
    make(sqlite, "t", [(1, "a"), (2, "a")])
    result = copy(rowferry, sqlite, postgresql, "--mode", "upsert", "--key", "v", expect=3)
    assert result.counts == {"read": 2, "written": 1, "rejected": 1}
    (rowferry.folder / "log.csv").write_text("id,v\n1,a\n2,b\n1,c\n")
    result = copy(rowferry, "log.csv", postgresql, "--mode", "upsert", "--key", "id")
    assert rows(postgresql, "log") == [(1, "c"), (2, "b")]
    assert [(change["column"], change["count"]) for change in result.report["changes"]] == [("id", 1)]


def test_a_postponed_row_does_not_undo_a_later_one_of_its_file(rowferry, sqlite):
    sqlite.execute(USERS.format("TEXT"), "INSERT INTO t VALUES (2, 'ann', 0)")
    (rowferry.folder / "t.csv").write_text("id,login,at\n1,ann,1\n2,bob,2\n1,cy,3\n")
    copy(rowferry, "t.csv", sqlite, "--mode", "upsert")
    assert rows(sqlite, "t") == [(1, "cy", 3), (2, "bob", 2)]


def test_a_plain_job_keeps_the_upserts_of_datax(rowferry, mariadb):
    make(mariadb, "s", [*numbered(1), (2, "v1")])
    mariadb.execute("CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9) UNIQUE)")
    rowferry.run(job(mariadb.reader("s"), mariadb.writer("t", writeMode="replace")))
    assert rows(mariadb, "t") == [(2, "v1")]


@pytest.mark.parametrize("key", ["PRIMARY KEY", "PRIMARY KEY DEFERRABLE"])
def test_an_identity_that_no_update_may_change_is_compared(rowferry, sqlite, postgresql, key):
    postgresql.execute(f"CREATE TABLE t (id int {key}, n int GENERATED ALWAYS AS IDENTITY, v text)")
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, v TEXT)")
    sqlite.insert("t", [(n, n, "old") for n in range(100)])
    copy(rowferry, sqlite, postgresql, "--mode", "upsert")
    sqlite.execute(
        "UPDATE t SET v = 'new'", "UPDATE t SET n = -1 WHERE id = 7", "INSERT INTO t VALUES (100, 100, 'new')"
    )
    assert copy(rowferry, sqlite, postgresql, "--mode", "upsert", expect=3).counts["rejected"] == 1
    assert rows(postgresql, "t") == [(n, n, "old" if n == 7 else "new") for n in range(101)]


def test_rows_are_matched_on_no_other_key_than_the_given_one(rowferry, sqlite, mariadb):
    make(sqlite, "t", [(1, "new")])
    make(mariadb, "t", [(1, "old")])
    assert "--key" in copy(rowferry, sqlite, mariadb, "--mode", "upsert", "--key", "v", expect=2).stderr
    assert rows(mariadb, "t") == [(1, "old")]


def test_saved_progress_never_covers_a_postponed_row(rowferry, sqlite, postgresql):
    for side in (sqlite, postgresql):
        side.execute(USERS.format("TEXT NOT NULL"))
    sqlite.insert("t", [(n, f"u{n}", 1) for n in range(20)])
    postgresql.insert("t", [(99, "u3", 0)])
    document = increment(sqlite.reader("t"), postgresql.writer("t", batchSize=2), resume=True)
    rowferry.run(document, expect=1)
    postgresql.execute("DELETE FROM t WHERE id = 99")
    rowferry.run(document)
    assert rows(postgresql, "t") == rows(sqlite, "t")


def test_a_shard_writes_its_postponed_rows_before_it_finishes_their_split(rowferry, sqlite, postgresql):
    for side in (sqlite, postgresql):
        side.execute(USERS.format("TEXT NOT NULL"))
    sqlite.insert("t", [(1, "bob", 1), (2, "ann", 1)])
    postgresql.insert("t", [(1, "ann", 0), (2, "bob", 0)])
    rowferry.run(increment(sqlite.reader("t"), postgresql.writer("t", batchSize=1)), "--shard", "0/2")
    assert rows(postgresql, "t") == rows(sqlite, "t")


@pytest.mark.parametrize("rule", ["REPLACE", "/* why not */ ignore"])
@pytest.mark.parametrize("mode", ["append", "upsert", "replace", "increment"])
def test_a_conflict_clause_of_a_sqlite_target_hides_no_row(rowferry, sqlite, rule, mode):
    source = sqlite.another()
    make(source, "t", [(1, "a"), (2, "a")])
    sqlite.execute(f"CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT UNIQUE ON CONFLICT {rule})")
    if mode == "increment":
        result = rowferry.run(increment(source.reader("t"), sqlite.writer("t"), column="id"), expect=None)
    else:
        result = start_copy(rowferry, source, sqlite, "--mode", mode).wait()
    assert result.status != 0 and "UNIQUE" in result.stderr and (2, "a") not in rows(sqlite, "t")


def test_a_conflict_clause_of_a_sqlite_target_does_not_act_in_the_last_step_of_a_replace(rowferry, sqlite):
    source = sqlite.another()
    make(source, "t", [(2, "a")])
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT UNIQUE ON CONFLICT REPLACE)")
    sqlite.insert("t", [(1, "a")])
    assert "UNIQUE" in copy(rowferry, source, sqlite, "--mode", "replace", "--where", "id = 2", expect=1).stderr
    assert rows(sqlite, "t") == [(1, "a")]


def test_the_triggers_of_a_sqlite_target_keep_their_own_conflict_clauses(rowferry, sqlite):
    source = sqlite.another()
    make(source, "t", [(1, "a"), (2, "a")])
    sqlite.execute(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT DEFAULT 'on conflict replace')",
        "CREATE TABLE seen (v TEXT UNIQUE)",
        "CREATE TRIGGER note AFTER INSERT ON t BEGIN INSERT OR IGNORE INTO seen VALUES (new.v); END",
    )
    copy(rowferry, source, sqlite)
    assert rows(sqlite, "t") == [(1, "a"), (2, "a")] and rows(sqlite, "seen") == [("a",)]
