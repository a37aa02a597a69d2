"""A new folder on each kind of store, seen through a client that is not ours."""

import fcntl
import json
import re
import urllib.error
import urllib.parse
import urllib.request
import uuid
from pathlib import Path

import boto3
import botocore.config

from harness import Proxy, step
from local_servers import HOST, PASSWORD, USER


class Place:
    """Names are relative to `root`. `login` holds the parameters that reach the store."""

    plugin = ""

    def path(self, name):
        return f"{self.root}/{name}"

    def reader(self, *names, **parameters):
        where = {"path": [self.path(name) for name in names], "fileType": "csv"}
        return step(f"{self.plugin}reader", **{**self.login, **where, **parameters})

    def where_to_write(self, folder, prefix):
        return {"path": self.path(folder), "fileName": prefix}

    def writer(self, folder="out", prefix="t", **parameters):
        usual = {"writeMode": "truncate", "fileType": "csv", "nullFormat": "\\N"}
        where = self.where_to_write(folder, prefix)
        return step(f"{self.plugin}writer", **{**self.login, **where, **usual, **parameters})

    def visible(self, folder="out"):
        return [name for name in self.names(folder) if not name.startswith(".")]

    def content(self, folder="out"):
        return b"".join(self.get(f"{folder}/{name}") for name in self.visible(folder))

    def unfinished_uploads(self):
        return []

    def through_proxy(self, cleanup):
        """Sends our traffic through proxies. Returns the one for commands and the one for data, which may be one."""
        proxy = cleanup(Proxy(self.server.port))
        self.use_port(proxy.port)
        return proxy, proxy

    def use_port(self, port):
        self.login["port"] = port


class RewritingProxy(Proxy):
    """Changes what the server says, so that data connections go through another proxy."""

    def __init__(self, target_port, rewrite):
        self._rewrite = rewrite
        super().__init__(target_port)

    def _pump(self, source, target, direction, reply_is_lost):
        rewrite = self._rewrite

        class Rewritten:
            shutdown = source.shutdown

            @staticmethod
            def recv(size):
                return rewrite(source.recv(size))

        super()._pump(Rewritten if direction == "down" else source, target, direction, reply_is_lost)


class OnDisk(Place):
    """A store whose files are in `folder` on this machine."""

    def put(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / f"{name}.new").write_bytes(content)
        (self.folder / f"{name}.new").rename(self.folder / name)

    def append(self, name, content):
        """False while an upload holds the file."""
        with open(self.folder / name, "ab") as file:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            file.write(content)
        return True

    def get(self, name):
        return (self.folder / name).read_bytes()

    def names(self, folder="out"):
        return sorted(path.name for path in (self.folder / folder).glob("*"))


class LocalPlace(OnDisk):
    plugin = "hdfs"

    def __init__(self, folder):
        self.folder, self.root, self.login = folder, str(folder), {"defaultFS": "file:///"}


class SftpPlace(OnDisk):
    plugin = "ftp"

    def __init__(self, server, folder):
        self.server, self.folder, self.root = server, folder, str(folder)
        self.login = {"protocol": "sftp", "host": HOST, "port": server.port, "username": server.user}
        self.login |= {"keyPath": str(server.key), "hostKey": server.fingerprint}


class FtpPlace(OnDisk):
    plugin = "ftp"

    def __init__(self, server):
        self.server, self.root = server, f"/{uuid.uuid4().hex}"
        self.folder = Path(f"{server.root}{self.root}")
        self.folder.mkdir()
        self.login = {"protocol": server.kind.removesuffix("-gbk"), "host": HOST, "port": server.port, "username": USER}
        self.login |= {"password": PASSWORD, "caFile": str(server.certificate)}

    def through_proxy(self, cleanup):
        data = cleanup(Proxy(self.server.port))

        def redirect(match):
            data._target_port = int(match[1])
            return b"(|||%d|)" % data.port

        commands = cleanup(RewritingProxy(self.server.port, lambda said: re.sub(rb"\(\|\|\|(\d+)\|\)", redirect, said)))
        self.use_port(commands.port)
        return commands, data


class HdfsPlace(Place):
    plugin = "hdfs"

    def __init__(self, server):
        self.server, self.root, self.http_port = server, f"/{uuid.uuid4().hex}", server.http_port
        self.login = {"defaultFS": f"hdfs://localhost:{server.port}", "webhdfsPorts": [server.http_port]}

    def call(self, method, name, operation, body=None):
        path = urllib.parse.quote(self.path(name))
        url = f"http://localhost:{self.http_port}/webhdfs/v1{path}?op={operation}"
        if self.server.kdc:
            return self.server.kdc.curl("-X", method, url)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return opener.open(urllib.request.Request(f"{url}&user.name={self.server.user}", method=method)).read()
        except urllib.error.HTTPError as reply:
            if reply.code != 307:
                raise
            return opener.open(urllib.request.Request(reply.headers["Location"], body, method=method)).read()

    def put(self, name, content):
        self.call("PUT", name, "CREATE&overwrite=true", content)

    def append(self, name, content):
        """False while an upload holds the file."""
        try:
            self.call("POST", name, "APPEND", content)
        except urllib.error.HTTPError as reply:
            assert b"AlreadyBeingCreatedException" in reply.read()
            return False
        return True

    def get(self, name):
        return self.call("GET", name, "OPEN")

    def statuses(self, folder):
        try:
            return json.loads(self.call("GET", folder, "LISTSTATUS"))["FileStatuses"]["FileStatus"]
        except urllib.error.HTTPError as reply:
            assert reply.code == 404
            return []

    def names(self, folder="out"):
        return sorted(status["pathSuffix"] for status in self.statuses(folder))

    def through_proxy(self, cleanup):
        data = cleanup(Proxy(self.server.data_port))
        direct, proxied = (b"//localhost:%d/" % port for port in (self.server.data_port, data.port))
        commands = cleanup(RewritingProxy(self.server.http_port, lambda said: said.replace(direct, proxied)))
        self.login["webhdfsUrl"] = f"http://{HOST}:{commands.port}"
        return commands, data


class S3Place(Place):
    def __init__(self, server, plugin="s3"):
        self.server, self.plugin, self.root, self.bucket = server, plugin, uuid.uuid4().hex, f"b{uuid.uuid4().hex}"
        self.login = {"bucket": self.bucket, "region": server.region, "accessId": USER, "accessKey": PASSWORD}
        self.use_port(server.port)
        if not hasattr(server, "client"):
            server.client = boto3.client(
                "s3",
                endpoint_url=self.login["endpoint"],
                region_name=server.region,
                aws_access_key_id=USER,
                aws_secret_access_key=PASSWORD,
                config=botocore.config.Config(proxies={}, request_checksum_calculation="when_required"),
            )
        self.client = server.client
        self.client.create_bucket(Bucket=self.bucket)

    def use_port(self, port):
        self.login["endpoint"] = f"http://{HOST}:{port}"

    def reader(self, *names, **parameters):
        return super().reader(**{"object": [self.path(name) for name in names], "path": None, **parameters})

    def where_to_write(self, folder, prefix):
        return {"object": self.path(f"{folder}/{prefix}")}

    def put(self, name, content):
        self.client.put_object(Bucket=self.bucket, Key=self.path(name), Body=content)

    def get(self, name):
        return self.client.get_object(Bucket=self.bucket, Key=self.path(name))["Body"].read()

    def names(self, folder="out"):
        prefix = self.path(f"{folder}/")
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=prefix)
        return sorted({item["Key"][len(prefix) :].split("/")[0] for page in pages for item in page.get("Contents", [])})

    def unfinished_uploads(self):
        """MinIO lists those of every bucket, and takes only a whole key as the prefix."""
        uploads = self.client.list_multipart_uploads(Bucket=self.bucket).get("Uploads", [])
        return [upload for upload in uploads if upload["Key"].startswith(self.root)]
