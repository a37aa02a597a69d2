"""Finding a cluster, logging in to it, and Hive's habits."""

import gzip
import json
import subprocess

import pytest

from harness import Proxy, job, stream_reader, wait_until
from harness.files import file_reader, file_writer, output_rows
from local_servers import HOST
from storage_servers import REALM

from .conftest import on
from .support import download, failure, held_open, lines, upload

NO_PORTS = {"webhdfsPorts": []}


@on("hdfs")
def test_a_guessed_port_counts_only_for_the_right_cluster(rowferry, place):
    place.put("in.csv", b"1\n")
    server = place.server
    assert download(rowferry, place.reader("in.csv", webhdfsPorts=[server.data_port, server.http_port])) == b"1\n"
    # Nothing is ever sent to the RPC port that the job names.
    message = failure(rowferry, place.reader("in.csv", defaultFS=f"hdfs://localhost:{server.data_port}"))
    assert f"another cluster, with RPC port {server.port}" in message and '"dfs.namenode.http-address"' in message
    assert "set webhdfsUrl" in failure(rowferry, place.reader("in.csv", webhdfsPorts=[server.port]))


@on("hdfs")
def test_the_address_comes_from_the_settings(rowferry, place):
    place.put("in.csv", b"1\n")
    server = place.server
    any_host = {"port": server.http_port, "dfs.namenode.http-address": "0.0.0.0:${port}"}
    service = {"dfs.ha.namenodes.ns": "a", "dfs.namenode.rpc-address.ns.a": f"localhost:{server.port}"}
    for parameters in [
        {"hadoopConfig": any_host, **NO_PORTS},
        {"hadoopConfig": json.dumps(any_host), **NO_PORTS},
        {"hadoopConfDir": str(server.conf), **NO_PORTS},
        {"hdfsSitePath": str(server.conf / "hdfs-site.xml"), **NO_PORTS},
        {"webhdfsUrl": f"http://{HOST}:{server.http_port}/", **NO_PORTS},
        {"defaultFS": f"webhdfs://{HOST}:{server.http_port}"},
        {"defaultFS": "hdfs://ns", "hadoopConfig": service},
        {"path": f"hdfs://localhost:{server.port}{place.path('in.csv')}"},
    ]:
        reader = place.reader("in.csv", **parameters)
        assert download(rowferry, reader, env={"port": "${port}"}) == b"1\n", parameters
    environment = {"HADOOP_CONF_DIR": server.conf}
    assert download(rowferry, place.reader("in.csv", **NO_PORTS), env=environment) == b"1\n"
    other = place.reader("in.csv", defaultFS=f"hdfs://localhost:{server.data_port}", **NO_PORTS)
    assert "another cluster" in failure(rowferry, other, env=environment)
    assert "is not on" in failure(rowferry, place.reader(path="hdfs://other/in.csv"), expect=2)


@on("hdfs")
def test_users_and_permissions(rowferry, place):
    place.call("PUT", "", "MKDIRS&permission=755")
    place.call("PUT", "open", "MKDIRS&permission=777")
    upload(rowferry, place, folder="open/a", hdfsUsername="ann")
    upload(rowferry, place, folder="open/b", env={"HADOOP_USER_NAME": "bo"})
    assert [status["owner"] for status in place.statuses("open")] == ["ann", "bo"]
    message = upload(rowferry, place, folder="shut", hdfsUsername="ann", expect=1).stderr
    assert "Permission denied: user=ann" in message and "hdfsUsername" in message


@on("hdfs")
def test_a_listing_of_several_pages(rowferry, place):
    for number in range(16):
        place.put(f"in/{number:02} +.csv", b"%d\n" % number)
    assert download(rowferry, place.reader("in")) == b"".join(b"%d\n" % number for number in range(16))


@on("hdfs")
@pytest.mark.parametrize("umask", ["007", "ug=rwx,o="])
def test_hadoop_s_settings_for_new_files(rowferry, place, umask):
    upload(
        rowferry, place, hadoopConfig={"dfs.replication": 2, "dfs.blocksize": "16m", "fs.permissions.umask-mode": umask}
    )
    (file,) = place.statuses("out")
    assert (file["replication"], file["blockSize"], file["permission"]) == (2, 16 << 20, "660")
    assert place.statuses("")[0]["permission"] == "770"


@on("https")
@pytest.mark.long
def test_https(rowferry, place):
    place.login["hadoopConfig"] = {"dfs.http.policy": "HTTPS_ONLY"}
    assert "set caFile" in failure(rowferry, place.reader("out"))
    place.login["caFile"] = str(place.server.certificate)
    upload(rowferry, place, lines(12))
    reader = place.reader("out", defaultFS=f"swebhdfs://localhost:{place.http_port}", hadoopConfig=None)
    assert download(rowferry, reader) == lines(12)


@on("hdfs")
@pytest.mark.long
def test_httpfs(rowferry, place, sqlite):
    place.login["webhdfsUrl"] = f"http://{HOST}:{place.server.start_httpfs()}"
    for _ in range(2):
        upload(rowferry, place, lines(12))
    assert place.content() == lines(12) == download(rowferry, place.reader("out", splitFile=True), channels=3)
    sqlite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY)")
    writer = place.writer("ids", writeMode="append", fileType="parquet")
    document = job(sqlite.reader("t"), writer, incremental={"column": "id", "overlap": 0})
    document["job"]["name"] = "ids"
    for number in (1, 2):
        sqlite.insert("t", [(number,)])
        rowferry.run(document)
    assert download(rowferry, place.reader("ids", fileType="parquet")) == b"1\n2\n"


@on("hdfs")
@pytest.mark.long
def test_safe_mode_is_waited_out(rowferry, place):
    safe_mode = ["org.apache.hadoop.hdfs.tools.DFSAdmin", "-safemode"]
    place.server.run(place.server.java(*safe_mode, "enter"))
    try:
        process = rowferry.start(job(stream_reader(), place.writer()))
        process.wait_for_output("safe mode")
    finally:
        place.server.run(place.server.java(*safe_mode, "leave"))
    process.wait().expect(0)
    assert place.content() == b"x\n"


@on("hdfs")
def test_hadoop_reads_our_codecs_and_we_read_its(rowferry, place, tmp_path):
    content = lines(2)[: 700 * 1024]
    endings = {"GZIP": "gz", "BZIP2": "bz2", "SNAPPY": "snappy", "deflate": "deflate"}
    for codec, ending in endings.items():
        upload(rowferry, place, content, folder=codec, compress=codec, fileType="text", fieldDelimiter=",")
        (name,) = place.names(codec)
        assert name.endswith(f".{ending}")
        (tmp_path / f"ours.{ending}").write_bytes(place.get(f"{codec}/{name}"))
    (tmp_path / "Recode.java").write_text("""
        import java.io.*;
        import org.apache.hadoop.io.compress.*;
        public class Recode { public static void main(String[] endings) throws Exception {
            var codecs = new CompressionCodecFactory(new org.apache.hadoop.conf.Configuration());
            for (String ending : endings) {
                var codec = codecs.getCodec(new org.apache.hadoop.fs.Path("a." + ending));
                byte[] plain = codec.createInputStream(new FileInputStream("ours." + ending)).readAllBytes();
                try (var out = codec.createOutputStream(new FileOutputStream("theirs." + ending))) { out.write(plain); }
            }
        }}""")
    subprocess.run(place.server.java("Recode.java", *endings.values()), cwd=tmp_path, check=True)
    for ending in endings.values():
        assert download(rowferry, file_reader(f"theirs.{ending}")) == content, ending


@on("secured")
def test_kerberos(rowferry, place, tmp_path):
    kdc = place.server.kdc
    place.call("PUT", "", "MKDIRS&permission=777")
    environment = {"KRB5CCNAME": tmp_path / "no-tickets"}

    def as_user(name, keytab=None):
        login = {"haveKerberos": True, "kerberosPrincipal": f"{name}@{REALM}", "kerberosConfFilePath": str(kdc.conf)}
        return {**login, "kerberosKeytabFilePath": str(kdc.folder / f"{keytab or name}.keytab")}

    upload(rowferry, place, lines(2), folder="a", env=environment, **as_user("alice"))
    copy = job(place.reader("a", **as_user("alice")), place.writer("b", **as_user("bob")))
    rowferry.run(copy, env=environment)
    assert [status["owner"] for status in place.statuses("")] == ["alice", "bob"]
    assert place.content("b") == lines(2) and len(place.names("b")) == 1
    assert not (tmp_path / "no-tickets").exists()

    by_kinit = place.reader("a", haveKerberos=True)
    assert download(rowferry, by_kinit, env=kdc.environment) == lines(2)
    direct = {"webhdfsUrl": f"http://localhost:{place.http_port}"}
    assert "set haveKerberos" in failure(rowferry, place.reader("a"), env=environment)
    wrong = failure(rowferry, place.reader("a", **direct, **as_user("alice", "bob")), env=environment)
    assert f"alice@{REALM}" in wrong and "bob.keytab" in wrong
    absent = place.reader("a", **direct, **as_user("alice", "nobody"))
    assert "cannot read the keytab" in failure(rowferry, absent, env=environment)
    assert "nobody.keytab" in rowferry.command("check", rowferry.write_job(job(absent, file_writer()))).output


@on("hdfs")
def test_a_namenode_that_drops_connections_is_passed_over(rowferry, place):
    place.put("in.csv", b"1\n")
    dead = Proxy(place.server.http_port)
    dead.cut(after=b"GET", direction="up")
    urls = [f"http://{HOST}:{port}" for port in (dead.port, place.server.http_port)]
    try:
        assert download(rowferry, place.reader("in.csv", webhdfsUrl=urls, retryTimes=0)) == b"1\n"
        assert dead.connections == 1
    finally:
        dead.close()


@on("pair")
@pytest.mark.long
def test_fail_over(rowferry, place):
    server = place.server
    ports = [http for _, http in server.nodes.values()]
    place.login = {"defaultFS": "hdfs://ns", "hadoopConfig": server.name_service(), **NO_PORTS}
    waiting = rowferry.start(job(stream_reader(), place.writer("first")))
    waiting.wait_for_output("no NameNode is active")
    server.transition("b", "Active")
    waiting.wait().expect(0)
    place.http_port = ports[1]
    with held_open(rowferry, place.writer(), lines(12)) as process:
        wait_until(lambda: len(place.names()) == 2, "the hidden file")
        server.transition("b", "Standby")
        server.transition("a", "Active")
    process.wait().expect(0)
    place.http_port = ports[0]
    assert place.content() == lines(12) and place.content("first") == b"x\n"

    server.transition("a", "Standby")
    server.transition("b", "Active")
    server.namenodes["a"].kill()
    rpc_only = {name: value for name, value in server.name_service().items() if "http-address" not in name}
    assert download(rowferry, place.reader("out", hadoopConfig=rpc_only, webhdfsPorts=ports[1:])) == lines(12)


@on("local")
def test_globs_and_what_is_not_part_of_a_table(rowferry, place):
    names = ["dt=1/a", "dt=2/h=1/b", "dt=3/c", "dt=12/d", "x/dt=1/e", "dt=3/_own", "dt=[4]/f"]
    for name in [*names, "dt=1/_temporary/0/a", "dt=1/.a.crc", "dt=2/g._COPYING_", "dt=3/.hive-staging_1/c"]:
        place.put(f"t/{name}", name.rsplit("/")[-1].encode() + b"\n")
    place.put("t/dt=1/_SUCCESS", b"{}")
    for pattern, rows in {
        "t/dt=?": "a b _own c",
        "t/dt=[12]/*": "a b",
        "t/dt=[!1]/": "b _own c",
        "t/dt={1,12}": "a d",
        "t/*/a": "a",
        "t/*/dt=1": "e",
        "t/dt=[4]": "f",
    }.items():
        assert download(rowferry, place.reader(pattern)).decode().split() == rows.split(), pattern
    assert download(rowferry, place.reader("t/dt=3", skipHidden=True)) == b"c\n"
    assert download(rowferry, place.reader("t/dt=9", successOnNoFile=True)) == b""
    assert "not a valid pattern" in failure(rowferry, place.reader("t/{a*"), expect=2)


@on("local")
@pytest.mark.parametrize("form", ["csv", "orc", "parquet"])
def test_partition_folders_become_columns(rowferry, place, form):
    for folder in ["dt=20240131/City=a%2Fb+%3D杭州", "dt=20240201/City=__HIVE_DEFAULT_PARTITION__"]:
        upload(rowferry, place, b"1,x\n", folder=f"t/{folder}", fileType=form)
    columns = ["city", {"name": "dt", "type": "long"}]
    download(rowferry, place.reader("t", fileType=form, hivePartitionColumn=columns))
    assert output_rows(rowferry) == [["1", "x", "a/b+=杭州", "20240131"], ["1", "x", "\\N", "20240201"]]
    assert "no folder called hour=" in failure(rowferry, place.reader("t", fileType=form, hivePartitionColumn=["hour"]))


@on("local")
def test_hive_text_keeps_its_row_count(rowferry, place, sqlite):
    sqlite.execute("CREATE TABLE t (n INTEGER, s TEXT)")
    sqlite.insert("t", [(1, "a\nb"), (2, "a\x01b"), (3, "a\rb"), (4, None), (5, '"\\')])
    columns = [{"name": "n", "type": "INT"}, {"name": "s", "type": "STRING"}]

    def write(expect=0, errorLimit=None, **parameters):
        writer = place.writer(**{"fileType": "text", "nullFormat": None, "column": columns, **parameters})
        return rowferry.run(job(sqlite.reader("t"), writer, errorLimit=errorLimit or {}), expect=expect)

    assert write(errorLimit={"record": 3}).counts == {"read": 5, "written": 2, "rejected": 3}
    assert place.content() == b'4\x01\n5\x01"\\\n'
    assert write(onDelimiter="replace", nullFormat="\\N").report["changes"]
    assert place.content() == b'1\x01a b\n2\x01a b\n3\x01a b\n4\x01\\N\n5\x01"\\\n'
    write(onDelimiter="escape", fieldDelimiter="\x01", compress="GZIP")
    assert gzip.decompress(place.content()) == b'1\x01a\\nb\n2\x01a\\\x01b\n3\x01a\\rb\n4\x01\n5\x01"\\\\\n'


@on("local")
def test_quotes_never_join_rows_of_hive_text(rowferry, place):
    place.put("quoted", b'1,"a"\r\n2,"b"')
    assert download(rowferry, place.reader("quoted", fileType="text")) == b"1,a\n2,b\n"
    place.put("t", b'0,x\n1,"5\n2,inch"')
    assert "line 2: a quote opens here" in failure(rowferry, place.reader("t", fileType="text"))
    download(rowferry, place.reader("t", fileType="text", csvReaderConfig={"useTextQualifier": False}))
    assert output_rows(rowferry) == [["0", "x"], ["1", '"5'], ["2", 'inch"']]
    download(rowferry, place.reader("t", fileType="csv"))
    assert output_rows(rowferry) == [["0", "x"], ["1", "5\n2,inch"]]


@on("local")
def test_empty_lines_of_hive_text_are_not_lost_in_silence(rowferry, place):
    place.put("t", b"a\n\n\nb\n")
    run = rowferry.run(job(place.reader("t", fileType="text"), place.writer()))
    assert run.counts["read"] == 2 and "/t has empty lines" in run.stderr
    reader = place.reader("t", fileType="text", csvReaderConfig={"skipEmptyRecords": False})
    run = rowferry.run(job(reader, place.writer()))
    assert run.counts["read"] == 4 and "has empty lines" not in run.stderr


@on("local")
def test_sequence_and_rc_files_are_not_read_as_text(rowferry, place):
    for head in [b"SEQ\x06" + b"\x19org.apache.hadoop.io.Text" * 2, b"RCF\x01"]:
        place.put("t", head + b"\0\0\0\0\0\0abc\n")
        assert "a Hadoop sequence or RC file" in failure(rowferry, place.reader("t", fileType="text"))
    place.put("t", b"RCF\x01a\n")
    assert download(rowferry, place.reader("t", fileType="text", fieldDelimiter="\x01")) == b"RCF,a\n"


@on("local")
def test_escaped_hive_text_is_read_back(rowferry, place, sqlite):
    values = ["a\nb", "a\x01b", '""', "\\N", "", None, " a\r"]
    target = sqlite.another()
    for database in (sqlite, target):
        database.execute("CREATE TABLE t (n INTEGER, s TEXT)")
    sqlite.insert("t", list(enumerate(values)))
    hive = {"fileType": "text", "fieldDelimiter": "\x01", "nullFormat": "\\N"}
    rowferry.run(job(sqlite.reader("t"), place.writer(onDelimiter="escape", **hive)))
    dialect = {"useTextQualifier": False, "trimWhitespace": False, "escapeMode": 2}
    rowferry.run(job(place.reader("out", csvReaderConfig=dialect, **hive), target.writer("t")))
    assert target.query("SELECT * FROM t") == list(enumerate(values))


@on("local", "hdfs", "s3")
def test_overwrite_replaces_the_folder_s_files(rowferry, place):
    for name in ["000000_0", "t.csv", "dt=1/kept"]:
        place.put(f"out/{name}", b"old\n")
    upload(rowferry, place, b'"unclosed\n', writeMode="overwrite", expect=1)
    assert place.names() == ["000000_0", "dt=1", "t.csv"]
    upload(rowferry, place, b"new\n", writeMode="overwrite")
    assert download(rowferry, place.reader("out")) == b"old\nnew\n" and len(place.names()) == 2


@on("local")
def test_names_and_empty_tasks(rowferry, place):
    place.put("out/t.csv", b"theirs\n")
    upload(rowferry, place, b"", writeMode="nonConflict")
    assert place.names() == ["t.csv"]
    upload(rowferry, place, fileType="parquet", compress="SNAPPY")
    assert place.names()[1].endswith(".snappy.parquet")
    assert "can be read, but not written" in upload(rowferry, place, compress="lzo", expect=2).stderr
