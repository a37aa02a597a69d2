"""Spark reads what we write, writes to it, and we go on from there."""

import base64
import datetime
import json
import random
from decimal import Decimal

import pyarrow as pa
import pytest

from streams.changes import ogg

from .conftest import LATEST, OLDER, with_spark
from .support import COMPACT, SCHEMA, Table, ordered, row

KINDS = pytest.mark.parametrize("kind", ["cow", "mor"])


def assert_reads(spark, table):
    assert ordered(spark.read(table.uri)) == table.expected
    assert table.read() == table.expected


def changed_since(spark, table, time):
    return ordered(spark.read(table.uri, "incremental", **{"hoodie.datasource.read.begin.instanttime": time}))


@with_spark(short=True)
def test_spark_and_we_take_turns(rowferry, spark):
    table, chance = Table(rowferry, "mor", orderingField="version", globalKey=True), random.Random(1)
    for _ in range(7):
        table.churn(chance)
    assert table.files(r"\.log\.") and table.instants("compaction.requested")
    assert_reads(spark, table)
    rows = [{**old, "version": 50, "note": "Spark"} for old in table.expected[::2]] + [row(100, "new")]
    spark.write(table, rows, **COMPACT)
    for new in rows:
        table.remember(new)
    assert len(table.instants("compaction.requested")) == 2
    table.churn(chance)
    table.upsert([row(100, "a", 2, "moved")])
    assert_reads(spark, table)


@with_spark()
@KINDS
@pytest.mark.parametrize("design", [{}, {"orderingField": "version", "globalKey": True}])
def test_every_query_equals_the_model(rowferry, spark, kind, design):
    table, chance = Table(rowferry, kind, compactAfter=4, **design), random.Random(len(design))
    states = {}
    for _ in range(10):
        before, newest = dict(table.model), table.commits[-1:] if table.model else []
        table.churn(chance)
        states[table.commits[-1]] = table.expected
        assert_reads(spark, table)
        if kind == "cow" or table.commits[-1] in table.instants("commit"):
            assert ordered(spark.read(table.uri, "read_optimized")) == table.expected
        if newest:
            changed = changed_since(spark, table, newest[0])
            assert all(new in changed for new in table.expected if before.get(new["id"]) != new)
            assert all(new in table.expected for new in changed)
    for time in list(states)[-5::2]:
        assert ordered(spark.read(table.uri, **{"as.of.instant": time})) == states[time]


@with_spark(LATEST)
def test_a_key_that_spark_has_deleted_comes_back(rowferry, spark):
    table = Table(rowferry, "mor", orderingField="version")
    table.upsert([row(1), row(2)])
    spark.write(table, [row(1)], datasource_write_operation="delete")
    table.upsert([row(1, version=2)])
    assert_reads(spark, table)


@with_spark()
def test_a_log_shows_only_in_the_queries_that_read_it(rowferry, spark):
    table = Table(rowferry, "mor")
    table.upsert([row(1), row(2), row(3, "b")])
    first, old = table.commits[-1], table.expected
    table.upsert([row(2, note="new")])
    assert ordered(spark.read(table.uri, "read_optimized")) == old
    assert changed_since(spark, table, first) == [row(2, note="new")]
    assert_reads(spark, table)


@with_spark()
@KINDS
@pytest.mark.parametrize("index", ["SIMPLE", "BLOOM"])
def test_spark_finds_our_keys(rowferry, spark, kind, index):
    table = Table(rowferry, kind, primaryKey="note,id", hiveStylePartitioning=True)
    notes = ["", None, "杭州", "😀", "\uffee", "a:b,c"]
    table.upsert([row(key, "a/b c%" if key % 2 else None, note=notes[key % 6]) for key in range(90000)])
    rows = [{**old, "version": 2} for old in table.model.values() if old["id"] % 997 == 1 and old["note"] is not None]
    spark.write(table, rows, index_type=index)
    for new in rows:
        table.remember(new)
    assert_reads(spark, table)


@with_spark()
@KINDS
@pytest.mark.parametrize("partitions", ["", "part", "part,note"])
def test_we_find_the_keys_of_a_table_that_spark_made(rowferry, spark, kind, partitions):
    table = Table(rowferry, kind, partitionFields=partitions)
    table.model = {key: row(key, "abc"[key % 3], 5) for key in range(30)}
    design = {
        "datasource_write_table_type": "MERGE_ON_READ" if kind == "mor" else "COPY_ON_WRITE",
        "datasource_write_recordkey_field": "id",
        "datasource_write_partitionpath_field": partitions,
        "datasource_write_precombine_field": "version",
    }
    spark.write(table, table.expected, **design)
    table.model[1] = row(1, "b", 7)
    spark.write(table, [table.model[1]], **design)
    spark.write(table, [table.model.pop(2)], datasource_write_operation="delete", **design)
    assert table.read() == table.expected
    # Hudi 1.0 makes the precombine field decide, and 0.15 lets the last write win.
    if spark.version == LATEST:
        table.parameters["orderingField"] = "version"
    table.upsert([row(1, "b", 6), row(2, "c", 1), row(3, "a", 9), row(40)], orderingField=None)
    rowferry.run(table.change_job([ogg("D", "T", before={"id": table.model.pop(4)["id"]})]))
    assert_reads(spark, table)
    table.model[3] = row(3, "a", 10)
    spark.write(table, [table.model[3]], **design, **(COMPACT if kind == "mor" else {}))
    assert_reads(spark, table)


TYPES = pa.table(
    {
        "id": pa.array([1, 2, 3], pa.int16()),
        "flag": [True, False, None],
        "big": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "real": pa.array([0.1, -2.5, None], pa.float32()),
        "wide": [1e300, 5e-324, None],
        "money": pa.array([Decimal("-0.01"), Decimal("9999999999.99"), None], pa.decimal128(12, 2)),
        "huge": pa.array([Decimal("-" + "9" * 28 + ".0000000001"), Decimal(0), None], pa.decimal128(38, 10)),
        "text": ["杭州😀\0", "", None],
        "bytes": [b"\0\xff", b"", None],
        "day": [datetime.date(1, 1, 1), datetime.date(9999, 12, 31), None],
        "at": [datetime.datetime(1000, 2, 3, 4, 5, 6, 7), datetime.datetime(1969, 12, 31, 23, 59, 59, 999999), None],
    }
)


def as_spark_shows(value):
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "microseconds")
    if isinstance(value, float):
        return Decimal(repr(value) if abs(value) != pa.scalar(0.1, pa.float32()).as_py() else "0.1")
    if isinstance(value, datetime.date):
        return value.isoformat()
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


@with_spark(short=True)
def test_every_type_is_exact_in_a_base_file_and_in_a_log(rowferry, spark):
    table = Table(rowferry, "mor", partitionFields=None)
    expected = [{name: as_spark_shows(value) for name, value in new.items()} for new in TYPES.to_pylist()]
    expected[1]["wide"] = Decimal("4.9E-324")
    table.write(TYPES)
    from_base = table.read()
    assert sorted(spark.read(table.uri), key=lambda found: found["id"]) == expected
    table.write(TYPES)
    assert table.files(r"\.log\.")
    assert sorted(spark.read(table.uri), key=lambda found: found["id"]) == expected
    assert table.read() == from_base


@with_spark()
@pytest.mark.parametrize("field", ["id", "money", "text", "day", "at", "wide", "flag"])
def test_each_type_serves_as_the_ordering_field_and_in_a_key(rowferry, spark, field):
    data = TYPES.slice(0, 2).set_column(9, "day", [[datetime.date(2024, 1, 2)] * 2])
    data = data.set_column(10, "at", [[datetime.datetime(2024, 1, 2, 3, 4, 5, 6)] * 2])
    data = data.set_column(4, "wide", [[1e300, 0.001]])
    table = Table(rowferry, "mor", partitionFields=None, orderingField=field)
    table.write(data)
    rowferry.run(table.change_job([ogg("D", "T", before={"id": 1})], column=None))
    assert [found["id"] for found in spark.read(table.uri)] == [2]
    table.write(data)
    assert sorted(found["id"] for found in spark.read(table.uri)) == [1, 2]

    keyed = Table(rowferry, name="keyed", partitionFields=None, primaryKey=f"huge,{field}")
    keyed.write(data)
    schema = "id int, flag boolean, big decimal(20,0), real float, wide double, money decimal(12,2), "
    schema += "huge decimal(38,10), text string, bytes binary, day date, at timestamp"
    rows = [{**found, "real": float(found["real"]), "wide": float(found["wide"])} for found in spark.read(keyed.uri)]
    spark.write(keyed, json.loads(json.dumps(rows, default=str)), schema)
    assert len(spark.read(keyed.uri)) == 2


@with_spark()
@KINDS
def test_a_new_column_evolves_the_schema_from_either_side(rowferry, spark, kind):
    table = Table(rowferry, kind)
    table.write([row(1), row(2, "b"), row(3, "c")])
    table.write([{**row(1), "extra": 1.5}], schema=None)
    spark.write(table, [{**row(2, "b"), "extra": 2.5, "more": 7}], SCHEMA + ", extra double, more int")
    table.write([row(2, "b", note="ours")])
    expected = [
        {**row(1), "extra": Decimal("1.5"), "more": None},
        {**row(2, "b", note="ours"), "extra": Decimal("2.5"), "more": 7},
        {**row(3, "c"), "extra": None, "more": None},
    ]
    assert ordered(spark.read(table.uri)) == table.read() == ordered(expected)


@with_spark()
@KINDS
def test_spark_goes_on_from_our_table_services_and_we_from_its(rowferry, spark, kind):
    table, chance = Table(rowferry, kind), random.Random(3)
    for _ in range(36):
        table.churn(chance)
    table.remember(row(1000))
    named = table.change_job([ogg("I", "T", row(1000))])
    named["job"]["name"] = "once"
    rowferry.run(named)
    with_progress = table.commits[-1]
    assert table.files("archive") and table.instants("clean")
    assert_reads(spark, table)
    for version in range(5):
        table.remember(row(3, "a", version, "Spark"))
        spark.write(
            table,
            [table.model[3]],
            cleaner_commits_retained=1,
            keep_min_commits=2,
            keep_max_commits=3,
            **(COMPACT if kind == "mor" else {}),
        )
    assert table.commits[0] > with_progress
    assert rowferry.run(named).counts == {}
    for _ in range(12):
        table.churn(chance)
    assert_reads(spark, table)


@with_spark(LATEST)
@KINDS
def test_hudi_upgrades_our_table_with_its_archive(rowferry, spark, kind):
    table, chance = Table(rowferry, kind), random.Random(4)
    for _ in range(36):
        table.churn(chance)
    table.remember(row(3, note="Spark"))
    spark.write(table, [table.model[3]], compatible=False)
    assert ordered(spark.read(table.uri)) == table.expected
    before = table.files()
    assert "table version 8" in table.write([row(1)], expect=2).stderr
    assert table.files() == before


@with_spark(OLDER)
def test_a_metadata_table_is_refused_or_dropped(rowferry, spark):
    table = Table(rowferry)
    table.upsert([row(1)])
    table.remember(row(2))
    spark.write(table, [row(2)], compatible=False)
    before = table.files()
    assert "dropMetadataTable" in table.write([row(3)], expect=2).stderr
    assert table.files() == before and table.read() == table.expected
    table.upsert([row(3)], dropMetadataTable=True)
    assert not table.files("metadata/")
    assert ordered(spark.read(table.uri, **{"hoodie.metadata.enable": "true"})) == table.expected


@with_spark()
def test_our_logs_follow_a_compaction_that_spark_has_planned(rowferry, spark):
    table = Table(rowferry, "mor")
    table.upsert([row(1), row(2)])
    table.remember(row(1, note="Spark"))
    plan = {"compact_inline": "false", "compact_schedule_inline": "true", "compact_inline_max_delta_commits": 1}
    spark.write(table, [table.model[1]], **plan)
    [planned] = table.instants("compaction.requested")
    table.upsert([row(2, note="ours"), row(3)])
    assert table.files(f"_{planned}.log") and planned not in table.commits
    assert_reads(spark, table)
    table.remember(row(4))
    spark.write(table, [row(4)], **COMPACT)
    assert planned in table.commits
    assert_reads(spark, table)


@with_spark(OLDER)  # The savepoints of 1.0.2 fail on a table of version 6.
def test_we_clean_and_archive_an_overwrite_and_spare_a_savepoint(rowferry, spark):
    table = Table(rowferry, keepCommits=2)
    table.upsert([row(1), row(2, "b")])
    table.model.pop(1)
    table.remember(row(5))
    spark.write(table, [row(5)], datasource_write_operation="insert_overwrite")
    for version in range(32):
        table.upsert([row(2, "b", version)])
    assert not table.instants("replacecommit")
    assert_reads(spark, table)
    saved, then = table.commits[-1], table.expected
    spark.query(f"call create_savepoint(path => '{table.uri}', commit_time => '{saved}')")
    for version in range(35):
        table.upsert([row(2, "b", version, "later")])
    spark.query("set hoodie.metadata.enable=false")
    spark.query(f"call rollback_to_savepoint(path => '{table.uri}', instant_time => '{saved}')")
    spark.query("reset hoodie.metadata.enable")
    assert ordered(spark.read(table.uri)) == table.read() == then


@with_spark()
@KINDS
def test_the_printed_statements_register_the_table(rowferry, spark, kind):
    table = Table(rowferry, kind, tableName=f"{kind}_t")
    table.upsert([row(1, "it's;a/b"), row(2, "b")])
    table.upsert([row(2, "b", 2)])
    statements = rowferry.command("hudi", "ddl", table.folder, "--database", "default").stdout.split(";\n")[:-1]
    for statement in statements * 2:
        spark.ask(do="hive", text=statement)
    name = f"default.{kind}_t" + ("_rt" if kind == "mor" else "")
    assert ordered(spark.query(f"select id, part, version, note from {name}")) == table.expected
    assert spark.ask(do="hive", text=f"show partitions {name}") == ["part=b", "part=it%27s;a%2Fb"]


@with_spark(LATEST)
def test_spark_reads_files_that_hold_no_row(rowferry, spark):
    table = Table(rowferry)
    table.write([])
    assert spark.read(table.uri) == []
    table.write([row(1), row(2, "b")])
    rowferry.run(table.change_job([ogg("T", "T")]))
    assert spark.read(table.uri) == []
    spark.write(table, [row(1)], index_type="BLOOM")
    assert spark.read(table.uri) == [row(1)]
