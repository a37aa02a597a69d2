/* Sharing a snapshot, and telling whether a table still has the rows that it saw. */
#include "sql/postgresql/pg.h"
#include "sql/snapshot_dialect.h"

#define BEGIN "BEGIN ISOLATION LEVEL REPEATABLE READ; "

/* A snapshot can be exported only outside a savepoint, so that comes in a statement of its own. */
static const char *export_snapshot(struct sql_conn *conn, struct arena *arena, struct err *err)
{
    struct sql_rows rows = {.arena = arena};
    if (!sql_execute(conn, BEGIN "SELECT pg_catalog.pg_export_snapshot()", &rows, err) ||
        !sql_execute(conn, SQL_SAVEPOINT, NULL, err))
        return NULL;
    conn->in_snapshot = true;
    return sql_cell_text(&rows, 0, 0);
}

static bool import_snapshot(struct sql_conn *conn, const char *name, struct err *err)
{
    AUTO_BUF sql = {0};
    buf_add_text(&sql, BEGIN "SET TRANSACTION SNAPSHOT ");
    pg_add_text_literal(&sql, bytes_of(name));
    buf_add_text(&sql, "; " SQL_SAVEPOINT);
    conn->in_snapshot = sql_run(conn, &sql, NULL, err);
    return conn->in_snapshot;
}

static bool give_up(struct sql_snapshot_opening *opening, struct sql_conn *conn, struct err *err)
{
    opening->lack = arena_string(opening->arena, err->text);
    return sql_may_go_on(conn, err) && sql_execute(conn, "ROLLBACK", NULL, err);
}

static bool open_snapshot(struct sql_snapshot_opening *opening, struct err *err)
{
    struct sql_conn *first = opening->conns[0];
    if (opening->conn_count > 1) {
        const char *name = export_snapshot(first, opening->arena, err);
        size_t sharing = 1;
        /* Behind a balancer, some connections may have reached another server. */
        for (size_t i = 1; name && i < opening->conn_count; i++)
            sharing += import_snapshot(opening->conns[i], name, err);
        if (name && sharing == 1)
            opening->lack = arena_string(opening->arena, err->text);
        if (name || !give_up(opening, first, err))
            return name != NULL;
    }
    first->in_snapshot = sql_execute(first, BEGIN "SELECT 1; " SQL_SAVEPOINT, NULL, err);
    return first->in_snapshot || give_up(opening, first, err);
}

const struct sql_snapshot_dialect postgresql_snapshots = {.exported = true, .open = open_snapshot};

/* TRUNCATE and a rewriting ALTER leave a table that older snapshots see as empty, and a RENAME or an ATTACH brings in
 * another's rows. pg_class and pg_inherits show the snapshot's instant, while the functions and pg_locks show the
 * present one. The locks name all that the query reads, also behind views and partitioned tables.
 * A locked relation that the snapshot lacks is new, which is harmless only in an index. */
static const char find_changed[] =
    "WITH locked AS (SELECT relation AS id FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid() AND "
    "locktype = 'relation' AND relation >= 16384) "
    "SELECT id::pg_catalog.regclass FROM locked LEFT JOIN pg_catalog.pg_class c ON c.oid = id "
    "LEFT JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE CASE WHEN c.oid IS NULL THEN "
    "pg_catalog.pg_get_indexdef(id) IS NULL ELSE relkind IN ('r', 'm', 'p', 'v') AND "
    "(relfilenode <> pg_catalog.pg_relation_filenode(id) OR id::pg_catalog.regclass::text NOT IN "
    "(pg_catalog.quote_ident(relname), pg_catalog.quote_ident(nspname) || '.' || pg_catalog.quote_ident(relname))) END "
    "UNION ALL SELECT id::pg_catalog.regclass FROM locked JOIN pg_catalog.pg_inherits ON inhparent = id "
    "JOIN pg_catalog.pg_class child ON child.oid = inhrelid WHERE relkind IN ('r', 'p') AND "
    "pg_catalog.pg_table_is_visible(inhrelid) IS NULL";

/* From version 12 on, the present partitions can be listed beside those that the snapshot has. */
static const char find_changed_partitions[] =
    " UNION ALL SELECT id::pg_catalog.regclass FROM locked JOIN pg_catalog.pg_class c ON c.oid = id WHERE relkind = "
    "'p' AND EXISTS (SELECT 1 FROM (SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = id) seen FULL JOIN "
    "(SELECT relid::oid FROM pg_catalog.pg_partition_tree(id) WHERE level = 1) present ON relid = inhrelid WHERE relid "
    "IS NULL OR inhrelid IS NULL)";

bool pg_check_unchanged(struct sql_conn *conn, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    bool lists_partitions = PQserverVersion(pg_conn_of(conn)->pq) >= 120000;
    if (!sql_runf(conn, &rows, err, "%s%s", find_changed, lists_partitions ? find_changed_partitions : ""))
        return false;
    return rows.rows == 0 || sql_snapshot_refuse_changed(sql_cell_text(&rows, 0, 0), err);
}
