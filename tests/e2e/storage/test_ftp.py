"""Logins, host keys, TLS and links."""

from local_servers import PASSWORD

from .conftest import on
from .support import download, failure, lines, upload


@on("sftp")
def test_host_keys(rowferry, place, tmp_path):
    place.put("in.csv", b"1\n")
    known = tmp_path / "known_hosts"
    unpinned = {"hostKey": None, "knownHosts": str(known)}
    assert place.server.fingerprint in failure(rowferry, place.reader("in.csv", hostKeyCheck="strict", **unpinned))
    assert download(rowferry, place.reader("in.csv", **unpinned)) == b"1\n"
    assert download(rowferry, place.reader("in.csv", hostKeyCheck="strict", **unpinned)) == b"1\n"
    known.write_text(f"{known.read_text().split()[0]} {place.server.key.with_suffix('.pub').read_text()}")
    assert "host key has changed" in failure(rowferry, place.reader("in.csv", **unpinned))
    assert download(rowferry, place.reader("in.csv", hostKeyCheck="off", **unpinned)) == b"1\n"
    assert "not the one in hostKey" in failure(rowferry, place.reader("in.csv", hostKey="SHA256:other"))


@on("sftp")
def test_private_keys(rowferry, place):
    place.put("in.csv", b"1\n")
    locked = str(place.server.locked_key)
    assert download(rowferry, place.reader("in.csv", keyPath=locked, keyPass=PASSWORD)) == b"1\n"
    assert "passphrase" in failure(rowferry, place.reader("in.csv", keyPath=locked))
    assert "was refused" in failure(rowferry, place.reader("in.csv", keyPath=str(place.server.folder / "host")))


@on("sftp-old")
def test_old_algorithms_are_used_only_on_request(rowferry, place):
    place.put("in.csv", b"1\n")
    assert "oldAlgorithms" in failure(rowferry, place.reader("in.csv"))
    assert download(rowferry, place.reader("in.csv", oldAlgorithms=True)) == b"1\n"


@on("sftp-password")
def test_a_password_and_another_sftp_server(rowferry, place, tmp_path):
    place.login["knownHosts"] = str(tmp_path / "known_hosts")
    for _ in range(2):
        upload(rowferry, place, lines(2))
    assert place.content() == lines(2) == download(rowferry, place.reader("out"))
    assert "was refused" in failure(rowferry, place.reader("out", password="wr0ng-secret"))


@on("ftp", "ftps")
def test_a_wrong_password(rowferry, place):
    message = failure(rowferry, place.reader("out", password="wr0ng-secret"))
    assert "login was refused" in message and "wr0ng-secret" not in message and "trying again" not in message


@on("ftp")
def test_active_mode(rowferry, place):
    assert "needs PASV" in upload(rowferry, place, protocol="ftps", connectPattern="PORT", expect=2).stderr
    upload(rowferry, place, b"a\r\nb\n", connectPattern="PORT", compress="gzip")
    assert download(rowferry, place.reader("out", connectPattern="PORT")) == b"a\nb\n"


@on("ftps", "ftps-implicit")
def test_the_certificate_is_checked(rowferry, place):
    upload(rowferry, place)
    assert download(rowferry, place.reader("out")) == b"1,a\n"
    assert "set caFile" in failure(rowferry, place.reader("out", caFile=None))


@on("ftp")
def test_ftps_never_falls_back_and_names_cannot_carry_commands(rowferry, place):
    assert "does not offer TLS" in failure(rowferry, place.reader("out", protocol="ftps"))
    place.put("kept", b"1\n")
    assert "line break" in failure(rowferry, place.reader(f"a\r\nDELE {place.path('kept')}"))
    assert place.get("kept") == b"1\n"


@on("sftp", "ftp", "ftps")
def test_links_and_depth(rowferry, place):
    place.put("real/deep/a.csv", b"1\n")
    (place.folder / "in").mkdir()
    (place.folder / "in/file").symlink_to("../real/deep/a.csv")
    (place.folder / "in/folder").symlink_to("../real")
    assert download(rowferry, place.reader("in")) == b"1\n1\n"
    assert "more than 2 folders deep" in failure(rowferry, place.reader("in", maxTraversalLevel=2))
