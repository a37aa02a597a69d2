import json
import signal
import threading

from confluent_kafka import TopicPartition

from harness import job, step, stream_writer, wait_until
from local_servers import free_port


def numbers(start, stop):
    return [f"{i}\n" for i in range(start, stop)]


def printed(rowferry, topic, channels=None, **parameters):
    reader = topic.reader(readType="text", **parameters)
    return rowferry.run(job(reader, stream_writer(), channels=channels)).lines


def test_the_read_ends_at_the_offsets_of_its_start(rowferry, kafka):
    topic = kafka.topic(3)
    topic.send(numbers(0, 5000), partition=1)
    producer = kafka.producer(**{"transactional.id": topic.name})
    producer.init_transactions(60)
    for value, finish in (("kept", producer.commit_transaction), ("aborted", producer.abort_transaction)):
        producer.begin_transaction()
        producer.produce(topic.name, value, partition=2)
        producer.flush()
        finish(60)
    watcher = kafka.consumer("inspection")
    wait_until(lambda: watcher.get_watermark_offsets(TopicPartition(topic.name, 2), 30)[1] == 4, "the markers")
    watcher.close()
    reader = topic.reader(readType="text")
    process = rowferry.start(job(reader, stream_writer(), channels=3, speed={"record": 5000}))
    process.wait_for_output("2 splits on 2 channels")
    while process.running:
        for partition in range(3):
            topic.send(["late"], partition)
    assert sorted(process.wait().expect(0).lines) == sorted([*map(str, range(5000)), "kept"])
    assert topic.committed() == [0, 5000, 4]
    assert set(printed(rowferry, topic)) == {"late"}
    assert printed(rowferry, topic) == []


def test_a_topic_that_ends_in_a_marker_or_an_open_transaction(rowferry, kafka):
    topic = kafka.topic()
    producer = kafka.producer(**{"transactional.id": topic.name})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(topic.name, "first")
    producer.commit_transaction(60)
    producer.begin_transaction()
    producer.produce(topic.name, "second")
    producer.flush()
    assert printed(rowferry, topic) == ["first"]
    producer.commit_transaction(60)
    assert wait_until(lambda: printed(rowferry, topic)) == ["second"]


def test_an_empty_topic_and_a_missing_one(rowferry, kafka, sqlite):
    sqlite.execute("CREATE TABLE t (a, b)")
    assert rowferry.run(job(kafka.topic(2).reader(readType="text"), sqlite.writer("t"))).counts == {}
    missing = rowferry.run(job(kafka.topic(create=False).reader(readType="text"), sqlite.writer("t")), expect=2)
    assert "has no topic" in missing.stderr


def test_a_compacted_topic(rowferry, kafka):
    topic = kafka.topic(cleanup_policy="compact", segment_ms=1, min_cleanable_dirty_ratio=0)
    for round_number in range(3):
        topic.send([(f"k{i}", f"{i}.{round_number}") for i in range(50)])
    topic.send([("k0", None)])

    def compacted():
        topic.send([("k1", None)])
        return len([value for value in topic.values() if value]) == 48

    wait_until(compacted, "the cleaner")
    result = rowferry.run(job(topic.reader(readType="text"), stream_writer()))
    assert result.lines == [f"{i}.2" for i in range(2, 50)] and result.counts["filtered"] >= 2


def test_a_dead_broker_is_an_error(rowferry):
    reader = step("kafkareader", bootstrapServers=f"127.0.0.1:{free_port()}", topic="t", readType="text", timeout=1)
    assert "Connection refused" in rowferry.run(job(reader, stream_writer()), expect=1).stderr


def test_a_broker_that_falls_silent_is_an_error(rowferry, kafka):
    topic = kafka.topic()
    topic.send(["x" * 1000] * 6000)
    properties = {"queued.max.messages.kbytes": 100, "max.partition.fetch.bytes": 10000}
    reader = topic.reader(readType="text", timeout=1, groupId=None, properties=properties)
    process = rowferry.start(job(reader, stream_writer(), speed={"record": 3000}))
    process.wait_for_output("xxx")
    kafka.server.process.send_signal(signal.SIGSTOP)
    try:
        result = process.wait().expect(1)
    finally:
        kafka.server.process.send_signal(signal.SIGCONT)
    assert f"{topic.name} partition 0, at offset" in result.stderr and "no answer" in result.stderr


def test_offsets_follow_the_target(rowferry, kafka, postgresql):
    topic = kafka.topic()
    topic.send(numbers(0, 1000))
    postgresql.execute(
        "CREATE TABLE t (id int)",
        "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$",
        "CREATE TRIGGER broken BEFORE INSERT ON t FOR EACH ROW WHEN (new.id = 600) EXECUTE FUNCTION f()",
    )
    copy = job(topic.reader(readType="text"), postgresql.writer("t", batchSize=250))
    rowferry.run(copy, expect=1)
    assert topic.committed() == [500] and postgresql.value("SELECT count(*) FROM t") == 500
    postgresql.execute("DROP TRIGGER broken ON t")
    rowferry.run(copy)
    assert postgresql.query("SELECT count(*), count(DISTINCT id) FROM t") == [(1000, 1000)]


def test_offsets_wait_for_files_to_be_published(rowferry, kafka, tmp_path):
    topic = kafka.topic()
    topic.send(numbers(0, 1000))
    writer = step("txtfilewriter", path=str(tmp_path / "out"), fileName="f", writeMode="append")
    process = rowferry.start(job(topic.reader(readType="text"), writer, speed={"record": 100}))
    wait_until(lambda: topic.committed() == [0], "the first commit")
    process.kill()
    assert topic.committed() == [0]
    rowferry.run(job(topic.reader(readType="text"), writer))
    assert topic.committed() == [1000]
    assert [path.read_text() for path in (tmp_path / "out").glob("f*")] == ["".join(numbers(0, 1000))]


def test_malformed_messages_are_rejected_with_their_place(rowferry, kafka):
    def listed(*values):
        return json.dumps([{"columnValue": value} for value in values])

    topic = kafka.topic(2)
    good = listed(1, "2.50", "86400000", "TRUE")
    topic.send([good, "{oops", listed(1), listed("1.5", 1, 1, True), b"\xff", None, listed(*[None] * 4)], partition=1)
    reader = topic.reader(columnType=["long", "Double", "DATE", "BOOLEAN"], writeType="json", pollTimeoutMs=2000)
    result = rowferry.run(job(reader, stream_writer()), expect=3)
    assert result.lines == ["1\t2.50\t1970-01-02 08:00:00\ttrue", "null\tnull\tnull\tnull"]
    assert result.counts == {"read": 7, "written": 2, "rejected": 4, "filtered": 1}
    assert [r["position"] for r in result.rejects] == [
        {"source": f"{topic.name} partition 1", "offset": offset} for offset in (1, 2, 3, 4)
    ]
    assert result.rejects[0]["values"][0] == "{oops" and topic.committed() == [0, 7]


def test_text_keeps_empty_fields_and_backslashes(rowferry, kafka, sqlite):
    topic = kafka.topic()
    topic.send(["odd\n", "a.\\x41.\n", "null..c"])
    sqlite.execute("CREATE TABLE t (a TEXT, b TEXT, c TEXT)")
    result = rowferry.run(job(topic.reader(readType="text", fieldDelimiter="\\."), sqlite.writer("t")), expect=3)
    assert sqlite.query("SELECT * FROM t") == [("a", "\\x41", ""), (None, "", "c")]
    assert [r["position"]["offset"] for r in result.rejects] == [0]


def test_addax_reads_members_by_name(rowferry, kafka):
    topic = kafka.topic()
    topic.send(['{"a":1,"b":null}', '{"b":[1,2],"a":12345678901234567890.50}', '{"a":"x"}', '{"a":4,"b":true}'])

    def read(expect=0, **parameters):
        reader = step("kafkareader", brokerList=kafka.address, topic=topic.name, **parameters)
        return rowferry.run(job(reader, stream_writer()), expect=expect).lines

    assert read(column=["*"]) == ["1\tnull", "12345678901234567890.50\t[1,2]", "x\tnull", "4\ttrue"]
    assert read(column=["b"], missingKeyValue="\\N", maxMessageNumber=3) == ["null", "[1,2]", "\\N"]
    assert read(column=["b"], expect=3) == ["null", "[1,2]", "true"]


def test_deleted_unread_messages_stop_the_job(rowferry, kafka):
    topic = kafka.topic()
    topic.send(numbers(0, 10))
    assert printed(rowferry, topic, maxMessageNumber=2) == ["0", "1"]
    for future in kafka.admin.delete_records([TopicPartition(topic.name, 0, 8)]).values():
        future.result()
    result = rowferry.run(job(topic.reader(readType="text"), stream_writer()), expect=1)
    assert "go on at offset 2, but unread messages were deleted up to offset 8" in result.stderr
    assert printed(rowferry, topic, properties={"auto.offset.reset": "earliest"}) == ["8", "9"]


def test_a_group_with_a_live_member_stops_the_job_before_any_row(rowferry, kafka):
    topic = kafka.topic()
    topic.send(["x"])
    member, joined = kafka.consumer(topic.group), threading.Event()
    member.subscribe([topic.name], on_assign=lambda *_: joined.set())
    wait_until(lambda: (member.poll(0.05), joined.is_set())[1], "the join")
    result = rowferry.run(job(topic.reader(readType="text"), stream_writer()), expect=1)
    member.close()
    assert "another consumer is in this group" in result.stderr and result.lines == []
