/* links.h: the foreign keys between a job's target tables, and the order in which those tables can take their rows.
 *
 * This folder fills tables that refer to each other, with every key checked:
 *   foreign_keys.h  asks the server for the keys
 *   graph.h         sorts the tables into stages, parents first, and finds the circles
 *   waiting.h       holds the rows of a circle whose parents have yet to come, and stores them all at once
 *   staged.h        statements on rows that lie in a staging table
 *
 * The state lives in the plan's arena. The planning thread fills it in, and tasks only read it. */
#ifndef SQL_WRITE_LINKS_LINKS_H
#define SQL_WRITE_LINKS_LINKS_H

#include "sql/write/links/foreign_keys.h"
#include "sql/write/links/graph.h"

struct links;
struct links *links_new(struct write_plan *plan); /* NULL when memory runs out. */

/* Once the tables are described. It reads the keys for a swap, for an exact job and for tables that are named after
 * the source's; any other job has no links. Only the first call reads, unless links_forget came since. */
MUST_USE bool links_read(struct links *links, struct err *err);
void links_forget(struct links *links);

/* Whether the job's sessions check foreign keys. */
bool links_are_enforced(const struct links *links);
/* Whether the tables must be written stage by stage. A swap need not: it orders them itself, at its end. */
bool links_need_stages(const struct links *links);
/* For `struct target`: a stage for each route, or NULL. */
const size_t *links_stages(const struct links *links);

struct link_place links_place(const struct links *links, const struct target_table *table);

struct foreign_key_list {
    const struct target_foreign_key *const *items;
    size_t count;
};
/* The keys that the table has, and those that refer to it. */
struct foreign_key_list links_keys_of(const struct links *links, const struct target_table *table);
struct foreign_key_list links_keys_to(const struct links *links, const struct target_table *table);

struct table_list {
    const struct target_table *const *items;
    size_t count;
};
/* For a linked table: all that links join to it, parents first, with the tables of each circle side by side. */
struct table_list links_component(const struct links *links, const struct target_table *table);
/* For a linked table: those of its circle, or itself alone. */
struct table_list links_circle(const struct links *links, const struct target_table *table);

#endif
