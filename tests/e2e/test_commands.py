"""check, plugins, template and help, and the project's own scripts."""

import json
import re
import socket
import subprocess
import sys

import pytest

from harness import REPOSITORY, job, step, stream_reader, stream_writer


def test_check_says_which_jobs_will_run(rowferry, tmp_path):
    rowferry.write_job(job(stream_reader("${env:NOT_SET_ANYWHERE}", rows="${n}"), stream_writer()), "jobs/a.json")
    rowferry.write_job(job(step("txtfilereader", path=["absent.csv"]), stream_writer()), "jobs/b.json")
    rowferry.write_job(job(step("nosuchreader"), stream_writer()), "jobs/deeper/c.json")
    (tmp_path / "jobs/notes.txt").write_text("no job")
    result = rowferry.command("check", "jobs", "-Dn=1", expect=2)
    verdicts = [line.split() for line in result.lines if not line.startswith(" ")][:-1]
    assert verdicts == [["ok", "jobs/a.json"], ["ok", "jobs/b.json"], ["FAILED", "jobs/deeper/c.json"]]
    assert re.search(r"a\.json\n +warning: .*NOT_SET_ANYWHERE", result.stdout)
    assert re.search(r"b\.json\n +warning: .*absent\.csv", result.stdout)
    assert re.search(r"c\.json\n +error: job\.content\[0\]\.reader\.name: there is no reader", result.stdout)
    assert result.lines[-1] == "2 will run, 1 will not"
    rowferry.command("check", "jobs/a.json", "jobs/b.json", "-p", "-Dn=1")


def test_check_does_not_connect(rowferry):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connection = {"jdbcUrl": f"jdbc:mysql://127.0.0.1:{listener.getsockname()[1]}/d", "table": ["t"]}
        writer = step("mysqlwriter", username="u", password="", column=["*"], connection=[connection])
        rowferry.command("check", rowferry.write_job(job(stream_reader(), writer)))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_check_of_nothing_is_no_pass(rowferry):
    assert "holds no .json" in rowferry.command("check", ".", expect=2).stdout
    assert "cannot read absent.json" in rowferry.command("check", "absent.json", expect=2).stdout
    rowferry.command("check", expect=2)


def test_plugins(rowferry):
    assert re.search(r"Readers\n(  .*\n)*  streamreader ", rowferry.command("plugins").stdout)
    options = rowferry.command("plugins", "streamreader").stdout
    assert "sliceRecordCount (integer, at least 1; required)" in options and "column[].type" in options
    assert 'did you mean "streamreader"' in rowferry.command("plugins", "stremreader", expect=2).stderr


def test_the_plugin_reference_is_current(rowferry):
    page = (REPOSITORY / "docs" / "plugins-reference.md").read_text()
    assert rowferry.command("plugins", "--markdown").stdout == page, "run `make docs`"


URLS = {
    **dict.fromkeys(["postgresql", "adbpg", "hologresjdbc", "gaussdb", "kingbasees"], "jdbc:postgresql://localhost/db"),
    "sqlite": "jdbc:sqlite:db",
    "oracle": "jdbc:oracle:thin:@localhost:1521:db",
    "sqlserver": "jdbc:sqlserver://localhost;databaseName=db",
}


def test_every_template_passes_check_once_filled_in(rowferry):
    listed = re.findall(r"^  (\w+(?:reader|writer)) +(?!Unavailable)\S", rowferry.command("plugins").stdout, re.M)
    assert len(listed) >= 4
    for name in listed:
        pair = (name, "streamwriter") if name.endswith("reader") else ("streamreader", name)
        pair = ("cdcreader", "sqlfilewriter") if name in ("cdcreader", "sqlfilewriter") else pair
        document = json.loads(rowferry.command("template", *pair).stdout)
        for connection in document["job"]["content"][0][name[-6:]]["parameter"].get("connection", []):
            assert set(connection) == {"jdbcUrl", "table"}
            connection.update(jdbcUrl=URLS.get(name[:-6], "jdbc:mysql://localhost/db"), table=["t"])
        rowferry.write_job(document, f"{name}.json")
    assert "unknown key" not in rowferry.command("check", ".").stdout


def test_a_template_runs(rowferry):
    assert rowferry.run(rowferry.command("template", "streamreader", "streamwriter").stdout).counts["written"] == 10
    assert "no reader named" in rowferry.command("template", "streamwriter", "streamwriter", expect=2).stderr


def test_help_and_version(rowferry):
    assert re.fullmatch(r"rowferry \d+\.\d+\.\d+", rowferry.command("--version").lines[0])
    overview = rowferry.command("help").stdout
    for name in ("run", "check", "plugins", "template"):
        assert f"\n  {name} " in overview
        text = rowferry.command("help", name).stdout
        assert text.startswith(f"Usage: rowferry {name} ") and rowferry.command(name, "--help").stdout == text
    assert "did you mean 'check'" in rowferry.command("chek", expect=2).stderr
    assert "Usage:" in rowferry.command(expect=2).stderr


def test_output_to_a_full_disk_is_a_failure(rowferry):
    with open("/dev/full", "wb") as full:
        assert "No space left" in rowferry.command("plugins", stdout=full, expect=1).stderr


def test_the_demo(rowferry, tmp_path):
    demo = [REPOSITORY / "examples" / "demo.sh", tmp_path]
    for _ in range(2):  # A second run starts afresh.
        result = rowferry.spawn(demo, env={"ROWFERRY": rowferry.binary}).wait().expect(0)
    assert "The exported file is identical to the input." in result.stdout
    checked = rowferry.command("check", REPOSITORY / "examples", expect=2).stdout
    assert "NEEDS" in checked and "FAILED" not in checked and "unknown key" not in checked


@pytest.mark.parametrize(
    ("source", "include", "status"),
    [
        ("src/job/a.c", '"base/b.h"', 0),
        ("src/base/a.c", '"job/j.h"', 1),
        ("src/base/a.c", '"../job/j.h"', 1),
        ("include/rowferry/a.h", "<base/b.h>", 1),
        ("src/engine/a.c", '"sql/s.h"', 1),
        ("src/misc/a.c", "<stdio.h>", 1),
        ("src/plugins/registry.c", '"plugins/file/f.h"', 0),
        ("src/plugins/cdc/a.c", '"plugins/file/f.h"', 1),
    ],
)
def test_the_layer_check(tmp_path, source, include, status):
    for name in ("src/base/b.h", "src/job/j.h", "src/sql/s.h", "src/plugins/file/f.h", source):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#include {include}\n" if name == source else "")
    check = [sys.executable, REPOSITORY / "scripts" / "check_layers.py", tmp_path]
    result = subprocess.run(check, capture_output=True, text=True)
    assert (result.returncode, source in result.stdout) == (status, status == 1)


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        (
            {"sql/a.h": '#include "sql/read/b.h"', "sql/read/b.h": "", "sql/read/c.c": '#include "sql/a.h"'},
            "each other",
        ),
        ({"base/a.h": "struct node {", "sql/b.h": "enum node {"}, "the tag node is also defined"),
        ({f"base/{n}.c": "" for n in range(30)}, "has 30 files"),
    ],
)
def test_the_layer_check_sees_inside_the_layers(tmp_path, files, problem):
    for name, text in files.items():
        (tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "src" / name).write_text(text)
    check = [sys.executable, REPOSITORY / "scripts" / "check_layers.py", tmp_path]
    result = subprocess.run(check, capture_output=True, text=True)
    assert result.returncode == 1 and problem in result.stdout


def test_the_list_of_datax_plugins_claims_what_there_is(rowferry):
    page = (REPOSITORY / "docs" / "compatibility.md").read_text()
    claimed, missing = (
        set(re.findall(r"`(\w+(?:reader|writer)|dx_\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", part, re.M))))
        for part in page.split("## Missing")
    )
    present = set(re.findall(r"^  (\w+) +(?!Unavailable)\S", rowferry.command("plugins").stdout, re.M))
    assert len(claimed | missing) == 78 + 6  # DataX's plugins and transformers.
    assert claimed <= present and not missing & present
