"""txtfilereader: what it makes of the text in a file."""

import codecs
import csv
import io
import json
import random

import pytest

from harness import job, shared_data, step, stream_writer
from harness.files import NULL, copy_file, file_reader, file_writer, output_bytes, output_rows, rejected_lines

CLEAN = 'id,名,day\n1,"杭州, ""西湖""",2024-01-02\n2,"b",2024-11-30\n'
ROWS = [["1", '杭州, "西湖"', "2024-01-02 00:00:00"], ["2", "b", "2024-11-30 00:00:00"]]
TYPES = ("long", "string", "date")


@pytest.mark.parametrize(
    "name", ["simple", "comma_in_quotes", "empty", "escaped_quotes", "newlines", "newlines_crlf", "utf8"]
)
def test_csv_spectrum(rowferry, name):
    rowferry.run(job(file_reader(str(shared_data(f"csv/{name}.csv"))), file_writer()))
    header, *rows = output_rows(rowferry)
    assert [dict(zip(header, row, strict=True)) for row in rows] == json.loads(
        shared_data(f"csv/{name}.json").read_bytes()
    )


SAVED = {
    "bom": (codecs.BOM_UTF8 + CLEAN.encode(), {}),
    "bom over the encoding": (codecs.BOM_UTF8 + CLEAN.encode(), {"encoding": "GBK"}),
    "crlf": (CLEAN.replace("\n", "\r\n"), {}),
    "cr": (CLEAN.replace("\n", "\r"), {}),
    "no last line break": (CLEAN.rstrip(), {}),
    "empty lines": ("\n" + CLEAN.replace("\n", "\n \r\n\n"), {}),
    "empty spreadsheet rows": (",,\n" + CLEAN.replace("\n", "\n, ,\n"), {"skipEmptyRows": True}),
    "title": ('Sales, 5" disks\n' + CLEAN, {"skipLines": 1}),
    "gbk": (CLEAN.encode("gbk"), {"encoding": "gbk"}),
    "utf-16le by its mark": (codecs.BOM_UTF16_LE + CLEAN.encode("utf-16le"), {}),
    "utf-16be by its mark": (codecs.BOM_UTF16_BE + CLEAN.encode("utf-16be"), {"encoding": "UTF-16"}),
    "utf-32 by its mark": (CLEAN.encode("utf-32"), {}),
    "utf-16le by name": (CLEAN.encode("utf-16le"), {"encoding": "UTF-16LE"}),
    "other dates": (CLEAN.replace("2024-01-02", "2024/1/2").replace("2024-11-30", "2024年11月30日"), {}),
    "padding": (CLEAN.replace("1,", '" 1 " , ').replace(",2024", "\t, 2024"), {}),
    "blank template keys": (CLEAN, {"encoding": "", "fieldDelimiter": "", "compress": "", "csvReaderConfig": {}}),
}


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them(rowferry, way):
    content, parameters = SAVED[way]
    copy_file(rowferry, content, *TYPES, skipHeader=True, **parameters)
    assert output_rows(rowferry) == ROWS


CAUSES = {
    "gbk": (CLEAN.encode("gbk"), 3, 'such as GBK, set "encoding"'),
    "utf-16 with no mark": (CLEAN.encode("utf-16le"), 1, '"encoding": "UTF-16LE"'),
    "semicolons": ("id;n;day\n1;a;2024-01-02\n", 3, "check fieldDelimiter"),
    "quoted semicolons": ('id;n;day\n"1";"a";"2024-01-02"\n', 3, "holds semicolons"),
    "an empty spreadsheet row": (CLEAN + ",,\n", 3, "skipEmptyRows"),
    "an empty cell": (CLEAN + "3,c,\n", 3, '"nullFormat": ""'),
    "a title": ("Sales\n" + CLEAN, 3, "skipLines"),
    "a day first": (CLEAN.replace("2024-01-02", "02/01/2024"), 3, 'give the column a "format"'),
    "xls": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 1, "Excel workbook"),
    "parquet": (b"PAR1\x15\x04", 1, "Parquet"),
}


@pytest.mark.parametrize("way", CAUSES)
def test_a_file_that_cannot_be_read_so_names_the_cause(rowferry, way):
    content, status, message = CAUSES[way]
    result = copy_file(rowferry, content, *TYPES, skipHeader=True, expect=status)
    assert message in result.stderr and "in.csv" in result.stderr


def test_typed_columns_keep_every_digit(rowferry):
    rows = [
        ["18446744073709551615", "123456789012345678.910", "true", "2024-03-10 02:30:00.000007"],
        ["-9223372036854775808", "NaN", "false", "1988-07-01 00:00:00"],
        [NULL] * 4,
    ]
    content = "".join(",".join(row) + "\n" for row in rows) + f'007,"{NULL}",Y,2024-01-01T00:00:00Z\n'
    copy_file(rowferry, content, "long", "double", "Boolean", "DATE", nullFormat=NULL)
    assert output_rows(rowferry) == [*rows, ["7", NULL, "true", "2024-01-01 08:00:00"]]


def test_columns_by_index_name_and_constant(rowferry):
    columns = [
        {"name": "DAY", "type": "date", "format": "dd/MM/yyyy"},
        {"value": 5, "type": "long"},
        {"value": "-", "type": "long"},
        {"index": 0, "type": "string"},
        {"index": 0, "type": "long"},
    ]
    copy_file(rowferry, "id,day,unused\n01,02/03/2024,x\n", column=columns, skipHeader=True, nullFormat="-")
    assert output_rows(rowferry) == [["2024-03-02 00:00:00", "5", NULL, "01", "1"]]


def test_the_jobs_own_date_pattern_comes_before_iso(rowferry, tmp_path):
    (tmp_path / "in.csv").write_text("2024-03-02\n")
    common = {"column": {"dateFormat": "yyyy-dd-MM"}}
    assert rowferry.run(job(file_reader("in.csv", "date"), stream_writer(), common=common)).lines == [
        "2024-02-03 00:00:00"
    ]


def test_bad_rows_are_rejected_with_line_column_and_values(rowferry):
    content = b'id,note\n1,"two\nlines"\n1.5,a\n3\n4,"a"b\n5,\xff\n6,ok,"\xff"\n7,ok\n'
    result = copy_file(rowferry, content, "long", "string", skipHeader=True, expect=3)
    assert output_rows(rowferry) == [["1", "two\nlines"], ["7", "ok"]]
    found = [(reject["position"], reject.get("column"), reject["values"][0]) for reject in result.rejects]
    expected = [(4, "id", "1.5"), (5, "note", "3"), (6, "note", "4"), (7, "note", "5"), (8, None, "6")]
    assert found == [({"source": "in.csv", "line": line}, column, first) for line, column, first in expected]
    assert result.rejects[2]["values"] == ["4", '"a"b']


@pytest.mark.parametrize("encoding", ["gbk", "utf-16le"])
def test_bad_bytes_cost_only_their_row_across_blocks(rowferry, encoding):
    lines = [f"{number},{'汉' * (number % 9)}".encode(encoding) for number in range(1, 40001)]
    for number in (2, 20000, 40000):
        lines[number - 1] += b"\x81" if encoding == "gbk" else b"\x00\xd8"
    result = copy_file(rowferry, "\n".encode(encoding).join(lines), encoding=encoding, expect=3)
    assert rejected_lines(result) == [2, 20000, 40000]
    assert output_rows(rowferry) == [[str(n), "汉" * (n % 9)] for n in range(1, 40000) if n not in (2, 20000)]


STRAY_QUOTE = '1,"5 inch\n2,ok\n3,a,extra\n'


def test_a_stray_quote_is_an_error_at_its_line(rowferry):
    assert "in.csv line 1: unclosed quote" in copy_file(rowferry, STRAY_QUOTE, expect=1).stderr
    later = copy_file(rowferry, "0,a\n" + STRAY_QUOTE + '4,"b"\n', expect=1)
    assert "in.csv line 2: unclosed quote: the next one, on line 5" in later.stderr
    assert output_bytes(rowferry) == b""


def test_without_quoting_a_stray_quote_is_data_and_the_wide_row_is_reported(rowferry, tmp_path, sqlite):
    (tmp_path / "in.csv").write_text(STRAY_QUOTE)
    sqlite.execute("CREATE TABLE t (id INT, note TEXT)")
    result = rowferry.run(job(file_reader(csvReaderConfig={"useTextQualifier": False}), sqlite.writer("t")), expect=3)
    assert sqlite.query("SELECT * FROM t") == [(1, '"5 inch'), (2, "ok")]
    assert (rejected_lines(result), result.rejects[0]["values"]) == ([3], ["3", "a", "extra"])


def test_a_header_that_disagrees_with_the_target_gets_a_warning(rowferry, tmp_path, sqlite):
    (tmp_path / "in.csv").write_text("id,city,name\n1,a,b\n")
    sqlite.execute("CREATE TABLE t (id INT, town TEXT, name TEXT)", "CREATE TABLE u (id INT, name TEXT, city TEXT)")
    assert "u.name" in rowferry.run(job(file_reader(skipHeader=True), sqlite.writer("u")), expect=2).stderr
    assert "city into town" in rowferry.run(job(file_reader(skipHeader=True), sqlite.writer("t"))).stderr
    (tmp_path / "in.csv").write_text("id,city,name,added\n1,a,b,c\n")
    rowferry.run(job(file_reader(skipHeader=True), sqlite.writer("t", preSql=["DELETE FROM t"])), expect=2)
    assert sqlite.query("SELECT * FROM t") == [(1, "a", "b")]


@pytest.mark.parametrize("columns", [["*"], ["id", "note"]])
def test_an_empty_file_suits_any_table_and_transformer(rowferry, tmp_path, sqlite, columns):
    (tmp_path / "in.csv").touch()
    sqlite.execute("CREATE TABLE t (id INT, note TEXT)")
    cut = step("dx_substr", columnIndex=1, paras=["0", "1"])
    writer = sqlite.writer("t", columns, postSql=["INSERT INTO t VALUES (0, 'done')"])
    assert rowferry.run(job(file_reader(), writer, transformers=[cut])).counts == {}
    assert sqlite.query("SELECT * FROM t") == [(0, "done")]


def test_ragged_rows_reach_text_writers_as_they_are(rowferry):
    content = 'a,b\nc\nd,e,"f,",g\n'
    copy_file(rowferry, content, column=["*"])
    assert output_bytes(rowferry).decode() == content
    assert rowferry.run(job(file_reader(), stream_writer())).lines == ["a\tb", "c", "d\te\tf,\tg"]


@pytest.mark.parametrize("content", ["", "\ufeff", "a,b\n", "\n\n"])
def test_a_file_with_no_rows_is_a_success(rowferry, content):
    assert copy_file(rowferry, content, skipHeader=True, writer={"header": ["x", "y"]}).counts == {}
    assert output_bytes(rowferry) == b"x,y\n"


def test_files_whose_headers_differ(rowferry, tmp_path):
    for name, content in {"0.csv": "", "1.csv": "a,b\n1,2\n", "2.csv": "x,b\n4,3\n"}.items():
        (tmp_path / name).write_text(content)
    result = rowferry.run(job(file_reader("*.csv", skipHeader=True), stream_writer()))
    assert "header of 2.csv differs from that of 1.csv" in result.stderr
    by_name = file_reader("*.csv", skipHeader=True, column=[{"name": "a", "type": "long"}])
    assert (
        'header of 2.csv does not have "a" at index 0' in rowferry.run(job(by_name, stream_writer()), expect=1).stderr
    )


def test_limits_on_records(rowferry):
    long_field = "ok\n" + "é" * 100001
    assert (
        "line 2: field 0 has more"
        in copy_file(rowferry, long_field, csvReaderConfig={"safetySwitch": True}, expect=1).stderr
    )
    copy_file(rowferry, long_field[:-1], csvReaderConfig={"safetySwitch": True})
    assert "line 2: the record is longer" in copy_file(rowferry, long_field, maxRecordSize=200000, expect=1).stderr
    assert "more than 100000 fields" in copy_file(rowferry, "," * 100000, expect=1).stderr


def test_a_value_of_80_mb_costs_a_small_multiple_of_its_size(rowferry, tmp_path):
    content = b'1,a\n2,"' + (b"x" * 98 + b",\n") * 800_000 + b'"\n3,b\n'
    (tmp_path / "in.csv").write_bytes(content)
    result = rowferry.run(job(file_reader("in.csv", "long", "string"), file_writer()), measure_memory=True)
    assert output_bytes(rowferry) == content
    assert rowferry.sanitized or result.peak_memory < 4 * len(content)


@pytest.mark.parametrize(
    ("parameters", "key"),
    [
        ({"column": [{"index": 0, "type": "int"}]}, "column[0].type"),
        ({"column": [{"index": 0, "value": "a", "type": "string"}]}, "column[0]"),
        ({"column": [{"type": "string"}]}, "column[0]"),
        ({"column": [{"index": -1, "type": "string"}]}, "column[0].index"),
        ({"column": [{"value": "a", "type": "long"}]}, "column[0]"),
        ({"column": [{"name": "z", "type": "long"}], "skipHeader": True}, "column[0].name"),
        ({"column": ["*", "*"]}, "column[0]"),
        ({"encoding": "klingon"}, "encoding"),
        ({"compress": "rar"}, "compress"),
        ({"fieldDelimiter": "\n"}, "fieldDelimiter"),
        ({"fieldDelimiter": '"'}, "fieldDelimiter"),
        ({"csvReaderConfig": {"textQualifier": "ab"}}, "csvReaderConfig.textQualifier"),
    ],
)
def test_a_wrong_option_is_refused_by_its_path(rowferry, tmp_path, parameters, key):
    assert f"job.content[0].reader.parameter.{key}" in copy_file(rowferry, "a\n", expect=2, **parameters).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("seed", range(8))
def test_what_pythons_csv_module_writes_is_read_the_same(rowferry, seed):
    rng = random.Random(seed)
    delimiter, quote = rng.choice(",;\t|\x01"), rng.choice("\"'")
    parts = [delimiter, quote, "\n", "\r", "\r\n", " ", "\\", "a", "é", "中", "😀", "#", "word " * 15]
    rows = [["".join(rng.choices(parts, k=rng.randrange(6))) for _ in range(rng.randint(1, 5))] for _ in range(5000)]
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=delimiter, quotechar=quote, quoting=quoting).writerows(rows)
    encoding = rng.choice(["utf-8", "gb18030", "utf-16"])
    config = {"textQualifier": quote, "trimWhitespace": False}
    copy_file(
        rowferry, text.getvalue().encode(encoding), fieldDelimiter=delimiter, encoding=encoding, csvReaderConfig=config
    )
    assert output_rows(rowferry) == rows


def trimmed(result):
    return {c["column"]: c["count"] for c in result.report["changes"] if c["change"] == "trimmed of spaces"}


@pytest.mark.parametrize("types", [(), ("string", "string", "long")])
def test_text_that_loses_its_spaces_is_counted(rowferry, types):
    content = '  a  ," b ",1\nc\t, "d" , 2\n'
    assert trimmed(copy_file(rowferry, content, *types)) == ({"c0": 2} if types else {"c0": 2, "c2": 1})
    assert trimmed(copy_file(rowferry, content, csvReaderConfig={"trimWhitespace": False})) == {}


def test_rows_that_are_read_ahead_of_the_run_are_counted_once(rowferry, sqlite):
    (rowferry.folder / "in.csv").write_text("name\n a \n")
    writer = sqlite.writer("t", createTable=True, preSql=["DELETE FROM t"])
    assert trimmed(rowferry.run(job(file_reader(skipHeader=True), writer))) == {"name": 1}


def test_a_file_with_its_columns_in_another_order_fails_the_job(rowferry):
    (rowferry.folder / "a.csv").write_text("price,qty\n5,1\n")
    (rowferry.folder / "b.csv").write_text("qty,price\n1,5\n")
    result = rowferry.run(job(file_reader("*.csv", skipHeader=True), file_writer()), expect=1)
    assert 'b.csv has "price" at index 1' in result.stderr
