#include "data/row_spool.h"

#include "data/packed_row.h"

enum { SORT_BYTES = 48 << 20, MIN_THREAD_BYTES = 4 << 20, BATCH_BYTES = 1 << 20 };
/* A record holds several rows, which makes the sort cheap. But a merge holds one record of each run in memory. */
enum { RECORD_BYTES = 4 << 10 };
/* A record's order has the split's number above so many bits, and counts the split's records in them. */
enum { RECORD_BITS = 36 };

/* A record is the source table's index, and then each row after its head. */
struct row_head {
    uint64_t ordinal;
    uint32_t size;
} __attribute__((packed));

struct sorter *row_spool_new(size_t threads, struct err *err)
{
    return sorter_new(MAX_OF(SORT_BYTES / MAX_OF(threads, 1), MIN_THREAD_BYTES), err);
}

bool spool_writer_open(struct spool_writer *writer, struct sorter *sorter, const struct write_task *task,
                       struct err *err)
{
    *writer = (struct spool_writer){sorter_take_buffer(sorter, err), task->table, (uint64_t)task->index << RECORD_BITS};
    return writer->buffer != NULL;
}

static void add_row(struct buf *record, const struct batch *batch, size_t row)
{
    struct row_head head = {batch->ordinals[row], 0};
    size_t start = record->size;
    buf_add(record, &head, sizeof head);
    packed_add_batch_row(record, batch, row);
    if (record->failed)
        return;
    head.size = (uint32_t)(record->size - start - sizeof head);
    memcpy(record->data + start, &head, sizeof head);
}

bool spool_writer_add(struct spool_writer *writer, uint64_t bucket, struct bytes key, const struct batch *batch,
                      const uint32_t *rows, size_t count, struct err *err)
{
    for (size_t i = 0; i < count;) {
        struct buf *record = sorter_begin_record(writer->buffer, bucket, key, writer->order++);
        size_t full = record->size + RECORD_BYTES;
        buf_add(record, &writer->table, sizeof writer->table);
        for (; i < count && record->size < full; i++)
            add_row(record, batch, rows ? rows[i] : i);
        if (!sorter_end_record(writer->buffer, err))
            return false;
    }
    return true;
}

void spool_writer_close(struct spool_writer *writer)
{
    sorter_return_buffer(writer->buffer);
    writer->buffer = NULL;
}

static size_t table_of(const struct sort_record *record)
{
    size_t table;
    memcpy(&table, record->payload.data, sizeof table);
    return table;
}

static bool next_record(struct spool_reader *reader, struct err *err)
{
    if (!sorter_next(reader->cursor, &reader->record, err))
        return false;
    if (reader->record) {
        struct bytes payload = reader->record->payload;
        reader->rest = bytes_between(payload.data + sizeof(size_t), payload.data + payload.size);
    }
    return true;
}

bool spool_reader_open(struct spool_reader *reader, struct sorter *sorter, uint64_t bucket, struct err *err)
{
    *reader = (struct spool_reader){.cursor = sorter_open(sorter, bucket, err)};
    return reader->cursor && next_record(reader, err);
}

static bool take_rows(struct spool_reader *reader, struct err *err)
{
    while (reader->rest.size > 0 && !batch_full(&reader->batch)) {
        struct row_head head;
        memcpy(&head, reader->rest.data, sizeof head);
        struct bytes row = {reader->rest.data + sizeof head, head.size};
        if (!packed_to_batch(row, &reader->batch, head.ordinal))
            return err_no_memory(err);
        reader->rest = bytes_between(row.data + row.size, reader->rest.data + reader->rest.size);
    }
    return reader->rest.size > 0 || next_record(reader, err);
}

bool spool_reader_next(struct spool_reader *reader, const struct schema *schema, struct err *err)
{
    reader->batch.rows = 0;
    if (!reader->record)
        return true;
    buf_set(&reader->key, reader->record->key);
    reader->table = table_of(reader->record);
    if (!buf_ok(&reader->key, err) || !batch_reset(&reader->batch, schema, SIZE_MAX, BATCH_BYTES, err))
        return false;
    while (reader->record && !batch_full(&reader->batch) && table_of(reader->record) == reader->table &&
           bytes_equal(reader->record->key, buf_bytes(&reader->key)))
        if (!take_rows(reader, err))
            return false;
    return true;
}

void spool_reader_close(struct spool_reader *reader)
{
    sorter_close(reader->cursor);
    batch_free(&reader->batch);
    buf_free(&reader->key);
}
