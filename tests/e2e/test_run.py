"""`rowferry run`: its launch lines, limits, report, reject file, signals and display."""

import contextlib
import fcntl
import json
import os
import pty
import re
import signal
from pathlib import Path

import pytest

from harness import job, step, stream_reader, stream_writer, wait_until

SHOW = job(stream_reader("${a}", "${b}"), stream_writer())


def endless(**options):
    core = {"container": {"job": {"reportInterval": 50}}}
    reader = stream_reader(rows=10**12)
    return job(reader, stream_writer(print=False), channels=2, speed={"record": 10000}, core=core, **options)


def with_bad_rows(folder, bad, good=10, **options):
    (folder / "in.csv").write_text("".join(f"{i}\n" for i in range(good)) + "abc\n" * bad)
    reader = step("txtfilereader", path=[str(folder / "in.csv")], column=[{"index": 0, "type": "long"}])
    return job(reader, stream_writer(), **options)


@pytest.mark.parametrize(
    ("words", "line"),
    [
        (["-Da=1", "-D", "b=x y=z"], "1\tx y=z"),
        (["-p", "-Da='2024-01-01 00:00:00' -Db=p\\ q"], "2024-01-01 00:00:00\tp q"),
        (["-p-Da=1 -Da=2", "--params=-Db=3"], "2\t3"),
        (["--par", "-Da=p", "-j", "-Xmx1g -Da=j -Db=j"], "p\tj"),
        (["-Da=direct", "-p", "-Da=p -Db=q"], "direct\tq"),
        (["-p", "-Da=*;>x -Db='$HOME'", "-m", "local", "--jobid", "-1", "-d"], "*;>x\t$HOME"),
    ],
)
def test_variables_on_the_launch_line(rowferry, words, line):
    assert rowferry.run(SHOW, *words).lines == [line]


def test_nothing_in_params_is_executed(rowferry, tmp_path):
    result = rowferry.run(SHOW, "-p", '-Da="$(touch made)" -Db="`touch made`"')
    assert result.lines == ["$(touch made)\t`touch made`"]
    assert "-Da: taken as written" in result.stderr
    assert not (tmp_path / "made").exists()


def test_the_java_engines_launch_line(rowferry):
    line = "-server -Xms1g -XX:+HeapDumpOnOutOfMemoryError -Dloglevel=warn -Dfile.encoding=UTF-8 -Da=1 -Db=2"
    line += " -classpath /opt/datax/lib/*:. com.alibaba.datax.core.Engine -mode standalone -jobid -1 -job"
    result = rowferry.command("run", f"-Ddatax.home={rowferry.datax_home}", *line.split(), rowferry.write_job(SHOW))
    assert (result.lines, result.stderr) == (["1\t2"], "")


def test_a_schedulers_line_reports_what_is_missing_before_presql(rowferry, sqlite):
    sqlite.execute("CREATE TABLE t (a TEXT, b TEXT, c TEXT, d TEXT)")
    writer = sqlite.writer("t", preSql=["DELETE FROM t WHERE a = '${missing}'"])
    document = job(stream_reader("${from}", "$d", "$dt", "V$SESSION"), writer)
    words = ["--jvm=-Xms1G -Xmx1G", "-p", "-Dfrom='2024-06-01 00:00:00' -Dd=1 -Ddt=2"]
    first_line = rowferry.run(document, *words, expect=2).stderr.splitlines()[0]
    assert "job.content[0].writer.parameter.preSql[0]: ${missing} has no value" in first_line
    rowferry.run(document, *words, "-Dmissing=x")
    assert sqlite.query("SELECT * FROM t") == [("2024-06-01 00:00:00", "1", "2", "V$SESSION")]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--pasword=hush"], "there is no option --pasword=..."),
        (["--j", "1"], "there is no option --j"),
        (["-p"], "-p needs a value"),
        (["-p", "-Dpw=a hush"], "word 2 is not of the form -Dname=value"),
        (["-p", "-Dpw='hush"], "a quote is not closed"),
        (["--jobid", "x"], "--jobid: expected a whole number"),
        (["--loglevel", "loud"], "--loglevel: expected"),
        (["second.json"], "expected one job, but found 2"),
    ],
)
def test_a_wrong_command_line_is_reported(rowferry, words, message):
    result = rowferry.run(SHOW, *words, expect=2)
    assert message in result.stderr
    assert message in result.report["error"]
    assert result.stdout == "" and "hush" not in result.stderr


def test_the_report(rowferry, tmp_path):
    path = rowferry.write_job(job(stream_reader("abc", rows=5), stream_writer(print=False), channels=2))
    rowferry.command("run", path, "--report", "new/folder/report.json")
    report = json.loads((tmp_path / "new/folder/report.json").read_text())
    expected = {"status": "done", "read": 10, "written": 10, "rejected": 0, "filtered": 0, "skipped": 0, "bytes": 30}
    assert report.items() >= expected.items() and report["seconds"] >= 0
    assert json.loads(rowferry.command("run", "absent.json", "--report", "-", expect=2).stdout)["status"] == "wrong_job"


def test_a_report_that_cannot_be_written_is_a_failure(rowferry):
    path = rowferry.write_job(job(stream_reader(), stream_writer()))
    assert rowferry.command("run", path, "--report", ".", expect=2).stdout == ""
    assert "No space left" in rowferry.command("run", path, "--report", "/dev/full", expect=1).stderr


def test_the_report_never_replaces_the_job(rowferry):
    path = rowferry.write_job(SHOW)
    text = path.read_text()
    for words in (["--report", path], ["--report", path, path], ["--rejects", path, path]):
        rowferry.command("run", *words, expect=2)
    assert path.read_text() == text


@pytest.mark.threads
@pytest.mark.parametrize(
    ("speed", "each"),
    [({"record": 1000}, {}), ({"byte": "10000"}, {}), ({}, {"record": "250"}), ({}, {"byte": 2500})],
    ids=["job records", "job bytes", "channel records", "channel bytes"],
)
def test_speed_limits_hold(rowferry, speed, each):
    core = {"transport": {"channel": {"speed": each}}}
    document = job(
        stream_reader("ten bytes!", rows=200), stream_writer(print=False), channels=4, speed=speed, core=core
    )
    report = rowferry.run(document).report
    assert report["written"] == 800
    assert report["seconds"] >= 0.6  # 0.8 s at the limit, less a first portion.


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        (None, 3),
        ({"record": 2}, 0),
        ({"record": "1"}, 1),
        ({"percentage": 0.2}, 0),
        ({"percentage": 0.19}, 1),
        ({"record": 2, "percentage": 0}, 0),
        ({"record": 0, "percentage": 1}, 1),
    ],
)
def test_error_limits(rowferry, tmp_path, limit, status):
    result = rowferry.run(with_bad_rows(tmp_path, bad=2, good=8, errorLimit=limit), expect=status)
    assert result.rejects[0]["values"] == ["abc"]
    assert "REJECTED" in result.stderr
    if status == 1:
        assert "errorLimit" in result.report["error"]
    else:
        assert result.counts == {"read": 10, "written": 8, "rejected": 2}


def test_each_run_gets_a_reject_file_of_its_own(rowferry, tmp_path):
    path = rowferry.write_job(with_bad_rows(tmp_path, bad=25), "orders.json")
    messages = "".join(rowferry.command("run", path, expect=3).stderr for _ in range(2))
    files = list((tmp_path / "rowferry-rejects").glob("orders-*.jsonl"))
    assert [len(file.read_text().splitlines()) for file in files] == [25, 25]
    assert all(file.name in messages for file in files)


def test_rejects_go_elsewhere_when_the_folder_is_unusable(rowferry, tmp_path):
    (tmp_path / "rowferry-rejects").write_text("a file in the way")
    path = rowferry.write_job(with_bad_rows(tmp_path, bad=1))
    rowferry.command("run", path, expect=3, env={"XDG_STATE_HOME": tmp_path / "state"})
    assert len(list((tmp_path / "state/rowferry/rejects").iterdir())) == 1


def test_a_job_may_name_its_reject_file(rowferry, tmp_path):
    document = with_bad_rows(tmp_path, bad=1, rejectFile="bad/${day}.jsonl")
    assert len(rowferry.run(document, "-Dday=mon", expect=3).rejects) == 1
    assert not (tmp_path / "bad").exists()  # --rejects wins.
    rowferry.command("run", rowferry.write_job(document), "-Dday=tue", expect=3)
    assert json.loads((tmp_path / "bad/tue.jsonl").read_text())["values"] == ["abc"]


@pytest.mark.parametrize("path", [".", "in.csv/rejects.jsonl"])
def test_an_unusable_reject_file_is_found_before_the_run(rowferry, tmp_path, path):
    result = rowferry.run(with_bad_rows(tmp_path, bad=1), "--rejects", path, expect=2)
    assert "error: --rejects: " in result.stderr and result.stdout == ""


def test_a_clean_run_leaves_no_files(rowferry, tmp_path):
    rowferry.command("run", rowferry.write_job(SHOW), "-Da=1", "-Db=2")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("setting", "words"), [({"dryRun": "true"}, []), ({}, ["--dry-run"])])
def test_a_dry_run_checks_and_changes_nothing(rowferry, sqlite, setting, words):
    sqlite.execute("CREATE TABLE t (s TEXT)", "INSERT INTO t VALUES ('old')")
    writer = sqlite.writer("t", preSql=["DELETE FROM t"])
    assert rowferry.run(job(stream_reader(), writer, **setting), *words).report["dryRun"]
    broken = rowferry.run(job(sqlite.reader("absent"), writer, **setting), *words, expect=None)
    assert broken.status in (1, 2) and "absent" in broken.stderr
    assert sqlite.query("SELECT * FROM t") == [("old",)]


@pytest.mark.threads
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT], ids=lambda number: number.name)
def test_a_signal_stops_the_run(rowferry, number):
    process = rowferry.start(endless())
    process.wait_for_output("progress: ")
    process.signal(number)
    report = process.wait(timeout=5).expect(143).report
    assert (report["status"], report["error"]) == ("stopped", "stopped by a signal")


def test_a_stopped_run_reports_what_the_target_holds(rowferry, database):
    database.execute("CREATE TABLE t (s TEXT)")
    document = endless()
    document["job"]["content"][0]["writer"] = database.writer("t", postSql=["DROP TABLE t"])
    process = rowferry.start(document)
    wait_until(lambda: re.search("progress: [1-9]", process.stderr) or not process.running, "rows to move")
    process.signal()
    report = process.wait(timeout=5).expect(143).report
    assert report["written"] + report["abandoned"] > 0
    assert database.value("SELECT COUNT(*) FROM t") == report["written"]


@pytest.mark.parametrize("database", ["mariadb", "postgresql"], indirect=True)
def test_a_server_never_makes_us_show_a_password(rowferry, database):
    database.execute("CREATE TABLE t (s TEXT)")
    refused = job(stream_reader(), database.writer("t", password="hush-wrong"))
    echoed = job(stream_reader(), database.writer("t", preSql=["SELEC '${env:K}'"]))
    for document in (refused, echoed):
        result = rowferry.run(document, "--loglevel", "debug", env={"K": "hush-key"}, expect=None)
        shown = result.output + json.dumps(result.report)
        assert result.status in (1, 2) and "hush" not in shown and database.password not in shown


@pytest.mark.parametrize("jobs", [20, pytest.param(300, marks=pytest.mark.long)])
def test_many_small_jobs_at_once(rowferry, mariadb, jobs):
    mariadb.execute("CREATE TABLE s AS SELECT seq FROM seq_1_to_30", "CREATE TABLE t (job INT, n INT)")
    path = rowferry.write_job(job(mariadb.reader("s", ["${n}", "seq"]), mariadb.writer("t")))
    for first in range(0, jobs, 20):
        for process in [rowferry.start(path, f"-Dn={n}", measure_memory=True) for n in range(first, first + 20)]:
            assert process.wait().expect(0).peak_memory < 48e6 or rowferry.sanitized
    assert mariadb.query("SELECT COUNT(*), COUNT(DISTINCT job, n) FROM t") == [(30 * jobs, 30 * jobs)]


@contextlib.contextmanager
def pipe():
    source, sink = os.pipe()
    with open(source, "rb") as reading, open(sink, "wb") as writing:
        yield reading, writing


def is_blocked_on_stderr(process):
    """proc(5): a thread that sleeps in a system call shows the call's number, then its arguments."""
    calls = Path(f"/proc/{process.pid}/task").glob("*/syscall")
    return any(call.read_text().split()[1:2] == ["0x2"] for call in calls)


def test_a_run_that_cannot_stop_is_ended_with_a_report(rowferry):
    with pipe() as (_, full):
        full.write(b"x" * fcntl.fcntl(full, fcntl.F_GETPIPE_SZ))
        full.flush()
        # Its first log line blocks for good.
        process = rowferry.start(endless(), stderr=full)
        wait_until(lambda: is_blocked_on_stderr(process), "the first log line")
        process.signal()
        report = process.wait(timeout=5).expect(143).report
    assert report["status"] == "stopped" and "did not end in time" in report["error"]


def test_a_signal_while_the_job_is_being_read(rowferry, tmp_path):
    os.mkfifo(tmp_path / "job.json")
    process = rowferry.start(tmp_path / "job.json")
    with open(tmp_path / "job.json", "w"):
        process.signal()
        assert "before the job started" in process.wait(timeout=5).expect(143).report["error"]


def test_a_closed_pipe_is_a_failure_with_a_report(rowferry):
    with pipe() as (reading, writing):
        reading.close()
        result = rowferry.run(SHOW, "-Da=1", "-Db=2", stdout=writing, expect=1)
    assert "Broken pipe" in result.report["error"]


def run_on_terminal(rowferry, document, status):
    screen, device = pty.openpty()
    process = rowferry.start(document, stderr=device, env={"TERM": "xterm", "NO_COLOR": "1"})
    os.close(device)
    shown = b""
    with contextlib.suppress(OSError):  # The last writer has gone.
        while data := os.read(screen, 4096):
            shown += data
    os.close(screen)
    process.wait().expect(status)
    return shown.decode().replace("\r\n", "\n")


@pytest.mark.threads
def test_a_terminal_gets_a_live_line_and_a_table(rowferry):
    document = job(stream_reader(rows=1500), stream_writer(print=False), speed={"record": 2000})
    shown = run_on_terminal(rowferry, document, 0)
    assert re.search(r"\r\x1b\[K[\d,]+ rows, [\d,]+ rows/s, .* left", shown)
    heading, row = re.search(r"^(Table .*)\n(.*)$", shown, re.M).groups()
    assert heading.split() == ["Table", "Read", "Written", "Rejected"]
    assert row.split()[-3:] == ["1,500", "1,500", "0"] and len(row) == len(heading)


def test_a_long_table_is_capped_but_keeps_its_rejects(rowferry, tmp_path):
    document = job(stream_reader(), stream_writer(print=False))
    document["job"]["content"] = document["job"]["content"] * 30 + with_bad_rows(tmp_path, bad=1)["job"]["content"]
    lines = run_on_terminal(rowferry, document, 3).splitlines()
    more = lines.index("... and 11 more; --report lists them")
    assert lines[more - 1].split()[-3:] == ["11", "10", "1"]
    assert lines[more + 1].split() == ["Total", "41", "40", "1"]
    assert "1 row was REJECTED" in lines[-1]


def test_a_pipe_gets_plain_lines(rowferry):
    result = rowferry.run(job(stream_reader(rows=3), stream_writer()))
    assert "total: read 3, written 3, rejected 0, filtered 0, skipped 0\n" in result.stderr
    assert "\r" not in result.stderr and "\x1b" not in result.stderr
