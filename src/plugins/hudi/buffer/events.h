/* events.h: what an upsert sorts by key: the job's rows and changes, and the stored rows that may have the same keys.
 * A truncate concerns all keys, so truncates are kept in a list beside the sort. */
#ifndef PLUGINS_HUDI_BUFFER_EVENTS_H
#define PLUGINS_HUDI_BUFFER_EVENTS_H

#include <pthread.h>

#include "data/sorter.h"
#include "plugins/hudi/table/key_filter.h"
#include "rowferry/batch.h"

enum event_kind {
    EVENT_INSERT = ROW_INSERT,
    EVENT_UPDATE = ROW_UPDATE,
    EVENT_DELETE = ROW_DELETE,
    EVENT_REKEY = ROW_REKEY, /* Has no row. It announces that this key has an EVENT_REKEY_FROM or EVENT_REKEY_TO. */
    EVENT_REKEY_FROM,        /* A row gives this key up. */
    EVENT_REKEY_TO,          /* That row takes this key. */
    EVENT_STORED,            /* The table has this row. */
    EVENT_STORED_DELETED,    /* The table had this row, and a log has deleted it. */
};

/* The start of an event's payload in the sort. A packed row follows. */
struct event {
    /* For a stored row, its target_group. Otherwise the row's target_partition, or NULL if that is known only once the
     * row is whole. */
    void *target;
    enum event_kind kind;
};

/* A key's events with these orders come first. The job's own follow, by split and then as they were read. */
enum { ORDER_OF_REKEY, ORDER_OF_STORED };
/* Keys are spread over buckets by their hash, so that several threads can resolve them. */
enum { EVENT_BUCKET_BITS = 4, EVENT_BUCKETS = 1 << EVENT_BUCKET_BITS };

struct target_partition;

/* Begins an event in the sort; the caller appends the row and ends the record. `scope` is the partition in which the
 * key is unique, or NULL for a global key. */
static inline struct buf *event_begin(struct sort_buffer *sort_buffer, struct buf *scratch,
                                      const struct target_partition *scope, struct bytes key, uint64_t order,
                                      struct event event)
{
    uint64_t lead[] = {key_hash(key), (uintptr_t)scope};
    scratch->size = 0;
    buf_add(scratch, lead, sizeof lead);
    buf_add_bytes(scratch, key);
    struct buf *record =
        sorter_begin_record(sort_buffer, lead[0] >> (64 - EVENT_BUCKET_BITS), buf_bytes(scratch), order);
    record->failed |= scratch->failed;
    buf_add(record, &event, sizeof event);
    return record;
}

static inline struct event event_of(struct bytes payload)
{
    struct event event;
    memcpy(&event, payload.data, sizeof event);
    return event;
}

struct truncate {
    uint64_t order;         /* Among the events. */
    struct bytes condition; /* A packed row. The truncate deletes the rows that have all its values. */
};

/* In the order in which they came. Once the tasks have ended, any thread reads them without the mutex. */
struct truncates {
    pthread_mutex_t mutex;
    struct arena arena;
    struct truncate *items;
    size_t count;
};

/* Any thread. Copies the condition. */
MUST_USE bool truncates_add(struct truncates *truncates, uint64_t order, const struct buf *condition, struct err *err);
void truncates_free(struct truncates *truncates);

#endif
