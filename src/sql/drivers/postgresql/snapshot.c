/* Sharing a snapshot, and telling whether a table still has the rows that it saw. */
#include "sql/drivers/postgresql/pg.h"
#include "sql/snapshot_dialect.h"

#define BEGIN "BEGIN ISOLATION LEVEL REPEATABLE READ; "
#define HIDES_LOCKS                                                             \
    "NOT (pg_catalog.has_table_privilege('pg_catalog.pg_locks', 'SELECT') AND " \
    "pg_catalog.has_function_privilege('pg_catalog.pg_lock_status()', 'EXECUTE'))"

/* Gives the snapshot's name, which is empty unless it is `exported`.
 * A snapshot can be exported only outside a savepoint, so that comes in a statement of its own. */
static const char *take_snapshot(struct sql_conn *conn, bool exported, struct arena *arena, struct err *err)
{
    struct sql_rows rows = {.arena = arena};
    if (!sql_runf(conn, &rows, err, BEGIN "SELECT %s, " HIDES_LOCKS,
                  exported ? "pg_catalog.pg_export_snapshot()" : "''") ||
        !sql_execute(conn, SQL_SAVEPOINT, NULL, err))
        return NULL;
    conn->in_snapshot = true;
    pg_conn_of(conn)->hides_locks = strcmp(sql_cell_text(&rows, 0, 1), "t") == 0;
    return sql_cell_text(&rows, 0, 0);
}

bool pg_import_snapshot(struct sql_conn *conn, const char *name, struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF sql = {0};
    struct sql_rows rows = {.arena = &arena};
    buf_add_text(&sql, BEGIN "SET TRANSACTION SNAPSHOT ");
    pg_add_text_literal(&sql, bytes_of(name));
    buf_add_text(&sql, "; " SQL_SAVEPOINT "; SELECT " HIDES_LOCKS);
    conn->in_snapshot = sql_run(conn, &sql, &rows, err);
    pg_conn_of(conn)->hides_locks = strcmp(sql_cell_text(&rows, 0, 0), "t") == 0;
    return conn->in_snapshot;
}

static bool note_failure_and_roll_back(struct sql_snapshot_opening *opening, struct sql_conn *conn, struct err *err)
{
    opening->lack = arena_string(opening->arena, err->text);
    return sql_may_go_on(conn, err) && sql_execute(conn, "ROLLBACK", NULL, err);
}

static bool open_snapshot(struct sql_snapshot_opening *opening, struct err *err)
{
    struct sql_conn *first = opening->conns[0];
    if (opening->conn_count > 1) {
        const char *name = take_snapshot(first, true, opening->arena, err);
        size_t sharing = 1;
        /* Behind a balancer, some connections may have reached another server. */
        for (size_t i = 1; name && i < opening->conn_count; i++)
            sharing += pg_import_snapshot(opening->conns[i], name, err);
        if (name && sharing == 1)
            opening->lack = arena_string(opening->arena, err->text);
        if (name || !note_failure_and_roll_back(opening, first, err))
            return name != NULL;
    }
    return take_snapshot(first, false, opening->arena, err) || note_failure_and_roll_back(opening, first, err);
}

const struct sql_snapshot_dialect postgresql_snapshots = {.exported = true, .open = open_snapshot};

/* The locks name all that the query reads, also behind views and partitioned tables. What it writes, such as a
 * function's temporary table, is left out. */
static const char list_locked[] =
    "WITH locked AS (SELECT relation AS id FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid() AND "
    "locktype = 'relation' AND relation >= 16384 GROUP BY relation HAVING "
    "pg_catalog.bool_and(mode IN ('AccessShareLock', 'RowShareLock'))) ";

/* TRUNCATE and a rewriting ALTER leave a table that older snapshots see as empty, and a RENAME or an ATTACH brings in
 * another's rows. pg_class and pg_inherits show the snapshot's instant, while the functions and pg_locks show the
 * present one. A locked relation that the snapshot lacks is new, which is harmless in an index.
 * The second column says that the relation is new. */
static const char find_changed[] =
    "SELECT id::pg_catalog.regclass, c.oid IS NULL, id FROM locked LEFT JOIN pg_catalog.pg_class c ON c.oid = id "
    "LEFT JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE CASE WHEN c.oid IS NULL THEN "
    "pg_catalog.pg_get_indexdef(id) IS NULL ELSE relkind IN ('r', 'm', 'p', 'v') AND "
    "(relfilenode <> pg_catalog.pg_relation_filenode(id) OR id::pg_catalog.regclass::text NOT IN "
    "(pg_catalog.quote_ident(relname), pg_catalog.quote_ident(nspname) || '.' || pg_catalog.quote_ident(relname))) END "
    "UNION ALL SELECT id::pg_catalog.regclass, false, id FROM locked JOIN pg_catalog.pg_inherits ON inhparent = id "
    "JOIN pg_catalog.pg_class child ON child.oid = inhrelid WHERE relkind IN ('r', 'p') AND "
    "pg_catalog.pg_table_is_visible(inhrelid) IS NULL";

/* From version 12 on, a partition's present parent can be asked for, which locks nothing. That finds one that was
 * detached, and an older table that was attached. */
static const char find_changed_partitions[] =
    " UNION ALL SELECT id::pg_catalog.regclass, false, id FROM locked JOIN pg_catalog.pg_class c ON c.oid = id JOIN "
    "pg_catalog.pg_inherits ON inhparent = id WHERE relkind = 'p' AND id NOT IN (SELECT relid::oid FROM "
    "pg_catalog.pg_partition_ancestors(inhrelid)) "
    "UNION ALL SELECT id::pg_catalog.regclass, false, id FROM locked JOIN pg_catalog.pg_class c ON c.oid = id WHERE "
    "relkind IN ('r', 'p', 'f') AND EXISTS (SELECT 1 FROM pg_catalog.pg_partition_ancestors(id) WITH ORDINALITY "
    "above (parent, place) WHERE place = 2 AND parent::oid IN (SELECT other.id FROM locked other) AND parent::oid NOT "
    "IN (SELECT "
    "inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid))";

/* Whether a relation is a new partition of a table that is read, and the snapshot sees none of its rows. Only COPY
 * FREEZE would make it see some. False too if that cannot be found out, such as for want of a privilege. */
static bool is_harmless_partition(struct sql_conn *conn, const char *name, const char *id)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    struct err ignored;
    if (!sql_runf(conn, &rows, &ignored,
                  "%sSELECT pg_catalog.pg_relation_size(%s) FROM pg_catalog.pg_partition_ancestors(%s) JOIN locked ON "
                  "id = relid::oid JOIN pg_catalog.pg_class c ON c.oid = id",
                  list_locked, id, id) ||
        rows.rows == 0)
        return false;
    return sql_cell_int(&rows, 0, 0) == 0 ||
           (sql_runf(conn, &rows, &ignored, "SELECT 1 FROM %s LIMIT 1", name) && rows.rows == 0);
}

/* Where the user may not read pg_locks, the table's name leads to it and to its partitions. */
static void add_listing_by_name(struct buf *sql, const char *table)
{
    buf_add_text(sql, "WITH RECURSIVE locked (id) AS (SELECT ");
    pg_add_text_literal(sql, bytes_of(table));
    buf_add_text(
        sql, "::pg_catalog.regclass::oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN locked ON inhparent "
             "= id) ");
}

/* Planning the check takes far longer than running it. Behind a pooler a prepared one would outlive this run. */
static bool run_check(struct pg_conn *pg, struct buf *sql, struct sql_rows *rows, struct err *err)
{
    struct sql_conn *conn = &pg->base;
    if (pg->hides_locks) {
        pg->check = CHECK_AS_TEXT;
    } else if (pg->check == CHECK_SECOND) {
        bool pooled;
        if (!buf_ok(sql, err) || !pg_is_pooled(conn, &pooled, err))
            return false;
        if (!pooled && !sql_runf(conn, NULL, err, "PREPARE rowferry_check AS %.*s", BYTES_ARGS(buf_bytes(sql))))
            return false;
        pg->check = pooled ? CHECK_AS_TEXT : CHECK_PREPARED;
    } else if (pg->check == CHECK_FIRST) {
        pg->check = CHECK_SECOND;
    }
    return pg->check == CHECK_PREPARED ? sql_execute(conn, "EXECUTE rowferry_check", rows, err)
                                       : sql_run(conn, sql, rows, err);
}

bool pg_check_unchanged(struct sql_conn *conn, const struct sql_snapshot_table *table, struct err *err)
{
    enum { NAME, IS_NEW, ID };
    AUTO_ARENA arena = {0};
    AUTO_BUF sql = {0};
    struct sql_rows rows = {.arena = &arena};
    bool lists_partitions = PQserverVersion(pg_conn_of(conn)->pq) >= 120000, by_name = pg_conn_of(conn)->hides_locks;
    if (by_name && !(table && table->name))
        return true;
    if (by_name)
        add_listing_by_name(&sql, table->name);
    else
        buf_add_text(&sql, list_locked);
    buf_printf(&sql, "%s%s", find_changed, lists_partitions ? find_changed_partitions : "");
    if (!run_check(pg_conn_of(conn), &sql, &rows, err))
        return false;
    for (size_t i = 0; i < rows.rows; i++) {
        const char *name = sql_cell_text(&rows, i, NAME);
        if (!lists_partitions || strcmp(sql_cell_text(&rows, i, IS_NEW), "t") != 0 ||
            !is_harmless_partition(conn, name, sql_cell_text(&rows, i, ID)))
            return sql_snapshot_refuse_changed(name, err);
    }
    return true;
}
