/* A reader that knows more of its table than a schema says, and a writer that prints what it is told of its source. */
#include <stdio.h>

#include <rowferry/plugin.h>

static const struct opt no_options[] = {{0}};

static void *create(const void *config, const struct host *host, struct err *err)
{
    (void)config, (void)err;
    return (void *)host;
}

static void close_any(void *self)
{
    (void)self;
}

static bool describe_source(void *job, struct source *source, struct err *err)
{
    (void)job, (void)err;
    static struct field fields[] = {{.name = "id", .type = TYPE_INT}, {.name = "mail", .type = TYPE_TEXT}};
    static const struct schema schema = {.fields = fields, .count = 2, .named = true, .table_name = "people"};
    static const struct table table = {"people", &schema};
    *source = (struct source){.tables = &table, .table_count = 1};
    return true;
}

static bool define(void *job, size_t table, unsigned risks, struct table_definition *definition, struct err *err)
{
    (void)job, (void)table, (void)risks, (void)err;
    static struct index_part parts[] = {{.column = "id"}, {.column = "mail"}};
    static struct index_definition indexes[] = {
        {.name = "key", .parts = &parts[0], .part_count = 1, .primary = true, .unique = true},
        {.name = "by_mail", .parts = &parts[1], .part_count = 1, .unique = true}};
    definition->indexes = indexes;
    definition->index_count = 2;
    definition->comment = "Who is who";
    definition->columns[1].not_null = true;
    definition->columns[1].default_kind = DEFAULT_CONSTANT;
    definition->columns[1].default_text = "none";
    return true;
}

static bool split(void *job, struct splits *splits, struct err *err)
{
    (void)job, (void)err;
    static const struct split all = {.json = "{}"};
    *splits = (struct splits){&all, 1};
    return true;
}

static void *open_reading(void *job, const struct read_task *given, struct err *err)
{
    (void)given, (void)err;
    return job;
}

static bool next(void *task, struct batch *batch, bool *end, struct err *err)
{
    (void)task, (void)batch, (void)err;
    *end = true;
    return true;
}

static bool describe_target(void *job, const struct source *source, struct target *target, struct err *err)
{
    (void)target;
    struct table_definition definition;
    if (!host_define(job, 0, 0, &definition, err))
        return false;
    const struct index_definition *key = definition_key(&definition);
    printf("%s %s\n", definition.dialect, key ? key->parts[0].column : "no key");
    for (size_t i = 0; i < definition.column_count; i++) {
        const struct column_definition *column = &definition.columns[i];
        const char *text = column->default_kind == DEFAULT_NOW ? "now" : column->default_text;
        printf("%s %s\n", column->field.name, text ? text : "-");
    }
    definition_report_rest(&definition, PART_INDEXES | PART_COLLATIONS, job, source->tables[0].name);
    return fflush(stdout) == 0;
}

static void *open_writing(void *job, const struct write_task *given, struct err *err)
{
    (void)given, (void)err;
    return job;
}

static bool write_batch(void *task, struct batch *batch, struct err *err)
{
    (void)task, (void)batch, (void)err;
    return true;
}

static bool commit(void *task, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)task, (void)progress, (void)err;
    *durability = COMMIT_DURABLE;
    return true;
}

static const struct reader_plugin reader = {
    .plugin = {.kind = PLUGIN_READER, .name = "definedreader", .summary = "Has no rows.", .options = no_options},
    .create = create,
    .describe = describe_source,
    .define = define,
    .split = split,
    .close = close_any,
    .open = open_reading,
    .next = next,
    .close_task = close_any,
};

static const struct writer_plugin writer = {
    .plugin = {.kind = PLUGIN_WRITER, .name = "definedwriter", .summary = "Keeps no rows.", .options = no_options},
    .create = create,
    .describe = describe_target,
    .close = close_any,
    .open = open_writing,
    .write = write_batch,
    .commit = commit,
    .close_task = close_any,
};

ROWFERRY_PLUGINS(&reader.plugin, &writer.plugin);
