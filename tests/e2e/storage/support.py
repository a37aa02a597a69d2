import contextlib
import functools
import os

from harness import job, step
from harness.files import file_reader, file_writer, output_bytes


@functools.cache
def lines(megabytes):
    """Numbered CSV lines of 1 KiB."""
    return b"".join(b"%07d,%s\n" % (n, (b"%07x" % (n * 2654435761 % 2**28)) * 145) for n in range(megabytes << 10))


def upload_job(rowferry, place, content, **parameters):
    (rowferry.folder / "in.csv").write_bytes(content)
    return job(file_reader("in.csv"), place.writer(**parameters))


def upload(rowferry, place, content=b"1,a\n", expect=0, env=None, **parameters):
    return rowferry.run(upload_job(rowferry, place, content, **parameters), expect=expect, env=env)


def download(rowferry, reader, channels=None, **options):
    """What the reader gives, as CSV."""
    rowferry.run(job(reader, file_writer(), channels=channels), **options)
    return output_bytes(rowferry)


def failure(rowferry, reader, expect=1, **options):
    return rowferry.run(job(reader, step("streamwriter", print=False)), expect=expect, **options).stderr


@contextlib.contextmanager
def held_open(rowferry, writer, content, name="pipe", **setting):
    """A job that has read `content`, and does not end before the block does."""
    os.mkfifo(rowferry.folder / name)
    document = job(file_reader(name, "string", "string"), writer, **setting)
    process = rowferry.start(document)
    with open(rowferry.folder / name, "wb", buffering=0) as pipe:
        pipe.write(content)
        yield process
