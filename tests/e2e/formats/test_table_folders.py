"""A folder of a table format is read as that table or refused, and never as its files."""

import contextlib
import sqlite3

import pyarrow as pa
import pytest

from harness import job, step, stream_writer
from harness.files import file_reader
from harness.tables import save
from hudi.support import Table, row

DATA = "day=1/part-00000-5e1f.snappy.parquet"
LAYOUTS = {
    "Delta Lake": ["_delta_log/00000000000000000000.json", DATA],
    "Delta Lake table": ["_delta_log/00000000000000000000.json", "xT/part-00000-5e1f.snappy.parquet"],
    "Iceberg": ["metadata/00001-5e1f.metadata.json", f"data/{DATA}"],
    "Paimon": ["schema/schema-0", "snapshot/snapshot-1", "day=1/bucket-0/data-5e1f-0.parquet"],
    "transactional Hive": ["day=1/base_0000005/a.parquet", "day=1/delta_0000006_0000006_0000/b.parquet"],
    "transactional Hive table": ["base_5/a.parquet", "delta_6_6/b.parquet"],
}


def lay_out(folder, names):
    for name in names:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".parquet"):
            save(pa.table({"id": [1]}), path)
        else:
            path.write_text('{"version": 1}\n')


def read(rowferry, path, expect=0):
    return rowferry.run(job(file_reader(path, fileFormat="parquet"), stream_writer()), expect=expect)


@pytest.mark.parametrize("kind", LAYOUTS)
def test_a_table_that_cannot_be_read_is_refused_by_name(rowferry, kind):
    lay_out(rowferry.folder / "lake/t", LAYOUTS[kind])
    for source in ("lake/t", "lake", "lake/t/*.parquet"):
        for command in ("copy", "verify"):
            assert kind in rowferry.command(command, source, "sqlite:out.db", expect=2).stderr
        assert kind in read(rowferry, source, expect=2).stderr
    reader = step("hdfsreader", defaultFS="file:///", path=str(rowferry.folder / "lake/t"), fileType="parquet")
    assert kind in rowferry.run(job(reader, stream_writer()), expect=2).stderr
    assert not (rowferry.folder / "out.db").exists()
    assert read(rowferry, f"lake/t/{LAYOUTS[kind][-1]}").lines == ["1"]


@pytest.mark.parametrize(("kind", "part"), [("Delta Lake", "day=1"), ("Iceberg", "data/day=1"), ("Paimon", "day=1")])
def test_so_is_one_of_its_partitions(rowferry, kind, part):
    lay_out(rowferry.folder / "t", LAYOUTS[kind])
    assert kind in read(rowferry, f"t/{part}", expect=2).stderr


def test_a_link_or_the_working_folder_hides_no_table(rowferry):
    lay_out(rowferry.folder / "t", LAYOUTS["Delta Lake"])
    (rowferry.folder / "link").symlink_to("t/day=1")
    assert "Delta Lake" in read(rowferry, "link", expect=2).stderr
    rowferry.folder /= "t/day=1"
    for source in (".", "*.parquet"):
        assert "Delta Lake" in rowferry.command("copy", source, "-", expect=2).stderr


def test_a_hive_base_with_nothing_beside_it_is_read(rowferry):
    lay_out(rowferry.folder / "t", ["day=1/base_0000005/a.parquet", "day=2/base_0000006/a.parquet"])
    assert read(rowferry, "t").lines == ["1", "1"]
    lay_out(rowferry.folder / "t", ["day=2/delta_0000007_0000007_0000/a.parquet"])
    for path in ("t", "t/day=2/base_*"):
        assert "transactional Hive" in read(rowferry, path, expect=2).stderr


def test_folders_that_only_have_such_names_are_read(rowferry):
    names = ["base_2023/a.parquet", "base_2024/b.parquet", "data/c.parquet", "metadata/d.parquet", "bucket-1/e.parquet"]
    lay_out(rowferry.folder / "t", names)
    assert read(rowferry, "t").lines == ["1"] * 5


@pytest.mark.parametrize("kind", ["cow", "mor"])
def test_a_hudi_folder_is_copied_as_its_table(rowferry, kind):
    table = Table(rowferry, kind, name="orders")
    table.upsert([row(1, note="old"), row(2, "b")])
    table.upsert([row(1, note="new")])
    for command in ("copy", "verify"):
        rowferry.command(command, "orders/", "sqlite:out.db")
    with contextlib.closing(sqlite3.connect(rowferry.folder / "out.db")) as copied:
        assert copied.execute("SELECT id, note FROM orders ORDER BY id").fetchall() == [(1, "new"), (2, "x")]
    for part in ("orders/a", "orders/*.parquet"):
        assert "orders is a Hudi table" in rowferry.command("copy", part, "sqlite:part.db", expect=2).stderr
    assert "hudireader" in read(rowferry, "orders", expect=2).stderr
