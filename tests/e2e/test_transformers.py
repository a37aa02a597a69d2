"""The dx_* transformers, on values read from SQLite, which can mix types in a column."""

import decimal
import hashlib
import random

import pytest

from harness import job, step, stream_reader, stream_writer

REJECTED, DROPPED = "rejected", "dropped"


def dx(name, *paras, column=1):
    return step(f"dx_{name}", columnIndex=column, paras=list(paras))


@pytest.fixture
def transform(rowferry, sqlite):
    """Gives what became of each value: its text, None, REJECTED or DROPPED."""

    def run(values, *transformers, declared=""):
        sqlite.execute("DROP TABLE IF EXISTS s", f"CREATE TABLE s (id INTEGER PRIMARY KEY, v {declared})")
        sqlite.insert("s", enumerate(values))
        target = sqlite.another()
        target.execute("CREATE TABLE t (id INTEGER, v TEXT)")
        result = run.result = rowferry.run(
            job(sqlite.reader("s"), target.writer("t"), transformers=list(transformers), errorLimit={"record": 100})
        )
        fates = dict(target.query("SELECT * FROM t")) | {line["values"][0]: REJECTED for line in result.rejects}
        assert result.report["filtered"] == len(values) - len(fates)
        return [fates.get(index, DROPPED) for index in range(len(values))]

    return run


@pytest.mark.parametrize(
    ("transformer", "expected"),
    [
        (dx("substr", "2", "3"), ["cde", "杭州", "", REJECTED, "345", None]),
        (dx("replace", "2", "3", "**"), ["ab**f", "😀x**", "ab**", REJECTED, "12**", None]),
        (dx("pad", "l", "5", "零1"), ["abcde", "零😀x杭州", "零1零ab", "零1零1a", "12345", "零1零1零"]),
        (dx("pad", "R", 3, " "), ["abc", "😀x杭", "ab ", "a  ", "123", "   "]),
    ],
)
def test_text_functions_count_code_points(transform, transformer, expected):
    assert transform(["abcdef", "😀x杭州", "ab", "a", 12345, None], transformer) == expected


def test_digests_match_hashlib(transform):
    values = ["杭州", "", None, 12, "x" * 1000]
    texts = [str("" if value is None else value).encode() for value in values]
    assert transform(values, dx("digest", "MD5", "tolowercase")) == [hashlib.md5(t).hexdigest() for t in texts]
    assert transform(values, dx("digest", "sha1", "toUpperCase")) == [
        hashlib.sha1(t).hexdigest().upper() for t in texts
    ]


def test_transformers_run_in_order_and_rejects_hide_what_they_cut(transform):
    steps = [dx("substr", "0", "4"), dx("filter", "=", "drop"), dx("substr", "3", "1")]
    assert transform(["keep me", "drop me", "ab", b"\xff"], *steps) == ["p", DROPPED, REJECTED, REJECTED]
    assert sorted((r["stage"], r["column"], str(r["values"][1])) for r in transform.result.rejects) == [
        ("transformer", "v", "***"),
        ("transformer", "v", "***"),
    ]


BIG = 2**53


@pytest.mark.parametrize(
    ("operator", "operand", "values", "dropped"),
    [
        (">", str(BIG), [BIG + 1, BIG, None], [BIG + 1]),
        (">=", "0.1", [0.1, 0.09999999999999999, 1, 0], [0.1, 1]),
        ("<", "10", [9, 10, "9", "1"], [9, "1"]),
        ("<=", "\uffee", ["😀", "\uffef", None], ["😀"]),
        ("==", "1e2", [100, 100.0, "1e2", "100", None], [100, 100.0, "1e2"]),
        ("=", "NULL", [1, 1.5, "a", None], [None]),
        ("!=", "null", [1, "a", None], [1, "a"]),
        ("!=", "1", [1, 2, None], [2, None]),
        ("LIKE", r"1\d+", [123, "123x", "x123", "12\n", None], [123]),
        ("not like", r"[\u4e00-\u9fa5]+|\p{Alpha}.", ["杭州", "a😀", "é1", "a\r", None], ["é1", "a\r", None]),
        ("like", "a|ab", ["ab", "abc"], ["ab"]),
        ("like", "(a|b)*", ["ab" * 20000], ["ab" * 20000]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_filter_drops_the_rows_that_pass_its_test(transform, operator, operand, values, dropped):
    fates = transform(values, dx("filter", operator, operand))
    assert REJECTED not in fates
    assert [value for value, fate in zip(values, fates, strict=True) if fate == DROPPED] == dropped


@pytest.mark.parametrize(
    ("operator", "operand", "kept"),
    [
        ("=", "1704135845000", 0),
        (">", "1704135845000", 1),
        ("<", "2024-01-02 03:04:05.1", 0),
        ("<", "2024-01-02", 1),
        ("=", "2024-01-01T19:04:05Z", 0),
    ],
)
def test_filter_compares_dates_in_the_zone_of_the_job(rowferry, operator, operand, kept):
    reader = stream_reader({"type": "date", "value": "2024-01-02 03:04:05"})
    result = rowferry.run(job(reader, stream_writer(), transformers=[dx("filter", operator, operand, column=0)]))
    assert (result.report["written"], result.report["filtered"]) == (kept, 1 - kept)


def test_filter_rejects_what_it_cannot_test(transform):
    assert transform([1, "abc"], dx("filter", "=", "abc")) == [REJECTED, DROPPED]
    assert transform(["a" * 100 + "!b"], dx("filter", "like", "(a|aa)+b")) == [REJECTED]


@pytest.mark.parametrize(
    ("operator", "operand", "values", "expected"),
    [
        ("+", "0.20", [0.1, " 1e2", "-0.2", None, "abc", "NaN"], ["0.30", "100.20", "0.00", None, REJECTED, REJECTED]),
        ("-", "1", [-(2**63)], ["-9223372036854775809"]),
        ("*", "-0.001", ["0.05", 0], ["-0.00005", "0.000"]),
        ("/", "-8", [1, 20, "0.0"], ["-0.125", "-2.50", "0.0"]),
        ("%", "3", [-7, 7.5], ["-1", "1.5"]),
        ("^", "3", [-1.5, 0, "1e1000"], ["-3.375", "0", REJECTED]),
        ("^", "0", [0, -2.5], ["1", "1"]),
    ],
)
def test_map_is_exact(transform, operator, operand, values, expected):
    assert transform(values, dx("map", operator, operand)) == expected
    assert transform.result.report["changes"] == []


def test_map_counts_quotients_that_it_rounds(transform):
    assert transform([2, "-2.0000", 3], dx("map", "/", "3")) == ["0.67", "-0.6667", "1.00"]
    assert [(change["column"], change["count"]) for change in transform.result.report["changes"]] == [("v", 2)]


@pytest.mark.parametrize("operator", "+-*/%")
def test_map_agrees_with_the_decimal_module(transform, operator):
    generator = random.Random(operator)
    context = decimal.Context(prec=500, rounding=decimal.ROUND_HALF_UP)
    numbers = [decimal.Decimal(f"{generator.randrange(-(10**n), 10**n)}e-{n % 7 + 1}") for n in [*range(1, 61)] * 3]
    operand = decimal.Decimal("-7680000000000.0" if operator == "/" else "-12345678901.234")
    work = {"+": context.add, "-": context.subtract, "*": context.multiply, "/": context.divide, "%": context.remainder}
    results = transform([f"{number:f}" for number in numbers], dx("map", operator, str(operand)))
    for number, result in zip(numbers, results, strict=True):
        context.clear_flags()
        expected = work[operator](number, operand)
        assert decimal.Decimal(result) == (
            context.quantize(expected, number) if context.flags[decimal.Inexact] else expected
        )


@pytest.mark.parametrize(
    ("column", "declared", "default"),
    [
        ([{}, {"name": "v", "type": "BIGINT"}], "", "0"),
        ([{}, {"type": "double"}], "", "0.0"),
        ([{}, {"type": "boolean"}], "", "false"),
        ([{}, {"type": "varchar"}], "", ""),
        ([{"type": "long"}], "", None),
        (None, "INTEGER", "0"),
        (None, "TEXT", ""),
    ],
)
def test_null_becomes_the_default_of_its_type(transform, column, declared, default):
    assert transform([None, 7], step("dx_null_to_default", column=column), declared=declared) == [default, "7"]


@pytest.mark.parametrize(
    ("transformer", "place", "cause"),
    [
        (dx("substr", "1"), "paras", "expected 2 values"),
        (dx("substr", "-1", "2"), "paras[0]", "whole number"),
        (dx("replace", "1", "x", "y"), "paras[1]", "whole number"),
        (dx("pad", "m", "1", "x"), "paras[0]", "l or r"),
        (dx("pad", "l", "5", ""), "paras[2]", "empty"),
        (dx("digest", "crc", "toLowerCase"), "paras[0]", "md5 or sha1"),
        (dx("digest", "md5", "lower"), "paras[1]", "toUpperCase"),
        (dx("filter", "<>", "1"), "paras[0]", "not like"),
        (dx("filter", "like", "("), "paras[1]", "regular expression"),
        (dx("filter", "like", "[a-z&&[^x]]"), "paras[1]", "character class"),
        (dx("map", "/", "0.0"), "paras[1]", "divide by zero"),
        (dx("map", "^", "0.5"), "paras[1]", "whole number"),
        (step("dx_substr", paras=["0", "1"]), "columnIndex", ""),
    ],
)
def test_wrong_parameters_are_found_without_running(rowferry, transformer, place, cause):
    path = rowferry.write_job(job(stream_reader("a", "b"), stream_writer(), transformers=[transformer]))
    output = rowferry.command("check", path, expect=2).output
    assert "job.content[0].transformer[0].parameter" in output
    assert place in output
    assert cause in output


@pytest.mark.parametrize(
    ("transformer", "cause"),
    [
        (dx("substr", "0", "1", column=2), "columnIndex"),
        (dx("filter", ">", "abc", column=0), "must be a number"),
        (step("dx_groovy", code="return record;"), "dx_substr"),
    ],
)
def test_a_wrong_transformer_touches_nothing(rowferry, sqlite, transformer, cause):
    sqlite.execute("CREATE TABLE t (id INTEGER, v TEXT)", "INSERT INTO t VALUES (1, 'old')")
    reader = stream_reader({"type": "long", "value": 2}, "new")
    result = rowferry.run(
        job(reader, sqlite.writer("t", preSql=["DELETE FROM t"]), transformers=[transformer]), expect=2
    )
    assert cause in result.stderr
    assert sqlite.query("SELECT * FROM t") == [(1, "old")]
