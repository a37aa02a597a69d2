/* slips.h: what is probably a slip in a job, such as a misspelt key. It is a warning in a job that only adds rows, and
 * stops one that destroys what its target holds. */
#ifndef JOB_LOAD_SLIPS_H
#define JOB_LOAD_SLIPS_H

#include "job/load/load.h"

/* Warns of a slip, and keeps it in `first` if that is empty. */
void slips_note(struct buf *first, const char *fmt, ...) PRINTF_LIKE(2);

/* Whether the key holds SQL or a name that decides which rows are read, or where they go. */
bool slips_key_selects(const char *key);
/* Whether a blank value after `before` would select something else: in quotes in SQL, or in a path. */
bool slips_blank_matters(const char *key, struct bytes before);

/* Looks for an unknown key that is close to an option which the object lacks, in nested objects too. It describes the
 * first in `first`, if that is empty. options_fill has already warned of the key. */
void slips_find_misspelt(const struct opt *table, const struct json *object, const char *path, struct buf *first);

/* For an entry that has no transformers: ERR_CONFIG if it seems to list some under a wrong key or in a wrong place.
 * That stops any job, since what they were to mask would arrive in clear. */
MUST_USE bool slips_check_transformers(const struct json *root, const struct json *entry, const char *path,
                                       struct err *err);

/* ERR_CONFIG if there is a slip and an entry of the job destroys data. */
MUST_USE bool slips_refuse_if_destructive(const struct job *job, struct buf *first, struct err *err);

#endif
