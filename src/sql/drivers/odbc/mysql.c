/* MySQL and MariaDB. Their types are taken by the standard's rules. */
#include "sql/drivers/odbc/odbc.h"
#include "sql/text.h"

/* In hex, since the session decides what a backslash means. */
static void add_literal(struct buf *out, struct bytes name)
{
    AUTO_BUF bare = {0};
    sql_unquote(&bare, name);
    out->failed |= bare.failed;
    buf_add_text(out, "_utf8mb4 x'");
    buf_add_hex(out, buf_bytes(&bare));
    buf_add_char(out, '\'');
}

static void add_no_rollback_query(struct buf *out, const char *table)
{
    const char *dot = sql_schema_dot(table);
    buf_add_text(out, "SELECT 1 FROM information_schema.TABLES t JOIN information_schema.ENGINES e ON e.ENGINE = "
                      "t.ENGINE WHERE e.TRANSACTIONS = 'NO' AND t.TABLE_NAME = ");
    add_literal(out, bytes_of(dot ? dot + 1 : table));
    buf_printf(out, " AND t.TABLE_SCHEMA = %s", dot ? "" : "DATABASE()");
    if (dot)
        add_literal(out, bytes_between(table, dot));
}

/* The server would store 0 as 2000, and 99 as 1999. */
static const char *adjustment(const struct field *field, const struct value *value)
{
    bool short_year = value->type == TYPE_INT && value->as.integer >= 0 && value->as.integer < 100;
    return short_year && field->declared && strcasecmp(field->declared, "year") == 0 ? "given a century" : NULL;
}

/* A lax session would cut values to fit. The server gives some refusals the SQLSTATE of a warning. */
#define DIALECT(name)                                                                                                \
    {                                                                                                                \
        .system = ODBC_STANDARD, .name_part = (name), .dirty_errors = "1265 1366 3819 4025",                         \
        .setup = "SET sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO')", \
        .read_setup = "SET sql_select_limit = 18446744073709551615, group_concat_max_len = 1073741824",              \
        .add_no_rollback_query = add_no_rollback_query, .adjustment = adjustment,                                    \
    }

const struct odbc_dialect odbc_mysql = DIALECT("MySQL"), odbc_mariadb = DIALECT("MariaDB");
