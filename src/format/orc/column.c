#include "format/orc/column.h"

#include "codec/wire.h"
#include "format/columnar/calendar.h"
#include "format/columnar/scaled.h"

static bool open_zone(struct orc_column *self, struct err *err)
{
    struct bytes name = self->file->stripe_zone;
    if (self->zone && bytes_is(name, zone_name(self->zone)))
        return true;
    self->zone = NULL;
    arena_reset(&self->zone_arena);
    if (name.size == 0 || bytes_is(name, "UTC") || bytes_is(name, "GMT"))
        return true;
    const char *kept = arena_copy(&self->zone_arena, name.data, MIN_OF(name.size, 255));
    return kept ? (self->zone = zone_open(&self->zone_arena, kept, err)) || err_wrap(err, "the writer's zone")
                : err_no_memory(err);
}

static void start_runs(struct integer_runs *runs, struct stream *stream, bool is_signed, enum column_encoding encoding)
{
    runs->stream = stream;
    runs->is_signed = is_signed;
    runs->second_version = encoding >= DIRECT_V2;
    runs->first = runs->end = 0;
}

bool orc_column_plan(struct orc_column *self, struct err *err)
{
    const struct orc_type *type = self->type;
    for (size_t kind = 0; kind < STREAM_KINDS; kind++)
        if (!stream_plan(&self->streams[kind], &self->file->source, type->streams[kind].offset,
                         type->streams[kind].size, err))
            return false;
    bool has_secondary = type->kind == KIND_DECIMAL || type_holds_datetime(type->field.type);
    self->has_nulls = type->streams[STREAM_PRESENT].size > 0;
    self->indexed = type->encoding == DICTIONARY || type->encoding == DICTIONARY_V2;
    self->dictionary_loaded = false;
    self->present = (struct byte_runs){.stream = &self->streams[STREAM_PRESENT]};
    self->bytes = (struct byte_runs){.stream = &self->streams[STREAM_DATA]};
    start_runs(&self->numbers, &self->streams[STREAM_DATA], !self->indexed, type->encoding);
    start_runs(&self->seconds, &self->streams[has_secondary ? STREAM_SECONDARY : STREAM_LENGTH],
               type->kind == KIND_DECIMAL, type->encoding);
    if (self->indexed && type->field.type != TYPE_TEXT && type->field.type != TYPE_BYTES)
        return table_damaged(err, "a column that is not text has a dictionary");
    return type->kind != KIND_TIMESTAMP || open_zone(self, err);
}

void orc_column_free(struct orc_column *self)
{
    for (size_t kind = 0; kind < STREAM_KINDS; kind++)
        stream_free(&self->streams[kind]);
    room_free(&self->dictionary_bytes, &self->file->table.allowance);
    room_free(&self->entries, &self->file->table.allowance);
    arena_free(&self->zone_arena);
}

/* Points the cells at values of the next lengths, from `*at` on. False if they pass `end`. */
static bool lay_out(const uint64_t *lengths, size_t count, const char **at, const char *end, union cell *cells)
{
    for (size_t i = 0; i < count; i++) {
        if (lengths[i] > (size_t)(end - *at))
            return false;
        cells[i].bytes = (struct bytes){*at, lengths[i]};
        *at += lengths[i];
    }
    return true;
}

static void set_string_types(const struct orc_column *self, size_t count, struct cells *out)
{
    if (self->type->field.type == TYPE_TEXT)
        cells_check_text(out, count, TYPE_TEXT);
    else
        memset(out->types, TYPE_BYTES, count);
}

static bool load_dictionary(struct orc_column *self, struct err *err)
{
    struct allowance *allowance = &self->file->table.allowance;
    size_t count = self->type->dictionary_count;
    struct bytes content;
    if (self->dictionary_loaded)
        return true;
    if (!stream_read_all(&self->streams[STREAM_DICTIONARY], &self->dictionary_bytes, &content, err) ||
        !room_reserve(&self->dictionary_bytes, 0, allowance, err))
        return false;
    if (count > content.size + 1)
        return table_damaged(err, "a dictionary has fewer values than it says");
    if (!room_reserve(&self->entries, count * (sizeof(union cell) + 1), allowance, err))
        return false;
    union cell *cells = (union cell *)self->entries.data;
    const char *at = self->dictionary_bytes.data, *end = at + content.size;
    for (size_t done = 0, step; done < count; done += step) {
        step = MIN_OF(count - done, (size_t)STREAM_STEP);
        if (!lay_out(integer_runs_take(&self->seconds, step), step, &at, end, cells + done))
            return table_damaged(err, "a dictionary has fewer bytes than it says");
    }
    struct cells entries = {.types = (uint8_t *)(cells + count), .cells = cells};
    set_string_types(self, count, &entries);
    self->dictionary = dictionary_entries_of(&entries, count, self->type->field.type);
    self->dictionary_loaded = true;
    return true;
}

bool orc_column_ready(struct orc_column *self, size_t budget, size_t *rows, struct err *err)
{
    *rows = MIN_OF(*rows, (size_t)STREAM_STEP);
    if (self->type->field.type != TYPE_TEXT && self->type->field.type != TYPE_BYTES)
        return true;
    if (self->indexed) {
        if (!load_dictionary(self, err))
            return false;
        *rows = MIN_OF(*rows, budget / (self->dictionary.longest + 1) + 1);
        return true;
    }
    size_t waiting = integer_runs_fill(&self->seconds, *rows);
    const uint64_t *lengths = self->seconds.values + self->seconds.first;
    for (size_t i = 0; i < waiting && i < *rows; budget -= lengths[i++])
        if (lengths[i] > budget)
            *rows = i + 1;
    return true;
}

static bool take_strings(struct orc_column *self, size_t count, struct cells *out, struct err *err)
{
    if (self->indexed) {
        uint32_t indexes[STREAM_STEP];
        const uint64_t *numbers = integer_runs_take(&self->numbers, count);
        for (size_t i = 0; i < count; i++)
            indexes[i] = (uint32_t)MIN_OF(numbers[i], UINT32_MAX);
        return load_dictionary(self, err) && cells_look_up(&self->dictionary, indexes, count, out, err);
    }
    const uint64_t *lengths = integer_runs_take(&self->seconds, count);
    struct allowance trial = self->file->table.allowance;
    size_t before = trial.used;
    for (size_t i = 0; i < count; i++)
        if (!allowance_take(&trial, lengths[i], err))
            return false;
    size_t total = trial.used - before;
    char *copy = arena_bytes(out->arena, total);
    if (!copy)
        return err_no_memory(err);
    stream_copy(&self->streams[STREAM_DATA], copy, total);
    const char *at = copy;
    (void)lay_out(lengths, count, &at, copy + total, out->cells);
    if (!self->file->source.failed)
        set_string_types(self, count, out);
    return true;
}

/* A value has a scale of its own, which Java makes as small as it can. */
static bool take_decimals(struct orc_column *self, size_t count, const struct cells *out, struct err *err)
{
    const uint64_t *scales = integer_runs_take(&self->seconds, count);
    int wanted = self->type->field.scale;
    for (size_t i = 0; i < count; i++) {
        unsigned __int128 coded = stream_varint(&self->streams[STREAM_DATA]), units = coded >> 1 ^ -(coded & 1);
        if (scales[i] + SCALED_MAX_SCALE > 2 * SCALED_MAX_SCALE)
            return table_damaged(err, "a decimal's scale is not valid");
        int scale = (int)scales[i], own = MAX_OF(scale, 0), tens = units != 0 ? own - scale : 0;
        char octets[16], *text = arena_bytes(out->arena, scaled_text_room(sizeof octets, MAX_OF(own, wanted) + tens));
        if (!text)
            return err_no_memory(err);
        scaled_put_128(octets, (__int128)units);
        char *end = coded >> 64 ? scaled_format_bytes(text, (struct bytes){octets, sizeof octets}, own)
                                : scaled_format(text, (int64_t)units, own);
        for (; tens > 0; tens--)
            *end++ = '0';
        if (own == 0 && wanted > 0)
            *end++ = '.';
        for (; own < wanted; own++)
            *end++ = '0';
        out->cells[i].bytes = bytes_between(text, end);
    }
    return true;
}

static int32_t writer_offset(const struct orc_column *self, int64_t seconds)
{
    if (!self->zone)
        return 0;
    return self->file->java_writer ? calendar_legacy_offset(self->zone, seconds) : zone_offset_at(self->zone, seconds);
}

static void take_timestamps(struct orc_column *self, size_t count, struct cells *out)
{
    const uint64_t *counts = integer_runs_take(&self->numbers, count),
                   *fractions = integer_runs_take(&self->seconds, count);
    int64_t epoch = ORC_EPOCH - writer_offset(self, ORC_EPOCH);
    for (size_t i = 0; i < count; i++) {
        /* The lowest three bits count the zeros that were dropped. Some writers give a negative fraction before 1970.
         */
        int64_t seconds = (int64_t)counts[i], nanos = (int64_t)fractions[i] >> 3;
        int64_t unit = fractions[i] & 7 ? (int64_t)powers_of_ten[(fractions[i] & 7) + 1] : 1;
        if (!calendar_reaches(seconds) || nanos >= NANOS_PER_SECOND / unit || nanos <= -NANOS_PER_SECOND / unit) {
            out->cells[i].integer = seconds;
            cells_set_out_of_range(out, i);
            continue;
        }
        nanos *= unit;
        seconds += epoch;
        /* Java counted milliseconds, and rounded towards 1970. */
        seconds -= nanos < 0 || (seconds < 0 && nanos >= NANOS_PER_MILLI);
        out->cells[i].datetime = datetime_from_seconds(seconds + writer_offset(self, seconds),
                                                       (uint32_t)(nanos < 0 ? nanos + NANOS_PER_SECOND : nanos));
        if (self->file->hybrid_calendar)
            calendar_from_hybrid(&out->cells[i].datetime);
    }
}

static void take_integers(struct orc_column *self, size_t count, struct cells *out)
{
    const uint64_t *numbers = integer_runs_take(&self->numbers, count);
    enum type type = self->type->field.type;
    for (size_t i = 0; i < count; i++)
        out->cells[i].natural = numbers[i];
    for (size_t i = 0; type == TYPE_TIMESTAMP && i < count; i++)
        out->cells[i].datetime = calendar_from_ticks((int64_t)numbers[i], 1000000);
    for (size_t i = 0; type == TYPE_DATE && i < count; i++) {
        if (out->cells[i].integer != (int32_t)numbers[i]) {
            cells_set_out_of_range(out, i);
            continue;
        }
        out->cells[i].datetime = datetime_from_days(out->cells[i].integer);
        if (self->file->hybrid_calendar)
            calendar_from_hybrid(&out->cells[i].datetime);
    }
}

static void take_small(struct orc_column *self, size_t count, const struct cells *out)
{
    uint8_t bytes[STREAM_STEP];
    if (self->type->kind == KIND_BOOLEAN)
        byte_runs_take_bits(&self->bytes, bytes, count);
    else
        byte_runs_take(&self->bytes, bytes, count);
    for (size_t i = 0; i < count; i++)
        out->cells[i].integer = bytes[i] - 2 * (bytes[i] & 0x80);
}

static void take_reals(struct orc_column *self, size_t count, const struct cells *out)
{
    char plain[STREAM_STEP * 8];
    bool single = self->type->kind == KIND_FLOAT;
    stream_copy(&self->streams[STREAM_DATA], plain, count * (single ? 4 : 8));
    for (size_t i = 0; i < count; i++) {
        if (single)
            out->cells[i].real = float_from_bits(load_le32(plain + 4 * i));
        else
            out->cells[i].natural = word_load(plain + 8 * i);
    }
}

bool orc_column_take(struct orc_column *self, size_t count, struct cells *out, struct err *err)
{
    enum orc_kind kind = self->type->kind;
    enum type type = self->type->field.type;
    memset(out->types, type, count);
    bool taken = true;
    if (kind <= KIND_BYTE)
        take_small(self, count, out);
    else if (kind <= KIND_LONG || kind == KIND_DATE)
        take_integers(self, count, out);
    else if (kind <= KIND_DOUBLE)
        take_reals(self, count, out);
    else if (type_holds_datetime(type))
        take_timestamps(self, count, out);
    else
        taken = kind == KIND_DECIMAL ? take_decimals(self, count, out, err) : take_strings(self, count, out, err);
    return source_ok(&self->file->source, err) && taken;
}
