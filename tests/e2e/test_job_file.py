"""The job file: syntax, variables, references, encrypted values, overrides and other sources than a file."""

import base64
import http.server
import json
import subprocess
import threading

import pytest

from harness import job, step, stream_reader, stream_writer


def echo(*values, **options):
    return job(stream_reader(*values), stream_writer(), **options)


def write_conf(rowferry, name, text):
    (rowferry.datax_home / "conf" / name).write_text(text)
    return ["--home", rowferry.datax_home]


def test_loose_json_and_addax_objects(rowferry):
    text = """\ufeff// first
    {job: {'setting': {/* inline */ "speed": {"channel": 2L,},}
      "content": {"reader": {"name": "streamreader", "parameter": {"sliceRecordCount": "1", column: {value: 'a\\x41'}}},
                  "writer": {"name": "streamwriter"}}}}"""
    assert rowferry.run(text).lines == ["aA", "aA"]


def test_yaml(rowferry):
    text = """
entry: &common {sliceRecordCount: 1}
job:
  setting:
    speed:
      channel: ${n}
  content:
    reader:
      name: streamreader
      parameter:
        <<: *common
        column: [{value: 007}, {value: no}, {value: 1.10}, {value: "${env:WORD}"}]
    writer: {name: streamwriter}
"""
    result = rowferry.run(rowferry.write_job(text, "job.yml"), "-Dn=2", env={"WORD": "中"})
    assert result.lines == ["007\tno\t1.10\t中"] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("job: [1\n", "line 2, column 1"),
        ("job: &a [*a]", "an alias holds itself"),
        ("job: {}\n---\njob: {}", "a second document"),
        ("k0: &k0 [1, 1]\n" + "".join(f"k{i + 1}: &k{i + 1} [*k{i}, *k{i}]\n" for i in range(40)), "more than 200000"),
        ("", "expected an object"),
    ],
    ids=["syntax", "circle", "two", "multiplying", "empty"],
)
def test_bad_yaml(rowferry, text, message):
    assert message in rowferry.run(rowferry.write_job(text, "job.yaml"), expect=2).stderr


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ('{"job":\n  {"content": nothing}}', "line 2, column"),
        ("[]", "the job: expected an object"),
        ("{}", "job: required"),
        ({"job": {"content": []}}, "job.content: required"),
        ({"job": {"content": [{"reader": stream_reader()}]}}, "job.content[0].writer: required"),
        (job(step("streamReader"), stream_writer()), 'reader.name: there is no reader named "streamReader"; did you'),
        (job(stream_reader(), stream_reader()), "writer.name: there is no writer named"),
        (
            job(stream_reader(rows="many"), stream_writer()),
            "job.content[0].reader.parameter.sliceRecordCount: expected",
        ),
        (echo(transformers=[step("dx_nothing")]), "job.content[0].transformer[0].name"),
        (echo(channels="two"), "job.setting.speed.channel: expected a whole number"),
        (echo(errorLimit={"record": -1}), "job.setting.errorLimit.record: expected at least 0"),
        (echo(errorLimit={"percentage": 2}), "job.setting.errorLimit.percentage: expected a number from 0 to 1"),
        (echo(stallTimeout="soon"), "job.setting.stallTimeout"),
        (echo(common={"column": {"timeZone": "Asia/Shangai"}}), "common.column.timeZone"),
        (echo(common={"column": {"encoding": "utf-9"}}), "common.column.encoding"),
        (echo(common={"column": {"dateFormat": "yyyy-qq"}}), "common.column.dateFormat"),
        (echo("${env:NOT_SET_ANYWHERE}"), "column[0].value: the environment variable NOT_SET_ANYWHERE is not set"),
        (echo("${file:absent.txt}"), "column[0].value: cannot read absent.txt"),
        (echo("${file:${folder}/x}"), "${folder} has no value"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_wrong_job_is_refused_with_its_path(rowferry, document, message):
    result = rowferry.run(document, expect=2)
    assert message in result.stderr
    assert message in result.report["error"]
    assert result.stdout == ""


def test_a_job_file_has_a_size_limit(rowferry):
    assert "larger than the limit" in rowferry.run(" " * (17 << 20), expect=2).stderr


def test_every_content_entry_runs_in_order(rowferry):
    document = echo("first")
    document["job"]["content"] += echo("second")["job"]["content"]
    result = rowferry.run(document)
    assert result.lines == ["first", "second"]
    assert result.counts == {"read": 2, "written": 2}


def test_a_wrong_later_entry_stops_the_first(rowferry):
    document = echo("first")
    document["job"]["content"] += echo({"type": "long", "random": "9,1"})["job"]["content"]
    result = rowferry.run(document, expect=2)
    assert "job.content[1].reader" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("handler", "status"),
    [
        ({"pluginType": "", "pluginName": ""}, 0),
        ({"pluginType": "WRITER", "pluginName": "streamwriter"}, 0),
        ({"pluginType": "writer", "pluginName": "nowriter"}, 2),
        ({"pluginType": "handler", "pluginName": "mine"}, 2),
    ],
)
@pytest.mark.parametrize("key", ["preHandler", "postHandler"])
def test_handlers_are_accepted_where_they_do_nothing(rowferry, key, handler, status):
    document = echo()
    document["job"][key] = handler
    assert (f"job.{key}" in rowferry.run(document, expect=status).stderr) == (status == 2)


def test_the_handler_that_would_replace_the_writer_is_refused(rowferry):
    document = echo()
    document["job"]["preHandler"] = {"pluginType": "writer", "pluginName": "osswriter"}
    assert "name osswriter as the writer" in rowferry.run(document, expect=2).stderr


def test_references_are_inserted_as_they_are(rowferry, tmp_path):
    (tmp_path / "word.txt").write_bytes(b'q"\\ ${env:HOME}\r\n')
    result = rowferry.run(echo("${file:$folder/word.txt}", "<${env:EMPTY}>"), "-Dfolder=.", env={"EMPTY": ""})
    assert result.lines == ['q"\\ ${env:HOME}\t<>']


def test_core_json_yields_to_the_job_leaf_by_leaf(rowferry):
    core = {
        "entry": {"jvm": "-Xms1G"},
        "common": {"column": {"datetimeFormat": "yyyy/MM/dd HH", "extraFormats": ["yyyyMMdd", "dd.MM.yyyy"]}},
        "core": {"transport": {"channel": {"class": "MemoryChannel", "speed": {"byte": -1, "record": 1000}}}},
    }
    home = write_conf(rowferry, "core.json", json.dumps(core))
    document = echo({"type": "date", "value": "2024-01-02 03:00:00"}, speed={"record": 2000})
    result = rowferry.run(document, *home)
    assert result.lines == ["2024/01/02 03"] * 2
    assert "warning" not in result.stderr
    document["core"] = {"transport": {"channel": {"speed": {"record": 600}}}}
    assert rowferry.run(document, env={"DATAX_HOME": rowferry.datax_home}).lines == ["2024/01/02 03"] * 3
    write_conf(rowferry, "core.json", "{")
    assert "conf/core.json" in rowferry.run(document, *home, expect=2).stderr


def openssl(*arguments, data=None):
    return subprocess.run(["openssl", *arguments], input=data, check=True, capture_output=True).stdout


def encoded(data):
    return base64.b64encode(data).decode()


@pytest.mark.parametrize("age", ["current", "last"])
def test_rsa_values(rowferry, tmp_path, age):
    key = tmp_path / "key.pem"
    key.write_bytes(openssl("genrsa", "1024"))
    private = encoded(openssl("pkcs8", "-topk8", "-nocrypt", "-in", key, "-outform", "DER")).replace("=", "\\=")
    sealed = encoded(openssl("pkeyutl", "-encrypt", "-inkey", key, data="密码 plain".encode()))
    home = write_conf(rowferry, ".secret.properties", f"{age}.keyVersion=v1\n{age}.privateKey={private}\n")
    assert rowferry.run(echo({"value": "old", "*value": sealed}, keyVersion="v1"), *home).lines == ["密码 plain"]
    assert 'no key of version "v2"' in rowferry.run(echo({"*value": sealed}, keyVersion="v2"), *home, expect=2).stderr
    assert "give --home" in rowferry.run(echo({"*value": sealed}, keyVersion="v1"), expect=2).stderr
    assert "set job.setting.keyVersion" in rowferry.run(echo({"value": "a", "*value": sealed})).stderr


@pytest.mark.parametrize("password", ["short", "longer than twenty-four bytes"])
def test_triple_des_values(rowferry, password):
    key = password.encode().ljust(24, b"0")[:24]
    document = echo({"*value": encoded(openssl("enc", "-des-ede3", "-K", key.hex(), data=b"8 bytes!"))}, keyVersion="u")
    properties = "current.keyVersion=\ncurrent.service.username=u\ncurrent.service.password="
    assert rowferry.run(document, *write_conf(rowferry, ".secret.properties", properties + password)).lines == [
        "8 bytes!"
    ]
    result = rowferry.run(document, *write_conf(rowferry, ".secret.properties", properties + "wrong"), expect=2)
    assert "column[0].*value: cannot be decrypted" in result.stderr


def test_a_job_from_standard_input(rowferry):
    assert rowferry.command("run", "-", stdin=json.dumps(echo("piped"))).lines == ["piped"]


class JobServer(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        known = self.headers["Authorization"] == "Basic " + encoded(b"me:letmein")
        if path == "/slow":
            self.rfile.read(1)  # Until the client gives up.
            return
        if path == "/busy" and not hasattr(self.server, "was_busy"):
            self.server.was_busy = True
            self.send_error(503)
            return
        self.send_response({"/moved": 302, "/absent": 404, "/private": 200 if known else 401}.get(path, 200))
        self.send_header("Location", "/job")
        self.send_header("WWW-Authenticate", 'Basic realm="jobs"')
        self.end_headers()
        self.wfile.write(b'{"result":-1}' if path == "/refused" else json.dumps(echo("${x}")).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), JobServer) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("path", ["job", "moved", "private", "busy"])
def test_a_job_from_a_url(rowferry, site, path):
    home = write_conf(rowferry, ".secret.properties", "auth.user=me\nauth.pass=letmein\n")
    assert rowferry.command("run", f"HTTP://{site}/{path}", "-Dx=fetched", *home).lines == ["fetched"]


@pytest.mark.parametrize(
    ("path", "cause"), [("absent", "status 404"), ("refused", '"result": -1'), ("slow", "Timeout")]
)
def test_a_url_that_fails_is_named_without_its_secrets(rowferry, site, path, cause):
    home = write_conf(rowferry, "core.json", '{"core": {"dataXServer": {"timeout": 1000}}}')
    result = rowferry.command("run", f"http://me:hush@{site}/{path}?token=hush", *home, expect=1)
    assert f"http://{site}/{path}: cannot fetch the job" in result.stderr
    assert cause in result.stderr
    assert "hush" not in result.output


def test_libcurl_is_not_linked(rowferry):
    assert "libcurl" not in subprocess.check_output(["ldd", rowferry.binary], text=True)
