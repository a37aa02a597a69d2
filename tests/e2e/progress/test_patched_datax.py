"""readerWhereSql, readerParamSql, env_conf.json, and date variables."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from conformance.support import ids, numbered, rows
from harness import job, stream_reader, stream_writer

from .support import each_target


def after_newest(database, start="AND", end=""):
    if database.dialect == "mysql":
        return f"SELECT concat(' {start} id > ', max(id), '{end}') FROM @table"
    return f"SELECT ' {start} id > ' || max(id) || '{end}' FROM @table"


@pytest.mark.parametrize("start", ["AND", "where"])
def test_the_condition_is_merged_before_splitting(rowferry, database, start):
    numbered(database, "s", 500)
    numbered(database, "t", key="")
    writer = database.writer("t", readerWhereSql=after_newest(database, start, " OR id = 1"))
    document = job(database.reader("s", splitPk="id", where="id < 400 OR id > 410"), writer, channels=4)
    assert rowferry.run(document).report["read"] == 489
    database.execute("DELETE FROM t WHERE id > 300 OR id = 1")
    rowferry.run(document)
    assert ids(database, "t") == [n for n in range(1, 501) if not 400 <= n <= 410]


@each_target
def test_the_condition_finds_its_place_in_a_query(rowferry, database):
    numbered(database, "s", 9)
    numbered(database, "t", 2)
    writer = database.writer("t", readerWhereSql=after_newest(database))
    for query, expected in [
        ("SELECT * FROM s ORDER BY id LIMIT 2;", [3, 4]),
        ("SELECT * FROM s WHERE id = 1 OR v <> ' order by ' AND id IN (SELECT id FROM s WHERE id < 7)", [3, 4, 5, 6]),
    ]:
        rowferry.run(job(database.reader(querySql=query), writer))
        assert ids(database, "t")[2:] == expected
    union = database.reader(querySql="SELECT * FROM s UNION SELECT * FROM s")
    assert "subquery" in rowferry.run(job(union, writer), expect=2).stderr


def test_a_column_may_be_called_offset(rowferry, sqlite):
    sqlite.execute("CREATE TABLE s (offset INTEGER)", "CREATE TABLE t (offset INTEGER)", "INSERT INTO t VALUES (1)")
    sqlite.insert("s", [(1,), (2,), (3,), (4,)])
    writer = sqlite.writer("t", readerWhereSql="SELECT ' AND offset > ' || max(offset) FROM @table")
    rowferry.run(job(sqlite.reader(querySql="SELECT * FROM s WHERE offset IS NOT NULL LIMIT 1 OFFSET 1"), writer))
    rowferry.run(job(sqlite.reader("s"), writer))
    assert sqlite.query("SELECT * FROM t") == [(1,), (3,), (4,)]


def test_parameters_are_read_once_after_pre_sql_and_a_definition_wins(rowferry, database):
    numbered(database, "s", 300)
    numbered(database, "t", 100, key="")
    reader = database.reader("s", splitPk="id", where="id > ${last_id} AND id <= ${top}")
    query = "SELECT max(id) AS last_id, 0 AS top FROM t"
    writer = database.writer("t", readerParamSql=query, preSql=["DELETE FROM t WHERE id > 50"], batchSize=10)
    result = rowferry.run(job(reader, writer, channels=2), "-Dtop=250")
    assert ids(database, "t") == list(range(1, 251))
    assert "id > 50" in result.stderr and "has no value" not in result.stderr


def test_a_null_answer_is_named_and_touches_nothing(rowferry, sqlite):
    numbered(sqlite, "s", 3)
    numbered(sqlite, "t")
    for options, cause in [
        ({"readerWhereSql": "SELECT ' AND id > ', max(id) AS newest FROM t"}, "newest is NULL"),
        ({"readerParamSql": "SELECT max(id) AS low FROM t"}, "${low} has no value"),
        ({"readerParamSql": "SELECT 1 AS LOW"}, "no column of that name"),
        ({"readerWhereSql": "SELEC 1"}, "readerWhereSql"),
    ]:
        where = "id > '${low}'" if "readerParamSql" in options else None
        document = job(sqlite.reader("s", where=where), sqlite.writer("t", **options))
        assert cause in rowferry.run(document, expect=2).stderr


PASSWORD = "p\"w\\d $src_user ${x}'"


@pytest.fixture
def environment(rowferry, mariadb):
    """A job whose two sides take their logins from a third database, under the same variable names."""
    source, target, user = mariadb.another(), mariadb.another(), f"odd_{mariadb.name}"
    numbered(source, "invoice", 3)
    numbered(target, "invoice_copy")
    mariadb.execute(f"CREATE USER {user} IDENTIFIED BY %s", [PASSWORD])
    mariadb.execute(f"GRANT ALL ON *.* TO {user}", "CREATE TABLE settings (project TEXT, k TEXT, v TEXT)")
    shared = [("src_user", user), ("pass", PASSWORD), ("", "skipped"), ("unset", None)]
    mariadb.insert(
        "settings", [("shop", "url", "overridden"), ("shop", "url", source.url), ("shop", "suffix", "_copy")]
    )
    mariadb.insert("settings", [("d'w\\", "url", target.url)])
    mariadb.insert("settings", [(project, *pair) for project in ("shop", "d'w\\") for pair in shared])
    login = {"jdbcUrl": mariadb.url, "username": mariadb.user, "password": mariadb.password}
    conf = {
        "querySql": "select k, v from @table where project = '@project'",
        "tables": {"": "settings", "b": "spare"},
        "prod": login,
    }
    (rowferry.datax_home / "conf" / "env_conf.json").write_text(json.dumps(conf))
    side = {"url": "${url}", "username": "$src_user", "password": "${pass}"}
    writer = target.writer("invoice${suffix}", projectName="d'w\\", writeMode="replace", **side)
    document = job(source.reader("invoice", projectName="shop", **side), writer)
    document["job"]["preHandler"] = {"pluginType": "reader", "pluginName": "mysqlreader"}
    return document, target


def test_each_side_gets_its_own_settings(rowferry, environment):
    document, target = environment
    result = rowferry.datax("--loglevel", "debug", "-p", "-Denv.conf.name=prod", document)
    assert ids(target, "invoice_copy") == [1, 2, 3]
    assert "writer.parameter.connection[0].table[0]: its own project has no value" in result.output
    assert "w\\d" not in result.output and target.password not in result.output


def test_aliases_paths_and_definitions(rowferry, mariadb, environment):
    document, target = environment
    numbered(target, "invoice_other")
    mariadb.execute("CREATE TABLE spare AS SELECT * FROM settings", "DELETE FROM settings WHERE project <> 'shop'")
    words = ["-Denv.conf.name=prod", f"-Denv.conf.path={rowferry.datax_home}/conf/env_conf.json"]
    rowferry.run(document, *words, "-Denv.conf.wtable=b", "-Dsuffix=_other")
    assert rows(target, "invoice_other") == [(n, "row") for n in (1, 2, 3)]
    assert "run --dry-run" in rowferry.command("check", rowferry.write_job(document), *words).stdout


def test_a_missing_item_is_named(rowferry, environment):
    document, _ = environment
    home = ["--home", rowferry.datax_home]
    assert 'no environment "test"' in rowferry.run(document, *home, "-Denv.conf.name=test", expect=2).stderr
    assert (
        'no alias "z"' in rowferry.run(document, *home, "-Denv.conf.name=prod", "-Denv.conf.rtable=z", expect=2).stderr
    )
    assert "env_conf.json" in rowferry.run(document, "-Denv.conf.name=prod", expect=2).stderr
    del document["job"]["content"][0]["writer"]["parameter"]["projectName"]
    assert "writer.parameter.projectName" in rowferry.run(document, *home, "-Denv.conf.name=prod", expect=2).stderr


@pytest.mark.parametrize(("zone", "hours"), [(None, 8), ("Pacific/Honolulu", -10)])
def test_date_variables_follow_the_job_s_zone(rowferry, zone, hours):
    reader = stream_reader("${date:yyyy-MM-dd HH:mm}", "${date:yyyyMMdd:-1d}", "${date:HH:mm:+2h}", "${day}")
    document = job(reader, stream_writer(), common={"column": {"timeZone": zone}})

    def expected():
        now = datetime.now(UTC) + timedelta(hours=hours)
        week = now - timedelta(days=6)
        return f"{now:%Y-%m-%d %H:%M}\t{now - timedelta(days=1):%Y%m%d}\t{now + timedelta(hours=2):%H:%M}\t{week:%d}"

    before = expected()
    result = rowferry.run(document, "-Dday=${date:dd:-1w+1d}", env={"TZ": "Europe/Paris"})
    assert result.lines[0] in (before, expected())
    assert "no value" not in result.stderr


@pytest.mark.parametrize("text", ["${date:yyyy:-1x}", "${date:}", "${date:yyyy", "${date:qq}"])
def test_a_bad_date_variable_names_its_place(rowferry, text):
    assert "column[0].value" in rowferry.run(job(stream_reader(text), stream_writer()), expect=2).stderr
