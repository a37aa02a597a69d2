#include "base/unique_id.h"
#include "format/avro/avro.h"
#include "storage/store.h"

#define MAGIC "Obj\1"

enum { SYNC_SIZE = 16 };

const struct json *avro_file_read(struct bytes file, struct arena *arena, struct err *err)
{
    struct wire in = wire_of(file);
    struct bytes schema = bytes_of("");
    bool readable = bytes_is(wire_take(&in, strlen(MAGIC)), MAGIC);
    for (uint64_t left = 0; !in.failed && (left > 0 || (left = avro_take_count(&in)) > 0); left--) {
        struct bytes key = avro_take_bytes(&in), value = avro_take_bytes(&in);
        schema = bytes_is(key, "avro.schema") ? value : schema;
        readable &= !bytes_is(key, "avro.codec") || bytes_is(value, "null");
    }
    struct bytes sync = wire_take(&in, SYNC_SIZE);
    readable &= avro_take_long(&in) > 0;
    struct wire block = wire_of(avro_take_bytes(&in));
    if (!readable || !bytes_equal(sync, wire_take(&in, SYNC_SIZE)) || in.failed) {
        err_record(err, ERR_FATAL, "it is not a whole Avro file with a record and no codec");
        return NULL;
    }
    AUTO_BUF text = {0};
    const struct avro_type *type = avro_parse_schema(schema, arena, err);
    if (!type || !avro_read_json(&block, type, &text, err))
        return NULL;
    return json_parse(arena, buf_bytes(&text), JSON_STRICT, err);
}

bool avro_file_write(struct buf *out, const char *schema, const struct json *record, struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF block = {0};
    char sync[UNIQUE_ID_SIZE];
    const struct avro_type *type = avro_parse_schema(bytes_of(schema), &arena, err);
    if (!type || !avro_write_json(&block, type, record, err) || !buf_ok(&block, err))
        return false;
    unique_id(sync);
    buf_add_text(out, MAGIC);
    avro_put_long(out, 1);
    avro_put_bytes(out, bytes_of("avro.schema"));
    avro_put_bytes(out, bytes_of(schema));
    avro_put_long(out, 0);
    buf_add(out, sync, SYNC_SIZE);
    avro_put_long(out, 1);
    avro_put_bytes(out, buf_bytes(&block));
    buf_add(out, sync, SYNC_SIZE);
    return buf_ok(out, err);
}
