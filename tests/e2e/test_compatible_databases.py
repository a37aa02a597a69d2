"""DataX's plugins for systems that speak the protocol of MySQL or PostgreSQL, run against those two."""

import pytest

from conformance.support import export, given, global_status, numbered, rows, set_local_infile
from harness import job

CROWD = [(n, "new") for n in range(2, 300)]


def as_plugin(name, block):
    return {**block, "name": name}


@pytest.mark.parametrize(
    ("name", "database", "scheme"),
    [
        ("oceanbasev10reader", "mariadb", "oceanbase"),
        ("drdsreader", "mariadb", "mysql"),
        ("dorisreader", "mariadb", "mysql"),
        ("starrocksreader", "mariadb", "mysql"),
        ("gaussdbreader", "postgresql", "opengauss"),
        ("kingbaseesreader", "postgresql", "kingbase8"),
    ],
    indirect=["database"],
)
def test_a_reader_takes_its_own_urls(rowferry, database, name, scheme):
    numbered(database, "s", 1)
    url = database.url.replace(database.dialect, scheme)
    assert export(rowferry, as_plugin(name, database.reader("s", url=url))) == [["1", "row"]]


@pytest.mark.parametrize(
    ("name", "database", "options", "first", "status"),
    [
        ("oceanbasev10writer", "mariadb", {"writeMode": "insert"}, (1, "new", 7), 0),
        ("oceanbasev10writer", "mariadb", {"obWriteMode": "insert"}, (1, "old", 7), 3),
        ("drdswriter", "mariadb", {}, (1, "new", 0), 0),
        ("drdswriter", "mariadb", {"writeMode": "insert ignore"}, (1, "old", 7), 0),
        ("adbmysqlwriter", "mariadb", {}, (1, "old", 7), 3),
        ("hologresjdbcwriter", "postgresql", {}, (1, "new", 0), 0),
        ("hologresjdbcwriter", "postgresql", {"writeMode": "UPDATE"}, (1, "new", 7), 0),
        ("hologresjdbcwriter", "postgresql", {"writeMode": "IGNORE"}, (1, "old", 7), 0),
        ("gaussdbwriter", "postgresql", {}, (1, "old", 7), 3),
        ("kingbaseeswriter", "postgresql", {}, (1, "old", 7), 3),
    ],
    indirect=["database"],
)
def test_a_writer_keeps_the_write_modes_of_datax(rowferry, database, name, options, first, status):
    database.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, v VARCHAR(9), other INTEGER DEFAULT 0)")
    database.execute("INSERT INTO t VALUES (1, 'old', 7)")
    writer = as_plugin(name, database.writer("t", ["id", "v"], **options))
    result = rowferry.run(job(given(rowferry, [(1, "new"), (2, "new")]), writer), expect=status)
    assert rows(database, "t") == [first, (2, "new", 0)]
    assert "unknown key" not in result.stderr


@pytest.mark.parametrize(("fast", "loads"), [(None, 0), (True, 1)])
def test_the_bulk_path_is_taken_only_when_asked(rowferry, mariadb, fast, loads):
    set_local_infile(mariadb, True)
    numbered(mariadb, "t")
    before = global_status(mariadb, "Com_load")
    rowferry.run(job(given(rowferry, CROWD), as_plugin("adbmysqlwriter", mariadb.writer("t", fastPath=fast))))
    assert (min(global_status(mariadb, "Com_load") - before, 1), rows(mariadb, "t")) == (loads, CROWD)


def test_adbpgwriter_names_its_table_in_parts(rowferry, postgresql):
    postgresql.execute("CREATE SCHEMA sales")
    numbered(postgresql, "sales.t")
    place = {"host": postgresql.server.host, "port": postgresql.server.port, "database": postgresql.name}
    writer = as_plugin("adbpgwriter", postgresql.writer("", connection=None, schema="sales", **place))
    assert "table is required" in rowferry.run(job(given(rowferry, CROWD), writer), expect=2).stderr
    writer["parameter"]["table"] = "t"
    rowferry.run(job(given(rowferry, CROWD), writer))
    assert rows(postgresql, "sales.t") == CROWD


def test_the_tenant_in_an_oceanbase_url_goes_before_the_user(rowferry, mariadb):
    user = f"cluster:tenant:{mariadb.name}"
    mariadb.execute(f"CREATE USER '{user}'@'127.0.0.1' IDENTIFIED BY 'pw'")
    mariadb.execute(f"GRANT SELECT ON {mariadb.name}.* TO '{user}'@'127.0.0.1'")
    url = f"||_dsc_ob10_dsc_||cluster:tenant||_dsc_ob10_dsc_||{mariadb.url}"
    reader = mariadb.reader(querySql="SELECT current_user()", url=url, username=mariadb.name, password="pw")
    assert export(rowferry, as_plugin("oceanbasev10reader", reader)) == [[f"{user}@127.0.0.1"]]
