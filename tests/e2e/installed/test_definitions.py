"""Plugins from outside the tree give and get the definitions of tables."""

from pathlib import Path

import pytest

from copying.support import columns, indexes, omissions
from harness import job, step

from .conftest import shell

pytestmark = pytest.mark.xdist_group("installed")


@pytest.fixture(scope="module")
def defined(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("defined")
    source = Path(__file__).with_name("defined.c")
    shell("cc", "-shared", "-fPIC", f"-I{prefix}/include", "-o", folder / "defined.so", source)
    return {"ROWFERRY_PLUGINS": str(folder)}


def test_a_table_is_created_from_an_outside_readers_definition(installed, defined, postgresql):
    result = installed.run(job(step("definedreader"), postgresql.writer("@table", createTable=True)), env=defined)
    assert indexes(postgresql, "people") == [("primary", "id"), ("unique", "mail")]
    assert columns(postgresql, "people")["mail"] == ("text", True)
    assert postgresql.value("SELECT obj_description('people'::regclass)") == "Who is who"
    assert omissions(result) == ["default of mail"]


def test_an_outside_writer_gets_one_definition_from_every_database(installed, defined, database):
    database.execute(
        "CREATE TABLE t (code VARCHAR(9) DEFAULT 'it''s', id INT NOT NULL UNIQUE, n DECIMAL(4,2) DEFAULT -1.25, "
        "made TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP, CONSTRAINT positive CHECK (id > 0))"
    )
    result = installed.run(job(database.reader("t"), step("definedwriter")), env=defined)
    assert result.lines == [f"{database.kind.rstrip('8')} id", "code it's", "id -", "n -1.25", "made now"]
    assert omissions(result) == ["default of code, n, made", "check positive"]
