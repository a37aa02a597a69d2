#include "plugins/hudi/table/keys.h"

#include <inttypes.h>
#include <math.h>

#include "base/number/decimal.h"
#include "base/number/number.h"
#include "base/time/datetime.h"
#include "data/value_text.h"

#define NULL_PART "__null__"
#define EMPTY_PART "__empty__"

enum { MAX_SEGMENT_BYTES = 255, MIN_PLAIN_POWER = -6, MIN_PLAIN_REAL_POWER = -3, MAX_PLAIN_REAL_POWER = 6 };

static bool find_columns(const struct hudi_table *table, struct strings names, const char *role, size_t **columns,
                         struct arena *arena, struct err *err)
{
    if (!(*columns = ARENA_NEW(arena, size_t, names.count + 1)))
        return err_no_memory(err);
    for (size_t i = 0; i < names.count; i++) {
        (*columns)[i] = columns_find(&table->columns, names.items[i]);
        if ((*columns)[i] == ABSENT_COLUMN || (*columns)[i] < META_COUNT)
            return err_set(err, ERR_CONFIG, "%s names %s, which is not among the columns", role, names.items[i]);
    }
    return true;
}

bool key_rules_init(struct key_rules *rules, const struct hudi_table *table, bool bare_key, struct arena *arena,
                    struct err *err)
{
    const struct table_config *config = &table->config;
    *rules = (struct key_rules){config, table->columns.schema.fields,
                                .named = config->key.count > 1 || (config->complex_keys && !bare_key)};
    if (!find_columns(table, config->key, "primaryKey", &rules->key, arena, err))
        return false;
    return find_columns(table, config->partitions, "partitionFields", &rules->partitions, arena, err);
}

/* The power of ten of the first digit that is not zero, or `last` if there is none down to that. */
static int64_t first_power(const struct decimal *decimal, int64_t last)
{
    int64_t power = MAX_OF(decimal_whole_digits(decimal) - 1, last);
    while (power > last && decimal_digit(decimal, power) == 0)
        power--;
    return power;
}

static void add_scientific(struct buf *out, const struct decimal *decimal, int64_t first, int64_t last)
{
    buf_add(out, "-", decimal->negative && !decimal_is_zero(decimal));
    for (int64_t power = first; power >= last; power--)
        buf_printf(out, "%d%s", decimal_digit(decimal, power), power == first && first > last ? "." : "");
    buf_printf(out, "E%" PRId64, first);
}

/* Formats as Java's BigDecimal does. */
static void add_decimal(struct buf *out, struct bytes text, int scale)
{
    struct decimal decimal;
    if (!decimal_parse(text, &decimal))
        return;
    int64_t first = first_power(&decimal, -scale);
    if (first >= MIN_PLAIN_POWER)
        (void)decimal_write(out, &decimal, scale);
    else
        add_scientific(out, &decimal, first, -scale);
}

/* Formats as Java's Double and Float do. */
static void add_real(struct buf *out, struct value value)
{
    char room[NUMBER_TEXT_MAX];
    struct bytes text = bytes_between(room, value.type == TYPE_FLOAT ? float_format(room, (float)value.as.real)
                                                                     : double_format(room, value.as.real));
    struct decimal decimal;
    if (!isfinite(value.as.real) || value.as.real == 0 || !decimal_parse(text, &decimal)) {
        buf_printf(out, "%.*s%s", BYTES_ARGS(text), value.as.real == 0 ? ".0" : "");
        return;
    }
    int64_t last = -decimal_needed_scale(&decimal), first = first_power(&decimal, last);
    if (first >= MIN_PLAIN_REAL_POWER && first <= MAX_PLAIN_REAL_POWER) {
        (void)decimal_write(out, &decimal, MAX_OF(-last, 1));
        return;
    }
    while (decimal_digit(&decimal, last) == 0)
        last++;
    add_scientific(out, &decimal, first, MIN_OF(last, first - 1));
}

static void add_part(struct buf *out, struct value value, const struct field *field)
{
    char room[NUMBER_TEXT_MAX];
    const struct datetime *when = &value.as.datetime;
    if (value.type == TYPE_INT) {
        buf_add_bytes(out, bytes_between(room, int_format(room, value.as.integer)));
    } else if (value.type == TYPE_DECIMAL) {
        add_decimal(out, value.as.bytes, field->scale);
    } else if (value.type == TYPE_FLOAT || value.type == TYPE_DOUBLE) {
        add_real(out, value);
    } else if (value.type == TYPE_BYTES) {
        buf_add_hex(out, value.as.bytes);
    } else if (value.type == TYPE_INSTANT || value.type == TYPE_TIMESTAMP) {
        int64_t micros = datetime_seconds(when) * MICROS_PER_SECOND + when->nanos / 1000;
        buf_add_bytes(out, bytes_between(room, int_format(room, field->scale == 3 ? micros / 1000 : micros)));
    } else if (value.type != TYPE_NULL) {
        value_format_canonical(out, value);
    }
}

/* Hudi escapes nothing in a key, so a value that holds a separator or a placeholder could give two rows one key. */
static bool could_pass_for_another(const struct key_rules *rules, size_t part, struct bytes text)
{
    if (bytes_is(text, NULL_PART) || bytes_is(text, EMPTY_PART))
        return true;
    if (part + 1 == rules->config->key.count)
        return false;
    struct bytes next = bytes_of(rules->config->key.items[part + 1]);
    for (size_t i = 0; i + next.size + 2 <= text.size; i++)
        if (text.data[i] == ',' && text.data[i + next.size + 1] == ':' &&
            !memcmp(text.data + i + 1, next.data, next.size))
            return true;
    return false;
}

bool key_of_row(const struct key_rules *rules, const struct value *values, struct buf *out, size_t *column,
                struct err *err)
{
    bool has_value = false;
    out->size = 0;
    for (size_t i = 0; i < rules->config->key.count; i++) {
        *column = rules->key[i];
        struct value value = values[*column];
        if (rules->named) {
            buf_add(out, ",", i > 0);
            buf_add_text(out, rules->config->key.items[i]);
            buf_add_char(out, ':');
        }
        size_t start = out->size;
        add_part(out, value, &rules->fields[*column]);
        has_value |= out->size > start;
        if (out->size == start)
            buf_add_text(out, value.type == TYPE_NULL ? NULL_PART : EMPTY_PART);
        else if (rules->config->key.count > 1 && value.type == TYPE_TEXT &&
                 could_pass_for_another(rules, i, value.as.bytes))
            return err_set(err, ERR_DIRTY_ROW, "in Hudi's spelling of keys, this value could pass for another");
    }
    return buf_ok(out, err) && (has_value || err_set(err, ERR_DIRTY_ROW, "the key is NULL or empty"));
}

static bool check_segments(struct bytes path, struct err *err)
{
    for (struct bytes segment; bytes_next_part(&path, '/', &segment);) {
        if (segment.size > MAX_SEGMENT_BYTES)
            return err_set(err, ERR_DIRTY_ROW, "a partition's folder can have a name of at most %d bytes",
                           MAX_SEGMENT_BYTES);
        if (segment.size == 0 || memchr(segment.data, '\0', segment.size) ||
            (*segment.data == '.' && (bytes_is(segment, ".") || bytes_is(segment, "..") ||
                                      (segment.size >= 7 && !memcmp(segment.data, ".hoodie", 7)) ||
                                      (segment.size >= 9 && !memcmp(segment.data, ".rowferry", 9)))))
            return err_set(err, ERR_DIRTY_ROW, "the value cannot be the name of a partition's folder");
    }
    return true;
}

bool partition_of_row(const struct key_rules *rules, const struct value *values, struct buf *out, size_t *column,
                      struct err *err)
{
    const struct table_config *config = rules->config;
    out->size = 0;
    for (size_t i = 0; i < config->partitions.count; i++) {
        buf_add(out, "/", i > 0);
        size_t segment = out->size;
        if (config->hive_paths) {
            buf_add_text(out, config->partitions.items[i]);
            buf_add_char(out, '=');
        }
        size_t start = out->size;
        *column = rules->partitions[i];
        add_part(out, values[*column], &rules->fields[*column]);
        if (out->size == start)
            buf_add_text(out, HIVE_DEFAULT_PARTITION);
        if (config->escaped_paths)
            hive_partition_escape(out, start);
        if (!buf_ok(out, err) || !check_segments((struct bytes){out->data + segment, out->size - segment}, err))
            return false;
    }
    return true;
}
