/* verify.h: compares the rows that a job would write with those that its target holds, and writes to neither side.
 *
 * The engine reads both sides at once. Each row becomes a short record (record.h) and falls into a bucket by its key.
 * A source record's hash is added to its bucket's sum, and a target record's is subtracted, so equal rows cancel out.
 * Only the records of buckets whose sum is not zero are sorted, to name the rows that differ.
 *
 *   pass.h          what one pass over both sides works with
 *   source.h        runs the job with a stand-in for each writer
 *   target.h        reads the targets meanwhile, on threads of its own
 *   sink.h          the writer task that both sides feed: it hashes the rows
 *   runs.h          starts and stops the engine's runs
 *   pairing.h       chooses the columns and the key that a table is compared on
 *   comparisons.h   the sums and counters of each target table
 *   adjustments.h   counts the values that the job would round or cut
 *   record_spool.h  keeps the records in a temporary file
 *   examine.h       finds the differences among them, and report.h writes those
 *   watcher.h       lets a repair follow all that
 *
 * target, runs, comparisons, adjustments and record_spool each have a lock. The only two that are held together are
 * that of adjustments and, inside it, that of comparisons. */
#ifndef TOOLS_VERIFY_VERIFY_H
#define TOOLS_VERIFY_VERIFY_H

#include <stdio.h>

#include "engine/report/report.h"
#include "job/job.h"

enum side { SOURCE, TARGET, SIDES };

struct verify_options {
    const char *key, *ignored; /* Columns joined by commas; may be NULL. */
    const char *condition;     /* SQL that selects the target's rows; may be NULL. */
    bool condition_is_sources; /* The condition is the source's --where, so a file target ignores it. */
    bool ignore_extra;
    bool computed;       /* Compares the columns that the target computes too. */
    bool rounded;        /* Compares values as the job adjusts them, and only counts the adjustments. */
    int channels;        /* 0 takes the job's setting. */
    uint64_t examples;   /* Differences to keep for each table. */
    uint64_t temp_bytes; /* Records beyond this are not kept, and tables that differ are then read again. */
    FILE *differences;   /* Gets each difference as a line of JSON; may be NULL. */
    /* Optional. Called several times a second while the source is read, on another thread. */
    void (*on_progress)(const uint64_t rows[SIDES]);
    const struct row_watcher *watcher; /* May be NULL. */
};

/* A row that is missing, extra or different. Not masked. */
struct example {
    const char *text, *json;
    uint64_t rows;
};

struct verified_table {
    const char *names[SIDES];
    size_t source_count;  /* How many source tables fill this target. `names` has the first. */
    const char **columns; /* The compared columns, the key first. */
    size_t column_count, key_count;
    uint64_t rows[SIDES];
    uint64_t rejected[SIDES]; /* Rows that could not be read, transformed or written. They are not among `rows`. */
    uint64_t missing, extra, different;
    uint64_t *column_differences;
    struct example *examples;
    size_t example_count;
    /* Values that the job's reader or writer adjusts. They are differences unless they are accepted. */
    struct adjustment_report *adjustments;
    size_t adjustment_count;
    bool adjustments_accepted;
    const char *lack;  /* What the target lacks as a whole, such as the table; or NULL. */
    const char *error; /* Why the target could not be read, or NULL. Not masked. */
};

/* What a repair has done about a table's differences, or in a dry run would do. All are counts of rows. */
struct table_repair {
    uint64_t inserted, updated, deleted;
    uint64_t settled; /* They no longer differed when they were read again. */
    uint64_t left;
    const char *reason; /* Why the first of those was left, or NULL. */
};

static inline uint64_t table_repair_writes(const struct table_repair *repair)
{
    return repair->inserted + repair->updated + repair->deleted;
}

#define VERIFY_DIFFERENT 5

struct verdict {
    int status;       /* An enum run_status, or VERIFY_DIFFERENT. */
    struct err error; /* Of kind ERR_NONE unless it failed. Not masked. */
    const struct verified_table *const *tables;
    size_t table_count;
    const struct table_repair *repairs; /* NULL, or one for each table. */
    bool dry_run;
    double seconds;
};

struct verifier;

/* `job`, and what `options` points to, must outlive the verifier. */
struct verifier *verifier_new(const struct job *job, const struct verify_options *options, struct err *err);
/* Call it once. The verdict lives until verifier_free. */
struct verdict *verifier_run(struct verifier *verifier);
/* Any thread, but not a signal handler. */
void verifier_stop(struct verifier *verifier);
void verifier_free(struct verifier *verifier); /* Accepts NULL. */

bool verified_table_differs(const struct verified_table *table);

/* The sums over a verdict's `repairs`, which it must have. */
struct table_repair verdict_total_repair(const struct verdict *verdict);
/* Writes the document of `--report`, with secrets masked. A verdict with only a status and an error is valid too. */
void verdict_write_json(struct buf *out, const struct verdict *verdict);

#endif
