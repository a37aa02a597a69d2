"""A faithful copy has no differences, and every change to one is named."""

import itertools
import json
import random
from collections import Counter

import pytest

from conformance.limits import LIMITS
from conformance.test_round_trips import fill, prepare
from harness import job, step

from .support import DIFFERENT, ROWS, address, changed, differences, findings, orders, verify

KINDS = ("mariadb", "mysql8", "postgresql", "sqlite")
USUAL_PAIRS = [("mariadb", "postgresql"), ("postgresql", "mysql8"), ("mysql8", "sqlite"), ("sqlite", "mariadb")]
PAIRS = [
    pytest.param(pair, id="-".join(pair), marks=[] if pair in USUAL_PAIRS else [pytest.mark.long])
    for pair in itertools.product(KINDS, KINDS)
]


def copied(rowferry, source, target, key="PRIMARY KEY", **setting):
    orders(source, key=key)
    orders(target, rows=[], key=key)
    document = job(source.reader("orders"), target.writer("orders"), **setting)
    rowferry.run(document)
    return document


@pytest.mark.threads
@pytest.mark.parametrize("kinds", PAIRS)
def test_a_cent_a_microsecond_and_whole_rows_are_named(rowferry, open_database, kinds):
    source, target = map(open_database, kinds)
    document = copied(rowferry, source, target, channels=3)
    same = verify(rowferry, document)
    assert (same.report["status"], same.report["sourceRows"], same.report["targetRows"]) == ("same", 300, 300)
    assert "No differences in 300 rows of 1 table" in same.stdout
    target.execute(
        "UPDATE orders SET amount = 7.51 WHERE id = 7",
        "UPDATE orders SET paid = '2024-01-02 03:04:05.000009', name = NULL WHERE id = 8",
        "UPDATE orders SET name = 'NAME 9' WHERE id = 9",
        "UPDATE orders SET name = 'name 10 ' WHERE id = 10",
        "DELETE FROM orders WHERE id = 200",
    )
    source.execute("DELETE FROM orders WHERE id = 300")
    result = verify(rowferry, document, expect=DIFFERENT)
    moments = changed("2024-01-02 03:04:05.000008", "2024-01-02 03:04:05.000009")
    assert differences(result) == [
        ("different", {"id": 10}, {"name": changed("name 10", "name 10 ")}),
        ("different", {"id": 7}, {"amount": changed(7.5, 7.51)}),
        ("different", {"id": 8}, {"name": changed("name 8", None), "paid": moments}),
        ("different", {"id": 9}, {"name": changed("name 9", "NAME 9")}),
        ("extra", {"id": 300}, 1),
        ("missing", {"id": 200}, 1),
    ]
    assert result.report["tables"][0]["columns"] == {"name": 3, "amount": 1, "paid": 1}
    assert "  different id = 7: amount is 7.5 in the source, 7.51 in the target" in result.lines
    assert "  missing   id = 200" in result.lines


@pytest.mark.parametrize(
    ("kind", "writer"),
    [
        ("postgresql", "rdbmswriter"),
        ("sqlite", "rdbmswriter"),
        ("postgresql", "hologresjdbcwriter"),
        ("mariadb", "oceanbasev10writer"),
    ],
)
def test_odbc_and_other_names_for_a_database_are_read_back(rowferry, sqlite, open_database, kind, writer):
    target = open_database(kind, odbc=writer == "rdbmswriter")
    orders(sqlite)
    orders(target, rows=[])
    document = job(sqlite.reader("orders"), {**target.writer("orders"), "name": writer}, channels=2)
    rowferry.run(document)
    verify(rowferry, document)
    target.execute("UPDATE orders SET paid = '2024-01-02 03:04:05.000009' WHERE id = 8")
    [(_, key, columns)] = differences(verify(rowferry, document, expect=DIFFERENT))
    assert (key, list(columns)) == ({"id": 8}, ["paid"])


def test_every_type_is_the_same_as_its_copy_and_differs_from_its_neighbour(rowferry, database):
    limits, target = LIMITS[database.kind], database.another()
    fill(database, limits)
    prepare(target, "t", limits)
    document = job(database.reader("s"), target.writer("t"))
    rowferry.run(document)
    verify(rowferry, document)
    target.execute("DELETE FROM t WHERE id = 0", "UPDATE t SET id = 0 WHERE id = 1")
    [table] = verify(rowferry, document, expect=DIFFERENT).report["tables"]
    equal_numbers = database.kind == "sqlite"  # 1 and 1.0, in the column without a type.
    assert (table["different"], table["missing"], len(table["columns"])) == (1, 1, len(limits) - equal_numbers)


@pytest.mark.long
@pytest.mark.parametrize("target_kind", [*KINDS, "postgresql-odbc", "sqlite-odbc"])
def test_whatever_a_copy_writes_of_every_type_is_the_same(rowferry, database, open_database, target_kind):
    source, target = database, open_database(target_kind.removesuffix("-odbc"), odbc=target_kind.endswith("-odbc"))
    fill(source, LIMITS[source.kind])
    rowferry.command("copy", address(source), address(target), "--where", "1 = 0")
    document = job(source.reader("s"), target.writer("s"))
    rejected = rowferry.run(document, expect=None).report["rejected"]
    # Only SQLite keeps more digits than its column declares, which a plain job rounds.
    result = verify(rowferry, document, *["--rounded"] * (source.kind == "sqlite"), expect=None)
    assert result.report["targetRows"] > 0, result.output
    assert findings(result) == ({"missing": rejected} if rejected else {}), result.output


def test_what_a_server_respells_is_no_difference(rowferry, sqlite, mysql8, postgresql):
    sqlite.execute("CREATE TABLE s (id INT, document TEXT, code TEXT, tags TEXT, share TEXT, seen TEXT)")
    row = (1, '{"bb": [1.0, 2e2], "a": "\\u00e9"}', "ab ", "y,x", "1.005", "2024-01-02 03:04:05.6789")
    sqlite.insert("s", [row])
    mysql8.execute(
        "CREATE TABLE t (id INT, document JSON, code CHAR(5), tags SET('x','y'), share DECIMAL(5,2), seen TIMESTAMP(2))"
    )
    postgresql.execute(
        "CREATE TABLE t (id INT, document JSONB, code CHAR(5), tags TEXT, share NUMERIC(5,2), seen TIMESTAMPTZ(2))"
    )
    for target in (mysql8, postgresql):
        document = job(sqlite.reader("s"), target.writer("t"))
        rowferry.run(document)
        verify(rowferry, document, "--rounded")
        target.execute("""UPDATE t SET document = '{"a": "é", "bb": [200, 1]}'""")
        [table] = verify(rowferry, document, "--rounded", "--key", "id", expect=DIFFERENT).report["tables"]
        assert table["columns"] == {"document": 1}


def test_what_the_target_holds_is_not_bent_into_agreement(rowferry, postgresql, sqlite):
    postgresql.execute("CREATE TABLE t AS SELECT 1 id, NULL::date d, NULL::int n, true b, 'infinity'::date far")
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, d DATE, n INT, b BOOLEAN, far DATE)")
    sqlite.insert("t", [(1, "0000-00-00", "", 2, "infinity")])
    result = verify(rowferry, job(postgresql.reader("t"), sqlite.writer("t")), expect=DIFFERENT)
    assert result.report["tables"][0]["columns"] == {"d": 1, "n": 1, "b": 1}


def test_sqlite_columns_without_a_type_hold_what_was_written(rowferry, postgresql, sqlite):
    postgresql.execute(
        "CREATE TABLE s AS SELECT true a, 1.50 b, 0.1::real c, date '2024-01-02' d, timestamptz '2024-01-02 03:04Z' e"
    )
    sqlite.execute("CREATE TABLE bare (a, b, c, d, e)", "CREATE TABLE odd (a FLAG, b MONEY, c NUM, d NUM, e TIMESTAMP)")
    for table in ("bare", "odd"):
        document = job(postgresql.reader("s"), sqlite.writer(table))
        rowferry.run(document)
        verify(rowferry, document)


def test_collations_and_row_order_do_not_matter(rowferry, mariadb, postgresql):
    keys = ["a", "B", "é", "Z", "_", "杭州", "10", "9", "x" * 150]
    mariadb.execute("CREATE TABLE t (k VARCHAR(160) COLLATE utf8mb4_general_ci PRIMARY KEY, n INT) CHARSET utf8mb4")
    postgresql.execute('CREATE TABLE t (k TEXT COLLATE "C" PRIMARY KEY, n INT)')
    mariadb.insert("t", [(key, 1) for key in keys])
    postgresql.insert("t", [(key, 1) for key in reversed(keys)])
    document = job(mariadb.reader("t"), postgresql.writer("t"), channels=3)
    verify(rowferry, document)
    postgresql.execute("UPDATE t SET k = 'b' WHERE k = 'B'", "UPDATE t SET n = 2 WHERE k LIKE 'xx%'")
    assert differences(verify(rowferry, document, expect=DIFFERENT)) == [
        ("different", {"k": "x" * 150}, {"n": changed(1, 2)}),
        ("extra", {"k": "b"}, 1),
        ("missing", {"k": "B"}, 1),
    ]


@pytest.mark.parametrize("options", [(), ("--temp-limit", "0"), ("--key", "a")], ids=["plain", "read-twice", "key"])
def test_rows_without_a_key_are_multisets(rowferry, sqlite, options):
    chance, target = random.Random(9), sqlite.another()
    sides = []
    for database in (sqlite, target):
        rows = [(chance.randrange(40), chance.choice([None, "", "x", -1, 2.5])) for _ in range(2000)]
        database.execute("CREATE TABLE t (a INT, b)")
        database.insert("t", rows)
        sides.append(Counter(rows))
    document = job(sqlite.reader("t"), target.writer("t"))
    result = verify(rowferry, document, "--differences", "-", *options, expect=DIFFERENT)
    found = Counter(), Counter()
    for item in map(json.loads, result.lines):
        for side, name, kind in [(0, "source", "missing"), (1, "target", "extra")]:
            if item["kind"] == "different":
                found[side][item["key"]["a"], item["columns"]["b"][name]] += item["count"]
            elif item["kind"] == kind:
                found[side][tuple(item.get("row", item.get("key")).values())] += item["count"]
    if "--key" in options:
        per_key = [Counter(a for a, *_ in side.elements()) for side in found]
        assert per_key == [Counter(a for a, _ in (x - y).elements()) for x, y in (sides, sides[::-1])]
    else:
        assert found == (sides[0] - sides[1], sides[1] - sides[0])
    assert ("read again" in result.stderr) == ("--temp-limit" in options)


def test_a_change_at_the_end_of_a_long_value_is_seen(rowferry, sqlite):
    target = sqlite.another()
    for database, last in [(sqlite, "a"), (target, "b")]:
        database.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, body TEXT)")
        database.insert("t", [(1, "é" * 500000 + last)])
    result = verify(rowferry, job(sqlite.reader("t"), target.writer("t")), expect=DIFFERENT)
    start = {"start": "é" * 16, "bytes": 1000001}
    assert differences(result) == [("different", {"id": 1}, {"body": changed(start, start)})]


def test_the_jobs_transformers_and_column_order_apply(rowferry, mariadb, postgresql):
    orders(mariadb)
    postgresql.execute("CREATE TABLE t (label TEXT, n BIGINT PRIMARY KEY, own INT DEFAULT 5, price NUMERIC(9,0))")
    steps = [step("dx_filter", columnIndex=0, paras=[">", "100"]), step("dx_substr", columnIndex=1, paras=["0", "4"])]
    reader = mariadb.reader("orders", ["id", "name", "amount"])
    document = job(reader, postgresql.writer("t", ["n", "label", "price"]), transformers=steps)
    rowferry.run(document)
    assert verify(rowferry, document, "--rounded").report["sourceRows"] == 100
    postgresql.execute("UPDATE t SET label = 'name 3', own = 6 WHERE n = 3")
    assert differences(verify(rowferry, document, "--rounded", expect=DIFFERENT)) == [
        ("different", {"n": 3}, {"label": changed("name", "name 3")})
    ]
    verify(rowferry, document, "--rounded", "--ignore", "name")


def test_a_row_that_the_job_rejected_is_missing(rowferry, sqlite, postgresql):
    orders(sqlite, rows=[*ROWS[:3], (4, "x" * 201, 1, None)])
    orders(postgresql, rows=[])
    document = job(sqlite.reader("orders"), postgresql.writer("orders"))
    rowferry.run(document, expect=3)
    assert differences(verify(rowferry, document, expect=DIFFERENT)) == [("missing", {"id": 4}, 1)]


def test_tables_and_entries_that_share_a_target_are_compared_together(rowferry, sqlite, mariadb):
    for number in range(3):
        orders(sqlite, f"part_{number}", ROWS[number::3])
    orders(mariadb, rows=[])
    document = job(sqlite.reader("part_[0-1]"), mariadb.writer("orders"), channels=2)
    reordered = ["paid", "amount", "name", "id"]
    document["job"]["content"].append(
        {"reader": sqlite.reader("part_2", reordered), "writer": mariadb.writer("orders", reordered)}
    )
    rowferry.run(document)
    assert verify(rowferry, document).report["targetRows"] == 300
    sqlite.execute("DELETE FROM part_2 WHERE id = 3")
    for limit in ("0", "1"):
        result = verify(rowferry, document, "--temp-limit", limit, expect=DIFFERENT)
        assert differences(result) == [("extra", {"id": 3}, 1)]
        assert (result.report["sourceRows"], result.report["targetRows"]) == (299, 300)


def two_entries(sqlite, *writers, columns=("*", "*")):
    """A job that loads a third of the orders with one writer, and the rest with the other."""
    orders(sqlite, "low", ROWS[:100])
    orders(sqlite, "high", ROWS[100:])
    document = job(sqlite.reader("low", columns[0]), writers[0])
    document["job"]["content"].append({"reader": sqlite.reader("high", columns[1]), "writer": writers[1]})
    return document


@pytest.mark.parametrize("way", ["url", "session", "odbc"])
def test_tables_of_one_name_in_two_schemas_are_two_targets(rowferry, sqlite, open_database, way):
    target, writers = open_database("postgresql", odbc=way == "odbc"), []
    for schema in ("north", "south"):
        target.execute(f"CREATE SCHEMA {schema}")
        orders(target, f"{schema}.orders", rows=[])
        by_url = {"url": target.url_with(currentSchema=schema)}
        writers.append(
            target.writer("orders", **by_url if way == "url" else {"session": [f"SET search_path = {schema}"]})
        )
    document = two_entries(sqlite, *writers)
    rowferry.run(document)
    verify(rowferry, document)
    target.execute("INSERT INTO north.orders SELECT * FROM south.orders", "DELETE FROM south.orders")
    assert findings(verify(rowferry, document, expect=DIFFERENT)) == {"missing": 200, "extra": 200}


def test_two_spellings_of_a_table_are_one_target(rowferry, sqlite, database):
    target = database.another()
    orders(target, rows=[])
    other = {"mysql": f"{target.name}.`orders`", "postgresql": 'public."orders"', "sqlite": "ORDERS"}[target.dialect]
    document = two_entries(sqlite, target.writer("orders"), target.writer(other))
    rowferry.run(document)
    assert verify(rowferry, document).report["targetRows"] == 300


def test_entries_that_fill_other_columns_are_compared_on_their_own(rowferry, sqlite):
    target, columns = sqlite.another(), (["id", "name"], ["id", "amount"])
    orders(target, rows=[])
    document = two_entries(sqlite, *(target.writer("orders", names) for names in columns), columns=columns)
    rowferry.run(document)
    assert "give --ignore-extra" in verify(rowferry, document, expect=DIFFERENT).stderr
    verify(rowferry, document, "--ignore-extra")
    target.execute("UPDATE orders SET amount = 0 WHERE id = 200")
    assert findings(verify(rowferry, document, "--ignore-extra", expect=DIFFERENT)) == {"different": 1}


def test_a_variable_of_reader_param_sql_must_be_given(rowferry, sqlite):
    """As text it would select no row, and an empty target would pass."""
    target = sqlite.another()
    orders(sqlite)
    orders(target, rows=[])
    writer = target.writer("orders", readerParamSql="SELECT coalesce(max(id), 0) AS last FROM orders")
    document = job(sqlite.reader("orders", where="id > '${last}'"), writer)
    assert "-Dlast=" in verify(rowferry, document, expect=2).stderr
    assert findings(verify(rowferry, document, "-Dlast=0", expect=DIFFERENT)) == {"missing": 300}


def test_a_part_of_the_target_can_be_compared(rowferry, sqlite):
    target = sqlite.another()
    orders(sqlite)
    orders(target)
    document = job(sqlite.reader("orders", where="id <= 10"), target.writer("orders"))
    result = verify(rowferry, document, "--show", "3", expect=DIFFERENT)
    assert findings(result) == {"extra": 290}
    assert [key["id"] for _, key, _ in differences(result)] == [11, 12, 13]
    assert "287 not shown" in result.stdout
    verify(rowferry, document, "--ignore-extra")
    verify(rowferry, document, "--target-where", "id <= 10")


def test_nothing_is_changed_and_reading_rights_suffice(rowferry, mariadb, postgresql):
    """An increment cannot see a delete, so this is how one is found."""
    orders(mariadb)
    orders(postgresql)
    mariadb.execute("DELETE FROM orders WHERE id = 5")
    role = f"reader_{postgresql.name}"
    postgresql.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'only-reads'", f"GRANT SELECT ON orders TO {role}")
    scripts = {"preSql": ["DELETE FROM orders"], "postSql": ["DROP TABLE orders"]}
    for login in ({}, {"username": role, "password": "only-reads"}):
        writer = postgresql.writer("orders", **scripts, **login)
        document = job(mariadb.reader("orders"), writer, incremental={"column": "id"}, resume=True)
        document["job"]["name"] = "nightly"
        assert differences(verify(rowferry, document, expect=DIFFERENT)) == [("extra", {"id": 5}, 1)]
    assert postgresql.value("SELECT count(*) FROM orders") == 300
    assert postgresql.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("orders",)]
    assert list(rowferry.folder.iterdir()) == []
