#include "tools/repair/writes.h"

#include <stdlib.h>

#include "data/sorter.h"
#include "tools/repair/feeds.h"

enum { SORT_BYTES = 8 << 20 };

struct writes {
    const struct repair_tables *tables;
    struct sorter *sorter;
    struct sort_buffer *buffer;
    size_t width;     /* The buckets of each step. */
    uint64_t *counts; /* By bucket. */
};

struct writes *writes_new(const struct repair_tables *tables, struct err *err)
{
    struct writes *writes = malloc(sizeof *writes);
    if (!writes) {
        err_no_memory(err);
        return NULL;
    }
    *writes = (struct writes){tables, .width = MAX_OF(tables->source_count, tables->count)};
    writes->counts = calloc(STEPS * writes->width + 1, sizeof *writes->counts);
    if (writes->counts || err_no_memory(err))
        writes->sorter = sorter_new(SORT_BYTES, err);
    writes->buffer = writes->sorter ? sorter_take_buffer(writes->sorter, err) : NULL;
    if (writes->buffer)
        return writes;
    writes_free(writes);
    return NULL;
}

void writes_free(struct writes *writes)
{
    if (!writes)
        return;
    sorter_return_buffer(writes->buffer);
    sorter_free(writes->sorter);
    free(writes->counts);
    free(writes);
}

bool writes_add(struct writes *writes, enum write_step step, size_t table, struct bytes key, struct bytes values,
                struct err *err)
{
    size_t bucket = step * writes->width + table;
    return sorter_add(writes->buffer, bucket, (struct sort_record){key, values, writes->counts[bucket]++}, err);
}

/* Lists the buckets that hold rows for the entry's writer, in `feed`, which has room for a whole step. */
static void list_buckets(const struct writes *writes, enum write_step step, size_t entry, struct repair_feed *feed)
{
    const struct repair_entry *own = &writes->tables->entries[entry];
    size_t first = step == STEP_DELETE ? 0 : own->first_source;
    size_t count = step == STEP_DELETE ? writes->tables->count : own->source.table_count;
    feed->part_count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t bucket = step * writes->width + first + i;
        if (writes->counts[bucket] > 0 && (step != STEP_DELETE || writes->tables->items[i].entry == entry))
            feed->parts[feed->part_count++] = (struct repair_part){i, bucket, writes->counts[bucket]};
    }
}

static bool run_entry(struct verifier *verifier, const struct job *job, size_t entry,
                      const struct reader_plugin *reader, const struct repair_feed *feed, struct err *err)
{
    const struct job_entry *own = &job->entries[entry];
    struct job_entry fed = {.reader = {&reader->plugin, feed, own->reader.parameters, .path = own->reader.path},
                            .writer = own->writer};
    struct job writing = *job;
    writing.entries = &fed;
    writing.entry_count = 1;
    return verifier_run_repair(verifier, &writing, err);
}

bool writes_apply(struct writes *writes, struct verifier *verifier, const struct job *job, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct repair_feed feed = {writes->tables, writes->sorter,
                               .parts = ARENA_NEW(&arena, struct repair_part, writes->width)};
    if (!feed.parts)
        return err_no_memory(err);
    sorter_return_buffer(writes->buffer);
    writes->buffer = NULL;
    sorter_seal(writes->sorter);
    for (enum write_step step = STEP_UPSERT; step < STEPS; step++) {
        for (size_t entry = 0; entry < job->entry_count; entry++) {
            const struct reader_plugin *reader = step == STEP_DELETE ? &repair_delete_reader : &repair_row_reader;
            feed.source = &writes->tables->entries[entry].source;
            list_buckets(writes, step, entry, &feed);
            if (feed.part_count > 0 && !run_entry(verifier, job, entry, reader, &feed, err))
                return false;
        }
    }
    return true;
}
