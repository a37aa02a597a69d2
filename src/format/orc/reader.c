/* An ORC file as a table_file. Nested values become JSON text. */
#include "base/json/write.h"
#include "format/columns/json_value.h"
#include "format/orc/column.h"

/* One of the schema's columns: a reader for its type, and for each of that type's descendants. */
struct tree {
    struct orc_column *columns;
    size_t count;
    struct nested_text nested;
    struct byte_runs root_present; /* A row as a whole can be NULL. */
    struct stream root_stream;
};

static struct orc_column *next_sibling(struct orc_column *column)
{
    return column + 1 + column->type->descendants;
}

static bool add_value(struct nested_text *nested, struct orc_column *column, struct err *err);

static bool add_items(struct nested_text *nested, struct orc_column *column, struct err *err)
{
    bool map = column->type->kind == KIND_MAP;
    buf_add_char(&nested->text, map ? '{' : '[');
    for (uint64_t i = 0, count = *integer_runs_take(&column->seconds, 1); i < count; i++) {
        buf_add(&nested->text, ",", i > 0);
        size_t start = nested->text.size;
        if (!add_value(nested, column + 1, err))
            return false;
        if (map)
            nested_end_key(nested, start);
        if (map && !add_value(nested, next_sibling(column + 1), err))
            return false;
    }
    buf_add_char(&nested->text, map ? '}' : ']');
    return true;
}

static bool add_members(struct nested_text *nested, struct orc_column *column, struct err *err)
{
    struct orc_column *child = column + 1;
    buf_add_char(&nested->text, '{');
    for (size_t i = 0; i < column->type->child_count; i++, child = next_sibling(child)) {
        buf_add(&nested->text, ",", i > 0);
        json_write_string(&nested->text, child->type->name);
        buf_add_char(&nested->text, ':');
        if (!add_value(nested, child, err))
            return false;
    }
    buf_add_char(&nested->text, '}');
    return true;
}

static bool add_variant(struct nested_text *nested, struct orc_column *column, struct err *err)
{
    uint8_t tag;
    byte_runs_take(&column->bytes, &tag, 1);
    if (tag >= column->type->child_count)
        return table_damaged(err, "a union's tag is not valid");
    struct orc_column *child = column + 1;
    for (uint8_t i = 0; i < tag; i++)
        child = next_sibling(child);
    buf_printf(&nested->text, "{\"tag\":%d,\"value\":", tag);
    bool added = add_value(nested, child, err);
    buf_add_char(&nested->text, '}');
    return added;
}

static bool add_present(struct nested_text *nested, struct orc_column *column, struct err *err)
{
    enum orc_kind kind = column->type->kind;
    if (column->type->field.type == TYPE_JSON)
        return (kind == KIND_STRUCT ? add_members : kind == KIND_UNION ? add_variant : add_items)(nested, column, err);
    uint8_t type = TYPE_NULL;
    union cell cell = {0};
    struct cells out = {&type, &cell, &nested->scratch, false};
    if (!orc_column_take(column, 1, &out, err))
        return false;
    nested->out_of_range |= out.out_of_range;
    json_value_write(&nested->text, (struct value){(enum type)type, cell});
    return true;
}

static bool add_value(struct nested_text *nested, struct orc_column *column, struct err *err)
{
    uint8_t present = 1;
    if (column->has_nulls)
        byte_runs_take_bits(&column->present, &present, 1);
    if (!present)
        buf_add_text(&nested->text, "null");
    if (present && !add_present(nested, column, err))
        return false;
    return source_ok(&column->file->source, err) && nested_check(nested, &column->file->table.allowance, err);
}

static bool add_row(void *column, struct err *err)
{
    struct tree *self = column;
    return add_value(&self->nested, self->columns, err);
}

static void *open_column(struct table_file *table, size_t index, struct err *err)
{
    struct orc_file *file = (struct orc_file *)table;
    const struct orc_type *type = &file->types[file->column_types[index]];
    struct tree *self = TABLE_NEW(table, struct tree, 1, err);
    if (!self || !(self->columns = TABLE_NEW(table, struct orc_column, 1 + type->descendants, err)))
        return NULL;
    for (; self->count <= type->descendants; self->count++) {
        self->columns[self->count].file = file;
        self->columns[self->count].type = type + self->count;
    }
    return self;
}

static bool plan(void *column, size_t part, struct err *err)
{
    (void)part;
    struct tree *self = column;
    const struct orc_type *root = self->columns->file->types;
    self->root_present = (struct byte_runs){
        .stream = self->columns->type != root && root->streams[STREAM_PRESENT].size > 0 ? &self->root_stream : NULL};
    if (self->root_present.stream &&
        !stream_plan(&self->root_stream, &self->columns->file->source, root->streams[STREAM_PRESENT].offset,
                     root->streams[STREAM_PRESENT].size, err))
        return false;
    for (size_t i = 0; i < self->count; i++)
        if (!orc_column_plan(&self->columns[i], err))
            return false;
    return true;
}

static bool ready(void *column, size_t budget, size_t *rows, struct err *err)
{
    struct tree *self = column;
    if (self->columns->type->field.type != TYPE_JSON)
        return orc_column_ready(self->columns, budget, rows, err);
    nested_ready(&self->nested, budget, rows);
    return true;
}

static bool read_values(struct tree *self, size_t rows, struct cells *out, struct err *err)
{
    struct orc_column *column = self->columns;
    if (column->type->field.type == TYPE_JSON)
        return nested_read(&self->nested, add_row, self, rows, out, err);
    uint8_t present[STREAM_STEP];
    size_t count = column->has_nulls ? byte_runs_take_bits(&column->present, present, rows) : rows;
    if (!orc_column_take(column, count, out, err))
        return false;
    if (count < rows)
        cells_spread(out, present, count, rows);
    return true;
}

static bool read_rows(void *column, size_t rows, struct cells *out, struct err *err)
{
    struct tree *self = column;
    uint8_t present[STREAM_STEP];
    size_t count = self->root_present.stream ? byte_runs_take_bits(&self->root_present, present, rows) : rows;
    if (!read_values(self, count, out, err))
        return false;
    if (count < rows)
        cells_spread(out, present, count, rows);
    return source_ok(&self->columns->file->source, err);
}

static void close_column(void *column)
{
    struct tree *self = column;
    for (size_t i = 0; i < self->count; i++)
        orc_column_free(&self->columns[i]);
    stream_free(&self->root_stream);
    nested_free(&self->nested);
}

static void close_file(struct table_file *table)
{
    struct orc_file *file = (struct orc_file *)table;
    stream_free(&file->stream);
    room_free(&file->footer, &table->allowance);
    room_free(&file->stripe_footer, &table->allowance);
    room_free(&file->source.block, &table->allowance);
    block_coder_free(&file->source.coder);
}

struct table_file *orc_open(struct input *input, uint64_t size, struct table_read_options options, struct err *err)
{
    static const struct table_file_calls calls = {"stripe",  open_column, orc_enter_stripe, plan,      ready,
                                                  read_rows, NULL,        close_column,     close_file};
    struct orc_file *file = table_new(sizeof *file, &calls, input, size, options, err);
    if (!file)
        return NULL;
    file->source.ranges = &file->table.ranges;
    /* Hive leaves a file of no bytes for an empty bucket. */
    return size == 0 || orc_read_footer(file, err) ? &file->table : table_abandon(&file->table, err);
}
