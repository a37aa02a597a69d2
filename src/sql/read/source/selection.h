/* selection.h: the SQL that chooses the rows and columns of one table or query. */
#ifndef SQL_READ_SOURCE_SELECTION_H
#define SQL_READ_SOURCE_SELECTION_H

#include "base/buf.h"

struct selection {
    const char *name;    /* NULL for a query. */
    const char *query;   /* NULL for a table. */
    const char *columns; /* The select list. */
    const char *filter;  /* The WHERE condition, or NULL. */
    const char *tail;    /* What follows the WHERE clause, such as ORDER BY, or NULL. */
    bool only;           /* FROM ONLY: the rows of child tables are left out. */
};

/* False for a query, and for a "table" that is a subquery or a join. */
bool selection_is_table(const struct selection *selection);
/* Appends "FROM ... WHERE ...". `condition` may be NULL. */
void selection_add_from(struct buf *out, const struct selection *selection, const char *condition);

#endif
