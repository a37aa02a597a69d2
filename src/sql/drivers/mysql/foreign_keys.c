#include "sql/drivers/mysql/foreign_keys.h"

#include "sql/drivers/mysql/my.h"
#include "sql/text.h"

#define QUALIFIED(schema, name) "CONCAT('`', REPLACE(" schema ", '`', '``'), '`.`', REPLACE(" name ", '`', '``'), '`')"

/* MariaDB opens every table that the condition leaves, so each scope gets the narrowest one. */
bool my_list_foreign_keys(struct sql_conn *conn, const char *table, enum sql_foreign_scope scope, struct sql_rows *rows,
                          struct err *err)
{
    const char *dot = sql_schema_dot(table);
    AUTO_BUF name = {0};
    AUTO_BUF schema = {0};
    AUTO_BUF sql = {0};
    if (dot) {
        sql_unquote(&name, bytes_between(table, dot));
        my_add_text_literal(&schema, buf_bytes(&name));
    } else {
        buf_add_text(&schema, "DATABASE()");
    }
    buf_add_text(&sql, "SELECT ORDINAL_POSITION, " QUALIFIED("TABLE_SCHEMA", "TABLE_NAME") ", NULL, COLUMN_NAME, ");
    buf_add_text(&sql, QUALIFIED("REFERENCED_TABLE_SCHEMA", "REFERENCED_TABLE_NAME"));
    buf_add_text(&sql, ", NULL, REFERENCED_COLUMN_NAME, @@foreign_key_checks FROM information_schema.KEY_COLUMN_USAGE "
                       "WHERE REFERENCED_TABLE_NAME IS NOT NULL AND ");
    if (scope == FOREIGN_OF_TABLE)
        my_add_table_match(&sql, "TABLE_SCHEMA", "TABLE_NAME", table);
    else if (scope == FOREIGN_OF_SCHEMA)
        buf_printf(&sql, "TABLE_SCHEMA = %s", buf_text(&schema));
    else
        buf_printf(&sql, "%s IN (TABLE_SCHEMA, REFERENCED_TABLE_SCHEMA)", buf_text(&schema));
    buf_add_text(&sql, " ORDER BY HEX(TABLE_SCHEMA), HEX(TABLE_NAME), CONSTRAINT_NAME, ORDINAL_POSITION");
    sql.failed |= name.failed || schema.failed;
    return sql_run(conn, &sql, rows, err);
}

/* MySQL checks each row as it goes, so the checks are off meanwhile. Nothing cascades then either, not even to a
 * table that this user cannot see. */
bool my_run_together(struct sql_conn *conn, struct strings statements, struct err *err)
{
    if (!sql_execute(conn, "SET @rowferry_checks = @@foreign_key_checks, foreign_key_checks = 0", NULL, err))
        return false;
    struct err later;
    bool ok = true;
    for (size_t i = 0; ok && i < statements.count; i++)
        ok = sql_execute(conn, statements.items[i], NULL, err);
    if (!conn->broken && !sql_execute(conn, "SET foreign_key_checks = @rowferry_checks", NULL, ok ? err : &later))
        conn->broken = true;
    return ok && !conn->broken;
}
