"""A real Kafka broker on loopback, for the tests and the benchmark."""

import time
from collections.abc import Sequence
from typing import Any

from confluent_kafka.admin import AdminClient

from local_servers import HOST, INSTALL_HINT, USER, Command, Server, cache_folder, find_program, free_port

# The quote and the space break a client that pastes the password into a JAAS line.
PASSWORD = 's3cret "Passw0rd'
PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")


class Kafka(Server):
    """One node, with a listener for each of PROTOCOLS. `user` logs in by PLAIN and by both kinds of SCRAM."""

    kind = "kafka"
    password = PASSWORD
    test_settings: Sequence[str] = ("log.cleaner.backoff.ms=200", "log.cleaner.dedupe.buffer.size=2000000")

    def __init__(self, settings: Sequence[str] | None = None, detached: bool = False) -> None:
        super().__init__(settings, detached)
        self.jars = cache_folder() / "kafka" / "lib"
        if not self.jars.exists():
            raise RuntimeError(f"{self.jars} is not installed; {INSTALL_HINT}")
        self.ports: dict[str, int] = {}

    def address(self, protocol: str = "PLAINTEXT") -> str:
        return f"{HOST}:{self.ports[protocol]}"

    def java(self, *arguments: Any) -> Command:
        """A command line that has Kafka's classes."""
        quick_start = ["-XX:TieredStopAtLevel=1"] if self.settings else []
        return [find_program("java"), "-Xmx512m", "-XX:+UseSerialGC", *quick_start, "-cp", self.jars / "*", *arguments]

    def _configure(self) -> None:
        self.ports = {name: free_port() for name in (*PROTOCOLS, "CONTROLLER")}
        self.port = self.ports["PLAINTEXT"]
        (self.folder / "both.pem").write_text(self.key.read_text() + self.certificate.read_text())
        security = "org.apache.kafka.common.security"
        quoted = PASSWORD.replace('"', '\\"')
        (self.folder / "jaas").write_text(
            f'KafkaServer {{ {security}.plain.PlainLoginModule required user_{USER}="{quoted}";'
            f" {security}.scram.ScramLoginModule required; }};"
        )
        lines = [
            "process.roles=broker,controller",
            "node.id=1",
            f"controller.quorum.voters=1@{self.address('CONTROLLER')}",
            "controller.listener.names=CONTROLLER",
            "listeners=" + ",".join(f"{name}://{self.address(name)}" for name in self.ports),
            "listener.security.protocol.map=CONTROLLER:PLAINTEXT," + ",".join(f"{name}:{name}" for name in PROTOCOLS),
            f"log.dirs={self.folder}/data",
            "auto.create.topics.enable=false",
            "offsets.topic.num.partitions=1",
            "offsets.topic.replication.factor=1",
            "transaction.state.log.num.partitions=1",
            "transaction.state.log.replication.factor=1",
            "transaction.state.log.min.isr=1",
            "group.initial.rebalance.delay.ms=0",
            "broker.heartbeat.interval.ms=200",
            "broker.session.timeout.ms=3000",
            "ssl.keystore.type=PEM",
            f"ssl.keystore.location={self.folder}/both.pem",
            "sasl.enabled.mechanisms=PLAIN," + ",".join(SCRAM),
            *self.settings,
        ]
        (self.folder / "kafka.conf").write_text("\n".join(lines) + "\n")

    def initialise_command(self) -> Command:
        self._configure()
        users = [word for kind in SCRAM for word in ("-S", f"{kind}=[name={USER},password={PASSWORD}]")]
        return self.java(
            "kafka.tools.StorageTool", "format", "-t", "AAAAAAAAQACAAAAAAAAAAQ", "-c", "kafka.conf", *users
        )

    def serve_command(self) -> Command:
        return self.java("-Djava.security.auth.login.config=jaas", "kafka.Kafka", self.folder / "kafka.conf")

    def connect_as_admin(self, database: str | None = None, **options: Any) -> Any:
        return AdminClient({"bootstrap.servers": f"{HOST}:{self.port}", "log_level": 0, **options})

    def set_up(self) -> None:
        """The user was made with the storage."""

    def _serve(self) -> bool:
        starts = self.log.count("Kafka Server started")
        self.process = self._spawn(self.serve_command())
        deadline = time.monotonic() + 120
        while self.process.poll() is None:
            if self.log.count("Kafka Server started") > starts:
                return True
            if time.monotonic() > deadline:
                raise RuntimeError(f"Kafka does not start:\n{self.log[-5000:]}")
            time.sleep(0.05)
        return False

    def _listen(self) -> bool:
        self._configure()
        return self._serve()
