/* set.h: applies a set of changes through a temporary table, the "stage". Entries that need the same statement form
 * a group, and each group is applied by one join. The stage's key is unique, so two keys that only the server finds
 * equal, such as 'a' and 'A', fail the set. */
#ifndef SQL_APPLY_SET_H
#define SQL_APPLY_SET_H

#include "sql/apply/plan.h"
#include "sql/apply/row.h"

/* The stages of one connection, one for each table. It starts all zero but for the first two members. */
struct stage_cache {
    struct change_session *session;
    struct statement_cache *statements; /* For a set's changes of key. */
    struct sql_stage *first;
    bool plans_fixed; /* The dialect's `begin` has run in this transaction. */
};

/* `*applied` is false if nothing was done. Then the rows must go one by one. */
MUST_USE bool sql_apply_set(struct stage_cache *cache, const struct batch *batch, const struct change_set *set,
                            struct misses *misses, bool *applied, struct err *err);
void stage_cache_close(struct stage_cache *cache);

#endif
