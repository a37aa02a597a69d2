/* changes.h: the tables of a stream of changes. Such a stream names its tables only as it goes, so its reader asks the
 * writer for each, through the host, and then fills batches in that table's own schema. */
#ifndef ROWFERRY_CHANGES_H
#define ROWFERRY_CHANGES_H

#include "rowferry/options.h"
#include "rowferry/schema.h"

/* SQL of the job's that sets a column on every insert and update. */
struct assignment {
    const char *column, *sql;
};

/* Names match in any letter case. Only `assignments` must outlive the call. */
struct table_request {
    const char *name;
    bool named_by_job;          /* As SQL, rather than found in a message. */
    struct strings key;         /* The job's choice; may be empty. */
    struct strings message_key; /* The source's, for a target that has none; may be empty. */
    const struct field *fields; /* The columns that a message brings. */
    size_t field_count;
    bool add; /* Those that the table lacks. No transaction is open. */
    const struct assignment *assignments;
    size_t assignment_count;
};

/* Which other tables' changes must keep their order with this one's, within a transaction. */
enum table_order {
    ORDER_ALONE,
    ORDER_LINKED, /* All that are linked, as by foreign keys. */
    ORDER_STRICT, /* All: it has triggers. */
};

/* Lives as long as the writer's job, and never changes: asking again gives a new one. */
struct change_table {
    const char *name;     /* Equal for two answers about one table. */
    struct schema schema; /* Its key is how a change finds its row. */
    enum table_order order;
    bool keyless;          /* Rows may repeat, and hold NULL in the key. A change finds one row that is equal. */
    bool takes_any_column; /* It has the fields that were asked for, and asking again adds more. */
    void *engine;          /* The engine's own. */
};

#endif
