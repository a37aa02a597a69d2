"""The JSON API, the metrics, and who may use them."""

import json
import socket
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from conformance.support import given, numbered
from harness import job, wait_until
from progress.support import increments

from .support import TOKEN, Service, lasting, printing, request

pytestmark = pytest.mark.threads


def test_a_run_from_its_start_to_its_stop(rowferry, jobs):
    jobs(slow=lasting(60), greet=printing("${who}"))
    service = Service(rowferry)
    assert service.jobs()["greet"]["variables"] == ["who"]
    assert "\nit's $HOME\n" in service.log(service.ended(service.start("greet", variables={"who": "it's $HOME"}))["id"])
    run = service.start("slow")
    live = wait_until(lambda: len((found := service.api(f"runs/{run}"))["samples"]) > 2 and found)
    assert live["status"] == "running" and live["progress"]["read"] >= live["samples"][-1][1] > 0
    service.api("runs", {"job": "slow"}, expect=409)
    service.api(f"runs/{run}/stop", {})
    assert (service.ended(run)["status"], service.ended(run)["exit"]) == ("stopped", 143)
    assert service.jobs()["slow"]["recent"] == ["stopped"]
    for path, body, status in [
        (f"runs/{run}/stop", {}, 409),
        ("runs/99", None, 404),
        ("runs", {"job": "../x"}, 404),
        ("runs", {"job": "greet", "variables": {"a": []}}, 400),
        ("runs", b"{", 400),
        ("jobs", {}, 405),
    ]:
        assert service.api(path, body, expect=status)["error"]


def test_rejects_cursors_and_metrics(rowferry, jobs, sqlite):
    numbered(sqlite, "s", 3)
    numbered(sqlite, "t")
    dirty = job(given(rowferry, [(7, "a"), ("x", "b")]), sqlite.writer("t"))
    jobs(**{'di"rty': dirty}, inc=increments(sqlite.reader("s"), sqlite.writer("t"), "id"))
    service = Service(rowferry)
    run = service.ended(service.start('di"rty'))
    assert (run["status"], run["written"], run["rejected"]) == ("rejects", 1, 1)
    assert json.loads(service.api(f"runs/{run['id']}/rejects")["text"])["values"] == ["x", "b"]
    service.ended(service.start("orders"))
    assert service.jobs()["inc"]["cursors"][0]["cursor"]["newest"] == "3"
    assert [each["id"] for each in service.api("runs?failed=1")["runs"]] == [run["id"]]
    families = text_string_to_metric_families(request(service.url + "metrics")[1])
    values = {(s.name, s.labels.get("name")): s.value for family in families for s in family.samples}
    assert (
        values["rowferry_job_last_run_success", 'di"rty'] == 0
        and values["rowferry_job_last_run_rows_written", "inc"] == 3
    )
    assert values["rowferry_runs_done_total", None] == values["rowferry_runs_failed_total", None] == 1


def test_another_site_s_page_cannot_drive_it(rowferry, jobs):
    jobs(a=printing())
    service = Service(rowferry, "--no-token")
    start = service.url + "api/runs", {"job": "a"}
    for headers in [
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec_Fetch_Site": "cross-site"},
    ]:
        assert request(*start, **headers)[0] == 403
    for host in ("evil.example", "127.0.0.1.evil.example:80"):
        assert request(*start, Host=host, Origin=f"http://{host}")[0] == request(service.url, Host=host)[0] == 403
    assert service.runs() == []
    assert request(*start, Origin=service.url.rstrip("/"))[0] == 202


def test_beyond_loopback_it_needs_a_token(rowferry):
    for address in ("0.0.0.0:0", ":0", "[::]:0"):
        assert (
            "needs a token"
            in rowferry.command("serve", "--jobs", "absent", "--no-token", "--listen", address, expect=2).stderr
        )
    service = Service(rowferry, env={"ROWFERRY_TOKEN": TOKEN})
    assert [request(service.url + path)[0] for path in ("api/jobs", "metrics", "healthz", "")] == [401, 401, 200, 200]
    assert request(service.url + "api/jobs", Authorization="Bearer wrong")[0] == 401
    assert request(service.url + "api/jobs", Authorization=f"Bearer {TOKEN}", Host="sync.example")[0] == 200


def test_past_its_limits_it_refuses_at_once(rowferry):
    service = Service(rowferry, "--no-token")
    address = urlsplit(service.url).hostname, urlsplit(service.url).port
    with socket.create_connection(address, 5) as link:
        link.sendall(b"POST /api/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 40000\r\n\r\n")
        assert link.recv(100).startswith(b"HTTP/1.1 413")
    links = [socket.create_connection(address, 5) for _ in range(140)]
    assert links[-1].recv(1) == b""
    for link in links:
        link.close()

    def answers():
        try:
            return service.api("status")
        except OSError:
            return False

    wait_until(answers)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "--jobs"),
        (["--jobs", "absent"], "not a folder"),
        (["--jobs", ".", "--token", "x"], "no option --token"),
        (["--jobs", ".", "--xxl-app", "a"], "--xxl-admin"),
        (["--jobs", ".", "--max-parallel", "0"], "maxParallel"),
    ],
)
def test_a_wrong_command_line_is_named(rowferry, words, cause):
    assert cause in rowferry.command("serve", "--listen", "off", *words, expect=2).stderr


def test_a_backfill_starts_no_later_job(rowferry, jobs):
    jobs(daily=printing("day ${date:MMdd}"), later=printing(after=["daily"]))
    service = Service(rowferry)
    run = service.ended(service.start("daily", asOf="2024-02-28..2024-02-29"))
    assert (run["status"], run["cause"], run["written"]) == ("done", "backfill", 2)
    assert "\nday 0228\n" in service.log(run["id"]) and "\nday 0229\n" in service.log(run["id"])
    assert service.runs("later") == []
    for wrong in ("yesterday", ["2024-02-28"]):
        assert "asOf: expected a day" in str(service.api("runs", {"job": "daily", "asOf": wrong}, expect=400))
