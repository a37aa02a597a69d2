#include "rowferry/draft.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"

struct json *draft_put(struct draft *draft, struct json *parent, const char *key, struct json value)
{
    size_t index = key ? 0 : parent->count;
    while (index < parent->count && !bytes_is(parent->items[index].key, key))
        index++;
    struct json *items = parent->items;
    if (index == parent->count)
        items = arena_grow(draft->arena, items, index, sizeof *items);
    draft->failed |= !items;
    if (draft->failed || !items) {
        draft->spare = (struct json){0};
        return &draft->spare;
    }
    parent->items = items;
    parent->count = MAX_OF(parent->count, index + 1);
    items[index] = value;
    items[index].key = bytes_of(key ? key : "");
    return &items[index];
}

struct json *draft_object(struct draft *draft, struct json *parent, const char *key)
{
    return draft_put(draft, parent, key, (struct json){.kind = JSON_OBJECT, .text = bytes_of("")});
}

struct json *draft_list(struct draft *draft, struct json *parent, const char *key)
{
    return draft_put(draft, parent, key, (struct json){.kind = JSON_ARRAY, .text = bytes_of("")});
}

void draft_text(struct draft *draft, struct json *parent, const char *key, const char *text)
{
    if (text)
        draft_put(draft, parent, key, (struct json){.kind = JSON_STRING, .text = bytes_of(text)});
}

void draft_number(struct draft *draft, struct json *parent, const char *key, int64_t number)
{
    const char *text = draft_printf(draft, "%" PRId64, number);
    draft_put(draft, parent, key, (struct json){.kind = JSON_NUMBER, .text = bytes_of(text)});
}

void draft_true(struct draft *draft, struct json *parent, const char *key)
{
    draft_put(draft, parent, key, (struct json){.kind = JSON_BOOL, .text = bytes_of("true")});
}

void draft_merge(struct draft *draft, struct json *parent, const struct json *from)
{
    for (size_t i = 0; i < from->count; i++)
        draft_put(draft, parent, from->items[i].key.data, from->items[i]);
}

const char *draft_keep(struct draft *draft, struct bytes text)
{
    const char *kept = arena_copy(draft->arena, text.data, text.size);
    draft->failed |= !kept;
    return kept ? kept : "";
}

const char *draft_printf(struct draft *draft, const char *fmt, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, fmt);
    int size = vasprintf(&text, fmt, arguments);
    va_end(arguments);
    draft->failed |= size < 0;
    if (size < 0)
        return "";
    const char *kept = draft_keep(draft, bytes_of(text));
    free(text);
    return kept;
}
