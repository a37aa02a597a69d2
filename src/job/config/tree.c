#include "job/config/tree.h"

#include "base/buf.h"

struct walk {
    tree_visitor *visit;
    void *context;
    struct buf path;
};

static bool walk_value(struct walk *walk, struct json *value, const char *key, struct err *err)
{
    if (!walk->visit(walk->context, value, key, buf_text(&walk->path), err))
        return false;
    bool object = value->kind == JSON_OBJECT;
    size_t size = walk->path.size;
    for (size_t i = 0; (object || value->kind == JSON_ARRAY) && i < value->count; i++) {
        struct json *item = &value->items[i];
        if (object)
            buf_printf(&walk->path, "%s%.100s", size > 0 ? "." : "", item->key.data);
        else
            buf_printf(&walk->path, "[%zu]", i);
        if (!buf_ok(&walk->path, err) || !walk_value(walk, item, object ? item->key.data : key, err))
            return false;
        walk->path.size = size;
    }
    return true;
}

bool tree_walk(struct json *root, tree_visitor *visit, void *context, struct err *err)
{
    struct walk walk = {.visit = visit, .context = context};
    bool ok = walk_value(&walk, root, "", err);
    buf_free(&walk.path);
    return ok;
}

static bool copy_into(struct arena *arena, struct json *copy, const struct json *value)
{
    *copy = *value;
    if (value->count == 0)
        return true;
    copy->items = ARENA_NEW(arena, struct json, value->count);
    if (!copy->items)
        return false;
    for (size_t i = 0; i < value->count; i++)
        if (!copy_into(arena, &copy->items[i], &value->items[i]))
            return false;
    return true;
}

struct json *tree_copy(struct arena *arena, const struct json *value)
{
    struct json *copy = ARENA_NEW(arena, struct json, 1);
    return copy && copy_into(arena, copy, value) ? copy : NULL;
}

static struct json *counterpart(const struct json *value, const struct json *defaults, size_t index)
{
    if (value->kind == JSON_ARRAY)
        return index < value->count ? &value->items[index] : NULL;
    for (size_t i = 0; i < value->count; i++)
        if (bytes_equal(value->items[i].key, defaults->items[index].key))
            return &value->items[i];
    return NULL;
}

bool tree_merge_defaults(struct arena *arena, struct json *value, const struct json *defaults)
{
    if (value->kind == JSON_NULL)
        *value = *defaults;
    else if (value->kind == defaults->kind && defaults->count > 0) {
        struct json *items = ARENA_NEW(arena, struct json, value->count + defaults->count);
        if (!items)
            return false;
        for (size_t i = 0; i < value->count; i++)
            items[i] = value->items[i];
        value->items = items;
        for (size_t i = 0; i < defaults->count; i++) {
            struct json *own = counterpart(value, defaults, i);
            if (!own)
                items[value->count++] = defaults->items[i];
            else if (!tree_merge_defaults(arena, own, &defaults->items[i]))
                return false;
        }
    }
    return true;
}

const struct json *tree_find(const struct json *root, const char *path)
{
    AUTO_BUF key = {0};
    for (struct bytes rest = bytes_of(path), part; root && bytes_next_part(&rest, '.', &part);) {
        buf_clear(&key);
        buf_add_bytes(&key, part);
        root = json_get(root, buf_text(&key));
    }
    return root;
}

size_t tree_item_count(const struct json *list)
{
    return !list ? 0 : list->kind == JSON_ARRAY ? list->count : 1;
}

struct json *tree_item(const struct json *list, size_t index)
{
    return list->kind == JSON_ARRAY ? &list->items[index] : (struct json *)list;
}
