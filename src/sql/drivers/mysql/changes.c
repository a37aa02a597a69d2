/* MySQL's SQL for applying inserts, updates and deletes. */
#include "sql/change_dialect.h"
#include "sql/drivers/mysql/my.h"
#include "sql/drivers/mysql/triggers.h"
#include "sql/text.h"

static void add_links_query(struct buf *sql, const char *table)
{
    AUTO_BUF child = {0};
    AUTO_BUF parent = {0};
    my_add_table_match(&child, "CONSTRAINT_SCHEMA", "TABLE_NAME", table);
    my_add_table_match(&parent, "UNIQUE_CONSTRAINT_SCHEMA", "REFERENCED_TABLE_NAME", table);
    buf_add_text(sql, "SELECT (SELECT COUNT(*) FROM information_schema.TRIGGERS WHERE ");
    my_add_table_match(sql, "EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE", table);
    for (int own = 0; own < 2; own++)
        buf_printf(sql, "), (SELECT COUNT(*) FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE %s AND %s",
                   buf_text(&child), own ? buf_text(&parent) : "TRUE");
    buf_add_text(sql,
                 "), (SELECT COUNT(DISTINCT INDEX_NAME) FROM information_schema.STATISTICS WHERE NON_UNIQUE = 0 AND ");
    my_add_table_match(sql, "TABLE_SCHEMA", "TABLE_NAME", table);
    buf_add_char(sql, ')');
    sql->failed |= child.failed || parent.failed;
}

static void add_parents_query(struct buf *sql, const char *table)
{
    buf_add_text(sql, "SELECT DISTINCT REFERENCED_TABLE_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE ");
    my_add_schema_match(sql, "UNIQUE_CONSTRAINT_SCHEMA", table);
}

/* The outer join makes every column nullable, and keeps its type and collation. Aria keeps no undo log. */
static bool add_create(struct sql_conn *conn, struct buf *sql, const char *stage, const char *table,
                       const char *columns, const char *key)
{
    bool aria = my_conn_of(conn)->mariadb;
    buf_printf(sql, "CREATE TEMPORARY TABLE %s", stage);
    if (key)
        buf_printf(sql, " (PRIMARY KEY (%s))", key);
    buf_printf(sql, " ENGINE = %s SELECT %s FROM (SELECT 1) one LEFT JOIN %s t ON FALSE LIMIT 0",
               aria ? "Aria ROW_FORMAT = DYNAMIC" : "InnoDB", columns, table);
    return !aria;
}

static void add_update(struct buf *sql, const char *stage, const char *table, const char *settings, const char *match)
{
    buf_printf(sql, "UPDATE %s s STRAIGHT_JOIN %s t ON %s SET %s", stage, table, match, settings);
}

static void add_delete(struct buf *sql, const char *stage, const char *table, const char *match)
{
    buf_printf(sql, "DELETE t FROM %s s STRAIGHT_JOIN %s t ON %s", stage, table, match);
}

static const struct sql_set_syntax sets = {
    .add_create = add_create,
    .add_update = add_update,
    .add_delete = add_delete,
    .integer = {.type = TYPE_INT, .declared = "int"},
    .text = {.type = TYPE_TEXT, .declared = "varchar"},
    .stage_prefix = "",
    .set_prefix = "t.",
};

const struct sql_change_dialect mysql_changes = {
    .list_tables = "SHOW TABLES",
    .add_links_query = add_links_query,
    .add_parents_query = add_parents_query,
    .probe_triggers = my_probe_triggers,
    .same = "<=>",
    .before_bytes = "HEX(CONVERT(",
    .after_bytes = " USING utf8mb4))",
    .before_json = "JSON_EXTRACT(",
    .after_json = ", '$')",
    .insert_option = "",
    .no_table = " FROM DUAL",
    .sets = &sets,
};
