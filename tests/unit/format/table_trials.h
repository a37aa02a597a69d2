/* table_trials.h: Parquet and ORC files in memory, for their unit test and their fuzz targets. */
#ifndef TESTS_FORMAT_TABLE_TRIALS_H
#define TESTS_FORMAT_TABLE_TRIALS_H

#include <stdlib.h>

#include "../in_memory.h"
#include "base/number/decimal.h"
#include "base/utf8.h"
#include "format/columnar/table_file.h"

enum { TRIAL_MEMORY = 16 << 20, TRIAL_BATCHES = 12 };

static inline bool is_canonical(struct value value)
{
    struct decimal decimal;
    if (value.type == TYPE_DECIMAL)
        return decimal_parse(value.as.bytes, &decimal);
    if (value.type == TYPE_TIME)
        return value.as.natural <= NANOS_PER_DAY;
    if (type_holds_datetime(value.type))
        return value.as.datetime.nanos < NANOS_PER_SECOND && value.as.datetime.month - 1U < 12;
    return !type_holds_bytes(value.type) || value.type == TYPE_BYTES || utf8_valid(value.as.bytes);
}

static inline void check_batch(const struct batch *batch)
{
    for (size_t i = 0; i < batch->schema->count; i++) {
        for (size_t row = 0; row < batch->rows; row++) {
            struct value value = column_get(&batch->columns[i], row);
            bool typed = value.type == TYPE_NULL || value.type == batch->schema->fields[i].type;
            if (!is_canonical(value) || (!typed && batch->fates[row] == ROW_KEPT))
                abort();
        }
    }
}

/* By position, as names may repeat. */
static inline bool choose_all(struct table_file *file, struct err *err)
{
    size_t *columns = ARENA_NEW(&file->arena, size_t, file->schema.count);
    if (!columns)
        abort();
    for (size_t i = 0; i < file->schema.count; i++)
        columns[i] = i;
    return table_choose(file, columns, file->schema.count, err);
}

typedef void table_probe_fn(struct table_file *file);

/* Any bytes give rows of valid values, or an error that names the file. `probe` may be NULL. */
static inline void try_table(table_open_fn *open, struct bytes content, table_probe_fn *probe)
{
    struct memory_input input = memory_input(content, 0, SIZE_MAX);
    struct err err;
    struct table_file *file = open(&input.input, content.size, (struct table_read_options){TRIAL_MEMORY, false}, &err);
    struct batch batch = {0};
    bool read = file && choose_all(file, &err), end = false;
    for (int i = 0; read && !end && i < TRIAL_BATCHES; i++) {
        read = batch_reset(&batch, &file->schema, 300, 1 << 16, &err) && table_next(file, &batch, &end, &err);
        if (read)
            check_batch(&batch);
    }
    if (!read && !starts_with(err.text, input.input.name))
        abort();
    if (file && probe)
        probe(file);
    batch_free(&batch);
    table_close(file);
}

#endif
