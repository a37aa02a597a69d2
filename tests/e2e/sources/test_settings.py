"""Server and role settings that would cut, filter, shift or end a result."""

import contextlib
from datetime import date

import pytest

from conformance.support import ANY_REJECTS, MYSQLS, SERVERS, export, ids, numbered, on, other_session, rejected_ids
from copying.support import address, copy, outcomes, rows
from harness import job


@contextlib.contextmanager
def global_setting(database, name, value):
    database.execute(f"SET @before_{name} = @@global.{name}", f"SET GLOBAL {name} = {value}")
    try:
        yield
    finally:
        database.execute(f"SET GLOBAL {name} = @before_{name}")


def verify(rowferry, source, target, *arguments, expect=0):
    return rowferry.command("verify", address(source), address(target), *arguments, expect=expect)


@on(*MYSQLS)
@pytest.mark.parametrize("odbc", [False, True], ids=["native", "odbc"])
def test_sql_select_limit_cuts_nothing(rowferry, database, open_database, odbc):
    source, target = open_database(database.kind, odbc=odbc), open_database("sqlite")
    numbered(source, "s", 5000)
    numbered(target, "s")
    with global_setting(database, "sql_select_limit", 1000):
        rowferry.run(job(source.reader("s"), target.writer("s")))
        assert len(ids(target, "s")) == 5000
        target.execute("DELETE FROM s WHERE id > 1000")
        assert "4000" in verify(rowferry, source, target, expect=5).stdout.replace(",", "")


@on("mariadb")
def test_verify_counts_the_rows_for_itself(rowferry, database, sqlite):
    numbered(database, "s", 5000)
    numbered(sqlite, "s")
    document = job(database.reader("s", session=["SET sql_select_limit = 1000"]), sqlite.writer("s"))
    assert rowferry.run(document).counts == {"read": 1000, "written": 1000}
    result = rowferry.command("verify", rowferry.write_job(document), expect=1)
    assert "counts 5000 rows but sends only 1000" in result.stderr


@on(*MYSQLS)
def test_other_mysql_defaults_change_no_result(rowferry, database):
    database.execute("CREATE TABLE s (id INT PRIMARY KEY, c CHAR(5))", "INSERT INTO s VALUES (1, 'a'), (2, 'b')")
    other_session(database, "BEGIN", "INSERT INTO s VALUES (3, 'open')")
    mariadb = database.kind == "mariadb"
    with contextlib.ExitStack() as settings:
        for name, value in [
            ("tx_isolation" if mariadb else "transaction_isolation", "'READ-UNCOMMITTED'"),
            ("max_statement_time", 0.05) if mariadb else ("max_execution_time", 50),
            ("sql_mode", "'PAD_CHAR_TO_FULL_LENGTH'"),
            ("group_concat_max_len", 4),
            ("max_join_size", 1),
        ]:
            settings.enter_context(global_setting(database, name, value))
        query = "SELECT c, SLEEP(0.1), (SELECT GROUP_CONCAT(id, 'long' ORDER BY id) FROM s) FROM s ORDER BY id"
        assert export(rowferry, database.reader(querySql=query)) == [[c, "0", "1long,2long"] for c in "ab"]


@on("mariadb")
def test_a_result_that_the_server_cuts_with_a_warning_fails(rowferry, database, sqlite):
    numbered(sqlite, "t")
    query = "WITH RECURSIVE n AS (SELECT 1 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 5000) SELECT i, 'x' FROM n"
    assert "cut the result" in rowferry.run(job(database.reader(querySql=query), sqlite.writer("t")), expect=1).stderr
    reader = database.reader(querySql=query, session=["SET max_recursive_iterations = 5000"])
    rowferry.run(job(reader, sqlite.writer("t", preSql=["DELETE FROM t"])))
    assert len(ids(sqlite, "t")) == 5000


def test_a_read_is_not_timed_unless_the_job_says_so(rowferry, postgresql, sqlite):
    numbered(sqlite, "t")
    postgresql.execute(f"ALTER DATABASE {postgresql.name} SET statement_timeout = 100")
    slow = "SELECT 1, pg_sleep(0.3)::text"
    rowferry.run(job(postgresql.reader(querySql=slow), sqlite.writer("t")))
    assert ids(sqlite, "t") == [1]
    timed = postgresql.reader(querySql=slow, session=["SET statement_timeout = 100"])
    assert "statement timeout" in rowferry.run(job(timed, sqlite.writer("t")), expect=1).stderr


def test_rows_that_a_policy_hides_stop_a_copy_and_verify(rowferry, postgresql, sqlite):
    user = f"reads_{postgresql.name}"
    numbered(postgresql, "s", 2)
    numbered(sqlite, "s", 1)
    postgresql.execute(
        f"CREATE USER {user} PASSWORD 'other-secret'",
        f"GRANT SELECT ON s TO {user}",
        "ALTER TABLE s ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY second ON s USING (id = 2)",
    )
    login = f"{user}:other-secret"
    assert "visibleRowsOnly" in copy(rowferry, address(postgresql, login), sqlite, "--mode", "replace", expect=1).stderr
    assert "visibleRowsOnly" in verify(rowferry, address(postgresql, login), sqlite, expect=1).stderr
    assert ids(sqlite, "s") == [1]
    copy(rowferry, address(postgresql, login, visibleRowsOnly="true"), sqlite, "--mode", "replace")
    assert ids(sqlite, "s") == [2]


def make_sales(database):
    database.execute("CREATE TABLE sale (id integer, v text)", "CREATE TABLE sale_q1 () INHERITS (sale)")


def test_the_rows_of_an_inheriting_table_are_copied_once(rowferry, postgresql, sqlite):
    target = postgresql.another()
    make_sales(postgresql)
    make_sales(target)
    postgresql.execute("INSERT INTO sale VALUES (1, 'parent')", "INSERT INTO sale_q1 VALUES (2, 'child')")
    for mode in ([], ["--mode", "replace"], ["--mode", "replace", "--channels", "1"]):
        assert outcomes(copy(rowferry, postgresql, target, *mode)) == {"sale": 1, "sale_q1": 1}
        assert rows(target, "sale") == [(1, "parent"), (2, "child")] and rows(target, "sale_q1") == [(2, "child")]
        verify(rowferry, postgresql, target)
    assert outcomes(copy(rowferry, postgresql, sqlite, "--table", "sale")) == {"sale": 2}


def test_a_partition_that_is_named_beside_its_parent_is_copied_once(rowferry, postgresql, sqlite):
    postgresql.execute(
        "CREATE TABLE p (id integer) PARTITION BY RANGE (id)",
        "CREATE TABLE p_1 PARTITION OF p FOR VALUES FROM (0) TO (9)",
        "INSERT INTO p VALUES (1)",
    )
    assert outcomes(copy(rowferry, postgresql, sqlite, "--table", "p_1,p")) == {"p": 1}


@on(*MYSQLS)
@pytest.mark.parametrize("mode", ["append", "upsert", "replace"])
def test_a_code_that_unicode_lacks_reaches_its_own_character_set_and_no_other(rowferry, database, sqlite, mode):
    target = database.another()
    database.execute(
        "CREATE TABLE s (id INT PRIMARY KEY, g VARCHAR(4) CHARSET gbk, l VARCHAR(4) CHARSET latin1, "
        "u VARCHAR(4) CHARSET utf16, e VARCHAR(4))",
        "INSERT INTO s VALUES (1, X'41AAA1B0A1', X'E981', '😀', '😀'), (2, '啊?', 'é', 'u', 'e')",
    )
    stored = "SELECT HEX(g), HEX(l), HEX(u), e FROM s ORDER BY id"
    copy(rowferry, database, target, "--mode", mode)
    assert target.query(stored) == database.query(stored)
    verify(rowferry, database, target)
    target.execute("UPDATE s SET g = X'413FB0A1' WHERE id = 1")
    verify(rowferry, database, target, expect=5)

    result = copy(rowferry, database, sqlite, expect=3)
    assert rejected_ids(result) == [1] and "gbk code that Unicode lacks" in result.rejects[0]["reason"]
    assert rows(sqlite, "s") == [(2, "啊?", "é", "u", "e")]
    query = job(
        database.reader(querySql="SELECT * FROM s"), sqlite.writer("s", writeMode="replace"), errorLimit=ANY_REJECTS
    )
    assert rejected_ids(rowferry.run(query)) == [1]


@on(*MYSQLS)
def test_every_code_of_every_character_set_is_read_as_the_server_converts_it(rowferry, database, sqlite):
    sets = database.query("SELECT character_set_name, maxlen FROM information_schema.character_sets")
    database.execute("SET sql_mode = ''", "CREATE TABLE codes (id INT PRIMARY KEY, code VARBINARY(3))")
    codes = [bytes([n]) for n in range(1, 256)]
    codes += [bytes([lead, trail]) for lead in range(0x81, 0xFF) for trail in range(0x40 + lead % 7, 0xFF, 7)]
    codes += [bytes([0x8F, lead, trail]) for lead in range(0xA1, 0xFF) for trail in range(0xA1 + lead % 7, 0xFF, 7)]
    database.insert("codes", enumerate(codes))
    names = [name for name, _ in sets if not name.startswith(("utf", "ucs", "binary"))]
    for name in names:
        database.execute(
            f"CREATE TABLE t_{name} (id INT PRIMARY KEY, v VARCHAR(1) CHARSET {name}, g VARCHAR(1) CHARSET gbk)",
            f"INSERT IGNORE INTO t_{name} SELECT id, code, '' FROM codes WHERE id < 255 OR {dict(sets)[name]} > 1",
            f"DELETE t FROM t_{name} t JOIN codes USING (id) WHERE HEX(v) <> HEX(code)",
        )
    target = database.another()
    copy(rowferry, database, target, "--table", "t_*")
    copy(rowferry, database, sqlite, "--table", "t_*", expect=3)
    for name in names:
        # Where a set has two codes for one character, the server itself picks one.
        back = f"CONVERT(CONVERT(v USING utf8mb4) USING {name})"
        stored = f"SELECT id, HEX(IF(CONVERT(v USING utf8mb4) IN ('?', '\ufffd'), v, {back})) FROM t_{name} ORDER BY id"
        converted = database.query(f"SELECT id, HEX(v), CONVERT(v USING utf8mb4) FROM t_{name} ORDER BY id")
        mapped = [(n, text) for n, code, text in converted if text not in "?\ufffd" or code == "3F"]
        assert sqlite.query(f"SELECT id, v FROM t_{name} ORDER BY id") == mapped, name
        assert target.query(stored) == database.query(stored), name


def test_one_bad_byte_in_a_sql_ascii_database_rejects_its_row(rowferry, postgresql, sqlite):
    name = f"ascii_{postgresql.name}"
    postgresql.execute(f"CREATE DATABASE {name} ENCODING 'SQL_ASCII' TEMPLATE template0 LOCALE 'C'")
    with postgresql.server.connect_as_admin(name) as connection:
        connection.execute("CREATE TABLE s (id integer PRIMARY KEY, v text)")
        connection.execute(r"INSERT INTO s VALUES (1, E'caf\xE9'), (2, E'caf\xC3\xA9')")
    result = copy(rowferry, address(postgresql).replace(f"/{postgresql.name}", f"/{name}"), sqlite, expect=3)
    assert rejected_ids(result) == [1] and rows(sqlite, "s") == [(2, "café")]


@pytest.mark.parametrize(
    ("machine", "arguments", "url", "expected"),
    [
        ("Asia/Shanghai", [], {}, [1, 2]),
        ("UTC", [], {}, [2]),
        ("UTC", ["-Duser.timezone=GMT+8"], {}, [1, 2]),
        ("UTC", ["--jvm", "-Duser.timezone=GMT-8"], {}, []),
        ("CST-8", [], {}, [1, 2]),
        ("Asia/Shanghai", [], {"TimeZone": "UTC"}, [2]),
    ],
)
def test_a_postgresql_session_is_in_the_zone_that_datax_gives_it(
    rowferry, postgresql, machine, arguments, url, expected
):
    postgresql.execute(
        "CREATE TABLE s (id integer, at timestamptz)",
        "CREATE TABLE t (id integer, at timestamptz)",
        "INSERT INTO s VALUES (1, '2024-01-01 20:00Z'), (2, '2024-01-02 04:00Z')",
    )
    reader = postgresql.reader("s", where="at >= '2024-01-02'", url=postgresql.url_with(**url))
    rowferry.run(job(reader, postgresql.writer("t")), *arguments, env={"TZ": machine})
    assert ids(postgresql, "t") == expected


@on(*SERVERS)
def test_jdbc_escapes_are_translated(rowferry, database):
    database.execute("CREATE TABLE s (id INTEGER, v VARCHAR(20), day DATE)", "CREATE TABLE t (v VARCHAR(40), day DATE)")
    database.insert("s", [(1, "a%", date(2024, 1, 1)), (2, "b%", date(2024, 1, 2)), (3, "bc", date(2024, 1, 2))])
    if database.dialect == "mysql":
        database.execute("CREATE PROCEDURE mark(n INT) INSERT INTO t VALUES (CONCAT('called ', n), NULL)")
    else:
        body = "$$INSERT INTO t VALUES ('called ' || n, NULL)$$"
        database.execute(f"CREATE FUNCTION mark(n integer) RETURNS void LANGUAGE sql AS {body}")
    columns = ["{fn concat({fn ucase(v)}, '{d ??}')}", "{fn ifnull(day, {d '2000-01-01'})}"]
    where = "day >= {ts '2024-01-02 00:00:00'} AND v LIKE '_!%' {escape '!'}"
    rowferry.run(job(database.reader("s", columns, where=where), database.writer("t", preSql=["{call mark(7)}"])))
    assert sorted(database.query("SELECT * FROM t")) == [("B%{d ??}", date(2024, 1, 2)), ("called 7", None)]


def test_two_question_marks_are_one_operator(rowferry, postgresql):
    query = """SELECT '{"a": 1}'::jsonb ?? 'a', '{"a": 1}'::jsonb ??| array['b'], $$??{fn x()}$$, E'\\'??'"""
    assert export(rowferry, postgresql.reader(querySql=query)) == [["true", "false", "??{fn x()}", "'??"]]
