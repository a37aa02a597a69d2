"""txtfilereader: finding files, compression, pipes, and splitting."""

import bz2
import gzip
import io
import lzma
import os
import random
import tarfile
import zipfile

import pytest

from harness import job, stream_reader, stream_writer, wait_until
from harness.files import copy_file, file_reader, file_writer, output_bytes, output_files, output_rows, rejected_lines


def zstd(content):
    """A frame of one raw block, as RFC 8878 lays it out."""
    return b"\x28\xb5\x2f\xfd\x20" + bytes([len(content)]) + (len(content) << 3 | 1).to_bytes(3, "little") + content


def zipped(entries, method=zipfile.ZIP_DEFLATED, zip64=False):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in entries.items():
            with archive.open(name, "w", force_zip64=zip64) as entry:
                entry.write(content.encode() if isinstance(content, str) else content)
    return out.getvalue()


@pytest.fixture
def tree(tmp_path):
    """Each file holds its own name."""
    for name in ["b.csv", "a.csv", "a1.csv", "a12.csv", "a中.csv", "a_csv", ".hidden", "sub/c.csv", "x[1]+.txt"]:
        (tmp_path / "d" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "d" / name).write_text(name)
    (tmp_path / "d" / "sub" / "loop").symlink_to("..")


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("d", ".hidden a.csv a1.csv a12.csv a_csv a中.csv b.csv sub/c.csv x[1]+.txt"),
        ("d/*.csv", "a.csv a1.csv a12.csv a中.csv b.csv sub/c.csv"),
        ("./d//a?.csv", "a.csv a1.csv a中.csv"),
        ("*/s*/c.csv", "sub/c.csv"),
        ("d/x[1]+*", "x[1]+.txt"),
        ("d/a[0-9]+?.csv", "a1.csv a12.csv"),
        (["d/b.csv", "d/?.csv", "./d/a.csv", "d/z*"], "b.csv a.csv"),
    ],
)
def test_paths(rowferry, tree, path, names):
    assert rowferry.run(job(file_reader(path), stream_writer())).lines == names.split()


def test_a_file_that_only_datax_would_match_is_named(rowferry, tree):
    assert "does not match d/a_csv" in rowferry.run(job(file_reader("d/*.csv"), stream_writer())).stderr


@pytest.mark.parametrize(("path", "message"), [(["d", "gone"], "gone does not exist"), ("d/*.z", "no file is found")])
def test_missing_input_fails_a_run_but_only_warns_a_check(rowferry, tree, tmp_path, path, message):
    document = job(file_reader(path), file_writer())
    assert message in rowferry.run(document, expect=1).stderr
    assert message in rowferry.command("check", rowferry.write_job(document)).output
    assert not (tmp_path / "out").exists()


def test_a_broken_link_is_not_passed_over(rowferry, tree, tmp_path):
    (tmp_path / "d" / "e.csv").symlink_to("gone")
    assert "d/e.csv" in rowferry.run(job(file_reader("d/*.csv"), stream_writer()), expect=1).stderr
    rowferry.run(job(file_reader("d/*.txt"), stream_writer()))


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize(("name", "compress"), [("GZIP", gzip.compress), ("bzip2", bz2.compress), ("zstd", zstd)])
def test_every_member_is_read(rowferry, name, compress, stated):
    result = copy_file(rowferry, compress(b"1,a\n2,") + compress(b"b\n"), compress=name if stated else None)
    assert output_bytes(rowferry) == b"1,a\n2,b\n"
    assert (f"read as {name.lower()}" in result.stderr) != stated


@pytest.mark.parametrize("zip64", [False, True])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_each_zip_entry_is_a_file(rowferry, monkeypatch, method, zip64):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    entries = {"d/": "", "empty": "", "d/a": "id\n1", "__MACOSX/d/._a": b"\0\5\xff", "b": "\ufeffid\n2\nx\n"}
    result = copy_file(rowferry, zipped(entries, method, zip64), "long", compress="zip", skipHeader=True, expect=3)
    assert output_bytes(rowferry) == b"1\n2\n"
    assert [reject["position"] for reject in result.rejects] == [{"source": "in.csv!b", "line": 3}]


def tarred():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return out.getvalue()


ROWS = b"".join(b"%d,row\n" % number for number in range(50000))
DAMAGED = {
    "cut gzip": (lambda: gzip.compress(ROWS)[:-3], "gzip", "truncated"),
    "cut bzip2": (lambda: bz2.compress(ROWS)[:-3], None, "truncated"),
    "cut zstd": (lambda: zstd(b"1,a\n2,b\n")[:-4], None, "truncated"),
    "cut zip": (lambda: zipped({"a": ROWS})[:-3], None, "truncated"),
    "zip crc": (lambda: zipped({"a": ROWS}, zipfile.ZIP_STORED).replace(b"49999", b"49998"), None, "CRC"),
    "zip method": (lambda: zipped({"a": "1"}, zipfile.ZIP_LZMA), None, "zip method 14"),
    "plain": (lambda: b"1,a\n", "gzip", "not compressed"),
    "another kind": (lambda: bz2.compress(b"1"), "gzip", "it is bzip2"),
    "xz": (lambda: lzma.compress(b"1", preset=0), None, "compressed with xz"),
    "xlsx": (lambda: zipped({"[Content_Types].xml": "<a/>", "xl/workbook.xml": "<a/>"}), None, "Excel workbook"),
    "tar": (tarred, None, "tar archive"),
}


@pytest.mark.parametrize("way", DAMAGED)
def test_a_bad_archive_fails_the_job_by_name(rowferry, way):
    make, compress, message = DAMAGED[way]
    error = copy_file(rowferry, make(), compress=compress, expect=1).report["error"]
    assert message in error and "in.csv" in error
    assert output_files(rowferry) == []


def test_a_bad_later_file_is_found_before_the_target_is_destroyed(rowferry, tmp_path):
    for name, content in {"a.csv": b"1\n", "b.csv": lzma.compress(b"2", preset=0), "target": b"old"}.items():
        (tmp_path / name).write_bytes(content)
    rowferry.run(job(file_reader("*.csv"), stream_writer(path=".", fileName="target")), expect=1)
    assert (tmp_path / "target").read_bytes() == b"old"


@pytest.mark.threads
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_pipe_is_read_once(rowferry, tmp_path, compress):
    os.mkfifo(tmp_path / "in.csv")
    process = rowferry.start(job(file_reader(skipHeader=True, splitFile=True), file_writer(), channels=2))
    (tmp_path / "in.csv").write_bytes(compress(b"id,note\n" + ROWS))
    process.wait().expect(0)
    assert output_bytes(rowferry) == ROWS


@pytest.mark.threads
@pytest.mark.parametrize("sent", [b"", ROWS[:5000].rpartition(b"\n")[0] + b"\n"], ids=["nothing", "rows"])
def test_a_silent_pipe_does_not_hold_up_a_stop(rowferry, tmp_path, sent):
    os.mkfifo(tmp_path / "in.csv")
    process = rowferry.start(job(file_reader(), stream_writer(fieldDelimiter=",")))
    with open(tmp_path / "in.csv", "wb", buffering=0) as pipe:
        pipe.write(sent)
        wait_until(lambda: process.stdout == sent.decode(), "the rows so far")
        process.signal()
        process.wait(10).expect(143)


def awkward_lines(seed, count):
    rng = random.Random(seed)
    notes = ["plain", "汉字", '5" disk', '"a\n1,b\r\n2,c"', '"""\n"""', ' "x,\r" ', '"bad"quote', 'a"b"c"', '""']
    ends = ["\n", "\r\n", "\r", "\n\n", '\n#"comment\n']
    return "".join(f"{n if rng.random() < 0.99 else 'x'},{rng.choice(notes)}{rng.choice(ends)}" for n in range(count))


@pytest.mark.threads
@pytest.mark.parametrize(
    ("encoding", "size", "pieces"), [("utf-8-sig", None, 4), ("gbk", None, 4), ("utf-8", 7001, 40)]
)
def test_a_split_read_gives_the_rows_and_rejects_of_a_whole_one(rowferry, encoding, size, pieces):
    content = ('"the\nid",note\n' + awkward_lines(size or 1, 20000)).encode(encoding)
    options = {"skipHeader": True, "encoding": encoding.removesuffix("-sig"), "csvReaderConfig": {"useComments": True}}
    whole = copy_file(rowferry, content, "long", "string", channels=4, expect=3, **options)
    expected = output_bytes(rowferry)
    assert len(output_files(rowferry)) == 1
    split = copy_file(
        rowferry, content, "long", "string", channels=4, expect=3, splitFile=True, splitSize=size, **options
    )
    assert len(output_files(rowferry)) >= pieces
    assert output_bytes(rowferry) == expected
    assert sorted(split.rejects, key=lambda reject: reject["position"]["line"]) == whole.rejects
    assert len(rejected_lines(whole)) > 2000 and whole.counts["read"] == 20000


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (gzip.compress(b"1,a\n2,b\n"), {}),
        ("1,a\n2,b\n".encode("utf-16"), {}),
        (b"1|a\n2|b\n", {"encoding": "GBK", "fieldDelimiter": "|"}),
    ],
    ids=["gzip", "utf-16", "gbk with a delimiter that may end a character"],
)
def test_a_file_that_cannot_be_split_is_read_whole(rowferry, content, options):
    assert "is read whole" in copy_file(rowferry, content, splitFile=True, splitSize=1, channels=2, **options).stderr
    assert (len(output_files(rowferry)), output_rows(rowferry)) == (1, [["1", "a"], ["2", "b"]])


def test_a_file_that_changes_after_it_was_split_fails_the_job(rowferry, tmp_path):
    os.mkfifo(tmp_path / "first")
    (tmp_path / "second").write_bytes(ROWS)
    reader = file_reader(["first", "second"], "long", splitFile=True, splitSize=100000)
    process = rowferry.start(job(reader, file_writer()))
    with open(tmp_path / "first", "wb"):
        (tmp_path / "second").write_bytes(b"1" + ROWS)
    assert "second changed after it was split" in process.wait().expect(1).stderr


def test_memory_is_flat(rowferry):
    columns = [{"type": "long", "incr": "1"}, 'say "hi", ' * 10]
    rowferry.run(job(stream_reader(*columns, rows=600000), file_writer(path="in")))
    reader = file_reader("in", "long", "string", splitFile=True)
    result = rowferry.run(job(reader, file_writer(), channels=2), measure_memory=True)
    assert output_bytes(rowferry) == output_bytes(rowferry, "in")
    assert rowferry.sanitized or result.peak_memory < 48 << 20
