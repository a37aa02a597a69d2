"""A folder of several tables into a database, which is one entry with one writer."""

import os
import sqlite3
from pathlib import Path

import pytest

from storage.conftest import on, place, proxies, storage_servers  # noqa: F401
from verify.support import DIFFERENT, verify

from .support import address, copy, outcomes, rows, tables
from .test_foreign_keys import MODES, SHOP, assert_same, checked, fill, make_tables, source  # noqa: F401


@pytest.mark.parametrize("mode", MODES[:5], ids=" ".join)
@pytest.mark.parametrize("database", ["mariadb", "postgresql", "sqlite"], indirect=True)
def test_a_schema_with_circles_is_restored(rowferry, source, database, mode):  # noqa: F811
    make_tables(database, SHOP, linked=True)
    copy(rowferry, source, "out/", "--exclude", "b*,d*")
    copy(rowferry, source, "out/", "--table", "b*,d*", "--format", "parquet")
    assert set(outcomes(copy(rowferry, "out/", checked(database), *mode)).values()) == {300}
    assert_same(source, database, SHOP)


def test_it_is_replaced_verified_and_repaired(rowferry, source, postgresql):  # noqa: F811
    make_tables(postgresql, SHOP, linked=True)
    copy(rowferry, source, postgresql)
    fill(source, SHOP, range(200, 401), seed=2)
    copy(rowferry, source, "out/")
    copy(rowferry, "out/", postgresql, "--mode", "replace")
    assert_same(source, postgresql, SHOP)
    postgresql.execute("DELETE FROM a_line", "DELETE FROM b_sale WHERE id < 300", "UPDATE f_town SET v = 'x'")
    sides = "out/", address(postgresql)
    verify(rowferry, sides, expect=DIFFERENT)
    verify(rowferry, sides, "--repair")
    assert_same(source, postgresql, SHOP)


def test_each_table_keeps_its_own_shape_and_fails_alone(rowferry, sqlite, tmp_path):
    files = {"a.csv": "y;x\n1;2\n", "b.csv": "3,4\n5,6\n", "c.parquet": "PAR1", "d/k=7/part-0.jsonl": '{"x": 8}\n'}
    for name, text in files.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(text)
    sqlite.execute("CREATE TABLE s_a (x INT, y INT)", "CREATE TABLE s_b (x INT, y INT)")
    result = copy(rowferry, "in/", sqlite, "--to", "s_@table", expect=1)
    assert "c.parquet" in outcomes(result)["c"] and tables(sqlite) == ["s_a", "s_b", "s_d"]
    assert [rows(sqlite, f"s_{name}") for name in "abd"] == [[(2, 1)], [(3, 4), (5, 6)], [(8, "7")]]


@on("sftp")
def test_tables_on_a_server_share_its_connections(rowferry, sqlite, place, proxies):  # noqa: F811
    for number in range(30):
        place.put(f"in/t{number}.csv", b"n\n1\n")
    login = place.login
    url = f"sftp://{login['username']}@{login['host']}:{login['port']}{place.path('in')}/"
    copy(rowferry, f"{url}?keyPath={login['keyPath']}&hostKey={login['hostKey']}", sqlite)
    assert len(tables(sqlite)) == 30 and proxies[0].connections <= 6


def test_a_run_that_release_0_1_left_unfinished_is_finished(rowferry, tmp_path):
    """0.1.0 had copied a.csv and stopped at b.csv, whose table had no room for a NULL."""
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("n\n1\n2\n")
    (tmp_path / "in/b.csv").write_text("n,m\n3,\n4,5\n")
    os.utime(tmp_path / "in/b.csv", ns=(1798739634549366307,) * 2)
    with sqlite3.connect(tmp_path / "t.db") as target:
        target.executescript(Path(__file__).with_name("unfinished_folder.sql").read_text())
    copy(rowferry, "in/", "sqlite:t.db", "--resume", "--name", "nightly", "--mode", "append")
    assert [target.execute(f"SELECT n FROM {name}").fetchall() for name in "ab"] == [[(1,), (2,)], [(3,), (4,)]]
    assert target.execute("SELECT count(*) FROM rowferry_state").fetchall() == [(0,)]
    target.close()
