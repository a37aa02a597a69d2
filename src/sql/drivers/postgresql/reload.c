/* Replacing a table's rows from a staging table. */
#include "sql/drivers/postgresql/pg.h"
#include "sql/text.h"

/* The copy has no trigger to fill such a column. */
static bool may_be_left_to_trigger(const struct sql_target *target, const struct sql_column *column)
{
    const struct sql_keys *keys = &target->table->keys;
    bool in_primary_key = keys->count > 0 && keys->items[0].primary && sql_key_has(keys->items, column->field.name);
    return column->not_null && !column->automatic && !in_primary_key && !sql_target_sends(target, column->field.name);
}

bool pg_create_like(struct sql_conn *conn, const char *name, const struct sql_target *like, struct err *err)
{
    /* Not UNLOGGED: a restart of the server would empty it behind our back. */
    AUTO_BUF sql = {0};
    buf_printf(&sql, "CREATE TABLE %s (LIKE %s INCLUDING ALL)", name, like->name);
    for (size_t i = 0; i < like->table->column_count && like->table->has_triggers; i++) {
        const struct sql_column *column = &like->table->columns[i];
        if (!may_be_left_to_trigger(like, column))
            continue;
        buf_printf(&sql, "; ALTER TABLE %s ALTER ", name);
        sql_add_name(&sql, conn->driver, column->field.name);
        buf_add_text(&sql, " DROP NOT NULL");
    }
    return sql_run(conn, &sql, NULL, err);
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
