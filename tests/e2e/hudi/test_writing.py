"""What a run does to a table. Spark's view of the same is in test_spark.py."""

import datetime
import json
import random
import statistics
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet as pq
import pytest

from harness import job, step, stream_reader
from streams.changes import from_file, ogg

from .support import COLUMNS, Table, ordered, row

KINDS = pytest.mark.parametrize("kind", ["cow", "mor"])


def base_rows(table):
    """By PyArrow, from every base file."""
    files = (pq.ParquetFile(table.folder / name) for name in table.files(r"\.parquet$"))
    return [found for file in files for found in file.read().to_pylist()]


@pytest.mark.threads
@KINDS
@pytest.mark.parametrize("design", [{}, {"orderingField": "version", "globalKey": True}])
def test_random_upserts_and_changes_equal_the_model(rowferry, kind, design):
    table, chance = Table(rowferry, kind, compactAfter=3, keepCommits=2, **design), random.Random(len(design))
    for _ in range(25):
        table.churn(chance)
        assert table.read() == table.expected
    table.assert_tidy()


def test_the_job_of_the_known_plugin_runs_and_its_keys_outlive_a_run(rowferry, sqlite):
    sqlite.execute(
        "CREATE TABLE t (a INT, b REAL, c TEXT, d DATETIME, e DATETIME)",
        "INSERT INTO t VALUES (1, 1.5, NULL, '2024-01-02 03:04:05', '2024-01-02 03:04:05.25')",
    )
    types = {"id": "int", "score": "double", "name": "string", "day": "date", "at": "datetime"}
    columns = [{"name": name, "type": kind} for name, kind in types.items()]
    table = Table(rowferry, partitionFields="day", batchSize=100, column=columns, haveKerberos=False)
    sync = job(sqlite.reader("t"), table.writer())
    rowferry.run(sync)
    result = rowferry.run(sync)
    assert table.read() == [
        {"id": 1, "score": Decimal("1.5"), "name": None, "day": "2024-01-02", "at": "2024-01-02 03:04:05.25"}
    ]
    assert "cut to their date" in result.stderr and len(table.files("^2024-01-02/.*parquet")) == 2
    rowferry.command("verify", "--rounded", rowferry.write_job(sync))
    sqlite.execute("UPDATE t SET e = '2024-01-02 03:04:05.250001'")
    assert "at" in rowferry.command("verify", rowferry.write_job(sync), expect=5).output


@KINDS
def test_a_key_is_unique_in_its_partition_unless_it_is_global(rowferry, kind):
    table = Table(rowferry, kind)
    table.write([row(1, "a")])
    table.write([row(1, "b")])
    assert table.read() == [row(1, "a"), row(1, "b")]
    table.write([row(1, "c")], globalKey=True)
    assert table.read() == [row(1, "c")]


@KINDS
def test_only_the_groups_that_change_are_written(rowferry, kind):
    table = Table(rowferry, kind)
    table.write([row(key, "abc"[key % 3]) for key in range(30)])
    before = table.files("^[abc]/")
    table.write([row(4, "b", 2)])
    [new] = table.files("^[abc]/").keys() - before
    assert new.startswith("b/") and (".log." in new) == (kind == "mor")


def test_a_rewrite_keeps_the_commit_time_of_rows_that_do_not_change(rowferry):
    table = Table(rowferry, keepCommits=1)
    for rows in [row(1), row(2)], [row(2)], [row(3)]:
        table.write(rows)
    found = table.read(column=["id", "_hoodie_commit_time", "_hoodie_record_key"])
    assert [(r["_hoodie_record_key"], r["_hoodie_commit_time"]) for r in found] == list(
        zip("123", table.commits, strict=True)
    )


@KINDS
def test_inserts_keep_duplicates_and_an_upsert_changes_them_all(rowferry, kind):
    table = Table(rowferry, kind)
    table.write([row(1), row(1)], writeOption="insert")
    table.write([row(1)], writeOption="insert")
    assert len({name[:38] for name in table.files("parquet")}) == 1
    table.write([row(1)], writeOption="bulk_insert")
    assert len({name[:38] for name in table.files("parquet")}) == 2
    table.write([row(1, version=2)])
    assert table.read() == [row(1, version=2)] * 4


def test_stale_rows_and_updates_of_no_row_count_as_skipped(rowferry):
    table = Table(rowferry, "mor", orderingField="version")
    table.write([row(1, version=5)])
    assert table.write([row(1, version=4), row(2)]).counts == {"read": 2, "written": 1, "skipped": 1}
    result = rowferry.run(table.change_job([ogg("U", "T", row(9)), ogg("I", "OTHER", row(9))]))
    assert result.counts == {"read": 2, "filtered": 1, "skipped": 1} and "1 updates found no row" in result.stderr
    assert table.read() == [row(1, version=5), row(2)]


def test_columns_that_a_job_lacks_keep_their_values(rowferry):
    table = Table(rowferry, "mor")
    table.write([row(1, note="kept")])
    table.write([{"part": "a", "ID": 1, "version": 2}, {"part": "a", "ID": 2, "version": 2}], schema=None)
    assert table.read() == [row(1, version=2, note="kept"), row(2, version=2, note=None)]


@pytest.mark.parametrize("flag", [True, 1, "true"])
def test_a_row_that_is_marked_as_deleted_deletes(rowferry, flag):
    table = Table(rowferry)
    table.write([row(1), row(2)])
    table.write([{**row(1), "_hoodie_is_deleted": flag}], schema=None)
    assert [found["id"] for found in table.read()] == [2]


def test_a_mark_that_first_comes_in_a_stream_deletes_even_with_a_change_of_key(rowferry):
    table, mark = Table(rowferry), {"_hoodie_is_deleted": True}
    messages = [ogg("U", "T", {"id": 1, **mark}), ogg("U", "T", {"id": 9, **mark}, {"id": 2})]
    sync = job(from_file(rowferry.folder, messages, unknownColumns="add"), table.writer())
    assert "only the columns of the first message" in rowferry.run(sync, expect=1).stderr
    table.write([row(1), row(2), row(3)])
    rowferry.run(sync)
    assert [found["id"] for found in table.read()] == [3]


@pytest.mark.parametrize(
    ("bad", "parameters", "column"),
    [
        (row(None), {}, "id"),
        (row(2, note=""), {"primaryKey": "note"}, "note"),
        (row(2, note="x,id:3"), {"primaryKey": "note,id"}, "note"),
        (row(2, note="__null__"), {"primaryKey": "id,note"}, "note"),
        (row(2, ".."), {}, "part"),
        (row(2, ".hoodie"), {}, "part"),
        (row(2, "p" * 256), {}, "part"),
        (row(2, version=None), {"orderingField": "version"}, "version"),
        (row(2**31), {"column": [{"name": "id", "type": "int"}, *COLUMNS[1:]]}, "id"),
    ],
)
def test_a_row_that_the_table_cannot_hold_is_rejected(rowferry, bad, parameters, column):
    table = Table(rowferry, **parameters)
    result = table.write([row(1), bad], expect=3)
    assert [reject["column"] for reject in result.rejects] == [column] and table.read() == [row(1)]


def test_keys_and_partitions_are_spelt_as_java_spells_them(rowferry):
    data = pa.table(
        {
            "d": pa.array([Decimal(0), Decimal("0.00000012"), Decimal("-1.5")], pa.decimal128(12, 8)),
            "r": [1e7, 0.001, -1.25e-5],
            "day": [datetime.date(2024, 1, 2)] * 3,
            "p": ["a/b=c", None, "杭 州"],
        }
    )
    table = Table(rowferry, primaryKey=["D", "r"], partitionFields="day, p", hiveStylePartitioning=True)
    table.write(data)
    assert {found["_hoodie_record_key"]: found["_hoodie_partition_path"] for found in base_rows(table)} == {
        "d:0E-8,r:1.0E7": "day=2024-01-02/p=a%2Fb%3Dc",
        "d:1.2E-7,r:0.001": "day=2024-01-02/p=__HIVE_DEFAULT_PARTITION__",
        "d:-1.50000000,r:-1.25E-5": "day=2024-01-02/p=杭 州",
    }


@pytest.mark.parametrize(
    ("parameters", "said"),
    [
        ({"tableType": "mor"}, "the table is cow"),
        ({"tableName": "other"}, "is called t"),
        ({"primaryKey": "note"}, "the table has id"),
        ({"partitionFields": "note"}, "the table has part"),
        ({"orderingField": "version"}, "precombine field is id"),
        ({"writeOption": "merge"}, "bulk_insert"),
        ({"writeOption": "insert", "globalKey": True}, "globalKey needs upsert"),
        ({"column": [*COLUMNS[:3], {"name": "a b", "type": "string"}]}, "cannot be the name"),
        ({"column": [*COLUMNS[:3], {"name": "ID", "type": "long"}]}, "two columns"),
        ({"column": [COLUMNS[0], {"name": "p", "type": "string"}, *COLUMNS[2:]]}, "needs part"),
    ],
)
def test_a_job_that_does_not_suit_the_table_leaves_it_untouched(rowferry, parameters, said):
    table = Table(rowferry)
    table.write([row(1)])
    before = table.files()
    assert said in table.write([row(2)], expect=2, **parameters).stderr
    assert table.files() == before


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("hoodie.table.version", "8", "hoodie.write.table.version=6"),
        ("hoodie.table.version", "4", "one write with Hudi 0.14"),
        ("hoodie.table.metadata.partitions", "files", "dropMetadataTable"),
        ("hoodie.compaction.payload.class", "com.example.Payload", "com.example.Payload"),
        ("hoodie.table.keygenerator.class", "com.example.Keys", "com.example.Keys"),
        ("hoodie.table.cdc.enabled", "true", "cdc.enabled"),
        ("hoodie.table.base.file.format", "ORC", "other than Parquet"),
        ("hoodie.datasource.write.hive_style_partitioning", "true", "spells a row's key or partition"),
    ],
)
def test_a_table_that_we_cannot_write_safely_is_refused_untouched(rowferry, key, value, said):
    table = Table(rowferry)
    table.write([row(1)])
    table.set_property(key, value)
    before = table.files()
    assert said in table.write([row(2)], expect=2).stderr
    assert table.files() == before


def test_a_dry_run_and_a_failed_run_make_no_table(rowferry):
    table = Table(rowferry)
    rowferry.run(table.job([row(1)]), "--dry-run")
    assert not table.folder.exists()
    table.write([row(1), row(None)], expect=1, setting={"errorLimit": {"record": 0}})
    assert table.files() == {}
    nameless = job(stream_reader("x"), table.writer())
    assert "have no names" in rowferry.run(nameless, expect=2).stderr


def test_a_stream_of_changes_gives_a_new_table_its_columns_and_may_add_more(rowferry):
    table = Table(rowferry, "mor", partitionFields=None)

    def apply(*messages, expect=0, **parameters):
        return rowferry.run(job(from_file(rowferry.folder, messages, **parameters), table.writer()), expect=expect)

    apply(ogg("I", "T", {"id": 1}), ogg("U", "T", {"id": 1, "a": "x"}))
    wider = ogg("U", "T", {"id": 1, "b": "y"})
    assert "has no column b" in apply(wider, expect=1).stderr
    apply(ogg("U", "T", {"id": 1, "a": "z"}), wider, unknownColumns="add")
    assert table.read() == [{"id": "1", "a": "z", "b": "y"}]


def test_a_truncate_of_one_shard_spares_the_others(rowferry):
    table = Table(rowferry, primaryKey="id,part")
    rule = {"source": "T_*", "target": "t", "columns": {"$table": "part"}}
    for messages in [ogg("I", f"T_{n}", {"id": 1}) for n in (1, 2)], [ogg("T", "T_1"), ogg("I", "T_1", {"id": 2})]:
        rowferry.run(job(from_file(rowferry.folder, messages, tables=[rule]), table.writer(column=COLUMNS)))
    assert [(found["id"], found["part"]) for found in table.read()] == [(1, "T_2"), (2, "T_1")]


@pytest.mark.threads
@KINDS
@pytest.mark.parametrize(
    ("rows", "width", "limit_mib"), [(150_000, 4000, 256), pytest.param(6_000_000, 300, 384, marks=pytest.mark.long)]
)
def test_many_rows_on_four_channels_are_one_commit_in_bounded_memory(rowferry, kind, rows, width, limit_mib):
    """Each run has more rows than fit in the memory allowed, and the first has over twice as many."""
    assert rows * width > 2 * (limit_mib << 20)
    if rowferry.sanitized:  # Its memory is not measured, and wide rows would only take time.
        width = 300

    def data(keys, version):
        ids = pa.array(keys, pa.int64())
        notes = pa.compute.binary_join_element_wise(ids.cast(pa.string()), "n" * width, "")
        return pa.table(
            {"id": ids, "part": pa.repeat("a", len(ids)), "version": pa.repeat(version, len(ids)), "note": notes}
        )

    table = Table(rowferry, kind, maxFileSizeMB=max(rows // 150_000, 2), compactAfter=2)
    for keys, version in (range(rows), 1), (range(rows // 2, rows + 10), 2):
        result = rowferry.run(table.job(data(keys, version), channels=4), measure_memory=True, timeout=600)
        assert rowferry.sanitized or result.peak_memory < limit_mib << 20
    assert len(table.instants("deltacommit" if kind == "mor" else "commit")) == 2
    assert len({name[:38] for name in table.files("parquet")}) > 2
    out = step("txtfilewriter", path="out", fileName="t", writeMode="truncate", fileFormat="parquet")
    rowferry.run(job(table.reader(column=["id", "version"]), out, channels=2))
    found = pq.read_table(rowferry.folder / "out").sort_by("id")
    assert found["id"].equals(pa.chunked_array([pa.array(range(rows + 10))]))
    assert pa.compute.sum(found["version"]).as_py() == rows // 2 + 2 * (rows // 2 + 10)


@KINDS
@pytest.mark.parametrize("runs", [70, pytest.param(500, marks=pytest.mark.long)])
def test_the_files_and_the_work_of_a_run_stay_bounded(rowferry, kind, runs):
    """The times are shown with -s, and asserted nowhere."""
    table, chance, counts, seconds = Table(rowferry, kind), random.Random(5), [], []
    for run in range(runs):
        rows = [table.random_row(chance, 3 * run + 3) for _ in range(20)]
        seconds.append(table.upsert(rows).seconds)
        counts.append(len(table.files()))
    assert table.read() == table.expected
    assert max(counts[50:]) <= max(counts[:50]) + 15 < 260
    assert len({name.split("_")[0].replace("/.", "/") for name in table.files("^[abc]/.*_.*-")}) == 3
    assert len(table.commits) <= 31
    medians = [round(statistics.median(seconds[at : at + 100]) * 1000) for at in range(0, runs, 100)]
    print(json.dumps({"kind": kind, "median ms of each 100 runs": medians, "most files": max(counts)}))


def test_rows_go_there_and_back_exactly(rowferry, mariadb):
    columns = (
        "(id BIGINT UNSIGNED PRIMARY KEY, m DECIMAL(65,30), d DATETIME(6), t TIME, b VARBINARY(4), j JSON, f FLOAT)"
    )
    back = mariadb.another()
    for database in mariadb, back:
        database.execute(f"CREATE TABLE t {columns}")
    mariadb.execute(
        f"INSERT INTO t VALUES ({2**64 - 1}, {'9' * 35}.{'1' * 30}, '1000-01-01 00:00:00.000001', '-838:59:59', "
        "x'00ff', '[1]', 0.1), (0, NULL, '1988-04-17 02:30:00', NULL, NULL, NULL, NULL)"
    )
    table = Table(rowferry, "mor", partitionFields=None)
    for _ in range(2):
        rowferry.run(job(mariadb.reader("t"), table.writer()))
    rowferry.run(job(table.reader(), back.writer("t")))
    assert ordered(back.query("SELECT * FROM t")) == ordered(mariadb.query("SELECT * FROM t"))


@KINDS
def test_a_delete_outranks_the_lesser_rows_of_its_run_in_any_order(rowferry, kind):
    def marked(key, version, deleted):
        return {**row(key, version=version), "_hoodie_is_deleted": deleted}

    table = Table(rowferry, kind, orderingField="version")
    table.write([marked(1, 1, False)], schema=None)
    late = [(1, 5, True), (1, 3, False), (2, 5, True), (2, 2, True), (2, 3, False), (3, 5, True), (3, 6, False)]
    table.write([marked(*values) for values in late], schema=None)
    assert table.read() == [marked(3, 6, False)]


@pytest.mark.parametrize(("stored", "new"), [("9", "10"), ("10", "9")])
def test_numbers_that_are_ordered_as_text_fail_the_run(rowferry, stored, new):
    table = Table(rowferry, orderingField="note")
    table.write([row(1, note=stored), row(2, note="10"), row(2, note="11")])
    assert f"note is {new} and {stored}" in table.write([row(1, note=new)], expect=1).stderr
    assert table.read() == [row(1, note=stored), row(2, note="11")]


@pytest.mark.parametrize("flags", [(), ("--resume",)])
def test_entries_that_save_progress_may_share_a_table(rowferry, sqlite, flags):
    table = Table(rowferry, partitionFields=None, writeOption="insert")
    sqlite.execute("CREATE TABLE a (id INTEGER PRIMARY KEY)", "CREATE TABLE b (id INTEGER PRIMARY KEY, more INT)")
    sync = job(sqlite.reader("a"), table.writer(), incremental={"column": "id"})
    sync["job"]["name"] = "sync"
    sync["job"]["content"].append({"reader": sqlite.reader("b"), "writer": table.writer()})
    for key in 1, 3:
        sqlite.execute(f"INSERT INTO a VALUES ({key})", f"INSERT INTO b VALUES ({key + 1}, 0)")
        rowferry.run(sync, *flags)
    assert [found["id"] for found in table.read()] == [1, 2, 3, 4]


def use_names_of_hudi_1_1(table, *dropped):
    path = table.folder / ".hoodie/hoodie.properties"
    text = path.read_text().replace("hoodie.table.precombine.field", "hoodie.table.ordering.fields")
    text = text.replace("hoodie.compaction.record.merger.strategy", "hoodie.record.merge.strategy.id")
    path.write_text("".join(line for line in text.splitlines(keepends=True) if not line.startswith(dropped)))


@pytest.mark.parametrize("dropped", [(), ("hoodie.compaction.payload.class",)])
@pytest.mark.parametrize("kind", ["cow", "mor"])
def test_the_ordering_field_is_known_by_its_newer_name(rowferry, kind, dropped):
    table = Table(rowferry, kind)
    table.write([row(1, version=5, note="newer")], orderingField="version")
    use_names_of_hudi_1_1(table, *dropped)
    assert table.write([row(1, version=4, note="older")]).counts == {"read": 1, "skipped": 1}
    assert table.read() == [row(1, version=5, note="newer")]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("hoodie.record.merge.strategy.id", "1897ef5f-18bc-4557-939c-9d6a8afd1519"),
        ("hoodie.table.ordering.fields", "version,note"),
    ],
)
def test_merging_that_the_newer_names_describe_is_refused_too(rowferry, key, value):
    table = Table(rowferry, "mor")
    table.write([row(1)])
    table.set_property(key, value)
    assert value in table.write([row(1)], expect=2).stderr


def test_rows_of_one_run_that_share_a_key_are_counted(rowferry):
    table = Table(rowferry)
    table.write([row(1)])
    [change] = table.write([row(1), row(2), row(2, note="later")]).report["changes"]
    assert (change["column"], change["count"]) == ("id", 1)
