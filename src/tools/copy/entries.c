#include "tools/copy/entries.h"

#include <stdlib.h>

#include "base/json/write.h"
#include "base/text/wildcard.h"
#include "engine/engine.h"
#include "job/config/options.h"
#include "job/config/tree.h"
#include "job/load/variables.h"
#include "job/table_rules.h"

/* A source's table, and the target's name for it. */
struct named_table {
    const char *own, *target;
};

struct builder {
    struct copy copy; /* First, so that a plugin's call leads back here. */
    const struct plugin *reader, *writer;
    const struct parsed_side *side; /* The source. */
    bool nested;                    /* A table below the source is being added, so it is not alone. */
    struct json nested_access;      /* The source's login, as a type that has claimed a path below it spells that. */
    struct copy_entry **tail;
    struct host *host;
    struct table_rules *rules; /* May be NULL. Only with rules are the names below kept. */
    struct named_table *names;
    size_t name_count;
};

static struct copy_entry *add_entry(struct copy *copy, const char *table, struct err *err)
{
    struct builder *builder = (struct builder *)copy;
    struct copy_entry *entry = ARENA_NEW(copy->draft->arena, struct copy_entry, 1);
    if (!entry)
        return (void)err_no_memory(err), NULL;
    *entry = (struct copy_entry){.reader_name = builder->reader->name,
                                 .writer_name = builder->writer ? builder->writer->name : NULL,
                                 .reader.kind = JSON_OBJECT,
                                 .writer.kind = JSON_OBJECT,
                                 .table = table             ? table
                                          : copy->flags->to ? copy->flags->to
                                                            : "@table"};
    draft_merge(copy->draft, &entry->reader, &copy->source->access);
    draft_merge(copy->draft, &entry->writer, &copy->target->access);
    *builder->tail = entry;
    builder->tail = &entry->next;
    return entry;
}

static bool matches_any(struct strings patterns, const char *name)
{
    for (size_t i = 0; i < patterns.count; i++)
        for (struct bytes rest = bytes_of(patterns.items[i]), part; bytes_next_part(&rest, ',', &part);)
            if (wildcard_matches(bytes_trim(part), name))
                return true;
    return false;
}

static bool check_patterns(struct strings patterns, const char *flag, struct err *err)
{
    for (size_t i = 0; i < patterns.count; i++)
        if (!wildcard_check(patterns.items[i], err))
            return err_wrap(err, "%s", flag);
    return true;
}

/* A rule that cannot be matched is passed over here, and refused by the job. */
static const char *rename_by_rules(const struct builder *builder, const char *own)
{
    struct matching_rules found = {0};
    struct err unused;
    bool matched = builder->rules && table_rules_match(builder->rules, (struct table_name){.table = own}, &found,
                                                       builder->copy.draft->arena, &unused);
    return matched && matching_rules_target(found) ? matching_rules_target(found) : own;
}

static const char *name_target(const struct copy *copy, const char *name)
{
    const char *to = copy->flags->to, *mark = to ? strstr(to, "@table") : NULL;
    if (mark)
        return draft_printf(copy->draft, "%.*s%s%s", (int)(mark - to), to, name, mark + strlen("@table"));
    return to ? to : copy->target->single ? "" : name;
}

static const char *name_table(struct copy *copy, const char *own, bool alone)
{
    struct builder *builder = (struct builder *)copy;
    const struct copy_flags *flags = copy->flags;
    bool named =
        alone && !builder->nested && !flags->to && flags->tables.count == 1 && !strpbrk(flags->tables.items[0], "*?");
    if (named)
        own = flags->tables.items[0];
    else if ((flags->tables.count > 0 && !matches_any(flags->tables, own)) || matches_any(flags->excluded, own))
        return NULL;
    const char *target = named ? rename_by_rules(builder, own) : name_target(copy, rename_by_rules(builder, own));
    if (!builder->rules)
        return target;
    struct named_table *names = arena_grow(copy->draft->arena, builder->names, builder->name_count, sizeof *names);
    copy->draft->failed |= !names;
    if (names) {
        builder->names = names;
        names[builder->name_count++] = (struct named_table){own, target};
    }
    return target;
}

static int by_target(const void *left, const void *right)
{
    return strcmp(((const struct named_table *)left)->target, ((const struct named_table *)right)->target);
}

/* Leaves one name for each target. Where several tables merge, its `own` is NULL, and rules know each by its file. */
static void sort_names(struct builder *builder)
{
    struct named_table *names = builder->names;
    if (builder->name_count > 1)
        qsort(names, builder->name_count, sizeof *names, by_target);
    size_t kept = 0;
    for (size_t i = 0; i < builder->name_count; i++) {
        if (kept == 0 || by_target(&names[kept - 1], &names[i]) != 0)
            names[kept++] = names[i];
        else if (names[kept - 1].own && strcmp(names[kept - 1].own, names[i].own) != 0)
            names[kept - 1].own = NULL;
    }
    builder->name_count = kept;
}

static const char *find_own_name(const struct builder *builder, const char *target)
{
    const struct named_table key = {.target = target};
    const struct named_table *found =
        builder->name_count > 0 ? bsearch(&key, builder->names, builder->name_count, sizeof key, by_target) : NULL;
    return found ? found->own : NULL;
}

static bool add_claimed(struct copy *copy, const char *path, bool *claimed, struct err *err)
{
    struct builder *builder = (struct builder *)copy;
    struct parsed_side inner;
    if (!address_parse_claimed(&inner, builder->side, path, copy->draft, err))
        return false;
    *claimed = inner.plugin != NULL;
    if (!*claimed)
        return true;
    struct endpoint *outer = copy->source;
    copy->source = &inner.endpoint;
    builder->reader = inner.plugin;
    builder->nested = true;
    builder->nested_access = inner.endpoint.access;
    bool ok = inner.endpoint.type->read(copy, err);
    builder->nested = false;
    builder->reader = builder->side->plugin;
    copy->source = outer;
    return ok;
}

static const void *configure(struct copy *copy, struct json *parameters, struct err *err)
{
    struct builder *builder = (struct builder *)copy;
    const struct plugin *reader = builder->reader;
    struct arena *arena = copy->draft->arena;
    if (reader->unavailable)
        return (void)err_set(err, ERR_CONFIG, "%s", reader->unavailable), NULL;
    void *config = arena_array(arena, 1, reader->config_size);
    if (!config || copy->draft->failed)
        return (void)err_no_memory(err), NULL;
    builder->host->parameters = parameters;
    if (!variables_expand(&(struct job_input){0}, parameters, true, arena, err))
        return NULL;
    return options_fill(reader->options, parameters, config, builder->host->path, arena, err) ? config : NULL;
}

static bool read_source(void *context, struct host *host, struct err *err)
{
    struct builder *builder = context;
    builder->copy.host = builder->host = host;
    bool ok = builder->copy.source->type->read(&builder->copy, err);
    builder->copy.host = builder->host = NULL;
    return ok;
}

/* A job cannot escape ${env:...} and the like, and a name in someone else's file must not fetch this machine's
 * secrets. */
static bool refuse_reference(void *context, struct json *value, const char *key, const char *path, struct err *err)
{
    (void)context, (void)key, (void)path;
    const char *text = value->kind == JSON_STRING ? value->text.data : "";
    return !(strstr(text, "${env:") || strstr(text, "${file:") || strstr(text, DATE_VARIABLE)) ||
           err_set(err, ERR_CONFIG, "a job would take the name %s for a reference; rename that file or column", text);
}

static bool is_in_login(const struct json *access, const struct json *member)
{
    const struct json *given = json_get(access, member->key.data);
    return given && json_is_same(given, member);
}

/* All but the login in the reader of files comes from the files' names and content. */
static bool check_found_names(const struct builder *builder, struct json *reader, struct err *err)
{
    const struct endpoint *source = builder->copy.source;
    for (size_t i = 0; source->kind != ENDPOINT_DATABASE && i < reader->count; i++) {
        struct json member = {.kind = JSON_OBJECT, .items = &reader->items[i], .count = 1};
        bool from_user =
            is_in_login(&source->access, &reader->items[i]) || is_in_login(&builder->nested_access, &reader->items[i]);
        if (!from_user && !tree_walk(&member, refuse_reference, NULL, err))
            return false;
    }
    return true;
}

static void put_step(struct draft *draft, struct json *entry, const char *side, const char *name,
                     struct json parameters)
{
    struct json *step = draft_object(draft, entry, side);
    draft_text(draft, step, "name", name);
    draft_put(draft, step, "parameter", parameters);
}

static bool put_entries(struct builder *builder, struct json *content, struct err *err)
{
    struct copy *copy = &builder->copy;
    const struct plugin *writer = builder->writer;
    *content = (struct json){.kind = JSON_ARRAY};
    for (struct copy_entry *entry = copy->entries; entry; entry = entry->next) {
        if (writer && !writer->endpoint->write(copy, entry, err))
            return false;
        struct json *item = draft_object(copy->draft, content, NULL);
        draft_text(copy->draft, item, "source", find_own_name(builder, entry->table));
        put_step(copy->draft, item, "reader", entry->reader_name, entry->reader);
        if (writer)
            put_step(copy->draft, item, "writer", entry->writer_name, entry->writer);
    }
    return !writer || !writer->endpoint->finish || writer->endpoint->finish(copy, err);
}

static bool gather_entries(struct builder *builder, struct copy_content *content, struct err *err)
{
    struct copy *copy = &builder->copy;
    const struct endpoint_type *type = copy->source->type;
    if (!builder->writer || copy->target->kind != ENDPOINT_DATABASE || !type->gather || !copy->entries->next)
        return true;
    struct copy_entry *each = copy->entries, *all = NULL;
    builder->tail = &all;
    bool added = add_entry(copy, NULL, err) != NULL;
    builder->tail = NULL;
    if (!added)
        return false;
    all->reader = (struct json){.kind = JSON_OBJECT};
    if (!type->gather(copy, all))
        return true;
    content->apart = content->entries;
    copy->entries = all;
    bool ok = put_entries(builder, &content->entries, err);
    copy->entries = each;
    return ok;
}

static bool make_entries(struct builder *builder, struct copy_content *content, struct err *err)
{
    struct copy *copy = &builder->copy;
    *content = (struct copy_content){0};
    if (!check_patterns(copy->flags->tables, "--table", err) ||
        !check_patterns(copy->flags->excluded, "--exclude", err))
        return false;
    if (!engine_lend_host("reader", "SOURCE", read_source, builder, err))
        return false;
    if (!copy->entries)
        return err_set(err, ERR_CONFIG, "%s leaves no table to copy",
                       copy->flags->excluded.count ? "--exclude" : "--table");
    for (struct copy_entry *entry = copy->entries; entry; entry = entry->next)
        if (!check_found_names(builder, &entry->reader, err))
            return false;
    sort_names(builder);
    return put_entries(builder, &content->entries, err) && gather_entries(builder, content, err);
}

bool copy_make_entries(struct copy *copy, const struct json *rules, const struct parsed_side *source,
                       const struct plugin *writer, struct copy_content *content, struct err *err)
{
    static const struct copy_calls calls = {add_entry, name_table, add_claimed, configure};
    struct builder builder = {*copy, source->plugin, writer, source, .tail = &builder.copy.entries};
    builder.copy.calls = &calls;
    bool ok = table_rules_read(rules, rules, &(struct increment){0}, &builder.rules, copy->draft->arena, err);
    if (ok)
        ok = make_entries(&builder, content, err);
    table_rules_free(builder.rules);
    copy->entries = builder.copy.entries;
    return ok;
}
