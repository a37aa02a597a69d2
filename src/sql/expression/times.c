/* Dates, times and the clock. */
#include <stdlib.h>
#include <time.h>

#include "base/time/datetime.h"
#include "base/time/zone.h"
#include "sql/expression/term.h"

enum { MILLISECOND_DIGITS = 3, MICROSECOND_DIGITS = 6, LAST_YEAR = 9999 };

/* The constant's text is the value as the target's rows hold it, since SQLite compares times as texts. */
struct term time_constant(struct translator *translator, const char *text, enum type type)
{
    struct parsed_datetime parsed;
    char shown[DATETIME_TEXT_MAX];
    int64_t nanos;
    struct datetime *when = &parsed.when;
    if (type == TYPE_TIME && duration_parse(bytes_of(text), &nanos))
        *duration_format(shown, nanos) = '\0';
    else if (type == TYPE_TIME || !datetime_parse(bytes_of(text), &parsed) || !parsed.has_date ||
             !datetime_is_real(when) || when->year < 1 || when->year > LAST_YEAR)
        return term_refuse(translator, "%s is no %s that every system has", text, type_name(type));
    else if ((type == TYPE_DATE && datetime_nanos_of_day(when) != 0) || (parsed.has_offset && parsed.offset != 0))
        return term_refuse(translator, "%s is more than a %s", text, type_name(type));
    else if (type == TYPE_INSTANT && translator->from == SYNTAX_MYSQL && !translator->for_default)
        return term_refuse(translator, "the meaning of %s depends on the session's time zone", text);
    if (type == TYPE_INSTANT && translator->to != SYNTAX_POSTGRESQL && translator->given->zone)
        zone_to_local(translator->given->zone, when);
    if (type != TYPE_TIME)
        *(type == TYPE_DATE ? date_format : datetime_format)(shown, when) = '\0';
    bool zoned = type == TYPE_INSTANT && translator->to == SYNTAX_POSTGRESQL;
    struct term term = term_new(translator, type, "'%s%s'", shown, zoned ? "+00" : "");
    term.constant = text;
    return term;
}

static struct term clock_in_postgresql(struct translator *translator, struct term clock, enum type type)
{
    const char *now = clock.clock == UTC_CLOCK ? "(CURRENT_TIMESTAMP AT TIME ZONE 'UTC')"
                      : type == TYPE_INSTANT   ? "CURRENT_TIMESTAMP"
                                               : "LOCALTIMESTAMP";
    struct term term = {now, .type = type};
    bool date = type == TYPE_DATE || clock.type == TYPE_DATE;
    if (date && clock.clock == LOCAL_CLOCK && !clock.shift && type != TYPE_TEXT)
        return (struct term){"CURRENT_DATE", .type = type};
    /* A column would round the clock, and so put it in the future. */
    if (!date && (clock.scale == 0 || clock.scale == MILLISECOND_DIGITS))
        term = term_wrap(translator, term, clock.scale ? "date_trunc('milliseconds', " : "date_trunc('second', ", ")");
    if (term.sql && clock.shift)
        term = term_new(translator, type, "(%s + interval '%s')", term.sql, clock.shift);
    if (type == TYPE_TEXT && clock.scale > 0)
        return term_refuse(translator, "the systems write a fraction of a second differently");
    if (type == TYPE_TEXT)
        return term_wrap(translator, term, "to_char(",
                         date                      ? ", 'YYYY-MM-DD')"
                         : clock.type == TYPE_TIME ? ", 'HH24:MI:SS')"
                                                   : ", 'YYYY-MM-DD HH24:MI:SS')");
    return date || type == TYPE_TIME ? term_wrap(translator, term, "CAST(", date ? " AS date)" : " AS time)") : term;
}

static struct term clock_in_mysql(struct translator *translator, struct term clock, enum type type)
{
    bool utc = clock.clock == UTC_CLOCK, date = type == TYPE_DATE || clock.type == TYPE_DATE;
    const char *now = utc ? "UTC_TIMESTAMP" : "CURRENT_TIMESTAMP";
    struct term term = term_new(translator, type, "%s(%d)", now, clock.scale);
    if (term.sql && clock.shift)
        term = term_new(translator, type, "(%s + INTERVAL %s)", term.sql, clock.shift);
    if (date)
        return term_wrap(translator, term, "CAST(", " AS DATE)");
    if (type == TYPE_TIME || clock.type == TYPE_TIME)
        return term_wrap(translator, term, "TIME(", ")");
    return term;
}

/* The zone's offset, unless that changes within a year from now. */
static bool find_steady_offset(const struct zone *zone, int32_t *offset)
{
    int64_t now = time(NULL);
    *offset = zone ? zone_offset_at(zone, now) : 0;
    for (int month = 1; zone && month <= 12; month++)
        if (zone_offset_at(zone, now + SECONDS_PER_DAY * 31 * month) != *offset)
            return false;
    return true;
}

/* SQLite knows only UTC and the zone of the machine that runs the application. */
static struct term clock_in_sqlite(struct translator *translator, struct term clock, enum type type)
{
    AUTO_BUF modifiers = {0};
    int32_t offset = 0;
    if (clock.clock == LOCAL_CLOCK && !find_steady_offset(translator->given->zone, &offset))
        buf_add_text(&modifiers, ", 'localtime'");
    else if (offset != 0)
        buf_printf(&modifiers, ", '%+d minutes'", offset / 60);
    if (clock.shift)
        buf_printf(&modifiers, ", '%s'", clock.shift);
    bool time = type == TYPE_TIME || clock.type == TYPE_TIME;
    const char *call = time ? "time(" : "datetime(";
    if (clock.type == TYPE_DATE)
        call = type == TYPE_DATE || type == TYPE_TEXT ? "date(" : "strftime('%Y-%m-%d 00:00:00', ";
    else if (type == TYPE_DATE)
        call = "date(";
    else if (clock.scale > 0)
        call = time ? "strftime('%H:%M:%f', " : "strftime('%Y-%m-%d %H:%M:%f', ";
    return term_new(translator, type, "%s'now'%s)", call, buf_text(&modifiers));
}

struct term clock_as(struct translator *translator, struct term clock, enum type type)
{
    bool fits = type == TYPE_TEXT || (type_is_time(type) && (clock.type != TYPE_TIME || type == TYPE_TIME));
    bool zone_matters =
        (clock.clock == UTC_CLOCK && type == TYPE_INSTANT) || (clock.type == TYPE_INSTANT && type == TYPE_TEXT);
    if (!fits || zone_matters)
        return term_refuse(translator, "it takes the current time for a value of type %s", type_name(type));
    struct term term = translator->to == SYNTAX_POSTGRESQL ? clock_in_postgresql(translator, clock, type)
                       : translator->to == SYNTAX_MYSQL    ? clock_in_mysql(translator, clock, type)
                                                           : clock_in_sqlite(translator, clock, type);
    if (!term.sql || type == TYPE_TEXT)
        return term;
    clock.sql = term.sql;
    clock.type = clock.type == TYPE_DATE ? TYPE_DATE : type;
    return clock;
}

/* Takes a whole number of seconds, minutes, hours or days. The systems add months differently. */
static struct term shift_by(struct translator *translator, struct term clock, bool back, const char *amount)
{
    char *unit;
    long count = strtol(amount, &unit, 10);
    int64_t nanos;
    if (clock.sql && (!clock.clock || clock.shift || clock.type == TYPE_DATE || clock.type == TYPE_TIME))
        return term_refuse(translator, "there is no translation for its arithmetic on times");
    if (!clock.sql)
        return clock;
    if (*unit == ':' && duration_parse(bytes_of(amount), &nanos) && nanos % NANOS_PER_SECOND == 0)
        clock.shift =
            term_new(translator, TYPE_TEXT, "%+ld second", (long)(nanos / NANOS_PER_SECOND) * (back ? -1 : 1)).sql;
    else if (*unit == ' ' && labs(count) < INT32_MAX &&
             word_is_in(unit + 1, "second minute hour day seconds minutes hours days"))
        clock.shift = term_new(translator, TYPE_TEXT, "%+ld %.*s", back ? -count : count,
                               (int)strlen(unit + 1) - (strchr(unit, '\0')[-1] == 's'), unit + 1)
                          .sql;
    else
        return term_refuse(translator, "the systems add %s differently", amount);
    return clock.shift ? clock_as(translator, clock, clock.type) : (struct term){0};
}

struct term clock_shift(struct translator *translator, struct term clock, const char *sign,
                        const struct sql_node *interval)
{
    const struct sql_node *count = interval->operands[0];
    if (!clock.sql)
        return clock;
    if (count->kind != NODE_NUMBER && count->kind != NODE_STRING)
        return term_refuse(translator, "its interval is no constant");
    struct term amount = interval->kind == NODE_INTERVAL
                             ? term_new(translator, TYPE_TEXT, "%s %s", count->text, interval->text)
                             : (struct term){count->text, .type = TYPE_TEXT};
    return amount.sql ? shift_by(translator, clock, *sign == '-', amount.sql) : amount;
}

static struct term seconds_since_1970(struct translator *translator)
{
    static const char *const calls[] = {[SYNTAX_MYSQL] = "UNIX_TIMESTAMP()",
                                        [SYNTAX_POSTGRESQL] = "CAST(floor(extract(epoch FROM now())) AS bigint)",
                                        [SYNTAX_SQLITE] = "CAST(strftime('%s', 'now') AS INTEGER)"};
    return (struct term){calls[translator->to], .type = TYPE_INT};
}

/* datetime('now', 'localtime', '+1 day'), and its like. */
static struct term read_sqlite_clock(struct translator *translator, const struct sql_node *node)
{
    struct term clock = {"", TYPE_TIMESTAMP, .clock = UTC_CLOCK};
    bool formatted = strcmp(node->text, "strftime") == 0;
    for (size_t i = 0; i < node->count; i++)
        if (node->operands[i]->kind != NODE_STRING)
            return term_refuse(translator, "there is no translation for this use of %s()", node->text);
    const char *form = formatted && node->count > 0 ? node->operands[0]->text : node->text;
    if (node->count > formatted && strcasecmp(node->operands[formatted]->text, "now") != 0)
        return term_refuse(translator, "there is no translation for this use of %s()", node->text);
    if (word_is_in(form, "%s unixepoch") && node->count <= 1U + formatted)
        return seconds_since_1970(translator);
    if (word_is_in(form, "date %Y-%m-%d time %H:%M:%S"))
        clock.type = word_is_in(form, "date %Y-%m-%d") ? TYPE_DATE : TYPE_TIME;
    else if (strcmp(form, "%Y-%m-%d %H:%M:%f") == 0)
        clock.scale = MILLISECOND_DIGITS;
    else if (strcmp(form, "datetime") != 0 && strcmp(form, "%Y-%m-%d %H:%M:%S") != 0)
        return term_refuse(translator, "there is no translation for the time in the form %s", form);
    for (size_t i = formatted + 1; clock.sql && i < node->count; i++) {
        if (strcasecmp(node->operands[i]->text, "localtime") == 0)
            clock.clock = LOCAL_CLOCK;
        else
            clock = shift_by(translator, clock, false, node->operands[i]->text);
    }
    return clock.sql ? clock_as(translator, clock, clock.type) : clock;
}

static bool is_utc(const struct sql_node *zone)
{
    zone = zone->kind == NODE_CAST ? zone->operands[0] : zone;
    return zone->kind == NODE_STRING && strcasecmp(zone->text, "utc") == 0;
}

static struct term read_clock(struct translator *translator, const struct sql_node *node)
{
    const char *name = node->text;
    struct term clock = {"", TYPE_TIMESTAMP, .clock = LOCAL_CLOCK};
    if (translator->from == SYNTAX_SQLITE || starts_with(name, "utc_"))
        clock.clock = UTC_CLOCK;
    if (translator->from == SYNTAX_POSTGRESQL) {
        clock.scale = MICROSECOND_DIGITS;
        clock.type = strcmp(name, "localtimestamp") == 0 ? TYPE_TIMESTAMP : TYPE_INSTANT;
    }
    if (word_is_in(name, "current_date curdate utc_date"))
        clock.type = TYPE_DATE;
    if (word_is_in(name, "current_time curtime utc_time localtime"))
        clock.type = TYPE_TIME;
    if (node->count > 1 || (node->count == 1 && node->operands[0]->kind != NODE_NUMBER))
        return term_refuse(translator, "there is no translation for this use of %s()", name);
    if (node->count == 1)
        clock.scale = (int)MIN_OF(labs(strtol(node->operands[0]->text, NULL, 10)), (long)MICROSECOND_DIGITS);
    return clock_as(translator, clock, clock.type);
}

static struct term read_utc_clock(struct translator *translator, const struct sql_node *now)
{
    struct term clock = term_of(translator, now);
    if (!clock.sql || clock.clock != LOCAL_CLOCK || clock.type != TYPE_INSTANT)
        return clock.sql ? term_refuse(translator, "there is no translation for its AT TIME ZONE") : clock;
    clock.clock = UTC_CLOCK;
    return clock_as(translator, clock, TYPE_TIMESTAMP);
}

bool clock_of_call(struct translator *translator, const struct sql_node *node, struct term *term)
{
    bool sqlite = translator->from == SYNTAX_SQLITE && word_is_in(node->text, "datetime date time strftime unixepoch");
    bool plain =
        word_is_in(node->text, SQL_NOW_FUNCTIONS " statement_timestamp clock_timestamp current_date curdate "
                                                 "current_time curtime localtime utc_timestamp utc_date utc_time");
    bool seconds = strcmp(node->text, "unix_timestamp") == 0 && node->count == 0;
    bool in_utc = strcmp(node->text, "timezone") == 0 && node->count == 2 && is_utc(node->operands[0]);
    if (!translator->for_default || !(sqlite || plain || seconds || in_utc))
        return false;
    if (in_utc)
        *term = read_utc_clock(translator, node->operands[1]);
    else if (seconds)
        *term = seconds_since_1970(translator);
    else
        *term = sqlite ? read_sqlite_clock(translator, node) : read_clock(translator, node);
    return true;
}
