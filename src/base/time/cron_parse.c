#include "base/bytes.h"
#include "base/number/number.h"
#include "base/time/cron.h"

enum { SECOND, MINUTE, HOUR, DAY, MONTH, WEEKDAY, YEAR, FIELDS, LAST_DAY_REACH = 30 };

struct field {
    const char *name;
    int low, high;
    const char *words; /* Three letters for each value from `low`. */
    bool quartz;
};

static bool read_value(const struct field *field, struct bytes text, int *value)
{
    for (size_t i = 0; field->words && field->words[i * 3]; i++) {
        if (text.size == 3 && strncasecmp(text.data, field->words + i * 3, 3) == 0) {
            *value = field->low + (int)i;
            return true;
        }
    }
    int64_t number;
    if (text.size == 0 || !is_digit(text.data[0]) || !int_parse(text, &number) || number < field->low ||
        number > field->high)
        return false;
    *value = (int)number;
    return true;
}

/* `bits` counts from `zero`. */
static bool read_range(const struct field *field, struct bytes text, uint64_t *bits, int zero)
{
    struct bytes range, first;
    int64_t step = 1;
    int span = field->high - field->low + 1, from = field->low, to = field->high;
    (void)bytes_next_part(&text, '/', &range);
    if (text.data && (!int_parse(text, &step) || step < 1 || step > span))
        return false;
    if (!bytes_is(range, "*") && !(field->quartz && range.size == 0 && text.data)) {
        (void)bytes_next_part(&range, '-', &first);
        if (!read_value(field, first, &from) || (range.data && !read_value(field, range, &to)))
            return false;
        to = range.data || text.data ? to : from;
    }
    /* SUN is 0 in a crontab, but ends a range as 7. */
    if (!field->quartz && field->high == 7 && to == 0 && from > 0)
        to = 7;
    if (to < from && (!field->quartz || zero == CRON_FIRST_YEAR))
        return false;
    for (int value = from; value <= (to < from ? to + span : to); value += (int)step) {
        unsigned bit = (unsigned)(field->low + (value - field->low) % span - zero);
        bits[bit / 64] |= UINT64_C(1) << bit % 64;
    }
    return true;
}

static bool take_letter(struct bytes *text, char letter)
{
    bool found = text->size > 0 && (text->data[text->size - 1] & ~0x20) == letter;
    text->size -= found;
    return found;
}

static bool read_quartz_day(struct cron *cron, const struct field *field, struct bytes text)
{
    static const struct field back = {.low = 0, .high = LAST_DAY_REACH};
    bool workday = take_letter(&text, 'W');
    int day = 0;
    if (text.size > 0 && (text.data[0] & ~0x20) == 'L') {
        if (text.size > 1 &&
            (text.data[1] != '-' || !read_value(&back, (struct bytes){text.data + 2, text.size - 2}, &day)))
            return false;
        *(workday ? &cron->workdays_from_end : &cron->days_from_end) |= UINT64_C(1) << day;
        return true;
    }
    if (!workday)
        return read_range(field, text, &cron->days, 0);
    bool ok = read_value(field, text, &day);
    cron->workdays |= UINT64_C(1) << day;
    return ok;
}

static bool read_quartz_weekday(struct cron *cron, const struct field *field, struct bytes text, bool alone)
{
    static const struct field weeks = {.low = 1, .high = 5};
    struct bytes name;
    int day = field->high;
    (void)bytes_next_part(&text, '#', &name);
    bool last = take_letter(&name, 'L');
    if (!last && !text.data)
        return read_range(field, name, &cron->weekdays, 1);
    if (!alone || (text.data && (last || !read_value(&weeks, text, &cron->week))) ||
        ((name.size > 0 || !last) && !read_value(field, name, &day)))
        return false;
    cron->week = last && name.size > 0 ? -1 : cron->week;
    cron->weekdays = UINT64_C(1) << (day - 1);
    return true;
}

static bool read_field(struct cron *cron, int index, struct bytes text, bool quartz, struct err *err)
{
    const struct field fields[FIELDS] = {
        {"second", 0, 59, NULL, quartz},
        {"minute", 0, 59, NULL, quartz},
        {"hour", 0, 23, NULL, quartz},
        {"day of the month", 1, 31, NULL, quartz},
        {"month", 1, 12, "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC", quartz},
        {"day of the week", quartz, 7, "SUNMONTUEWEDTHUFRISAT", quartz},
        {"year", CRON_FIRST_YEAR, CRON_LAST_YEAR, NULL, quartz},
    };
    uint64_t *const sets[FIELDS] = {&cron->seconds, &cron->minutes,  &cron->hours, &cron->days,
                                    &cron->months,  &cron->weekdays, cron->years};
    const struct field *field = &fields[index];
    bool alone = !memchr(text.data, ',', text.size);
    if (quartz && (index == DAY || index == WEEKDAY) && bytes_is(text, "?"))
        text = bytes_of("*");
    for (struct bytes rest = text, part; bytes_next_part(&rest, ',', &part);) {
        bool ok = quartz && index == DAY ? read_quartz_day(cron, field, part)
                  : quartz && index == WEEKDAY
                      ? read_quartz_weekday(cron, field, part, alone)
                      : read_range(field, part, sets[index], index == YEAR ? CRON_FIRST_YEAR : 0);
        if (!ok)
            return err_set(err, ERR_CONFIG, "\"%.*s\" is no %s in %s, where it runs from %d to %d",
                           (int)MIN_OF(part.size, 40), part.data, field->name,
                           quartz ? "Quartz's dialect" : "a crontab", field->low, field->high);
    }
    return true;
}

static const char *expand_nickname(const char *text)
{
    static const char *const names[][2] = {
        {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},  {"@midnight", "0 0 * * *"}, {"@weekly", "0 0 * * 0"},
        {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (bytes_is_any_case(bytes_trim(bytes_of(text)), names[i][0]))
            return names[i][1];
    return text;
}

bool cron_parse(struct cron *cron, const char *text, struct err *err)
{
    *cron = (struct cron){.at_start = bytes_is_any_case(bytes_trim(bytes_of(text)), "@reboot")};
    if (cron->at_start)
        return true;
    struct bytes words[FIELDS + 1];
    size_t count = 0;
    for (text = expand_nickname(text); *(text += strspn(text, " \t\n")) && count <= FIELDS; text += words[count++].size)
        words[count] = (struct bytes){text, strcspn(text, " \t\n")};
    if (count < WEEKDAY || count > FIELDS)
        return err_set(err, ERR_CONFIG,
                       "expected five fields as in a crontab, or six or seven as in Quartz, which starts with seconds");
    bool quartz = count > WEEKDAY;
    if (!quartz) {
        memmove(words + 1, words, count++ * sizeof *words);
        words[SECOND] = bytes_of("0");
    }
    if (count == YEAR)
        words[YEAR] = bytes_of("*");
    if (quartz && bytes_is(words[DAY], "?") == bytes_is(words[WEEKDAY], "?"))
        return err_set(err, ERR_CONFIG, "in Quartz's dialect exactly one of the two day fields must be ?");
    for (int i = 0; i < FIELDS; i++)
        if (!read_field(cron, i, words[i], quartz, err))
            return false;
    cron->weekdays |= cron->weekdays >> 7 & 1;
    cron->either_day = !quartz && words[DAY].data[0] != '*' && words[WEEKDAY].data[0] != '*';
    return true;
}
