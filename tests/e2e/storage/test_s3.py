"""Signing, credentials, listings and the names of objects."""

import re
from concurrent.futures import ThreadPoolExecutor

import boto3

from harness import job, step, stream_reader, wait_until
from local_servers import HOST, PASSWORD, USER

from .conftest import on
from .support import download, failure, held_open, lines, upload

pytestmark = on("s3")
NO_KEYS = {"accessId": None, "accessKey": None}


def bare_environment(tmp_path, **variables):
    names = ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "PROFILE", "SHARED_CREDENTIALS_FILE"]
    return {"HOME": tmp_path, **{f"AWS_{name}": None for name in names}, **variables}


def test_credentials(rowferry, place, tmp_path):
    place.put("in.csv", b"1\n")
    reader = place.reader("in.csv", **NO_KEYS)
    assert "no credentials are found" in failure(rowferry, reader, expect=2, env=bare_environment(tmp_path))
    variables = bare_environment(tmp_path, AWS_ACCESS_KEY_ID=USER, AWS_SECRET_ACCESS_KEY=PASSWORD)
    assert download(rowferry, reader, env=variables) == b"1\n"
    (tmp_path / ".aws").mkdir()
    profile = "[{}]\naws_access_key_id = " + USER + "\naws_secret_access_key={}\n"
    (tmp_path / ".aws/credentials").write_text(
        profile.format("etl", PASSWORD) + profile.format("default", "wr0ng-secret")
    )
    assert download(rowferry, reader, env=bare_environment(tmp_path, AWS_PROFILE="etl")) == b"1\n"
    message = failure(rowferry, reader, env=bare_environment(tmp_path))
    assert "SignatureDoesNotMatch" in message and "wr0ng-secret" not in message and "trying again" not in message
    assert "AccessDenied" in failure(rowferry, place.reader("in.csv", anonymous=True))


def test_temporary_credentials(rowferry, place):
    keys = {"aws_access_key_id": USER, "aws_secret_access_key": PASSWORD}
    service = boto3.client(
        "sts", place.server.region, endpoint_url=place.login["endpoint"], config=place.client.meta.config, **keys
    )
    given = service.assume_role(RoleArn="arn:minio:iam:::role/any", RoleSessionName="test")["Credentials"]
    login = {"accessId": given["AccessKeyId"], "accessKey": given["SecretAccessKey"]}
    upload(rowferry, place, sessionToken=given["SessionToken"], **login)
    assert place.content() == b"1,a\n"


def test_mistakes_are_named(rowferry, place):
    assert "NoSuchBucket" in failure(rowferry, place.reader("a", bucket="absent"))
    assert place.server.region in failure(rowferry, place.reader("a", region="us-east-1"))
    assert ".endpoint: expected" in failure(rowferry, place.reader("a", endpoint=f"http://{HOST}:1/b"), expect=2)
    assert ".bucket: expected" in failure(rowferry, place.reader("a", bucket="a/b"), expect=2)


def test_the_bucket_in_the_host_name_and_encryption(rowferry, place):
    upload(rowferry, place, lines(12), endpoint=f"http://s3.localhost:{place.server.port}", encrypt=True)
    upload(rowferry, place, prefix="u", cname=f"http://{place.bucket}.s3.localhost:{place.server.port}", encrypt=True)
    assert place.content() == lines(12) + b"1,a\n"
    heads = [place.client.head_object(Bucket=place.bucket, Key=place.path(f"out/{name}")) for name in place.names()]
    assert [head["ServerSideEncryption"] for head in heads] == ["AES256"] * 2
    assert download(rowferry, place.reader("out")) == lines(12) + b"1,a\n"


def test_a_listing_of_several_pages(rowferry, place):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: place.put(f"in/{number:04}+ .csv", b"%d\n" % number), range(1003)))
    place.put("in/folder/", b"")
    assert download(rowferry, place.reader("in/*0?+ .csv", "in/folder")).split()[-4:] == [
        b"909",
        b"1000",
        b"1001",
        b"1002",
    ]


def test_parts_go_straight_to_the_final_key(rowferry, place):
    with held_open(rowferry, place.writer(blockSizeInMB=5), lines(12)) as process:
        (pending,) = wait_until(place.unfinished_uploads, "the upload")
        assert place.visible() == []
    process.wait().expect(0)
    assert place.client.head_object(Bucket=place.bucket, Key=pending["Key"])["ETag"].endswith('-3"')


def test_addax_names_and_defaults(rowferry, place, sqlite):
    sqlite.execute("CREATE TABLE t (a TEXT, b TEXT)", "INSERT INTO t VALUES (' x ', NULL)")
    place.put("out/a_kept.csv", b"")
    for _ in range(2):
        rowferry.run(job(sqlite.reader("t"), place.writer(prefix="a.v1.csv", fileType=None, nullFormat=None)))
    name, kept = sorted(place.names(), key=len, reverse=True)
    assert re.fullmatch(r"a_[0-9a-f]{32}\.v1\.csv", name) and kept == "a_kept.csv"
    assert place.get(f"out/{name}") == b" x ,\\N\n"
    assert b" x " in download(rowferry, place.reader(f"out/{name}"))


def test_truncate_keeps_the_objects_of_another_extension(rowferry, place):
    for rolled in ["t_{}_0001.0130.csv", "t_{}_0001.csv", "t_{}null"]:
        place.put(f"out/{rolled.format('a' * 32)}", b"old\n")
    for prefix in ["t.0131.csv", "t.json", "t.csv", "t.csv", "t"]:
        upload(rowferry, place, prefix=prefix)
    assert sorted(name[34:] for name in place.names()) == ["", ".0131.csv", ".csv", ".json", "_0001.0130.csv"]


def test_oss_names_rolling_and_partitions(rowferry, place):
    place.plugin = "oss"
    upload(rowferry, place, lines(12), maxFileSize=4, suffix="csv", header=["n", "s"])
    names = place.names()
    assert 2 <= len(names) <= 3 and re.fullmatch(r"t__[0-9a-f]{32}\.csv", names[0]) and names[1].endswith("_0001.csv")
    assert download(rowferry, place.reader("out/t__*", skipHeader=True)) == lines(12)
    upload(rowferry, place, b"1,2024/01,x\n", partition=[{"name": "dt"}, {"name": "city"}])
    (name,) = place.names()
    assert name.endswith("_2024_01_x")
    upload(rowferry, place, b"", generateEmptyFile=False)
    assert place.names() == []
    assert download(rowferry, place.reader("out/*", successOnNoObject=True)) == b""
    assert "syncMode" in upload(rowferry, place, syncMode="copy", expect=2).stderr


def test_one_object_from_several_tasks(rowferry, place):
    place.plugin = "oss"
    single = {"prefix": "all.csv", "writeSingleObject": True, "header": ["h"]}
    for text, rows in [("a", 1), ("b" * 1000, 4000)]:
        rowferry.run(job(stream_reader(text, rows=rows), place.writer(**single), channels=3))
        assert place.names() == ["all.csv"] and place.content() == b"h\n" + (text.encode() + b"\n") * rows * 3
    upload(rowferry, place, lines(12) + b'"unclosed', expect=1, **single)
    upload(rowferry, place, writeMode="nonConflict", expect=1, **single)
    assert place.names() == ["all.csv"] and len(place.content()) == 2 + 1001 * 12000
    assert place.unfinished_uploads() == []
    assert "writeSingleObject" in upload(rowferry, place, writeMode="append", expect=2, **single).stderr


def test_a_table_through_oss_and_through_default_fs(rowferry, place):
    place.plugin = "oss"
    upload(rowferry, place, object=None, path=f"/{place.root}/t", fileName="part", fileType="parquet")
    assert place.names("t")[0].endswith(".parquet")
    by_path = place.reader(object=None, path=f"oss://{place.bucket}/{place.root}/t/*", fileType="parquet")
    assert download(rowferry, by_path) == b"1,a\n"
    properties = {"endpoint": place.login["endpoint"], "endpoint.region": place.server.region, "access.key": USER}
    properties = {f"fs.s3a.{name}": value for name, value in properties.items()}
    properties[f"fs.s3a.bucket.{place.bucket}.secret.key"] = PASSWORD
    reader = step(
        "hdfsreader",
        defaultFS=f"s3a://{place.bucket}",
        path=f"/{place.root}/t",
        fileType="parquet",
        hadoopConfig=properties,
    )
    assert download(rowferry, reader) == b"1,a\n"
