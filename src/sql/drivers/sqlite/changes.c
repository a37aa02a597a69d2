/* SQLite's SQL for applying inserts, updates and deletes. */
#include "sql/change_dialect.h"
#include "sql/text.h"

/* Every change is a statement of its own, so only the links between tables matter. */
static void add_links_query(struct buf *sql, const char *table)
{
    AUTO_BUF bare = {0};
    AUTO_BUF name = {0};
    sql_add_bare_name(&bare, table);
    buf_add_quoted(&name, buf_bytes(&bare), '\'');
    buf_printf(sql,
               "SELECT (SELECT count(*) FROM sqlite_master WHERE type = 'trigger' AND tbl_name = %1$s COLLATE NOCASE), "
               "(SELECT count(*) FROM sqlite_master m, pragma_foreign_key_list(m.name) k WHERE m.type = 'table' AND "
               "(m.name = %1$s COLLATE NOCASE OR k.\"table\" = %1$s COLLATE NOCASE)), 0, 0",
               buf_text(&name));
    sql->failed |= bare.failed || name.failed;
}

const struct sql_change_dialect sqlite_changes = {
    .list_tables =
        "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'",
    .add_links_query = add_links_query,
    .same = "IS",
    .row_id = "_rowid_",
    .insert_option = "",
    .no_table = "",
};
