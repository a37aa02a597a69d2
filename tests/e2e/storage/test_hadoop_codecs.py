"""Block codecs, against files that other programs made. test_hdfs.py checks the rest against Hadoop itself."""

import struct
import subprocess

import cramjam
import pyarrow
import pytest

from harness.files import copy_file, output_bytes

from .support import lines

CONTENT = lines(2)[: 600 * 1024]


def lzop(content, *options):
    return subprocess.run(["lzop", "-c", *options], input=content, stdout=subprocess.PIPE, check=True).stdout


def in_hadoop_blocks(shrink):
    """One size for all, then several blocks, as Hadoop frames one large write."""
    blocks = [shrink(CONTENT[start : start + 200000]) for start in range(0, len(CONTENT), 200000)]
    return struct.pack(">I", len(CONTENT)) + b"".join(struct.pack(">I", len(block)) + block for block in blocks)


def raw_lzo(content):
    packed = lzop(content, "--no-name", "-F")
    (size,) = struct.unpack_from(">I", packed, 42)
    return packed[46 : 46 + size]


MAKERS = {
    "lzo": lambda: lzop(CONTENT[:1024], "--crc32") + lzop(CONTENT[1024:], "-9"),
    "framing-snappy": lambda: bytes(cramjam.snappy.compress(CONTENT)),
    "hadoop-snappy": lambda: in_hadoop_blocks(lambda part: pyarrow.compress(part, "snappy", asbytes=True)),
    "lz4": lambda: in_hadoop_blocks(lambda part: pyarrow.compress(part, "lz4_raw", asbytes=True)),
    "lzo_deflate": lambda: in_hadoop_blocks(raw_lzo),
}


@pytest.mark.parametrize("name", MAKERS)
def test_whole_and_cut_short(rowferry, name):
    packed = MAKERS[name]()
    copy_file(rowferry, packed, compress=name)
    assert output_bytes(rowferry) == CONTENT
    assert "truncated" in copy_file(rowferry, packed[:-5], compress=name, expect=1).stderr


@pytest.mark.parametrize("name, offset", [("lzo", 46), ("framing-snappy", 14)])
def test_checksums(rowferry, name, offset):
    packed = bytearray(MAKERS[name]())
    packed[offset] ^= 1
    assert "checksum is wrong" in copy_file(rowferry, bytes(packed), expect=1).stderr


def test_lz4_is_written_in_hadoop_s_blocks(rowferry):
    copy_file(rowferry, CONTENT, writer={"compress": "lz4"})
    packed, plain = output_bytes(rowferry), b""
    while packed:
        plain_size, size = struct.unpack_from(">II", packed)
        plain += pyarrow.decompress(packed[8 : 8 + size], plain_size, "lz4_raw", asbytes=True)
        packed = packed[8 + size :]
    assert plain == CONTENT
