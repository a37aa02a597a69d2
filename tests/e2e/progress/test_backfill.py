"""--as-of: a day for the date variables, or each day of a range."""

import pytest

from copying.support import copy, rows
from harness import job, stream_reader, stream_writer, wait_until
from verify.support import verify

from .support import count, named

DAY = "${date:yyyy-MM-dd}"


def printing(text, zone="UTC", **settings):
    return job(stream_reader(text), stream_writer(), common={"column": {"timeZone": zone}}, **settings)


@pytest.fixture
def daily(sqlite):
    """A job that appends one day's rows, of which there is one for each of 2024-02-27 to 2024-03-02."""
    sqlite.execute(
        "CREATE TABLE t (day TEXT PRIMARY KEY NOT NULL, v TEXT)", "CREATE TABLE u (day TEXT, v TEXT NOT NULL)"
    )
    sqlite.insert("t", [(f"2024-{day}", "x") for day in ("02-27", "02-28", "02-29", "03-01", "03-02")])
    return named(job(sqlite.reader("t", where=f"day = '{DAY}'"), sqlite.writer("u"), errorLimit={"record": 0}))


def test_a_day_sets_the_clock_in_the_jobs_zone(rowferry):
    document = printing("${date:yyyy-MM-dd HH:mm Z} ${date:MM-dd:-1d}", "Asia/Tokyo")
    assert rowferry.run(document, "--as-of", "2024-03-01").lines == ["2024-03-01 00:00 +0900 02-29"]
    assert rowferry.run(document, "--as-of=2024-03-01T20:00Z", "--triggered-at=5").lines == [
        "2024-03-02 05:00 +0900 03-01"
    ]
    output = rowferry.datax(document, "--as-of", "20240301..20240302").stdout
    assert 0 < output.index("\n2024-03-01 00:00 +0900") < output.index("\n2024-03-02 00:00 +0900")


@pytest.mark.parametrize(
    ("zone", "days", "expected"),
    [
        ("America/Sao_Paulo", "2018-11-03..2018-11-05", ["03 00:00", "04 01:00", "05 00:00"]),
        ("America/Sao_Paulo", "2018-02-17..2018-02-19", ["17 00:00", "18 00:00", "19 00:00"]),
        ("Europe/Berlin", "2024-03-30T23:30..2024-04-01", ["30 23:30", "31 23:30", "01 23:30"]),
    ],
)
def test_summer_time_neither_skips_nor_repeats_a_day(rowferry, zone, days, expected):
    assert rowferry.run(printing("${date:dd HH:mm}", zone), "--as-of", days).lines == expected


def test_days_that_give_the_same_job_run_once(rowferry):
    result = rowferry.run(printing("${date:yyyyMM}"), "--as-of", "2024-01-15..2024-03-02")
    assert result.lines == ["202401", "202402", "202403"]


def test_a_range_stops_at_a_failed_day_and_says_how_to_go_on(rowferry, sqlite, daily):
    sqlite.execute("UPDATE t SET v = NULL WHERE day = '2024-02-29'")
    result = rowferry.run(daily, "--as-of", "2024-02-27..2024-03-02", expect=1)
    assert "go on with --as-of 2024-02-29..2024-03-02" in result.stderr
    assert result.report["asOf"] == {"days": 5, "done": 2, "left": "2024-02-29..2024-03-02"}
    assert [(t["asOf"][-2:], t["written"]) for t in result.report["tables"]] == [("27", 1), ("28", 1), ("29", 0)]
    sqlite.execute("UPDATE t SET v = 'x'")
    assert rowferry.run(daily, "--as-of", result.report["asOf"]["left"]).counts == {"read": 3, "written": 3}
    assert rows(sqlite, "u") == rows(sqlite, "t")
    verify(rowferry, daily, "--as-of", "2024-02-29", "--ignore-extra")


@pytest.mark.parametrize("flags", [["--resume"], ["--run-id", "again"], ["--run-id", "d${date:MMdd}"]])
def test_with_saved_progress_the_same_command_goes_on(rowferry, sqlite, daily, flags):
    sqlite.execute("UPDATE t SET v = NULL WHERE day = '2024-02-29'")
    line = "--as-of", "2024-02-27..2024-03-02", *flags
    rowferry.run(daily, *line, expect=1)
    sqlite.execute("UPDATE t SET v = 'x'")
    rowferry.run(daily, *line)
    assert "already finished" in rowferry.run(daily, *line).report["nothingDone"]
    assert rows(sqlite, "u") == rows(sqlite, "t")


def test_a_long_range_is_remembered_whole(rowferry, sqlite, daily):
    line = "--as-of", "2024-02-27..2024-06-30", "--resume"
    rowferry.run(daily, *line)
    rowferry.run(daily, "--run-id", "tonight")
    assert rowferry.run(daily, *line).report["nothingDone"] and count(sqlite, "u") == 5
    assert "100 run ids" in rowferry.run(daily, *line, "--run-id", DAY, expect=2).stderr


def test_the_error_limit_is_for_each_day(rowferry, sqlite, daily):
    sqlite.execute("UPDATE t SET v = NULL")
    daily["job"]["setting"]["errorLimit"] = {"record": 1}
    assert len(rowferry.run(daily, "--as-of", "2024-02-27..2024-03-02").rejects) == 5


def test_a_stop_reports_the_days_that_are_left(rowferry):
    document = job(stream_reader(DAY, rows=10), stream_writer(), speed={"record": 50})
    process = rowferry.start(document, "--as-of", "2024-01-01..2024-12-31")
    wait_until(lambda: "as of 2024-01-03" in process.stderr)
    process.signal()
    report = process.wait().expect(143).report["asOf"]
    assert report["done"] >= 2 and report["left"] == f"2024-01-{report['done'] + 1:02}..2024-12-31"


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize(
    ("days", "document", "message"),
    [
        ("2024-02-30", printing(DAY), "expected a day"),
        ("01/02/2024", printing(DAY), "expected a day"),
        ("2024-02-01..", printing(DAY), "expected a day"),
        ("2024-02-02..2024-02-01", printing(DAY), "ends before it starts"),
        ("2020-01-01..2024-01-01", printing(DAY), "may have 1000"),
        ("2024-02-01T01:00..2024-02-01T09:00", printing(DAY), "day by day"),
        ("2024-02-01", printing("x"), "has no ${date:...}"),
        ("2024-02-01", printing(DAY, incremental={"column": "id"}), "no date sets back"),
    ],
)
def test_what_it_cannot_mean_is_refused(rowferry, command, days, document, message):
    result = rowferry.command(command, rowferry.write_job(document), "--as-of", days, expect=2)
    assert message in result.output


def test_copy_takes_days_in_its_source_filter_and_target(rowferry, sqlite, daily, tmp_path):
    days = "--as-of", "2024-02-28..2024-02-29"
    copy(rowferry, sqlite, "out/${date:yyyyMMdd}/", "--table", "t", "--where", f"day = '{DAY}'", *days)
    assert (tmp_path / "out/20240229/t.csv").read_text() == "day,v\n2024-02-29,x\n"
    copy(rowferry, "out/${date:yyyyMMdd}/", sqlite, "--to", "u", "--mode", "append", *days)
    assert rows(sqlite, "u") == [("2024-02-28", "x"), ("2024-02-29", "x")]
    copy(rowferry, sqlite, "plain/", *days, expect=2)


def test_verify_takes_a_day_for_two_sides(rowferry, sqlite, daily):
    sides = f"sqlite:{sqlite.path}", "out/${date:yyyyMMdd}/", "--table", "t", "--where", f"day = '{DAY}'"
    rowferry.command("copy", *sides, "--as-of", "2024-02-28")
    assert "No differences in 1 row" in rowferry.command("verify", *sides, "--as-of", "2024-02-28").stdout
    sqlite.execute("UPDATE t SET v = 'y' WHERE day = '2024-02-28'")
    rowferry.command("verify", *sides, "--as-of", "2024-02-28", expect=5)
