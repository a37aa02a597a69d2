"""Fixtures for the end-to-end tests. A server starts when the first test needs it, and a missing one is a failure."""

import contextlib
import zlib

import pytest

import local_kafka
import local_servers

pytest.register_assert_rewrite("harness")

from harness import databases, paths  # noqa: E402
from harness.proxy import Proxy  # noqa: E402
from harness.runner import Rowferry  # noqa: E402
from streams.topics import Broker  # noqa: E402

SERVER_KINDS = ("mariadb", "mysql8", "postgresql")
DATABASE_KINDS = (*SERVER_KINDS, "sqlite")
# Names of fixtures and parameters. `make test` leaves out the tests that need Java or a program from conda-forge.
NEED_EXTRAS = {"java", "kafka_server", "mysql8", "mysql8_server", "python2", "spark_servers"}
STORES_THAT_NEED_EXTRAS = {"hdfs", "https", "pair", "s3", "secured"}
NEED_SERVERS = {"browser", "mariadb", "mariadb_server", "postgresql", "postgresql_server", "storage_servers"}


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests marked long")
    parser.addoption("--sample", action="store_true", help="run each test with one of its sets of parameters")


def sample(items):
    """The choice is fixed by the test's name, so that different tests take different databases."""
    variants = {}
    for item in items:
        variants.setdefault((item.path.name, item.originalname), []).append(item)
    chosen = {group[zlib.crc32(name.encode()) % len(group)] for (_, name), group in variants.items()}
    return [item for item in items if item in chosen]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A test needs servers if a fixture does, or if a parameter names one for getfixturevalue or open_database."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        words = {w for p in parameters for w in (p if isinstance(p, tuple) else [p]) if isinstance(w, str)}
        names = {*item.fixturenames, *words}
        if names & NEED_EXTRAS or ("place" in names and words & STORES_THAT_NEED_EXTRAS):
            item.add_marker(pytest.mark.extra)
        if names & NEED_SERVERS or item.get_closest_marker("extra"):
            item.add_marker(pytest.mark.servers)
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]
    if config.getoption("--sample"):
        items[:] = sample(items)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    local_servers.extras_allowed = any(item.get_closest_marker(name) for name in ("extra", "long"))


@pytest.fixture
def rowferry(tmp_path, tmp_path_factory):
    assert paths.BINARY.exists(), f"{paths.BINARY} is not built; run make dev, or set ROWFERRY"
    with contextlib.closing(Rowferry(tmp_path, tmp_path_factory.mktemp("runs"))) as runner:
        yield runner


def serve(server):
    yield server.start()
    server.stop()


@pytest.fixture(scope="session")
def mariadb_server():
    yield from serve(local_servers.MariaDb())


@pytest.fixture(scope="session")
def mysql8_server():
    yield from serve(local_servers.MySql8())


@pytest.fixture(scope="session")
def postgresql_server():
    yield from serve(local_servers.PostgreSql())


@pytest.fixture(scope="session")
def kafka_server():
    yield from serve(local_kafka.Kafka())


@pytest.fixture
def kafka(kafka_server):
    return Broker(kafka_server)


@pytest.fixture(scope="session")
def python2():
    path = local_servers.cache_folder() / "python2" / "bin" / "python2.7"
    assert path.exists(), f"{path} is not installed; {local_servers.INSTALL_HINT}"
    return path


@pytest.fixture
def open_database(request, tmp_path_factory):
    """open_database("postgresql") gives a new empty database of that kind. With odbc=True, jobs reach it so."""
    with contextlib.ExitStack() as cleanup:

        def open_one(kind, odbc=False):
            place = tmp_path_factory.mktemp("sqlite") if kind == "sqlite" else request.getfixturevalue(f"{kind}_server")
            return cleanup.enter_context(contextlib.closing(databases.CLASSES[kind][odbc](place)))

        yield open_one


@pytest.fixture
def mariadb(mariadb_server, open_database):
    return open_database("mariadb")


@pytest.fixture
def mysql8(mysql8_server, open_database):
    return open_database("mysql8")


@pytest.fixture
def postgresql(postgresql_server, open_database):
    return open_database("postgresql")


@pytest.fixture
def sqlite(open_database):
    return open_database("sqlite")


@pytest.fixture(params=DATABASE_KINDS)
def database(request, open_database):
    """Each kind in turn. For fewer: @pytest.mark.parametrize("database", ["mariadb", "mysql8"], indirect=True)."""
    return open_database(request.param)


@pytest.fixture
def proxy():
    """proxy(database) or proxy(port) gives a Proxy; use database.url_with(port=that.port)."""
    with contextlib.ExitStack() as cleanup:
        yield lambda to: cleanup.enter_context(contextlib.closing(Proxy(to if isinstance(to, int) else to.server.port)))
