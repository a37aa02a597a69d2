/* row.h: applies one change by one statement, or an insert by two: an update by the key, and an insert if that found
 * no row. The servers' own upserts are not used, since MySQL's can hit another row through a second unique key. */
#ifndef SQL_APPLY_ROW_H
#define SQL_APPLY_ROW_H

#include "sql/apply/misses.h"
#include "sql/apply/session.h"
#include "sql/apply/table.h"

/* The prepared statements of one connection. It starts all zero but for `session`. */
struct statement_cache {
    struct change_session *session;
    struct sql_statement *first; /* The most recently used. */
    size_t count;
    struct buf shape; /* Of the statement that is being looked for. */
};

MUST_USE bool sql_apply_row(struct statement_cache *cache, const struct batch *batch, size_t row, struct misses *misses,
                            struct err *err);
/* For a change of key that has failed: removes the row that has its new key, and tries again. Unless that works,
 * nothing is changed, and `*applied` is false. */
MUST_USE bool sql_apply_rekey_over(struct statement_cache *cache, const struct batch *batch, size_t row, bool *applied,
                                   struct err *err);
void statement_cache_close(struct statement_cache *cache);

/* Appends the job's `assign` to a list of settings or, if that is NULL, to lists of names and of values. */
void sql_add_assignments(const struct sql_change_table *table, const struct sql_driver *driver, const char *prefix,
                         struct buf *settings, struct buf *names, struct buf *values);

#endif
