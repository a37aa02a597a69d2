/* host.h: what the engine offers a plugin: facts about the job, counters for the report, and a way to be cancelled.
 * A plugin gets its host in `create`, or a transformer in `open`. Any thread may call the functions, unless one says
 * otherwise. */
#ifndef ROWFERRY_HOST_H
#define ROWFERRY_HOST_H

#include "rowferry/changes.h"
#include "rowferry/definition.h"
#include "rowferry/err.h"
#include "rowferry/json.h"

struct text_rules;
struct watch;
struct host;
struct batch;

typedef void host_preview_fn(void *context, const struct batch *batch);
#define ALL_TABLES SIZE_MAX

/* Ends a blocked call from another thread, such as by shutting its socket down or setting a flag. It must not block,
 * and must not call the host. */
typedef void watch_interrupt_fn(void *context);

/* The engine fills this table. Plugins call the host_* and watch_* functions below, which describe each entry. */
struct host_calls {
    bool (*stopping)(const struct host *host);
    bool (*pause)(const struct host *host, int64_t milliseconds, struct err *err);
    void (*count_change)(const struct host *host, const char *column, const char *change, uint64_t count);
    void (*report_lag)(const struct host *host, uint64_t messages);
    bool (*find_table)(const struct host *host, const struct table_request *request, const struct change_table **table,
                       struct err *err);
    struct watch *(*watch_new)(const struct host *host, int64_t limit_ms, watch_interrupt_fn *interrupt, void *context);
    bool (*watch_begin)(struct watch *watch, const char *activity, struct err *err);
    bool (*watch_end)(struct watch *watch, struct err *err);
    void (*watch_free)(struct watch *watch);
    bool (*give_up_table)(const struct host *host, size_t table, const struct err *why);
    bool (*table_is_given_up)(const struct host *host, size_t table);
    void (*leave_out)(const struct host *host, const char *table, const char *what);
    void (*count_skipped)(const struct host *host, uint64_t rows);
    bool (*preview)(const struct host *host, size_t table, host_preview_fn *visit, void *context, struct err *err);
    bool (*reject_written)(const struct host *host, size_t table, struct batch *batch, struct err *err);
    bool (*define)(const struct host *host, size_t table, unsigned risks, struct table_definition *definition,
                   struct err *err);
};

/* Since 1.1. What a reader or a writer is set up to do, in terms that are the same for every plugin. */
struct outline {
    struct strings addresses; /* Where it connects or writes, such as JDBC URLs. They may hold secrets. */
    size_t listed_columns;    /* How many columns it names; 0 if it takes all that there are. */
    bool runs_script;         /* Before the rows it runs the job's statements, which may create tables. */
    bool fills_placeholders;  /* It gives the values of the reader's placeholders. */
};

/* One for each plugin that a job names. It outlives the plugin's job object. */
struct host {
    const struct host_calls *calls;
    const char *side; /* "reader", "writer" or "transformer". */
    const char *path; /* JSON path of the plugin's parameters, for messages: "job.content[0].reader.parameter". */
    const struct json *parameters;  /* As the job wrote them, to tell an absent key from its default. */
    const struct text_rules *rules; /* The job's `common.column`; opaque to outside plugins. */
    const char *job_name;           /* NULL if the job has no name. */
    int channels;
    bool incremental; /* The job reads only what is new, so a writer should upsert unless it is told otherwise. */
    bool changes;     /* The reader gives changes, not rows. */
    bool endless; /* The job runs until it is stopped, so transient errors are waited out. Only a writer's host has it,
                     once the reader is described. */
    const char *peer_name;   /* The name of the plugin on the other side. */
    const struct json *peer; /* The parameters of that plugin. */
    bool dry_run;            /* The job is only checked against its source and target. */
    bool verifying;          /* `rowferry verify`: a writer needs no write access, and must accept existing rows. */
    /* Since 1.1. */
    bool staging; /* The incremental job's target is a staging area, which a run or others may empty. */
    bool exact;   /* Avoid DataX's guesses and roundings. The jobs that `copy` builds set this. */
    bool sharded; /* Several processes work on the run. */
    /* `rowferry verify --repair`. A writer upserts the rows that it gets, and removes no other. It creates and alters
     * nothing, and runs no script. To delete rows, it gets changes; a request without a key then means the whole row.
     */
    bool repairing;
    /* Of the plugin on the other side, and never NULL. Unlike `peer`, it needs no knowledge of that plugin's keys. */
    const struct outline *peer_outline;
};

/* Reports a mistake in the option `key`, as ERR_CONFIG with the text "<path>.<key>: <text>". Gives false. */
#define host_refuse(host, key, err, ...) \
    (err_record(err, ERR_CONFIG, __VA_ARGS__), err_wrap(err, "%s.%s", (host)->path, key))

/* A writer calls this if its option `key` removes what `target` holds. It fails in an incremental job, which would not
 * bring the old rows again. */
static inline bool host_allow_emptying(const struct host *host, const char *key, const char *target, struct err *err)
{
    return !host->incremental || host->staging || host->verifying ||
           host_refuse(host, key, err,
                       "it empties %s, but an increment brings only the new rows, so the older ones would be lost; "
                       "append or upsert instead, or set job.setting.incremental.staging to true if the target is a "
                       "staging area",
                       target);
}

/* True once the job is stopping. The engine checks between calls, so a plugin need only check during long work. */
static inline bool host_stopping(const struct host *host)
{
    return host->calls->stopping(host);
}

/* Waits before a retry. Fails with ERR_CANCELLED as soon as the job is stopping. */
static inline bool host_pause(const struct host *host, int64_t milliseconds, struct err *err)
{
    return host->calls->pause(host, milliseconds, err);
}

/* Counts values that the plugin adjusted, for the report. `change` completes "12 values were ...", and must be a string
 * literal. It takes a lock, so call it once per batch. */
static inline void host_count_change(const struct host *host, const char *column, const char *change, uint64_t count)
{
    if (count > 0)
        host->calls->count_change(host, column, change, count);
}

/* For a change reader: asks the writer for a table. Call it from `split` on, and from one thread at a time. `*table` is
 * NULL if the target has no such table. */
static inline bool host_find_table(const struct host *host, const struct table_request *request,
                                   const struct change_table **table, struct err *err)
{
    return host->calls->find_table(host, request, table, err);
}

/* Reports an error that concerns only the source table with this index. If it returns true, the job goes on without
 * that table, and the plugin skips it from here on. If it returns false, the plugin fails as usual. */
static inline bool host_give_up_table(const struct host *host, size_t table, const struct err *why)
{
    return host->calls->give_up_table(host, table, why);
}

static inline bool host_table_is_given_up(const struct host *host, size_t table)
{
    return host->calls->table_is_given_up(host, table);
}

/* Lists in the report a part of the source that the target does not get, such as "foreign key fk_customer". */
static inline void host_leave_out(const struct host *host, const char *table, const char *what)
{
    host->calls->leave_out(host, table, what);
}

/* For the `finish` of a writer whose commits were deferred: counts so many of its written rows as skipped instead. */
static inline void host_count_skipped(const struct host *host, uint64_t rows)
{
    host->calls->count_skipped(host, rows);
}

/* Since 1.1. Rejects rows that were already counted as written, for a writer that had only buffered them. `batch` holds
 * copies of the rows as they came, marked with batch_reject. Fails if the job's error limit is crossed. */
static inline bool host_reject_written(const struct host *host, size_t table, struct batch *batch, struct err *err)
{
    return host->calls->reject_written(host, table, batch, err);
}

/* For a writer's `prepare`, on the planning thread: reads one source table, or ALL_TABLES, ahead of the run, and calls
 * `visit` for each batch. It reads nothing unless the source is repeatable and the job has no transformers. */
static inline bool host_preview(const struct host *host, size_t table, host_preview_fn *visit, void *context,
                                struct err *err)
{
    return host->calls->preview(host, table, visit, context, err);
}

/* Since 1.1. For a writer, on the planning thread, from `describe` on: gives the definition of a source table, with a
 * column for each field that the writer gets. `risks` is 0, or the `enum type_risk` bits to profile the rows for, which
 * needs the splits and so must wait until `prepare`. The definition lasts until the writer's `close`. The writer may
 * change it and its columns, but not what else it points to. */
static inline bool host_define(const struct host *host, size_t table, unsigned risks,
                               struct table_definition *definition, struct err *err)
{
    return host->calls->define(host, table, risks, definition, err);
}

/* For an endless reader: reports how many messages it is behind its source. */
static inline void host_report_lag(const struct host *host, uint64_t messages)
{
    host->calls->report_lag(host, messages);
}

/* A watch guards calls that can block, and is how a plugin is cancelled. Between watch_begin and watch_end the engine
 * warns of a stall, and calls `interrupt` when the stall outlasts the limit or the job stops. One thread uses a watch
 * at a time:
 *
 *     if (!watch_begin(watch, "sending rows", err))
 *         return false;
 *     bool sent = send_rows(connection, err);
 *     return watch_end(watch, err) && sent; */
struct watch {
    const struct host_calls *calls;
    uint64_t ticks;
    bool patient; /* Set it before a commit's watch_begin: a stop then lets the call run half a second more. */
};

/* `limit_ms` is the longest stall; 0 takes job.setting.stallTimeout. NULL when memory runs out. */
static inline struct watch *watch_new(const struct host *host, int64_t limit_ms, watch_interrupt_fn *interrupt,
                                      void *context)
{
    return host->calls->watch_new(host, limit_ms, interrupt, context);
}

/* `activity`, such as the statement, is shown in messages and must live until watch_end. Fails with ERR_CANCELLED if
 * the job is stopping; watch_end is then not needed. */
static inline bool watch_begin(struct watch *watch, const char *activity, struct err *err)
{
    return watch->calls->watch_begin(watch, activity, err);
}

/* Says that data moved, so the call has not stalled. Cheap enough for every row. */
static inline void watch_tick(struct watch *watch)
{
    __atomic_store_n(&watch->ticks, watch->ticks + 1, __ATOMIC_RELAXED);
}

/* False if the call was interrupted; `err` then says why, in place of the error that the interruption caused. */
static inline bool watch_end(struct watch *watch, struct err *err)
{
    return watch->calls->watch_end(watch, err);
}

static inline void watch_free(struct watch *watch)
{
    if (watch)
        watch->calls->watch_free(watch);
}

#endif
