/* tracked.h: the tables whose changes a stream gives, each as it is at the stream's place. Reader thread only. */
#ifndef SQL_DRIVERS_POSTGRESQL_WAL_TRACKED_H
#define SQL_DRIVERS_POSTGRESQL_WAL_TRACKED_H

#include "change/event.h"
#include "sql/drivers/postgresql/wal/generated.h"

struct tracked_table {
    uint32_t oid;
    const char *member; /* Its name in a position. */
    char *text;         /* For wal_table_parse. NULL once it is dropped. */
    char *committed;    /* The same as of the last commit. It may be the very same text. */
    bool changed;       /* A transaction that has ended has changed `text`. */
    uint64_t revision;  /* Counts the changes of `text`. */
    uint64_t seen;      /* The hash of the catalogue's text that `text` was last found to agree with. */

    /* Set by tracked_load, since most tables of a large database are seldom written. */
    bool loaded;
    struct arena arena; /* Holds `table` and `sent`. */
    struct wal_table table;
    const struct event_table *shown;
    size_t *sent; /* The column of each value that the log has for a row; NULL before its first RELATION message. */
    size_t sent_count;
    struct generated generated;
};

struct tracked {
    struct arena arena;
    struct tracked_table *tables; /* By oid. */
    size_t count;
    bool uncommitted; /* Some table has changed since the last commit. */
};

MUST_USE bool tracked_read(struct tracked *tracked, const struct json *position, struct err *err);
void tracked_free(struct tracked *tracked);
/* NULL if that table is not tracked, or no longer. */
struct tracked_table *tracked_find(const struct tracked *tracked, uint32_t oid);
MUST_USE bool tracked_load(struct tracked *tracked, struct tracked_table *table, struct sql_conn *conn,
                           struct err *err);

/* These change a table that is loaded, and fill in `event` for it. `after` is copied. If no target could tell the
 * difference, and `change` asks for no copy, the event has no `schema_change`. */
MUST_USE bool tracked_alter(struct tracked *tracked, struct tracked_table *table, struct sql_conn *conn,
                            const struct wal_table *after, struct schema_change change, struct change_event *event,
                            struct err *err);
MUST_USE bool tracked_drop(struct tracked *tracked, struct tracked_table *table, struct change_event *event,
                           struct err *err);

void tracked_commit(struct tracked *tracked);
/* Writes the members of the tables that have changed, as of the last commit. */
void tracked_write(const struct tracked *tracked, struct json_writer *json);

#endif
