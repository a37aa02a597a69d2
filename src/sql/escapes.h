/* escapes.h: JDBC's escape syntax in a job's SQL, such as {d '2024-01-31'}, {fn ucase(a)} and {call p()}. */
#ifndef SQL_ESCAPES_H
#define SQL_ESCAPES_H

#include "sql/driver.h"

#define SQL_MAX_ESCAPE_DEPTH 50

/* Appends the SQL as the database's JDBC driver would send it. What is no escape stays as it is, and so does all that
 * lies deeper than the limit. */
void sql_add_unescaped(struct buf *out, const struct sql_driver *driver, const char *sql);
/* Like sql_add_unescaped, but the result is in an arena. NULL when memory runs out. */
const char *sql_unescape(const struct sql_driver *driver, const char *sql, struct arena *arena);

#endif
