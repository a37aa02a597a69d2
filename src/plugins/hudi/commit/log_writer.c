#include "plugins/hudi/commit/log_writer.h"

#include "data/packed_row.h"
#include "plugins/hudi/commit/base_file.h"
#include "plugins/hudi/table/log_records.h"
#include "plugins/hudi/table/scan.h"

/* Blocks are kept small, since readers hold a whole one in memory. */
enum { BLOCK_BYTES = 8 << 20 };

struct pending_block {
    struct buf content;
    uint32_t count;
};

struct log_writer {
    const struct transaction *transaction;
    const struct hudi_table *table;
    struct written_file *file;
    struct output *output;
    struct value *values;
    size_t precombine;
    struct pending_block records, deletes;
    struct buf block;
};

static bool flush(struct log_writer *writer, struct pending_block *pending, struct err *err)
{
    const char *headers[HEADER_COUNT] = {writer->transaction->instant.time, [HEADER_SCHEMA] =
                                                                                writer->table->columns.avro};
    AUTO_BUF list = {0};
    if (pending->count == 0)
        return true;
    writer->block.size = 0;
    if (pending == &writer->records) {
        log_add_block(&writer->block, LOG_AVRO, headers, pending->count, buf_bytes(&pending->content));
    } else {
        avro_put_long(&list, pending->count);
        buf_add_bytes(&list, buf_bytes(&pending->content));
        avro_put_long(&list, 0);
        log_add_block(&writer->block, LOG_DELETES, headers, (uint32_t)list.size, buf_bytes(&list));
    }
    *(pending == &writer->records ? &writer->file->updates : &writer->file->deletes) += pending->count;
    pending->content.size = pending->count = 0;
    writer->file->size += writer->block.size;
    if (pending->content.failed || list.failed || writer->block.failed)
        return err_no_memory(err);
    if (!hudi_check_cancel(writer->table, err))
        return false;
    return writer->output->calls->write(writer->output, buf_bytes(&writer->block), err);
}

static struct value text_value(struct bytes text)
{
    return (struct value){TYPE_TEXT, {.bytes = text}};
}

static bool add_record(struct log_writer *writer, struct err *err)
{
    const struct avro_type *record = writer->table->columns.record;
    struct buf *out = &writer->records.content;
    struct value *values = writer->values;
    char sequence[SEQUENCE_TEXT_MAX];
    values[META_COMMIT_TIME] = text_value(bytes_of(writer->transaction->instant.time));
    values[META_SEQUENCE] = text_value(
        bytes_between(sequence, sequence_format(sequence, writer->transaction, writer->file, writer->file->rows++)));
    values[META_PARTITION] = text_value(bytes_of(writer->file->partition));
    values[META_FILE] = text_value(bytes_of(writer->file->id));
    size_t begun = log_begin_record(out);
    for (size_t i = 0; i < record->count; i++)
        if (!avro_write_value(out, record->members[i].type, &values[i]))
            return err_set(err, ERR_FATAL, "the row %.*s has no value that its column %s can hold",
                           BYTES_ARGS(values[META_KEY].as.bytes), record->members[i].name);
    log_end_record(out, begun);
    return true;
}

/* A delete's ordering value is usually the int 0. Hudi 1.0 fails on that in a table that is ordered by a field of
 * another type, so there the deleted row's own value is written. */
static bool add_delete(struct log_writer *writer, struct err *err)
{
    struct buf *out = &writer->deletes.content;
    avro_put_long(out, 1);
    avro_put_bytes(out, writer->values[META_KEY].as.bytes);
    avro_put_long(out, 1);
    avro_put_bytes(out, bytes_of(writer->file->partition));
    if (writer->precombine == ABSENT_COLUMN || !writer->table->config.event_time) {
        avro_put_long(out, BRANCH_INT);
        avro_put_long(out, 0);
        return true;
    }
    bool nullable;
    const struct avro_type *type = writer->table->columns.record->members[writer->precombine].type;
    avro_put_long(out, log_delete_branch(type));
    return avro_write_value(out, avro_sole_type(type, &nullable), &writer->values[writer->precombine]) ||
           err_set(err, ERR_FATAL, "the row %.*s has a precombine value of another type than its column's",
                   BYTES_ARGS(writer->values[META_KEY].as.bytes));
}

static bool write_all(struct log_writer *writer, struct sort_cursor *changes, struct err *err)
{
    for (;;) {
        const struct sort_record *change;
        if (!sorter_next(changes, &change, err))
            return false;
        if (!change)
            break;
        bool puts = change->payload.data[0] == PUT_ROW;
        struct pending_block *pending = puts ? &writer->records : &writer->deletes;
        packed_to_values((struct bytes){change->payload.data + 1, change->payload.size - 1}, writer->values,
                         writer->table->columns.schema.count);
        pending->count++;
        if (!(puts ? add_record : add_delete)(writer, err))
            return false;
        if (pending->content.size >= BLOCK_BYTES && !flush(writer, pending, err))
            return false;
    }
    if (!flush(writer, &writer->records, err) || !flush(writer, &writer->deletes, err))
        return false;
    return writer->output->calls->finish(writer->output, err);
}

/* Readers open every log of a file slice, so a log is written under a temporary name and then renamed. That is needless
 * on S3, where a file appears only when it is whole. */
bool log_write_changes(struct transaction *transaction, const struct file_group *group, struct sort_cursor *changes,
                       struct err *err)
{
    const struct hudi_table *table = transaction->lock->table;
    struct store *store = table->store;
    AUTO_ARENA arena = {0};
    struct log_writer writer = {transaction, table,
                                transaction_add_file(transaction, group->partition, group, true, err),
                                .values = ARENA_NEW(&arena, struct value, table->columns.schema.count),
                                .precombine = columns_find(&table->columns, table->config.precombine)};
    if (!writer.file)
        return false;

    const char *in_timeline = path_join(&arena, table->timeline.folder, writer.file->name);
    const char *path = store->calls->create_for ? writer.file->path
                       : in_timeline            ? path_temporary(&arena, in_timeline)
                                                : NULL;
    if (!path || !writer.values)
        return err_no_memory(err);
    writer.output = store->calls->create(store, path, err);
    if (!writer.output)
        return false;
    bool ok = write_all(&writer, changes, err);
    if (ok && path != writer.file->path)
        ok = store->calls->rename(store, path, writer.file->path, err);
    output_close(writer.output);
    if (!ok)
        (void)store->calls->remove(store, path, &(struct err){0});
    buf_free(&writer.records.content);
    buf_free(&writer.deletes.content);
    buf_free(&writer.block);
    return ok;
}
