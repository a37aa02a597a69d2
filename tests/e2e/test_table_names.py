"""`@table` and patterns mean what they seem to, or are refused."""

import re

import pytest

from harness import job, step
from harness.files import file_writer
from streams.changes import from_file, ogg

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
        ("suffix", file_writer(suffix=".@table")),
        ("suffix", step("s3writer", object="out/part.@table", **BUCKET)),
        ("tableName", step("hudiwriter", **{**HUDI, "tableName": "@table"})),
    ],
    ids=lambda value: value if isinstance(value, str) else value["name"],
)
def test_the_table_mark_is_refused_where_it_is_not_replaced(rowferry, shop, key, writer):
    refusal = rowferry.command("check", rowferry.write_job(job(shop.reader("*"), writer)), expect=2).stdout
    assert f"writer.parameter.{key}: " in refusal and "@table" in refusal


@pytest.mark.parametrize(
    ("writer", "pattern"),
    [
        (file_writer(path="out/@table"), "out/{0}/*__*"),
        (file_writer(path="out/@table/raw", fileName="ods_@table", suffix=".@table"), "out/{0}/raw/ods_{0}__*.{0}"),
        (file_writer(fileName="@table_@table"), "out/{0}_{0}__*"),
        (step("streamwriter", path="out/@table", fileName="@table.txt", fieldDelimiter=","), "out/{0}/{0}.txt"),
    ],
)
def test_each_table_gets_files_of_its_own(rowferry, shop, writer, pattern):
    for _ in range(2):
        rowferry.run(job(shop.reader("*"), writer))
    for table, line in [("order_1", "1,5\n"), ("users", "1,Ann\n")]:
        assert [path.read_text() for path in rowferry.folder.glob(pattern.format(table))] == [line]


def test_a_name_cannot_lead_out_of_the_folder(rowferry, sqlite):
    sqlite.execute('CREATE TABLE ".." (id INT)', 'CREATE TABLE "a/../../b" (id INT)')
    rowferry.command("copy", f"sqlite:{sqlite.path}", "lake/@table/")
    assert sorted(path.name for path in (rowferry.folder / "lake").iterdir()) == ["_.", "a_.._.._b"]


def test_each_table_gets_a_topic_of_its_own(rowferry, shop, kafka):
    first = kafka.topic()
    writer = first.writer(noTopicCreate=True, writeType="object")
    writer["parameter"]["topic"] = f"{first.name}.@table"
    shop.execute('CREATE TABLE "no topic" (id INT)')
    result = rowferry.run(job(shop.reader("*"), writer, keepGoing=True), expect=1)
    assert [table["source"] for table in result.report["tables"] if "error" in table] == ["no topic"]
    for table, column, line in [("order_1", "total", "1\t5"), ("users", "name", "1\tAnn")]:
        reader = first.reader(column=["id", column])
        reader["parameter"]["topic"] = f"{first.name}.{table}"
        assert rowferry.run(job(reader, step("streamwriter"))).lines == [line]


def test_each_table_gets_a_script_of_its_own(rowferry):
    messages = [ogg("I", name, {"id": number}) for number, name in enumerate("ABAAB")]
    writer = step("sqlfilewriter", path="out/@table", fileName="changes")
    rowferry.run(job(from_file(rowferry.folder, messages), writer))
    for table, numbers in [("A", "023"), ("B", "14")]:
        (script,) = (rowferry.folder / "out" / table).iterdir()
        text = script.read_text()
        assert re.findall(r"INSERT INTO `(\w)` SET `id` = '?(\d)", text) == [(table, number) for number in numbers]
        assert text.startswith("SET NAMES") and text.endswith("COMMIT;\n")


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
