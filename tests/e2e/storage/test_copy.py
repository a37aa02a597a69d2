"""`rowferry copy` to and from each store."""

import os
from urllib.parse import urlencode

from copying.support import copy, make, numbered, rows, tables
from local_servers import PASSWORD

from .conftest import on
from .places import FtpPlace


def address(place, name):
    login = {key: value[0] if isinstance(value, list) else value for key, value in place.login.items()}
    if "defaultFS" in login:
        root = login.pop("defaultFS")
    elif "bucket" in login:
        root = f"s3://{login.pop('bucket')}/"
    else:
        user = login.pop("username") + (f":{login.pop('password')}" if "password" in login else "")
        root = f"{login.pop('protocol')}://{user}@{login.pop('host')}:{login.pop('port')}"
    return f"{root}{place.path(name)}?{urlencode(login)}"


@on("s3", "sftp", "ftps", "hdfs")
def test_a_database_goes_to_a_store_and_back(rowferry, place, sqlite):
    make(sqlite, "a", numbered(2))
    make(sqlite, "b", [])
    copy(rowferry, sqlite, address(place, "out/"), "--format", "parquet")
    copy(rowferry, sqlite, address(place, "out/c.csv"), "--table", "a")
    assert place.names() == ["a.parquet", "b.parquet", "c.csv"]
    assert "exists" in copy(rowferry, sqlite, address(place, "out/c.csv"), "--table", "b", expect=1).stderr
    assert place.get("out/c.csv") == b"id,v\n1,v1\n2,v2\n"
    sqlite.execute("DELETE FROM a WHERE id = 2")
    copy(rowferry, sqlite, address(place, "out/"), "--format", "parquet", "--mode", "replace")
    back = sqlite.another()
    copy(rowferry, address(place, "out"), back)
    assert {name: rows(back, name) for name in tables(back)} == {"a": numbered(1), "b": [], "c": numbered(2)}
    assert PASSWORD not in copy(rowferry, address(place, "out"), back, "--print-job").output


@on("s3", "sftp", "ftp", "hdfs")
def test_a_database_goes_into_partitions_on_a_store(rowferry, place, sqlite):
    make(sqlite, "a", [(1, "x"), (2, "y/%é"), (3, None)])
    sqlite.execute("CREATE TABLE b (id INTEGER)", "INSERT INTO b VALUES (7)")
    arguments = (sqlite, address(place, "ods/@table/"), "--format", "orc", "--partition-by", "v")
    copy(rowferry, *arguments)
    sqlite.execute("DELETE FROM a WHERE id = 1")
    copy(rowferry, *arguments, "--mode", "replace")
    assert place.names("ods/b") == ["b.orc"] and not any("v=x" in name for name in place.names("ods/a"))
    rowferry.command("verify", f"sqlite:{sqlite.path}", *arguments[1:])
    back = sqlite.another()
    copy(rowferry, address(place, "ods"), back)
    assert {name: rows(back, name) for name in tables(back)} == {"a": rows(sqlite, "a"), "b": [(7,)]}


@on("s3", "hdfs")
def test_a_database_goes_into_hudi_on_a_store(rowferry, place, sqlite):
    make(sqlite, "a", numbered(2))
    make(sqlite, "b", numbered(1))
    copy(rowferry, sqlite, address(place, "ods/@table/"), "--format", "hudi", "--incremental", "id")
    sqlite.execute("UPDATE a SET v = 'new' WHERE id = 1")
    copy(rowferry, sqlite, address(place, "ods/a"), "--table", "a", "--mode", "upsert")
    rowferry.command("verify", f"sqlite:{sqlite.path}", address(place, "ods/@table/"))
    back = sqlite.another()
    copy(rowferry, address(place, "ods/a"), back)
    copy(rowferry, address(place, "ods/"), back, "--mode", "upsert")
    assert rows(back, "b") == [(1, "v1")]
    assert rows(back, "a") == [(1, "new"), (2, "v2")]


@on("ftp-gbk", "sftp")
def test_names_in_another_encoding(rowferry, place, sqlite):
    # The FTP server converts its names, and SFTP passes their bytes on.
    def stored(name):
        return name if isinstance(place, FtpPlace) else os.fsdecode(name.encode("gbk"))

    place.put(stored("入/订单.csv"), b"id,v\n1,a\n")
    copy(rowferry, address(place, "入") + "&nameEncoding=GBK", sqlite)
    assert rows(sqlite, "订单") == [(1, "a")]
    for _ in range(2):
        copy(rowferry, sqlite, address(place, "出/") + "&nameEncoding=GBK", "--mode", "replace")
    assert place.names(stored("出")) == [stored("订单.csv")]
    refusal = copy(rowferry, sqlite, address(place, "😀/") + "&nameEncoding=GBK", expect=1).stderr
    assert "a character that GBK lacks" in refusal


@on("sftp")
def test_the_names_of_folders_become_columns(rowferry, place, sqlite):
    for day in (1, 2):
        place.put(f"in/t/day={day}/part-0.csv", b"id,v\n7,a\n")
    copy(rowferry, address(place, "in"), sqlite)
    assert sorted(rows(sqlite, "t")) == [(7, "a", "1"), (7, "a", "2")]
