"""Exactly once: offsets in the target, kills, and following a topic through faults."""

import json
import random
import signal
import time

import pytest

from harness import job, step, wait_until

from .changes import FORMATS, TABLES, Model, applier, from_file, message, ogg


def logged(start, stop):
    return [ogg("I", "log", {"n": n}) for n in range(start, stop)]


def count(database):
    return database.value("SELECT count(*) FROM log")


def saved(rowferry, document):
    return json.loads(rowferry.command("state", "show", "--json", rowferry.write_job(document)).stdout)[0]


def test_offsets_live_in_the_target(rowferry, kafka, database):
    database.execute("CREATE TABLE log (n INT)")
    topic = kafka.topic(2)
    topic.send(logged(0, 5))
    topic.send(logged(5, 8), partition=1)
    document = job(topic.changes(), applier(database))
    assert rowferry.run(document, "--dry-run").counts == {}
    assert rowferry.run(document).counts == {"read": 8, "written": 8}
    state = saved(rowferry, document)
    assert (state["name"], state["offsets"]) == (topic.group, {f"{topic.name}/0": 5, f"{topic.name}/1": 3})
    assert topic.committed() == [5, 3]
    topic.send(logged(8, 9))
    assert rowferry.run(document).counts == {"read": 1, "written": 1}

    changed = job(topic.changes(tables=[{"source": "log"}]), applier(database))
    assert "source was added" in rowferry.run(changed, expect=2).stderr
    accepted = rowferry.command("state", "reset", "--accept", rowferry.write_job(changed))
    assert f"{topic.name}/0: the next run reads from 6" in accepted.stdout
    assert rowferry.run(changed).counts == {}
    assert "nothing is saved" in rowferry.command("state", "reset", rowferry.write_job(changed)).stdout
    assert rowferry.run(changed).counts == {"read": 9, "written": 9}


def test_a_group_that_another_consumer_has_used_is_taken_over_where_it_stands(rowferry, kafka, sqlite):
    sqlite.execute("CREATE TABLE log (n INT)")
    topic = kafka.topic()
    topic.send(logged(0, 5))
    rowferry.run(job(topic.reader(readType="text", maxMessageNumber=3), step("streamwriter", print=False)))
    rowferry.run(job(topic.changes(), applier(sqlite)))
    assert sqlite.query("SELECT n FROM log") == [(3,), (4,)]


LATEST = {"auto.offset.reset": "latest"}


def test_a_follower_at_the_latest_offset_saves_it_before_any_message(rowferry, kafka, database):
    database.execute("CREATE TABLE log (n INT)")
    topic = kafka.topic()
    topic.send(logged(0, 2))
    process = rowferry.start(job(topic.changes(follow=True, properties=LATEST), applier(database)))
    wait_until(lambda: topic.committed() == [2], "the copy of the offsets")
    process.kill()
    topic.send(logged(2, 3))
    rowferry.run(job(topic.changes(properties=LATEST), applier(database)))
    assert database.query("SELECT n FROM log") == [(2,)]


@pytest.mark.parametrize("resume", [False, True])
def test_only_the_first_run_starts_at_the_latest_offsets(rowferry, kafka, sqlite, resume):
    sqlite.execute("CREATE TABLE log (n INT)")
    topic = kafka.topic(3)
    topic.send(["0"])
    document = job(topic.reader(readType="text", properties=LATEST), sqlite.writer("log"), resume=resume)
    document["job"]["name"] = "rows"
    assert rowferry.run(document).counts == {}
    topic.grow(4)
    for partition in range(4):
        topic.send([str(partition + 1)], partition)
    rowferry.run(document)
    assert sqlite.query("SELECT n FROM log ORDER BY n") == [(1,), (2,), (3,), (4,)]


def test_a_first_run_that_fails_has_saved_the_latest_offsets_of_all_partitions(rowferry, kafka, sqlite):
    sqlite.execute("CREATE TABLE log (n INT)")
    topic = kafka.topic(3)
    document = job(topic.reader(readType="text", properties=LATEST), sqlite.writer("log"), resume=True)
    document["job"]["name"] = "rows"
    rowferry.run(document)  # It makes the table of saved progress.
    rowferry.command("state", "reset", rowferry.write_job(document))
    for partition in range(3):
        topic.send(["0"], partition)
    sqlite.execute(
        "CREATE TRIGGER fault BEFORE UPDATE ON rowferry_state WHEN NEW.item = 1 AND NEW.state LIKE '%/1%' "
        "BEGIN SELECT RAISE(ABORT, 'fault'); END"
    )
    assert "fault" in rowferry.run(document, expect=1).stderr
    sqlite.execute("DROP TRIGGER fault")
    for partition in range(3):
        topic.send([str(partition + 1)], partition)
    rowferry.run(document)
    assert sqlite.query("SELECT n FROM log ORDER BY n") == [(1,), (2,), (3,)]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_message_that_is_half_written_is_applied_once_it_is_whole(rowferry, sqlite, indent):
    sqlite.execute("CREATE TABLE log (n INT)")
    texts = [json.dumps(json.loads(text), indent=indent) + "\n" for text in logged(0, 3)]
    document = job(from_file(rowferry.folder, [], groupId="files"), applier(sqlite), errorLimit={"record": 1})
    whole, rejected = "".join(texts), 0
    for size in [*range(1, len(whole), 7), len(whole)]:
        (rowferry.folder / "messages.json").write_text(whole[:size])
        rejected += rowferry.run(document).report["rejected"]
    assert sqlite.query("SELECT n FROM log") == [(0,), (1,), (2,)] and rejected > 0


def test_a_last_message_that_ends_in_a_separator_is_applied_once(rowferry, sqlite):
    sqlite.execute("CREATE TABLE log (n INT)")
    document = job(from_file(rowferry.folder, ["[".join(logged(0, 2)) + "["], groupId="files"), applier(sqlite))
    assert [rowferry.run(document).report["written"] for _ in range(2)] == [2, 0]


@pytest.mark.parametrize(
    ("later", "problem"), [((0, 5), "is shorter than"), ((0, 5, 2), "no longer"), ((0, 2, 1, 3), "no longer")]
)
def test_a_new_file_that_begins_like_the_applied_one_is_not_continued(rowferry, sqlite, later, problem):
    sqlite.execute("CREATE TABLE log (n INT)")

    def document(numbers):
        reader = from_file(rowferry.folder, [ogg("I", "log", {"n": n}) for n in numbers], groupId="files")
        return job(reader, applier(sqlite))

    rowferry.run(document([0, 1]))
    rowferry.run(document([0, 1, 2]))
    assert f"messages.json {problem}" in rowferry.run(document(later), expect=1).stderr
    assert rowferry.run(document([0, 1, 2, 3])).counts == {"read": 1, "written": 1}
    shown = rowferry.command("state", "show", rowferry.write_job(document([]))).stdout
    assert [line.split(": ")[1] for line in shown.splitlines()[1:]] == ["the next run reads from 5"]


def test_a_bad_message_stops_the_job_just_before_it(rowferry, kafka, sqlite):
    sqlite.execute("CREATE TABLE log (n INT)")
    topic = kafka.topic()
    topic.send([*logged(0, 3), "junk", *logged(3, 5), ogg("I", "log", {"n": 5, "m": 1})])
    document = job(topic.changes(), applier(sqlite))
    for _ in range(2):
        assert rowferry.run(document, expect=1).rejects[0]["position"]["offset"] == 3
        assert count(sqlite) == 3
    stopped = rowferry.run(job(topic.changes(), applier(sqlite), errorLimit={"record": 1}), expect=1)
    assert "offset 6: log has no column m" in stopped.stderr
    assert saved(rowferry, document)["offsets"] == {f"{topic.name}/0": 6}
    sqlite.execute("ALTER TABLE log ADD m INT")
    rowferry.run(document)
    assert sqlite.query("SELECT n, m FROM log") == [*[(n, None) for n in range(5)], (5, 1)]


def test_a_transaction_ends_only_between_messages(rowferry, kafka, postgresql):
    postgresql.execute(
        "CREATE TABLE a (n int, tx xid8 DEFAULT pg_current_xact_id())", "CREATE TABLE b (LIKE a INCLUDING ALL)"
    )
    topic = kafka.topic()
    topic.send(["".join(ogg("I", table, {"n": n}) for table in "ab" * 50) for n in range(5)])
    rowferry.run(job(topic.changes(), applier(postgresql, batchSize=7)))
    both = "SELECT count(*), count(DISTINCT tx::text) FROM (TABLE a UNION ALL TABLE b) r"
    assert postgresql.query(f"{both} GROUP BY n") == [(100, 1)] * 5 and postgresql.query(both) == [(500, 5)]


@pytest.mark.parametrize("kills", [6, pytest.param(120, marks=pytest.mark.long)])
def test_kills_lose_and_repeat_nothing(rowferry, kafka, database, kills):
    """A kill counts only if it finds the job with messages left."""
    database.execute(*TABLES)
    model, pick, topic = Model(kills), random.Random(kills), kafka.topic()
    document = job(topic.changes(), applier(database, batchSize=150))
    killed, applied = 0, 0
    while killed < kills:
        if database.value("SELECT coalesce(max(n), 0) FROM log") > model.counts["read"] - 3000:
            documents = [message(pick.choice(FORMATS), *change) for change in model.changes(4000)]
            topic.send("".join(documents[i : i + 3]) for i in range(0, len(documents), 3))
        process = rowferry.start(document)
        if pick.random() < 0.8:
            while process.running and count(database) == applied:
                time.sleep(0.002)
        time.sleep(pick.random() * 0.03)
        process.kill()
        assert process.wait().status in (0, -signal.SIGKILL), process.stderr
        applied = count(database)
        killed += database.value("SELECT coalesce(max(n), 0) FROM log") < model.counts["read"] - 1
    rowferry.run(document)
    model.check(database)


@pytest.mark.parametrize("database", ["mariadb", "postgresql"], indirect=True)
def test_a_lost_commit_repeats_nothing(rowferry, kafka, database, proxy):
    database.execute("CREATE TABLE log (n INT)")
    topic, link = kafka.topic(), proxy(database)
    plain = {"sslmode": "disable"} if database.kind == "postgresql" else {}
    topic.send(logged(0, 1))
    process = rowferry.start(
        job(topic.changes(follow=True), applier(database, url=database.url_with(link.port, **plain)))
    )
    wait_until(lambda: count(database) == 1, "the first change")
    link.cut_reply_to(b"COMMIT")
    topic.send(logged(1, 2))
    assert link.triggered.wait(30)
    topic.send(logged(2, 3))
    wait_until(lambda: database.value("SELECT max(n) FROM log") == 2 or not process.running, "the last change")
    assert process.running and database.query("SELECT n FROM log ORDER BY n") == [(0,), (1,), (2,)], process.stderr


@pytest.mark.parametrize("database", ["mariadb", "postgresql", "sqlite"], indirect=True)
def test_following(rowferry, kafka, database):
    database.execute("CREATE TABLE log (n INT)")
    topic = kafka.topic()
    document = job(topic.changes(follow=True), applier(database))
    process = rowferry.start(document, "--progress", "progress.jsonl")
    process.wait_for_output("the lag is 0 messages")
    delays = []
    for n in range(5):
        topic.send(logged(n, n + 1))
        sent = time.monotonic()
        wait_until(lambda n=n: count(database) == n + 1, "the change")
        delays.append(time.monotonic() - sent)
    assert sorted(delays)[2] < 1
    wait_until(lambda: '"lag": 0' in (rowferry.folder / "progress.jsonl").read_text())
    assert "another run holds" in rowferry.run(document, expect=4).stderr
    wait_until(lambda: topic.committed() == [5], "the copy of the offsets")
    process.signal()
    assert process.wait().expect(143).counts == {"read": 5, "written": 5}


@pytest.mark.parametrize("kind", ["postgresql", pytest.param("mariadb", marks=pytest.mark.long)])
def test_following_outlives_restarts_and_finds_new_partitions(rowferry, kafka, open_database, kind):
    database = open_database(kind)
    database.execute("CREATE TABLE log (n INT)", "CREATE TABLE late (n INT)")
    topic = kafka.topic()
    process = rowferry.start(job(topic.changes(follow=True), applier(database)))

    def await_rows(table, total):
        cursor = database.connect().cursor()
        wait_until(
            lambda: (
                not process.running
                or (cursor.execute(f"SELECT count(*) FROM {table}"), cursor.fetchone())[1] == (total,)
            ),
            table,
            90,
        )
        assert process.running, process.stderr

    topic.send(logged(0, 20))
    await_rows("log", 20)
    with database.server.stopped():
        topic.send([*logged(20, 40), ogg("I", "late", {"n": 1})])
        process.wait_for_output("trying again")
    await_rows("log", 40)
    await_rows("late", 1)
    with kafka.server.stopped():
        assert process.running
    topic.grow(2)
    topic.send(logged(40, 50))
    topic.send(logged(50, 60), partition=1)
    await_rows("log", 60)


def test_rows_from_a_topic_are_resumed_exactly(rowferry, kafka, postgresql):
    postgresql.execute("CREATE TABLE log (n int)")
    topic = kafka.topic(2)
    for partition in range(2):
        topic.send([str(n) for n in range(partition, 2000, 2)], partition)
    document = job(topic.reader(readType="text"), postgresql.writer("log", batchSize=10), channels=2, resume=True)
    document["job"]["name"] = "rows"
    for least in (100, 600, 1100):
        process = rowferry.start(document)
        wait_until(lambda least=least: count(postgresql) >= least, "rows")
        process.kill()
    rowferry.run(document)
    topic.send(["2000"])
    assert rowferry.run(document).counts == {"read": 1, "written": 1}
    assert postgresql.query("SELECT count(*), count(DISTINCT n) FROM log") == [(2001, 2001)]


def test_scripts_carry_their_offsets(rowferry, kafka, tmp_path):
    topic = kafka.topic()
    writer = step("sqlfilewriter", path="out", fileName="changes")
    for n in range(2):
        topic.send(logged(n, n + 1))
        rowferry.run(job(topic.changes(), writer))
    scripts = [path.read_text() for path in sorted((tmp_path / "out").glob("changes*.sql"))]
    assert [script.splitlines()[3:] for script in scripts] == [
        [f"INSERT INTO `log` SET `n` = {n};", "COMMIT;"] for n in range(2)
    ]
    assert saved(rowferry, job(topic.changes(), writer))["offsets"] == {f"{topic.name}/0": 2}
    assert "never ends" in rowferry.run(job(topic.changes(follow=True), writer), expect=2).stderr


def test_increments_go_to_a_topic_once(rowferry, kafka, sqlite):
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)")
    topic = kafka.topic()
    document = job(sqlite.reader("t"), topic.writer(), incremental={"column": "id"})
    document["job"]["name"] = "out"
    assert "kafkawriter cannot keep the job's progress" in rowferry.run(document, expect=2).stderr
    document["job"]["setting"]["state"] = {"jdbcUrl": "jdbc:sqlite:state.db"}
    rowferry.run(document)
    sqlite.execute("INSERT INTO t VALUES (3)")
    rowferry.run(document)
    rowferry.run(document)
    assert topic.values() == [b"1\n", b"2\n", b"3\n"]


EARLIEST = {"auto.offset.reset": "earliest"}


def loader(topic, database, plugin, **parameters):
    if plugin == "cdcreader":
        return job(topic.changes(**parameters), applier(database))
    document = job(topic.reader(readType="text", **parameters), database.writer("log"), resume=True)
    document["job"]["name"] = "rows"
    return document


@pytest.mark.parametrize("plugin", ["cdcreader", "kafkareader"])
def test_a_topic_that_is_made_anew_and_grows_past_the_offset_stops_the_job(rowferry, kafka, sqlite, plugin):
    def send(start, stop, partition=0):
        topic.send(logged(start, stop) if plugin == "cdcreader" else map(str, range(start, stop)), partition)

    sqlite.execute("CREATE TABLE log (n INT)")
    topic = kafka.topic(2)
    send(0, 3)
    send(3, 5, partition=1)
    for _ in range(2):
        rowferry.run(loader(topic, sqlite, plugin))
    topic.remake()
    send(5, 10)
    send(10, 14, partition=1)
    for properties in (None, LATEST):
        stopped = rowferry.run(loader(topic, sqlite, plugin, properties=properties), expect=1)
        assert f"the topic {topic.name} was made again" in stopped.stderr and count(sqlite) == 5
    assert json.dumps(EARLIEST) in stopped.stderr
    for _ in range(2):
        rowferry.run(loader(topic, sqlite, plugin, properties=EARLIEST))
    assert sqlite.query("SELECT n FROM log ORDER BY n") == [(n,) for n in range(14)]


def test_a_new_topic_with_a_marker_where_the_last_message_was_stops_the_job(rowferry, kafka, sqlite):
    sqlite.execute("CREATE TABLE log (n INT)")
    topic = kafka.topic()
    topic.send(logged(0, 2))
    rowferry.run(loader(topic, sqlite, "cdcreader"))
    topic.remake()
    producer = kafka.producer(**{"transactional.id": topic.name})
    producer.init_transactions(60)
    for text in logged(2, 5):
        producer.begin_transaction()
        producer.produce(topic.name, text)
        producer.commit_transaction(60)
    assert "was made again" in rowferry.run(loader(topic, sqlite, "cdcreader"), expect=1).stderr


@pytest.mark.parametrize("remade", [False, True])
def test_a_follower_that_was_held_up_checks_its_topic(rowferry, kafka, postgresql, remade):
    postgresql.execute("CREATE TABLE log (n INT)")
    topic = kafka.topic()
    topic.send(logged(0, 2))
    process = rowferry.start(job(topic.changes(follow=True), applier(postgresql)))
    wait_until(lambda: count(postgresql) == 2, "the first changes")
    process.signal(signal.SIGSTOP)
    resume_at = time.monotonic() + 5.5
    if remade:
        topic.remake()
    topic.send(logged(2, 7))
    time.sleep(max(resume_at - time.monotonic(), 0))
    process.signal(signal.SIGCONT)
    if remade:
        assert process.wait().status == 1 and count(postgresql) == 2, process.stderr
        return
    topic.send(logged(7, 8))
    wait_until(lambda: count(postgresql) >= 8, "the later changes")
    assert postgresql.query("SELECT n FROM log ORDER BY n") == [(n,) for n in range(8)]
