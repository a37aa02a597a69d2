"""Masked values, secrets and escape characters stay out of files, logs, terminals and the process list."""

import json
import stat
from pathlib import Path

import pytest

from harness import job, step, stream_reader, stream_writer, wait_until

PHONE = "13812345678"
STARS = step("dx_replace", columnIndex=1, paras=["3", "4", "****"])


def everything_written(rowferry, document, tmp_path):
    """The rejected rows. No output of `run`, `verify` or datax.py may have the clear value."""
    rejects = tmp_path / "rejects.jsonl"
    rejects.write_text("")
    rejects.chmod(0o644)
    texts = [rowferry.datax(document, "--rejects", rejects, "--loglevel", "debug", expect=3).output]
    assert stat.S_IMODE(rejects.stat().st_mode) == 0o600
    texts += [path.read_text() for path in (rejects, *rowferry.datax_home.rglob("*.log"))]
    result = rowferry.run(document, expect=3)
    texts += [result.output, json.dumps(result.report), json.dumps(result.rejects)]
    texts.append(rowferry.command("verify", rowferry.write_job(document), "--differences", "-", expect=5).output)
    assert [text for text in texts if PHONE in text] == []
    return result.rejects


def test_a_row_that_the_target_rejects_has_the_masked_value(rowferry, database, tmp_path):
    database.execute(
        "CREATE TABLE s (id INTEGER, phone VARCHAR(20) PRIMARY KEY, amount INTEGER)",
        f"INSERT INTO s VALUES (NULL, '{PHONE}', 5)",
    )
    target = database.another()
    target.execute("CREATE TABLE t (id INTEGER NOT NULL, phone VARCHAR(20), amount INTEGER)")
    double = step("dx_map", columnIndex=2, paras=["*", "2"])
    document = job(database.reader("s"), target.writer("t"), transformers=[STARS, double])
    [rejected] = everything_written(rowferry, document, tmp_path)
    assert rejected["values"] == [None, "138****5678", 5]


@pytest.mark.parametrize(
    ("line", "types", "before", "values"),
    [
        (f"x,{PHONE}", ["long", "string"], [], ["x", "***"]),
        (f"1,{PHONE}x", ["long", "long"], [], ["1", "***"]),
        (f"1,2,{PHONE}", None, [], ["***"] * 3),
        (PHONE, None, [], ["***", None]),
        (f"x,{PHONE}", None, [step("dx_map", columnIndex=0, paras=["+", "1"])], ["x", "***"]),
        (f"1,{PHONE}x", None, [step("dx_map", columnIndex=1, paras=["+", "1"])], ["1", "***"]),
    ],
)
def test_a_row_that_is_rejected_before_its_mask_shows_none_of_it(
    rowferry, sqlite, tmp_path, line, types, before, values
):
    (tmp_path / "in.csv").write_text(f"1,13900000000\n{line}\n")
    sqlite.execute("CREATE TABLE t (id INTEGER, phone TEXT)")
    columns = [{"index": i, "type": kind} for i, kind in enumerate(types)] if types else ["*"]
    reader = step("txtfilereader", path="in.csv", column=columns)
    [rejected] = everything_written(rowferry, job(reader, sqlite.writer("t"), transformers=[*before, STARS]), tmp_path)
    assert rejected["values"] == values[: len(rejected["values"])] and rejected["position"]["line"] == 2


def test_a_variable_that_stands_for_a_secret_leaves_the_process_list(rowferry):
    reader = stream_reader("${day}", rows=100000)
    reader["parameter"].update(password="${a}", url="jdbc:mysql://u:${b}@127.0.0.1:1/db", accessKey="k-${c}")
    document = job(reader, stream_writer(print=False), speed={"record": 100})
    process = rowferry.start(document, "-Da=first-one", "-p", "-Dday=monday -Db=42 -Dc=thi'rd o'ne")
    line = Path(f"/proc/{process.pid}/cmdline")
    wait_until(lambda: b"-Dc=***" in line.read_bytes(), "the job to load")
    assert line.read_bytes().split(b"\0")[-4:-1] == [b"-Da=" + b"*" * 9, b"-p", b"-Dday=monday -Db=** -Dc=" + b"*" * 11]


def test_escape_characters_in_names_are_shown_escaped(rowferry, sqlite):
    name = "a\x1b[2J\x9b\r\nerror: forged\u202e"
    sqlite.execute(f'CREATE TABLE "{name}" ("{name}" INTEGER)', f'INSERT INTO "{name}" VALUES (1), (2)')
    target = sqlite.another()
    target.execute(f'CREATE TABLE "{name}" ("{name}" INTEGER CHECK ("{name}" < 2))')
    sides = [side.url.removeprefix("jdbc:") for side in (sqlite, target)]
    document = job(sqlite.reader(f'"{name}"'), target.writer(f'"{name}"'), **{name: 1})
    for result in [
        rowferry.command("copy", *sides, "--mode", "append", expect=3),
        rowferry.command("verify", *sides, expect=5),
        rowferry.command("verify", *sides, "--differences", "-", expect=5),
        rowferry.command("run", rowferry.write_job(document), "--report", "-", expect=3),
        rowferry.command("check", rowferry.write_job(document, f"{name}.json")),
        rowferry.datax(document, expect=3),
        rowferry.command(name, expect=2),
    ]:
        assert not set("\x1b\x9b\r\u202e") & set(result.output), result.output
        assert "\\u001b[2J" in result.output and "\nerror: forged" not in result.output, result.output


def test_a_private_file_stays_private_when_it_is_replaced(rowferry, tmp_path):
    (tmp_path / "in.csv").write_text("id\n1\n")
    (tmp_path / "out.csv").write_text("id\n0\n")
    (tmp_path / "out.csv").chmod(0o600)
    rowferry.command("copy", "in.csv", "out.csv", "--mode", "replace")
    assert (tmp_path / "out.csv").read_text() == "id\n1\n"
    assert stat.S_IMODE((tmp_path / "out.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize("words", [[], ["run"], ["check"], ["state", "show"]])
def test_an_address_in_the_place_of_a_command_or_a_job_shows_no_password(rowferry, words):
    assert "hunter" not in rowferry.command(*words, "mysql://u:hunter2@127.0.0.1:1/db", expect=2).output
