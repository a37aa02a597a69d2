"""Every type of each database with its hardest values, as SQL literals."""

AWKWARD_MYSQL = [r"'a\tb\nc\r\\N\\'", "'\\\\N'", "'NULL'", "''", "' \"q\", ''s'' '", "'😀𠮷杭州'"]
AWKWARD_STANDARD = ["'a\tb\nc\r\\N\\'", "'\\N'", "'NULL'", "''", "' \"q\", ''s'' '", "'😀𠮷杭州'", "'\\.'"]
EVERY_BYTE = bytes(range(256)).hex()
DOUBLES = ["1.7976931348623157e308", "-2.2250738585072014e-308", "5e-324", "0.30000000000000004", "1e23", "12.345"]
FLOATS = ["1234567.875", "3.4028234e38", "-1.17549435e-38", "0.1", "16777216"]


def integer_limits(name, bits):
    return {
        name: [str(-(2 ** (bits - 1))), str(2 ** (bits - 1) - 1), "0"],
        f"{name} UNSIGNED": ["0", str(2 ** (bits - 1)), str(2**bits - 1)],
    }


MYSQL = {
    **integer_limits("TINYINT", 8),
    **integer_limits("SMALLINT", 16),
    **integer_limits("MEDIUMINT", 24),
    **integer_limits("INT", 32),
    **integer_limits("BIGINT", 64),
    "TINYINT(1)": ["0", "1", "3", "-1", "127"],
    "INT(6) ZEROFILL": ["42"],
    "DECIMAL(65,30)": ["9" * 35 + "." + "9" * 30, "-0." + "0" * 29 + "1", "0"],
    "DECIMAL(65,0)": ["-" + "9" * 65],
    "DECIMAL(20,2)": ["123456789012345678.91"],
    "DECIMAL(4,4) UNSIGNED": ["0.9999", "0"],
    "FLOAT": FLOATS,
    "DOUBLE": DOUBLES,
    "DOUBLE(10,2)": ["99999999.99", "0.1"],
    "FLOAT(7,2)": ["12345.67", "0.1"],
    "BIT(1)": ["0", "1"],
    "BIT(9)": ["0", "256", "511", "10", "92"],
    "BIT(64)": [str(2**64 - 1), str(2**63), "49"],
    "YEAR": ["1901", "2155", "0", "2000"],
    "DATE": ["'0001-01-01'", "'9999-12-31'", "'1582-10-10'", "'1988-07-01'"],
    "DATETIME": ["'1000-01-01 00:00:00'", "'9999-12-31 23:59:59'", "'2024-03-10 02:30:00'", "'1988-04-17 02:30:00'"],
    "DATETIME(6)": ["'9999-12-31 23:59:59.999999'", "'1969-12-31 23:59:59.000001'"],
    "TIMESTAMP(6) NULL": ["'1970-01-01 00:00:01'", "'2038-01-19 03:14:07.999999'", "'1988-07-01 00:00:00.5'"],
    "TIME": ["'838:59:59'", "'-838:59:59'", "'24:00:00'", "'00:00:00'"],
    "TIME(6)": ["'100:00:01'", "'-00:00:01.5'", "'10:00:00.000007'", "'-00:00:00.000001'"],
    "CHAR(4)": ["''", "' a'", "'😀😀😀😀'"],
    "VARCHAR(20)": [*AWKWARD_MYSQL, r"'a\0b\Z'"],
    "VARCHAR(4) CHARSET latin1": ["'é€ÿ'"],
    "VARCHAR(4) CHARSET gbk": ["'杭州乗\\\\'"],
    "VARCHAR(4) COLLATE utf8mb4_bin": ["'Aa '"],
    "VARCHAR(4) CHARSET utf16": ["'a😀'"],
    "TINYTEXT": ["REPEAT('杭', 85)"],
    "TEXT": ["REPEAT('x', 65535)"],
    "LONGTEXT": ["REPEAT('杭\n', 30000)"],
    "ENUM('a','it''s','3','1','x,y','')": ["'it''s'", "'1'", "'3'", "'x,y'", "''"],
    "SET('a','b','2')": ["''", "'a,2'", "'2'"],
    "JSON": ["""'{"市": "杭州", "n": 9007199254740993}'""", "'null'", r"""'["a\\"\\\\\\n", 1.5]'""", "'\"😀\"'"],
    "BINARY(3)": ["x'000000'", "x'ff2020'"],
    "VARBINARY(300)": ["x''", f"x'{EVERY_BYTE}'", "x'5c4e'", "x'bf5c27'"],
    "LONGBLOB": [f"REPEAT(x'{EVERY_BYTE}', 300)"],
    "GEOMETRY": ["ST_GeomFromText('POINT(1 0.1)')", "ST_GeomFromText('LINESTRING(0 0,9 10)')"],
}
MARIADB = {
    **MYSQL,
    "UUID": ["'123e4567-e89b-12d3-a456-426614174000'"],
    "INET6": ["'2001:db8::1'"],
    "INET4": ["'192.0.2.1'"],
}

NOT_FINITE = ["'NaN'", "'Infinity'", "'-Infinity'"]
ENDLESS = ["'infinity'", "'-infinity'"]
POSTGRESQL_TYPES = [
    "CREATE TYPE mood AS ENUM ('sad', 'so, so')",
    "CREATE TYPE pair AS (a int, b text)",
    "CREATE DOMAIN price AS numeric(6,2) CHECK (VALUE > 0)",
]
POSTGRESQL = {
    "boolean": ["true", "false"],
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648", "2147483647"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "oid": ["4294967295"],
    "numeric": [*NOT_FINITE, "1e300", "-1e-300", "1.500", "0.000", "10000", "0.0001"],
    "numeric(65,30)": ["9" * 35 + "." + "9" * 30, "-1e-30", "'NaN'"],
    "numeric(3,-2)": ["99900"],
    "numeric(2,4)": ["0.0099"],
    "real": [*FLOATS, *NOT_FINITE, "'-0'"],
    "double precision": [*DOUBLES, *NOT_FINITE, "'-0'"],
    "money": ["'-92233720368547758.08'", "1234.5"],
    "text": [*AWKWARD_STANDARD, "repeat('杭', 30000)"],
    "varchar(4)": ["'😀😀😀😀'", "'a  '"],
    "char(4)": ["'a'", "''"],
    "name": ["'pg_class'"],
    '"char"': ["'r'"],
    "bytea": ["''", f"'\\x{EVERY_BYTE}'"],
    "bit(1)": ["B'0'", "B'1'"],
    "bit(9)": ["B'100000001'", "B'000000000'"],
    "varbit": ["B''", "B'0'", f"B'{'001' * 30}'"],
    "date": [*ENDLESS, "'4713-01-01 BC'", "'5874897-12-31'", "'0001-12-31 BC'", "'1582-10-10'"],
    "timestamp": [*ENDLESS, "'4713-01-01 00:00 BC'", "'294276-12-31 23:59:59.999999'", "'1999-12-31 23:59:59.000001'"],
    "timestamptz": [*ENDLESS, "'1900-01-01 00:00+08:05:43'", "'2024-11-03 01:30:00.5-04'", "'0044-03-15 12:00Z BC'"],
    "time": ["'00:00'", "'24:00'", "'23:59:59.999999'"],
    "timetz": ["'12:00:00.5+05:45'", "'24:00-15:59'"],
    "interval": [
        "'1 year 2 mons -3 days 04:05:06.000007'",
        "'-00:00:01.5'",
        "'178000000 years'",
        "'100:00:01'",
        "'1 day'",
    ],
    "uuid": ["'00000000-0000-0000-0000-000000000000'", "'123e4567-e89b-12d3-a456-426614174000'"],
    "json": ["""'{"a":1,  "a":1e999}'""", "'null'"],
    "jsonb": ["""'{"市":"杭州","n":9007199254740993.10}'""", "'null'"],
    "xml": ["'<a b=\"1\">&amp;</a>'"],
    "text[]": ["""'{"x,y",NULL,""}'""", "'{}'", r"""'[0:1][1:1]={{"a\\b"},{"NULL"}}'"""],
    "int[]": ["'{1,NULL}'"],
    "float8[]": ["'{0.30000000000000004,NaN}'"],
    "timestamptz[]": ["'{\"2024-01-02 03:04:05.678+08\"}'"],
    "inet": ["'192.0.2.1/24'", "'::1'"],
    "macaddr": ["'08:00:2b:01:02:03'"],
    "point": ["'(0.1,1e300)'"],
    "daterange": ["'[2024-01-02,)'", "'empty'"],
    "tsvector": ["'a:1 b:2A'"],
    "aclitem": ["'postgres=r/postgres'"],
    "mood": ["'so, so'"],
    "mood[]": ["'{sad}'"],
    "pair": ["""'(1,"a ""b\"\"")'""", "'(,)'"],
    "price": ["9999.99"],
}

SQLITE = {
    "INTEGER": ["-9223372036854775808", "9223372036854775807", "1.5", "'text'", "x'ff'"],
    "TINYINT": ["100000"],
    "REAL": [*DOUBLES, "9e999", "-9e999", "'text'"],
    "NUMERIC": ["9007199254740993", "0.1", "'12 monkeys'"],
    "DECIMAL(5,2)": ["1.005", "123456789"],
    "TEXT": [*AWKWARD_STANDARD, "'a' || char(0) || 'b'", "'007'"],
    "VARCHAR(2)": ["'longer than declared'"],
    "BLOB": ["x''", f"x'{EVERY_BYTE}'", "'text'", "1"],
    "": ["1", "1.0", "'1'", "x'31'"],
    "BOOLEAN": ["0", "1", "2", "'true'"],
    "DATE": ["'2024-01-02'", "'2024/1/2'", "19724"],
    "DATETIME": ["'2024-01-02T03:04:05.000Z'", "'2024-01-02 03:04:05'", "1704164645", "2460311.5"],
}

LIMITS = {"mariadb": MARIADB, "mysql8": MYSQL, "postgresql": POSTGRESQL, "sqlite": SQLITE}
