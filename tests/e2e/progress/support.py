"""What the tests of saved progress share."""

import json
import sqlite3
from datetime import datetime, timedelta

import pytest

from conformance.support import csv_files, csv_writer
from harness import job, wait_until

TARGETS = ("mariadb", "postgresql", "sqlite")
each_target = pytest.mark.parametrize("database", TARGETS, indirect=True)


def named(document, name="orders"):
    document["job"]["name"] = name
    return document


def increments(reader, writer, column="at", *, settings=None, **incremental):
    return named(job(reader, writer, incremental={"column": column, **incremental}, **settings or {}))


def slowly(reader, writer, rows_per_second=4000, channels=2, **settings):
    return named(job(reader, writer, channels=channels, speed={"record": rows_per_second}, **settings))


def time_type(database, digits=6):
    return {"mysql": f"DATETIME({digits})", "postgresql": f"timestamp({digits})", "sqlite": "DATETIME"}[
        database.dialect
    ]


def now_sql(database):
    functions = {"mysql": "NOW(6)", "postgresql": "localtimestamp", "sqlite": "strftime('%Y-%m-%d %H:%M:%f', 'now')"}
    return functions[database.dialect]


def ago(database, **span):
    """A literal for a whole second on the database's own clock."""
    now = datetime.fromisoformat(str(database.value(f"SELECT {now_sql(database)}")))
    return f"'{now.replace(microsecond=0) - timedelta(**span)}'"


def timed(database, table, key="PRIMARY KEY", at=None):
    """Makes (id, v, at), with an index on `at`."""
    database.execute(
        f"CREATE TABLE {table} (id INTEGER {key}, v VARCHAR(40), at {at or time_type(database) + ' NOT NULL'})",
        f"CREATE INDEX {table}_at ON {table} (at)",
    )


def pairs(database, table):
    return database.query(f"SELECT id, v FROM {table} ORDER BY id, v")


def count(database, table):
    try:
        return database.value(f"SELECT count(*) FROM {table}")
    except sqlite3.OperationalError as error:
        assert "locked" in str(error)
        return 0


def appender(folder):
    writer = csv_writer(folder)
    writer["parameter"]["writeMode"] = "append"
    return writer


def exported_ids(folder):
    return sorted(int(row[0]) for file in csv_files(folder) for row in file)


def kill_when(rowferry, document, condition, *arguments):
    process = rowferry.start(document, *arguments)
    wait_until(lambda: not process.running or condition())
    assert process.running, process.stderr
    process.kill()


def state(rowferry, document, *arguments, expect=0):
    return rowferry.command("state", *arguments, rowferry.write_job(document), expect=expect)


def saved(rowferry, document):
    """The first entry's progress."""
    return json.loads(state(rowferry, document, "show", "--json").stdout)[0]
