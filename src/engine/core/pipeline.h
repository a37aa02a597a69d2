/* pipeline.h: one table's way from the reader, through its rules and the transformers, to its target.
 *
 * The planning thread makes one for each source table. A change reader adds more as it meets tables, on its own thread.
 */
#ifndef ENGINE_CORE_PIPELINE_H
#define ENGINE_CORE_PIPELINE_H

#include "engine/core/transfer.h"
#include "rules/rules.h"

struct pipeline {
    const struct table *read;            /* As the reader gives it. */
    struct ruled_table ruled;            /* What the job's rules make of that. */
    const struct table *source, *target; /* The first is after the rules. The second is NULL if any schema will do. */
    const struct schema *schemas;        /* That of `source`, then after each transformer. */
    const struct masks *masks, *read_masks; /* For rows of `source` and of `read`. Each may be NULL. */
    const struct json *leftover;            /* NULL, except while its splits are planned: see progress/leftovers.h. */
    size_t splits;                          /* How many of the transfer's pending splits are this table's. */

    struct table_counters counters; /* Guarded by the lock of the run's counters. */
    uint64_t rejected;              /* Guarded by the lock of the rejects. */
    /* A change table's share of the open transaction. Only the one writer thread uses these. */
    uint64_t open_rows, open_skipped;
    /* The source tables in order, then the change tables. The list grows while the writer thread walks it. */
    struct pipeline *_Atomic next;
};

/* Sets `schemas` and the masks from `source`. `transformed` is false for a change reader's own table, which holds
 * unparsed messages that no transformer sees. */
MUST_USE bool pipeline_plan(const struct transfer *transfer, struct pipeline *pipeline, bool transformed,
                            struct arena *arena, struct err *err);

/* Answers host_find_table: asks the writer for a change table, and adds a pipeline for it. */
MUST_USE bool pipeline_add_change_table(struct transfer *transfer, const struct table_request *request,
                                        const struct change_table **table, struct err *err);

/* Opens transformer number `step` for the pipeline's rows. The caller closes it, and `arena` must outlive it. */
void *pipeline_open_transformer(const struct transfer *transfer, const struct pipeline *pipeline, size_t step,
                                struct arena *arena, struct err *err);

/* Opens a transformer and closes it again, which checks its options and applies it to `schema`. That may be NULL. */
MUST_USE bool pipeline_try_transformer(const struct transfer *transfer, size_t step, struct schema *schema,
                                       struct err *err);

#endif
