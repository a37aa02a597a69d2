"""Every type comes back as it was, from its own kind of database and from a CSV file."""

import itertools

import pytest

from harness import job

from .limits import LIMITS, POSTGRESQL_TYPES
from .support import (
    MYSQLS,
    SERVERS,
    both_paths,
    csv_reader,
    csv_writer,
    lenient_session,
    make_table,
    on,
    series,
    shown_rows,
)


def prepare(database, table, types):
    lenient_session(database)
    if database.dialect == "postgresql" and not database.value("SELECT to_regtype('mood') IS NOT NULL"):
        database.execute(*POSTGRESQL_TYPES)
    make_table(database, table, types)


def fill(database, limits):
    """The last row is all NULL."""
    prepare(database, "s", limits)
    for number, literals in enumerate(
        [*itertools.zip_longest(*limits.values(), fillvalue="NULL"), ["NULL"] * len(limits)]
    ):
        database.execute(f"INSERT INTO s VALUES ({number}, {', '.join(literals)})")


def by_type(database, table, types):
    stored = shown_rows(database, table, types)
    return {name: [repr(stored[number][index]) for number in sorted(stored)] for index, name in enumerate(types)}


@both_paths
def test_every_type_round_trips(rowferry, database, fast):
    limits, target = LIMITS[database.kind], database.another()
    fill(database, limits)
    prepare(target, "t", limits)
    result = rowferry.run(job(database.reader("s", fastPath=fast), target.writer("t", fastPath=fast, exact=True)))
    assert by_type(target, "t", limits) == by_type(database, "s", limits)
    assert result.report["changes"] == []
    assert "multi-row INSERTs" not in result.stderr


@on(*SERVERS)
def test_a_query_into_an_upsert_keeps_every_type(rowferry, database):
    limits = LIMITS[database.kind]
    fill(database, limits)
    prepare(database, "t", limits)
    database.execute(
        "INSERT INTO t (id) VALUES (0), (1)", f"INSERT INTO s (id) SELECT n + 50 FROM {series(database, 100)}"
    )
    rowferry.run(job(database.reader(querySql="SELECT * FROM s"), database.writer("t", writeMode="update (id)")))
    assert by_type(database, "t", limits) == by_type(database, "s", limits)


@both_paths
@on("postgresql")
def test_types_with_a_binary_form_round_trip_on_their_own(rowferry, database, fast):
    """One column without a binary form may put a whole table on the text path."""
    plain = (
        "boolean",
        "smallint",
        "integer",
        "bigint",
        "numeric",
        "real",
        "double",
        "text",
        "varchar",
        "char",
        "bytea",
    )
    plain += ("date", "time", "uuid", "json", "bit", "varbit")
    limits = {
        t: v for t, v in LIMITS["postgresql"].items() if t.startswith(plain) and not t.endswith(("]", "range", "etz"))
    }
    fill(database, limits)
    prepare(database, "t", limits)
    rowferry.run(job(database.reader("s", fastPath=fast), database.writer("t", fastPath=fast)))
    assert by_type(database, "t", limits) == by_type(database, "s", limits)


@pytest.mark.parametrize("kinds", [MYSQLS, MYSQLS[::-1]], ids="-".join)
def test_every_type_crosses_between_mariadb_and_mysql(rowferry, open_database, kinds):
    """The servers are in different zones, and each spells JSON in its own way."""
    source, target = map(open_database, kinds)
    limits = {name: values for name, values in LIMITS["mysql8"].items() if name != "JSON"}
    fill(source, limits)
    fill(target, limits)
    prepare(target, "t", limits)
    rowferry.run(job(source.reader("s"), target.writer("t")))
    assert by_type(target, "t", limits) == by_type(target, "s", limits)


@on(*SERVERS)
def test_every_type_that_has_a_text_comes_back_from_csv(rowferry, database, tmp_path):
    binary = ("BINARY", "VARBINARY", "LONGBLOB", "GEOMETRY", "bytea")
    limits = {name: values for name, values in LIMITS[database.kind].items() if not name.startswith(binary)}
    fill(database, limits)
    prepare(database, "t", limits)
    rowferry.run(job(database.reader("s"), csv_writer(tmp_path / "out")))
    rowferry.run(job(csv_reader(tmp_path / "out"), database.writer("t")))
    assert by_type(database, "t", limits) == by_type(database, "s", limits)
