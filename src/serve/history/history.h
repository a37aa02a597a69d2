/* history.h: the record of every run, in an SQLite file. docs/serve.md gives the format.
 *
 * All threads share one connection, and so one transaction. A caller therefore holds the history's lock from its first
 * statement to its commit, and until it has ended its queries. */
#ifndef SERVE_HISTORY_HISTORY_H
#define SERVE_HISTORY_HISTORY_H

#include <sqlite3.h>

#include "base/json/write.h"

struct history;

struct history *history_open(const char *path, struct err *err);
void history_close(struct history *history); /* Accepts NULL. */

void history_lock(struct history *history);
void history_unlock(struct history *history);

/* The caller of every function below holds the lock. */

/* `types` has a letter for each further argument: `i` for an int64_t, `t` for a text or NULL. A failure is logged, and
 * returns NULL. */
sqlite3_stmt *history_query(struct history *history, const char *sql, const char *types, ...);
/* The same for a statement that writes. It is durable only after history_commit, so that many share one sync. */
bool history_write(struct history *history, const char *sql, const char *types, ...);
bool history_commit(struct history *history);
int64_t history_inserted_id(const struct history *history);

/* Whether a statement has failed since the last commit that succeeded. */
bool history_is_failing(const struct history *history);
/* As long as this count stays the same, no write has been lost. */
int64_t history_failure_count(const struct history *history);

static inline void history_end_query(sqlite3_stmt **query)
{
    (void)sqlite3_finalize(*query);
}
/* Ends the query with its scope, which must close before the lock is released. */
#define AUTO_QUERY __attribute__((cleanup(history_end_query))) sqlite3_stmt *

/* Steps to the next row. Accepts NULL. */
bool history_next(sqlite3_stmt *query);
const char *history_text(sqlite3_stmt *query, int column);
/* Writes the row's columns as members of the open object. A column whose name starts with @ holds JSON. */
void history_put_row(struct json_writer *json, sqlite3_stmt *query);

#endif
