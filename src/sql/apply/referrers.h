/* referrers.h: the foreign keys that refer to a table.
 *
 * A repair deletes a row only while no other refers to it, since the key's action would delete or change that one. */
#ifndef SQL_APPLY_REFERRERS_H
#define SQL_APPLY_REFERRERS_H

#include "sql/driver.h"

struct sql_referrer {
    const char *child;                      /* As SQL. */
    const char **columns, **parent_columns; /* Not quoted. */
    size_t column_count;
    bool is_own; /* The table refers to itself. */
};

struct sql_referrers {
    struct sql_referrer *items;
    size_t count;
};

/* The server's list of the keys around one schema, which serves all its tables. It starts as zeros. */
struct referrer_cache {
    const char *table; /* The one that it was read for. */
    struct sql_rows keys;
};

/* Planning thread. Finds the keys that this session enforces. The result and the cache live in `arena`. */
MUST_USE bool sql_referrers_find(struct referrer_cache *cache, struct sql_conn *conn, const char *table,
                                 struct arena *arena, struct sql_referrers *referrers, struct err *err);

#endif
