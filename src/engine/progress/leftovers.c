#include "engine/progress/leftovers.h"

#include "base/json/write.h"
#include "engine/core/pipeline.h"

/* Where a run replaces what the target holds, a failed table's rows do not outlast it. */
bool leftovers_are_possible(const struct saved *saved)
{
    const struct transfer *transfer = saved->transfer;
    const struct job_settings *settings = &transfer->run->job->settings;
    return saved->resumable && settings->incremental && transfer->target.transactions &&
           !transfer->target.destructive && !settings->staging;
}

static bool restore_split(struct saved *saved, size_t table, const struct json *item, struct split *split,
                          struct split_record *record, struct err *err)
{
    struct arena *arena = &saved->transfer->arena;
    if (!json_get(item, "split") || !json_get(item, "record"))
        return err_set(err, ERR_CONFIG, "the progress of %s is damaged; `rowferry state reset` forgets it",
                       saved->name);
    *split = (struct split){table, json_keep(json_get(item, "split"), arena, err),
                            (uint64_t)json_get_int(item, "size", 0), (uint64_t)json_get_int(item, "rows", 0)};
    const char *text = json_keep(json_get(item, "record"), arena, err);
    return split->json && text && split_record_read(text, record, arena, err);
}

static size_t count_splits(const struct json *leftover)
{
    const struct json *list = json_get(leftover, "splits");
    return list ? list->count : 0;
}

bool leftovers_add_splits(struct saved *saved, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    size_t count = transfer->splits.count, total = count;
    for (size_t i = 0; i < transfer->source.table_count; i++)
        total += count_splits(transfer->pipelines[i].leftover);
    saved->records = ARENA_NEW(&transfer->arena, struct split_record, total);
    struct split *items = total > count ? ARENA_NEW(&transfer->arena, struct split, total) : NULL;
    if (!saved->records || (total > count && !items))
        return err_no_memory(err);
    for (size_t i = 0; items && i < count; i++)
        items[i] = transfer->splits.items[i];
    for (size_t i = 0; i < transfer->source.table_count; i++) {
        const struct json *leftover = transfer->pipelines[i].leftover;
        transfer->pipelines[i].leftover = NULL;
        saved->took_leftovers |= leftover != NULL;
        for (size_t k = 0; items && k < count_splits(leftover); k++, count++)
            if (!restore_split(saved, i, &json_get(leftover, "splits")->items[k], &items[count], &saved->records[count],
                               err))
                return false;
    }
    if (items)
        transfer->splits = (struct splits){items, total};
    return true;
}

struct gathering {
    struct buf splits; /* The table's unfinished ones so far, each with a comma before it. */
    bool begun, has_rows;
};

static bool gather_split(struct saved *saved, size_t index, struct gathering *table, struct err *err)
{
    const struct saved_state *stored = &saved->store->saved;
    const struct split *split = &saved->transfer->splits.items[index];
    struct split_record record = saved->records[index];
    if (index < stored->record_count && stored->records[index] &&
        !split_record_read(stored->records[index], &record, &saved->transfer->arena, err))
        return false;
    table->begun |= record.finished || record.read > 0;
    table->has_rows |= record.read > record.filtered + record.rejected;
    if (record.finished)
        return true;
    buf_add_char(&table->splits, ',');
    struct json_writer json = json_compact(&table->splits);
    json_begin_object(&json, NULL);
    json_put_uint(&json, "size", split->size);
    json_put_uint(&json, "rows", split->rows);
    json_put_raw(&json, "split", split->json);
    split_record_write(json_put_key(&json, "record"), &record);
    json_end_object(&json);
    return buf_ok(&table->splits, err);
}

static const char *write_leftover(struct gathering *table, const struct json *cursor, struct arena *arena,
                                  struct err *err)
{
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    json_put_tree(&json, "cursor", cursor);
    buf_printf(json_put_key(&json, "splits"), "[%s]", buf_text(&table->splits) + (table->splits.size > 0));
    json_end_object(&json);
    return buf_keep(&text, arena, err);
}

const struct leftover *leftovers_collect(struct saved *saved, const struct json *cursors, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    size_t count = MIN_OF(transfer->source.table_count, cursors->count);
    struct leftover *leftovers = ARENA_NEW(&transfer->arena, struct leftover, cursors->count + 1);
    struct gathering *tables = ARENA_NEW(&transfer->arena, struct gathering, transfer->source.table_count + 1);
    if (!leftovers || !tables) {
        err_no_memory(err);
        return NULL;
    }
    if (failures_count(transfer->failures) == 0 || !leftovers_are_possible(saved))
        return leftovers;
    /* Only the store knows whether a commit that failed has taken effect. */
    bool ok = saved->store->calls->load(saved->store, err);
    for (size_t i = 0; ok && i < transfer->splits.count; i++) {
        size_t table = transfer->splits.items[i].table;
        ok = !transfer_failure_of(transfer, table) || gather_split(saved, i, &tables[table], err);
    }
    for (size_t i = 0; i < transfer->source.table_count; i++) {
        if (ok && i < count && tables[i].begun) {
            leftovers[i] = (struct leftover){
                write_leftover(&tables[i], json_get(&cursors->items[i], "cursor"), &transfer->arena, err),
                tables[i].has_rows};
            ok = leftovers[i].text != NULL;
        }
        buf_free(&tables[i].splits);
    }
    return ok ? leftovers : NULL;
}
