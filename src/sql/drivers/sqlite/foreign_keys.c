#include "sql/drivers/sqlite/foreign_keys.h"

#include "sql/conn.h"
#include "sql/text.h"

#define QUOTED(name) "'\"' || replace(" name ", '\"', '\"\"') || '\"'"

/* A key that names no columns of its parent refers to the primary key. */
bool lite_list_foreign_keys(struct sql_conn *conn, const char *table, enum sql_foreign_scope scope,
                            struct sql_rows *rows, struct err *err)
{
    AUTO_BUF bare = {0};
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "SELECT k.seq + 1, " QUOTED("m.name") ", NULL, k.\"from\", " QUOTED("k.\"table\""));
    buf_add_text(&sql, ", NULL, coalesce(k.\"to\", (SELECT name FROM pragma_table_info(k.\"table\") WHERE pk = k.seq + "
                       "1)), (SELECT * FROM pragma_foreign_keys) FROM sqlite_master m, pragma_foreign_key_list(m.name) "
                       "k WHERE m.type = 'table'");
    if (scope == FOREIGN_OF_TABLE) {
        sql_add_bare_name(&bare, table);
        buf_add_text(&sql, " AND m.name COLLATE NOCASE = ");
        buf_add_quoted(&sql, buf_bytes(&bare), '\'');
    }
    buf_add_text(&sql, " ORDER BY m.name, k.id, k.seq");
    return buf_ok(&bare, err) && sql_run(conn, &sql, rows, err);
}

/* The checks then wait for the commit, which also ends the setting. */
bool lite_run_together(struct sql_conn *conn, struct strings statements, struct err *err)
{
    bool ok = sql_execute(conn, "PRAGMA defer_foreign_keys = ON", NULL, err);
    for (size_t i = 0; ok && i < statements.count; i++)
        ok = sql_execute(conn, statements.items[i], NULL, err);
    return ok;
}
