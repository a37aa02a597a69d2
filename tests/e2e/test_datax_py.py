"""datax.py, as people and schedulers call it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from harness import job, step, stream_reader, stream_writer

PLAIN = job(stream_reader(), stream_writer())
SHOW = job(stream_reader("<${startId}|${endId}>"), stream_writer())
LABELS = [
    "任务启动时刻",
    "任务结束时刻",
    "任务总计耗时",
    "任务平均流量",
    "记录写入速度",
    "读出记录总数",
    "读写失败总数",
]
LOG_LINE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} \[job-(\d+)\] (INFO |WARN |ERROR) (\w+) - (.*)")


@pytest.fixture(params=["python3", "python2"])
def python(request):
    return request.getfixturevalue("python2") if request.param == "python2" else sys.executable


def totals(result):
    """As DataX-Web reads them."""
    return {label: line.split(":", 1)[1].strip() for line in result.lines for label in LABELS if label in line}


def text_job(folder, lines, **options):
    (folder / "in.csv").write_text("".join(f"{line}\n" for line in lines))
    reader = step("txtfilereader", path=[str(folder / "in.csv")], column=[{"index": 0, "type": "long"}])
    return job(reader, stream_writer(print=False), **options)


@pytest.mark.parametrize(
    ("words", "line"),
    [
        (["""-p"-DstartId='100'" "-DendId='250'\""""], "<'100'|'250'>"),
        (["""-j"-Xms2G" "-Xmx2G"" "-p"-DstartId='100'" "-DendId='250'\""""], "<'100'|'250'>"),
        (["--jvm=-Xms1G -Xmx1G", "-p", "-DstartId='1 中' -DendId='2'"], "<1 中|2>"),
    ],
    ids=["DataX-Web", "DataX-Web fused", "DolphinScheduler"],
)
def test_schedulers_argument_shapes(rowferry, python, words, line):
    path = rowferry.write_job(SHOW, "jobTmp-0123.conf")
    result = rowferry.datax(*words, path, python=python, env={"LC_ALL": "C"})
    assert line in result.lines
    assert result.stderr == ""


def test_the_output(rowferry):
    core = {"transport": {"channel": {"speed": {"channel": 1, "record": 100000}}}}
    limits = {"speed": {"channel": 1, "record": 100000}, "errorLimit": {"record": 0, "percentage": 0}}
    document = job(stream_reader("x" * 20, rows=200), stream_writer(print=False), core=core, **limits)
    result = rowferry.datax(rowferry.write_job(document, "a.folder/daily_orders.json"), "--jobid", "7")
    assert result.lines[:2] == ["", "DataX (DATAX-OPENSOURCE-3.0), From Alibaba !"] and result.lines[3:5] == ["", ""]
    logged = [match.groups() for line in result.lines if (match := LOG_LINE.fullmatch(line))]
    assert {(number, level) for number, level, _, _ in logged} == {("7", "INFO ")}
    assert ("7", "INFO ", "JobContainer", "DataX jobId [7] completed successfully.") in logged
    assert re.search(
        r"StandAloneJobContainerCommunicator - Total 200 records, 4000 bytes \| Speed 3\.91KB/s, 200 records/s \| "
        r"Error 0 records, 0 bytes \|  All Task WaitWriterTime \d\.\d{3}s \|  All Task WaitReaderTime \d\.\d{3}s \| "
        r"Percentage 100\.00%\n",
        result.stdout,
    )
    values = totals(result)
    assert result.lines[-8:] == [*(f"{label:<26}: {values[label]:>19}" for label in LABELS), ""]
    assert [values[label] for label in LABELS[3:]] == ["3.91KB/s", "200rec/s", "200", "0"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", values[LABELS[0]]) and re.fullmatch(
        r"\d+s", values[LABELS[2]]
    )
    [log] = rowferry.datax_home.glob("log/????-??-??/er_daily_orders_json-??_??_??.???.log")
    assert log.read_text().splitlines() == result.lines[5:]


def test_dirty_records_without_a_limit_exit_3_under_a_warning(rowferry, tmp_path):
    result = rowferry.datax(text_job(tmp_path, [1, "abc", 3]), expect=3)
    dirty = json.loads(re.search(r"ERROR StdoutPluginCollector - 脏数据: \n(.*)", result.stdout)[1])
    assert dirty["type"] == "reader" and "line 2" in dirty["message"]
    assert dirty["record"] == [{"byteSize": 3, "index": 0, "rawData": "abc", "type": "STRING"}]
    assert "ROWS ARE MISSING" in result.stdout
    assert [totals(result)[label] for label in LABELS[5:]] == ["3", "1"]
    [rejects] = rowferry.datax_home.glob("log/*/*.jsonl")
    assert str(rejects) in result.stdout


def test_transformer_totals(rowferry, tmp_path):
    drop = step("dx_filter", columnIndex=0, paras=[">", "3"])
    result = rowferry.datax(text_job(tmp_path, [1, 2, 3, 4, 5], transformers=[drop]))
    expected = {"Transformer成功记录总数": 5, "Transformer失败记录总数": 0, "Transformer过滤记录总数": 2}
    assert result.lines[-4:-1] == [f"{label:<26}: {count:>19}" for label, count in expected.items()]
    assert "Transfermor Success 5 records | Transformer Error 0 records | Transformer Filter 2 records" in result.stdout
    assert totals(result)["读出记录总数"] == "3"


def test_a_failure_has_no_summary(rowferry, tmp_path):
    result = rowferry.datax(text_job(tmp_path, ["abc"], errorLimit={"record": 0}), expect=1)
    assert "经DataX智能分析,该任务最可能的错误原因是:\nCode:[Framework-14]" in result.stdout
    assert totals(result) == {} and result.stderr == ""


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        ([], 255, "Usage: datax.py"),
        ([SHOW, SHOW], 255, "Usage: datax.py"),
        (["--nothing", SHOW], 2, "there is no option --nothing"),
        ([SHOW, "-p"], 2, "-p needs a value"),
        (["-p", "-Dt=2024-01-01 00:00:00", SHOW], 1, "between quotes"),
        (["absent.json"], 1, "cannot read absent.json"),
        ([job(step("nosuchreader"), stream_writer())], 1, "Code:[Framework-12]"),
        (["--h"], 0, "Usage: datax.py"),
        (["--re", "streamreader", "-w", "streamwriter"], 0, '"sliceRecordCount"'),
        (["-r", "nosuchreader", "-w", "streamwriter"], 1, "nosuchreader"),
        (["-r", "streamreader", PLAIN], 0, "completed successfully"),
        ([job(stream_reader(), stream_writer(), dryRun=True)], 0, "PreCheck通过"),
    ],
)
def test_exit_statuses(rowferry, words, status, text):
    assert text in rowferry.datax(*words, expect=status).stdout


def test_a_log_level_above_info_hides_the_summary(rowferry):
    assert rowferry.datax("--loglevel=error", "-p-DstartId=1 -DendId=2", SHOW).lines[5:] == ["<1|2>"]


def test_a_signal_to_the_launcher_stops_the_job(rowferry, python):
    core = {"container": {"job": {"reportInterval": 50}}}
    document = job(stream_reader(rows=10**12), stream_writer(print=False), speed={"record": 1000}, core=core)
    process = rowferry.start_datax(document, python=python)
    process.wait_for_output("Percentage 0.00%")
    process.signal(signal.SIGTERM)
    assert totals(process.wait(timeout=5).expect(143)) == {}


def test_no_secret_is_logged(rowferry, tmp_path):
    (tmp_path / "key.txt").write_text("hush-file\n")
    writer = stream_writer(
        print=False,
        password='hush"quoted\\',
        accessKey="${pw}",
        url="jdbc:mysql://u:hush-user@127.0.0.1:1/d?password=hush-url&a=1",
        sql="select aes('${env:K}', '${file:key.txt}')",
    )
    document = job(stream_reader(), writer)
    result = rowferry.datax("--loglevel", "debug", "-p", "-Dpw=hush-p", document, env={"K": "hush-env"})
    assert '"password": "***"' in result.stdout and "${env:K}" in result.stdout
    assert "hush" not in result.output
    assert all("hush" not in log.read_text() for log in rowferry.datax_home.glob("log/*/*"))


def test_a_secret_that_a_message_quotes_is_masked(rowferry):
    document = job(stream_reader({"type": "long", "value": "${env:K}"}), stream_writer())
    result = rowferry.datax(document, "--report", "-", env={"K": "hush-env"}, expect=1)
    assert "***" in result.stdout and "hush" not in result.output


def test_a_password_never_garbles_the_totals(rowferry):
    result = rowferry.datax(job(stream_reader(rows=1234), stream_writer(print=False, password="1234")))
    assert totals(result)["读出记录总数"] == "1234"
    assert "Total 1234 records" in result.stdout


def test_the_job_runs_when_no_log_file_can_be_made(rowferry):
    (rowferry.datax_home / "log").write_text("a file in the way")
    assert totals(rowferry.datax(PLAIN))["读出记录总数"] == "1"


def test_the_installed_launcher_finds_its_binary(rowferry, tmp_path):
    subprocess.run(
        ["cmake", "--install", rowferry.binary.parent, "--prefix", tmp_path], check=True, capture_output=True
    )
    launcher = [sys.executable, tmp_path / "share/rowferry/bin/datax.py", rowferry.write_job(PLAIN)]
    assert totals(rowferry.spawn(launcher).wait().expect(0))["读出记录总数"] == "1"
    shutil.rmtree(tmp_path / "bin")
    assert "cannot start rowferry" in rowferry.spawn(launcher, env={"PATH": os.devnull}).wait().expect(1).stderr
