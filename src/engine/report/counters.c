#include "engine/report/counters.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/clock.h"

struct run_counters {
    pthread_mutex_t lock; /* Guards the rest, and every struct table_counters of the run. */
    struct run_progress progress;
    int64_t moving_since; /* 0 until rows can move. */
};

void counters_add(struct counters *sum, const struct counters *more)
{
    sum->read += more->read;
    sum->written += more->written;
    sum->rejected += more->rejected;
    sum->filtered += more->filtered;
    sum->skipped += more->skipped;
    sum->abandoned += more->abandoned;
    sum->bytes += more->bytes;
    sum->rejected_bytes += more->rejected_bytes;
    sum->transformed += more->transformed;
    sum->transform_failed += more->transform_failed;
}

uint64_t counters_accounted(const struct counters *counters)
{
    return counters->written + counters->rejected + counters->filtered + counters->skipped;
}

struct run_counters *run_counters_new(void)
{
    struct run_counters *totals = calloc(1, sizeof *totals);
    if (totals)
        pthread_mutex_init(&totals->lock, NULL);
    return totals;
}

void run_counters_free(struct run_counters *totals)
{
    if (!totals)
        return;
    pthread_mutex_destroy(&totals->lock);
    free(totals);
}

/* The counters are unsigned, so adding a negated number takes it away. */
static void add_to_both(struct run_counters *totals, struct table_counters *table, const struct counters *more)
{
    ASSERT_HOLDS(&totals->lock);
    counters_add(&table->rows, more);
    counters_add(&totals->progress.counters, more);
}

void run_counters_start_clock(struct run_counters *totals)
{
    pthread_mutex_lock(&totals->lock);
    if (!totals->moving_since)
        totals->moving_since = clock_nanos();
    pthread_mutex_unlock(&totals->lock);
}

void run_counters_expect(struct run_counters *totals, size_t splits, uint64_t rows)
{
    pthread_mutex_lock(&totals->lock);
    totals->progress.splits += splits;
    totals->progress.expected_rows += rows;
    pthread_mutex_unlock(&totals->lock);
}

void run_counters_add(struct run_counters *totals, struct table_counters *table, const struct counters *more)
{
    pthread_mutex_lock(&totals->lock);
    add_to_both(totals, table, more);
    pthread_mutex_unlock(&totals->lock);
}

void run_counters_commit(struct run_counters *totals, struct table_counters *table, uint64_t rows, uint64_t skipped,
                         bool deferred)
{
    pthread_mutex_lock(&totals->lock);
    add_to_both(totals, table, &(struct counters){.written = rows - skipped, .skipped = skipped});
    if (deferred)
        table->deferred += rows - skipped;
    pthread_mutex_unlock(&totals->lock);
}

void run_counters_finish_split(struct run_counters *totals, struct table_counters *table)
{
    pthread_mutex_lock(&totals->lock);
    totals->progress.finished_splits++;
    table->finished_splits++;
    pthread_mutex_unlock(&totals->lock);
}

uint64_t run_counters_skip_deferred(struct run_counters *totals, struct table_counters *table, uint64_t rows)
{
    pthread_mutex_lock(&totals->lock);
    uint64_t share = MIN_OF(rows, table->deferred);
    add_to_both(totals, table, &(struct counters){.written = -share, .skipped = share});
    table->deferred -= share;
    pthread_mutex_unlock(&totals->lock);
    return share;
}

void run_counters_take_back(struct run_counters *totals, struct table_counters *table, uint64_t rows)
{
    pthread_mutex_lock(&totals->lock);
    uint64_t own = MIN_OF(rows, table->rows.written);
    add_to_both(totals, table, &(struct counters){.read = rows - own, .written = -own});
    table->deferred -= MIN_OF(own, table->deferred);
    pthread_mutex_unlock(&totals->lock);
}

void run_counters_close_table(struct run_counters *totals, struct table_counters *table, bool published)
{
    pthread_mutex_lock(&totals->lock);
    if (!published)
        add_to_both(totals, table, &(struct counters){.written = -table->deferred});
    table->deferred = 0;
    uint64_t abandoned = table->rows.read - counters_accounted(&table->rows);
    add_to_both(totals, table, &(struct counters){.read = -abandoned, .abandoned = abandoned});
    pthread_mutex_unlock(&totals->lock);
}

void run_counters_add_time(struct run_counters *totals, enum run_timer timer, int64_t since)
{
    double *const seconds[] = {
        [TIMER_WAITING_FOR_WRITER] = &totals->progress.writer_wait_seconds,
        [TIMER_WAITING_FOR_READER] = &totals->progress.reader_wait_seconds,
        [TIMER_TRANSFORMING] = &totals->progress.transform_seconds,
    };
    double elapsed = (double)(clock_nanos() - since) / NANOS_PER_SECOND;
    pthread_mutex_lock(&totals->lock);
    *seconds[timer] += elapsed;
    pthread_mutex_unlock(&totals->lock);
}

void run_counters_set_lag(struct run_counters *totals, uint64_t messages)
{
    pthread_mutex_lock(&totals->lock);
    totals->progress.has_lag = true;
    totals->progress.lag = messages;
    pthread_mutex_unlock(&totals->lock);
}

struct run_progress run_counters_snapshot(struct run_counters *totals)
{
    pthread_mutex_lock(&totals->lock);
    struct run_progress progress = totals->progress;
    if (totals->moving_since)
        progress.seconds = (double)(clock_nanos() - totals->moving_since) / NANOS_PER_SECOND;
    pthread_mutex_unlock(&totals->lock);
    return progress;
}
