"""The options of `migrate`, the names that it must change, and its size."""

import json
import subprocess

import pytest

from copying.support import address, columns, make, numbered, rows, tables, types

from .support import REFUSED, THINGS_TO_DO, foreign_keys, migrate, notes, outcome, run_on_both, todo
from .test_application import ROWS, SCHEMAS, SCRIPT


def test_a_dry_run_changes_nothing_and_prints_statements_that_work(rowferry, mariadb, postgresql):
    mariadb.execute(*SCHEMAS["mysql"], "CREATE VIEW v AS SELECT 1 AS one")
    result = migrate(rowferry, mariadb, postgresql, "--dry-run")
    assert tables(postgresql) == [] and postgresql.value("SELECT count(*) FROM pg_extension") == 1
    assert "-- To do: view `v`" in result.stdout and not list(rowferry.folder.glob("*.sql"))
    postgresql.execute(result.stdout)
    for database in (mariadb, postgresql):
        database.execute(*ROWS)
    run_on_both(mariadb, postgresql, SCRIPT)
    migrate(rowferry, mariadb, "sqlite:new.db", "--dry-run")
    migrate(rowferry, mariadb, "sqlite:new.db", "--data-only", expect=2)
    assert not (rowferry.folder / "new.db").exists()
    migrate(rowferry, mariadb, "sqlite:new.db", expect=THINGS_TO_DO)


def test_casts_by_type_and_by_column(rowferry, mariadb, postgresql):
    mariadb.execute(
        "CREATE TABLE t (id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY, a TINYINT(1) DEFAULT 1, "
        "b TINYINT(1) DEFAULT 1 CHECK (b OR a), "
        "c TINYINT, made DATETIME DEFAULT NOW(), token CHAR(36), doc JSON DEFAULT '[]')",
        "INSERT INTO t (token) VALUES (UUID())",
    )
    casts = [
        "t.b=boolean",
        "TINYINT(1) = smallint",
        "datetime=timestamptz",
        "*.tok*=uuid",
        "t.doc=jsonb",
        "int unsigned=integer",
    ]
    migrate(rowferry, mariadb, postgresql, *(f"--cast={cast}" for cast in casts))
    assert list(types(postgresql, "t").values()) == [
        *("integer", "smallint", "boolean", "smallint", "timestamp with time zone", "uuid", "jsonb")
    ]
    assert postgresql.query("INSERT INTO t DEFAULT VALUES RETURNING id, a, b, made <= now(), doc") == [
        (2, 1, True, True, [])
    ]
    assert outcome(postgresql, "UPDATE t SET a = 0, b = false") == REFUSED


def test_a_cast_between_files_changes_only_the_type(rowferry, sqlite):
    target = sqlite.another()
    sqlite.execute(
        "CREATE TABLE T (Id INTEGER PRIMARY KEY, Code INT (4) NOT NULL CHECK (Code <> 0), Bare)",
        "INSERT INTO T VALUES (1, 7, 8)",
    )
    migrate(rowferry, sqlite, target, "--cast", "int=TEXT", "--cast", "t.bare=REAL", "--names", "lower")
    assert columns(target, "t") == {"id": ("integer", False), "code": ("text", True), "bare": ("real", False)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cast", "int"], "expected TYPE=NEW or TABLE.COLUMN=NEW"),
        (["--cast", "a=int,b=int"], "one --cast for each rule"),
        (["--cast", "t.nothing=int"], "no column has such a name"),
        (["--cast", "money=int"], "no column is of that type"),
        (["--table", "things"], "did you mean thing?"),
        (["--exclude", "*"], "has no table that is chosen"),
        (["--schema-only", "--data-only"], "nothing to do"),
        (["--todo", "notes.txt"], "is no file of things to do"),
    ],
)
def test_a_slip_is_refused_before_anything_is_touched(rowferry, sqlite, arguments, message):
    make(sqlite, "thing", numbered(1))
    (rowferry.folder / "notes.txt").write_text("mine")
    assert message in migrate(rowferry, sqlite, "sqlite:new.db", *arguments, expect=2).stderr
    assert not (rowferry.folder / "new.db").exists() and (rowferry.folder / "notes.txt").read_text() == "mine"


def test_files_are_no_side(rowferry, sqlite):
    make(sqlite, "t", numbered(1))
    assert "both sides must be" in migrate(rowferry, sqlite, "out/", expect=2).stderr


def test_a_file_of_things_to_do_that_was_worked_on_stays(rowferry, sqlite, postgresql):
    sqlite.execute("CREATE TABLE t (a)", "CREATE VIEW v AS SELECT 1")
    (rowferry.folder / "rowferry-todo.sql").write_text("edited")
    assert migrate(rowferry, sqlite, postgresql, expect=THINGS_TO_DO).report["todoFile"] == "rowferry-todo-2.sql"
    assert (rowferry.folder / "rowferry-todo.sql").read_text() == "edited"


def test_a_key_to_a_table_that_is_left_out_is_to_do(rowferry, mariadb, postgresql):
    mariadb.execute(*SCHEMAS["mysql"], *ROWS)
    result = migrate(rowferry, mariadb, postgresql, "--table", "us*,items", expect=THINGS_TO_DO)
    assert tables(postgresql) == ["items", "users"] and todo(result) == ["foreign key users_ibfk_1"]


@pytest.mark.parametrize("choice", ["keys", "none"])
def test_which_columns_ignore_case(rowferry, mariadb, postgresql, choice):
    mariadb.execute("CREATE TABLE t (k VARCHAR(5) UNIQUE, v VARCHAR(5))", "INSERT INTO t VALUES ('a', 'a')")
    migrate(rowferry, mariadb, postgresql, "--collations", choice)
    assert types(postgresql, "t") == {
        "k": "citext" if choice == "keys" else "character varying(5)",
        "v": "character varying(5)",
    }


def test_without_citext_keys_still_ignore_case(rowferry, mariadb, postgresql):
    user = f"plain_{postgresql.name}"
    postgresql.execute(f"CREATE USER {user} PASSWORD 'long enough'", f"GRANT CREATE ON SCHEMA public TO {user}")
    mariadb.execute(
        "CREATE TABLE t (k VARCHAR(5) PRIMARY KEY, body TEXT, UNIQUE (body(2)))", "INSERT INTO t VALUES ('a', 'abc')"
    )
    result = migrate(rowferry, mariadb, address(postgresql, login=f"{user}:long%20enough"), expect=THINGS_TO_DO)
    assert todo(result) == ["columns that ignore letter case"]
    run_on_both(
        mariadb, postgresql, [(f"INSERT INTO t VALUES {row}", REFUSED) for row in ("('A', 'x')", "('b', 'ABx')")]
    )


def test_names_that_postgresql_cannot_have(rowferry, mariadb, postgresql):
    long = "名" * 30
    mariadb.execute(
        f"CREATE TABLE `{long}` (xmin INT PRIMARY KEY, `{long}a` INT CHECK (`{long}a` > 0), `{long}b` INT, "
        f"KEY i (`{long}b`))",
        f"CREATE TABLE `a\"; b` (id INT REFERENCES `{long}` (xmin), KEY i (id)) COMMENT '''; x'",
        *(f"CREATE TABLE {name} (id INT, KEY i (id))" for name in ("Item", "item", "item_i")),
        f"INSERT INTO `{long}` VALUES (1, 2, 3)",
        "INSERT INTO Item VALUES (1)",
    )
    result = migrate(rowferry, mariadb, postgresql, "--names", "lower")
    called = sorted(note.split()[-1] for note in notes(result) if note.startswith("the table is called"))
    assert len(called) == 2 and tables(postgresql) == sorted([*called, 'a"; b', "item", "item_i"])
    assert [rows(postgresql, name) for name in (*called, "item")] == [[(1,)], [(1, 2, 3)], []]
    assert [key[2] for key in foreign_keys(postgresql)] == [called[1]]
    (rowferry.folder / "job.json").write_text(
        migrate(rowferry, mariadb, postgresql, "--names", "lower", "--print-job").stdout
    )
    passwords = {"ROWFERRY_SOURCE_PASSWORD": mariadb.password, "ROWFERRY_TARGET_PASSWORD": postgresql.password}
    rowferry.command("verify", "job.json", env=passwords)


@pytest.mark.parametrize("kind", ["mariadb", "mysql8", "sqlite"])
def test_names_and_keys_that_only_postgresql_can_have(rowferry, postgresql, open_database, kind):
    target = open_database(kind)
    postgresql.execute(
        'CREATE TABLE "T" (code text PRIMARY KEY, "A" int CONSTRAINT c CHECK ("A" > 0), a int, n serial, m serial)',
        'CREATE TABLE t (code text REFERENCES "T" DEFERRABLE, a int CONSTRAINT c CHECK (a > 0), x int, '
        "y int, UNIQUE (x, y), "
        "FOREIGN KEY (a, x) REFERENCES t (x, y) MATCH FULL)",
        "CREATE TABLE sqlite_stat (body text UNIQUE)",
        "INSERT INTO \"T\" VALUES ('k', 1, 2)",
    )
    result = migrate(rowferry, postgresql, target, expect=THINGS_TO_DO)
    left = "mn" if kind == "sqlite" else "m"
    assert todo(result) == [*(f"counter of {name}" for name in left), *(f"sequence T_{name}_seq" for name in left)]
    assert len(tables(target)) == 3 and len(foreign_keys(target)) == 2
    name = "t" if kind != "sqlite" else next(name for name in tables(target) if name.startswith("t_"))
    for row in ("('other', NULL, NULL, NULL)", "('k', 1, NULL, NULL)"):
        target.execute("PRAGMA foreign_keys = ON" if kind == "sqlite" else "DO 1")
        assert outcome(target, f"INSERT INTO {name} VALUES {row}") == REFUSED
    assert outcome(target, f"INSERT INTO {name} VALUES ('k', NULL, NULL, 1)") == 1


def measure(rowferry, source, target):
    """The seconds of CPU time and the kilobytes of memory that the process itself takes."""
    command = [rowferry.binary, "migrate", address(source), address(target), "--loglevel", "error"]
    timed = ["/usr/bin/time", "-o", "used", "-f", '{"cpu": [%U, %S], "memory": %M, "seconds": %e}', *command]
    subprocess.run(timed, cwd=rowferry.folder, stdout=subprocess.DEVNULL, check=True)
    return json.loads((rowferry.folder / "used").read_text())


@pytest.mark.long
@pytest.mark.parametrize(
    ("first", "second"), [("sqlite", "postgresql"), ("postgresql", "mariadb"), ("mariadb", "sqlite")]
)
def test_memory_grows_no_faster_than_the_tables(rowferry, open_database, first, second):
    source, used = open_database(first), {}
    key = {"sqlite": "INTEGER PRIMARY KEY AUTOINCREMENT", "postgresql": "serial PRIMARY KEY"}.get(
        first, "INT AUTO_INCREMENT PRIMARY KEY"
    )
    for start, end in ((0, 500), (500, 2000)):
        for number in range(start, end):
            source.execute(
                f"CREATE TABLE t{number} (id {key}, v VARCHAR(9) DEFAULT 'x' CHECK (v <> ''), "
                f"p INT REFERENCES t{number // 2} (id))",
                f"INSERT INTO t{number} (v) VALUES ('a')",
            )
        used[end] = measure(rowferry, source, open_database(second))
    print(used)
    assert used[2000]["memory"] < 4 * used[500]["memory"]


def test_a_formula_that_shows_the_zeros_of_zerofill_is_to_do(rowferry, mariadb, sqlite):
    mariadb.execute(
        "CREATE TABLE t (n INT(5) ZEROFILL, code VARCHAR(9) AS (concat('A', n)) STORED)", "INSERT INTO t (n) VALUES (7)"
    )
    assert todo(migrate(rowferry, mariadb, sqlite, expect=THINGS_TO_DO)) == ["formula of code"]
    assert sqlite.query("SELECT code FROM t") == [("A00007",)]
