#include "serve/history/history.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/log.h"
#include "serve/system/lock.h"

enum { HISTORY_VERSION = 1, BUSY_MS = 2000 };

struct history {
    struct ranked_lock lock;
    sqlite3 *db;
    bool failing;
    int64_t failures;
};

/* Times are milliseconds since 1970. Ids are never used again, since they name files. */
static const char schema[] = "BEGIN;"
                             "CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, job TEXT NOT NULL, cause TEXT "
                             "NOT NULL, status TEXT NOT NULL,"
                             " attempt INTEGER NOT NULL, variables TEXT NOT NULL, queued INTEGER NOT NULL, started "
                             "INTEGER, finished INTEGER, exit INTEGER, message TEXT,"
                             " read INTEGER NOT NULL DEFAULT 0, written INTEGER NOT NULL DEFAULT 0, rejected INTEGER "
                             "NOT NULL DEFAULT 0, bytes INTEGER NOT NULL DEFAULT 0,"
                             " cursors TEXT, samples TEXT, xxl_log INTEGER, xxl_time INTEGER, xxl_wrapped INTEGER, "
                             "xxl_owed INTEGER NOT NULL DEFAULT 0);"
                             "CREATE INDEX runs_by_job ON runs (job, id);"
                             "CREATE INDEX runs_by_xxl_log ON runs (xxl_log) WHERE xxl_log IS NOT NULL;"
                             "CREATE INDEX runs_owed ON runs (id) WHERE xxl_owed;"
                             "CREATE INDEX runs_unfinished ON runs (id) WHERE finished IS NULL;"
                             "CREATE TABLE hours (hour INTEGER PRIMARY KEY, done INTEGER NOT NULL, failed INTEGER NOT "
                             "NULL, written INTEGER NOT NULL);"
                             "PRAGMA user_version = 1; COMMIT";

static bool fail(struct history *history)
{
    history->failing = true;
    history->failures++;
    log_error("run history: %s", sqlite3_errmsg(history->db));
    return false;
}

/* Returns -1 if it cannot be read, and 0 for a new file. */
static int read_version(sqlite3 *db)
{
    sqlite3_stmt *query = NULL;
    (void)sqlite3_prepare_v2(db, "PRAGMA user_version", -1, &query, NULL);
    int version = history_next(query) ? sqlite3_column_int(query, 0) : -1;
    history_end_query(&query);
    return version;
}

static bool fail_to_open(sqlite3 *db, const char *path, struct err *err)
{
    return err_set(err, ERR_FATAL, "%s: %s", path, sqlite3_errmsg(db));
}

static bool open_database(sqlite3 **db, const char *path, struct err *err)
{
    static const char settings[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -512";
    if (sqlite3_open(path, db) != SQLITE_OK || sqlite3_busy_timeout(*db, BUSY_MS) != SQLITE_OK)
        return fail_to_open(*db, path, err);
    int version = read_version(*db);
    if (version > HISTORY_VERSION)
        return err_set(err, ERR_CONFIG, "%s has format version %d, and this release reads only up to %d", path, version,
                       HISTORY_VERSION);
    if (version < 0 || sqlite3_exec(*db, settings, NULL, NULL, NULL) != SQLITE_OK)
        return fail_to_open(*db, path, err);
    if (version == 0 && sqlite3_exec(*db, schema, NULL, NULL, NULL) != SQLITE_OK)
        return fail_to_open(*db, path, err);
    return true;
}

struct history *history_open(const char *path, struct err *err)
{
    struct history *history = malloc(sizeof *history);
    if (!history) {
        (void)err_no_memory(err);
        return NULL;
    }
    *history = (struct history){.lock = RANKED_LOCK(LOCK_HISTORY)};
    if (open_database(&history->db, path, err))
        return history;
    history_close(history);
    return NULL;
}

void history_close(struct history *history)
{
    if (history)
        (void)sqlite3_close(history->db);
    free(history);
}

void history_lock(struct history *history)
{
    lock_take(&history->lock);
}

void history_unlock(struct history *history)
{
    lock_release(&history->lock);
}

static sqlite3_stmt *prepare(struct history *history, const char *sql, const char *types, va_list arguments)
{
    ASSERT(lock_is_held(&history->lock));
    sqlite3_stmt *statement = NULL;
    int status = sqlite3_prepare_v2(history->db, sql, -1, &statement, NULL);
    for (int i = 0; status == SQLITE_OK && types[i]; i++)
        status = types[i] == 'i' ? sqlite3_bind_int64(statement, i + 1, va_arg(arguments, int64_t))
                                 : sqlite3_bind_text(statement, i + 1, va_arg(arguments, const char *), -1,
                                                     SQLITE_TRANSIENT); /* NOLINT(performance-no-int-to-ptr) */
    if (status == SQLITE_OK)
        return statement;
    fail(history);
    (void)sqlite3_finalize(statement);
    return NULL;
}

sqlite3_stmt *history_query(struct history *history, const char *sql, const char *types, ...)
{
    va_list arguments;
    va_start(arguments, types);
    sqlite3_stmt *statement = prepare(history, sql, types, arguments);
    va_end(arguments);
    return statement;
}

bool history_write(struct history *history, const char *sql, const char *types, ...)
{
    ASSERT(lock_is_held(&history->lock));
    if (sqlite3_get_autocommit(history->db) &&
        sqlite3_exec(history->db, "BEGIN IMMEDIATE", NULL, NULL, NULL) != SQLITE_OK)
        return fail(history);
    va_list arguments;
    va_start(arguments, types);
    AUTO_QUERY statement = prepare(history, sql, types, arguments);
    va_end(arguments);
    return statement && (sqlite3_step(statement) == SQLITE_DONE || fail(history));
}

bool history_commit(struct history *history)
{
    ASSERT(lock_is_held(&history->lock));
    if (sqlite3_get_autocommit(history->db))
        return true;
    history->failing = sqlite3_exec(history->db, "COMMIT", NULL, NULL, NULL) != SQLITE_OK;
    if (!history->failing)
        return true;
    fail(history);
    (void)sqlite3_exec(history->db, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

int64_t history_inserted_id(const struct history *history)
{
    ASSERT(lock_is_held(&history->lock));
    return sqlite3_last_insert_rowid(history->db);
}

bool history_is_failing(const struct history *history)
{
    ASSERT(lock_is_held(&history->lock));
    return history->failing;
}

int64_t history_failure_count(const struct history *history)
{
    ASSERT(lock_is_held(&history->lock));
    return history->failures;
}

bool history_next(sqlite3_stmt *query)
{
    return query && sqlite3_step(query) == SQLITE_ROW;
}

const char *history_text(sqlite3_stmt *query, int column)
{
    return (const char *)sqlite3_column_text(query, column);
}

void history_put_row(struct json_writer *json, sqlite3_stmt *query)
{
    for (int column = 0; column < sqlite3_column_count(query); column++) {
        const char *name = sqlite3_column_name(query, column);
        if (name[0] == '@')
            json_put_raw(json, name + 1, history_text(query, column));
        else if (sqlite3_column_type(query, column) == SQLITE_INTEGER)
            json_put_int(json, name, sqlite3_column_int64(query, column));
        else
            json_put_string(json, name, history_text(query, column));
    }
}
