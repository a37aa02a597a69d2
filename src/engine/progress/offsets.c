#include "engine/progress/offsets.h"

const char *offsets_job_name(const struct transfer *transfer)
{
    const char *name = transfer->run->job->name;
    if (!name && transfer->reader->default_name)
        name = transfer->reader->default_name(transfer->reader_job);
    return is_blank(name) ? NULL : name;
}

bool offsets_are_wanted(const struct transfer *transfer)
{
    return transfer->reader->start_at &&
           (transfer->run->job->settings.state.url || (transfer->reader->default_name && offsets_job_name(transfer)));
}

static void put_members(struct json_writer *json, const struct json *object)
{
    for (size_t i = 0; object && object->kind == JSON_OBJECT && i < object->count; i++)
        json_put_tree(json, object->items[i].key.data, &object->items[i]);
}

static bool set_next_cursors(struct saved *saved, struct err *err)
{
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_array(&json, NULL);
    json_begin_object(&json, NULL);
    json_put_tree(&json, "offsets", saved->offsets);
    json_end_object(&json);
    json_end_array(&json);
    saved->next_cursors = buf_keep(&text, &saved->transfer->arena, err);
    return saved->next_cursors != NULL;
}

/* Writes all members into one object and parses that, since the parser keeps a repeated key's last value. `positions`
 * may hold NULL. */
static bool merge(struct saved *saved, const struct json *earlier, const char *const *positions, size_t count,
                  struct err *err)
{
    AUTO_ARENA scratch = {0};
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    put_members(&json, earlier);
    for (size_t i = 0; i < count; i++) {
        if (!positions[i])
            continue;
        const struct json *position = json_parse(&scratch, bytes_of(positions[i]), JSON_STRICT, err);
        if (!position)
            return false;
        put_members(&json, position);
    }
    json_end_object(&json);
    if (!buf_ok(&text, err))
        return false;
    saved->offsets = json_parse(&saved->transfer->arena, buf_bytes(&text), JSON_STRICT, err);
    if (!saved->offsets)
        return false;
    return set_next_cursors(saved, err);
}

bool offsets_load(struct saved *saved, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    if (!transfer->reader->start_at)
        return true;
    const struct saved_state *stored = &saved->store->saved;
    const struct json *cursors = json_get(saved->document, "cursors");
    const char **positions = ARENA_NEW(&transfer->arena, const char *, stored->record_count);
    if (!positions)
        return err_no_memory(err);
    for (size_t i = 0; i < stored->record_count; i++) {
        struct split_record record;
        if (!split_record_read(stored->records[i], &record, &transfer->arena, err))
            return false;
        positions[i] = record.position;
    }
    return merge(saved, cursors && cursors->count > 0 ? json_get(cursors->items, "offsets") : NULL, positions,
                 stored->record_count, err);
}

bool offsets_begin(struct saved *saved, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    const char *starts = NULL;
    if (!saved->offsets || !transfer->reader->chosen_starts)
        return true;
    if (!transfer->reader->chosen_starts(transfer->reader_job, &starts, err))
        return false;
    return merge(saved, saved->offsets, &starts, 1, err);
}

bool offsets_advance(struct saved *saved, const char *const *positions, struct err *err)
{
    if (!saved->offsets)
        return true;
    return merge(saved, saved->offsets, positions, saved->transfer->splits.count, err);
}

void offsets_show(const struct json *offsets, struct json_writer *json)
{
    json_begin_object(json, "offsets");
    for (size_t i = 0; i < offsets->count; i++)
        if (offsets->items[i].kind == JSON_NUMBER)
            json_put_tree(json, offsets->items[i].key.data, &offsets->items[i]);
    json_end_object(json);
}
