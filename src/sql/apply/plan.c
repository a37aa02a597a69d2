#include "sql/apply/plan.h"

#include <stdlib.h>

#include "base/time/datetime.h"
#include "codec/hash.h"

struct planning {
    const struct batch *batch;
    const struct schema *schema;
    struct change_set *set;
    uint32_t *slots; /* An entry's index plus one. */
    size_t mask;
    bool *old_keys; /* By entry: its key is the old key of its first row. */
    struct arena *arena;
    bool failed;
};

static inline struct value key_part(const struct batch *batch, size_t row, size_t part, bool old)
{
    return column_get(old ? &batch->changes.old_key[part] : &batch->columns[batch->schema->key[part]], row);
}

/* A number for hashing and sorting. Two values that hold no bytes share one only if they are equal, or are times of
 * different years. */
static inline uint64_t digest(struct value value)
{
    const struct datetime *when = &value.as.datetime;
    if (type_holds_bytes(value.type))
        return hash_bytes(value.as.bytes);
    if (!type_holds_datetime(value.type))
        return value.as.natural;
    return (((uint64_t)when->year * 16 + when->month) * 32 + when->day) * (uint64_t)NANOS_PER_DAY +
           (uint64_t)datetime_nanos_of_day(when);
}

static inline bool same_value(struct value a, struct value b)
{
    if (type_holds_bytes(a.type))
        return a.type == b.type && bytes_equal(a.as.bytes, b.as.bytes);
    return a.type == b.type && digest(a) == digest(b) &&
           (!type_holds_datetime(a.type) || a.as.datetime.year == b.as.datetime.year);
}

/* The slot that has the key's entry, or the free one for it. */
static uint32_t *find_slot(const struct planning *planning, size_t row, bool old)
{
    size_t parts = planning->schema->key_count;
    uint64_t hash = 0;
    for (size_t k = 0; k < parts; k++)
        hash = (hash ^ digest(key_part(planning->batch, row, k, old))) * UINT64_C(0x9E3779B97F4A7C15);
    for (size_t place = hash >> 40;; place++) {
        uint32_t *slot = &planning->slots[place & planning->mask];
        size_t k = 0;
        while (*slot && k < parts &&
               same_value(key_part(planning->batch, row, k, old),
                          key_part(planning->batch, planning->set->entries[*slot - 1].first_row, k,
                                   planning->old_keys[*slot - 1])))
            k++;
        if (!*slot || k == parts)
            return slot;
    }
}

static struct set_entry *add_entry(struct planning *planning, uint32_t *slot, size_t row, enum row_operation operation)
{
    struct change_set *set = planning->set;
    uint32_t *sources = arena_aligned(planning->arena, planning->schema->count * sizeof *sources);
    planning->failed |= !sources;
    if (!sources)
        return NULL;
    memset(sources, 0xFF, planning->schema->count * sizeof *sources);
    set->entries[set->count] =
        (struct set_entry){.first_row = (uint32_t)row, .operation = (uint8_t)operation, .sources = sources};
    *slot = (uint32_t)++set->count;
    return &set->entries[set->count - 1];
}

/* Takes a change of key only if nothing else in the set touches the old key or the new one. Its place in the order
 * then does not matter. */
static bool take_rekey(struct planning *planning, size_t row)
{
    struct change_set *set = planning->set;
    if (!sql_table_of(planning->batch)->exact_key || *find_slot(planning, row, true) ||
        *find_slot(planning, row, false))
        return false;
    planning->old_keys[set->count] = true;
    if (!add_entry(planning, find_slot(planning, row, true), row, ROW_REKEY))
        return false;
    uint32_t *slot = find_slot(planning, row, false);
    set->rekeys[set->rekey_count++] = (uint32_t)row;
    return *slot || add_entry(planning, slot, row, ROW_REKEY);
}

static bool covers(const struct planning *planning, size_t row, const struct set_entry *entry)
{
    for (size_t i = 0; i < planning->schema->count; i++)
        if (entry->sources[i] != NO_ROW && !planning->batch->changes.present[i][row])
            return false;
    return true;
}

/* Adds a change to its key's entry. False if it cannot be merged, and so must begin the next set. */
static bool merge(struct planning *planning, struct set_entry *entry, size_t row, enum row_operation operation)
{
    size_t width = planning->schema->count;
    /* An insert can follow updates only if it sets all their columns: if the row is missing now, the updates' values
     * must not get into it. */
    if (entry->operation == ROW_REKEY ||
        (entry->operation == ROW_UPDATE && operation == ROW_INSERT && !covers(planning, row, entry)))
        return false;
    if (entry->operation == ROW_DELETE && operation == ROW_UPDATE) {
        misses_add(&planning->set->misses, row, 1);
        return true;
    }
    entry->early_updates += entry->operation == ROW_UPDATE && operation == ROW_UPDATE;
    entry->delete_first = operation != ROW_DELETE && (entry->delete_first || entry->operation == ROW_DELETE);
    if (operation != ROW_UPDATE)
        entry->operation = (uint8_t)operation;
    if (operation == ROW_DELETE)
        memset(entry->sources, 0xFF, width * sizeof *entry->sources);
    for (size_t i = 0; i < width; i++)
        if (planning->batch->changes.present[i][row])
            entry->sources[i] = (uint32_t)row;
    return true;
}

static bool take_row(struct planning *planning, size_t first, size_t row)
{
    const struct batch *batch = planning->batch;
    enum row_operation operation = (enum row_operation)batch->changes.operations[row];
    bool by_key = sql_table_of(batch)->grouping == GROUP_BY_KEY;
    if (operation == ROW_TRUNCATE || (!by_key && operation != batch->changes.operations[first]))
        return false;
    if (operation == ROW_REKEY)
        return by_key && take_rekey(planning, row);
    uint32_t *slot = find_slot(planning, row, false);
    if (*slot && !by_key)
        return false;
    struct set_entry *entry = *slot ? &planning->set->entries[*slot - 1] : add_entry(planning, slot, row, operation);
    return entry && merge(planning, entry, row, operation);
}

/* Gives the end of the run of changes that have the same operation as `first`. */
static size_t end_of_run(const struct batch *batch, size_t first, size_t end)
{
    size_t row = first + 1;
    while (row < end && batch->changes.operations[row] == batch->changes.operations[first])
        row++;
    return row;
}

static int by_rank(const void *left, const void *right)
{
    const struct set_entry *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->first_row > b->first_row) - (a->first_row < b->first_row);
}

/* A server finds rows faster in the order of their keys. Inserts keep their own order, which a sequence would show. */
static void sort_by_key(const struct batch *batch, struct change_set *set)
{
    if (sql_table_of(batch)->grouping != GROUP_BY_KEY ||
        type_holds_bytes(batch->schema->fields[batch->schema->key[0]].type))
        return;
    for (struct set_entry *entry = set->entries; entry < set->entries + set->count; entry++)
        entry->rank = entry->operation == ROW_INSERT ? UINT64_MAX : digest(key_part(batch, entry->first_row, 0, false));
    qsort(set->entries, set->count, sizeof *set->entries, by_rank);
}

bool sql_plan_set(const struct batch *batch, size_t first, size_t end, struct arena *arena, struct change_set *set)
{
    if (sql_table_of(batch)->grouping == GROUP_NEIGHBOURS)
        end = end_of_run(batch, first, end);
    size_t max_entries = 2 * (end - first), slots = 4;
    while (slots < max_entries + max_entries / 2)
        slots *= 2;
    *set = (struct change_set){.end = first,
                               .entries = arena_aligned(arena, max_entries * sizeof *set->entries),
                               .rekeys = arena_aligned(arena, max_entries * sizeof *set->rekeys)};
    struct planning planning = {
        batch, batch->schema, set, ARENA_NEW(arena, uint32_t, slots), slots - 1, ARENA_NEW(arena, bool, max_entries),
        arena, false};
    if (!set->entries || !set->rekeys || !planning.slots || !planning.old_keys)
        return false;
    while (set->end < end && (batch->fates[set->end] != ROW_KEPT || take_row(&planning, first, set->end)))
        set->end++;
    set->end += set->end == first;
    sort_by_key(batch, set);
    return !planning.failed;
}
