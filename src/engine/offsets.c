/* Positions that outlive a run, such as Kafka's offsets. */
#include "base/json/write.h"
#include "engine/run.h"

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

static void add_members(struct buf *out, const struct json *object)
{
    for (size_t i = 0; object && object->kind == JSON_OBJECT && i < object->count; i++) {
        buf_add(out, ",", out->size > 1);
        json_write_string(out, object->items[i].key);
        buf_add_char(out, ':');
        json_write(out, &object->items[i], 0);
    }
}

/* `positions` may have gaps. The parser keeps a repeated key's last value. */
static bool merge(struct transfer *transfer, const struct json *earlier, const char *const *positions, size_t count,
                  struct err *err)
{
    struct saved *saved = &transfer->saved;
    AUTO_ARENA scratch = {0};
    AUTO_BUF text = {0};
    buf_add_char(&text, '{');
    add_members(&text, earlier);
    for (size_t i = 0; i < count; i++) {
        const struct json *position =
            positions[i] ? json_parse(&scratch, bytes_of(positions[i]), JSON_STRICT, err) : NULL;
        if (positions[i] && !position)
            return false;
        add_members(&text, position);
    }
    buf_add_char(&text, '}');
    saved->offsets = buf_ok(&text, err) ? json_parse(&transfer->arena, buf_bytes(&text), JSON_STRICT, err) : NULL;
    if (!saved->offsets)
        return false;
    buf_clear(&text);
    buf_add_text(&text, "[{\"offsets\":");
    json_write(&text, saved->offsets, 0);
    buf_add_text(&text, "}]");
    saved->next_cursors = buf_keep(&text, &transfer->arena, err);
    return saved->next_cursors != NULL;
}

bool offsets_load(struct transfer *transfer, struct err *err)
{
    if (!transfer->reader->start_at)
        return true;
    const struct saved_state *stored = &transfer->saved.store->saved;
    const struct json *cursors = json_get(transfer->saved.document, "cursors");
    const char **positions = ARENA_NEW(&transfer->arena, const char *, stored->record_count);
    if (!positions)
        return err_no_memory(err);
    for (size_t i = 0; i < stored->record_count; i++) {
        struct split_record record = {0};
        if (stored->records[i] && !saved_read_record(stored->records[i], &record, &transfer->arena, err))
            return false;
        positions[i] = record.position;
    }
    return merge(transfer, cursors && cursors->count > 0 ? json_get(cursors->items, "offsets") : NULL, positions,
                 stored->record_count, err);
}

bool offsets_begin(struct transfer *transfer, struct err *err)
{
    const char *starts = NULL;
    return !transfer->saved.offsets || !transfer->reader->chosen_starts ||
           (transfer->reader->chosen_starts(transfer->reader_job, &starts, err) &&
            merge(transfer, transfer->saved.offsets, &starts, 1, err));
}

bool offsets_advance(struct transfer *transfer, struct err *err)
{
    return !transfer->saved.offsets ||
           merge(transfer, transfer->saved.offsets, transfer->last_positions, transfer->splits.count, err);
}

void offsets_show(const struct json *offsets, struct buf *out)
{
    bool first = true;
    buf_add_char(out, '{');
    for (size_t i = 0; i < offsets->count; i++) {
        if (offsets->items[i].kind != JSON_NUMBER)
            continue;
        buf_add(out, ",", !first);
        json_write_string(out, offsets->items[i].key);
        buf_printf(out, ":%s", offsets->items[i].text.data);
        first = false;
    }
    buf_add_char(out, '}');
}
