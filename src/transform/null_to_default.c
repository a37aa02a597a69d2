#include <stdlib.h>

#include "base/bytes.h"
#include "transform/transform.h"

struct listed_column {
    const char *type;
};

struct defaults_config {
    struct objects columns;
};

static const struct opt column_options[] = {
    {.name = "type",
     .type = OPT_STRING,
     .offset = offsetof(struct listed_column, type),
     .example = "\"long\"",
     .help = "Chooses 0, 0.0, false, no bytes or empty text. Without it the column keeps its NULLs."},
    {.name = "name", .type = OPT_IGNORED, .help = "Columns are matched by position."},
    {0},
};

static const struct opt defaults_options[] = {
    {.name = "column",
     .type = OPT_OBJECTS,
     .flags = OPT_TEMPLATE,
     .offset = offsetof(struct defaults_config, columns),
     .nested = column_options,
     .item_size = sizeof(struct listed_column),
     .example = "[{\"type\": \"long\"}]",
     .help = "An entry for each column, in order. Without the list, each column's own type chooses its default."},
    {.name = "columnIndex", .type = OPT_IGNORED, .help = "Every listed column is filled."},
    {0},
};

/* TYPE_NULL for a type that has no natural zero, such as a date. */
static struct value default_of(enum type type)
{
    if (type == TYPE_TEXT || type == TYPE_BYTES)
        return (struct value){type, {.bytes = bytes_of("")}};
    if (type == TYPE_BOOL || type == TYPE_INT || type == TYPE_UINT)
        return (struct value){type, {.integer = 0}};
    if (type_is_number(type))
        return (struct value){TYPE_DECIMAL, {.bytes = bytes_of("0.0")}};
    return (struct value){.type = TYPE_NULL};
}

static enum type type_named(const char *name)
{
    static const struct {
        enum type type;
        const char *names;
    } groups[] = {{TYPE_INT, "int integer tinyint smallint mediumint bigint long"},
                  {TYPE_DECIMAL, "float double decimal numeric real"},
                  {TYPE_BOOL, "bool boolean"},
                  {TYPE_BYTES, "bytes binary varbinary blob"}};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (struct bytes rest = bytes_of(groups[i].names), word; bytes_next_part(&rest, ' ', &word);)
            if (bytes_is_any_case(word, name))
                return groups[i].type;
    return TYPE_TEXT;
}

/* The transformer's state is an array with each column's default. */
static void *open_defaults(const void *config, const struct host *host, struct schema *schema, struct err *err)
{
    struct objects list = ((const struct defaults_config *)config)->columns;
    const struct listed_column *listed = list.items;
    size_t count = schema ? schema->count : 0;
    if (schema && list.count > count) {
        (void)host_refuse(host, "column", err, "%zu columns are listed, but the reader gives %zu", list.count, count);
        return NULL;
    }
    struct value *defaults = calloc(count + 1, sizeof *defaults);
    if (!defaults) {
        err_no_memory(err);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (list.count == 0)
            defaults[i] = default_of(schema->fields[i].type);
        else if (i < list.count && listed[i].type)
            defaults[i] = default_of(type_named(listed[i].type));
    }
    return defaults;
}

static bool apply_defaults(void *self, struct batch *batch, struct err *err)
{
    const struct value *defaults = self;
    for (size_t i = 0; i < batch->schema->count; i++) {
        if (defaults[i].type == TYPE_NULL || !memchr(batch->columns[i].types, TYPE_NULL, batch->rows))
            continue;
        struct column *column = batch_edit(batch, i);
        if (!column)
            return err_no_memory(err);
        for (size_t row = 0; row < batch->rows; row++)
            if (column->types[row] == TYPE_NULL)
                column_set(column, row, defaults[i]);
    }
    return true;
}

const struct transformer_plugin null_to_default_transformer = {
    .plugin =
        {
            .kind = PLUGIN_TRANSFORMER,
            .name = "dx_null_to_default",
            .summary = "Replaces NULL by zero, false or empty text.",
            .options = defaults_options,
            .config_size = sizeof(struct defaults_config),
        },
    .open = open_defaults,
    .apply = apply_defaults,
    .close = free,
    .never_masks = true,
};
