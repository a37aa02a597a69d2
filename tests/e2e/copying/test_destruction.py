"""Nothing is destroyed on a doubt: filtered reloads, a source that is the target, increments that empty, two runs."""

import json
import signal
import time

import pytest

from harness import job, step
from harness.waiting import wait_until

from .support import address, columns, copy, make, numbered, outcomes, rows, start_copy, tables

SERVERS = pytest.mark.parametrize("database", ["mariadb", "postgresql", "sqlite"], indirect=True)
DAYS = "CREATE TABLE t (id INTEGER {}, day DATE, v VARCHAR(20))"


@pytest.mark.parametrize("source_kind", ["mariadb", "postgresql", "sqlite"])
def test_replace_with_a_filter_keeps_the_rows_outside_it(rowferry, open_database, source_kind, database):
    source = open_database(source_kind)
    source.execute(DAYS.format("PRIMARY KEY"))
    source.insert("t", [(1, "2024-01-01", "old"), (2, "2024-01-02", "gone"), (3, "2024-01-01", "moves")])
    copy(rowferry, source, database)
    source.execute(
        "DELETE FROM t WHERE id < 3",
        "UPDATE t SET day = '2024-01-02' WHERE id = 3",
        "INSERT INTO t VALUES (4, '2024-01-02', 'new')",
    )
    copy(rowferry, source, database, "--where", "day >= '2024-01-02' and id between 0 and 9", "--mode", "replace")
    found = [(number, str(day), text) for number, day, text in rows(database, "t")]
    assert found == [(1, "2024-01-01", "old"), (3, "2024-01-02", "moves"), (4, "2024-01-02", "new")]
    assert tables(database) == ["t"]


def test_a_filter_that_could_mean_something_else_on_the_target_is_refused(rowferry, postgresql, mariadb):
    postgresql.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text, at timestamptz, n text)",
        "INSERT INTO t VALUES (1, 'eu', '2024-01-01 00:00+00', '1')",
    )
    mariadb.execute("CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9), at TIMESTAMP NULL, n INT)")
    before = [(2, "EU", None, 1)]
    mariadb.insert("t", before)
    for condition, cause in [
        ("v = 'eu'", "letter case"),
        ("at >= '2024-01-01'", "zone"),
        ("id in (select 1)", "select is no column"),
        ("id < extract(year from now())", "now is no column"),
        ("id / 2 = 1", "like columns"),
        ("n = '1'", "n is text in the source"),
    ]:
        source = address(postgresql, TimeZone="UTC")
        error = copy(rowferry, source, mariadb, "--where", condition, "--mode", "replace", expect=2).stderr
        assert cause in error and "--mode upsert" in error
    assert rows(mariadb, "t") == before


def test_a_filtered_replace_without_a_key_never_doubles_rows(rowferry, mariadb, postgresql):
    make(mariadb, "t", [(1, "eu"), (2, "us")], key="")
    for _ in range(2):
        copy(rowferry, mariadb, postgresql, "--where", "v = 'eu'", "--mode", "replace")
    assert rows(postgresql, "t") == [(1, "eu")]
    mariadb.insert("t", [(3, "EU")])
    result = copy(rowferry, mariadb, postgresql, "--where", "v = 'eu'", "--mode", "replace", expect=1)
    assert "do not pass it in the target" in result.stderr and rows(postgresql, "t") == [(1, "eu")]


def test_a_filter_deletes_no_row_that_only_trailing_spaces_put_inside_it(rowferry, mariadb, postgresql):
    content = [(1, "7"), (2, "7 "), (3, "8")]
    make(mariadb, "t", content)
    make(postgresql, "t", content)
    for source, target, condition in [(mariadb, postgresql, "v <> '7'"), (postgresql, mariadb, "v = '7'")]:
        error = copy(rowferry, source, target, "--where", condition, "--mode", "replace", expect=2).stderr
        assert "ends in a space" in error
        copy(rowferry, source, target, "--where", "v = '8'", "--mode", "replace")
        assert rows(target, "t") == content


@pytest.mark.parametrize(
    "source_kind, target_kind, kind, stale",
    [
        ("mariadb", "postgresql", "VARCHAR(9) COLLATE utf8mb4_general_ci", "EU"),
        ("mariadb", "postgresql", "VARCHAR(9) COLLATE utf8mb4_general_ci", "éu"),
        ("mariadb", "sqlite", "VARCHAR(9) COLLATE utf8mb4_bin", "eu "),
        ("sqlite", "postgresql", "TEXT COLLATE NOCASE", "Eu"),
        ("sqlite", "mariadb", "TEXT COLLATE NOCASE", "EU"),
    ],
)
def test_a_filtered_replace_leaves_no_stale_row_in_another_spelling(
    rowferry, open_database, source_kind, target_kind, kind, stale
):
    source, target = open_database(source_kind), open_database(target_kind)
    source.execute(f"CREATE TABLE t (id INTEGER PRIMARY KEY, v {kind})")
    exact = " COLLATE utf8mb4_bin" if target_kind == "mariadb" else ""
    target.execute(f"CREATE TABLE t (id INTEGER PRIMARY KEY, v VARCHAR(9){exact})")
    outside = [(number, f"华东{number}") for number in range(3, 300)] + [(300, "US")]
    source.insert("t", [(1, "eu"), (2, stale)])
    target.insert("t", [(2, stale), *outside])

    def replace(condition, expect=0):
        return copy(rowferry, source, target, "--where", condition, "--mode", "replace", expect=expect).stderr

    replace("v = 'eu'")
    source.execute("DELETE FROM t WHERE id = 2")
    for condition in ("v = 'eu'", "id > 0 and v in ('x', 'eu') or id = 0"):
        assert f"'{stale}'" in replace(condition, expect=1)
    replace("v = 'eu' and id < 2")
    assert rows(target, "t") == [(1, "eu"), (2, stale), *outside]
    replace(f"v in ('eu', '{stale}')")
    assert rows(target, "t") == [(1, "eu"), *outside]


@pytest.mark.parametrize("database", ["mariadb", "mysql8"], indirect=True)
@pytest.mark.parametrize("charset", ["latin1", "latin1 COLLATE latin1_german1_ci", "utf8mb3"])
def test_a_filtered_replace_passes_over_texts_that_the_source_cannot_hold(rowferry, database, sqlite, charset):
    database.execute(f"CREATE TABLE t (id INTEGER PRIMARY KEY, v VARCHAR(9) CHARSET {charset})")
    database.insert("t", [(1, "eu")])
    outside = [(2, "华东"), (3, "😀")]
    make(sqlite, "t", outside)
    words = ("--where", "v = 'eu'", "--mode", "replace")
    copy(rowferry, database, sqlite, *words)
    assert rows(sqlite, "t") == [(1, "eu"), *outside]
    sqlite.insert("t", [(4, "ÉU")])
    assert "'ÉU'" in copy(rowferry, database, sqlite, *words, expect=1).stderr


def test_a_negated_filter_leaves_no_stale_row_that_ends_in_a_space(rowferry, postgresql, mariadb):
    make(postgresql, "t", [(1, "7"), (2, "7 "), (3, "8")])
    make(mariadb, "t", [(1, "7"), (2, "7 ")])
    words = ("--where", "v <> '7'", "--mode", "replace")
    copy(rowferry, postgresql, mariadb, *words)
    postgresql.execute("DELETE FROM t WHERE id = 2")
    assert "a trailing space" in copy(rowferry, postgresql, mariadb, *words, expect=1).stderr
    assert rows(mariadb, "t") == [(1, "7"), (2, "7 "), (3, "8")]


def test_like_servers_take_a_filter_with_functions(rowferry, mariadb):
    target = mariadb.another()
    mariadb.execute(DAYS.format(""), "INSERT INTO t VALUES (1, '2023-05-05', 'a'), (2, '2024-05-05', 'b')")
    copy(rowferry, mariadb, target)
    mariadb.execute("UPDATE t SET v = 'new'")
    copy(rowferry, mariadb, target, "--where", "YEAR(`day`) = 2024 and v like 'n%' or v = 'b'", "--mode", "replace")
    assert target.query("SELECT id, v FROM t ORDER BY id") == [(1, "a"), (2, "new")]


def test_a_filtered_replace_of_files_is_refused(rowferry, sqlite):
    make(sqlite, "t", numbered(2))
    copy(rowferry, sqlite, "out/")
    assert (
        "outside --where" in copy(rowferry, sqlite, "out/", "--where", "id = 1", "--mode", "replace", expect=2).stderr
    )
    assert len((rowferry.folder / "out" / "t.csv").read_text().splitlines()) == 3


def respelt(database, folder):
    """Another URL of the same database."""
    if database.dialect != "sqlite":
        return database.url.replace("127.0.0.1", "localhost")
    (folder / "link.db").symlink_to(database.path)
    return f"jdbc:sqlite:{folder / 'link.db'}"


def test_a_job_never_empties_its_own_source(rowferry, database):
    make(database, "t", numbered(3))
    make(database, "other", [])
    database.execute("CREATE VIEW seen AS SELECT * FROM t")
    url = respelt(database, rowferry.folder)
    whole = {"mysql": f"`{database.name}`.t", "postgresql": 'public."t"', "sqlite": "main.T"}[database.dialect]
    empty = "DELETE FROM" if database.dialect == "sqlite" else "TRUNCATE TABLE"
    for reader, writer in [
        (database.reader("t"), database.writer("t", preSql=[f"{empty} @table"])),
        (database.reader("t"), database.writer(whole, url=url, preSql=[f"/* all */ {empty} @table;"])),
        (database.reader("t"), database.writer("other", preSql=["delete from t where 1 = 1"])),
        (database.reader("t"), database.writer("other", preSql=["DROP TABLE IF EXISTS t"])),
        (database.reader("t", where="id > 1"), database.writer("t", preSql=["DELETE FROM t WHERE id>1"])),
        (database.reader("t", where="id >= 2 and id < 3"), database.writer("t", preSql=["DELETE FROM t WHERE id=2"])),
        (
            database.reader(querySql="SELECT * FROM t WHERE id = 2"),
            database.writer("t", preSql=["DELETE FROM t WHERE id=2"]),
        ),
        (database.reader("t", ["id"]), database.writer("t", ["id"], swap=True)),
        (database.reader("seen"), database.writer("t", url=url, preSql=[f"{empty} t"])),
        (database.reader(querySql="SELECT a.* FROM t a WHERE id > 0"), database.writer("t", preSql=[f"{empty} t"])),
        (database.reader("t", where="id = 1"), database.writer(whole, url=url, swap=True)),
        (database.reader("seen", where="id = 1"), database.writer("t", swap=True)),
    ]:
        assert "the source is the target" in rowferry.run(job(reader, writer), expect=2).stderr
        assert rows(database, "t") == numbered(3)


def test_a_job_may_still_remake_a_part_of_a_table_from_the_rest(rowferry, database):
    make(database, "t", [(1, "a"), (11, "stale")])
    twin = database.another()
    make(twin, "t", numbered(5))
    reader = database.reader("t", ["id + 10", "v"], where="id < 10")
    rowferry.run(job(reader, database.writer("t", preSql=["DELETE FROM t WHERE id > 10"])))
    rowferry.run(job(database.reader("t"), twin.writer("t", preSql=["DELETE FROM t"])))
    assert rows(twin, "t") == [(1, "a"), (11, "a")]


def test_a_job_may_clear_out_its_source_before_reading_it(rowferry, mariadb):
    make(mariadb, "t", numbered(3))
    make(mariadb, "other", [])
    rowferry.run(job(mariadb.reader("t"), mariadb.writer("other", preSql=["DELETE FROM t WHERE id = 1"])))
    assert rows(mariadb, "other") == numbered(3)[1:]


def test_a_job_never_empties_a_partition_that_it_is_to_read(rowferry, mariadb):
    mariadb.execute("CREATE TABLE t (id INT) PARTITION BY HASH (id) PARTITIONS 2", "INSERT INTO t VALUES (1), (2)")
    document = job(mariadb.reader("t"), mariadb.writer("t", preSql=["ALTER TABLE t TRUNCATE PARTITION p0"]))
    assert "the source is the target" in rowferry.run(document, expect=2).stderr
    assert rows(mariadb, "t") == [(1,), (2,)]


def test_a_swap_rewrites_a_table_in_place_if_nothing_is_lost(rowferry, database):
    make(database, "t", numbered(3))
    database.execute("CREATE VIEW some_rows AS SELECT * FROM t WHERE id < 3")
    rowferry.run(job(database.reader("t", ["id", "upper(v)"]), database.writer("t", swap=True)))
    assert rows(database, "t") == numbered(3, "V")
    reader = database.reader("t", ["id", "lower(v)"], where="id = 1")
    rowferry.run(job(reader, database.writer("t", swap=True, swapWhere=True)))
    result = rowferry.run(job(database.reader("some_rows"), database.writer("t", swap=True)), expect=1)
    assert "only 2 of its 3 rows would come back" in result.stderr
    assert rows(database, "t") == [(1, "v1"), (2, "V2"), (3, "V3")]


def test_a_swap_in_place_takes_no_kind_of_value_for_a_change(rowferry, database):
    kinds = {
        "mysql": "TIMESTAMP(3) NULL, c FLOAT, d JSON, e BLOB, f VARCHAR(9) CHARSET latin1",
        "postgresql": "timestamptz, c real, d json, e bytea, f varchar(9)",
        "sqlite": "DATETIME, c REAL, d TEXT, e BLOB, f",
    }
    database.execute(
        f"CREATE TABLE t (a INTEGER, b {kinds[database.dialect]})",
        "INSERT INTO t VALUES (1, '2024-01-01 00:00:00.123', 0.1, '[1]', 'x', 'é'), (2, NULL, NULL, NULL, NULL, NULL)",
    )
    before = rows(database, "t")
    rowferry.run(job(database.reader("t", ["a + 1", *"bcdef"]), database.writer("t", swap=True)))
    assert rows(database, "t") == [(number + 1, *rest) for number, *rest in before]


def change_during_swap(rowferry, database, document, statement):
    """Starts the job, and runs the statement once the job has read the first row of t."""
    process = rowferry.start(document)
    wait_until(lambda: any(rows(database, name) for name in staging_tables(database)), "the staged rows")
    database.execute(statement)
    return process


def staging_tables(database):
    return [name for name in tables(database) if name.startswith("rowferry_stage_") and not name.endswith("_sum")]


def rewriting(database, reader, **options):
    document = job(reader, database.writer("t", swap=True, batchSize=1, **options))
    document["job"]["setting"]["speed"] = {"channel": 1, "record": 10}
    return document


@SERVERS
@pytest.mark.parametrize(
    "statement, left, query",
    [
        ("UPDATE t SET v = 'V1' WHERE id = 1", [(1, "V1")], False),
        ("DELETE FROM t WHERE id = 1", [], False),
        ("UPDATE t SET id = 0 WHERE id = 1", [(0, "v1")], True),
    ],
)
def test_a_swap_in_place_undoes_no_change_of_others(rowferry, database, statement, left, query):
    make(database, "t", numbered(15))
    reader = (
        database.reader(querySql="SELECT id, upper(v) FROM t") if query else database.reader("t", ["id", "upper(v)"])
    )
    result = change_during_swap(rowferry, database, rewriting(database, reader), statement).wait().expect(1)
    assert "changed while the job ran" in result.stderr
    assert rows(database, "t") == left + numbered(15)[1:] and tables(database) == ["t"]


@SERVERS
def test_a_swap_in_place_lets_others_change_the_rows_outside_its_filter(rowferry, database):
    make(database, "t", numbered(16))
    document = rewriting(database, database.reader("t", ["id", "upper(v)"], where="id < 16"), swapWhere=True)
    change_during_swap(rowferry, database, document, "UPDATE t SET v = 'new' WHERE id = 16").wait().expect(0)
    assert rows(database, "t") == [*numbered(15, "V"), (16, "new")] and tables(database) == ["t"]


@SERVERS
@pytest.mark.parametrize("text, status", [("v1", 0), ("new", 1)])
def test_a_resumed_swap_in_place_knows_the_rows_that_it_began_with(rowferry, database, text, status):
    make(database, "t", numbered(15))
    document = rewriting(database, database.reader("t", ["id", "upper(v)"]))
    document["job"]["name"] = "rewrite"
    document["job"]["setting"]["resume"] = True
    change_during_swap(rowferry, database, document, f"UPDATE t SET v = '{text}' WHERE id = 1").kill()
    rowferry.run(document, expect=status)
    assert rows(database, "t") == ([(1, text), *numbered(15)[1:]] if status else numbered(15, "V"))


def test_a_failed_swap_in_place_is_resumed_where_new_tables_have_no_transactions(rowferry, mariadb):
    make(mariadb, "t", numbered(3))
    mariadb.execute("CREATE TRIGGER closed BEFORE INSERT ON t FOR EACH ROW SIGNAL SQLSTATE '45000'")
    writer = mariadb.writer("t", swap=True, session=["SET default_storage_engine = MyISAM"])
    document = job(mariadb.reader("t", ["id", "upper(v)"]), writer)
    document["job"]["name"] = "rewrite"
    assert "keeps its old rows" in rowferry.run(document, "--resume", expect=1).stderr
    mariadb.execute("DROP TRIGGER closed")
    rowferry.run(document, "--resume")
    assert rows(mariadb, "t") == numbered(3, "V")


def test_a_copy_is_not_its_own_target_by_another_route(rowferry, postgresql, proxy):
    make(postgresql, "t", numbered(2), key="")
    detour = address(postgresql, port=proxy(postgresql).port)
    for words in [("--mode", "append"), ("--mode", "replace", "--where", "id = 1")]:
        assert "the source is the target" in copy(rowferry, postgresql, detour, *words, expect=2).stderr
    result = copy(rowferry, postgresql, postgresql, "--to", "public.@table", "--mode", "append", expect=2)
    assert "the source is the target" in result.stderr and rows(postgresql, "t") == numbered(2)


def test_a_copy_never_replaces_a_file_that_it_reads(rowferry):
    (rowferry.folder / "in").mkdir()
    (rowferry.folder / "link").symlink_to("in")
    text = "id;v\n1;a\n"
    for name in ("t.csv", "u.csv"):
        (rowferry.folder / "in" / name).write_text(text)
    for source, target, *words in [
        ("in/t.csv", "in/"),
        ("in", "link/", "--format", "csv"),
        ("in/*.csv", "./in/u.csv"),
        ("link/t.csv", "in/", "--to", "t"),
    ]:
        assert (
            "the source is the target" in copy(rowferry, source, target, *words, "--mode", "replace", expect=2).stderr
        )
    assert {path.read_text() for path in (rowferry.folder / "in").iterdir()} == {text}
    copy(rowferry, "in/t.csv", "in/", "--to", "v", "--mode", "replace")


def increment(reader, writer, **more):
    document = job(reader, writer, incremental={"column": "id", "overlap": "0", **more})
    document["job"]["name"] = "step"
    return document


@SERVERS
def test_an_increment_does_not_empty_its_target_unless_that_is_a_staging_area(rowferry, sqlite, database):
    source = sqlite.another()
    make(source, "s", numbered(2))
    make(database, "t", [(0, "old")])
    for statement in ["DELETE FROM t", "delete from @table where 1=1", "DELETE FROM x WHERE 1 = 0; TRUNCATE t"]:
        document = increment(source.reader("s"), database.writer("t", preSql=[statement]))
        assert "incremental.staging" in rowferry.run(document, expect=2).stderr
        assert "preSql[0]" in rowferry.command("check", rowferry.write_job(document), expect=2).output
    assert rows(database, "t") == [(0, "old")]
    staged = increment(source.reader("s"), database.writer("t", preSql=["DELETE FROM t"]), staging=True)
    rowferry.run(staged)
    source.insert("s", [(3, "v3")])
    rowferry.run(staged)
    assert (3, "v3") in rows(database, "t") and (1, "v1") not in rows(database, "t")


def test_an_increment_may_delete_some_rows(rowferry, sqlite):
    make(sqlite, "s", numbered(2))
    make(sqlite, "t", [(-1, "expired"), (0, "kept")])
    rowferry.run(increment(sqlite.reader("s"), sqlite.writer("t", preSql=["DELETE FROM t WHERE id < 0"])))
    assert rows(sqlite, "t") == [(0, "kept"), *numbered(2)]


@pytest.mark.parametrize("name, mode", [("txtfilewriter", "truncate"), ("hdfswriter", "overwrite")])
def test_an_increment_does_not_remove_the_files_of_the_one_before(rowferry, sqlite, name, mode):
    make(sqlite, "s", numbered(2))
    out = rowferry.folder / "out"
    more = {"defaultFS": "file:///", "fileType": "text", "fieldDelimiter": ","} if name == "hdfswriter" else {}
    writer = step(name, path=str(out), fileName="t", writeMode=mode, **more)
    assert "incremental.staging" in rowferry.run(increment(sqlite.reader("s"), writer), expect=2).stderr
    assert not out.exists()
    assert rowferry.run(increment(sqlite.reader("s"), writer, staging=True)).counts["written"] == 2


@SERVERS
def test_a_file_alters_no_table_unasked(rowferry, database):
    database.execute("CREATE TABLE people (id INTEGER, phone VARCHAR(20))")
    (rowferry.folder / "people.csv").write_text("id,phnoe\n1,555-1\n")
    error = copy(rowferry, "people.csv", database, expect=2).stderr
    assert "no column phnoe (did you mean phone?)" in error and "--add-columns" in error
    assert list(columns(database, "people")) == ["id", "phone"] and rows(database, "people") == []
    copy(rowferry, "people.csv", database, "--add-columns")
    assert rows(database, "people") == [(1, None, "555-1")]


def slowly(document):
    """So that a second run meets the first."""
    document["job"]["setting"]["speed"] = {"channel": 1, "record": 10}
    return document


@pytest.mark.parametrize("mode", [[], ["--mode", "append"], ["--mode", "replace"]], ids=["empty", "append", "replace"])
def test_the_same_copy_twice_at_once(rowferry, sqlite, database, mode):
    source = sqlite.another()
    make(source, "t", numbered(300), key="")
    make(database, "t", [], key="")
    login = address(database, login=database.user)
    env = {"ROWFERRY_TARGET_PASSWORD": database.password}
    printed = json.loads(copy(rowferry, source, login, *mode, "--print-job", env=env).stdout)
    first = rowferry.start(slowly(printed), env=env)
    first.wait_for_output("1 split")
    assert "another run is loading" in copy(rowferry, source, database, *mode, expect=4).stderr
    first.kill()
    database.execute("DELETE FROM t")
    copy(rowferry, source, database, *mode)
    assert rows(database, "t") == numbered(300)


@pytest.mark.parametrize("mode", [[], ["--mode", "append"], ["--mode", "replace"]], ids=["new", "append", "replace"])
def test_the_same_copy_to_files_twice_at_once(rowferry, sqlite, mode):
    make(sqlite, "t", numbered(300))
    first = rowferry.start(slowly(json.loads(copy(rowferry, sqlite, "out/", *mode, "--print-job").stdout)))
    wait_until(lambda: any((rowferry.folder / "out").glob(".*.tmp")))
    assert "another run is writing" in copy(rowferry, sqlite, "./out/", *mode, expect=4).stderr
    copy(rowferry, sqlite, "out/", *mode, "--to", "u")
    copy(rowferry, sqlite, "out/", "--mode", "append", "--where", "id = 1", "--to", "v")
    first.kill()
    copy(rowferry, sqlite, "out/", *mode)
    assert sorted(path.name[0] for path in (rowferry.folder / "out").iterdir()) == ["t", "u", "v"]


def test_a_job_that_truncates_files_keeps_a_second_run_out_until_its_end(rowferry, sqlite):
    make(sqlite, "few", numbered(1))
    make(sqlite, "many", numbered(300))

    def write(table, mode):
        return job(sqlite.reader(table), step("txtfilewriter", path="out", fileName="t", writeMode=mode))

    document = write("many", "append")
    document["job"]["content"][:0] = write("few", "truncate")["job"]["content"] * 2
    first = rowferry.start(slowly(json.loads(json.dumps(document))))
    wait_until(lambda: first.stderr.count("1 split") == 3)
    assert "another run is writing" in rowferry.run(document, expect=4).stderr
    rowferry.run(write("many", "append"))
    first.kill()


@pytest.mark.parametrize(
    "kind, odbc", [("mariadb", False), ("postgresql", False), ("sqlite", False), ("mariadb", True)]
)
def test_the_same_truncating_job_twice_at_once(rowferry, sqlite, open_database, kind, odbc):
    target = open_database(kind, odbc=odbc)
    make(sqlite, "s", numbered(300))
    make(target, "t", [], key="")

    def reload(statement):
        return job(sqlite.reader("s"), target.writer("t", preSql=[statement]))

    for statement, beside in [("DELETE FROM t", 4), ("DELETE FROM t WHERE id < 1000", 0)]:
        first = rowferry.start(slowly(reload(statement)))
        first.wait_for_output("1 split")
        assert "another run is loading" in rowferry.run(reload(statement), expect=4).stderr
        rowferry.run(reload(statement.replace("1000", "999").lower()), expect=beside)
        first.signal(signal.SIGTERM)
        first.wait()


@SERVERS
def test_a_job_of_several_entries_keeps_a_second_run_out_until_its_end(rowferry, sqlite, database):
    source = sqlite.another()
    make(source, "few", numbered(1))
    make(source, "many", numbered(300))
    make(database, "t", [], key="")
    emptying = job(source.reader("few"), database.writer("t", preSql=["DELETE FROM t"]))
    document = job(source.reader("many"), database.writer("t"))
    document["job"]["content"][:0] = emptying["job"]["content"] * 2
    first = rowferry.start(slowly(json.loads(json.dumps(document))))
    wait_until(lambda: first.stderr.count("1 split") == 3)
    assert "another run is loading" in rowferry.run(document, expect=4).stderr
    first.kill()
    rowferry.run(document)
    assert len(rows(database, "t")) == 301


def test_a_copy_that_appends_does_not_outwait_its_twin(rowferry, sqlite, postgresql):
    make(sqlite, "t", numbered(300), key="")
    make(postgresql, "t", [], key="")
    printed = copy(rowferry, sqlite, postgresql, "--mode", "append", "--print-job").stdout
    first = rowferry.start(slowly(json.loads(printed)), env={"ROWFERRY_TARGET_PASSWORD": postgresql.password})
    first.wait_for_output("1 split")
    second = start_copy(rowferry, sqlite, postgresql, "--mode", "append")
    waiting = (
        "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database "
        "WHERE locktype = 'advisory' AND NOT granted AND datname = current_database()"
    )
    wait_until(lambda: not second.running or postgresql.value(waiting))
    time.sleep(0.3)
    first.kill()
    second.wait().expect(4)


def test_different_copies_may_append_to_one_table_at_once(rowferry, sqlite, postgresql):
    make(sqlite, "t", numbered(300), key="")
    make(postgresql, "t", [], key="")
    env = {"ROWFERRY_TARGET_PASSWORD": postgresql.password}
    printed = copy(rowferry, sqlite, postgresql, "--mode", "append", "--print-job").stdout
    first = rowferry.start(slowly(json.loads(printed)), env=env)
    first.wait_for_output("1 split")
    copy(rowferry, sqlite, postgresql, "--mode", "append", "--where", "id = 1")
    first.kill()


@pytest.mark.parametrize("count", [450, pytest.param(5000, marks=pytest.mark.long)])
def test_replacing_many_tables_takes_a_bounded_number_of_locks(rowferry, sqlite, postgresql, count):
    sqlite.execute("BEGIN")
    for number in range(count):
        sqlite.execute(
            f"CREATE TABLE t{number} (id INTEGER PRIMARY KEY, v TEXT)", f"INSERT INTO t{number} VALUES (1, 'new')"
        )
        postgresql.execute(
            f"CREATE TABLE t{number} (id int PRIMARY KEY, v text); INSERT INTO t{number} VALUES (2, 'old')"
        )
    sqlite.execute("COMMIT")
    room = postgresql.value(
        "SELECT current_setting('max_locks_per_transaction')::int * current_setting('max_connections')::int"
    )
    process = start_copy(rowferry, sqlite, postgresql, "--mode", "replace")
    seen = []

    def has_ended():
        seen.append(
            postgresql.query(
                "SELECT count(DISTINCT (relation, objid)), count(*) FILTER (WHERE locktype = 'advisory') FROM pg_locks "
                "WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())"
            )[0]
        )
        return not process.running

    wait_until(has_ended, seconds=1200)
    assert set(outcomes(process.wait().expect(0)).values()) == {1}
    assert max(locks for locks, _ in seen) < room / 3 and 0 < max(advisory for _, advisory in seen) <= 64
    assert [rows(postgresql, f"t{number}") for number in (0, count // 2, count - 1)] == [[(1, "new")]] * 3
    assert len(tables(postgresql)) == count


def test_a_login_that_has_one_connection_can_take_a_copy(rowferry, sqlite, postgresql):
    user = f"single_{postgresql.name}"
    postgresql.execute(
        f"CREATE USER {user} PASSWORD 'other-secret' CONNECTION LIMIT 1", f"GRANT CREATE ON SCHEMA public TO {user}"
    )
    make(sqlite, "t", numbered(3))
    copy(rowferry, sqlite, address(postgresql, f"{user}:other-secret"))
    assert rows(postgresql, "t") == numbered(3)
