"""`copy` into Hudi: a table for each source table, in every mode."""

import itertools
import json
import shutil

import pytest

from copying.support import address, copy, make, numbered, rows
from harness import job, step
from hudi.conftest import at_step, spark, spark_servers, with_spark  # noqa: F401
from hudi.support import Table, ordered, row

from .support import data_files, errors, verify

LAKE = ("lake/@table/", "--format", "hudi")
BY_DAY = (*LAKE, "--partition-by", "dt")
KINDS = pytest.mark.parametrize("kind", ["cow", "mor"])


@pytest.fixture
def shop(sqlite):
    sqlite.execute(
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, dt DATE, total INTEGER)",
        "CREATE TABLE names (lang TEXT NOT NULL, id INTEGER NOT NULL, name TEXT, PRIMARY KEY (id, lang))",
    )
    sqlite.insert("orders", [(n, f"2024-01-0{n % 3 + 1}", n) for n in range(1, 7)])
    sqlite.insert("names", [("en", 1, "one"), ("de", 1, "eins")])
    return sqlite


def table(rowferry, name):
    return Table(rowferry, name=f"lake/{name}")


def totals(rowferry):
    return sorted((row["id"], row["total"]) for row in table(rowferry, "orders").read())


def properties(rowferry, name):
    return (rowferry.folder / "lake" / name / ".hoodie/hoodie.properties").read_text()


@KINDS
def test_each_table_has_its_own_key(rowferry, shop, kind):
    shop.execute("CREATE TABLE log (id INTEGER, line TEXT)", "INSERT INTO log VALUES (1, 'a')")
    result = copy(rowferry, shop, *BY_DAY, "--table-type", kind, expect=1)
    assert list(errors(result)) == ["log"] and "--key" in errors(result)["log"]
    assert "recordkey.fields=id,lang" in properties(rowferry, "names")
    assert ("MERGE_ON_READ" in properties(rowferry, "orders")) == (kind == "mor")
    assert (rowferry.folder / "lake/orders/dt=2024-01-01").is_dir() and not (rowferry.folder / "lake/log").exists()
    copy(rowferry, shop, *BY_DAY, "--exclude", "names", "--key", "id", "--mode", "replace")
    shop.execute("UPDATE orders SET dt = '2024-02-02', total = 0 WHERE id = 1")
    verify(rowferry, shop, *BY_DAY, "--exclude", "log", expect=5)
    copy(rowferry, shop, *BY_DAY, "--mode", "upsert", "--key", "id")
    assert totals(rowferry) == [(1, 0), *((n, n) for n in range(2, 7))] and len(table(rowferry, "names").read()) == 2
    verify(rowferry, shop, *BY_DAY)


def test_a_path_that_is_a_table_is_the_target_in_every_mode(rowferry, shop):
    target = (shop, "lake/orders", "--table", "orders")
    copy(rowferry, *target, "--format", "hudi", "--partition-by", "dt")
    assert "has rows already" in copy(rowferry, *target, expect=1).stderr
    assert "is in the table already" in copy(rowferry, *target, "--mode", "append", expect=1).stderr
    assert "different columns" in copy(rowferry, shop, "lake/orders/", "--mode", "replace", expect=2).stderr
    assert "has rows already" in copy(rowferry, shop, "lake/@table/", "--table", "orders", expect=1).stderr
    shop.execute("INSERT INTO orders VALUES (7, '2024-01-09', 7)")
    copy(rowferry, *target, "--mode", "append", "--where", "id = 7", "--resume")
    verify(rowferry, *target)
    shop.execute("UPDATE orders SET total = -total")
    copy(rowferry, *target, "--mode", "upsert")
    verify(rowferry, *target)
    shop.execute("DELETE FROM orders WHERE id > 2")
    copy(rowferry, *target, "--mode", "replace")
    assert totals(rowferry) == [(1, -1), (2, -2)]
    assert copy(rowferry, *target, "--incremental", "id").counts["read"] == 2
    shop.execute("INSERT INTO orders VALUES (8, NULL, 8)")
    copy(rowferry, *target, "--incremental", "id")
    verify(rowferry, *target)
    table(rowferry, "orders").assert_tidy()


@KINDS
def test_a_filter_replaces_just_its_partitions(rowferry, shop, kind):
    arguments = (shop, *BY_DAY, "--table", "orders", "--table-type", kind, "--mode", "replace")
    copy(rowferry, *arguments)
    shop.execute("UPDATE orders SET total = 0", "DELETE FROM orders WHERE dt = '2024-01-02' OR id = 2")
    before = data_files(rowferry.folder / "lake")
    assert "id is no partition column" in copy(rowferry, *arguments, "--where", "id > 3", expect=2).stderr
    assert data_files(rowferry.folder / "lake") == before
    copy(rowferry, *arguments, "--where", "dt >= '2024-01-02'")
    assert totals(rowferry) == [(3, 3), (5, 0), (6, 6)]


def test_replaced_files_are_cleaned_away(rowferry, shop):
    writer = step("hudiwriter", tablePath="lake/orders", writeOption="replace", partitionBy="dt", keepCommits=2)
    for _ in range(36):
        rowferry.run(job(shop.reader("orders"), writer))
    orders = table(rowferry, "orders")
    assert len(orders.files(r"\.parquet$")) <= 12 and len(orders.commits) < 32 and len(orders.read()) == 6


def test_a_failing_table_holds_back_no_other(rowferry, shop):
    make(shop, "users", numbered(2))
    arguments = (shop, *LAKE, "--incremental", "id", "--mode", "append")
    copy(rowferry, *arguments)
    shop.execute("INSERT INTO orders VALUES (7, NULL, 7)", "INSERT INTO users VALUES (3, 'new')")
    obstacle = rowferry.folder / "lake/orders/.hoodie/.temp"
    shutil.rmtree(obstacle, ignore_errors=True)
    obstacle.write_text("")
    assert list(errors(copy(rowferry, *arguments, expect=1))) == ["orders"]
    assert len(totals(rowferry)) == 6 and len(table(rowferry, "users").read()) == 3
    obstacle.unlink()
    assert copy(rowferry, *arguments).counts == {"read": 1, "written": 1}
    commits = table(rowferry, "users").commits
    assert copy(rowferry, *arguments).counts == {} and table(rowferry, "users").commits == commits
    shutil.rmtree(rowferry.folder / "lake/users")
    assert copy(rowferry, *arguments).counts == {"read": 3, "written": 3}
    verify(rowferry, shop, *LAKE)


def test_a_reset_outranks_the_cursors_in_the_tables(rowferry, shop):
    arguments = (shop, *LAKE, "--incremental", "id", "--table", "orders")
    copy(rowferry, *arguments)
    path = rowferry.write_job(rowferry.command("copy", address(shop), *arguments[1:], "--print-job").stdout)
    (shown,) = json.loads(rowferry.command("state", "show", path, "--json").stdout)
    assert [item["table"] for item in shown["cursors"]] == ["orders"]
    rowferry.command("state", "reset", path, "--to", "5")
    assert 1 <= copy(rowferry, *arguments).counts["read"] <= 2
    rowferry.command("state", "reset", path)
    assert copy(rowferry, *arguments).counts["read"] == 6


@pytest.mark.parametrize(
    "flags", [("--incremental", "id", "--mode", "append"), ("--resume",), ("--mode", "replace")], ids=" ".join
)
@pytest.mark.parametrize("stride", [5, pytest.param(1, marks=pytest.mark.long)])
def test_a_killed_run_neither_loses_nor_doubles_a_row(rowferry, shop, at_step, flags, stride):  # noqa: F811
    arguments = (*LAKE, "--channels", "1", *flags)
    for number in itertools.count(1, stride):
        shutil.rmtree(rowferry.folder / "lake", ignore_errors=True)
        if "replace" in flags:
            copy(rowferry, shop, *arguments)
        killed = rowferry.spawn([rowferry.binary, "copy", address(shop), *arguments], env=at_step(number))
        if killed.popen.wait() == 0:
            break
        finished = flags == ("--resume",) and not list((rowferry.folder / "lake").glob("*.state"))
        if not (finished and (rowferry.folder / "lake/orders").exists()):
            copy(rowferry, shop, *arguments)
        verify(rowferry, shop, *LAKE)
    assert number > 15


@pytest.mark.parametrize("own_key", [True, False])
def test_a_repair_writes_the_rows_that_differ(rowferry, shop, own_key):
    writer = step("hudiwriter", tablePath="lake/orders", writeOption="insert", primaryKey="id", partitionBy="dt")
    document = job(shop.reader("orders"), writer)
    sides = (address(shop), *BY_DAY) if own_key else (rowferry.write_job(document),)
    rowferry.command("copy" if own_key else "run", *sides)
    shop.execute("DELETE FROM orders WHERE id = 1", "INSERT INTO orders VALUES (9, '2024-01-01', 9)")
    shop.execute("UPDATE orders SET dt = '2024-03-03' WHERE id = 2", "DELETE FROM names WHERE lang = 'de'")
    rowferry.command("verify", *sides, "--repair")
    rowferry.command("verify", *sides)
    assert totals(rowferry) == [(n, n) for n in (2, 3, 4, 5, 6, 9)]


def test_a_row_without_a_key_is_rejected(rowferry, sqlite):
    make(sqlite, "t", [(1, "a"), (None, "b"), (1, "c")], key="")
    arguments = (sqlite, *LAKE, "--mode", "upsert", "--key", "id")
    assert "written" not in copy(rowferry, *arguments, "--error-limit", "0", expect=1).counts
    assert copy(rowferry, *arguments, "--error-limit", "1").counts == {"read": 3, "written": 2, "rejected": 1}
    back = sqlite.another()
    copy(rowferry, "lake/t", back)
    assert rows(back, "t") == [(1, "c")]


@with_spark(short=True)
def test_spark_reads_and_writes_a_table_that_was_replaced(rowferry, shop, spark):  # noqa: F811
    arguments = (shop, *BY_DAY, "--table", "orders", "--table-type", "mor")
    copy(rowferry, *arguments)
    shop.execute("UPDATE orders SET total = 0")
    copy(rowferry, *arguments, "--mode", "upsert")
    shop.execute("DELETE FROM orders WHERE dt = '2024-01-02' OR id = 2")
    shop.execute("UPDATE orders SET dt = '2024-01-03' WHERE id = 3")  # It leaves a partition that stays.
    copy(rowferry, *arguments, "--mode", "replace", "--where", "dt > '2024-01-01'")
    orders = table(rowferry, "orders")
    wanted = [{"id": number, "dt": day, "total": 0} for number, day, _ in rows(shop, "orders")]
    assert ordered(spark.read(orders.uri)) == ordered(wanted)
    spark.query(f"CREATE TABLE replaced USING hudi LOCATION '{orders.uri}'")
    spark.query("SET hoodie.metadata.enable=false")
    spark.query("SET hoodie.write.table.version=6")
    spark.query("SET hoodie.write.auto.upgrade=false")
    spark.query("UPDATE replaced SET total = 1 WHERE id = 5")
    spark.query("DROP TABLE replaced")
    assert totals(rowferry) == [(3, 0), (5, 1), (6, 0)]


def test_verify_takes_wall_clock_times_in_the_zone_of_the_copy(rowferry, mariadb):
    mariadb.execute("CREATE TABLE t (id INT PRIMARY KEY, at DATETIME)", "INSERT INTO t VALUES (1, '2024-01-01')")
    copy(rowferry, mariadb, *LAKE)
    verify(rowferry, mariadb, *LAKE)


@pytest.mark.parametrize("path", ["lake/@table", "lake/ods_@table_v1/data/"])
def test_a_lake_of_hudi_tables_needs_no_format(rowferry, shop, path):
    copy(rowferry, shop, path, "--format", "hudi", "--table", "orders")
    shop.execute("UPDATE orders SET total = 0")
    copy(rowferry, shop, path, "--mode", "upsert")
    verify(rowferry, shop, path, "--format", "hudi")
    make(shop, "plain", numbered(2))
    copy(rowferry, shop, path, "--format", "csv", "--table", "plain")
    assert "--format hudi" in copy(rowferry, shop, path, "--table", "orders", expect=2).stderr
    refusal = copy(rowferry, shop, path, "--format", "hudi", "--table", "plain", "--mode", "replace", expect=2).stderr
    assert "plain.csv" in refusal


def test_a_lake_is_copied_back_with_the_keys_that_hold(rowferry, shop):
    copy(rowferry, shop, *BY_DAY)
    repeated = Table(rowferry, name="lake/twice")
    repeated.upsert([row(1, "a"), row(1, "b")])
    back = shop.another()
    result = copy(rowferry, "lake/", back)
    keys = "SELECT name FROM pragma_table_info('{}') WHERE pk ORDER BY pk"
    assert [back.query(keys.format(name)) for name in ("orders", "names", "twice")] == [
        [("id",)],
        [("id",), ("lang",)],
        [],
    ]
    assert result.counts["written"] == 10 and "record key" in result.stderr
    copy(rowferry, "lake/", back, "--mode", "upsert", "--exclude", "twice")
    verify(rowferry, shop, back)


@KINDS
def test_a_reload_takes_a_moved_row_out_of_its_old_partition(rowferry, shop, kind):
    copy(rowferry, shop, *BY_DAY, "--table-type", kind)
    shop.execute("UPDATE orders SET total = 40 WHERE id = 4")
    copy(rowferry, shop, *BY_DAY, "--mode", "upsert")
    shop.execute("UPDATE orders SET dt = '2024-01-01', total = 10 WHERE id = 1", "DELETE FROM orders WHERE id = 3")
    copy(rowferry, shop, *BY_DAY, "--table", "orders", "--mode", "replace", "--where", "dt = '2024-01-01'")
    assert totals(rowferry) == [(1, 10), (2, 2), (4, 40), (5, 5), (6, 6)]
    verify(rowferry, shop, *BY_DAY)
    table(rowferry, "orders").assert_tidy()
