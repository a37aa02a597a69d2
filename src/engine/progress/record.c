#include "engine/progress/record.h"

#include "base/json/write.h"

bool split_record_read(const char *text, struct split_record *record, struct arena *arena, struct err *err)
{
    *record = (struct split_record){0};
    if (!text)
        return true;
    const struct json *parsed = json_parse(arena, bytes_of(text), JSON_STRICT, err);
    if (!parsed || json_get_int(parsed, "read", -1) < 0)
        return err_set(err, ERR_CONFIG,
                       "the record of a split is damaged; `rowferry state reset --unfinished` forgets the run");
    *record = (struct split_record){
        .read = (uint64_t)json_get_int(parsed, "read", 0),
        .filtered = (uint64_t)json_get_int(parsed, "filtered", 0),
        .rejected = (uint64_t)json_get_int(parsed, "rejected", 0),
        .finished = json_get_bool(parsed, "finished"),
    };
    const struct json *position = json_get(parsed, "position");
    if (!position)
        return true;
    record->position = json_keep(position, arena, err);
    return record->position != NULL;
}

void split_record_write(struct buf *out, const struct split_record *record)
{
    struct json_writer json = json_compact(out);
    json_begin_object(&json, NULL);
    json_put_uint(&json, "read", record->read);
    json_put_uint(&json, "filtered", record->filtered);
    json_put_uint(&json, "rejected", record->rejected);
    json_put_bool(&json, "finished", record->finished);
    json_put_raw(&json, "position", record->position);
    json_end_object(&json);
}
