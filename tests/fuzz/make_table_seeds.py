"""Writes the seeds of the Parquet and ORC fuzz targets with PyArrow. It needs PYTHONPATH=tests/e2e:scripts."""

from pathlib import Path

import pyarrow as pa

from harness.sample_tables import flat_table, nested_table
from harness.tables import save

SEEDS = Path(__file__).parent / "seeds"
BARE = {"compression": "none", "store_schema": False}
ENCODINGS = {
    "i32": "DELTA_BINARY_PACKED",
    "i64": "DELTA_BINARY_PACKED",
    "few": "DELTA_BYTE_ARRAY",
    "octets": "DELTA_LENGTH_BYTE_ARRAY",
    "d38": "DELTA_BYTE_ARRAY",
    "single": "BYTE_STREAM_SPLIT",
    "flag": "RLE",
}

parquet, orc, nested = flat_table("parquet").slice(5, 12), flat_table("orc").slice(5, 30), nested_table().slice(0, 6)
times = parquet.select(["day", "nanos", "d65"]).replace_schema_metadata({"org.apache.spark.version": "2.4.8"})
save(parquet, SEEDS / "parquet/plain", use_dictionary=False, write_statistics=["few", "d9", "u32"], **BARE)
save(nested, SEEDS / "parquet/nested", write_statistics=False, **BARE)
save(times, SEEDS / "parquet/old-times", compression="lz4", use_deprecated_int96_timestamps=True)
deltas = parquet.select(ENCODINGS)
save(deltas, SEEDS / "parquet/deltas", use_dictionary=False, column_encoding=ENCODINGS, data_page_version="2.0", **BARE)
save(orc.drop_columns("many"), SEEDS / "orc/flat.orc", dictionary_key_size_threshold=0.9)
save(nested, SEEDS / "orc/nested.orc", file_version="0.11")
save(pa.table({"i": [i % 7 if i % 40 else 2**30 for i in range(300)]}), SEEDS / "orc/patched.orc", compression="lz4")
