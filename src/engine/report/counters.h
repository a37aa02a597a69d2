/* counters.h: counts a run's rows, splits and waiting times, in total and for each table. Thread-safe.
 * One lock covers the totals and all tables, so the tables always add up to the totals. */
#ifndef ENGINE_REPORT_COUNTERS_H
#define ENGINE_REPORT_COUNTERS_H

#include "engine/report/report.h"

struct run_counters;

/* One table's share of the totals. Its pipeline owns it, and starts it zeroed. Only the functions below change it, and
 * the planning thread may read it directly while no channel runs. */
struct table_counters {
    struct counters rows;
    uint64_t deferred; /* Written rows that count only once the writer's `finish` has succeeded. */
    size_t finished_splits;
};

enum run_timer { TIMER_WAITING_FOR_WRITER, TIMER_WAITING_FOR_READER, TIMER_TRANSFORMING };

void counters_add(struct counters *sum, const struct counters *more);
/* The rows whose fate is known: written, rejected, filtered or skipped. */
uint64_t counters_accounted(const struct counters *counters);

struct run_counters *run_counters_new(void);         /* NULL when memory runs out. */
void run_counters_free(struct run_counters *totals); /* Accepts NULL. */

/* Rows can move from now on. Only the first call counts. */
void run_counters_start_clock(struct run_counters *totals);
/* Announces more work. `rows` is the splits' estimate. */
void run_counters_expect(struct run_counters *totals, size_t splits, uint64_t rows);
void run_counters_add(struct run_counters *totals, struct table_counters *table, const struct counters *more);
/* Counts the rows of a commit. `rows` includes the `skipped` ones. */
void run_counters_commit(struct run_counters *totals, struct table_counters *table, uint64_t rows, uint64_t skipped,
                         bool deferred);
void run_counters_finish_split(struct run_counters *totals, struct table_counters *table);
/* Counts up to `rows` of the table's deferred rows as skipped instead of written, and returns how many it did. */
uint64_t run_counters_skip_deferred(struct run_counters *totals, struct table_counters *table, uint64_t rows);
/* Takes rows out of those written. Rows beyond this run's own were staged by an earlier one, and now count as read. */
void run_counters_take_back(struct run_counters *totals, struct table_counters *table, uint64_t rows);
/* At the table's end: counts the rows that were still on their way as abandoned, and the deferred rows too unless the
 * writer has `published` them. */
void run_counters_close_table(struct run_counters *totals, struct table_counters *table, bool published);
/* Adds the time from `since`, which clock_nanos gave, until now. */
void run_counters_add_time(struct run_counters *totals, enum run_timer timer, int64_t since);
void run_counters_set_lag(struct run_counters *totals, uint64_t messages);

struct run_progress run_counters_snapshot(struct run_counters *totals);

#endif
