"""Between databases of one kind, views, routines, triggers and partitions come too."""

import itertools
import subprocess

import pytest

import local_servers
from copying.support import address, tables

from .support import REFUSED, THINGS_TO_DO, migrate, notes, run_on_both, todo, todo_file

POSTGRESQL = """
CREATE EXTENSION btree_gist;
CREATE SCHEMA "Sales";
CREATE TYPE "Mood" AS ENUM ('sad', 'it''s ok');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN small AS positive CHECK (VALUE < 10);
CREATE TYPE pair AS (a small, b text COLLATE "C");
CREATE TYPE span AS RANGE (subtype = float8);
CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE SEQUENCE "Tickets" INCREMENT -5 START -10;
CREATE FUNCTION "Sales".greeting() RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT 'hi; there' $$;
CREATE TABLE "People" ("Id" serial CONSTRAINT people_key PRIMARY KEY, name text COLLATE blind UNIQUE,
    moods "Mood"[], n small,
    p pair, s span, ticket int DEFAULT nextval('"Tickets"'), hello text DEFAULT "Sales".greeting(),
    tags text[] DEFAULT '{}');
CREATE TABLE "Sales".orders (id int GENERATED ALWAYS AS IDENTITY (INCREMENT 10 START 100), who int,
    during int4range, note text,
    PRIMARY KEY (id) INCLUDE (note), UNIQUE NULLS NOT DISTINCT (note, who), EXCLUDE USING gist (who WITH =,
    during WITH &&),
    FOREIGN KEY (who) REFERENCES "People" DEFERRABLE INITIALLY DEFERRED);
CREATE INDEX by_note ON "Sales".orders (lower(note) text_pattern_ops) WHERE who > 0;
CREATE TABLE log (id bigserial, day date, what text, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE log_old PARTITION OF log FOR VALUES FROM (MINVALUE) TO ('2020-01-01');
CREATE TABLE log_new PARTITION OF log DEFAULT PARTITION BY HASH (id);
CREATE TABLE log_new_0 PARTITION OF log_new FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE INDEX ON log (what);
CREATE INDEX only_old ON log_old (day);
ALTER TABLE log_old ADD CONSTRAINT has_what CHECK (what <> '');
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO log (day, what) VALUES ('2021-01-01', NEW.name); RETURN NEW; END $$;
CREATE TRIGGER noted AFTER INSERT ON "People" FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER asleep AFTER UPDATE ON "People" FOR EACH ROW EXECUTE FUNCTION note();
ALTER TABLE "People" DISABLE TRIGGER asleep;
CREATE FUNCTION everyone() RETURNS SETOF "People" LANGUAGE sql BEGIN ATOMIC SELECT * FROM "People"; END;
CREATE VIEW a_top AS SELECT NULL::int AS "Id";
CREATE VIEW z_base WITH (security_barrier) AS SELECT "Id", name FROM "People";
CREATE VIEW needs_the_key AS SELECT "Id", name FROM "People" GROUP BY "Id";
CREATE OR REPLACE VIEW a_top AS SELECT "Id" FROM z_base JOIN everyone() USING ("Id");
CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS n FROM a_top;
CREATE UNIQUE INDEX ON totals (n);
CREATE PROCEDURE wipe(INOUT n int) LANGUAGE sql AS 'SELECT 1';
ALTER TABLE "Sales".orders ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON "Sales".orders FOR SELECT USING (who = 1);
COMMENT ON VIEW a_top IS 'on top';
COMMENT ON COLUMN a_top."Id" IS 'its id';
COMMENT ON FUNCTION note() IS 'notes';
COMMENT ON TABLE log IS 'a \\ log';
COMMENT ON INDEX "Sales".by_note IS 'finds';
COMMENT ON CONSTRAINT people_key ON "People" IS 'the key';
INSERT INTO "People" (name, moods, n, p, s) VALUES ('Ann', '{sad}', 3, (2, 'x'), '[1,2)'), ('Bob', NULL,
    NULL, NULL, NULL);
INSERT INTO "Sales".orders (who, during) VALUES (1, '[1,5)');
INSERT INTO log (day, what) VALUES ('2019-01-01', 'old');
ALTER TABLE "People" ADD CONSTRAINT newer CHECK (name <> 'Bob') NOT VALID;
REFRESH MATERIALIZED VIEW totals;
"""


def dump(database):
    server = database.server
    command = [
        local_servers.PostgreSql.program("pg_dump"),
        "-h",
        server.folder,
        "-p",
        str(server.port),
        "-U",
        "postgres",
    ]
    text = subprocess.run([*command, "--no-owner", database.name], capture_output=True, text=True, check=True).stdout
    return [line for line in text.splitlines() if "restrict " not in line]


def test_postgresql_dumps_the_same(rowferry, postgresql):
    target = postgresql.another()
    postgresql.execute(POSTGRESQL)
    migrate(rowferry, postgresql, target)
    assert dump(target) == dump(postgresql)


def test_names_in_lower_case_reach_into_views_and_sequences(rowferry, postgresql):
    target = postgresql.another()
    postgresql.execute(POSTGRESQL)
    migrate(rowferry, postgresql, target, "--names", "lower")
    assert target.query("INSERT INTO people (name, moods) VALUES ('Cy', '{sad}'::mood[]) RETURNING id, ticket") == [
        (3, -20)
    ]
    assert target.query("INSERT INTO sales.orders (who) VALUES (3) RETURNING id") == [(110,)]
    assert target.query("SELECT count(id), (SELECT count(*) FROM log) FROM a_top") == [(3, 4)]


def test_another_system_gets_the_rows_of_every_schema_and_partition(rowferry, postgresql, sqlite):
    postgresql.execute(POSTGRESQL)
    result = migrate(rowferry, postgresql, sqlite, expect=THINGS_TO_DO)
    assert tables(sqlite) == ["People", "Sales_orders", "log"]
    assert sqlite.value("SELECT count(*) FROM log") == 3
    assert {"sequence Tickets", "check newer", "policy own ON Sales.orders", "materialized view totals"} <= set(
        todo(result)
    )
    assert "the table is called Sales_orders" in notes(result)
    assert "EXCLUDE USING gist (who WITH =, during WITH &&);" in todo_file(rowferry, result)


@pytest.mark.parametrize(("first", "second"), itertools.product(("mariadb", "mysql8"), repeat=2))
def test_mysqls_code_runs_on_the_target_alone(rowferry, open_database, first, second):
    source, target = open_database(first), open_database(second)
    source.execute(
        "CREATE TABLE log (n INT AUTO_INCREMENT, what VARCHAR(20), KEY (n)) ENGINE = MyISAM",
        "CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(9), FULLTEXT words (s)) DEFAULT CHARSET latin1",
        "CREATE TABLE parts (day DATE) PARTITION BY RANGE (YEAR(day)) (PARTITION old VALUES LESS THAN (2020), "
        "PARTITION new VALUES LESS THAN (2030))",
        f"CREATE TRIGGER second AFTER INSERT ON {source.name}.t FOR "
        f"EACH ROW INSERT INTO {source.name}.log (what) VALUES ('b\\\\😀')",
        "SET sql_mode = 'PIPES_AS_CONCAT'",
        "CREATE TRIGGER first AFTER INSERT ON t FOR "
        "EACH ROW PRECEDES second BEGIN INSERT INTO log (what) VALUES ('a;' || NEW.s); END",
        "SET sql_mode = DEFAULT",
        "CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC RETURN n * 2",
        "CREATE PROCEDURE count_rows() BEGIN SELECT count(*) FROM t; END",
        f"CREATE VIEW z AS SELECT twice(id) AS n FROM {source.name}.t",
        "CREATE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW a AS SELECT n FROM z",
        "CREATE EVENT tidy ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM log",
        "INSERT INTO t VALUES (1, 'word')",
        "INSERT INTO parts VALUES ('2019-01-01'), ('2021-01-01')",
    )
    result = migrate(rowferry, source, target, expect=THINGS_TO_DO)
    assert todo(result) == ["event tidy"]
    assert "DELIMITER ;;\nCREATE EVENT" in todo_file(rowferry, result)
    run_on_both(
        source,
        target,
        [
            "INSERT INTO t VALUES (2, 'x')",
            ("SELECT what FROM log ORDER BY n", [("a;word",), ("b\\😀",), ("a;x",), ("b\\😀",)]),
            ("SELECT n FROM a ORDER BY 1", [(2,), (4,)]),
            ("CALL count_rows()", [(2,)]),
            ("SELECT id FROM t WHERE MATCH (s) AGAINST ('word' IN BOOLEAN MODE)", [(1,)]),
            ("SELECT count(*) FROM parts PARTITION (old)", [(1,)]),
            ("INSERT INTO parts VALUES ('2031-01-01')", REFUSED),
            ("SELECT count(*) FROM log", [(4,)]),
        ],
    )


def test_mariadb_shows_the_same_tables_and_sequences(rowferry, mariadb):
    target = mariadb.another()
    mariadb.execute(
        "CREATE SEQUENCE s START 100 INCREMENT 3 NOCACHE",
        "CREATE TABLE t (id INT(5) UNSIGNED ZEROFILL DEFAULT NEXTVAL(s), doc JSON COMMENT 'a \\\\ ''b''', u UUID, "
        "at TIMESTAMP(3) NOT NULL DEFAULT NOW(3) ON UPDATE NOW(3), p POINT NOT NULL DEFAULT POINT(0, 0), "
        "n INT CHECK (n > 0), "
        "c INT DEFAULT CASE WHEN n IS NOT NULL THEN 1 END, body TEXT, SPATIAL KEY (p), UNIQUE KEY (body), "
        "KEY k (n) COMMENT 'x') "
        "ROW_FORMAT = COMPACT COLLATE utf8mb4_unicode_ci COMMENT 'all'",
        "INSERT INTO t (n) VALUES (1), (2)",
    )
    migrate(rowferry, mariadb, target)
    theirs, ours = (db.query("SHOW CREATE TABLE t")[0][1].replace(db.name, "") for db in (mariadb, target))
    assert sorted(line.rstrip(",") for line in ours.splitlines()) == sorted(
        line.rstrip(",") for line in theirs.splitlines()
    )
    run_on_both(mariadb, target, ["INSERT INTO t (n) VALUES (3)", ("SELECT id FROM t WHERE n = 3", [(106,)])])


def test_sqlite_keeps_its_statements(rowferry, sqlite):
    target = sqlite.another()
    sqlite.execute(
        'CREATE TABLE "t" (id INTEGER PRIMARY KEY, v ANY, k TEXT UNIQUE ON CONFLICT REPLACE /* why ( */) STRICT',
        'CREATE TABLE "log" (what)',
        'CREATE INDEX "by_v" ON "t" (abs(v) DESC) WHERE v <> \';\'',
        "CREATE VIEW a AS SELECT * FROM z",
        "CREATE VIEW z AS SELECT id FROM t",
        "CREATE TRIGGER noted AFTER INSERT ON t BEGIN INSERT INTO log VALUES (NEW.k); SELECT 1; END",
        "CREATE VIRTUAL TABLE words USING fts5 (k)",
        "PRAGMA user_version = 42",
        "INSERT INTO t VALUES (1, '007', 'a')",
    )
    result = migrate(rowferry, sqlite, target, expect=THINGS_TO_DO)
    assert todo(result) == ["virtual table words"]
    run_on_both(
        sqlite, target, ["SELECT sql FROM sqlite_master ORDER BY name", "PRAGMA user_version", "SELECT * FROM log, t"]
    )


def test_what_follows_a_stored_statement_is_not_run(rowferry, sqlite):
    target = sqlite.another()
    sqlite.execute(
        "CREATE TABLE t (a)", "CREATE INDEX i ON t (a + 1)", "CREATE VIEW v AS SELECT 1", "PRAGMA writable_schema = ON"
    )
    sqlite.execute("UPDATE sqlite_master SET sql = sql || '; CREATE TABLE stray_' || name || ' (a)'")
    migrate(rowferry, sqlite, target)
    assert tables(target) == ["t"]


@pytest.mark.parametrize("kind", ["mariadb", "mysql8"])
def test_what_the_user_may_not_see_is_to_do(rowferry, open_database, kind):
    source = open_database(kind)
    user = f"reader_{source.name}"
    source.execute(
        "CREATE TABLE t (a INT)",
        "CREATE VIEW v AS SELECT a FROM t",
        f"CREATE USER {user} IDENTIFIED BY 'long enough'",
        f"GRANT SELECT, EVENT ON {source.name}.* TO {user}",
        f"GRANT TRIGGER ON elsewhere.* TO {user}",
    )
    result = migrate(rowferry, address(source, login=f"{user}:long%20enough"), source.another(), expect=THINGS_TO_DO)
    assert todo(result) == ["any routines", "any triggers", "view v"]


def test_a_search_path_moves_no_table_to_another_schema(rowferry, postgresql):
    target = postgresql.another()
    postgresql.execute(
        "CREATE SCHEMA app",
        "CREATE TABLE app.t (id serial PRIMARY KEY, v text)",
        "CREATE TABLE public.t (id int REFERENCES app.t)",
        "CREATE TABLE public.only_here (id int)",
        "CREATE VIEW app.v AS SELECT v FROM app.t JOIN public.t USING (id)",
        "INSERT INTO app.t (v) VALUES ('a'), ('b')",
        "INSERT INTO public.t VALUES (2)",
        f"ALTER DATABASE {postgresql.name} SET search_path = app, public",
        f"ALTER DATABASE {postgresql.name} SET app.token = 'not to be shown'",
    )
    target.execute(f"ALTER DATABASE {target.name} SET search_path = app, public")
    result = migrate(rowferry, postgresql, target, expect=THINGS_TO_DO)
    assert todo(result) == ["setting app.token", "setting search_path"]
    assert "not to be shown" not in todo_file(rowferry, result)
    assert target.query("SELECT * FROM app.v") == [("b",)]
    assert target.query("SELECT * FROM public.only_here") == []
    assert target.query("INSERT INTO app.t DEFAULT VALUES RETURNING id") == [(3,)]


def test_what_only_an_alteration_gives(rowferry, postgresql):
    target = postgresql.another()
    postgresql.execute(
        "CREATE UNLOGGED TABLE cache (id int PRIMARY KEY) WITH (fillfactor = 70)",
        "ALTER TABLE cache REPLICA IDENTITY FULL",
        "CREATE TABLE p (id int, v text, w text DEFAULT 'w') PARTITION BY LIST (id)",
        "CREATE TABLE p1 PARTITION OF p (v DEFAULT 'one' NOT NULL) FOR VALUES IN (1)",
        "CREATE VIEW v AS SELECT * FROM cache",
        "ALTER VIEW v ALTER id SET DEFAULT 7",
        "CREATE FUNCTION secret() RETURNS int LANGUAGE sql SECURITY DEFINER AS 'SELECT 1'",
        "REVOKE EXECUTE ON FUNCTION secret FROM PUBLIC",
    )
    migrate(rowferry, postgresql, target)
    assert target.query(
        "SELECT relpersistence::text, reloptions, relreplident::text FROM pg_class WHERE relname = 'cache'"
    ) == [("u", ["fillfactor=70"], "f")]
    assert target.query("INSERT INTO p1 (id) VALUES (1) RETURNING v, w") == [("one", "w")]
    assert target.query("INSERT INTO v DEFAULT VALUES RETURNING id") == [(7,)]
    assert target.query("SELECT has_function_privilege('public', 'secret()', 'EXECUTE')") == [(False,)]
    run_on_both(postgresql, target, [("INSERT INTO p VALUES (1, NULL)", REFUSED)])


@pytest.mark.extra
@pytest.mark.parametrize("kind", ["mariadb", "mysql8"])
def test_texts_with_escapes_from_mysql_8(rowferry, open_database, kind):
    source, target = open_database("mysql8"), open_database(kind)
    source.execute(r"CREATE TABLE t (a VARCHAR(9) CHECK (a <> _latin1'a\\b'), b TEXT DEFAULT ('it''s \\n'))")
    migrate(rowferry, source, target)
    script = [(r"INSERT INTO t (a) VALUES ('a\\b')", REFUSED), "INSERT INTO t (a) VALUES ('a')", "SELECT * FROM t"]
    run_on_both(source, target, script)


@pytest.mark.extra
def test_index_clauses_that_mysql_shows_in_comments(rowferry, open_database):
    source, target = open_database("mysql8"), open_database("mysql8")
    source.execute("CREATE TABLE t (a INT, b TEXT, KEY i (a) INVISIBLE, FULLTEXT KEY f (b) WITH PARSER ngram)")
    migrate(rowferry, source, target)
    statement = target.query("SHOW CREATE TABLE t")[0][1]
    assert "INVISIBLE" in statement
    assert "ngram" in statement


def test_myisam_goes_on_counting_in_each_group(rowferry, mariadb):
    target = mariadb.another()
    mariadb.execute(
        "CREATE TABLE t (a INT, b INT AUTO_INCREMENT, PRIMARY KEY (a, b)) ENGINE=MyISAM",
        "INSERT INTO t (a) VALUES (1), (1), (2)",
    )
    migrate(rowferry, mariadb, target)
    run_on_both(mariadb, target, ["INSERT INTO t (a) VALUES (2), (3)", "SELECT * FROM t ORDER BY a, b"])
