"""What rules do to tables, rows and columns."""

import hashlib
import hmac
import json
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from copying.support import address, columns, copy, indexes, omissions, outcomes, quoted, rows, tables, types
from harness import job, step, stream_writer
from verify.support import DIFFERENT, findings, verify

SECRET = {"ROWFERRY_MASK_SECRET": "pepper-and-salt"}
CLEAR = ("ann@example.com", "bo@example.com", "13800138000")


def hashed(text):
    return hmac.new(b"pepper-and-salt", text.encode(), "sha256").hexdigest()


def shop(database):
    database.execute(
        "CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(80) NOT NULL, phone VARCHAR(20), password VARCHAR(20))",
        "CREATE UNIQUE INDEX users_email ON users (email)",
        "CREATE UNIQUE INDEX users_phone ON users (phone)",
        "CREATE TABLE orders (id INT PRIMARY KEY, price DECIMAL(8,2) NOT NULL, qty INT, status VARCHAR(10))",
        "CREATE INDEX orders_price ON orders (price, status)",
    )
    database.insert("users", [(1, CLEAR[0], CLEAR[2], "hunter2"), (2, CLEAR[1], None, "x")])
    database.insert("orders", [(1, "2.50", 3, "paid"), (2, "1.00", 1, "test"), (3, "0.99", None, "paid")])
    return database


RULES = [
    {
        "source": "orders",
        "target": "sales",
        "where": "status <> 'test'",
        "columns": {"*": "*", "id": "order_id", "price": "unit_price"},
        "add": {"total": "price * qty"},
        "types": {"total": "decimal(10,2)"},
    },
    {"mask": {"email": "hash", "ph*": "last 4"}, "columns": {"password": "", "$table": "origin"}},
]
USERS = [(1, hashed(CLEAR[0]), "*******8000", "users"), (2, hashed(CLEAR[1]), None, "users")]


def rules_file(rowferry, rules):
    return "--rules", rowferry.write_job(json.dumps(rules), "rules.json")


def with_rules(document, *rules):
    document["job"]["tables"] = list(rules)
    return document


@pytest.mark.parametrize("kinds", [("mariadb", "postgresql"), ("postgresql", "mariadb"), ("sqlite", "sqlite")])
def test_a_database_arrives_by_its_rules_and_verify_follows_them(rowferry, open_database, kinds):
    source, target, plain = shop(open_database(kinds[0])), open_database(kinds[1]), open_database(kinds[1])
    flags = rules_file(rowferry, RULES)
    result = copy(rowferry, source, target, *flags, env=SECRET)
    assert tables(target) == ["sales", "users"] and rows(target, "users") == USERS
    assert [(r[0], r[4] and Decimal(str(r[4])), r[5]) for r in rows(target, "sales")] == [
        (1, Decimal("7.5"), "orders"),
        (3, None, "orders"),
    ]
    assert indexes(target, "users") == [("primary", "id"), ("unique", "email")]
    assert indexes(target, "sales") == [("index", "unit_price,status"), ("primary", "order_id")]
    assert "index users_phone, since rules change its columns" in omissions(result)
    copy(rowferry, source, plain, "--table", "orders")
    assert list(columns(target, "sales").values())[:4] == list(columns(plain, "orders").values())
    assert types(target, "sales")["total"] in ("decimal(10,2)", "numeric(10,2)")

    sides = address(source), address(target)
    verify(rowferry, sides, *flags, env=SECRET)
    target.execute("UPDATE users SET phone = 'x' WHERE id = 1")
    result = verify(rowferry, sides, *flags, env=SECRET, expect=DIFFERENT)
    assert findings(result) == {"different": 1} and not any(clear in result.output for clear in CLEAR)
    verify(rowferry, sides, *flags, "--repair", env=SECRET)
    assert rows(target, "users") == USERS


def test_repair_follows_a_masked_key_and_a_filter(rowferry, open_database):
    source, target = open_database("mariadb"), open_database("postgresql")
    source.execute("CREATE TABLE users (email VARCHAR(80) PRIMARY KEY, visits INT)")
    source.insert("users", [(CLEAR[0], 1), (CLEAR[1], 2), ("cy@example.com", 3), ("robot@example.com", 0)])
    flags = "--mask", "email=hash", "--rename", "visits=n", "--where", "users:visits > 0"
    copy(rowferry, source, target, *flags, env=SECRET)
    wanted = sorted(rows(target, "users"))
    assert sorted(n for _, n in wanted) == [1, 2, 3]
    target.execute("UPDATE users SET n = 9 WHERE n = 1", "DELETE FROM users WHERE n = 2")
    result = verify(rowferry, (address(source), address(target)), *flags, "--repair", env=SECRET)
    assert sorted(rows(target, "users")) == wanted and "example.com" not in result.output


def test_rules_apply_to_hudi_tables(rowferry, sqlite):
    flags = "--format", "hudi", *rules_file(rowferry, RULES)
    copy(rowferry, shop(sqlite), "lake/", *flags, env=SECRET)
    verify(rowferry, (address(sqlite), "lake/"), *flags, env=SECRET)
    back = sqlite.another()
    copy(rowferry, "lake/users", back)
    copy(rowferry, "lake/sales", back)
    assert sorted(rows(back, "users")) == USERS and sorted(back.query("SELECT order_id FROM sales")) == [(1,), (3,)]


def test_rules_apply_to_files_on_either_side(rowferry, sqlite, tmp_path):
    flags = rules_file(rowferry, RULES)
    copy(rowferry, shop(sqlite), "lake/", "--format", "parquet", *flags, env=SECRET)
    assert [tuple(row.values()) for row in pq.read_table(tmp_path / "lake/users.parquet").to_pylist()] == USERS
    assert str(pq.read_table(tmp_path / "lake/sales.parquet").schema.field("total").type) == "decimal128(10, 2)"
    verify(rowferry, (address(sqlite), "lake/"), "--format", "parquet", *flags, env=SECRET)

    target = sqlite.another()
    rules = [{"source": "sales", "target": "big", "drop": "total == null"}, {"mask": {"origin": "first 1"}}]
    result = copy(rowferry, "lake/", target, *rules_file(rowferry, rules))
    assert result.counts == {"read": 4, "written": 3, "filtered": 1}
    assert target.query("SELECT order_id, origin FROM big") == [(1, "o*****")]
    assert (
        "`drop` filters any rows"
        in rowferry.run(
            with_rules(
                job(step("txtfilereader", path="lake/sales.parquet", fileFormat="parquet"), stream_writer()),
                {"where": "1"},
            ),
            expect=2,
        ).stderr
    )


def test_the_flags_make_rules(rowferry, sqlite):
    target = shop(sqlite).another()
    flags = [
        *("--mask", "users.email=sha256,phone", "--exclude-column", "password", "--rename", "orders.qty=count"),
        *("--compute", "label=status.substring(0, 1) + id", "--source-column", "src"),
        *("--where", "id < 3", "--where", "orders: status = 'paid'"),
    ]
    copy(rowferry, sqlite, target, *flags)
    assert rows(target, "users")[0] == (1, hashlib.sha256(CLEAR[0].encode()).hexdigest(), "***", "users")
    assert target.query("SELECT id, count, label, src FROM orders") == [(1, 3, "p1", "orders")]

    again = sqlite.another()
    rowferry.run(rowferry.command("copy", address(sqlite), address(again), *flags, "--print-job").stdout)
    assert rows(again, "users") == rows(target, "users")


def test_shards_merge_with_their_names(rowferry, mariadb, sqlite, tmp_path):
    (tmp_path / "in").mkdir()
    for number in (1, 2):
        mariadb.execute(f"CREATE TABLE part_{number} (n INT)", f"INSERT INTO part_{number} VALUES ({number})")
        (tmp_path / f"in/day{number}.csv").write_text(f"n\n{number}\n")
    flags = rules_file(rowferry, [{"source": "part_*", "columns": {"$database": "db", "$table": "part"}}])
    copy(rowferry, mariadb, sqlite, "--to", "whole", *flags)
    assert rows(sqlite, "whole") == [(1, mariadb.name, "part_1"), (2, mariadb.name, "part_2")]
    copy(rowferry, "in/", sqlite, "--to", "days", "--source-column", "file")
    assert rows(sqlite, "days") == [(1, "day1"), (2, "day2")]
    merging = rules_file(rowferry, [{"source": "part_*", "target": "parts"}])
    assert "--to parts" in copy(rowferry, mariadb, sqlite, *merging, expect=2).stderr


def test_a_pattern_sees_the_database_only_if_it_has_a_dot(rowferry, postgresql, sqlite):
    shop(postgresql)
    rules = [{"source": f"{postgresql.name}*", "where": "false", "optional": True}]
    rules += [{"source": r"public\.(ORD|x).*", "where": "id = 1"}]
    rules += [{"source": f"{postgresql.name}.public.users", "where": "id = 2"}]
    copy(rowferry, postgresql, sqlite, *rules_file(rowferry, rules))
    assert [[row[0] for row in rows(sqlite, name)] for name in ("orders", "users")] == [[1], [2]]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"mask": {"emial": "redact"}}, "emial matches no column of any table (the nearest is email)"),
        ({"source": "orders", "mask": {"email": "redact"}}, "email matches no column of the table orders"),
        ({"source": "user", "mask": {"email": "null"}}, "user matches no table that is read (the nearest is users)"),
        ({"maks": {"email": "redact"}}, 'did you mean "mask"'),
        ({"mask": {"email": "hsah"}}, "expected redact, null, hash"),
        ({"mask": {"email": "hash"}}, "hash needs a secret"),
        ({"mask": ["email"]}, "expected an object"),
        ({"columns": {"pasword": ""}}, "pasword matches no column"),
        ({"values": {"emial": "'x'"}}, "emial matches no column"),
        ({"add": {"x": "prize * 2"}}, "no table has all the columns"),
        ({"add": {"x": "1 +"}}, "add.x"),
        ({"add": {"id": "1"}}, "two columns called id"),
        ({"types": {"price": "string"}}, "computes such a column"),
        ({"incremental": "changed"}, "changed matches no column"),
        ({"source": "user.*", "where": "1 = 0"}, "two readings"),
        ({"source": "users", "where": " "}, "it is blank"),
        ({"where": "id = ${id}"}, "has no value"),
    ],
)
def test_a_rule_that_would_not_apply_stops_the_copy_before_anything_is_touched(rowferry, sqlite, rule, message):
    result = copy(rowferry, shop(sqlite), "out/", *rules_file(rowferry, [rule]), expect=2)
    assert message in result.stderr and "job.tables" not in result.stderr
    assert not list(rowferry.folder.glob("out/[!.]*"))


def test_a_misspelt_mask_stops_a_folder_before_its_first_file(rowferry, sqlite, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("id\n1\n")
    (tmp_path / "in/b.csv").write_text("id,email\n1,ann@example.com\n")
    copy(rowferry, "in/", sqlite, "--mask", "mail", expect=2)
    assert tables(sqlite) == []
    (tmp_path / "in/c.csv").write_text("1,ann@example.com\n2,bo@example.com\n")
    assert "have no names" in copy(rowferry, "in/", sqlite, "--mask", "email", expect=1).stderr
    assert tables(sqlite) == ["a", "b"] and rows(sqlite, "b") == [(1, "***")]


@pytest.mark.parametrize("place", ["root", "setting", "entry", "reader", "job"])
def test_rules_in_the_wrong_place_stop_a_job(rowferry, sqlite, place):
    document = job(shop(sqlite).reader("users"), stream_writer())
    body = document["job"]
    entry = body["content"][0]
    holder = {"root": document, "setting": body["setting"], "entry": entry, "reader": entry["reader"]["parameter"]}
    holder.get(place, body)["rules" if place == "job" else "tables"] = [{"mask": {"email": "redact"}}]
    result = rowferry.run(document, expect=2)
    assert "belong in the list job.tables" in result.stderr and result.stdout == ""


def test_a_target_that_the_writer_would_pass_over_is_refused(rowferry, sqlite):
    document = job(shop(sqlite).reader("users"), sqlite.another().writer("people", createTable=True))
    assert "has no @table" in rowferry.run(with_rules(document, {"target": "folk"}), expect=2).stderr


def test_no_rejected_row_shows_what_a_rule_hides(rowferry, sqlite):
    target = shop(sqlite).another()
    target.execute("CREATE TABLE users (id INT CHECK (id > 1), email TEXT, phone TEXT, n TEXT)")
    rule = {
        "mask": {"email": "redact", "phone": "null"},
        "columns": {"password": ""},
        "add": {"n": "id == 2 ? email * 2 : 0"},
    }
    result = rowferry.run(with_rules(job(sqlite.reader("users"), target.writer("users")), rule), expect=3)
    assert sorted(reject["stage"] for reject in result.rejects) == ["rules", "writer"]
    assert not any(clear in result.output + json.dumps(result.rejects) for clear in (*CLEAR, "hunter2"))


def test_a_column_that_the_source_computes_from_a_masked_one_is_a_stop(rowferry, database):
    database.execute(
        "CREATE TABLE t (email VARCHAR(40), shout VARCHAR(40) GENERATED ALWAYS AS (upper(email)) STORED)",
        "INSERT INTO t (email) VALUES ('ann@example.com')",
    )
    assert "computes shout from email" in copy(rowferry, database, "-", "--mask", "email", expect=2).stderr
    assert copy(rowferry, database, "-", "--mask", "email,shout").lines == ["email,shout", "***,***"]


def test_a_masked_key_is_no_key_unless_it_is_hashed(rowferry, sqlite):
    shop(sqlite)
    for method, keys in (("redact", []), ("sha256", [("primary", "id")])):
        target = sqlite.another()
        copy(rowferry, sqlite, target, "--table", "orders", "--mask", f"id={method}")
        assert len(rows(target, "orders")) == 3
        assert [index for index in indexes(target, "orders") if index[0] == "primary"] == keys


def test_a_renamed_column_keeps_its_partial_index(rowferry, postgresql):
    target = shop(postgresql).another()
    postgresql.execute("CREATE UNIQUE INDEX open_orders ON orders (lower(status), qty) WHERE status <> 'status'")
    copy(rowferry, postgresql, target, "--table", "orders", "--rename", "status=State")
    made = target.value("SELECT indexdef FROM pg_indexes WHERE indexdef LIKE '%lower%'")
    assert made.count(quoted(target, "State")) == 2 and "'status'" in made


def test_replace_keeps_the_rows_outside_a_rules_filter(rowferry, mariadb):
    target = shop(mariadb).another()
    flags = "--mask", "email=sha256", "--rename", "qty=count"
    copy(rowferry, mariadb, target, *flags)
    mariadb.execute("DELETE FROM orders WHERE id <> 2", "DELETE FROM users WHERE id = 1")
    result = copy(rowferry, mariadb, target, *flags, "--mode", "replace", "--where", "orders: id < 3")
    assert outcomes(result) == {"orders": 1, "users": 1}
    assert [[row[0] for row in rows(target, name)] for name in ("orders", "users")] == [[2, 3], [2]]
    mariadb.execute("DELETE FROM orders", "DELETE FROM users")
    filters = "--where", "users: email = 'a'", "--where", "orders: qty > 0"
    result = copy(rowferry, mariadb, target, *flags, "--mode", "replace", *filters, expect=2)
    assert all("renames or changes the filter's columns" in error for error in outcomes(result).values())
    assert "outside --where" in copy(rowferry, mariadb, "out/", "--mode=replace", "--where=users:id>1", expect=2).stderr
