"""Plugins that are built outside the tree, against an installation."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import REPOSITORY, job, step, stream_reader, stream_writer

from .conftest import shell

pytestmark = pytest.mark.xdist_group("installed")


@pytest.fixture(scope="session")
def example(prefix, tmp_path_factory):
    """Built and installed as docs/plugins.md says."""
    folder = shutil.copytree(prefix / "share/rowferry/examples/plugin", tmp_path_factory.mktemp("example") / "plugin")
    env = {"PATH": os.environ["PATH"], "PKG_CONFIG_PATH": str(prefix / "share/pkgconfig")}
    shell("make", "install", "CFLAGS=-std=c11 -Wall -Wextra -Werror", cwd=folder, env=env)
    return folder


@pytest.fixture
def probe(prefix, tmp_path, example):
    """Builds probe.c with these macros, and gives the environment that finds it."""

    def build(*macros, headers=prefix / "include"):
        (tmp_path / "own").mkdir()
        flags = ["-shared", "-fPIC", "-fvisibility=default", f"-I{headers}", *(f"-D{macro}" for macro in macros)]
        shell("cc", *flags, "-o", tmp_path / "own" / "probe.so", Path(__file__).with_name("probe.c"))
        return {"ROWFERRY_PLUGINS": f"{tmp_path}/absent::{tmp_path}/own"}

    return build


def probing(**settings):
    steps = step("sequencereader", last=3), step("probewriter", key="open sesame")
    return job(*steps, transformers=[step("doubler")], **settings)


def test_the_example_runs_the_job_of_the_manual(installed, example):
    assert len((example / "sequence.c").read_text().splitlines()) < 150
    document = json.loads(re.search(r"```json\n(.*?)```", (REPOSITORY / "docs/plugins.md").read_text(), re.S)[1])
    result = installed.run(document)
    assert sorted(result.lines) == sorted(f"{n}\tticket {n}" for n in range(1, 11))
    assert f"{os.sysconf('SC_NPROCESSORS_ONLN')} split" in result.stderr

    del document["job"]["preHandler"]
    assert "1 split on 1 channel" in installed.run(document).stderr


def test_the_example_writer_gets_checked_values_from_all_channels(installed, example, tmp_path):
    for name, text in (("a", "1\n-5\n20\n"), ("b", "300\nmany\n3000000000\n")):
        (tmp_path / f"{name}.csv").write_text(text)
    reader = step("txtfilereader", path=[str(tmp_path / "*.csv")], column=["*"])
    result = installed.run(job(reader, step("totalwriter", label="sum"), channels=2), expect=3)
    assert result.lines == ["sum: 321"] and result.counts == {"read": 6, "written": 3, "rejected": 3}
    assert "one column" in installed.run(job(step("sequencereader", last=1), step("totalwriter")), expect=2).stderr


def test_the_example_writer_is_a_target_of_copy(installed, example, tmp_path):
    (tmp_path / "n.csv").write_text("n\n1\n20\n")
    assert installed.command("copy", "n.csv", "total:sum").lines == ["sum: 21"]
    assert "not take --mode append" in installed.command("copy", "n.csv", "total:x", "--mode=append", expect=2).stderr
    assert "can only be a target" in installed.command("copy", "total://x", "m.csv", expect=2).stderr


def test_a_plugin_is_a_source_of_copy_and_verify_with_a_flag_of_its_own(installed, prefix, tmp_path, sqlite):
    source = Path(__file__).with_name("echo.c")
    shell("cc", "-shared", "-fPIC", f"-I{prefix / 'include'}", "-o", tmp_path / "echo.so", source)
    sides = "echo://ann:open%20sesame@cave/walls", sqlite.url.removeprefix("jdbc:")

    def command(*words, expect=0):
        result = installed.command(*words, env={"ROWFERRY_PLUGINS": str(tmp_path)}, expect=expect)
        assert "sesame" not in result.stdout + result.stderr
        return result

    command("copy", *sides, "--greeting", "hi")
    assert sqlite.query("SELECT * FROM walls") == [("hi ann at cave with 11 letters",)]
    command("verify", *sides, "--greeting=hi")
    command("verify", *sides, expect=5)
    assert "${env:ROWFERRY_SOURCE_PASSWORD}" in command("copy", *sides, "--print-job").stdout
    assert "What echo says." in command("help", "copy").stdout
    assert "--where needs" in command("copy", *sides, "--where", "1 = 0", expect=2).stderr
    assert "--exclude leaves no table" in command("copy", *sides, "--exclude", "w*", expect=2).stderr
    assert "--greeting does not apply" in command("copy", sides[1], "out/", "--greeting", "hi", expect=2).stderr


def test_a_plugin_is_listed_checked_and_loaded_into_a_database(installed, example, sqlite):
    assert "sequencereader" in installed.command("plugins").stdout
    assert "last (integer, 0 to 2147483647; required)" in installed.command("plugins", "sequencereader").stdout
    assert '"last"' in installed.command("template", "sequencereader", "streamwriter").stdout
    assert "sequencereader" in installed.command("plugins", "--schema").stdout
    for reader, writer, cause in [
        (step("sequencereader", first=2, last=1), stream_writer(), "parameter.last: it is less than first"),
        (step("sequencereader", last=1), sqlite.writer("t", list("abc")), "sqlitewriter names 3 columns"),
        (step("sequenceraeder"), stream_writer(), 'did you mean "sequencereader"'),
    ]:
        assert cause in installed.run(job(reader, writer), expect=2).stderr

    sqlite.execute("CREATE TABLE t (n INTEGER PRIMARY KEY, label TEXT)")
    document = job(step("sequencereader", last=100_000), sqlite.writer("t"), channels=3)
    installed.run(document)
    assert sqlite.query("SELECT count(*), max(n), min(label) FROM t") == [(100_000, 100_000, "row 1")]
    installed.command("verify", installed.write_job(document))


@pytest.mark.parametrize(("limit", "status", "ending"), [(1, 0, ["commit 8", "finish"]), (0, 1, ["abort"])])
def test_a_writer_and_a_transformer_go_through_the_life_cycle(installed, probe, limit, status, ending):
    result = installed.run(probing(errorLimit={"record": limit}), env=probe(), expect=status)
    start = ["create with ***, beside sequencereader up to 3", "describe integer", "prepare"]
    assert re.findall(r"probe: (.*)", result.stderr) == [*start, *ending, "close"]
    assert ("the sequence is stored up to 3" in result.stderr.split("probe: " + ending[-1])[1]) == (status == 0)
    assert [(line["reason"], line["values"][0]) for line in result.rejects] == [("four is unlucky", 2)]


def test_a_library_that_was_built_for_interface_1_0_still_runs(installed, probe):
    """The folder holds the headers as they were released."""
    env = probe(headers=Path(__file__).with_name("interface_1_0"))
    result = installed.run(probing(errorLimit={"record": 1}), env=env)
    assert re.findall(r"probe: (.*)", result.stderr)[1:] == [
        "describe integer",
        "prepare",
        "commit 8",
        "finish",
        "close",
    ]
    assert result.counts == {"read": 3, "written": 2, "rejected": 1}


@pytest.mark.parametrize(
    ("macros", "cause"),
    [
        (["OTHER_MAJOR"], "built for plugin interface 99.1, and this program has 1."),
        (["LATER_MINOR", "INTRUDER"], "built for plugin interface 1.99"),
        (["INTRUDER"], "undefined symbol: job_free"),
        (["INCOMPLETE"], "probewriter lacks a function"),
    ],
)
def test_a_library_that_does_not_suit_is_refused_and_stops_no_other_job(installed, probe, macros, cause):
    env = probe(*macros)
    error = installed.run(probing(), env=env, expect=2).report["error"]
    assert "probe.so" in error and cause in error
    assert cause in installed.command("plugins", env=env).stderr
    installed.run(job(step("sequencereader", last=1), stream_writer()), env=env)


def test_a_step_that_fails_without_a_reason_still_fails_the_job(installed, probe):
    env = probe()
    for keeps_going in (False, True):
        document = probing(keepGoing=keeps_going)
        document["job"]["preHandler"] = {"pluginType": "writer", "pluginName": "probewriter"}
        for failing in ("preHandler", "create", "describe", "prepare", "open", "apply", "write", "commit", "finish"):
            result = installed.run(document, env={**env, "FAILING": failing}, expect=None)
            assert result.status in (1, 2) and "a plugin failed, and gave no reason" in result.stderr, failing
    checked = installed.command("check", installed.write_job(document), env={**env, "FAILING": "create"}, expect=2)
    assert "gave no reason" in checked.stdout


def test_members_that_are_newer_than_a_library_count_as_absent(installed, probe):
    env = probe("OLDER")
    assert installed.run(probing(), env=env, expect=3).counts == {"read": 3, "written": 2, "rejected": 1}
    assert "probewriter" in installed.command("verify", installed.write_job(probing()), env=env, expect=2).stderr


def test_a_reader_prepares_only_for_a_real_run(installed, probe):
    document, env = job(step("probereader"), step("probewriter")), probe()
    assert "reader prepares" not in installed.run(document, "--dry-run", env=env).stderr
    assert "probe: reader prepares\nprobe: prepare" in installed.run(document, env=env).stderr


def test_a_job_of_built_in_plugins_loads_no_library(installed, example):
    loaded = installed.run(job(stream_reader(), stream_writer()), env={"LD_DEBUG": "files"}).stderr
    assert "libc.so" in loaded and "sequence.so" not in loaded


def test_the_program_exports_just_what_the_headers_declare(prefix, tmp_path):
    """Each header must also compile alone."""
    declared = set()
    for header in (prefix / "include/rowferry").iterdir():
        shell("cc", f"-I{prefix}/include", "-aux-info", tmp_path / "list", "-fsyntax-only", "-xc", header)
        declared |= set(re.findall(r"/rowferry/\w+\.h:\d+:NC \*/ extern .*?(\w+) \(", (tmp_path / "list").read_text()))
    exported = set(re.findall(r" T (\w+)", shell("nm", "-D", "--defined-only", prefix / "bin/rowferry")))
    assert "err_record" in declared
    assert {name for name in exported if not name.startswith("_")} == {f"rowferry_{name}" for name in declared}
