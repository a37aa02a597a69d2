"""Real database servers on loopback, each in a folder of its own, for the tests and the benchmark."""

import abc
import contextlib
import errno
import os
import pwd
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import psycopg
import pymysql

HOST = "127.0.0.1"
USER = "ferry"
PASSWORD = "s3cret-Passw0rd"
Command = list[str | Path | int]
INSTALL_HINT = "run 'scripts/install servers extra', or 'make test-quick' for the tests that need no server"
# The tests switch it off for each one that `make test` runs, so that none comes to need Java or micromamba unseen.
extras_allowed = True


def cache_folder() -> Path:
    """Holds what comes from conda-forge and Maven Central."""
    if not extras_allowed:
        raise RuntimeError("this test needs more than Debian's packages and PyPI, so mark it `extra`")
    return Path(subprocess.check_output([Path(__file__).with_name("cache-dir")], text=True).strip())


def claim_port(port: int) -> bool:
    """Keeps a port from other callers while this process lives, since a server may bind it only seconds later."""
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0rowferry-test-port-{port}")
        with socket.socket() as probe:
            probe.bind((HOST, port))
    except OSError as error:
        claim.close()
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    claim.detach()
    return True


def free_port() -> int:
    """Below the range that the kernel hands to clients."""
    while not claim_port(port := random.SystemRandom().randrange(20000, 32768)):
        pass
    return port


def find_program(name: str, *folders: Path) -> str:
    path = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"]))
    if not path:
        raise RuntimeError(f"{name} is not installed; {INSTALL_HINT}")
    return path


def make_certificate(folder: Path) -> tuple[Path, Path]:
    """Self-signed, for 127.0.0.1 and localhost. Returns the paths of the certificate and its key."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost", "-addext"]
    names = f"subjectAltName=IP:{HOST},DNS:localhost"
    subprocess.run([*request, names, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key


class Server(abc.ABC):
    """`user` and `password` log in with every privilege. `certificate` verifies the server's TLS.

    Tests get `settings` that trade durability for speed. With `detached` the server outlives this process.
    """

    kind = ""
    host, user, password = HOST, USER, PASSWORD
    test_settings: Sequence[str] = ()
    stop_signal = signal.SIGKILL  # The data is thrown away.
    shutdown_signal = signal.SIGTERM
    account: pwd.struct_passwd | None = None  # To run as.
    zone = "UTC"
    folder: Path
    port: int

    def __init__(self, settings: Sequence[str] | None = None, detached: bool = False) -> None:
        self.settings = list(self.test_settings if settings is None else settings)
        self.detached = detached
        self.process: subprocess.Popen[bytes] | None = None

    @abc.abstractmethod
    def initialise_command(self) -> Command: ...

    @abc.abstractmethod
    def serve_command(self) -> Command: ...

    @abc.abstractmethod
    def connect_as_admin(self, database: str | None = None, **options: Any) -> Any:
        """Through the server's own socket, so it can never be another run's server."""

    @abc.abstractmethod
    def set_up(self) -> None: ...

    def start(self) -> Self:
        # Not under pytest's folder, which another account cannot enter, and whose path is long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix=f"rowferry-{self.kind}-"))
        try:
            self.certificate, self.key = make_certificate(self.folder)
            if self.account:
                for path in (self.folder, self.certificate, self.key):
                    os.chown(path, self.account.pw_uid, self.account.pw_gid)
            if self._spawn(self.initialise_command()).wait() != 0:
                raise RuntimeError(f"cannot initialise {self.kind}:\n{self.log}")
            # Another run may take the port between our look and the server's bind.
            if not any(self._listen() for _ in range(3)):
                raise RuntimeError(f"cannot start {self.kind}:\n{self.log}")
            self.set_up()
        except BaseException:
            self.stop()
            raise
        return self

    @property
    def log(self) -> str:
        return (self.folder / "server.log").read_text(errors="replace")

    def _spawn(self, command: Command) -> subprocess.Popen[bytes]:
        """setpriv makes the kernel stop the server if this process is killed."""
        prefix = ["setpriv"] if self.detached else ["setpriv", "--pdeathsig", self.stop_signal.name]
        if self.account:
            prefix += [f"--reuid={self.account.pw_uid}", f"--regid={self.account.pw_gid}", "--clear-groups"]
        with open(self.folder / "server.log", "ab") as log:
            return subprocess.Popen(
                [*prefix, *map(str, command)],
                cwd=self.folder,
                env={**os.environ, "TZ": self.zone},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _listen(self) -> bool:
        self.port = free_port()
        return self._serve()

    def _serve(self) -> bool:
        self.process = self._spawn(self.serve_command())
        deadline = time.monotonic() + 120
        while self.process.poll() is None:
            with contextlib.suppress(pymysql.OperationalError, psycopg.OperationalError):
                self.connect_as_admin().close()
                return True
            if time.monotonic() > deadline:
                raise RuntimeError(f"{self.kind} does not answer:\n{self.log}")
            time.sleep(0.05)
        return False

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        """Shuts the server down in good order, and afterwards starts it with the same port and data."""
        assert self.process
        self.process.send_signal(self.shutdown_signal)
        self.process.wait()
        try:
            yield
        finally:
            if not self._serve():
                raise RuntimeError(f"cannot start {self.kind} again:\n{self.log[-5000:]}")

    def stop(self) -> None:
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def admin(self, *statements: str) -> list[Any]:
        """Runs statements as the superuser, and returns the rows of the last."""
        with contextlib.closing(self.connect_as_admin()) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []


class MySqlFamily(Server):
    test_settings: Sequence[str] = (
        "--innodb-flush-log-at-trx-commit=0",
        "--innodb-doublewrite=0",
        "--performance-schema=OFF",
    )

    def common_options(self) -> list[str]:
        as_root = ["--user=root"] if os.geteuid() == 0 else []
        return ["--no-defaults", *as_root, f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"]

    def serve_options(self) -> list[str]:
        return [
            *self.common_options(),
            f"--socket={self.folder}/socket",
            f"--bind-address={HOST}",
            f"--port={self.port}",
            "--character-set-server=utf8mb4",
            "--max-allowed-packet=256M",
            "--max-connections=500",
            *self.settings,
        ]

    def tls_options(self) -> list[str]:
        return [f"--ssl-cert={self.certificate}", f"--ssl-key={self.key}"]

    def connect_as_admin(self, database: str | None = None, **options: Any) -> Any:
        options = {"autocommit": True, "charset": "utf8mb4", "ssl_disabled": True, **options}
        return pymysql.connect(unix_socket=f"{self.folder}/socket", user="root", database=database, **options)

    def set_up(self) -> None:
        self.admin(f"CREATE USER {USER} IDENTIFIED BY '{PASSWORD}'", f"GRANT ALL ON *.* TO {USER} WITH GRANT OPTION")


class MariaDb(MySqlFamily):
    """In Asia/Shanghai and without TLS, as most DataX users run it."""

    kind = "mariadb"
    zone = "Asia/Shanghai"

    def initialise_command(self) -> Command:
        options = ["--skip-test-db", "--auth-root-authentication-method=normal", "--skip-name-resolve"]
        return [find_program("mariadb-install-db"), *self.common_options(), *options]

    def serve_command(self) -> Command:
        return [find_program("mariadbd"), *self.serve_options()]


class MySql8(MySqlFamily):
    """In UTC, with TLS, caching_sha2_password, and local_infile off."""

    kind = "mysql8"
    test_settings = (*MySqlFamily.test_settings, "--skip-log-bin")

    def __init__(self, settings: Sequence[str] | None = None, detached: bool = False) -> None:
        super().__init__(settings, detached)
        self.program = cache_folder() / "mysql8" / "bin" / "mysqld"
        if not self.program.exists():
            raise RuntimeError(f"{self.program} is not installed; {INSTALL_HINT}")

    def initialise_command(self) -> Command:
        return [self.program, *self.common_options(), "--initialize-insecure", *self.tls_options(), *self.settings]

    def serve_command(self) -> Command:
        return [self.program, *self.serve_options(), *self.tls_options(), "--mysqlx=OFF"]


class PostgreSql(Server):
    """In UTC, with TLS offered and SCRAM passwords."""

    kind = "postgresql"
    test_settings = ("fsync=off", "synchronous_commit=off", "full_page_writes=off", "max_connections=300")
    shutdown_signal = signal.SIGINT  # It does not wait for its clients.
    stop_signal = signal.SIGQUIT  # Immediate, and it takes its children and its shared memory with it.

    def __init__(self, settings: Sequence[str] | None = None, detached: bool = False) -> None:
        super().__init__(settings, detached)
        if os.geteuid() == 0:  # It refuses to run as root.
            self.account = pwd.getpwnam("nobody")

    @staticmethod
    def program(name: str) -> str:
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
        return find_program(name, *versions)

    def initialise_command(self) -> Command:
        options = ["--auth-local=trust", "--auth-host=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8"]
        return [self.program("initdb"), "--username=postgres", "--no-sync", *options, self.folder / "data"]

    def serve_command(self) -> Command:
        tls = ["ssl=on", f"ssl_cert_file={self.certificate}", f"ssl_key_file={self.key}"]
        options = [f"--{setting}" for setting in [*tls, *self.settings]]
        place: Command = ["-D", self.folder / "data", "-h", HOST, "-p", self.port, "-k", self.folder]
        return [self.program("postgres"), *place, *options]

    def connect_as_admin(self, database: str | None = None, **options: Any) -> Any:
        database = database or "postgres"
        options = {"autocommit": True, **options}
        return psycopg.connect(host=str(self.folder), port=self.port, user="postgres", dbname=database, **options)

    def set_up(self) -> None:
        self.admin(f"CREATE USER {USER} SUPERUSER PASSWORD '{PASSWORD}'")
