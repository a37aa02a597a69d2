"""The errors of `copy` speak of what its user typed, and never show a password."""

import pytest

from local_servers import free_port

from .support import copy, make, numbered

PASSWORD = "s3cr3t"


@pytest.mark.parametrize(
    "side",
    [
        "host=127.0.0.1 port=PORT password={}",
        "u:{}@tcp(127.0.0.1:PORT)/db",
        "u:{}@127.0.0.1:PORT/shop.db",
        "Server=127.0.0.1,PORT;Database=d;Pwd={};",
        "scott/{}@127.0.0.1:PORT/orcl",
        "mysql://localhost:{}/db",
        "postgresql://127.0.0.1:PORT/db;password={}",
        "mysql+pymysql://u:{}@127.0.0.1:PORT/db",
    ],
)
def test_a_connection_string_of_another_program_is_not_shown(rowferry, sqlite, side):
    make(sqlite, "t", numbered(1))
    side = side.replace("PORT", str(free_port()))
    for sides in [(side.format(PASSWORD), "out/"), (sqlite, side.format(PASSWORD))]:
        result = copy(rowferry, *sides, expect=2)
        assert PASSWORD not in result.output + str(result.report)
    assert not [path for path in rowferry.folder.rglob("*") if PASSWORD in str(path)]


def test_a_file_with_such_a_name_is_still_read(rowferry, sqlite):
    (rowferry.folder / "a:b@c.csv").write_text("id\n1\n")
    assert copy(rowferry, "a:b@c.csv", sqlite, "--to", "t").counts["written"] == 1
    assert PASSWORD not in copy(rowferry, f"scott/{PASSWORD}@localhost", sqlite, expect=2).output


@pytest.mark.parametrize("database", ["mariadb", "postgresql", "sqlite"], indirect=True)
def test_errors_name_options_and_no_job(rowferry, database):
    make(database, "oms_order", numbered(1))
    for target, words, wanted in [
        ("t.db", ["--table", "oms_ordr"], "did you mean oms_order?"),
        ("t.db", ["--incremental", "id,v"], "--incremental takes one column"),
        ("t.db", ["--incremental", "idd"], "idd"),
        ("t.db", ["--incremental", "v"], "--incremental"),
        ("t.db", ["--where", "nope = 1"], "with --where fails"),
        ("t.db", ["--exclude", "*"], "--exclude"),
        ("t.db", ["--mode", "upsert", "--key", "nope"], "nope"),
        ("t.db", ["--time-zone", "Mars/Base"], "--time-zone"),
        ("t.db", ["--resume", "--name", "n" * 200], "--name"),
        ("out/", ["--compress", "rar"], "--compress"),
        ("out/", ["--encoding", "klingon"], "--encoding"),
        ("mysql://u@127.0.0.1/db?sslMode=sometimes", [], "TARGET"),
    ]:
        error = copy(rowferry, database, target, *words, expect=2).stderr
        assert wanted in error
        assert not [word for word in ("job.", "common.", "SELECT ", "writeMode", "parameter") if word in error]
