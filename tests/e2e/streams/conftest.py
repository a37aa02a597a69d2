import pytest

import local_kafka

from .topics import Broker


@pytest.fixture(scope="session")
def kafka_server():
    server = local_kafka.Kafka().start()
    yield server
    server.stop()


@pytest.fixture
def kafka(kafka_server):
    return Broker(kafka_server)
