"""Jobs on Parquet, ORC and JSON Lines files, and one plain form in which their values can be compared."""

import base64
import json
import math
import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq

from .files import file_writer, output_bytes, output_files
from .jobs import job, step

UTC = {"column": {"timeZone": "UTC"}}


def table_reader(path, form=None, **parameters):
    """The format is the path's extension, unless it is given."""
    return step("txtfilereader", path=str(path), fileFormat=form or str(path).rsplit(".", 1)[1], **parameters)


def table_writer(form, **parameters):
    return file_writer(fileFormat=form, nullFormat=None, **parameters)


def json_rows(rowferry, folder="out"):
    """Numbers keep their digits."""
    return [json.loads(line, parse_float=Decimal) for line in output_bytes(rowferry, folder).splitlines()]


def read_rows(rowferry, path, form=None, **parameters):
    """A file's rows, as Rowferry reads them and writes them to JSON Lines."""
    rowferry.run(job(table_reader(path, form, **parameters), table_writer("jsonl", path="rows")))
    return json_rows(rowferry, "rows")


def save(table, path, **options):
    if str(path).endswith(".orc"):
        pyarrow.orc.write_table(table, path, **options)
    else:
        pq.write_table(table, path, **options)
    return path


def load(path, form):
    if form == "orc":
        return pyarrow.orc.read_table(path)
    return pq.ParquetFile(path, page_checksum_verification=True).read()


def load_output(rowferry, form, folder="out"):
    return pa.concat_tables(load(path, form) for path in output_files(rowferry, folder))


def trim_fraction(text):
    return re.sub(r"\.?0*$", "", text) if "." in text else text


def plain_values(array):
    """What JSON Lines should show for an Arrow array."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        values = array.storage.to_pylist() if "json" in kind.extension_name else array.to_pylist()
        return [v if v is None else json.loads(v) if "json" in kind.extension_name else str(v) for v in values]
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind):
        zone = "+00:00" if getattr(kind, "tz", None) else ""
        local = array.cast(pa.timestamp(kind.unit)) if zone else array
        return [text and trim_fraction(text) + zone for text in local.cast(pa.string()).to_pylist()]
    if pa.types.is_floating(kind):
        texts = (array.cast(pa.float32()) if kind == pa.float16() else array).cast(pa.string()).to_pylist()
        return [text and plain_real(text) for text in texts]
    if pa.types.is_struct(kind):
        members = {field.name: plain_values(array.field(i)) for i, field in enumerate(kind)}
        rows = enumerate(array.is_valid().to_pylist())
        return [{name: values[i] for name, values in members.items()} if valid else None for i, valid in rows]
    if pa.types.is_map(kind) or pa.types.is_list(kind):
        return plain_lists(array)
    return [base64.b64encode(v).decode() if isinstance(v, bytes) else v for v in array.to_pylist()]


def plain_real(text):
    real = float(text)
    return Decimal(text) if math.isfinite(real) else json.dumps(real)


def plain_lists(array):
    offsets, valid = array.offsets.to_pylist(), array.is_valid().to_pylist()
    if pa.types.is_map(array.type):
        keys = [key if isinstance(key, str) else json.dumps(key) for key in plain_values(array.keys)]
        items, make = list(zip(keys, plain_values(array.items), strict=True)), dict
    else:
        items, make = plain_values(array.values), list
    return [make(items[offsets[i] : offsets[i + 1]]) if valid[i] else None for i in range(len(array))]


def plain_rows(table):
    columns = [[value for chunk in column.chunks for value in plain_values(chunk)] for column in table.columns]
    return [dict(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True)]


def assert_same_rows(found, expected):
    """Shows the first difference only, as tables are large."""
    for number, (left, right) in enumerate(zip(found, expected, strict=False), 1):
        assert left == right, f"row {number}"
    assert len(found) == len(expected)
