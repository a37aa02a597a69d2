"""What `rowferry copy` works out about a text file."""

import contextlib
import csv
import gzip
import io
import json
import os
import random
import sqlite3
import subprocess
from decimal import Decimal

import pytest

from harness import job, shared_data
from harness.files import file_reader
from harness.tables import json_rows, table_writer


def copy(rowferry, content, *options, expect=0):
    """The result has the rows, as JSON Lines shows them."""
    (rowferry.folder / "in.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    words = ["copy", "in.csv", "out/", "--format", "jsonl", "--mode", "replace", *options]
    result = rowferry.command(*words, expect=expect)
    result.rows = json_rows(rowferry) if expect in (0, 3) else None
    return result


def column(rowferry, values, *options, delimiter=";"):
    """What becomes of one column's values."""
    text = "".join(f"{n}{delimiter}{value}\n" for n, value in enumerate(values))
    return [row["v"] for row in copy(rowferry, f"id{delimiter}v\n{text}", *options).rows]


PEOPLE = [{"id": 1, "name": "Ann Lee", "due": Decimal("1.5")}, {"id": 2, "name": "Bo", "due": Decimal("20.25")}]
LAYOUTS = {
    "commas": "id,name,due\n1,Ann Lee,1.5\n2,Bo,20.25",
    "tabs": "id\tname\tdue\r\n1\tAnn Lee\t1.5\r\n2\tBo\t20.25\r\n",
    "bars": "id|name|due\r1|Ann Lee|1.5\r2|Bo|20.25\r",
    "hive": "id\1name\1due\n1\1Ann Lee\x011.5\n2\1Bo\x0120.25\n",
    "decimal-commas": "id;name;due\n1;Ann Lee;1,5\n2;Bo;20,25\n",
    "quoted-decimal-commas": 'id,name,due\n1,Ann Lee,"1,5"\n2,Bo,"20,25"\n',
    "all-quoted": '"id","name","due"\n"1","Ann Lee","1.5"\n"2","Bo","20.25"\n',
    "spaced": 'id, name, due\n1, "Ann Lee", 1.5\n2, Bo, 20.25\n',
    "title": "Dues, as of May\n\nid;name;due\n1;Ann Lee;1,5\n2;Bo;20,25\n",
    "padded-title": "Dues,,\n,,\nid,name,due\n1,Ann Lee,1.5\n,,\n2,Bo,20.25\n,,\n  \n",
    "details": "Exported,2024-01-02\nBy,Ann\n\nid,name,due\n1,Ann Lee,1.5\n2,Bo,20.25\n",
    "sep-line": "sep=;\nid;name;due\n1;Ann Lee;1.5\n2;Bo;20.25\n",
    "final-delimiters": "id,name,due,\n1,Ann Lee,1.5,\n2,Bo,20.25,\n",
    "final-delimiters-of-rows": "id,name,due\n1,Ann Lee,1.5,\n2,Bo,20.25,\n",
    "gzip": gzip.compress(b"id,name,due\n1,Ann Lee,1.5\n2,Bo,20.25\n"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_rows(rowferry, layout):
    assert copy(rowferry, LAYOUTS[layout]).rows == PEOPLE


def test_it_says_what_it_chose(rowferry):
    said = copy(rowferry, LAYOUTS["title"]).stderr
    assert 'line 1, "Dues, as of May", stands above the header' in said
    assert 'in.csv: UTF-8, delimiter ";", header on line 3, an empty field is NULL' in said
    assert "in.csv: id long, name string, due decimal(15,2) as 1234,5" in said


def numbered(names, count):
    return [f"{name} {n}" for n in range(count) for name in names]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8-sig", ["张三"]),
        ("utf-16", ["张三"]),
        ("utf-16-le", ["Zoë"]),
        ("gbk", numbered(["北京市朝阳区建国路", "上海市浦东新区", "请把包裹放在前台"], 3)),
        ("cp1252", numbered(["François Müller à Besançon", "José, São Paulo"], 20)),
        ("cp1251", numbered(["Иван Петров", "Санкт-Петербург"], 3)),
        ("cp932", numbered(["やまだ タロウ", "東京都千代田区"], 3)),
    ],
)
def test_the_encoding_is_found(rowferry, encoding, names):
    names = ["plain"] * 20000 + names
    text = "id;name\n" + "".join(f"{n};{name}\n" for n, name in enumerate(names))
    assert [row["name"] for row in copy(rowferry, text.encode(encoding)).rows] == names


@pytest.mark.parametrize("repeats", [1, 100])
@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("windows-1251", "Москва"),
        ("windows-1250", "Dvořák"),
        ("windows-1252", "Müller"),
        ("EUC-KR", "서울"),
        ("GB18030", "张三"),
        ("Big5", "張三台北"),
    ],
)
def test_an_encoding_that_does_not_show_is_asked_for(rowferry, encoding, name, repeats):
    content = ("id,name\n" + f"1,{name}\n" * repeats).encode(encoding)
    assert f'--encoding {encoding} for "{name}"'.lower() in copy(rowferry, content, expect=2).stderr.lower()
    assert copy(rowferry, content, "--encoding", encoding).rows == [{"id": 1, "name": name}] * repeats


def test_turkish_is_not_taken_for_another_alphabet(rowferry):
    names = numbered(["Işıl Yağmur Şahin", "Çağrı Öztürk", "İstanbul'da güneşli bir gün", "dosya açılamadı"], 9)
    content = ("id;name\n" + "".join(f"1;{name}\n" for name in names)).encode("cp1254")
    result = copy(rowferry, content, expect=None)
    if result.status == 2:
        assert "--encoding windows-1254" in result.stderr
        result = copy(rowferry, content, "--encoding", "windows-1254")
    assert [row["name"] for row in json_rows(rowferry)] == names


def test_a_bad_byte_in_utf8_rejects_only_its_row(rowferry):
    result = copy(rowferry, "id,name\n1,é\n2,ü\n".encode() + b"3,\xff\n", expect=3)
    assert [row["name"] for row in result.rows] == ["é", "ü"]
    assert "line 4" in result.stderr


@pytest.mark.parametrize(
    "values",
    [
        ["007", "12"],
        ["+4930", "12"],
        ["12E3", "4"],
        ["1.", "2"],
        ["1.1", "1.2", "1.10"],
        ["2,1", "2,10"],
        ["3.0", "3"],
        ["192.168.100.200", "10.100.200.100"],
        ["555 123 456", "555 987 654"],
        ["12:30", "10:15"],
        ["2024.1.2", "2023.10.3"],
        ["01/02/24", "13/02/24"],
        ["2024-02-30", "2024-01-01"],
        ["0000-00-00", "2024-01-01"],
        ["2024-01-01 00:00:00.1234567"],
        ["2024-01-01 10:00:00Z", "2024-01-01 10:00:00"],
        ["13/01/2024", "01/13/2024"],
        ["yes", "no"],
        ["NULL", "Smith"],
        ["  two  ", "x"],
        ["1.5", "NaN"],
        ['5" disk', '"a" and "b"'],
    ],
    ids=lambda values: values[0],
)
def test_text_that_only_looks_like_a_value_stays_as_it_is(rowferry, values):
    assert column(rowferry, values) == values


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["-5", " 7 ", "", "9223372036854775807"], [-5, 7, None, 2**63 - 1]),
        (["123456789012345678901234567890", "1"], [123456789012345678901234567890, 1]),
        (["0.10", "1e-3", ".5"], [Decimal("0.10"), Decimal("0.001"), Decimal("0.5")]),
        (["1.1", "1.20", "3", "4.0"], [Decimal("1.1"), Decimal("1.2"), 3, 4]),
        (["1.234,5", "7", "1.000"], [Decimal("1234.5"), 7, 1000]),
        (["1,234.5", "1,000"], [Decimal("1234.5"), 1000]),
        (["1\u00a0234,5", "-2"], [Decimal("1234.5"), -2]),
        (["TRUE", "false"], [True, False]),
        (["1", "NULL", ""], [1, None, None]),
        (["a", "\\N", ""], ["a", None, ""]),
        (["a", '""', ""], ["a", "", None]),
        (['"a \\"b\\""', '"c"'], ['a "b"', "c"]),
        (["2024/1/2", "2024年3月4日"], ["2024-01-02", "2024-03-04"]),
        (["2024-01-02", "2024-01-02T03:04:05.678"], ["2024-01-02 00:00:00", "2024-01-02 03:04:05.678"]),
        (["2024-01-02 03:04:05+08:00"], ["2024-01-01 19:04:05+00:00"]),
        (["03:04:05"], ["03:04:05"]),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["1/2/2024 1:05 PM", "2/13/2024 12:00 AM"], ["2024-01-02 13:05:00", "2024-02-13 00:00:00"]),
        (["01.02.2024"], ["2024-02-01"]),
        (["2 Jan 2024"], ["2024-01-02"]),
    ],
    ids=lambda values: str(values[0]),
)
def test_types(rowferry, values, expected):
    assert column(rowferry, values) == expected


@pytest.mark.parametrize(
    ("value", "answers"),
    [
        ("01/02/2024", {("--dates", "dmy"): "2024-02-01", ("--dates", "mdy"): "2024-01-02"}),
        ("1,234", {("--decimal", "point"): 1234, ("--decimal", "comma"): Decimal("1.234")}),
        ("1.234", {("--decimal", "point"): Decimal("1.234"), ("--decimal", "comma"): 1234}),
    ],
)
def test_a_value_with_two_readings_is_asked_about(rowferry, value, answers):
    refusal = copy(rowferry, f"id;v\n1;{value}\n", expect=2).stderr
    assert f'in.csv line 2: "{value}" in the column v' in refusal
    assert not (rowferry.folder / "out").exists()
    for options, expected in {**answers, ("--text", "v"): value}.items():
        assert " ".join(options) in refusal
        assert column(rowferry, [value], *options) == [expected]


def test_one_column_settles_what_another_leaves_open(rowferry):
    [row] = copy(rowferry, "a;b;c;d\n01/02/2024;02/13/2024;1.234;2,5\n").rows
    assert row == {"a": "2024-01-02", "b": "2024-02-13", "c": 1234, "d": Decimal("2.5")}


def test_a_list_between_commas_does_not_make_a_point_one_of_thousands(rowferry):
    content = 'tags,weight\n"1,2",1.250\n'
    assert "--decimal point" in copy(rowferry, content, expect=2).stderr
    assert copy(rowferry, content, "--decimal", "point").rows == [{"tags": "1,2", "weight": Decimal("1.250")}]


@pytest.mark.parametrize("lacking", ["NA", "n/a", "-", "NaN"])
def test_a_first_row_that_lacks_its_number_is_not_taken_for_a_header(rowferry, lacking):
    assert "--header no" in copy(rowferry, f"Ann,{lacking}\nBo,3\nCy,4\n", expect=2).stderr


def test_a_date_pattern_can_be_given(rowferry):
    assert column(rowferry, ["20240102"], "--dates", "yyyyMMdd") == ["2024-01-02"]


def test_headers(rowferry):
    assert copy(rowferry, "1,a\n2,b\n").rows == [{"column_1": 1, "column_2": "a"}, {"column_1": 2, "column_2": "b"}]
    assert list(copy(rowferry, ',a,A,"x""${y}"\n0,1,2,3\n').rows[0]) == ["column_1", "a", "A_2", 'x"${y}']
    assert "--header no" in copy(rowferry, "Ann,Rome\nBo,Oslo\n").stderr
    assert "--header no" in copy(rowferry, "Ann,Rome\n").stderr
    assert len(copy(rowferry, "Ann,Rome\nBo,Oslo\n", "--header", "no").rows) == 2
    assert "--header yes or --header no" in copy(rowferry, "id,2023\n1,5\n", expect=2).stderr
    assert copy(rowferry, "id,2023\n1,5\n", "--header", "yes").rows == [{"id": 1, "2023": 5}]
    assert "--skip-lines 1" in copy(rowferry, "Dues\n1,5\n2,5\n", expect=2).stderr
    assert len(copy(rowferry, "Dues\n1,5\n2,5\n", "--skip-lines", "1").rows) == 2
    assert copy(rowferry, "Dues\n1,5\n", "--delimiter", "none").rows == [{"Dues": Decimal("1.5")}]
    assert [row["n"] for row in copy(rowferry, "n\n1\n\n2\n").rows] == [1, None, 2]


def test_late_rows_that_break_the_guess_are_all_there(rowferry):
    usual = "".join(f"{n},{n},{n},2024-01-02\n" for n in range(50000))
    result = copy(rowferry, f"id,code,due,day\n{usual}1,007,0.125,2024-01-02 03:04:05\n2\n")
    assert result.rows[49999:] == [
        {"id": 49999, "code": "49999", "due": 49999, "day": "2024-01-02 00:00:00"},
        {"id": 1, "code": "007", "due": Decimal("0.125"), "day": "2024-01-02 03:04:05"},
        {"id": 2, "code": None, "due": None, "day": None},
    ]
    for message in ['code is text, because line 50002 has "007"', "line 50003 has too few"]:
        assert message in result.stderr


def test_the_last_row_of_a_file_that_was_cut_off_is_rejected(rowferry):
    (rowferry.folder / "cut.csv").write_text("id,amount,city\n1,1250,Oslo\n2,1300,Bonn\n3,12")
    result = rowferry.command("copy", "cut.csv", "-", expect=3)
    assert result.lines[1:] == ["1,1250,Oslo", "2,1300,Bonn"] and "the file seems cut off" in result.stderr
    (rowferry.folder / "ragged.csv").write_text("id,amount,city\n1,1250,Oslo\n2,1300,Bonn\n3,7\n4,8,Rome\n5,12")
    assert rowferry.command("copy", "ragged.csv", "-").lines[-1] == "5,12,"


def test_two_spellings_of_a_number_are_found_however_far_apart(rowferry):
    result = copy(rowferry, "id,v\n1,1.1\n" + "".join(f"{n},{n}.50\n" for n in range(50000)) + "2,1.10\n")
    assert (result.rows[0]["v"], result.rows[-1]["v"]) == ("1.1", "1.10")
    assert "line 50003 has 1.10, which as a number would equal 1.1" in result.stderr


def test_a_row_with_too_many_fields_is_rejected_and_not_shifted(rowferry):
    result = copy(rowferry, "id,name,age\n1,Ann,30\n2,Lee, Bo,40\n3,Cy,50,\n4,Di,60\n", expect=3)
    assert [(row["id"], row["age"]) for row in result.rows] == [(1, 30), (3, 50), (4, 60)]
    assert "line 3" in result.stderr and "has 4 fields, not 3" in result.stderr


@pytest.mark.parametrize(
    "content",
    [
        '"mpg","cyl"\n"Mazda",21.5,6\n"Fiat",32.4,4\n',
        "mpg,cyl\nMazda,21.5,6\nFiat,32.4,4\n",
        "mpg\tcyl\nMazda\t21.5\t6\nFiat\t32.4\t4\n",
    ],
)
def test_a_header_that_lacks_the_first_column_shifts_none(rowferry, content):
    assert copy(rowferry, content).rows[0] == {"column_1": "Mazda", "mpg": Decimal("21.5"), "cyl": 6}


@pytest.mark.parametrize("content", ["id,name\n1,Lee, Ann\n2,Wu, Bo\n", "name,due\nAnn,1,50\nBo,20,25\n"])
def test_a_stray_comma_in_each_row_is_not_taken_for_that(rowferry, content):
    assert "as R writes it, give --header yes" in copy(rowferry, content, expect=2).stderr
    assert "column_1" in copy(rowferry, content, "--header", "yes").rows[0]


def test_a_job_finds_the_columns_of_such_a_file_by_name(rowferry):
    (rowferry.folder / "in.csv").write_text('"mpg","cyl"\n"1",21.5,6\n')
    reader = file_reader("in.csv", skipHeader=True, column=[{"name": "cyl", "type": "long"}])
    rowferry.run(job(reader, table_writer("jsonl")))
    assert json_rows(rowferry) == [{"cyl": 6}]


BODY = "1,Ann Lee,1.5\n2,Bo,20.25\n"
ODD_ROWS = {
    "totals": (f"id,name,due\n{BODY}Total,,21.75\n,,\n\n", "line 4", "totals", "--footer-rows"),
    "totals-under-text": (f"id,name,due\n{BODY},合计：,21.75", "line 4", "totals", "--footer-rows"),
    "note": (f"id,name,due\n{BODY}Exported on Monday\n", "line 4", "a note", "--footer-rows"),
    "units": (f"id,name,due\n,,EUR\n{BODY}", "line 2", "units", "--unit-rows"),
    "described": (f"id,name,due\nnumber,full name,amount\n{BODY}", "line 2", "units", "--unit-rows"),
}


@pytest.mark.parametrize(("content", "line", "what", "flag"), ODD_ROWS.values(), ids=ODD_ROWS)
def test_a_row_that_is_no_data_is_named(rowferry, content, line, what, flag):
    refusal = copy(rowferry, content, expect=2).stderr
    assert line in refusal and what in refusal and f"{flag} 1 leaves it out" in refusal
    assert copy(rowferry, content, flag, "1").rows == PEOPLE
    assert len(copy(rowferry, content, flag, "0").rows) == 3


@pytest.mark.parametrize(
    "content", ["name,due\nAnn,n/a\nBo,1\nCy,2\n", "code,n\nA1,1\n7,2\n8,3\n", "name,n\nShell,1\nBP,2\nTotal,7\n"]
)
def test_an_odd_value_is_still_data(rowferry, content):
    assert len(copy(rowferry, content).rows) == 3


def test_every_row_of_a_footer_is_named(rowferry):
    content = f"id,name,due\n{BODY}Subtotal,,21.75\nVAT,,2\nTotal,,23.75\n"
    for flags, keep in (([], "0"), (["--footer-rows", "1"], "1-only"), (["--footer-rows", "2"], "2-only")):
        refusal = copy(rowferry, content, *flags, expect=2).stderr
        assert "line 4" in refusal and "--footer-rows 3 leaves it out" in refusal and f"rows {keep} takes" in refusal
    assert copy(rowferry, content, "--footer-rows", "3").rows == PEOPLE
    assert len(copy(rowferry, content, "--footer-rows", "2-only").rows) == 3
    assert len(copy(rowferry, f"id,name,due\n{BODY}Subtotal,,21.75\n3,Cy,4\n").rows) == 4


def test_a_second_row_of_units_is_named(rowferry):
    content = f"id,name,due\nnumber,full name,amount\n,,EUR\n{BODY}"
    assert "--unit-rows 2 leaves it out" in copy(rowferry, content, "--unit-rows", "1", expect=2).stderr
    assert copy(rowferry, content, "--unit-rows", "2").rows == PEOPLE


def test_a_footer_is_found_wherever_a_block_ends(rowferry):
    for count in (16370, 16381, 16384, 30000):
        content = "id,v\n" + "".join(f"{n + 10000},x\n" for n in range(count)) + 'Total,"a\nb"\nEnd,\n'
        assert len(copy(rowferry, content, "--footer-rows", "2").rows) == count


def test_what_pythons_csv_module_writes_comes_back(rowferry):
    chance = random.Random(4)
    for delimiter in ",;\t|" * 3:
        pieces = ["a", "é", '"', ",", ";", "|", "\t", "\n", " b ", "'", "\\", "12"]
        rows = [[n, *("x" + "".join(chance.choices(pieces, k=3)) for _ in "ab")] for n in range(chance.choice([3, 40]))]
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([["id", "a", "b"], *rows])
        assert [list(row.values()) for row in copy(rowferry, text.getvalue()).rows] == rows


def test_public_files(rowferry):
    for path in sorted(shared_data("csv").glob("*.csv")):
        rows = copy(rowferry, path.read_bytes(), "--text", "*").rows
        expected = json.loads(path.with_suffix(".json").read_text())
        assert [{name: value or "" for name, value in row.items()} for row in rows] == expected, path.name


def test_files_of_one_table_must_have_one_header(rowferry):
    (rowferry.folder / "a.csv").write_text("x,y\n1,2\n")
    (rowferry.folder / "b.csv").write_text("y,x\n1,2\n")
    assert "header of b.csv" in rowferry.command("copy", "*.csv", "out/", "--to", "t", expect=2).stderr


@pytest.mark.parametrize(
    "option", ["--header=maybe", "--decimal=x", "--quote=ab", "--encoding=x", "--text=z", "--dates=q"]
)
def test_a_wrong_option_is_named(rowferry, option):
    assert option.split("=")[0] in copy(rowferry, "a,b\n1,2\n", option, expect=2).stderr


ORDERS = "id,code,amount,day\n1,007,12.50,2024-01-31\n2,010,,2024-02-01\n"


@pytest.mark.parametrize("source", ["orders.csv", "-"])
def test_a_file_or_a_pipe_becomes_a_table(rowferry, source):
    (rowferry.folder / "orders.csv").write_text(ORDERS)
    (rowferry.folder / "tmp").mkdir()
    for command in ("copy", "verify"):
        words = [rowferry.binary, command, source, "sqlite:shop.db", *(["--to", "orders"] if source == "-" else [])]
        environment = {**os.environ, "TMPDIR": str(rowferry.folder / "tmp")}
        subprocess.run(words, input=ORDERS.encode(), cwd=rowferry.folder, env=environment, check=True)
    with contextlib.closing(sqlite3.connect(rowferry.folder / "shop.db")) as shop:
        rows = shop.execute("SELECT * FROM orders").fetchall()
    assert rows == [(1, "007", 12.5, "2024-01-31"), (2, "010", None, "2024-02-01")]
    assert list((rowferry.folder / "tmp").iterdir()) == []


@pytest.mark.long
def test_memory_does_not_grow_with_the_file(rowferry):
    (rowferry.folder / "big.csv").write_text("id,note\n" + f"1,{'é' * 100}\n" * 1000000)
    result = rowferry.command("copy", "big.csv", "out/", "--print-job", measure_memory=True)
    assert rowferry.sanitized or result.peak_memory < 32e6


@pytest.mark.parametrize(
    ("described", "good", "value", "bad"),
    [
        ({"type": "decimal", "precision": 4, "scale": 2}, "12.50", Decimal("12.5"), ["123.4", "1.234", "NaN"]),
        ({"type": "long", "groupSeparator": "'"}, "1'234", 1234, ["12'34", "1,234"]),
        ({"type": "double", "decimalSeparator": ",", "trim": True}, '" 1,5"', Decimal("1.5"), ["1.5"]),
        ({"type": "day"}, "2024-01-02", "2024-01-02", ["2024-01-02 03:04:05"]),
        ({"type": "time", "format": "H.mm"}, "3.04", "03:04:00", ["03:04:05"]),
        (
            {"type": "timestamp", "scale": 1},
            "2024-01-02 03:04:05.6",
            "2024-01-02 03:04:05.6",
            ["2024-01-02 03:04:05.67"],
        ),
        ({"type": "instant"}, "2024-01-02 03:04:05Z", "2024-01-02 03:04:05+00:00", ["2024-01-02 03:04:05"]),
    ],
    ids=lambda value: value["type"] if isinstance(value, dict) else "",
)
def test_a_jobs_exact_types_reject_what_they_cannot_hold(rowferry, described, good, value, bad):
    (rowferry.folder / "in.csv").write_text("\n".join([good, *bad]))
    reader = file_reader("in.csv", column=[{"index": 0, "name": "v", **described}], fieldDelimiter=";")
    result = rowferry.run(job(reader, table_writer("jsonl")), expect=3)
    assert (json_rows(rowferry), len(result.rejects)) == ([{"v": value}], len(bad))
