#include <fnmatch.h>

#include "sql/change_dialect.h"
#include "sql/mysql/my.h"
#include "sql/text.h"

static void add_links_query(struct buf *sql, const char *table)
{
    AUTO_BUF child = {0};
    AUTO_BUF parent = {0};
    my_add_table_match(&child, "CONSTRAINT_SCHEMA", "TABLE_NAME", table);
    my_add_table_match(&parent, "UNIQUE_CONSTRAINT_SCHEMA", "REFERENCED_TABLE_NAME", table);
    buf_add_text(sql, "SELECT (SELECT COUNT(*) FROM information_schema.TRIGGERS WHERE ");
    my_add_table_match(sql, "EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE", table);
    for (int both = 0; both < 2; both++)
        buf_printf(sql, "), (SELECT COUNT(*) FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE (%s) %s (%s)",
                   buf_text(&child), both ? "AND" : "OR", buf_text(&parent));
    buf_add_text(sql,
                 "), (SELECT COUNT(DISTINCT INDEX_NAME) FROM information_schema.STATISTICS WHERE NON_UNIQUE = 0 AND ");
    my_add_table_match(sql, "TABLE_SCHEMA", "TABLE_NAME", table);
    buf_add_char(sql, ')');
    sql->failed |= child.failed || parent.failed;
}

/* A grant names its databases by a pattern of LIKE. */
static bool is_granted_database(struct bytes written, const char *database)
{
    AUTO_BUF pattern = {0};
    sql_unquote(&pattern, written);
    for (size_t i = 0; i < pattern.size; i++) {
        if (pattern.data[i] == '\\')
            i++;
        else if (pattern.data[i] == '%' || pattern.data[i] == '_')
            pattern.data[i] = pattern.data[i] == '%' ? '*' : '?';
    }
    return fnmatch(buf_text(&pattern), database, FNM_CASEFOLD) == 0;
}

/* "GRANT SELECT, TRIGGER ON `shop`.* TO ..." */
static bool grants_trigger(const char *grant, const char *database, const char *table)
{
    const char *on = strstr(grant, " ON "), *to = on ? strstr(on + 1, " TO ") : NULL;
    const char *trigger = strstr(grant, " TRIGGER");
    if (!to || to < on + strlen(" ON ") || !(starts_with(grant, "GRANT ALL PRIVILEGES") || (trigger && trigger < on)))
        return false;
    AUTO_BUF object = {0};
    AUTO_BUF name = {0};
    buf_add_bytes(&object, bytes_between(on + strlen(" ON "), to));
    const char *text = buf_text(&object), *dot = sql_schema_dot(text);
    sql_add_bare_name(&name, text);
    return dot && is_granted_database(bytes_between(text, dot), database) &&
           (strcmp(dot + 1, "*") == 0 || bytes_is_any_case(buf_bytes(&name), table));
}

/* MySQL lists a table's triggers only with the TRIGGER privilege; MariaDB does for all who may write the table. Only
 * SHOW GRANTS includes what roles give. */
static bool may_hide_triggers(struct sql_conn *conn, const char *table, bool *hidden, struct err *err)
{
    *hidden = false;
    if (my_conn_of(conn)->mariadb)
        return true;
    AUTO_ARENA scratch = {0};
    AUTO_BUF database = {0};
    AUTO_BUF name = {0};
    struct sql_rows current = {.arena = &scratch}, grants = {.arena = &scratch};
    const char *dot = sql_schema_dot(table);
    if (!dot && !sql_execute(conn, "SELECT DATABASE()", &current, err))
        return false;
    sql_unquote(&database, dot ? bytes_between(table, dot) : bytes_of(sql_cell_text(&current, 0, 0)));
    sql_add_bare_name(&name, table);
    /* A server that only speaks MySQL's protocol may lack the statement, and then has no triggers either. */
    if (!sql_execute(conn, "SHOW GRANTS", &grants, err))
        return err->kind != ERR_TRANSIENT && err->kind != ERR_CANCELLED;
    *hidden = true;
    for (size_t i = 0; i < grants.rows && *hidden; i++)
        *hidden = !grants_trigger(sql_cell_text(&grants, i, 0), buf_text(&database), buf_text(&name));
    return true;
}

static const char *column_type(enum type type)
{
    static const char *const names[] = {[TYPE_BOOL] = "BOOLEAN",
                                        [TYPE_INT] = "BIGINT",
                                        [TYPE_DOUBLE] = "DOUBLE",
                                        [TYPE_DECIMAL] = "DECIMAL(65,30)",
                                        [TYPE_BYTES] = "LONGBLOB",
                                        [TYPE_DATE] = "DATE",
                                        [TYPE_DURATION] = "TIME(6)",
                                        [TYPE_TIMESTAMP] = "DATETIME(6)",
                                        [TYPE_INSTANT] = "TIMESTAMP(6) NULL",
                                        [TYPE_JSON] = "JSON",
                                        [TYPE_NAMED] = NULL};
    return names[type] ? names[type] : "LONGTEXT CHARACTER SET utf8mb4";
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
    .may_hide_triggers = may_hide_triggers,
    .column_type = column_type,
    .same = "<=>",
    .before_bytes = "HEX(CONVERT(",
    .after_bytes = " USING utf8mb4))",
    .before_json = "JSON_EXTRACT(",
    .after_json = ", '$')",
    .insert_option = "",
    .no_table = " FROM DUAL",
    .sets = &sets,
};
