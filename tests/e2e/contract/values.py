"""The contract's kinds of column, and their values."""

import base64
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa

# By kind: the type in Arrow, Hive, MySQL, PostgreSQL and SQLite.
TYPES = {
    "int": (pa.int32(), "int", "INT", "int", "INTEGER"),
    "long": (pa.int64(), "bigint", "BIGINT", "bigint", "INTEGER"),
    "decimal": (pa.decimal128(30, 6), "decimal(30,6)", "DECIMAL(30,6)", "numeric(30,6)", "TEXT"),
    "double": (pa.float64(), "double", "DOUBLE", "float8", "REAL"),
    "bool": (pa.bool_(), "boolean", "BOOLEAN", "boolean", "BOOLEAN"),
    "text": (pa.string(), "string", "VARCHAR(200) CHARSET utf8mb4", "varchar(200)", "TEXT"),
    "bytes": (pa.binary(), "binary", "VARBINARY(200)", "bytea", "BLOB"),
    "date": (pa.date32(), "date", "DATE", "date", "DATE"),
    "time": (pa.timestamp("us"), "timestamp", "DATETIME(6)", "timestamp(6)", "DATETIME"),
}
SYSTEMS = ("arrow", "hive", "mysql", "postgresql", "sqlite")

EDGES = {
    "long": [0, -1, 2**63 - 1, -(2**63), 2**53 + 1],
    "decimal": [Decimal(0), Decimal("-0.000001"), Decimal("9" * 24 + ".999999"), Decimal("19.99")],
    "double": [0.1, -2.5, 1.7976931348623157e308, 2.2250738585072014e-308, 1e15 + 0.125],
    "bool": [True, False],
    "text": [
        "plain",
        "杭州 🚢",
        " padded ",
        "a,b;c\td",
        'say "it\'s"',
        "back\\slash",
        "two\nlines\r\n",
        "",
        "NULL",
        "007",
    ],
    "bytes": [b"\x00\xff\x80", b"'\\\n,", bytes(range(128, 256))],
    "date": [date(2024, 2, 29), date(1969, 12, 31), date(1900, 1, 1), date(9999, 12, 31)],
    "time": [
        datetime(2024, 2, 29, 23, 59, 59, 999999),
        datetime(1969, 12, 31, 0, 0, 0, 1),
        datetime(2038, 1, 19, 3, 14, 8),
    ],
}


def type_in(system, kind):
    return TYPES[kind][SYSTEMS.index(system)]


def edge_rows(kinds):
    """An id, and each kind's edge values in turn. The last row is all NULL."""
    count = max(len(EDGES[kind]) for kind in kinds)
    rows = [(n, *(EDGES[kind][n % len(EDGES[kind])] for kind in kinds)) for n in range(count)]
    return [*rows, (count, *[None] * len(kinds))]


def as_kind(kind, stored):
    """A value as some client gave it, which may be its text, as the kind's own Python type."""
    if stored is None or kind == "text":
        return stored
    if kind == "bytes":  # As Base64, or as Java's signed numbers.
        return base64.b64decode(stored) if isinstance(stored, str) else bytes(n & 0xFF for n in stored)
    if kind == "bool":
        return {"true": True, "1": True, "false": False, "0": False}[str(stored).lower()]
    if kind == "time":
        return datetime.fromisoformat(str(stored)).replace(tzinfo=None)
    return {"int": int, "long": int, "double": float, "decimal": Decimal, "date": date.fromisoformat}[kind](str(stored))
