/* plugin.h: what a reader, a writer or a transformer provides. It includes all the other headers that a plugin needs.
 *
 * A plugin is a constant struct of functions. Those marked optional may be NULL. A function that fails fills `err` and
 * returns false or NULL; err.h says what the engine then does.
 *
 * A reader or a writer has two kinds of object, both its own and opaque to the engine:
 * - `create` makes a job object for one entry of the job's `content`. All that the job object gives to the engine, such
 *   as tables, schemas and splits, must live until its `close`.
 * - `open` makes a task object, which copies one split. Only the thread that opened it uses it.
 *
 * The engine plans on one thread, the planning thread. It then starts channels, each with a reader thread and a writer
 * thread. Channels run at the same time, so whatever their tasks change in the job object needs a lock.
 *
 * The order of the calls. Those in brackets are optional, and most of them come only in jobs that need them:
 *
 *     Thread     Reader                          Writer
 *     planning   create
 *                                                create, [own_cursor], [open_state]
 *                [start_at]
 *                                                [ask_for_narrowing]
 *                [narrow], describe
 *                                                describe, [use_state]
 *                [track_positions], [rehearse]
 *                                                [find_empty]
 *                [advance], split
 *                ---------- a dry run ends here; so far the target is unchanged ----------
 *                [chosen_starts], [prepare]
 *                                                [prepare], and describe again if that was destructive
 *     reader     for each split: open, next ..., close_task
 *     writer                                     for each split: open, write ..., commit, close_task
 *                [ack], after each commit
 *     planning                                   [end_stage], and then the next stage's splits
 *                [rest]
 *                                                [finish], or [abort] after a failure
 *                [finish]
 *                                                close
 *                close
 *
 * `close` follows every successful `create`, and `close_task` every successful `open`, whatever fails in between. The
 * engine may create a job object only to check the job, and close it at any point above the line.
 *
 * The smallest writer has create, describe, open, write, commit, close_task and close. Its `describe` may leave
 * `*target` zeroed, and its `commit` makes the split's rows durable. */
#ifndef ROWFERRY_PLUGIN_H
#define ROWFERRY_PLUGIN_H

#include "rowferry/batch.h"
#include "rowferry/endpoint.h"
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
    size_t config_size;      /* Of the struct that `options` fills. The plugin gets that as `config`. */
    const char *unavailable; /* NULL, or why the plugin cannot run, such as a library left out of the build. */
    /* Optional: may change a copy of the plugin's parameters, before `options` reads them. */
    bool (*rewrite)(struct json *parameters, struct arena *arena, struct err *err);
    /* Optional: called if the job's `preHandler` names this plugin. It may change the whole job document, in which the
     * -D variables are filled and the others not yet. While `only_checking`, it must touch nothing outside the process.
     */
    bool (*pre_handler)(struct json *document, bool only_checking, struct arena *arena, struct err *err);
    /* Optional, since 1.1: lets a reader or a writer be a side of `copy`. See endpoint.h. */
    const struct endpoint_type *endpoint;
    void *reserved[5];
};

/* A table, a query or a file: rows that share one schema. */
struct table {
    const char *name;
    const struct schema *schema;
};

/* What an incremental job's saved progress says of a table. Since 1.1. */
struct earlier_run {
    bool saved; /* A run has copied the table before. */
    /* NULL, or an object with a member for each column that the writer then got. Its number is that field's
     * fingerprint, which changes with its type. */
    const struct json *columns;
};

/* What a reader's `describe` fills in. It starts zeroed, and only the tables are required. */
struct source {
    const struct table *tables;
    size_t table_count;
    int max_tasks; /* The most tasks that may be open at once; 0 is no limit. */
    /* Reading a split again gives the same rows in the same order, so the engine can resume by skipping rows. */
    bool repeatable;
    bool endless; /* Its splits never end, so the job runs until it is stopped. */
    bool found;   /* Its tables were looked up, as by a pattern, so another run may find others. */
    bool resumed; /* Set by the engine, for a writer: the run continues one that may have written rows. */
    /* Since 1.1. Its columns are declared in a catalogue, and not read from a header or guessed from rows. */
    bool catalogued;
    bool filtered; /* Since 1.1. The job chooses among the rows of some table, as by a condition or a query. */
    const struct earlier_run *earlier; /* Since 1.1. Set by the engine, for a writer: NULL, or one for each table. */
};

/* A part of one table that a task reads on its own. */
struct split {
    size_t table;
    const char *json; /* A JSON value with all that `open` needs, even in a later process. */
    uint64_t size;    /* An estimate, in any unit. With several channels, the largest split goes first. */
    uint64_t rows;    /* An estimate for the progress line; 0 is unknown. */
};

struct splits {
    const struct split *items;
    size_t count;
};

/* What a reader's `open` is given. `table` is an index into the source's tables, and `split` is the split's JSON. */
struct read_task {
    size_t table;
    const struct json *split;
    const struct json *position; /* The `position` of a batch to go on after, or NULL for the split's start. */
};

enum epoch_unit { EPOCH_NONE, EPOCH_SECONDS, EPOCH_MILLISECONDS };

/* The job's `setting.incremental`. */
struct increment {
    const char *column;
    const char *overlap; /* A duration or a count, as the job wrote it; NULL is the default. */
    enum epoch_unit unit;
    const struct zone *zone; /* The zone of a wall-clock column; NULL is that of the source's clock. */
    bool hold_for_transactions;
    bool keyed; /* The target has a key, so a row that is read again does no harm. */
    /* Since 1.1. The user has set or accepted the cursor, so it is not checked against the source in this run. */
    bool accepted;
    bool hidden; /* Since 1.1. A rule masks the column or leaves it out, so no message may show its values. */
};

/* The only rows of a table that are needed: those that have one of the ids in a field. Since 1.1. */
struct wanted_rows {
    size_t field;
    const int64_t *ids; /* NULL for all rows. */
    size_t id_count;
};

/* Since 1.1. The parts of a source table's name, without quotes. Each may be NULL. */
struct table_name {
    const char *database, *schema, *table;
};

/* Since 1.1. A table as `rowferry tables` lists it. */
struct table_summary {
    const char *name;
    int64_t rows, bytes; /* Estimates; -1 is unknown. */
    struct strings key;
    void *reserved[2];
};

struct reader_plugin {
    struct plugin plugin;
    /* True for a reader of changes: see changes.h. A change reader declares one split, and one table that only counts
     * rejected and filtered messages. Its other batches belong to tables that it gets from host_find_table, and its
     * `next` may exchange the batch that it is given for one of its own. */
    bool gives_changes;
    /* Makes the job object. It checks what the option table cannot, and touches nothing outside the process, since
     * `rowferry check` calls it too. `config` and `host` outlive the job object. */
    void *(*create)(const void *config, const struct host *host, struct err *err);
    /* Optional, for `rowferry check`: warns of what this machine lacks, without connecting. */
    void (*inspect)(void *job);
    /* Optional, for a reader whose positions outlive a run, such as Kafka's offsets. Each position must be a JSON
     * object. `offsets` is all the saved ones merged, with later members replacing earlier ones. It is called before
     * `describe`, in a job that saves progress. The engine saves no splits for such a reader. */
    void (*start_at)(void *job, const struct json *offsets);
    /* Optional, with `start_at`: makes the job save its progress without being asked to. It returns the name to save it
     * under if the job has none, or NULL. */
    const char *(*default_name)(void *job);
    /* Optional: applies the filter that the writer's `ask_for_narrowing` gave. After a destructive `prepare`, this,
     * `describe` and `split` may be called again. */
    bool (*narrow)(void *job, const struct json *narrowing, struct err *err);
    /* Fills `*source` with the tables and their schemas. It may connect, and changes nothing. */
    bool (*describe)(void *job, struct source *source, struct err *err);
    /* Optional, for incremental jobs: limits the table's coming splits to the rows that are new since `cursor`, and
     * gives the cursor to save once they are durable. `cursor` is NULL in the first run. A cursor is JSON of the
     * reader's own design, but the reader must also take {"from": VALUE}, which `rowferry state reset --to` sets. */
    bool (*advance)(void *job, size_t table, const struct increment *increment, const struct json *cursor,
                    const char **next_cursor, struct err *err);
    /* Optional: asks the reader to set `position` in its batches, so that a split can be resumed midway. If a table has
     * no positions and they are `required`, it fails. */
    bool (*track_positions)(void *job, bool required, struct err *err);
    /* Optional: a brief trial that finds faults which show only once reading starts. It is called in a dry run, and
     * before a writer destroys data. */
    bool (*rehearse)(void *job, struct err *err);
    /* Cuts the tables into splits, at least one for each table that has rows. Each split becomes one task. */
    bool (*split)(void *job, struct splits *splits, struct err *err);
    /* Optional: tells the reader that the split's rows up to `position` are durable in the target. Calls come one at a
     * time, on writer threads while tasks are open, or on the planning thread after a deferred commit. */
    bool (*ack)(void *job, const struct split *split, const char *position, struct err *err);
    /* Optional: called once every task has ended. It releases what could block the writer's `finish`, such as a
     * snapshot. */
    void (*rest)(void *job);
    /* Frees the job object. */
    void (*close)(void *job);

    /* Reader thread. Makes the task that reads one split. `*given` lasts only for the call. */
    void *(*open)(void *job, const struct read_task *given, struct err *err);
    /* Reader thread. Adds rows to the empty batch (see batch.h), and stops when batch_full says so, or earlier. It sets
     * `*end` with or after the split's last row. After ERR_TRANSIENT the engine drops the batch, closes the task and
     * opens another at the last position; if rows were passed on without one, the job fails. */
    bool (*next)(void *task, struct batch *batch, bool *end, struct err *err);
    /* Reader thread. Frees the task, whether or not its split was read to the end. */
    void (*close_task)(void *task);

    /* Optional: called once the job is planned, before the writer's `prepare`. A dry run does not call it. */
    bool (*prepare)(void *job, struct err *err);
    /* Optional: called once every table is copied and the writer has finished. */
    bool (*finish)(void *job, struct err *err);
    /* Optional, with `start_at`: gives, as one position, the starting points that `describe` chose and that a later run
     * could not choose again, such as "the newest offset". The engine saves it before any row. */
    bool (*chosen_starts)(void *job, const char **position, struct err *err);
    /* Optional, since 1.1, after `describe`: gives the zone in which the source's sessions show times, or NULL. */
    bool (*session_zone)(void *job, const struct zone **zone, struct err *err);
    /* Optional, since 1.1, after `describe`: adds what the reader knows of a table to its definition, which the engine
     * has started from the schema. The columns stay one for each field. What it adds must live until `close`. If the
     * reader profiles the rows for the `enum type_risk` bits in `risks`, it sets `profiled`. */
    bool (*define)(void *job, size_t table, unsigned risks, struct table_definition *definition, struct err *err);
    /* Optional, since 1.1, between `describe` and `split`: the reader may leave out the table's other rows. */
    bool (*want_rows)(void *job, size_t table, const struct wanted_rows *wanted, struct err *err);
    /* Optional, since 1.1, after `describe`: fills the zeroed name by which the job's rules know a table. */
    void (*name_table)(void *job, size_t table, struct table_name *name);
    /* Optional, since 1.1, after each `describe`: limits a table to the rows that also meet this SQL, and checks it. */
    bool (*filter)(void *job, size_t table, const char *condition, struct err *err);
    /* Optional, since 1.1, for `rowferry tables`, in the place of `describe`: lists the tables without reading them. */
    bool (*summarize)(void *job, const struct table_summary **tables, size_t *count, struct err *err);
};

/* How the engine converts values to a target's fields. */
struct fit_rules {
    bool exact;            /* Reject a row rather than round one of its values. */
    bool empty_as_null;    /* Empty text is NULL in a column of numbers. */
    bool strip_zero_bytes; /* Remove U+0000 from text that cannot hold it, rather than reject the row. */
};

/* Facts about the target of one source table, for incremental jobs. */
struct target_facts {
    bool keyed;        /* As `keyed` in `struct target`, for this table alone. */
    bool fresh;        /* It has not had its first full load, so any saved cursor is ignored. */
    bool needs_cursor; /* It has rows that a full read would double, so a run without a cursor is refused. */
};

/* What a writer's `describe` fills in. All zero is a target that takes any value, and has no transactions. */
struct target {
    /* The target of each source table, with as many fields as that has. The engine converts each value to its field's
     * type, checks the field's limits, and rejects the rows that break them. If `tables` is NULL, or a field is of
     * TYPE_NULL, values arrive in their own types, except that zero and impossible dates become NULL. */
    const struct table *tables;
    struct fit_rules fit;
    bool takes_ragged;     /* It takes rows of any width. Otherwise the engine rejects ragged rows. */
    bool keyed;            /* A row that is written again replaces itself, or is left out. */
    bool rerunnable;       /* Running the whole job again does no harm, even while the target is read. */
    bool refuses_rejects;  /* Unless the job sets a limit, one rejected row fails it. */
    bool records_progress; /* `commit` stores `progress->record` itself. Otherwise the engine does, afterwards. */
    bool destructive;      /* `prepare` may destroy data. */
    /* With `transactions`, the engine commits after `commit_rows` rows or `commit_bytes` bytes of batches, and whenever
     * the source is idle. It keeps the batches until then. ERR_TRANSIENT from `write` or `commit` means that the
     * transaction was rolled back, and the engine writes them again. Without `transactions` it commits once, at the end
     * of each split, and retries nothing. */
    bool transactions;
    uint64_t commit_rows, commit_bytes; /* 0 rows is no limit; 0 bytes commits every batch. */
    bool one_transaction;               /* Only one transaction may be open at a time. */
    int max_tasks;                      /* The most tasks that may be open at once; 0 is no limit. */
    /* Each source table has a target of its own, so one can fail alone. `finish` skips those that were given up. */
    bool separate;
    const struct target_facts *facts; /* NULL, or one for each source table. */
    bool retries_itself;              /* The writer does its own retries, so the engine keeps no batches. */
    size_t batch_bytes;               /* Asks for larger batches, where each `write` has a high fixed cost. */
    /* Since 1.1. The writer keeps other runs out until its `close`. The engine closes a job's first such writer only at
     * the job's end. */
    bool holds_lock;
    /* Since 1.1. The name of a target table that cannot roll back, or NULL. With such a table, progress can be saved
     * only after its rows, and not with them. */
    const char *without_rollback;
    /* Since 1.1. In each target table, the run deletes or overwrites rows that an earlier run wrote. */
    bool replaces_rows;
    /* Since 1.1. NULL, or a stage for each source table, counted from 0, as when tables refer to each other. A table's
     * splits start only once those of all lower stages have ended. Not for a sharded run. */
    const size_t *stages;
    const struct wanted_rows *wanted; /* Since 1.1. NULL, or one for each source table. */
};

/* What a writer's `open` is given. `table` is an index into the source's tables. */
struct write_task {
    size_t table;
    size_t index, count;         /* The split's index, and the number of the reader's splits. */
    const struct schema *schema; /* The schema of the batches that will come. */
    size_t table_splits;         /* How many of this run's splits are the table's. */
};

/* How far a split has been written. */
struct progress {
    size_t split;
    const char *position; /* That of the last batch written; may be NULL. */
    bool finished;
    const char *record; /* The split's record for the state store; NULL if the job saves no progress. */
};

enum durability {
    COMMIT_DURABLE,
    COMMIT_DEFERRED, /* The rows count only once `finish` has succeeded, as when it publishes files. */
};

struct writer_plugin {
    struct plugin plugin;
    /* Makes the job object. It checks what the option table cannot, and touches nothing outside the process, since
     * `rowferry check` calls it too. `config` and `host` outlive the job object. */
    void *(*create)(const void *config, const struct host *host, struct err *err);
    /* Optional, for `rowferry check`: warns of what this machine lacks, without connecting. */
    void (*inspect)(void *job);
    /* Optional: opens a store in the target for the progress of the job called `name`: see state.h. The engine closes
     * it. Without this, a job that saves progress must name a database in job.setting.state. */
    struct state_store *(*open_state)(void *job, const char *name, struct err *err);
    /* Optional: tells the writer which store the job uses, which need not be the writer's own. It is called after the
     * first `describe`. In a `resumable` run, the writer skips the steps that `store->saved` counts as done. */
    bool (*use_state)(void *job, struct state_store *store, bool resumable, struct err *err);
    /* Optional: asks the target for a filter to push down to the reader. It gives NULL, or a JSON list with one object
     * for all the source tables or one for each: {"condition": SQL or null, "variables": {NAME: TEXT or null} or null}.
     */
    bool (*ask_for_narrowing)(void *job, const char **narrowing, struct err *err);
    /* Fills the zeroed `*target`. It checks all that can be checked, and changes nothing. `source` has the schemas
     * after the transformers, and lives as long as the job object. It is called again after a destructive `prepare`,
     * which may have altered the target. */
    bool (*describe)(void *job, const struct source *source, struct target *target, struct err *err);
    /* Optional; a writer that has it takes changes. It answers host_find_table, on the reader thread, while a task may
     * be writing. `*table` is NULL if the target has no such table. */
    bool (*find_table)(void *job, const struct table_request *request, struct change_table **table, struct err *err);
    /* Optional: the first step that may change the target. */
    bool (*prepare)(void *job, struct err *err);
    /* Optional: called once every task has succeeded and the error limit holds. It publishes the rows of deferred
     * commits. `state` is NULL, or the progress document that the engine saves next. A writer whose rows appear only
     * now saves that document with them, if the store is its own. */
    bool (*finish)(void *job, const char *state, struct err *err);
    /* Optional: undoes what it can, after a failure anywhere from the `prepare` calls up to `finish`, inclusive. If the
     * reader's `prepare` failed, the writer's has not been called. */
    void (*abort)(void *job);
    /* Frees the job object. */
    void (*close)(void *job);

    /* Writer thread. Makes the task that writes one split, even an empty one. `*given` lasts only for the call. */
    void *(*open)(void *job, const struct write_task *given, struct err *err);
    /* Writer thread. Writes a batch, which has at least one row and none marked. The batch is only borrowed. A row that
     * the target refuses gets batch_reject, and the call still succeeds. */
    bool (*write)(void *task, struct batch *batch, struct err *err);
    /* Writer thread. Makes the rows since the last commit durable, or sets `*durability`, which starts as
     * COMMIT_DURABLE, to COMMIT_DEFERRED. The split's last commit has `progress->finished`, and may cover no rows. */
    bool (*commit)(void *task, const struct progress *progress, enum durability *durability, struct err *err);
    /* Writer thread. Frees the task, and discards what was not committed. */
    void (*close_task)(void *task);

    /* Optional, for `rowferry verify`: see read_back.h. That command calls only `create`, `describe`, this for each
     * table, and `close`. */
    bool (*read_back)(void *job, const struct read_back_request *request, struct read_back *back, struct err *err);
    /* Optional, since 1.1, after `describe`: gives the zone in which the target's sessions show times, or NULL. */
    bool (*session_zone)(void *job, const struct zone **zone, struct err *err);
    /* Optional, since 1.1, for incremental jobs: finds the targets that someone has emptied. On entry, `empty[i]` is
     * true for each source table that earlier runs have copied rows of. The writer sets it to false, unless it is sure
     * that the table's target has no rows now. */
    bool (*find_empty)(void *job, size_t table_count, bool *empty, struct err *err);
    /* Optional, since 1.1, with `use_state`: if `ask_for_narrowing` depends on the target's rows, returns the query
     * that it asks; otherwise NULL. Such a job saves its plan without being asked to. If it cannot, `use_state` is
     * called with a NULL store. */
    const char *(*own_cursor)(void *job);
    /* Optional, since 1.1, for a target with `stages`: called on the planning thread after each stage, even one that
     * had no split left. */
    bool (*end_stage)(void *job, size_t stage, struct err *err);
};

/* A transformer has no job object. The planning thread opens and closes one to check it and to learn its schema. Then
 * each reader thread opens its own for each split, and applies it to every batch. */
struct transformer_plugin {
    struct plugin plugin;
    /* Checks the options, and changes the fields of `schema` to what the transformer will produce; their number stays.
     * `schema` is NULL when the options are only checked. */
    void *(*open)(const void *config, const struct host *host, struct schema *schema, struct err *err);
    /* Changes values through batch_edit, and drops rows with batch_filter or batch_reject. `batch->schema` is the
     * schema before this transformer. */
    bool (*apply)(void *self, struct batch *batch, struct err *err);
    void (*close)(void *self);
    /* Since 1.1. Unless this is set, the column that the `columnIndex` or `column` option names counts as masked, and a
     * rejected row never shows that column as it was read. */
    bool never_masks;
};

/* Ends with NULL. */
typedef const struct plugin *const plugin_list[];

/* What a shared library of plugins exports; ROWFERRY_PLUGINS defines it. `sizes` lets the structs above grow. */
struct plugin_library {
    uint32_t major, minor;
    size_t sizes[3]; /* By `enum plugin_kind`. */
    const struct plugin *const *plugins;
};

/* Write this once in a library: ROWFERRY_PLUGINS(&my_reader.plugin, &my_writer.plugin); */
#define ROWFERRY_PLUGINS(...)                                                                            \
    static plugin_list rowferry_plugins = {__VA_ARGS__, NULL};                                           \
    __attribute__((visibility("default"))) const struct plugin_library rowferry_library = {              \
        ROWFERRY_INTERFACE_MAJOR,                                                                        \
        ROWFERRY_INTERFACE_MINOR,                                                                        \
        {sizeof(struct reader_plugin), sizeof(struct writer_plugin), sizeof(struct transformer_plugin)}, \
        rowferry_plugins}

#endif
