/* rejects.h: writes rejected rows to the reject file (JSON Lines) and the log, and applies the job's error limit.
 * Thread-safe. */
#ifndef ENGINE_REPORT_REJECTS_H
#define ENGINE_REPORT_REJECTS_H

#include "engine/report/masks.h"
#include "engine/report/report.h"

struct rejected_row {
    const struct batch *batch;
    size_t row;
    const struct value *values; /* As they were read, except in the columns that transformers mask. */
    size_t width;
    const char *reason;
    const char *stage;   /* "reader", "rules", "transformer" or "writer". */
    const char *column;  /* May be NULL. */
    const char *summary; /* The row's position, key, column and reason. Secrets in it are not yet masked. */
};

struct reject_options {
    const struct job_settings *settings;
    const char *file; /* It is created when the first row is rejected. */
    /* Optional. Shows a row in place of the log line. It is called under the lock, so one call at a time. */
    void (*show)(void *context, const struct rejected_row *row);
    void *context;
};

/* Where on its way a batch had rows rejected. */
struct reject_origin {
    const struct schema *source; /* The schema in which the rows were read. */
    const struct masks *masks;   /* May be NULL. */
    const char *stage;           /* "reader", "rules", "transformer" or "writer". */
    size_t steps_done;           /* How many transformers the rows had passed. */
};

struct reject_summary {
    uint64_t count;
    bool over_limit;
    const char *file; /* NULL if none was created. */
};

struct rejects;

struct rejects *rejects_new(const struct reject_options *options); /* NULL when memory runs out. */
void rejects_free(struct rejects *rejects);                        /* Accepts NULL. */

/* Before an entry's rows move. With `strict`, a job that sets no limit allows no rejected row. `keep_file` appends to
 * the file: the rows that an earlier run put there are not read again, so they must stay. */
void rejects_begin_entry(struct rejects *rejects, bool strict, bool keep_file);
/* Adds the rows of a run that this one resumes, since the limits cover them too. */
void rejects_add_earlier(struct rejects *rejects, const struct counters *earlier);

/* Before the next day of a run: the limits no longer cover the run's rows `so_far`. */
void rejects_restart_limits(struct rejects *rejects, const struct counters *so_far);

/* Records the batch's rejected rows, in order, and adds them to `counters`. Fails at the row that crosses the limit,
 * which is recorded too. `own_count` is NULL where the limit is for the whole job. Where it is for each table,
 * `own_count` is the table's count, which only this module reads and changes. */
MUST_USE bool rejects_record(struct rejects *rejects, uint64_t *own_count, const struct batch *batch,
                             const struct reject_origin *origin, struct counters *counters, struct err *err);

/* How many more rows the limit allows. */
size_t rejects_room(struct rejects *rejects, const uint64_t *own_count);
/* Makes the recorded rows durable. */
MUST_USE bool rejects_sync(struct rejects *rejects, struct err *err);
/* Applies errorLimit.percentage, which can be judged only once all rows are read. */
MUST_USE bool rejects_check_fraction(struct rejects *rejects, const struct counters *total, struct err *err);
struct reject_summary rejects_summary(struct rejects *rejects);

#endif
