/* Replacing a table's rows from a staging table. */
#include "sql/drivers/postgresql/pg.h"
#include "sql/text.h"

bool pg_create_like(struct sql_conn *conn, const char *name, const struct sql_target *like, struct err *err)
{
    /* Not UNLOGGED: a restart of the server would empty it behind our back. */
    return sql_runf(conn, NULL, err, "CREATE TABLE %s (LIKE %s INCLUDING ALL)", name, like->name);
}

bool pg_find_referrer(struct sql_conn *conn, const char *table, const char **referrer, struct err *err)
{
    AUTO_BUF oid = {0};
    struct sql_rows rows = {.arena = conn->login->arena};
    bool ok = sql_runf(conn, &rows, err,
                       "WITH RECURSIVE family (id) AS (SELECT %s::oid UNION SELECT inhrelid FROM "
                       "pg_catalog.pg_inherits JOIN family ON inhparent = id) "
                       "SELECT conrelid::pg_catalog.regclass FROM pg_catalog.pg_constraint JOIN family ON confrelid = "
                       "id WHERE contype = 'f'",
                       pg_table_oid(&oid, table));
    *referrer = sql_cell(&rows, 0, 0);
    return ok;
}

/* TRUNCATE would show older snapshots an empty table. The lock keeps writers out, and lets readers in. */
bool pg_refill(struct sql_conn *conn, const struct sql_target *target, const struct sql_refill *refill, struct err *err)
{
    AUTO_BUF sql = {0};
    buf_printf(&sql, "LOCK TABLE %s IN EXCLUSIVE MODE; ", target->name);
    for (size_t i = 0; i < refill->deletions.count; i++)
        buf_printf(&sql, "%s; ", refill->deletions.items[i]);
    pg_add_insert_head(&sql, pg_conn_of(conn), target);
    buf_add_text(&sql, "SELECT ");
    sql_add_columns(&sql, conn->driver, target);
    buf_printf(&sql, " FROM %s", refill->from);
    return sql_run(conn, &sql, NULL, err);
}

/* A quarter of the server's table of locks. Once that is full, it refuses even new connections. */
bool pg_count_spare_locks(struct sql_conn *conn, size_t *locks, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    bool ok = sql_execute(conn,
                          "SELECT pg_catalog.current_setting('max_locks_per_transaction')::bigint * "
                          "pg_catalog.current_setting('max_connections')::bigint / 4",
                          &rows, err);
    *locks = (size_t)sql_cell_int(&rows, 0, 0);
    return ok;
}
