/* A reader that is a source of `copy`, as echo://user:password@host/name. Its one row holds what it was given. */
#include <stdlib.h>
#include <string.h>

#include <rowferry/plugin.h>

struct config {
    const char *host, *user, *password, *greeting;
};

#define TEXT(key, member, marks)                                                                                      \
    {                                                                                                                 \
        .name = (key), .type = OPT_STRING, .offset = offsetof(struct config, member), .flags = (marks), .help = (key) \
    }

static const struct opt options[] = {
    TEXT("host", host, 0),
    TEXT("user", user, 0),
    TEXT("password", password, OPT_SECRET),
    TEXT("greeting", greeting, 0),
    {0},
};

static void *create(const void *config, const struct host *host, struct err *err)
{
    (void)host, (void)err;
    return (void *)config;
}

static bool describe(void *job, struct source *source, struct err *err)
{
    (void)job, (void)err;
    static struct field field = {.name = "said", .type = TYPE_TEXT};
    static const struct schema schema = {.fields = &field, .count = 1, .named = true};
    static const struct table table = {"echo", &schema};
    *source = (struct source){.tables = &table, .table_count = 1, .repeatable = true};
    return true;
}

static bool split(void *job, struct splits *splits, struct err *err)
{
    (void)job, (void)err;
    static const struct split whole = {.json = "{}"};
    *splits = (struct splits){&whole, 1};
    return true;
}

static void *open_task(void *job, const struct read_task *given, struct err *err)
{
    (void)given, (void)err;
    return job;
}

static bool next(void *task, struct batch *batch, bool *end, struct err *err)
{
    const struct config *config = task;
    const char *text = arena_printf(&batch->arena, "%s %s at %s with %zu letters", config->greeting, config->user,
                                    config->host, strlen(config->password));
    if (!text)
        return err_no_memory(err);
    size_t row = batch_add_row(batch, 1);
    column_set(&batch->columns[0], row, (struct value){TYPE_TEXT, {.bytes = {text, strlen(text)}}});
    *end = true;
    return true;
}

static void keep(void *config)
{
    (void)config;
}

static bool parse(const struct endpoint_address *address, struct endpoint *endpoint, struct draft *draft,
                  struct err *err)
{
    (void)err;
    draft_text(draft, &endpoint->access, "host", address->host);
    draft_text(draft, &endpoint->access, "user", address->user);
    draft_text(draft, &endpoint->access, "password", address->password);
    return true;
}

static bool read_source(struct copy *copy, struct err *err)
{
    const char *table = copy_name_table(copy, copy->source->path + 1, false);
    if (!table)
        return true;
    struct copy_entry *entry = copy_add_entry(copy, table, err);
    const char *greeting = json_get_string(&copy->flags->own, "greeting");
    if (entry)
        draft_text(copy->draft, &entry->reader, "greeting", greeting ? greeting : "hello");
    return entry != NULL;
}

static const struct endpoint_flag flags[] = {{.name = "greeting", .value = "WORD", .help = "What echo says."}, {0}};
static const struct endpoint_type endpoint = {
    .schemes = "echo", .source_flags = flags, .parse = parse, .read = read_source};

static const struct reader_plugin echo_reader = {
    .plugin = {.kind = PLUGIN_READER,
               .name = "echoreader",
               .options = options,
               .config_size = sizeof(struct config),
               .endpoint = &endpoint},
    .create = create,
    .describe = describe,
    .split = split,
    .close = keep,
    .open = open_task,
    .next = next,
    .close_task = keep,
};

ROWFERRY_PLUGINS(&echo_reader.plugin);
