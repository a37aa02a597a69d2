"""`copy` into the empty schemas of Sakila and Chinook, whose foreign keys stay in force."""

import pytest

from copying.support import address, copy
from verify.support import verify

from .samples import load_chinook, load_sakila
from .support import foreign_keys, migrate


@pytest.mark.parametrize(
    ("load", "first", "second"),
    [
        (load_chinook, "mariadb", "postgresql"),
        pytest.param(load_chinook, "postgresql", "mariadb", marks=pytest.mark.long),
        pytest.param(load_sakila, "mariadb", "postgresql", marks=pytest.mark.long),
    ],
)
def test_every_mode_fills_the_schema(rowferry, open_database, load, first, second):
    source, target = open_database(first), open_database(second)
    load(source)
    migrate(rowferry, source, target, "--schema-only", expect=None)
    keys = foreign_keys(target)
    assert len(keys) == (11 if load is load_chinook else 22)
    for mode in ((), ("--mode", "upsert"), ("--mode", "replace")):
        counts = copy(rowferry, source, target, *mode).counts
        assert counts["written"] == counts["read"] >= 15607
        verify(rowferry, (address(source), address(target)))
    assert foreign_keys(target) == keys
