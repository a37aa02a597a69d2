#include "plugins/hudi/write/key_state.h"

#include "base/number/decimal.h"
#include "data/packed_row.h"
#include "plugins/hudi/table/log_records.h"
#include "plugins/hudi/table/scan.h"

bool key_resolver_begin(struct key_resolver *resolver, const struct binding *binding, struct write_buffer *buffer,
                        struct err *err)
{
    *resolver = (struct key_resolver){binding, buffer, .writes = sorter_take_buffer(buffer->writes, err)};
    return resolver->writes != NULL;
}

void key_resolver_end(struct key_resolver *resolver)
{
    sorter_return_buffer(resolver->writes);
    partition_index_free(&resolver->partitions);
    buf_free(&resolver->scratch);
    buf_free(&resolver->values);
    buf_free(&resolver->rekeyed);
}

void key_state_free(struct key_state *state)
{
    buf_free(&state->row);
    buf_free(&state->greatest);
    buf_free(&state->locations);
}

static bool is_less(const struct binding *binding, struct bytes row, const struct buf *other)
{
    return hudi_compare(hudi_value(row, binding->precombine), hudi_value(buf_bytes(other), binding->precombine)) < 0;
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

/* Applies the truncates that came before the event whose order is `before`. */
static void apply_truncates(const struct truncates *truncates, struct key_state *state, uint64_t before)
{
    for (; state->truncates_seen < truncates->count && truncates->items[state->truncates_seen].order < before;
         state->truncates_seen++) {
        if (state->exists && is_truncated(buf_bytes(&state->row), truncates->items[state->truncates_seen].condition)) {
            state->exists = false;
            state->changed = true;
        }
    }
}

static void take_stored(const struct binding *binding, struct key_state *state, struct event event, struct bytes row)
{
    if (state->locations.size == 0 || !is_less(binding, row, &state->greatest))
        buf_set(&state->greatest, row);
    buf_add(&state->locations, &event, sizeof event);
    if (event.kind == EVENT_STORED && (!state->exists || !is_less(binding, row, &state->row))) {
        buf_set(&state->row, row);
        state->exists = true;
    }
}

/* Makes `row` the key's row. The columns that it leaves out come from `under`, which may be NULL or the state's own
 * row. */
static void put_row(struct key_resolver *resolver, struct key_state *state, const struct buf *under, struct bytes row)
{
    if (under && resolver->buffer->needs_whole_rows) {
        resolver->scratch.size = 0;
        packed_overlay(&resolver->scratch, buf_bytes(under), row);
        row = buf_bytes(&resolver->scratch);
    }
    buf_set(&state->row, row);
    state->exists = state->changed = true;
}

/* Refuses numbers in a text column whose order as text is not their order as numbers: every engine would let "9" win
 * over "10". */
static bool check_order(const struct binding *binding, struct bytes row, const struct buf *other, struct err *err)
{
    struct value a = hudi_value(row, binding->precombine), b = hudi_value(buf_bytes(other), binding->precombine);
    struct decimal x, y;
    if (a.type != TYPE_TEXT || b.type != TYPE_TEXT || !decimal_parse(a.as.bytes, &x) ||
        !decimal_parse(b.as.bytes, &y) || decimal_compare(&x, &y) * hudi_compare(a, b) >= 0)
        return true;
    return err_set(
        err, ERR_FATAL,
        "the key %.*s has rows whose %s is %.*s and %.*s; the table holds that column as text, and would keep "
        "the lesser number; write a new table, with a numeric type for it in column",
        BYTES_ARGS(packed_get(row, META_KEY).as.bytes), binding->table->config.precombine, BYTES_ARGS(a.as.bytes),
        BYTES_ARGS(b.as.bytes));
}

bool key_state_apply(struct key_resolver *resolver, struct key_state *state, struct bytes payload, uint64_t order,
                     struct err *err)
{
    const struct binding *binding = resolver->binding;
    struct event event = event_of(payload);
    struct bytes row = {payload.data + sizeof event, payload.size - sizeof event};
    if (event.kind >= EVENT_STORED) {
        take_stored(binding, state, event, row);
        state->exists &= !resolver->buffer->replaces; /* A reload takes nothing from a stored row. */
        return true;
    }
    apply_truncates(&resolver->buffer->truncates, state, order);
    if (state->exists && binding->options->write_option != WRITE_UPSERT)
        return err_set(err, ERR_FATAL, "the key %.*s %s; an upsert (for copy, --mode upsert) keeps the later row",
                       BYTES_ARGS(packed_get(row, META_KEY).as.bytes),
                       state->changed ? "comes twice" : "is in the table already");
    bool competes = binding->ordered && (state->exists || state->is_tombstone) && event.kind != EVENT_REKEY_TO &&
                    hudi_value(row, binding->precombine).type != TYPE_NULL;
    if (competes && !check_order(binding, row, &state->row, err))
        return false;
    if (event.kind == EVENT_REKEY_TO) {
        if (resolver->rekeyed.size > 0)
            put_row(resolver, state, &resolver->rekeyed, row);
        resolver->rekeyed.size = 0;
    } else if (!state->exists && (event.kind == EVENT_UPDATE || event.kind == EVENT_REKEY_FROM)) {
        resolver->counters.missing++;
    } else if (competes && is_less(binding, row, &state->row)) {
        resolver->counters.stale++;
    } else if (event.kind == EVENT_DELETE || event.kind == EVENT_REKEY_FROM) {
        if (event.kind == EVENT_REKEY_FROM)
            buf_set(&resolver->rekeyed, buf_bytes(&state->row));
        /* A source table's rows come in any order, so a delete must also beat older rows that follow it. Changes come
         * in order. */
        state->is_tombstone = binding->ordered && !binding->host->changes;
        if (state->is_tombstone)
            buf_set(&state->row, row);
        state->exists = false;
        state->changed = true;
    } else {
        resolver->counters.superseded += state->exists && state->changed && !binding->host->changes;
        put_row(resolver, state, state->exists ? &state->row : NULL, row);
        state->partition = event.target;
    }
    return true;
}

static bool find_partition(struct key_resolver *resolver, struct key_state *state, struct err *err)
{
    const struct binding *binding = resolver->binding;
    size_t count = binding->table->columns.schema.count, column;
    struct value *values = (struct value *)buf_reserve(&resolver->values, count * sizeof *values);
    if (!values)
        return err_no_memory(err);
    packed_to_values(buf_bytes(&state->row), values, count);
    if (!partition_of_row(&binding->keys, values, &resolver->scratch, &column, err)) {
        err->kind = ERR_FATAL;
        return err_wrap(err, "the stored row %.*s", BYTES_ARGS(values[META_KEY].as.bytes));
    }
    state->partition =
        partitions_find(&resolver->buffer->partitions, &resolver->partitions, buf_bytes(&resolver->scratch), err);
    return state->partition != NULL;
}

/* Whether a log can hold the change. Engines disagree on a record whose precombine value is below an earlier one's, and
 * on some values in a delete. */
static bool suits_log(const struct binding *binding, const struct key_state *state, enum change_kind kind)
{
    if (binding->precombine == ABSENT_COLUMN)
        return true;
    if (kind == PUT_ROW)
        return hudi_value(buf_bytes(&state->row), binding->precombine).type != TYPE_NULL &&
               !is_less(binding, buf_bytes(&state->row), &state->greatest);
    return !binding->table->config.event_time ||
           (hudi_value(buf_bytes(&state->greatest), binding->precombine).type != TYPE_NULL &&
            log_delete_branch(binding->table->columns.record->members[binding->precombine].type) != BRANCH_NULL);
}

static bool add_change(struct key_resolver *resolver, const struct key_state *state, struct target_group *target,
                       enum change_kind kind, struct err *err)
{
    struct bytes row = buf_bytes(kind == PUT_ROW ? &state->row : &state->greatest);
    struct buf *record =
        sorter_begin_record(resolver->writes, (uintptr_t)target, packed_get(row, META_KEY).as.bytes, 0);
    buf_add_char(record, (char)kind);
    buf_add_bytes(record, row);
    ++*(kind == PUT_ROW ? &target->updates : &target->deletes);
    if (resolver->binding->table->config.merge_on_read && !suits_log(resolver->binding, state, kind))
        target->needs_rewrite = true;
    return sorter_end_record(resolver->writes, err);
}

static bool add_insert(struct key_resolver *resolver, const struct key_state *state, struct err *err)
{
    if (!state->partition->has_inserts)
        state->partition->has_inserts = true;
    struct bytes row = buf_bytes(&state->row);
    return sorter_add(resolver->writes, (uintptr_t)state->partition,
                      (struct sort_record){packed_get(row, META_KEY).as.bytes, row, 0}, err);
}

/* The row's own partition is replaced whole, so only its key's rows in other partitions need a delete. Their files are
 * rewritten, since a replacecommit has no logs. */
static bool add_reloaded(struct key_resolver *resolver, const struct key_state *state, struct err *err)
{
    const struct event *locations = (const struct event *)state->locations.data;
    for (size_t i = 0; i < state->locations.size / sizeof *locations; i++) {
        struct target_group *target = locations[i].target;
        if (locations[i].kind != EVENT_STORED || target->partition == state->partition)
            continue;
        target->needs_rewrite = true;
        if (!add_change(resolver, state, target, DELETE_ROW, err))
            return false;
    }
    return !state->exists || add_insert(resolver, state, err);
}

/* Updates the stored rows that are in the right partition, deletes the others, and inserts the row if none was updated.
 * A deleted key goes back to the group that once held it, since Spark's index would find it in that base file. */
static bool add_writes(struct key_resolver *resolver, const struct key_state *state, struct err *err)
{
    const struct event *locations = (const struct event *)state->locations.data;
    size_t count = state->locations.size / sizeof *locations;
    struct target_group *former = NULL;
    bool placed = false;
    for (size_t i = 0; i < count; i++) {
        struct target_group *target = locations[i].target;
        bool stays = state->exists && target->partition == state->partition, again = false;
        for (size_t k = i; k-- > 0 && !again;)
            again = locations[k].target == target;
        if (again)
            target->needs_rewrite = true; /* Spark applies a log to only one of a file's rows with this key. */
        else if (locations[i].kind == EVENT_STORED_DELETED)
            former = stays ? target : former;
        else if (!add_change(resolver, state, target, stays ? PUT_ROW : DELETE_ROW, err))
            return false;
        placed |= stays && locations[i].kind == EVENT_STORED;
    }
    if (placed || !state->exists)
        return true;
    /* Hudi 1.0 can fail on a log record that follows a logged delete, whoever wrote that. */
    if (former && !former->group->pending_action)
        former->needs_rewrite = true;
    if (former)
        return add_change(resolver, state, former, PUT_ROW, err);
    return add_insert(resolver, state, err);
}

bool key_state_finish(struct key_resolver *resolver, struct key_state *state, struct err *err)
{
    apply_truncates(&resolver->buffer->truncates, state, UINT64_MAX);
    if (state->row.failed || state->greatest.failed || state->locations.failed || resolver->scratch.failed ||
        resolver->rekeyed.failed)
        return err_no_memory(err);
    bool ok = true;
    if (state->changed && state->exists && !state->partition)
        ok = find_partition(resolver, state, err);
    if (ok && state->changed)
        ok = resolver->buffer->replaces ? add_reloaded(resolver, state, err) : add_writes(resolver, state, err);
    *state = (struct key_state){state->row, state->greatest, .locations = state->locations};
    state->locations.size = 0;
    return ok;
}
