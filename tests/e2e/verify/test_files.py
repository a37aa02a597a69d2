"""Every format is read back, on every store."""

import json

import pytest

from conformance.limits import LIMITS
from conformance.test_round_trips import fill
from harness import job
from harness.files import file_reader, file_writer, output_files
from hudi.support import Table
from storage.conftest import on, place, storage_servers  # noqa: F401

from .support import DIFFERENT, changed, differences, findings, orders, verify

FORMATS = ("csv", "text", "jsonl", "parquet", "orc")


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    "database",
    ["postgresql", *(pytest.param(kind, marks=pytest.mark.long) for kind in ("mariadb", "mysql8", "sqlite"))],
    indirect=True,
)
def test_every_type_is_the_same_as_its_copy_in_a_file(rowferry, database, form):
    fill(database, LIMITS[database.kind])
    options = {"byteEncoding": "base64", "onDelimiter": "escape"} if form in ("csv", "text") else {}
    document = job(database.reader("s"), file_writer(fileFormat=form, **options))
    copy = rowferry.run(document, expect=None)
    result = verify(rowferry, document, expect=None)
    assert result.report["targetRows"] == copy.report["written"] > 0
    assert sum(findings(result).values()) == copy.report["rejected"]


@pytest.mark.parametrize(
    "options",
    [
        *({"fileFormat": form} for form in FORMATS),
        {"fileFormat": "csv", "encoding": "GBK", "header": ["a", "b", "c", "d"], "compress": "gzip"},
        {"fileFormat": "csv", "encoding": "UTF-16", "lineDelimiter": "\r\n", "dateFormat": "dd/MM/yyyy"},
        {"fileFormat": "text", "fieldDelimiter": " ", "onDelimiter": "replace", "delimiterReplacement": "_"},
        {"fileFormat": "csv", "lineDelimiter": "|\n", "csvWriterConfig": {"forceQualifier": True}, "compress": "zip"},
    ],
    ids=lambda options: "-".join(map(str, options)) + options["fileFormat"],
)
def test_a_change_since_the_files_were_written_is_named(rowferry, sqlite, options):
    orders(sqlite)
    document = job(sqlite.reader("orders"), file_writer(writeMode="nonConflict", **options))
    assert findings(verify(rowferry, document, expect=DIFFERENT)) == {"missing": 300}
    assert not (rowferry.folder / "out").exists()
    rowferry.run(document)
    (rowferry.folder / "out" / "other__file").write_text("not ours")
    verify(rowferry, document, *(["--rounded"] if "delimiterReplacement" in options else []))
    sqlite.execute("UPDATE orders SET amount = 7.51 WHERE id = 7", "DELETE FROM orders WHERE id = 9")
    result = verify(rowferry, document, expect=DIFFERENT)
    assert [(kind, str(*key.values())) for kind, key, _ in differences(result)] == [("different", "7"), ("extra", "9")]
    assert list(result.report["tables"][0]["columns"].values()) == [1]


def test_damage_to_a_file_is_named(rowferry, postgresql):
    orders(postgresql)
    document = job(postgresql.reader("orders"), file_writer())
    rowferry.run(document)
    [path] = output_files(rowferry)
    text = path.read_bytes().replace(b",1.50,", b",1.5,").replace(b",2.50,", b",2.49,").replace(b"name 3,", b"\xff,")
    path.write_bytes(text.replace(b".000004\n", b".000004,more\n"))
    result = verify(rowferry, document, expect=DIFFERENT)
    assert findings(result) == {"different": 2, "missing": 1, "targetRejected": 1}
    assert differences(result)[:2] == [
        ("different", {"id": 2}, {"amount": changed(2.5, 2.49)}),
        ("different", {"id": 4}, {"(fields)": changed(None, "5 fields, 4:more")}),
    ]
    assert "line 3" in result.stderr


def test_a_line_that_the_reader_rejects_is_a_difference(rowferry, sqlite):
    (rowferry.folder / "in.csv").write_text("1\nx\n")
    sqlite.execute("CREATE TABLE t (n INT)")
    document = job(file_reader("in.csv", "long"), sqlite.writer("t"), errorLimit={"record": 1})
    rowferry.run(document)
    result = verify(rowferry, document, expect=DIFFERENT)
    assert findings(result) == {"sourceRejected": 1}
    assert "in.csv line 2" in result.stderr


def check_store(rowferry, sqlite, store, form, **options):
    orders(sqlite)
    document = job(sqlite.reader("orders", splitPk="id"), store.writer(fileType=form, **options), channels=2)
    rowferry.run(document)
    names = store.names("out")
    assert verify(rowferry, document).report["targetRows"] == 300
    sqlite.execute("UPDATE orders SET name = 'other' WHERE id = 7")
    [(kind, key, columns)] = differences(verify(rowferry, document, expect=DIFFERENT))
    assert (kind, json.dumps(key["id"]).strip('"'), columns) == ("different", "7", {"name": changed("other", "name 7")})
    assert store.names("out") == names


@on("s3", "sftp", "ftp")
def test_stores_are_read_back(rowferry, sqlite, place):  # noqa: F811
    check_store(rowferry, sqlite, place, "csv")


@pytest.mark.long
@on("hdfs", "s3", "sftp", "ftp", "ftps")
@pytest.mark.parametrize("form", FORMATS)
def test_every_format_on_every_store_is_read_back(rowferry, sqlite, place, form):  # noqa: F811
    check_store(rowferry, sqlite, place, form, compress="snappy")


@pytest.mark.parametrize("form", ["text", "parquet", "orc"])
def test_hive_types_are_compared_as_they_were_stored(rowferry, sqlite, form):
    orders(sqlite)
    types = {"id": "int", "name": "char(12)", "amount": "decimal(5,0)", "paid": "timestamp"}
    where = {"defaultFS": "file:///", "path": str(rowferry.folder / "out"), "fileName": "t", "writeMode": "overwrite"}
    columns = [{"name": name, "type": kind} for name, kind in types.items()]
    writer = {"name": "hdfswriter", "parameter": {**where, "fileType": form, "column": columns}}
    document = job(sqlite.reader("orders"), writer)
    rowferry.run(document)
    (rowferry.folder / "out" / "_SUCCESS").write_text("done")
    verify(rowferry, document, "--rounded")
    sqlite.execute("UPDATE orders SET paid = '2024-01-02 03:04:05.000008' WHERE id = 7")
    assert verify(rowferry, document, "--rounded", expect=DIFFERENT).report["tables"][0]["columns"] == {"paid": 1}


@pytest.mark.parametrize("kind", ["cow", "mor"])
def test_a_hudi_table_is_read_back_by_its_key(rowferry, sqlite, kind):
    orders(sqlite)
    writer = Table(rowferry, kind, partitionFields=None, column=None).writer()
    document = job(sqlite.reader("orders"), writer)
    assert verify(rowferry, document, expect=DIFFERENT).report["tables"][0]["lacks"] == "the table"
    rowferry.run(document)
    sqlite.execute("UPDATE orders SET name = 'other' WHERE id = 7")
    assert differences(verify(rowferry, document, expect=DIFFERENT)) == [
        ("different", {"id": 7}, {"name": changed("other", "name 7")})
    ]
    rowferry.run(document)
    sqlite.execute("DELETE FROM orders WHERE id = 9")
    assert differences(verify(rowferry, document, expect=DIFFERENT)) == [("extra", {"id": 9}, 1)]
