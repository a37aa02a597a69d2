"""Topics on the test broker, written and read by another client than the one under test."""

import itertools

import confluent_kafka as client
from confluent_kafka.admin import NewPartitions, NewTopic

from harness import step, wait_until

_numbers = itertools.count(1)


class Broker:
    def __init__(self, server):
        self.server = server
        self.address = server.address()
        self.admin = server.connect_as_admin()
        self.settings = {"bootstrap.servers": self.address, "log_level": 0}

    def topic(self, partitions=1, create=True, name=None, **settings):
        """A new topic. Keywords are its settings, with _ for each dot."""
        topic = Topic(self, name or f"topic{next(_numbers)}")
        if create:
            config = {key.replace("_", "."): str(value) for key, value in settings.items()}
            self.admin.create_topics([NewTopic(topic.name, partitions, 1, config=config)])[topic.name].result()
            wait_until(lambda: topic.partitions == partitions, "the topic")
        return topic

    def producer(self, **settings):
        return client.Producer({**self.settings, "retry.backoff.ms": 10, "max.in.flight": 1, **settings})

    def consumer(self, group, **settings):
        fixed = {"enable.auto.commit": False, "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        return client.Consumer({**self.settings, "group.id": group, **fixed, **settings})


class Topic:
    def __init__(self, broker, name):
        self.broker, self.name, self.group = broker, name, f"group-{name}"
        self._producer = None

    @property
    def partitions(self):
        return len(self.broker.admin.list_topics(self.name, timeout=30).topics[self.name].partitions)

    def remake(self):
        partitions, admin = self.partitions, self.broker.admin
        admin.delete_topics([self.name])[self.name].result()
        wait_until(lambda: self.name not in admin.list_topics(timeout=30).topics, "the topic to go")
        admin.create_topics([NewTopic(self.name, partitions, 1)])[self.name].result()
        self._producer = None
        wait_until(lambda: self.partitions == partitions, "the new topic")

    def grow(self, partitions):
        self.broker.admin.create_partitions([NewPartitions(self.name, partitions)])[self.name].result()
        self._producer = None
        wait_until(lambda: self.partitions == partitions, "the new partitions")

    def send(self, messages, partition=0):
        """A message is a value, or (key, value)."""
        if self._producer is None:
            self._producer = self.broker.producer()
        failures = []
        for message in messages:
            key, value = message if isinstance(message, tuple) else (None, message)
            while True:
                try:
                    self._producer.produce(self.name, value, key, partition, lambda e, _: e and failures.append(e))
                    break
                except BufferError:
                    self._producer.poll(0.1)
        assert self._producer.flush(60) == 0 and not failures, failures

    def messages(self):
        consumer = self.broker.consumer("inspection")
        open_partitions = set(range(self.partitions))
        consumer.assign([client.TopicPartition(self.name, p, client.OFFSET_BEGINNING) for p in open_partitions])
        found = []
        while open_partitions:
            message = consumer.poll(30)
            assert message is not None
            if message.error():
                assert message.error().code() == client.KafkaError._PARTITION_EOF, message.error()
                open_partitions.discard(message.partition())
            else:
                found.append(message)
        consumer.close()
        return found

    def values(self):
        return [message.value() for message in self.messages()]

    def committed(self):
        """The group's offset in each partition; None where it has none."""
        consumer = self.broker.consumer(self.group)
        answers = consumer.committed([client.TopicPartition(self.name, p) for p in range(self.partitions)], 30)
        consumer.close()
        return [answer.offset if answer.offset >= 0 else None for answer in answers]

    def _step(self, name, **parameters):
        return step(name, **{"bootstrapServers": self.broker.address, "topic": self.name, **parameters})

    def reader(self, **parameters):
        return self._step("kafkareader", **{"groupId": self.group, **parameters})

    def writer(self, **parameters):
        return self._step("kafkawriter", **parameters)

    def changes(self, **parameters):
        return self._step("cdcreader", **{"groupId": self.group, **parameters})
