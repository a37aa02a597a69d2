"""Loads the sample databases Sakila and Chinook from the public test files."""

import re

from harness import shared_data


def _read(name):
    return (shared_data("databases") / name).read_text(encoding="utf-8-sig")


def _mysql_statements(script):
    delimiter, lines = ";", []
    for line in script.splitlines():
        if line.startswith("DELIMITER "):
            delimiter = line.split()[1]
        elif line.rstrip().endswith(delimiter) and not line.startswith("--"):
            yield "\n".join([*lines, line.rstrip().removesuffix(delimiter)])
            lines = []
        else:
            lines.append(line)


def _sakila_rows():
    """The table, its columns, and its rows as the text of COPY."""
    dump = _read("postgres-sakila-insert-data-using-copy.sql")
    return re.findall(r"^COPY public\.(\w+) \((.*?)\) FROM stdin;\n(.*?)^\\\.$", dump, re.M | re.S)


def _sakila_into_postgresql(database):
    database.execute(_read("postgres-sakila-schema.sql"), "RESET ALL", "SET session_replication_role = replica")
    for table, columns, text in _sakila_rows():
        with database.connection.cursor().copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
            copy.write(text)
    database.execute(
        *re.findall(r"^SELECT pg_catalog.setval.*", _read("postgres-sakila-insert-data-using-copy.sql"), re.M)
    )
    database.execute("RESET ALL")


def _as_mysql_value(column, text):
    if column == "special_features":
        return text.strip("{}").replace('"', "")
    return None if text == r"\N" else {"t": 1, "f": 0}.get(text, text)


def _sakila_into_mysql(database):
    script = _read("mysql-sakila-schema.sql").split("USE sakila;")[1].split("SET SQL_MODE=@OLD")[0]
    script = script.replace("sakila.", f"{database.name}.")
    database.execute("SET foreign_key_checks = 0", *_mysql_statements(script))
    for table, columns, text in _sakila_rows():
        names = columns.split(", ")
        kept = [i for i, name in enumerate(names) if name not in ("fulltext", "activebool")]
        rows = [line.split("\t") for line in text.splitlines()]
        database.connection.cursor().executemany(
            f"INSERT INTO {table} ({', '.join(names[i] for i in kept)}) VALUES ({', '.join(['%s'] * len(kept))})",
            [[_as_mysql_value(names[i], row[i]) for i in kept] for row in rows],
        )
    database.execute("SET foreign_key_checks = 1")


def load_sakila(database):
    (_sakila_into_mysql if database.dialect == "mysql" else _sakila_into_postgresql)(database)


def load_chinook(database):
    if database.dialect == "postgresql":
        database.execute(_read("Chinook_PostgreSql_SerialPKs.sql").split("\\c chinook_serial;")[1])
    else:
        script = _read("Chinook_MySql_AutoIncrementPKs.sql").split("USE `Chinook_AutoIncrement`;")[1]
        database.execute(*_mysql_statements(script))
