"""Who may start a run, what its variables can do, and what is kept of them."""

import json
import stat

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

import local_servers
from harness import job, step, stream_reader, stream_writer, wait_until

from .support import Executor, Service, failing, printing, request


def test_a_service_without_a_token_makes_one(rowferry, jobs, tmp_path):
    jobs(greet=printing())
    service = Service(rowferry)
    assert service.link == f"{service.url}#token={service.token}" and len(service.token) == 48
    assert (tmp_path / "data/token").read_text().strip() == service.token
    assert stat.S_IMODE((tmp_path / "data/token").stat().st_mode) == 0o600
    assert request(service.url + "api/runs", {"job": "greet"})[0] == 401
    assert request(service.url + "api/jobs")[0] == 401
    assert [request(service.url + path)[0] for path in ("healthz", "metrics")] == [200, 200]
    assert request(service.url + "metrics", Host="rebound.example")[0] == 401
    assert service.ended(service.start("greet"))["status"] == "done"
    service.stop()

    again = Service(rowferry)
    assert again.token == service.token
    again.stop()
    (tmp_path / "data/token").chmod(0o644)
    exposed = Service(rowferry)
    assert exposed.token != service.token
    exposed.stop()
    assert request(Service(rowferry, "--no-token").url + "api/runs", {"job": "greet"})[0] == 202


def test_a_variable_is_secret_by_where_it_is_used(rowferry, jobs, mariadb, admin, tmp_path):
    secrets = {"db_pw": "h\"u\\n'ter-two", "inner": "in-the-url"}
    user = f"u_{mariadb.name}"[:30]
    mariadb.execute(
        f"CREATE USER '{user}'@'%' IDENTIFIED BY 'h\"u\\\\n''ter-two'",
        f"GRANT ALL ON `{mariadb.name}`.* TO '{user}'@'%'",
    )
    mariadb.execute("CREATE TABLE s (day TEXT)", "INSERT INTO s VALUES ('monday')")
    reader = mariadb.reader("s", where="day = '${day}'", username=user, password="${db_pw}")
    reader["parameter"]["connection"][0]["jdbcUrl"].append("jdbc:mysql://127.0.0.1:1/x?password=${inner}")
    jobs(load=job(reader, stream_writer()))
    service = Executor(rowferry, admin)
    assert sorted(service.jobs()["load"]["secretVariables"]) == ["db_pw", "inner"]
    run = service.ended(service.start("load", variables={**secrets, "day": "monday"}))
    assert (run["status"], run["written"]) == ("done", 1), run
    assert run["variables"] == {"db_pw": "***", "inner": "***", "day": "monday"}
    service.trigger(7, "load -Ddb_pw=wrong-ter-two -Dinner=in-the-url -Dday=monday")
    assert admin.result(7)["handleCode"] == 500
    texts = [service.stop().output.encode(), json.dumps(admin.result(7)).encode()]
    texts += [path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file()]
    assert not any(b"ter-two" in text or b"in-the-url" in text for text in texts)


def test_a_variable_stays_one_value_in_sql(rowferry, database):
    names = ["x' or '1'='1", 'a", "where": "1=1', "O'Brien", "${env:HOME} $n", "plain"]
    database.execute("CREATE TABLE s (id INTEGER, name VARCHAR(40))")
    database.insert("s", list(enumerate(names)))

    def run(where, value, expect=0, **declared):
        document = job(database.reader("s", ["id"], where=where), stream_writer())
        document["job"]["variables"] = declared
        return rowferry.run(document, "--literal-variables", f"-Dv={value}", expect=expect)

    for number, name in enumerate(names):
        assert run("name = '${v}'", name).lines == [str(number)]
    assert run("id = ${v}", "2").lines == ["2"]
    assert run("name = ${v}", "'plain'").lines == ["4"]
    assert run("id < 2 /* note */ AND name <> 'it''s' AND name = '${v}'", names[0]).lines == ["0"]
    assert run("${v}", "id = 1 OR id = 2", v="sql").lines == ["1", "2"]
    for where, value in [
        ("name = '${v}'", "x\\"),
        ("name = '${v}'", "${date:''} or ${date:''}1${date:''}=${date:''}1"),
        ("id = ${v}", "1 OR 1=1"),
        ("id = ${v}", "id"),
        ("id = 5-${v}", "-1"),
        ("name = ${v}", "'a' OR 'a'='a'"),
        ("/* it's */ id = ${v}", "1 OR 1=1"),
        ("${v}", "1=1"),
    ]:
        assert '"variables": {"v": "sql"}' in run(where, value, expect=2).stderr


@pytest.mark.parametrize("yaml", [False, True])
def test_a_variable_outside_quotes_is_one_value(rowferry, yaml):
    text = json.dumps(job(stream_reader("a", rows="ROWS"), stream_writer())).replace('"ROWS"', "${n}")
    path = rowferry.write_job(text, "job.yaml" if yaml else "job.json")
    assert rowferry.run(path, "--literal-variables", "-Dn=2").lines == ["a", "a"]
    fragment = '-Dn=1, "column": [{"type": "string", "value": "b"}]'
    assert rowferry.run(path, "--literal-variables", fragment, expect=2).lines == []
    path.write_text(text.replace('{"setting"', '{"variables": {"n": "json"}, "setting"'))
    assert rowferry.run(path, "--literal-variables", fragment).lines == ["b"]


def test_the_api_and_xxl_job_refuse_what_would_change_the_job(rowferry, jobs, admin, tmp_path):
    writer = step("txtfilewriter", path="out/${day}", fileName="f", writeMode="truncate")
    free = job(stream_reader(), writer)
    free["job"]["variables"] = {"day": "path"}
    url = step("sqlitereader", connection=[{"jdbcUrl": ["jdbc:sqlite:${day}.db"], "querySql": ["SELECT 1"]}])
    jobs(save=job(stream_reader(), writer), free=free, url=job(url, stream_writer()), echo=printing("${text}"))
    service = Executor(rowferry, admin)
    for log, value in enumerate(["../x", "/tmp", "a/../../x", "*", 'x", "writeMode": "append', "${date:.}${date:.}/x"]):
        assert "${day}" in service.api("runs", {"job": "save", "variables": {"day": value}}, expect=400)["error"]
        assert "${day}" in service.trigger(log + 1, f"save '-Dday={value}'", expect=500)
    service.api("runs", {"job": "url", "variables": {"day": "a?key=b"}}, expect=400)
    service.api("runs", {"job": "echo", "variables": {"text": "x", "datax.home": "/tmp"}}, expect=400)
    service.api("runs", {"job": "echo", "variables": {"text=x": "y"}}, expect=400)
    assert service.runs() == [] and not (tmp_path / "out").exists()

    for name, day in [("save", "dt=2025-01-31/eu"), ("free", "../beside")]:
        assert service.ended(service.start(name, variables={"day": day}))["status"] == "done"
        assert len(list((tmp_path / "out" / day).iterdir())) == 1
    text = 'say "hi" \\ it\'s ../fine'
    run = service.ended(service.start("echo", variables={"text": text}))
    assert text in service.log(run["id"]).splitlines()


def test_xxl_job_fills_the_dates_in_a_run_id(rowferry, jobs, admin, sqlite):
    sqlite.execute("CREATE TABLE s (id INTEGER PRIMARY KEY)", "INSERT INTO s VALUES (1)", "CREATE TABLE t (id INTEGER)")
    document = job(sqlite.reader("s"), sqlite.writer("t"))
    document["job"]["name"] = "load"
    jobs(load=document)
    service = Executor(rowferry, admin)
    for log, run_id in enumerate(["${date:yyyyMMddHHmmssSSS}"] * 2 + ["fixed"] * 2, 1):
        service.trigger(log, f"load --run-id {run_id}")
        assert admin.result(log)["handleCode"] == 200
    assert sqlite.value("SELECT count(*) FROM t") == 3
    assert "nothing was copied, because the run fixed has already finished" in admin.result(4)["handleMsg"]


def test_a_run_with_rejected_rows_is_not_tried_again(rowferry, jobs, sqlite):
    sqlite.execute("CREATE TABLE t (a TEXT CHECK (a <> 'x'))")
    document = job(stream_reader("x"), sqlite.writer("t"))
    document["job"]["schedule"] = {"retries": 3, "retryDelay": "1ms"}
    jobs(dirty=document)
    service = Service(rowferry)
    assert service.ended(service.start("dirty"))["status"] == "rejects"
    assert len(service.runs()) == 1


def test_the_jobs_folder_may_be_in_gbk_and_a_schedule_needs_its_variables(rowferry, jobs):
    rowferry.write_job(json.dumps(printing("订单 ${n}"), ensure_ascii=False).encode("gbk"), "jobs/old.json")
    jobs(timed=printing("${day}", cron="0 3 * * *"))
    service = Service(rowferry)
    assert "--job-encoding GBK" in service.jobs()["old"]["problem"]
    assert "variables: day" in service.jobs()["timed"]["problem"]
    service.stop()
    service = Service(rowferry, "--job-encoding", "GBK")
    assert service.jobs()["old"]["problem"] is None
    assert "订单 七" in service.log(service.ended(service.start("old", variables={"n": "七"}))["id"])


def test_a_retry_keeps_the_dates_of_its_first_attempt(rowferry, jobs):
    document = failing(retries=1, retryDelay="50ms")
    document["job"]["content"][0]["reader"]["parameter"]["path"] = "${date:HHmmssSSS}.csv"
    jobs(dated=document)
    service = Service(rowferry)
    service.start("dated")
    first, second = wait_until(lambda: len(runs := service.runs(status="failed")) == 2 and runs)
    assert ".csv does not exist" in first["message"] and first["message"] == second["message"]


def test_the_history_is_private_also_in_an_open_folder(rowferry, jobs, tmp_path):
    (tmp_path / "data").mkdir(mode=0o755)
    jobs(greet=printing())
    service = Service(rowferry)
    service.ended(service.start("greet"))
    assert [path.name for path in (tmp_path / "data").iterdir() if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize(("more", "logins"), [({}, []), ({"requireTls": False}, [b"mail-secret"])])
def test_a_mail_password_is_not_sent_in_clear_unasked(rowferry, jobs, more, logins):
    seen = []

    def log_in(server, session, envelope, mechanism, given):
        seen.append(given.password)
        return AuthResult(success=True)

    port = local_servers.free_port()
    smtp = Controller(object(), hostname="127.0.0.1", port=port, authenticator=log_in, auth_require_tls=False)
    smtp.start()
    login = {"username": "u", "password": "mail-secret", "from": "a@example.com", "to": ["b@example.com"]}
    config = rowferry.write_job({"alerts": [{"type": "email", "url": f"smtp://127.0.0.1:{port}", **login, **more}]})
    jobs(bad=failing())
    service = Service(rowferry, "--config", config)
    service.start("bad")
    wait_until(lambda: seen or "did not take" in service.process.stderr)
    service.stop()
    smtp.stop()
    assert seen == logins
