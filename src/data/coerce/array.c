/* A JSON array, as nested values are read from files, into PostgreSQL's text of an array. */
#include "base/json/write.h"
#include "data/coerce/coerce.h"

static void add_element(struct buf *out, struct bytes text)
{
    buf_add_char(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        buf_add(out, "\\", text.data[i] == '"' || text.data[i] == '\\');
        buf_add_char(out, text.data[i]);
    }
    buf_add_char(out, '"');
}

/* In an array of JSON, each item stays JSON. In any other, an inner array is one more dimension. */
static void add_array(struct buf *out, const struct json *array, bool of_json)
{
    buf_add_char(out, '{');
    for (const struct json *item = array->items; item && item < array->items + array->count; item++) {
        buf_add(out, ",", item > array->items);
        if (item->kind == JSON_NULL) {
            buf_add_text(out, "NULL");
        } else if (item->kind == JSON_ARRAY && !of_json) {
            add_array(out, item, false);
        } else if (item->kind == JSON_OBJECT || of_json) {
            AUTO_BUF text = {0};
            json_write(&text, item, 0);
            out->failed |= text.failed;
            add_element(out, buf_bytes(&text));
        } else {
            add_element(out, item->text);
        }
    }
    buf_add_char(out, '}');
}

bool coerce_array(struct coercion *coercion, struct value *value)
{
    const char *declared = coercion->to->declared;
    AUTO_ARENA arena = {0};
    struct err ignored;
    const struct json *array = json_parse(&arena, value->as.bytes, JSON_STRICT, &ignored);
    if (!array || array->kind != JSON_ARRAY)
        return true;
    /* Files spell bytes in Base64, which the server would take for the bytes themselves. */
    if (starts_with(declared, "bytea"))
        return coerce_refuse(coercion, *value, "has no certain meaning as");
    add_array(&coercion->scratch, array, starts_with(declared, "json"));
    return coerce_keep_scratch(coercion, TYPE_NAMED, value);
}
