import base64
import datetime
import gzip
import json
import subprocess

import pytest

from harness import job, step, stream_writer

from .changes import FORMATS, TABLES, Model, applier, apply, debezium, from_file, message, ogg

MYSQL = ["mariadb", "mysql8"]


def rows(database, table="t"):
    return database.query(f"SELECT * FROM {table} ORDER BY 1, 2")


def test_the_kettle_steps_settings(rowferry, database):
    database.execute(
        """CREATE TABLE orders (id INT, shop_id INT, cents BIGINT, code VARCHAR(9), etl_at TIMESTAMP NULL,
           etl_by VARCHAR(9) NOT NULL, PRIMARY KEY (id, shop_id))"""
    )
    table = {
        "source": "SHOP.ORDERS",
        "target": "orders",
        "primaryKey": "id, shop_id",
        "columns": {"ID": "id", "SHOP": "shop_id", "AMT": "cents", "CODE": "code", "Y": ""},
        "values": '{"AMT": "AMT*100", "CODE": "CODE.substring(0,3)"}',
        "assign": {"etl_at": "sysdate(6)" if database.dialect == "mysql" else "CURRENT_TIMESTAMP", "etl_by": "'ETL'"},
    }
    first = [
        ogg("I", "ORDERS", {"ID": i, "SHOP": 2, "AMT": 19.99, "CODE": "'\\😀DE", "X": 1, "Y": 2}) for i in range(30)
    ]
    later = [
        ogg("U", "ORDERS", {"ID": 1, "SHOP": 2, "AMT": None}),
        ogg("U", "ORDERS", {"ID": 2, "SHOP": 3, "CODE": "A"}, {"ID": 2, "SHOP": 2}),
        ogg("U", "ORDERS", {"ID": 99, "SHOP": 2, "AMT": 1}),
        *[ogg("D", "ORDERS", before={"ID": i, "SHOP": 2, "AMT": "junk"}) for i in range(3, 40)],
        ogg("I", "OTHER", {"ID": 1}),
        ogg("D", "ORDERS", before={"ID": 0}),
    ]
    result = apply(rowferry, database, first + later, expect=3, format="ogg", tables=[table])
    assert database.query(
        "SELECT id, shop_id, cents, code, etl_by FROM orders WHERE etl_at IS NOT NULL ORDER BY 1"
    ) == [
        (0, 2, 1999, "'\\😀", "ETL"),
        (1, 2, None, "'\\😀", "ETL"),
        (2, 3, 1999, "A", "ETL"),
    ]
    assert result.counts == {"read": 72, "written": 69, "skipped": 1, "filtered": 1, "rejected": 1}
    assert "line 33: the update found no row of orders with id = 99, shop_id = 2" in result.stderr
    assert result.rejects[0]["column"] == "shop_id" and "lacks this column of the key" in result.rejects[0]["reason"]


@pytest.mark.threads
@pytest.mark.parametrize("seed", [1, 2, *[pytest.param(seed, marks=pytest.mark.long) for seed in range(3, 30)]])
def test_sets_give_what_single_changes_give(rowferry, database, seed):
    database.execute(*TABLES)
    forms = FORMATS[:1] if seed % 3 == 2 else FORMATS[1:]
    model = Model(seed, keys=[400, 40][seed % 2], refusals=True, from_mysql="ogg" not in forms)
    messages = [message(forms[i // 50 % len(forms)], *change) for i, change in enumerate(model.changes(4000))]
    result = apply(rowferry, database, messages, expect=3)
    model.check(database)
    assert result.counts == model.counts


@pytest.mark.parametrize("database", MYSQL, indirect=True)
def test_changes_of_one_key_become_one_and_neighbours_share_a_statement(rowferry, database):
    database.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, n INT)", "CREATE TABLE u (id INT PRIMARY KEY, n INT UNIQUE, m INT)"
    )
    messages = [ogg("I", table, {"id": i, "n": i}) for i in range(500) for table in "tu"]
    messages += [ogg("U", "t", {"id": i % 500, "n": i}) for i in range(2000)]
    messages += [ogg("U", "u", {"id": i, "n": i, "m": 1}) for i in range(500)]
    before = int(database.query("SHOW GLOBAL STATUS LIKE 'Questions'")[0][1])
    apply(rowferry, database, messages)
    assert int(database.query("SHOW GLOBAL STATUS LIKE 'Questions'")[0][1]) - before < 250
    assert rows(database) == [(i, i + 1500) for i in range(500)] and rows(database, "u") == [
        (i, i, 1) for i in range(500)
    ]


@pytest.mark.parametrize("database", [*MYSQL, "postgresql"], indirect=True)
def test_merged_inserts_take_a_counter_in_the_order_of_their_messages(rowferry, database):
    counter = "INT AUTO_INCREMENT, KEY (n)" if database.dialect == "mysql" else "SERIAL"
    database.execute(f"CREATE TABLE t (id INT PRIMARY KEY, v INT, n {counter})")
    keys = [i * 37 % 200 for i in range(200)]
    messages = [ogg(kind, "t", {"id": key, "v": v}) for v, kind in enumerate("IU") for key in keys]
    apply(rowferry, database, messages)
    assert database.query("SELECT id, v FROM t ORDER BY n") == [(key, 1) for key in keys]


@pytest.mark.parametrize("database", MYSQL, indirect=True)
def test_keys_that_only_the_server_finds_equal(rowferry, database):
    database.execute("CREATE TABLE t (k VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, n INT)")
    messages = [ogg("I", "t", {"k": f"a{i}", "n": 0}) for i in range(40)]
    messages += [ogg("U", "t", {"k": f"{k}{i}", "n": n}) for i in range(40) for n, k in enumerate("aAa", 1)]
    apply(rowferry, database, [*messages, ogg("D", "t", before={"k": "A0 "})])
    assert set(rows(database)) == {(f"a{i}", 3) for i in range(1, 40)}


def test_triggers_and_counters_see_every_change(rowferry, database):
    database.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, n INT)",
        "CREATE TABLE seen (n INT, other INT)",
        "CREATE TABLE u (id INT PRIMARY KEY, n INT, version INT DEFAULT 0)",
        "INSERT INTO t VALUES (1, 0)",
        "INSERT INTO u VALUES (1, 0, 0)",
    )
    action = "INSERT INTO seen SELECT NEW.n, n FROM u"
    if database.dialect == "postgresql":
        database.execute(
            f"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {action}; RETURN NULL; END $$"
        )
    body = "EXECUTE FUNCTION f()" if database.dialect == "postgresql" else f"BEGIN {action}; END"
    database.execute(f"CREATE TRIGGER g AFTER UPDATE ON t FOR EACH ROW {body}")
    messages = [ogg("U", table, {"id": 1, "n": n}) for n in range(1, 41) for table in "ut"]
    messages += [ogg("U", "u", {"id": 1, "n": 40})] * 30
    apply(rowferry, database, messages, tables=[{"source": "u", "assign": {"version": "version + 1"}}, {"source": "t"}])
    assert rows(database, "seen") == [(n, n) for n in range(1, 41)] and rows(database, "u") == [(1, 40, 70)]


def test_tables_without_a_key_and_with_nothing_else(rowferry, database):
    database.execute("CREATE TABLE t (a INT, b VARCHAR(9))", "CREATE TABLE u (a INT, b INT, PRIMARY KEY (a, b))")
    same = {"a": 1, "b": None}
    messages = [ogg("I", "t", same, primary_keys=["a", "b"])] * 4
    messages += [ogg("D", "t", before=same), ogg("U", "t", {"a": 2, "b": "x"}, same)]
    messages += [ogg("I", "u", {"a": 1, "b": 1})] * 2 + [ogg("U", "u", {"a": 1, "b": 2}, {"a": 1, "b": 1})]
    apply(rowferry, database, messages)
    apply(rowferry, database, [ogg("I", "u", {"a": 1, "b": i % 20}) for i in range(40)])
    assert rows(database) == [(1, None), (1, None), (2, "x")] and rows(database, "u") == [(1, i) for i in range(20)]


def test_shards_merge_and_a_truncate_keeps_to_its_own(rowferry, database):
    database.execute(
        "CREATE TABLE t (shard VARCHAR(20), id INT, PRIMARY KEY (shard, id))",
        "CREATE TABLE u (id INT PRIMARY KEY, n INT)",
    )
    tables = [
        {"source": r"shop\.t_\d+", "target": "t", "columns": {"$table": "shard"}},
        {"source": "shop.u_*", "target": "u"},
    ]
    messages = [ogg("I", table, {"id": n}) for n, table in enumerate(["T_1", "T_2", "T_x", "U_1", "U_2"])]
    result = apply(rowferry, database, [*messages, ogg("T", "T_1"), ogg("T", "U_1")], expect=3, tables=tables)
    assert rows(database) == [("T_2", 1)] and rows(database, "u") == [(3, None), (4, None)]
    assert result.counts["filtered"] == 1 and "other source tables" in result.rejects[0]["reason"]
    apply(rowferry, database, [ogg("T", "U_1")], tables=[{**tables[1], "truncate": "apply"}])
    assert rows(database, "u") == []


def test_an_unknown_column_stops_the_job_before_its_message(rowferry, database, tmp_path):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    odd = 'new "`; column'
    messages = [ogg("I", "t", {"id": 1}), ogg("I", "t", {"id": 2}) + ogg("I", "t", {"id": 3, odd: "x"})]
    stopped = apply(rowferry, database, messages, expect=1)
    assert f"line 2: t has no column {odd}" in stopped.stderr and rows(database) == [(1, None)]
    apply(rowferry, database, messages, unknownColumns="ignore")
    assert rows(database) == [(1, None), (2, None), (3, None)]
    apply(rowferry, database, messages, unknownColumns="add")
    assert rows(database) == [(1, None, None), (2, None, None), (3, None, "x")]


def test_documents_in_one_message_and_damaged_ones(rowferry, kafka, sqlite):
    def insert(n):
        return ogg("I", "t", {"id": n, "s": '}{"'})

    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY, s TEXT)")
    topic = kafka.topic(2)
    flagged = {"id": 1, "id_isMissing": False, "s": None, "s_isMissing": True}
    pretty = json.dumps(json.loads(insert(3)), indent=2)
    good = [
        insert(1) + insert(2),
        f"{pretty}\nSEP{insert(4)}SEP",
        f"[{insert(5)}]",
        ogg("U", "t", flagged),
        '{"ts_ms":1}',
    ]
    bad = [
        insert(6) + insert(7)[:-9],
        "junk",
        b"\xff",
        '{"a":1}',
        ogg("X", "t"),
        "[" * 9999,
        ogg("I", "t", {"id": "x"}),
    ]
    topic.send(good + bad, partition=1)
    result = rowferry.run(job(topic.changes(), applier(sqlite), errorLimit={"record": 7}))
    assert rows(sqlite) == [(n, '}{"') for n in range(1, 6)]
    assert sorted((r["position"]["source"], r["position"]["offset"]) for r in result.rejects) == [
        (f"{topic.name} partition 1", offset) for offset in range(5, 12)
    ]


def test_files_may_be_pretty_packed_and_growing(rowferry, sqlite, tmp_path):
    def insert(n, **style):
        return json.dumps(json.loads(ogg("I", "t", {"n": n, "m": {"a": [1]}})), **style) + "\n"

    sqlite.execute("CREATE TABLE t (n INT, m TEXT)")
    (tmp_path / "in").mkdir()
    text = "\ufeff# A note\n" + insert(1, indent=2) + "\n" + insert(2, indent=0) + insert(3)[:30] + "\n" + insert(4)
    (tmp_path / "in/a").write_bytes(text.replace("\n", "\r\n").encode())
    (tmp_path / "in/b.gz").write_bytes(gzip.compress(insert(5).encode()))
    named = job(step("cdcreader", path="in"), applier(sqlite), errorLimit={"record": 1})
    named["job"]["name"] = "files"
    assert rowferry.run(named).counts == {"read": 5, "written": 4, "rejected": 1}
    with open(tmp_path / "in/a", "a") as grown:
        grown.write(insert(6))
    (tmp_path / "in/b.gz").write_bytes(gzip.compress(insert(7).encode()))
    rowferry.run(named)
    assert rows(sqlite) == [(n, '{"a":[1]}') for n in (1, 2, 4, 5, 6, 7)]


def test_debezium_by_its_schema(rowferry, postgresql):
    def field(name, logical=None, kind="int64", **parameters):
        return {"field": name, "type": kind, "name": logical and f"io.debezium.{logical}", "parameters": parameters}

    columns = {
        "id": ("int", field("id"), 1, "1"),
        "a": ("numeric", field("a", "data.Decimal", "bytes", scale="2"), "+x4=", "-12.50"),
        "b": ("numeric", field("b", "data.VariableScaleDecimal", "struct"), {"scale": 3, "value": "BOI="}, "1.250"),
        "c": ("date", field("c", "time.Date"), -1, "1969-12-31"),
        "d": ("time", field("d", "time.Time"), 1500, "00:00:01.5"),
        "e": ("timestamp", field("e", "time.MicroTimestamp"), -1, "1969-12-31 23:59:59.999999"),
        "f": ("timestamp", field("f", "time.MicroTimestamp"), 9223372036825200000, "infinity"),
        "g": (
            "timestamptz",
            field("g", "time.ZonedTimestamp", "string"),
            "2024-01-01T00:00:00+01:00",
            "2023-12-31 23:00:00+00",
        ),
        "h": ("timestamp", field("h", "time.IsoTimestamp", "string"), "2024-01-01T10:00:00Z", "2024-01-01 10:00:00"),
        "i": ("bit(10)", field("i", "data.Bits", "bytes", length="10"), "BQ==", "0000000101"),
        "j": ("bytea", field("j", kind="bytes"), "AP8=", "\\x00ff"),
        "k": ("text[]", field("k", kind="array"), ['a"', None], '{"a\\"",NULL}'),
        "l": ("interval", field("l", "time.MicroDuration"), 90_000_000, "00:01:30"),
        "m": ("jsonb", field("m", "data.Json", "string"), '{"a":1}', '{"a": 1}'),
        "n": ("text", field("n", kind="string"), "large", "large"),
    }
    postgresql.execute(
        f"CREATE TABLE t ({', '.join(f'{name} {c[0]}' for name, c in columns.items())}, PRIMARY KEY (id))"
    )
    fields, row = [c[1] for c in columns.values()], {name: c[2] for name, c in columns.items()}
    marker = "__debezium_unavailable_value"
    unchanged = {**row, "n": marker, "k": [marker], "j": base64.b64encode(marker.encode()).decode()}
    for copies in (1, 20):
        apply(
            rowferry,
            postgresql,
            [debezium("r", "t", row, fields=fields), debezium("u", "t", unchanged, fields=fields)] * copies,
        )
        assert postgresql.query(f"SELECT {', '.join(f'{name}::text' for name in columns)} FROM t") == [
            tuple(c[3] for c in columns.values())
        ]
        postgresql.execute("DELETE FROM t")


@pytest.mark.parametrize("database", MYSQL, indirect=True)
def test_times_bytes_and_sets_of_the_other_formats(rowferry, database):
    database.execute(
        "SET time_zone = '+00:00'",
        "CREATE TABLE t (id INT PRIMARY KEY, w DATETIME(3), z TIMESTAMP NULL, b BLOB, "
        "s SET('a','b','c'), j JSON, f FLOAT, e ENUM('x','y'))",
    )
    when = "2024-03-05 10:20:30"
    head = {"database": "SHOP", "table": "t"}
    types = {"id": "int", "b": "blob", "s": "set('a','b','c')", "e": "enum('x','y')"}
    messages = [
        ogg(
            "I",
            "t",
            {
                "id": 1,
                "w": "2024-03-05:10:20:30.000000000",
                "z": "2024-03-05:18:20:30 +08:00",
                "b": "AP8=",
                "s": "a,c",
                "j": "[1]",
                "f": 0.1,
                "e": "y",
            },
        ),
        json.dumps({**head, "type": "bootstrap-start", "data": {}}),
        json.dumps(
            {
                **head,
                "type": "insert",
                "data": {"id": 2, "w": when, "z": when, "b": "AP8=", "s": ["a", "c"], "j": [1], "f": 0.1, "e": "y"},
            }
        ),
        ogg("I", "t", {"id": 3, "w": when, "z": f"{when}Z", "j": "[1]", "f": 0.1}),
        json.dumps(
            {
                **head,
                "type": "UPDATE",
                "isDdl": False,
                "mysqlType": types,
                "data": [{"id": "3", "b": "\0ÿ", "s": "5", "e": "2"}],
            }
        ),
    ]
    apply(rowferry, database, messages)
    # A set of updates with differing columns must keep each absent value as it is.
    apply(
        rowferry,
        database,
        [
            ogg("U", "t", {"id": 3, "b": "AP8=", "s": "a,c", "j": "[1]", "f": 0.1, "e": "y"}),
            *[ogg("U", "t", {"id": 1 + i % 2, "e": "y"}) for i in range(20)],
        ],
    )
    moment = datetime.datetime.fromisoformat(when)
    assert rows(database) == [(n, moment, moment, b"\0\xff", "a,c", "[1]", 0.1, "y") for n in (1, 2, 3)]


def test_maxwell_without_nulls(rowferry, sqlite):
    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY, a INT DEFAULT 5, b INT DEFAULT 6)")
    head = {"database": "d", "table": "t"}
    messages = [
        json.dumps({**head, "type": "insert", "data": {"id": 1, "a": 1}}),
        json.dumps({**head, "type": "update", "data": {"id": 1}, "old": {"a": 1}}),
    ]
    apply(rowferry, sqlite, messages)
    assert rows(sqlite) == [(1, None, 6)]
    apply(rowferry, sqlite, messages, absentIsNull=True)
    assert rows(sqlite) == [(1, None, None)]


def test_tombstones(rowferry, kafka, sqlite):
    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    topic = kafka.topic()
    topic.send([(f'{{"id":{i}}}', debezium("c", "t", {"id": i})) for i in range(4)])
    named = {"schema": {"name": "server.SHOP.t.Key"}, "payload": {"id": 2}}
    topic.send([('{"id":0}', debezium("d", "t")), ('{"id":0}', None), ('{"id":1}', None), ("other", None)])
    assert rowferry.run(job(topic.changes(), applier(sqlite))).counts == {"read": 8, "written": 6, "filtered": 2}
    topic.send([(json.dumps(named), None)])
    rowferry.run(job(topic.changes(), applier(sqlite)))
    assert rows(sqlite) == [(3, None)]


def test_transformers_work_on_changes(rowferry, sqlite, tmp_path):
    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY, a INT, total INT)")
    messages = [
        *[ogg("I", "t", {"id": i, "a": i}) for i in range(3)],
        ogg("U", "t", {"id": 1, "a": 5}),
        ogg("D", "t", before={"id": 2}),
    ]
    steps = [step("dx_expr", drop="a == 0"), step("dx_expr", column="total", expression="a * 10 + id")]
    rowferry.run(job(from_file(tmp_path, messages), applier(sqlite), transformers=steps))
    assert rows(sqlite) == [(1, 5, 51)]


def test_without_temporary_tables_changes_go_one_by_one(rowferry, postgresql):
    user = f"limited_{postgresql.name}"
    postgresql.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int)",
        f"CREATE USER {user} PASSWORD '{postgresql.password}'",
        f"GRANT ALL ON t TO {user}",
        f"REVOKE TEMPORARY ON DATABASE {postgresql.name} FROM PUBLIC",
    )
    postgresql.user = user
    result = apply(rowferry, postgresql, [ogg("I", "t", {"id": i, "n": i}) for i in range(50)])
    assert "one by one" in result.stderr and len(rows(postgresql)) == 50


@pytest.mark.parametrize("database", MYSQL, indirect=True)
def test_the_script_gives_the_same_tables(rowferry, database, tmp_path):
    database.execute(*TABLES, "CREATE TABLE `odd``name` (`select` VARCHAR(20) PRIMARY KEY, b BLOB)")
    model = Model(4)
    changes = [change for change in model.changes(1500) if change[1] != "coded"]
    model.database.execute("DELETE FROM coded")
    text = "\\'; --\r\n\0\x1a😀\\"
    messages = [
        *[message("ogg", *change) for change in changes],
        ogg("I", "odd`name", {"select": text, "b": "AP8="}, primary_keys=["select"]),
    ]
    tables = [
        {"source": "pair", "primaryKey": ["id", "s"]},
        {"source": "log"},
        {"source": "odd*", "types": {"b": "base64"}},
        {"primaryKey": "id"},
    ]
    rowferry.run(
        job(from_file(tmp_path, messages, tables=tables), step("sqlfilewriter", path="out", fileName="changes"))
    )
    [script] = (tmp_path / "out").glob("changes*.sql")
    client = ["mariadb", "--no-defaults", "-S", database.server.folder / "socket", "-uroot", database.name]
    subprocess.run(
        [*client, "--init-command=SET sql_mode='NO_BACKSLASH_ESCAPES'"], input=script.read_bytes(), check=True
    )
    model.check(database)
    assert rows(database, "`odd``name`") == [(text, b"\0\xff")]


@pytest.mark.parametrize(
    ("parameters", "fault"),
    [
        ({"tables": [{"source": "nowhere"}]}, "tables[0].target: the target has no table nowhere"),
        ({"tables": [{"source": "t", "primaryKey": "x"}]}, "no column x for the key"),
        ({"tables": [{"source": "t", "columns": {"a": "x"}}]}, "t has no column x"),
        ({"tables": [{"source": "t", "assign": {"x": "1"}}]}, "assign: x is none of its columns"),
        ({"tables": [{"values": {"a": "a +"}}]}, "tables[0].values.a: at character 4"),
        ({"tables": [{"types": {"a": "blob"}}]}, "types.a: expected plain"),
        ({"follow": True}, "only a topic can be followed"),
        ({"topic": "t"}, "give either topic"),
    ],
)
def test_a_wrong_job_touches_nothing(rowferry, sqlite, parameters, fault):
    sqlite.execute("CREATE TABLE t (id INT PRIMARY KEY)")
    assert fault in apply(rowferry, sqlite, [ogg("I", "t", {"id": 1})], expect=2, **parameters).stderr


def test_a_writer_of_rows_is_refused(rowferry, tmp_path):
    assert "takes only rows" in rowferry.run(job(from_file(tmp_path, []), stream_writer()), expect=2).stderr
