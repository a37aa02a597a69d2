"""The real FreeTDS driver, against a stand-in for the first exchange of a SQL Server that offers no encryption."""

import socket
import struct

import pytest

from harness import job, step, stream_writer

ENCRYPTION, REQUIRED, NOT_SUPPORTED, LOGIN = 1, 1, 2, 0x10


def first_exchange(rowferry, url, **options):
    """What the driver asks for in its PRELOGIN, and whether it then sends its login in clear."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        connection = {"jdbcUrl": [url.format(port=listener.getsockname()[1])], "querySql": ["SELECT 1"]}
        reader = step("rdbmsreader", username="sa", password="tiger-tiger", connection=[connection])
        process = rowferry.start(job(reader, stream_writer()), **options)
        with listener.accept()[0] as link, link.makefile("rb") as stream:
            link.settimeout(20)
            body = stream.read(struct.unpack(">2xH4x", stream.read(8))[0] - 8)
            offsets = {body[at]: struct.unpack_from(">H", body, at + 1)[0] for at in range(0, body.index(0xFF), 5)}
            reply = struct.pack(">BHHBB", ENCRYPTION, 6, 1, 0xFF, NOT_SUPPORTED)
            link.sendall(struct.pack(">BBH4x", 4, 1, 8 + len(reply)) + reply)
            following = stream.read(1)
        process.kill()
    return body[offsets[ENCRYPTION]], following == bytes([LOGIN])


def test_encrypt_is_honoured_whatever_the_driver_is_called(rowferry, tmp_path):
    plain = "jdbc:sqlserver://127.0.0.1:{port};odbcDriver=FreeTDS"
    asked, logged_in = first_exchange(rowferry, plain)
    assert asked != REQUIRED and logged_in
    assert first_exchange(rowferry, f"{plain};encrypt=true;trustServerCertificate=true") == (REQUIRED, False)

    (tmp_path / "odbcinst.ini").write_text("[SQL Server]\nDriver=libtdsodbc.so\n")
    (tmp_path / "odbc.ini").write_text("[shop]\nDriver=SQL Server\nServer=127.0.0.1\n")
    for url in ["jdbc:sqlserver://127.0.0.1:{port}", "jdbc:odbc:shop;Port={port}"]:
        encrypted = f"{url};encrypt=yes;trustServerCertificate=yes"
        assert first_exchange(rowferry, encrypted, env={"ODBCSYSINI": tmp_path}) == (REQUIRED, False)


@pytest.mark.parametrize("more", ["", ";trustServerCertificate=false"])
def test_a_certificate_that_cannot_be_checked_is_refused(rowferry, more):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"jdbc:sqlserver://127.0.0.1:{listener.getsockname()[1]};odbcDriver=FreeTDS;encrypt=true{more}"
        reader = step(
            "sqlserverreader", username="sa", password="x", connection=[{"jdbcUrl": [url], "querySql": ["1"]}]
        )
        assert "trustServerCertificate=true" in rowferry.run(job(reader, stream_writer()), expect=2).stderr
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
