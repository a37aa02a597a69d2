/* plugin.h: the life cycle of readers, writers and transformers.
 *
 * A job object is made and used by the planning thread, except that `open` is called by many channels at once.
 * A task object copies one split, and belongs to one thread. What a job object returns lives until its `close`.
 * Functions marked optional may be NULL. */
#ifndef ROWFERRY_PLUGIN_H
#define ROWFERRY_PLUGIN_H

#include "rowferry/batch.h"
#include "rowferry/host.h"
#include "rowferry/log.h"
#include "rowferry/options.h"
#include "rowferry/read_back.h"
#include "rowferry/state.h"

enum plugin_kind { PLUGIN_READER, PLUGIN_WRITER, PLUGIN_TRANSFORMER };

/* The first member of every plugin. */
struct plugin {
    enum plugin_kind kind;
    const char *name, *summary;
    const struct opt *options;
    size_t config_size;      /* The engine fills one config from `options`; it is read-only and outlives the job. */
    const char *unavailable; /* Why a job that names this plugin cannot run, such as a library left out of the build. */
    /* Optional: changes a copy of the step's parameters before `options` reads them. */
    bool (*rewrite)(struct json *parameters, struct arena *arena, struct err *err);
    /* Optional: the job's `preHandler` names this plugin. It may change the whole document, in which the -D variables
     * are filled and the others not yet. While `only_checking`, it touches nothing outside the process. */
    bool (*pre_handler)(struct json *document, bool only_checking, struct arena *arena, struct err *err);
    void *reserved[6];
};

/* A table, a query or a file: rows at one schema. */
struct table {
    const char *name;
    const struct schema *schema;
};

struct source {
    const struct table *tables;
    size_t table_count;
    int max_tasks; /* At one time; 0 is any number. */
    /* Equal splits give the same rows in the same order, so the engine can go on from a count of rows. */
    bool repeatable;
    bool endless; /* No split ever ends. */
    bool found;   /* Its tables were looked up, so another run may have others. */
    bool resumed; /* The engine tells a writer that the run goes on from one that may have written rows. */
};

/* A part of one table that a task reads on its own. */
struct split {
    size_t table;
    const char *json; /* All that `open` needs, also in a later process. */
    uint64_t size;    /* An estimate in any one unit; the largest go first when there are several channels. */
    uint64_t rows;    /* An estimate for the progress line; 0 is unknown. */
};

struct splits {
    const struct split *items;
    size_t count;
};

struct read_task {
    size_t table;
    const struct json *split;
    const struct json *position; /* A batch's `position` to go on from, or NULL for the start. */
};

enum epoch_unit { EPOCH_NONE, EPOCH_SECONDS, EPOCH_MILLISECONDS };

/* The job's `setting.incremental`. */
struct increment {
    const char *column;
    const char *overlap; /* A duration or a count, as the job wrote it; NULL is the default. */
    enum epoch_unit unit;
    const struct zone *zone; /* Of a wall-clock column; NULL is that of the source's clock. */
    bool hold_for_transactions;
    bool keyed; /* The target takes a row twice without harm. */
    /* Since 1.1. The user has set or accepted the cursor, so it is not checked against the source in this run. */
    bool accepted;
};

struct reader_plugin {
    struct plugin plugin;
    /* It has one split, and one table, whose rows it rejects or filters. Its other batches are of the tables that it
     * gets from host_find_table, and `next` may exchange the batch that it is given for one of its own. */
    bool gives_changes;
    /* Checks the options, and touches nothing outside the process. */
    void *(*create)(const void *config, const struct host *host, struct err *err);
    /* Optional, for `rowferry check`: warns of what this machine lacks, without connecting. */
    void (*inspect)(void *job);
    /* Optional: its positions outlive a run. Each is a JSON object, and `offsets` is all the saved ones merged, the
     * later winning. It comes before `describe` in a job that saves progress. No plan is saved for such a reader. */
    void (*start_at)(void *job, const struct json *offsets);
    /* Optional, with `start_at`: the job saves its progress unasked, under its own name or else this one. May give
     * NULL. */
    const char *(*default_name)(void *job);
    /* Optional: takes the writer's `ask_for_narrowing`, before `describe`. Both may come again after `prepare`. */
    bool (*narrow)(void *job, const struct json *narrowing, struct err *err);
    bool (*describe)(void *job, struct source *source, struct err *err);
    /* Optional: limits a table's coming splits to what is new since `cursor`, and gives the cursor to save once they
     * are durable. `cursor` is NULL at first. It is the reader's own JSON, but {"from": VALUE} must be one. */
    bool (*advance)(void *job, size_t table, const struct increment *increment, const struct json *cursor,
                    const char **next_cursor, struct err *err);
    /* Optional: makes batches carry a `position`. Where a table cannot, that is an error if it is `required`. */
    bool (*track_positions)(void *job, bool required, struct err *err);
    /* Optional: before a writer destroys data, looks briefly for faults that show only once reading starts. */
    bool (*rehearse)(void *job, struct err *err);
    bool (*split)(void *job, struct splits *splits, struct err *err);
    /* Optional: the split's rows up to `position` are durable in the target. Calls come one at a time. */
    bool (*ack)(void *job, const struct split *split, const char *position, struct err *err);
    /* Optional: every task has ended. Lets go of what could hold up the writer's `finish`, such as a snapshot. */
    void (*rest)(void *job);
    void (*close)(void *job);

    void *(*open)(void *job, const struct read_task *task, struct err *err);
    /* Adds rows to the empty batch, until it is full at most. Sets *end with or after the split's last row. */
    bool (*next)(void *task, struct batch *batch, bool *end, struct err *err);
    void (*close_task)(void *task);

    /* Optional: the job is planned and is no dry run. It comes before the writer's `prepare`. */
    bool (*prepare)(void *job, struct err *err);
    /* Optional: every table is copied, and the writer has finished. */
    bool (*finish)(void *job, struct err *err);
    /* Optional, with `start_at`: the starts that `describe` chose and a later run could not choose again, as one
     * position. It is saved before any row. */
    bool (*chosen_starts)(void *job, const char **position, struct err *err);
    /* Optional, since 1.1, after `describe`: the zone in which the source's sessions show times, or NULL for none. */
    bool (*session_zone)(void *job, const struct zone **zone, struct err *err);
};

/* How values are fitted to a target's fields. */
struct fit_rules {
    bool exact;            /* Reject a row rather than round one of its values. */
    bool empty_as_null;    /* Empty text is NULL in a column of numbers. */
    bool strip_zero_bytes; /* Remove U+0000 from text that cannot hold it, rather than reject the row. */
};

/* Of the target of one source table. */
struct target_facts {
    bool keyed;        /* As for the whole target. */
    bool fresh;        /* It is yet to get its first full load, so a saved cursor says nothing of it. */
    bool needs_cursor; /* It has rows that would be doubled, and may not be, if an increment read all of its source. */
};

struct target {
    /* One for each source table, with as many fields. With NULL here, or for a field of TYPE_NULL, values arrive in
     * their own types, except that zero and impossible dates are NULL. */
    const struct table *tables;
    struct fit_rules fit;
    bool takes_ragged;     /* Otherwise rows of another width than the schema's are rejected. */
    bool keyed;            /* A row that is written again replaces itself, or is left out. */
    bool rerunnable;       /* Running the whole job once more, even while it is read, does no harm. */
    bool refuses_rejects;  /* Unless the job sets a limit, one rejected row fails it. */
    bool records_progress; /* `commit` stores the progress's record. Otherwise the engine does, after it. */
    bool destructive;      /* `prepare` may destroy data. */
    /* With transactions, the engine commits after this many rows or bytes of memory, and whenever the source is idle.
     * It keeps the batches until then: after ERR_TRANSIENT from `write` or `commit`, which means that the transaction
     * was rolled back, it writes them again. Without transactions it commits once, at the end of the split. */
    bool transactions;
    uint64_t commit_rows, commit_bytes; /* 0 rows is any number. */
    bool one_transaction;               /* Only one may be open at a time. */
    int max_tasks;                      /* At one time; 0 is any number. */
    /* Each source table has a target of its own, and `finish` passes over those that were given up. */
    bool separate;
    const struct target_facts *facts; /* NULL, or one for each source table. */
    bool retries_itself;              /* The engine then keeps no batches, and writes none again. */
    size_t batch_bytes;               /* Asks for larger batches, where each `write` has a high fixed cost. */
    /* Since 1.1. It keeps other runs out until `close`, which for a job's first such entry comes at the job's end. */
    bool holds_lock;
    /* Since 1.1. The name of a table that cannot roll rows back, or NULL. Progress can only follow its rows. */
    const char *without_rollback;
};

struct write_task {
    size_t table;
    size_t index, count;         /* Of the split, among all of this reader's. */
    const struct schema *schema; /* Of the batches that will come. */
    size_t table_splits;         /* How many of this run's splits are the table's. */
};

/* How far a split has been written. */
struct progress {
    size_t split;
    const char *position; /* The last batch's; may be NULL. */
    bool finished;
    const char *record; /* For the job's state store; NULL if it has none. */
};

enum durability {
    COMMIT_DURABLE,
    COMMIT_DEFERRED, /* The rows count only once `finish` has succeeded. */
};

struct writer_plugin {
    struct plugin plugin;
    /* Checks the options, and touches nothing outside the process. */
    void *(*create)(const void *config, const struct host *host, struct err *err);
    /* Optional, for `rowferry check`: warns of what this machine lacks, without connecting. */
    void (*inspect)(void *job);
    /* Optional: the target's own place for the progress of the job called `name`. The engine closes it. */
    struct state_store *(*open_state)(void *job, const char *name, struct err *err);
    /* Optional: says where progress goes, which may be another store than the writer's own. It comes after the first
     * `describe`. In a `resumable` run, the steps that `store->saved` counts are not done again. */
    bool (*use_state)(void *job, struct state_store *store, bool resumable, struct err *err);
    /* Optional: asks the target what the reader should read. It gives NULL, or a JSON list with one object for all the
     * source tables or one for each: {"condition": SQL or null, "variables": {NAME: TEXT or null} or null}. */
    bool (*ask_for_narrowing)(void *job, const char **narrowing, struct err *err);
    /* Checks all that can be checked, and changes nothing. `source` has the schemas after the transformers, and lives
     * as long as the job. It is called again after a destructive `prepare`, which may have altered the target. */
    bool (*describe)(void *job, const struct source *source, struct target *target, struct err *err);
    /* Optional: it takes changes. Answers host_find_table, on the reader's thread, while a task may be writing. */
    bool (*find_table)(void *job, const struct table_request *request, struct change_table **table, struct err *err);
    /* Optional: the first step that may change the target. */
    bool (*prepare)(void *job, struct err *err);
    /* Optional: every task has succeeded and the error limit holds. `state` is NULL, or the document that the engine
     * saves next; a writer whose rows appear only now saves it with them, if the store is its own. */
    bool (*finish)(void *job, const char *state, struct err *err);
    /* Optional: the job failed after `prepare` was called, or in `finish`. */
    void (*abort)(void *job);
    void (*close)(void *job);

    void *(*open)(void *job, const struct write_task *task, struct err *err);
    /* Borrows the batch, which has at least one row and none marked. Marks the rows that it cannot take. */
    bool (*write)(void *task, struct batch *batch, struct err *err);
    bool (*commit)(void *task, const struct progress *progress, enum durability *durability, struct err *err);
    /* Follows every successful open, and discards what was not committed. */
    void (*close_task)(void *task);

    /* Optional, for `rowferry verify`, which calls only `create`, `describe`, this for each table, and `close`. */
    bool (*read_back)(void *job, const struct read_back_request *request, struct read_back *back, struct err *err);
    /* Optional, since 1.1: as for a reader. */
    bool (*session_zone)(void *job, const struct zone **zone, struct err *err);
    /* Optional, since 1.1, for an increment, after `describe`. `empty` is set for the source tables that earlier runs
     * have copied rows of. It clears each, unless it is sure that the table's target has no rows now. */
    bool (*find_empty)(void *job, size_t table_count, bool *empty, struct err *err);
    /* Optional, since 1.1, with `use_state`: its query, if `ask_for_narrowing` depends on the target's rows. The job
     * then saves its plan unasked. Where that fails, `use_state` is called with no store. */
    const char *(*own_cursor)(void *job);
};

struct transformer_plugin {
    struct plugin plugin;
    /* Checks the options, and changes the fields of `schema` to what it will produce; their number stays.
     * There is one object per task. `schema` is NULL when a job is only checked. */
    void *(*open)(const void *config, const struct host *host, struct schema *schema, struct err *err);
    /* Changes values through batch_edit, and marks rows to drop. `batch->schema` is the schema before this step. */
    bool (*apply)(void *self, struct batch *batch, struct err *err);
    void (*close)(void *self);
    /* Since 1.1. Otherwise the column that its `columnIndex` or `column` names counts as masked, and a rejected row
     * never shows that column as it was read. */
    bool never_masks;
};

/* Ends with NULL. */
typedef const struct plugin *const plugin_list[];

/* What a shared library of plugins exports. Its sizes let the structs above grow at their ends. */
struct plugin_library {
    uint32_t major, minor;
    size_t sizes[3]; /* By `enum plugin_kind`. */
    const struct plugin *const *plugins;
};

/* Once in a library: ROWFERRY_PLUGINS(&my_reader.plugin, &my_writer.plugin); */
#define ROWFERRY_PLUGINS(...)                                                                            \
    static plugin_list rowferry_plugins = {__VA_ARGS__, NULL};                                           \
    __attribute__((visibility("default"))) const struct plugin_library rowferry_library = {              \
        ROWFERRY_INTERFACE_MAJOR,                                                                        \
        ROWFERRY_INTERFACE_MINOR,                                                                        \
        {sizeof(struct reader_plugin), sizeof(struct writer_plugin), sizeof(struct transformer_plugin)}, \
        rowferry_plugins}

#endif
