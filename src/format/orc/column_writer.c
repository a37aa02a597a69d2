#include "format/orc/column_writer.h"

#include "base/time/datetime.h"
#include "base/utf8.h"
#include "codec/protobuf.h"
#include "format/columnar/scaled.h"
#include "format/columnar/stored.h"
#include "format/orc/runs_write.h"

enum { BLOCK_HEAD = 3, DECIDING_VALUES = 10000, DECIDING_BYTES = 1024 * 1024, WIDE_SIZE = 16, WIDE_VARINT_MAX = 19 };

static bool add_block(struct buf *out, struct block_coder *coder, struct bytes block, struct err *err)
{
    size_t start = out->size;
    if (coder->codec == BLOCK_NONE) {
        buf_add_bytes(out, block);
        return buf_ok(out, err);
    }
    buf_add(out, "\0\0", BLOCK_HEAD);
    if (!block_compress(coder, block, out, err) || !buf_ok(out, err))
        return false;
    bool stored = out->size - start - BLOCK_HEAD >= block.size;
    if (stored) {
        out->size = start + BLOCK_HEAD;
        buf_add_bytes(out, block);
    }
    uint32_t head = htole32((uint32_t)(out->size - start - BLOCK_HEAD) << 1 | stored);
    memcpy(out->data + start, &head, BLOCK_HEAD);
    return true;
}

bool out_stream_pack(struct out_stream *stream, struct block_coder *coder, bool all, struct err *err)
{
    struct buf *plain = &stream->plain;
    size_t done = 0;
    for (size_t step; (step = MIN_OF(plain->size - done, ORC_USUAL_BLOCK)) >= (all ? 1 : ORC_USUAL_BLOCK); done += step)
        if (!add_block(&stream->packed, coder, (struct bytes){plain->data + done, step}, err))
            return false;
    if (done > 0)
        memmove(plain->data, plain->data + done, plain->size -= done);
    return buf_ok(plain, err);
}

void out_stream_free(struct out_stream *stream)
{
    buf_free(&stream->plain);
    buf_free(&stream->packed);
}

static enum orc_kind kind_of(const struct field *field)
{
    switch (field->type) {
    case TYPE_BOOL:
        return KIND_BOOLEAN;
    case TYPE_INT:
        return (enum orc_kind)(KIND_BYTE + __builtin_ctz((unsigned)stored_bits(field) / 8));
    case TYPE_FLOAT:
        return KIND_FLOAT;
    case TYPE_DOUBLE:
        return KIND_DOUBLE;
    case TYPE_DECIMAL:
        return KIND_DECIMAL;
    case TYPE_BYTES:
        return KIND_BINARY;
    case TYPE_DATE:
        return KIND_DATE;
    case TYPE_TIMESTAMP:
        return KIND_TIMESTAMP;
    case TYPE_INSTANT:
        return KIND_INSTANT;
    default:
        return field->native == STORED_CHAR ? KIND_CHAR : field->native == STORED_VARCHAR ? KIND_VARCHAR : KIND_STRING;
    }
}

static bool is_text(enum orc_kind kind)
{
    return kind == KIND_STRING || kind == KIND_VARCHAR || kind == KIND_CHAR;
}

void column_writer_init(struct column_writer *self, const struct field *field, struct stripe_tools *tools)
{
    enum orc_kind kind = kind_of(field);
    *self = (struct column_writer){field, tools, kind, .order = ORDER_SIGNED,
                                   .strings = is_text(kind) ? STRINGS_UNDECIDED : STRINGS_DIRECT};
    if (is_text(kind) || kind == KIND_BINARY)
        self->order = is_text(kind) ? ORDER_BYTES : ORDER_NONE;
    else if (kind == KIND_FLOAT || kind == KIND_DOUBLE)
        self->order = ORDER_DOUBLE;
    else if (kind == KIND_DECIMAL && field->precision > 18)
        self->order = ORDER_SIGNED_BYTES;
}

void column_writer_free(struct column_writer *self)
{
    for (size_t kind = 0; kind < STREAM_KINDS; kind++)
        out_stream_free(&self->streams[kind]);
    buf_free(&self->present);
    buf_free(&self->small);
    buf_free(&self->undecided);
    dictionary_free(&self->dictionary);
    bounds_free(&self->in_stripe.bounds);
    bounds_free(&self->in_file.bounds);
}

void column_writer_next_stripe(struct column_writer *self)
{
    struct column_statistics total = self->in_file;
    self->in_file = (struct column_statistics){0};
    total.values += self->in_stripe.values;
    total.nulls += self->in_stripe.nulls;
    total.sum += self->in_stripe.sum;
    bounds_merge(&total.bounds, self->order, &self->in_stripe.bounds);
    column_writer_free(self);
    column_writer_init(self, self->field, self->tools);
    self->in_file = total;
}

/* Appends a bit for each byte that is not zero, the highest first, to the `known` bits of `bits`. */
static void add_bits(struct buf *bits, uint64_t known, const uint8_t *flags, size_t count)
{
    size_t size = (known + count + 7) / 8;
    char *end = buf_reserve(bits, size - bits->size);
    if (!end || bits->failed)
        return;
    memset(end, 0, size - bits->size);
    bits->size = size;
    uint8_t *out = (uint8_t *)bits->data;
    for (size_t i = 0; i < count;) {
        size_t place = known + i;
        if (place % 8 == 0 && count - i >= 8 && !word_below(word_load((const char *)flags + i), 1)) {
            out[place / 8] = 0xFF;
            i += 8;
        } else {
            out[place / 8] |= (uint8_t)((flags[i++] != 0) << (7 - place % 8));
        }
    }
}

static struct buf *plain_of(struct column_writer *self, enum stream_kind kind)
{
    return &self->streams[kind].plain;
}

static void add_small(struct column_writer *self, const struct gathered *step)
{
    uint8_t bytes[GATHER_STEP];
    for (size_t i = 0; i < step->count; i++)
        self->in_stripe.sum += bytes[i] = (uint8_t)step->words[i];
    if (self->kind == KIND_BOOLEAN)
        add_bits(&self->small, self->in_stripe.values, bytes, step->count);
    else
        buf_add(&self->small, bytes, step->count);
}

static void add_reals(struct column_writer *self, const struct gathered *step)
{
    struct buf *data = plain_of(self, STREAM_DATA);
    char *out = buf_reserve(data, 8 * step->count);
    if (!out)
        return;
    for (size_t i = 0; i < step->count; i++)
        out = self->kind == KIND_FLOAT ? put_le32(out, float_to_bits(step->cells[i].real))
                                       : put_le64(out, step->words[i]);
    buf_end_at(data, out);
}

static void add_numbers(struct column_writer *self, struct gathered *step)
{
    for (size_t i = 0; i < step->count; i++)
        step->words[i] =
            self->kind == KIND_DATE ? (uint64_t)datetime_days(&step->cells[i].datetime) : step->cells[i].natural;
    bounds_add_words(&self->in_stripe.bounds, self->order, step->words, step->count);
    if (self->kind <= KIND_BYTE)
        add_small(self, step);
    else if (self->order == ORDER_DOUBLE)
        add_reals(self, step);
    else
        runs_write_integers(plain_of(self, STREAM_DATA), step->words, step->count, true);
}

static char *put_wide_decimal(struct column_writer *self, char *out, struct bytes text)
{
    __int128 units = scaled_parse_128(text, self->field->scale);
    char octets[WIDE_SIZE];
    scaled_put_128(octets, units);
    bounds_add_bytes(&self->in_stripe.bounds, self->order, &(struct bytes){octets, sizeof octets}, 1);
    unsigned __int128 coded = (unsigned __int128)units << 1 ^ -(unsigned __int128)(units < 0);
    for (; coded >> 64; coded >>= 7)
        *out++ = (char)(coded | 0x80);
    return put_varint(out, (uint64_t)coded);
}

static void add_decimals(struct column_writer *self, struct gathered *step)
{
    struct buf *data = plain_of(self, STREAM_DATA);
    char *out = buf_reserve(data, WIDE_VARINT_MAX * step->count);
    if (!out)
        return;
    for (size_t i = 0; i < step->count; i++) {
        step->more_words[i] = (uint64_t)self->field->scale;
        if (self->order == ORDER_SIGNED_BYTES) {
            out = put_wide_decimal(self, out, step->cells[i].bytes);
            continue;
        }
        step->words[i] = (uint64_t)scaled_parse(step->cells[i].bytes, self->field->scale);
        out = put_varint(out, zigzag((int64_t)step->words[i]));
    }
    buf_end_at(data, out);
    if (self->order == ORDER_SIGNED)
        bounds_add_words(&self->in_stripe.bounds, self->order, step->words, step->count);
    runs_write_integers(plain_of(self, STREAM_SECONDARY), step->more_words, step->count, true);
}

static uint64_t code_nanos(uint32_t nanos)
{
    uint64_t zeros = 0;
    if (nanos > 0 && nanos % 100 == 0)
        for (nanos /= 100, zeros = 1; nanos % 10 == 0 && zeros < 7; nanos /= 10)
            zeros++;
    return (uint64_t)nanos << 3 | zeros;
}

/* ORC's readers take a second off a time before 1970 that has milliseconds, so one is added here. The bounds are in
 * milliseconds. */
static void add_timestamps(struct column_writer *self, struct gathered *step)
{
    uint64_t millis[GATHER_STEP];
    for (size_t i = 0; i < step->count; i++) {
        const struct datetime *when = &step->cells[i].datetime;
        int64_t seconds = datetime_seconds(when);
        millis[i] = (uint64_t)(seconds * 1000 + when->nanos / NANOS_PER_MILLI);
        step->words[i] = (uint64_t)(seconds + (seconds < 0 && when->nanos >= NANOS_PER_MILLI) - ORC_EPOCH);
        step->more_words[i] = code_nanos(when->nanos);
    }
    bounds_add_words(&self->in_stripe.bounds, self->order, millis, step->count);
    runs_write_integers(plain_of(self, STREAM_DATA), step->words, step->count, true);
    runs_write_integers(plain_of(self, STREAM_SECONDARY), step->more_words, step->count, false);
}

/* A large value is compressed block by block, so that it is not held in memory once more. */
static bool add_bytes(struct column_writer *self, enum stream_kind kind, const struct bytes *values, size_t count,
                      struct err *err)
{
    struct out_stream *stream = &self->streams[kind];
    uint64_t lengths[GATHER_STEP];
    for (size_t i = 0; i < count; i++) {
        struct bytes rest = values[i];
        lengths[i] = rest.size;
        for (; rest.size > ORC_USUAL_BLOCK;
             rest = (struct bytes){rest.data + ORC_USUAL_BLOCK, rest.size - ORC_USUAL_BLOCK}) {
            buf_add(&stream->plain, rest.data, ORC_USUAL_BLOCK);
            if (!out_stream_pack(stream, &self->tools->coder, false, err))
                return false;
        }
        buf_add_bytes(&stream->plain, rest);
    }
    runs_write_integers(plain_of(self, STREAM_LENGTH), lengths, count, false);
    return out_stream_pack(stream, &self->tools->coder, false, err);
}

/* Appends the entries at `indexes`, or with NULL all of them in order. */
static bool add_entries(struct column_writer *self, enum stream_kind kind, const uint32_t *indexes, size_t count,
                        struct err *err)
{
    struct bytes values[GATHER_STEP];
    for (size_t done = 0, step; done < count; done += step) {
        step = MIN_OF(count - done, (size_t)GATHER_STEP);
        for (size_t i = 0; i < step; i++)
            values[i] = dictionary_entry(&self->dictionary, indexes ? indexes[done + i] : (uint32_t)(done + i));
        if (!add_bytes(self, kind, values, step, err))
            return false;
    }
    return true;
}

static void add_indexes(struct column_writer *self, const uint32_t *indexes, size_t count)
{
    uint64_t wide[GATHER_STEP];
    for (size_t done = 0, step; done < count; done += step) {
        step = MIN_OF(count - done, (size_t)GATHER_STEP);
        for (size_t i = 0; i < step; i++)
            wide[i] = indexes[done + i];
        runs_write_integers(plain_of(self, STREAM_DATA), wide, step, false);
    }
}

/* A stripe keeps its dictionary if at most half of its first values are distinct. */
static bool decide(struct column_writer *self, struct err *err)
{
    const uint32_t *indexes = (const uint32_t *)self->undecided.data;
    size_t count = self->undecided.size / sizeof *indexes;
    self->strings = count > 0 && self->dictionary.count <= count / 2 ? STRINGS_INDEXED : STRINGS_DIRECT;
    if (!buf_ok(&self->undecided, err) ||
        (self->strings == STRINGS_DIRECT && !add_entries(self, STREAM_DATA, indexes, count, err)))
        return false;
    if (self->strings == STRINGS_INDEXED)
        add_indexes(self, indexes, count);
    else
        dictionary_free(&self->dictionary);
    buf_free(&self->undecided);
    return true;
}

static bool pad_values(const struct column_writer *self, struct gathered *step, struct err *err)
{
    struct buf *made = &self->tools->made;
    made->size = 0;
    for (size_t i = 0; i < step->count; i++) {
        size_t start = made->size;
        buf_add_bytes(made, step->values[i]);
        for (size_t length = utf8_length(step->values[i]); length < self->field->length; length++)
            buf_add_char(made, ' ');
        step->values[i].size = made->size - start;
    }
    const char *at = buf_bytes(made).data;
    for (size_t i = 0; i < step->count && !made->failed; at += step->values[i++].size)
        step->values[i].data = at;
    return buf_ok(made, err);
}

static bool add_strings(struct column_writer *self, struct gathered *step, struct err *err)
{
    for (size_t i = 0; i < step->count; i++)
        step->values[i] = step->cells[i].bytes;
    if (self->kind == KIND_CHAR && !pad_values(self, step, err))
        return false;
    for (size_t i = 0; i < step->count; i++)
        self->in_stripe.sum += step->values[i].size;
    if (self->strings == STRINGS_UNDECIDED &&
        (self->in_stripe.values >= DECIDING_VALUES || self->in_stripe.sum >= DECIDING_BYTES) && !decide(self, err))
        return false;
    if (self->strings == STRINGS_DIRECT) {
        bounds_add_bytes(&self->in_stripe.bounds, self->order, step->values, step->count);
        return add_bytes(self, STREAM_DATA, step->values, step->count, err);
    }
    if (!gather_indexes(step, &self->dictionary, &self->in_stripe.bounds, self->order))
        return err_no_memory(err);
    if (self->strings == STRINGS_INDEXED)
        add_indexes(self, step->indexes, step->count);
    else
        buf_add(&self->undecided, step->indexes, step->count * sizeof step->indexes[0]);
    return true;
}

static bool pack_streams(struct column_writer *self, bool all, struct err *err)
{
    for (size_t kind = 0; kind < STREAM_KINDS; kind++)
        if (!out_stream_pack(&self->streams[kind], &self->tools->coder, all, err))
            return false;
    return buf_ok(&self->present, err) && buf_ok(&self->small, err);
}

bool column_writer_add(struct column_writer *self, const struct column *column, size_t first, size_t rows,
                       struct err *err)
{
    struct gathered *step = &self->tools->step;
    if (!gather(step, self->field, column, first, rows, err))
        return false;
    add_bits(&self->present, self->in_stripe.values + self->in_stripe.nulls, step->types, rows);
    if (self->kind == KIND_DECIMAL)
        add_decimals(self, step);
    else if (self->kind == KIND_TIMESTAMP || self->kind == KIND_INSTANT)
        add_timestamps(self, step);
    else if (!type_holds_bytes(self->field->type))
        add_numbers(self, step);
    else if (!add_strings(self, step, err))
        return false;
    self->in_stripe.values += step->count;
    self->in_stripe.nulls += rows - step->count;
    return pack_streams(self, false, err);
}

size_t column_writer_memory(const struct column_writer *self)
{
    size_t total = self->present.size + self->small.size + self->undecided.size + dictionary_memory(&self->dictionary);
    for (size_t kind = 0; kind < STREAM_KINDS; kind++)
        total += self->streams[kind].plain.size + self->streams[kind].packed.size;
    return total;
}

bool column_writer_end_stripe(struct column_writer *self, struct err *err)
{
    if ((self->strings == STRINGS_UNDECIDED && !decide(self, err)) ||
        (self->strings == STRINGS_INDEXED && !add_entries(self, STREAM_DICTIONARY, NULL, self->dictionary.count, err)))
        return false;
    if (self->in_stripe.nulls > 0)
        runs_write_bytes(plain_of(self, STREAM_PRESENT), buf_bytes(&self->present));
    runs_write_bytes(plain_of(self, STREAM_DATA), buf_bytes(&self->small));
    return pack_streams(self, true, err);
}

bool column_writer_has_stream(const struct column_writer *self, enum stream_kind kind)
{
    switch (kind) {
    case STREAM_PRESENT:
        return self->in_stripe.nulls > 0;
    case STREAM_LENGTH:
        return is_text(self->kind) || self->kind == KIND_BINARY;
    case STREAM_DICTIONARY:
        return self->strings == STRINGS_INDEXED;
    case STREAM_SECONDARY:
        return self->kind == KIND_DECIMAL || self->kind == KIND_TIMESTAMP || self->kind == KIND_INSTANT;
    default:
        return kind == STREAM_DATA;
    }
}

void column_writer_put_encoding(const struct column_writer *self, struct buf *out)
{
    bool has_integers = self->kind > KIND_BYTE && self->order != ORDER_DOUBLE;
    proto_put_number(out, ENCODING_FIELD_KIND,
                     self->strings == STRINGS_INDEXED ? DICTIONARY_V2
                     : has_integers                   ? DIRECT_V2
                                                      : DIRECT);
    if (self->strings == STRINGS_INDEXED)
        proto_put_number(out, ENCODING_FIELD_DICTIONARY_SIZE, self->dictionary.count);
}
