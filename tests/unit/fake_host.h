/* fake_host.h: a `struct host` with no engine behind it, which records what a plugin tells it. For one thread.
 *
 *     struct fake_host *fake = fake_host_new(&arena, "writer");
 *     fake->host.exact = true;
 *     ... call the code under test with &fake->host ...
 *     assert_int_equal(fake_host_adjusted(fake, "price", "rounded"), 2);
 *
 * Its zone is UTC, its pauses take no time, and its watches never interrupt. */
#ifndef TESTS_FAKE_HOST_H
#define TESTS_FAKE_HOST_H

#include <stdlib.h>

#include "base/buf.h"
#include "data/value_text.h"
#include "rowferry/host.h"

/* The sum of the calls of host_count_change with one column and one text. */
struct fake_adjustment {
    const char *column, *what;
    uint64_t count;
    struct fake_adjustment *next;
};

struct fake_host {
    struct host host; /* First, so that a pointer to the host leads here. */
    struct text_rules rules;
    struct arena *arena;

    /* A test may set these. */
    bool stopping;
    /* Answers host_find_table. Without it, the target has no tables. */
    bool (*find_table)(void *context, const struct table_request *request, const struct change_table **table,
                       struct err *err);
    void *context;

    /* What the plugin has reported. */
    struct fake_adjustment *adjustments;
    const char *left_out; /* A line "table: what" for each call of host_leave_out. */
    uint64_t skipped, lag;
    int64_t paused_ms;
};

static inline struct fake_host *fake_of(const struct host *host)
{
    return (struct fake_host *)host;
}

static inline bool fake_stopping(const struct host *host)
{
    return fake_of(host)->stopping;
}

static inline bool fake_pause(const struct host *host, int64_t milliseconds, struct err *err)
{
    fake_of(host)->paused_ms += milliseconds;
    return !fake_of(host)->stopping || err_set(err, ERR_CANCELLED, "the job was stopped");
}

static inline void fake_count_change(const struct host *host, const char *column, const char *what, uint64_t count)
{
    struct fake_host *fake = fake_of(host);
    struct fake_adjustment *found = fake->adjustments;
    while (found && (strcmp(found->column, column) != 0 || strcmp(found->what, what) != 0))
        found = found->next;
    if (!found) {
        found = ARENA_NEW(fake->arena, struct fake_adjustment, 1);
        *found = (struct fake_adjustment){arena_string(fake->arena, column), what, 0, fake->adjustments};
        fake->adjustments = found;
    }
    found->count += count;
}

static inline void fake_report_lag(const struct host *host, uint64_t messages)
{
    fake_of(host)->lag = messages;
}

static inline bool fake_find_table(const struct host *host, const struct table_request *request,
                                   const struct change_table **table, struct err *err)
{
    const struct fake_host *fake = fake_of(host);
    *table = NULL;
    return !fake->find_table || fake->find_table(fake->context, request, table, err);
}

static inline struct watch *fake_watch_new(const struct host *host, int64_t limit_ms, watch_interrupt_fn *interrupt,
                                           void *context)
{
    (void)limit_ms, (void)interrupt, (void)context;
    struct watch *watch = calloc(1, sizeof *watch);
    if (watch)
        watch->calls = host->calls;
    return watch;
}

static inline bool fake_watch_begin(struct watch *watch, const char *activity, struct err *err)
{
    (void)watch, (void)activity, (void)err;
    return true;
}

static inline bool fake_watch_end(struct watch *watch, struct err *err)
{
    (void)watch, (void)err;
    return true;
}

static inline void fake_watch_free(struct watch *watch)
{
    free(watch);
}

static inline bool fake_give_up_table(const struct host *host, size_t table, const struct err *why)
{
    (void)host, (void)table, (void)why;
    return false;
}

static inline bool fake_table_is_given_up(const struct host *host, size_t table)
{
    (void)host, (void)table;
    return false;
}

static inline void fake_leave_out(const struct host *host, const char *table, const char *what)
{
    struct fake_host *fake = fake_of(host);
    fake->left_out = arena_printf(fake->arena, "%s%s: %s\n", fake->left_out, table, what);
}

static inline void fake_count_skipped(const struct host *host, uint64_t rows)
{
    fake_of(host)->skipped += rows;
}

/* It shows no rows, like the engine with a source that is not repeatable. */
static inline bool fake_preview(const struct host *host, size_t table, host_preview_fn *visit, void *context,
                                struct err *err)
{
    (void)host, (void)table, (void)visit, (void)context, (void)err;
    return true;
}

static inline bool fake_reject_written(const struct host *host, size_t table, struct batch *batch, struct err *err)
{
    (void)host, (void)table, (void)batch;
    return err_set(err, ERR_FATAL, "a fake host allows no rejected rows");
}

static inline bool fake_define(const struct host *host, size_t table, unsigned risks,
                               struct table_definition *definition, struct err *err)
{
    (void)host, (void)table, (void)risks, (void)definition;
    return err_set(err, ERR_FATAL, "a fake host has no source");
}

/* `side` is "reader", "writer" or "transformer". The host lives in `arena`. */
static inline struct fake_host *fake_host_new(struct arena *arena, const char *side)
{
    static const struct host_calls calls = {
        .stopping = fake_stopping,
        .pause = fake_pause,
        .count_change = fake_count_change,
        .report_lag = fake_report_lag,
        .find_table = fake_find_table,
        .watch_new = fake_watch_new,
        .watch_begin = fake_watch_begin,
        .watch_end = fake_watch_end,
        .watch_free = fake_watch_free,
        .give_up_table = fake_give_up_table,
        .table_is_given_up = fake_table_is_given_up,
        .leave_out = fake_leave_out,
        .count_skipped = fake_count_skipped,
        .preview = fake_preview,
        .reject_written = fake_reject_written,
        .define = fake_define,
    };
    static const struct outline no_outline;
    struct fake_host *fake = ARENA_NEW(arena, struct fake_host, 1);
    *fake = (struct fake_host){
        .host = {&calls, side, "parameter", .rules = &fake->rules, .channels = 1, .peer_name = "",
                 .peer_outline = &no_outline},
        .rules = {.zone = zone_from_transitions(arena, "UTC", 0, NULL, 0), .locale = "en_US"},
        .arena = arena,
        .left_out = "",
    };
    return fake;
}

/* How many values of `column` were counted as adjusted, under a text that contains `what`. "" matches any text. */
static inline uint64_t fake_host_adjusted(const struct fake_host *fake, const char *column, const char *what)
{
    uint64_t sum = 0;
    for (const struct fake_adjustment *found = fake->adjustments; found; found = found->next)
        if (strcmp(found->column, column) == 0 && strstr(found->what, what))
            sum += found->count;
    return sum;
}

#endif
