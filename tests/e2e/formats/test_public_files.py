"""The test files of the Apache Parquet and ORC projects."""

import base64
import csv
import gzip
import json
import re
import struct
from decimal import ROUND_DOWN, Decimal

import pytest

from harness import job, shared_data
from harness.tables import assert_same_rows, load, plain_rows, read_rows, table_reader, table_writer, trim_fraction

REFUSED = {"decimal64_v2.orc": "version 1.9999", "version1999.orc": "version 19.99"}
# PyArrow cannot read these, or reads them in another way. Each has a test of its own.
SPECIAL = {
    "int96_from_spark",
    "incorrect_map_schema",
    "map_no_value",
    "zero",
    "TestOrcFile.testWithoutCompressionBlockSize",
}


def test_parquet_files_are_read_as_pyarrow_reads_them(rowferry):
    paths = [path for path in sorted(shared_data("parquet").glob("*.parquet")) if path.stem not in SPECIAL]
    assert len(paths) > 30
    for path in paths:
        print(path.name)
        assert_same_rows(read_rows(rowferry, path, parquetUtcTimestamp=True), plain_rows(load(path, "parquet")))


@pytest.mark.parametrize("name", ["delta_binary_packed", "delta_byte_array", "delta_encoding_required_column"])
def test_delta_encodings_give_the_published_values(rowferry, name):
    expected = list(csv.reader(shared_data(f"parquet/{name}_expect.csv").read_text().splitlines()))[1:]
    rows = read_rows(rowferry, shared_data(f"parquet/{name}.parquet"))
    assert_same_rows([["" if v is None else str(v) for v in row.values()] for row in rows], expected)


def test_sparks_far_int96_values(rowferry):
    assert [row["a"] for row in read_rows(rowferry, shared_data("parquet/int96_from_spark.parquet"))] == [
        "2024-01-01 20:34:56.123456+00:00",
        "2024-01-01 01:00:00+00:00",
        "9999-12-31 03:00:00+00:00",
        "2024-12-30 23:00:00+00:00",
        None,
        "290000-12-30 23:00:00+00:00",
    ]


def test_maps_that_bend_the_specification(rowferry):
    rows = read_rows(rowferry, shared_data("parquet/incorrect_map_schema.parquet"))
    assert rows == [{"my_map": {"parent": "another", "name": "report"}}]
    keys = {"1": None, "2": None, "3": None}
    first = read_rows(rowferry, shared_data("parquet/map_no_value.parquet"))[0]
    assert first == {"my_map": keys, "my_map_no_v": keys, "my_list": [1, 2, 3]}


def agrees(ours, theirs):
    """The ORC project shows bytes as numbers, a map as a list of pairs, and floats with a fixed number of digits."""
    if isinstance(ours, dict) and isinstance(theirs, list):
        return agrees(ours, {str(pair["key"]): pair["value"] for pair in theirs})
    if isinstance(ours, dict):
        return ours.keys() == theirs.keys() and all(agrees(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(agrees, ours, theirs))
    if isinstance(ours, str) and isinstance(theirs, list):
        return base64.b64decode(ours) == bytes(theirs)
    if isinstance(theirs, str) and re.match(r"\d+-\d\d-\d\d \d\d:", theirs):
        return ours == trim_fraction(theirs)
    if ours != theirs and isinstance(theirs, Decimal) and isinstance(ours, Decimal | int):
        [single] = struct.unpack("f", struct.pack("f", ours))
        return theirs in (Decimal(f"{single:.7g}"), Decimal(repr(single)), Decimal(f"{float(ours):.14g}"))
    return ours == theirs


def test_orc_files_give_the_published_values(rowferry):
    answers = sorted(shared_data("orc").glob("*.jsn.gz"))
    assert len(answers) > 15
    for answer in answers:
        rows = read_rows(rowferry, answer.with_name(answer.name.replace(".jsn.gz", ".orc")))
        lines = gzip.decompress(answer.read_bytes()).splitlines()
        assert len(rows) == len(lines), answer.name
        for number, (row, line) in enumerate(zip(rows, lines, strict=True), 1):
            expected = json.loads(line, parse_float=Decimal)
            expected = expected if isinstance(expected, dict) else {"value": expected}
            if "11-format" in answer.name:  # Their reader cuts Hive 0.11's decimals to six places.
                row["decimal1"] = row["decimal1"].quantize(Decimal("1e-6"), ROUND_DOWN)
            assert row == expected or agrees(row, expected), f"{answer.name}, row {number}: {row} is not {expected}"


def test_other_orc_files_are_read_as_pyarrow_reads_them(rowferry):
    paths = [p for p in sorted(shared_data("orc").glob("*.orc")) if not p.with_suffix(".jsn.gz").exists()]
    paths = [path for path in paths if path.stem not in SPECIAL and path.name not in REFUSED]
    assert len(paths) == 4
    for path in paths:
        print(path.name)
        assert_same_rows(read_rows(rowferry, path), plain_rows(load(path, "orc")))


def test_orc_files_with_little_in_them(rowferry):
    assert read_rows(rowferry, shared_data("orc/zero.orc")) == []
    rows = read_rows(rowferry, shared_data("orc/TestOrcFile.testWithoutCompressionBlockSize.orc"))
    assert rows == [{"value": number} for number in range(1, 101)]


@pytest.mark.parametrize("name", REFUSED)
def test_unstable_orc_versions_are_refused(rowferry, name):
    result = rowferry.run(job(table_reader(shared_data(f"orc/{name}")), table_writer("jsonl")), expect=1)
    assert name in result.stderr and REFUSED[name] in result.stderr
