"""Broken and stalled connections."""

import contextlib
import copy
import re
import time

import pytest

from harness import job, wait_until
from harness.files import file_reader, file_writer, output_files

from .conftest import on
from .places import RewritingProxy
from .support import download, held_open, lines, upload, upload_job

proxied = on("hdfs", "s3", "sftp", "ftp")
MIB = 1 << 20
COLUMNS = [{"index": index, "type": "string"} for index in (0, 1)]  # So that the file is not sampled first.


@proxied
def test_a_read_goes_on_after_a_cut(rowferry, place, proxies):
    place.put("in.csv", lines(12))
    proxies[1].cut(after=7 * MIB)
    assert download(rowferry, place.reader("in.csv", column=COLUMNS)) == lines(12)
    assert proxies[1].triggered.is_set() and proxies[1].forwarded["down"] < 18 * MIB


@pytest.mark.parametrize("size, cut", [(2, 1), (36, 30)])
@proxied
def test_a_write_goes_on_after_a_cut(rowferry, place, proxies, size, cut):
    proxies[1].cut(after=cut * MIB + 12345, direction="up")
    result = upload(rowferry, place, lines(size))
    assert "trying again" in result.stderr
    assert place.content() == lines(size) and len(place.names()) == 1


@on("hdfs", "ftp")
def test_a_write_goes_on_after_bytes_that_land_late(rowferry, place, proxies):
    proxies[1].cut(after=30 * MIB + 12345, direction="up")
    proxies[0].stall(after=b"op=APPEND" if place.plugin == "hdfs" else b"APPE ", direction="up")
    process = rowferry.start(upload_job(rowferry, place, lines(36)))
    assert proxies[0].triggered.wait(60)
    (hidden,) = (f"out/{name}" for name in place.names() if name.endswith(".tmp"))
    wait_until(lambda: place.append(hidden, b""), "the end of the broken upload")
    stored = len(place.get(hidden))
    assert place.append(hidden, lines(36)[stored : stored + 1000])
    proxies[0].resume()
    process.wait().expect(0)
    assert place.content() == lines(36) and len(place.names()) == 1


@on("ftp")
def test_a_write_does_not_go_on_from_wrong_bytes(rowferry, place, proxies):
    proxies[1].stall(after=30 * MIB, direction="up")
    process = rowferry.start(upload_job(rowferry, place, lines(36)))
    assert proxies[1].triggered.wait(30)
    (hidden,) = place.folder.glob("out/*.tmp")
    place.put(f"out/{hidden.name}", lines(36)[1024 : 29 * MIB])
    proxies[1].cut()
    proxies[1].resume()
    assert "differs from what was sent" in process.wait().expect(1).stderr and place.names() == []


@proxied
def test_a_file_that_changes_during_a_retry_fails_the_job(rowferry, place, proxies):
    place.put("in.csv", lines(12))
    proxies[1].stall(after=MIB)
    process = rowferry.start(job(place.reader("in.csv", column=COLUMNS), file_writer()))
    assert proxies[1].triggered.wait(30)
    place.put("in.csv", lines(12)[1024:])
    proxies[1].cut()
    proxies[1].resume()
    assert "changed while it was being read" in process.wait().expect(1).stderr
    assert output_files(rowferry) == []


def publishing_request(place):
    requests = {"hdfs": b"renameoptions=OVERWRITE", "s3": b"<CompleteMultipartUpload>"}
    return requests.get(place.plugin, f"RNTO {place.root}/out/t__".encode())


@on("hdfs", "s3", "ftp")
def test_a_run_that_is_killed_after_its_commit_is_completed(rowferry, place, proxies, sqlite):
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, s TEXT)")
    sqlite.insert("t", [(number, "x" * MIB) for number in range(11)])
    document = job(sqlite.reader("t"), place.writer(writeMode="append"), incremental={"column": "id", "overlap": 0})
    document["job"]["name"] = "ids"
    # The manifest is renamed first.
    request = f"destination={place.root}/out/t__".encode() if place.plugin == "hdfs" else publishing_request(place)
    process = rowferry.start(document)
    proxies[0].stall(after=request, direction="up")
    assert proxies[0].triggered.wait(60)
    process.kill()
    proxies[0].cut()
    proxies[0].resume()
    assert place.visible() == []
    result = rowferry.run(document)
    assert "completing the last run" in result.stderr and result.report["written"] == 0
    assert place.content() == b"".join(b"%d,%s\n" % (number, b"x" * MIB) for number in range(11))
    assert place.unfinished_uploads() == []


@on("s3")
def test_a_busy_server_and_an_error_inside_a_good_reply(rowferry, place):
    def busy(said):
        return said.replace(b"200 OK", b"503 NO")

    def failed_late(said):
        result = re.search(rb"<CompleteMultipartUploadResult.*", said, re.S)
        error = b"<Error><Code>InternalError</Code></Error>"
        return said.replace(result[0], error.ljust(len(result[0]))) if result else said

    faults = [busy, failed_late]

    def spoil(said):
        spoilt = faults[0](said) if faults else said
        if spoilt != said:
            faults.pop(0)
        return spoilt

    with contextlib.closing(RewritingProxy(place.server.port, spoil)) as proxy:
        place.use_port(proxy.port)
        result = upload(rowferry, place, lines(12))
    assert "status 503" in result.stderr and "InternalError" in result.stderr
    assert place.content() == lines(12) and len(place.names()) == 1


@on("hdfs", "s3", "ftp")
def test_a_lost_answer_to_a_rename(rowferry, place, proxies):
    proxies[0].cut_reply_to(publishing_request(place))
    assert "trying again" in upload(rowferry, place, lines(12)).stderr
    assert place.content() == lines(12) and len(place.names()) == 1


@on("hdfs", "s3", "sftp")
def test_connections_are_reused(rowferry, place, proxies):
    for number in range(6):
        place.put(f"in/{number}.csv", lines(2)[: 200 << 10])
    download(rowferry, place.reader("in"))
    # A DataNode ends the connection after each file.
    assert proxies[0].connections <= (8 if place.plugin == "hdfs" else 1)


@proxied
def test_a_silent_server_is_tried_again(rowferry, place, proxies):
    place.put("in.csv", lines(2))
    proxies[1].stall(after=MIB)
    process = rowferry.start(job(place.reader("in.csv", timeout=1500, column=COLUMNS), file_writer()))
    process.wait_for_output("was silent for 1.5 s")
    proxies[1].resume()
    assert process.wait().expect(0).counts == {"read": 2048, "written": 2048}


@proxied
def test_a_stall_names_the_file(rowferry, place, proxies):
    place.put("in.csv", lines(2))
    proxies[1].stall(after=MIB)
    result = rowferry.run(
        job(place.reader("in.csv", column=COLUMNS), file_writer(), stallTimeout="1s"), expect=1, timeout=20
    )
    assert "the reader stalled" in result.stderr and place.path("in.csv") in result.stderr


@proxied
def test_a_signal_ends_a_stalled_write_promptly(rowferry, place, proxies):
    proxies[1].stall(after=MIB, direction="up")
    process = rowferry.start(upload_job(rowferry, place, lines(36)))
    assert proxies[1].triggered.wait(30)
    started = time.monotonic()
    process.signal()
    process.wait(20).expect(143)
    assert time.monotonic() - started < 8 and place.visible() == []


@proxied
def test_a_second_run_that_replaces_the_same_files_is_kept_out(rowferry, place):
    with held_open(rowferry, place.writer(), lines(2)) as first:
        wait_until(lambda: "1 split" in first.stderr and place.names(), "the first run's files")
        assert "another run is writing" in upload(rowferry, place, expect=4).stderr
        upload(rowferry, place, prefix="u")
        upload(rowferry, place, folder="other")
        first.kill()
    upload(rowferry, place)
    assert place.content() == b"1,a\n" * 2


@on("hdfs", "s3", "ftp")
def test_runs_on_two_machines_do_not_double_the_rows_in_silence(rowferry, place, request):
    """A machine's locks are in its TMPDIR."""
    (rowferry.folder / "far").mkdir()
    (rowferry.folder / "far.csv").write_bytes(b"1,a\n")
    direct = copy.deepcopy(job(file_reader("far.csv"), place.writer()))
    proxies = request.getfixturevalue("proxies")
    document = upload_job(rowferry, place, lines(11))
    proxies[0].stall(after=publishing_request(place), direction="up")
    first = rowferry.start(document)
    assert proxies[0].triggered.wait(60)
    rowferry.run(direct, env={"TMPDIR": str(rowferry.folder / "far")})
    proxies[0].resume()
    assert "another run has put" in first.wait().expect(1).stderr
    upload(rowferry, place)
    assert place.content() == b"1,a\n"


@on("s3", "hdfs")
def test_of_two_machines_that_must_find_no_file_only_one_succeeds(rowferry, place, request):
    (rowferry.folder / "far").mkdir()
    (rowferry.folder / "far.csv").write_bytes(b"2,b\n")
    options = {"writeMode": "nonConflict", "exactName": True}
    direct = copy.deepcopy(job(file_reader("far.csv"), place.writer(**options)))
    proxies = request.getfixturevalue("proxies")
    content = lines(11)
    document = upload_job(rowferry, place, content, **options)
    proxies[0].stall(after=publishing_request(place), direction="up")
    first = rowferry.start(document)
    assert proxies[0].triggered.wait(60)
    second = rowferry.start(direct, env={"TMPDIR": str(rowferry.folder / "far")})
    time.sleep(1)  # Long enough for the second to publish, if it did not wait.
    proxies[0].resume()
    first.wait().expect(0)
    assert "exists, and writeMode is nonConflict" in second.wait().expect(1).stderr
    assert place.content() == content
