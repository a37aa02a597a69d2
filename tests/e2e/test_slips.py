"""A slip of the hand in a job or on its command line destroys nothing."""

import json
import os

import pytest

from harness import job, step, stream_reader, stream_writer


@pytest.fixture
def tables(sqlite):
    sqlite.execute(
        "CREATE TABLE s (id INTEGER PRIMARY KEY, day TEXT)",
        "INSERT INTO s VALUES (1, 'mon'), (2, 'tue'), (3, '${day}')",
        "CREATE TABLE t (id INTEGER PRIMARY KEY, day TEXT)",
        "INSERT INTO t VALUES (9, 'old')",
    )
    return sqlite


def reload(tables, **options):
    return job(tables.reader("s", **options), tables.writer("t", preSql=["DELETE FROM t"]))


def ids(tables):
    return [row[0] for row in tables.query("SELECT id FROM t ORDER BY id")]


@pytest.mark.parametrize("arguments", [[], ["-Dday="], ["-p", "-Dday=' '"], ["-Dday"]])
@pytest.mark.parametrize("spelling", ["${day}", "$day"])
def test_a_variable_without_a_value_stops_the_job(rowferry, tables, spelling, arguments):
    document = reload(tables, where=f"day = '{spelling}'")
    result = rowferry.run(document, *arguments, expect=2)
    assert "reader.parameter.where" in result.report["error"] and "-Dday=VALUE" in result.report["error"]
    rowferry.datax(document, *arguments, expect=1)
    assert ids(tables) == [9]
    rowferry.run(document, "-Dday=tue")
    assert ids(tables) == [2]


@pytest.mark.parametrize("text", ["${ day }", "${yyyy-MM-dd HH}", "${day", "$[yyyyMMdd-1]", "$(date +%F)"])
def test_what_a_scheduler_left_unfilled_stops_a_job_that_destroys(rowferry, tables, text):
    assert f"nothing fills {text};" in rowferry.run(reload(tables, where=f"day = '{text}'"), expect=2).stderr
    for value in (text, "${bizdate}"):
        result = rowferry.run(reload(tables, where="day = '${day}'"), f"-Dday={value}", expect=2)
        assert f"nothing fills {value};" in result.stderr
    assert ids(tables) == [9]


def test_a_json_path_and_a_comment_hold_no_variable(rowferry, tables):
    where = "id = json_extract('[2]', '$[0]') AND day <> '${day}'"
    document = reload(tables, where=where, _where="day = '${old}'", comment="run it with ${any}")
    document["job"]["description"] = document["_note"] = "for ${any}"
    rowferry.run(document, "-Dday=${date:yyyyMMdd}")
    assert ids(tables) == [2]


def test_a_blank_reference_in_a_filter_stops_a_job_that_destroys(rowferry, tables):
    result = rowferry.run(reload(tables, where="day = '${env:DAY}'"), env={"DAY": ""}, expect=2)
    assert "${env:DAY} is blank" in result.stderr and ids(tables) == [9]
    rowferry.run(reload(tables, where="id < 3 ${env:MORE}"), env={"MORE": ""})
    assert ids(tables) == [1, 2]


def test_a_dollar_sign_can_be_written_literally(rowferry, tables):
    rowferry.run(reload(tables, where="day = '${$}{day}'"), "-Dday=mon")
    assert ids(tables) == [3]


def test_copy_takes_names_as_text_and_refuses_a_variable_in_its_filter(rowferry, tables, tmp_path):
    (tmp_path / "in.csv").write_text("id,a${b}\n1,x\n")
    assert rowferry.command("copy", "in.csv", "-", "--format", "jsonl").lines == ['{"id":1,"a${b}":"x"}']
    printed = rowferry.command("copy", "in.csv", "-", "--format", "jsonl", "--print-job").stdout
    assert rowferry.run(printed).lines == ['{"id":1,"a${b}":"x"}']
    (tmp_path / "in.csv").rename(tmp_path / "$in.csv")
    rowferry.command("copy", "$in.csv", "$out/$rows.csv", "--mode", "replace")
    assert (tmp_path / "$out/$rows.csv").read_text() == "id,a${b}\n1,x\n"
    source = tables.url.removeprefix("jdbc:")
    refused = rowferry.command("copy", source, "-", "--table", "s", "--where", "day = '${day}'", expect=2)
    assert "--where: ${day} has no value" in refused.stderr


def test_what_is_filled_later_is_no_missing_variable(rowferry, tables):
    swap = step("dx_expr", columnIndex=0, expression="value.replaceAll('(?<a>.)(?<b>.)', '${b}${a}')")
    assert rowferry.run(job(stream_reader("xy"), stream_writer(), transformers=[swap])).lines == ["yx"]
    asked = tables.writer("t", readerParamSql="SELECT 2 AS low")
    rowferry.run(job(tables.reader("s", where="id > ${low}"), asked))
    assert ids(tables) == [3, 9]
    # The target fills only the reader's SQL, and only that of its own entry.
    document = job(tables.reader("s", where="id > ${low}"), asked)
    document["job"]["content"] += reload(tables, where="day = '${low}'")["job"]["content"]
    assert "content[1].reader.parameter.where: ${low}" in rowferry.run(document, expect=2).stderr
    assert ids(tables) == [3, 9]


def test_check_lists_the_variables_that_a_job_needs(rowferry, tables):
    path = rowferry.write_job(reload(tables, where="day = '${day}' AND id > ${low} AND id < ${high}"), "job.json")
    result = rowferry.command("check", path.name, "-Dlow=1", expect=2)
    assert result.lines[:2] == ["NEEDS  job.json", "       variables: day, high; give each as -DNAME=VALUE"]
    assert rowferry.command("check", path.name, "-p", "-Dday=x -Dlow=1 -Dhigh=2").lines[0] == "ok     job.json"


@pytest.mark.parametrize("key", ["wehre", "Where", "were", "where ", "whereClause", "filter"])
def test_a_misspelt_filter_stops_a_job_that_destroys(rowferry, tables, key):
    document = reload(tables, **{key: "id = 1"})
    result = rowferry.run(document, expect=2)
    assert f"reader.parameter.{key}" in result.report["error"] and "preSql destroys data" in result.report["error"]
    rowferry.command("check", rowferry.write_job(document), expect=2)
    assert ids(tables) == [9]
    assert "unknown key" in rowferry.run(job(tables.reader("s", **{key: "id = 1"}), tables.writer("t"))).stderr


def test_other_slips_and_other_ways_to_destroy(rowferry, tables, tmp_path):
    misplaced = reload(tables)
    misplaced["job"]["content"][0]["reader"]["parameter"]["connection"][0]["where"] = "id = 1"
    rehearsal = reload(tables)
    rehearsal["job"]["setting"]["dryrun"] = True
    reader = tables.reader("s", wher="id = 1")
    files = step("txtfilewriter", path="out", fileName="f", writeMode="truncate")
    for document in [misplaced, rehearsal, job(reader, tables.writer("t", swap=True)), job(reader, files)]:
        assert "destroys data" in rowferry.run(document, expect=2).stderr
    assert ids(tables) == [9] and not (tmp_path / "out").exists()


def test_harmless_unknown_keys_stop_nothing(rowferry, tables):
    harmless = {"comment": "x", "datasource": "shop", "splitPK": "id", "_where": "id = 1", "wehre": "", "host": "h"}
    document = reload(tables, where="id < 3", where2="id = 1", **harmless)
    document["job"]["content"][0]["writer"]["parameter"].update(print=True, where="id = 1", batchsize=10)
    document["job"]["setting"]["speed"] = {"chanel": 2, "errorLimit": {"record": 0}}
    document["job"]["setting"]["errorLimit"] = {"records": 0}
    document["job"]["content"][0]["reader"]["parameter"]["connection"][0]["where"] = "1=1"
    rowferry.run(document)
    document["job"]["settings"] = document["job"].pop("setting")
    rowferry.run(document)
    assert ids(tables) == [1, 2]


def test_transformers_that_would_be_passed_over_stop_any_job(rowferry):
    document = job(stream_reader("13812345678"), stream_writer())
    document["job"]["content"][0]["transformers"] = [step("dx_digest", columnIndex=0, paras=["md5", "toLowerCase"])]
    result = rowferry.run(document, expect=2)
    assert "would not run" in result.stderr and "13812345678" not in result.output


@pytest.mark.parametrize("flag", ["--report", "--rejects", "--progress", "rejectFile", "--differences"])
def test_no_output_takes_the_place_of_an_input(rowferry, tables, tmp_path, flag):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("1,mon\nbad,row,here\n")
    (tmp_path / "mode.txt").write_text("insert")
    os.link(tmp_path / "in/a.csv", tmp_path / "other-name")
    (tmp_path / "link").symlink_to("in")
    database = tables.url.removeprefix("jdbc:sqlite:")
    reader = step("txtfilereader", path=["in/a.csv", "in/b*.csv"], column=["*"])
    writer = tables.writer("t", writeMode="${file:mode.txt}")
    for path in ["job.json", "in/a.csv", "link/a.csv", "other-name", "in/b-new.csv", "mode.txt", database]:
        setting = {"rejectFile": path} if flag == "rejectFile" else {}
        rowferry.write_job(job(reader, writer, **setting), "job.json")
        before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
        command = "verify" if flag == "--differences" else "run"
        result = rowferry.command(command, "job.json", *([] if setting else [flag, path]), expect=2)
        assert flag in result.stderr and path in result.stderr
        assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before
    assert ids(tables) == [9]


def test_outputs_differ_from_each_other_in_every_command(rowferry, tmp_path):
    (tmp_path / "in.csv").write_text("id\n1\n")
    path = rowferry.write_job(job(stream_reader(), stream_writer()))
    for words in [
        ["run", path, "--progress", "new", "--rejects", "./new"],
        ["copy", "in.csv", "out.csv", "--report", "in.csv"],
        ["copy", "in.csv", "out.csv", "--report", "out.csv"],
        ["copy", "in.csv", "sqlite:new.db", "--rejects", "new.db"],
        ["verify", "in.csv", "out.csv", "--report", "in.csv"],
        # These fail before there is a job to say what is read.
        ["copy", "in.csv", "out.csv", "--mode", "nonsense", "--report", "in.csv"],
        ["copy", "in.csv", "--report", "in.csv"],
        ["run", "missing.json", "--report", "in.csv"],
    ]:
        rowferry.command(*words, expect=2)
        assert [file.name for file in tmp_path.iterdir()] == ["in.csv"], words
        assert (tmp_path / "in.csv").read_text() == "id\n1\n"
    rowferry.command("copy", "in.csv", "out/rows.csv", "--report", "out/report.json")
    rowferry.command("run", "missing.json", "--report", "out/report.json", expect=2)
    assert json.loads((tmp_path / "out/report.json").read_text())["status"] == "wrong_job"


def test_rejected_rows_without_a_limit_are_no_success_for_datax_py(rowferry, tables):
    tables.execute("CREATE TABLE few (id INTEGER CHECK (id < 3), day TEXT)")
    document = job(tables.reader("s"), tables.writer("few"))
    assert "读写失败总数" in rowferry.datax(document, expect=3).stdout
    assert tables.value("SELECT count(*) FROM few") == 2
    check = ["check", rowferry.write_job(document), "--home", rowferry.datax_home]
    assert "no errorLimit" in rowferry.command(*check).stdout

    core = rowferry.datax_home / "conf/core.json"
    core.write_text('{"job": {"setting": {"errorLimit": {"record": 1}}}}')
    rowferry.datax(document)
    assert "errorLimit" not in rowferry.command(*check).stdout
    # A job's own limit counts, also where it is of the other kind.
    rowferry.datax(job(tables.reader("s"), tables.writer("few"), errorLimit={"percentage": 0.1}), expect=1)
    core.write_text('{"job": {"setting": {"errorLimit": {"record": 0}}}}')
    rowferry.datax(document, expect=1)
    rowferry.datax(job(tables.reader("s"), tables.writer("few"), errorLimit={"percentage": 0.5}))


def test_a_run_id_has_its_dates_filled_and_a_repeated_run_says_so(rowferry, tables):
    document = job(tables.reader("s"), tables.writer("t", writeMode="replace"))
    document["job"]["name"] = "daily"

    def run(run_id, *more, expect=0):
        return rowferry.run(document, "--run-id", run_id, *more, expect=expect)

    for minute in (0, 1):
        first = run("${date:yyyyMMddHHmm}", f"--triggered-at={1700000000000 + minute * 60000}")
        assert first.report["written"] == 3 and first.report["nothingDone"] is None
    again = run("${day}0614", "-Dday=20231115")
    assert again.report["written"] == 0 and "202311150614 has already finished" in again.report["nothingDone"]
    assert "nothing was copied" in again.stderr
    assert [run("${date:yyyyMMddHHmmssSSS}").report["written"] for _ in range(2)] == [3, 3]
    for fixed in ["${day}", "$(date +%F)", "`date`", "$DAY", "$[yyyyMMdd]", "{{ ds }}", "%Y%m%d"]:
        assert "every run would have this id" in run(fixed, expect=2).stderr


def test_a_job_file_in_another_encoding(rowferry):
    # The second byte of 乗 in GBK is a backslash.
    text = json.dumps(job(stream_reader("订单乗"), stream_writer()), ensure_ascii=False)
    path = rowferry.write_job(text.encode("gbk"))
    for command in ("run", "check", "verify"):
        assert "--job-encoding GBK" in rowferry.command(command, path, expect=2).output
    assert rowferry.run(path, "--job-encoding", "GBK").lines == ["订单乗"]
    assert "订单乗" in rowferry.datax(path, "--job-encoding=gbk").lines
    rowferry.command("check", path, "--job-encoding", "GBK")
    assert rowferry.run(text.encode(), "--job-encoding", "GBK").lines == ["订单乗"]
    assert rowferry.run(text.encode("utf-16")).lines == ["订单乗"]


def test_no_other_product_is_suggested_for_a_plugin_that_is_missing(rowferry):
    for name in ("doriswriter", "otswriter", "ocswriter", "hivewriter", "dmwriter"):
        assert "did you mean" not in rowferry.run(job(stream_reader(), step(name)), expect=2).stderr
    for name, meant in [("mysqlwirter", "mysqlwriter"), ("postgreswriter", "postgresqlwriter")]:
        assert f'did you mean "{meant}"' in rowferry.run(job(stream_reader(), step(name)), expect=2).stderr
