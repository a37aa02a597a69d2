#include "plugins/hudi/commit/base_file.h"

#include "base/number/number.h"

enum { ROW_GROUP_BYTES = 32 << 20 };

bool base_file_open(struct base_file *base, struct transaction *transaction, const char *partition,
                    const struct file_group *group, struct err *err)
{
    const struct hudi_table *table = transaction->lock->table;
    struct parquet_write_options options = {transaction->settings.codec, table->columns.record->name, ROW_GROUP_BYTES};
    *base = (struct base_file){transaction, .file = transaction_add_file(transaction, partition, group, false, err)};
    if (!base->file)
        return false;
    base->output = table->store->calls->create(table->store, base->file->path, err);
    if (!base->output)
        return false;
    base->writer = parquet_writer_open(base->output, &table->columns.schema, options, err);
    return base->writer != NULL;
}

char *sequence_format(char *out, const struct transaction *transaction, const struct written_file *file, uint64_t row)
{
    out = stpcpy(out, transaction->instant.time);
    *out++ = '_';
    out = uint_format(out, file->task);
    *out++ = '_';
    return uint_format(out, row);
}

static inline void set_text(struct column *column, size_t row, struct bytes text)
{
    column->types[row] = TYPE_TEXT;
    column->cells[row].bytes = text;
}

bool base_file_write(void *self, struct batch *batch, struct err *err)
{
    struct base_file *base = self;
    struct column *columns = batch->columns;
    const char *time = arena_string(&batch->arena, base->transaction->instant.time);
    char *next = arena_bytes(&batch->arena, batch->rows * SEQUENCE_TEXT_MAX);
    if (!time || !next)
        return err_no_memory(err);
    struct bytes now = bytes_of(time), partition = bytes_of(base->file->partition), name = bytes_of(base->file->name);
    for (size_t row = 0; row < batch->rows; row++) {
        if (columns[META_KEY].types[row] != TYPE_TEXT)
            return err_set(err, ERR_FATAL, "%s: a row has no _hoodie_record_key", batch->origin);
        key_summary_add(&base->keys, columns[META_KEY].cells[row].bytes);
        set_text(&columns[META_PARTITION], row, partition);
        set_text(&columns[META_FILE], row, name);
        if (columns[META_COMMIT_TIME].types[row] != TYPE_NULL)
            continue;
        char *end = sequence_format(next, base->transaction, base->file, base->stamped++);
        set_text(&columns[META_COMMIT_TIME], row, now);
        set_text(&columns[META_SEQUENCE], row, bytes_between(next, end));
        next = end;
    }
    base->file->rows += batch->rows;
    return parquet_write(base->writer, batch, err) || err_wrap(err, "%s", base->file->path);
}

bool base_file_finish(struct base_file *base, struct err *err)
{
    parquet_add_metadata(base->writer, "parquet.avro.schema", bytes_of(base->transaction->lock->table->columns.avro));
    parquet_add_metadata(base->writer, "writer.model.name", bytes_of("avro"));
    /* Spark knows no other sign that dates before 1582 are proleptic, and fails on them without it. */
    parquet_add_metadata(base->writer, "org.apache.spark.version", bytes_of("3.1.0"));
    if (!key_summary_write(&base->keys, base->writer, err) || !parquet_finish(base->writer, err))
        return false;
    base->file->size = parquet_written(base->writer);
    return base->output->calls->finish(base->output, err);
}

void base_file_close(struct base_file *base)
{
    parquet_writer_close(base->writer);
    output_close(base->output);
    key_summary_free(&base->keys);
    *base = (struct base_file){0};
}
