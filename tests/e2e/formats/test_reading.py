"""Choosing the columns of Parquet and ORC files, and files that are damaged or too large."""

import random

import pyarrow as pa
import pytest

from harness import job, step, stream_writer
from harness.files import output_files
from harness.sample_tables import flat_table
from harness.tables import json_rows, read_rows, save, table_reader, table_writer

PEOPLE = pa.table({"id": [1, 2], "Name": ["a", "\\N"], "born": ["01/02/2003", None], "paid": [True, False]})


@pytest.fixture(params=["parquet", "orc"])
def form(request):
    return request.param


def fail(rowferry, path, form=None, expect=1, **parameters):
    return rowferry.run(job(table_reader(path, form, **parameters), table_writer("jsonl")), expect=expect).report[
        "error"
    ]


def test_columns_by_index_name_and_constant(rowferry, tmp_path, form):
    columns = [
        {"index": 0, "type": "string"},
        "name",
        {"index": "2", "type": "date", "format": "dd/MM/yyyy"},
        {"name": "paid", "type": "long"},
        {"value": "7", "type": "long", "name": "batch"},
        {"index": 0, "name": "again"},
    ]
    assert read_rows(rowferry, save(PEOPLE, tmp_path / f"in.{form}"), column=columns, nullFormat="\\N") == [
        {"id": "1", "name": "a", "born": "2003-02-01 00:00:00", "paid": 1, "batch": 7, "again": 1},
        {"id": "2", "name": None, "born": None, "paid": 0, "batch": 7, "again": 2},
    ]


def test_a_value_that_is_not_of_the_asked_type_rejects_its_row(rowferry, tmp_path, form):
    source = save(pa.table({"n": ["1", "x", "3"]}), tmp_path / f"in.{form}")
    reader = table_reader(source, column=[{"index": 0, "type": "long"}])
    result = rowferry.run(job(reader, table_writer("jsonl"), errorLimit={"record": 1}))
    assert json_rows(rowferry) == [{"n": 1}, {"n": 3}]
    assert result.rejects[0]["position"]["row"] == 2


@pytest.mark.parametrize("dictionary", [False, True])
def test_text_that_is_not_utf8_rejects_its_row(rowferry, tmp_path, form, dictionary):
    halves = pa.array([b"ok", b"\xe4\xb8", b"\xad", None, b"ok"]).view(pa.string())
    options = (
        {"use_dictionary": dictionary} if form == "parquet" else {"dictionary_key_size_threshold": int(dictionary)}
    )
    source = save(pa.table({"s": halves}), tmp_path / f"in.{form}", **options)
    result = rowferry.run(job(table_reader(source), table_writer("jsonl")), expect=3)
    assert json_rows(rowferry) == [{"s": "ok"}, {"s": None}, {"s": "ok"}]
    assert [reject["position"]["row"] for reject in result.rejects] == [2, 3]


def test_files_are_matched_by_name_and_no_column_is_lost_in_silence(rowferry, tmp_path, form):
    (tmp_path / "t").mkdir()
    save(pa.table({"a": [1], "b": ["x"]}), tmp_path / f"t/1.{form}")
    save(pa.table({"B": ["y"], "a": [2.5]}), tmp_path / f"t/2.{form}")
    assert read_rows(rowferry, "t", form) == [{"a": 1, "b": "x"}, {"a": 2.5, "b": "y"}]
    save(pa.table({"a": [3]}), tmp_path / f"t/3.{form}")
    assert f'3.{form} has no column "b"' in fail(rowferry, "t", form)
    assert read_rows(rowferry, "t", form, supportAddMiddleColumn=True)[2] == {"a": 3, "b": None}
    save(pa.table({"a": [4], "b": ["z"], "c": [0]}), tmp_path / f"t/4.{form}")
    assert f'4.{form} has a column "c"' in fail(rowferry, "t", form, supportAddMiddleColumn=True)
    assert [row["c"] for row in read_rows(rowferry, "t", form, column=["c"], supportAddMiddleColumn=True)] == [
        None
    ] * 3 + [0]


def test_a_missing_column_is_named(rowferry, tmp_path, form):
    source = save(PEOPLE, tmp_path / f"in.{form}")
    assert "column[0]: " in fail(rowferry, source, column=["nome"], expect=2)
    assert "has 4 columns, so none at index 4" in fail(rowferry, source, column=[{"index": 4}], expect=2)


def test_indexes_count_the_fields_of_a_parquet_schema(rowferry, tmp_path):
    source = save(PEOPLE, tmp_path / "in.parquet")
    message = "message m { optional boolean paid; optional int64 id; }"
    assert read_rows(rowferry, source, parquetSchema=message)[0] == {"paid": True, "id": 1}
    columns = [{"index": 1}, {"index": 0, "name": "gone"}]
    assert read_rows(rowferry, source, parquetSchema=message, column=columns, ignoreIndex="0")[0] == {
        "id": 1,
        "gone": None,
    }


def test_the_markers_of_hive_and_spark_are_passed_over(rowferry, tmp_path, form):
    for name in ["_day=1/part", "_temporary/0/part", ".hive-staging/part"]:
        (tmp_path / "_t" / name).parent.mkdir(parents=True)
        save(PEOPLE, tmp_path / f"_t/{name}.{form}")
    (tmp_path / "_t/_SUCCESS").touch()
    (tmp_path / "_t/.part.crc").write_text("crc")
    assert len(read_rows(rowferry, "_t", form)) == len(read_rows(rowferry, "_t/_temporary", form)) == 2


@pytest.mark.parametrize("path", ["./a/_raw", "a//_raw/", "./a/_raw/part", "*/_raw/*", "a/_r*", ["a/_raw", "a/_old"]])
def test_a_name_that_the_path_spells_out_is_no_marker(rowferry, tmp_path, path):
    for name in ["_raw/part", "_raw/_temporary/part", "_old/_temporary/part"]:
        (tmp_path / "a" / name).parent.mkdir(parents=True, exist_ok=True)
        save(PEOPLE, tmp_path / "in.parquet").rename(tmp_path / "a" / name)
    reader = step("txtfilereader", path=path, fileFormat="parquet")
    assert rowferry.run(job(reader, stream_writer())).counts["written"] == 2


def test_only_the_named_columns_are_decoded(rowferry, tmp_path):
    source = save(
        pa.table({"a": ["marked"], "b": [5]}), tmp_path / "in.parquet", compression="none", write_page_checksum=True
    )
    source.write_bytes(source.read_bytes().replace(b"marked", b"market", 1))
    assert read_rows(rowferry, source, column=["b"]) == [{"b": 5}]
    assert "in.parquet: row group 1: column a: the file is damaged: a page does not match its checksum" in fail(
        rowferry, source
    )


def test_other_kinds_of_file_are_named(rowferry, tmp_path, form):
    other = save(PEOPLE, tmp_path / ("in.orc" if form == "parquet" else "in.parquet"))
    whole = save(PEOPLE, tmp_path / f"whole.{form}").read_bytes()
    (tmp_path / "cut").write_bytes(whole[:-9])
    (tmp_path / "text").write_text("1,a\n" * 100)
    for name in [other.name, "cut", "text"]:
        assert f"{name}: it is not a" in fail(rowferry, name, form)


def test_a_transactional_hive_table_is_refused(rowferry, tmp_path):
    names = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction"]
    source = save(pa.table({**{name: [0] for name in names}, "row": [{"a": 1}]}), tmp_path / "in.orc")
    assert "transactional Hive table" in fail(rowferry, source)


def test_damage_never_changes_the_rows_of_our_parquet_in_silence(rowferry, tmp_path):
    source = save(flat_table("parquet").slice(0, 300), tmp_path / "in.parquet")
    rowferry.run(job(table_reader(source), table_writer("parquet", compress="none")))
    whole, chance = output_files(rowferry)[0].read_bytes(), random.Random(3)
    sound = rowferry.run(job(table_reader(source), table_writer("jsonl"))) and json_rows(rowferry)
    for _ in range(25):
        damaged = bytearray(whole)
        damaged[chance.randrange(4, len(whole) - 8 - int.from_bytes(whole[-8:-4], "little"))] ^= 1 << chance.randrange(
            8
        )
        source.write_bytes(damaged)
        result = rowferry.run(job(table_reader(source), table_writer("jsonl")), expect=None)
        assert "in.parquet" in result.report["error"] if result.status else json_rows(rowferry) == sound


def test_the_memory_limit_is_named(rowferry, tmp_path, form):
    source = save(pa.table({"s": ["x" * 2**22]}), tmp_path / f"in.{form}", compression="zstd")
    error = fail(rowferry, source, maxReadMemory=2**21)
    assert f"in.{form}" in error and "more than 2 MiB of memory" in error and "maxReadMemory" in error


def test_large_values_keep_memory_flat(rowferry, tmp_path, form):
    with (tmp_path / "in.csv").open("w") as file:
        for number in range(60):
            file.write(f"{number:04}" * 2**19 + "\n")
    written = rowferry.run(job(table_reader("in.csv"), table_writer(form)), measure_memory=True)
    read = rowferry.run(job(table_reader("out", form), stream_writer(print=False)), measure_memory=True)
    assert read.counts["written"] == 60
    assert rowferry.sanitized or max(written.peak_memory, read.peak_memory) < 60 * 2**20


def test_a_table_is_not_read_as_text(rowferry, tmp_path, form):
    assert f'set fileFormat to "{form}"' in fail(rowferry, save(PEOPLE, tmp_path / f"in.{form}"), "csv")


def test_a_folder_of_markers_alone_is_an_empty_table(rowferry, tmp_path, form):
    (tmp_path / "t").mkdir()
    (tmp_path / "t/_SUCCESS").touch()
    assert read_rows(rowferry, "t", form) == []
