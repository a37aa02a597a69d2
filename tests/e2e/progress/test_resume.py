"""--resume."""

import pytest

from conformance.support import SERVERS, given, ids, numbered, on, rows, series, unencrypted_url
from harness import job, stream_reader, wait_until

from .support import appender, count, each_target, exported_ids, kill_when, named, saved, slowly, state

ROWS = 3000
EVERY_ID = list(range(1, ROWS + 1))


def prepare(database):
    source = database.another()
    numbered(source, "s", ROWS)
    numbered(database, "t", key="")
    database.execute("CREATE TABLE calls (what VARCHAR(9))")
    return source


def rows_done(rowferry, document):
    return (saved(rowferry, document)["unfinished"] or {}).get("rows")


def logged_writer(database, **parameters):
    scripts = {
        "preSql": ["DELETE FROM t", "INSERT INTO calls VALUES ('pre')"],
        "postSql": ["INSERT INTO calls VALUES ('post')"],
    }
    return database.writer("t", batchSize=100, **{**scripts, **parameters})


@pytest.mark.threads
def test_a_killed_run_is_finished_with_no_row_lost_or_doubled(rowferry, database):
    steps = prepare(database).reader("s", splitPk="id"), logged_writer(database)
    for reached in (300, 900):
        kill_when(rowferry, slowly(*steps, 1000), lambda reached=reached: count(database, "t") >= reached, "--resume")
    document = named(job(*steps, channels=3))
    done = saved(rowferry, document)["unfinished"]["rows"]
    result = rowferry.run(document, "--resume")
    assert ids(database, "t") == EVERY_ID
    assert done >= 900 and result.report["read"] <= ROWS - done
    assert rows(database, "calls") == [("post",), ("pre",)]
    assert rowferry.run(named(job(*steps, resume=True))).report["read"] == ROWS
    assert (ids(database, "t"), count(database, "calls"), count(database, "rowferry_state")) == (EVERY_ID, 4, 0)


def test_slices_follow_a_key_of_several_columns_that_the_job_does_not_read(rowferry, database):
    source = database.another()
    source.execute(
        "CREATE TABLE s (a VARCHAR(9) NOT NULL, b DATE NOT NULL, c INTEGER NOT NULL, n INTEGER, UNIQUE (a, b, c))"
    )
    names = ["o'x", "B", "a", "中", "a\\", ""]
    source.insert("s", [(names[n % 6], f"2020-01-{n % 7 + 1:02}", -n, n) for n in range(1, 1001)])
    database.execute("CREATE TABLE t (id INTEGER)")
    steps = source.reader("s", "n AS c"), database.writer("t", batchSize=30)
    kill_when(rowferry, slowly(*steps, 600), lambda: count(database, "t") >= 200, "--resume")
    assert rowferry.run(named(job(*steps)), "--resume").report["read"] <= 800
    assert ids(database, "t") == list(range(1, 1001))


@each_target
def test_a_failed_post_sql_goes_on_from_its_statement(rowferry, database):
    post = ["INSERT INTO calls VALUES ('post')", "INSERT INTO later VALUES (1)"]
    document = named(job(prepare(database).reader("s"), logged_writer(database, postSql=post), resume=True))
    rowferry.run(document, expect=1)
    database.execute("CREATE TABLE later (n INTEGER)")
    assert rowferry.run(document).counts == {}
    assert (rows(database, "calls"), count(database, "later"), count(database, "t")) == ([("post",), ("pre",)], 1, ROWS)


def test_what_cannot_be_resumed_is_refused_up_front(rowferry, sqlite):
    numbered(sqlite, "s", 3, key="UNIQUE")
    numbered(sqlite, "t", 1)
    writer = sqlite.writer("t", preSql=["DELETE FROM t"])
    for reader, cause in [
        (sqlite.reader("s"), "no primary key"),
        (sqlite.reader(querySql="SELECT * FROM s"), "querySql"),
        (stream_reader("1", "a"), "streamreader cannot resume"),
    ]:
        assert cause in rowferry.run(named(job(reader, writer)), "--resume", expect=2).stderr
    assert "job.name" in rowferry.run(job(sqlite.reader("t"), writer), "--resume", expect=2).stderr
    assert ids(sqlite, "t") == [1]


@pytest.mark.parametrize("database", ["postgresql", "sqlite"], indirect=True)
def test_a_key_that_is_finer_than_its_column_s_collation_is_no_key_to_go_on_from(rowferry, database):
    if database.dialect == "postgresql":
        database.execute("CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    exact = '"C"' if database.dialect == "postgresql" else "BINARY"
    database.execute(
        "CREATE TABLE s (k TEXT COLLATE nocase NOT NULL)",
        f"CREATE UNIQUE INDEX fine ON s (k COLLATE {exact})",
        "CREATE TABLE t (k TEXT)",
    )
    document = named(job(database.reader("s"), database.writer("t")))
    assert "cannot be resumed" in rowferry.run(document, "--resume", expect=2).stderr
    database.execute("CREATE UNIQUE INDEX plain ON s (k)")
    rowferry.run(document, "--resume")


def test_a_changed_job_is_refused_with_the_difference_named(rowferry, sqlite):
    source = prepare(sqlite)
    kill_when(rowferry, slowly(source.reader("s"), logged_writer(sqlite), 500), lambda: count(sqlite, "t"), "--resume")
    changed = named(job(source.reader("s", ["id", "upper(v)"]), logged_writer(sqlite), resume=True))
    assert "job.content[0].reader.parameter.column was changed" in rowferry.run(changed, expect=2).stderr
    assert "an unfinished run began" in state(rowferry, changed, "show").stdout
    state(rowferry, changed, "reset", "--unfinished")
    rowferry.run(changed)
    assert rows(sqlite, "t") == [(n, "ROW") for n in EVERY_ID]


@each_target
@pytest.mark.parametrize("swap", [False, True])
def test_a_plain_reload_takes_the_place_of_a_killed_run(rowferry, database, swap):
    writer = database.writer("t", batchSize=100, swap=True) if swap else logged_writer(database)
    steps = prepare(database).reader("s"), writer
    document = named(job(*steps))
    kill_when(rowferry, slowly(*steps, 1000), lambda: rows_done(rowferry, document), "--resume")
    rowferry.run(document, "--dry-run")
    assert rows_done(rowferry, document)
    rowferry.run(document)
    assert rowferry.run(document, "--resume").report["read"] == ROWS
    assert ids(database, "t") == EVERY_ID


@each_target
def test_a_plain_run_does_not_add_to_the_rows_of_a_killed_one(rowferry, database):
    steps = prepare(database).reader("s"), database.writer("t", batchSize=100)
    kill_when(rowferry, slowly(*steps, 1000), lambda: count(database, "t"), "--resume")
    assert "a second time; finish it with --resume" in rowferry.run(named(job(*steps)), expect=2).stderr
    rowferry.run(named(job(*steps)), "--resume")
    assert ids(database, "t") == EVERY_ID


@pytest.mark.parametrize("statement", ["DELETE FROM calls", "UPDATE calls SET what = 'loading'"])
def test_a_pre_sql_that_changes_only_another_table_does_not_make_a_run_a_reload(rowferry, sqlite, statement):
    steps = prepare(sqlite).reader("s"), logged_writer(sqlite, preSql=[statement])
    document = named(job(*steps))
    kill_when(rowferry, slowly(*steps, 1000), lambda: count(sqlite, "t"), "--resume")
    for flags in [[], ["--dry-run"]]:
        assert "a second time; finish it with --resume" in rowferry.run(document, *flags, expect=2).stderr
    rowferry.run(document, "--resume")
    assert ids(sqlite, "t") == EVERY_ID


def test_a_plain_run_that_deletes_some_of_its_target_takes_the_place_of_a_killed_one(rowferry, sqlite):
    steps = prepare(sqlite).reader("s"), logged_writer(sqlite, preSql=["DELETE FROM @table WHERE id > 0"])
    kill_when(rowferry, slowly(*steps, 1000), lambda: count(sqlite, "t"), "--resume")
    rowferry.run(named(job(*steps)))
    assert ids(sqlite, "t") == EVERY_ID


@on("mariadb", "postgresql")
def test_a_plain_run_needs_no_right_to_other_jobs_progress(rowferry, database):
    reader, user = prepare(database).reader("s"), f"loads_{database.name}"
    rowferry.run(named(job(reader, logged_writer(database))), "--resume")
    login = "IDENTIFIED BY" if database.dialect == "mysql" else "PASSWORD"
    database.execute(f"CREATE USER {user} {login} 'other-secret'", f"GRANT SELECT, INSERT ON t TO {user}")
    if database.dialect == "mysql":
        database.execute(f"GRANT INSERT ON rowferry_state TO {user}")
    rowferry.run(named(job(reader, database.writer("t", username=user, password="other-secret"))))
    assert count(database, "t") == 2 * ROWS


def test_a_plain_run_does_not_forget_a_killed_one_that_read_other_rows(rowferry, sqlite):
    source = prepare(sqlite)
    for where, variables in [("id > ${least}", ["-Dleast=1"]), ("v <> '${date:HHmmssSSS}'", ["-Dleast=0"])]:
        steps = source.reader("s", where=where), logged_writer(sqlite)
        document = named(job(*steps))
        sqlite.execute("DELETE FROM t")
        kill_when(rowferry, slowly(*steps, 1000), lambda: count(sqlite, "t"), "--resume", "-Dleast=0")
        assert "other tables, rows or dates" in rowferry.run(document, *variables, expect=2).stderr
        rowferry.run(document, "--resume", "-Dleast=0")
        assert ids(sqlite, "t") == EVERY_ID


def test_a_plain_run_does_not_repeat_the_finished_entry_of_a_failed_one(rowferry, sqlite):
    source = prepare(sqlite)
    document = named(job(source.reader("s"), appender(rowferry.folder / "out")))
    writer = logged_writer(sqlite, postSql=["INSERT INTO later VALUES (1)"])
    document["job"]["content"].append({"reader": source.reader("s"), "writer": writer})
    rowferry.run(document, "--resume", expect=1)
    sqlite.execute("CREATE TABLE later (n INTEGER)")
    assert "finish it with --resume" in rowferry.run(document, expect=2).stderr
    rowferry.run(document, "--resume")
    assert exported_ids(rowferry.folder / "out") == ids(sqlite, "t") == EVERY_ID
    rowferry.run(document)
    assert exported_ids(rowferry.folder / "out") == sorted(EVERY_ID * 2)


def test_date_variables_and_the_target_s_answers_are_saved_with_the_plan(rowferry, sqlite):
    reader = prepare(sqlite).reader("s", ["id", "'${date:HH:mm:ss.SSS} ${calls}'"])
    queries = {
        "readerWhereSql": "SELECT ' AND id > ' || max(id) FROM t",
        "readerParamSql": "SELECT count(*) AS calls FROM t",
    }
    steps = reader, logged_writer(sqlite, **queries)
    kill_when(rowferry, slowly(*steps, 1000), lambda: count(sqlite, "t") > 400, "--resume")
    assert "that run's date variables" in rowferry.run(named(job(*steps)), "--resume").stderr
    assert (ids(sqlite, "t"), sqlite.value("SELECT count(DISTINCT v) FROM t")) == (EVERY_ID, 1)


def test_a_file_is_resumed_by_its_rows_unless_it_has_changed(rowferry, sqlite):
    prepare(sqlite)
    reader = given(rowferry, [(n, "a\nb") if n % 500 else (n,) for n in EVERY_ID])
    steps, limit = (reader, logged_writer(sqlite)), {"errorLimit": {"record": 6}}
    kill_when(rowferry, slowly(*steps, 1500, **limit), lambda: count(sqlite, "t") > 600, "--resume")
    tight = named(job(*steps, errorLimit={"record": 5}))
    assert "errorLimit.record (5)" in rowferry.run(tight, "--resume", expect=1).stderr
    rowferry.run(named(job(*steps, **limit)), "--resume")
    assert ids(sqlite, "t") == [n for n in EVERY_ID if n % 500]
    kill_when(rowferry, slowly(*steps, 500, **limit), lambda: count(sqlite, "calls") == 3, "--resume")
    (rowferry.folder / "given0.csv").write_text("1,other\n")
    assert "given0.csv" in rowferry.run(named(job(*steps, **limit)), "--resume", expect=2).stderr


def test_an_entry_that_has_finished_is_not_run_again(rowferry, sqlite):
    source = prepare(sqlite)
    numbered(sqlite, "first", key="")
    numbered(source, "few", 2)

    def two(document):
        document["job"]["content"].insert(0, {"reader": source.reader("few"), "writer": sqlite.writer("first")})
        return document

    steps = source.reader("s"), logged_writer(sqlite)
    kill_when(rowferry, two(slowly(*steps, 1000)), lambda: count(sqlite, "t"), "--resume")
    rowferry.run(two(named(job(*steps))), "--resume")
    assert (ids(sqlite, "first"), ids(sqlite, "t"), count(sqlite, "rowferry_state")) == ([1, 2], EVERY_ID, 0)


@on(*SERVERS)
@pytest.mark.threads
def test_a_dropped_source_connection_goes_on_from_its_last_slice(rowferry, database, proxy):
    database.execute(f"CREATE TABLE s AS SELECT n AS id, repeat('x', 200) AS v FROM {series(database, 20000)}")
    database.execute("ALTER TABLE s ADD PRIMARY KEY (id)")
    numbered(database, "t", key="")
    link = proxy(database)
    link.cut(after=2_500_000)
    reader = database.reader("s", url=unencrypted_url(database, link.port), splitPk="id", splitFactor=1)
    result = rowferry.run(named(job(reader, database.writer("t"), channels=2, resume=True)))
    assert link.triggered.is_set() and "trying again" in result.stderr
    assert ids(database, "t") == list(range(1, 20001))


@on(*SERVERS)
@pytest.mark.parametrize("fault", ["reply", "request"])
def test_a_commit_that_gets_no_reply_is_looked_up(rowferry, database, proxy, fault):
    link = proxy(database)
    writer = database.writer("t", url=unencrypted_url(database, link.port), batchSize=100)
    process = rowferry.start(slowly(prepare(database).reader("s"), writer, resume=True))
    wait_until(lambda: count(database, "t"))
    link.cut_reply_to(b"COMMIT") if fault == "reply" else link.cut(b"COMMIT", "up")
    assert process.wait().expect(0).counts == {"read": ROWS, "written": ROWS}
    assert link.triggered.is_set()
    assert ids(database, "t") == EVERY_ID


def test_a_named_reject_file_keeps_the_rows_of_earlier_runs(rowferry, sqlite):
    numbered(sqlite, "s", 2)
    sqlite.execute("CREATE TABLE t (id INTEGER, v INTEGER)")
    path = rowferry.write_job(named(job(sqlite.reader("s"), sqlite.writer("t"), resume=True, errorLimit={"record": 2})))
    for _ in range(2):
        rowferry.command("run", path, "--rejects", "bad.jsonl")
    assert len((rowferry.folder / "bad.jsonl").read_text().splitlines()) == 4
