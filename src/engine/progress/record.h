/* record.h: the record of one split in saved progress, and its JSON text. A writer stores it with the split's rows. */
#ifndef ENGINE_PROGRESS_RECORD_H
#define ENGINE_PROGRESS_RECORD_H

#include "base/buf.h"

/* How far a split has come, over all the processes that have worked on it. */
struct split_record {
    const char *position; /* The reader's JSON; may be NULL. */
    uint64_t read, filtered, rejected;
    bool finished;
};

/* A NULL `text` is a split that has not begun. The position lives in `arena`. */
MUST_USE bool split_record_read(const char *text, struct split_record *record, struct arena *arena, struct err *err);
void split_record_write(struct buf *out, const struct split_record *record);

#endif
