/* foreign_keys.h: reads a target's foreign keys from its server, and finds their tables among the job's. */
#ifndef SQL_WRITE_LINKS_FOREIGN_KEYS_H
#define SQL_WRITE_LINKS_FOREIGN_KEYS_H

#include "sql/write/target/plan.h"

/* A key that at least one of the job's tables has, or is referred to by. */
struct target_foreign_key {
    const struct target_table *child, *parent; /* Each is NULL if the job does not write that table. */
    const char *child_name, *parent_name;      /* As SQL. */
    const char **columns, **parent_columns;    /* Not quoted. */
    size_t column_count;
};

struct target_foreign_keys {
    struct target_foreign_key *items;
    size_t count;
    bool enforced; /* The job's sessions check them. */
};

/* Planning thread. Without `with_referrers`, it may leave out the keys of tables that the job does not write. The
 * result lives in the plan's arena. */
MUST_USE bool target_foreign_keys_read(struct write_plan *plan, bool with_referrers, struct target_foreign_keys *keys,
                                       struct err *err);

/* Any thread. Sets `*found` if a foreign key may refer to the table. */
MUST_USE bool target_may_be_referred_to(struct sql_conn *conn, const char *table, bool *found, struct err *err);

#endif
