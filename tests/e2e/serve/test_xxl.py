"""The XXL-JOB executor. The admin's client is the real one; its server is a recorder, since it is not published."""

import contextlib
import json
import socket
import sqlite3
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from harness import wait_until

from .support import TOKEN, Executor, Recorder, failing, lasting, printing, request, trigger_body

pytestmark = pytest.mark.threads
LONG_LOG_ID = 2**53 + 1


@pytest.mark.parametrize(
    "version", ["2.2.0", "3.3.2", *(pytest.param(v, marks=pytest.mark.long) for v in ("2.4.1", "3.1.0"))]
)
def test_xxl_job_s_own_client(rowferry, jobs, admin, java, version):
    jobs(greet=printing("${who}"), slow=lasting(60))
    executor = Executor(rowferry, admin)
    command = [*java(version), Path(__file__).with_name("Admin.java"), version, executor.executor, TOKEN]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as client:

        def ask(route, body=None):
            print(route, json.dumps(body), file=client.stdin, flush=True)
            return json.loads(client.stdout.readline())

        assert ask("beat")["code"] == 200
        assert ask("run", trigger_body(LONG_LOG_ID, "greet -Dwho='a=b & 杭州'"))["code"] == 200
        admin.result(LONG_LOG_ID)
        [item] = ask("callback", admin.bodies("/api/callback")[0])
        assert item["logId"] == LONG_LOG_ID and item["logDateTim"] == 1700000000123
        assert (item["executeResult"]["code"] if version == "2.2.0" else item["handleCode"]) == 200
        assert ask("registry", admin.bodies("/api/registry")[0])["registryValue"] == executor.executor
        reply = ask("log", {"logId": LONG_LOG_ID, "fromLineNum": 1})
        assert "\na=b & 杭州\n" in (reply.get("content") or reply["data"])["logContent"]
        assert ask("run", trigger_body(2, "slow"))["code"] == 200
        assert [ask("idleBeat", {"jobId": job})["code"] for job in (1, 2)] == [500, 200]
        assert ask("kill", {"jobId": 1})["code"] == 200
        assert admin.result(2)["handleCode"] == 500
        assert "no job" in ask("run", trigger_body(3, "absent"))["msg"]


def test_it_registers_with_the_first_admin_that_agrees_and_leaves_again(rowferry, admin):
    down = Recorder(reply=503)
    urls = f"{down.url},{admin.url}/"
    executor = Executor(rowferry, admin, "--xxl-address", "https://sync.example/")
    executor.stop()
    expected = {"registryGroup": "EXECUTOR", "registryKey": "sync", "registryValue": "https://sync.example/"}
    assert [(path, body) for path, _, body in admin.calls][-1] == ("/xxl-job-admin/api/registryRemove", expected)
    headers = admin.calls[0][1]
    assert (headers["XXL-JOB-ACCESS-TOKEN"], headers["XXL-JOB-APPNAME"]) == (TOKEN, "sync")
    assert headers["Content-Type"] == "application/json;charset=UTF-8"
    (rowferry.folder / "token").write_text("from-a-file\n")
    settings = {"jobs": "jobs", "xxlAdmin": urls, "xxlApp": "b", "xxlListen": "127.0.0.1:0", "xxlTokenFile": "token"}
    second = rowferry.spawn([rowferry.binary, "serve", "--config", rowferry.write_job(settings), "--listen", "off"])
    second.wait_for_output("registered")
    assert (
        down.refused
        and admin.calls[-1][0] == "/api/registry"
        and admin.calls[-1][1]["XXL-JOB-ACCESS-TOKEN"] == "from-a-file"
    )
    down.close()


@pytest.mark.parametrize("token", ["", "default_token"])
def test_a_weak_token_must_be_asked_for(rowferry, admin, token):
    words = [
        "serve",
        "--jobs",
        ".",
        "--listen",
        "off",
        "--xxl-admin",
        admin.url,
        "--xxl-app",
        "a",
        "--xxl-listen",
        "127.0.0.1:0",
    ]
    assert "--xxl-weak-token" in rowferry.command(*words, env={"ROWFERRY_XXL_TOKEN": token}, expect=2).stderr
    executor = Executor(rowferry, admin, "--xxl-weak-token", env={"ROWFERRY_XXL_TOKEN": token})
    assert executor.call("beat", b"", token or None)["code"] == 200


def test_refusals(rowferry, jobs, admin):
    jobs(ok=printing())
    outside = rowferry.write_job(printing(), "outside.json")
    (rowferry.folder / "jobs" / "link.json").symlink_to(outside)
    executor = Executor(rowferry, admin)
    assert executor.call("run", b"{", token="wrong") == {"code": 500, "msg": "The access token is wrong."}
    assert request(executor.executor + "beat", XXL_JOB_ACCESS_TOKEN=TOKEN)[1]["code"] == 500
    for route, body, headers in [("run", b'{"jobId":', {}), ("other", {}, {}), ("beat", {}, {"XXL_JOB_APPNAME": "b"})]:
        assert executor.call(route, body, **headers)["code"] == 500
    for parameters in [
        "../outside",
        str(outside),
        "link",
        "",
        "ok --report /tmp/x",
        "ok; id",
        "ok '",
        json.dumps(printing()),
    ]:
        executor.trigger(1, parameters, expect=500)
    assert "＜b＞" in executor.trigger(1, "ok", executorHandler="<b>", expect=500)
    assert "--allow-glue shell" in executor.trigger(1, "", glueType="GLUE_SHELL", glueSource="touch ran", expect=500)
    assert executor.runs() == [] and TOKEN not in executor.stop().stderr
    shut = Executor(rowferry, admin, "--xxl-allow", "127.0.0.2,127.1.0.0/16")
    with pytest.raises(OSError):
        shut.call("beat", b"")


def test_a_beat_needs_no_length_and_a_huge_body_is_refused_unread(rowferry, admin):
    address = urlsplit(Executor(rowferry, admin, "--xxl-allow", "127.0.0.0/8").executor)
    for length, expected in [("", b'{"code":200}'), ("Content-Length: 6000000\r\n", b"too large")]:
        with socket.create_connection((address.hostname, address.port), 5) as link:
            head = f"POST /beat HTTP/1.1\r\nHost: x\r\nConnection: close\r\nXXL-JOB-ACCESS-TOKEN: {TOKEN}\r\n"
            link.sendall(f"{head}{length}\r\n".encode())
            assert expected in link.makefile("rb").read()


def test_results_logs_and_the_two_forms_of_callback(rowferry, jobs, admin):
    jobs(echo=printing("${a}|${b}"), broken=failing(), slow=lasting(60))
    executor = Executor(rowferry, admin)
    executor.trigger(1, """echo.json -p "-Da='$(touch pwned)'" -Db=<i> -Dpassword=hunter2secret""")
    assert admin.result(1)["handleMsg"] == "done (read 1, written 1, rejected 0)"
    whole = executor.read_log(1)
    assert "$(touch pwned)|＜i＞\n" in whole["logContent"] and whole["toLineNum"] == whole["logContent"].count("\n")
    assert executor.read_log(1, 2)["logContent"] == whole["logContent"].split("\n", 1)[1]
    end = whole["toLineNum"]
    assert executor.read_log(1, end + 1) == {"fromLineNum": end + 1, "toLineNum": end, "logContent": "", "isEnd": False}
    assert (executor.read_log(99)["toLineNum"], executor.read_log(99)["isEnd"]) == (0, True)
    assert executor.api("runs/1")["variables"]["password"] == "***"
    executor.trigger(2, "broken", route="trigger")
    assert admin.result(2)["handleCode"] == 500 and "＜b＞missing" in admin.result(2)["handleMsg"]
    assert list(admin.bodies("/api/callback")[-1]) == ["callbackList"]
    executor.trigger(3, "slow -Dpassword=hunter2secret", executorTimeout=1)
    pid = wait_until(
        lambda: Path(f"/proc/{executor.process.pid}/task/{executor.process.pid}/children").read_text().strip()
    )
    assert b"hunter2" not in Path(f"/proc/{pid}/cmdline").read_bytes()
    assert admin.result(3)["executeResult"]["code"] == 502


def test_the_three_block_strategies(rowferry, jobs, admin):
    jobs(brief=lasting(0.3), slow=lasting(60))
    executor = Executor(rowferry, admin)
    for log in (1, 2):
        executor.trigger(log, "brief", executorBlockStrategy="SERIAL_EXECUTION")
    executor.trigger(2, "brief", expect=500)
    executor.trigger(3, "brief", executorBlockStrategy="DISCARD_LATER", expect=500)
    assert [admin.result(log)["handleCode"] for log in (1, 2)] == [200, 200]
    executor.trigger(4, "slow")
    executor.trigger(5, "slow")
    wait_until(lambda: executor.runs("slow", "running"))
    executor.trigger(6, "brief", executorBlockStrategy="COVER_EARLY")
    assert [admin.result(log)["handleCode"] for log in (4, 5, 6)] == [500, 500, 200]
    ran = [run for run in executor.runs() if run["started"]]
    assert len(ran) == 4 and all(a["finished"] <= b["started"] for a, b in zip(ran, ran[1:], strict=False))
    assert 3 not in admin.results()


@pytest.mark.parametrize("fault", [500, b""], ids=["status", "empty"])
def test_results_survive_a_crash_of_either_side(rowferry, jobs, admin, fault):
    jobs(quick=printing(), slow=lasting(60))
    working, admin.reply = admin.reply, fault
    executor = Executor(rowferry, admin)
    for log, name in enumerate(["quick", "slow", "slow"], 1):
        executor.trigger(log, name)
    wait_until(lambda: "1 split" in executor.read_log(2)["logContent"])
    executor.process.kill()
    wait_until(lambda: "stopped by a signal" in (rowferry.folder / "data/runs/0/2.log").read_text())
    refused = admin.refused
    executor = Executor(rowferry, admin)
    wait_until(lambda: admin.refused > refused + 1)
    admin.reply = working
    assert [admin.result(log)["handleCode"] for log in (1, 2, 3)] == [200, 500, 500]
    assert "the service died" in executor.read_log(3)["logContent"]


def test_scripts_run_only_when_allowed_and_are_killed_whole(rowferry, admin):
    executor = Executor(rowferry, admin, "--allow-glue", "shell")
    script = {"glueType": "GLUE_SHELL", "glueUpdatetime": 1, "broadcastIndex": 1, "broadcastTotal": 3}
    executor.trigger(
        1, "a 'b' $HOME", **script, glueSource='echo "[$1][$2][$3][$ROWFERRY_XXL_TOKEN]"; seq 900000; exit 3'
    )
    assert "status 3" in admin.result(1)["handleMsg"]
    log = executor.read_log(1)
    assert (
        "[a 'b' $HOME][1][3][]" in log["logContent"]
        and "\n900000\n" in log["logContent"]
        and "left out" in log["logContent"]
    )
    executor.trigger(2, "", **script, glueSource="(while echo . >>ticks; do sleep 0.02; done) & wait")
    ticks = rowferry.folder / "ticks"
    wait_until(ticks.exists)
    executor.trigger(3, "", **{**script, "glueUpdatetime": 2}, glueSource="true", executorBlockStrategy="DISCARD_LATER")
    assert [admin.result(log)["handleCode"] for log in (2, 3)] == [500, 200]
    size = ticks.stat().st_size
    time.sleep(0.2)
    assert ticks.stat().st_size == size
    executor.trigger(4, "", glueType="GLUE_GROOVY", expect=500)


def test_a_result_that_could_not_be_saved_is_saved_and_sent_later(rowferry, admin):
    executor = Executor(rowferry, admin, "--allow-glue", "shell")
    executor.trigger(1, "", glueType="GLUE_SHELL", glueSource="until [ -e go ]; do sleep 0.02; done")
    wait_until(lambda: executor.runs(status="running"))
    with contextlib.closing(sqlite3.connect(rowferry.folder / "data/history.sqlite")) as history:
        history.execute("BEGIN IMMEDIATE")
        (rowferry.folder / "go").touch()
        executor.process.wait_for_output("run history: database is locked")
    assert wait_until(lambda: admin.results().get(1), "the result", 15)["handleCode"] == 200
    assert [run["status"] for run in executor.runs()] == ["done"]


def test_the_parameter_is_read_like_any_command_line(rowferry, jobs, admin):
    jobs(daily=printing("${who} ${date:MMdd}"))
    executor = Executor(rowferry, admin)
    executor.trigger(1, "--as-of=2024-02-28..2024-02-29 -D who=ann --params=-Dwho=bo -- daily")
    assert admin.result(1)["handleCode"] == 200
    log = executor.read_log(1)["logContent"]
    assert "\nbo 0228\n" in log and "\nbo 0229\n" in log
    for parameter, message in [
        ("daily --as-off 2024-02-28", "did you mean --as-of?"),
        ("daily --as-of soon", "--as-of: expected a day"),
        ("daily --run-id --dry-run", "--run-id needs a value"),
        ("daily --report=x", "there is no option --report"),
        ("daily -Dwho=a hush", "expected one job"),
    ]:
        refusal = executor.trigger(2, parameter, expect=500)
        assert message in refusal and "hush" not in refusal
