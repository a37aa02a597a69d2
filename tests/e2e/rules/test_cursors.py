"""A cursor for each table, which no other table holds back."""

import json

import pytest

from copying.support import address, copy, make, numbered, outcomes, rows
from harness import job
from progress.support import each_target, kill_when, named, saved, state

from .test_rules import rules_file, with_rules


def test_each_table_has_its_own_cursor(rowferry, sqlite):
    target = sqlite.another()
    sqlite.execute("CREATE TABLE log (seq INTEGER PRIMARY KEY)", "INSERT INTO log VALUES (1)")
    sqlite.execute("CREATE TABLE kinds (name TEXT PRIMARY KEY, n INT)", "INSERT INTO kinds VALUES ('a', 1)")
    make(sqlite, "orders", numbered(2))
    rules = [{"incremental": {"column": "id", "overlap": 0}}, {"source": "kinds", "incremental": False}]
    flags = *rules_file(rowferry, rules), "--incremental", "log:seq"
    assert outcomes(copy(rowferry, sqlite, target, *flags)) == {"kinds": 1, "log": 1, "orders": 2}
    sqlite.execute("INSERT INTO orders VALUES (3, 'x')", "INSERT INTO log VALUES (2)", "UPDATE kinds SET n = 2")
    assert outcomes(copy(rowferry, sqlite, target, *flags))["orders"] == 1
    assert [rows(target, name) for name in ("kinds", "log")] == [[("a", 2)], [(1,), (2,)]]

    sqlite.execute("CREATE TABLE fresh (x TEXT)", "INSERT INTO orders VALUES (4, 'y')")
    result = outcomes(copy(rowferry, sqlite, target, *flags, expect=1))
    assert "no rule names its cursor" in result["fresh"] and result["orders"] == 1
    assert "double its rows" in outcomes(copy(rowferry, sqlite, "out/", *flags, expect=1))["kinds"]


def test_a_changed_filter_stops_only_its_table(rowferry, sqlite):
    target = sqlite.another()
    for name in "ab":
        make(sqlite, name, numbered(4))

    def document(condition):
        steps = sqlite.reader(["a", "b"]), target.writer("@table", createTable=True)
        return with_rules(named(job(*steps)), {"incremental": "id"}, {"source": "a", "where": condition})

    rowferry.run(document("id % 2 = 0"))
    sqlite.execute("INSERT INTO a VALUES (5, 'x')", "INSERT INTO b VALUES (5, 'x')")
    assert (
        "rules for its cursor or its filter have changed" in outcomes(rowferry.run(document("id > 4"), expect=1))["a"]
    )
    assert (len(rows(target, "a")), len(rows(target, "b"))) == (2, 5)
    state(rowferry, document("id > 4"), "reset", "--accept")
    rowferry.run(document("id > 4"))
    assert [row[0] for row in rows(target, "a")] == [2, 4, 5]


def stuck(source, target, writer="@table", **settings):
    """Two tables go to targets without a key. One fails in its third transaction."""
    for name, text in (("bad", "b"), ("good", "g")):
        make(source, name, numbered(3000, text))
    for name in ("bad", "good") if writer == "@table" else (writer,):
        target.execute(f"CREATE TABLE {name} (id INTEGER, v VARCHAR(40) NOT NULL)")
    source.execute("UPDATE bad SET v = NULL WHERE id = 2500")
    steps = source.reader(["bad", "good"]), target.writer(writer, batchSize=1000)
    return named(job(*steps, keepGoing=True, incremental={"column": "id", "overlap": 0}, **settings))


@each_target
@pytest.mark.parametrize("writer", ["@table", "merged"])
def test_a_table_that_keeps_failing_midway_holds_back_no_other(rowferry, open_database, database, writer):
    source = open_database("sqlite")
    document = stuck(source, database, writer, speed={"record": 20000})

    def ids(name):
        table = name if writer == "@table" else writer
        return [n for (n,) in database.query(f"SELECT id FROM {table} WHERE v LIKE '{name[0]}%' ORDER BY id")]

    for number in (3001, 3002, 3003):
        source.execute(f"INSERT INTO good VALUES ({number}, 'g')", f"INSERT INTO bad VALUES ({number}, 'b')")
        rowferry.run(document, "--run-id", "same", expect=1)
        assert ids("good") == list(range(1, number + 1))
    assert 0 < len(ids("bad")) < 2500 and saved(rowferry, document)["unfinished"] is None
    source.execute("UPDATE bad SET v = 'b' WHERE id = 2500")
    rowferry.run(document)
    assert ids("bad") == ids("good") == list(range(1, 3004))
    assert "leftover" not in json.dumps(saved(rowferry, document))


def test_a_leftover_outlasts_a_kill(rowferry, sqlite, postgresql):
    document = stuck(sqlite, postgresql, speed={"record": 20000})
    rowferry.run(document, expect=1)
    sqlite.execute("UPDATE bad SET v = 'b' WHERE id = 2500")
    postgresql.execute(
        "CREATE FUNCTION held() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_advisory_xact_lock(77); RETURN NEW; END'",
        "CREATE TRIGGER held BEFORE INSERT ON bad FOR EACH ROW EXECUTE FUNCTION held()",
        "SELECT pg_advisory_lock(77)",
    )
    kill_when(rowferry, document, lambda: saved(rowferry, document)["unfinished"])
    postgresql.execute("SELECT pg_advisory_unlock(77)")
    rowferry.run(document)
    assert [row[0] for row in rows(postgresql, "bad")] == list(range(1, 3001))


def test_a_failing_entry_holds_back_no_other(rowferry, sqlite):
    target = sqlite.another()
    make(sqlite, "good", numbered(1))
    document = named(job(sqlite.reader("good"), target.writer("good", createTable=True), keepGoing=True))
    document["job"]["setting"] |= {"incremental": {"column": "id"}, "resume": True}
    document["job"]["content"].append({"reader": sqlite.reader("absent"), "writer": target.writer("absent")})
    for number in (2, 3):
        sqlite.execute(f"INSERT INTO good VALUES ({number}, 'x')")
        rowferry.run(document, expect=1)
        assert len(rows(target, "good")) == number


def test_a_failing_table_holds_back_no_other_among_files(rowferry, sqlite, tmp_path):
    for name in "ab":
        make(sqlite, name, numbered(2))
    flags = "--incremental", "id", "--compute", "x=1/(id-3)", "--where", "b: id <> 3"
    copy(rowferry, sqlite, "out/", *flags)
    sqlite.execute(*(f"INSERT INTO {name} VALUES (3, 'x'), (4, 'y')" for name in "ab"))
    assert outcomes(copy(rowferry, sqlite, "out/", *flags, expect=1))["b"] == 1
    sqlite.execute("DELETE FROM a WHERE id = 3")
    assert outcomes(copy(rowferry, address(sqlite), "out/", *flags)) == {"a": 1, "b": 0}


def test_a_run_that_lost_a_table_does_not_pass_for_finished(rowferry, sqlite):
    target = sqlite.another()
    make(sqlite, "a", numbered(2))
    make(target, "a", [], key="")
    document = named(job(sqlite.reader(["a", "absent"]), target.writer(["a", "absent"]), keepGoing=True))
    rowferry.run(document, "--run-id", "monday", expect=1)
    assert "without the tables that failed" in rowferry.run(document, "--run-id", "monday", expect=1).stderr
    assert len(rows(target, "a")) == 2


def test_no_message_shows_a_masked_cursor(rowferry, sqlite):
    sqlite.execute("CREATE TABLE people (ssn INTEGER PRIMARY KEY, mail TEXT)")
    sqlite.insert("people", [(987654001, "ann@example.com")])
    result = copy(rowferry, sqlite, "out/", "--mask", "SSN", "--incremental", "ssn")
    assert "what is new by" in result.stderr and "987654" not in result.stderr
    refusal = copy(rowferry, sqlite, "other/", "--mask", "mail", "--incremental", "mail", expect=2).stderr
    assert "neither an integer nor a time" in refusal and "ann@" not in refusal
