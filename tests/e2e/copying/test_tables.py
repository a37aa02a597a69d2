"""`rowferry tables`."""

import json

import pytest

from .support import NO_CREDENTIALS, address, copy, make, numbered


def tables(rowferry, side, *arguments, expect=0):
    return rowferry.command("tables", address(side), *arguments, env=NO_CREDENTIALS, expect=expect)


def listed(rowferry, side, *arguments):
    return {table["name"]: table for table in json.loads(tables(rowferry, side, "--json", *arguments).stdout)}


def test_a_database_lists_sizes_and_keys(rowferry, database):
    make(database, "订单", numbered(50))
    database.execute(
        "CREATE TABLE pairs (a INT NOT NULL, b INT NOT NULL, price DECIMAL(8,2) DEFAULT 4.99, PRIMARY KEY (b, a))",
        "CREATE TABLE codes (maybe INT UNIQUE, code VARCHAR(9) NOT NULL UNIQUE)",
        "CREATE TABLE heap (n INT UNIQUE)",
        "CREATE VIEW seen AS SELECT * FROM heap",
        "ANALYZE TABLE 订单" if database.dialect == "mysql" else "ANALYZE 订单",
    )
    found = listed(rowferry, database)
    assert {name: table["key"] for name, table in found.items()} == {
        "codes": ["code"],
        "heap": [],
        "pairs": ["b", "a"],
        "订单": ["id"],
    }
    assert found["订单"]["rows"] == 50 and (database.kind == "sqlite" or found["订单"]["bytes"] > 0)
    lines = tables(rowferry, database, "--exclude", "codes").lines
    assert [line.split()[0] for line in lines] == ["Table", "heap", "pairs", "订单", "3"]
    assert lines[1].endswith("(none)") and lines[2].index("b, a") == lines[3].index("id") + 2 == lines[0].index("Key")

    lines = [line.lower().split() for line in tables(rowferry, database, "PAIRS").lines]
    assert lines[0] == ["column", "type", "null", "key", "default"] and lines[1][::2] == ["a", "no"]
    assert lines[1][3] == "2" and lines[3][1][-5:] == "(8,2)" and "4.99" in lines[3][3]
    assert [column["name"] for column in listed(rowferry, database, "seen")["seen"]["columns"]] == ["n"]
    assert "pairs" in tables(rowferry, database, "pair", expect=2).stderr


def test_a_partitioned_table_counts_its_partitions(rowferry, postgresql):
    postgresql.execute(
        "CREATE SCHEMA sales",
        "CREATE TABLE sales.t (n INT, note TEXT, PRIMARY KEY (n) INCLUDE (note)) PARTITION BY HASH (n)",
        *(f"CREATE TABLE sales.t{n} PARTITION OF sales.t FOR VALUES WITH (MODULUS 2, REMAINDER {n})" for n in (0, 1)),
        "INSERT INTO sales.t SELECT generate_series(1, 70)",
        "ANALYZE",
    )
    [table] = listed(rowferry, postgresql, "--table", "sales.*").values()
    assert (table["name"], table["rows"], table["key"]) == ("sales.t", 70, ["n"]) and table["bytes"] > 0


@pytest.mark.parametrize("database", ["mariadb", "postgresql"], indirect=True)
def test_more_tables_take_no_more_statements(rowferry, database):
    counts = []
    for batch in range(2):
        database.execute(*(f"CREATE TABLE t{batch}_{n} (id INT PRIMARY KEY)" for n in range(20)))
        result = tables(rowferry, database, "--loglevel", "debug")
        counts.append(result.stderr.count("SELECT"))
    assert 0 < counts[0] == counts[1] and result.lines[-1].startswith("40 tables")


def test_a_folder_lists_its_files_and_lake_tables(rowferry, sqlite, tmp_path):
    make(sqlite, "orders", numbered(5))
    copy(rowferry, sqlite, "lake/", "--format", "parquet")
    copy(rowferry, sqlite, "lake/", "--to", "by_v", "--format", "orc", "--partition-by", "v")
    for name in ("h1", "h2"):
        copy(rowferry, sqlite, "lake/", "--format", "hudi", "--to", name)
    (tmp_path / "lake/notes.csv").write_text("day,amount\n2024-01-31,1.50\n")
    (tmp_path / "lake/delta/_delta_log").mkdir(parents=True)
    (tmp_path / "lake/delta/_delta_log/00000000000000000000.json").write_text("{}")
    (tmp_path / "lake/delta/part-0.parquet").write_bytes((tmp_path / "lake/orders.parquet").read_bytes())
    found = listed(rowferry, "lake/")
    assert {name: (table["format"], table["files"], table["key"]) for name, table in found.items()} == {
        "by_v": ("orc", 5, []),
        "h1": ("hudi", None, ["id"]),
        "h2": ("hudi", None, ["id"]),
        "notes": ("csv", 1, []),
        "orders": ("parquet", 1, []),
    }
    assert found["orders"]["bytes"] == (tmp_path / "lake/orders.parquet").stat().st_size
    assert found["h1"]["bytes"] == sum(file.stat().st_size for file in (tmp_path / "lake/h1").glob("*.parquet"))
    assert "not listed: " in tables(rowferry, "lake/").stderr
    assert [line.split()[:2] for line in tables(rowferry, "lake/", "notes").lines[1:]] == [
        ["day", "date"],
        ["amount", "decimal(15,2)"],
    ]
    for side in (["lake/", "h2"], ["lake/h2", "--columns"]):
        assert [line.split()[0] for line in tables(rowferry, *side).lines] == ["Column", "id", "v"]


def test_a_password_is_not_shown(rowferry, postgresql):
    for words in ([address(postgresql, "nobody:hunter2")], [postgresql, address(postgresql, "nobody:hunter2")]):
        result = tables(rowferry, *words, expect=None)
        assert result.status in (1, 2) and "hunter2" not in result.output
