/* Replacing a table's rows from a staging table. */
#include "sql/drivers/sqlite/lite.h"
#include "sql/text.h"

const char *lite_find_columns(const char *definition)
{
    struct sql_token token;
    do {
        token = sql_next_token_in(SYNTAX_SQLITE, &definition);
    } while (token.kind != SQL_TOKEN_END && !sql_token_is(token, "("));
    return token.text.data;
}

bool lite_create_like(struct sql_conn *conn, const char *name, const struct sql_target *like, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!lite_ask_by_name(conn, "SELECT sql FROM sqlite_master WHERE type = 'table' AND name", like->name, &rows, err))
        return false;
    const char *definition = sql_cell_text(&rows, 0, 0);
    if (!starts_with(definition, "CREATE TABLE"))
        return err_set(err, ERR_CONFIG, "%s is not an ordinary table", like->name);
    AUTO_BUF sql = {0};
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, name);
    buf_printf(&sql, "CREATE TABLE %s %s\n", name, lite_find_columns(definition));
    for (size_t i = 0; i < like->table->keys.count; i++) {
        const struct sql_key *key = &like->table->keys.items[i];
        if (!key->unique || key->primary)
            continue;
        buf_printf(&sql, "; CREATE UNIQUE INDEX %s_%zu ON %s (", name, i, buf_text(&bare));
        sql_add_key_columns(&sql, conn->driver, key);
        buf_add_char(&sql, ')');
    }
    return sql_run(conn, &sql, NULL, err);
}

bool lite_find_referrer(struct sql_conn *conn, const char *table, const char **referrer, struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    bool ok = lite_ask_by_name(
        conn,
        "SELECT m.name FROM sqlite_master m, pragma_foreign_key_list(m.name) k WHERE m.type = 'table' AND k.\"table\"",
        table, &rows, err);
    *referrer = sql_cell(&rows, 0, 0);
    return ok;
}

bool lite_refill(struct sql_conn *conn, const struct sql_target *target, const struct sql_refill *refill,
                 struct err *err)
{
    AUTO_BUF columns = {0};
    sql_add_columns(&columns, conn->driver, target);
    const char *list = buf_text(&columns);
    for (size_t i = 0; i < refill->deletions.count; i++)
        if (!sql_execute(conn, refill->deletions.items[i], NULL, err))
            return false;
    return buf_ok(&columns, err) && sql_runf(conn, NULL, err, "%s INTO %s (%s) SELECT %s FROM %s",
                                             lite_insert_verb(conn, target), target->name, list, list, refill->from);
}
