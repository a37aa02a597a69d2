/* sorter.h: sorts any number of records in bounded memory. What does not fit goes to a scratch file.
 * Several threads add at once, each through a sort_buffer of its own. Once the sorter is sealed,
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
struct sort_buffer;
struct sort_cursor;

/* `buffer_bytes` is the memory of each sort buffer.  */
struct sorter *sorter_new(size_t buffer_bytes, struct err *err);
void sorter_free(struct sorter *sorter); /* Accepts NULL. */

/* Sort buffers are used again, so there are only as many as were ever taken at once. */
struct sort_buffer *sorter_take_buffer(struct sorter *sorter, struct err *err);
void sorter_return_buffer(struct sort_buffer *buffer); /* Accepts NULL. */

/* The caller appends the payload to what this returns, and then ends the record. */
struct buf *sorter_begin_record(struct sort_buffer *buffer, uint64_t bucket, struct bytes key, uint64_t order);
MUST_USE bool sorter_end_record(struct sort_buffer *buffer, struct err *err);
MUST_USE bool sorter_add(struct sort_buffer *buffer, uint64_t bucket, struct sort_record record, struct err *err);

/* Moves all records to the scratch file, and frees their memory. No sort buffer may be taken. */
MUST_USE bool sorter_unload(struct sorter *sorter, struct err *err);

/* After the last sort buffer has been returned. */
void sorter_seal(struct sorter *sorter);

struct sort_cursor *sorter_open(struct sorter *sorter, uint64_t bucket, struct err *err);
/* `*record` is NULL after the last, and lives until the next call. */
MUST_USE bool sorter_next(struct sort_cursor *cursor, const struct sort_record **record, struct err *err);
void sorter_close(struct sort_cursor *cursor); /* Accepts NULL. */

#endif
