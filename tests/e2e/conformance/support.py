"""What the files of the conformance suite share."""

import csv
import re
from collections import Counter
from typing import NamedTuple

import pytest

from harness import job, step

MYSQLS = ("mariadb", "mysql8")
SERVERS = (*MYSQLS, "postgresql")
KINDS = (*SERVERS, "sqlite")
ANY_REJECTS = {"record": 1_000_000}
REJECTED = "<rejected>"
NULL_TEXT = "\\N"

both_paths = pytest.mark.parametrize("fast", [True, False], ids=["fast", "plain"])


def on(*kinds):
    """Runs a test's `database` as these kinds only."""
    return pytest.mark.parametrize("database", kinds, indirect=True)


def set_local_infile(database, allowed):
    database.server.admin(f"SET GLOBAL local_infile = {int(allowed)}")


def series(database, count):
    """A FROM item whose column n counts from 1."""
    if database.dialect == "postgresql":
        return f"generate_series(1, {count}) AS series(n)"
    digit = " UNION ALL ".join(f"SELECT {d} AS d" for d in range(10))
    places = range(len(str(count - 1)))
    total = " + ".join(f"p{place}.d * {10**place}" for place in places)
    tables = ", ".join(f"({digit}) p{place}" for place in places)
    return f"(SELECT n FROM (SELECT 1 + {total} AS n FROM {tables}) every WHERE n <= {count}) series"


def numbered(database, table, count=0, key="PRIMARY KEY", text="'row'"):
    """Makes (id, v), with ids from 1."""
    database.execute(f"CREATE TABLE {table} (id INTEGER {key}, v VARCHAR(300))")
    if count:
        database.execute(f"INSERT INTO {table} SELECT n, {text} FROM {series(database, count)} ORDER BY n")


def rows(database, table):
    return database.query(f"SELECT * FROM {table} ORDER BY 1")


def ids(database, table):
    return [number for (number,) in database.query(f"SELECT id FROM {table} ORDER BY id")]


def rejected_ids(result):
    return sorted(int(line["values"][0]) for line in result.rejects)


def changed(result):
    """Counted changes by column."""
    counts = Counter()
    for change in result.report["changes"]:
        counts[change["column"]] += change["count"]
    return dict(counts)


def given(rowferry, values):
    """A reader of these rows, as text in a file."""
    path = rowferry.folder / f"given{len(list(rowferry.folder.glob('given*')))}.csv"
    with path.open("w", newline="") as file:
        for row in values:
            file.write(",".join(NULL_TEXT if v is None else '"' + str(v).replace('"', '""') + '"' for v in row) + "\n")
    return csv_reader(path)


def csv_reader(path):
    return step("txtfilereader", path=[str(path)], column=["*"], fieldDelimiter=",", nullFormat=NULL_TEXT)


def csv_writer(folder):
    options = {"writeMode": "truncate", "fileFormat": "csv", "fieldDelimiter": ",", "nullFormat": NULL_TEXT}
    return step("txtfilewriter", path=str(folder), fileName="part", **options)


def csv_files(folder):
    """The rows of each file."""
    files = []
    for path in sorted(folder.glob("part*")):
        with path.open(newline="") as file:
            files.append(list(csv.reader(file)))
    return files


def export_splits(rowferry, reader, env=None, **settings):
    """The text writer makes a file for each split."""
    folder = rowferry.folder / "export"
    rowferry.run(job(reader, csv_writer(folder), **settings), env=env)
    return csv_files(folder)


def export(rowferry, reader, **settings):
    return [row for file in export_splits(rowferry, reader, **settings) for row in file]


def global_status(database, name):
    return int(database.server.admin(f"SHOW GLOBAL STATUS LIKE '{name}'")[0][1])


def lock_waits(database):
    """How many sessions wait for a row or a table."""
    if database.dialect == "postgresql":
        return database.value("SELECT count(*) FROM pg_locks WHERE NOT granted")
    waiting = "SELECT count(*) FROM information_schema.processlist WHERE state LIKE 'Waiting for table%'"
    return database.value(waiting) + global_status(database, "Innodb_row_lock_current_waits")


def other_session(database, *statements):
    """A cursor on a connection of its own, after these statements."""
    cursor = database.connect().cursor()
    for statement in statements:
        cursor.execute(statement)
    return cursor


def lock_table(database, table):
    """Keeps readers and writers out until the returned cursor's connection is closed."""
    statements = {
        "mysql": [f"LOCK TABLES {table} WRITE"],
        "postgresql": ["BEGIN", f"LOCK TABLE {table}"],
        "sqlite": ["BEGIN EXCLUSIVE"],
    }
    return other_session(database, *statements[database.dialect])


def unencrypted_url(database, port=None, **parameters):
    off = {"sslmode": "disable"} if database.dialect == "postgresql" else {"useSSL": "false"}
    return database.url_with(port=port, **off, **parameters)


def lenient_session(database):
    """Lets the test's own connection store zero dates, and makes it show instants in UTC."""
    if database.dialect == "mysql":
        database.execute("SET sql_mode = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO', time_zone = '+00:00'")


def shown(database, declared, column):
    """SQL that gives a value as text with nothing lost. Bytes are in hexadecimal."""
    if database.dialect == "sqlite":
        return column
    if database.dialect == "postgresql":
        return f"upper(encode({column}, 'hex'))" if declared == "bytea" else f"{column}::text"
    if re.search("binary|blob|geometry", declared, re.IGNORECASE):
        return f"HEX({column})"
    if declared.lower().startswith("bit"):
        return f"BIN({column})"
    return f"CAST({column}{' + 0e0' if declared.lower() == 'float' else ''} AS CHAR)"


def make_table(database, table, types):
    columns = ", ".join(f"c{index} {declared}" for index, declared in enumerate(types))
    database.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, {columns})")


def shown_rows(database, table, types):
    """By id."""
    columns = ", ".join(shown(database, declared, f"c{index}") for index, declared in enumerate(types))
    return {row[0]: row[1:] for row in database.query(f"SELECT id, {columns} FROM {table}")}


class Case(NamedTuple):
    """A value on its way from one type to another. `expected` is as `shown` gives it, or REJECTED."""

    source: str
    literal: str
    target: str
    expected: object
    counted: bool = False


def check_cases(rowferry, source, target, cases, fast=True, reader=None, writer=None, **settings):
    """Runs all cases as one job, in which each has a row and a column of its own."""
    lenient_session(source)
    lenient_session(target)
    make_table(source, "s", [case.source for case in cases])
    make_table(target, "t", [case.target for case in cases])
    for index, case in enumerate(cases):
        source.execute(f"INSERT INTO s (id, c{index}) VALUES ({index}, {case.literal})")
    steps = source.reader("s", fastPath=fast, **reader or {}), target.writer("t", fastPath=fast, **writer or {})
    result = rowferry.run(job(*steps, errorLimit=ANY_REJECTS, **settings))

    stored, counts = shown_rows(target, "t", [case.target for case in cases]), changed(result)
    assert sorted([*stored, *rejected_ids(result)]) == list(range(len(cases)))
    reasons = {int(line["values"][0]): line["reason"] for line in result.rejects}
    faults = []
    for index, case in enumerate(cases):
        value = stored[index][index] if index in stored else REJECTED
        if (value, type(value), counts.get(f"c{index}", 0)) != (case.expected, type(case.expected), case.counted):
            faults.append(f"{case} gave {value!r}, counted {counts.get(f'c{index}', 0)} {reasons.get(index, '')}")
        if index in stored and any(other is not None for k, other in enumerate(stored[index]) if k != index):
            faults.append(f"a NULL beside {case} became a value: {stored[index]}")
    assert not faults, "\n".join(faults)
    return result
