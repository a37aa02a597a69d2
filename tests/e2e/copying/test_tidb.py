"""TiDB cannot be had here, so MariaDB stands in for it, behind a proxy that announces TiDB's version."""

import contextlib
import socket
import threading

import pytest

from .support import address, copy, make, numbered, rows


def pump(source, target):
    with contextlib.suppress(OSError), source:
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def forward(listener, port, version):
    with contextlib.suppress(OSError):
        while True:
            client, _ = listener.accept()
            server = socket.create_connection(("127.0.0.1", port))
            greeting = server.recv(1 << 16)
            body = greeting[4:5] + version.encode() + greeting[greeting.index(0, 5) :]
            client.sendall(len(body).to_bytes(3, "little") + greeting[3:4] + body)
            for ends in [(client.dup(), server), (server.dup(), client)]:
                threading.Thread(target=pump, args=ends, daemon=True).start()


@pytest.mark.parametrize("release, loads", [("v6.5.0", 0), ("v7.5.1", 0), ("v7.6.0", 1), ("v8.1.0", 1)])
def test_load_data_is_used_only_where_it_stays_within_the_transaction(rowferry, sqlite, mariadb, release, loads):
    def count_loads():
        return int(mariadb.query("SHOW GLOBAL STATUS LIKE 'Com_load'")[0][1])

    make(sqlite, "t", numbered(20))
    make(mariadb, "t", [])
    before = count_loads()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = (listener, mariadb.server.port, f"5.7.25-TiDB-{release}")
        threading.Thread(target=forward, args=arguments, daemon=True).start()
        copy(rowferry, sqlite, address(mariadb, port=listener.getsockname()[1]))
        listener.shutdown(socket.SHUT_RDWR)
    assert count_loads() - before == loads and rows(mariadb, "t") == numbered(20)
