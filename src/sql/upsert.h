/* upsert.h: the pieces of SQL that match an arriving row with the one that the target has. */
#ifndef SQL_UPSERT_H
#define SQL_UPSERT_H

#include "sql/driver.h"

/* Whether a row is sent as an upsert that only `target->key` may match. */
static inline bool sql_matches_one_key(const struct sql_target *target)
{
    return target->mode >= SQL_REPLACE && target->key && (target->key_named || target->one_key);
}

/* Whether an upsert sets this column in a row that exists. A replaced row takes the defaults of those left out. */
bool sql_upsert_sets(const struct sql_target *target, const struct sql_column *column);

/* Appends a condition that the two rows have the same key, in the target's `spelling`. In each of `stored` and
 * `arriving`, the last "@" stands for a column's name. */
void sql_add_key_match(struct buf *out, const struct sql_driver *driver, const struct sql_target *target,
                       const char *stored, const char *arriving);

/* These two append an upsert's SET list and its WHERE condition, which call the arriving row "excluded". Without
 * `has_defaults`, that row has only the columns that are sent. The first returns how many columns it sets. */
size_t sql_add_upsert_assignments(struct buf *out, const struct sql_driver *driver, const struct sql_target *target,
                                  bool has_defaults);
void sql_add_upsert_guard(struct buf *out, const struct sql_driver *driver, const struct sql_target *target);

/* The " ON CONFLICT ..." of PostgreSQL and SQLite for the target's mode, if it needs one. */
void sql_add_on_conflict(struct buf *out, const struct sql_driver *driver, const struct sql_target *target);

/* Whether the upsert has a guard: it leaves a row out if its key is spelt otherwise than the stored one, or if it
 * would alter an identity column. */
bool sql_upsert_is_guarded(const struct sql_target *target);
/* Sets the ERR_DIRTY_ROW for a row that the guard left out. Gives false. */
bool sql_refuse_guarded_row(const struct sql_target *target, struct err *err);

#endif
