"""Both directions against Spark, whose Parquet and ORC libraries are also Hive's. It runs once, in Asia/Shanghai."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from copying.support import copy
from harness import job, step
from harness.files import file_reader
from harness.sample_tables import flat_table
from harness.tables import read_rows, save, table_reader, table_writer

pytestmark = pytest.mark.long

ZONE = "Asia/Shanghai"
COMMON = {"column": {"timeZone": ZONE}}
HIVE_TYPES = {
    "b": "boolean",
    "i8": "tinyint",
    "i16": "smallint",
    "i": "int",
    "l": "bigint",
    "f": "float",
    "r": "double",
    "m": "decimal(9,2)",
    "w": "decimal(38,10)",
    "s": "string",
    "d": "date",
    "ts": "timestamp",
}
# As both programs show them.
ROWS = [
    [
        "true",
        "-128",
        "-32768",
        "1",
        str(-(2**63)),
        "0.1",
        "2.5",
        "-0.50",
        "-" + "9" * 28 + ".9999999999",
        "杭州😀",
        "0001-01-01",
        "1000-02-03 04:05:06.123456",
    ],
    [
        "false",
        "127",
        "32767",
        "2",
        str(2**63 - 1),
        "-1.5",
        "0.001",
        "100.00",
        "12.5000000000",
        "",
        "1582-10-04",
        "1899-12-31 12:00:00",
    ],
    ["true", "0", "0", "3", "0", "1.5", "1.5", "0.00", "1.0000000001", "x", "1582-10-15", "1969-12-31 07:59:58.5"],
    ["true", "0", "0", "4", "0", "1.5", "1.5", "1.10", "1.0000000000", "x", "9999-12-31", "1988-07-01 00:00:00"],
    [None] * len(HIVE_TYPES),
]
EXPECTED = [dict(zip(HIVE_TYPES, row, strict=True)) for row in ROWS]
NESTED = """SELECT map('k', array(1, NULL)) m, named_struct('a', array(named_struct('b', 'x'))) s,
    TIMESTAMP_NTZ '2024-03-10 02:30:00.5' t"""
LONG_TEXT = "SELECT concat(repeat(string(id % 97), id % 50), md5(string(id % 3000))) s FROM range(20000)"


def rebase(mode, side):
    return {f"spark.sql.parquet.{kind}RebaseModeIn{side}": mode for kind in ("datetime", "int96")}


def spark_writes():
    literal = lambda text, kind: f"CAST({'NULL' if text is None else repr(text)} AS {kind})"  # noqa: E731
    rows = ", ".join(f"({', '.join(map(literal, row, HIVE_TYPES.values()))})" for row in ROWS)
    query = f"SELECT * FROM VALUES {rows} t({', '.join(HIVE_TYPES)})"
    micros = {"spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS"}
    old_layout = {"spark.sql.parquet.writeLegacyFormat": "true"}
    parquet = {"query": query, "format": "parquet"}
    return {
        "int96": {**parquet, "settings": rebase("CORRECTED", "Write"), "options": {"compression": "lz4"}},
        "julian-int96": {**parquet, "settings": rebase("LEGACY", "Write") | old_layout},
        "julian-micros": {**parquet, "settings": rebase("LEGACY", "Write") | micros},
        "v2": {
            **parquet,
            "settings": rebase("CORRECTED", "Write") | micros,
            "options": {"parquet.writer.version": "v2", "parquet.enable.dictionary": "false"},
        },
        "julian-orc": {"query": query, "format": "orc"},
        "proleptic-orc": {
            "query": query,
            "format": "orc",
            "options": {"orc.proleptic.gregorian": "true", "compression": "zstd"},
        },
    }


def read_as_text(rowferry, path, form):
    """Instants are shown in Spark's zone."""
    columns = [{"name": name, "type": "string"} for name in HIVE_TYPES]
    rowferry.run(job(table_reader(path, form, column=columns), table_writer("jsonl", path="text"), common=COMMON))
    return read_rows(rowferry, "text", "jsonl")


def write_for_spark(rowferry, folder):
    (folder / "in.csv").write_text("".join(",".join("\\N" if v is None else v for v in row) + "\n" for row in ROWS))
    columns = [{"name": name, "type": kind} for name, kind in HIVE_TYPES.items()]
    tasks, corrected = {}, rebase("CORRECTED", "Read")
    for form in ["parquet", "orc"]:
        for codec in ["none", "snappy", "zstd", "lz4", "gzip"]:
            path = folder / f"{codec}-{form}"
            path.mkdir()
            writer = step(
                "hdfswriter",
                defaultFS="file:///",
                path=str(path),
                fileName="t",
                fileType=form,
                writeMode="append",
                fieldDelimiter=",",
                column=columns,
                compress=codec,
            )
            rowferry.run(job(file_reader(nullFormat="\\N"), writer, common=COMMON))
            tasks[f"hive-{codec}-{form}"] = {"format": form, "path": str(path), "settings": corrected}
        rowferry.run(job(file_reader(nullFormat="\\N"), table_writer(form, path=f"own-{form}", column=columns)))
        tasks[f"own-{form}"] = {"format": form, "path": str(folder / f"own-{form}"), "settings": corrected}
    return tasks


FILTERS = [
    "i32 > 1000",
    "i64 < 0",
    "d9 > 5",
    "d38 < -1",
    "double > 1e300",
    "few > 'z'",
    "many = ''",
    "day < '1500-01-01'",
    "flag",
    "i8 IS NULL",
]


def write_many_rows(rowferry, folder):
    """Filters make Spark use the statistics. The file from PyArrow, read without them, gives the right answers."""
    table = flat_table("orc").drop_columns(["nanos", "instant"])
    source = save(table, folder / "many.parquet", write_statistics=False)
    tasks, corrected = {}, rebase("CORRECTED", "Read")
    for form in ["parquet", "orc"]:
        rowferry.run(job(table_reader(source), table_writer(form, path=f"many-{form}", rowGroupSize=20_000)))
    for where in ["true", *FILTERS]:
        for name, form in [("many.parquet", "parquet"), ("many-parquet", "parquet"), ("many-orc", "orc")]:
            tasks[f"{name} {where}"] = {
                "format": form,
                "path": str(folder / name),
                "where": where,
                "settings": corrected,
            }
    return tasks


def run_spark(folder, tasks):
    (folder / "plan.json").write_text(json.dumps({"zone": ZONE, "tasks": tasks}))
    command = [sys.executable, Path(__file__).with_name("spark_side.py"), folder / "plan.json"]
    subprocess.run(command, cwd=folder, env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1"}, check=True)
    answers = json.loads((folder / "answers.json").read_text())
    assert {name: answer["error"] for name, answer in answers.items() if "error" in answer} == {}
    return answers


def test_spark_and_rowferry_read_each_others_files(rowferry, tmp_path):
    ours, theirs = write_for_spark(rowferry, tmp_path), spark_writes()
    others = {f"nested-{form}": {"query": NESTED, "format": form} for form in ["parquet", "orc"]}
    others["nested-old"] = {
        "query": NESTED,
        "format": "parquet",
        "settings": {"spark.sql.parquet.writeLegacyFormat": "true"},
    }
    others["lzo"] = {"query": LONG_TEXT, "format": "orc", "options": {"compression": "lzo"}}
    others["hadoop-lz4"] = {"query": LONG_TEXT, "format": "parquet", "options": {"compression": "lz4"}}
    writes = {name: {**task, "path": str(tmp_path / name)} for name, task in (theirs | others).items()}
    answers = run_spark(tmp_path, ours | write_many_rows(rowferry, tmp_path) | writes)

    for name in ours:
        assert answers[name]["rows"] == EXPECTED, name
        assert answers[name]["types"] == HIVE_TYPES | ({"ts": "timestamp_ntz"} if name == "own-parquet" else {}), name
    for where in ["true", *FILTERS]:
        right = answers[f"many.parquet {where}"]["rows"]
        assert right and answers[f"many-parquet {where}"]["rows"] == right, where
        assert answers[f"many-orc {where}"]["rows"] == right, where
    for name, task in theirs.items():
        assert read_as_text(rowferry, name, task["format"]) == EXPECTED, name
    for name, task in others.items():
        nested = [{"m": {"k": [1, None]}, "s": {"a": [{"b": "x"}]}, "t": "2024-03-10 02:30:00.5"}]
        assert read_rows(rowferry, name, task["format"]) == (nested if "nested" in name else answers[name]["rows"]), (
            name
        )


def test_spark_reads_the_partitions_and_the_instants_of_a_copy(rowferry, mariadb, tmp_path):
    cities = [None, "杭州", "a/b=c", "50%", "x y+z", "#:?"]
    mariadb.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP(6) NULL, dt DATE, city VARCHAR(9)) CHARSET utf8mb4"
    )
    mariadb.insert("t", [(n, "2024-01-02 03:04:05.5", "2024-01-31", city) for n, city in enumerate(cities)])
    tasks = {form: {"format": form, "path": str(rowferry.folder / form / "t")} for form in ["parquet", "orc"]}
    for form in tasks:
        copy(rowferry, mariadb, f"{form}/@table/", "--format", form, "--partition-by", "dt,city")
    wanted = [
        {"id": str(n), "at": "2024-01-02 03:04:05.5", "dt": "2024-01-31", "city": city} for n, city in enumerate(cities)
    ]
    for answer in run_spark(tmp_path, tasks).values():
        assert sorted(answer["rows"], key=lambda row: row["id"]) == wanted
