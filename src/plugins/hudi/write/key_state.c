#include "plugins/hudi/write/key_state.h"

#include "base/number/decimal.h"
#include "data/packed_row.h"
#include "plugins/hudi/table/log_records.h"

bool deciding_begin(struct deciding *deciding, struct hudi_job *job, struct err *err)
{
    *deciding = (struct deciding){job, .actions = sorter_take_lane(job->actions, err)};
    return deciding->actions != NULL;
}

void deciding_end(struct deciding *deciding)
{
    deciding->job->stale += deciding->stale;
    deciding->job->missing += deciding->missing;
    deciding->job->superseded += deciding->superseded;
    sorter_return_lane(deciding->actions);
    partition_index_free(&deciding->partitions);
    buf_free(&deciding->scratch);
    buf_free(&deciding->values);
    buf_free(&deciding->moving);
}

void key_state_free(struct key_state *state)
{
    buf_free(&state->row);
    buf_free(&state->greatest);
    buf_free(&state->homes);
}

static bool is_less(const struct hudi_job *job, struct bytes row, const struct buf *other)
{
    return hudi_compare(hudi_value(row, job->precombine), hudi_value(buf_bytes(other), job->precombine)) < 0;
}

static bool is_truncated(struct bytes row, struct bytes condition)
{
    for (size_t column = 0; condition.size > 0; column++) {
        struct value wanted;
        uint8_t type = packed_take(&condition, &wanted.as);
        wanted.type = (enum type)type;
        if (column >= META_COUNT && type != PACKED_ABSENT && hudi_compare(packed_get(row, column), wanted) != 0)
            return false;
    }
    return true;
}

static void apply_truncates(const struct hudi_job *job, struct key_state *state, uint64_t before)
{
    for (; state->truncates_seen < job->truncate_count && job->truncates[state->truncates_seen].order < before;
         state->truncates_seen++) {
        if (state->exists && is_truncated(buf_bytes(&state->row), job->truncates[state->truncates_seen].row)) {
            state->exists = false;
            state->changed = true;
        }
    }
}

static void take_stored(const struct hudi_job *job, struct key_state *state, struct event event, struct bytes row)
{
    if (state->homes.size == 0 || !is_less(job, row, &state->greatest))
        buf_set(&state->greatest, row);
    buf_add(&state->homes, &event, sizeof event);
    if (event.kind == EVENT_STORED && (!state->exists || !is_less(job, row, &state->row))) {
        buf_set(&state->row, row);
        state->exists = true;
    }
}

/* `under` may be the state's own row. */
static void put_row(struct deciding *deciding, struct key_state *state, const struct buf *under, struct bytes row)
{
    if (under && deciding->job->needs_whole_rows) {
        deciding->scratch.size = 0;
        packed_overlay(&deciding->scratch, buf_bytes(under), row);
        row = buf_bytes(&deciding->scratch);
    }
    buf_set(&state->row, row);
    state->exists = state->changed = true;
}

/* Every engine orders text as text, so "9" would outlive "10". */
static bool check_order(const struct hudi_job *job, struct bytes row, const struct buf *other, struct err *err)
{
    struct value a = hudi_value(row, job->precombine), b = hudi_value(buf_bytes(other), job->precombine);
    struct decimal x, y;
    if (a.type != TYPE_TEXT || b.type != TYPE_TEXT || !decimal_parse(a.as.bytes, &x) ||
        !decimal_parse(b.as.bytes, &y) || decimal_compare(&x, &y) * hudi_compare(a, b) >= 0)
        return true;
    return err_set(
        err, ERR_FATAL,
        "the key %.*s has rows whose %s is %.*s and %.*s; the table holds that column as text, and would keep "
        "the lesser number; write a new table, with a numeric type for it in column",
        BYTES_ARGS(packed_get(row, META_KEY).as.bytes), job->table.design.precombine, BYTES_ARGS(a.as.bytes),
        BYTES_ARGS(b.as.bytes));
}

bool key_state_apply(struct deciding *deciding, struct key_state *state, struct bytes payload, uint64_t order,
                     struct err *err)
{
    const struct hudi_job *job = deciding->job;
    struct event event = event_of(payload);
    struct bytes row = {payload.data + sizeof event, payload.size - sizeof event};
    if (event.kind >= EVENT_STORED) {
        take_stored(job, state, event, row);
        return true;
    }
    apply_truncates(job, state, order);
    bool competes = job->ordered && (state->exists || state->outranks) && event.kind != EVENT_MOVE_IN &&
                    hudi_value(row, job->precombine).type != TYPE_NULL;
    if (competes && !check_order(job, row, &state->row, err))
        return false;
    if (event.kind == EVENT_MOVE_IN) {
        if (deciding->moving.size > 0)
            put_row(deciding, state, &deciding->moving, row);
        deciding->moving.size = 0;
    } else if (!state->exists && (event.kind == EVENT_UPDATE || event.kind == EVENT_MOVE_OUT)) {
        deciding->missing++;
    } else if (competes && is_less(job, row, &state->row)) {
        deciding->stale++;
    } else if (event.kind == EVENT_DELETE || event.kind == EVENT_MOVE_OUT) {
        if (event.kind == EVENT_MOVE_OUT)
            buf_set(&deciding->moving, buf_bytes(&state->row));
        /* Changes come in order, but a table's rows in any. */
        if ((state->outranks = job->ordered && !job->host->changes))
            buf_set(&state->row, row);
        state->exists = false;
        state->changed = true;
    } else {
        deciding->superseded += state->exists && state->changed && !job->host->changes;
        put_row(deciding, state, state->exists ? &state->row : NULL, row);
        state->partition = event.place;
    }
    return true;
}

static bool find_partition(struct deciding *deciding, struct key_state *state, struct err *err)
{
    struct hudi_job *job = deciding->job;
    size_t count = job->table.columns.schema.count, column;
    struct value *values = (struct value *)buf_reserve(&deciding->values, count * sizeof *values);
    if (!values)
        return err_no_memory(err);
    packed_to_values(buf_bytes(&state->row), values, count);
    if (!partition_of_row(&job->keys, values, &deciding->scratch, &column, err)) {
        err->kind = ERR_FATAL;
        return err_wrap(err, "the stored row %.*s", BYTES_ARGS(values[META_KEY].as.bytes));
    }
    state->partition = partitions_find(&job->partitions, &deciding->partitions, buf_bytes(&deciding->scratch), err);
    return state->partition != NULL;
}

/* Engines disagree on a record whose precombine value is below an earlier one's, and on some values in a delete. */
static bool suits_log(const struct hudi_job *job, const struct key_state *state, enum change_kind kind)
{
    if (job->precombine == ABSENT_COLUMN)
        return true;
    if (kind == PUT_ROW)
        return hudi_value(buf_bytes(&state->row), job->precombine).type != TYPE_NULL &&
               !is_less(job, buf_bytes(&state->row), &state->greatest);
    return !job->table.design.event_time ||
           (hudi_value(buf_bytes(&state->greatest), job->precombine).type != TYPE_NULL &&
            log_delete_branch(job->table.columns.record->members[job->precombine].type) != BRANCH_NULL);
}

static bool add_change(struct deciding *deciding, const struct key_state *state, struct target_group *target,
                       enum change_kind kind, struct err *err)
{
    struct bytes row = buf_bytes(kind == PUT_ROW ? &state->row : &state->greatest);
    struct buf *record =
        sorter_begin_record(deciding->actions, (uintptr_t)target, packed_get(row, META_KEY).as.bytes, 0);
    buf_add_char(record, (char)kind);
    buf_add_bytes(record, row);
    ++*(kind == PUT_ROW ? &target->updates : &target->deletes);
    if (deciding->job->table.design.merge_on_read && !suits_log(deciding->job, state, kind))
        target->needs_rewrite = true;
    return sorter_end_record(deciding->actions, err);
}

/* A key that a group has once held goes back there, since Spark's index would find it in that group's base file. */
static bool add_actions(struct deciding *deciding, const struct key_state *state, struct err *err)
{
    const struct event *homes = (const struct event *)state->homes.data;
    size_t count = state->homes.size / sizeof *homes;
    struct target_group *former = NULL;
    bool placed = false;
    for (size_t i = 0; i < count; i++) {
        struct target_group *target = homes[i].place;
        bool stays = state->exists && target->partition == state->partition, again = false;
        for (size_t k = i; k-- > 0 && !again;)
            again = homes[k].place == target;
        if (again)
            target->needs_rewrite = true; /* Spark applies a log to only one of a file's rows with this key. */
        else if (homes[i].kind == EVENT_ONCE_STORED)
            former = stays ? target : former;
        else if (!add_change(deciding, state, target, stays ? PUT_ROW : DELETE_ROW, err))
            return false;
        placed |= stays && homes[i].kind == EVENT_STORED;
    }
    if (placed || !state->exists)
        return true;
    /* Hudi 1.0 can fail on a log record that follows a logged delete, whoever wrote that. */
    if (former && !former->group->fate)
        former->needs_rewrite = true;
    if (former)
        return add_change(deciding, state, former, PUT_ROW, err);
    if (!state->partition->has_inserts)
        state->partition->has_inserts = true;
    struct bytes row = buf_bytes(&state->row);
    return sorter_add(deciding->actions, (uintptr_t)state->partition,
                      (struct sort_record){packed_get(row, META_KEY).as.bytes, row, 0}, err);
}

bool key_state_finish(struct deciding *deciding, struct key_state *state, struct err *err)
{
    apply_truncates(deciding->job, state, UINT64_MAX);
    if (state->row.failed || state->greatest.failed || state->homes.failed || deciding->scratch.failed ||
        deciding->moving.failed)
        return err_no_memory(err);
    bool ok = !state->changed || ((!state->exists || state->partition || find_partition(deciding, state, err)) &&
                                  add_actions(deciding, state, err));
    *state = (struct key_state){state->row, state->greatest, .homes = state->homes};
    state->homes.size = 0;
    return ok;
}
