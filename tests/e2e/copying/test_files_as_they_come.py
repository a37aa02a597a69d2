"""JSON and columnar files as other programs write them."""

import datetime
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.orc as orc
import pytest

from harness import job, step
from harness.tables import json_rows, save, table_writer

from .support import address, copy, rows, types

ITEMS = [{"id": 1, "s": 'a]}"\\'}, {"id": 2, "s": "[{,"}]
SPELLINGS = {
    "one-line": json.dumps(ITEMS),
    "tall": json.dumps(ITEMS, indent=2) + "\n",
    "item-lines": "\ufeff[\r\n" + ",\r\n".join(map(json.dumps, ITEMS)) + "\r\n]\r\n",
    "tall-objects": "\n".join(json.dumps(item, indent=2) for item in ITEMS),
    "pages": "\n".join(json.dumps([item]) for item in ITEMS) + "\n[]",
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_json_need_not_have_one_record_to_a_line(rowferry, sqlite, text):
    (rowferry.folder / "t.json").write_text(text)
    copy(rowferry, "t.json", sqlite)
    assert rows(sqlite, "t") == [tuple(item.values()) for item in ITEMS]
    rowferry.run(job(step("jsonfilereader", path="t.json", column=["id", "$.s"]), table_writer("jsonl")))
    assert json_rows(rowferry) == ITEMS


def test_a_long_array_is_read_in_flat_memory_and_must_be_whole(rowferry, sqlite):
    text = json.dumps([{"id": n, "s": "\\" * (n % 300)} for n in range(100_000)])
    result = copy(rowferry, "-", sqlite, "--to", "t", stdin=text, measure_memory=True)
    assert sqlite.query("SELECT count(*), sum(length(s) = id % 300) FROM t") == [(100_000, 100_000)]
    assert rowferry.sanitized or result.peak_memory < len(text)
    assert "is cut off" in copy(rowferry, "-", sqlite, "--to", "u", stdin=json.dumps(ITEMS)[:-1], expect=1).stderr


def test_a_late_key_or_fraction_loses_no_row(rowferry, postgresql):
    (rowferry.folder / "t").mkdir()
    lines = [{"id": n, "n": n} for n in range(12_000)] + [{"id": 12_000, "n": 0.5, "late": "x"}]
    (rowferry.folder / "t/part-0.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (rowferry.folder / "t/part-1.jsonl").write_text('{"id": 12001, "later": true}\n')
    copy(rowferry, "t", postgresql)
    assert rows(postgresql, "t")[-2:] == [(12_000, 0.5, "x", None), (12_001, None, None, True)]


def test_a_partition_column_that_the_files_have_too_is_one_column(rowferry, sqlite):
    folder = rowferry.folder / "t/day=2024-01-02/city=a"
    folder.mkdir(parents=True)
    save(pa.table({"day": [datetime.date(2024, 1, 2)], "id": [1]}), folder / "part-0.parquet")
    copy(rowferry, "t", sqlite)
    assert types(sqlite, "t") == {"day": "date", "id": "integer", "city": "text"}
    assert rows(sqlite, "t") == [("2024-01-02", 1, "a")]


@pytest.mark.parametrize("form", ["parquet", "orc"])
def test_the_parts_of_a_table_may_differ_in_their_types(rowferry, postgresql, form):
    (rowferry.folder / "t").mkdir()
    first = {"id": pa.array([1], pa.int32()), "m": [Decimal("123.4")], "r": [1], "s": [7]}
    second = {"s": ["x"], "id": [2**40], "m": [Decimal("0.125")], "r": [0.5], "new": [True]}
    for number, part in enumerate([first, second]):
        save(pa.table(part), rowferry.folder / f"t/part-{number}.{form}")
    copy(rowferry, "t", postgresql)
    assert rows(postgresql, "t") == [(1, Decimal("123.4"), 1, "7", None), (2**40, Decimal("0.125"), 0.5, "x", True)]
    save(pa.table({"id": [3], "other": [1]}), rowferry.folder / f"t/part-2.{form}")
    assert "each have columns that the other lacks" in copy(rowferry, "t", postgresql.another(), expect=1).stderr


def test_nested_values_go_into_a_targets_own_types(rowferry, postgresql):
    postgresql.execute("CREATE TABLE t (n int[], s text[], grid numeric[], j jsonb, items jsonb[])")
    values = ([1, None], ['a"\\,{', "NULL", ""], [[1, 2], [3, 4]], {"k": 1}, [{"k": 1}])
    names = ("n", "s", "grid", "j", "items")
    save(pa.table({name: [value] for name, value in zip(names, values, strict=True)}), rowferry.folder / "t.parquet")
    copy(rowferry, "t.parquet", postgresql)
    assert postgresql.query("SELECT * FROM t") == [values]


def test_a_timestamp_goes_into_orc_in_the_type_that_spark_reads(rowferry, mariadb):
    mariadb.execute("CREATE TABLE t (at TIMESTAMP(6) NULL)", "INSERT INTO t VALUES ('2024-01-02 03:04:05.5')")
    copy(rowferry, mariadb, "t.orc", "--table", "t")
    table = orc.read_table(rowferry.folder / "t.orc")
    assert table.schema.types == [pa.timestamp("ns")]
    assert table["at"].cast(pa.timestamp("us")).to_pylist() == [datetime.datetime(2024, 1, 2, 3, 4, 5, 500_000)]
    rowferry.command("verify", address(mariadb), "t.orc", "--table", "t")


def test_kafkareader_takes_paths(rowferry, kafka):
    topic = kafka.topic()
    topic.send(['{"id":1,"buyer":{"city":"杭州","tags":["a"]},"seller":{"city":"Bonn"}}', '{"id":2}'])
    reader = topic.reader(column=["id", "$.buyer.city", "$.seller.city", "$.buyer.tags[0]"])
    rowferry.run(job(reader, table_writer("jsonl")))
    assert json_rows(rowferry) == [
        {"id": 1, "buyer_city": "杭州", "seller_city": "Bonn", "tags_0": "a"},
        {"id": 2, "buyer_city": None, "seller_city": None, "tags_0": None},
    ]
