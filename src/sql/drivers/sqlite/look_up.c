/* Finding a table's rows in sqlite_master and sqlite_sequence. Those have no index, so asking for each table in turn
 * would take time by the square of their number. A connection that keeps asking makes a sorted copy. */
#include "sql/drivers/sqlite/lite.h"
#include "sql/text.h"

/* A copy costs about as much as this many scans. */
enum { SCANS_BEFORE_COPY = 16 };

static const struct {
    const char *query, *table_column, *version;
} catalogs[] = {
    [LITE_SCHEMA] = {"SELECT tbl_name, type, name, sql FROM sqlite_master", "tbl_name", "PRAGMA schema_version"},
    [LITE_COUNTERS] = {"SELECT name, seq FROM sqlite_sequence", "name",
                       "SELECT (data_version << 32) + total_changes() FROM pragma_data_version"},
};

/* Sets `*usable` if the copy is as the file is now. */
static bool refresh(struct sql_conn *conn, enum lite_catalog catalog, bool *usable, struct err *err)
{
    struct lite_catalog_copy *copy = &lite_conn_of(conn)->catalogs[catalog];
    AUTO_ARENA scratch = {0};
    struct sql_rows version = {.arena = &scratch};
    *usable = false;
    /* A transaction that writes may be rolled back, and its version may then come again. */
    if (conn->purpose != SQL_READ && !sqlite3_get_autocommit(lite_conn_of(conn)->db))
        return true;
    if (!sql_execute(conn, catalogs[catalog].version, &version, err))
        return false;
    if (sql_cell_int(&version, 0, 0) != copy->version) {
        copy->version = sql_cell_int(&version, 0, 0);
        copy->scans = 0;
    }
    if (copy->scans == SCANS_BEFORE_COPY) {
        arena_reset(&copy->arena);
        copy->rows = (struct sql_rows){.arena = &copy->arena};
        if (!sql_runf(conn, &copy->rows, err, "%s ORDER BY 1 COLLATE NOCASE, rowid", catalogs[catalog].query))
            return false;
    }
    *usable = ++copy->scans > SCANS_BEFORE_COPY;
    return true;
}

static bool copy_matches(const struct sql_rows *all, const char *name, struct sql_rows *rows, struct err *err)
{
    size_t row = 0;
    for (size_t end = all->rows; row < end;) {
        size_t middle = row + (end - row) / 2;
        if (sqlite3_stricmp(sql_cell_text(all, middle, LITE_TABLE), name) < 0)
            row = middle + 1;
        else
            end = middle;
    }
    if (!sql_rows_start(rows, all->columns, err))
        return false;
    for (; row < all->rows && sqlite3_stricmp(sql_cell_text(all, row, LITE_TABLE), name) == 0; row++) {
        for (size_t column = 0; column < all->columns; column++) {
            const char *cell = sql_cell(all, row, column);
            if (!sql_rows_put(rows, column, cell, cell ? strlen(cell) : 0, err))
                return false;
        }
    }
    return true;
}

bool lite_look_up(struct sql_conn *conn, enum lite_catalog catalog, const char *table, struct sql_rows *rows,
                  struct err *err)
{
    AUTO_BUF text = {0};
    bool usable;
    if (!refresh(conn, catalog, &usable, err))
        return false;
    if (usable) {
        sql_add_bare_name(&text, table);
        return copy_matches(&lite_conn_of(conn)->catalogs[catalog].rows, buf_text(&text), rows, err);
    }
    buf_printf(&text, "%s WHERE %s", catalogs[catalog].query, catalogs[catalog].table_column);
    return lite_ask_by_name(conn, buf_text(&text), table, rows, err);
}

const char *lite_first_statement(const char *stored, struct arena *arena)
{
    const char *end = stored;
    for (const char *at = stored;; end = at) {
        struct sql_token token = sql_next_token_in(SYNTAX_SQLITE, &at);
        AUTO_BUF so_far = {0};
        if (sql_token_is(token, ";"))
            buf_add_bytes(&so_far, bytes_between(stored, at));
        if (so_far.failed)
            return NULL;
        if (token.kind == SQL_TOKEN_END || sqlite3_complete(buf_text(&so_far)))
            return arena_copy(arena, stored, (size_t)(end - stored));
    }
}
