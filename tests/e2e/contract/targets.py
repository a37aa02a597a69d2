"""One fixture for each kind of target. A class says how to write to it, and how another client reads it."""

import csv
import io
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet

from harness import job, step
from harness.tables import UTC
from storage import places

from .values import as_kind, type_in

EXACTLY_ONCE, AT_LEAST_ONCE, NO_PROGRESS = "exactly once", "at least once", "no progress"


class Target:
    """New, empty tables. `columns` maps names to the kinds of values.py, and its first is the key.

    The abilities:
        rows     it takes rows
        changes  it takes the changes of cdcreader
        typed    it refuses a row that does not fit, such as `unfit`
        whole    a run that fails or is killed shows none of its rows
        verify   it can be read back
        tables   "@table" gives each source table a target of its own
    """

    guarantee = EXACTLY_ONCE
    abilities = frozenset()
    lacks = frozenset()  # The kinds of value that it does not keep.
    unfit = (7, "x", "seven")  # For the columns id, text and int.
    settings = {}  # For a job that saves progress.

    def __init__(self, request, plugin):
        self.fixture, self.plugin, self.columns = request.getfixturevalue, plugin, {}

    def create(self, columns, *tables):
        """Prepares the tables, as far as the writer does not."""
        self.columns = columns

    def parameters(self, table):
        """Those of a writer that adds rows."""
        raise NotImplementedError

    def stored(self, table):
        """The rows, with values or their texts."""
        raise NotImplementedError

    def writer(self, table="t"):
        return step(self.plugin, **self.parameters(table))

    def change_writer(self):
        return self.writer()

    def rows(self, table="t"):
        kinds = self.columns.values()
        typed = [tuple(as_kind(*pair) for pair in zip(kinds, row, strict=True)) for row in self.stored(table)]
        return sorted(typed, key=lambda row: row[0])

    def hive_columns(self):
        return [{"name": name, "type": type_in("hive", kind)} for name, kind in self.columns.items()]


def create_table(database, table, columns, keyed):
    declared = [f"{name} {type_in(database.dialect, kind)}" for name, kind in columns.items()]
    declared[0] += " NOT NULL PRIMARY KEY" if keyed else ""
    if database.dialect == "sqlite":
        declared += [f"CHECK (typeof({name}) <> 'text')" for name, kind in columns.items() if kind == "int"]
    database.execute(f"CREATE TABLE {table} ({', '.join(declared)})")


class Database(Target):
    """Its tables have no key unless they take changes, so a row that is written twice shows."""

    abilities = frozenset({"rows", "changes", "typed", "verify", "tables"})

    def __init__(self, request, plugin, kind, scheme=None, odbc=False, **options):
        super().__init__(request, plugin)
        self.database, self.options = self.fixture("open_database")(kind, odbc), options
        self.url = self.database.url.replace(self.database.dialect, scheme) if scheme else self.database.url

    def create(self, columns, *tables):
        super().create(columns)
        for table in tables:
            create_table(self.database, table, columns, keyed=False)

    def parameters(self, table):
        return self.database.writer(table, url=self.url, **self.options)["parameter"]

    def change_writer(self):
        self.database.execute("DROP TABLE t")
        create_table(self.database, "t", self.columns, keyed=True)
        login = {"username": self.database.user, "password": self.database.password}
        return step(self.plugin, connection=[{"jdbcUrl": self.url}], **login)

    def stored(self, table):
        return self.database.query(f"SELECT * FROM {table}")


class Odbc(Database):
    guarantee = AT_LEAST_ONCE
    abilities = Database.abilities - {"changes"}
    settings = {"state": {"jdbcUrl": "jdbc:sqlite:state.db"}}

    def __init__(self, request, plugin, kind):
        super().__init__(request, plugin, kind, odbc=True)


def read_csv(content):
    return [
        [None if field == "\\N" else field for field in row] for row in csv.reader(io.StringIO(content.decode(), ""))
    ]


def read_json_lines(content):
    return [json.loads(line, parse_float=Decimal).values() for line in content.split(b"\n") if line]


def arrow_reader(module):
    return lambda content: [row.values() for row in module.read_table(pa.BufferReader(content)).to_pylist()]


READERS = {
    "csv": read_csv,
    "jsonl": read_json_lines,
    "parquet": arrow_reader(pyarrow.parquet),
    "orc": arrow_reader(pyarrow.orc),
}


def open_place(fixture, store):
    if store == "local":
        return places.LocalPlace(fixture("tmp_path") / "store")
    server = fixture("storage_servers")("s3" if store == "oss" else store)
    if store == "sftp":
        return places.SftpPlace(server, fixture("tmp_path") / "store")
    if store in ("s3", "oss"):
        return places.S3Place(server, store)
    return (places.HdfsPlace if store == "hdfs" else places.FtpPlace)(server)


class Files(Target):
    abilities = frozenset({"rows", "typed", "whole", "verify", "tables"})

    def __init__(self, request, plugin, store, form):
        super().__init__(request, plugin)
        self.place, self.form = open_place(self.fixture, store), form

    def parameters(self, table):
        text = {"byteEncoding": "base64"} if self.form in ("csv", "jsonl") else {}
        options = {"fileType": self.form, "writeMode": "append", "column": self.hive_columns(), **text}
        options |= {"nullFormat": None} if self.form != "csv" else {"fieldDelimiter": ","}
        given = self.place.writer("out", table, **options)["parameter"]
        return {**given, "defaultFS": None} if self.plugin == "txtfilewriter" else given

    def contents(self, table):
        return [self.place.get(f"out/{name}") for name in self.place.visible() if name.startswith(f"{table}_")]

    def stored(self, table):
        return [row for content in self.contents(table) for row in READERS[self.form](content)]


def replay(fixture, columns, table, scripts, keyed):
    database = fixture("open_database")("mariadb")
    create_table(database, table, columns, keyed)
    cursor = database.connect(client_flag=1 << 16).cursor()  # Several statements at a time.
    for script in filter(None, scripts):
        cursor.execute(script)
        while cursor.nextset():
            pass
    return database.query(f"SELECT * FROM {table}")


class Inserts(Files):
    abilities = Files.abilities - {"verify"}

    def parameters(self, table):
        return {**super().parameters(table), "table": table, "sqlDialect": "mysql"}

    def stored(self, table):
        return replay(self.fixture, self.columns, table, self.contents(table), keyed=False)


class Scripts(Target):
    abilities = frozenset({"changes", "whole"})

    def parameters(self, table):
        return {"path": "scripts", "fileName": table}

    def stored(self, table):
        scripts = [path.read_bytes() for path in sorted(self.fixture("tmp_path").glob("scripts/*.sql"))]
        return replay(self.fixture, self.columns, table, scripts, keyed=True)


class Hudi(Target):
    """Rowferry's own reader reads it. tests/e2e/hudi/ holds that reader against Spark."""

    abilities = frozenset({"rows", "changes", "typed", "whole", "verify", "tables"})

    def __init__(self, request, plugin, kind):
        super().__init__(request, plugin)
        self.kind, self.folder = kind, self.fixture("tmp_path") / "lake"

    def parameters(self, table):
        place = {"tablePath": f"{self.folder}/{table}", "tableName": table, "tableType": self.kind}
        return {**place, "primaryKey": "id", "writeOption": "insert", "column": self.hive_columns()}

    def change_writer(self):
        return step(self.plugin, **{**self.parameters("t"), "writeOption": "upsert"})

    def stored(self, table):
        if not (self.folder / table / ".hoodie/hoodie.properties").exists():
            return []
        writer = step("txtfilewriter", path="-", fileName="t", writeMode="append", fileFormat="jsonl")
        document = job(step("hudireader", tablePath=str(self.folder / table)), writer, common=UTC)
        return read_json_lines(self.fixture("rowferry").run(document).stdout_bytes)


class Kafka(Target):
    guarantee = AT_LEAST_ONCE
    abilities = frozenset({"rows", "typed", "tables"})
    unfit = (7, "x" * 20000, 7)
    settings = {"state": {"jdbcUrl": "jdbc:sqlite:state.db"}}

    def create(self, columns, *tables):
        super().create(columns)
        broker = self.fixture("kafka")
        self.prefix = broker.topic(create=False).name
        self.topics = {table: broker.topic(name=f"{self.prefix}-{table}", max_message_bytes=16384) for table in tables}

    def parameters(self, table):
        return {
            "bootstrapServers": self.fixture("kafka").address,
            "topic": f"{self.prefix}-{table}",
            "writeType": "object",
        }

    def stored(self, table):
        return read_json_lines(b"\n".join(self.topics[table].values()))


class Lines(Target):
    """streamwriter neither quotes nor escapes, and empties its file for each run."""

    guarantee = NO_PROGRESS
    abilities = frozenset({"rows", "tables"})
    lacks = frozenset({"text", "bytes"})

    def parameters(self, table):
        return {"path": str(self.fixture("tmp_path")), "fileName": f"{table}.txt"}

    def stored(self, table):
        path = self.fixture("tmp_path") / f"{table}.txt"
        lines = path.read_text().splitlines() if path.exists() else []
        return [[None if field == "null" else field for field in line.split("\t")] for line in lines]


# By name: the class, the plugin, and the class's other arguments. The first part of a name is the server that it needs.
TARGETS = {
    "mariadb": (Database, "mysqlwriter", "mariadb"),
    "mysql8": (Database, "mysqlwriter", "mysql8"),
    "postgresql": (Database, "postgresqlwriter", "postgresql"),
    "sqlite": (Database, "sqlitewriter", "sqlite"),
    "postgresql-odbc": (Odbc, "rdbmswriter", "postgresql"),
    "local-csv": (Files, "txtfilewriter", "local", "csv"),
    "local-jsonl": (Files, "txtfilewriter", "local", "jsonl"),
    "local-parquet": (Files, "txtfilewriter", "local", "parquet"),
    "mariadb-inserts": (Inserts, "txtfilewriter", "local", "sql"),
    "hdfs-orc": (Files, "hdfswriter", "hdfs", "orc"),
    "s3-parquet": (Files, "s3writer", "s3", "parquet"),
    "sftp-csv": (Files, "ftpwriter", "sftp", "csv"),
    "local-hudi-cow": (Hudi, "hudiwriter", "cow"),
    "local-hudi-mor": (Hudi, "hudiwriter", "mor"),
    "kafka": (Kafka, "kafkawriter"),
    "mariadb-scripts": (Scripts, "sqlfilewriter"),
    "local-lines": (Lines, "streamwriter"),
}
# These differ little from one above, so all but their test of types waits for `make test-long`. For a system that
# cannot be had, the one whose protocol it speaks stands in.
VARIANTS = {
    "mariadb-odbc": (Odbc, "rdbmswriter", "mariadb"),
    "postgresql-for-oracle": (Odbc, "oraclewriter", "postgresql"),
    "postgresql-for-sqlserver": (Odbc, "sqlserverwriter", "postgresql"),
    "mariadb-for-oceanbase": (Database, "oceanbasev10writer", "mariadb", "oceanbase"),
    "mariadb-for-drds": (Database, "drdswriter", "mariadb"),
    "mariadb-for-adb": (Database, "adbmysqlwriter", "mariadb"),
    "postgresql-for-adb": (Database, "adbpgwriter", "postgresql"),
    "postgresql-for-hologres": (Database, "hologresjdbcwriter", "postgresql"),
    "postgresql-for-gaussdb": (Database, "gaussdbwriter", "postgresql", "opengauss"),
    "postgresql-for-kingbase": (Database, "kingbaseeswriter", "postgresql", "kingbase8"),
    "local-orc": (Files, "hdfswriter", "local", "orc"),
    "hdfs-parquet": (Files, "hdfswriter", "hdfs", "parquet"),
    "s3-for-oss": (Files, "osswriter", "oss", "csv"),
    "ftp-jsonl": (Files, "ftpwriter", "ftp", "jsonl"),
}
