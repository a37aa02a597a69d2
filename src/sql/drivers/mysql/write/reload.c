/* Replacing a table's rows from a staging table. */
#include "sql/drivers/mysql/foreign_keys.h"
#include "sql/drivers/mysql/my.h"
#include "sql/text.h"

bool my_create_like(struct sql_conn *conn, const char *name, const struct sql_target *like, struct err *err)
{
    return sql_runf(conn, NULL, err, "CREATE TABLE %s LIKE %s", name, like->name);
}

bool my_refill(struct sql_conn *conn, const struct sql_target *target, const struct sql_refill *refill, struct err *err)
{
    AUTO_BUF columns = {0};
    sql_add_columns(&columns, conn->driver, target);
    const char *list = buf_text(&columns);
    if (!buf_ok(&columns, err) || !my_run_together(conn, refill->deletions, err))
        return false;
    return sql_runf(conn, NULL, err, "INSERT INTO %s (%s) SELECT %s FROM %s", target->name, list, list, refill->from);
}
