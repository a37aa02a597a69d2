#include "format/parquet/values.h"

#include <math.h>
#include <stdio.h>

#include "data/uuid.h"
#include "format/columnar/calendar.h"
#include "format/columnar/scaled.h"

enum { INTERVAL_TEXT_MAX = 48 };

struct field values_field(struct parquet_node *node, const struct time_rules *times)
{
    struct field field = node_to_field(node);
    if (node->physical == PHYSICAL_INT96)
        field.type = times->int96_type;
    field.declared = field.type == TYPE_NAMED ? "interval" : field.type == TYPE_DECIMAL ? "decimal" : NULL;
    return field;
}

size_t values_growth(const struct value_rules *rules)
{
    if (rules->type == TYPE_DECIMAL)
        return scaled_text_room(node_width(rules->node), rules->node->as.scale);
    return rules->type == TYPE_UUID || rules->type == TYPE_NAMED ? INTERVAL_TEXT_MAX : 0;
}

static bool take_binary(struct wire *in, size_t count, union cell *cells)
{
    const char *at = in->at, *end = in->end;
    for (size_t i = 0; i < count; i++) {
        size_t size = load_le32(at);
        if (size + 4 > (size_t)(end - at))
            return false;
        cells[i].bytes = (struct bytes){at + 4, size};
        at += size + 4;
    }
    in->at = at;
    return true;
}

static bool take_physical(const struct parquet_node *node, struct wire *in, size_t count, union cell *cells)
{
    size_t width = node_width(node);
    if (node->physical == PHYSICAL_BINARY)
        return take_binary(in, count, cells);
    const char *at = wire_take(in, count * width).data;
    if (in->failed)
        return false;
    if (node->physical == PHYSICAL_INT32) {
        uint64_t mask = node->as.is_unsigned ? UINT32_MAX : UINT64_MAX;
        for (size_t i = 0; i < count; i++)
            cells[i].natural = (uint64_t)(int32_t)load_le32(at + 4 * i) & mask;
    } else if (node->physical == PHYSICAL_FLOAT) {
        for (size_t i = 0; i < count; i++)
            cells[i].real = float_from_bits(load_le32(at + 4 * i));
    } else if (node->physical == PHYSICAL_INT64 || node->physical == PHYSICAL_DOUBLE) {
        for (size_t i = 0; i < count; i++)
            cells[i].natural = word_load(at + 8 * i);
    } else {
        for (size_t i = 0; i < count; i++)
            cells[i].bytes = (struct bytes){at + width * i, width};
    }
    return true;
}

static bool convert_decimals(const struct parquet_node *node, size_t count, struct cells *out, struct err *err)
{
    bool integers = node->physical < PHYSICAL_BINARY;
    for (size_t i = 0; i < count; i++) {
        union cell *cell = &out->cells[i];
        size_t size = integers ? sizeof cell->integer : cell->bytes.size;
        if (size > SCALED_MAX_BYTES)
            return err_set(err, ERR_FATAL, "a decimal has more than %d bytes", SCALED_MAX_BYTES);
        char *text = arena_bytes(out->arena, scaled_text_room(size, node->as.scale));
        if (!text)
            return err_no_memory(err);
        cell->bytes = bytes_between(text, integers ? scaled_format(text, cell->integer, node->as.scale)
                                                   : scaled_format_bytes(text, cell->bytes, node->as.scale));
    }
    return true;
}

/* Older Java writers kept the wall-clock time of their zone when they changed calendars, and not the instant. */
static void undo_hybrid(const struct zone *zone, size_t count, const struct cells *out)
{
    for (size_t i = 0; i < count; i++) {
        struct datetime *when = &out->cells[i].datetime;
        if (!type_holds_datetime((enum type)out->types[i]) || when->year >= 1900)
            continue;
        if (zone)
            datetime_shift(when, calendar_legacy_offset(zone, datetime_seconds(when)));
        calendar_from_hybrid(when);
        if (zone)
            (void)zone_to_utc(zone, when);
    }
}

static void convert_timestamps(const struct value_rules *rules, size_t count, struct cells *out)
{
    int scale = rules->node->as.scale;
    for (size_t i = 0; i < count; i++) {
        union cell *cell = &out->cells[i];
        if (scale == 6)
            cell->datetime = calendar_from_ticks(cell->integer, 1000000);
        else if (scale == 9)
            cell->datetime = calendar_from_ticks(cell->integer, NANOS_PER_SECOND);
        else if (calendar_reaches(cell->integer / 1000))
            cell->datetime = calendar_from_ticks(cell->integer, 1000);
        else
            cells_set_out_of_range(out, i);
    }
    if (rules->times->hybrid_timestamps && rules->type == TYPE_INSTANT)
        undo_hybrid(rules->times->hybrid_zone, count, out);
}

static void convert_int96(const struct time_rules *times, size_t count, const struct cells *out)
{
    for (size_t i = 0; i < count; i++) {
        const char *at = out->cells[i].bytes.data;
        int64_t nanos = (int64_t)word_load(at), days = (int32_t)load_le32(at + 8) - (int64_t)JULIAN_DAY_OF_1970;
        int64_t rest = nanos % 1000, early = rest < 0;
        /* Spark's count of microseconds overflows for far dates as it writes them. Wrapping here undoes that. */
        uint64_t micros = (uint64_t)days * (NANOS_PER_DAY / 1000) + (uint64_t)(nanos / 1000 - early);
        out->cells[i].datetime = calendar_from_ticks((int64_t)micros, 1000000);
        out->cells[i].datetime.nanos += (uint32_t)(rest + early * 1000);
    }
    if (times->hybrid_int96)
        undo_hybrid(times->hybrid_zone, count, out);
    for (size_t i = 0; times->int96_zone && i < count; i++)
        zone_to_local(times->int96_zone, &out->cells[i].datetime);
}

static void convert_times(const struct parquet_node *node, size_t count, struct cells *out)
{
    int64_t unit = (int64_t)powers_of_ten[9 - node->as.scale];
    for (size_t i = 0; i < count; i++) {
        if (out->cells[i].natural <= (uint64_t)(NANOS_PER_DAY / unit))
            out->cells[i].integer *= unit;
        else
            cells_set_out_of_range(out, i);
    }
}

static double half_to_double(const char *at)
{
    int bits = (uint8_t)at[0] | (uint8_t)at[1] << 8, exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(fraction + 1024, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

/* A UUID, or an interval in ISO 8601. */
static bool convert_to_text(enum type type, size_t count, const struct cells *out, struct err *err)
{
    for (size_t i = 0; i < count; i++) {
        const char *at = out->cells[i].bytes.data;
        char *text = arena_bytes(out->arena, INTERVAL_TEXT_MAX);
        if (!text)
            return err_no_memory(err);
        int size = UUID_TEXT_SIZE;
        if (type == TYPE_UUID)
            uuid_format(text, at);
        else
            size = snprintf(text, INTERVAL_TEXT_MAX, "P%uM%uDT%u.%03uS", load_le32(at), load_le32(at + 4),
                            load_le32(at + 8) / 1000, load_le32(at + 8) % 1000);
        out->cells[i].bytes = (struct bytes){text, (size_t)size};
    }
    return true;
}

bool values_take(const struct value_rules *rules, struct wire *in, size_t count, bool borrow, struct cells *out,
                 struct err *err)
{
    const struct parquet_node *node = rules->node;
    if (!take_physical(node, in, count, out->cells))
        return table_damaged(err, "a page has fewer values than it says");
    memset(out->types, rules->type, count);
    switch (rules->type) {
    case TYPE_TEXT:
    case TYPE_JSON:
    case TYPE_BYTES:
        if (!borrow && !cells_keep_bytes(out, count, err))
            return false;
        if (rules->type != TYPE_BYTES)
            cells_check_text(out, count, rules->type);
        return true;
    case TYPE_DECIMAL:
        return convert_decimals(node, count, out, err);
    case TYPE_UUID:
    case TYPE_NAMED:
        return convert_to_text(rules->type, count, out, err);
    case TYPE_FLOAT:
        for (size_t i = 0; node->physical == PHYSICAL_FIXED && i < count; i++)
            out->cells[i].real = half_to_double(out->cells[i].bytes.data);
        return true;
    case TYPE_DATE:
        for (size_t i = 0; i < count; i++)
            out->cells[i].datetime = datetime_from_days(out->cells[i].integer);
        if (rules->times->hybrid_dates)
            undo_hybrid(NULL, count, out);
        return true;
    case TYPE_TIME:
        convert_times(node, count, out);
        return true;
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        if (node->physical == PHYSICAL_INT96)
            convert_int96(rules->times, count, out);
        else
            convert_timestamps(rules, count, out);
        return true;
    default:
        return true;
    }
}
