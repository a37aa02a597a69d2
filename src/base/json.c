#include "rowferry/json.h"

#include "base/bytes.h"
#include "base/number.h"

struct json *json_get(const struct json *object, const char *key)
{
    if (!object || object->kind != JSON_OBJECT)
        return NULL;
    struct bytes wanted = bytes_of(key);
    for (size_t i = 0; i < object->count; i++)
        if (bytes_equal(object->items[i].key, wanted))
            return object->items[i].kind == JSON_NULL ? NULL : &object->items[i];
    return NULL;
}

const char *json_get_string(const struct json *object, const char *key)
{
    const struct json *member = json_get(object, key);
    return member && member->kind == JSON_STRING ? member->text.data : NULL;
}

int64_t json_get_int(const struct json *object, const char *key, int64_t fallback)
{
    const struct json *member = json_get(object, key);
    int64_t value;
    return member && int_parse(member->text, &value) ? value : fallback;
}

bool json_get_bool(const struct json *object, const char *key)
{
    const struct json *member = json_get(object, key);
    return member && bytes_is_any_case(member->text, "true");
}
