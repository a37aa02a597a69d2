"""The types that Parquet and ORC files get from their source or from the job."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import REPOSITORY, job
from harness.files import copy_file, file_reader, output_bytes, output_files
from harness.tables import load_output, plain_rows, read_rows, table_reader, table_writer

MYSQL_TABLE = """CREATE TABLE t (i TINYINT, u INT UNSIGNED, big BIGINT UNSIGNED, m DECIMAL(20,2), w DECIMAL(65,30),
    f FLOAT, s VARCHAR(8) CHARSET utf8mb4, b VARBINARY(4), bits BIT(3), d DATE, ts DATETIME(6), at TIMESTAMP(3) NULL,
    span TIME(6), e ENUM('x', 'y'))"""
MYSQL_ROWS = """INSERT INTO t VALUES (-128, 4294967295, 18446744073709551615, 123456789012345678.91, 1e-30,
    0.1, '😀', 0xFF00, b'101', '1000-01-01', '2024-03-10 02:30:00.000007', '2024-01-01 08:00:00.5',
    '-100:00:01.5', 'y'),
    (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""
POSTGRESQL_TABLE = "CREATE TABLE t (b boolean, n numeric, u uuid, j jsonb, a text[], c time, ts timestamptz, d date)"
POSTGRESQL_ROWS = """INSERT INTO t VALUES (true, 'NaN', gen_random_uuid(), '{"n": 9007199254740993}', '{"x,y",NULL,""}',
    '10:00:00.000007', '2024-11-03 06:30:00+00', '0044-03-15 BC'),
    (false, 1e-40, NULL, 'null', NULL, NULL, NULL, NULL)"""


@pytest.fixture(params=["parquet", "orc"])
def form(request):
    return request.param


def columns(**types):
    return [{"name": name, "type": kind} for name, kind in types.items()]


def convert(rowferry, content, form, *types, expect=0, **writer):
    return copy_file(rowferry, content, *types, expect=expect, writer={"fileFormat": form, **writer}, nullFormat="\\N")


def test_mysql_keeps_its_names_types_and_values(rowferry, mariadb, form):
    target = mariadb.another()
    mariadb.execute(MYSQL_TABLE, MYSQL_ROWS)
    target.execute(MYSQL_TABLE)
    rowferry.run(job(mariadb.reader("t"), table_writer(form, exact=True)))
    table, orc = load_output(rowferry, form), form == "orc"
    assert {field.name: str(field.type) for field in table.schema} == {
        "i": "int8",
        "u": "int64",
        "big": "decimal128(20, 0)" if orc else "uint64",
        "m": "decimal128(20, 2)",
        "w": "string" if orc else "decimal256(65, 30)",
        "f": "float",
        "b": "binary",
        "d": "date32[day]",
        "ts": "timestamp[ns]" if orc else "timestamp[us]",
        "at": "timestamp[ns, tz=UTC]" if orc else "timestamp[us, tz=UTC]",
        **dict.fromkeys(["s", "bits", "span", "e"], "string"),
    }
    row = plain_rows(table)[0]
    assert (row["m"], Decimal(row["w"]), row["big"]) == (Decimal("123456789012345678.91"), Decimal("1e-30"), 2**64 - 1)
    assert (row["d"], row["ts"], row["at"]) == (
        "1000-01-01",
        "2024-03-10 02:30:00.000007",
        "2024-01-01 00:00:00.5+00:00",
    )
    rowferry.run(job(table_reader("out", form), target.writer("t", exact=True)))
    assert target.query("SELECT * FROM t") == mariadb.query("SELECT * FROM t")


def test_postgresql_comes_back_as_it_was(rowferry, postgresql, form):
    target = postgresql.another()
    postgresql.execute(POSTGRESQL_TABLE, POSTGRESQL_ROWS)
    target.execute(POSTGRESQL_TABLE)
    rowferry.run(job(postgresql.reader("t"), table_writer(form, exact=True)))
    assert load_output(rowferry, form)["n"].to_pylist() == ["NaN", "0." + "0" * 39 + "1"]
    rowferry.run(job(table_reader("out", form), target.writer("t", exact=True)))
    assert target.query("SELECT t::text FROM t") == postgresql.query("SELECT t::text FROM t")


def test_a_zero_date_is_a_counted_null(rowferry, form):
    result = convert(rowferry, "0000-00-00\n", form, "date")
    assert load_output(rowferry, form).to_pylist() == [{"c0": None}]
    assert "zero or impossible dates, written as NULL" in result.stderr


def test_text_columns_take_their_types_and_the_headers_names(rowferry, form):
    convert(rowferry, "1,2.5,true,x\n", form, "long", "double", "boolean", "string", header=list("abcd"))
    table = load_output(rowferry, form)
    assert table.schema.types == [pa.int64(), pa.float64(), pa.bool_(), pa.string()]
    assert table.to_pylist() == [{"a": 1, "b": 2.5, "c": True, "d": "x"}]


def test_hive_types_are_enforced(rowferry, form):
    listed = columns(n="TINYINT", m="decimal(5, 2)", v="varchar(2)", d="date", ts="timestamp")
    good = "127,1.005,杭州,2024-02-29,1582-10-10 01:02:03"
    bad = [
        "128,1,a,\\N,\\N",
        "1,1000,a,\\N,\\N",
        "1,NaN,a,\\N,\\N",
        "1,1,abc,\\N,\\N",
        "1,1,a,2024-01-01 10:00:00,\\N",
        "1,1",
    ]
    result = convert(rowferry, "\n".join([good, *bad]), form, expect=3, column=listed)
    assert result.counts == {"read": 7, "written": 1, "rejected": 6}
    assert "rounded to the column's scale" in result.stderr
    [row] = read_rows(rowferry, output_files(rowferry)[0], form)
    assert row == {"n": 127, "m": Decimal("1.01"), "v": "杭州", "d": "2024-02-29", "ts": "1582-10-10 01:02:03"}
    assert convert(rowferry, good, form, expect=3, column=listed, exact=True).counts == {"read": 1, "rejected": 1}


def test_hive_types_apply_to_text_files_too(rowferry):
    convert(rowferry, "+01,1.50\n1.5,2\n", "csv", expect=3, column=columns(a="int", b="double"))
    assert output_bytes(rowferry) == b"1,1.5\n"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"column": columns(a="int")}, "the reader gives 2 columns, but the writer takes 1"),
        ({"column": columns(a="int", b="array<int>")}, 'column[1].type: "array<int>" is not one of'),
        ({"column": columns(a="int", b="decimal(2,3)")}, "decimal(2,3)"),
        ({"header": ["a", "a"]}, 'both called "a"'),
        ({"header": ["a"]}, "header: it has 1 names"),
        ({"compress": "bzip2"}, 'compress: "bzip2" is not one of snappy'),
    ],
)
def test_mistakes_are_found_before_anything_is_written(rowferry, form, parameters, message):
    assert message in convert(rowferry, "1,2\n", form, expect=2, **parameters).stderr
    assert not (rowferry.folder / "out").exists()


def test_no_rows_still_give_a_valid_file(rowferry, form):
    convert(rowferry, "", form, column=columns(a="int", b="string"))
    assert load_output(rowferry, form).equals(pa.table({"a": pa.array([], pa.int32()), "b": pa.array([], pa.string())}))
    convert(rowferry, "", form)
    assert load_output(rowferry, form).num_rows == len(read_rows(rowferry, "out", form)) == 0


def test_orc_rejects_the_second_that_it_cannot_hold(rowferry):
    times = ["1969-12-31 23:59:58.5", "1969-12-31 23:59:59.5", "1969-12-31 23:59:59.0005", "1970-01-01 00:00:00.5"]
    result = convert(rowferry, "\n".join(times), "orc", "date", expect=3)
    assert [row["c0"] for row in plain_rows(load_output(rowferry, "orc"))] == times[:1] + times[2:]
    assert "ORC cannot hold" in result.rejects[0]["reason"]


MESSAGE = """message hive_schema {
  required int32 id (UINT_16);
  optional int96 at;
  optional fixed_len_byte_array(9) m (DECIMAL(10,2));
  optional int64 ms (TIMESTAMP(MILLIS,false));
  optional fixed_len_byte_array(16) u (UUID);
}"""


@pytest.mark.parametrize(
    ("wall_clock", "stored"), [(False, "2024-01-01 00:00:00.000000001"), (True, "2024-01-01 08:00:00.000000001")]
)
def test_a_parquet_schema_is_followed(rowferry, wall_clock, stored):
    name, at = "00000000-0000-0000-0000-0000000000ff", "2024-01-01 08:00:00.000000001"
    content = f"65535,{at},-1.5,2024-01-01 08:00:00.25,{name}\n\\N,\\N,\\N,\\N,\\N\n"
    result = convert(rowferry, content, "parquet", expect=3, parquetSchema=MESSAGE, parquetUtcTimestamp=wall_clock)
    assert "NOT NULL" in result.rejects[0]["reason"]
    file = pq.ParquetFile(output_files(rowferry)[0])
    assert "hive_schema" in str(file.schema)
    assert [(c.physical_type, c.length) for c in file.schema][1:3] == [("INT96", 0), ("FIXED_LEN_BYTE_ARRAY", 9)]
    assert file.metadata.created_by.startswith("parquet-mr") != wall_clock
    row = {"id": 65535, "at": stored, "m": Decimal("-1.50"), "ms": "2024-01-01 08:00:00.25", "u": name}
    assert plain_rows(file.read()) == [row]
    assert read_rows(rowferry, "out", "parquet") == [{**row, "at": at}]


def test_a_parquet_schema_that_is_not_understood_is_refused(rowferry, tmp_path):
    (tmp_path / "in.csv").write_text("1\n")
    for message, error in [
        ("message m { optional int33 a; }", '"int33" at character 22'),
        ("message m { repeated int32 a; }", "nested"),
    ]:
        assert (
            error in rowferry.run(job(file_reader(), table_writer("parquet", parquetSchema=message)), expect=2).stderr
        )


def test_the_examples_run(rowferry):
    examples = REPOSITORY / "examples"
    rowferry.run(examples / "csv-to-parquet.json", f"-Dcsv={examples / 'orders.csv'}", "-Dfolder=orders")
    rowferry.run(examples / "parquet-to-jsonl.json", "-Dsource=orders", "-Dfolder=out")
    assert output_bytes(rowferry).startswith(b'{"id":1,"amount":19.90,"placed_at":"2025-03-01 09:15:00"}\n')
