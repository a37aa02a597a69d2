/* history.h: every run, in an SQLite file. Callers hold the service's lock. docs/serve.md gives the format. */
#ifndef SERVE_HISTORY_H
#define SERVE_HISTORY_H

#include <sqlite3.h>

#include "base/buf.h"

struct history {
    sqlite3 *db;
    bool failing;     /* A statement has failed since the last commit. */
    int64_t failures; /* While this stays the same, no change has been lost. */
};

MUST_USE bool history_open(struct history *history, const char *path, struct err *err);
void history_close(struct history *history);

/* Each takes one letter in `types` for each further argument: `i` for an int64_t, `t` for a text or NULL.
 * A failure is logged, and gives NULL or false. */
sqlite3_stmt *history_query(struct history *history, const char *sql, const char *types, ...);
/* A change lasts only after history_commit, so that many share one sync. */
bool history_change(struct history *history, const char *sql, const char *types, ...);
bool history_commit(struct history *history);

static inline void history_end_query(sqlite3_stmt **query)
{
    (void)sqlite3_finalize(*query);
}
#define AUTO_QUERY __attribute__((cleanup(history_end_query))) sqlite3_stmt *

/* Steps to the next row. Accepts NULL. */
bool history_next(sqlite3_stmt *query);
const char *history_text(sqlite3_stmt *query, int column);
/* Writes the row's columns as JSON members. A column whose name starts with @ holds JSON. */
void history_put_row(struct buf *out, sqlite3_stmt *query);

#endif
