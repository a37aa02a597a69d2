#include "sql/drivers/postgresql/wal/obstacles.h"

#include "sql/drivers/postgresql/pg.h"

enum { OLDEST_VERSION = 130000 };
enum obstacle { NO_TABLE = 1, UNLOGGED, KEYLESS_PARTITIONS, VIRTUAL_COLUMN, NO_IDENTITY };

#define KEY_COLUMNS(index) "(" index ".indkey::int2[])[0:" index ".indnkeyatts - 1]"
#define GENERATED "SELECT FROM pg_catalog.pg_attribute WHERE attrelid = id AND NOT attisdropped AND attgenerated "

/* The log's old rows have only the columns of the replica identity, so those must include the primary key. */
const char obstacle_sql[] =
    "(" WITH_PARTS "SELECT min(CASE WHEN p.relkind NOT IN ('r', 'p') THEN 1 WHEN p.relpersistence <> 'p' THEN 2 "
    "WHEN c.relkind = 'p' AND k.indrelid IS NULL THEN 3 "
    "WHEN p.relreplident = 'f' THEN CASE WHEN EXISTS (" GENERATED "= 'v') THEN 4 END "
    "WHEN NOT EXISTS (SELECT FROM pg_catalog.pg_index x WHERE x.indrelid = id AND x.indisvalid AND x.indimmediate AND "
    "CASE p.relreplident WHEN 'd' THEN x.indisprimary WHEN 'i' THEN x.indisreplident END AND "
    "(k.indrelid IS NULL OR " KEY_COLUMNS("x") " @> " KEY_COLUMNS(
        "k") ") AND "
             "NOT EXISTS (" GENERATED
             "<> '' AND attnum = ANY (" KEY_COLUMNS("x") "))) THEN 5 END) "
                                                         "FROM part JOIN pg_catalog.pg_class p ON p.oid = id LEFT JOIN "
                                                         "pg_catalog.pg_index k ON k.indrelid = id AND "
                                                         "k.indisprimary AND k.indimmediate)";

bool obstacles_of_server(struct sql_conn *conn, const char *name, struct log_faults *faults, struct arena *arena,
                         struct err *err)
{
    /* Each row is a fault and its remedy. A snapshot takes a second slot for a moment. */
    static const char query[] =
        "SELECT what, remedy FROM (SELECT pg_catalog.quote_ident(current_user) AS me, (SELECT count(*) FROM "
        "pg_catalog.pg_replication_slots WHERE slot_name <> '%1$s' AND NOT temporary) + 2 AS slots) facts, LATERAL "
        "(VALUES (pg_catalog.pg_is_in_recovery(), 'the server is a standby', '-- Give the primary''s address.'), "
        "(pg_catalog.current_setting('wal_level') <> 'logical', 'wal_level is not logical', "
        "'ALTER SYSTEM SET wal_level = logical; -- Then restart the server.'), "
        "(pg_catalog.current_setting('max_replication_slots')::int < slots, 'the job needs two replication slots while "
        "it starts', 'ALTER SYSTEM SET max_replication_slots = ' || slots + 8 || '; -- Then restart the server.'), "
        "(pg_catalog.current_setting('max_wal_senders')::int = 0, 'max_wal_senders is 0', "
        "'ALTER SYSTEM SET max_wal_senders = 10; -- Then restart the server.'), "
        "(NOT EXISTS (SELECT FROM pg_catalog.pg_roles WHERE rolname = current_user AND (rolreplication OR rolsuper) OR "
        "rolname = 'rds_replication' AND pg_catalog.pg_has_role(oid, 'MEMBER')), me || ' may not replicate', "
        "'ALTER ROLE ' || me || ' REPLICATION;'), "
        "(NOT pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE') AND NOT EXISTS (SELECT FROM "
        "pg_catalog.pg_publication WHERE pubname = '%1$s'), me || ' may not create a publication', "
        "'GRANT CREATE ON DATABASE ' || pg_catalog.quote_ident(pg_catalog.current_database()) || ' TO ' || me || ';')) "
        "checks (fails, what, remedy) WHERE fails";
    struct sql_rows rows = {.arena = arena};
    if (PQserverVersion(pg_conn_of(conn)->pq) < OLDEST_VERSION)
        return log_add_fault(faults, (struct log_fault){"the server is older than PostgreSQL 13", "-- Upgrade it."},
                             arena, err);
    if (!sql_runf(conn, &rows, err, query, name))
        return false;
    for (size_t i = 0; i < rows.rows; i++)
        if (!log_add_fault(faults, (struct log_fault){sql_cell(&rows, i, 0), sql_cell(&rows, i, 1)}, arena, err))
            return false;
    return true;
}

enum { PUBLISHED, OBSTACLE, PARTITIONED, HAS_CHILDREN, HAS_LISTED_PARENT, HIDES_ROWS, GRANT };

static struct log_fault describe_fault(const struct sql_rows *rows, size_t row, const struct log_table *table,
                                       struct arena *arena)
{
    const char *what = NULL, *remedy = "-- Leave the table out.";
    int64_t obstacle = sql_cell_int(rows, row, OBSTACLE);
    if (obstacle == NO_TABLE) {
        what = "it is no table, or it has a foreign table as a partition";
    } else if (obstacle == UNLOGGED) {
        what = "the log has no changes of a table or a partition that is UNLOGGED";
        remedy = arena_printf(arena, "ALTER TABLE %s SET LOGGED;", table->sql_name);
    } else if (obstacle == KEYLESS_PARTITIONS || obstacle == VIRTUAL_COLUMN) {
        what = obstacle == VIRTUAL_COLUMN
                   ? "with a virtual column and REPLICA IDENTITY FULL, the source would refuse its own updates"
                   : "without a primary key, the source would refuse its own updates in each new partition";
        remedy =
            arena_printf(arena, "ALTER TABLE %s ADD PRIMARY KEY (...), REPLICA IDENTITY DEFAULT;", table->sql_name);
    } else if (obstacle == NO_IDENTITY) {
        what = "the log would not say which row has changed, and the source might refuse its own updates and deletes";
        remedy = arena_printf(arena, "ALTER TABLE %s REPLICA IDENTITY FULL;%s", table->sql_name,
                              sql_cell_int(rows, row, PARTITIONED) ? " -- And so for each partition." : "");
    } else if (table->with_children && sql_cell_int(rows, row, HAS_CHILDREN)) {
        what = "the log has the rows of the tables that inherit from it under their own names";
        remedy = "-- Select those tables too.";
    } else if (sql_cell_int(rows, row, HAS_LISTED_PARENT)) {
        what = "it is a partition of another table of the job";
    } else if (sql_cell_int(rows, row, HIDES_ROWS)) {
        what = "the log has the rows that its policies hide from this user";
        remedy = "-- Log in as a user with BYPASSRLS.";
    } else if (sql_cell(rows, row, GRANT) && !sql_cell_int(rows, row, PUBLISHED)) {
        what = "only its owner may publish it";
        remedy = sql_cell(rows, row, GRANT);
    } else {
        return (struct log_fault){0};
    }
    return (struct log_fault){arena_printf(arena, "%s: %s", table->name, what), remedy};
}

bool obstacles_of_tables(struct sql_conn *conn, const char *name, const struct log_table *tables, size_t count,
                         bool *published, struct log_faults *faults, struct arena *arena, struct err *err)
{
    AUTO_BUF listed = {0};
    struct sql_rows rows = {.arena = arena};
    if (count == 0 || PQserverVersion(pg_conn_of(conn)->pq) < OLDEST_VERSION)
        return true;
    for (size_t i = 0; i < count; i++) {
        buf_printf(&listed, "%s(%zu, ", i > 0 ? ", " : "", i);
        (void)pg_table_oid(&listed, tables[i].sql_name);
        buf_add_text(&listed, "::oid)");
    }
    if (!buf_ok(&listed, err) ||
        !sql_runf(
            conn, &rows, err,
            BY_INDEXES
            "WITH listed (place, id) AS (VALUES %s) SELECT (EXISTS (SELECT FROM "
            "pg_catalog.pg_publication_rel JOIN pg_catalog.pg_publication p ON p.oid = prpubid WHERE prrelid = "
            "c.oid AND pubname = '%s'))::int, %s, (relkind = 'p')::int, (relkind = 'r' AND EXISTS (SELECT FROM "
            "pg_catalog.pg_inherits WHERE inhparent = c.oid))::int, (relispartition AND EXISTS (SELECT FROM "
            "pg_catalog.pg_partition_ancestors(c.oid) WHERE relid <> c.oid AND relid IN (SELECT id FROM "
            "listed)))::int, pg_catalog.row_security_active(c.oid)::int, CASE WHEN NOT "
            "pg_catalog.pg_has_role(relowner, 'USAGE') THEN 'GRANT ' || relowner::pg_catalog.regrole || ' TO ' || "
            "pg_catalog.quote_ident(current_user) || ';' END FROM listed LEFT JOIN pg_catalog.pg_class c ON c.oid "
            "= listed.id ORDER BY place",
            buf_text(&listed), name, obstacle_sql))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct log_fault fault = describe_fault(&rows, i, &tables[i], arena);
        if (published)
            published[i] = sql_cell_int(&rows, i, PUBLISHED);
        if ((fault.what || fault.remedy) && !log_add_fault(faults, fault, arena, err))
            return false;
    }
    return true;
}
