"""A database into folders for each table, and into Hive's partitions."""

import datetime
import itertools
import random
import resource
import shutil

import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from copying.support import copy, make, numbered, rows
from harness import job
from harness.files import file_writer
from hudi.conftest import at_step  # noqa: F401

from .support import data_files, errors, folders, verify

NULL = "__HIVE_DEFAULT_PARTITION__"
BY_DAY = ("lake/@table/", "--partition-by", "dt")
REPLACE = ("--mode", "replace")


@pytest.fixture
def lake(rowferry):
    return rowferry.folder / "lake"


@pytest.fixture
def shop(sqlite):
    sqlite.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, dt DATE, city TEXT, total INTEGER)")
    sqlite.insert("orders", [(n, f"2024-01-0{n % 3 + 1}", "ab"[n % 2], n) for n in range(1, 13)])
    make(sqlite, "users", numbered(2))
    return sqlite


def ids(folder):
    """By partition, from CSV."""
    found = {}
    for name, content in data_files(folder).items():
        found.setdefault(name.rpartition("/")[0], []).extend(int(line.split(b",")[0]) for line in content.split()[1:])
    return {partition: sorted(numbers) for partition, numbers in found.items()}


@pytest.mark.parametrize("form", ["parquet", "orc", "csv", "jsonl"])
def test_any_value_names_a_folder_and_comes_back(rowferry, sqlite, lake, form):
    cities = [None, "杭州", "a/b=c", "50%", "x y+z", "..", "tab\there", "#'\"*:?\\[]{}^", "%41", "A", "a"]
    sqlite.execute("CREATE TABLE t (city TEXT, id INTEGER PRIMARY KEY, n INTEGER, note TEXT)")
    sqlite.insert("t", [(city, i, [None, -1, 7][i % 3], f"n{i}") for i, city in enumerate(cities * 3)])
    arguments = (sqlite, "lake/@table/", "--format", form, "--partition-by", "n,CITY")
    copy(rowferry, *arguments)
    assert {f"n={NULL}/city={NULL}", "n=7/city=a%2Fb%3Dc", "n=-1/city=x y+z"} <= set(folders(lake / "t"))
    assert len(data_files(lake)) == 33
    wanted = sqlite.query("SELECT id, note, n, city FROM t ORDER BY id")
    if form != "csv":
        scheme = ds.partitioning(pa.schema([("n", pa.int64()), ("city", pa.string())]), flavor="hive")
        table = ds.dataset(lake / "t", format=form.replace("jsonl", "json"), partitioning=scheme).to_table()
        assert [tuple(row.values()) for row in table.sort_by("id").to_pylist()] == wanted
    back = sqlite.another()
    back.execute("CREATE TABLE t (id INTEGER, note TEXT, n INTEGER, city TEXT)")
    copy(rowferry, "lake", back)
    assert rows(back, "t") == wanted
    verify(rowferry, *arguments)
    sqlite.execute("UPDATE t SET city = 'moved' WHERE id = 4")
    assert "moved" in verify(rowferry, *arguments, expect=5).output


def test_a_value_that_hive_cannot_name_is_rejected(rowferry, sqlite, lake):
    make(sqlite, "t", [(1, ""), (2, "/" * 90), (3, NULL), (4, None)])
    result = copy(rowferry, sqlite, "lake/@table/", "--partition-by", "v", "--error-limit", "2")
    assert result.counts == {"read": 4, "written": 2, "rejected": 2} and "--empty-as-null" in str(result.rejects)
    back = sqlite.another()
    copy(rowferry, "lake", back)
    assert rows(back, "t") == [(3, NULL), (4, None)]
    sqlite.execute("DELETE FROM t WHERE id = 2")
    result = copy(rowferry, sqlite, "lake/@table/", "--partition-by", "v", "--empty-as-null", *REPLACE)
    assert ids(lake / "t")[f"v={NULL}"] == [1, 4] and "partition for NULL" in str(result.report["changes"])


def test_a_row_that_the_format_refuses_is_rejected(rowferry, shop, lake):
    shop.execute("UPDATE orders SET city = 'a,b' WHERE id = 5")
    writer = file_writer(path="lake", partitionBy="dt", fileFormat="text")
    result = rowferry.run(job(shop.reader("orders"), writer, errorLimit={"record": 1}))
    assert result.counts == {"read": 12, "written": 11, "rejected": 1} and result.rejects[0]["column"] == "city"
    before = data_files(lake)
    assert not rowferry.run(job(shop.reader("orders"), writer, errorLimit={"record": 0}), expect=1).report["written"]
    assert data_files(lake) == before


def test_a_reload_removes_the_partitions_that_got_no_rows(rowferry, shop, lake):
    copy(rowferry, shop, "lake/", "--partition-by", "dt,city")
    assert "users/users.csv" in data_files(lake)
    assert "exists" in copy(rowferry, shop, "lake/", "--partition-by", "dt,city", expect=1).stderr
    strangers = [lake / "orders/dt=2024-01-02/city=a/notes.txt", lake / "orders/backup/orders.csv"]
    for path in strangers:
        path.parent.mkdir(exist_ok=True)
        path.write_text("id\n")
    shop.execute("DELETE FROM orders WHERE dt < '2024-01-03'")
    copy(rowferry, shop, "lake/", "--partition-by", "dt,city", *REPLACE)
    kept = ["backup", "dt=2024-01-02", "dt=2024-01-02/city=a", "dt=2024-01-03"]
    assert folders(lake / "orders") == [*kept, "dt=2024-01-03/city=a", "dt=2024-01-03/city=b"]
    assert all(path.exists() for path in strangers) and len(data_files(lake / "orders")) == 4


def test_a_table_has_one_layout(rowferry, shop, lake):
    copy(rowferry, shop, *BY_DAY)
    for other in (["--partition-by", "city"], []):
        result = copy(rowferry, shop, "lake/@table/", *other, "--mode", "append", "--table", "orders", expect=2)
        assert "partitioned in another way" in result.stderr
    copy(rowferry, shop, "lake/@table/", *REPLACE)
    assert sorted(data_files(lake)) == ["orders/orders.csv", "users/users.csv"]
    copy(rowferry, shop, "lake/@table/", "--partition-by", "city", *REPLACE)
    assert sorted(ids(lake / "orders")) == ["city=a", "city=b"]
    assert 'no column "day"' in copy(rowferry, shop, "lake/@table/", "--partition-by", "day", expect=2).stderr


def random_filter(chance, depth=0):
    if depth < 3 and chance.random() < 0.6:
        a, b = random_filter(chance, depth + 1), random_filter(chance, depth + 1)
        return chance.choice([f"{a} AND {b}", f"({a} OR {b})", f"NOT ({a})", f"{a} or {b}"])
    values = {"dt": ["'2024-01-01'", "'2024-01-02'", "'2024-02-01'"], "n": ["-1", "2", "10"], '"city"': ["'a'", "'A'"]}
    column = chance.choice(list(values))
    a, b = chance.choices(values[column], k=2)
    tests = [f"= {a}", f"<> {a}", f"IN ({a}, {b})", f"NOT IN ({a})", "IS NULL", "IS NOT NULL"]
    if "city" not in column:
        tests += [f">= {a}", f"< {a}", f"BETWEEN {a} AND {b}", f"NOT BETWEEN {a} AND {b}"]
    return chance.choice([f"{column} {test}" for test in tests] + ["10 > n", "dt LIKE '2024-01-%'", "1 = 1"])


def test_a_filter_replaces_just_the_partitions_that_the_database_says(rowferry, sqlite, lake):
    chance = random.Random(15)
    sqlite.execute("CREATE TABLE t (id INTEGER, dt DATE, n INTEGER, city TEXT)")
    values = list(
        itertools.product(["2024-01-01", "2024-01-02", "2024-02-01", None], [-1, 2, 10, None], ["a", "A", None])
    )
    sqlite.insert("t", [(i, *row) for i, row in enumerate(values)])
    arguments = (sqlite, "lake/t", "--table", "t", "--partition-by", "dt,n,city", *REPLACE)
    copy(rowferry, *arguments)
    shutil.copytree(lake, rowferry.folder / "whole")
    covered = {}
    for condition in (random_filter(chance) for _ in range(25)):
        covered[condition] = {number for (number,) in sqlite.query(f"SELECT id FROM t WHERE {condition}")}
    sqlite.execute("DELETE FROM t WHERE id % 3 > 0", "UPDATE t SET id = id + 100")
    for condition, gone in covered.items():
        shutil.rmtree(lake)
        shutil.copytree(rowferry.folder / "whole", lake)
        copy(rowferry, *arguments, "--where", condition)
        wanted = set(range(len(values))) - gone | {number + 100 for number in gone if number % 3 == 0}
        assert sorted(itertools.chain(*ids(lake / "t").values())) == sorted(wanted), condition
    verify(rowferry, *arguments[:6], "--where", condition)


@pytest.mark.parametrize(
    "condition",
    ["total > 3", "dt = '2024-01-01' AND id < 5", "dt = date('now')", "dt > '2024-1-1'", "city > 'a'", "city = 1"],
)
def test_any_other_filter_is_refused(rowferry, shop, lake, condition):
    arguments = (shop, "lake/@table/", "--partition-by", "dt,city", "--table", "orders", *REPLACE)
    copy(rowferry, *arguments)
    before = data_files(lake)
    assert "filter by partition columns alone" in copy(rowferry, *arguments, "--where", condition, expect=2).stderr
    assert data_files(lake) == before


def test_a_source_that_ignores_case_loses_no_partition(rowferry, mariadb, lake):
    make(mariadb, "t", [(1, "eu"), (2, "EU"), (3, "us")])
    arguments = (mariadb, "lake/@table/", "--partition-by", "v", *REPLACE)
    copy(rowferry, *arguments)
    mariadb.execute("UPDATE t SET id = id + 10")
    copy(rowferry, *arguments, "--where", "v = 'eu'")
    assert ids(lake / "t") == {"v=eu": [11], "v=EU": [12], "v=us": [3]}
    assert "v=EU got no rows" in copy(rowferry, *arguments, "--where", "v <> 'eu'", expect=1).stderr
    assert ids(lake / "t") == {"v=eu": [11], "v=EU": [12], "v=us": [3]}
    copy(rowferry, *arguments, "--where", "v NOT IN ('eu', 'EU')")
    assert ids(lake / "t") == {"v=eu": [11], "v=EU": [12], "v=us": [13]}


def test_a_query_must_say_what_it_replaces(rowferry, shop, lake):
    def run(query, expect=0, **more):
        reader = shop.reader("orders")
        reader["parameter"]["connection"][0] = {"jdbcUrl": [shop.url], "querySql": [query]}
        del reader["parameter"]["column"]
        writer = file_writer(path="lake", partitionBy=["city"], header=["*"], **more)
        return rowferry.run(job(reader, writer), expect=expect).stderr

    assert "replaceWhere" in run("SELECT id, city FROM orders", expect=2)
    run("SELECT id, city FROM orders WHERE id < 3", replaceWhere="true")
    assert "city=b, which is outside" in run("SELECT id, city FROM orders", expect=1, replaceWhere="city = 'a'")
    run("SELECT id, city FROM orders WHERE id = 4", replaceWhere="city = 'a'")
    assert ids(lake) == {"city=a": [4], "city=b": [1]}


def test_a_failing_table_holds_back_no_other(rowferry, shop, lake):
    arguments = (shop, *BY_DAY, "--incremental", "id")
    copy(rowferry, *arguments)
    shop.execute("INSERT INTO orders VALUES (13, '2024-01-01', 'a', 1), (14, '2024-01-09', 'a', 1)")
    shop.execute("INSERT INTO users VALUES (3, 'new')")
    obstacle = lake / "orders/dt=2024-01-09"
    obstacle.write_text("")
    before = ids(lake / "orders")
    assert list(errors(copy(rowferry, *arguments, expect=1))) == ["orders"]
    assert ids(lake / "orders") == before and ids(lake / "users") == {"": [1, 2, 3]}
    obstacle.unlink()
    assert copy(rowferry, *arguments).counts == {"read": 2, "written": 2}
    verify(rowferry, shop, *BY_DAY)
    assert not [name for name in data_files(lake) if ".rowferry" in name]


def test_two_lakes_below_one_folder_have_their_own_progress(rowferry, shop):
    for target in ("lake/@table/raw/", "lake/@table/copy/"):
        assert copy(rowferry, shop, target, "--incremental", "id").counts["written"] == 14


def test_a_killed_increment_is_completed(rowferry, shop, lake, at_step):  # noqa: F811
    arguments = (shop, *BY_DAY, "--incremental", "id", "--channels", "1")
    for step in itertools.count(1):
        shutil.rmtree(lake, ignore_errors=True)
        killed = rowferry.spawn([rowferry.binary, "copy", f"sqlite:{shop.path}", *arguments[1:]], env=at_step(step))
        status = killed.popen.wait()
        copy(rowferry, *arguments)
        assert sorted(itertools.chain(*ids(lake).values())) == sorted([*range(1, 13), 1, 2]), step
        if status == 0:
            break
    assert step > 5


@pytest.mark.threads
def test_thousands_of_partitions_need_few_open_files(rowferry, postgresql, lake):
    postgresql.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, dt DATE, note TEXT)",
        "INSERT INTO t SELECT n, DATE '2000-01-01' + n * 7 % 1500, repeat('x', 300) FROM generate_series(1, 210000) n",
        "ANALYZE t",
    )
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))}
    result = copy(rowferry, postgresql, *BY_DAY, "--format", "parquet", measure_memory=True, **few)
    assert rowferry.sanitized or result.peak_memory < 150 << 20
    assert len(data_files(lake)) == 1500
    scheme = ds.partitioning(pa.schema([("dt", pa.date32())]), flavor="hive")
    table = ds.dataset(lake / "t", partitioning=scheme).to_table(["id", "dt"]).sort_by("id")
    start = datetime.date(2000, 1, 1)
    assert table["dt"].to_pylist() == [start + datetime.timedelta(n * 7 % 1500) for n in range(1, 210001)]


@pytest.mark.parametrize("target", [["lake/@table"], BY_DAY, ["lake/_log", "--table", "_log", "--partition-by", "dt"]])
def test_a_table_with_an_underscore_is_not_hidden_from_readers(rowferry, sqlite, lake, target):
    sqlite.execute("CREATE TABLE _log (id INTEGER, dt TEXT)", "INSERT INTO _log VALUES (1, 'a')")
    copy(rowferry, sqlite, *target, "--format", "parquet")
    copy(rowferry, sqlite, *target, "--format", "parquet", *REPLACE)
    assert ds.dataset(lake / "_log", partitioning="hive").to_table().to_pylist() == [{"id": 1, "dt": "a"}]
    verify(rowferry, sqlite, *target, "--format", "parquet")
    back = sqlite.another()
    copy(rowferry, "lake/", back)
    assert rows(back, "_log") == [(1, "a")]


@pytest.mark.parametrize("other", [("--format", "orc"), ("--compress", "gzip")])
@pytest.mark.parametrize("mode", ["replace", "append"])
def test_a_table_does_not_get_files_of_two_kinds(rowferry, shop, lake, other, mode):
    copy(rowferry, shop, *BY_DAY)
    before = data_files(lake)
    assert "same --format and --compress" in copy(rowferry, shop, *BY_DAY, *other, "--mode", mode, expect=2).stderr
    assert data_files(lake) == before


def test_a_repeated_hour_is_explained_in_the_words_of_copy(rowferry, postgresql):
    postgresql.execute("CREATE TABLE t (at timestamptz)", "INSERT INTO t VALUES ('2024-10-27 01:30+00')")
    postgresql.execute(f"ALTER DATABASE {postgresql.name} SET timezone = 'Europe/Berlin'")
    messages = copy(rowferry, postgresql, "lake/@table", "--format", "orc", expect=3).stderr
    assert "--time-zone Europe/Berlin accepts that\n" in messages
