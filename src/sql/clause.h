/* clause.h: adding a condition to a query that someone else wrote. */
#ifndef SQL_CLAUSE_H
#define SQL_CLAUSE_H

#include "sql/driver.h"

/* Text that was meant to be appended to a SELECT: " and id > 5 order by id limit 100". */
struct sql_addition {
    const char *condition; /* Without its leading AND or WHERE; NULL if there is none. */
    const char *tail;      /* From ORDER BY, LIMIT and the like on; NULL if there is none. */
};

/* What follows the literal, quoted name or comment that starts at `at`, or NULL if none does. */
const char *sql_skip_quote_or_comment(const struct sql_driver *driver, const char *at);

MUST_USE bool sql_read_addition(const struct sql_driver *driver, const char *text, struct sql_addition *addition,
                                struct arena *arena, struct err *err);

/* Appends the query with the addition in its place. A query that has no one such place is ERR_CONFIG. */
MUST_USE bool sql_add_to_query(struct buf *out, const struct sql_driver *driver, const char *query,
                               struct sql_addition addition, struct err *err);

#endif
