#include "cli/commands/endpoint_flags.h"

#include "job/external.h"
#include "plugins/registry.h"
#include "tools/copy/copy.h"

static struct arena arena;

const struct plugin *const *endpoint_plugins(void)
{
    static const struct plugin *const *all;
    if (!all)
        all = external_plugins_after(builtin_plugins, &arena);
    return all ? all : builtin_plugins;
}

/* Those of all the plugins, each once, with spaces between. */
static const char *list_formats(struct draft *draft)
{
    const char *list = "";
    for (const struct plugin *const *plugin = endpoint_plugins(); *plugin; plugin++) {
        const char *formats = (*plugin)->endpoint ? (*plugin)->endpoint->formats : NULL;
        for (struct bytes rest = bytes_of(formats ? formats : ""), word; formats && bytes_next_part(&rest, ' ', &word);)
            if (!word_is_in(draft_keep(draft, word), list))
                list = draft_printf(draft, "%s%s%.*s", list, *list ? " " : "", BYTES_ARGS(word));
    }
    return list;
}

static const char *explain_formats(struct draft *draft, const char *formats)
{
    const char *text = "";
    for (struct bytes rest = bytes_of(formats), word; bytes_next_part(&rest, ' ', &word);)
        text = draft_printf(draft, "%s%s%.*s", text, !*text ? "" : rest.data ? ", " : " or ", BYTES_ARGS(word));
    return draft_printf(draft, "%s, where a name's ending does not tell.", text);
}

struct flag_table {
    struct flag *items;
    size_t count;
    bool failed;
};

static void append(struct flag_table *table, struct flag flag)
{
    for (size_t i = 0; flag.name && i < table->count; i++)
        if (strcmp(table->items[i].name, flag.name) == 0)
            return;
    struct flag *items = arena_grow(&arena, table->items, table->count, sizeof flag);
    table->failed |= !items;
    if (!items)
        return;
    table->items = items;
    items[table->count++] = flag;
}

const struct flag *endpoint_flags(void)
{
    static const struct flag none = {0};
    static struct flag_table table;
    if (table.count > 0 || table.failed)
        return table.failed ? &none : table.items;
    struct draft draft = {.arena = &arena};
    const char *formats = list_formats(&draft);
    append(&table, (struct flag){"format", "FORMAT", explain_formats(&draft, formats), FLAG_ONCE,
                                 offsetof(struct copy_request, flags.format), .choices = formats});
    append(&table, (struct flag){"source-format", "FORMAT", "The source's, where both sides are files.", FLAG_ONCE,
                                 offsetof(struct copy_request, flags.source_format), .choices = formats});
    for (const struct plugin *const *plugin = endpoint_plugins(); *plugin; plugin++) {
        const struct endpoint_type *type = (*plugin)->endpoint;
        const struct endpoint_flag *own = !type                              ? NULL
                                          : (*plugin)->kind == PLUGIN_READER ? type->source_flags
                                                                             : type->target_flags;
        for (; own && own->name; own++)
            append(&table, (struct flag){own->name, own->value, own->help, own->value ? FLAG_ONCE : FLAG_SWITCH,
                                         .unstored = true});
    }
    append(&table, none);
    return table.failed ? &none : table.items;
}

bool endpoint_flags_collect(struct command_line *line, struct json *own, struct err *err)
{
    struct draft draft = {.arena = &line->arena};
    *own = (struct json){.kind = JSON_OBJECT};
    for (size_t i = 0; i < line->given_count; i++) {
        const struct given_flag *given = &line->given[i];
        if (!given->flag->unstored)
            continue;
        if (given->value && json_get(own, given->flag->name))
            return err_set(err, ERR_CONFIG, "--%s is given twice", given->flag->name);
        if (given->value)
            draft_text(&draft, own, given->flag->name, given->value);
        else
            draft_true(&draft, own, given->flag->name);
    }
    return !draft.failed || err_no_memory(err);
}
