"""Each server starts once, on the worker that runs its group of tests."""

import contextlib

import pytest

import storage_servers as servers

from . import places

KINDS = ("local", "hdfs", "s3", "sftp", "ftp", "ftps")


def on(*kinds):
    """Runs a test with `place` on each of these stores."""
    values = [pytest.param(kind, marks=pytest.mark.xdist_group(f"storage-{kind}")) for kind in kinds]
    return pytest.mark.parametrize("place", values, indirect=True)


@pytest.fixture(scope="session")
def storage_servers():
    """storage_servers("s3") gives that server."""
    started = {}
    makers = {
        "s3": servers.Minio,
        "sftp": servers.Sshd,
        "hdfs": servers.Hdfs,
        "kdc": servers.Kdc,
        "secured": lambda: servers.Hdfs(get("kdc")),
        "pair": lambda: servers.Hdfs(two_namenodes=True),
        "https": lambda: servers.Hdfs(tls=True),
        "sftp-old": lambda: servers.Sshd(old=True),
        "ftp": lambda: servers.PythonServer("ftp"),
        "ftp-gbk": lambda: servers.PythonServer("ftp-gbk"),
        "ftps": lambda: servers.PythonServer("ftps"),
        "ftps-implicit": lambda: servers.PythonServer("ftps-implicit"),
        "sftp-password": lambda: servers.PythonServer("sftp"),
    }

    def get(kind):
        if kind not in started:
            started[kind] = makers[kind]().start()
        return started[kind]

    yield get
    for server in started.values():
        server.stop()


@pytest.fixture
def place(request, storage_servers, tmp_path):
    kind = request.param
    if kind == "local":
        return places.LocalPlace(tmp_path / "store")
    server = storage_servers(kind)
    if isinstance(server, servers.Sshd):
        return places.SftpPlace(server, tmp_path / "store")
    if kind == "s3":
        return places.S3Place(server)
    return places.HdfsPlace(server) if isinstance(server, servers.Hdfs) else places.FtpPlace(server)


@pytest.fixture
def proxies(place):
    """The proxies of `place`: for commands, and for data."""
    with contextlib.ExitStack() as stack:
        yield place.through_proxy(lambda proxy: stack.enter_context(contextlib.closing(proxy)))
