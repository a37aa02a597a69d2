"""A Hudi table's columns follow those of its source."""

import pyarrow.parquet as pq
import pytest

from copying.support import copy
from hudi.conftest import spark, spark_servers, with_spark  # noqa: F401
from hudi.support import Table, ordered

from .support import data_files, errors, verify

LAKE = ("lake/@table/", "--format", "hudi", "--partition-by", "part")
SYNC = ("--incremental", "v", "--mode", "upsert")
KINDS = pytest.mark.parametrize("kind", ["cow", "mor"])
WIDEN = (
    "ALTER TABLE t MODIFY id BIGINT, MODIFY n BIGINT, MODIFY u BIGINT UNSIGNED, MODIFY f DOUBLE, "
    "MODIFY d DECIMAL(20,4), MODIFY day DATETIME(6), MODIFY mail TEXT, MODIFY code VARCHAR(9)"
)
WIDE_ROW = (
    "INSERT INTO t VALUES (5000000000, 'b', 90000, 5000000000, 18446744073709551615, 1e300, 1234567890123456.7891, "
    "'2024-01-02 03:04:05.678901', REPEAT('x', 99), 'x7')"
)


def start(rowferry, mariadb, kind):
    """Leaves a table with three partitions, and for merge-on-read with a log. Most rows lie behind the overlap."""
    mariadb.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, part CHAR(1), v INT NOT NULL, n INT, u INT, f FLOAT, d DECIMAL(5,2), "
        "day DATE, mail VARCHAR(9), code INT)",
        *(
            f"INSERT INTO t VALUES ({n}, '{part}', {n}0000, {n}, {n}, 1.1, 1.25, '2024-01-01', 'm{n}', {n})"
            for n, part in enumerate("aabc", 1)
        ),
    )
    copy(rowferry, mariadb, *LAKE, *SYNC, "--table-type", kind)
    mariadb.execute("UPDATE t SET v = 50000, mail = 'logged' WHERE id = 1")
    copy(rowferry, mariadb, *LAKE, *SYNC)
    return Table(rowferry, name="lake/t")


def column(table, name):
    return [row[name] for row in sorted(table.read(), key=lambda row: row["id"])]


@KINDS
def test_wider_types_are_promoted(rowferry, mariadb, kind):
    table = start(rowferry, mariadb, kind)
    mariadb.execute(WIDEN, WIDE_ROW)
    before = data_files(table.folder)
    copy(rowferry, mariadb, *LAKE, *SYNC, "--dry-run")
    assert copy(rowferry, mariadb, *LAKE, *SYNC, "--no-widen", expect=1).counts["rejected"] == 1
    assert data_files(table.folder) == before
    copy(rowferry, mariadb, *LAKE, *SYNC)
    verify(rowferry, mariadb, *LAKE)
    assert column(table, "n") == [1, 2, 3, 4, 5000000000] and column(table, "code") == ["1", "2", "3", "4", "x7"]
    newest = max((table.folder / "part=c").glob("*.parquet"), key=lambda path: path.stem[-17:])
    assert pq.read_schema(newest).field("n").type == "int64"

    mariadb.execute("DELETE FROM t WHERE id > 4", "ALTER TABLE t MODIFY n SMALLINT, MODIFY d DECIMAL(4,2)")
    assert "promoting" not in copy(rowferry, mariadb, *LAKE, *SYNC).stderr
    assert column(table, "n")[-1] == 5000000000


def test_a_key_keeps_its_spelling(rowferry, mariadb):
    start(rowferry, mariadb, "cow")
    mariadb.execute("ALTER TABLE t MODIFY id DECIMAL(12,2)")
    assert "--no-widen" in copy(rowferry, mariadb, *LAKE, *SYNC, expect=2).stderr
    copy(rowferry, mariadb, *LAKE, *SYNC, "--no-widen")


@KINDS
def test_old_rows_get_the_values_of_a_new_column(rowferry, mariadb, kind):
    table = start(rowferry, mariadb, kind)
    mariadb.execute("ALTER TABLE t ADD extra INT NOT NULL DEFAULT 7 AFTER id")
    assert copy(rowferry, mariadb, *LAKE, *SYNC).counts["read"] == 4
    assert column(table, "extra") == [7] * 4
    assert copy(rowferry, mariadb, *LAKE, *SYNC).counts.get("read", 0) <= 1


def test_an_append_asks_before_it_leaves_null(rowferry, sqlite):
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, part TEXT)", "INSERT INTO t VALUES (1, 'a')")
    arguments = (sqlite, *LAKE, "--incremental", "id", "--mode", "append")
    copy(rowferry, *arguments)
    sqlite.execute("ALTER TABLE t ADD extra INTEGER DEFAULT 7", "INSERT INTO t VALUES (2, 'a', 8)")
    assert "--add-columns" in copy(rowferry, *arguments, expect=2).stderr
    copy(rowferry, *arguments, "--add-columns")
    assert column(Table(rowferry, name="lake/t"), "extra") == [None, 8]


@KINDS
def test_a_lost_column_stops_its_table_until_the_user_says_why(rowferry, mariadb, kind):
    table = start(rowferry, mariadb, kind)
    mariadb.execute(
        "CREATE TABLE other (id INT PRIMARY KEY, v INT NOT NULL)",
        "ALTER TABLE t CHANGE mail email VARCHAR(9), DROP code",
        "INSERT INTO t (id, part, v, email) VALUES (6, 'a', 60000, 'm6')",
    )
    stops = errors(copy(rowferry, mariadb, *LAKE, *SYNC, expect=1))
    assert list(stops) == ["t"] and "--renamed mail=email" in stops["t"]
    assert "--dropped code" in copy(rowferry, mariadb, *LAKE, *SYNC, "--renamed", "mail=email", expect=1).stderr
    answers = ("--renamed", "t.mail=email", "--dropped", "t.code")
    for _ in range(2):
        copy(rowferry, mariadb, *LAKE, *SYNC, *answers)
        assert column(table, "email") == ["logged", "m2", "m3", "m4", "m6"] and "mail" not in table.read()[0]
        assert column(table, "code") == [1, 2, 3, 4, None]
    verify(rowferry, mariadb, *LAKE)


def test_a_partition_column_cannot_be_renamed(rowferry, mariadb):
    start(rowferry, mariadb, "cow")
    mariadb.execute("ALTER TABLE t CHANGE part place CHAR(1)")
    result = copy(rowferry, mariadb, "lake/t", "--table", "t", "--mode", "upsert", "--renamed", "part=place", expect=2)
    assert "Hudi cannot rename part" in result.stderr


def assert_same(spark, table):  # noqa: F811
    ours = [{**row, "day": row["day"][:19]} for row in table.read()]
    assert ordered({**row, "day": row["day"][:19]} for row in spark.read(table.uri)) == ours


@with_spark()
@KINDS
def test_spark_reads_a_table_whose_columns_changed(rowferry, mariadb, spark, kind):  # noqa: F811
    table = start(rowferry, mariadb, kind)
    mariadb.execute(WIDEN, WIDE_ROW, "ALTER TABLE t CHANGE mail email TEXT")
    copy(rowferry, mariadb, *LAKE, *SYNC, "--renamed", "mail=email")
    assert_same(spark, table)
    mariadb.execute("ALTER TABLE t MODIFY d DECIMAL(30,6)", "UPDATE t SET v = 100000, n = 6000000000 WHERE id = 2")
    assert copy(rowferry, mariadb, *LAKE, *SYNC).counts["read"] < 5
    mariadb.execute("UPDATE t SET v = 110000, d = 0.123456 WHERE id = 3")
    copy(rowferry, mariadb, *LAKE, *SYNC)
    assert_same(spark, table)
    verify(rowferry, mariadb, *LAKE)
