"""Both directions against PyArrow."""

import functools
import uuid

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from harness import job, step
from harness.files import output_files
from harness.sample_tables import flat_table, nested_table
from harness.tables import assert_same_rows, load_output, plain_rows, read_rows, save, table_reader, table_writer

SMALL_PAGES = {"data_page_size": 700, "write_batch_size": 100, "row_group_size": 1100}
WHOLE_NUMBERS = ["i8", "i32", "i64", "u64", "day", "nanos", "time_ms"]
DELTAS = dict.fromkeys(WHOLE_NUMBERS, "DELTA_BINARY_PACKED") | {"few": "DELTA_LENGTH_BYTE_ARRAY", "flag": "RLE"}
DELTAS |= dict.fromkeys(["many", "octets", "fixed", "d38"], "DELTA_BYTE_ARRAY")
SPLITS = dict.fromkeys([*WHOLE_NUMBERS, "single", "double", "fixed", "d65"], "BYTE_STREAM_SPLIT")
WAYS = {
    **{f"{codec}.parquet": {"compression": codec} for codec in ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]},
    "plain.parquet": {"use_dictionary": False, "write_page_checksum": True, **SMALL_PAGES},
    "fallback.parquet": {"dictionary_pagesize_limit": 500, "store_decimal_as_integer": True, **SMALL_PAGES},
    "v2.parquet": {"data_page_version": "2.0", **SMALL_PAGES},
    "delta.parquet": {"use_dictionary": False, "column_encoding": DELTAS, "data_page_version": "2.0", **SMALL_PAGES},
    "split.parquet": {"use_dictionary": False, "column_encoding": SPLITS, **SMALL_PAGES},
    **{f"{codec}.orc": {"compression": codec} for codec in ["uncompressed", "snappy", "zlib", "zstd", "lz4"]},
    "v11.orc": {"file_version": "0.11", "dictionary_key_size_threshold": 1.0},
    "tight.orc": {"compression_strategy": "compression", "dictionary_key_size_threshold": 0.5},
    "stripes.orc": {"stripe_size": 1, "batch_size": 700, "compression": "zlib"},
}


@functools.cache
def expected_rows(form):
    return plain_rows(flat_table(form))


@pytest.mark.parametrize("name", WAYS)
def test_every_type_is_read_in_every_encoding(rowferry, tmp_path, name):
    form = name.split(".")[1]
    path = save(flat_table(form), tmp_path / name, **WAYS[name])
    assert_same_rows(read_rows(rowferry, path), expected_rows(form))


@pytest.mark.parametrize("name", ["snappy.parquet", "plain.parquet", "v2.parquet", "v11.orc", "stripes.orc"])
def test_nested_columns_are_read_as_json(rowferry, tmp_path, name):
    path = save(nested_table(), tmp_path / name, **WAYS[name])
    assert_same_rows(read_rows(rowferry, path), plain_rows(nested_table()))


@pytest.mark.parametrize(
    ("form", "codec"),
    [(form, codec) for form in ["parquet", "orc"] for codec in [None, "NONE", "gzip", "zstd", "lz4"]]
    + [("parquet", "brotli")],
)
def test_every_type_is_written(rowferry, tmp_path, form, codec):
    source = save(flat_table(form), tmp_path / f"in.{form}")
    size = 100_000 if codec == "zstd" else None
    result = rowferry.run(job(table_reader(source), table_writer(form, compress=codec, rowGroupSize=size, exact=True)))
    assert result.counts["written"] == flat_table(form).num_rows
    assert_same_rows(plain_rows(load_output(rowferry, form)), expected_rows(form))
    [path] = output_files(rowferry)
    assert_same_rows(read_rows(rowferry, path, form), expected_rows(form))
    if form == "orc":
        file = pyarrow.orc.ORCFile(path)
        found, parts = file.compression, file.nstripes
    else:
        metadata = pq.read_metadata(path)
        found, parts = metadata.row_group(0).column(0).compression, metadata.num_row_groups
    names = {None: "SNAPPY", "NONE": "UNCOMPRESSED", "gzip": "ZLIB" if form == "orc" else "GZIP"}
    assert found == names.get(codec, str(codec).upper())
    assert (parts > 1) == bool(size)


def test_orc_keeps_its_types(rowferry, tmp_path):
    rowferry.run(job(table_reader(save(flat_table("orc"), tmp_path / "in.orc")), table_writer("orc")))
    assert load_output(rowferry, "orc").schema == flat_table("orc").schema


def test_parquet_statistics_are_the_true_bounds(rowferry, tmp_path):
    table = flat_table("parquet").drop_columns(["nanos", "instant", "time_ns"]).slice(5)
    source = save(table, tmp_path / "in.parquet")
    rowferry.run(job(table_reader(source), table_writer("parquet", rowGroupSize=200_000)))
    file = pq.ParquetFile(output_files(rowferry)[0])
    assert file.num_row_groups > 1
    for group in range(file.num_row_groups):
        for index, column in enumerate(file.read_row_group(group).columns):
            found, bounds = file.metadata.row_group(group).column(index).statistics, pc.min_max(column).as_py()
            assert found.null_count == column.null_count
            assert (found.min, found.max) == (bounds["min"], bounds["max"]), table.column_names[index]


def test_parquet_has_no_bounds_that_would_hide_a_row(rowferry, tmp_path):
    source = save(pa.table({"real": [1.0, float("nan")], "text": ["a", "z" * 5000]}), tmp_path / "in.parquet")
    rowferry.run(job(table_reader(source), table_writer("parquet")))
    group = pq.read_metadata(output_files(rowferry)[0]).row_group(0)
    assert [group.column(i).statistics.has_min_max for i in range(2)] == [False, False]


def test_uuid_json_and_int96_are_read(rowferry, tmp_path):
    name = uuid.UUID(int=2**127 + 5)
    columns = {
        "u": pa.array([name.bytes], pa.uuid()),
        "j": pa.array(['{"a": 1}'], pa.json_()),
        "t": pa.array([-1], pa.timestamp("ns")),
    }
    path = save(pa.table(columns), tmp_path / "in.parquet", use_deprecated_int96_timestamps=True)
    moment = "1969-12-31 23:59:59.999999999"
    assert read_rows(rowferry, path) == [{"u": str(name), "j": {"a": 1}, "t": moment + "+00:00"}]
    assert read_rows(rowferry, path, parquetUtcTimestamp=True)[0]["t"] == moment


@functools.cache
def large_table(rows=150_000):
    numbers = pa.array(range(rows))
    mixed = pc.bit_wise_and(pc.multiply(pc.multiply(numbers, numbers), 2654435761), 2**40 - 1)
    return pa.table(
        {
            "id": numbers,
            "code": pc.binary_join_element_wise("order", mixed.cast(pa.string()), "-"),
            "state": pc.shift_right(mixed, 38).cast(pa.string()),
            "amount": pc.if_else(pc.less(mixed, 2**37), None, pc.divide(pc.shift_right(mixed, 24), 100.0)),
            "at": pc.multiply(numbers, 1_001_000).cast(pa.timestamp("us")),
        }
    )


@pytest.mark.parametrize(("form", "codec"), [(f, c) for f in ["parquet", "orc"] for c in ["snappy", "zstd"]])
def test_large_files_are_right_and_about_as_small_as_pyarrows(rowferry, tmp_path, form, codec):
    theirs = save(large_table(), tmp_path / f"in.{form}", compression=codec)
    rowferry.run(job(table_reader(theirs), table_writer(form, compress=codec)))
    assert load_output(rowferry, form).cast(large_table().schema).equals(large_table())
    assert output_files(rowferry)[0].stat().st_size <= 1.1 * theirs.stat().st_size


@pytest.mark.threads
@pytest.mark.parametrize("form", ["parquet", "orc"])
def test_parts_are_shared_among_channels(rowferry, tmp_path, form):
    options = {"row_group_size": 9000} if form == "parquet" else {"stripe_size": 300_000}
    source = save(large_table(), tmp_path / f"in.{form}", **options)
    rowferry.run(job(table_reader(source), table_writer(form), channels=3))
    assert len(output_files(rowferry)) >= 3
    assert load_output(rowferry, form).cast(large_table().schema).equals(large_table())


def test_a_local_row_group_is_not_held_whole(rowferry, tmp_path):
    table = pa.table({"v": pa.array([b"x" * 1000] * 23_000)})
    source = save(table, tmp_path / "in.parquet", compression="none", use_dictionary=False)
    result = rowferry.run(job(table_reader(source), step("streamwriter", print=False)), measure_memory=True)
    assert result.counts["read"] == len(table) and (rowferry.sanitized or result.peak_memory < source.stat().st_size)


@pytest.mark.parametrize("form", ["parquet", "orc"])
def test_a_part_larger_than_the_memory_limit_is_read_in_windows(rowferry, tmp_path, form):
    options = {"data_page_size": 20_000, "use_dictionary": False} if form == "parquet" else {}
    source = save(large_table(), tmp_path / f"in.{form}", **options)
    assert source.stat().st_size > 2**21
    rowferry.run(job(table_reader(source, maxReadMemory=2**21), table_writer(form)))
    assert load_output(rowferry, form).cast(large_table().schema).equals(large_table())
