"""Jobs that read and write text files in the test's folder."""

import csv
import io
import sys

from .jobs import job, step

NULL = "\\N"

csv.field_size_limit(sys.maxsize)


def file_reader(path="in.csv", *types, **parameters):
    """Each type word makes a column at the next index."""
    columns = [{"index": index, "type": word} for index, word in enumerate(types)] or None
    return step("txtfilereader", **{"path": path, "column": columns, **parameters})


def file_writer(**parameters):
    """CSV into out/, with \\N for NULL, unless told otherwise."""
    usual = {"path": "out", "fileName": "t", "writeMode": "truncate", "fileFormat": "csv", "nullFormat": NULL}
    return step("txtfilewriter", **{**usual, **parameters})


def output_files(rowferry, folder="out"):
    """Sorted, hidden ones included."""
    return sorted((rowferry.folder / folder).glob("*"))


def output_bytes(rowferry, folder="out"):
    return b"".join(path.read_bytes() for path in output_files(rowferry, folder))


def output_rows(rowferry, folder="out"):
    """As Python's csv module reads them."""
    return list(csv.reader(io.StringIO(output_bytes(rowferry, folder).decode(), newline=""), strict=True))


def copy_file(rowferry, content, *types, expect=0, writer=None, channels=None, **parameters):
    """Saves `content` as in.csv, and copies it to out/. Other keywords are the reader's parameters."""
    (rowferry.folder / "in.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    reader = file_reader("in.csv", *types, **parameters)
    return rowferry.run(job(reader, file_writer(**(writer or {})), channels=channels), expect=expect)


def rejected_lines(result):
    return sorted(reject["position"]["line"] for reject in result.rejects)
