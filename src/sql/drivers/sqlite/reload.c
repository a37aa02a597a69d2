/* Replacing a table's rows from a staging table. */
#include "sql/drivers/sqlite/lite.h"
#include "sql/text.h"
#include "sql/tokens.h"

const char *lite_find_columns(const char *definition)
{
    struct sql_token token;
    do {
        token = sql_next_token_in(SYNTAX_SQLITE, &definition);
    } while (token.kind != SQL_TOKEN_END && !sql_token_is(token, "("));
    return token.text.data;
}

static void skip_names(const char **at)
{
    if (!sql_take_token(at, "("))
        return;
    for (struct sql_token token = sql_next_token(at); token.kind != SQL_TOKEN_END && !sql_token_is(token, ")");)
        token = sql_next_token(at);
}

/* Moves `*at` from behind REFERENCES to the end of that clause. */
static void skip_reference(const char **at)
{
    (void)sql_next_token(at);
    skip_names(at);
    for (const char *next = *at;; *at = next) {
        if (sql_take_token(&next, "ON")) {
            (void)sql_next_token(&next);
            (void)sql_take_token(&next, "SET NO");
            (void)sql_next_token(&next);
        } else if (sql_take_token(&next, "MATCH INITIALLY")) {
            (void)sql_next_token(&next);
        } else {
            (void)sql_take_token(&next, "NOT");
            if (!sql_take_token(&next, "DEFERRABLE"))
                return;
        }
    }
}

/* A check that always holds takes the place of each foreign key, so the commas and the constraints' names can stay. */
static void add_without_foreign_keys(struct buf *out, const char *columns)
{
    const char *at = columns;
    for (struct sql_token token = sql_next_token(&at); token.kind != SQL_TOKEN_END; token = sql_next_token(&at)) {
        if (!sql_token_is(token, "FOREIGN REFERENCES"))
            continue;
        if (sql_take_token(&at, "KEY")) {
            skip_names(&at);
            (void)sql_take_token(&at, "REFERENCES");
        }
        skip_reference(&at);
        buf_add_bytes(out, bytes_between(columns, token.text.data));
        buf_add_text(out, "CHECK (1)");
        columns = at;
    }
    buf_add_text(out, columns);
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
    buf_printf(&sql, "CREATE TABLE %s ", name);
    add_without_foreign_keys(&sql, lite_find_columns(definition));
    buf_add_char(&sql, '\n');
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
