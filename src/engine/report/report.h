/* report.h: what a run did, as data and as JSON.
 *
 * This folder keeps the record of a run, and includes no other part of the engine. While the run goes on, counters.h
 * counts its rows, builder.h collects the report's lists, and rejects.h writes the rejected rows to their file, with
 * the values hidden that masks.h names. Each has a lock of its own, and takes no other lock of the engine. */
#ifndef ENGINE_REPORT_REPORT_H
#define ENGINE_REPORT_REPORT_H

#include "base/buf.h"

/* The values are the exit statuses of `rowferry run`. */
enum run_status {
    RUN_DONE = 0,
    RUN_FAILED = 1,
    RUN_WRONG_JOB = 2, /* Nothing was touched. */
    RUN_DONE_WITH_REJECTS = 3,
    RUN_HELD = 4,
    RUN_STOPPED = 143,
};

/* In a report, read = written + rejected + filtered + skipped, always. Rows that a failed run had fetched and then
 * rolled back are `abandoned`, and are not among those read. */
struct counters {
    uint64_t read, written, rejected, filtered, skipped, abandoned;
    uint64_t bytes;          /* Of the values that were read. */
    uint64_t rejected_bytes; /* Of the values in rejected rows. */
    uint64_t transformed;    /* Rows that passed every transformer or were filtered by one. */
    uint64_t transform_failed;
};

struct run_progress {
    struct counters counters; /* `read` includes the rows that are on their way. */
    uint64_t expected_rows;   /* 0 is unknown. */
    size_t splits, finished_splits;
    double seconds;                                  /* Since the first row could move. */
    double writer_wait_seconds, reader_wait_seconds; /* Spent waiting for that side, by all channels. */
    double transform_seconds;
    bool has_lag;
    uint64_t lag; /* In messages. */
};

struct table_report {
    const char *source, *target;
    struct counters counters;
    const char *error; /* Why it failed while the run went on, or NULL. Not yet masked. */
    const char *as_of; /* Its day in a run with --as-of, or NULL. */
};

/* A part of the source that was not carried over. */
struct omission_report {
    const char *table, *what;
};

/* Values that were adjusted, as the job asked or as the target requires. */
struct adjustment_report {
    const char *column, *what; /* "12 values of <column> were <what>" */
    uint64_t count;
};

struct report {
    enum run_status status;
    bool dry_run;
    bool over_error_limit;
    struct err error;         /* Of kind ERR_NONE unless the run failed. Not yet masked. */
    const char *nothing_done; /* Why the run had nothing to do, or NULL. */
    struct run_progress totals;
    double seconds;          /* Of the whole run. */
    const char *reject_file; /* NULL if no row was rejected. */
    const char *cursors;     /* The cursors that an incremental run has moved, as a JSON list; or NULL. */
    size_t days, days_done;  /* Of --as-of; 0 without it. */
    const char *days_left;   /* The rest of that range, or NULL. */
    const struct table_report *tables;
    size_t table_count;
    const struct adjustment_report *adjustments;
    size_t adjustment_count;
    const struct omission_report *omissions;
    size_t omission_count;
};

/* "done", "wrong_job": as a report spells it. */
const char *run_status_name(enum run_status status);

/* The document of `--report`, masked. A report needs only a status and an error; the rest may be zero. */
void report_write_json(struct buf *out, const struct report *report);

/* One line of `--progress`. */
void report_write_progress(struct buf *out, const struct run_progress *progress);

#endif
