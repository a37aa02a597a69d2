import decimal
import random

import pytest

from harness import job, step, stream_reader, stream_writer

CASES = {
    "19.99*100": "1999",
    "12.5*100": "1250",
    "0.1+0.2": "0.3",
    "9007199254740993+1": "9007199254740994",
    "9223372036854775807+1": "9223372036854775808",
    "7/2": "3.5",
    "2/3": "0." + "6" * 33 + "7",
    "-7%3": "-1",
    "7.5%-2": "1.5",
    "0x1F+017+1e3+.5": "1046.5",
    "1+2*3-(4-5)": "8",
    "10-4-3": "3",
    "-+-2": "2",
    "1+'2'+1": "121",
    "1+2+'x'+null": "3x",
    "'12.50'*2": "25",
    "null*2": "null",
    "'a\\n'+\"it's\"": "a\\nit's",
    "1=='1' && 1==1.0 && 1!='x' && null==null && null!=0": "true",
    "'a'<'b' && 2<10 && '2'>'10' && 2<=2 && !(null<1)": "true",
    "!1": "null",
    "null || 'true'": "true",
    "false && 1/0>1": "false",
    "true || 1/0>1": "true",
    "'true' ? 1 : 2<3 ? 'b' : 'c'": "b",
    "'ABCDE'.substring(0,3)+'AB'.substring(0,11)+'😀好x'.substring(1)": "ABCAB好x",
    "'😀好'.length()+''+''.isEmpty()+'abc'.charAt(1)+'abc'[2]": "2truebc",
    "'好abab'.indexOf('ab')+' '.concat('好abab'.lastIndexOf('ab'))+'a'.indexOf('z')": "1 3-1",
    "' \té '.trim().toUpperCase()+'ÀB'.toLowerCase()+12.5.toString()": "Éàb12.5",
    "'é'.equalsIgnoreCase('É') && 'ab'.startsWith('a') && 'ab'.endsWith('b') && 'ab'.contains('')": "true",
    "'a'.equals('ab') || 'a'.equals(null) || 'a'.endsWith('ba')": "false",
    "'a.b.c'.replace('.','$1')+'ab'.replace('','-')": "a$1b$1c-a-b-",
    r"'13812345678'.replaceAll('(\d{3})\d{4}(?<t>\d+)','$1****${t}\$')": "138****5678$",
    "'baac'.replaceAll('a*','-')": "-b--c-",
    r"'a12'.matches('\d+') + '' + '12'.matches('\d'+'+')": "falsetrue",
    "null.trim()": "null",
    "$('Math').abs(-1.5)+$('Math').min(1,2)+$('java.lang.Math').max(10,'20')": "22.5",
    "$('Math').round(-2.5)+'|'+$('Math').round(2.5)+$('Math').floor(-1.1)+$('Math').ceil(-1.9)": "-2|3-2-1",
    "$('Integer').parseInt('12')+$('Long').parseLong('3000000000')+$('Double').parseDouble('.5')": "3000000012.5",
}


def setting(index, expression):
    return step("dx_expr", columnIndex=index, paras=[expression])


def test_each_element_of_the_language(rowferry):
    steps = [setting(i, text) for i, text in enumerate(CASES)]
    [line] = rowferry.run(job(stream_reader(*["x"] * len(CASES)), stream_writer(), transformers=steps)).lines
    assert dict(zip(CASES, line.split("\t"), strict=True)) == CASES


def test_arithmetic_agrees_with_pythons_decimals(rowferry, sqlite):
    seeded = random.Random(5)

    def number():
        digits = seeded.choice([1, 3, 9, 17, 18, 19, 40])
        return f"{seeded.choice('+-')}{seeded.randrange(1, 10**digits)}e{seeded.choice([0, 0, -1, -2, -9, -30, 3])}"

    pairs = [(number(), number()) for _ in range(3000)]
    sqlite.execute("CREATE TABLE t (a TEXT, b TEXT)")
    sqlite.insert("t", pairs)
    text = "(a*1+b*1)+' '+(a-b)+' '+(a*b)+' '+(a%b)+' '+(a/b)"
    lines = rowferry.run(job(sqlite.reader("t"), stream_writer(), transformers=[setting(0, text)])).lines
    with decimal.localcontext(prec=500):
        for pair, line in zip(pairs, lines, strict=True):
            a, b = map(decimal.Decimal, pair)
            *exact, quotient = map(decimal.Decimal, line.split("\t")[0].split())
            assert exact == [a + b, a - b, a * b, a % b], pair
            assert abs(quotient - a / b) <= min(abs(a / b), 1) * decimal.Decimal("1e-33"), pair


def test_columns_are_set_and_rows_dropped_or_rejected(rowferry, sqlite):
    target = sqlite.another()
    sqlite.execute(
        'CREATE TABLE t (id INTEGER, "unit price" TEXT, n INTEGER)',
        "INSERT INTO t VALUES (1, '19.99', 3), (2, 'free', 1), (3, NULL, 1), (4, '1', -1)",
    )
    target.execute("CREATE TABLE t (id INTEGER, cents INTEGER, n INTEGER)")
    steps = [
        step("dx_expr", drop="N < 0"),
        step("dx_expr", column="unit price", expression="`unit price` * 100 * $2"),
        setting(0, "value + 10"),
    ]
    result = rowferry.run(job(sqlite.reader("t"), target.writer("t"), transformers=steps), expect=3)
    assert target.query("SELECT * FROM t") == [(11, 5997, 3), (13, None, 1)]
    assert result.counts == {"read": 4, "written": 2, "rejected": 1, "filtered": 1}
    assert result.rejects[0]["reason"] == "*** is not a finite number" and result.rejects[0]["values"] == [
        "***",
        "***",
        1,
    ]


def test_json_is_indexed(rowferry, postgresql):
    reader = postgresql.reader(querySql="""SELECT '{"a": [1, {"b": 2.5}]}'::jsonb j""")
    steps = [setting(0, "j['a'][1]['b'] * 2 + j['none']")]
    assert rowferry.run(job(reader, stream_writer(), transformers=steps)).lines == ["5"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("1/0", "divided by zero"),
        ("'ab'.substring(3)", "position 3 is outside"),
        ("'ab'.charAt(2)", "position 2 is outside"),
        ("$('Integer').parseInt('3000000000')", "not a whole number in range"),
        ("'a' < 1", "cannot be compared"),
        ("1e9999*1", "more than 2000 digits"),
        ("'a'.replaceAll('a','$2')", "names no group"),
    ],
)
def test_what_cannot_be_computed_rejects_the_row(rowferry, text, reason):
    result = rowferry.run(job(stream_reader(), stream_writer(), transformers=[setting(0, text)]), expect=3)
    assert reason in result.rejects[0]["reason"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 +", "at character 4: expected a value"),
        ("'a'.getClass()", "at character 5: there is no such method"),
        ("$('Runtime').getRuntime()", "the only classes are"),
        ("'a'.trim(1)", "too many arguments"),
        ("1 = 1", "equality is written =="),
        ("'a", "never closed"),
        ("09", "not an octal number"),
        ("'a'.matches('(')", "not a valid regular expression"),
        ("nobody", "no column is called nobody"),
        pytest.param("(" * 5000, "deeper than 200", id="brackets"),
        pytest.param("1" + "+1" * 5000, "deeper than 200", id="chain"),
    ],
)
def test_a_wrong_expression_is_refused(rowferry, text, message):
    result = rowferry.run(job(stream_reader(), stream_writer(), transformers=[setting(0, text)]), expect=2)
    assert message in result.stderr and "transformer[0].parameter.expression" in result.stderr


def test_groovy_points_here(rowferry):
    groovy = step("dx_groovy", code="return record")
    assert "dx_expr" in rowferry.run(job(stream_reader(), stream_writer(), transformers=[groovy]), expect=2).stderr
