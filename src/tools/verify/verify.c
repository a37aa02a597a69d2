#include "tools/verify/verify.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/unique_id.h"
#include "codec/hash.h"
#include "tools/verify/adjustments.h"
#include "tools/verify/examine.h"
#include "tools/verify/pairing.h"
#include "tools/verify/record_spool.h"
#include "tools/verify/runs.h"
#include "tools/verify/source.h"
#include "tools/verify/watcher.h"

struct verifier {
    struct verify_options options;
    struct verify_pass pass; /* The verifier owns its parts. */
    struct arena arena;      /* For the verifier's thread alone. */
    struct verdict verdict;
};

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
    verifier->options = *options;
    struct verify_pass *pass = &verifier->pass;
    *pass = (struct verify_pass){.job = job, .options = &verifier->options, .seed = hash_bytes(bytes_of(random))};
    pass->comparisons = comparisons_new();
    pass->pairing = pairing_new(pass->options, pass->comparisons);
    pass->adjustments = adjustments_new(pass->comparisons);
    pass->runs = verify_runs_new(pass->options, pass->comparisons, pass->adjustments);
    pass->spool = record_spool_new(options->temp_bytes);
    if (pass->comparisons && pass->pairing && pass->adjustments && pass->runs && pass->spool)
        return verifier;
    verifier_free(verifier);
    (void)err_no_memory(err);
    return NULL;
}

void verifier_free(struct verifier *verifier)
{
    if (!verifier)
        return;
    record_spool_free(verifier->pass.spool);
    verify_runs_free(verifier->pass.runs);
    adjustments_free(verifier->pass.adjustments);
    pairing_free(verifier->pass.pairing);
    comparisons_free(verifier->pass.comparisons);
    arena_free(&verifier->arena);
    free(verifier);
}

void verifier_stop(struct verifier *verifier)
{
    verify_runs_stop(verifier->pass.runs);
}

static bool has_suspects(const struct comparison *comparison)
{
    for (size_t i = 0; i < BUCKETS; i++)
        if (comparison->sums[i] != 0)
            return true;
    return false;
}

static bool prepare_second_pass(struct verifier *verifier, struct comparison *comparison, struct err *err)
{
    if (!(comparison->wanted = ARENA_NEW(&verifier->arena, bool, BUCKETS)))
        return err_no_memory(err);
    for (size_t i = 0; i < BUCKETS; i++) {
        comparison->wanted[i] = comparison->sums[i] != 0;
        comparison->sums[i] = 0;
    }
    memset(comparison->result.rows, 0, sizeof comparison->result.rows);
    memset(comparison->result.rejected, 0, sizeof comparison->result.rejected);
    comparison->result.adjustment_count = 0;
    comparison->records = (struct record_chain){0};
    comparison->target_queued = false;
    return true;
}

/* A bucket whose sum was zero in the first pass has no records in the second, so its differences cannot be named. */
static bool differs_between_passes(const struct comparison *comparison)
{
    for (size_t i = 0; comparison->wanted && i < BUCKETS; i++)
        if (comparison->sums[i] != 0 && !comparison->wanted[i])
            return true;
    return false;
}

/* Names the differences of each table after a pass. Sets `*again` if a table differs and its records were not all kept.
 */
static bool examine_tables(struct verifier *verifier, bool *again, struct err *err)
{
    const struct verify_pass *pass = &verifier->pass;
    for (size_t i = 0; i < comparisons_count(pass->comparisons); i++) {
        struct comparison *comparison = comparisons_at(pass->comparisons, i);
        bool suspect = !comparison->finished && !comparison->result.error && has_suspects(comparison);
        comparison->finished = !(suspect && comparison->records.incomplete);
        *again |= !comparison->finished;
        if (!suspect)
            continue;
        bool ok = comparison->finished ? verify_examine(pass, comparison, &verifier->arena, err)
                                       : prepare_second_pass(verifier, comparison, err);
        if (!ok)
            return false;
        if (differs_between_passes(comparison))
            comparison->result.error = "it changed between two readings, so more rows differ than are named";
    }
    record_spool_clear(pass->spool);
    return true;
}

static bool compare(struct verifier *verifier, struct err *err)
{
    struct verify_pass *pass = &verifier->pass;
    bool again = false;
    if (!verify_read_sides(pass, err) || !examine_tables(verifier, &again, err))
        return false;
    if (!again)
        return true;
    /* In the first pass, only a source that cannot be read twice makes the spool keep everything. */
    if (record_spool_keeps_all(pass->spool))
        return err_set(err, ERR_FATAL,
                       "there are differences, but naming them takes a second reading, which a source of this job "
                       "cannot give; raise --temp-limit");
    log_warn("there are differences, and no room for all rows in temporary files, so those tables are read again");
    pass->second = true;
    record_spool_keep_all(pass->spool);
    verify_runs_mute_rejects(pass->runs);
    if (!verify_read_sides(pass, err))
        return false;
    return examine_tables(verifier, &again, err);
}

static bool gather_tables(struct verifier *verifier, struct err *err)
{
    struct verdict *verdict = &verifier->verdict;
    const struct comparisons *comparisons = verifier->pass.comparisons;
    const struct verified_table **tables =
        ARENA_NEW(&verifier->arena, const struct verified_table *, comparisons_count(comparisons));
    if (!tables)
        return err_no_memory(err);
    verdict->tables = tables;
    for (; verdict->table_count < comparisons_count(comparisons); verdict->table_count++) {
        const struct verified_table *table = &comparisons_at(comparisons, verdict->table_count)->result;
        tables[verdict->table_count] = table;
        if (table->error && err->kind == ERR_NONE)
            err_record(err, ERR_FATAL, "%s could not be compared: %s", table->names[TARGET], table->error);
        if (verified_table_differs(table))
            verdict->status = VERIFY_DIFFERENT;
    }
    return err->kind == ERR_NONE;
}

struct verdict *verifier_run(struct verifier *verifier)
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

bool verifier_read_again(struct verifier *verifier, struct err *err)
{
    struct verify_pass *pass = &verifier->pass;
    const struct row_watcher *watcher = pass->options->watcher;
    size_t count = comparisons_count(pass->comparisons);
    AUTO_ARENA scratch = {0};
    struct verified_table *results = ARENA_NEW(&scratch, struct verified_table, count);
    if (!results)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        struct comparison *comparison = comparisons_at(pass->comparisons, i);
        results[i] = comparison->result;
        comparison->result.rejected[SOURCE] = 0;
        comparison->result.adjustments = NULL;
        comparison->result.adjustment_count = 0;
        comparison->finished = !watcher->wants_table(watcher->context, comparison);
        comparison->target_queued = false;
    }
    pass->second = pass->watched = true;
    verify_runs_mute_rejects(pass->runs);
    bool ok = verify_read_sides(pass, err);
    for (size_t i = 0; i < count; i++) {
        struct comparison *comparison = comparisons_at(pass->comparisons, i);
        const struct verified_table *result = &comparison->result;
        if (ok && result->error)
            ok = err_set(err, ERR_FATAL, "%s could not be read again: %s", result->names[TARGET], result->error);
        watcher->note_rejects(watcher->context, comparison, result->rejected[SOURCE]);
        comparison->result = results[i];
    }
    return ok;
}

bool verifier_run_repair(struct verifier *verifier, struct job *job, struct err *err)
{
    return verify_runs_repair(verifier->pass.runs, job, err);
}
