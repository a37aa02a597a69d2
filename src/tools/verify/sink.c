/* Turns batches into records, sums their hashes, and keeps them in case a sum is not zero. */
#include <stdlib.h>

#include "base/scratch.h"
#include "data/coerce/cast.h"
#include "tools/verify/parts.h"

/* The scratch file is a run of blocks, each with the records of one batch. */
struct block_head {
    uint64_t previous; /* The offset, plus one, of the same comparison's block before it; 0 if there is none. */
    uint32_t size, side;
};

struct __attribute__((packed)) record_head {
    uint32_t size;
    uint16_t bucket;
};

enum { ANY_DATE = FIELD_ZERO_DATE | FIELD_ZERO_IN_DATE | FIELD_INVALID_DATE };

struct sink {
    struct verifier *verifier;
    const struct feed *feed;
    enum side side;
    struct cast *to_written, *to_compared;
    struct schema unchanging, compared;
    struct batch spare;
    struct record_maker maker;
    struct buf block;
    uint64_t rejected;
    uint64_t sums[BUCKETS];
};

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
    free(sink->unchanging.fields);
    free(sink->compared.fields);
    batch_free(&sink->spare);
    record_maker_free(&sink->maker);
    buf_free(&sink->block);
    free(sink);
}

/* A value that does not fit is compared as it is, so that its row shows by its key. */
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

/* What is stored must not be rounded into agreement. */
static bool plan_comparing(struct sink *sink, const struct host *host, struct err *err)
{
    if (!admit_any_date(&sink->compared, &sink->feed->back.schema, err))
        return false;
    sink->to_compared = new_cast(&sink->compared, &sink->compared, (struct fit_rules){.exact = true}, host, err);
    return sink->to_compared != NULL;
}

/* Without `rounded`, a value that the job would change stays as it is, and so differs from what the job stored. */
static bool plan_writing(struct sink *sink, const struct host *host, struct err *err)
{
    const struct feed *feed = sink->feed;
    const struct schema *written = feed->written;
    struct fit_rules rules = feed->fit;
    rules.exact = false;
    if (!sink->verifier->options.rounded) {
        if (!admit_any_date(&sink->unchanging, written ? written : feed->from, err))
            return false;
        for (size_t i = 0; !written && i < sink->unchanging.count; i++)
            sink->unchanging.fields[i] = (struct field){feed->from->fields[i].name, .flags = ANY_DATE};
        written = &sink->unchanging;
        rules = (struct fit_rules){.exact = true};
    }
    sink->to_written = new_cast(feed->from, written, rules, host, err);
    return sink->to_written != NULL;
}

void *sink_open(struct verifier *verifier, const struct feed *feed, enum side side, const struct host *host,
                struct err *err)
{
    struct sink *sink = calloc(1, sizeof *sink);
    if (!sink) {
        (void)err_no_memory(err);
        return NULL;
    }
    *sink = (struct sink){verifier, feed, side, .maker.seed = verifier->seed};
    if ((side == TARGET || plan_writing(sink, host, err)) && plan_comparing(sink, host, err))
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
        verify_note_reject(sink->verifier, SOURCE, buf_text(&summary));
        sink->rejected++;
        batch->fates[row] = ROW_FILTERED; /* So that the engine does not count it again. */
    }
}

/* The batch as the target would give it back. */
static struct batch *as_compared(struct sink *sink, struct batch *batch, struct err *err)
{
    const struct read_back *back = &sink->feed->back;
    struct batch *rows = batch;
    if (sink->side == SOURCE) {
        if (!cast_apply(sink->to_written, batch, err) ||
            (back->round_trip && !(rows = back->round_trip(back, batch, &sink->spare, err))))
            return NULL;
        if (batch->marked > 0)
            note_rejects(sink, batch);
        if (sink->feed->written && sink->feed->written->fields == back->schema.fields)
            return rows;
    }
    return cast_apply(sink->to_compared, rows, err) ? rows : NULL;
}

static inline void add_row(struct sink *sink, const struct batch *batch, size_t row, const bool *wanted)
{
    struct buf *block = &sink->block;
    size_t start = block->size + sizeof(struct record_head);
    buf_add(block, &(struct record_head){0}, sizeof(struct record_head));
    size_t key_size = record_add(&sink->maker, &sink->feed->layout, batch, row, block);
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

/* Where there is no room, a first reading goes on without its records. */
static bool keep_block(struct sink *sink, uint64_t rows, struct err *err)
{
    struct verifier *verifier = sink->verifier;
    struct comparison *comparison = sink->feed->comparison;
    struct block_head head = {.size = (uint32_t)(sink->block.size - sizeof head), .side = sink->side};
    pthread_mutex_lock(&verifier->lock);
    bool required = verifier->second_reading || verifier->once_only;
    uint64_t offset = verifier->scratch_size;
    bool kept = head.size > 0 && !comparison->incomplete &&
                (required || offset + sink->block.size <= verifier->options.temp_bytes);
    bool opened = !kept || verifier->scratch >= 0 || (verifier->scratch = scratch_open(err)) >= 0;
    comparison->result.rows[sink->side] += rows;
    verifier->rows[sink->side] += rows;
    comparison->incomplete |= head.size > 0 && !kept;
    if (kept) {
        head.previous = comparison->last_block;
        comparison->last_block = offset + 1;
        verifier->scratch_size += sink->block.size;
    }
    int file = verifier->scratch;
    pthread_mutex_unlock(&verifier->lock);
    memcpy(sink->block.data, &head, sizeof head);
    if (!kept || (opened && scratch_write(file, offset, buf_bytes(&sink->block), err)))
        return true;
    pthread_mutex_lock(&verifier->lock);
    comparison->incomplete = true;
    pthread_mutex_unlock(&verifier->lock);
    return !required;
}

bool sink_write(void *task, struct batch *batch, struct err *err)
{
    struct sink *sink = task;
    const struct comparison *comparison = sink->feed->comparison;
    verify_count_changes_for(sink->feed);
    struct batch *rows = as_compared(sink, batch, err);
    verify_count_changes_for(NULL);
    if (!rows)
        return false;
    sink->block.size = 0;
    buf_add(&sink->block, &(struct block_head){0}, sizeof(struct block_head));
    for (size_t row = 0; row < rows->rows; row++)
        if (rows->fates[row] == ROW_KEPT)
            add_row(sink, rows, row, comparison->wanted);
    return buf_ok(&sink->block, err) && keep_block(sink, rows->rows - rows->marked, err);
}

bool sink_commit(void *task, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)progress, (void)err;
    struct sink *sink = task;
    struct comparison *comparison = sink->feed->comparison;
    *durability = COMMIT_DURABLE;
    pthread_mutex_lock(&sink->verifier->lock);
    for (size_t i = 0; i < BUCKETS; i++)
        comparison->sums[i] += sink->side == SOURCE ? sink->sums[i] : -sink->sums[i];
    comparison->result.rejected[sink->side] += sink->rejected;
    pthread_mutex_unlock(&sink->verifier->lock);
    return true;
}

bool sink_each_suspect(struct verifier *verifier, const struct comparison *comparison, record_visitor *visit,
                       void *context, struct err *err)
{
    AUTO_BUF block = {0};
    struct block_head head;
    for (uint64_t link = comparison->last_block; link > 0; link = head.previous) {
        if (!scratch_read(verifier->scratch, link - 1, &head, sizeof head, err))
            return false;
        const char *at = buf_reserve(&block, head.size);
        if (!at)
            return err_no_memory(err);
        if (!scratch_read(verifier->scratch, link - 1 + sizeof head, block.data, head.size, err))
            return false;
        for (struct record_head record; at < block.data + head.size; at += record.size) {
            memcpy(&record, at, sizeof record);
            at += sizeof record;
            if (comparison->sums[record.bucket] != 0 &&
                !visit(context, (enum side)head.side, (struct bytes){at, record.size}, err))
                return false;
        }
    }
    return true;
}
