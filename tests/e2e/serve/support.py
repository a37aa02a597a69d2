"""A running service, and the servers that it calls."""

import json
import re
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import job, stream_reader, stream_writer, wait_until

TOKEN = "a-token-for-tests"
NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def request(url, body=None, method=None, **headers):
    """The status, and the reply: parsed, if it is JSON."""
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    headers = {name.replace("_", "-"): value for name, value in headers.items() if value is not None}
    try:
        reply = NO_PROXY.open(urllib.request.Request(url, data, headers, method=method), timeout=20)
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        return reply.status, json.load(reply) if "json" in reply.headers["Content-Type"] else reply.read().decode()


def printing(text="x", **schedule):
    document = job(stream_reader(text), stream_writer())
    if schedule:
        document["job"]["schedule"] = schedule
    return document


def lasting(seconds, **schedule):
    document = printing(**schedule)
    document["job"]["content"][0] = {
        "reader": stream_reader("x", rows=int(seconds * 100)),
        "writer": stream_writer(print=False),
    }
    document["job"]["setting"] = {"speed": {"record": 100}}
    return document


def failing(**schedule):
    document = printing(**schedule)
    document["job"]["content"][0]["reader"] = {
        "name": "txtfilereader",
        "parameter": {"path": ["<b>missing</b>.csv"], "column": ["*"]},
    }
    return document


class Service:
    def __init__(self, rowferry, *options, data="data", env=None):
        self.rowferry, self.token = rowferry, (env or {}).get("ROWFERRY_TOKEN")
        (rowferry.folder / "jobs").mkdir(exist_ok=True)
        words = [rowferry.binary, "serve", "--jobs", "jobs", "--data", data, "--listen", "127.0.0.1:0", *options]
        self.process = rowferry.spawn(words, env={"ROWFERRY_XXL_TOKEN": TOKEN, **(env or {})})
        self.process.wait_for_output("the console is at")
        self.url = re.search(r"console is at (\S+)", self.process.stderr)[1]
        self.link = (re.findall(r"sign in with (\S+)", self.process.stderr) or [None])[0]
        self.token = self.link.split("#token=")[1] if self.link else self.token
        self.executor = (re.findall(r"executor \S+ is at (\S+)", self.process.stderr) or [None])[0]
        wait_until(lambda: request(self.url + "healthz")[0] == 200, "the first scan", 120)

    def api(self, path, body=None, expect=None):
        status, reply = request(f"{self.url}api/{path}", body, Authorization=self.token and f"Bearer {self.token}")
        assert status == expect if expect else status in (200, 202), reply
        return reply

    def jobs(self):
        return {listed["name"]: listed for listed in self.api("jobs")["jobs"]}

    def runs(self, name=None, status=None):
        """Oldest first."""
        found = self.api("runs?limit=500" + (f"&job={name}" if name else ""))["runs"]
        return [run for run in reversed(found) if status in (None, run["status"])]

    def start(self, name, **more):
        return self.api("runs", {"job": name, **more})["id"]

    def ended(self, run):
        return wait_until(lambda: (found := self.api(f"runs/{run}"))["finished"] and found, f"run {run}")

    def log(self, run):
        return self.api(f"runs/{run}/log")["text"]

    def stop(self):
        self.process.signal()
        return self.process.wait(30).expect(0)


class Recorder(ThreadingHTTPServer):
    """Records each POST as (path, headers, JSON), and answers with `reply`: bytes, or an HTTP status."""

    def __init__(self, reply=b'{"code": 200, "msg": null}'):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.reply, self.calls, self.refused = reply, [], 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, reply = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.reply
            if isinstance(reply, int) or not reply:
                self.server.refused += 1
            else:
                self.server.calls.append((self.path, self.headers, body))
            self.send_response(reply if isinstance(reply, int) else 200)
            self.end_headers()
            self.wfile.write(b"" if isinstance(reply, int) else reply)

        def log_message(self, *arguments):
            pass

    def bodies(self, ending):
        return [body for path, _, body in self.calls if path.split("?")[0].endswith(ending)]

    def results(self):
        lists = [body["callbackList"] if isinstance(body, dict) else body for body in self.bodies("/api/callback")]
        return {item["logId"]: item for items in lists for item in items}

    def result(self, log):
        return wait_until(lambda: self.results().get(log), f"the result of {log}", 60)

    def close(self):
        self.shutdown()
        self.server_close()


class Executor(Service):
    def __init__(self, rowferry, admin, *options, **more):
        xxl = ["--xxl-admin", f"{admin.url}/xxl-job-admin", "--xxl-app", "sync", "--xxl-listen", "127.0.0.1:0"]
        super().__init__(rowferry, *xxl, *options, **more)

    def call(self, route, body, token=TOKEN, **headers):
        status, reply = request(self.executor + route, body, XXL_JOB_ACCESS_TOKEN=token, **headers)
        assert status == 200
        return reply

    def trigger(self, log, parameters, job=1, route="run", expect=200, **more):
        reply = self.call(route, {**trigger_body(log, parameters, job), **more})
        assert reply["code"] == expect, reply
        return reply.get("msg")

    def read_log(self, log, first=1):
        return self.call("log", {"logId": log, "logDateTim": 0, "fromLineNum": first})["content"]


def trigger_body(log, parameters, job=1):
    handler = {"glueType": "BEAN", "executorHandler": "rowferry", "executorParams": parameters}
    return {"jobId": job, "logId": log, "logDateTime": 1700000000123, "broadcastTotal": 1, **handler}
