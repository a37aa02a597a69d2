#include "format/jsonl/path.h"

#include <inttypes.h>

#include "base/buf.h"
#include "base/bytes.h"
#include "base/number/number.h"

/* Returns what follows the step, or NULL. */
static const char *parse_bracket(const char *at, struct json_step *step)
{
    bool quoted = *at == '\'' || *at == '"';
    const char *end = strchr(at + quoted, quoted ? *at : ']');
    if (!end)
        return NULL;
    struct bytes inside = bytes_between(at + quoted, end);
    *step = (struct json_step){quoted ? STEP_KEY : bytes_is(inside, "*") ? STEP_ALL : STEP_INDEX, .key = inside};
    bool valid = end[quoted] == ']' && (step->kind != STEP_INDEX || int_parse(inside, &step->index));
    return valid ? end + quoted + 1 : NULL;
}

static const char *parse_name(const char *at, struct json_step *step)
{
    struct bytes name = {at, strcspn(at, ".[(")};
    *step = (struct json_step){bytes_is(name, "*") ? STEP_ALL : STEP_KEY, .key = name};
    return name.size > 0 && at[name.size] != '(' ? at + name.size : NULL;
}

bool json_path_parse(const char *text, struct arena *arena, struct json_path *path, struct err *err)
{
    *path = (struct json_path){.steps = ARENA_NEW(arena, struct json_step, strlen(text))};
    if (!path->steps)
        return err_no_memory(err);
    for (const char *at = text + (*text == '$'); *at; path->count++) {
        struct json_step *step = &path->steps[path->count];
        at += at[0] == '.' && at[1] == '[';
        at = *at == '['                 ? parse_bracket(at + 1, step)
             : *at == '.' || at == text ? parse_name(at + (*at == '.'), step)
                                        : NULL;
        if (!at)
            return err_set(err, ERR_CONFIG,
                           "\"%s\" is not a path of names, indexes and *, such as $.items[0].id; filters, slices, "
                           "functions and .. are not supported",
                           text);
        path->many |= step->kind == STEP_ALL;
    }
    return true;
}

static const struct json *take_step(const struct json *from, const struct json_step *step)
{
    static const struct json missing = {.kind = JSON_NULL};
    if (step->kind == STEP_INDEX) {
        uint64_t index = (uint64_t)step->index + (step->index < 0 ? from->count : 0);
        return from->kind == JSON_ARRAY && index < from->count ? &from->items[index] : &missing;
    }
    for (size_t i = 0; from->kind == JSON_OBJECT && i < from->count; i++)
        if (bytes_equal(from->items[i].key, step->key))
            return &from->items[i];
    return &missing;
}

static bool collect(const struct json_path *path, size_t next, const struct json *at, struct arena *arena,
                    struct json *found)
{
    for (; next < path->count && path->steps[next].kind != STEP_ALL; next++)
        at = take_step(at, &path->steps[next]);
    if (!path->many) {
        *found = *at;
        return true;
    }
    if (next == path->count) {
        if (!(found->items = arena_grow(arena, found->items, found->count, sizeof *at)))
            return false;
        found->items[found->count++] = *at;
        return true;
    }
    for (size_t i = 0; at->kind >= JSON_ARRAY && i < at->count; i++)
        if (!collect(path, next + 1, &at->items[i], arena, found))
            return false;
    return true;
}

bool json_path_find(const struct json_path *path, const struct json *document, struct arena *arena, struct json *found)
{
    *found = (struct json){.kind = JSON_ARRAY};
    return collect(path, 0, document, arena, found);
}

bool json_path_is_meant(const char *text)
{
    return text && text[0] == '$' && (text[1] == '.' || text[1] == '[');
}

static const char *short_name(const char *text, struct arena *arena)
{
    struct json_path path;
    struct err ignored;
    return json_path_is_meant(text) && json_path_parse(text, arena, &path, &ignored)
               ? json_path_name(&path, false, arena)
               : text;
}

bool json_path_ends_alike(const char *text, const char *other)
{
    AUTO_ARENA scratch = {0};
    text = short_name(text, &scratch);
    other = short_name(other, &scratch);
    return text && other && strcasecmp(text, other) == 0;
}

const char *json_path_name(const struct json_path *path, bool in_full, struct arena *arena)
{
    AUTO_BUF name = {0};
    for (const struct json_step *step = path->steps; step && step < path->steps + path->count; step++) {
        if (step->kind == STEP_ALL)
            continue;
        name.size = step->kind == STEP_KEY && !in_full ? 0 : name.size;
        buf_add(&name, "_", name.size > 0);
        if (step->kind == STEP_KEY)
            buf_add_bytes(&name, step->key);
        else
            buf_printf(&name, "%" PRId64, step->index);
    }
    struct err ignored;
    return name.size > 0 ? buf_keep(&name, arena, &ignored) : "value";
}
