/* identity.h: fingerprints of a job's entry, which tie saved progress to the job that made it.
 * One is a JSON object from paths to hashes, so it can name a difference. Secrets and date variables' values play no
 * part. Saved progress holds these, so what goes into a hash never changes. */
#ifndef JOB_IDENTITY_H
#define JOB_IDENTITY_H

#include "job/job.h"

enum identity_scope {
    IDENTITY_ROWS, /* Which rows a cursor stands for: the source, its tables and filter, and the target's tables. */
    /* The same, less the digits of the filter, in which a scheduler puts each run's own date. Never saved. */
    IDENTITY_ANY_DAY,
    IDENTITY_WHOLE, /* All that an unfinished run depends on. */
};

void identity_write(const struct job *job, size_t entry, enum identity_scope scope, struct buf *out);

/* ERR_CONFIG, as "<path> was changed", if the entry no longer has the `saved` identity. */
MUST_USE bool identity_check(const struct job *job, size_t entry, enum identity_scope scope, const struct json *saved,
                             struct err *err);

/* Whether the entry reads and writes the tables and rows that a `saved` IDENTITY_WHOLE stands for. */
bool identity_has_same_rows(const struct job *job, size_t entry, const struct json *saved);

/* Whether a date variable decides where the entry's writer connects or puts its files. */
bool identity_target_is_dated(const struct job *job, size_t entry);
/* The same for that or the tables that it writes; */
bool identity_target_table_is_dated(const struct job *job, size_t entry);
/* for the databases and tables that it reads; */
bool identity_source_is_dated(const struct job *job, size_t entry);
/* and for anything that selects the rows that it reads. */
bool identity_rows_are_dated(const struct job *job, size_t entry);

#endif
