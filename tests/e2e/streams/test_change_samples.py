"""The public sample streams give the tables that their notes state."""

import datetime
import json
from decimal import Decimal

import pytest

from harness import job, shared_data, step

from .changes import applier

A = {
    101: ("scooter", "Small 2-wheel scooter", 3.14),
    102: ("car battery", "12V car battery", 8.1),
    103: ("12-pack drill bits", "12-pack of drill bits with sizes ranging from #40 to #3", 0.8),
    104: ("hammer", "12oz carpenter's hammer", 0.75),
    105: ("hammer", "14oz carpenter's hammer", 0.875),
    106: ("hammer", "18oz carpenter hammer", 1),
    107: ("rocks", "box of assorted rocks", 5.1),
    108: ("jacket", "water resistent black wind breaker", 0.1),
    109: ("spare tire", "24 inch spare tire", 22.2),
    110: ("jacket", "new water resistent white wind breaker", 0.5),
}
WIDE = {3.14: 3.140000104904175, 8.1: 8.100000381469727, 0.8: 0.800000011920929, 5.1: 5.099999904632568}
WIDE |= {0.1: 0.10000000149011612, 22.2: 22.200000762939453}
WIDENED = {key: (*row[:2], WIDE.get(row[2], row[2])) for key, row in A.items()}
B = {key: row for key, row in A.items() if key not in (102, 103)} | {101: (*A[101][:2], 5.17)}
C = A | {111: ("scooter", "Big 2-wheel scooter ", 5.17)}
E = {f"A{key}": row for key, row in A.items() if key != 110}
E |= {"A106": ("hammer", "16oz carpenter's hammer", 1), "A107": (*A[107][:2], 5.3)}
STREAMS = [
    ("ogg-data", "ogg_test", WIDENED),
    ("debezium-data-schema-exclude", "products", WIDENED),
    ("debezium-data-schema-include", "products", WIDENED),
    ("debezium-postgres-data-schema-exclude", "products", A),
    ("debezium-postgres-data-schema-include", "products", A),
    ("debezium-postgres-data-replica-identity", "products", C),
    ("canal-data", "products2", B),
    ("canal-data-filter-table", "product", B),
    ("maxwell-data", "product", B),
    ("maxwell-data-filter-table", "product", B),
]
PRODUCT = "(id {} PRIMARY KEY, name VARCHAR(99), description VARCHAR(99), weight DOUBLE PRECISION)"


def products(database, table):
    return {row[0]: row[1:] for row in database.query(f"SELECT * FROM {table}")}


def run_sample(rowferry, database, name, expect=0, **parameters):
    reader = step("cdcreader", path=str(shared_data(f"cdc/{name}.txt")), **parameters)
    return rowferry.run(job(reader, applier(database)), expect=expect)


def test_each_stream_gives_its_table(rowferry, database):
    for name, table, expected in STREAMS:
        database.execute(f"CREATE TABLE {table} {PRODUCT.format('INT')}")
        result = run_sample(rowferry, database, name, expect=3 if expected is C else 0)
        assert products(database, table) == expected, name
        assert [r["position"]["line"] for r in result.rejects] == ([16] if expected is C else [])
        database.execute(f"DROP TABLE {table}")


def test_one_stream_feeds_three_tables(rowferry, database):
    database.execute(
        f"CREATE TABLE product {PRODUCT.format('INT')}",
        f"CREATE TABLE project {PRODUCT.format('VARCHAR(9)')}",
        "CREATE TABLE orders (order_number INT PRIMARY KEY, order_date DATE, purchaser INT, quantity INT, "
        "product_id INT)",
    )
    result = run_sample(rowferry, database, "canal-data-filter-table", format="canal")
    assert (products(database, "product"), products(database, "project")) == (B, E)
    assert [(row[0], str(row[1]), *row[2:]) for row in database.query("SELECT * FROM orders ORDER BY 1")] == [
        (10001, "2016-01-16", 1001, 3, 102),
        (10003, "2016-02-19", 1002, 2, 106),
        (10004, "2016-02-21", 1003, 1, 107),
    ]
    assert result.counts["filtered"] == 2


def test_the_kafka_key_completes_a_delete_with_no_image(rowferry, kafka, sqlite):
    *lines, last = shared_data("cdc/debezium-postgres-data-replica-identity.txt").read_text().splitlines()
    topic = kafka.topic()
    topic.send([*lines, ('{"id":111}', last)])
    sqlite.execute(f"CREATE TABLE products {PRODUCT.format('INT')}")
    rowferry.run(job(topic.changes(), applier(sqlite)))
    assert products(sqlite, "products") == A


@pytest.mark.parametrize("form", ["debezium", "canal"])
def test_every_type_arrives_in_columns_that_are_added(rowferry, database, form):
    database.execute("CREATE TABLE t (_id INT PRIMARY KEY)")
    run_sample(rowferry, database, f"{form}-alltypes", unknownColumns="add", tables=[{"target": "t"}])

    def value(column):
        return database.value(f"SELECT {column} FROM t WHERE _id = 1")

    assert Decimal(value("_numeric")) == Decimal("12345.110")
    assert Decimal(value("_fixed")) == Decimal("123456789876543212345678987654321.110")
    assert [str(value(c)) for c in ("_date", "_time", "_datetime6")] == [
        "2023-03-23",
        "10:13:23",
        "2023-03-23 14:30:05.123456",
    ]
    assert datetime.datetime.fromisoformat(str(value("_datetime3"))) == datetime.datetime(
        2023, 3, 23, 14, 30, 5, 123000
    )
    assert (value("_enum"), value("_set"), value("_varbin")) == ("value1", "a,b", b"more bytes")
    assert value("_bin") == (b"bytes" if form == "canal" else b"bytes\0\0\0\0\0")
    if form == "canal":
        assert str(value("_timestamp")) == "2023-03-23 15:00:10.123456"
        [(pt, serial, nothing)] = database.query("SELECT pt, _serial, _date FROM t WHERE _id = 2")
        assert (Decimal(pt), Decimal(serial), nothing) == (Decimal("2.2"), 50000000000, None)
        return
    assert Decimal(value("_big_decimal")) == Decimal("2222222222222222300000001111.1234567890")
    assert (int(value("_bit"), 2) if database.kind == "sqlite" else value("_bit")) == 1991
    if database.dialect == "postgresql":
        assert value("extract(epoch FROM _timestamp)") == Decimal("1679608810.123456")
    else:
        assert str(value("_timestamp")) == "2023-03-24 06:00:10.123456"


@pytest.mark.parametrize("database", ["mariadb", "mysql8"], indirect=True)
def test_every_type_arrives_in_the_sources_own_columns(rowferry, database):
    lines = shared_data("cdc/canal-alltypes.txt").read_text().splitlines()
    types = json.loads(next(line for line in lines if line.startswith("{")))["mysqlType"]
    types |= {"_bit1": "BIT(1)", "_bit": "BIT(64)", "_big_decimal": "DECIMAL(38,10)"}
    database.execute(
        f"CREATE TABLE t ({', '.join(f'{name} {kind}' for name, kind in types.items())}, PRIMARY KEY (_id))"
    )
    shown = "_numeric, _fixed, _date, _time, _datetime6, _bin, _enum, _set, _year, _json, "
    shown += "ST_AsText(_point), ST_AsText(_polygon)"
    rows = []
    for form in ("canal", "debezium"):
        database.execute("DELETE FROM t")
        run_sample(rowferry, database, f"{form}-alltypes", tables=[{"target": "t"}])
        rows += database.query(f"SELECT {shown} FROM t WHERE _id = 1")
    assert rows[0] == rows[1] and rows[0][-2] == "POINT(1 1)" and database.value("SELECT _bit + 0 FROM t") == 1991
