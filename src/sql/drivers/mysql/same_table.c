/* Whether a job's source is its target. */
#include "base/unique_id.h"
#include "sql/drivers/mysql/my.h"
#include "storage/store.h"

/* Containers share host names and server ids, but only one server knows of a lock that was just taken. */
bool my_same_database(struct sql_conn *conn, struct sql_conn *other, bool *same, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    char id[UNIQUE_ID_SIZE];
    unique_id(id);
    *same = false;
    if (!sql_runf(conn, NULL, err, "DO GET_LOCK('rowferry.%s', 0)", id))
        return false;
    if (!sql_runf(other, &rows, err, "SELECT IS_USED_LOCK('rowferry.%s')", id))
        return false;
    *same = sql_cell(&rows, 0, 0) != NULL;
    return sql_runf(conn, NULL, err, "DO RELEASE_LOCK('rowferry.%s')", id);
}

/* Past the name or the literal that starts at `at`. */
static const char *skip_quoted(const char *at)
{
    char quote = *at++;
    while (*at && (*at != quote || at[1] == quote))
        at += (*at == quote || (*at == '\\' && quote == '\'')) && at[1] ? 2 : 1;
    return *at ? at + 1 : at;
}

static bool starts_name(const char *at)
{
    return *at == '`' || *at == '"';
}

/* The server's own form of a query has its views written out, each table as `db`.`t`, and columns in three parts. */
static bool read_names(const char *text, struct sql_rows *names, struct err *err)
{
    if (!sql_rows_start(names, 1, err))
        return false;
    while (*text) {
        const char *start = text;
        int parts = starts_name(text);
        text = parts > 0 || *text == '\'' ? skip_quoted(text) : text + 1;
        for (; parts > 0 && *text == '.' && starts_name(text + 1); parts++)
            text = skip_quoted(text + 1);
        if (parts == 2 && !sql_rows_put(names, 0, start, (size_t)(text - start), err))
            return false;
    }
    return true;
}

bool my_list_read_tables(struct sql_conn *conn, const char *query, struct sql_rows *names, struct err *err)
{
    enum { REWRITTEN_QUERY = 1003 };
    struct sql_rows notes = {.arena = names->arena};
    if (!sql_runf(conn, NULL, err, "EXPLAIN %s%s", my_conn_of(conn)->mariadb ? "EXTENDED " : "", query) ||
        !sql_execute(conn, "SHOW WARNINGS", &notes, err))
        return false;
    for (size_t row = 0; row < notes.rows; row++)
        if (sql_cell_int(&notes, row, 1) == REWRITTEN_QUERY)
            return read_names(sql_cell_text(&notes, row, 2), names, err);
    return true;
}
