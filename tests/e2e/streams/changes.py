"""Change messages in the four formats, random streams of them, and the model that applies one at a time."""

import contextlib
import json
import random
import sqlite3

from harness import job, step

FORMATS = ("ogg", "canal", "debezium", "maxwell")


def ogg(operation, table, after=None, before=None, **members):
    return json.dumps({"table": f"SHOP.{table}", "op_type": operation, "before": before, "after": after, **members})


def debezium(operation, table, after=None, before=None, fields=None):
    source = {"connector": "mysql", "db": "SHOP", "table": table}
    payload = {"before": before, "after": after, "source": source, "op": operation}
    schema = {"fields": [{"field": image, "fields": fields} for image in ("before", "after")]}
    return json.dumps({"schema": schema, "payload": payload} if fields else payload)


def message(form, operation, table, after=None, before=None):
    """`operation` is I, U, D or T."""
    if form == "ogg":
        return ogg(operation, table, after, before)
    if form == "debezium":
        return debezium("cudt"["IUDT".index(operation)], table, after, before)
    word = {"I": "insert", "U": "update", "D": "delete", "T": "truncate"}[operation]
    row = before if operation == "D" else after
    old = {k: v for k, v in before.items() if after.get(k, v) != v} if operation == "U" and before else None
    if form == "maxwell":
        return json.dumps({"database": "SHOP", "table": table, "type": word, "data": row, "old": old})

    def rows(image):
        return [{k: None if v is None else str(v) for k, v in image.items()}] if image else None

    head = {"database": "SHOP", "table": table, "type": word.upper(), "isDdl": operation == "T"}
    return json.dumps({**head, "data": rows(row), "old": rows(old)})


def applier(database, **parameters):
    url = parameters.pop("url", None) or database.url_with(**({"foreign_keys": "on"} if not database.server else {}))
    login = {"username": database.user, "password": database.password}
    return step(f"{database.dialect}writer", connection=[{"jdbcUrl": url}], **login, **parameters)


def from_file(folder, messages, **parameters):
    path = folder / "messages.json"
    path.write_text("".join(f"{line}\n" for line in messages))
    return step("cdcreader", path=str(path), **parameters)


def apply(rowferry, database, messages, expect=0, **parameters):
    return rowferry.run(job(from_file(rowferry.folder, messages, **parameters), applier(database)), expect=expect)


# One table for each way of applying: by key, in runs beside a second unique key or a foreign key, and one by one.
KEYS = {"plain": ("id",), "pair": ("id", "s"), "coded": ("id",), "parent": ("id",), "child": ("id",)}
TABLES = [
    "CREATE TABLE plain (id INT PRIMARY KEY, a INT DEFAULT 7, b INT, s VARCHAR(20), n INT DEFAULT 0)",
    "CREATE TABLE pair (id INT, a INT DEFAULT 7, b INT, s VARCHAR(20), PRIMARY KEY (id, s))",
    "CREATE TABLE coded (id INT PRIMARY KEY, a INT UNIQUE, b INT, s VARCHAR(20))",
    "CREATE TABLE parent (id INT PRIMARY KEY, a INT, b INT, s VARCHAR(20))",
    """CREATE TABLE child (id INT PRIMARY KEY, a INT, b INT, s VARCHAR(20),
       FOREIGN KEY (a) REFERENCES parent (id) ON DELETE CASCADE)""",
    "CREATE TABLE log (n INT)",
]


class Model:
    """Makes random changes, and applies each at once to SQLite by a statement of its own.

    The table `log` has no key, so a change that is applied twice shows there.
    """

    def __init__(self, seed, keys=60, refusals=False, from_mysql=False):
        self.random, self.keys, self.refusals, self.from_mysql = random.Random(seed), keys, refusals, from_mysql
        self.database = sqlite3.connect(":memory:", isolation_level=None)
        for sql in ["PRAGMA foreign_keys = on", *TABLES]:
            self.database.execute(sql)
        self.counts = dict.fromkeys(("read", "written", "skipped", "rejected"), 0)

    def _image(self, table):
        pick = self.random
        text = pick.choice(["x", "it's", "a,b", "\\", "😀"])
        values = {
            "a": pick.choice([None, *pick.choices(range(self.keys * 2), k=5)]),
            "b": pick.randrange(99),
            "s": text,
        }
        image = {name: value for name, value in values.items() if name in KEYS[table] or pick.random() < 0.7}
        return {"id": pick.randrange(self.keys), **image}

    def _execute(self, operation, table, after, before):
        if operation == "T":
            return self.database.execute(f"DELETE FROM {table}") and "written"
        key = [(before or after)[name] for name in KEYS[table]]
        where = " AND ".join(f"{name} = ?" for name in KEYS[table])
        if operation == "D":
            return self.database.execute(f"DELETE FROM {table} WHERE {where}", key) and "written"
        settings = ", ".join(f"{name} = ?" for name in after)
        if self.database.execute(f"UPDATE {table} SET {settings} WHERE {where}", [*after.values(), *key]).rowcount:
            return "written"
        if operation == "U":
            return "skipped"
        marks = ", ".join("?" * len(after))
        self.database.execute(f"INSERT INTO {table} ({', '.join(after)}) VALUES ({marks})", [*after.values()])
        return "written"

    def _take_key_over(self, table, after, before):
        self.database.execute("BEGIN")
        with contextlib.suppress(sqlite3.IntegrityError):
            self._execute("D", table, None, after)
            self._execute("U", table, after, before)
            self.database.execute("COMMIT")
            return "written"
        self.database.execute("ROLLBACK")
        return "rejected"

    def _change(self, table, operation):
        after, before = self._image(table), None
        if operation in "UD":
            before = {name: after[name] for name in KEYS[table]}
        if operation == "U":
            after.setdefault("b", 0)
            after["id"] = self.random.randrange(self.keys) if self.random.random() < 0.02 else after["id"]
        if operation in "DT":
            after = None
        outcome = "rejected"
        with contextlib.suppress(sqlite3.IntegrityError):
            outcome = self._execute(operation, table, after, before)
        if outcome == "rejected" and self.from_mysql and operation == "U" and after["id"] != before["id"]:
            outcome = self._take_key_over(table, after, before)
        if outcome == "rejected" and not self.refusals:
            return []
        self.counts["read"] += 1
        self.counts[outcome] += 1
        return [(operation, table, after, before)]

    def changes(self, count):
        """In stretches that keep to one table, or one operation, or neither."""
        made = []
        while len(made) < count:
            tables = self.random.sample(list(KEYS), self.random.choice([1, 1, 2, 5]))
            operations = self.random.choice(["I", "U", "IIUUUUD", "IIUUUUD", "IUD"])
            for _ in range(self.random.choice([3, 20, 100])):
                operation = "T" if self.random.random() < 0.001 else self.random.choice(operations)
                made += self._change(self.random.choice(tables), operation)
            self.database.execute("INSERT INTO log VALUES (?)", [self.counts["read"]])
            made.append(("I", "log", {"n": self.counts["read"]}, None))
            self.counts["read"] += 1
            self.counts["written"] += 1
        return made

    def check(self, database):
        for table in [*KEYS, "log"]:
            expected = self.database.execute(f"SELECT * FROM {table}").fetchall()
            assert sorted(database.query(f"SELECT * FROM {table}"), key=repr) == sorted(expected, key=repr), table
