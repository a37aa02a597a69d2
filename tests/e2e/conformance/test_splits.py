"""Parallel reads: each row exactly once, in even splits."""

import datetime
import hashlib

import pytest

from harness import job, wait_until

from .support import (
    MYSQLS,
    SERVERS,
    both_paths,
    csv_files,
    csv_writer,
    export_splits,
    ids,
    lenient_session,
    numbered,
    on,
    series,
)

pytestmark = pytest.mark.threads

COUNT = 1000
HASHES = [hashlib.md5(str(n).encode()).hexdigest() for n in range(1, COUNT + 1)]
WORDS = [*HASHES, *(h.upper() for h in HASHES[:200]), "o'x", "中", "😀", "", " ", "a ", "A", "é", "\\", "%_", "\t"]
START = datetime.datetime(1960, 1, 1)
KEYS = {
    "dense": range(COUNT),
    "gaps": [-(2**63), *range(COUNT // 2), *range(2**62, 2**62 + COUNT // 2), 2**63 - 1],
    "unsigned": [0, *range(2**63 - COUNT // 2, 2**63 + COUNT // 2), 2**64 - 1],
    "decimal": [f"123456789012345678.{n:012}" for n in range(COUNT)],
    "double": [n / 7 - 50 for n in range(COUNT)],
    "words": WORDS,
    "quotes": [f"'\\{n}\\'" for n in range(COUNT)],
    "bytes": [bytes.fromhex(h)[:5] for h in HASHES],
    "uuid": HASHES,
    "date": [str(START.date() + datetime.timedelta(days=n**2)) for n in range(COUNT)],
    "moment": [str(START + datetime.timedelta(microseconds=n)) for n in range(COUNT)],
    # Through the hour that Shanghai's clocks repeated.
    "instant": [str(datetime.datetime(1988, 9, 10, 9) + datetime.timedelta(minutes=n)) for n in range(COUNT)],
    "labels": ["z", "a", "m", "b", "y", "c", "x", "d"] * (COUNT // 8),
}
COMMON = [
    ("BIGINT", "dense"),
    ("BIGINT", "gaps"),
    ("DATE", "date"),
    ("DOUBLE PRECISION", "double"),
    ("VARCHAR(40)", "quotes"),
]
KEY_TYPES = {
    "mysql": [
        *COMMON,
        ("BIGINT UNSIGNED", "unsigned"),
        ("DECIMAL(30,12)", "decimal"),
        ("FLOAT", "double"),
        ("CHAR(32) COLLATE utf8mb4_general_ci", "words"),
        ("VARCHAR(32) COLLATE utf8mb4_bin", "words"),
        ("VARCHAR(32) COLLATE utf8mb4_unicode_ci", "words"),
        ("VARCHAR(32) CHARSET gbk", "quotes"),
        ("VARBINARY(5)", "bytes"),
        ("DATETIME(6)", "moment"),
        ("TIMESTAMP NULL", "instant"),
    ],
    "postgresql": [
        *COMMON,
        ("numeric", "decimal"),
        ("real", "double"),
        ('text COLLATE "C"', "words"),
        ('varchar(32) COLLATE "en-x-icu"', "words"),
        ("char(32)", "words"),
        ("bytea", "bytes"),
        ("uuid", "uuid"),
        ("timestamp", "moment"),
        ("timestamptz", "instant"),
    ],
    "sqlite": [*COMMON, ("TEXT", "words"), ("TEXT COLLATE NOCASE", "words"), ("BLOB", "bytes"), ("", "mixed")],
}
KEYS["mixed"] = [*range(300), *(n / 7 for n in range(300)), *HASHES[:300], *KEYS["bytes"][:300]]


def split_ids(rowferry, reader, channels):
    return [[int(row[0]) for row in file] for file in export_splits(rowferry, reader, channels=channels)]


def check_splits(files, count, channels, what=""):
    assert sorted(number for file in files for number in file) == list(range(count)), what
    assert max(map(len, files)) <= 1.5 * count / channels, (what, sorted(map(len, files)))


def make_keyed(database, table, declared, keys, index=True):
    database.execute(f"CREATE TABLE {table} (id INTEGER, k {declared})")
    database.insert(table, enumerate(keys))
    if index:
        database.execute(f"CREATE INDEX {table}_k ON {table} (k)")


@both_paths
def test_every_kind_of_key_splits_evenly(rowferry, database, fast):
    lenient_session(database)
    for number, (declared, name) in enumerate(KEY_TYPES[database.dialect]):
        keys = [*KEYS[name], None, None]
        make_keyed(database, f"s{number}", declared, keys, index=fast)
        files = split_ids(rowferry, database.reader(f"s{number}", "id", splitPk="k", fastPath=fast), 4)
        check_splits(files, len(keys), 4, f"{name} as {declared}")


def test_hashes_as_the_primary_key_come_once_each(rowferry, mariadb):
    keys = [*HASHES, "o'x", "中"]
    mariadb.execute("CREATE TABLE s (k CHAR(32) COLLATE utf8mb4_general_ci PRIMARY KEY)")
    mariadb.insert("s", [(key,) for key in keys])
    files = export_splits(rowferry, mariadb.reader("s", splitPk="k"), channels=8)
    assert sorted(key for file in files for (key,) in file) == sorted(keys)
    assert len(files) >= 8


def test_keys_that_cannot_be_spread_still_come_once(rowferry, database):
    cases = [("INTEGER", [None] * 9), ("INTEGER", [7] * 9), ("INTEGER", [1]), ("INTEGER", [1, 2, None])]
    if database.dialect == "mysql":
        lenient_session(database)
        cases += [("ENUM('z','a','m','b','y','c','x','d')", KEYS["labels"]), ("BIT(10)", KEYS["dense"])]
        cases += [("DATE", ["0000-00-00", "2021-02-00", "2021-02-31", "2021-03-01"] * 20)]
    elif database.dialect == "postgresql":
        cases += [("float8", ["NaN", "Infinity", "-Infinity", "0"] * 20), ("date", ["infinity", "0044-03-15 BC"] * 20)]
    for number, (declared, keys) in enumerate(cases):
        make_keyed(database, f"s{number}", declared, keys, index=False)
        files = split_ids(rowferry, database.reader(f"s{number}", "id", splitPk="k"), 4)
        assert sorted(number for file in files for number in file) == list(range(len(keys))), declared


def test_an_empty_table_splits(rowferry, database):
    numbered(database, "s")
    assert not any(split_ids(rowferry, database.reader("s", splitPk="id"), 4))


def test_a_condition_with_or_holds_in_every_split(rowferry, database):
    make_keyed(database, "s", "INTEGER", range(5000))
    reader = database.reader("s", splitPk="k", where="id < 200 OR id < 400 -- the first")
    check_splits(split_ids(rowferry, reader, 4), 400, 4)


def test_nothing_is_split_unless_the_job_asks(rowferry, database):
    numbered(database, "s", 100)
    assert split_ids(rowferry, database.reader("s"), 4) == [list(range(1, 101))]
    assert split_ids(rowferry, database.reader("s", splitPk="id"), 1) == [list(range(1, 101))]


def test_auto_pk_finds_a_key(rowferry, database):
    keys = {
        "k INTEGER PRIMARY KEY": 4,
        "k VARCHAR(9), PRIMARY KEY (k, id)": 4,
        "k INTEGER NOT NULL UNIQUE": 4,
        "k INTEGER": 1,
    }
    for number, (key, spread) in enumerate(keys.items()):
        database.execute(f"CREATE TABLE s{number} (id INTEGER, {key})")
        database.insert(f"s{number}", [(n, n * 3) for n in range(COUNT)])
        check_splits(split_ids(rowferry, database.reader(f"s{number}", "id", autoPk=True), 4), COUNT, spread, key)


def test_postgresql_splits_share_one_snapshot(rowferry, postgresql, tmp_path):
    """Row 1 is held back until rows have moved between the splits that have yet to start."""
    numbered(postgresql, "s", 1000)
    postgresql.execute("SELECT pg_advisory_lock(1)")
    gate = "CASE WHEN id = 1 OR id % 50 = 0 THEN pg_advisory_xact_lock_shared(1)::text END"
    reader = postgresql.reader("s", ["id", "v", gate], splitPk="id")
    process = rowferry.start(job(reader, csv_writer(tmp_path / "out"), channels=2))
    waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
    wait_until(lambda: postgresql.value(waiting) == 2, "both channels to be inside a split")
    postgresql.execute("UPDATE s SET id = 2000 - id, v = 'moved' WHERE id % 2 = 1", "SELECT pg_advisory_unlock(1)")
    process.wait().expect(0)
    files = csv_files(tmp_path / "out")
    assert len(files) > 2
    assert sorted((int(row[0]), row[1]) for file in files for row in file) == [(n, "row") for n in range(1, 1001)]


@on(*MYSQLS)
def test_the_outer_ranges_are_open(rowferry, database):
    """Rows that arrive beyond the smallest and the largest key, after the splits are planned, are read."""
    numbered(database, "s", 1000)
    numbered(database, "t")
    arrive = "INSERT INTO s VALUES (-5, 'early'), (5000, 'late')"
    rowferry.run(job(database.reader("s", splitPk="id"), database.writer("t", preSql=[arrive]), channels=4))
    assert ids(database, "t") == ids(database, "s")


@on(*SERVERS)
def test_max_connections_caps_the_sessions(rowferry, database):
    """The server itself refuses this user a further connection."""
    numbered(database, "s", 2000)
    numbered(database, "t")
    user = f"capped_{database.name}"
    if database.dialect == "mysql":
        database.execute(f"CREATE USER {user} IDENTIFIED BY 'capped-password' WITH MAX_USER_CONNECTIONS 6")
        database.execute(f"GRANT ALL ON {database.name}.* TO {user}")
    else:
        database.execute(
            f"CREATE USER {user} PASSWORD 'capped-password' CONNECTION LIMIT 6", f"GRANT ALL ON s, t TO {user}"
        )
    options = {"username": user, "password": "capped-password", "maxConnections": 2}
    result = rowferry.run(
        job(database.reader("s", splitPk="id", **options), database.writer("t", **options), channels=16)
    )
    assert ids(database, "t") == ids(database, "s")
    assert "connection" not in result.stderr.replace("maxConnections", "").lower()


def test_a_large_table_with_dense_keys_splits_evenly(rowferry, database):
    numbered(database, "s")
    database.execute(f"INSERT INTO s SELECT n - 1, NULL FROM {series(database, 150000)} ORDER BY n")
    database.execute("ANALYZE TABLE s" if database.dialect == "mysql" else "ANALYZE s")
    check_splits(split_ids(rowferry, database.reader("s", "id", splitPk="id"), 4), 150000, 4)
