"""The pieces of work that involve Kafka, beside kcat and beside one statement for each change."""

import contextlib
import functools
import json
import random
import shlex
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from confluent_kafka import KafkaException
from confluent_kafka.cimpl import NewTopic

import orders
from lab import ENVIRONMENT, FOLDER, Lab, checksum
from local_servers import HOST, PASSWORD, USER, Server, find_program
from works import OUTPUT, TARGET, Setup, Step, Work, check_output, empty_output, table_reader, url

MEMORY_TARGET = 128_000_000
TEXT = {"fieldDelimiter": "\t", "nullFormat": "\\N"}


def kcat(broker: Server, topic: str, *more: str) -> list[str]:
    return [find_program("kcat"), "-b", f"{HOST}:{broker.port}", "-t", topic, *more]


def produce(broker: Server, topic: str, lines: Path) -> list[str]:
    return kcat(broker, topic, "-P", "-X", "enable.idempotence=true", "-l", str(lines))


def consume(broker: Server, topic: str, layout: str) -> list[str]:
    words = kcat(broker, topic, "-C", "-e", "-q", "-X", "fetch.wait.max.ms=10", "-f", layout)
    return ["sh", "-c", f"{shlex.join(words)} >{OUTPUT}/orders && sync {OUTPUT}/orders"]


def new_topic(broker: Server, topic: str, partitions: int = 2) -> None:
    admin = broker.connect_as_admin()
    with contextlib.suppress(KafkaException):  # It does not exist yet.
        admin.delete_topics([topic])[topic].result()
    admin.create_topics([NewTopic(topic, partitions, 1)])[topic].result()
    while len(admin.list_topics(topic, timeout=30).topics[topic].partitions) != partitions:
        time.sleep(0.05)


def kafka_step(broker: Server, name: str, topic: str, **more: Any) -> Step:
    return {"name": name, "parameter": {"bootstrapServers": f"{HOST}:{broker.port}", "topic": topic, **more}}


def text_file(lab: Lab, rows: int) -> Path:
    path = FOLDER / f"orders_{rows}.tsv"
    if not path.exists():
        subprocess.run(lab.bare_loop("mariadb", rows, "file", f"{path}."), env=ENVIRONMENT, check=True)
        subprocess.run(f"cat {path}.? >{path}.new && rm {path}.? && mv {path}.new {path}", shell=True, check=True)
    return path


def check_topic(broker: Server, topic: str, layout: str) -> orders.Checksum:
    empty_output()
    subprocess.run(consume(broker, topic, layout), check=True)
    return check_output("\t", "\\N")


def mysql_to_kafka(lab: Lab, rows: int) -> Setup:
    """Our messages end in a line feed, and kcat's do not."""
    broker, (table, expected) = lab.server("kafka"), lab.source("mariadb", rows)
    return Setup(
        table_reader(lab.server("mariadb"), table),
        kafka_step(broker, "kafkawriter", "written", **TEXT),
        produce(broker, "written", text_file(lab, rows)),
        expected,
        functools.partial(new_topic, broker, "written"),
        functools.partial(check_topic, broker, "written", "%s"),
        functools.partial(check_topic, broker, "written", "%s\\n"),
    )


def kafka_to_file(lab: Lab, rows: int) -> Setup:
    broker = lab.server("kafka")
    new_topic(broker, "orders")
    subprocess.run(produce(broker, "orders", text_file(lab, rows)), check=True)
    place = {"path": str(OUTPUT), "fileName": "orders", "writeMode": "truncate"}
    return Setup(
        kafka_step(broker, "kafkareader", "orders", readType="text", **TEXT),
        {"name": "txtfilewriter", "parameter": {**place, **TEXT}},
        consume(broker, "orders", "%s\\n"),
        lab.source("mariadb", rows)[1],
        empty_output,
        functools.partial(check_output, "\t", "\\N"),
    )


def random_changes(count: int, keys: int) -> Iterator[tuple[str, str]]:
    """Each as a GoldenGate message and as a statement. Updates carry only the key and what they change."""
    pick, alive = random.Random(1), list(range(1, keys + 1))
    for number in range(count):
        kind, place = pick.choice("UUUUUUUUID"), pick.randrange(len(alive))
        when = f"2026-01-01 {number // 3600 % 24:02}:{number // 60 % 60:02}:{number % 60:02}"
        row: dict[str, Any] = {
            "status": pick.choice(["paid", "shipped"]),
            "amount": pick.randrange(10**6) / 100,
            "updated_at": when,
        }
        key = keys + 1 + number if kind == "I" else alive[place]
        if kind == "I":
            alive.append(key)
            row |= {"customer_id": place, "order_no": f"{key:032x}", "quantity": 1, "score": 1.5, "note": "new"}
            row |= {"dt": when[:10], "created_at": when}
        elif kind == "D":
            alive[place] = alive[-1]
            alive.pop()
        settings = ", ".join(f"{name} = {value!r}" for name, value in row.items())
        statements = {
            "I": f"INSERT INTO {TARGET} SET id = {key}, {settings} ON DUPLICATE KEY UPDATE {settings};",
            "U": f"UPDATE {TARGET} SET {settings} WHERE id = {key};",
            "D": f"DELETE FROM {TARGET} WHERE id = {key};",
        }
        image = {"before": {"id": key}} if kind == "D" else {"after": {"id": key, **row}}
        head = {"table": "SHOP.TARGET", "op_type": kind, "op_ts": f"{when}.000000", "pos": f"{number:020}"}
        yield json.dumps({**head, **image}, separators=(",", ":")), statements[kind]


def apply_changes(lab: Lab, rows: int) -> Setup:
    """Half as many changes as the table has rows. The statements themselves give the expected result."""
    broker, server, (source, _) = lab.server("kafka"), lab.server("mariadb"), lab.source("mariadb", rows)
    messages, script = FOLDER / "changes.jsonl", FOLDER / "changes.sql"
    with open(messages, "w") as as_messages, open(script, "w") as as_statements:
        for message, statement in random_changes(rows // 2, rows):
            print(message, file=as_messages)
            print(statement, file=as_statements)
    new_topic(broker, "changes", partitions=1)
    subprocess.run(produce(broker, "changes", messages), check=True)
    client = [find_program("mariadb"), "--no-defaults", "-h", HOST, "-P", str(server.port), "-u", USER, "-e"]

    def refill() -> None:
        drop = f"DROP TABLE IF EXISTS {TARGET}, bench.rowferry_state"
        server.admin(drop, orders.create("mysql", TARGET), f"INSERT INTO {TARGET} SELECT * FROM {source}")

    refill()
    subprocess.run([*client, f"BEGIN; source {script}; COMMIT"], env=ENVIRONMENT, check=True)
    login = {"username": USER, "password": PASSWORD, "connection": [{"jdbcUrl": url(server)}]}
    return Setup(
        kafka_step(broker, "cdcreader", "changes", groupId="bench"),
        {"name": "mysqlwriter", "parameter": login},
        [*client, f"source {script}"],
        checksum(server, TARGET),
        refill,
        functools.partial(checksum, server, TARGET),
    )


WORKS = [
    Work("mysql-kafka", "MySQL to Kafka", "kcat", 1.3, mysql_to_kafka, None, MEMORY_TARGET),
    Work("kafka-file", "Kafka to a file", "kcat", 1.1, kafka_to_file, None, MEMORY_TARGET),
    Work("changes", "Apply changes to MySQL", "one by one", 0.1, apply_changes, None, MEMORY_TARGET),
]
