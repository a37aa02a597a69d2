import pytest

from storage.conftest import storage_servers  # noqa: F401

from .targets import TARGETS, VARIANTS

ALL = TARGETS | VARIANTS


def each_target(ability=None, without=None, quick=False):
    """Runs a test on the targets that declare `ability`, or lack `without`. `quick` keeps the variants in every run."""
    chosen = []
    for name, (kind, *_) in ALL.items():
        server = name.split("-")[0]
        marks = [pytest.mark.long] if name in VARIANTS and not quick else []
        marks += [pytest.mark.servers] if server not in ("local", "sqlite") else []
        if server in ("hdfs", "s3", "kafka", "mysql8"):
            marks += [pytest.mark.extra, pytest.mark.xdist_group(f"contract-{server}")]
        if (ability is None or ability in kind.abilities) and without not in kind.abilities:
            chosen.append(pytest.param(name, marks=marks))
    return pytest.mark.parametrize("target", chosen, indirect=True)


@pytest.fixture
def target(request):
    kind, *arguments = ALL[request.param]
    return kind(request, *arguments)
