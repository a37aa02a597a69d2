"""Every command reads its words by the same rules."""

import pytest

from harness import job, stream_reader, stream_writer

# Each command, and one of its flags that takes a value.
FLAGS = {
    "run": "--report",
    "copy": "--mode",
    "verify": "--show",
    "check": "--home",
    "state": "--to",
    "serve": "--jobs",
    "cron": "--zone",
    "hudi": "--database",
}
COMMANDS = [*FLAGS, "plugins", "template"]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_wrong_flag_is_named_without_its_value(rowferry, command):
    for word, shown in (("--nonsense=hush", "--nonsense=..."), ("-zhush", "-z...")):
        stderr = rowferry.command(command, "x", word, expect=2).stderr
        assert f"there is no option {shown}" in stderr and f"Usage: rowferry {command} " in stderr
        assert "hush" not in stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_help_may_stand_anywhere(rowferry, command):
    assert rowferry.command(command, "x", "--help").stdout == rowferry.command("help", command).stdout
    assert "--help takes no value" in rowferry.command(command, "--help=yes", expect=2).stderr


@pytest.mark.parametrize(("command", "flag"), FLAGS.items())
def test_a_flag_needs_its_value_and_its_whole_name(rowferry, command, flag):
    assert f"{flag} needs a value" in rowferry.command(command, flag, expect=2).stderr
    assert f"there is no option {flag[:-1]}" in rowferry.command(command, flag[:-1], "x", expect=2).stderr


def test_a_slip_gets_the_near_flag(rowferry):
    assert "did you mean --table?" in rowferry.command("copy", "a.db", "b.db", "--tabel", "t", expect=2).stderr
    assert "did you mean --dry-run?" in rowferry.command("run", "job.json", "-dry-run", expect=2).stderr


def test_a_value_may_follow_an_equals_sign_and_flags_may_come_first(rowferry):
    words = ["--zone=UTC", "--from", "2025-01-01 00:00:00", "--count=2", "0 6 * * *"]
    assert [line[:16] for line in rowferry.command("cron", *words).lines] == ["2025-01-01 06:00", "2025-01-02 06:00"]


def test_two_dashes_end_the_flags(rowferry, tmp_path):
    (tmp_path / "-in.csv").write_text("a,b\n1,2\n")
    rowferry.command("copy", "--mode=replace", "--", "-in.csv", "--out.jsonl")
    assert (tmp_path / "--out.jsonl").read_text().replace(" ", "") == '{"a":1,"b":2}\n'
    rowferry.command("verify", "--", "-in.csv", "--out.jsonl")
    (tmp_path / "--help").write_text(
        (tmp_path / rowferry.write_job(job(stream_reader("x"), stream_writer()))).read_text()
    )
    assert rowferry.command("run", "--", "--help").lines == ["x"]
    assert "1 will run" in rowferry.command("check", "--", "--help").stdout


@pytest.mark.parametrize(("flag", "value"), [("--mode", "a-p_pend"), ("--format", "c_sv"), ("--epoch-unit", "m-s")])
def test_a_choice_must_be_spelt_as_it_is(rowferry, flag, value):
    assert f"{flag}: expected" in rowferry.command("copy", "a.db", "b.db", flag, value, expect=2).stderr


def test_a_missing_value_does_not_swallow_the_next_flag(rowferry, sqlite, tmp_path):
    sqlite.execute("CREATE TABLE t (a TEXT)", "INSERT INTO t VALUES ('old')")
    path = rowferry.write_job(job(stream_reader("new"), sqlite.writer("t", preSql=["DELETE FROM t"])))
    assert "--rejects needs a value" in rowferry.command("run", path, "--rejects", "--dry-run", expect=2).stderr
    assert sqlite.query("SELECT * FROM t") == [("old",)]
    rowferry.command("run", path, "--report=--dry-run")
    assert (tmp_path / "--dry-run").exists()


@pytest.mark.parametrize("word", ["-resume", "-run-id=7", "-report=r.json"])
def test_a_flag_with_one_dash_is_not_taken_for_a_letter(rowferry, word):
    stderr = rowferry.run(job(stream_reader(), stream_writer()), word, expect=2).stderr
    assert f"did you mean -{word.partition('=')[0]}?" in stderr


@pytest.mark.parametrize("words", [["--to="], ["--where", "", "--mode", "replace"]])
def test_a_blank_value_that_would_do_harm_is_refused(rowferry, sqlite, words):
    target = sqlite.another()
    sqlite.execute("CREATE TABLE t (a TEXT)")
    target.execute("CREATE TABLE t (a TEXT)", "INSERT INTO t VALUES ('old')")
    sides = [side.url.removeprefix("jdbc:") for side in (sqlite, target)]
    assert "is blank" in rowferry.command("copy", *sides, *words, expect=2).stderr
    assert target.query("SELECT * FROM t") == [("old",)]
