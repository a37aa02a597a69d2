"""job.schedule, the job folder, alerts, and the history."""

import base64
import contextlib
import email
import email.policy
import hashlib
import hmac
import json
import sqlite3
import time
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from aiosmtpd.controller import Controller

import local_servers
from conformance.support import ids, numbered
from harness import job, wait_until

from .support import Recorder, Service, failing, lasting, printing

pytestmark = pytest.mark.threads
EVERY_SECOND = "* * * * * ?"


def test_jobs_run_on_time_and_never_overlap(rowferry, jobs):
    jobs(
        even=printing(cron="0/2 * * * * ?"),
        slow=lasting(1.5, cron=EVERY_SECOND),
        once=printing(cron="@reboot"),
        unasked=printing(),
    )
    service = Service(rowferry)
    wait_until(lambda: len(service.runs("slow", "done")) == 2)
    first, second = service.runs("slow", "done")
    assert first["finished"] <= second["queued"]
    assert {run["queued"] // 1000 % 2 for run in service.runs("even")} == {0}
    assert (len(service.runs("once")), service.runs("unasked")) == (1, [])


def test_the_zone_is_the_schedule_s_then_the_job_s_then_the_machine_s(rowferry, jobs):
    daily = {"cron": "0 9 * * *"}
    jobs(
        own=printing(**daily, timeZone="Asia/Tokyo"),
        plain=printing(**daily),
        data={**printing(**daily), "common": {"column": {"timeZone": "GMT+8"}}},
    )
    listed = Service(rowferry, env={"TZ": "Asia/Dubai"}).jobs()
    assert {name: datetime.fromtimestamp(each["next"] / 1000, UTC).hour for name, each in listed.items()} == {
        "own": 0,
        "data": 1,
        "plain": 5,
    }


def test_edits_are_picked_up_and_a_broken_job_fails_aloud(rowferry, jobs):
    [path, _] = jobs(a=printing("first", cron=EVERY_SECOND), bad=printing(cron="61 * * * *"))
    service = Service(rowferry)
    assert "job.schedule.cron" in service.jobs()["bad"]["problem"]
    wait_until(lambda: service.runs("a", "done"))
    path.write_text('{"job": ')
    wait_until(lambda: service.jobs()["a"]["problem"] and service.runs("a", "failed"))
    rowferry.write_job(
        "job:\n  schedule: {cron: '* * * * * ?'}\n  content: " + json.dumps(printing()["job"]["content"]),
        "jobs/team/b.yaml",
    )
    path.unlink()
    wait_until(lambda: service.runs("team/b", "done") and "a" not in service.jobs())


def test_retries_back_off_and_a_time_out_is_retried_too(rowferry, jobs):
    jobs(bad=failing(retries=2, retryDelay="300ms"), slow=lasting(60, timeout="300ms", retries=1, retryDelay=0))
    service = Service(rowferry)
    service.start("bad")
    service.start("slow")
    wait_until(lambda: len(service.runs("bad", "failed")) == 3 and len(service.runs("slow", "timeout")) == 2)
    a, b, c = service.runs("bad")
    assert (b["started"] - a["finished"] >= 299, c["started"] - b["finished"] >= 599, c["attempt"]) == (True, True, 3)


def test_a_job_runs_after_all_that_it_follows(rowferry, jobs):
    jobs(a=printing(), b=printing(), bad=failing(), both=printing(after=["a", "b"]), never=printing(after="bad"))
    jobs(loop=printing(after="loop"), lost=printing(after="absent"))
    service = Service(rowferry)
    for name in ("a", "a", "bad"):
        service.ended(service.start(name))
    assert service.runs("both") == []
    service.start("b")
    wait_until(lambda: service.runs("both", "done"))
    service.ended(service.start("b"))
    assert (len(service.runs("both")), service.runs("never")) == (1, [])
    assert "itself" in service.jobs()["loop"]["problem"] and "not in the folder" in service.jobs()["lost"]["problem"]


def test_a_dry_run_does_not_take_a_follower_s_turn(rowferry, jobs):
    jobs(a=printing(), b=printing(), both=printing(after=["a", "b"]))
    service = Service(rowferry)
    for name in ("a", "both", "b"):
        service.ended(service.start(name, dryRun=name == "both"))
    assert [run["cause"] for run in service.runs("both")] == ["dry run", "after"]


def test_a_timed_job_waits_for_those_that_it_follows(rowferry, jobs):
    start = {"cron": "@reboot"}
    jobs(
        z=lasting(0.5, **start), bad=failing(**start), a=printing(**start, after="z"), b=printing(**start, after="bad")
    )
    service = Service(rowferry)
    wait_until(lambda: service.runs("a", "done") and service.runs("b", "skipped"))
    assert service.runs("z")[0]["finished"] <= service.runs("a")[0]["started"]


def test_parallel_runs_and_the_queue_are_capped(rowferry, jobs):
    jobs(**{name: lasting(60) for name in "abcd"})
    service = Service(rowferry, "--max-parallel", "2", "--max-queued", "1")
    for name in "ab":
        run = service.start(name)
        wait_until(lambda name=name: service.runs(name, "running"))
    service.start("c")
    assert "queue is full" in service.api("runs", {"job": "d"}, expect=503)["error"]
    assert [each["status"] for each in service.runs()] == ["running", "running", "queued"]
    service.api(f"runs/{run}/stop", {})
    wait_until(lambda: service.runs("c", "running"))
    service.stop()
    assert [each["status"] for each in Service(rowferry).runs()] == ["stopped"] * 3


def signature(key, text):
    return base64.b64encode(hmac.digest(key.encode(), text.encode(), hashlib.sha256)).decode()


def test_a_failure_sends_each_kind_of_alert_once(rowferry, jobs):
    mails = []

    class Inbox:
        async def handle_DATA(self, server, session, envelope):
            mails.append(envelope)
            return "250 OK"

    smtp = Controller(Inbox(), hostname="127.0.0.1", port=local_servers.free_port())
    smtp.start()
    hooks, deaf = Recorder(b'{"errcode": 0, "code": 0}'), Recorder(b'{"errcode": 310000}')
    kinds = ["webhook", "dingtalk", "wecom", "feishu", "slack"]
    alerts = [{"type": kind, "url": f"{hooks.url}/{kind}?key=url-secret", "secret": "${env:SIGN}"} for kind in kinds]
    alerts.append(
        {
            "type": "email",
            "url": f"smtp://127.0.0.1:{smtp.port}",
            "from": "sync@example.com",
            "to": ["a@example.com", "b@example.com"],
        }
    )
    alerts.append({"type": "wecom", "url": f"{deaf.url}/hook?key=url-secret"})
    name = "订单" * 9
    jobs(**{name: failing(retries=1, retryDelay=0)}, good=printing())
    config = rowferry.write_job({"alerts": alerts, "publicUrl": "https://sync.example"})
    service = Service(rowferry, "--config", config, env={"SIGN": "signing-key"})
    service.ended(service.start("good"))
    service.start(name)
    service.process.wait_for_output("alerts[6] did not take")
    assert "url-secret" not in service.stop().stderr and len(deaf.calls) == 3
    plain, ding, wecom, feishu, slack = (body for _, _, body in hooks.calls)
    assert (plain["job"], plain["status"], plain["url"]) == (name, "failed", "https://sync.example/#/runs/3")
    query = {key: value for key, [value] in parse_qs(urlsplit(hooks.calls[1][0]).query).items()}
    assert query["sign"] == signature("signing-key", f"{query['timestamp']}\nsigning-key")
    assert feishu["sign"] == signature(f"{feishu['timestamp']}\nsigning-key", "")
    assert ding == wecom == {"msgtype": "text", "text": {"content": feishu["content"]["text"]}}
    assert "＜b＞missing" in feishu["content"]["text"] and "&lt;b&gt;missing" in slack["text"]
    [mail] = mails
    parsed = email.message_from_bytes(mail.content, policy=email.policy.default)
    assert (mail.rcpt_tos, parsed["Subject"]) == (["a@example.com", "b@example.com"], f"Rowferry: {name}: failed")
    assert "<b>missing" in parsed.get_content()
    for server in (hooks, deaf):
        server.close()
    smtp.stop()


def test_old_runs_are_removed_but_not_a_job_s_newest(rowferry, jobs):
    jobs(a=printing(), b=printing())
    service = Service(rowferry)
    for name in "abbb":
        service.ended(service.start(name))
    rowferry.command("serve", "--jobs", "jobs", "--data", "data", "--listen", "off", expect=4)
    service.stop()
    service = Service(rowferry, "--keep-runs", "2")
    wait_until(lambda: [run["id"] for run in service.runs()] == [1, 3, 4])
    assert sorted(path.stem for path in rowferry.folder.glob("data/runs/*/*.log")) == ["1", "3", "4"]
    assert service.api("days?days=2")["days"][-1]["done"] + service.api("days?days=2")["days"][0]["done"] == 4


def test_history_of_version_1_opens_and_a_later_one_is_refused(rowferry):
    (rowferry.folder / "data").mkdir()
    with contextlib.closing(sqlite3.connect(rowferry.folder / "data/history.sqlite")) as history:
        history.executescript(Path(__file__).with_name("history_version_1.sql").read_text())
        service = Service(rowferry, "--keep-for", "0")
        assert [(run["job"], run["status"], run["written"]) for run in service.runs()] == [("a", "done", 1)]
        rowferry.write_job(printing(), "jobs/a.json")
        assert service.ended(service.start("a"))["status"] == "done"
        assert [run["id"] for run in service.runs()] == [1, 2]
        service.stop()
        history.execute("PRAGMA user_version = 2")
    words = ["serve", "--jobs", "jobs", "--data", "data", "--listen", "off"]
    assert "format version 2" in rowferry.command(*words, expect=2).stderr


@pytest.mark.parametrize("count", [30, pytest.param(300, marks=pytest.mark.long)])
def test_many_jobs_that_are_due_together(rowferry, jobs, mariadb, count):
    numbered(mariadb, "s", 30)
    for number in range(count):
        numbered(mariadb, f"t{number}")
    for number in range(count):
        document = job(mariadb.reader("s"), mariadb.writer(f"t{number}", writeMode="replace"))
        document["job"]["schedule"] = {"cron": "* * * * *" if count > 30 else "0/3 * * * * ?"}
        jobs(**{f"job{number}": document})
    service = Service(rowferry)
    wait_until(
        lambda: time.sleep(0.3) or all("done" in each["recent"] for each in service.jobs().values()), seconds=200
    )
    assert service.runs(status="failed") == []
    assert ids(mariadb, f"t{count - 1}") == list(range(1, 31))
    assert rowferry.sanitized or service.api("status")["ownMemory"] < 30e6
