/* identity.h: fingerprints of a job's entry, which tie saved progress to the job that made it. A fingerprint is a JSON
 * object from paths to hashes, so a message can name what differs. Secrets and the values of date variables play no
 * part. Saved progress holds fingerprints, so what goes into a hash must never change. */
#ifndef JOB_IDENTITY_H
#define JOB_IDENTITY_H

#include "job/job.h"

enum identity_scope {
    IDENTITY_ROWS, /* Which rows a cursor stands for: the source, its tables and filter, and the target's tables. */
    /* As IDENTITY_ROWS, without the filter's digits, where a scheduler puts each run's date. It is never saved. */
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
/* Whether a date variable decides that, or the tables that the entry writes. */
bool identity_target_table_is_dated(const struct job *job, size_t entry);
/* Whether a date variable decides the databases or tables that the entry reads. */
bool identity_source_is_dated(const struct job *job, size_t entry);
/* Whether a date variable stands in anything that selects the rows that the entry reads. */
bool identity_rows_are_dated(const struct job *job, size_t entry);

#endif
