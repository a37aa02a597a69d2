/* ORC as a write format: stripes and the file's tail. */
#include <stdlib.h>

#include "base/log.h"
#include "base/time/datetime.h"
#include "codec/protobuf.h"
#include "format/columnar/stored.h"
#include "format/orc/column_writer.h"
#include "format/orc/orc.h"

enum { MAX_STRIPE_ROWS = 1024 * 1024, WRITER_VERSION = 6 /* Timestamp statistics are in UTC. */ };

struct orc_format {
    struct write_format format;
    enum block_codec codec;
    size_t stripe_size;
};

struct orc_encoder {
    struct encoder encoder;
    const struct orc_format *format;
    const struct schema *schema;
    struct output *output;
    uint64_t offset, rows, stripe_rows;
    struct buf stripes;          /* The footer's fields. */
    struct out_stream metadata;  /* The statistics of each stripe. */
    struct buf message, content; /* Scratch. */
    struct stripe_tools tools;
    struct column_writer columns[];
};

static void store_as(struct field *field)
{
    if (field->type == TYPE_TIME)
        field->type = TYPE_NAMED;
    stored_unsigned_as_decimal(field);
    stored_adapt(field, STORED_HIVE_DIGITS);
    if (type_holds_datetime(field->type))
        field->flags &= ~(unsigned)FIELD_SCALED;
}

static void store_for_spark(struct field *field)
{
    store_as(field);
    if (field->type == TYPE_INSTANT)
        field->type = TYPE_TIMESTAMP;
}

static bool write_bytes(struct orc_encoder *self, struct bytes bytes, struct err *err)
{
    self->offset += bytes.size;
    return bytes.size == 0 || self->output->calls->write(self->output, bytes, err);
}

/* Also frees the stream. */
static bool write_message(struct orc_encoder *self, struct out_stream *stream, struct err *err)
{
    bool written =
        out_stream_pack(stream, &self->tools.coder, true, err) && write_bytes(self, buf_bytes(&stream->packed), err);
    out_stream_free(stream);
    return written;
}

static void put_all_statistics(struct orc_encoder *self, struct buf *out, unsigned id, bool of_file)
{
    orc_put_statistics(NULL, &(struct column_statistics){.values = of_file ? self->rows : self->stripe_rows},
                       &self->message);
    proto_put_message(out, id, &self->message);
    for (const struct column_writer *column = self->columns; column < self->columns + self->schema->count; column++) {
        orc_put_statistics(column, of_file ? &column->in_file : &column->in_stripe, &self->message);
        proto_put_message(out, id, &self->message);
    }
}

static bool write_streams(struct orc_encoder *self, struct buf *footer, struct err *err)
{
    for (size_t i = 0; i < self->schema->count; i++) {
        struct column_writer *column = &self->columns[i];
        if (!column_writer_end_stripe(column, err))
            return false;
        for (enum stream_kind kind = STREAM_PRESENT; kind < STREAM_KINDS; kind++) {
            if (!column_writer_has_stream(column, kind))
                continue;
            proto_put_number(&self->message, STREAM_FIELD_KIND, kind);
            proto_put_number(&self->message, STREAM_FIELD_COLUMN, i + 1);
            proto_put_number(&self->message, STREAM_FIELD_SIZE, column->streams[kind].packed.size);
            proto_put_message(footer, STRIPE_STREAMS, &self->message);
            if (!write_bytes(self, buf_bytes(&column->streams[kind].packed), err))
                return false;
        }
    }
    return true;
}

static bool end_stripe(struct orc_encoder *self, struct err *err)
{
    if (self->stripe_rows == 0)
        return true;
    struct out_stream footer = {0};
    uint64_t start = self->offset;
    if (!write_streams(self, &footer.plain, err)) {
        out_stream_free(&footer);
        return false;
    }
    put_all_statistics(self, &self->content, 1, false);
    proto_put_message(&self->metadata.plain, 1, &self->content);
    proto_put_number(&self->message, ENCODING_FIELD_KIND, DIRECT);
    proto_put_message(&footer.plain, STRIPE_ENCODINGS, &self->message);
    for (size_t i = 0; i < self->schema->count; i++) {
        column_writer_put_encoding(&self->columns[i], &self->message);
        proto_put_message(&footer.plain, STRIPE_ENCODINGS, &self->message);
        column_writer_next_stripe(&self->columns[i]);
    }
    /* In UTC every wall-clock time exists once. */
    proto_put_bytes(&footer.plain, STRIPE_ZONE, bytes_of("UTC"));
    uint64_t data_end = self->offset;
    if (!write_message(self, &footer, err))
        return false;
    const uint64_t numbers[] = {0, start, 0, data_end - start, self->offset - data_end, self->stripe_rows};
    for (unsigned id = STRIPE_OFFSET; id <= STRIPE_ROWS; id++)
        proto_put_number(&self->message, id, numbers[id]);
    proto_put_message(&self->stripes, FOOTER_STRIPES, &self->message);
    self->rows += self->stripe_rows;
    self->stripe_rows = 0;
    return buf_ok(&self->stripes, err);
}

/* ORC cannot hold the last second of 1969: its rounding gives that second the numbers of the next one. */
static void reject_last_second_of_1969(struct batch *batch, size_t index)
{
    const struct column *column = &batch->columns[index];
    for (size_t row = 0; row < batch->rows; row++) {
        const struct datetime *when = &column->cells[row].datetime;
        if (column->types[row] != TYPE_NULL && when->year == 1969 && datetime_seconds(when) == -1 &&
            when->nanos >= NANOS_PER_MILLI)
            batch_reject(batch, row, (int)index, "ORC cannot hold a time from 1969-12-31 23:59:59.001 up to midnight");
    }
}

static bool add_rows(struct orc_encoder *self, const struct batch *batch, size_t first, size_t rows, struct err *err)
{
    size_t memory = 0;
    for (size_t i = 0; i < self->schema->count; i++) {
        if (!column_writer_add(&self->columns[i], &batch->columns[i], first, rows, err))
            return err_wrap(err, "column %s", self->schema->fields[i].name);
        memory += column_writer_memory(&self->columns[i]);
    }
    self->stripe_rows += rows;
    return (memory < self->format->stripe_size && self->stripe_rows < MAX_STRIPE_ROWS) || end_stripe(self, err);
}

static bool write_batch(struct encoder *encoder, struct batch *batch, struct err *err)
{
    struct orc_encoder *self = (struct orc_encoder *)encoder;
    for (size_t i = 0; i < self->schema->count; i++)
        if (self->columns[i].kind == KIND_TIMESTAMP || self->columns[i].kind == KIND_INSTANT)
            reject_last_second_of_1969(batch, i);
    for (size_t first = 0, rows; first < batch->rows; first += MAX_OF(rows, 1)) {
        size_t most = MIN_OF(batch->rows - first, (size_t)GATHER_STEP);
        for (rows = batch->marked > 0 ? 0 : most; rows < most && batch->fates[first + rows] == ROW_KEPT;)
            rows++;
        if (rows > 0 && !add_rows(self, batch, first, rows, err))
            return false;
    }
    return true;
}

static void put_types(struct orc_encoder *self, struct buf *footer)
{
    struct buf *message = &self->message;
    proto_put_number(message, TYPE_FIELD_KIND, KIND_STRUCT);
    for (size_t i = 0; i < self->schema->count; i++)
        buf_add_varint(&self->content, i + 1);
    proto_put_message(message, TYPE_FIELD_CHILDREN, &self->content);
    for (size_t i = 0; i < self->schema->count; i++)
        proto_put_bytes(message, TYPE_FIELD_NAMES, bytes_of(self->schema->fields[i].name));
    proto_put_message(footer, FOOTER_TYPES, message);
    for (const struct column_writer *column = self->columns; column < self->columns + self->schema->count; column++) {
        proto_put_number(message, TYPE_FIELD_KIND, column->kind);
        if (column->kind == KIND_CHAR || column->kind == KIND_VARCHAR)
            proto_put_number(message, TYPE_FIELD_LENGTH, column->field->length);
        if (column->kind == KIND_DECIMAL) {
            proto_put_number(message, TYPE_FIELD_PRECISION, (uint64_t)column->field->precision);
            proto_put_number(message, TYPE_FIELD_SCALE, (uint64_t)column->field->scale);
        }
        proto_put_message(footer, FOOTER_TYPES, message);
    }
}

static bool write_postscript(struct orc_encoder *self, uint64_t metadata_size, uint64_t footer_size, struct err *err)
{
    struct buf *script = &self->message;
    uint64_t codec = 0;
    while (orc_codecs[codec] != self->tools.coder.codec)
        codec++;
    proto_put_number(script, SCRIPT_FOOTER_SIZE, footer_size);
    proto_put_number(script, SCRIPT_CODEC, codec);
    proto_put_number(script, SCRIPT_BLOCK_SIZE, ORC_USUAL_BLOCK);
    proto_put_bytes(script, SCRIPT_VERSION, (struct bytes){(char[]){0, 12}, 2});
    proto_put_number(script, SCRIPT_METADATA_SIZE, metadata_size);
    proto_put_number(script, SCRIPT_WRITER_VERSION, WRITER_VERSION);
    proto_put_bytes(script, SCRIPT_MAGIC, bytes_of(ORC_MAGIC));
    buf_add_char(script, (char)script->size);
    return buf_ok(script, err) && write_bytes(self, buf_bytes(script), err);
}

static bool finish(struct encoder *encoder, struct err *err)
{
    struct orc_encoder *self = (struct orc_encoder *)encoder;
    if (!end_stripe(self, err))
        return false;
    uint64_t content_end = self->offset;
    if (!write_message(self, &self->metadata, err))
        return false;
    uint64_t metadata_end = self->offset;
    struct out_stream footer = {0};
    proto_put_number(&footer.plain, FOOTER_HEADER_SIZE, strlen(ORC_MAGIC));
    proto_put_number(&footer.plain, FOOTER_CONTENT_SIZE, content_end);
    buf_add_bytes(&footer.plain, buf_bytes(&self->stripes));
    put_types(self, &footer.plain);
    proto_put_number(&footer.plain, FOOTER_ROWS, self->rows);
    put_all_statistics(self, &footer.plain, FOOTER_STATISTICS, true);
    proto_put_number(&footer.plain, FOOTER_INDEX_STRIDE, 0);
    proto_put_number(&footer.plain, FOOTER_CALENDAR, CALENDAR_PROLEPTIC);
    proto_put_bytes(&footer.plain, FOOTER_SOFTWARE, bytes_of("rowferry " ROWFERRY_VERSION));
    return write_message(self, &footer, err) &&
           write_postscript(self, metadata_end - content_end, self->offset - metadata_end, err);
}

static void close_encoder(struct encoder *encoder)
{
    struct orc_encoder *self = (struct orc_encoder *)encoder;
    for (size_t i = 0; i < self->schema->count; i++)
        column_writer_free(&self->columns[i]);
    out_stream_free(&self->metadata);
    buf_free(&self->stripes);
    buf_free(&self->message);
    buf_free(&self->content);
    buf_free(&self->tools.made);
    block_coder_free(&self->tools.coder);
    free(self);
}

static struct encoder *open_encoder(const struct write_format *format, struct output *output,
                                    const struct schema *schema, struct err *err)
{
    static const struct encoder_calls calls = {write_batch, finish, close_encoder};
    struct orc_encoder *self = calloc(1, sizeof *self + schema->count * sizeof self->columns[0]);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    self->encoder.calls = &calls;
    self->format = (const struct orc_format *)format;
    self->schema = schema;
    self->output = output;
    self->tools.coder.codec = self->format->codec;
    for (size_t i = 0; i < schema->count; i++)
        column_writer_init(&self->columns[i], &schema->fields[i], &self->tools);
    if (write_bytes(self, bytes_of(ORC_MAGIC), err))
        return &self->encoder;
    close_encoder(&self->encoder);
    return NULL;
}

static bool check(const struct write_format *format, const struct schema *schema, struct err *err)
{
    for (size_t i = 0; i < schema->count; i++)
        if (schema->fields[i].type == TYPE_INSTANT && !schema->fields[i].declared)
            log_info(
                "Column %s is stored as ORC's timestamp with local time zone, which Spark 3.5 cannot read. A column "
                "list on the writer can make it a timestamp.",
                schema->fields[i].name);
    return stored_check_names(format, schema, err);
}

struct write_format *orc_write_format(enum block_codec codec, size_t stripe_size, bool wall_clock, struct arena *arena,
                                      struct err *err)
{
    static const struct write_format_calls calls = {check, open_encoder};
    struct orc_format *format = ARENA_NEW(arena, struct orc_format, 1);
    if (!format) {
        (void)err_no_memory(err);
        return NULL;
    }
    *format = (struct orc_format){{&calls, .named = true, .store_as = wall_clock ? store_for_spark : store_as},
                                  codec == BLOCK_GZIP ? BLOCK_DEFLATE : codec,
                                  stripe_size > 0 ? stripe_size : STORED_USUAL_PART_SIZE};
    return &format->format;
}
