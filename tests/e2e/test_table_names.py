"""`@table` and patterns mean what they seem to, or are refused."""

import pytest

from harness import job, step
from harness.files import file_writer

HUDI = {"tableName": "t", "tablePath": "lake", "tableType": "cow", "writeOption": "upsert", "primaryKey": "id"}
BUCKET = {"endpoint": "http://127.0.0.1:9", "bucket": "b", "accessId": "a", "accessKey": "k", "writeMode": "truncate"}


@pytest.fixture
def shop(sqlite):
    sqlite.execute(
        "CREATE TABLE order_1 (id INT PRIMARY KEY, total INT)",
        "CREATE TABLE users (id INT PRIMARY KEY, name TEXT)",
        "INSERT INTO order_1 VALUES (1, 5)",
        "INSERT INTO users VALUES (1, 'Ann')",
    )
    return sqlite


@pytest.mark.parametrize(
    ("key", "writer"),
    [
        ("path", file_writer(path="out/@table")),
        ("suffix", file_writer(suffix=".@table")),
        ("fileName", file_writer(fileName="@table_@table")),
        ("fileName", step("streamwriter", path="out", fileName="@table")),
        ("object", step("s3writer", object="out/@table/part", **BUCKET)),
        ("tablePath", step("hudiwriter", **{**HUDI, "tablePath": "out/@table"})),
        ("tableName", step("hudiwriter", **{**HUDI, "tableName": "@table"})),
        ("topic", step("kafkawriter", bootstrapServers="127.0.0.1:9", topic="@table")),
    ],
    ids=lambda value: value if isinstance(value, str) else value["name"],
)
def test_the_table_mark_is_refused_where_it_is_not_replaced(rowferry, shop, key, writer):
    refusal = rowferry.command("check", rowferry.write_job(job(shop.reader("*"), writer)), expect=2).stdout
    assert f"writer.parameter.{key}: " in refusal and "@table" in refusal


def test_copy_makes_no_folder_called_after_the_mark(rowferry, shop):
    assert "@table" in rowferry.command("copy", shop.url.removeprefix("jdbc:"), "out/@table/", expect=2).stderr
    assert not (rowferry.folder / "out").exists()


def test_unlike_tables_are_not_merged_by_key_in_hudi(rowferry, shop):
    refusal = rowferry.run(job(shop.reader("*"), step("hudiwriter", **HUDI)), expect=2).stderr
    assert "order_1 and users have different columns" in refusal and not (rowferry.folder / "lake").exists()


@pytest.mark.parametrize("flag", ["--table", "--exclude"])
def test_a_regular_expression_is_not_taken_for_wildcards(rowferry, shop, flag):
    (rowferry.folder / "in").mkdir()
    (rowferry.folder / "in/order_1.csv").write_text("id\n1\n")
    for source in (shop.url.removeprefix("jdbc:"), "in"):
        refusal = rowferry.command("copy", source, "out/", flag, "order_.*", expect=2).stderr
        assert "write order_*. If the dot is meant, write order_*.*" in refusal
