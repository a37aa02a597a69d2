/* Whether a job's source is its target. */
#include <sys/stat.h>

#include "sql/drivers/sqlite/lite.h"
#include "sql/text.h"

static bool stat_file(struct sql_conn *conn, struct stat *file)
{
    const char *path = sqlite3_db_filename(lite_conn_of(conn)->db, "main");
    return path && stat(path, file) == 0;
}

bool lite_same_database(struct sql_conn *conn, struct sql_conn *other, bool *same, struct err *err)
{
    struct stat first, second;
    (void)err;
    *same = stat_file(conn, &first) && stat_file(other, &second) && first.st_dev == second.st_dev &&
            first.st_ino == second.st_ino;
    return true;
}

struct listing {
    struct sql_rows *names;
    struct err *err;
};

static int note_read(void *context, int action, const char *table, const char *column, const char *schema,
                     const char *view)
{
    const struct listing *listing = context;
    (void)column, (void)view;
    if (action != SQLITE_READ || (schema && strcmp(schema, "main") != 0))
        return SQLITE_OK;
    AUTO_BUF name = {0};
    sql_add_name(&name, &sqlite_driver, table);
    return !name.failed && sql_rows_put(listing->names, 0, name.data, name.size, listing->err) ? SQLITE_OK
                                                                                               : SQLITE_DENY;
}

/* While SQLite compiles a statement, it calls the authorizer for each column that the statement reads. */
bool lite_list_read_tables(struct sql_conn *conn, const char *query, struct sql_rows *names, struct err *err)
{
    struct lite_conn *lite = lite_conn_of(conn);
    struct listing listing = {names, err};
    if (!sql_rows_start(names, 1, err))
        return false;
    (void)sqlite3_set_authorizer(lite->db, note_read, &listing);
    AUTO_STATEMENT statement = lite_prepare(lite, query, err);
    (void)sqlite3_set_authorizer(lite->db, NULL, NULL);
    return statement != NULL;
}
