/* sorter.h: sorts any number of records in bounded memory. What does not fit goes to a scratch file.
 * Several threads add at once, each through a sort_lane, which is a buffer of its own. Once the sorter is sealed,
 * several may read at once, a bucket each. */
#ifndef DATA_SORTER_H
#define DATA_SORTER_H

#include "base/buf.h"

/* A bucket's records come in the order of their keys' bytes, then of `order`. */
struct sort_record {
    struct bytes key, payload;
    uint64_t order;
};

struct sorter;
struct sort_lane;
struct sort_cursor;

/* `lane_bytes` is the memory of each lane.  */
struct sorter *sorter_new(size_t lane_bytes, struct err *err);
void sorter_free(struct sorter *sorter); /* Accepts NULL. */

/* Lanes are used again, so there are only as many as were ever taken at once. */
struct sort_lane *sorter_take_lane(struct sorter *sorter, struct err *err);
void sorter_return_lane(struct sort_lane *lane); /* Accepts NULL. */

/* The caller appends the payload to what this returns, and then ends the record. */
struct buf *sorter_begin_record(struct sort_lane *lane, uint64_t bucket, struct bytes key, uint64_t order);
MUST_USE bool sorter_end_record(struct sort_lane *lane, struct err *err);
MUST_USE bool sorter_add(struct sort_lane *lane, uint64_t bucket, struct sort_record record, struct err *err);

/* After the last lane has been returned. */
void sorter_seal(struct sorter *sorter);

struct sort_cursor *sorter_open(struct sorter *sorter, uint64_t bucket, struct err *err);
/* `*record` is NULL after the last, and lives until the next call. */
MUST_USE bool sorter_next(struct sort_cursor *cursor, const struct sort_record **record, struct err *err);
void sorter_close(struct sort_cursor *cursor); /* Accepts NULL. */

#endif
