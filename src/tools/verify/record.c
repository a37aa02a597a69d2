#include "tools/verify/record.h"

#include <endian.h>
#include <math.h>

#include "base/number/decimal.h"
#include "base/number/number.h"
#include "base/utf8.h"
#include "base/word.h"
#include "data/value_text.h"
#include "tools/verify/canonical_json.h"

/* A value starts with a code. Integers of every type have the lowest codes, and sort as their bytes do. */
enum { CODE_NULL = 0, CODE_ZERO = 10, CODE_OF_TYPE = 32 };
enum { LONGEST_WHOLE = 40, KEPT_START = 32, MAX_SHORT_SCALE = 60, VALUE_ROOM = 3 * 10 + LONGEST_WHOLE };
#define SHORT_DECIMAL_LIMIT INT64_C(1000000000000000000)

static inline uint64_t fold(uint64_t a, uint64_t b)
{
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t record_hash(struct bytes text, uint64_t seed)
{
    const uint64_t golden = UINT64_C(0x9E3779B97F4A7C15), other = fold(seed, golden) | 1;
    uint64_t state = seed ^ text.size;
    const char *at = text.data, *end = at + text.size;
    for (; end - at > 16; at += 16)
        state = fold(word_load(at) ^ other, word_load(at + 8) ^ state);
    char tail[16] = {0};
    if (text.size >= sizeof tail)
        memcpy(tail, end - sizeof tail, sizeof tail);
    else
        memcpy(tail, at, text.size);
    return fold(fold(word_load(tail) ^ other, word_load(tail + 8) ^ state) ^ seed, golden);
}

/* Writes nine bytes, of which it keeps only those that the number needs. */
static inline char *put_number(char *out, int64_t number)
{
    uint64_t magnitude = (uint64_t)(number < 0 ? ~number : number);
    int size = (71 - __builtin_clzll(magnitude | 1)) / 8;
    uint64_t digits = htobe64((uint64_t)number << (64 - 8 * size));
    *out = (char)(number < 0 ? CODE_ZERO - size : CODE_ZERO + size);
    memcpy(out + 1, &digits, sizeof digits);
    return out + 1 + size;
}

static int64_t take_number(const char **at)
{
    int size = (uint8_t) * (*at)++ - CODE_ZERO;
    uint64_t number = size < 0 ? UINT64_MAX : 0;
    for (int i = size < 0 ? -size : size; i > 0; i--)
        number = number << 8 | (uint8_t) * (*at)++;
    return (int64_t)number;
}

static inline char *put_coded(char *out, enum type type, int64_t number)
{
    *out = (char)(CODE_OF_TYPE + type);
    return put_number(out + 1, number);
}

static inline char *put_real(char *out, enum type type, double real)
{
    if (real > -0x1p63 && real < 0x1p63 && real == (double)(int64_t)real)
        return put_number(out, (int64_t)real);
    union cell cell = {.real = isnan(real) ? NAN : real};
    return put_coded(out, type, cell.integer);
}

static inline char *put_datetime(char *out, enum type type, const struct datetime *when)
{
    int64_t fields = when->month << 22 | when->day << 17 | when->hour << 12 | when->minute << 6 | when->second;
    if (datetime_is_infinite(when))
        fields = 0;
    return put_number(put_coded(out, type, when->year * (INT64_C(1) << 26) + fields), when->nanos);
}

/* Encodes a decimal in plain notation with up to 18 significant digits, or else gives NULL. It never writes the
 * scale 0, which marks a decimal that is kept as text. */
static inline char *put_short_decimal(char *out, struct bytes text)
{
    const char *at = text.data, *end = at + text.size, *point = NULL;
    bool negative = at < end && *at == '-';
    int64_t digits = 0;
    for (at += negative; at < end; at++) {
        if (*at == '.' && !point)
            point = at;
        else if (!is_digit(*at) || digits >= SHORT_DECIMAL_LIMIT / 10)
            return NULL;
        else
            digits = digits * 10 + (*at - '0');
    }
    int64_t scale = point ? end - point - 1 : 0;
    for (; scale > 0 && digits % 10 == 0; scale--)
        digits /= 10;
    if (scale > MAX_SHORT_SCALE)
        return NULL;
    return put_number(scale > 0 ? put_coded(out, TYPE_DECIMAL, scale) : out, negative ? -digits : digits);
}

/* `out` has VALUE_ROOM, and for a key room for the bytes too. */
static inline char *put_bytes(const struct record_maker *maker, char *out, struct bytes bytes, bool key)
{
    if (bytes.size <= LONGEST_WHOLE || key)
        return mempcpy(out, bytes.data, bytes.size);
    uint64_t hash = record_hash(bytes, maker->seed);
    return mempcpy(mempcpy(out, bytes.data, KEPT_START), &hash, sizeof hash);
}

static bool has_label(struct bytes set, const char *label)
{
    for (struct bytes part; bytes_next_part(&set, ',', &part);)
        if (bytes_is(part, label))
            return true;
    return false;
}

/* A server gives a set back in the order of its labels, each once. False if the text is no such set. */
static bool write_set(struct buf *out, struct bytes set, const struct field *field)
{
    for (size_t i = 0; i < field->label_count; i++)
        if (has_label(set, field->labels[i]))
            buf_printf(out, "%s%s", out->size > 0 ? "," : "", field->labels[i]);
    for (struct bytes part; bytes_next_part(&set, ',', &part);)
        if (!memmem(buf_bytes(out).data, out->size, part.data, part.size))
            return false;
    return true;
}

/* The canonical spelling of a decimal, a JSON document or a set. */
static struct bytes respell(struct record_maker *maker, struct value value, const struct field *field)
{
    struct buf *scratch = &maker->scratch;
    struct decimal decimal;
    scratch->size = 0;
    if (value.type == TYPE_DECIMAL && decimal_parse(value.as.bytes, &decimal) && decimal.class == DECIMAL_FINITE) {
        (void)decimal_write(scratch, &decimal, decimal_needed_scale(&decimal));
        return buf_bytes(scratch);
    }
    arena_reset(&maker->arena);
    bool respelled = value.type == TYPE_JSON ? json_write_canonical(scratch, value.as.bytes, &maker->arena)
                                             : field && (field->flags & FIELD_LABEL_SET) && field->labels &&
                                                   write_set(scratch, value.as.bytes, field);
    return respelled ? buf_bytes(scratch) : value.as.bytes;
}

/* Appends any value of a type that holds bytes, in its canonical spelling. */
static __attribute__((noinline)) void add_slowly(struct record_maker *maker, struct value value,
                                                 const struct field *field, bool key, struct buf *out)
{
    struct bytes bytes = respell(maker, value, field);
    out->failed |= maker->scratch.failed;
    char *at = buf_reserve(out, VALUE_ROOM + (key ? bytes.size : 0)), *end;
    if (!at)
        return;
    if (value.type != TYPE_DECIMAL)
        end = put_bytes(maker, put_coded(at, value.type, (int64_t)bytes.size), bytes, key);
    else if (!(end = put_short_decimal(at, bytes)))
        end = put_bytes(maker, put_number(put_coded(at, TYPE_DECIMAL, 0), (int64_t)bytes.size), bytes, key);
    buf_end_at(out, end);
}

/* The fast path. NULL if the value must go through add_slowly. */
static inline char *put_value(const struct record_maker *maker, char *out, enum type type, const union cell *cell,
                              const struct field *field, bool key)
{
    switch (type) {
    case TYPE_NULL:
        *out = CODE_NULL;
        return out + 1;
    case TYPE_INT:
        return put_number(out, cell->integer);
    case TYPE_UINT:
        return cell->integer >= 0 ? put_number(out, cell->integer) : put_coded(out, type, cell->integer);
    case TYPE_BOOL:
    case TYPE_TIME:
    case TYPE_DURATION:
        return put_coded(out, type, cell->integer);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return put_real(out, type, cell->real);
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return put_datetime(out, type, &cell->datetime);
    case TYPE_DECIMAL:
        return put_short_decimal(out, cell->bytes);
    case TYPE_JSON:
        return NULL;
    default:
        if ((key && cell->bytes.size > LONGEST_WHOLE) || (field->flags & FIELD_LABEL_SET))
            return NULL;
        return put_bytes(maker, put_coded(out, type, (int64_t)cell->bytes.size), cell->bytes, key);
    }
}

static void add_values(struct record_maker *maker, const struct record_layout *layout, const struct batch *batch,
                       size_t row, bool key, struct buf *out)
{
    size_t i = key ? 0 : layout->key_count, end = key ? layout->key_count : layout->count;
    while (i < end) {
        char *at = buf_reserve(out, (end - i) * VALUE_ROOM), *next;
        if (!at)
            return;
        for (; i < end; i++, at = next) {
            size_t field = layout->fields[i];
            next = put_value(maker, at, (enum type)batch->columns[field].types[row],
                             batch_cell_in_turn(batch, field, row), &layout->schema->fields[field], key);
            if (!next)
                break;
        }
        buf_end_at(out, at);
        if (i < end) {
            size_t field = layout->fields[i++];
            add_slowly(maker, column_get(&batch->columns[field], row), &layout->schema->fields[field], key, out);
        }
    }
}

static void add_shape(struct record_maker *maker, const struct row_shape *shape, size_t width, struct buf *out)
{
    AUTO_BUF text = {0};
    buf_printf(&text, "%zu fields", shape->width);
    for (size_t i = width; i < shape->width; i++) {
        struct value value = shape->extra[i - width];
        buf_printf(&text, ", %zu:", value_size(value));
        value_format_canonical(&text, value);
    }
    out->failed |= text.failed;
    add_slowly(maker, (struct value){TYPE_TEXT, {.bytes = buf_bytes(&text)}}, NULL, false, out);
}

size_t record_add(struct record_maker *maker, const struct record_layout *layout, const struct batch *batch, size_t row,
                  struct buf *out)
{
    size_t start = out->size;
    add_values(maker, layout, batch, row, true, out);
    size_t key_size = out->size - start;
    add_values(maker, layout, batch, row, false, out);
    if (batch->shapes && batch->shapes[row].width != batch->schema->count)
        add_shape(maker, &batch->shapes[row], batch->schema->count, out);
    return key_size;
}

void record_maker_free(struct record_maker *maker)
{
    buf_free(&maker->scratch);
    arena_free(&maker->arena);
}

static void take_bytes(const char **at, size_t size, bool key, struct recorded_value *out)
{
    bool cut = size > LONGEST_WHOLE && !key;
    out->size = cut ? size : 0;
    out->value.as.bytes = (struct bytes){*at, cut ? KEPT_START : size};
    *at += cut ? KEPT_START + sizeof(uint64_t) : size;
    if (cut && out->value.type != TYPE_BYTES)
        out->value.as.bytes.size = utf8_valid_prefix(out->value.as.bytes);
}

static struct bytes spell_decimal(int64_t digits, size_t scale, char *room)
{
    char figures[NUMBER_TEXT_MAX], *out = room;
    size_t count = (size_t)(uint_format(figures, (uint64_t)(digits < 0 ? -digits : digits)) - figures);
    if (digits < 0)
        *out++ = '-';
    for (size_t place = MAX_OF(count, scale + 1); place > 0; place--) {
        if (place == scale)
            *out++ = '.';
        *out++ = (char)(place > count ? '0' : figures[count - place]);
    }
    return bytes_between(room, out);
}

static void take_coded(const char **at, bool key, struct recorded_value *out)
{
    enum type type = out->value.type = (enum type)(*(*at)++ - CODE_OF_TYPE);
    int64_t number = out->value.as.integer = take_number(at);
    if (type == TYPE_DECIMAL && number > 0) {
        out->value.as.bytes = spell_decimal(take_number(at), (size_t)number, out->digits);
    } else if (type_holds_bytes(type)) {
        take_bytes(at, (size_t)(type == TYPE_DECIMAL ? take_number(at) : number), key, out);
    } else if (type_holds_datetime(type)) {
        out->value.as.datetime = (struct datetime){(int32_t)(number >> 26),
                                                   number >> 22 & 15,
                                                   number >> 17 & 31,
                                                   number >> 12 & 31,
                                                   number >> 6 & 63,
                                                   number & 63,
                                                   .nanos = (uint32_t)take_number(at)};
    }
}

void record_take(struct bytes *record, bool key, struct recorded_value *out)
{
    const char *at = record->data;
    out->value.type = TYPE_NULL;
    out->size = 0;
    if (record->size == 0 || *at == CODE_NULL)
        at += record->size > 0;
    else if (*at < CODE_OF_TYPE)
        out->value = (struct value){TYPE_INT, {.integer = take_number(&at)}};
    else
        take_coded(&at, key, out);
    out->encoded = bytes_between(record->data, at);
    *record = bytes_between(at, record->data + record->size);
}
