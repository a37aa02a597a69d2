#include "hive/partition_layout.h"

#include <limits.h>

#include "base/utf8.h"
#include "data/value_text.h"
#include "hive/partition_path.h"

static bool has_column(const struct partition_layout *layout, size_t column)
{
    for (size_t i = 0; i < layout->names.count; i++)
        if (layout->columns[i] == column)
            return true;
    return false;
}

/* The schema's count if there is none. */
static size_t find_field(const struct schema *schema, struct bytes name)
{
    size_t found = schema->count;
    for (size_t i = schema->count; i-- > 0;) {
        if (bytes_is(name, schema->fields[i].name))
            return i;
        found = bytes_is_any_case(name, schema->fields[i].name) ? i : found;
    }
    return found;
}

bool partition_layout_make(struct partition_layout *layout, const struct schema *schema, struct strings wanted,
                           const char **missing, struct arena *arena, struct err *err)
{
    const char **names = ARENA_NEW(arena, const char *, schema->count + 1);
    *layout = (struct partition_layout){{names, 0},
                                        .columns = ARENA_NEW(arena, size_t, schema->count + 1),
                                        .data_columns = ARENA_NEW(arena, size_t, schema->count + 1)};
    *missing = NULL;
    if (!names || !layout->columns || !layout->data_columns)
        return err_no_memory(err);
    for (size_t i = 0; i < wanted.count; i++) {
        for (struct bytes rest = bytes_of(wanted.items[i]), name; bytes_next_part(&rest, ',', &name);) {
            name = bytes_trim(name);
            size_t column = find_field(schema, name);
            if (has_column(layout, column))
                return err_set(err, ERR_CONFIG, "it names %.*s twice", BYTES_ARGS(name));
            if (column < schema->count) {
                layout->columns[layout->names.count] = column;
                names[layout->names.count++] = schema->fields[column].name;
            } else if (!*missing && !(*missing = arena_copy(arena, name.data, name.size))) {
                return err_no_memory(err);
            }
        }
    }
    for (size_t column = 0; column < schema->count; column++)
        if (!has_column(layout, column))
            layout->data_columns[layout->data_count++] = column;
    return true;
}

bool partition_layout_data(const struct partition_layout *layout, const struct schema *whole, struct schema *data,
                           struct arena *arena, struct err *err)
{
    struct field *fields = ARENA_NEW(arena, struct field, layout->data_count + 1);
    if (!fields)
        return err_no_memory(err);
    for (size_t i = 0; i < layout->data_count; i++)
        fields[i] = whole->fields[layout->data_columns[i]];
    *data = (struct schema){fields, layout->data_count, .named = whole->named, .table_name = whole->table_name};
    return true;
}

/* NULL, or why the value can have no folder. */
static const char *add_value(const struct partition_layout *layout, struct value value, struct buf *out)
{
    size_t start = out->size;
    if (value.type == TYPE_BYTES && !utf8_valid(value.as.bytes))
        return "bytes that are not text cannot name a partition's folder";
    if (value.type == TYPE_TEXT && bytes_is(value.as.bytes, HIVE_DEFAULT_PARTITION)) {
        /* With one character escaped, the text differs from the name that stands for NULL. */
        buf_printf(out, "%%5F%s", &HIVE_DEFAULT_PARTITION[1]);
        return NULL;
    }
    if (value.type != TYPE_NULL)
        value_format_canonical(out, value);
    if (out->size > start) {
        hive_partition_escape(out, start);
        return NULL;
    }
    buf_add_text(out, HIVE_DEFAULT_PARTITION);
    return value.type == TYPE_NULL || layout->empty_as_null || out->failed
               ? NULL
               : "Hive has no partition for empty text; emptyAsNull (for copy, --empty-as-null) puts such rows in the "
                 "one for NULL";
}

bool partition_layout_add_path(const struct partition_layout *layout, struct batch *batch, size_t row, struct buf *out)
{
    for (size_t i = 0; i < layout->names.count; i++) {
        buf_add(out, "/", i > 0);
        size_t start = out->size;
        buf_add_text(out, layout->names.items[i]);
        hive_partition_escape(out, start);
        buf_add_char(out, '=');
        const char *problem = add_value(layout, column_get(&batch->columns[layout->columns[i]], row), out);
        if (!problem && out->size - start > NAME_MAX)
            problem = "a partition's folder can have a name of at most 255 bytes";
        if (problem) {
            batch_reject(batch, row, (int)layout->columns[i], "%s", problem);
            return false;
        }
    }
    return true;
}

bool partition_layout_to_text(const struct partition_layout *layout, struct batch *batch, struct err *err)
{
    AUTO_BUF text = {0};
    for (size_t i = 0; i < layout->names.count; i++) {
        struct column *column = batch_edit(batch, layout->columns[i]);
        if (!column)
            return err_no_memory(err);
        for (size_t row = 0; row < batch->rows; row++) {
            text.size = 0;
            if (column->types[row] != TYPE_NULL)
                value_format_canonical(&text, column_get(column, row));
            if (text.size == 0 && layout->empty_as_null)
                column->types[row] = TYPE_NULL;
            if (column->types[row] != TYPE_NULL && !batch_set_bytes(batch, column, row, TYPE_TEXT, buf_bytes(&text)))
                return err_no_memory(err);
        }
    }
    return buf_ok(&text, err);
}
