"""JSON Lines, and jsonfilereader."""

import gzip
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.json
import pytest

from harness import job, step
from harness.files import copy_file, output_bytes, output_files, rejected_lines
from harness.tables import json_rows, load_output, read_rows, table_reader, table_writer

EXACT = (
    '{"i":-9223372036854775808,"u":18446744073709551615,"d":123456789012345678901234567890.10,"e":1e-400,'
    '"s":"杭州\\"\\\\\\n\\u0000😀","b":true,"n":null,"o":{"a":[1,{"b":null}]}}\n'
)


def json_job(rowferry, content, expect=0, **parameters):
    (rowferry.folder / "in.json").write_bytes(content.encode() if isinstance(content, str) else content)
    return rowferry.run(job(step("jsonfilereader", path="in.json", **parameters), table_writer("jsonl")), expect=expect)


def paths(*entries):
    return [{"index": path, "type": kind} for path, kind in entries]


def test_every_digit_and_character_is_kept(rowferry):
    json_job(rowferry, EXACT)
    assert output_bytes(rowferry).decode() == EXACT


def test_a_number_beyond_any_decimal_is_kept_as_text(rowferry):
    json_job(rowferry, '{"n":1.5}\n{"n":2E52111111111113030}\n')
    assert output_bytes(rowferry) == b'{"n":1.5}\n{"n":"2E52111111111113030"}\n'


@pytest.mark.parametrize(
    "spell",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: ("\r\n" + text.replace("\n", " \r\n\r\n")).encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode()[:-1],
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_files_as_other_programs_save_them(rowferry, spell):
    json_job(rowferry, spell(EXACT * 2), compress="auto-detect")
    assert output_bytes(rowferry).decode() == EXACT * 2


def test_an_encoding_can_be_named(rowferry):
    json_job(rowferry, '{"市":"杭州"}'.encode("gbk"), encoding="GBK")
    assert json_rows(rowferry) == [{"市": "杭州"}]


def test_bad_lines_are_rejected_by_number(rowferry):
    result = json_job(rowferry, b'{"a":1}\n{"a":\n\n[1]\n{"a":"\xff"}\n{"a":1} {"a":2}\n{"b":2,"a":3}\n', expect=3)
    assert rejected_lines(result) == [2, 4, 5, 6]
    assert json_rows(rowferry) == [{"a": 1, "b": None}, {"a": 3, "b": 2}]


def test_a_key_that_the_sample_lacks_is_not_lost_in_silence(rowferry):
    result = json_job(rowferry, '{"a":1}\n' * 10_000 + '{"a":1,"late":2}\n{"a":1,"late":null}\n', expect=3)
    assert rejected_lines(result) == [10_001]
    assert '"late"' in result.rejects[0]["reason"]


def test_a_record_that_is_too_long_says_what_to_do(rowferry):
    assert "maxRecordSize" in json_job(rowferry, '{"a":"' + "x" * 2**21, expect=1, maxRecordSize=1000).stderr


def test_columns_by_json_path(rowferry):
    columns = paths(("$.a.b", "long"), ("$['x y'][-1]", "string"), ("$.list[*].n", "string"), ("$.raw", "bytes"))
    columns += [
        {"index": "$.on", "type": "date", "format": "dd/MM/yyyy"},
        {"value": "x", "type": "string", "name": "k"},
    ]
    line = '{"a":{"b":"12"},"x y":[1,2.50],"list":[{"n":1},{}],"raw":"/wA=","on":"01/02/2003","other":0}\n'
    result = json_job(rowferry, line + '{"a":{"b":"x"}}\n{}\n', expect=3, column=columns)
    assert rejected_lines(result) == [2]
    assert json_rows(rowferry) == [
        {"b": 12, "c1": "2.50", "n": "[1,null]", "raw": "/wA=", "on": "2003-02-01 00:00:00", "k": "x"},
        {"b": None, "c1": None, "n": "[]", "raw": None, "on": None, "k": "x"},
    ]


def test_a_path_that_finds_nothing_is_pointed_out(rowferry):
    assert "column[0]: the first 1 records" in json_job(rowferry, '{"a":1}', column=paths(("$.b", "long"))).stderr
    for path in ["$..a", "$.a[?(@.b)]", "$.a[1:2]", "$.a.length()"]:
        assert "column[0].index" in json_job(rowferry, "{}", expect=2, column=paths((path, "long"))).stderr


def test_a_whole_files_arrays_are_read_in_step(rowferry):
    text = json.dumps({"day": "mon", "rows": [{"id": 1, "s": None}, {"s": "null"}], "extra": [7, 8, 9]}, indent=1)
    columns = paths(("$.rows[*].id", "long"), ("$.rows[*].s", "string"), ("$.day", "string"))
    json_job(rowferry, text, singleLine=False, column=columns)
    assert json_rows(rowferry) == [{"id": 1, "s": None, "day": "mon"}, {"id": None, "s": "null", "day": "mon"}]
    result = json_job(rowferry, text, expect=1, singleLine=False, column=columns + paths(("$.extra", "long")))
    assert "gives 2 values, but" in result.stderr
    json_job(rowferry, '[{"a": 1},\n {"b": 2}]', singleLine=False)
    assert json_rows(rowferry) == [{"a": 1, "b": None}, {"a": None, "b": 2}]
    assert "in.json: it is not valid JSON" in json_job(rowferry, '[{"a": 1},', expect=1, singleLine=False).stderr


def test_types_come_from_the_first_records(rowferry, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"i":1,"d":1,"m":1,"b":null}\n{"i":2,"d":2.5,"m":"x","b":true}\n')
    rowferry.run(job(table_reader("in.jsonl"), table_writer("parquet")))
    assert load_output(rowferry, "parquet").equals(
        pa.table({"i": [1, 2], "d": [1, 2.5], "m": ["1", "x"], "b": [None, True]})
    )


def test_a_split_file_keeps_its_rows_and_line_numbers(rowferry, tmp_path):
    (tmp_path / "in.jsonl").write_text("".join("?\n" if n == 700 else f'{{"n":{n}}}\n' for n in range(1, 1001)))
    reader = table_reader("in.jsonl", splitFile=True, splitSize=1000)
    result = rowferry.run(job(reader, table_writer("jsonl"), channels=2), expect=3)
    assert len(output_files(rowferry)) > 5
    assert [row["n"] for row in json_rows(rowferry)] == [n for n in range(1, 1001) if n != 700]
    assert rejected_lines(result) == [700]


def test_what_is_written_is_json_that_others_read(rowferry):
    writer = {"fileFormat": "jsonl", "header": ["n", 'a"b', "on"], "dateFormat": "dd.MM.yyyy"}
    copy_file(rowferry, "+01.50,x,2024-01-02\n-.5e3,,2024-01-02\n", "double", "string", "date", writer=writer)
    assert output_bytes(rowferry).startswith(b'{"n":1.50,"a\\"b":"x","on":"02.01.2024"}\n')
    assert pyarrow.json.read_json(output_files(rowferry)[0])["n"].to_pylist() == [1.5, -500]
    copy_file(rowferry, "NaN\n", "double", writer={"fileFormat": "jsonl"})
    assert read_rows(rowferry, "out", "jsonl") == [{"c0": "NaN"}]


def test_database_values_keep_their_digits(rowferry, postgresql):
    postgresql.execute(
        "CREATE TABLE t (j json, m numeric(65,30))",
        """INSERT INTO t VALUES (E'{"市":\\n 9007199254740993}', 1e-30), (NULL, NULL), ('null', NULL)""",
    )
    assert "JSON's null" in rowferry.run(job(postgresql.reader("t"), table_writer("jsonl"))).stderr
    assert json_rows(rowferry) == [{"j": {"市": 2**53 + 1}, "m": Decimal("1e-30")}, *[{"j": None, "m": None}] * 2]
    assert b"0." + b"0" * 29 + b"1" in output_bytes(rowferry)
