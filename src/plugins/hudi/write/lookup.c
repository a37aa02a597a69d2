#include "plugins/hudi/write/lookup.h"

#include "base/parallel.h"
#include "data/packed_row.h"
#include "plugins/hudi/table/scan.h"

/* Read-only while the workers run. */
struct lookup {
    const struct binding *binding;
    struct write_buffer *buffer;
    struct target_group **groups;
    size_t count;
    bool *wanted; /* The columns to read; NULL for all. */
};

/* One worker's search of one file group. */
struct search {
    const struct write_buffer *buffer;
    const struct target_partition *scope; /* See event_begin. */
    struct target_group *target;
    struct sort_buffer *sort_buffer;
    struct buf scratch;
};

/* A truncate concerns every stored row. */
static bool may_hold_keys(const void *context, const struct table_file *file)
{
    const struct write_buffer *buffer = context;
    return buffer->truncates.count > 0 || incoming_keys_may_be_in(buffer->keys, file);
}

static bool take_stored(void *context, struct batch *batch, struct err *err)
{
    struct search *search = context;
    const struct column *keys = &batch->columns[META_KEY];
    for (size_t row = 0; row < batch->rows; row++) {
        if (keys->types[row] != TYPE_TEXT)
            return err_set(err, ERR_FATAL, "%s: a row has no _hoodie_record_key", batch->origin);
        struct bytes key = keys->cells[row].bytes;
        if (search->buffer->truncates.count == 0 && !incoming_keys_may_have(search->buffer->keys, key))
            continue;
        struct event event = {search->target, batch->fates[row] == ROW_KEPT ? EVENT_STORED : EVENT_STORED_DELETED};
        packed_add_batch_row(
            event_begin(search->sort_buffer, &search->scratch, search->scope, key, ORDER_OF_STORED, event), batch, row);
        if (!sorter_end_record(search->sort_buffer, err))
            return false;
    }
    return true;
}

static bool search_group(void *context, size_t index, struct err *err)
{
    const struct lookup *lookup = context;
    struct target_group *target = lookup->groups[index];
    struct search search = {lookup->buffer, lookup->binding->global ? NULL : target->partition, target,
                            .sort_buffer = sorter_take_buffer(lookup->buffer->events, err)};
    const struct file_group *group = target->group;
    struct scan_request request = {group->base,
                                   group->logs,
                                   lookup->wanted,
                                   .with_deleted = true,
                                   .needs_base = may_hold_keys,
                                   .context = lookup->buffer};
    bool ok = search.sort_buffer && scan_all(lookup->binding->table, &request, take_stored, &search, err);
    sorter_return_buffer(search.sort_buffer);
    buf_free(&search.scratch);
    return ok;
}

bool lookup_stored_rows(const struct binding *binding, struct write_buffer *buffer, size_t threads, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct lookup lookup = {binding, .buffer = buffer};
    if (binding->global && !partitions_add_stored(&buffer->partitions, binding->table, err))
        return false;
    if (!partitions_list(&buffer->partitions, binding->table, threads, err))
        return false;
    if (!buffer->needs_whole_rows) {
        if (!(lookup.wanted = ARENA_NEW(&arena, bool, binding->table->columns.schema.count)))
            return err_no_memory(err);
        lookup.wanted[META_KEY] = true;
        if (binding->precombine != ABSENT_COLUMN && (binding->ordered || binding->table->config.merge_on_read))
            lookup.wanted[binding->precombine] = true;
    }
    for (size_t p = 0; p < partitions_count(&buffer->partitions); p++) {
        struct target_partition *partition = partitions_at(&buffer->partitions, p);
        for (size_t i = 0; i < partition->group_count; i++) {
            if (!(lookup.groups = arena_grow(&arena, lookup.groups, lookup.count, sizeof(void *))))
                return err_no_memory(err);
            lookup.groups[lookup.count++] = &partition->groups[i];
        }
    }
    return parallel_run((struct parallel_work){lookup.count, threads, search_group, .context = &lookup}, err);
}
