/* A Parquet file that is being written: its row groups and its footer. */
#include <stdlib.h>

#include "base/time/datetime.h"
#include "format/columnar/stored.h"
#include "format/parquet/chunk_writer.h"
#include "format/parquet/parquet.h"

enum { MAX_DIGITS = 76, MAX_GROUP_ROWS = 1024 * 1024 };

struct parquet_writer {
    struct output *output;
    const struct schema *schema;
    struct parquet_write_options options;
    uint64_t offset, rows, group_rows;
    struct buf groups, metadata; /* Their Thrift. */
    size_t group_count, metadata_count;
    struct page_tools tools;
    struct chunk_writer columns[];
};

void parquet_store_as(struct field *field)
{
    stored_adapt(field, MAX_DIGITS);
    bool timestamp = field->type == TYPE_TIMESTAMP || field->type == TYPE_INSTANT;
    if (field->type != TYPE_TIME && (!timestamp || field->native == STORED_INT96))
        return;
    int digits = field->native == STORED_MILLIS ? 3 : (field->flags & FIELD_SCALED) && field->scale > 6 ? 9 : 6;
    field->scale = field->flags & FIELD_SCALED ? MIN_OF(field->scale, digits) : digits;
    field->flags |= FIELD_SCALED | FIELD_RANGED;
    if (!timestamp || digits == 9) {
        field->max = timestamp ? INT64_MAX / NANOS_PER_SECOND - 1 : SECONDS_PER_DAY - 1;
        field->min = timestamp ? -(int64_t)field->max : 0;
    }
}

static bool write_bytes(struct parquet_writer *writer, struct bytes bytes, struct err *err)
{
    writer->offset += bytes.size;
    return writer->output->calls->write(writer->output, bytes, err);
}

struct parquet_writer *parquet_writer_open(struct output *output, const struct schema *schema,
                                           struct parquet_write_options options, struct err *err)
{
    struct parquet_writer *writer = calloc(1, sizeof *writer + schema->count * sizeof writer->columns[0]);
    if (!writer) {
        (void)err_no_memory(err);
        return NULL;
    }
    writer->output = output;
    writer->schema = schema;
    writer->options = options;
    writer->options.group_size = options.group_size > 0 ? options.group_size : STORED_USUAL_PART_SIZE;
    writer->tools.coder.codec = options.codec == BLOCK_DEFLATE ? BLOCK_GZIP : options.codec;
    for (size_t i = 0; i < schema->count; i++)
        chunk_writer_init(&writer->columns[i], &schema->fields[i], &writer->tools);
    if (write_bytes(writer, bytes_of(PARQUET_MAGIC), err))
        return writer;
    parquet_writer_close(writer);
    return NULL;
}

void parquet_writer_close(struct parquet_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < writer->schema->count; i++)
        chunk_writer_free(&writer->columns[i]);
    struct buf *bufs[] = {&writer->groups, &writer->metadata, &writer->tools.plain, &writer->tools.packed,
                          &writer->tools.made};
    for (size_t i = 0; i < COUNT_OF(bufs); i++)
        buf_free(bufs[i]);
    spool_free(&writer->tools.spool);
    block_coder_free(&writer->tools.coder);
    free(writer);
}

static struct chunk_sizes held_sizes(const struct parquet_writer *writer)
{
    struct chunk_sizes total = {0};
    for (size_t i = 0; i < writer->schema->count; i++) {
        struct chunk_sizes sizes = chunk_writer_sizes(&writer->columns[i]);
        total =
            (struct chunk_sizes){total.packed + sizes.packed, total.plain + sizes.plain, total.memory + sizes.memory};
    }
    return total;
}

static bool end_group(struct parquet_writer *writer, struct err *err)
{
    if (writer->group_rows == 0)
        return true;
    uint64_t start = writer->offset, plain_size = 0;
    struct thrift_out group = {&writer->groups, 0};
    thrift_put_list(&group, 1, THRIFT_STRUCT, writer->schema->count);
    for (size_t i = 0; i < writer->schema->count; i++)
        if (!chunk_writer_flush(&writer->columns[i], writer->output, &writer->offset, &plain_size, &writer->groups,
                                err))
            return false;
    thrift_put_int(&group, 2, THRIFT_I64, (int64_t)plain_size);
    thrift_put_int(&group, 3, THRIFT_I64, (int64_t)writer->group_rows);
    thrift_put_int(&group, 5, THRIFT_I64, (int64_t)start);
    thrift_put_int(&group, 6, THRIFT_I64, (int64_t)(writer->offset - start));
    thrift_end(group);
    spool_rewind(&writer->tools.spool);
    writer->group_count++;
    writer->rows += writer->group_rows;
    writer->group_rows = 0;
    return buf_ok(&writer->groups, err);
}

bool parquet_write(struct parquet_writer *writer, const struct batch *batch, struct err *err)
{
    for (size_t first = 0, rows; first < batch->rows; first += rows) {
        rows = MIN_OF(MIN_OF(batch->rows - first, (size_t)GATHER_STEP), MAX_GROUP_ROWS - writer->group_rows);
        for (size_t i = 0; i < writer->schema->count; i++)
            if (!chunk_writer_add(&writer->columns[i], &batch->columns[i], first, rows, err))
                return err_wrap(err, "column %s", writer->schema->fields[i].name);
        writer->group_rows += rows;
        bool full = writer->group_rows == MAX_GROUP_ROWS || held_sizes(writer).memory >= writer->options.group_size;
        if (full && !end_group(writer, err))
            return false;
    }
    return true;
}

void parquet_add_metadata(struct parquet_writer *writer, const char *key, struct bytes value)
{
    struct thrift_out pair = {&writer->metadata, 0};
    thrift_put_binary(&pair, 1, bytes_of(key));
    thrift_put_binary(&pair, 2, value);
    thrift_end(pair);
    writer->metadata_count++;
}

uint64_t parquet_written(const struct parquet_writer *writer)
{
    const struct page_tools *tools = &writer->tools;
    struct chunk_sizes held = held_sizes(writer);
    double ratio = tools->plain_total > 0 ? (double)tools->packed_total / (double)tools->plain_total : 1;
    return writer->offset + held.packed + (uint64_t)((double)held.plain * ratio) + writer->groups.size +
           writer->metadata.size;
}

/* Hive takes INT96 for an instant only if the writer's name starts with parquet-mr. Others want the build in brackets.
 */
static const char *writer_name(const struct schema *schema)
{
    for (size_t i = 0; i < schema->count; i++)
        if (schema->fields[i].type == TYPE_INSTANT && schema->fields[i].native == STORED_INT96)
            return "parquet-mr-rowferry version " ROWFERRY_VERSION " (build n/a)";
    return "rowferry version " ROWFERRY_VERSION " (build n/a)";
}

static void add_footer(const struct parquet_writer *writer, struct buf *footer)
{
    size_t count = writer->schema->count;
    const char *root_name = writer->options.root_name ? writer->options.root_name : "schema";
    struct thrift_out out = {footer, 0};
    thrift_put_int(&out, 1, THRIFT_I32, 1);
    thrift_put_list(&out, 2, THRIFT_STRUCT, 1 + count);
    node_write(footer, &(struct parquet_node){bytes_of(root_name), PHYSICAL_GROUP, .child_count = count});
    for (size_t i = 0; i < count; i++)
        node_write(footer, &writer->columns[i].node);
    thrift_put_int(&out, 3, THRIFT_I64, (int64_t)writer->rows);
    thrift_put_list(&out, 4, THRIFT_STRUCT, writer->group_count);
    buf_add_bytes(footer, buf_bytes(&writer->groups));
    if (writer->metadata_count > 0)
        thrift_put_list(&out, 5, THRIFT_STRUCT, writer->metadata_count);
    buf_add_bytes(footer, buf_bytes(&writer->metadata));
    thrift_put_binary(&out, 6, bytes_of(writer_name(writer->schema)));
    /* Each column's bounds are in the order of its type. */
    thrift_put_list(&out, 7, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        struct thrift_out order = {footer, 0};
        thrift_end(thrift_put_struct(&order, 1));
        thrift_end(order);
    }
    thrift_end(out);
}

bool parquet_finish(struct parquet_writer *writer, struct err *err)
{
    if (!end_group(writer, err) || !buf_ok(&writer->metadata, err))
        return false;
    AUTO_BUF footer = {0};
    add_footer(writer, &footer);
    buf_add_le32(&footer, (uint32_t)footer.size);
    buf_add_text(&footer, PARQUET_MAGIC);
    buf_free(&writer->groups);
    buf_free(&writer->metadata);
    return buf_ok(&footer, err) && write_bytes(writer, buf_bytes(&footer), err);
}
