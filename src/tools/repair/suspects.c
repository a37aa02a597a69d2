#include "tools/repair/suspects.h"

#include <pthread.h>
#include <stdlib.h>

#include "data/packed_row.h"
#include "data/sorter.h"

enum { SORT_BYTES = 8 << 20, FILTER_BITS = 1 << 26, MAX_IDS = 10000, MAX_ALL_IDS = 1000000 };
/* Under one key, the suspect sorts before the rows of the two sides. */
enum { ORDER_SUSPECT, ORDER_SOURCE, ORDER_TARGET };

struct suspect_table {
    uint64_t count;
    int64_t *ids; /* One for each suspect, unless `without_ids` is set. */
    bool without_ids;
};

struct suspects {
    struct arena arena;
    struct suspect_table *tables;
    size_t table_count;
    uint64_t total;
    uint8_t *filter; /* A Bloom filter of the keys, which keeps other rows out of the sort. */

    pthread_mutex_t lock; /* Guards the buffer. */
    struct sorter *sorter;
    struct sort_buffer *buffer; /* NULL once the sorter is sealed. */
};

struct suspects *suspects_new(struct err *err)
{
    struct suspects *suspects = malloc(sizeof *suspects);
    if (!suspects) {
        err_no_memory(err);
        return NULL;
    }
    *suspects = (struct suspects){.filter = calloc(FILTER_BITS / 8, 1), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (suspects->filter || err_no_memory(err))
        suspects->sorter = sorter_new(SORT_BYTES, err);
    suspects->buffer = suspects->sorter ? sorter_take_buffer(suspects->sorter, err) : NULL;
    if (suspects->buffer)
        return suspects;
    suspects_free(suspects);
    return NULL;
}

void suspects_free(struct suspects *suspects)
{
    if (!suspects)
        return;
    sorter_return_buffer(suspects->buffer);
    sorter_free(suspects->sorter);
    pthread_mutex_destroy(&suspects->lock);
    arena_free(&suspects->arena);
    free(suspects->filter);
    free(suspects);
}

/* Each half of the hash names one bit of the filter. */
static size_t bit_of(uint64_t hash, int half)
{
    return (size_t)(hash >> (32 * half)) % FILTER_BITS;
}

bool suspects_may_have(const struct suspects *suspects, size_t table, struct bytes key)
{
    uint64_t hash = record_hash(key, table);
    for (int half = 0; half < 2; half++)
        if (!(suspects->filter[bit_of(hash, half) / 8] >> bit_of(hash, half) % 8 & 1))
            return false;
    return true;
}

/* False when memory runs out. */
static bool note_id(struct suspects *suspects, struct suspect_table *table, bool keyed, struct bytes key)
{
    struct recorded_value first;
    record_take(&key, keyed, &first);
    table->without_ids |= first.value.type != TYPE_INT || table->count >= MAX_IDS || suspects->total >= MAX_ALL_IDS;
    if (table->without_ids)
        return true;
    table->ids = arena_grow(&suspects->arena, table->ids, table->count, sizeof *table->ids);
    if (table->ids)
        table->ids[table->count] = first.value.as.integer;
    return table->ids != NULL;
}

static void add_number(struct buf *out, int64_t number)
{
    packed_add(out, TYPE_INT, &(union cell){.integer = number});
}

static int64_t take_number(struct bytes *payload)
{
    union cell cell = {0};
    (void)packed_take(payload, &cell);
    return cell.integer;
}

bool suspects_add(struct suspects *suspects, size_t table, bool keyed, const struct suspect *suspect, struct err *err)
{
    for (; suspects->table_count <= table; suspects->table_count++) {
        suspects->tables =
            arena_grow(&suspects->arena, suspects->tables, suspects->table_count, sizeof *suspects->tables);
        if (!suspects->tables)
            return err_no_memory(err);
    }
    if (!note_id(suspects, &suspects->tables[table], keyed, suspect->key))
        return err_no_memory(err);
    suspects->tables[table].count++;
    suspects->total++;
    uint64_t hash = record_hash(suspect->key, table);
    for (int half = 0; half < 2; half++)
        suspects->filter[bit_of(hash, half) / 8] |= (uint8_t)(1U << bit_of(hash, half) % 8);

    struct buf *payload = sorter_begin_record(suspects->buffer, table, suspect->key, ORDER_SUSPECT);
    add_number(payload, suspect->surplus);
    add_number(payload, suspect->mending);
    add_number(payload, (int64_t)suspect->mended_rows);
    buf_add_sized(payload, suspect->target);
    return sorter_end_record(suspects->buffer, err);
}

uint64_t suspects_total(const struct suspects *suspects)
{
    return suspects->total;
}

bool suspects_has_table(const struct suspects *suspects, size_t table)
{
    return table < suspects->table_count && suspects->tables[table].count > 0;
}

const int64_t *suspects_ids(const struct suspects *suspects, size_t table, size_t *count)
{
    if (!suspects_has_table(suspects, table) || suspects->tables[table].without_ids)
        return NULL;
    *count = suspects->tables[table].count;
    return suspects->tables[table].ids;
}

bool suspects_add_row(struct suspects *suspects, size_t table, size_t source_table, const struct watched_row *row,
                      struct err *err)
{
    pthread_mutex_lock(&suspects->lock);
    struct buf *payload =
        sorter_begin_record(suspects->buffer, table, row->key, row->side == SOURCE ? ORDER_SOURCE : ORDER_TARGET);
    add_number(payload, (int64_t)source_table);
    buf_add_sized(payload, row->record);
    buf_add_bytes(payload, row->values);
    bool ok = sorter_end_record(suspects->buffer, err);
    pthread_mutex_unlock(&suspects->lock);
    return ok;
}

/* The records of one key, while they are gathered. */
struct gathering {
    struct reading reading;
    struct buf key, payloads[ORDER_TARGET + 1]; /* The first of each order. */
};

static bool gather(struct gathering *gathering, const struct sort_record *record, struct err *err)
{
    struct reading *reading = &gathering->reading;
    struct side_rows *side = &reading->sides[record->order == ORDER_TARGET ? TARGET : SOURCE];
    if ((record->order == ORDER_SUSPECT ? reading->differences++ : side->count++) > 0)
        return true;
    struct buf *copy = &gathering->payloads[record->order];
    buf_set(copy, record->payload);
    struct bytes rest = buf_bytes(copy);
    if (record->order == ORDER_SUSPECT) {
        reading->suspect.surplus = take_number(&rest);
        reading->suspect.mending = (enum finding)take_number(&rest);
        reading->suspect.mended_rows = (uint64_t)take_number(&rest);
        reading->suspect.target = bytes_take_sized(&rest);
    } else {
        side->source_table = (size_t)take_number(&rest);
        side->record = bytes_take_sized(&rest);
        side->values = rest;
    }
    return buf_ok(copy, err);
}

static bool walk(struct gathering *gathering, struct sort_cursor *cursor, reading_visitor *visit, void *context,
                 struct err *err)
{
    for (;;) {
        const struct sort_record *next;
        if (!sorter_next(cursor, &next, err))
            return false;
        if (!next || !bytes_equal(next->key, buf_bytes(&gathering->key))) {
            gathering->reading.suspect.key = buf_bytes(&gathering->key);
            if (gathering->reading.differences > 0 && !visit(context, &gathering->reading, err))
                return false;
            if (!next)
                return true;
            gathering->reading = (struct reading){0};
            buf_set(&gathering->key, next->key);
        }
        if (!buf_ok(&gathering->key, err) || !gather(gathering, next, err))
            return false;
    }
}

bool suspects_each(struct suspects *suspects, size_t table, reading_visitor *visit, void *context, struct err *err)
{
    if (suspects->buffer) {
        sorter_return_buffer(suspects->buffer);
        suspects->buffer = NULL;
        sorter_seal(suspects->sorter);
    }
    struct gathering gathering = {0};
    struct sort_cursor *cursor = sorter_open(suspects->sorter, table, err);
    bool ok = cursor && walk(&gathering, cursor, visit, context, err);
    sorter_close(cursor);
    buf_free(&gathering.key);
    for (size_t i = 0; i < COUNT_OF(gathering.payloads); i++)
        buf_free(&gathering.payloads[i]);
    return ok;
}
