"""streamreader and streamwriter."""

import os
import re
import select
import subprocess

import pytest

from harness import job, stream_reader, stream_writer, wait_until


def test_constants_of_every_type(rowferry):
    columns = [
        {"value": "héllo"},
        {"type": "LONG", "value": 18446744073709551615},
        {"type": "double", "value": "0.10"},
        {"type": "bool", "value": "TRUE"},
        {"type": "bool", "value": "yes"},
        {"type": "date", "value": "1988-07-01 02:03:04"},
        {"type": "date", "value": "01/07/1988", "dateFormat": "dd/MM/yyyy"},
        {"type": "bytes", "value": "raw", "random": "1,2"},
    ]
    result = rowferry.run(job(stream_reader(*columns, rows=2), stream_writer(fieldDelimiter="<>"), channels=3))
    line = "héllo<>18446744073709551615<>0.10<>true<>false<>1988-07-01 02:03:04<>1988-07-01 00:00:00<>raw"
    assert result.lines == [line] * 6


def test_random_values_cover_their_bounds_and_stay_inside(rowferry):
    bounds = {
        "long": "-1, 1",
        "double": "2,3",
        "string": "0,2",
        "bool": "1,3",
        "date": "1969-12-31 23:59:59,1970-01-01 00:00:01",
    }
    columns = [{"type": word, "random": text} for word, text in bounds.items()]
    result = rowferry.run(job(stream_reader(*columns, rows=5000), stream_writer()))
    longs, doubles, strings, bools, dates = zip(*(line.split("\t") for line in result.lines), strict=True)
    assert set(longs) == {"-1", "0", "1"}
    assert {int(float(text)) for text in doubles} == {2, 3}
    assert {len(text) for text in strings} == {0, 1, 2} and re.fullmatch("[A-Za-z0-9]+", "".join(strings))
    assert 0.33 < bools.count("false") / 5000 < 0.47
    assert "1969-12-31 23:59:59" <= min(dates) < "1970" < max(dates) <= "1970-01-01 00:00:01"


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"type": "int", "value": 1}, "column[0].type"),
        ({"type": "long", "value": "x"}, "column[0].value"),
        ({"type": "long", "random": "2,1"}, "column[0].random"),
        ({"random": "-1,1"}, "column[0].random"),
        ({"type": "long", "incr": f"{2**63 - 1},1"}, "column[0].incr"),
        ({"type": "long"}, "column[0]: give"),
    ],
)
def test_a_wrong_column_is_refused(rowferry, column, message):
    assert message in rowferry.run(job(stream_reader(column, rows=2), stream_writer()), expect=2).stderr


@pytest.mark.threads
@pytest.mark.parametrize("to_file", [False, True])
def test_channels_write_whole_lines(rowferry, tmp_path, to_file):
    (tmp_path / "lines").write_text("old\n")
    writer = stream_writer(path=".", fileName="lines") if to_file else stream_writer()
    reader = stream_reader({"type": "long", "incr": "1"}, "x" * 50, rows=20000)
    process = rowferry.start(job(reader, writer, channels=4), stdout=subprocess.PIPE)
    with process.popen.stdout as pipe:
        printed = pipe.read().decode()
    process.wait().expect(0)
    lines = (printed + (tmp_path / "lines").read_text() * to_file).splitlines()
    assert sorted(lines) == sorted(f"{number}\t{'x' * 50}" for number in range(1, 80001))


def test_print_false_only_counts(rowferry):
    result = rowferry.run(job(stream_reader(rows=7), stream_writer(print=False)))
    assert (result.stdout, result.counts) == ("", {"read": 7, "written": 7})


def test_the_pause_comes_after_that_many_rows_and_can_be_stopped(rowferry, tmp_path):
    writer = stream_writer(path="new", fileName="f", recordNumBeforeSleep=2, sleepTime=600)
    process = rowferry.start(job(stream_reader(rows=5), writer))
    path = tmp_path / "new" / "f"
    wait_until(lambda: path.exists() and path.read_text() == "x\nx\n")
    process.signal()
    process.wait(10).expect(143)


def test_a_full_stdout_fails_the_job(rowferry):
    with open("/dev/full", "wb") as full:
        result = rowferry.run(job(stream_reader(), stream_writer()), stdout=full, expect=1)
    assert "standard output: No space left" in result.stderr


@pytest.mark.threads
def test_a_pipe_that_nobody_reads_does_not_hold_up_a_stop(rowferry):
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as source, open(write_end, "wb") as sink:
        process = rowferry.start(job(stream_reader(rows=10**9), stream_writer(), channels=2), stdout=sink)
        wait_until(lambda: not select.select([], [sink], [], 0)[1], "the pipe to fill")
        process.signal()
        process.wait(10).expect(143)
        assert source.read(2) == b"x\n"
