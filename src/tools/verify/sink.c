#include "tools/verify/sink.h"

#include <stdlib.h>

#include "data/coerce/cast.h"
#include "data/packed_row.h"
#include "tools/verify/adjustments.h"
#include "tools/verify/comparisons.h"
#include "tools/verify/record_spool.h"
#include "tools/verify/runs.h"
#include "tools/verify/watcher.h"

enum { ANY_DATE = FIELD_ZERO_DATE | FIELD_ZERO_IN_DATE | FIELD_INVALID_DATE };

struct sink {
    const struct verify_pass *pass;
    const struct table_pair *pair;
    enum side side;
    struct cast *to_written, *to_compared;
    struct schema unadjusted, compared;
    struct batch spare;
    struct record_maker maker;
    struct buf block;
    uint64_t rejected;
    uint64_t sums[BUCKETS];
};

struct wanted_rows sink_wanted_rows(const struct verify_pass *pass, const struct table_pair *pair)
{
    const struct row_watcher *watcher = pass->options->watcher;
    struct wanted_rows wanted = {0};
    if (!pass->watched || pair->layout.count == 0)
        return wanted;
    /* Only between integers does a value surely stay what it is. */
    wanted.field = pair->layout.fields[0];
    enum type type = pair->back.schema.fields[wanted.field].type;
    if (type == TYPE_INT || type == TYPE_UINT)
        wanted.ids = watcher->wanted_ids(watcher->context, pair->comparison, &wanted.id_count);
    return wanted;
}

bool sink_describe(const struct source *source, struct target *target, struct arena *arena, struct err *err)
{
    struct table *tables = ARENA_NEW(arena, struct table, source->table_count);
    if (!tables)
        return err_no_memory(err);
    for (size_t i = 0; i < source->table_count; i++) {
        const struct schema *given = source->tables[i].schema;
        tables[i] = (struct table){source->tables[i].name, i > 0 ? tables[i - 1].schema : NULL};
        if (i > 0 && given == source->tables[i - 1].schema)
            continue;
        struct schema *schema = ARENA_NEW(arena, struct schema, 1);
        struct field *fields = ARENA_NEW(arena, struct field, given->count);
        if (!schema || !fields)
            return err_no_memory(err);
        for (size_t k = 0; k < given->count; k++)
            fields[k] = (struct field){given->fields[k].name, .flags = ANY_DATE};
        *schema = (struct schema){.fields = fields, .count = given->count};
        tables[i].schema = schema;
    }
    *target = (struct target){.tables = tables, .takes_ragged = true};
    return true;
}

void sink_close(void *task)
{
    struct sink *sink = task;
    cast_free(sink->to_written);
    cast_free(sink->to_compared);
    free(sink->unadjusted.fields);
    free(sink->compared.fields);
    batch_free(&sink->spare);
    record_maker_free(&sink->maker);
    buf_free(&sink->block);
    free(sink);
}

/* A value that is out of range is compared as it is, so that the report shows its row by its key. */
static struct cast *new_cast(const struct schema *from, const struct schema *to, struct fit_rules rules,
                             const struct host *host, struct err *err)
{
    struct cast *cast = cast_new(from, to, rules, host, err);
    if (cast)
        cast_keep_out_of_range(cast);
    return cast;
}

/* A copy of `schema` in which no zero date becomes NULL. Free its fields. */
static bool admit_any_date(struct schema *copy, const struct schema *schema, struct err *err)
{
    *copy = *schema;
    if (!(copy->fields = calloc(schema->count + 1, sizeof *copy->fields)))
        return err_no_memory(err);
    for (size_t i = 0; i < schema->count; i++) {
        copy->fields[i] = schema->fields[i];
        copy->fields[i].flags |= ANY_DATE;
        copy->fields[i].zero_dates = ZERO_DATES_KEEP_OR_NULL;
    }
    return true;
}

/* The comparing cast is exact, since rounding a stored value could hide a difference. */
static bool plan_comparing(struct sink *sink, const struct host *host, struct err *err)
{
    if (!admit_any_date(&sink->compared, &sink->pair->back.schema, err))
        return false;
    sink->to_compared = new_cast(&sink->compared, &sink->compared, (struct fit_rules){.exact = true}, host, err);
    return sink->to_compared != NULL;
}

/* Without `rounded`, a value that the job would adjust stays as it is, and so differs from what the job stored. */
static bool plan_writing(struct sink *sink, const struct host *host, struct err *err)
{
    const struct table_pair *pair = sink->pair;
    const struct schema *written = pair->written;
    struct fit_rules rules = pair->fit;
    rules.exact = false;
    if (!sink->pass->options->rounded) {
        if (!admit_any_date(&sink->unadjusted, written ? written : pair->from, err))
            return false;
        for (size_t i = 0; !written && i < sink->unadjusted.count; i++)
            sink->unadjusted.fields[i] = (struct field){pair->from->fields[i].name, .flags = ANY_DATE};
        written = &sink->unadjusted;
        rules = (struct fit_rules){.exact = true};
    }
    sink->to_written = new_cast(pair->from, written, rules, host, err);
    return sink->to_written != NULL;
}

void *sink_open(const struct verify_pass *pass, const struct table_pair *pair, enum side side, const struct host *host,
                struct err *err)
{
    struct sink *sink = calloc(1, sizeof *sink);
    if (!sink) {
        (void)err_no_memory(err);
        return NULL;
    }
    *sink = (struct sink){pass, pair, side, .maker.seed = pass->seed};
    bool planned = side == TARGET || plan_writing(sink, host, err);
    if (planned && plan_comparing(sink, host, err))
        return sink;
    sink_close(sink);
    return NULL;
}

static void note_rejects(struct sink *sink, struct batch *batch)
{
    for (size_t row = 0; row < batch->rows; row++) {
        if (batch->fates[row] != ROW_REJECTED)
            continue;
        AUTO_BUF summary = {0};
        buf_printf(&summary, "%s %s %llu: %s", batch->origin, batch->ordinal_name,
                   (unsigned long long)batch->ordinals[row], batch->rejections[row].reason);
        verify_runs_log_reject(sink->pass->runs, SOURCE, buf_text(&summary));
        sink->rejected++;
        batch->fates[row] = ROW_FILTERED; /* So that the engine does not count it again. */
    }
}

/* The batch as the target would give it back. */
static struct batch *as_compared(struct sink *sink, struct batch *batch, struct err *err)
{
    const struct read_back *back = &sink->pair->back;
    struct batch *rows = batch;
    if (sink->side == SOURCE) {
        if (!cast_apply(sink->to_written, batch, err))
            return NULL;
        if (back->round_trip)
            rows = back->round_trip(back, batch, &sink->spare, err);
        if (!rows)
            return NULL;
        if (batch->marked > 0)
            note_rejects(sink, batch);
        if (sink->pair->written && sink->pair->written->fields == back->schema.fields)
            return rows;
    }
    return cast_apply(sink->to_compared, rows, err) ? rows : NULL;
}

static inline void add_row(struct sink *sink, const struct batch *batch, size_t row, const bool *wanted)
{
    struct buf *block = &sink->block;
    size_t start = block->size + sizeof(struct record_head);
    buf_add(block, &(struct record_head){0}, sizeof(struct record_head));
    size_t key_size = record_add(&sink->maker, &sink->pair->layout, batch, row, block);
    if (block->failed)
        return;
    struct bytes record = {block->data + start, block->size - start};
    uint64_t seed = sink->maker.seed, hash = record_hash(record, seed);
    struct bytes key =
        key_size > 0 ? (struct bytes){record.data, key_size} : (struct bytes){(const char *)&hash, sizeof hash};
    struct record_head head = {(uint32_t)record.size, (uint16_t)(record_hash(key, seed) >> (64 - BUCKET_BITS))};
    sink->sums[head.bucket] += hash;
    memcpy(block->data + start - sizeof head, &head, sizeof head);
    if (wanted && !wanted[head.bucket])
        block->size = start - sizeof head;
}

/* The casts change a batch in place, but leave the bytes that its cells point to. NULL when memory runs out. */
static const struct column *copy_columns(const struct batch *batch, struct arena *arena)
{
    struct column *columns = ARENA_NEW(arena, struct column, batch->schema->count);
    for (size_t i = 0; columns && i < batch->schema->count; i++) {
        columns[i] = (struct column){ARENA_NEW(arena, uint8_t, batch->rows), ARENA_NEW(arena, union cell, batch->rows)};
        if (!columns[i].types || !columns[i].cells)
            return NULL;
        memcpy(columns[i].types, batch->columns[i].types, batch->rows);
        memcpy(columns[i].cells, batch->columns[i].cells, batch->rows * sizeof(union cell));
    }
    return columns;
}

/* Gives the watcher the rows that it wants. A target that can be repaired keeps the rows in their batch. */
static bool show_rows(struct sink *sink, struct batch *batch, struct err *err)
{
    const struct row_watcher *watcher = sink->pass->options->watcher;
    AUTO_ARENA arena = {0};
    AUTO_BUF values = {0};
    size_t width = batch->schema->count;
    const struct column *given = copy_columns(batch, &arena);
    if (!given)
        return err_no_memory(err);
    if (!as_compared(sink, batch, err))
        return false;
    for (size_t row = 0; row < batch->rows; row++) {
        if (batch->fates[row] != ROW_KEPT)
            continue;
        sink->block.size = values.size = 0;
        size_t key_size = record_add(&sink->maker, &sink->pair->layout, batch, row, &sink->block);
        if (!buf_ok(&sink->block, err))
            return false;
        struct bytes record = buf_bytes(&sink->block), key = {record.data, key_size > 0 ? key_size : record.size};
        if (!watcher->wants_row(watcher->context, sink->pair->comparison, key))
            continue;
        for (size_t i = 0; i < width; i++)
            packed_add(&values, (enum type)given[i].types[row], &given[i].cells[row]);
        struct watched_row watched = {sink->side, sink->pair, key, record, buf_bytes(&values)};
        if (!buf_ok(&values, err) || !watcher->take_row(watcher->context, &watched, err))
            return false;
    }
    return true;
}

bool sink_write(void *task, struct batch *batch, struct err *err)
{
    struct sink *sink = task;
    if (sink->pass->watched)
        return show_rows(sink, batch, err);
    struct comparison *comparison = sink->pair->comparison;
    adjustments_set_thread_pair(sink->pair);
    struct batch *rows = as_compared(sink, batch, err);
    adjustments_set_thread_pair(NULL);
    if (!rows)
        return false;
    sink->block.size = 0;
    buf_add(&sink->block, &(struct block_head){0}, sizeof(struct block_head));
    for (size_t row = 0; row < rows->rows; row++)
        if (rows->fates[row] == ROW_KEPT)
            add_row(sink, rows, row, comparison->wanted);
    if (!buf_ok(&sink->block, err))
        return false;
    comparisons_count_rows(sink->pass->comparisons, comparison, sink->side, rows->rows - rows->marked);
    return record_spool_add(sink->pass->spool, &comparison->records, sink->side, &sink->block, err);
}

bool sink_commit(void *task, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)progress, (void)err;
    struct sink *sink = task;
    struct comparison *comparison = sink->pair->comparison;
    *durability = COMMIT_DURABLE;
    comparisons_add_sums(sink->pass->comparisons, comparison, sink->side, sink->sums);
    comparisons_count_rejects(sink->pass->comparisons, comparison, sink->side, sink->rejected);
    return true;
}
