#include "job/outline.h"

static bool note_text(struct outline *outline, unsigned flags, const char *text, struct arena *arena, struct err *err)
{
    if (is_blank(text))
        return true;
    outline->runs_script |= (flags & OPT_SCRIPT) != 0;
    outline->fills_placeholders |= (flags & OPT_FILLS_PLACEHOLDERS) != 0;
    if (!(flags & OPT_ADDRESS))
        return true;
    struct strings *addresses = &outline->addresses;
    const char **items = (const char **)arena_grow(arena, (void *)addresses->items, addresses->count, sizeof text);
    if (!items)
        return err_no_memory(err);
    items[addresses->count++] = text;
    addresses->items = items;
    return true;
}

static bool note_options(struct outline *outline, const struct opt *options, const char *config, struct arena *arena,
                         struct err *err)
{
    bool ok = true;
    for (const struct opt *option = options; ok && option && (option->name || option->nested); option++) {
        const void *member = config + option->offset;
        const struct strings *texts = member;
        const struct objects *objects = member;
        if (option->type == OPT_STRING)
            ok = note_text(outline, option->flags, *(const char *const *)member, arena, err);
        else if (option->type == OPT_INCLUDE || option->type == OPT_OBJECT)
            ok = note_options(outline, option->nested, member, arena, err);
        for (size_t i = 0; ok && option->type == OPT_STRINGS && i < texts->count; i++)
            ok = note_text(outline, option->flags, texts->items[i], arena, err);
        for (size_t i = 0; ok && option->type == OPT_OBJECTS && i < objects->count; i++)
            ok =
                note_options(outline, option->nested, (const char *)objects->items + i * option->item_size, arena, err);
    }
    return ok;
}

/* Every plugin of DataX calls its list `column`, whatever the items are. */
static size_t count_listed_columns(const struct json *parameters)
{
    const struct json *columns = json_get(parameters, "column");
    if (!columns)
        return 0;
    size_t count = columns->kind == JSON_ARRAY ? columns->count : 1;
    const struct json *first = columns->kind == JSON_ARRAY ? columns->items : columns;
    return count == 1 && first->kind == JSON_STRING && bytes_is(first->text, "*") ? 0 : count;
}

bool outline_step(struct job_step *step, struct arena *arena, struct err *err)
{
    step->outline = (struct outline){.listed_columns = count_listed_columns(step->parameters)};
    return note_options(&step->outline, step->plugin->options, step->config, arena, err);
}
