/* inherit.h: a query on a parent table also gives the rows of its children, which are its partitions or inherit from
 * it. Where patterns found both, this sees to it that each row is read once. Planning thread. */
#ifndef SQL_READ_SOURCE_INHERIT_H
#define SQL_READ_SOURCE_INHERIT_H

#include "sql/ddl/definition.h"

/* What the job's patterns made of one table of a listing. */
struct listed_choice {
    bool taken, excluded;
    bool only;    /* It is read without its children, since some are read by themselves or were excluded. */
    bool covered; /* It is a partition, and its rows come with its parent's. */
};

/* Sets `only` and `covered`. `choices` has one item for each table of the listing. */
MUST_USE bool inherit_separate_children(struct sql_conn *conn, const struct sql_listing *listing,
                                        struct listed_choice *choices, struct err *err);

#endif
