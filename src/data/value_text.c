#include "data/value_text.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/number/decimal.h"
#include "base/number/number.h"
#include "base/text/charset.h"
#include "base/utf8.h"
#include "data/fixed_size_text.h"

enum { SHOWN_CHARACTERS = 48, SHOWN_BYTES = 24 };

const struct zone *text_rules_zone(const struct text_rules *rules, const struct field *field)
{
    if (field && field->zone)
        return field->zone;
    /* The flag is shared by all channels, so each thread writes to it only once. */
    static _Thread_local const atomic_flag *seen;
    if (rules->zone_announced && rules->zone_announced != seen) {
        const char *origin = rules->choice ? rules->choice->origin : NULL;
        seen = rules->zone_announced;
        if (!atomic_flag_test_and_set(rules->zone_announced))
            log_info("Instants and wall-clock times are converted in the zone %s%s%s (common.column.timeZone).",
                     zone_name(rules->zone), origin ? ", " : "", origin ? origin : "");
    }
    return rules->zone;
}

static inline void add_plain(struct buf *out, struct value value)
{
    _Static_assert(NUMBER_TEXT_MAX <= DATETIME_TEXT_MAX, "the room below must suit every formatter");
    if (type_holds_bytes(value.type)) {
        buf_add_bytes(out, value.as.bytes);
        return;
    }
    char *room = buf_reserve(out, DATETIME_TEXT_MAX);
    if (room)
        buf_end_at(out, put_fixed_size_text(room, value.type, &value.as));
}

void value_format_canonical(struct buf *out, struct value value)
{
    add_plain(out, value);
    if (value.type == TYPE_INSTANT && datetime_is_real(&value.as.datetime))
        buf_add_text(out, "+00:00");
}

/* Each thread keeps the decoder that it used last, since opening one costs more than most values. */
struct kept_decoder {
    struct charset *charset;
    char name[];
};

static pthread_key_t decoder_key;
static bool decoder_key_made;

static void free_decoder(void *pointer)
{
    struct kept_decoder *kept = pointer;
    if (kept)
        charset_close(kept->charset);
    free(kept);
}

static void make_decoder_key(void)
{
    decoder_key_made = pthread_key_create(&decoder_key, free_decoder) == 0;
}

static struct charset *thread_decoder(const char *name, struct err *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, make_decoder_key);
    struct kept_decoder *old = decoder_key_made ? pthread_getspecific(decoder_key) : NULL;
    if (old && strcmp(old->name, name) == 0)
        return old->charset;
    struct charset *charset = charset_open(name, CHARSET_DECODE, err);
    if (!charset)
        return NULL;
    size_t size = strlen(name) + 1;
    struct kept_decoder *kept = malloc(sizeof *kept + size);
    if (!kept || !decoder_key_made || pthread_setspecific(decoder_key, kept) != 0) {
        free(kept);
        charset_close(charset);
        err_no_memory(err);
        return NULL;
    }
    kept->charset = charset;
    memcpy(kept->name, name, size);
    free_decoder(old);
    return charset;
}

/* Fails with the value, a space and `fault`. */
__attribute__((cold)) static void record_dirty(struct err *err, struct value value, const char *fault,
                                               const char *detail)
{
    AUTO_BUF shown = {0};
    value_describe(&shown, value);
    err_record(err, ERR_DIRTY_ROW, "%s %s%s", buf_text(&shown), fault, detail);
}

static bool add_decoded(struct buf *out, struct value value, const char *encoding, struct err *err)
{
    if (charset_is_utf8(encoding)) {
        if (utf8_valid(value.as.bytes)) {
            buf_add_bytes(out, value.as.bytes);
            return true;
        }
        encoding = "UTF-8";
    } else {
        struct charset *decoder = thread_decoder(encoding, err);
        size_t size_before = out->size;
        if (!decoder)
            return false;
        if (charset_convert_value(decoder, value.as.bytes, out))
            return true;
        if (!out->failed)
            out->size = size_before;
    }
    record_dirty(err, value, "is not text in ", encoding);
    return false;
}

static void add_by_pattern(struct buf *out, struct value value, const struct date_pattern *pattern,
                           const struct field *field, const struct text_rules *rules)
{
    struct datetime when = value.as.datetime;
    int32_t offset = 0;
    if (datetime_is_real(&when) && value.type == TYPE_INSTANT) {
        offset = zone_offset_at(text_rules_zone(rules, field), datetime_seconds(&when));
        datetime_shift(&when, offset);
    } else if (datetime_is_real(&when) && date_pattern_shows_zone(pattern)) {
        struct datetime utc = when;
        (void)zone_to_utc(text_rules_zone(rules, field), &utc);
        offset = (int32_t)(datetime_seconds(&when) - datetime_seconds(&utc));
    }
    date_pattern_format(pattern, &when, offset, out);
}

/* A pattern can show only a time of day, and would wrap anything else. */
static bool is_time_of_day(int64_t nanos)
{
    return nanos >= 0 && nanos < NANOS_PER_DAY;
}

bool value_check_wall_clock(struct value value, const struct field *field, const struct text_rules *rules,
                            struct err *err)
{
    if (value.type != TYPE_INSTANT || !rules->choice || (field && field->zone) || !datetime_is_real(&value.as.datetime))
        return true;
    int64_t seconds = datetime_seconds(&value.as.datetime);
    int32_t before = zone_offset_at(rules->zone, seconds - SECONDS_PER_DAY);
    int32_t gone_back = before - zone_offset_at(rules->zone, seconds);
    if (gone_back <= 0 || zone_offset_at(rules->zone, seconds - gone_back) != before)
        return true;
    AUTO_BUF shown = {0};
    value_format_canonical(&shown, value);
    return err_set(err, ERR_DIRTY_ROW,
                   "%s is in an hour that %s repeats, so it would look like an earlier time; --time-zone UTC keeps the "
                   "two apart, and --time-zone %s accepts that (in a job, common.column.timeZone)",
                   buf_text(&shown), zone_name(rules->zone), zone_name(rules->zone));
}

bool value_format(struct buf *out, struct value value, const struct field *field, const struct text_rules *rules,
                  struct err *err)
{
    const struct date_pattern *pattern = NULL;
    switch (value.type) {
    case TYPE_BYTES:
        return add_decoded(out, value, rules->encoding, err);
    case TYPE_DATE:
        pattern = rules->date_pattern;
        break;
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        pattern = rules->datetime_pattern;
        if (!pattern && value.type == TYPE_INSTANT)
            zone_to_local(text_rules_zone(rules, field), &value.as.datetime);
        break;
    case TYPE_TIME:
    case TYPE_DURATION:
        if (rules->time_pattern && is_time_of_day(value.as.integer)) {
            int64_t nanos = value.as.integer;
            pattern = rules->time_pattern;
            value.as.datetime = datetime_from_seconds(nanos / NANOS_PER_SECOND, (uint32_t)(nanos % NANOS_PER_SECOND));
        }
        break;
    default:
        break;
    }
    if (pattern)
        add_by_pattern(out, value, pattern, field, rules);
    else
        add_plain(out, value);
    return true;
}

bool value_format_cuts(struct value value, const struct field *field, const struct text_rules *rules)
{
    if (value.type == TYPE_TIME || value.type == TYPE_DURATION)
        return rules->time_pattern && is_time_of_day(value.as.integer) &&
               value.as.integer % date_pattern_step(rules->time_pattern) != 0;
    if (!rules->datetime_pattern || (value.type != TYPE_TIMESTAMP && value.type != TYPE_INSTANT))
        return false;
    struct datetime *when = &value.as.datetime;
    int64_t step = date_pattern_step(rules->datetime_pattern);
    if (value.type == TYPE_INSTANT && step > NANOS_PER_SECOND)
        zone_to_local(text_rules_zone(rules, field), when);
    int64_t seconds = (when->hour * 60 + when->minute) * 60 + when->second;
    return (seconds * NANOS_PER_SECOND + when->nanos) % step != 0;
}

static void describe_text(struct buf *out, struct bytes text)
{
    buf_add_char(out, '"');
    for (int shown = 0; text.size > 0 && shown < SHOWN_CHARACTERS; shown++) {
        const char *first = text.data;
        bool valid = utf8_valid_prefix((struct bytes){first, MIN_OF(text.size, 4)}) > 0;
        uint32_t code_point = valid ? utf8_take(&text) : 0;
        if (!valid)
            text = (struct bytes){first + 1, text.size - 1};
        size_t size_before = out->size;
        if (code_point == '\n' || code_point == '\r' || code_point == '\t')
            buf_printf(out, "\\%c", "tn  r"[code_point - '\t']);
        else if (code_point == '"' || code_point == '\\')
            buf_printf(out, "\\%c", *first);
        else if (code_point < ' ' || (code_point >= 0x7F && code_point < 0xA0))
            buf_printf(out, "\\x%02x", valid ? code_point : (unsigned char)*first);
        else {
            buf_add_bytes(out, bytes_between(first, text.data));
            continue;
        }
        shown += (int)(out->size - size_before) - !out->failed;
    }
    buf_add_text(out, text.size > 0 ? "\"..." : "\"");
}

void value_describe(struct buf *out, struct value value)
{
    if (value.type == TYPE_NULL) {
        buf_add_text(out, "NULL");
    } else if (!type_holds_bytes(value.type)) {
        value_format_canonical(out, value);
    } else if (value.type == TYPE_BYTES) {
        buf_add_text(out, "0x");
        buf_add_hex(out, (struct bytes){value.as.bytes.data, MIN_OF(value.as.bytes.size, (size_t)SHOWN_BYTES)});
        buf_add_text(out, value.as.bytes.size > SHOWN_BYTES ? "..." : "");
    } else if (value.type == TYPE_DECIMAL) {
        buf_add(out, value.as.bytes.data, MIN_OF(value.as.bytes.size, (size_t)SHOWN_CHARACTERS));
        buf_add_text(out, value.as.bytes.size > SHOWN_CHARACTERS ? "..." : "");
    } else {
        describe_text(out, value.as.bytes);
    }
}

static inline bool refuse_text(struct err *err, struct bytes text, const char *fault, const char *detail)
{
    record_dirty(err, (struct value){TYPE_TEXT, {.bytes = text}}, fault, detail);
    return false;
}

bool value_parse_integer(struct bytes text, struct value *value, struct err *err)
{
    int64_t integer;
    if (int_parse(text, &integer)) {
        *value = (struct value){TYPE_INT, {.integer = integer}};
        return true;
    }
    struct decimal decimal;
    if (!decimal_parse(text, &decimal))
        return refuse_text(err, text, "is not an integer", "");
    if (decimal.class != DECIMAL_FINITE || decimal_needed_scale(&decimal) > 0)
        return refuse_text(err, text, "is not a whole number", "");
    uint64_t size;
    bool fits = decimal_magnitude(&decimal, &size);
    if (fits && size <= (uint64_t)INT64_MAX + decimal.negative)
        *value = (struct value){TYPE_INT, {.integer = (int64_t)(decimal.negative ? -size : size)}};
    else if (fits && !decimal.negative)
        *value = (struct value){TYPE_UINT, {.natural = size}};
    else
        *value = (struct value){TYPE_DECIMAL, {.bytes = text}};
    return true;
}

bool value_parse_decimal(struct bytes text, struct value *value, struct err *err)
{
    struct decimal decimal;
    if (!decimal_parse(text, &decimal))
        return refuse_text(err, text, "is not a number", "");
    if (decimal.class == DECIMAL_NAN)
        text = bytes_of("NaN");
    else if (decimal.class == DECIMAL_INFINITE)
        text = bytes_of(decimal.negative ? "-Infinity" : "Infinity");
    *value = (struct value){TYPE_DECIMAL, {.bytes = text}};
    return true;
}

bool value_parse_bool(struct bytes text, struct value *value, struct err *err)
{
    static const struct bytes words[] = {{"false", 5}, {"true", 4}, {"0", 1},   {"1", 1},  {"f", 1}, {"t", 1},
                                         {"no", 2},    {"yes", 3},  {"off", 3}, {"on", 2}, {"n", 1}, {"y", 1}};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (words[i].size == text.size && strncasecmp(words[i].data, text.data, text.size) == 0) {
            *value = (struct value){TYPE_BOOL, {.integer = (int64_t)(i % 2)}};
            return true;
        }
    }
    return refuse_text(err, text, "is not true or false", "");
}

static inline bool is_possible(const struct datetime *when)
{
    return when->day <= 28 || when->month == 0 || datetime_is_real(when);
}

static inline bool fits_pattern(const struct date_pattern *pattern, struct bytes text, struct parsed_datetime *parsed)
{
    return pattern && date_pattern_parse(pattern, text, parsed) && is_possible(&parsed->when);
}

static inline bool fits_job_patterns(const struct text_rules *rules, struct bytes text, struct parsed_datetime *parsed)
{
    if (fits_pattern(rules->datetime_pattern, text, parsed) || fits_pattern(rules->date_pattern, text, parsed) ||
        fits_pattern(rules->time_pattern, text, parsed))
        return true;
    for (size_t i = 0; i < rules->extra_pattern_count; i++)
        if (fits_pattern(rules->extra_patterns[i], text, parsed))
            return true;
    return false;
}

bool value_parse_datetime(struct bytes text, const struct date_pattern *pattern, const struct text_rules *rules,
                          struct value *value, struct err *err)
{
    struct parsed_datetime parsed;
    if (pattern && !date_pattern_parse(pattern, text, &parsed))
        return refuse_text(err, text, "is not a date of the form ", date_pattern_text(pattern));
    if (!pattern && !fits_job_patterns(rules, text, &parsed) && !datetime_parse(text, &parsed))
        return refuse_text(err, text, "is not a date or time in a known form, such as 2024-01-31 23:59:59", "");
    if (!is_possible(&parsed.when))
        return refuse_text(err, text, "is not a day of the calendar", "");
    bool instant = parsed.has_offset && datetime_is_real(&parsed.when);
    if (instant)
        datetime_shift(&parsed.when, -(int64_t)parsed.offset);
    *value = (struct value){instant ? TYPE_INSTANT : TYPE_TIMESTAMP, {.datetime = parsed.when}};
    return true;
}
