"""What the job changes on the way is a difference, unless --rounded accepts it."""

import pytest

from harness import job, step

from .support import DIFFERENT, address, differences, findings, verify


def changes(result):
    return {change["column"]: change["count"] for table in result.report["tables"] for change in table["changes"]}


@pytest.mark.parametrize("kind", ["mariadb", "mysql8", "postgresql"])
def test_a_rounded_value_is_different(rowferry, open_database, kind):
    source, target = open_database(kind), open_database(kind)
    moment = "TIMESTAMP" if kind == "postgresql" else "DATETIME"
    source.execute(f"CREATE TABLE t (id INT PRIMARY KEY, n DECIMAL(10,4), paid {moment}(6), c VARCHAR(5))")
    source.insert(
        "t",
        [
            (1, "19.4999", "2024-01-01 00:00:00", "a"),
            (2, "19", "2024-01-01 23:59:59.6", "a"),
            (3, "19", "2024-01-01 00:00:00", "a "),
            (4, "19.0000", "2024-01-01 00:00:00.000", "a"),
        ],
    )
    target.execute(f"CREATE TABLE t (id INT PRIMARY KEY, n DECIMAL(10,0), paid {moment}(0), c CHAR(5))")
    document = job(source.reader("t"), target.writer("t"))
    rowferry.run(document)
    for what in (document, (address(source), address(target))):
        found = differences(verify(rowferry, what, expect=DIFFERENT))
        assert [(kind, key["id"], list(columns)) for kind, key, columns in found] == [
            ("different", 1, ["n"]),
            ("different", 2, ["paid"]),
            ("different", 3, ["c"]),
        ]
        accepted = verify(rowferry, what, "--rounded")
        assert changes(accepted) == {"n": 1, "paid": 1, "c": 1}
        assert "1 value of n was rounded to the column's scale" in accepted.stdout
    target.execute("UPDATE t SET n = 20 WHERE id = 1")
    assert findings(verify(rowferry, document, "--rounded", expect=DIFFERENT)) == {"different": 1}
    again = verify(rowferry, document, "--rounded", "--temp-limit", "0", expect=DIFFERENT)
    assert changes(again) == {"n": 1, "paid": 1, "c": 1}


@pytest.mark.parametrize("rule", [None, "convertToNull", "round"])
@pytest.mark.parametrize("into", ["table", "text", "parquet"])
def test_a_zero_date_that_did_not_arrive_is_different(rowferry, mariadb, postgresql, rule, into):
    mariadb.execute("CREATE TABLE t (id INT PRIMARY KEY, d DATE)", "INSERT INTO t VALUES (1, '0000-00-00'), (2, NULL)")
    postgresql.execute("CREATE TABLE t (id INT PRIMARY KEY, d DATE)")
    reader = mariadb.reader("t", url=mariadb.url_with(zeroDateTimeBehavior=rule) if rule else mariadb.url)
    files = step("txtfilewriter", path="out", fileName="t", writeMode="truncate", fileFormat=into)
    document = job(reader, postgresql.writer("t") if into == "table" else files)
    assert [change["column"] for change in rowferry.run(document).report["changes"]] == ["d"]
    verify(rowferry, document, expect=DIFFERENT)
    assert changes(verify(rowferry, document, "--rounded")) == {"d": 1}


def test_empty_text_and_zero_bytes(rowferry, sqlite, postgresql):
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, n TEXT, s TEXT)")
    sqlite.insert("t", [(1, "", "a"), (2, "5", "a\0b"), (3, None, "a")])
    postgresql.execute("CREATE TABLE t (id INT PRIMARY KEY, n INT, s TEXT)")
    document = job(sqlite.reader("t"), postgresql.writer("t", stripZeroBytes=True))
    rowferry.run(document)
    assert findings(verify(rowferry, document, expect=DIFFERENT)) == {"different": 2}
    assert changes(verify(rowferry, document, "--rounded")) == {"n": 1, "s": 1}


def test_what_a_file_format_loses_is_counted_against_it(rowferry, postgresql):
    postgresql.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, paid TIMESTAMP, s TEXT)",
        "INSERT INTO t VALUES (1, '2024-01-01 10:30:00', 'x'), (2, '2024-01-02', 'null')",
    )
    writer = step("txtfilewriter", path="out", fileName="t", writeMode="truncate", dateFormat="yyyy-MM-dd")
    document = job(postgresql.reader("t"), writer)
    rowferry.run(document)
    result = verify(rowferry, document, expect=DIFFERENT)
    assert changes(result) == {"paid": 1, "s": 1} and "--rounded accepts that" in result.stdout
    assert changes(verify(rowferry, document, "--rounded")) == {"paid": 1, "s": 1}
    assert changes(verify(rowferry, document, "--ignore", "paid,s")) == {}


def test_text_that_the_reader_trims_is_counted_against_it(rowferry, sqlite, tmp_path):
    (tmp_path / "in.csv").write_text("1,  a  \n2,b\n")
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, s TEXT)")
    document = job(step("txtfilereader", path="in.csv", column=["*"]), sqlite.writer("t"))
    rowferry.run(document)
    assert sum(changes(verify(rowferry, document, expect=DIFFERENT)).values()) == 1
    verify(rowferry, document, "--rounded")
    verify(rowferry, document, "--ignore", "s")


def test_a_transformer_s_own_rounding_is_no_difference(rowferry, sqlite):
    sqlite.execute("CREATE TABLE s (n TEXT)", "INSERT INTO s VALUES ('1.00')", "CREATE TABLE t (n TEXT)")
    document = job(
        sqlite.reader("s"), sqlite.writer("t"), transformers=[step("dx_map", columnIndex=0, paras=["/", "3"])]
    )
    assert rowferry.run(document).report["changes"]
    verify(rowferry, document)


def test_an_empty_field_of_a_copied_file_is_null(rowferry, postgresql, tmp_path):
    (tmp_path / "t.csv").write_text("id,n,s\n1,,x\n2,5,\n")
    postgresql.execute("CREATE TABLE t (id INT PRIMARY KEY, n INT, s TEXT)")
    rowferry.command("copy", "t.csv", address(postgresql))
    verify(rowferry, ("t.csv", address(postgresql)))
