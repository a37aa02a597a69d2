"""Real HDFS, S3, SFTP and FTP servers on loopback, for the tests."""

import contextlib
import getpass
import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self
from xml.sax.saxutils import escape

from local_servers import (
    HOST,
    INSTALL_HINT,
    PASSWORD,
    USER,
    Command,
    cache_folder,
    find_program,
    free_port,
    make_certificate,
)

REALM = "TEST.LOCAL"


def installed(name: str) -> Path:
    folder = cache_folder() / name
    if not (folder / "installed").exists():
        raise RuntimeError(f"{folder} is not installed; {INSTALL_HINT}")
    return folder


def fetch(url: str, certificate: Path | None = None) -> bytes:
    tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
    with urllib.request.build_opener(urllib.request.ProxyHandler({}), tls).open(url, timeout=60) as reply:
        return bytes(reply.read())


def accepts(port: int) -> bool:
    socket.create_connection((HOST, port)).close()
    return True


class Service:
    """Some processes with a folder of their own. They die with this process."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=f"rowferry-{type(self).__name__.lower()}-"))
        self.processes: list[subprocess.Popen[bytes]] = []
        self.environment: dict[str, str] = {}
        self.port = free_port()

    def launch(self) -> None:
        raise NotImplementedError

    def start(self) -> Self:
        try:
            self.launch()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self) -> None:
        for process in self.processes:
            process.kill()
            process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def log(self) -> str:
        return (self.folder / "server.log").read_text(errors="replace")[-6000:]

    def spawn(self, command: Command) -> subprocess.Popen[bytes]:
        with open(self.folder / "server.log", "ab") as log:
            process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "SIGKILL", *map(str, command)],
                cwd=self.folder,
                env={**os.environ, **self.environment},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def run(self, command: Command) -> None:
        process = self.spawn(command)
        if process.wait() != 0:
            raise RuntimeError(f"{command[0]} failed:\n{self.log}")
        self.processes.remove(process)

    def wait_for(self, ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + 180
        while all(process.poll() is None for process in self.processes) and time.monotonic() < deadline:
            with contextlib.suppress(OSError, LookupError, ValueError, subprocess.CalledProcessError):
                if ready():
                    return
            time.sleep(0.1)
        raise RuntimeError(f"{type(self).__name__} does not start:\n{self.log}")


class Minio(Service):
    """It also answers to BUCKET.s3.localhost, which libcurl resolves to loopback by itself."""

    region = "eu-test-1"

    def launch(self) -> None:
        self.environment = {
            "MINIO_ROOT_USER": USER,
            "MINIO_ROOT_PASSWORD": PASSWORD,
            "MINIO_SITE_REGION": self.region,
            "MINIO_DOMAIN": "s3.localhost",
            "MINIO_KMS_SECRET_KEY": "test:" + "A" * 43 + "=",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_BROWSER": "off",
        }
        options = ["--quiet", "--address", f"{HOST}:{self.port}", "--certs-dir", "certs"]
        self.spawn([installed("minio") / "bin" / "minio", "server", *options, "data"])
        self.wait_for(lambda: fetch(f"http://{HOST}:{self.port}/minio/health/cluster") is not None)


class Sshd(Service):
    """Lets this account in with `key`, or with `locked_key`, whose passphrase is PASSWORD."""

    def __init__(self, old: bool = False) -> None:
        super().__init__()
        self.old = old

    def launch(self) -> None:
        self.user, self.key, self.locked_key = getpass.getuser(), self.folder / "id", self.folder / "locked"
        for name, kind, passphrase in [
            ("host", "rsa" if self.old else "ed25519", ""),
            ("id", "ed25519", ""),
            ("locked", "rsa", PASSWORD),
        ]:
            self.run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-a", 1, "-f", name])
        listed = subprocess.check_output(["ssh-keygen", "-lf", self.folder / "host.pub"], text=True)
        self.fingerprint = listed.split()[1]
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        settings = [
            f"ListenAddress {HOST}:{self.port}",
            f"HostKey {self.folder}/host",
            f"AuthorizedKeysFile {self.folder}/id.pub {self.folder}/locked.pub",
            "PidFile none",
            "StrictModes no",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
            "MaxStartups 100",
            "Subsystem sftp internal-sftp",
        ]
        if self.old:
            settings += ["HostKeyAlgorithms ssh-rsa", "KexAlgorithms diffie-hellman-group14-sha1"]
            settings += ["Ciphers aes128-cbc", "MACs hmac-sha1"]
        (self.folder / "sshd.conf").write_text("\n".join(settings) + "\n")
        self.spawn([find_program("sshd"), "-D", "-e", "-f", self.folder / "sshd.conf"])
        self.wait_for(lambda: accepts(self.port))


class PythonServer(Service):
    """One of file_servers.py, which serves `root` to USER with PASSWORD."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind, self.root = kind, self.folder / "root"

    def launch(self) -> None:
        self.root.mkdir()
        self.certificate, _ = make_certificate(self.folder)
        script = Path(__file__).with_name("file_servers.py")
        self.spawn([sys.executable, script, self.kind, HOST, self.port, USER, PASSWORD])
        self.wait_for(lambda: accepts(self.port))


class Kdc(Service):
    """hdfs.keytab has the cluster's principals, and alice.keytab and bob.keytab those of users."""

    def launch(self) -> None:
        self.conf = self.folder / "krb5.conf"
        address = f"{HOST}:{self.port}"
        self.conf.write_text(
            f"[libdefaults]\ndefault_realm = {REALM}\ndns_lookup_kdc = false\ndns_lookup_realm = false\n"
            'dns_canonicalize_hostname = false\nqualify_shortname = ""\nrdns = false\nudp_preference_limit = 1\n'
            f"[realms]\n{REALM} = {{\nkdc = {address}\nkdc_listen = {address}\nkdc_tcp_listen = {address}\n"
            f"database_name = {self.folder}/db\nkey_stash_file = {self.folder}/stash\n}}\n"
        )
        self.environment = {
            "KRB5_CONFIG": str(self.conf),
            "KRB5_KDC_PROFILE": str(self.conf),
            "KRB5CCNAME": f"{self.folder}/tickets",
        }
        self.run([find_program("kdb5_util"), "create", "-s", "-P", "throwaway"])
        for name in ["hdfs/localhost", "HTTP/localhost", "alice", "bob"]:
            keytab = "hdfs.keytab" if "/" in name else f"{name}.keytab"
            self.run([find_program("kadmin.local"), "addprinc", "-randkey", name])
            self.run([find_program("kadmin.local"), "ktadd", "-k", keytab, name])
        self.spawn([find_program("krb5kdc"), "-n"])
        self.wait_for(lambda: accepts(self.port))
        self.run(["kinit", "-kt", "hdfs.keytab", "hdfs/localhost"])

    def curl(self, *arguments: str) -> bytes:
        """As the cluster's superuser."""
        command = ["curl", "-sSfL", "--noproxy", "*", "--negotiate", "-u", ":", *arguments]
        return subprocess.check_output(command, env={**os.environ, **self.environment}, stderr=subprocess.DEVNULL)


class Hdfs(Service):
    """One DataNode, and one NameNode or the two of name service `ns`, which start as standbys.

    `port` and `http_port` are the first NameNode's. The superuser is this account, or with a KDC hdfs/localhost.
    """

    SERVERS = "org.apache.hadoop.hdfs.server"

    def __init__(self, kdc: Kdc | None = None, two_namenodes: bool = False, tls: bool = False) -> None:
        super().__init__()
        self.certificate = make_certificate(self.folder)[0] if tls else None
        self.kdc, self.two_namenodes = kdc, two_namenodes
        self.http_port, self.data_port = free_port(), free_port()
        self.nodes = {"a": (self.port, self.http_port), **({"b": (free_port(), free_port())} if two_namenodes else {})}
        self.namenodes: dict[str, subprocess.Popen[bytes]] = {}
        self.conf = self.folder / "conf"
        self.user = getpass.getuser()

    def name_service(self) -> dict[str, str]:
        provider = f"{self.SERVERS}.namenode.ha.ConfiguredFailoverProxyProvider"
        properties = {"dfs.nameservices": "ns", "dfs.ha.namenodes.ns": "a,b"}
        properties["dfs.client.failover.proxy.provider.ns"] = provider
        for name, (rpc, http) in self.nodes.items():
            properties[f"dfs.namenode.rpc-address.ns.{name}"] = f"localhost:{rpc}"
            properties[f"dfs.namenode.http-address.ns.{name}"] = f"localhost:{http}"
        return properties

    def properties(self) -> dict[str, object]:
        properties: dict[str, object] = {
            "fs.defaultFS": f"hdfs://localhost:{self.port}",
            "hadoop.tmp.dir": self.folder / "data",
            "dfs.namenode.http-address": f"localhost:{self.http_port}",
            "dfs.datanode.address": f"{HOST}:{free_port()}",
            "dfs.datanode.ipc.address": f"{HOST}:{free_port()}",
            "dfs.datanode.http.address": f"{HOST}:{self.data_port}",
            "dfs.datanode.http.internal-proxy.port": free_port(),
            "dfs.datanode.hostname": "localhost",
            f"hadoop.proxyuser.{self.user}.hosts": HOST,
            f"hadoop.proxyuser.{self.user}.users": "*",
            "dfs.replication": 1,
            "dfs.blocksize": 8 << 20,
            "dfs.ls.limit": 7,
            "dfs.namenode.safemode.extension": 0,
            "dfs.namenode.edits.noeditlogchannelflush": "true",
            "dfs.heartbeat.interval": 1,
            "ipc.client.connect.retry.interval": 200,
        }
        if self.two_namenodes:
            del properties["dfs.namenode.http-address"]
            properties |= {"fs.defaultFS": "hdfs://ns", **self.name_service()}
            properties["dfs.namenode.shared.edits.dir"] = f"file://{self.folder}/edits"
            properties |= {f"dfs.namenode.name.dir.ns.{name}": f"file://{self.folder}/{name}" for name in self.nodes}
        if self.certificate:
            properties["dfs.http.policy"] = "HTTPS_ONLY"
            for role in ("namenode", "datanode"):
                plain = f"dfs.{role}.http{'-' if role == 'namenode' else '.'}address"
                properties[plain.replace("http", "https")] = properties[plain]
        if self.kdc:
            keytab = self.kdc.folder / "hdfs.keytab"
            properties |= {
                "hadoop.security.authentication": "kerberos",
                "dfs.block.access.token.enable": "true",
                "ignore.secure.ports.for.testing": "true",
                "hadoop.http.authentication.type": "kerberos",
                "hadoop.http.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
                "hadoop.http.authentication.kerberos.keytab": keytab,
            }
            for role in ("namenode", "datanode"):
                properties[f"dfs.{role}.kerberos.principal"] = f"hdfs/localhost@{REALM}"
                properties[f"dfs.{role}.keytab.file"] = keytab
        return properties

    def java(self, *arguments: str | Path) -> Command:
        options = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true"]
        options += [f"-Djava.security.krb5.conf={self.kdc.conf}"] if self.kdc else []
        options += ["--add-opens=java.base/java.lang=ALL-UNNAMED", f"-Djava.io.tmpdir={self.folder}"]
        return [find_program("java"), *options, "-cp", f"{self.conf}:{installed('hdfs')}/lib/*", *arguments]

    def namenode(self, name: str, *arguments: str) -> Command:
        own = ["-D", f"dfs.ha.namenode.id={name}"] if self.two_namenodes else []
        return self.java(f"{self.SERVERS}.namenode.NameNode", *own, *arguments)

    def has_datanode(self, http_port: int) -> bool:
        scheme = "https" if self.certificate else "http"
        url = f"{scheme}://localhost:{http_port}/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState"
        state = json.loads(self.kdc.curl(url) if self.kdc else fetch(url, self.certificate))["beans"][0]
        return bool(state["NumLiveDataNodes"] == 1 and state["FSState"] == "Operational")

    def write_conf(self, file: str, properties: Mapping[str, object]) -> None:
        items = (
            f"<property><name>{name}</name><value>{escape(str(value))}</value></property>\n"
            for name, value in properties.items()
        )
        (self.conf / file).write_text(f"<?xml version='1.0'?>\n<configuration>\n{''.join(items)}</configuration>\n")

    def launch(self) -> None:
        for name in ("conf/webapps/hdfs", "conf/webapps/datanode", "conf/webapps/static", "edits"):
            (self.folder / name).mkdir(parents=True)
        properties = self.properties()
        for name in ("core-site.xml", "hdfs-site.xml"):
            self.write_conf(name, properties)
        if self.certificate:
            keys = ["-in", "cert.pem", "-inkey", "key.pem", "-out", "keys.p12", "-passout", "pass:throwaway"]
            self.run(["openssl", "pkcs12", "-export", *keys])
            store = {"location": self.folder / "keys.p12", "type": "pkcs12", "password": "throwaway"}
            self.write_conf("ssl-server.xml", {f"ssl.server.keystore.{name}": value for name, value in store.items()})
        (self.conf / "log4j.properties").write_text(
            "log4j.rootLogger=WARN,c\nlog4j.appender.c=org.apache.log4j.ConsoleAppender\n"
            "log4j.appender.c.layout=org.apache.log4j.SimpleLayout\n"
        )
        self.spawn(self.java(f"{self.SERVERS}.datanode.DataNode"))
        self.run(self.namenode("a", "-format", "-force"))
        if self.two_namenodes:
            shutil.copytree(self.folder / "a", self.folder / "b")
        self.namenodes = {name: self.spawn(self.namenode(name)) for name in self.nodes}
        self.wait_for(lambda: all(self.has_datanode(http) for _, http in self.nodes.values()))

    def start_httpfs(self) -> int:
        port = free_port()
        (self.conf / "secret").write_text("throwaway")
        secret = {"hadoop.http.authentication.signature.secret.file": self.conf / "secret"}
        self.write_conf("httpfs-site.xml", {"httpfs.http.hostname": HOST, "httpfs.http.port": port, **secret})
        folders = [f"-Dhttpfs.{name}.dir={self.conf}" for name in ("home", "config", "log", "temp")]
        self.spawn(self.java(*folders, "org.apache.hadoop.fs.http.server.HttpFSServerWebServer"))
        self.wait_for(lambda: fetch(f"http://{HOST}:{port}/webhdfs/v1/?op=GETFILESTATUS&user.name={self.user}"))
        return port

    def transition(self, name: str, state: str) -> None:
        self.run(self.java("org.apache.hadoop.hdfs.tools.DFSHAAdmin", f"-transitionTo{state}", name))
