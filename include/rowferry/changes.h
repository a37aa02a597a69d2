/* changes.h: the tables of a stream of changes: inserts, updates and deletes. A plugin that copies only rows needs none
 * of this.
 *
 * Such a stream names its tables only as it goes. So its reader asks the writer for each one, with host_find_table, and
 * then fills batches in that table's own schema, with the vectors of `struct changes` in batch.h. */
#ifndef ROWFERRY_CHANGES_H
#define ROWFERRY_CHANGES_H

#include "rowferry/options.h"
#include "rowferry/schema.h"

/* An SQL expression from the job, which sets a column on every insert and update. */
struct assignment {
    const char *column, *sql;
};

/* What a change reader asks the writer for. Names match in any letter case. Only `assignments` must outlive the call.
 */
struct table_request {
    const char *name;
    bool named_by_job;          /* The job gave `name`, as SQL. Otherwise it came from a message. */
    struct strings key;         /* The key that the job chose; may be empty. */
    struct strings message_key; /* The source's key, for a target that has none; may be empty. */
    const struct field *fields; /* The columns that a message brings. */
    size_t field_count;
    bool add; /* Add the fields that the table lacks. No transaction is open when this is set. */
    const struct assignment *assignments;
    size_t assignment_count;
    /* Since 1.1. The source never has a key twice, not even within a statement. So if a row has the key that a change
     * gives to another, it is from changes that are being sent again, and makes way. */
    bool keys_never_collide;
};

/* Which other tables' changes must keep their order with this one's, within a transaction. */
enum table_order {
    ORDER_ALONE,
    ORDER_LINKED, /* Those of all linked tables, as by foreign keys. */
    ORDER_STRICT, /* Those of all tables, since this one has triggers. */
};

/* The writer's answer. It lives as long as the writer's job object, and never changes: asking again gives a new one. */
struct change_table {
    const char *name;     /* Equal for two answers about one table. */
    struct schema schema; /* Its key is how a change finds its row. */
    enum table_order order;
    bool keyless;          /* Rows may repeat, and hold NULL in the key. A change finds one row that is equal. */
    bool takes_any_column; /* It has the fields that were asked for, and asking again adds more. */
    void *engine;          /* For the engine; plugins leave it alone. */
};

#endif
