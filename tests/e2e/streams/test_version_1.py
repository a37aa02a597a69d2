"""Offsets and Hudi tables that release 0.1.0 saved must go on. The files under version_1/ never change."""

import contextlib
import sqlite3
import zipfile
from pathlib import Path

from harness import job, step
from harness.tables import json_rows, table_writer

from .changes import ogg

VERSION_1 = Path(__file__).parent / "version_1"
APPLIED = (VERSION_1 / "changes.json").read_text().splitlines()
NEW = ogg("I", "log", {"n": 3, "s": "new"})
ROWS = [(1, "first"), (2, "second"), (3, "new")]


def restore(rowferry, dump):
    with contextlib.closing(sqlite3.connect(rowferry.folder / "t.db")) as target:
        target.executescript((VERSION_1 / dump).read_text())


def logged(rowferry):
    with contextlib.closing(sqlite3.connect(rowferry.folder / "t.db")) as target:
        return target.execute("SELECT * FROM log ORDER BY n").fetchall()


def grow_file(rowferry):
    (rowferry.folder / "changes.json").write_text("".join(f"{line}\n" for line in [*APPLIED, NEW]))


def test_a_file_of_changes_goes_on(rowferry):
    restore(rowferry, "file_target.sql")
    grow_file(rowferry)
    assert rowferry.run(VERSION_1 / "file_to_table.json").counts == {"read": 1, "written": 1}
    assert logged(rowferry) == ROWS


def test_a_topic_goes_on_and_is_guarded_from_its_first_run(rowferry, kafka):
    def run(expect=0):
        return rowferry.run(VERSION_1 / "topic_to_table.json", f"-Dbrokers={kafka.address}", expect=expect)

    restore(rowferry, "topic_target.sql")
    topic = kafka.topic(name="version1")
    topic.send(APPLIED)
    assert run().counts == {}
    topic.remake()
    topic.send([NEW] * 5)
    assert "was made again" in run(expect=1).stderr
    (rowferry.folder / "t.db").unlink()
    restore(rowferry, "topic_target.sql")
    topic.remake()
    topic.send([*APPLIED, NEW])
    assert run().counts == {"read": 1, "written": 1} and logged(rowferry) == ROWS


def test_a_hudi_table_and_its_offsets_go_on(rowferry):
    with zipfile.ZipFile(VERSION_1 / "hudi.zip") as archive:
        archive.extractall(rowferry.folder)
    grow_file(rowferry)
    assert rowferry.run(VERSION_1 / "file_to_hudi.json").counts == {"read": 1, "written": 1}
    assert rowferry.run(VERSION_1 / "file_to_hudi.json").counts == {}
    rowferry.run(job(step("hudireader", tablePath="hudi"), table_writer("jsonl", path="rows")))
    assert sorted((row["n"], row["s"]) for row in json_rows(rowferry, "rows")) == ROWS
