#include "tools/verify/canonical_json.h"

#include <stdlib.h>

#include "base/json/write.h"
#include "base/number/decimal.h"

enum { LONGEST_PLAIN_EXPONENT = 1000 };

static int compare_keys(const void *left, const void *right)
{
    struct bytes a = ((const struct json *)left)->key, b = ((const struct json *)right)->key;
    int order = memcmp(a.data, b.data, MIN_OF(a.size, b.size));
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

/* This runs for each value of a JSON column, so it writes straight to the buf. The parser limits the depth. */
static void write_value(struct buf *out, struct json *value) /* NOLINT(misc-no-recursion) */
{
    struct decimal decimal;
    bool object = value->kind == JSON_OBJECT;
    if (value->kind == JSON_NUMBER && decimal_parse(value->text, &decimal) &&
        abs(decimal.exponent) <= LONGEST_PLAIN_EXPONENT) {
        (void)decimal_write(out, &decimal, decimal_needed_scale(&decimal));
        return;
    }
    if (!object && value->kind != JSON_ARRAY) {
        json_write(out, value, 0);
        return;
    }
    if (object && value->count > 1)
        qsort(value->items, value->count, sizeof *value->items, compare_keys);
    buf_add_char(out, object ? '{' : '[');
    for (size_t i = 0; i < value->count; i++) {
        buf_add(out, ",", i > 0);
        if (object) {
            json_write_string(out, value->items[i].key);
            buf_add_char(out, ':');
        }
        write_value(out, &value->items[i]);
    }
    buf_add_char(out, object ? '}' : ']');
}

bool json_write_canonical(struct buf *out, struct bytes text, struct arena *arena)
{
    struct err why;
    struct json *root = json_parse(arena, text, JSON_STRICT, &why);
    if (root)
        write_value(out, root);
    else
        out->failed |= why.kind != ERR_CONFIG;
    return root != NULL;
}
