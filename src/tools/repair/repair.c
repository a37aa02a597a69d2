#include "tools/repair/repair.h"

#include <stdlib.h>

#include "base/clock.h"
#include "tools/repair/judge.h"
#include "tools/repair/writes.h"

/* A row may need another round if it waits for one of this round's, as a parent does for the delete of its child. */
enum { MAX_ROUNDS = 12, MAX_IDLE_ROUNDS = 3, FEW_DELETES = 10 };

#define MAY_BE_REJECTED "the job rejects some of the source's rows, so a row that seems extra may be one of them"

struct repair {
    const struct job *job;
    const struct verify_options *verifying;
    const struct repair_options *options;
    struct row_watcher watcher;
    struct repair_tables tables;
    struct suspects *suspects; /* Those that the next reading looks for. */
};

/* One table's part of a round. */
struct round {
    struct repair *repair;
    size_t table;
    struct suspects *next;
    struct writes *writes; /* NULL in a round that only looks. */
};

static bool plan_entry(void *context, const struct watched_entry *entry, struct err *err)
{
    struct repair *repair = context;
    return repair_tables_add_entry(&repair->tables, entry, err);
}

static bool note_difference(void *context, const struct comparison *comparison, struct bytes key,
                            const struct difference *difference, struct err *err)
{
    struct repair *repair = context;
    bool missing = difference->kind == DIFFERENCE_MISSING, keyed = comparison->result.key_count > 0;
    struct suspect suspect = {key, missing || !keyed ? bytes_of("") : difference->records[TARGET],
                              .surplus = missing ? (int64_t)difference->count : -(int64_t)difference->count};
    /* A table that lacks a column would get rows that lack it. */
    return comparison->result.lack || suspects_add(repair->suspects, comparison->index, keyed, &suspect, err);
}

static bool wants_table(void *context, const struct comparison *comparison)
{
    return suspects_has_table(((struct repair *)context)->suspects, comparison->index);
}

static const int64_t *wanted_ids(void *context, const struct comparison *comparison, size_t *count)
{
    return suspects_ids(((struct repair *)context)->suspects, comparison->index, count);
}

static bool wants_row(void *context, const struct comparison *comparison, struct bytes key)
{
    return suspects_may_have(((struct repair *)context)->suspects, comparison->index, key);
}

static bool take_row(void *context, const struct watched_row *row, struct err *err)
{
    struct repair *repair = context;
    size_t source_table = repair->tables.entries[row->pair->entry].first_source + row->pair->table;
    return suspects_add_row(repair->suspects, row->pair->comparison->index, source_table, row, err);
}

static void note_rejects(void *context, const struct comparison *comparison, uint64_t rows)
{
    struct repair *repair = context;
    if (rows > 0)
        repair->tables.items[comparison->index].refusal = MAY_BE_REJECTED;
}

struct repair *repair_new(const struct job *job, struct verify_options *verifying, const struct repair_options *options,
                          struct err *err)
{
    struct repair *repair = malloc(sizeof *repair);
    if (!repair) {
        err_no_memory(err);
        return NULL;
    }
    *repair = (struct repair){
        job, verifying, options,
        .watcher = {repair, plan_entry, note_difference, wants_table, wanted_ids, wants_row, take_row, note_rejects}};
    verifying->watcher = &repair->watcher;
    repair->tables.entries = ARENA_NEW(&repair->tables.arena, struct repair_entry, job->entry_count);
    if (repair->tables.entries || err_no_memory(err))
        repair->suspects = suspects_new(err);
    if (repair->suspects)
        return repair;
    repair_free(repair);
    return NULL;
}

void repair_free(struct repair *repair)
{
    if (!repair)
        return;
    suspects_free(repair->suspects);
    arena_free(&repair->tables.arena);
    free(repair);
}

/* Why the table's extra rows may be no fault, or NULL if they are to go. */
static const char *refuse_deletes(const struct repair *repair, const struct repair_table *table)
{
    const struct verified_table *verified = table->verified;
    int64_t limit = repair->options->max_deletes;
    if (verified->rejected[SOURCE] > 0)
        return MAY_BE_REJECTED;
    if (table->filtered && (!repair->verifying->condition || repair->verifying->condition_is_sources))
        return "the job reads only some of the source's rows; say which of the target's are its own with "
               "--target-where, or give --ignore-extra";
    if (limit != REPAIR_USUAL_DELETES)
        return verified->extra > (uint64_t)limit ? "more rows would be deleted than --max-deletes allows" : NULL;
    if (verified->extra > verified->rows[TARGET] / 2 && (verified->extra > FEW_DELETES || verified->rows[SOURCE] == 0))
        return "more than half of its rows would be deleted; if the source is the right one, allow that with "
               "--max-deletes";
    return NULL;
}

static bool add_writes(const struct round *round, const struct reading *reading, const struct judgement *judgement,
                       struct err *err)
{
    const struct side_rows *source = &reading->sides[SOURCE];
    enum write_step step = round->repair->tables.items[round->table].upserts ? STEP_UPSERT : STEP_INSERT;
    struct bytes key = reading->suspect.key;
    for (uint64_t i = 0; i < judgement->writes; i++)
        if (!writes_add(round->writes, step, source->source_table, key, source->values, err))
            return false;
    for (uint64_t i = 0; i < judgement->deletes; i++)
        if (!writes_add(round->writes, STEP_DELETE, round->table, key, reading->sides[TARGET].values, err))
            return false;
    return true;
}

static bool leave(struct table_repair *outcome, uint64_t rows, const char *reason)
{
    outcome->left += rows;
    outcome->reason = outcome->reason ? outcome->reason : reason;
    return true;
}

static void count_mended(struct table_repair *outcome, enum finding mended, uint64_t rows)
{
    *(mended == FOUND_MISSING     ? &outcome->inserted
      : mended == FOUND_EXTRA     ? &outcome->deleted
      : mended == FOUND_DIFFERENT ? &outcome->updated
                                  : &outcome->settled) += rows;
}

static bool take_reading(void *context, const struct reading *reading, struct err *err)
{
    const struct round *round = context;
    const struct repair *repair = round->repair;
    struct repair_table *table = &repair->tables.items[round->table];
    struct repair_rules rules = {table->verified->key_count > 0, table->upserts, repair->verifying->ignore_extra};
    struct judgement judgement = judge(reading, rules);
    const char *refusal = table->sql_name ? table->refusal : "rows cannot be deleted there";
    if (judgement.finding == FOUND_EQUAL) {
        count_mended(&table->outcome, reading->suspect.mending, judgement.rows);
        return true;
    }
    if (judgement.finding == FOUND_REPEATED)
        return leave(&table->outcome, judgement.rows, "their key names more than one row; choose another with --key");
    if (judgement.deletes > 0 && (!table->sql_name || (refusal && judgement.finding == FOUND_EXTRA)))
        return leave(&table->outcome, judgement.rows, refusal);
    if (repair->options->dry_run && judgement.finding != FOUND_MOVING) {
        count_mended(&table->outcome, judgement.finding, judgement.rows);
        return true;
    }
    if (!round->writes)
        return leave(&table->outcome, judgement.rows,
                     "the target refuses or alters them, or they keep changing on either side");
    return add_writes(round, reading, &judgement, err) &&
           suspects_add(round->next, round->table, rules.keyed, &judgement.next, err);
}

/* Reads the suspects again, writes what is to be written unless this is the `last` round, and leaves the suspects of
 * the next one. */
static bool run_round(struct repair *repair, struct verifier *verifier, bool last, struct err *err)
{
    if (!verifier_read_again(verifier, err))
        return false;
    struct round round = {repair, .next = suspects_new(err)};
    round.writes = round.next && !last ? writes_new(&repair->tables, err) : NULL;
    bool ok = round.next && (last || round.writes);
    for (; ok && round.table < repair->tables.count; round.table++)
        if (suspects_has_table(repair->suspects, round.table))
            ok = suspects_each(repair->suspects, round.table, take_reading, &round, err);
    suspects_free(repair->suspects);
    repair->suspects = round.next;
    if (ok && !last)
        ok = writes_apply(round.writes, verifier, repair->job, err);
    writes_free(round.writes);
    return ok;
}

static bool run_rounds(struct repair *repair, struct verifier *verifier, struct err *err)
{
    for (int number = 1, idle = 0; suspects_total(repair->suspects) > 0; number++) {
        uint64_t before = suspects_total(repair->suspects);
        bool last = number == MAX_ROUNDS || idle == MAX_IDLE_ROUNDS || repair->options->dry_run;
        if (!run_round(repair, verifier, last, err))
            return false;
        idle = suspects_total(repair->suspects) < before ? 0 : idle + 1;
    }
    return true;
}

void repair_run(struct repair *repair, struct verifier *verifier, struct verdict *verdict)
{
    if (verdict->status != VERIFY_DIFFERENT)
        return;
    int64_t started = clock_nanos();
    struct table_repair *outcomes = ARENA_NEW(&repair->tables.arena, struct table_repair, repair->tables.count);
    for (struct repair_table *table = repair->tables.items; table < repair->tables.items + repair->tables.count;
         table++) {
        const struct verified_table *verified = table->verified;
        table->refusal = refuse_deletes(repair, table);
        if (verified->lack)
            (void)leave(&table->outcome, verified->missing + verified->extra + verified->different,
                        "a repair creates no table or column; copy it first");
    }
    if (!(outcomes || err_no_memory(&verdict->error)) || !run_rounds(repair, verifier, &verdict->error)) {
        verdict->status = verdict->error.kind == ERR_CANCELLED ? RUN_STOPPED : RUN_FAILED;
        err_prefix(&verdict->error, "repairing");
        return;
    }
    bool differs = false;
    for (size_t i = 0; i < repair->tables.count; i++) {
        struct verified_table rest = *repair->tables.items[i].verified;
        const struct table_repair *outcome = &repair->tables.items[i].outcome;
        rest.missing = rest.extra = 0;
        rest.different = outcome->left + (repair->options->dry_run ? table_repair_writes(outcome) : 0);
        differs |= verified_table_differs(&rest);
        outcomes[i] = *outcome;
    }
    verdict->error.kind = ERR_NONE;
    verdict->status = differs ? VERIFY_DIFFERENT : RUN_DONE;
    verdict->repairs = outcomes;
    verdict->dry_run = repair->options->dry_run;
    verdict->seconds += (double)(clock_nanos() - started) / NANOS_PER_SECOND;
}
