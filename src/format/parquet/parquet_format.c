#include "format/parquet/parquet_format.h"

#include <stdlib.h>

#include "data/value_text.h"
#include "format/columnar/stored.h"

struct parquet_format {
    struct write_format format;
    struct parquet_write_options options;
    const struct host *host;
};

struct parquet_encoder {
    struct encoder encoder;
    struct parquet_writer *writer;
};

static void store_for_hive_wall_clock(struct field *field)
{
    if (field->type == TYPE_TIME || field->type == TYPE_JSON)
        field->type = TYPE_NAMED;
    stored_unsigned_as_decimal(field);
    stored_adapt(field, STORED_HIVE_DIGITS);
    if (field->type == TYPE_DECIMAL)
        field->native = STORED_FIXED;
    if (field->type == TYPE_TIMESTAMP || field->type == TYPE_INSTANT) {
        field->native = STORED_INT96;
        field->flags &= ~(unsigned)FIELD_SCALED;
    }
}

static void store_for_hive(struct field *field)
{
    store_for_hive_wall_clock(field);
    if (field->type == TYPE_TIMESTAMP)
        field->type = TYPE_INSTANT;
}

static bool write_batch(struct encoder *encoder, struct batch *batch, struct err *err)
{
    return parquet_write(((struct parquet_encoder *)encoder)->writer, batch, err);
}

static bool finish(struct encoder *encoder, struct err *err)
{
    return parquet_finish(((struct parquet_encoder *)encoder)->writer, err);
}

static void close_encoder(struct encoder *encoder)
{
    parquet_writer_close(((struct parquet_encoder *)encoder)->writer);
    free(encoder);
}

/* Tells Hive which calendar the dates are in, and in which zone INT96 gives the source's wall-clock time back. */
static void describe_times(struct parquet_writer *writer, const struct schema *schema, const struct host *host)
{
    const char *zone = NULL;
    for (const struct field *field = schema->fields; !zone && field < schema->fields + schema->count; field++)
        if (field->native == STORED_INT96)
            zone = field->type == TYPE_INSTANT ? zone_name(host->rules->zone) : "UTC";
    parquet_add_metadata(writer, "writer.date.proleptic", bytes_of("true"));
    /* Hive fails on Java's old three-letter names. */
    if (zone && (strlen(zone) != 3 || strcmp(zone, "UTC") == 0 || strcmp(zone, "GMT") == 0)) {
        parquet_add_metadata(writer, "writer.time.zone", bytes_of(zone));
        parquet_add_metadata(writer, "writer.zone.conversion.legacy", bytes_of("false"));
    }
}

static struct encoder *open_encoder(const struct write_format *base, struct output *output, const struct schema *schema,
                                    struct err *err)
{
    static const struct encoder_calls calls = {write_batch, finish, close_encoder};
    const struct parquet_format *format = (const struct parquet_format *)base;
    struct parquet_encoder *self = malloc(sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct parquet_encoder){{&calls}, parquet_writer_open(output, schema, format->options, err)};
    if (!self->writer) {
        free(self);
        return NULL;
    }
    if (schema->count > 0)
        describe_times(self->writer, schema, format->host);
    return &self->encoder;
}

struct write_format *parquet_write_format(struct parquet_write_options options, enum parquet_dialect dialect,
                                          const struct host *host, struct arena *arena, struct err *err)
{
    static const struct write_format_calls calls = {stored_check_names, open_encoder};
    static void (*const by_dialect[])(struct field *) = {parquet_store_as, store_for_hive, store_for_hive_wall_clock};
    struct parquet_format *format = ARENA_NEW(arena, struct parquet_format, 1);
    if (!format) {
        (void)err_no_memory(err);
        return NULL;
    }
    *format = (struct parquet_format){{&calls, .named = true, .store_as = by_dialect[dialect]}, options, host};
    return &format->format;
}
