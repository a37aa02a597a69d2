/* verify.h: compares the rows that a job would write with those that its target holds, and changes neither side.
 * Both are read at once, by the engine. Each row becomes a short record, whose hash is added to one of many sums for
 * the source and taken from it for the target. Only the records under a sum that is not zero are sorted and paired. */
#ifndef TOOLS_VERIFY_VERIFY_H
#define TOOLS_VERIFY_VERIFY_H

#include <stdio.h>

#include "engine/report/report.h"
#include "job/job.h"

enum side { SOURCE, TARGET, SIDES };

struct verify_options {
    const char *key, *ignored; /* Columns joined by commas; may be NULL. */
    const char *condition;     /* On the target's rows; may be NULL. */
    bool condition_is_sources; /* So a target that is no database goes without it. */
    bool ignore_extra;
    bool rounded;        /* Compares the source's values as the job changes them, and only counts those. */
    int channels;        /* 0 is the job's. */
    uint64_t examples;   /* Differences to keep for each table. */
    uint64_t temp_bytes; /* Records beyond this are not kept, and tables that differ are then read again. */
    FILE *differences;   /* Gets each as a line of JSON; may be NULL. */
    /* Optional. Called several times a second while the source is read, on another thread. */
    void (*on_progress)(const uint64_t rows[SIDES]);
};

/* A row that is missing, extra or different. Not masked. */
struct example {
    const char *text, *json;
    uint64_t rows;
};

struct verified_table {
    const char *names[SIDES];
    size_t source_count;  /* Of the tables that feed it, of which the first is named. */
    const char **columns; /* Those that are compared, the key first. */
    size_t column_count, key_count;
    uint64_t rows[SIDES];
    uint64_t rejected[SIDES]; /* Rows that could not be read, transformed or written. They are not among `rows`. */
    uint64_t missing, extra, different;
    uint64_t *column_differences;
    struct example *examples;
    size_t example_count;
    /* Values that the job's reader or writer changes and counts. Unless they are accepted, they are differences. */
    struct adjustment_report *changes;
    size_t change_count;
    bool changes_accepted;
    const char *lack;  /* What the target lacks as a whole, such as the table; or NULL. */
    const char *error; /* Why the target could not be read, or NULL. Not masked. */
};

#define VERIFY_DIFFERENT 5

struct verdict {
    int status;       /* A run's, or VERIFY_DIFFERENT. */
    struct err error; /* Of kind ERR_NONE unless it failed. Not masked. */
    const struct verified_table *const *tables;
    size_t table_count;
    double seconds;
};

struct verifier;

/* `job` and what `options` points to must outlive it. */
struct verifier *verifier_new(const struct job *job, const struct verify_options *options, struct err *err);
/* Once. The verdict lives until verifier_free. */
const struct verdict *verifier_run(struct verifier *verifier);
/* Any thread, but not a signal handler. */
void verifier_stop(struct verifier *verifier);
void verifier_free(struct verifier *verifier); /* Accepts NULL. */

bool verified_table_differs(const struct verified_table *table);

/* The document of `--report`, masked. A zeroed verdict with a status and an error is one too. */
void verdict_write_json(struct buf *out, const struct verdict *verdict);

#endif
