/* saved.h: one entry's saved progress, and the document in which it is stored. docs/incremental.md gives the format.
 *
 * The document holds the cursors of the last finished run, and the plan of an unfinished one. Each split of that plan
 * has a record, which is stored with its rows. The files of this folder, each of which uses only those before it:
 *
 *     record.h       a split's record
 *     saved.h        the state in memory, and the document's text
 *     leftovers.h    the unfinished splits of a table that has failed in an increment
 *     cursors.h      the cursors of an incremental job
 *     offsets.h      positions that outlive a run, such as Kafka's offsets
 *     positions.h    the positions that this run has committed, and their acknowledgement to the reader
 *     zone_choice.h  the time zone, which later runs must keep
 *     shards.h       one run that several processes share
 *     store.h        opens the store, and loads the document
 *     own_cursor.h   a writer that finds its cursor in the target's rows
 *     old_plan.h     a run that saves nothing, and meets another run's plan
 *     resume.h       decides where a run goes on
 *
 * Planning thread only. While rows move, channels read a `struct saved`, and each uses the records of its own splits.
 */
#ifndef ENGINE_PROGRESS_SAVED_H
#define ENGINE_PROGRESS_SAVED_H

#include "engine/core/transfer.h"
#include "engine/progress/record.h"

/* The latest that can be read. A document is of version 1 unless it has leftovers, which 1 would pass over. */
#define SAVED_VERSION 2
/* Before the id of a run that ended without some of its tables. */
#define FAILED_RUN_MARK "failed:"

/* Starts zeroed, except for `transfer`. What it points to lives in that transfer's arena. */
struct saved {
    struct transfer *transfer;
    struct state_store *store;     /* NULL in a job that saves nothing. */
    const char *name;              /* Under which the store keeps this entry's progress. */
    const struct json *document;   /* As loaded; NULL if nothing is saved. */
    const struct json *unfinished; /* The document's run, if this run continues it; or NULL. */
    const char *next_cursors;      /* The JSON list to save when the run ends; NULL leaves the saved one as it is. */
    const struct json *planned_cursors; /* `next_cursors` as it was before any table failed; set by cursors_close. */
    const struct json *offsets;         /* For a reader with `start_at`: its positions so far, merged. */
    struct split_record *records;       /* By split: where this run takes it up. */
    bool resumable;                     /* The plan is saved, so a later run can go on from the records. */
    bool locked;                        /* This process has taken the job's lock. */
    bool took_leftovers;                /* Some table does the rest of an earlier run, and none of its new rows. */
    bool concluded;                     /* This process has finished the entry. */
    bool incomplete;                    /* Another entry of the run has failed. */
    bool done;                          /* An earlier process has finished this entry's part of the run. */

    /* For own_cursor.h. */
    bool implicit;        /* The job did not ask to save progress, but its writer needs it to. */
    bool store_tested;    /* A write to that store has been tried. */
    bool one_transaction; /* No store could be had, so each table is loaded in one transaction. */
};

/* What a document says of the current run. */
enum run_stage {
    STAGE_NONE,      /* Nothing: the run is over, or cannot be resumed. */
    STAGE_UNPLANNED, /* It has begun, but its splits are fixed only after the writer's `prepare`. */
    STAGE_PLANNED,
    STAGE_DONE, /* This entry is finished, and waits for the job's other entries. */
};

/* The sums of the records that were loaded. */
struct record_totals {
    size_t begun, finished; /* The splits that have rows, and those that are complete. */
    uint64_t rows;
};

/* Writes the document's text. With `advanced`, it has the cursors that hold once this run is over. `*text` is NULL if
 * there is nothing to save. */
MUST_USE bool saved_document(const struct saved *saved, bool advanced, enum run_stage stage, const char **text,
                             struct err *err);
/* Stores that document, with an empty record for each of `splits`. */
MUST_USE bool saved_begin_run(const struct saved *saved, bool advanced, enum run_stage stage, size_t splits,
                              struct err *err);
/* Stores that document, and forgets the records. */
MUST_USE bool saved_end_run(const struct saved *saved, bool advanced, enum run_stage stage, struct err *err);

/* The id of the unfinished run that this one continues, or else of this one. May be NULL. */
const char *saved_run_id(const struct saved *saved);
/* The time zone that earlier runs used, or NULL if they chose none. */
const char *saved_zone_name(const struct saved *saved);
/* Appends the time at which a document's run began. */
void saved_format_start(struct buf *out, const struct json *run);
MUST_USE bool saved_sum_records(const struct saved *saved, struct record_totals *totals, struct err *err);

#endif
