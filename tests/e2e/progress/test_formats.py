"""Progress that was saved in each released format must keep working. The files under version_1/ never change."""

import contextlib
import sqlite3
from pathlib import Path

from .support import exported_ids

VERSION_1 = Path(__file__).parent / "version_1"


def restore(path, dump, *statements):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(";".join([(VERSION_1 / dump).read_text(), *statements]))


def test_a_run_that_was_killed_in_version_1_goes_on(rowferry):
    restore(rowferry.folder / "s.db", "source.sql")
    restore(rowferry.folder / "t.db", "target.sql")
    result = rowferry.run(VERSION_1 / "to_table.json")
    assert result.counts == {"read": 4, "written": 4} and "preSql" not in result.stderr
    assert rowferry.run(VERSION_1 / "to_table.json").counts == {}
    with contextlib.closing(sqlite3.connect(rowferry.folder / "t.db")) as target:
        assert target.execute("SELECT id FROM t ORDER BY id").fetchall() == [(n,) for n in range(1, 13)]


def test_a_manifest_of_version_1_keeps_its_cursor(rowferry):
    restore(rowferry.folder / "s.db", "source.sql", "INSERT INTO s VALUES (13, '2020-01-02 00:00:00')")
    out = rowferry.folder / "out"
    out.mkdir()
    (out / ".rowferry-00125d92_50be_8b4c_0000.state").write_bytes((VERSION_1 / "manifest.json").read_bytes())
    rowferry.run(VERSION_1 / "to_files.json")
    assert exported_ids(out) == [13]


def test_a_later_format_is_refused(rowferry):
    restore(rowferry.folder / "s.db", "source.sql")
    later = """UPDATE rowferry_state SET state = replace(state, '"version":1', '"version":3')"""
    restore(rowferry.folder / "t.db", "target.sql", later)
    assert "format version 3" in rowferry.run(VERSION_1 / "to_table.json", expect=2).stderr
