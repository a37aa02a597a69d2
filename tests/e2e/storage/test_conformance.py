"""What every store must do."""

import io
import json
import signal
import zipfile

import pytest

from harness import job, stream_reader, wait_until
from harness.files import file_reader

from .conftest import KINDS, on
from .support import download, failure, held_open, lines, upload

everywhere = on(*KINDS)
REMOTE = KINDS[1:]


@everywhere
@pytest.mark.threads
def test_a_large_file_arrives_and_is_read_back_in_pieces(rowferry, place):
    upload(rowferry, place, lines(12), folder="a/b/c")
    assert len(place.names("a/b/c")) == 1 and place.content("a/b/c") == lines(12)
    assert place.unfinished_uploads() == []
    assert download(rowferry, place.reader("a", splitFile=True), channels=3) == lines(12)


@everywhere
@pytest.mark.parametrize(
    "form, compress", [("text", "gzip"), ("csv", "zip"), ("jsonl", None), ("parquet", "snappy"), ("orc", "zstd")]
)
def test_every_format(rowferry, place, form, compress):
    content = "".join(f"{n},名{n * 7919 % 10007}\n" for n in range(30000)).encode()
    (rowferry.folder / "in.csv").write_bytes(content)
    writer = place.writer(fileType=form, compress=compress, fieldDelimiter=",")
    rowferry.run(job(file_reader("in.csv", "long", "string"), writer))
    assert download(rowferry, place.reader("out", fileType=form)) == content


@everywhere
def test_ranged_reads_jump_about_a_file(rowferry, place):
    archive = io.BytesIO()
    parts = [lines(2)[: 1024 * size] for size in (1, 700, 3, 2048, 64)]
    with zipfile.ZipFile(archive, "w") as entries:
        for number, part in enumerate(parts):
            entries.writestr(f"{number}.csv", part)
    place.put("in/a.zip", archive.getvalue())
    assert download(rowferry, place.reader("in/a.zip")) == b"".join(parts)


@everywhere
def test_names_stay_as_they_are(rowferry, place):
    names = ["a b", "a+b", "100%25", "a&b=c", "数据", "a#b;c", "-a", "it's (x)", "a~b@c,d"]
    for number, name in enumerate(names):
        place.put(f"in/{name}/{name}.csv", b"%d\n" % number)
    assert sorted(download(rowferry, place.reader("in")).split()) == [b"%d" % n for n in range(len(names))]
    odd = "数 a+b%41&c=d#;"
    for content in (b"1,a\n", b"2,b\n"):
        upload(rowferry, place, content, folder=odd, prefix=odd)
    assert [name[: len(odd)] for name in place.names(odd)] == [odd] and place.content(odd) == b"2,b\n"


@everywhere
def test_patterns_and_missing_files(rowferry, place):
    for name in ["a1.csv", "a2.csv", "a22.csv", "b1.csv", "a1.txt"]:
        place.put(f"in/{name}", name.encode() + b"\n")
    place.put("in/a3.csv", b"")
    assert download(rowferry, place.reader("in/a?.csv", "in/*.txt")) == b"a1.csv\na2.csv\na1.txt\n"
    assert "in/gone.csv does not exist" in failure(rowferry, place.reader("in/a1.csv", "in/gone.csv"))
    assert "no file" in failure(rowferry, place.reader("in/c*"))


@everywhere
def test_write_modes_touch_only_their_own_files(rowferry, place):
    upload(rowferry, place, b"other\n", prefix="t1")
    upload(rowferry, place, b"first\n", writeMode="nonConflict")
    upload(rowferry, place, b"second\n", writeMode="append")
    assert "nonConflict" in upload(rowferry, place, b"refused\n", writeMode="nonConflict", expect=1).stderr
    assert place.content() == b"other\nfirst\nsecond\n"
    upload(rowferry, place, b"third\n")
    assert place.content() == b"other\nthird\n" and len(place.names()) == 2


@everywhere
def test_a_failed_job_leaves_the_old_files_and_nothing_else(rowferry, place):
    upload(rowferry, place, b"old\n")
    upload(rowferry, place, lines(12) + b'1,"unclosed\n', expect=1)
    assert place.content() == b"old\n" and len(place.names()) == 1 and place.unfinished_uploads() == []


def has_hidden_data(place):
    return any(name.endswith(".tmp") for name in place.names())


@everywhere
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_job_shows_nothing_and_is_cleared_away(rowferry, place, number):
    upload(rowferry, place, b"old\n")
    with held_open(rowferry, place.writer(), lines(12)) as process:
        wait_until(lambda: has_hidden_data(place), "hidden output")
        assert download(rowferry, place.reader("out")) == b"old\n"
        process.signal(number)
        process.wait(10).expect(143 if number == signal.SIGTERM else -number)
    assert place.content() == b"old\n"
    if number == signal.SIGKILL:
        assert "which an earlier run left behind" in upload(rowferry, place).stderr
    assert len(place.names()) == 1 and place.unfinished_uploads() == []


@everywhere
def test_a_live_job_keeps_its_files_while_another_cleans(rowferry, place):
    with held_open(rowferry, place.writer(), lines(12)) as process:
        wait_until(lambda: has_hidden_data(place), "hidden output")
        upload(rowferry, place, b"beside\n", prefix="u")
    process.wait().expect(0)
    assert place.content() == lines(12) + b"beside\n" and len(place.names()) == 2


@everywhere
def test_increments(rowferry, place, sqlite):
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)")
    document = job(sqlite.reader("t"), place.writer(writeMode="append"), incremental={"column": "id", "overlap": 0})
    document["job"]["name"] = "ids"
    assert rowferry.run(document).report["written"] == 2
    assert rowferry.run(document).report["written"] == 0
    sqlite.execute("INSERT INTO t VALUES (3)")
    racers = [rowferry.start(document) for _ in range(4)]
    statuses = {racer.wait().status for racer in racers}
    assert 0 in statuses and statuses <= {0, 4}, [racer.stderr for racer in racers]
    assert download(rowferry, place.reader("out")) == b"1\n2\n3\n"
    assert [name.rsplit(".")[-1] for name in place.names() if name.startswith(".")] == ["state"]


def slow_increment(sqlite, place, speed=2):
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY)")
    sqlite.insert("t", [(n,) for n in range(40)])
    writer = place.writer(writeMode="append", leaseTimeout=2)
    documents = [
        job(sqlite.reader("t"), writer, incremental={"column": "id", "overlap": 0}, **more)
        for more in ({"speed": {"record": speed}}, {})
    ]
    for document in documents:
        document["job"]["name"] = "ids"
    return documents


@on("hdfs", "s3", "sftp", "ftp")
@pytest.mark.long
def test_a_lease_is_renewed_and_runs_out_only_for_a_frozen_holder(rowferry, place, sqlite):
    slow, quick = slow_increment(sqlite, place)
    check_frozen_holder(rowferry, place, slow, quick)


@on("sftp")
def test_a_frozen_holder_cannot_commit(rowferry, place, sqlite):
    check_frozen_holder(rowferry, place, *slow_increment(sqlite, place, speed=10), patience=0)


def check_frozen_holder(rowferry, place, slow, quick, patience=3):
    holder = rowferry.start(slow)
    wait_until(lambda: any(name.endswith(".lock") for name in place.names()), "the run's lock")
    waited = 0
    while waited < patience:
        refused = rowferry.run(quick, expect=4)
        waited += refused.seconds
    holder.signal(signal.SIGSTOP)
    wait_until(lambda: rowferry.run(quick, expect=None).status == 0, "the lease to run out")
    holder.signal(signal.SIGCONT)
    assert holder.wait().status in (1, 4)
    assert place.content() == b"".join(b"%d\n" % n for n in range(40))


@on(*REMOTE)
def test_the_lease_of_another_machine_is_respected(rowferry, place):
    run = ".rowferry-00000000_0000_0000_0000"
    lease = {"version": 1, "id": "0" * 32, "termMs": 600000, "pid": 2**22 + 1, "machine": "another", "host": "far"}
    place.put(f"out/{run}.lock", json.dumps(lease).encode())
    place.put(f"out/{run}.0.tmp", b"theirs\n")
    upload(rowferry, place)
    assert [name for name in place.names() if name.startswith(".")] == [f"{run}.0.tmp", f"{run}.lock"]


@on("hdfs", "s3", "sftp", "ftp")
def test_check_does_not_connect(rowferry, place, proxies):
    rowferry.command("check", rowferry.write_job(job(place.reader("in"), place.writer())))
    assert proxies[0].connections == 0
    rowferry.run(job(stream_reader(), place.writer()), "--dry-run")
    assert proxies[0].connections > 0 and place.names() == []
