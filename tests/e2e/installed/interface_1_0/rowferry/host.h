/* host.h: what the engine offers a plugin. Every function may be called from any thread. */
#ifndef ROWFERRY_HOST_H
#define ROWFERRY_HOST_H

#include "rowferry/changes.h"
#include "rowferry/err.h"
#include "rowferry/json.h"

struct text_rules;
struct watch;
struct host;
struct batch;

typedef void host_preview_fn(void *context, const struct batch *batch);
#define ALL_TABLES SIZE_MAX

/* Ends a blocked call from another thread, without blocking itself: shuts a socket down, or sets a flag. */
typedef void watch_interrupt_fn(void *context);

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
};

/* One for each plugin that a job names. It outlives the plugin's job object. */
struct host {
    const struct host_calls *calls;
    const char *side; /* "reader", "writer" or "transformer". */
    const char *path; /* JSON path of the plugin's parameters, for messages: "job.content[0].reader.parameter". */
    const struct json *parameters;  /* As given, for a plugin whose default differs from that of a shared table. */
    const struct text_rules *rules; /* The job's `common.column`. */
    const char *job_name;           /* NULL if it has none. */
    int channels;
    bool incremental; /* The job reads only what is new, so a writer should upsert unless it is told otherwise. */
    bool changes;     /* The reader gives changes, not rows. */
    bool endless;     /* The job runs until it is stopped, so a passing fault is waited out. Known once the reader is
                         described. */
    const char *peer_name;   /* The plugin on the other side, */
    const struct json *peer; /* and its parameters. */
    bool dry_run;            /* The job is only checked against its source and target. */
    bool verifying; /* Nothing will be written, so a writer needs no right to, and minds no rows that are there. */
};

/* A mistake in the job, as "<path>.<key>: <text>". Gives false. */
#define host_refuse(host, key, err, ...) \
    (err_record(err, ERR_CONFIG, __VA_ARGS__), err_wrap(err, "%s.%s", (host)->path, key))

/* True once the job is stopping. A plugin need look only in work that may take long without returning. */
static inline bool host_stopping(const struct host *host)
{
    return host->calls->stopping(host);
}

/* Waits before a retry. Fails with ERR_CANCELLED as soon as the job is stopping. */
static inline bool host_pause(const struct host *host, int64_t milliseconds, struct err *err)
{
    return host->calls->pause(host, milliseconds, err);
}

/* Counts values that were changed as the job asked. `change` completes "12 values were ...", and is a literal.
 * It takes a lock, so call it once per batch. */
static inline void host_count_change(const struct host *host, const char *column, const char *change, uint64_t count)
{
    if (count > 0)
        host->calls->count_change(host, column, change, count);
}

/* For a reader of changes, from `split` on and one call at a time. `*table` is NULL if the target has no such table. */
static inline bool host_find_table(const struct host *host, const struct table_request *request,
                                   const struct change_table **table, struct err *err)
{
    return host->calls->find_table(host, request, table, err);
}

/* For a fault that concerns one source table, by its index. True if the job goes on without that table; the plugin then
 * passes it over from here on. Otherwise the plugin fails as usual. */
static inline bool host_give_up_table(const struct host *host, size_t table, const struct err *why)
{
    return host->calls->give_up_table(host, table, why);
}

static inline bool host_table_is_given_up(const struct host *host, size_t table)
{
    return host->calls->table_is_given_up(host, table);
}

/* Lists a part of the source that the target does not get, such as "foreign key fk_customer". */
static inline void host_leave_out(const struct host *host, const char *table, const char *what)
{
    host->calls->leave_out(host, table, what);
}

/* For a writer whose commits were deferred, in `finish`: so many of the rows that it took were skipped after all. */
static inline void host_count_skipped(const struct host *host, uint64_t rows)
{
    host->calls->count_skipped(host, rows);
}

/* For a writer's `prepare`: shows it the rows of one source table, or of ALL_TABLES. It shows none unless the source is
 * repeatable and no transformer follows it. */
static inline bool host_preview(const struct host *host, size_t table, host_preview_fn *visit, void *context,
                                struct err *err)
{
    return host->calls->preview(host, table, visit, context, err);
}

/* For a reader that never ends: how far it is behind its source. */
static inline void host_report_lag(const struct host *host, uint64_t messages)
{
    host->calls->report_lag(host, messages);
}

/* A watch guards calls that can block. Between watch_begin and watch_end the engine warns of a stall, and calls
 * `interrupt` when the stall outlasts the limit or the job stops. This is how a plugin is cancelled. */
struct watch {
    const struct host_calls *calls;
    uint64_t ticks;
    bool patient; /* Set between calls, for a commit: a stop lets the call run for half a second more. */
};

/* A `limit_ms` of 0 takes the job's limit. NULL when memory runs out. */
static inline struct watch *watch_new(const struct host *host, int64_t limit_ms, watch_interrupt_fn *interrupt,
                                      void *context)
{
    return host->calls->watch_new(host, limit_ms, interrupt, context);
}

/* `activity`, such as the statement, must live until watch_end. Fails with ERR_CANCELLED if the job is stopping. */
static inline bool watch_begin(struct watch *watch, const char *activity, struct err *err)
{
    return watch->calls->watch_begin(watch, activity, err);
}

/* Says that data moved. Cheap enough for every row. */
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
