"""The benchmark's table: its definition in each system, its rows, and one checksum that all of them compute."""

from typing import NamedTuple


class Column(NamedTuple):
    name: str
    mysql: str
    postgresql: str
    datax: str
    value: str  # MySQL's expression of the row number n.
    nullable: bool = False


NOTE = """ELT(1 + n % 5, NULL, CONCAT('请放在前台 ', n), CONCAT('say "hi", then ring ', n), {0}, {0})""".format(
    "CONCAT('leave at door ', LEFT(SHA1(n), 20))"
)
START = "TIMESTAMP '2025-01-01 00:00:00'"
COLUMNS = [
    Column("id", "BIGINT", "bigint", "long", "n"),
    Column("customer_id", "INT", "integer", "long", "CRC32(n) % 500000"),
    Column("order_no", "CHAR(32)", "char(32)", "string", "MD5(n)"),
    Column(
        "status", "VARCHAR(16)", "varchar(16)", "string", "ELT(1 + n % 4, 'created', 'paid', 'shipped', 'refunded')"
    ),
    Column("quantity", "SMALLINT", "smallint", "long", "1 + CRC32(n) % 20"),
    Column("amount", "DECIMAL(12,2)", "numeric(12,2)", "double", "CRC32(-n) % 1000000 / 100"),
    Column("score", "DOUBLE", "double precision", "double", "IF(n % 7, CRC32(n) % 100000 / 1e3, NULL)", nullable=True),
    Column("note", "VARCHAR(200)", "varchar(200)", "string", NOTE, nullable=True),
    Column("dt", "DATE", "date", "date", f"DATE({START}) + INTERVAL n % 30 DAY"),
    Column("created_at", "DATETIME", "timestamp(0)", "date", f"{START} + INTERVAL n SECOND"),
    Column("updated_at", "DATETIME(3)", "timestamp(3)", "date", f"{START} + INTERVAL n * 1001000 MICROSECOND"),
]
NAMES = [column.name for column in COLUMNS]
TIMES = [column.name for column in COLUMNS if column.datax == "date"]

Checksum = tuple[int, int]  # Rows, and the sum of 60 bits of each row's MD5.


def create(dialect: str, table: str, auto_increment: bool = False) -> str:
    parts = [f"{c.name} {getattr(c, dialect)}{'' if c.nullable else ' NOT NULL'}" for c in COLUMNS]
    parts[0] += " AUTO_INCREMENT PRIMARY KEY" if auto_increment else " PRIMARY KEY"
    return f"CREATE TABLE {table} ({', '.join(parts)})" + (" CHARSET utf8mb4" if dialect == "mysql" else "")


def fill_mysql(table: str, rows: int) -> list[str]:
    """A million rows to a statement, in key order, in SQL that MariaDB and MySQL both take."""
    values = ", ".join(column.value for column in COLUMNS)
    thousand = "WITH RECURSIVE thousand (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM thousand WHERE i < 999)"
    return [
        f"INSERT INTO {table} {thousand} SELECT {values} FROM (SELECT CAST({done} + a.i * 1000 + b.i + 1 AS SIGNED) n"
        f" FROM thousand a, thousand b) numbers WHERE n <= {rows} ORDER BY n"
        for done in range(0, rows, 1_000_000)
    ]


def duckdb_source(pattern: str, delimiter: str, null: str, date_type: str = "TIMESTAMP") -> str:
    """DataX's file reader makes every date a date and time, so a check reads them as that."""
    types = {c.name: "TIMESTAMP" if c.name in TIMES else c.mysql for c in COLUMNS} | {"dt": date_type}
    quote = '"' if delimiter == "," else ""
    options = f"delim = '{delimiter}', quote = '{quote}', escape = '{quote}', nullstr = '{null}'"
    return f"read_csv('{pattern}', auto_detect = false, header = false, {options}, columns = {types})"


def checksum_query(dialect: str, source: str) -> str:
    """Systems print doubles differently, so a score goes in as thousandths, and whether it is exactly that."""
    time, integer, thousand, number = {
        "mysql": ("DATE_FORMAT({}, '%Y%m%d%H%i%s%f')", "SIGNED", "1e3", "CAST(CONV({}, 16, 10) AS SIGNED)"),
        "postgresql": ("to_char({}, 'YYYYMMDDHH24MISSUS')", "bigint", "1000::float8", "('x' || {})::bit(60)::bigint"),
        "duckdb": ("strftime({}, '%Y%m%d%H%M%S%f')", "BIGINT", "1000::DOUBLE", "('0x' || {})::BIGINT"),
    }[dialect]
    thousandths = f"CAST(ROUND(score * 1000) AS {integer})"
    parts = [name for name in NAMES if name not in ("score", "note", *TIMES)]
    parts += [f"COALESCE({thousandths}, -1)", f"CASE WHEN score = {thousandths} / {thousand} THEN 1 ELSE 0 END"]
    parts += ["COALESCE(note, '(null)')", *map(time.format, TIMES)]
    digest = f"LEFT(MD5(CONCAT_WS('|', {', '.join(parts)})), 15)"
    return f"SELECT COUNT(*), COALESCE(SUM({number.format(digest)}), 0) FROM {source}"
