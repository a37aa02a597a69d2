/* doubts.h: what is probably a slip in a job, such as a misspelt key. It is a warning in a job that only adds rows, and
 * stops one that destroys what its target holds. */
#ifndef JOB_DOUBTS_H
#define JOB_DOUBTS_H

#include "job/job.h"

/* Warns of a doubt, and keeps it in `first` if that is empty. */
void doubts_note(struct buf *first, const char *fmt, ...) PRINTF_LIKE(2);

/* Whether the key holds SQL or a name that decides which rows are read, or where they go. */
bool doubts_key_selects(const char *key);
/* Whether a blank value after `before` would select something else: in quotes in SQL, or in a path. */
bool doubts_blank_matters(const char *key, struct bytes before);

/* Keeps in `first`, if that is empty, an unknown key that looks like a slip for an option that the object lacks. It
 * looks into nested objects too. options_fill has warned of the key. */
void doubts_find_misspelt(const struct opt *table, const struct json *object, const char *path, struct buf *first);

/* For an entry that has no transformers: ERR_CONFIG if it seems to list some under a wrong key or in a wrong place.
 * That stops any job, since what they were to mask would arrive in clear. */
MUST_USE bool doubts_check_transformers(const struct json *root, const struct json *entry, const char *path,
                                        struct err *err);

/* ERR_CONFIG if there is a doubt and an entry of the job destroys data. */
MUST_USE bool doubts_settle(const struct job *job, struct buf *first, struct err *err);

#endif
