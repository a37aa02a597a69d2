"""A target gets the tests of the abilities that it declares, and must refuse those that it lacks."""

import re
import signal

import pyarrow as pa
import pytest

from harness import job, wait_until
from harness.tables import UTC, save, table_reader
from progress.support import named
from streams.changes import from_file, ogg
from verify.support import DIFFERENT, findings, verify

from .conftest import ALL, each_target
from .targets import AT_LEAST_ONCE, NO_PROGRESS
from .values import EDGES, edge_rows, type_in

COLUMNS = {"id": "int", "v": "text", "n": "int"}


def numbered(first, last):
    return [(n, f"row {n}", n % 7) for n in range(first, last + 1)]


@pytest.fixture
def source(sqlite):
    for table in "tu":
        sqlite.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, v TEXT, n INTEGER)")
    return sqlite


def assert_delivered(target, expected, table="t"):
    rows = target.rows(table)
    assert (sorted(set(rows)) if target.guarantee == AT_LEAST_ONCE else rows) == expected


def interrupt(rowferry, document, rows_read, number, *arguments):
    """Sends the signal once so many rows have been read."""
    progress = rowferry.folder / "progress"
    progress.write_text("")
    process = rowferry.start(document, "--progress", progress, *arguments)

    def reached():
        return max(map(int, re.findall(r'"read": ?(\d+)', progress.read_text())), default=0) >= rows_read

    wait_until(lambda: not process.running or reached())
    assert process.running, process.stderr
    process.signal(number)
    return process.wait()


def test_every_writer_has_a_fixture(rowferry):
    writers = set(re.findall(r"^ +(\w+writer) ", rowferry.command("plugins").stdout, re.M))
    assert len(writers) > 20 and writers == {plugin for _, plugin, *_ in ALL.values()}


@each_target("rows", quick=True)
def test_every_value_arrives_exactly(rowferry, target):
    kinds = [kind for kind in EDGES if kind not in target.lacks]
    columns, rows = {"id": "int"} | {f"a_{kind}": kind for kind in kinds}, edge_rows(kinds)
    target.create(columns, "t")
    schema = pa.schema([(name, type_in("arrow", kind)) for name, kind in columns.items()])
    path = save(pa.table(list(zip(*rows, strict=True)), schema=schema), rowferry.folder / "input.parquet")
    document = job(table_reader(path), target.writer(), common=UTC, exact=True)
    result = rowferry.run(document)
    assert result.counts == {"read": len(rows), "written": len(rows)} and result.report["changes"] == []
    assert target.rows() == rows
    if "verify" in target.abilities:
        verify(rowferry, document)


@each_target("rows")
def test_a_dry_run_and_an_empty_source_write_nothing(rowferry, target, source):
    target.create(COLUMNS, "t")
    document = job(source.reader("t"), target.writer())
    assert rowferry.run(document).counts == {}
    source.insert("t", numbered(1, 3))
    rowferry.run(document, "--dry-run")
    assert target.rows() == []


@each_target("typed")
def test_a_row_that_does_not_fit_is_rejected_alone(rowferry, target, source):
    target.create(COLUMNS, "t", "u")
    good = numbered(1, 6) + numbered(8, 40)
    source.insert("t", [*good, target.unfit])
    result = rowferry.run(job(source.reader("t"), target.writer()), expect=3)
    assert result.counts == {"read": 40, "written": 39, "rejected": 1} and target.rows() == good
    assert [(reject["stage"], reject["position"]["key"]) for reject in result.rejects] == [("writer", {"id": 7})]

    result = rowferry.run(job(source.reader("t"), target.writer("u"), errorLimit={"record": 0}), expect=1)
    kept = target.rows("u")
    assert set(kept) <= set(good) and (not kept or "whole" not in target.abilities)
    assert result.report["written"] == len(kept) or target.guarantee == AT_LEAST_ONCE


@each_target("rows")
@pytest.mark.parametrize("way", ["resume", "increment"])
def test_a_run_that_is_cut_short_is_finished_as_guaranteed(rowferry, target, source, way):
    target.create(COLUMNS, "t")
    source.insert("t", numbered(1, 6000))
    settings = {"resume": True} if way == "resume" else {"incremental": {"column": "id", "overlap": 0}}

    def document(**more):
        return named(
            job(source.reader("t", splitPk="id"), target.writer(), channels=2, **settings, **target.settings, **more)
        )

    if target.guarantee == NO_PROGRESS:
        assert "cannot keep the job's progress" in rowferry.run(document(), expect=2).stderr
        return
    interrupt(rowferry, document(speed={"record": 3000}), 1000, signal.SIGKILL)
    stopped = interrupt(rowferry, document(speed={"record": 1000}), 1, signal.SIGTERM).expect(143)
    if "whole" in target.abilities:
        assert target.rows() == [] and stopped.report["written"] == 0
    rowferry.run(document())
    assert_delivered(target, numbered(1, 6000))
    if way == "increment":
        source.insert("t", numbered(6001, 6010))
        assert rowferry.run(document()).counts == {"read": 10, "written": 10}
        assert_delivered(target, numbered(1, 6010))


@each_target("tables")
def test_rules_apply_and_a_failing_table_holds_back_no_other(rowferry, target, source):
    target.create(COLUMNS, "t", "w")
    saves = target.guarantee != NO_PROGRESS
    rules = [{"mask": {"v": "first 1"}, "values": {"n": "n == 99 ? 1 / 0 : n"}}, {"source": "u", "target": "w"}]
    rules += [{"incremental": {"column": "id", "overlap": 0}}] if saves else []
    document = named(
        job(source.reader(["t", "u"]), target.writer("@table"), errorLimit={"record": 0}, **target.settings)
    )
    document["job"]["tables"] = rules

    def masked(last):
        return [(n, "r****", m) for n, _, m in numbered(1, last)]

    source.insert("t", [(1, "row 1", 99)])
    for last in (3, 6):
        source.insert("u", numbered(last - 2, last))
        rowferry.run(document, expect=1)
        assert (target.rows("t"), target.rows("w")) == ([], masked(last))
    source.execute("UPDATE t SET n = 1")
    rowferry.run(document)
    assert (target.rows("t"), target.rows("w")) == (masked(1), masked(6))


def change(operation, after=None, before=None):
    images = [row and dict(zip(COLUMNS, row, strict=True)) for row in (after, before)]
    return ogg(operation, "t", *images, primary_keys=["id"])


@each_target("changes")
def test_each_change_is_applied_once(rowferry, target):
    target.create(COLUMNS, "t")
    writer = target.change_writer()
    first = [change("I", row) for row in numbered(1, 4)] + [change("U", (2, "it's 新", None), (2, "row 2", 2))]
    first += [change("D", before=(3, "row 3", 3)), change("U", (5, "moved", 4), (4, "row 4", 4))]
    later = [change("D", before=(1, "row 1", 1)), change("I", (3, "back", 0))]
    assert rowferry.run(named(job(from_file(rowferry.folder, first), writer))).report["read"] >= len(first)
    assert target.rows() == [(1, "row 1", 1), (2, "it's 新", None), (5, "moved", 4)]
    document = named(job(from_file(rowferry.folder, first + later), writer))
    assert rowferry.run(document).counts == {"read": 2, "written": 2}
    assert rowferry.run(document).counts == {}
    assert target.rows() == [(2, "it's 新", None), (3, "back", 0), (5, "moved", 4)]


@each_target(without="changes")
def test_changes_are_refused_where_they_cannot_be_applied(rowferry, target):
    target.create(COLUMNS, "t")
    result = rowferry.run(job(from_file(rowferry.folder, [change("I", (1, "a", 1))]), target.writer()), expect=2)
    assert "changes" in result.stderr and target.rows() == []


@each_target(without="rows")
def test_rows_are_refused_where_they_cannot_be_written(rowferry, target, source):
    target.create(COLUMNS, "t")
    assert "cdcreader" in rowferry.run(job(source.reader("t"), target.writer()), expect=2).stderr


@each_target("rows")
def test_verify_names_what_differs_or_says_that_it_cannot(rowferry, target, source):
    target.create(COLUMNS, "t")
    source.insert("t", numbered(1, 50))
    document = job(source.reader("t"), target.writer())
    rowferry.run(document)
    if "verify" not in target.abilities:
        assert "read back" in verify(rowferry, document, expect=2).stderr
        return
    verify(rowferry, document)
    source.execute(
        "DELETE FROM t WHERE id = 1", "UPDATE t SET n = NULL WHERE id = 2", "INSERT INTO t VALUES (51, '', 0)"
    )
    assert findings(verify(rowferry, document, expect=DIFFERENT)) == {"missing": 1, "extra": 1, "different": 1}
    assert target.rows() == numbered(1, 50)
