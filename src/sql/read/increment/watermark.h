/* watermark.h: since when a source may have rows that are not yet committed. */
#ifndef SQL_READ_INCREMENT_WATERMARK_H
#define SQL_READ_INCREMENT_WATERMARK_H

#include "sql/read/increment/cursor_type.h"

struct horizon {
    struct sql_activity activity;
    /* When the oldest open transaction began at the earliest; the clock if there is none; NO_POINT if not known. */
    int64_t since;
};

/* `cursor` is the last run's, or NULL. With `patience_ms`, transactions that nothing else bounds get that long to end.
 */
MUST_USE bool horizon_observe(struct horizon *horizon, struct sql_conn *conn, bool transactions, bool ids,
                              const struct json *cursor, int64_t patience_ms, struct arena *arena, struct err *err);

/* Appends the members of a cursor from which the next run bounds the transactions whose start is hidden. */
void horizon_write(struct buf *out, const struct horizon *horizon, const struct json *cursor);

/* The id below which no open transaction holds one, or NO_POINT. `next` is one past the largest id, as read before
 * the observation. Appends the member from which later runs can tell the same. */
int64_t horizon_settled_id(const struct horizon *horizon, int64_t next, const struct json *cursor, struct buf *out);

#endif
