#include "job/load/dates.h"

#include "base/number/number.h"
#include "job/config/tree.h"
#include "job/load/variables.h"

#define LITERAL_DATE LITERAL_DOLLAR "{date:"

enum { LARGEST_STEP = 100000, MAX_STEPS = 8 };

struct dating {
    int64_t clock;
    const struct text_rules *rules;
    struct arena *arena;
    bool found;
};

/* As in Java, a day that the new month lacks becomes its last. */
static void add_months(struct datetime *when, int64_t count)
{
    int64_t months = when->year * INT64_C(12) + when->month - 1 + count;
    int64_t month = (months % 12 + 12) % 12;
    when->year = (int32_t)((months - month) / 12);
    when->month = (uint8_t)(month + 1);
    when->day = (uint8_t)MIN_OF(when->day, days_in_month(when->year, when->month));
}

/* Days and longer units move the calendar, so that a change of the clocks does not change the day. */
static bool move(struct datetime *instant, const struct zone *zone, int64_t count, char unit)
{
    if (unit == 'h' || unit == 'm' || unit == 's') {
        datetime_shift(instant, count * (unit == 'h' ? 3600 : unit == 'm' ? 60 : 1));
        return true;
    }
    if (unit != 'd' && unit != 'w' && unit != 'M' && unit != 'y')
        return false;
    zone_to_local(zone, instant);
    if (unit == 'd' || unit == 'w')
        datetime_shift(instant, count * SECONDS_PER_DAY * (unit == 'w' ? 7 : 1));
    else
        add_months(instant, count * (unit == 'y' ? 12 : 1));
    (void)zone_to_utc(zone, instant);
    return true;
}

static bool apply_offset(struct datetime *instant, const struct zone *zone, const char *offset)
{
    for (int steps = 0; *offset; steps++) {
        const char *unit = offset + 1 + strspn(offset + 1, "0123456789");
        int64_t count;
        if (steps == MAX_STEPS || !int_parse(bytes_between(offset, unit), &count) || count > LARGEST_STEP ||
            count < -LARGEST_STEP || !move(instant, zone, count, *unit))
            return false;
        offset = unit + 1;
    }
    return true;
}

/* A pattern has colons of its own, so only a last part that starts like a number is an offset. */
static bool add_date(const struct dating *dating, struct bytes inside, struct buf *out, struct err *err)
{
    char *text = arena_copy(dating->arena, inside.data, inside.size);
    if (!text)
        return err_no_memory(err);
    const struct zone *zone = dating->rules->zone;
    struct datetime when = datetime_from_seconds(
        dating->clock / MICROS_PER_SECOND, (uint32_t)(dating->clock % MICROS_PER_SECOND / 1000 * NANOS_PER_MILLI));
    char *colon = strrchr(text, ':');
    if (colon && (colon[1] == '+' || colon[1] == '-' ||
                  (is_digit(colon[1]) && colon[1 + strspn(colon + 1, "0123456789")] == 'd'))) {
        *colon = '\0';
        if (!apply_offset(&when, zone, colon + 1))
            return err_set(err, ERR_CONFIG,
                           "\"%.40s\" is not an offset such as -1d or +2h; the units are y, M, w, d, h, m and s",
                           colon + 1);
    }
    if (!*text)
        return err_set(err, ERR_CONFIG, "a date variable needs a pattern, as in ${date:yyyy-MM-dd}");
    const struct date_pattern *pattern = date_pattern_compile(dating->arena, text, dating->rules->locale, err);
    if (!pattern)
        return false;
    int32_t offset = zone_offset_at(zone, datetime_seconds(&when));
    datetime_shift(&when, offset);
    date_pattern_format(pattern, &when, offset, out);
    return true;
}

static bool expand_text(struct dating *dating, const char *text, struct buf *out, struct err *err)
{
    for (const char *open; (open = strstr(text, "${"));) {
        buf_add_bytes(out, bytes_between(text, open));
        if (!starts_with(open, DATE_VARIABLE)) {
            buf_add_char(out, '$');
            text = open + (starts_with(open, LITERAL_DATE) ? strlen(LITERAL_DOLLAR) : 1);
            continue;
        }
        dating->found = true;
        const char *close = strchr(open, '}');
        if (!close)
            return err_set(err, ERR_CONFIG, "a date variable lacks its closing brace");
        if (!add_date(dating, bytes_between(open + strlen(DATE_VARIABLE), close), out, err))
            return false;
        text = close + 1;
    }
    buf_add_text(out, text);
    return buf_ok(out, err);
}

bool dates_expand_text(const char *text, int64_t clock, const struct text_rules *rules, struct buf *out,
                       struct err *err)
{
    AUTO_ARENA arena = {0};
    return expand_text(&(struct dating){clock, rules, &arena, false}, text, out, err);
}

static bool expand(void *context, struct json *value, const char *key, const char *path, struct err *err)
{
    struct dating *dating = context;
    (void)key;
    if (value->kind != JSON_STRING || !strstr(value->text.data, &DATE_VARIABLE[1]))
        return true;
    AUTO_BUF out = {0};
    if (!expand_text(dating, value->text.data, &out, err))
        return err_wrap(err, "%s", path);
    size_t size = strlen(value->text.data);
    buf_add(&out, value->text.data + size, value->text.size - size);
    value->text = (struct bytes){buf_keep(&out, dating->arena, err), out.size};
    return value->text.data != NULL;
}

bool dates_expand(struct json *root, int64_t clock, const struct text_rules *rules, bool *found, struct arena *arena,
                  struct err *err)
{
    struct dating dating = {clock, rules, arena, false};
    bool ok = tree_walk(root, expand, &dating, err);
    *found = dating.found;
    return ok;
}
