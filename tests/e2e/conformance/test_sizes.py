"""Memory is bounded in bytes, and small jobs are cheap."""

import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import job

from .support import SERVERS, both_paths, ids, numbered, on, rejected_ids, series

MB = 2**20


def make_big(database, groups):
    """Each group is a number of rows and their size."""
    for table in "st":
        database.execute(
            f"CREATE TABLE {table} (id INTEGER, v {'LONGTEXT' if database.dialect == 'mysql' else 'TEXT'})"
        )
    first = 0
    for count, size in groups:
        text = (
            f"hex(zeroblob({size // 2}))" if database.kind == "sqlite" else f"repeat('0123456789abcdef', {size // 16})"
        )
        database.execute(f"INSERT INTO s SELECT {first} + n, {text} FROM {series(database, count)}")
        first += count


def check_big_copy(rowferry, database, groups, most_memory, fast=True):
    make_big(database, groups)
    steps = database.reader("s", fastPath=fast), database.writer("t", fastPath=fast)
    result = rowferry.run(job(*steps), measure_memory=True, timeout=1200)
    summary = "SELECT count(*), sum(id), sum(length(v)), max(substr(v, length(v) - 20)) FROM "
    assert database.query(summary + "t") == database.query(summary + "s")
    assert rowferry.sanitized or result.peak_memory < most_memory


@both_paths
@on("mariadb", "postgresql", "sqlite")
def test_memory_follows_the_largest_row_and_not_their_number(rowferry, database, fast):
    check_big_copy(rowferry, database, [(1000, 16), (40, 2 * MB)], 64 * MB, fast)


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_five_million_small_rows_and_then_huge_ones_fit_in_512_mb(rowferry, database):
    check_big_copy(rowferry, database, [(5_000_000, 16), (200, 8 * MB), (1, 80 * MB)], 512 * MB)


@on("mariadb", "postgresql")
def test_running_out_of_memory_is_a_failure(rowferry, database):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (48 * MB, 48 * MB))

    # A sanitizer needs more address space than any limit leaves, but can refuse large requests itself.
    limit = {"env": {"ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=48:log_path=/dev/null"}}
    make_big(database, [(1, 64 * MB)])
    steps = database.reader("s"), database.writer("t")
    result = rowferry.run(job(*steps), expect=1, **(limit if rowferry.sanitized else {"preexec_fn": cap}))
    assert "memory" in result.stderr
    assert ids(database, "t") == []


@both_paths
def test_a_row_beyond_the_packet_limit_of_the_target_loads_or_is_named(rowferry, mariadb, sqlite, fast):
    make_big(sqlite, [(2, 16), (1, 3 * MB), (20, MB // 4)])
    mariadb.execute("CREATE TABLE t (id INTEGER, v LONGTEXT)")
    before = mariadb.value("SELECT @@global.max_allowed_packet")
    mariadb.execute(f"SET GLOBAL max_allowed_packet = {MB}")
    try:
        result = rowferry.run(job(sqlite.reader("s"), mariadb.writer("t", fastPath=fast), errorLimit={"record": 1}))
    finally:
        mariadb.execute(f"SET GLOBAL max_allowed_packet = {before}")
    assert rejected_ids(result) in ([], [3])
    expected = [
        row for row in sqlite.query("SELECT id, length(v) FROM s ORDER BY id") if row[0] not in rejected_ids(result)
    ]
    assert mariadb.query("SELECT id, length(v) FROM t ORDER BY id") == expected


@on(*SERVERS)
@pytest.mark.parametrize("count", [10, pytest.param(300, marks=pytest.mark.long)])
def test_many_small_jobs_run_side_by_side(rowferry, database, count):
    numbered(database, "s", 30 * count)
    numbered(database, "t")
    lock = threading.Lock()

    def run(number):
        reader = database.reader("s", where=f"id > {30 * number} AND id <= {30 * number + 30}")
        with lock:
            process = rowferry.start(job(reader, database.writer("t")), measure_memory=True)
        return process.wait().expect(0)

    with ThreadPoolExecutor(20) as pool:
        results = list(pool.map(run, range(count)))
    assert ids(database, "t") == ids(database, "s")
    assert rowferry.sanitized or max(result.peak_memory for result in results) < 40 * MB
