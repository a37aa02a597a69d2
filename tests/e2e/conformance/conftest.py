import pytest

from .support import set_local_infile


@pytest.fixture
def open_database(open_database):
    """MySQL 8 forbids its bulk loader by default. Here it is allowed, so that the fast path is the one under test."""
    opened = []

    def open_one(kind):
        opened.append(open_database(kind))
        if opened[-1].dialect == "mysql":
            set_local_infile(opened[-1], True)
        return opened[-1]

    yield open_one
    for database in opened:
        if database.dialect == "mysql":
            set_local_infile(database, database.kind == "mariadb")
