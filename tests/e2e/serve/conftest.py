import contextlib

import pytest

import local_servers

from .support import Recorder


@pytest.fixture
def admin():
    with contextlib.closing(Recorder()) as recorder:
        yield recorder


@pytest.fixture
def jobs(rowferry):
    """jobs(name=document, ...) writes files into the jobs folder."""
    return lambda **documents: [rowferry.write_job(each, f"jobs/{name}.json") for name, each in documents.items()]


@pytest.fixture(scope="session")
def java():
    """The start of a command line that has one version of XXL-JOB on its class path."""

    def command(version):
        folder = local_servers.cache_folder() / f"xxl-{version}" / "lib"
        assert folder.exists(), f"{folder} is not installed; run 'scripts/install extra xxl'"
        return [
            local_servers.find_program("java"),
            "-XX:TieredStopAtLevel=1",
            "-Dfile.encoding=UTF-8",
            "-cp",
            f"{folder}/*",
        ]

    return command
