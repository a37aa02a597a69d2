"""An upsert from files counts the rows whose key an earlier row had, however many there are and however it ends."""

import random

import pytest

from .support import copy


def counted(result):
    return [(change["column"], change["count"]) for change in result.report["changes"]]


@pytest.mark.parametrize("form", ["{}", "key {}"])
def test_repeats_are_counted_across_files(rowferry, sqlite, form):
    pick = random.Random(1)
    keys = [form.format(pick.randrange(20000)) for _ in range(30000)]
    for number in range(3):
        (rowferry.folder / f"{number}.csv").write_text("id,v\n" + "".join(f"{key},1\n" for key in keys[number::3]))
    result = copy(rowferry, "*.csv", sqlite, "--to", "t", "--mode", "upsert", "--key", "id")
    assert sqlite.value("SELECT COUNT(*) FROM t") == len(set(keys))
    assert counted(result) == [("id", len(keys) - len(set(keys)))]


def test_repeats_are_counted_once_where_a_row_waits_for_a_unique_value(rowferry, sqlite):
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT UNIQUE)", "INSERT INTO t VALUES (2, 'ann')")
    (rowferry.folder / "t.csv").write_text("id,v\n3,x\n1,ann\n2,bob\n1,cy\n3,y\n")
    result = copy(rowferry, "t.csv", sqlite, "--mode", "upsert")
    assert sqlite.query("SELECT * FROM t ORDER BY id") == [(1, "cy"), (2, "bob"), (3, "y")]
    assert counted(result) == [("id", 2)]


def test_a_run_that_fails_counts_its_repeats(rowferry, sqlite):
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, v INTEGER CHECK (v > 0))")
    (rowferry.folder / "t.csv").write_text("id,v\n1,1\n1,2\n2,0\n")
    result = copy(rowferry, "t.csv", sqlite, "--mode", "upsert", "--error-limit", "0", expect=1)
    assert counted(result) == [("id", 1)]


def test_rows_before_a_waiting_one_are_written_once(rowferry, sqlite):
    sqlite.execute(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT UNIQUE)",
        "CREATE TABLE updated (id INTEGER)",
        "CREATE TRIGGER g AFTER UPDATE ON t BEGIN INSERT INTO updated VALUES (NEW.id); END",
        "INSERT INTO t VALUES (90, 'v50'), (200, 'v70')",
    )
    (rowferry.folder / "t.csv").write_text("id,v\n" + "".join(f"{key},v{key}\n" for key in range(100)))
    result = copy(rowferry, "t.csv", sqlite, "--mode", "upsert", expect=3)
    assert result.counts == {"read": 100, "written": 99, "rejected": 1}
    assert sqlite.query("SELECT id FROM t WHERE id < 200 ORDER BY id") == [(key,) for key in range(100) if key != 70]
    assert sqlite.query("SELECT id FROM updated") == [(90,)]
