/* Replacing a table's rows from a staging table. */
#include "sql/drivers/mysql/my.h"
#include "sql/text.h"

bool my_create_like(struct sql_conn *conn, const char *name, const struct sql_target *like, struct err *err)
{
    return sql_runf(conn, NULL, err, "CREATE TABLE %s LIKE %s", name, like->name);
}

bool my_find_referrer(struct sql_conn *conn, const char *table, const char **referrer, struct err *err)
{
    AUTO_BUF sql = {0};
    struct sql_rows rows = {.arena = conn->login->arena};
    buf_add_text(&sql, "SELECT TABLE_NAME FROM information_schema.KEY_COLUMN_USAGE WHERE ");
    my_add_table_match(&sql, "REFERENCED_TABLE_SCHEMA", "REFERENCED_TABLE_NAME", table);
    bool ok = sql_run(conn, &sql, &rows, err);
    *referrer = sql_cell(&rows, 0, 0);
    return ok;
}

bool my_refill(struct sql_conn *conn, const struct sql_target *target, const struct sql_refill *refill, struct err *err)
{
    AUTO_BUF columns = {0};
    sql_add_columns(&columns, conn->driver, target);
    const char *list = buf_text(&columns);
    /* A foreign key from a table that this user cannot see must not cascade. */
    if (!buf_ok(&columns, err) ||
        !sql_execute(conn, "SET @rowferry_checks = @@foreign_key_checks, foreign_key_checks = 0", NULL, err))
        return false;
    struct err later;
    bool emptied = true;
    for (size_t i = 0; emptied && i < refill->deletions.count; i++)
        emptied = sql_execute(conn, refill->deletions.items[i], NULL, err);
    if (!conn->broken && !sql_execute(conn, "SET foreign_key_checks = @rowferry_checks", NULL, emptied ? err : &later))
        conn->broken = true;
    if (!emptied || conn->broken)
        return false;
    return sql_runf(conn, NULL, err, "INSERT INTO %s (%s) SELECT %s FROM %s", target->name, list, list, refill->from);
}
