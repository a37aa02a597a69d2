/* watermark.h: the time since which a source may have rows that are not yet committed. A row gets its time or id before
 * its transaction commits, so a cursor that passed the watermark could miss it. Planning thread. */
#ifndef SQL_READ_INCREMENT_WATERMARK_H
#define SQL_READ_INCREMENT_WATERMARK_H

#include "base/json/write.h"
#include "sql/read/increment/cursor_type.h"

struct watermark {
    struct sql_activity activity;
    /* The earliest time at which the oldest open transaction may have begun. It is the server's clock if none is open,
     * and NO_POINT if it is not known. */
    int64_t since;
};

/* Reads the server's clock, and its open transactions if `transactions` is set. `cursor` is the last run's, or NULL.
 * It waits up to `patience_ms` for the transactions with an unknown start to end, or with `ids` for all of them. */
MUST_USE bool watermark_observe(struct watermark *watermark, struct sql_conn *conn, bool transactions, bool ids,
                                const struct json *cursor, int64_t patience_ms, struct arena *arena, struct err *err);

/* Writes the members "observed" and "hidden" of the next cursor. From them, the next run can tell the earliest start of
 * a transaction whose start the server hides. */
void watermark_write(struct json_writer *json, const struct watermark *watermark, const struct json *cursor);

/* Returns an id such that no open transaction holds a lower one, or NO_POINT. `next` is one past the largest id, as
 * read before watermark_observe. Writes the member "marks" of the next cursor, from which later runs tell the same. */
int64_t watermark_committed_id(const struct watermark *watermark, int64_t next, const struct json *cursor,
                               struct json_writer *json);

#endif
