#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/unique_id.h"
#include "codec/hash.h"
#include "storage/store.h"
#include "tools/verify/parts.h"

enum { MAX_SHOWN_REJECTS = 10, PROGRESS_INTERVAL_MS = 200 };

struct verifier *verifier_new(const struct job *job, const struct verify_options *options, struct err *err)
{
    struct verifier *verifier = calloc(1, sizeof *verifier);
    if (!verifier) {
        (void)err_no_memory(err);
        return NULL;
    }
    /* With a new seed for each run, no pair of rows can hide behind equal hashes twice. */
    char random[UNIQUE_ID_SIZE];
    unique_id(random);
    *verifier = (struct verifier){job, *options, hash_bytes(bytes_of(random)), .scratch = -1};
    pthread_mutex_init(&verifier->lock, NULL);
    pthread_cond_init(&verifier->changed, NULL);
    return verifier;
}

static void drop_scratch(struct verifier *verifier)
{
    if (verifier->scratch >= 0)
        (void)close(verifier->scratch);
    verifier->scratch = -1;
    verifier->scratch_size = 0;
}

void verifier_free(struct verifier *verifier)
{
    if (!verifier)
        return;
    drop_scratch(verifier);
    pthread_cond_destroy(&verifier->changed);
    pthread_mutex_destroy(&verifier->lock);
    arena_free(&verifier->arena);
    free(verifier);
}

static void stop_runs(struct verifier *verifier, bool with_source)
{
    pthread_mutex_lock(&verifier->lock);
    __atomic_store_n(&verifier->stopping, true, __ATOMIC_RELAXED);
    for (const struct active_run *active = verifier->runs; active; active = active->next)
        if (with_source || active->side == TARGET)
            run_stop(active->run);
    pthread_cond_broadcast(&verifier->changed);
    pthread_mutex_unlock(&verifier->lock);
}

void verifier_stop(struct verifier *verifier)
{
    stop_runs(verifier, true);
}

void verify_stop_targets(struct verifier *verifier)
{
    stop_runs(verifier, false);
}

void verify_note_reject(struct verifier *verifier, enum side side, const char *summary)
{
    uint64_t shown = __atomic_fetch_add(&verifier->shown_rejects, 1, __ATOMIC_RELAXED);
    if (shown < MAX_SHOWN_REJECTS && !verifier->second_reading)
        log_warn("%s %s", side == SOURCE ? "the job rejects" : "cannot read", summary);
}

static void on_source_reject(void *verifier, const struct rejected_row *row)
{
    verify_note_reject(verifier, SOURCE, row->summary);
}

static void on_target_reject(void *verifier, const struct rejected_row *row)
{
    verify_note_reject(verifier, TARGET, row->summary);
}

static void on_progress(void *context, const struct run_progress *progress)
{
    (void)progress;
    struct verifier *verifier = context;
    pthread_mutex_lock(&verifier->lock);
    const uint64_t rows[SIDES] = {verifier->rows[SOURCE], verifier->rows[TARGET]};
    pthread_mutex_unlock(&verifier->lock);
    verifier->options.on_progress(rows);
}

/* The limits on speed and stalls stay, as they protect the servers. */
static struct job_settings settings_for_reading(const struct job_settings *given)
{
    return (struct job_settings){
        .channels = given->channels,
        .bytes_per_second = given->bytes_per_second,
        .records_per_second = given->records_per_second,
        .channel_bytes_per_second = given->channel_bytes_per_second,
        .channel_records_per_second = given->channel_records_per_second,
        .error_records = NO_LIMIT,
        .error_fraction = NO_LIMIT,
        .logged_rejects = NO_LIMIT,
        .stall_warning_ms = given->stall_warning_ms,
        .stall_timeout_ms = given->stall_timeout_ms,
        .report_interval_ms = given->report_interval_ms,
        .exact = given->exact,
    };
}

bool verify_run_side(struct verifier *verifier, struct job *job, enum side side, report_taker *take, void *context,
                     struct err *err)
{
    job->settings = settings_for_reading(&job->settings);
    struct run_options options = {
        .verifying = true,
        .reject_file = "/dev/null",
        .on_progress = side == SOURCE && verifier->options.on_progress ? on_progress : NULL,
        .on_reject = side == SOURCE ? on_source_reject : on_target_reject,
        .on_adjustment = side == SOURCE ? verify_note_change : NULL,
        .context = verifier,
        .progress_interval_ms = PROGRESS_INTERVAL_MS,
    };
    struct active_run active = {.run = run_new(job, &options, err), .side = side};
    if (!active.run)
        return false;
    pthread_mutex_lock(&verifier->lock);
    active.next = verifier->runs;
    verifier->runs = &active;
    if (verifier->stopping)
        run_stop(active.run);
    pthread_mutex_unlock(&verifier->lock);

    const struct report *report = run_execute(active.run);

    pthread_mutex_lock(&verifier->lock);
    struct active_run **link = &verifier->runs;
    while (*link != &active)
        link = &(*link)->next;
    *link = active.next;
    take(context, report);
    *err = report->error;
    if (err->kind == ERR_NONE && verifier->stopping)
        err_record(err, ERR_CANCELLED, "stopped by a signal");
    pthread_mutex_unlock(&verifier->lock);
    run_free(active.run);
    return err->kind == ERR_NONE;
}

static bool has_suspects(const struct comparison *comparison)
{
    for (size_t i = 0; i < BUCKETS; i++)
        if (comparison->sums[i] != 0)
            return true;
    return false;
}

static bool prepare_second_reading(struct verifier *verifier, struct comparison *comparison, struct err *err)
{
    if (!(comparison->wanted = ARENA_NEW(&verifier->arena, bool, BUCKETS)))
        return err_no_memory(err);
    for (size_t i = 0; i < BUCKETS; i++) {
        comparison->wanted[i] = comparison->sums[i] != 0;
        comparison->sums[i] = 0;
    }
    memset(comparison->result.rows, 0, sizeof comparison->result.rows);
    memset(comparison->result.rejected, 0, sizeof comparison->result.rejected);
    comparison->result.change_count = 0;
    comparison->last_block = 0;
    comparison->incomplete = comparison->target_taken = false;
    return true;
}

/* Differences under a sum that was zero the first time have no records to name them. */
static bool changed_between_readings(const struct comparison *comparison)
{
    for (size_t i = 0; comparison->wanted && i < BUCKETS; i++)
        if (comparison->sums[i] != 0 && !comparison->wanted[i])
            return true;
    return false;
}

/* Sets `*again` if some table differs and its records were not all kept. */
static bool settle(struct verifier *verifier, bool *again, struct err *err)
{
    for (size_t i = 0; i < verifier->comparison_count; i++) {
        struct comparison *comparison = verifier->comparisons[i];
        bool suspect = !comparison->settled && !comparison->result.error && has_suspects(comparison);
        comparison->settled = !(suspect && comparison->incomplete);
        *again |= !comparison->settled;
        if (suspect && !(comparison->settled ? verify_examine : prepare_second_reading)(verifier, comparison, err))
            return false;
        if (suspect && changed_between_readings(comparison))
            comparison->result.error = "it changed between two readings, so more rows differ than are named";
    }
    drop_scratch(verifier);
    return true;
}

static bool compare(struct verifier *verifier, struct err *err)
{
    bool again = false;
    if (!verify_read_sides(verifier, err) || !settle(verifier, &again, err))
        return false;
    if (!again)
        return true;
    if (verifier->once_only)
        return err_set(err, ERR_FATAL,
                       "there are differences, but naming them takes a second reading, which a source of this job "
                       "cannot give; raise --temp-limit");
    log_warn("there are differences, and no room for all rows in temporary files, so those tables are read again");
    verifier->second_reading = true;
    return verify_read_sides(verifier, err) && settle(verifier, &again, err);
}

static bool gather_tables(struct verifier *verifier, struct err *err)
{
    struct verdict *verdict = &verifier->verdict;
    const struct verified_table **tables =
        ARENA_NEW(&verifier->arena, const struct verified_table *, verifier->comparison_count);
    if (!tables)
        return err_no_memory(err);
    verdict->tables = tables;
    for (; verdict->table_count < verifier->comparison_count; verdict->table_count++) {
        const struct verified_table *table = tables[verdict->table_count] =
            &verifier->comparisons[verdict->table_count]->result;
        if (table->error && err->kind == ERR_NONE)
            err_record(err, ERR_FATAL, "%s could not be compared: %s", table->names[TARGET], table->error);
        if (verified_table_differs(table))
            verdict->status = VERIFY_DIFFERENT;
    }
    return err->kind == ERR_NONE;
}

const struct verdict *verifier_run(struct verifier *verifier)
{
    int64_t started = clock_nanos();
    struct verdict *verdict = &verifier->verdict;
    struct err err = {0};
    if (!compare(verifier, &verdict->error) || !gather_tables(verifier, &err)) {
        verdict->error = err.kind != ERR_NONE ? err : verdict->error;
        enum err_kind kind = verdict->error.kind;
        verdict->status = kind == ERR_CONFIG ? RUN_WRONG_JOB : kind == ERR_CANCELLED ? RUN_STOPPED : RUN_FAILED;
    } else {
        verdict->error.kind = ERR_NONE;
    }
    verdict->seconds = (double)(clock_nanos() - started) / NANOS_PER_SECOND;
    return verdict;
}
