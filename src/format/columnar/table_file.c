#include "format/columnar/table_file.h"

#include <stdlib.h>

#include "base/utf8.h"

struct table_slot {
    const struct field *field;
    void *column; /* NULL if it is absent. */
};

void *table_new(size_t struct_size, const struct table_file_calls *calls, struct input *input, uint64_t size,
                struct table_read_options options, struct err *err)
{
    if (!input->calls->read_at) {
        err_record(err, ERR_FATAL, "%s: this format is read from its end, so it cannot come from a pipe", input->name);
        return NULL;
    }
    struct table_file *file = calloc(1, struct_size);
    if (!file) {
        (void)err_no_memory(err);
        return NULL;
    }
    file->calls = calls;
    file->allowance.limit = options.memory_limit > 0 ? options.memory_limit : TABLE_USUAL_MEMORY;
    file->ranges = (struct ranges){.input = input, .file_size = size, .allowance = &file->allowance};
    file->end_part = SIZE_MAX;
    file->ordinal = 1;
    return file;
}

void table_close(struct table_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < file->slot_count; i++)
        if (file->slots[i].column)
            file->calls->close_column(file->slots[i].column);
    file->calls->close(file);
    ranges_free(&file->ranges);
    arena_free(&file->arena);
    free(file);
}

struct table_file *table_abandon(struct table_file *file, struct err *err)
{
    (void)err_wrap(err, "%s", file->ranges.input->name);
    table_close(file);
    return NULL;
}

const char *table_keep_name(struct table_file *file, struct bytes name, struct err *err)
{
    if (!utf8_valid(name)) {
        (void)table_damaged(err, "a column's name is not text");
        return NULL;
    }
    char *kept = TABLE_NEW(file, char, name.size + 1, err);
    return kept && name.size > 0 ? memcpy(kept, name.data, name.size) : kept;
}

size_t table_find(const struct schema *schema, const char *name)
{
    size_t found = ABSENT_COLUMN;
    for (size_t i = 0; i < schema->count; i++) {
        if (strcmp(schema->fields[i].name, name) == 0)
            return i;
        if (found == ABSENT_COLUMN && strcasecmp(schema->fields[i].name, name) == 0)
            found = i;
    }
    return found;
}

bool table_choose(struct table_file *file, const size_t *columns, size_t count, struct err *err)
{
    if (!(file->slots = TABLE_NEW(file, struct table_slot, count, err)))
        return err_wrap(err, "%s", file->ranges.input->name);
    file->slot_count = count;
    for (size_t i = 0; i < count; i++) {
        if (columns[i] == ABSENT_COLUMN)
            continue;
        file->slots[i].field = &file->schema.fields[columns[i]];
        if (!(file->slots[i].column = file->calls->open_column(file, columns[i], err)))
            return err_wrap(err, "%s: column %s", file->ranges.input->name, file->slots[i].field->name);
    }
    return true;
}

bool table_choose_names(struct table_file *file, const struct schema *wanted, struct err *err)
{
    size_t *columns = ARENA_NEW(&file->arena, size_t, wanted->count);
    if (!columns)
        return err_no_memory(err);
    for (size_t i = 0; i < wanted->count; i++)
        columns[i] = table_find(&file->schema, wanted->fields[i].name);
    return table_choose(file, columns, wanted->count, err);
}

void table_seek(struct table_file *file, size_t first, size_t end)
{
    file->part = first;
    file->end_part = end;
    file->left = 0;
    file->ordinal = 1;
    for (size_t i = 0; i < first; i++)
        file->ordinal += file->parts[i].rows;
}

static bool blame(const struct table_slot *slot, struct err *err)
{
    return err_wrap(err, "column %s", slot->field->name);
}

static bool enter_part(struct table_file *file, struct err *err)
{
    size_t part = file->part++;
    file->left = file->parts[part].rows;
    if (file->left == 0)
        return true;
    if (file->calls->enter && !file->calls->enter(file, part, err))
        return false;
    for (const struct table_slot *slot = file->slots; slot < file->slots + file->slot_count; slot++)
        if (slot->column && !file->calls->plan(slot->column, part, err))
            return blame(slot, err);
    return ranges_fetch(&file->ranges, err);
}

static void reject_out_of_range(const struct field *field, struct batch *batch, size_t column, size_t first)
{
    for (size_t row = first; row < batch->rows; row++) {
        enum type type = (enum type)batch->columns[column].types[row];
        if (type != TYPE_NULL && type != field->type)
            batch_reject(batch, row, (int)column, "the file holds a value that is not valid as %s",
                         field->type == TYPE_TEXT ? "UTF-8 text" : type_name(field->type));
    }
}

static bool read_step(struct table_file *file, struct batch *batch, struct err *err)
{
    size_t first = batch->rows, rows = MIN_OF(batch->capacity - first, file->left);
    size_t budget = batch->byte_budget / MAX_OF(MIN_OF(file->slot_count, 4), 1);
    for (const struct table_slot *slot = file->slots; slot < file->slots + file->slot_count; slot++)
        if (slot->column && !file->calls->ready(slot->column, budget, &rows, err))
            return blame(slot, err);
    for (size_t i = 0; i < rows; i++)
        batch_add_row(batch, file->ordinal + i);
    file->ordinal += rows;
    file->left -= rows;
    for (size_t i = 0; i < file->slot_count; i++) {
        const struct table_slot *slot = &file->slots[i];
        struct cells out = {batch->columns[i].types + first, batch->columns[i].cells + first, &batch->arena, false};
        if (!slot->column) {
            memset(out.types, TYPE_NULL, rows);
            continue;
        }
        if (!file->calls->read(slot->column, rows, &out, err))
            return blame(slot, err);
        if (file->left == 0 && file->calls->ended && !file->calls->ended(slot->column))
            return table_damaged(err, "there are more values than rows") || blame(slot, err);
        if (out.out_of_range)
            reject_out_of_range(slot->field, batch, i, first);
    }
    return true;
}

bool table_next(struct table_file *file, struct batch *batch, bool *end, struct err *err)
{
    while (!(*end = file->left == 0 && file->part >= MIN_OF(file->end_part, file->part_count)) && !batch_full(batch))
        if (!(file->left == 0 ? enter_part(file, err) : read_step(file, batch, err)))
            return err_wrap(err, "%s: %s %zu", file->ranges.input->name, file->calls->part_name, file->part);
    return true;
}
