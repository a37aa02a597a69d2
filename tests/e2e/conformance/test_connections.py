"""JDBC URLs, logins, TLS and secrets."""

import json
import socket
import threading

import pytest

from harness import job, stream_writer
from local_servers import HOST, free_port, make_certificate

from .support import MYSQLS, SERVERS, export, given, ids, numbered, on, rows, unencrypted_url

IS_ENCRYPTED = {
    "mysql": "SHOW SESSION STATUS LIKE 'Ssl_cipher'",
    "postgresql": "SELECT 1, coalesce(cipher, '') FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
}


def encryption(rowferry, database, **parameters):
    reader = database.reader(querySql=IS_ENCRYPTED[database.dialect], url=database.url_with(**parameters))
    result = rowferry.run(job(reader, stream_writer()), expect=None)
    if result.status != 0:
        assert any(word in result.expect(1).stderr for word in ("TLS", "SSL", "certificate"))
        return "refused"
    [line] = result.lines
    return "encrypted" if line.split("\t")[1] else "clear"


@pytest.fixture
def stranger(tmp_path):
    """A certificate that has signed no server's."""
    return make_certificate(tmp_path)[0]


def test_mysql_tls_modes(rowferry, mysql8, stranger):
    ours = mysql8.server.certificate
    cases = [
        ({}, "encrypted"),
        ({"useSSL": "false"}, "clear"),
        ({"sslMode": "DISABLED"}, "clear"),
        ({"sslMode": "REQUIRED"}, "encrypted"),
        ({"useSSL": "true", "requireSSL": "true", "verifyServerCertificate": "false"}, "encrypted"),
        ({"sslMode": "VERIFY_IDENTITY", "serverSslCert": ours}, "encrypted"),
        ({"sslMode": "VERIFY_CA", "serverSslCert": stranger}, "refused"),
        ({"sslMode": "VERIFY_IDENTITY"}, "refused"),
        ({"useSSL": "true", "verifyServerCertificate": "true"}, "refused"),
    ]
    assert [(parameters, encryption(rowferry, mysql8, **parameters)) for parameters, _ in cases] == cases


def test_required_tls_never_falls_back(rowferry, mariadb):
    cases = [
        ({}, "clear"),
        ({"sslMode": "PREFERRED"}, "clear"),
        ({"sslMode": "REQUIRED"}, "refused"),
        ({"useSSL": "true", "requireSSL": "true"}, "refused"),
    ]
    assert [(parameters, encryption(rowferry, mariadb, **parameters)) for parameters, _ in cases] == cases


def test_postgresql_tls_modes(rowferry, postgresql, stranger):
    ours = postgresql.server.certificate
    cases = [
        ({}, "encrypted"),
        ({"sslmode": "disable"}, "clear"),
        ({"sslmode": "require"}, "encrypted"),
        ({"sslmode": "verify-full", "sslrootcert": ours}, "encrypted"),
        ({"sslmode": "verify-ca", "sslrootcert": stranger}, "refused"),
        ({"ssl": "true", "sslrootcert": stranger}, "refused"),
    ]
    assert [(parameters, encryption(rowferry, postgresql, **parameters)) for parameters, _ in cases] == cases


@pytest.mark.parametrize(
    "parameters", [{}, {"useSSL": "false", "allowPublicKeyRetrieval": "true"}], ids=["tls", "clear"]
)
def test_mysql_8_lets_a_new_user_in_by_its_default_method(rowferry, mysql8, parameters):
    user = f"new_{mysql8.name}"
    mysql8.execute(f"CREATE USER {user} IDENTIFIED BY 'pa&ss 杭州'", f"GRANT SELECT ON {mysql8.name}.* TO {user}")
    assert mysql8.value("SELECT plugin FROM mysql.user WHERE user = %s", [user]) == "caching_sha2_password"
    reader = mysql8.reader(querySql="SELECT 1", url=mysql8.url_with(**parameters), username=user, password="pa&ss 杭州")
    assert export(rowferry, reader) == [["1"]]


@on(*MYSQLS)
def test_a_password_may_be_empty(rowferry, database):
    user = f"open_{database.name}"
    database.execute(f"CREATE USER {user}", f"GRANT SELECT ON {database.name}.* TO {user}")
    assert export(rowferry, database.reader(querySql="SELECT 1", username=user, password="")) == [["1"]]


@on(*SERVERS)
def test_the_first_url_that_works_is_used(rowferry, database):
    reader = database.reader(querySql="SELECT 1", url=[database.url_with(port=free_port()), database.url])
    assert export(rowferry, reader) == [["1"]]


@on(*SERVERS)
def test_a_health_test_chooses_between_urls(rowferry, database):
    healthy = database.another()
    for each, lag in [(database, 1), (healthy, 0)]:
        each.execute("CREATE TABLE health (n INTEGER)", f"INSERT INTO health VALUES ({lag})")
    reader = database.reader("health", url=[database.url, healthy.url], preSql=["SELECT n FROM health"])
    assert export(rowferry, reader) == [["0"]]


@on(*SERVERS)
def test_a_server_that_does_not_answer_is_given_up_at_the_connect_timeout(rowferry, database):
    with socket.create_server((HOST, 0)) as silent:
        port = silent.getsockname()[1]
        url = database.url_with(port=port, connectTimeout={"mysql": 500, "postgresql": 1}[database.dialect])
        result = rowferry.run(job(database.reader("s", url=url), stream_writer()), expect=1, timeout=14)
    assert str(port) in result.stderr


@on(*SERVERS)
def test_socket_timeout_ends_a_silent_query(rowferry, database):
    sleep, limit = {"mysql": ("SLEEP", 500), "postgresql": ("pg_sleep", 1)}[database.dialect]
    reader = database.reader(querySql=f"SELECT {sleep}(100)", url=database.url_with(socketTimeout=limit))
    assert sleep in rowferry.run(job(reader, stream_writer()), expect=1, timeout=60).stderr


def test_current_schema_finds_the_tables(rowferry, postgresql):
    postgresql.execute("CREATE SCHEMA sales")
    for table, count in [("sales.s", 2), ("sales.t", 0), ("s", 5), ("t", 0)]:
        numbered(postgresql, table, count)
    url = postgresql.url_with(currentSchema="sales")
    rowferry.run(job(postgresql.reader("s", url=url), postgresql.writer("t", url=url, writeMode="update")))
    assert (ids(postgresql, "sales.t"), ids(postgresql, "t")) == ([1, 2], [])


def test_postgresql_parameters_reach_the_session(rowferry, postgresql):
    url = postgresql.url_with(ApplicationName="nightly sync", options="-c work_mem=7MB")
    query = "SELECT current_setting('application_name'), current_setting('work_mem')"
    assert export(rowferry, postgresql.reader(querySql=query, url=url)) == [["nightly sync", "7MB"]]


@on(*MYSQLS)
def test_the_usual_mysql_parameters_change_no_value(rowferry, database):
    database.execute("CREATE TABLE s (flag TINYINT(1), at DATETIME, v TEXT)")
    database.execute("INSERT INTO s VALUES (3, '2024-01-02 03:04:05', '😀')")
    url = database.url + (
        "?useUnicode=true&characterEncoding=gbk&serverTimezone=GMT%2B8&autoReconnect=true&tinyInt1isBit=true"
        "&rewriteBatchedStatements=true&allowMultiQueries=true&sessionVariables=group_concat_max_len=77"
    )
    reader = database.reader("s", ["flag", "at", "v", "@@group_concat_max_len"], url=url)
    assert export(rowferry, reader) == [["3", "2024-01-02 03:04:05", "😀", "77"]]


def test_a_bad_url_is_refused_with_its_place(rowferry, database):
    urls = ["jdbc:oracle:thin:@127.0.0.1:1521:x", "127.0.0.1"]
    if database.server:
        urls += [database.url_with(port="none"), database.url_with(sslMode="maybe", sslmode="maybe")]
    for url in urls:
        assert "jdbcUrl" in rowferry.run(job(database.reader("s", url=url), stream_writer()), expect=2).stderr


@on(*SERVERS)
def test_no_secret_is_printed(rowferry, database):
    numbered(database, "t")
    secret, wrong = database.password, "wr0ng-Passw0rd"
    reader = given(rowferry, [(1, "a"), (1, "b")])
    jobs = [
        (job(reader, database.writer("t", url=database.url_with(password=secret), password=None)), 3),
        (job(reader, database.writer("t", password=wrong)), 1),
        (job(reader, database.writer("t", url=database.url_with(port=free_port(), password=wrong))), 1),
        (job(reader, database.writer("t", url=database.url_with(port="none", password=wrong))), 2),
        (job(database.reader(querySql=f"SELECT nothing '{secret}' FROM"), stream_writer()), 2),
    ]
    for document, status in jobs:
        result = rowferry.run(document, "--loglevel", "debug", expect=status)
        printed = result.output + json.dumps([result.report, result.rejects])
        assert secret not in printed and wrong not in printed
    assert secret not in rowferry.datax(jobs[0][0], expect=3).output


@on(*SERVERS)
def test_a_missing_privilege_fails_the_job_and_rejects_no_row(rowferry, database):
    numbered(database, "t")
    user = f"guest_{database.name}"
    password = "PASSWORD" if database.dialect == "postgresql" else "IDENTIFIED BY"
    database.execute(f"CREATE USER {user} {password} 'guest-password'", f"GRANT SELECT ON t TO {user}")
    writer = database.writer("t", username=user, password="guest-password")
    result = rowferry.run(job(given(rowferry, [(1, "a")]), writer), expect=1)
    assert "denied" in result.stderr
    assert result.rejects == []

    database.execute(f"GRANT INSERT ON t TO {user}")
    rowferry.run(job(given(rowferry, [(1, "a")]), writer))
    assert rows(database, "t") == [(1, "a")]


@on(*MYSQLS)
@pytest.mark.parametrize("key", ["preSql", "session", "postSql"])
def test_a_server_that_asks_for_a_file_gets_none(rowferry, database, tmp_path, key):
    (tmp_path / "private").write_text("7\tprivate\n")
    numbered(database, "t")
    numbered(database, "taken")
    writer = database.writer("t", **{key: [f"LOAD DATA LOCAL INFILE '{tmp_path}/private' INTO TABLE taken"]})
    assert rowferry.run(job(given(rowferry, [(1, "a")]), writer), expect=None).status in (1, 2)
    assert rows(database, "taken") == []


def test_a_file_request_in_place_of_a_result_gets_nothing(rowferry, mariadb, tmp_path):
    """A mock lets the client in, and answers its first command by asking for a file."""
    (tmp_path / "private").write_text("private content")
    received = bytearray()

    def packet(number, body):
        return len(body).to_bytes(3, "little") + bytes([number]) + body

    def serve(listener):
        greeting = b"\x0a8.0.0\0\1\0\0\0" + b"a" * 8 + b"\0\xff\xf7\x2d\2\0\x0f\0\x15" + bytes(10) + b"b" * 12 + b"\0"
        answers = [packet(2, b"\0\0\0\2\0\0\0"), packet(1, b"\xfb" + bytes(tmp_path / "private"))]
        with listener, listener.accept()[0] as client:
            client.sendall(packet(0, greeting + b"mysql_native_password\0"))
            for answer in answers:
                client.recv(4096)
                client.sendall(answer)
            received.extend(b"asked:" + client.recv(4096))

    listener = socket.create_server((HOST, 0))
    listener.settimeout(30)
    url = unencrypted_url(mariadb, listener.getsockname()[1])
    server = threading.Thread(target=serve, args=[listener])
    server.start()
    rowferry.run(job(given(rowferry, [(1,)]), mariadb.writer("t", url=url)), expect=1)
    server.join()
    assert received.startswith(b"asked:") and b"private content" not in received
