"""Columns, conditions, queries and shards, and the checks that come before the first write."""

import pytest

from harness import job

from .support import NULL_TEXT, SERVERS, both_paths, export, given, ids, numbered, on, rows


@both_paths
def test_columns_may_be_expressions_and_constants(rowferry, database, fast):
    numbered(database, "s", 5)
    columns = ["id", "1", "'text'", "null", "2.3", "upper(v) as loud", "id * 2"]
    reader = database.reader("s", columns, where=" id = 2 or v like '%?%'；", fastPath=fast)
    assert export(rowferry, reader) == [["2", "1", "text", NULL_TEXT, "2.3", "ROW", "4"]]


@both_paths
def test_each_query_is_sent_as_it_is(rowferry, database, fast):
    numbered(database, "s", 5)
    queries = [
        "SELECT id, v FROM s WHERE id = 1;",
        "WITH w AS (SELECT max(id) AS m FROM s) SELECT m, 'a;b' FROM w -- the last",
        "/* twins */ SELECT a.id, b.id FROM s a JOIN s b ON b.id = a.id + 1 ORDER BY a.id DESC LIMIT 1",
        "SELECT id, v FROM s WHERE id < 0",
    ]
    found = export(rowferry, database.reader(querySql=queries, fastPath=fast), channels=2)
    assert sorted(found) == [["1", "row"], ["4", "5"], ["5", "a;b"]]


def test_a_table_may_be_a_view_or_a_subquery(rowferry, database):
    numbered(database, "s", 3)
    database.execute("CREATE VIEW w AS SELECT id FROM s WHERE id = 1")
    reader = database.reader(["w", "(SELECT id FROM s WHERE id > 1) x"], "id", splitPk="id")
    assert sorted(export(rowferry, reader, channels=4)) == [["1"], ["2"], ["3"]]


def test_excluded_columns_are_left_out(rowferry, database):
    numbered(database, "s", 1)
    assert export(rowferry, database.reader("s", excludeColumn=["V"])) == [["1"]]


def make_shards(database, names, first):
    for number, name in enumerate(names, first):
        numbered(database, name)
        database.insert(name, [(number * 10 + n, name) for n in range(3)])


@pytest.mark.threads
def test_shards_on_several_connections_go_into_one_table(rowferry, database):
    second, target = database.another(), database.another()
    make_shards(database, ["t_08", "t_09", "t_10", "extra"], 0)
    make_shards(second, ["t_1_x", "t_2_x"], 4)
    numbered(target, "t")
    reader = database.reader("t_[08-10], extra", splitPk="id")
    reader["parameter"]["connection"] += second.reader("t_[2-1]_x")["parameter"]["connection"]
    rowferry.run(job(reader, target.writer("t"), channels=8))
    assert ids(target, "t") == [shard * 10 + n for shard in range(6) for n in range(3)]


def test_each_shard_may_have_a_target_of_its_own(rowferry, database):
    target = database.another()
    make_shards(database, ["s_0", "s_1", "s_2"], 0)
    make_shards(target, ["t_0", "t_1", "t_2"], 5)
    writer = target.writer("t_[0-2]", preSql=["DELETE FROM @table"], postSql=["DELETE FROM @table WHERE id % 10 = 2"])
    rowferry.run(job(database.reader("s_[0-2]"), writer, channels=2))
    assert [ids(target, f"t_{n}") for n in range(3)] == [[0, 1], [10, 11], [20, 21]]

    result = rowferry.run(job(database.reader("s_[0-1]"), writer), expect=2)
    assert "writer.parameter" in result.stderr
    assert ids(target, "t_0") == [0, 1]


def test_no_target_gets_its_post_sql_when_another_fails(rowferry, database):
    target = database.another()
    make_shards(database, ["s_0", "s_1"], 0)
    make_shards(target, ["t_0"], 5)
    make_shards(target, ["t_1"], 1)
    writer = target.writer("t_[0-1]", postSql=["DELETE FROM @table"])
    rowferry.run(job(database.reader("s_[0-1]"), writer, errorLimit={"record": 0}), expect=1)
    assert ids(target, "t_0") == [0, 1, 2, 50, 51, 52]


@on(*SERVERS)
def test_shards_may_differ_in_their_types(rowferry, database):
    database.execute("CREATE TABLE s_0 (n INTEGER)", "CREATE TABLE s_1 (n DECIMAL(20,2))")
    database.execute("INSERT INTO s_0 VALUES (1)", "INSERT INTO s_1 VALUES (123456789012345678.91)")
    assert sorted(export(rowferry, database.reader("s_[0-1]"))) == [["1"], ["123456789012345678.91"]]


def test_a_wrong_job_touches_nothing(rowferry, database):
    numbered(database, "s", 3)
    numbered(database, "t", 2)
    database.execute("CREATE TABLE wide (id INTEGER, v VARCHAR(9), added INTEGER)")

    def writer(table="t", column="*", **options):
        return database.writer(table, column, preSql=["DELETE FROM t"], **options)

    mistakes = [
        (database.reader("nowhere"), writer(), "nowhere"),
        (database.reader(["s", "nowhere"]), writer(), "nowhere"),
        (database.reader("s", ["id", "nothing_here"]), writer(), "nothing_here"),
        (database.reader("s", where="id >"), writer(), "reader.parameter"),
        (database.reader("s", splitPk="nothing_here"), writer(), "nothing_here"),
        (database.reader(querySql=["SELECT * FROM s", "SELEC 1, 2"]), writer(), "SELEC"),
        (database.reader("wide"), writer(), "3 columns"),
        (database.reader(["s", "wide"]), writer(), "3 columns"),
        (database.reader("s"), writer(column=["id", "nothing_here"]), "nothing_here"),
        (database.reader("s"), writer(column=["id", "ID"]), "column"),
        (database.reader("s"), writer(writeMode="merge"), "writeMode"),
        (database.reader("s", ["id", "v AS other"]), writer(matchColumns="name"), "other"),
        (database.reader("s"), writer(batchSize=0), "batchSize"),
    ]
    if database.dialect != "mysql":  # There DataX ignores the list, so a wrong one gets only a warning.
        mistakes.append((database.reader("s"), writer(writeMode="update (nothing_here)"), "nothing_here"))
    for reader, target, cause in mistakes:
        result = rowferry.run(job(reader, target, channels=4), expect=2)
        assert cause in result.stderr
        assert ids(database, "t") == [1, 2], result.stderr


def test_a_query_that_fails_only_when_it_runs_is_found_before_pre_sql(rowferry, database):
    numbered(database, "s", 3)
    numbered(database, "t", 2)
    fault = "abs(-9223372036854775807 - id)" if database.kind == "sqlite" else "(SELECT id FROM s)"
    reader = database.reader(querySql=f"SELECT id, {fault} FROM s")
    assert rowferry.run(job(reader, database.writer("t", preSql=["DELETE FROM t"])), expect=None).status in (1, 2)
    assert ids(database, "t") == [1, 2]


def test_a_missing_target_is_named(rowferry, database):
    assert "nowhere" in rowferry.run(job(given(rowferry, [(1,)]), database.writer("nowhere")), expect=2).stderr


def test_a_dry_run_changes_nothing(rowferry, database):
    numbered(database, "s", 3)
    numbered(database, "t", 1)
    writer = database.writer("t", preSql=["DELETE FROM t"], postSql=["DELETE FROM t"])
    rowferry.run(job(database.reader("s"), writer, dryRun=True))
    rowferry.run(job(database.reader("nowhere"), writer), "--dry-run", expect=2)
    assert ids(database, "t") == [1]


def test_columns_whose_order_has_drifted_go_by_position_only_if_the_job_says_so(rowferry, database):
    database.execute("CREATE TABLE s (id INTEGER, city TEXT, name TEXT)", "INSERT INTO s VALUES (1, '杭州', 'Li')")
    database.execute("CREATE TABLE t (id INTEGER, name TEXT, city TEXT)")
    assert "matchColumns" in rowferry.run(job(database.reader("s"), database.writer("t")), expect=2).stderr
    result = rowferry.run(job(database.reader("s"), database.writer("t", matchColumns="position")))
    assert database.query("SELECT name, city FROM t") == [("杭州", "Li")]
    assert any("city" in line and "name" in line for line in result.stderr.splitlines())

    rowferry.run(job(database.reader("s"), database.writer("t", matchColumns="name", preSql=["DELETE FROM t"])))
    assert database.query("SELECT name, city FROM t") == [("Li", "杭州")]


def test_a_missing_sqlite_source_is_not_created(rowferry, sqlite):
    sqlite.path.unlink()
    numbered(target := sqlite.another(), "t", 1)
    result = rowferry.run(job(sqlite.reader("s"), target.writer("t", preSql=["DELETE FROM t"])), expect=None)
    assert result.status in (1, 2) and sqlite.path.name in result.stderr
    assert not sqlite.path.exists()
    assert rows(target, "t") == [(1, "row")]
