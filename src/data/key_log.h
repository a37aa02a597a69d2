/* key_log.h: the keys that a run has seen, for a caller that looks for repeats only at the end. Adding one costs a
 * write in sequence, where a key_set costs a miss of the processor's cache. The keys are spread over parts by their
 * hash, so that each part can be searched alone. About a million stay in memory, and the others go to a scratch file.
 * One thread at a time. */
#ifndef DATA_KEY_LOG_H
#define DATA_KEY_LOG_H

#include "data/key_set.h"

enum { KEY_LOG_PARTS = 256 };

/* A zeroed log is empty. */
struct key_log {
    struct key_log_part *parts;
    int file;
    uint64_t file_size; /* 0 while there is no file. */
};

typedef bool key_log_visitor(void *context, struct key_digest key, struct key_holder holder, struct err *err);

MUST_USE bool key_log_add(struct key_log *log, struct key_digest key, struct key_holder holder, struct err *err);
/* Visits a part's keys in the order in which they were added. Equal keys are in the same part. */
MUST_USE bool key_log_visit(const struct key_log *log, size_t part, key_log_visitor *visit, void *context,
                            struct err *err);
/* Leaves the log empty, and ready for use. */
void key_log_free(struct key_log *log);

#endif
