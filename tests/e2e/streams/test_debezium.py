"""What Debezium's messages leave unsaid: scales and units without a schema, and values that did not change."""

import base64
import datetime
import hashlib
import json
import struct
import uuid
from decimal import Decimal

import pytest

from harness import job

from .changes import applier, apply, debezium, from_file

MARK = "__debezium_unavailable_value"


def change(operation, after=None, before=None, connector="postgresql", **source):
    document = json.loads(debezium(operation, "t", after, before))
    document["source"].update(connector=connector, **source)
    return json.dumps(document)


def rows(database):
    return database.query("SELECT * FROM t ORDER BY 1")


def test_a_decimal_without_a_schema_needs_its_scale(rowferry, database):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, amt DECIMAL(10,2), whole BIGINT, digits DECIMAL(10,2))")
    messages = [change("c", {"id": 1, "amt": "Awzc", "whole": "AfQ=", "digits": "1234"})]
    reader = from_file(rowferry.folder, messages)
    stopped = rowferry.run(job(reader, applier(database), errorLimit={"record": 9}), expect=1)
    asked = '"types": {"amt": "decimal(SCALE)", "whole": "decimal(SCALE)", "digits": "number or decimal(SCALE)"}'
    assert f'{{"source": "SHOP.t", {asked}}}' in stopped.stderr and rows(database) == []
    types = {"amt": "decimal(4)", "whole": "decimal(2)", "digits": "number"}
    apply(rowferry, database, messages, tables=[{"source": "SHOP.t", "types": types}, {}])
    assert [Decimal(str(value)) for value in rows(database)[0]] == [1, Decimal("19.99"), 5, 1234]


@pytest.mark.parametrize(
    ("kind", "connector", "count", "choices", "unit", "shown"),
    [
        ("timestamp(3)", "mysql", 1709634030123, "millis or micros", "millis", "2024-03-05 10:20:30.123"),
        ("timestamp", "postgresql", 1245600000000, "millis or micros", "micros", "1970-01-15 10:00:00"),
        ("timestamp(0)", "postgresql", 157766400000000, "millis or micros", "micros", "1975-01-01 00:00:00"),
        ("timestamp", "mysql", 19787, "days, millis or micros", "days", "2024-03-05 00:00:00"),
        ("timestamp", "sqlserver", 157766400000000000, "micros or nanos", "nanos", "1975-01-01 00:00:00"),
        ("time(0)", "postgresql", 37000000, "time-millis or time-micros", "time-micros", "00:00:37"),
        ("time", "mysql", 37230000, "time-millis or time-micros", "time-millis", "10:20:30"),
        ("time", "sqlserver", 37000000000, "time-micros or time-nanos", "time-nanos", "00:00:37"),
    ],
)
def test_a_count_with_two_readings_needs_its_unit(rowferry, postgresql, kind, connector, count, choices, unit, shown):
    postgresql.execute(f"CREATE TABLE t (id int PRIMARY KEY, v {kind})")
    messages = [change("c", {"id": 1, "v": count}, connector=connector)]
    stopped = apply(rowferry, postgresql, messages, expect=1, tables=[{"source": "t"}])
    assert f'tables[0] "types": {{"v": "{choices}"}}' in stopped.stderr and rows(postgresql) == []
    apply(rowferry, postgresql, messages, tables=[{"source": "t", "types": {"v": unit}}])
    assert postgresql.value("SELECT v::text FROM t") == shown


def test_values_with_one_reading_need_nothing(rowferry, postgresql):
    postgresql.execute("CREATE TABLE t (id int PRIMARY KEY, a numeric(9,2), d date, w timestamp, t time(0))")
    images = [
        {"id": 1, "a": "12.5", "d": 19787, "w": 1709634030123456, "t": 37230000000},
        {"id": 2, "a": {"scale": 1, "value": "fQ=="}, "w": 1709634030123456000},
        {"id": 3, "a": 12.5, "w": 0, "t": 0},
    ]
    apply(rowferry, postgresql, [change("c", image) for image in images])
    moment, amount = datetime.datetime(2024, 3, 5, 10, 20, 30, 123456), Decimal("12.50")
    assert rows(postgresql) == [
        (1, amount, moment.date(), moment, datetime.time(10, 20, 30)),
        (2, amount, None, moment, None),
        (3, amount, None, datetime.datetime(1970, 1, 1), datetime.time(0)),
    ]


def test_hexadecimal_digits_are_not_taken_for_base64(rowferry, sqlite):
    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY, b BLOB)")
    messages = [change("c", {"id": 1, "b": b"eight by".hex()})]
    assert '{"b": "hex or base64"}' in apply(rowferry, sqlite, messages, expect=1).stderr
    apply(rowferry, sqlite, messages, tables=[{"types": {"b": "hex"}}])
    assert rows(sqlite) == [(1, b"eight by")]


@pytest.mark.parametrize("with_schema", [False, True])
def test_a_point_of_mysql_becomes_a_point_of_postgresql(rowferry, postgresql, with_schema):
    postgresql.execute("CREATE TABLE t (id int PRIMARY KEY, p point)")
    wkb = base64.b64encode(struct.pack("<BIdd", 1, 1, 7.5, 9.25)).decode()
    fields = [{"field": "p", "type": "struct", "name": "io.debezium.data.geometry.Point"}] if with_schema else None
    images = [{"id": n, "p": {"x": 7.5, "y": 9.25, "wkb": wkb, "srid": None}} for n in range(20)]
    for count in (1, 20):
        apply(rowferry, postgresql, [debezium("c", "t", image, fields=fields) for image in images[:count]])
        assert postgresql.query("SELECT p::text FROM t") == [("(7.5,9.25)",)] * count


def spellings(mark):
    """By column type: a stored value, and the placeholder as Debezium's UnchangedToastedPlaceholder makes it."""

    def encoded(content):
        return base64.b64encode(content).decode()

    text, numbers = mark.decode(), list(mark)
    return [
        ("text", "large", text),
        ("jsonb", '{"a": 1}', text),
        ("bytea", "\\x00ff", encoded(mark)),
        ("bytea", "\\x00ff", mark.hex()),
        ("text[]", "{a,b}", [text]),
        ("bytea[]", '{"\\\\x00"}', [encoded(mark)]),
        ("uuid[]", f"{{{uuid.UUID(int=1)}}}", [str(uuid.UUID(bytes=hashlib.md5(mark).digest(), version=3))]),
        ("hstore", '"size"=>"XL"', json.dumps({text: text}, separators=(",", ":"))),
        ("hstore", '"size"=>"XL"', {text: text}),
        ("int[]", "{1,2}", numbers),
        ("float8[]", "{1.5}", [float(n) for n in numbers]),
        ("numeric[]", "{1.50}", [f"{n}.00" for n in numbers]),
        ("numeric[]", "{1.50}", [encoded((n * 100).to_bytes(2, "big")) for n in numbers]),
        ("numeric[]", "{1.50}", [{"scale": 0, "value": encoded(bytes([n]))} for n in numbers]),
    ]


@pytest.mark.parametrize(("setting", "mark"), [(None, MARK.encode()), ("not sent", b"not sent"), ("hex:7e7e", b"~~")])
def test_the_placeholder_leaves_a_column_of_any_type_alone(rowferry, postgresql, setting, mark):
    columns = [column for column in spellings(mark) if len(mark) >= 8 or column[0] != "bytea[]"]
    postgresql.execute(
        "CREATE EXTENSION hstore",
        f"CREATE TABLE t (id int PRIMARY KEY, n int, {', '.join(f'c{i} {c[0]}' for i, c in enumerate(columns))})",
        f"INSERT INTO t VALUES (1, 0, {', '.join(f'$${c[1]}$$' for c in columns)})",
    )
    image = {"id": 1, "n": 1, **{f"c{i}": c[2] for i, c in enumerate(columns)}}
    apply(rowferry, postgresql, [change("u", image)], unavailableValue=setting)
    shown = ", ".join(f"c{i}::text" for i in range(len(columns)))
    assert postgresql.query(f"SELECT n, {shown} FROM t") == [(1, *[c[1] for c in columns])]


def test_text_that_only_resembles_a_short_placeholder_is_stored(rowferry, sqlite):
    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY, s TEXT)")
    texts = ["7e7e", "fn4=", "~~~", MARK]
    apply(rowferry, sqlite, [change("c", {"id": n, "s": s}) for n, s in enumerate(texts)], unavailableValue="~~")
    assert rows(sqlite) == list(enumerate(texts))


def key_change(old, new):
    return [change("d", before={"id": old, "doc": None}, lsn=old), change("c", {"id": new, "doc": MARK}, lsn=old)]


@pytest.mark.parametrize("batch_size", [None, 3])
def test_a_change_of_key_moves_the_value_that_was_not_sent(rowferry, database, batch_size):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, doc TEXT)")
    messages = [change("c", {"id": n, "doc": f"large {n}"}) for n in range(40)]
    messages += [half for n in range(40) for half in key_change(n, n + 100)]
    rowferry.run(job(from_file(rowferry.folder, messages), applier(database, batchSize=batch_size)))
    assert rows(database) == [(n + 100, f"large {n}") for n in range(40)]


def test_a_change_of_key_in_a_topic_has_a_tombstone_between_its_halves(rowferry, kafka, sqlite):
    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY, doc TEXT)", "INSERT INTO t VALUES (1, 'large')")
    topic, (delete, create) = kafka.topic(), key_change(1, 2)
    topic.send([('{"id":1}', delete), ('{"id":1}', None), ('{"id":2}', create)])
    rowferry.run(job(topic.changes(), applier(sqlite, batchSize=1)))
    assert rows(sqlite) == [(2, "large")]


def test_a_new_row_never_gets_null_or_another_rows_value_for_the_placeholder(rowferry, sqlite):
    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY, doc TEXT)", "INSERT INTO t VALUES (1, 'one'), (5, 'five')")
    result = apply(rowferry, sqlite, [key_change(1, 2)[0], key_change(5, 6)[1]], expect=3)
    assert rows(sqlite) == [(5, "five")]
    assert [(r["column"], "REPLICA IDENTITY FULL" in r["reason"]) for r in result.rejects] == [("doc", True)]
