/* saved.h: one entry's saved progress. docs/incremental.md gives the format.
 *
 * The document holds the cursors of the last finished run, and the plan of an unfinished one. Each split of that plan
 * has a record, which is stored with its rows. */
#ifndef ENGINE_SAVED_H
#define ENGINE_SAVED_H

#include "engine/report/report.h"
#include "rowferry/plugin.h"

#define SAVED_VERSION 1

struct transfer;

/* How far a split has come, over all the processes that have worked on it. */
struct split_record {
    const char *position; /* The reader's; may be NULL. */
    uint64_t read, filtered, rejected;
    bool finished;
};

struct saved {
    struct state_store *store; /* NULL in a job that saves nothing. */
    const char *name;
    const struct json *document; /* May be NULL. */
    const struct json *run;      /* The unfinished run that this one continues, or NULL. */
    const char *next_cursors;    /* A JSON list; NULL leaves the saved ones as they are. */
    const struct json *offsets;  /* Of a reader with `start_at`: its positions so far, merged. */
    struct split_record *records;
    bool resumable; /* The plan is saved, and the records count. */
    bool locked;
    /* As in own_cursor.h: it has a store that it did not ask for, and has tried to write to it; or it has none. */
    bool unasked, tried, one_transaction;
    bool done; /* This entry has nothing left to do in the run. */
};

/* What a document says of the run in hand. */
enum run_stage {
    STAGE_NONE,
    STAGE_UNPLANNED, /* Its splits are fixed only after the writer's `prepare`. */
    STAGE_PLANNED,
    STAGE_DONE, /* It waits for the job's other entries. */
};

/* saved.c */
/* Opens the store of a job that needs one. */
MUST_USE bool saved_open_store(struct transfer *transfer, struct err *err);
/* Opens the store of any job, through `writer_job` unless job.setting.state names one. */
MUST_USE bool saved_open_named(struct transfer *transfer, void *writer_job, const char *name, struct err *err);
/* Loads the document, and refuses one that is damaged or from a later release. */
MUST_USE bool saved_load(struct transfer *transfer, bool lock, struct err *err);
/* With `advanced`, the document has the cursors that hold once this run is over. `*text` is NULL if it is empty. */
MUST_USE bool saved_document(struct transfer *transfer, bool advanced, enum run_stage stage, const char **text,
                             struct err *err);
/* Of the run in hand, which is an unfinished one if there was one. May be NULL. */
const char *saved_run_id(const struct transfer *transfer);
MUST_USE bool saved_end_run(struct transfer *transfer, bool advanced, enum run_stage stage, struct err *err);
MUST_USE bool saved_read_record(const char *text, struct split_record *record, struct arena *arena, struct err *err);
/* Counts the loaded records that have rows, and those that are finished. */
MUST_USE bool saved_count_splits(struct transfer *transfer, size_t *begun, size_t *finished, struct err *err);
void saved_write_record(struct buf *out, const struct split_record *record);

/* offsets.c: for a reader whose positions outlive a run. The document keeps them as its one cursor, and the records
 * of a run that did not end hold the newer ones. */
bool offsets_are_wanted(const struct transfer *transfer);
const char *offsets_job_name(const struct transfer *transfer); /* May be NULL. */
/* These set `offsets` and `next_cursors`: from the store, from the reader's starts, and from the splits that this run
 * has ended. */
MUST_USE bool offsets_load(struct transfer *transfer, struct err *err);
MUST_USE bool offsets_begin(struct transfer *transfer, struct err *err);
MUST_USE bool offsets_advance(struct transfer *transfer, struct err *err);
/* Appends the offsets alone, without what a reader keeps beside them. */
void offsets_show(const struct json *offsets, struct buf *out);

/* resume.c, in the order of a run. Each does nothing in a job that saves nothing. */
MUST_USE bool resume_open(struct transfer *transfer, bool lock, struct err *err);
/* Tells both plugins what the run needs of them. */
MUST_USE bool resume_attach(struct transfer *transfer, struct err *err);
/* Whether a transaction may end only at a position that the reader can go on from. */
bool resume_goes_by_position(const struct transfer *transfer);
bool resume_has_plan(const struct transfer *transfer);
MUST_USE bool resume_restore_plan(struct transfer *transfer, struct err *err);
MUST_USE bool resume_begin(struct transfer *transfer, enum run_stage stage, struct err *err);

/* cursors.c: limits the reader to what is new since `cursors`, a list as in the document or NULL, and sets
 * `next_cursors`. */
MUST_USE bool resume_advance(struct transfer *transfer, const struct json *cursors, struct err *err);
/* Takes `next_cursors` back for the tables that were given up, and notes which targets now have rows. */
MUST_USE bool resume_close_cursors(struct transfer *transfer, struct err *err);
/* Sets `next_cursors` to `cursors`, marked as the user's own choice, which the next run takes on trust. */
MUST_USE bool resume_accept_cursors(struct transfer *transfer, const struct json *cursors, struct err *err);

#endif
