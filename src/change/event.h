/* event.h: typed change events, and the interface of all that gives them: the four message formats, MySQL's binary log
 * and PostgreSQL's pgoutput. An event and all that it points to is borrowed until the source's `advance`, except where
 * a member says otherwise. */
#ifndef CHANGE_EVENT_H
#define CHANGE_EVENT_H

#include "base/json/write.h"
#include "rowferry/batch.h"
#include "rowferry/definition.h"

/* A source table, as it is at one place in the log. It never changes, and lives as long as its source. A table that is
 * altered gets a new one, so the address tells whether the columns are still the same. */
struct event_table {
    struct bytes names[3];                     /* Database, schema and table; only the last is never empty. */
    struct schema schema;                      /* With the fields and the key that a snapshot of the table gives. */
    const struct table_definition *definition; /* At least its columns, keys and foreign keys. May be NULL. */
};

/* A row before or after a change. Both arrays are by the table's fields. */
struct event_image {
    const struct value *values; /* NULL if there is no such image. */
    const uint8_t *present;     /* 0 where the log has no value, which is not NULL. May be NULL for all present. */
};

enum change_event_kind {
    EVENT_CHANGE, /* A row's insert, update or delete, or a table's truncate. */
    EVENT_SCHEMA,
    /* A transaction has ended, or the log has moved on without one of ours. Only here may the target commit. */
    EVENT_COMMIT,
};

enum schema_change_kind {
    SCHEMA_CREATED, /* A table that the job selects has appeared, by CREATE or by RENAME. It needs a snapshot. */
    SCHEMA_ALTERED,
    SCHEMA_DROPPED, /* Or it was renamed away. */
};

#define EVENT_NEW_COLUMN SIZE_MAX

struct schema_change {
    enum schema_change_kind kind;
    const struct event_table *before; /* NULL for SCHEMA_CREATED. */
    const size_t *sources;            /* SCHEMA_ALTERED, by new field: its index in `before`, or EVENT_NEW_COLUMN. */
    /* SCHEMA_ALTERED: the log has no rows for what the statement did to the table's old ones. */
    bool fills_values; /* It filled or converted values, so the rows must be copied over the target's. */
    bool moves_rows;   /* It added or removed rows, as an exchanged partition does, so the table must be copied anew. */
    const char *statement; /* For messages. May be NULL. */
};

struct change_event {
    enum change_event_kind kind;
    const struct event_table *table; /* As it is after the event. NULL for EVENT_COMMIT. */
    int64_t time;                    /* Of the transaction on the source, in microseconds since 1970; 0 is unknown. */
    const char *origin;              /* Such as "binlog.000007". It lives as long as the source. */
    uint64_t ordinal;                /* The event's place there. */

    /* EVENT_CHANGE. */
    enum row_operation operation; /* Never ROW_REKEY: an update's images show a change of key. */
    struct event_image row;       /* The new values, or those of the deleted row. */
    struct event_image old;       /* What an update found. It may have only the key, or nothing if the key stayed. */
    bool omits_cascades;          /* The source's foreign keys may have changed other rows, and the log lacks those. */

    const struct schema_change *schema_change; /* EVENT_SCHEMA. */
};

/* The first member of a source's own struct. One thread uses it. */
struct event_source {
    const struct event_source_calls *calls;
    const char *ordinal_name; /* Such as "offset". */
};

struct event_source_calls {
    /* Shows the next event, which stays the next until `advance`. It waits `wait_ms` at most, and gives NULL if none
     * has come, or with `*end` if none will. Only committed transactions come, in order, and one of any size takes flat
     * memory. The end comes only after an EVENT_COMMIT. A lost connection is ERR_TRANSIENT. */
    bool (*peek)(struct event_source *source, int wait_ms, const struct change_event **event, bool *end,
                 struct err *err);
    void (*advance)(struct event_source *source);
    /* Writes the position after the last EVENT_COMMIT that was passed, as members of the object that `json` has open.
     * Saved positions are merged, so a member that has not changed since the run began may be left out. */
    void (*position)(const struct event_source *source, struct json_writer *json);
    /* How far that position is behind the source's present, in microseconds; 0 once it has caught up. */
    int64_t (*lag)(const struct event_source *source);
    void (*close)(struct event_source *source);
};

#endif
