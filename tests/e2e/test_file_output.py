"""txtfilewriter: names, write modes, compression, and what a failure leaves."""

import bz2
import gzip
import io
import os
import re
import resource
import signal
import zipfile

import pytest

from harness import job, stream_reader, stream_writer, wait_until
from harness.files import file_reader, file_writer, output_bytes, output_files

UUID = "0a1b2c3d_0000_1111_2222_333333333333"
COUNTER = {"type": "long", "incr": "0"}


def write(rowferry, text, expect=0, **parameters):
    return rowferry.run(job(stream_reader(text), file_writer(**parameters)), expect=expect)


def names(rowferry):
    return [path.name for path in output_files(rowferry)]


@pytest.fixture
def stalled(rowferry, tmp_path):
    """A run that has written rows, and waits for more from a pipe. Gives the process and the pipe."""
    write(rowferry, "old")
    os.mkfifo(tmp_path / "pipe")
    process = rowferry.start(job(file_reader("pipe", "string"), file_writer()))
    with open(tmp_path / "pipe", "wb", buffering=0) as pipe:
        pipe.write(b"new\n" * 200000)
        wait_until(lambda: any(path.stat().st_size > 100 for path in output_files(rowferry)), "a hidden file")
        yield process, pipe


@pytest.mark.threads
def test_sorted_names_give_the_order_of_the_splits(rowferry):
    rowferry.run(job(stream_reader(COUNTER, rows=3), file_writer(path="out/", suffix=".csv"), channels=12))
    assert len(names(rowferry)) == 12
    assert all(re.fullmatch(r"t__[0-9a-f]{8}(_[0-9a-f]{4}){3}_[0-9a-f]{12}\.csv", name) for name in names(rowferry))
    assert output_bytes(rowferry).split() == [b"%d" % number for number in range(36)]


def test_append_adds_files_after_the_others(rowferry):
    for text in "abc":
        write(rowferry, text, writeMode="append")
    assert output_bytes(rowferry) == b"a\nb\nc\n"


def test_truncate_removes_only_its_own_files(rowferry, tmp_path):
    others = [f"t10__{UUID}", f"t1___{UUID}", f"t1__a__{UUID}", "t1.bak", "t1"]
    (tmp_path / "out" / "t1__folder").mkdir(parents=True)
    for name in [*others, f"t1__{UUID}", f"t1__{UUID}.csv", "t1__old"]:
        (tmp_path / "out" / name).touch()
    result = write(rowferry, "new", fileName="t1")
    [new] = set(names(rowferry)) - {*others, "t1__folder"}
    assert len(names(rowferry)) == len(others) + 2 and (tmp_path / "out" / new).read_text() == "new\n"
    assert "t1.bak is kept" in result.stderr and "t10" not in result.stderr


def test_a_job_may_replace_its_own_input(rowferry):
    write(rowferry, "a")
    rowferry.run(job(file_reader("out"), file_writer()))
    assert output_bytes(rowferry) == b"a\n"


def test_non_conflict(rowferry):
    write(rowferry, "other", fileName="t10")
    write(rowferry, "first", writeMode="nonConflict")
    result = write(rowferry, "second", writeMode="nonConflict", expect=1)
    assert "nonConflict" in result.stderr and result.counts == {}
    assert output_bytes(rowferry) == b"other\nfirst\n"


def test_a_dry_run_finds_an_unusable_folder_and_makes_none(rowferry, tmp_path):
    (tmp_path / "file").touch()
    result = rowferry.run(job(stream_reader(), file_writer(path="file/a/b")), "--dry-run", expect=1)
    assert "writer.parameter.path" in result.stderr and "file is not a folder" in result.stderr
    rowferry.run(job(stream_reader(), file_writer(path="new/a/b")), "--dry-run")
    assert not (tmp_path / "new").exists()


def unzip(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert archive.namelist() == ["t"]
        return archive.read("t")


@pytest.mark.parametrize(
    ("name", "expand"), [("gzip", gzip.decompress), ("bzip2", bz2.decompress), ("zip", unzip), ("zstd", None)]
)
def test_compressed_output(rowferry, name, expand):
    rowferry.run(job(stream_reader(COUNTER, rows=100000), file_writer(compress=name)))
    expected = b"".join(b"%d\n" % number for number in range(100000))
    assert not expand or expand(output_bytes(rowferry)) == expected
    assert rowferry.run(job(file_reader("out", compress=name), stream_writer())).stdout_bytes == expected


@pytest.mark.long
def test_a_zip_entry_above_4_gib(rowferry):
    rowferry.run(job(stream_reader("x" * 99999, rows=43000), file_writer(compress="zip")), timeout=1200)
    with zipfile.ZipFile(output_files(rowferry)[0]) as archive:
        assert archive.getinfo("t").file_size == 4_300_000_000 and archive.testzip() is None
    assert rowferry.run(job(file_reader("out"), stream_writer(print=False)), timeout=1200).counts["written"] == 43000


@pytest.mark.parametrize(("rows", "compress"), [(3000, None), (300000, None), (10000, "gzip")])
def test_a_write_that_fails_keeps_the_old_files(rowferry, rows, compress):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    write(rowferry, "old")
    document = job(stream_reader(COUNTER, rows=rows), file_writer(compress=compress), channels=2)
    result = rowferry.run(document, preexec_fn=limit_files, expect=1)
    assert "File too large" in result.stderr
    assert (len(names(rowferry)), output_bytes(rowferry)) == (1, b"old\n")


def test_passing_the_error_limit_keeps_the_old_files(rowferry, tmp_path):
    write(rowferry, "old")
    (tmp_path / "in.csv").write_text("1\nx\n")
    rowferry.run(job(file_reader("in.csv", "long"), file_writer(), errorLimit={"percentage": 0.1}), expect=1)
    assert (len(names(rowferry)), output_bytes(rowferry)) == (1, b"old\n")


@pytest.mark.threads
def test_a_stop_leaves_nothing(rowferry, stalled):
    process, _ = stalled
    process.signal()
    process.wait(10).expect(143)
    assert (len(names(rowferry)), output_bytes(rowferry)) == (1, b"old\n")


def test_what_a_killed_run_leaves_is_never_read_and_is_cleaned_up(rowferry, stalled):
    process, _ = stalled
    process.signal(signal.SIGKILL)
    process.wait()
    assert rowferry.run(job(file_reader(["out", "out/*"]), stream_writer())).lines == ["old"]
    write(rowferry, "next", writeMode="append")
    assert (len(names(rowferry)), output_bytes(rowferry)) == (2, b"old\nnext\n")


def test_a_live_run_is_not_cleaned_up(rowferry, stalled):
    process, pipe = stalled
    write(rowferry, "refused", expect=4)
    write(rowferry, "meanwhile", writeMode="append")
    pipe.close()
    process.wait().expect(0)
    assert (len(names(rowferry)), output_bytes(rowferry)) == (1, b"new\n" * 200000)
