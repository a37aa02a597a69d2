/* job.h: what the parts of hudiwriter share.
 *
 * Rows are not written as they come. Tasks put them into a sorter. At the end of the job the stored rows with the same
 * keys join them there, each key is decided, and the decisions, sorted by file group, become one commit. */
#ifndef PLUGINS_HUDI_WRITE_JOB_H
#define PLUGINS_HUDI_WRITE_JOB_H

#include <stdatomic.h>

#include "plugins/hudi/table/bloom.h"
#include "plugins/hudi/table/key_filter.h"
#include "plugins/hudi/table/keys.h"
#include "plugins/hudi/table/scan.h"
#include "plugins/hudi/write/partitions.h"
#include "rowferry/plugin.h"

enum write_option { WRITE_INSERT, WRITE_BULK_INSERT, WRITE_UPSERT };

struct hudi_config {
    struct hudi_place place;
    const char *name, *database, *ordering;
    int type, write_option, codec;
    struct strings key, partitions;
    const struct json *columns;
    bool global_key, hive_paths, bare_key, drop_metadata_table, exact, shared;
    int64_t file_mib, small_file_mib, keep_commits, compact_after, wait_ms;
};

/* The job's `date` and `datetime` columns are stored as text. */
enum text_form { NOT_TEXT, DATE_TEXT, DATETIME_TEXT };

/* How batches of one schema become rows of the table. */
struct intake {
    struct change_table table; /* Its schema is what they are cast to. */
    size_t width;              /* The table's columns at the time. */
    size_t *sources;           /* By those: the batch's column, or ABSENT_COLUMN. */
    enum text_form *forms;     /* By the batch's. */
    size_t deleted_column;     /* The table's DELETED_COLUMN, or ABSENT_COLUMN. */
};

enum event_kind {
    EVENT_INSERT = ROW_INSERT,
    EVENT_UPDATE = ROW_UPDATE,
    EVENT_DELETE = ROW_DELETE,
    EVENT_MOVES = ROW_REKEY, /* Says that this key has one of the next two. */
    EVENT_MOVE_OUT,
    EVENT_MOVE_IN,
    EVENT_STORED,
    EVENT_ONCE_STORED, /* A log has deleted it. */
};

/* The start of an event's payload. A packed row follows. */
struct event {
    void *place; /* The target_group of a stored row. Else the partition, or NULL if only the whole row can tell. */
    enum event_kind kind;
};

/* The order of a key's events. Rows come after these, by split and then as they were read. */
enum { ORDER_OF_MOVES, ORDER_OF_STORED };
enum { EVENT_BUCKET_BITS = 4, EVENT_BUCKETS = 1 << EVENT_BUCKET_BITS };

struct truncate {
    uint64_t order;
    struct bytes row; /* The values that a row must have. */
};

struct hudi_job {
    const struct hudi_config *config;
    const struct host *host;
    struct hudi_table table;
    struct editor editor;
    struct arena arena;

    /* From binding. */
    struct schema declared; /* The job's `column`. */
    enum text_form *declared_forms;
    const char *stored_schema; /* The table's, before we added to it; NULL if it has none. */
    size_t stored_width;
    const struct source *source;
    struct intake *intakes;
    struct key_rules keys;
    size_t precombine;
    bool ordered, global;

    /* What the tasks leave. `lock` guards the members that follow it. */
    struct partitions partitions;
    struct sorter *events, *actions; /* The second's buckets are addresses: of a target_group, or of a partition. */
    struct key_filter touched;
    atomic_bool has_rows, needs_whole_rows;
    pthread_mutex_t lock;
    struct key_range range;
    struct arena kept;
    struct bytes *few_keys; /* All the keys, until there are too many. */
    size_t key_count;
    struct truncate *truncates;
    size_t truncate_count;

    atomic_uint_fast64_t stale, missing;
    atomic_uint_fast64_t superseded; /* Rows of this run that another with their key replaced. */
    const char *progress_name;       /* The job's, if its progress is kept in the table. */
    const char *loaded_progress;     /* What the run started from, if `builds_on_progress`. */
    bool builds_on_progress, finished;
    const char *committed_progress;
};

#define FEW_KEYS 20000

/* binding.c: holds the job against the table. */
MUST_USE bool binding_check_options(struct hudi_job *job, struct err *err);
/* Loads the table, or designs it, and makes the intakes for the source, if there is one. It changes nothing. */
MUST_USE bool binding_load(struct hudi_job *job, struct err *err);
/* intake_plan.c */
MUST_USE bool intake_parse_columns(struct hudi_job *job, struct err *err);
MUST_USE bool intake_plan_source(struct hudi_job *job, struct err *err);
bool intake_find_table(void *self, const struct table_request *request, struct change_table **found, struct err *err);
/* binding.c, once the table has columns. */
MUST_USE bool binding_find_keys(struct hudi_job *job, struct err *err);

/* task.c: the writer's calls for a task. */
void *hudi_task_open(void *self, const struct write_task *request, struct err *err);
bool hudi_task_write(void *self, struct batch *batch, struct err *err);
bool hudi_task_commit(void *self, const struct progress *progress, enum durability *durability, struct err *err);
void hudi_task_close(void *self);

/* Turns the batch's dates into text where the job asks for that. */
MUST_USE bool intake_spell_dates(const struct intake *intake, struct batch *batch, const struct host *host,
                                 struct err *err);

/* read_back.c */
bool hudi_read_back(void *self, const struct read_back_request *request, struct read_back *back, struct err *err);

/* Begins an event in the job's sorter of events. `scratch` is the caller's. */
struct buf *event_begin(const struct hudi_job *job, struct sort_lane *lane, struct buf *scratch,
                        const struct partition *partition, struct bytes key, uint64_t order, struct event event);

/* lookup.c: adds the stored rows that may have the keys of the events. */
MUST_USE bool lookup_stored_rows(struct hudi_job *job, struct err *err);
/* resolve.c: turns the events into actions. */
MUST_USE bool resolve_events(struct hudi_job *job, struct err *err);
/* apply.c: writes the actions, and commits. */
MUST_USE bool apply_actions(struct hudi_job *job, const char *progress, struct err *err);
/* log_writer.c */
MUST_USE bool log_write_changes(struct transaction *transaction, const struct target_group *target,
                                struct sort_cursor *changes, struct err *err);

/* commit.c. `document` is the job's saved progress; NULL forgets it. */
MUST_USE bool commit_await_turn(struct hudi_job *job, struct err *err); /* The table is to be loaded after it. */
MUST_USE bool commit_make_ready(struct hudi_job *job, struct err *err);
MUST_USE bool commit_job(struct hudi_job *job, const char *document, struct err *err);

/* progress.c */
struct state_store *progress_open(void *self, const char *name, struct err *err);
/* The text for the next commit: that of the last, with the job's own document replaced. */
MUST_USE bool progress_for_commit(struct hudi_job *job, const char *document, const char **text, bool *changed,
                                  struct err *err);

#endif
