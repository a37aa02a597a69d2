"""A stream stops before a change that it would otherwise lose or misplace, and goes on from there."""

import json

import pytest

from harness import job, step

from .changes import FORMATS, applier, message, ogg


class Stream:
    """A file of changes that grows from run to run."""

    def __init__(self, rowferry, database):
        self.rowferry, self.database, self.path = rowferry, database, rowferry.folder / "changes.json"

    def document(self, **parameters):
        return job(step("cdcreader", path=str(self.path), groupId="g", **parameters), applier(self.database))

    def run(self, *messages, expect=0, **parameters):
        with self.path.open("a") as file:
            file.writelines(f"{line}\n" for line in messages)
        return self.rowferry.run(self.document(**parameters), expect=expect)

    def accept(self, **parameters):
        self.rowferry.command("state", "reset", "--accept", self.rowferry.write_job(self.document(**parameters)))

    def rows(self, table="t"):
        return self.database.query(f"SELECT * FROM {table} ORDER BY 1")


@pytest.fixture
def stream(rowferry, sqlite):
    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY, a TEXT)")
    return Stream(rowferry, sqlite)


def insert(name, key):
    return ogg("I", "", {"id": key}).replace("SHOP.", name)


def ids(stream, table="t"):
    return [row[0] for row in stream.rows(table)]


@pytest.mark.parametrize(
    ("source", "spellings"),
    [
        ("shop.order_.*", ['"shop.order_*"', r'"shop\\.order_\\..*"']),
        (".*.t", ['"*.t"']),
        ("shop..*", ['"shop.*"']),
        ("shop.(a|order)_*", ['"shop.(a|order)_.*"', '"shop.(a|order)_{0,}"']),
        ("shop.a,shop.t", ["an entry"]),
        ("shop.{a,t}", ["(a|b)"]),
        ("shop.order_%", ["* for any text"]),
        ("`shop`.`order_1`", ["write names bare"]),
        ("shop.order_1 ", ["write names bare"]),
    ],
)
def test_a_pattern_with_two_readings_is_refused(stream, source, spellings):
    refusal = stream.run(insert("shop.order_1", 1), expect=2, tables=[{"source": source, "target": "t"}]).stderr
    assert all(spelling in refusal for spelling in spellings), refusal


@pytest.mark.parametrize("source", ["shop.order.*", "order.*", "shop.orders$"])
def test_a_table_that_only_the_other_reading_takes_stops_the_job(stream, source):
    stopped = stream.run(insert("shop.orders", 1), expect=1, tables=[{"source": source, "target": "t"}])
    assert "only one takes shop.orders" in stopped.stderr
    stream.run(tables=[{"source": "shop.order*", "target": "t"}])
    assert ids(stream) == [1]


def test_all_tables_of_a_database_are_one_reading(stream):
    tables = [{"source": "shop.*"}]
    stream.run(insert("shop2.t", 1), insert("shop.t", 2), tables=tables)
    assert stream.run(insert("other.shop_log", 3), tables=tables).counts == {"read": 1, "filtered": 1}
    assert ids(stream) == [2]


def test_a_named_table_that_the_target_lacks_stops_the_job_before_its_change(stream):
    tables = [{"source": "shop.*"}]
    stopped = stream.run(insert("shop.t", 1), insert("shop.u", 2), insert("shop.t", 3), expect=1, tables=tables)
    assert "no table u for the changes of shop.u" in stopped.stderr and ids(stream) == [1]
    stream.database.execute("CREATE TABLE u (id INT)")
    stream.run(tables=tables)
    assert (ids(stream), ids(stream, "u")) == ([1, 3], [2])
    advice = {"source": "shop.v", "ignore": True}
    assert json.dumps(advice) in stream.run(insert("shop.v", 4), expect=1, tables=tables).stderr
    stream.accept(tables=[advice, *tables])
    assert stream.run(tables=[advice, *tables]).counts == {"read": 1, "filtered": 1}


def test_a_table_that_was_applied_and_is_gone_stops_the_job(stream):
    assert stream.run(insert("shop.t", 1), insert("shop.u", 2)).counts["filtered"] == 1
    stream.database.execute("ALTER TABLE t RENAME TO kept")
    assert "earlier runs applied" in stream.run(insert("shop.t", 3), expect=1).stderr
    stream.database.execute("ALTER TABLE kept RENAME TO t")
    stream.run()
    assert ids(stream) == [1, 3]


@pytest.mark.parametrize("across_runs", [False, True])
@pytest.mark.parametrize(
    "tables",
    [
        None,
        [{"source": "t"}],
        [{"source": "t", "target": "t"}],
        [{"source": "*.*"}],
        [{"source": "prod.*"}, {"source": "test.*"}],
    ],
    ids=json.dumps,
)
def test_tables_of_one_name_do_not_merge_unasked(stream, tables, across_runs):
    first = [insert("prod.t", 1)]
    if across_runs:
        stream.run(first.pop(), tables=tables)
    stopped = stream.run(*first, insert("test.t", 2), expect=1, tables=tables)
    assert "both prod.t and test.t would go to t" in stopped.stderr and ids(stream) == [1]
    advice = {"source": "*.t", "target": "t"}
    assert json.dumps(advice) in stopped.stderr
    stream.accept(tables=[advice])
    stream.run(tables=[advice])
    assert ids(stream) == [1, 2]


@pytest.mark.parametrize(
    "tables",
    [
        [{"source": "shop_*.*"}],
        [{"source": "shop_1.t", "target": "t"}, {"source": "shop_2.t", "target": "t"}],
        [{"target": "t"}],
    ],
    ids=json.dumps,
)
def test_tables_merge_where_the_job_says_so_and_a_later_truncate_spares_the_others(stream, tables):
    stream.run(insert("shop_1.t", 1), insert("shop_2.t", 2), tables=tables)
    result = stream.run(ogg("T", "").replace("SHOP.", "shop_1.t"), expect=1, tables=tables)
    assert "other source tables" in result.rejects[0]["reason"] and ids(stream) == [1, 2]


def canal_ddl(kind, sql):
    return json.dumps({"database": "SHOP", "table": "t", "type": kind, "isDdl": True, "sql": sql, "data": None})


@pytest.mark.parametrize("across_runs", [False, True])
@pytest.mark.parametrize(("form", "rule"), [*[(form, "add") for form in FORMATS], ("canal", "ignore")])
def test_a_renamed_column_is_not_split_in_two(stream, form, rule, across_runs):
    first = [message(form, "I", "t", {"id": 1, "a": "x"}), canal_ddl("ALTER", "ALTER TABLE t RENAME COLUMN a TO b")]
    if across_runs:
        stream.run(first.pop(0), first.pop(), unknownColumns=rule)
    stopped = stream.run(*first, message(form, "I", "t", {"id": 2, "b": "y"}), expect=1, unknownColumns=rule)
    assert "`ALTER TABLE t RENAME COLUMN a TO b`" in stopped.stderr and stream.rows() == [(1, "x")]
    stream.database.execute("ALTER TABLE t RENAME COLUMN a TO b")
    stream.run(unknownColumns=rule)
    assert stream.rows() == [(1, "x"), (2, "y")]


def test_a_renamed_column_that_the_job_lists_is_not_dropped(stream):
    tables = [{"columns": {"id": "id", "a": "a"}}]
    stream.run(message("debezium", "I", "t", {"id": 1, "a": "x", "other": 0}), tables=tables)
    stopped = stream.run(message("debezium", "I", "t", {"id": 2, "b": "y", "other": 0}), expect=1, tables=tables)
    assert "the column that fills t.a" in stopped.stderr
    stream.run(tables=[{"columns": {"id": "id", "b": "a"}}])
    assert stream.rows() == [(1, "x"), (2, "y")]


def test_a_column_is_added_beside_the_targets_own_and_after_a_drop(stream):
    stream.database.execute("ALTER TABLE t ADD own INT DEFAULT 7")
    for image in ({"id": 1, "a": "x"}, {"id": 2, "a": "x", "b": "y"}, {"id": 3, "b": "y"}, {"id": 4, "b": "y", "c": 1}):
        stream.run(message("canal", "I", "t", image), unknownColumns="add")
    assert stream.rows()[3] == (4, None, 7, "y", "1")


def test_the_rows_of_a_dropped_table_do_not_stay_unasked(stream):
    drop, create = canal_ddl("ERASE", "DROP TABLE IF EXISTS t"), canal_ddl("CREATE", "CREATE TABLE t (id INT)")
    stream.run(drop, create, message("canal", "I", "t", {"id": 1}))
    assert "SHOP.t was dropped; t keeps its rows" in stream.run(drop).stderr
    result = stream.run(create, message("canal", "I", "t", {"id": 2}), expect=1)
    assert "SHOP.t was dropped and has come back" in result.stderr and ids(stream) == [1]
    stream.run(tables=[{"truncate": "ignore"}])
    stream.run(message("canal", "I", "t", {"id": 3}), tables=[{}])
    assert ids(stream) == [1, 2, 3]
    stream.run(drop, create, message("canal", "I", "t", {"id": 4}), tables=[{"truncate": "apply"}])
    assert ids(stream) == [4]
    stream.run(drop, create, message("canal", "I", "t", {"id": 5}), tables=[{}], expect=1)


def test_a_dropped_shard_empties_nothing(stream):
    tables = [{"source": "t*", "target": "t", "truncate": "apply"}]
    inserts = [message("canal", "I", name, {"id": key}) for key, name in enumerate(["t", "t2"])]
    stream.run(*inserts, canal_ddl("ERASE", "DROP TABLE t"), tables=tables)
    assert ids(stream) == [0, 1]


def test_a_variable_stays_one_value_in_assign(stream):
    stream.run(message("canal", "I", "t", {"id": 1}))

    def run(sql, value, expect=0):
        document = stream.document(tables=[{"assign": {"a": sql}}])
        return stream.rowferry.run(document, "--literal-variables", f"-Dv={value}", expect=expect)

    assert '{"v": "sql"}' in run("${v}", "(SELECT 1)", expect=2).stderr
    run("'${v}'", "O'Brien")


def test_two_columns_of_one_row_do_not_share_a_column(stream):
    assert (
        "a and A of SHOP.t would both go to a" in stream.run(ogg("I", "t", {"id": 1, "a": 1, "A": 2}), expect=1).stderr
    )
