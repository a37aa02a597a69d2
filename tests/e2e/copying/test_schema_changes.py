"""The target follows its source: wider types, new columns, and a stop for a rename or a drop."""

import pytest

from harness import job
from verify.support import verify

from .support import address, columns, copy, outcomes, rows, types

# The type before, the type after, and a value that only the second holds.
MYSQL_WIDENINGS = [
    ("SMALLINT", "INT", "100000"),
    ("INT", "BIGINT", "5000000000"),
    ("INT", "INT UNSIGNED", "4000000000"),
    ("INT", "DECIMAL(14,2)", "5000000000.25"),
    ("DECIMAL(5,2)", "DECIMAL(9,4)", "12345.6789"),
    ("DECIMAL(9,2)", "DECIMAL(9,4)", "1.2345"),
    ("DECIMAL(10,2)", "DECIMAL(30,6)", "123456789012345678901234.123456"),
    ("FLOAT", "DOUBLE", "1.000000000001"),
    ("VARCHAR(5)", "VARCHAR(50)", "'more than five'"),
    ("VARCHAR(5)", "TEXT", "REPEAT('x', 5000)"),
    ("TEXT", "MEDIUMTEXT", "REPEAT('x', 70000)"),
    ("VARBINARY(2)", "VARBINARY(9)", "x'00010203'"),
    ("ENUM('1')", "ENUM('1','more')", "'more'"),
]
MYSQL_TIMES = [
    ("DATETIME", "DATETIME(6)", "'2024-01-02 03:04:05.123456'"),
    ("TIMESTAMP NULL", "TIMESTAMP(3) NULL", "'2024-01-02 03:04:05.123'"),
    ("DATE", "DATETIME", "'2024-01-02 03:04:05'"),
    ("TIME", "TIME(6)", "'03:04:05.123456'"),
]
POSTGRESQL_WIDENINGS = [
    ("smallint", "integer", "100000"),
    ("integer", "bigint", "5000000000"),
    ("numeric(5,2)", "numeric(9,4)", "12345.6789"),
    ("numeric(5,2)", "numeric", "1234567890123456789012.1234567"),
    ("varchar(5)", "varchar(50)", "'more than five'"),
    ("varchar(5)", "text", "repeat('x', 5000)"),
]
POSTGRESQL_TIMES = [
    ("timestamp(0)", "timestamp(3)", "'2024-01-02 03:04:05.123'"),
    ("timestamptz(0)", "timestamptz", "'2024-01-02 03:04:05.123456+00'"),
]
INCREMENT = ("--incremental", "id")


def same(rowferry, source, target):
    verify(rowferry, (address(source), address(target)))


def retype(database, column, kind):
    verb = "MODIFY {} {}" if database.dialect == "mysql" else "ALTER {} TYPE {}"
    database.execute(f"ALTER TABLE t {verb.format(column, kind)}")


@pytest.mark.parametrize(
    ("kind", "mode"), [("mariadb", ("--mode", "replace")), ("mariadb", INCREMENT), ("postgresql", ("--mode", "upsert"))]
)
def test_every_widening_is_followed(rowferry, open_database, database, kind, mode):
    source = open_database(kind)
    plain, times = (MYSQL_WIDENINGS, MYSQL_TIMES) if kind == "mariadb" else (POSTGRESQL_WIDENINGS, POSTGRESQL_TIMES)
    cases = plain + times
    source.execute(f"CREATE TABLE t (id INT PRIMARY KEY, {', '.join(f'c{i} {c[0]}' for i, c in enumerate(cases))})")
    old = ["'1'"] * len(plain) + ["'01:02:03'" if case[0] == "TIME" else "'2020-05-06'" for case in times]
    source.execute(f"INSERT INTO t VALUES (1, {', '.join(old)})")
    copy(rowferry, source, database, *mode)
    assert "made the column" not in copy(rowferry, source, database, *mode).stderr

    for number, (_, wider, _) in enumerate(cases):
        retype(source, f"c{number}", wider)
    source.execute(f"INSERT INTO t VALUES (5000, {', '.join(value for *_, value in cases)})")
    before = types(database, "t")
    assert "a real run would make the column" in copy(rowferry, source, database, *mode, "--dry-run").stderr
    assert types(database, "t") == before
    copy(rowferry, source, database, *mode)
    same(rowferry, source, database)
    assert "made the column" not in copy(rowferry, source, database, *mode).stderr


@pytest.fixture
def source(open_database):
    database = open_database("mariadb")
    database.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(5) NOT NULL, price DECIMAL(9,2))",
        "INSERT INTO t VALUES (1, 'a', 1234567.5), (2, 'b', 2)",
    )
    return database


def test_nothing_is_narrowed(rowferry, source, database):
    copy(rowferry, source, database)
    before = types(database, "t")
    source.execute("DELETE FROM t WHERE id = 1", "ALTER TABLE t MODIFY id SMALLINT, MODIFY name CHAR(1) NOT NULL")
    source.execute("ALTER TABLE t MODIFY price DECIMAL(6,4)", "UPDATE t SET price = 2.0001")
    copy(rowferry, source, database, "--mode", "upsert")
    assert {**types(database, "t"), "price": ""} == {**before, "price": ""}
    assert [float(price) for *_, price in rows(database, "t")] == [1234567.5, 2.0001]


def test_a_key_of_text_grows_as_far_as_its_index_allows(rowferry, postgresql, mariadb):
    postgresql.execute("CREATE TABLE t (k varchar(5) PRIMARY KEY)", "INSERT INTO t VALUES ('a')")
    copy(rowferry, postgresql, mariadb)
    postgresql.execute("ALTER TABLE t ALTER k TYPE text", "INSERT INTO t VALUES (repeat('x', 700))")
    copy(rowferry, postgresql, mariadb, "--mode", "upsert")
    assert types(mariadb, "t") == {"k": "varchar(768)"}
    assert "made the column" not in copy(rowferry, postgresql, mariadb, "--mode", "upsert").stderr


def test_a_column_that_may_now_be_null(rowferry, source, database):
    copy(rowferry, source, database)
    source.execute("ALTER TABLE t MODIFY name VARCHAR(5) NULL", "UPDATE t SET name = NULL WHERE id = 1")
    copy(rowferry, source, database, "--mode", "upsert")
    same(rowferry, source, database)


@pytest.mark.parametrize("database", ["mariadb", "postgresql"], indirect=True)
def test_a_users_table_is_widened_only_when_asked(rowferry, source, database):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(2) DEFAULT 'x' NOT NULL, price DECIMAL(9,2))")
    source.execute("INSERT INTO t VALUES (3, 'long', 3)")
    before = columns(database, "t")
    assert copy(rowferry, source, database, "--mode", "upsert", expect=3).counts["rejected"] == 1
    assert columns(database, "t") == before
    copy(rowferry, source, database, "--mode", "upsert", "--widen")
    database.execute("INSERT INTO t (id) VALUES (4)")
    assert [row[1] for row in rows(database, "t")] == ["a", "b", "long", "x"]


@pytest.mark.parametrize("database", ["mariadb", "postgresql"], indirect=True)
def test_a_users_table_with_saved_progress_follows_only_what_changes(rowferry, source, database):
    database.execute("CREATE TABLE t (id SMALLINT PRIMARY KEY, name VARCHAR(5), price DECIMAL(9,2), mine INT)")
    document = job(source.reader("t"), database.writer("t", createTable=True), incremental={"column": "id"})
    document["job"]["name"] = "sync"
    rowferry.run(document)
    source.execute("ALTER TABLE t MODIFY name VARCHAR(9)", "INSERT INTO t VALUES (3, 'very long', 3)")
    rowferry.run(document)
    assert types(database, "t")["id"].startswith("smallint")
    assert rows(database, "t")[2][1] == "very long"


def test_a_column_that_cannot_be_widened_stops_its_table(rowferry, source, postgresql):
    copy(rowferry, source, postgresql)
    postgresql.execute("CREATE VIEW v AS SELECT name FROM t")
    source.execute("ALTER TABLE t MODIFY name VARCHAR(9) NOT NULL")
    assert "--no-widen" in copy(rowferry, source, postgresql, "--mode", "upsert", expect=1).stderr
    copy(rowferry, source, postgresql, "--mode", "upsert", "--no-widen")


@pytest.mark.parametrize("mode", [("--mode", "upsert"), ("--mode", "replace"), INCREMENT], ids=" ".join)
def test_old_rows_get_the_values_of_a_new_column(rowferry, source, database, mode):
    source.execute("INSERT INTO t VALUES (5000, 'c', 3)")
    copy(rowferry, source, database, *mode)
    source.execute("ALTER TABLE t ADD stock INT NOT NULL DEFAULT 7")
    copy(rowferry, source, database, *mode)
    assert [row[3] for row in rows(database, "t")] == [7, 7, 7]


@pytest.mark.parametrize(
    "mode", [("--mode", "append"), ("--mode", "upsert"), ("--mode", "replace")], ids=lambda mode: mode[1]
)
def test_a_run_that_would_leave_old_rows_without_them_stops(rowferry, source, sqlite, mode):
    copy(rowferry, source, sqlite)
    source.execute("ALTER TABLE t ADD stock INT DEFAULT 7", "INSERT INTO t VALUES (3, 'c', 3, 8)")
    result = copy(rowferry, source, sqlite, *mode, "--where", "id = 3", expect=2)
    assert "new column stock" in result.stderr
    assert "stock" not in types(sqlite, "t")
    copy(rowferry, source, sqlite, *mode, "--where", "id = 3", "--add-columns")
    assert [row[3] for row in rows(sqlite, "t")] == [None, None, 8]


@pytest.mark.parametrize("mode", [("--mode", "upsert"), ("--mode", "replace"), INCREMENT], ids=" ".join)
def test_a_rename_stops_its_table_until_it_is_named(rowferry, source, database, mode):
    source.execute("CREATE TABLE u (id INT PRIMARY KEY)")
    copy(rowferry, source, database, *mode)
    source.execute("ALTER TABLE t CHANGE name title VARCHAR(9) NOT NULL", "INSERT INTO t VALUES (3, 'very long', 3)")
    source.execute("INSERT INTO u VALUES (1)")
    result = copy(rowferry, source, database, *mode, expect=1)
    assert "--renamed name=title" in outcomes(result)["t"]
    assert (list(types(database, "t")), rows(database, "u")) == (["id", "name", "price"], [(1,)])
    for _ in range(2):
        copy(rowferry, source, database, *mode, "--renamed", "t.name=title")
    assert list(types(database, "t")) == ["id", "title", "price"]
    same(rowferry, source, database)


def test_the_key_is_renamed(rowferry, source, database):
    copy(rowferry, source, database)
    source.execute("ALTER TABLE t CHANGE id number INT", "UPDATE t SET name = 'new'")
    copy(rowferry, source, database, "--mode", "upsert", "--renamed", "id=number")
    same(rowferry, source, database)


@pytest.mark.parametrize("mode", [("--mode", "upsert"), INCREMENT], ids=" ".join)
def test_a_dropped_column_stays_in_the_target(rowferry, source, database, mode):
    copy(rowferry, source, database, *mode)
    source.execute("ALTER TABLE t DROP name", "INSERT INTO t VALUES (3, 3)")
    assert "--dropped name" in copy(rowferry, source, database, *mode, expect=2).stderr
    copy(rowferry, source, database, *mode, "--dropped", "name")
    assert [row[1] for row in rows(database, "t")] == ["a", "b", None]
    # Saved progress remembers the answer.
    copy(rowferry, source, database, *mode, expect=0 if mode == INCREMENT else 2)


def test_a_column_of_the_targets_own_is_no_drop(rowferry, source, database):
    copy(rowferry, source, database)
    database.execute("ALTER TABLE t ADD checked INT DEFAULT 0")
    copy(rowferry, source, database, "--mode", "upsert")
    database.execute("DROP TABLE t", "CREATE TABLE t (id INT PRIMARY KEY, name TEXT, price DECIMAL(9,2), note TEXT)")
    copy(rowferry, source, database, "--mode", "upsert")
    source.execute("ALTER TABLE t CHANGE name title VARCHAR(5)")
    assert "--renamed name=title" in copy(rowferry, source, database, "--mode", "upsert", expect=2).stderr


def test_a_file_widens_nothing_and_may_lack_a_column(rowferry, source, database):
    copy(rowferry, source, database)
    before = types(database, "t")
    (rowferry.folder / "t.csv").write_text("id,name\n3,c\n")
    copy(rowferry, "t.csv", database, "--mode", "append")
    assert types(database, "t") == before


def test_a_table_with_the_name_of_a_type_is_known_as_a_copy(rowferry, source, postgresql):
    source.execute("ALTER TABLE t RENAME TO date")
    copy(rowferry, source, postgresql)
    source.execute("ALTER TABLE date MODIFY name VARCHAR(9)")
    copy(rowferry, source, postgresql, "--mode", "upsert")
    assert types(postgresql, "date")["name"].endswith("(9)")


def test_a_text_type_is_not_made_smaller(rowferry, open_database, mariadb):
    source = open_database("mariadb")
    source.execute("CREATE TABLE t (id INT PRIMARY KEY, a MEDIUMTEXT, b VARCHAR(100), c LONGBLOB)")
    copy(rowferry, source, mariadb)
    before = types(mariadb, "t")
    source.execute("ALTER TABLE t MODIFY a TEXT, MODIFY b TINYTEXT, MODIFY c BLOB")
    copy(rowferry, source, mariadb)
    assert types(mariadb, "t") == before


def test_a_counter_that_becomes_unsigned_stays_an_integer(rowferry, open_database, database):
    source = open_database("mariadb")
    source.execute("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    copy(rowferry, source, database, *INCREMENT)
    source.execute("ALTER TABLE t MODIFY id BIGINT UNSIGNED AUTO_INCREMENT", "INSERT INTO t VALUES (5000000000)")
    copy(rowferry, source, database, *INCREMENT)
    assert rows(database, "t") == [(1,), (5000000000,)]
    assert "made the column" not in copy(rowferry, source, database, *INCREMENT).stderr


def test_a_column_that_comes_back_keeps_none_of_its_former_values(rowferry, source, database):
    source.execute("INSERT INTO t VALUES (5000, 'c', 3)")
    copy(rowferry, source, database, *INCREMENT)
    source.execute("ALTER TABLE t DROP price")
    copy(rowferry, source, database, *INCREMENT, "--dropped", "price")
    source.execute("ALTER TABLE t ADD price DECIMAL(5,2)")
    copy(rowferry, source, database, *INCREMENT)
    assert [row[2] for row in rows(database, "t")] == [None, None, None]
    assert "forgotten" not in copy(rowferry, source, database, *INCREMENT).stderr


def test_progress_without_a_note_of_the_columns_widens_no_table_of_the_users(rowferry, source, postgresql):
    postgresql.execute("CREATE TABLE t (id SMALLINT PRIMARY KEY, name VARCHAR(5), price DECIMAL(9,2))")
    copy(rowferry, source, postgresql, *INCREMENT)
    postgresql.execute("UPDATE rowferry_state SET state = state::jsonb #- '{cursors,0,columns}'")
    copy(rowferry, source, postgresql, *INCREMENT)
    assert types(postgresql, "t")["id"] == "smallint"
