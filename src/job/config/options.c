#include "job/config/options.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/number/number.h"
#include "base/secret.h"
#include "base/text/nearest.h"

/* One key that is being filled. */
struct slot {
    const struct opt *option;
    const char *path;
    void *member;
    struct arena *arena;
};

static const char *path_of_key(struct arena *arena, const char *path, const char *key)
{
    return arena_printf(arena, "%s%s%.100s", path, *path ? "." : "", key);
}

static bool is_scalar(const struct json *value)
{
    return value->kind == JSON_STRING || value->kind == JSON_NUMBER || value->kind == JSON_BOOL;
}

static bool is_empty(const struct json *value)
{
    if (value->kind == JSON_ARRAY)
        return value->count == 0;
    return value->kind == JSON_STRING && bytes_trim(value->text).size == 0;
}

/* The message does not quote text that stands in place of an object or a list, since it may be a URL with a
 * password. */
static bool refuse_kind(const char *path, const char *expected, const struct json *value, struct err *err)
{
    static const char *const kinds[] = {[JSON_NULL] = "null",   [JSON_BOOL] = "a boolean", [JSON_NUMBER] = "a number",
                                        [JSON_STRING] = "text", [JSON_ARRAY] = "a list",   [JSON_OBJECT] = "an object"};
    return err_set(err, ERR_CONFIG, "%s: expected %s, but found %s", *path ? path : "the job", expected,
                   kinds[value->kind]);
}

static bool refuse_value(const struct slot *slot, const char *expected, const struct json *value, struct err *err)
{
    enum { LONGEST_QUOTED = 60 };
    if (!is_scalar(value) || (slot->option->flags & OPT_SECRET) || value->text.size > LONGEST_QUOTED)
        return refuse_kind(slot->path, expected, value, err);
    return err_set(err, ERR_CONFIG, "%s: expected %s, but found \"%s\"", slot->path, expected, value->text.data);
}

static bool take_text(const char *path, const struct json *value, const char **text, struct err *err)
{
    if (!is_scalar(value))
        return refuse_kind(path, "text", value, err);
    if (strlen(value->text.data) != value->text.size)
        return err_set(err, ERR_CONFIG, "%s: the text holds a zero byte; U+0001 is written \\u0001, not \\001", path);
    *text = value->text.data;
    return true;
}

static bool fill_string(const struct slot *slot, const struct json *value, struct err *err)
{
    /* Readers give a list of URLs and writers one, and jobs mix the two up. */
    if (value->kind == JSON_ARRAY && value->count == 1)
        value = value->items;
    return take_text(slot->path, value, slot->member, err);
}

static bool fill_strings(const struct slot *slot, const struct json *value, struct err *err)
{
    bool list = value->kind == JSON_ARRAY;
    size_t count = list ? value->count : 1;
    const char **items = ARENA_NEW(slot->arena, const char *, count + 1);
    if (!items)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        const char *path = list ? arena_printf(slot->arena, "%s[%zu]", slot->path, i) : slot->path;
        if (!path)
            return err_no_memory(err);
        if (!take_text(path, list ? &value->items[i] : value, &items[i], err))
            return false;
    }
    *(struct strings *)slot->member = (struct strings){items, count};
    return true;
}

static bool has_range(const struct opt *option)
{
    return option->min != 0 || option->max != 0;
}

static bool refuse_range(const struct slot *slot, const struct json *value, struct err *err)
{
    AUTO_BUF expected = {0};
    if (slot->option->max == INT64_MAX)
        buf_printf(&expected, "at least %" PRId64, slot->option->min);
    else
        buf_printf(&expected, "a number from %" PRId64 " to %" PRId64, slot->option->min, slot->option->max);
    return refuse_value(slot, buf_text(&expected), value, err);
}

static bool fill_int(const struct slot *slot, const struct json *value, struct err *err)
{
    int64_t number;
    if (!is_scalar(value) || !int_parse(bytes_trim(value->text), &number))
        return refuse_value(slot, "a whole number", value, err);
    if (has_range(slot->option) && (number < slot->option->min || number > slot->option->max))
        return refuse_range(slot, value, err);
    *(int64_t *)slot->member = number;
    return true;
}

static bool fill_double(const struct slot *slot, const struct json *value, struct err *err)
{
    double number;
    if (!is_scalar(value) || !double_parse(bytes_trim(value->text), &number) || !__builtin_isfinite(number))
        return refuse_value(slot, "a number", value, err);
    if (has_range(slot->option) && (number < (double)slot->option->min || number > (double)slot->option->max))
        return refuse_range(slot, value, err);
    *(double *)slot->member = number;
    return true;
}

static bool fill_bool(const struct slot *slot, const struct json *value, struct err *err)
{
    bool yes = is_scalar(value) && bytes_is_any_case(bytes_trim(value->text), "true");
    if (!yes && !(is_scalar(value) && bytes_is_any_case(bytes_trim(value->text), "false")))
        return refuse_value(slot, "true or false", value, err);
    *(bool *)slot->member = yes;
    return true;
}

static bool fill_choice(const struct slot *slot, const struct json *value, struct err *err)
{
    AUTO_BUF expected = {0};
    for (int i = 0; slot->option->choices[i]; i++) {
        if (is_scalar(value) && bytes_is_any_case(bytes_trim(value->text), slot->option->choices[i])) {
            *(int *)slot->member = i;
            return true;
        }
        buf_printf(&expected, "%s%s", i == 0 ? "one of " : ", ", slot->option->choices[i]);
    }
    return refuse_value(slot, buf_text(&expected), value, err);
}

bool options_parse_duration(struct bytes text, int64_t *milliseconds)
{
    static const struct {
        const char *suffix;
        double milliseconds;
    } units[] = {{"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"h", 36e5}, {"d", 864e5}, {"", 1e3}};
    const double longest = 864e5 * 36500; /* In nanoseconds, a century still fits in 64 bits. */
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        size_t size = strlen(units[i].suffix);
        if (text.size < size || strncasecmp(text.data + text.size - size, units[i].suffix, size) != 0)
            continue;
        double count;
        if (!double_parse(bytes_trim((struct bytes){text.data, text.size - size}), &count))
            return false;
        double total = count * units[i].milliseconds;
        if (!(total >= 0 && total <= longest))
            return false;
        /* A tiny limit must not become 0, which means none. */
        *milliseconds = total > 0 && total < 1 ? 1 : __builtin_llround(total);
        return true;
    }
    return false;
}

static bool fill_duration(const struct slot *slot, const struct json *value, struct err *err)
{
    return (is_scalar(value) && options_parse_duration(bytes_trim(value->text), slot->member)) ||
           refuse_value(slot, "seconds, or a time such as 500ms, 90s, 10m, 2h or 1d", value, err);
}

static bool fill_objects(const struct slot *slot, const struct json *value, struct err *err)
{
    bool list = value->kind == JSON_ARRAY;
    size_t count = list ? value->count : 1, item_size = slot->option->item_size;
    char *items = arena_array(slot->arena, count + 1, item_size);
    if (!items)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        const char *path = list ? arena_printf(slot->arena, "%s[%zu]", slot->path, i) : slot->path;
        if (!path)
            return err_no_memory(err);
        const struct json *item = list ? &value->items[i] : value;
        if (!options_fill(slot->option->nested, item, items + i * item_size, path, slot->arena, err))
            return false;
    }
    *(struct objects *)slot->member = (struct objects){items, count};
    return true;
}

static bool remember_secrets(const struct json *value, struct err *err)
{
    if (is_scalar(value))
        return secret_add(value->text.data) || err_no_memory(err);
    for (size_t i = 0; i < value->count; i++)
        if (!remember_secrets(&value->items[i], err))
            return false;
    return true;
}

/* DataX's templates list every key with an empty value, which asks for nothing. */
static bool asks_for_nothing(const struct json *value)
{
    return is_empty(value) || (value->kind == JSON_OBJECT && value->count == 0) ||
           (is_scalar(value) && bytes_is_any_case(value->text, "false"));
}

static bool fill_value(const struct slot *slot, const struct json *value, struct err *err)
{
    switch (slot->option->type) {
    case OPT_STRING:
        return fill_string(slot, value, err);
    case OPT_STRINGS:
        return fill_strings(slot, value, err);
    case OPT_INT:
        return fill_int(slot, value, err);
    case OPT_DOUBLE:
        return fill_double(slot, value, err);
    case OPT_BOOL:
        return fill_bool(slot, value, err);
    case OPT_CHOICE:
        return fill_choice(slot, value, err);
    case OPT_DURATION:
        return fill_duration(slot, value, err);
    case OPT_JSON:
        *(const struct json **)slot->member = value;
        return true;
    case OPT_OBJECT:
        return options_fill(slot->option->nested, value, slot->member, slot->path, slot->arena, err);
    case OPT_OBJECTS:
        return fill_objects(slot, value, err);
    case OPT_REFUSED:
        return asks_for_nothing(value) ||
               err_set(err, ERR_CONFIG, "%s: not supported. %s", slot->path, slot->option->help);
    case OPT_INCLUDE:
    case OPT_IGNORED:
        break;
    }
    return true;
}

static bool fill_members(const struct opt *table, const struct json *object, char *config, const char *path,
                         struct arena *arena, struct err *err);

static bool fill_absent(const struct slot *slot, struct err *err)
{
    const struct opt *option = slot->option;
    if (option->flags & OPT_REQUIRED)
        return err_set(err, ERR_CONFIG, "%s: required, but missing or empty.%s%s", slot->path, option->help ? " " : "",
                       option->help ? option->help : "");
    if (option->type == OPT_OBJECT)
        return fill_members(option->nested, NULL, slot->member, slot->path, slot->arena, err);
    if (!option->fallback || option->type == OPT_REFUSED)
        return true;
    struct json *fallback = ARENA_NEW(slot->arena, struct json, 1);
    if (!fallback)
        return err_no_memory(err);
    *fallback = (struct json){.kind = JSON_STRING, .text = bytes_of(option->fallback)};
    return fill_value(slot, fallback, err);
}

static bool counts_as_absent(const struct opt *option, const struct json *value)
{
    if (!value)
        return true;
    if (!is_empty(value))
        return false;
    if (option->flags & OPT_REQUIRED)
        return true;
    bool takes_text = option->type == OPT_STRING || option->type == OPT_STRINGS || option->type == OPT_JSON;
    return value->kind == JSON_STRING && !takes_text;
}

static bool fill_option(const struct opt *option, const struct json *object, char *config, const char *path,
                        struct arena *arena, struct err *err)
{
    const struct json *value = json_get(object, option->name);
    const struct json *aliased = option->alias ? json_get(object, option->alias) : NULL;
    if (value && aliased)
        log_warn("%s: \"%s\" is ignored, because \"%s\" is given too", path, option->alias, option->name);
    const char *key = !value && aliased ? option->alias : option->name;
    if (!value)
        value = aliased;

    struct slot slot = {option, path_of_key(arena, path, key), config + option->offset, arena};
    if (!slot.path)
        return err_no_memory(err);
    if (counts_as_absent(option, value))
        return fill_absent(&slot, err);
    if ((option->flags & OPT_SECRET) && !remember_secrets(value, err))
        return false;
    return fill_value(&slot, value, err);
}

static bool fill_members(const struct opt *table, const struct json *object, char *config, const char *path,
                         struct arena *arena, struct err *err)
{
    for (const struct opt *option = table; option && !option_ends_table(option); option++) {
        bool ok = option->type == OPT_INCLUDE
                      ? fill_members(option->nested, object, config + option->offset, path, arena, err)
                      : fill_option(option, object, config, path, arena, err);
        if (!ok)
            return false;
    }
    return true;
}

unsigned options_flags_of(const struct opt *table, const char *key)
{
    unsigned flags = 0;
    for (; table && !option_ends_table(table); table++) {
        if (table->name && (strcmp(table->name, key) == 0 || (table->alias && strcmp(table->alias, key) == 0)))
            flags |= table->flags;
        flags |= options_flags_of(table->nested, key);
    }
    return flags;
}

const struct opt *options_find(const struct opt *table, const char *key)
{
    for (; table && !option_ends_table(table); table++) {
        const struct opt *included = table->type == OPT_INCLUDE ? options_find(table->nested, key) : NULL;
        if (included)
            return included;
        if (table->name && (strcmp(table->name, key) == 0 || (table->alias && strcmp(table->alias, key) == 0)))
            return table;
    }
    return NULL;
}

static bool knows_key(const struct opt *table, struct nearest *nearest)
{
    for (const struct opt *option = table; option && !option_ends_table(option); option++) {
        if (option->type == OPT_INCLUDE) {
            if (knows_key(option->nested, nearest))
                return true;
            continue;
        }
        if (strcmp(option->name, nearest->wanted) == 0 || (option->alias && !strcmp(option->alias, nearest->wanted)))
            return true;
        nearest_offer(nearest, option->name);
    }
    return false;
}

static void warn_of_unknown_keys(const struct opt *table, const struct json *object, const char *path)
{
    for (size_t i = 0; object && i < object->count; i++) {
        struct nearest nearest = {.wanted = object->items[i].key.data};
        if (knows_key(table, &nearest))
            continue;
        AUTO_BUF hint = {0};
        if (nearest.wanted[0] == '*')
            buf_add_text(&hint, "; to decrypt it, set job.setting.keyVersion");
        else if (nearest_is_close(&nearest))
            buf_printf(&hint, "; did you mean \"%s\"?", nearest.name);
        else if (nearest.name)
            buf_printf(&hint, "; the nearest known key is \"%s\"", nearest.name);
        log_warn("%s%s%.100s: unknown key, ignored%s", path, *path ? "." : "", nearest.wanted, buf_text(&hint));
    }
}

bool options_fill(const struct opt *table, const struct json *object, void *config, const char *path,
                  struct arena *arena, struct err *err)
{
    if (object && object->kind != JSON_OBJECT)
        return refuse_kind(path, "an object", object, err);
    /* Unknown keys are reported first, because a misspelt key explains a missing one. */
    warn_of_unknown_keys(table, object, path);
    return fill_members(table, object, config, path, arena, err);
}
