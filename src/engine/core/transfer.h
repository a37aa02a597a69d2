/* transfer.h: the plan of one entry of the job's `content`: its plugins, tables and splits. It also has the rules for
 * going on after a fault.
 *
 * The planning thread fills a transfer (see engine/plan.h). While its rows move the transfer is read-only, and any
 * thread may call the functions below. */
#ifndef ENGINE_CORE_TRANSFER_H
#define ENGINE_CORE_TRANSFER_H

#include "engine/core/context.h"
#include "engine/core/failures.h"

struct pipeline;

/* The engine's side of a plugin's host. */
struct plugin_host {
    struct host host; /* First, so that a pointer to the host is one to this struct. */
    const struct run_context *run;
    struct transfer *transfer; /* NULL unless the plugin is a reader or a writer. */
};

struct transfer {
    const struct run_context *run;
    const struct job_entry *entry;
    size_t index;       /* Of the entry. */
    struct arena arena; /* Planning thread only. */

    const struct reader_plugin *reader;
    const struct writer_plugin *writer;
    void *reader_job, *writer_job;
    struct plugin_host reader_host, writer_host, state_host, rules_host, *transformer_hosts;

    const char *pushdown;      /* JSON: the filter that the writer asked the reader to apply. May be NULL. */
    struct source source;      /* As the reader described it. */
    struct source transformed; /* As the writer sees it, after the transformers. */
    struct target target;
    bool endless;               /* The entry runs until it is stopped. */
    struct pipeline *pipelines; /* An array by source table, and also the start of a list: see `struct pipeline`. */
    struct arena change_arena;  /* Holds the pipelines of change tables. Only the one change reader uses it. */

    struct splits splits;
    const size_t *pending; /* The indexes of the unfinished splits, in the order in which channels take them. */
    size_t pending_count;
    struct failures *failures;
};

static inline const struct transformer_plugin *transfer_transformer(const struct transfer *transfer, size_t step)
{
    return (const struct transformer_plugin *)transfer->entry->transformers[step].plugin;
}

/* As `stages` in `struct target`. */
static inline size_t transfer_stage_of(const struct transfer *transfer, size_t table)
{
    return transfer->target.stages ? transfer->target.stages[table] : 0;
}

/* How many stages there are: at least one. */
size_t transfer_stage_count(const struct transfer *transfer);

/* Follows a failure. After ERR_TRANSIENT it waits, and returns true for another attempt. It returns false for other
 * errors, and after too many attempts. `*attempts` starts at 0. */
MUST_USE bool transfer_retry(const struct transfer *transfer, int *attempts, struct err *err);

/* job.setting.keepGoing: a table that fails is given up, and the others go on. Shards and endless entries never do. */
bool transfer_keeps_going(const struct transfer *transfer);
/* Whether the run can go on after this error, without the table or entry that had it. */
bool transfer_can_outlive(const struct transfer *transfer, const struct err *why);
/* Gives up a source table. False if the error must fail the run instead. */
MUST_USE bool transfer_give_up(const struct transfer *transfer, size_t table, const struct err *why);
/* Why the table was given up, or NULL if it was not. */
const char *transfer_failure_of(const struct transfer *transfer, size_t table);
/* Whether the other tables go on when one is given up. */
bool transfer_tables_fail_alone(const struct transfer *transfer);
/* True for a table that was given up, and for all that cannot go on without it. */
bool transfer_drops_rows_of(const struct transfer *transfer, size_t table);
/* Fails, with the first table's error, if no table is left to copy. */
MUST_USE bool transfer_has_survivors(const struct transfer *transfer, struct err *err);

#endif
