"""A translated expression must give what the source's gives, for every row. The servers are the judges."""

import itertools
import random

import pytest

from .support import PAIRS, REFUSED, THINGS_TO_DO, migrate, outcome, todo, todo_file

COLUMNS = {
    "mysql": "a INT, b INT, d DECIMAL(8,2), r DOUBLE, f BOOLEAN, s VARCHAR(20) COLLATE utf8mb4_general_ci, "
    "x VARCHAR(20) COLLATE utf8mb4_bin, day DATE, at DATETIME, e ENUM('lo', 'hi')",
    "postgresql": "a int, b int, d numeric(8,2), r float8, f boolean, s citext, x text, day date, "
    "at timestamp, e level",
    "sqlite": "a INT, b INT, d DECIMAL(8,2), r REAL, f BOOLEAN, s TEXT COLLATE NOCASE, x TEXT, day DATE, "
    "at DATETIME, e TEXT",
}
VALUES = {
    "a": ["-7", "0", "1", "7", "2000000000"],
    "b": ["-2", "1", "3", "2000000000"],
    "d": ["0", "0.10", "-2.50", "2.68", "999.99"],
    "r": ["0.5", "-1.25", "3"],
    "f": ["TRUE", "FALSE"],
    "s": ["''", "'ab'", "'AB'", "'a_c'", "'abc'", "' b '", "'ab '", "'a@b.c'"],
    "x": ["''", "'ab'", "'AB'", "'a%'", "'新'", "'it''s'", "'ab\n'", "'a\nc'", "'12'"],
    "day": ["'2020-02-29'", "'1999-12-31'"],
    "at": ["'2020-02-29 00:00:00'", "'2020-02-29 10:00:01'", "'2021-01-01 00:00:00'"],
    "e": ["'lo'", "'hi'"],
}

EVERYWHERE = [
    *("a > b", "a + b > 2000000001", "a * b < 0", "-a < b - 1", "a % 3 = -1", "a BETWEEN 0 AND b", "a NOT IN (1, 7)"),
    *("a IN (1, NULL)", "NOT (a > 0 OR b > 1) AND f", "f", "NOT f", "f = (a > 0)", "f IS TRUE", "a IS NOT NULL"),
    *("abs(a) = 7", "coalesce(a, b, 0) = 1", "nullif(a, 7) IS NULL", "d >= 0.10", "r * 2 > a", "r / 4 < 0.2"),
    *("CASE WHEN a > 0 THEN b WHEN f THEN 1 ELSE -1 END > 0", "CASE a WHEN 1 THEN 'y' WHEN 7 THEN 'n' END = 'y'"),
    *("s = 'ab'", "s <> ''", "x = 'ab'", "s IN ('AB', 'abc')", "x NOT IN ('ab', 'it''s')", "trim(x) <> ''"),
    *("s LIKE 'a_'", "x LIKE 'a%'", "x NOT LIKE '%B'", "substr(x, 2, 1) = 'b'", "replace(x, 'a', 'zz') = 'zzb'"),
    *("day > '2000-01-01'", "at >= '2020-02-29 10:00:00'", "e = 'hi'", "e <> 'lo' OR a = 0", "length(x) = 3"),
]
# By source, and then by the targets that cannot have them: conditions, with semicolons between them.
OWN = {
    "mysql": {
        "": """a DIV 2 = -3; a / 100 > 0.05; d * a = 0.70; d + 0.20 = 0.30; a <=> b; f + f = 2; a AND b - 1;
            char_length(x) = 1; concat(x, '-', a) = 'ab-7'; left(x, 1) = 'a'; if(f, a, b) > 1; year(day) = 2020;
            month(at) + dayofmonth(at) = 31; at > '2020-02-29'; x LIKE 'a\\%'; x = '新'""",
        "sqlite": r"""lower(x) = 'ab'; round(d, 1) = 2.7; floor(d) = -3; s REGEXP '^[a-z]+@[a-z]+\\.c$';
            x REGEXP '^ab$'; x REGEXP 'a.c'""",
        "postgresql": "greatest(a, b) > 1",
        "postgresql sqlite": r"a / 3 > 2; s > 'b'; crc32(x) > 5; a & 1; x REGEXP '\\d'",
    },
    "postgresql": {
        "": """a / 2 = -3; d * a = 0.70; a IS DISTINCT FROM b; f::int + 1 = 2; x || a::text = 'ab7'; x ILIKE 'A%';
            octet_length(x) = 3; s::text = 'ab'; s::text LIKE 'a_'; extract(year FROM day) = 2020; d / 100 > 0.02;
            x::varchar IN ('ab', '12'); trim(both from x) = ''; a::float8 / 2 = 3.5""",
        "sqlite": "upper(x) = x; x ~ '^ab$'; x ~* 'A.C'; x !~ '^[0-9]{2}$'; a / b = 2",
        "mysql sqlite": "x < 'b'; md5(x) <> ''; d / 3 > 1; d::int = 3; at + interval '1 day' > day",
    },
    "sqlite": {
        "": """a / 2 = -3; b / a IS NULL; a IS b; x || a = 'ab7'; x GLOB 'a?'; iif(f, a, b) > 1; a * 0.5 = 3.5;
            a NOTNULL; a == 1; f + 1 = 2""",
        "mysql postgresql": "upper(x) = x; typeof(a) = 'integer'; d * 3 = 0.3; a < b = f",
    },
}
# PostgreSQL itself overflows in these.
TOO_LARGE = ("a + b > 2000000001", "a * b < 0")


def draw_rows(count):
    draw = random.Random(15)
    return [
        ", ".join("NULL" if draw.random() < 0.1 else draw.choice(some) for some in VALUES.values())
        for _ in range(count)
    ]


@pytest.mark.parametrize(("first", "second"), [(a, b) for a, b in PAIRS if a != b and {a, b} != {"mariadb", "mysql8"}])
def test_formulas_give_the_sources_values_or_are_left_to_do(rowferry, open_database, first, second):
    source, target = open_database(first), open_database(second)
    dialect = source.dialect
    conditions = {c: "" for c in EVERYWHERE if not (dialect == "postgresql" and c in TOO_LARGE)}
    conditions |= {c.strip(): lacking for lacking, some in OWN[dialect].items() for c in some.split(";")}
    formulas = [
        f"c{i} int GENERATED ALWAYS AS (CASE WHEN {c} THEN 1 WHEN NOT ({c}) THEN 0 END) STORED"
        for i, c in enumerate(conditions)
    ]
    if dialect == "postgresql":
        source.execute("CREATE EXTENSION citext", "CREATE TYPE level AS ENUM ('lo', 'hi')")
    source.execute(f"CREATE TABLE t (id int PRIMARY KEY, {COLUMNS[dialect]}, {', '.join(formulas)})")
    rows = [f"({number}, {row})" for number, row in enumerate(draw_rows(300))]
    insert = f"INSERT INTO t (id, {', '.join(VALUES)}) VALUES "
    source.execute(insert + ", ".join(rows[:100]))
    result = migrate(rowferry, source, target, expect=None)
    left = {int(entry["what"].removeprefix("formula of c")): entry["why"] for entry in result.report["todo"]}
    assert {c: left.get(i) for i, c in enumerate(conditions) if (i in left) != (target.dialect in conditions[c])} == {}
    for database in (source, target):
        database.execute(insert + ", ".join(rows[100:]))
    wrong = []
    for i, condition in enumerate(conditions):
        query = f"SELECT c{i} FROM t {'WHERE id < 100' if i in left else ''} ORDER BY id"
        theirs, ours = source.query(query), target.query(query)
        assert len(set(theirs)) > 1, condition
        wrong += [(condition, row) for row, one, other in zip(rows, theirs, ours, strict=False) if one != other][:1]
    assert wrong == []
    assert result.status == THINGS_TO_DO


@pytest.mark.parametrize("kind", ["mariadb", "sqlite"])
def test_what_is_not_translated_is_whole_in_the_file(rowferry, postgresql, open_database, kind):
    target = open_database(kind)
    deep = "(" * 250 + "n" + " + 1)" * 250
    postgresql.execute(
        "CREATE TABLE t (n int DEFAULT pg_backend_pid() CONSTRAINT odd CHECK (n # 1 > 0), s text, "
        f"hash text GENERATED ALWAYS AS (md5(s)) STORED, CONSTRAINT deep CHECK ({deep} > 0))",
        "CREATE INDEX words ON t USING gin (to_tsvector('english', s))",
        'CREATE VIEW "two\nlines" AS SELECT 1 AS one',
        "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'",
        "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()",
        "INSERT INTO t (n, s) VALUES (2, 'a')",
    )
    result = migrate(rowferry, postgresql, target, expect=THINGS_TO_DO)
    assert todo(result) == [
        *(
            "check deep",
            "check odd",
            "default of n",
            "formula of hash",
            "function f()",
            "index words",
            "trigger g ON t",
        ),
        "view two\nlines",
    ]
    text = todo_file(rowferry, result)
    for whole in (
        "SET DEFAULT pg_backend_pid();",
        "CHECK (((n # 1) > 0));",
        "AS (md5(s)) STORED;",
        "BEGIN RETURN NEW; END",
    ):
        assert whole in text
    assert "USING gin (to_tsvector('english'::regconfig, s));" in text and "nested more than 200 deep" in text
    assert "\nlines" not in "".join(line for line in text.splitlines(True) if "CREATE VIEW" not in line).replace(
        'lines" AS', ""
    )
    assert target.query("SELECT hash FROM t") == postgresql.query("SELECT hash FROM t")


def test_a_clause_that_the_target_refuses_is_left_and_the_others_are_kept(rowferry, mariadb, postgresql):
    mariadb.execute(
        "CREATE TABLE t (a INT DEFAULT 5, b INT AS (a + 1) STORED, c INT AS (b + 1) STORED, d INT DEFAULT 6)",
        "INSERT INTO t (a) VALUES (1)",
    )
    result = migrate(rowferry, mariadb, postgresql, expect=THINGS_TO_DO)
    assert todo(result) == ["formula of c"]
    assert "the target refuses it: cannot use generated column" in todo_file(rowferry, result)
    postgresql.execute("INSERT INTO t DEFAULT VALUES")
    assert postgresql.query("SELECT * FROM t ORDER BY a") == [(1, 2, 3, 6), (5, 6, None, 6)]


@pytest.mark.parametrize(("first", "second"), itertools.permutations(("mariadb", "mysql8")))
def test_mysql_and_mariadb_take_each_others_expressions(rowferry, open_database, first, second):
    source, target = open_database(first), open_database(second)
    source.execute(
        "CREATE TABLE t (id INT, s VARCHAR(9) CHECK (s REGEXP '^\\\\d+é?$'), note TEXT DEFAULT ('é'), "
        "day DATE DEFAULT (CURDATE()), "
        "token VARCHAR(36) DEFAULT (UUID()), n INT DEFAULT (id + 1), doc JSON, "
        "kind VARCHAR(9) AS (JSON_UNQUOTE(JSON_EXTRACT(doc, '$.k'))), "
        "hidden INT INVISIBLE DEFAULT 3, CHECK (id > 0))",
        "CREATE TABLE u (id INT, CHECK (id > 0))",
        'INSERT INTO t (id, doc, hidden) VALUES (1, \'{"k":  "v"}\', 4)',
    )
    migrate(rowferry, source, target)
    assert outcome(target, "INSERT INTO t (id, s, doc) VALUES (2, '12é', '{\"k\": \"w\"}')") == 1
    assert target.query("SELECT note, n, kind, hidden, length(token) FROM t") == [
        ("é", 2, "v", 4, 36),
        ("é", 3, "w", 3, 36),
    ]
    for statement in ("UPDATE t SET s = 'x'", "UPDATE t SET doc = '{'", "INSERT INTO u VALUES (0)"):
        assert outcome(target, statement) == REFUSED


@pytest.mark.parametrize("kind", ["mariadb", "mysql8", "postgresql"])
def test_constants_that_mysql_does_not_show_whole(rowferry, mysql8, open_database, kind):
    target = open_database(kind)
    mysql8.connect(charset="gbk").cursor().execute(
        "CREATE TABLE t (id INT, sex VARCHAR(3) DEFAULT (CONCAT('男', '')) CHECK (sex IN ('男', '女')))"
    )
    mysql8.execute(
        "CREATE TABLE u (id INT, a TEXT DEFAULT ('😀?'), b VARCHAR(3) NOT NULL DEFAULT '😀', c FLOAT DEFAULT 1.2345678)"
    )
    migrate(rowferry, mysql8, target)
    target.execute("INSERT INTO t (id) VALUES (1)", "INSERT INTO t VALUES (2, '女')", "INSERT INTO u (id) VALUES (1)")
    assert target.query("SELECT sex FROM t ORDER BY id") == [("男",), ("女",)]
    assert target.query("SELECT a, b FROM u") == [("😀?", "😀")]
    if kind == "postgresql":  # The others round a FLOAT's default at each ALTER TABLE.
        assert target.value("SELECT c FROM u") == 1.2345678


def test_a_formula_that_gives_other_values_is_a_difference(rowferry, sqlite):
    target = sqlite.another()
    sqlite.execute("CREATE TABLE t (a INT, b INT AS (a + 1))", "INSERT INTO t VALUES (1)")
    target.execute("CREATE TABLE t (a INT, b INT AS (a + 2))")
    assert migrate(rowferry, sqlite, target, "--data-only", expect=5).report["status"] == "different"
