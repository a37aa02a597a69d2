#include "tools/repair/judge.h"

static struct judgement judge_by_key(const struct reading *reading, struct repair_rules rules)
{
    const struct side_rows *source = &reading->sides[SOURCE], *target = &reading->sides[TARGET];
    struct judgement judgement = {.rows = 1, .next = reading->suspect};
    if (source->count > 1 || target->count > 1)
        return (struct judgement){FOUND_REPEATED, .rows = reading->differences};
    if (bytes_equal(source->record, target->record) || (source->count == 0 && rules.ignores_extra))
        return (struct judgement){FOUND_EQUAL, .rows = 1};
    if (!bytes_equal(target->record, reading->suspect.target)) {
        judgement.finding = FOUND_MOVING;
        judgement.next.target = target->record;
        return judgement;
    }
    judgement.finding = source->count == 0 ? FOUND_EXTRA : target->count == 0 ? FOUND_MISSING : FOUND_DIFFERENT;
    judgement.writes = source->count;
    judgement.deletes = source->count > 0 && rules.upserts ? 0 : target->count;
    judgement.next.target = source->record;
    return judgement;
}

static uint64_t size_of(int64_t surplus)
{
    return (uint64_t)(surplus < 0 ? -surplus : surplus);
}

/* Equal rows cannot be told apart, so only as many are put right as were wrong in both readings. */
static struct judgement judge_by_count(const struct reading *reading, struct repair_rules rules)
{
    int64_t before = reading->suspect.surplus;
    int64_t now = (int64_t)reading->sides[SOURCE].count - (int64_t)reading->sides[TARGET].count;
    if (now == 0 || (now < 0 && rules.ignores_extra))
        return (struct judgement){FOUND_EQUAL, .rows = size_of(before)};
    struct judgement judgement = {FOUND_MOVING, .rows = size_of(now), .next = reading->suspect};
    judgement.next.surplus = now;
    if (before == 0 || (before < 0) != (now < 0))
        return judgement;
    uint64_t certain = MIN_OF(size_of(before), size_of(now));
    judgement.finding = now > 0 ? FOUND_MISSING : FOUND_EXTRA;
    *(now > 0 ? &judgement.writes : &judgement.deletes) = certain;
    judgement.next.surplus = now > 0 ? now - (int64_t)certain : now + (int64_t)certain;
    return judgement;
}

struct judgement judge(const struct reading *reading, struct repair_rules rules)
{
    struct judgement judgement = rules.keyed ? judge_by_key(reading, rules) : judge_by_count(reading, rules);
    if (judgement.finding == FOUND_EQUAL && reading->suspect.mending != FOUND_EQUAL)
        judgement.rows = reading->suspect.mended_rows;
    if (judgement.finding >= FOUND_MISSING && reading->suspect.mending == FOUND_EQUAL) {
        judgement.next.mending = judgement.finding;
        judgement.next.mended_rows = MAX_OF(judgement.writes, judgement.deletes);
    }
    return judgement;
}
