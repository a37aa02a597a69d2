#include "plugins/file/hive_partitions.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "data/batch_view.h"
#include "format/text/columns.h"
#include "hive/partition_path.h"
#include "job/config/options.h"

struct partitioned_format {
    struct read_format format;
    struct read_format_calls calls;
    struct read_format *inner;
    struct file_source *job;
    struct text_column *columns;
    size_t count;
    const struct partition_layout *layout; /* NULL if the partition columns come last. */
    /* The positions in the schema of each of `columns`, which is IN_THE_FILE for some, and of the file's own. */
    size_t *positions, *inner_positions;
};

#define IN_THE_FILE SIZE_MAX

struct partitioned_decoder {
    struct decoder decoder;
    struct partitioned_format *format;
    struct decoder *inner;
    struct arena arena;
    struct value *values;
};

static bool find_value(struct partitioned_decoder *self, const char *path, size_t index, struct err *err)
{
    const struct text_column *column = &self->format->columns[index];
    struct bytes found = hive_partition_find(path, column->name);
    if (!found.data)
        return err_set(err, ERR_FATAL, "%s is in no folder called %s=..., as hivePartitionColumn needs", path,
                       column->name);
    if (hive_partition_is_null(found))
        return true;
    struct bytes text = hive_partition_decode(found, &self->arena);
    if (!text.data)
        return err_no_memory(err);
    if ((utf8_valid(text) || err_set(err, ERR_FATAL, "it is not UTF-8")) &&
        text_column_convert(column, text, self->format->job->host->rules, &self->arena, &self->values[index], err))
        return true;
    err->kind = ERR_FATAL;
    return err_wrap(err, "%s: partition %s", path, column->name);
}

static bool is_in_the_file(const struct partitioned_format *self, const char *name)
{
    const struct schema *inner = &self->inner->schema;
    for (size_t i = 0; self->job->host->exact && inner->named && i < inner->count; i++)
        if (strcasecmp(inner->fields[i].name, name) == 0)
            return true;
    return false;
}

static bool extend_schema(struct partitioned_format *self, struct err *err)
{
    const struct schema *inner = &self->inner->schema;
    const struct partition_layout *layout = self->layout;
    struct schema *schema = &self->format.schema;
    *schema = *inner;
    if (inner->count == 0)
        return true;
    schema->ragged = false;
    schema->fields = ARENA_NEW(&self->job->arena, struct field, inner->count + self->count);
    self->positions = ARENA_NEW(&self->job->arena, size_t, self->count);
    self->inner_positions = ARENA_NEW(&self->job->arena, size_t, inner->count);
    if (!schema->fields || !self->positions || !self->inner_positions)
        return err_no_memory(err);
    for (size_t i = 0; i < inner->count; i++) {
        self->inner_positions[i] = layout ? layout->data_columns[i] : i;
        schema->fields[self->inner_positions[i]] = inner->fields[i];
    }
    for (size_t i = 0; i < self->count; i++) {
        const struct text_column *column = &self->columns[i];
        self->positions[i] = layout                               ? layout->columns[i]
                             : is_in_the_file(self, column->name) ? IN_THE_FILE
                                                                  : schema->count;
        if (self->positions[i] == IN_THE_FILE)
            continue;
        schema->fields[self->positions[i]] = (struct field){.name = column->name, .type = column->type};
        schema->count++;
    }
    return true;
}

static bool describe(struct decoder *decoder, bool *described, struct err *err)
{
    struct partitioned_decoder *self = (struct partitioned_decoder *)decoder;
    return self->inner->calls->describe(self->inner, described, err) && extend_schema(self->format, err);
}

static bool fill_column(struct batch *batch, struct column *column, struct value value)
{
    if (value.type == TYPE_TEXT || value.type == TYPE_DECIMAL || value.type == TYPE_BYTES) {
        /* The rows outlive the decoder. */
        if (!(value.as.bytes.data = arena_copy(&batch->arena, value.as.bytes.data, value.as.bytes.size)))
            return false;
    }
    for (size_t row = 0; row < batch->rows; row++)
        column_set(column, row, value);
    return true;
}

static bool next(struct decoder *decoder, struct batch *batch, bool *end, struct err *err)
{
    struct partitioned_decoder *self = (struct partitioned_decoder *)decoder;
    const struct partitioned_format *format = self->format;
    const struct schema *inner = &format->inner->schema;
    struct batch_view view;
    if (!batch_view_begin(&view, batch, inner, format->inner_positions, err))
        return false;
    bool read = self->inner->calls->next(self->inner, batch, end, err);
    batch_view_end(&view, batch);
    for (size_t row = 0; batch->shapes && row < batch->rows; row++)
        if (batch->shapes[row].width != inner->count)
            batch_reject(batch, row, NO_COLUMN, "the record has %zu fields, not %zu", batch->shapes[row].width,
                         inner->count);
    batch->shapes = NULL;
    for (size_t i = 0; inner->count > 0 && i < format->count; i++)
        if (format->positions[i] != IN_THE_FILE &&
            !fill_column(batch, &batch->columns[format->positions[i]], self->values[i]))
            return err_no_memory(err);
    return read;
}

static void close_decoder(struct decoder *decoder)
{
    struct partitioned_decoder *self = (struct partitioned_decoder *)decoder;
    if (self->inner)
        self->inner->calls->close(self->inner);
    arena_free(&self->arena);
    free(self);
}

static struct decoder *open_decoder(struct read_format *base, struct input *input, struct piece piece, struct err *err)
{
    static const struct decoder_calls calls = {describe, next, close_decoder};
    struct partitioned_format *format = (struct partitioned_format *)base;
    struct partitioned_decoder *self = malloc(sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct partitioned_decoder){{&calls}, .format = format};
    bool found = (self->values = ARENA_NEW(&self->arena, struct value, format->count)) || err_no_memory(err);
    for (size_t i = 0; found && i < format->count; i++)
        found = find_value(self, input->name, i, err);
    if (found)
        self->inner = format->inner->calls->open(format->inner, input, piece, err);
    if (self->inner)
        return &self->decoder;
    close_decoder(&self->decoder);
    return NULL;
}

static bool cut(struct read_format *base, struct input *input, uint64_t size, uint64_t piece_size, struct arena *arena,
                struct pieces *pieces, struct err *err)
{
    struct read_format *inner = ((struct partitioned_format *)base)->inner;
    return inner->calls->cut(inner, input, size, piece_size, arena, pieces, err);
}

static bool plan_column(struct file_source *job, const struct json *item, const char *path, struct text_column *column,
                        struct err *err)
{
    static const char *const words[] = {"string",  "long",    "int",  "bigint", "double",
                                        "decimal", "boolean", "date", NULL};
    static const enum type types[] = {TYPE_TEXT,    TYPE_INT,     TYPE_INT,  TYPE_INT,
                                      TYPE_DECIMAL, TYPE_DECIMAL, TYPE_BOOL, TYPE_TIMESTAMP};
    struct given {
        const char *name, *format;
        int type;
    } given = {.name = item->text.data};
    static const struct opt options[] = {
        {.name = "name",
         .alias = "value",
         .type = OPT_STRING,
         .offset = offsetof(struct given, name),
         .flags = OPT_REQUIRED},
        {.name = "type", .type = OPT_CHOICE, .offset = offsetof(struct given, type), .choices = words},
        {.name = "format", .type = OPT_STRING, .offset = offsetof(struct given, format)},
        {.name = "index", .type = OPT_IGNORED},
        {0},
    };
    if (item->kind != JSON_STRING && !options_fill(options, item, &given, path, &job->arena, err))
        return false;
    *column = (struct text_column){.type = types[given.type], .name = given.name};
    if (is_blank(given.format))
        return true;
    column->pattern = date_pattern_compile(&job->arena, given.format, job->host->rules->locale, err);
    return column->pattern || err_wrap(err, "%s.format", path);
}

static bool wrap_format(struct file_source *job, struct text_column *columns, size_t count,
                        const struct partition_layout *layout, struct err *err)
{
    struct partitioned_format *self = ARENA_NEW(&job->arena, struct partitioned_format, 1);
    if (!self)
        return err_no_memory(err);
    *self = (struct partitioned_format){*job->format, *job->format->calls, job->format, job, columns,
                                        count,        .layout = layout};
    self->calls.open = open_decoder;
    self->calls.cut = cut;
    self->format.calls = &self->calls;
    job->format = &self->format;
    return extend_schema(self, err);
}

bool hive_partitions_add(struct file_source *job, const struct json *list, struct err *err)
{
    if (list && list->kind != JSON_ARRAY)
        return host_refuse(job->host, "hivePartitionColumn", err, "expected a list of names or objects");
    if (!list || list->count == 0)
        return true;
    struct text_column *columns = ARENA_NEW(&job->arena, struct text_column, list->count);
    if (!columns)
        return err_no_memory(err);
    for (size_t i = 0; i < list->count; i++) {
        const char *path = arena_printf(&job->arena, "%s.hivePartitionColumn[%zu]", job->host->path, i);
        if (!(path || err_no_memory(err)) || !plan_column(job, &list->items[i], path, &columns[i], err))
            return false;
    }
    return wrap_format(job, columns, list->count, NULL, err);
}

bool hive_partitions_place(struct file_source *job, const struct partition_layout *layout, struct err *err)
{
    struct text_column *columns = ARENA_NEW(&job->arena, struct text_column, layout->names.count);
    if (!columns)
        return err_no_memory(err);
    for (size_t i = 0; i < layout->names.count; i++)
        columns[i] = (struct text_column){.type = TYPE_TEXT, .name = layout->names.items[i]};
    return wrap_format(job, columns, layout->names.count, layout, err);
}
