#include "rowferry/json.h"

#include "base/bytes.h"
#include "base/number/number.h"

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

bool json_set(struct json *object, const char *key, const struct json *value, struct arena *arena)
{
    if (!object || object->kind != JSON_OBJECT || !value)
        return false;
    struct json member = *value;
    size_t place = 0;
    while (place < object->count && !bytes_is(object->items[place].key, key))
        place++;
    struct json *items = ARENA_NEW(arena, struct json, object->count + 1);
    member.key = (struct bytes){arena_string(arena, key), strlen(key)};
    member.text.data = arena_copy(arena, member.text.data ? member.text.data : "", member.text.size);
    if (!items || !member.key.data || !member.text.data)
        return false;
    for (size_t i = 0; i < object->count; i++)
        items[i] = object->items[i];
    items[place] = member;
    object->items = items;
    object->count += place == object->count;
    return true;
}

bool json_set_string(struct json *object, const char *key, const char *text, struct arena *arena)
{
    return text && json_set(object, key, &(struct json){.kind = JSON_STRING, .text = bytes_of(text)}, arena);
}
