/* watcher.h: lets another tool follow a verification, and read the rows that differ again. `rowferry verify --repair`
 * is built on it. */
#ifndef TOOLS_VERIFY_WATCHER_H
#define TOOLS_VERIFY_WATCHER_H

#include "tools/verify/comparisons.h"
#include "tools/verify/report.h"

/* One entry of the job, as a pass has planned it. All of it lasts only for the call. */
struct watched_entry {
    size_t index;
    const struct source *source;
    const struct target *target;    /* As the job's own writer describes it. */
    const struct table_pair *pairs; /* By source table. */
    bool repeatable;                /* Its source can be read a second time. */
};

/* It lasts only for the call. */
struct watched_row {
    enum side side;
    const struct table_pair *pair;
    struct bytes key; /* Of the record; without a key, the whole record. */
    struct bytes record;
    struct bytes values; /* The row as it came from the reader and its transformers, as in data/packed_row.h. */
};

struct row_watcher {
    void *context;
    /* These two are called on the verifier's thread: for each entry of each pass, and for each difference. */
    bool (*plan_entry)(void *context, const struct watched_entry *entry, struct err *err);
    bool (*note_difference)(void *context, const struct comparison *comparison, struct bytes key,
                            const struct difference *difference, struct err *err);

    /* The rest is for verifier_read_again, on any thread. */
    bool (*wants_table)(void *context, const struct comparison *comparison);
    /* NULL, or integers among which the first column of each wanted key is. */
    const int64_t *(*wanted_ids)(void *context, const struct comparison *comparison, size_t *count);
    bool (*wants_row)(void *context, const struct comparison *comparison, struct bytes key);
    bool (*take_row)(void *context, const struct watched_row *row, struct err *err);
    /* After the reading, for each wanted table: how many of the source's rows were rejected. */
    void (*note_rejects)(void *context, const struct comparison *comparison, uint64_t rows);
};

/* After verifier_run: reads both sides again, and gives the watcher the rows that it wants. The verdict stays. */
MUST_USE bool verifier_read_again(struct verifier *verifier, struct err *err);
/* Runs a job that writes to the target, so that verifier_stop can stop it. */
MUST_USE bool verifier_run_repair(struct verifier *verifier, struct job *job, struct err *err);

#endif
