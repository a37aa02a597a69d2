#include "sql/state/side_databases.h"

#include "sql/state/state.h"
#include "sql/text.h"

static bool is_plain(const char *name)
{
    for (; *name; name++)
        if (!is_word(*name) && *name != '.' && (*name != '-' || name[1] == '-'))
            return false;
    return true;
}

/* Only a whole '@project' can take any name: elsewhere we cannot know how it would have to be escaped. */
static bool write_query(const struct settings_query *query, const struct sql_driver *driver, struct buf *sql,
                        struct err *err)
{
    for (const char *at = query->sql; *at;) {
        if (starts_with(at, "'@project'")) {
            sql_add_text(sql, driver, query->project);
            at += strlen("'@project'");
        } else if (starts_with(at, "@project")) {
            if (!is_plain(query->project))
                return err_set(err, ERR_CONFIG,
                               "querySql must hold '@project', in single quotes, for a name that is not just letters, "
                               "digits and _.-");
            buf_add_text(sql, query->project);
            at += strlen("@project");
        } else if (starts_with(at, "@table")) {
            buf_add_text(sql, query->table);
            at += strlen("@table");
        } else {
            buf_add_char(sql, *at++);
        }
    }
    return true;
}

static bool read_pairs(const struct sql_rows *rows, struct job_variables *found, struct err *err)
{
    if (rows->columns < 2)
        return err_set(err, ERR_CONFIG, "querySql must give two columns: a name and a value");
    *found = (struct job_variables){ARENA_NEW(rows->arena, struct job_variable, rows->rows), 0};
    for (size_t row = 0; found->items && row < rows->rows; row++)
        if (!is_blank(sql_cell(rows, row, 0)))
            found->items[found->count++] = (struct job_variable){sql_cell(rows, row, 0), sql_cell(rows, row, 1)};
    return found->items || err_no_memory(err);
}

static bool look_up(const struct settings_query *query, const struct host *host, struct job_variables *found,
                    struct arena *arena, struct err *err)
{
    const struct sql_driver *driver = sql_driver_for(query->database.url, err);
    AUTO_BUF sql = {0};
    if (!driver || !write_query(query, driver, &sql, err))
        return false;
    struct sql_access_config access = {.username = query->database.username, .password = query->database.password};
    struct sql_pool pool;
    struct sql_rows rows = {.arena = arena};
    sql_pool_init(&pool, driver, &access, host, SQL_READ);
    struct sql_login *login = sql_pool_login(&pool, query->database.url, err);
    struct sql_conn *conn = login ? sql_pool_open(&pool, login, SQL_READ, err) : NULL;
    bool ok = conn && sql_run(conn, &sql, &rows, err);
    if (ok)
        ok = read_pairs(&rows, found, err);
    sql_disconnect(conn);
    sql_pool_destroy(&pool);
    return ok;
}

const struct side_databases sql_side_databases = {sql_state_open_url, look_up};
