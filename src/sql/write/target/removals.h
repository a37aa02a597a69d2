/* removals.h: the tables whose rows a script removes, as far as its text shows. */
#ifndef SQL_WRITE_TARGET_REMOVALS_H
#define SQL_WRITE_TARGET_REMOVALS_H

#include "rowferry/arena.h"

struct sql_removal {
    const char *table;     /* As written. */
    const char *condition; /* NULL if every row goes; "" if some do, and the text does not simply say which. */
};

struct sql_removals {
    struct sql_removal *items;
    size_t count;
};

/* Adds the removals of TRUNCATE, DROP TABLE, CREATE OR REPLACE TABLE and DELETE. `sql` may hold several statements. */
MUST_USE bool sql_find_removals(const char *sql, struct sql_removals *removals, struct arena *arena, struct err *err);

/* Whether the two conditions differ only in spaces, comments, brackets and the letter case of their words. */
bool sql_conditions_agree(const char *first, const char *second);

#endif
