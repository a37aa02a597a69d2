"""What the tests of `migrate` share."""

import datetime
import decimal
import itertools
import json
import sqlite3
import uuid

import psycopg
import pymysql
import pytest

from copying.support import NO_CREDENTIALS, address

KINDS = ("mariadb", "mysql8", "postgresql", "sqlite")
PAIRS = list(itertools.product(KINDS, KINDS))
THINGS_TO_DO = 6
REFUSED = "refused"
ERRORS = (pymysql.Error, psycopg.Error, sqlite3.Error)


def pairs(quick):
    """All pairs of kinds. Those that are not `quick` are long."""
    return [pytest.param(*pair, marks=() if pair in quick else pytest.mark.long) for pair in PAIRS]


def start_migrate(rowferry, source, target, *arguments, **options):
    env = {**NO_CREDENTIALS, "HOME": rowferry.folder}
    words = ["migrate", address(source), address(target), "--report", rowferry.folder / "report.json", *arguments]
    return rowferry.spawn([rowferry.binary, *words], env=env, **options)


def migrate(rowferry, source, target, *arguments, expect=0, timeout=120, **options):
    result = start_migrate(rowferry, source, target, *arguments, **options).wait(timeout)
    result.report = json.loads((rowferry.folder / "report.json").read_text())
    if expect is not None:
        result.expect(expect)
    assert result.report["exit"] == result.status
    return result


def todo(result):
    return sorted(entry["what"].replace("`", "").replace('"', "") for entry in result.report["todo"])


def notes(result):
    return [entry["what"] for entry in result.report["notes"]]


def todo_file(rowferry, result):
    return (rowferry.folder / result.report["todoFile"]).read_text()


def plain(value):
    """One form for what the systems' Python drivers give in several."""
    if isinstance(value, bool | int | float | decimal.Decimal):
        return round(float(value), 6)
    if isinstance(value, datetime.date | uuid.UUID):
        return str(value)
    return bytes(value) if isinstance(value, memoryview) else value


def outcome(database, statement):
    """The rows of a query, the number of rows that a statement changed, or REFUSED."""
    try:
        cursor = database.connection.cursor()
        cursor.execute(statement)
    except ERRORS:
        return REFUSED
    return [tuple(map(plain, row)) for row in cursor.fetchall()] if cursor.description else cursor.rowcount


def run_on_both(source, target, script):
    """`script` has statements, or pairs of a statement and what must come of it. Gives the source's outcomes."""
    outcomes = []
    for database in (source, target):
        if database.dialect == "sqlite":
            database.execute("PRAGMA foreign_keys = ON")
    for line in script:
        statement, *expected = [line] if isinstance(line, str) else line
        outcomes.append(outcome(source, statement))
        assert outcomes[-1] == expected[0] if expected else outcomes[-1] != REFUSED, f"in the source: {statement}"
        assert outcome(target, statement) == outcomes[-1], statement
    return outcomes


def foreign_keys(database):
    """Sorted: the table, its first column, the parent, and the actions on delete and on update."""
    if database.dialect == "sqlite":
        found = database.query(
            'SELECT m.name, k."from", k."table", on_delete, on_update FROM sqlite_master m, '
            "pragma_foreign_key_list(m.name) k WHERE m.type = 'table' AND seq = 0"
        )
    elif database.dialect == "mysql":
        found = database.query(
            "SELECT k.TABLE_NAME, COLUMN_NAME, k.REFERENCED_TABLE_NAME, DELETE_RULE, UPDATE_RULE FROM "
            "information_schema.KEY_COLUMN_USAGE k JOIN information_schema.REFERENTIAL_CONSTRAINTS USING "
            "(CONSTRAINT_SCHEMA, CONSTRAINT_NAME) WHERE TABLE_SCHEMA = DATABASE() AND ORDINAL_POSITION = 1 AND "
            "k.REFERENCED_TABLE_NAME IS NOT NULL"
        )
    else:
        actions = {"a": "NO ACTION", "r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}
        found = database.query(
            "SELECT c.relname, attname, p.relname, confdeltype, confupdtype FROM pg_constraint JOIN pg_class c ON "
            "c.oid = conrelid JOIN pg_class p ON p.oid = confrelid JOIN pg_attribute ON attrelid = conrelid AND "
            "attnum = conkey[1] WHERE contype = 'f'"
        )
        found = [(*names, actions[deleted], actions[updated]) for *names, deleted, updated in found]
    return sorted(tuple(word.lower().replace("no action", "restrict") for word in key) for key in found)
