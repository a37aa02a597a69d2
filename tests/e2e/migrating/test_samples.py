"""Sakila and Chinook, from each system to each other."""

import subprocess

import pytest

from copying.support import address, tables

from .samples import load_chinook, load_sakila
from .support import REFUSED, THINGS_TO_DO, foreign_keys, migrate, pairs, run_on_both, todo

SAKILA = [
    "INSERT INTO actor (first_name, last_name) VALUES ('NEW', 'ACTOR')",
    ("SELECT actor_id FROM actor WHERE first_name = 'NEW' AND last_update > '2020-01-01'", [(201,)]),
    "INSERT INTO country (country) VALUES ('Atlantis')",
    "INSERT INTO city (city, country_id) SELECT 'Poseidonia', max(country_id) FROM country",
    "SELECT city_id, country_id FROM city WHERE city = 'Poseidonia'",
    "SELECT count(*), sum(amount) FROM payment WHERE payment_date < '2005-07-01 00:00:00'",
    "SELECT count(*) FROM film JOIN language USING (language_id) WHERE name = 'English' AND rating = 'PG-13'",
    "SELECT customer_id FROM customer WHERE last_name = 'smith'",
    "SELECT count(*) FROM staff WHERE active",
    ("DELETE FROM film WHERE film_id = 1", REFUSED),
    ("DELETE FROM staff WHERE staff_id = 1", REFUSED),
    ("UPDATE store SET manager_staff_id = 1", REFUSED),
    ("UPDATE store SET manager_staff_id = 7 WHERE store_id = 1", REFUSED),
    ("UPDATE film SET rating = 'X' WHERE film_id = 1", REFUSED),
    ("UPDATE film SET release_year = 1800 WHERE film_id = 1", REFUSED),
    (f"UPDATE actor SET last_name = '{'x' * 46}' WHERE actor_id = 1", REFUSED),
    "UPDATE actor SET actor_id = 999 WHERE actor_id = 1",
    ("SELECT count(*) FROM film_actor WHERE actor_id = 999", [(19,)]),
]
NO_RENTAL = "DELETE FROM rental WHERE rental_id = 76"
NEW_FILM = [
    "INSERT INTO film (title, language_id) VALUES ('NEW', 1)",
    ("SELECT film_id, rental_duration, rental_rate, rating FROM film WHERE title = 'NEW'", [(1001, 3, 4.99, "G")]),
]
# These need the views, routines and triggers, which only the same kind of database gets.
SAKILA_OWN = [
    *NEW_FILM,
    "SELECT * FROM sales_by_store ORDER BY 1",
    "SELECT count(*) FROM actor_info",
    "SELECT count(*) FROM nicer_but_slower_film_list",
    "SELECT inventory_in_stock(10), inventory_held_by_customer(2047)",
    "UPDATE actor SET last_name = 'OTHER' WHERE actor_id = 2",
    ("SELECT count(*) FROM actor WHERE actor_id = 2 AND last_update > '2020-01-01'", [(1,)]),
]


def open_source(rowferry, open_database, kind, load):
    """There are no dumps for SQLite, so its samples are migrated from MariaDB's."""
    loaded = open_database("mariadb" if kind == "sqlite" else kind)
    load(loaded)
    if kind != "sqlite":
        return loaded
    source = open_database(kind)
    assert migrate(rowferry, loaded, source, expect=None).status in (0, THINGS_TO_DO)
    return source


@pytest.mark.parametrize(("first", "second"), pairs([("postgresql", "postgresql"), ("mariadb", "sqlite")]))
def test_sakila(rowferry, open_database, first, second):
    source, target = open_source(rowferry, open_database, first, load_sakila), open_database(second)
    alike = source.dialect == target.dialect
    result = migrate(rowferry, source, target, expect=None)
    assert result.status == (THINGS_TO_DO if todo(result) else 0), result.output
    assert set(tables(target)) <= set(tables(source)) and len(result.report["verify"]["tables"]) in (16, 21)
    assert [key[:3] for key in foreign_keys(target)] == [key[:3] for key in foreign_keys(source)]
    code = {"view", "trigger", "function", "procedure", "aggregate", "rule", "inheritance", "grants"}
    others = [what for what in todo(result) if alike or what.split()[0] not in code]
    own_indexes = {
        "postgresql": ["index film_fulltext_idx"],
        "mysql": ["index idx_title_description"] * (second == "sqlite"),
    }
    if (first, second) == ("postgresql", "sqlite"):  # The tables that inherit from payment have no key.
        assert others[:6] == ["counter of payment_id"] * 6
        others = others[6:]
    if first == "sqlite" and target.dialect == "mysql":  # MySQL takes no check on a counter, or where a key cascades.
        others = [what for what in others if not what.endswith("_id_type")]
    assert others == ([] if alike else own_indexes.get(source.dialect, []))
    script = SAKILA + (SAKILA_OWN if alike and first != "sqlite" else NEW_FILM if first != "postgresql" else [])
    if first == "postgresql":  # Its payments must have a rental.
        script += [(NO_RENTAL, REFUSED)]
    else:
        script += [NO_RENTAL, ("SELECT count(*) FROM payment WHERE rental_id IS NULL", [(1,)])]
    if alike and source.dialect == "mysql":
        script += [("SELECT count(*) FROM film_text", [(1001,)])]
    run_on_both(source, target, script)


CHINOOK = [
    "INSERT INTO Artist (Name) VALUES ('New')",
    "INSERT INTO Album (Title, ArtistId) SELECT 'First', max(ArtistId) FROM Artist",
    ("SELECT AlbumId, ArtistId FROM Album WHERE Title = 'First'", [(348, 276)]),
    ("SELECT sum(Total) FROM Invoice", [(2328.6,)]),
    "SELECT Name FROM Artist WHERE ArtistId IN (6, 18, 20) ORDER BY ArtistId",
    ("DELETE FROM Employee WHERE EmployeeId = 1", REFUSED),
    ("UPDATE Track SET GenreId = 99", REFUSED),
    ("INSERT INTO PlaylistTrack VALUES (1, 1)", REFUSED),
    "DELETE FROM Employee WHERE EmployeeId = 8",
]


def spelled(statement, snake_case):
    for word in ("ArtistId", "AlbumId", "EmployeeId", "GenreId", "PlaylistTrack"):
        statement = statement.replace(word, word.replace("Id", "_id").replace("tT", "t_t") if snake_case else word)
    for word in ("Artist", "Album", "Invoice", "Employee", "Track", "Playlist"):
        statement = statement.replace(word, word.lower())
    return statement


@pytest.mark.parametrize(("first", "second"), pairs([("mariadb", "postgresql"), ("postgresql", "sqlite")]))
def test_chinook_in_lower_case(rowferry, open_database, first, second):
    source, target = open_source(rowferry, open_database, first, load_chinook), open_database(second)
    result = migrate(rowferry, source, target, "--names", "lower")
    assert result.report["load"]["written"] == 15607
    assert len(foreign_keys(target)) == 11 and foreign_keys(target) == foreign_keys(source)
    if source.dialect == "mysql":  # Its tables' names mind the case.
        source.execute(*(f"RENAME TABLE {name} TO {name.lower()}" for name in tables(source)))
    lines = [[line] if isinstance(line, str) else line for line in CHINOOK]
    run_on_both(source, target, [(spelled(sql, first == "postgresql"), *expected) for sql, *expected in lines])


def describe(database, schema):
    """What a PostgreSQL schema has, in terms that do not depend on who has named it."""
    database.execute(f"SET search_path = {schema}")
    columns = (
        "FROM pg_attribute JOIN pg_class c ON c.oid = attrelid AND relkind = 'r' AND "
        f"relnamespace = '{schema}'::regnamespace AND attnum > 0"
    )
    return {
        "foreign keys": set(foreign_keys(database)),
        "not null": set(database.query(f"SELECT relname, attname {columns} WHERE attnotnull")),
        "defaults": set(
            database.query(
                f"SELECT relname, attname {columns} LEFT JOIN pg_attrdef ON adrelid = c.oid AND adnum = attnum "
                "WHERE pg_get_expr(adbin, adrelid) NOT LIKE 'NULL%' OR attidentity <> ''"
            )
        ),
        "labels": set(
            database.query(f"SELECT relname, attname, enumlabel {columns} JOIN pg_enum ON enumtypid = atttypid")
        ),
        "booleans": set(database.query(f"SELECT relname, attname {columns} WHERE atttypid = 'bool'::regtype")),
        "triggers": set(
            database.query(f"SELECT relname {columns} JOIN pg_trigger ON tgrelid = c.oid AND NOT tgisinternal")
        ),
        "indexes": set(
            database.query(
                "SELECT relname, indisprimary, indisunique, ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = "
                "c.oid AND pg_get_indexdef(indexrelid) ~ (' USING .*[( ]' || attname || '[,)]') ORDER BY 1)::text "
                "FROM pg_index JOIN pg_class c ON c.oid = indrelid "
                f"WHERE relnamespace = '{schema}'::regnamespace"
            )
        ),
    }


@pytest.mark.extra
def test_sakila_has_all_that_pgloader_carries(rowferry, mariadb, postgresql):
    load_sakila(mariadb)
    theirs = postgresql.another()
    command = ["pgloader", "--root-dir", rowferry.folder / "pgloader", address(mariadb), address(theirs)]
    loaded = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    migrate(rowferry, mariadb, postgresql, expect=THINGS_TO_DO)
    wanted, ours = describe(theirs, mariadb.name), describe(postgresql, "public")
    assert len(wanted["foreign keys"]) == 22 and all(wanted.values()), loaded.stdout
    assert {part: wanted[part] - ours[part] for part in wanted} == dict.fromkeys(wanted, set())
