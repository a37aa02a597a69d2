#include "base/time/datetime.h"
#include "data/coerce/coerce.h"

/* About 100 million years, which is as far as the calendar functions reach. */
#define MAX_EPOCH_SECONDS INT64_C(3000000000000000)

static bool is_zero_date(const struct datetime *when)
{
    return when->year == 0 && when->month == 0 && when->day == 0 && datetime_nanos_of_day(when) == 0;
}

static bool field_holds_invalid_date(const struct field *to, const struct datetime *when)
{
    bool no_date = when->year == 0 && when->month == 0 && when->day == 0;
    if (is_zero_date(when))
        return to->flags & FIELD_ZERO_DATE;
    if (no_date)
        return (to->flags & FIELD_ZERO_DATE) && (to->flags & FIELD_ZERO_IN_DATE);
    return to->flags & (when->month == 0 || when->day == 0 ? FIELD_ZERO_IN_DATE : FIELD_INVALID_DATE);
}

bool coerce_invalid_date(struct coercion *coercion, struct value *value)
{
    struct datetime *when = &value->as.datetime;
    if (datetime_is_real(when) || datetime_is_infinite(when))
        return true;
    enum zero_dates rule = coercion->from->zero_dates;
    if (rule == ZERO_DATES_REJECT)
        return err_set(coercion->err, ERR_DIRTY_ROW,
                       "a zero or impossible date, and the URL's zeroDateTimeBehavior refuses it");
    if (rule == ZERO_DATES_ROUND) {
        when->year = MAX_OF(when->year, 1);
        when->month = MAX_OF(when->month, 1);
        when->day = (uint8_t)MIN_OF(MAX_OF(when->day, 1), days_in_month(when->year, when->month));
        coercion->adjustment = ADJUSTMENT_ZERO_DATE_ROUNDED;
        return true;
    }
    if (rule != ZERO_DATES_NULL && field_holds_invalid_date(coercion->to, when))
        return true;
    /* 0000-00-00 stands for no date, as NULL does. 2021-02-00 says something. */
    if (rule != ZERO_DATES_NULL && coercion->never_guesses && !is_zero_date(when))
        return coercion->to->type == TYPE_TEXT || coercion->to->type == TYPE_NULL ||
               coerce_refuse(
                   coercion, *value,
                   "is no real date (zeroDateTimeBehavior=convertToNull in the source's URL writes NULL), so it "
                   "does not fit");
    value->type = TYPE_NULL;
    coercion->adjustment = ADJUSTMENT_ZERO_DATE_NULL;
    return true;
}

/* DataX counts milliseconds since 1970, but SQLite and most programs count seconds. */
static bool read_epoch_count(struct coercion *coercion, struct value *value)
{
    int64_t count = value->as.integer,
            unit = coercion->rules->epoch_nanos ? coercion->rules->epoch_nanos : NANOS_PER_MILLI;
    if (coercion->never_guesses && !coercion->rules->epoch_nanos)
        return err_set(coercion->err, ERR_CONFIG,
                       "the column %s holds numbers where the target takes times; if they count from 1970, give their "
                       "unit (s, ms, us or ns) as common.column.epochUnit",
                       coercion->from->name);
    int64_t per_second = NANOS_PER_SECOND / unit, rest = (count % per_second + per_second) % per_second;
    int64_t seconds = count / per_second - (count % per_second < 0);
    if (seconds <= -MAX_EPOCH_SECONDS || seconds >= MAX_EPOCH_SECONDS)
        return coerce_refuse(coercion, *value, "is not a date or a time, so it does not fit");
    *value = (struct value){TYPE_INSTANT, {.datetime = datetime_from_seconds(seconds, (uint32_t)(rest * unit))}};
    return true;
}

/* Gives the value one of the types that hold a datetime. */
static bool read_datetime(struct coercion *coercion, struct value *value)
{
    if (type_holds_datetime(value->type))
        return true;
    if (type_is_textual(value->type))
        return value_parse_datetime(bytes_trim(value->as.bytes), NULL, coercion->rules, value, coercion->err);
    int64_t count = value->as.integer;
    if (value->type == TYPE_INT || (value->type == TYPE_UINT && count >= 0))
        return read_epoch_count(coercion, value);
    if ((value->type == TYPE_TIME || value->type == TYPE_DURATION) && count >= 0 && count < NANOS_PER_DAY) {
        struct datetime when = datetime_from_seconds(count / NANOS_PER_SECOND, (uint32_t)(count % NANOS_PER_SECOND));
        *value = (struct value){TYPE_TIMESTAMP, {.datetime = when}};
        return true;
    }
    return coerce_refuse(coercion, *value, "is not a date or a time, so it does not fit");
}

/* Moves between instants and wall-clock time, where the value and the field differ in that. */
static bool apply_zone(struct coercion *coercion, struct value original, struct value *value)
{
    struct datetime *when = &value->as.datetime;
    if (coercion->to->type != TYPE_INSTANT) {
        if (!value_check_wall_clock(*value, coercion->from, coercion->rules, coercion->err))
            return false;
        if (value->type == TYPE_INSTANT)
            zone_to_local(text_rules_zone(coercion->rules, coercion->from), when);
        when->uncertain = false;
        return true;
    }
    if (value->type == TYPE_INSTANT) {
        return !when->uncertain ||
               coerce_refuse(
                   coercion, original,
                   "was read in an hour that the source's zone repeats (read the table rather than a query, or "
                   "give the session a fixed time_zone), so its instant is not known for");
    }
    enum local_time kind = zone_to_utc(text_rules_zone(coercion->rules, coercion->to), when);
    if (kind == LOCAL_SKIPPED)
        return coerce_refuse(coercion, original, "is a time that the zone skips, so it has no instant for");
    return kind == LOCAL_UNIQUE || coerce_allow(coercion, original, ADJUSTMENT_EARLIER_INSTANT);
}

static bool round_fraction(struct coercion *coercion, struct value original, struct datetime *when)
{
    uint32_t unit = field_nanos_unit(coercion->to);
    uint32_t rest = when->nanos % unit;
    if (rest == 0)
        return true;
    when->nanos -= rest;
    bool tie_goes_down = coercion->to->rounding == ROUND_HALF_AWAY_FROM_2000 && when->year < 2000;
    bool up = coercion->to->rounding != ROUND_DOWN && (rest * 2 > unit || (rest * 2 == unit && !tie_goes_down));
    if (up && when->nanos + unit < NANOS_PER_SECOND)
        when->nanos += unit;
    else if (up && datetime_is_real(when))
        *when = datetime_from_seconds(datetime_seconds(when) + 1, 0);
    return coerce_allow(coercion, original, ADJUSTMENT_ROUNDED);
}

static bool seconds_in_range(const struct field *to, int64_t seconds)
{
    return !(to->flags & FIELD_RANGED) || (seconds >= to->min && seconds <= (int64_t)to->max);
}

bool coerce_datetime(struct coercion *coercion, struct value *value)
{
    const struct field *to = coercion->to;
    struct value original = *value;
    if (!read_datetime(coercion, value) || !coerce_invalid_date(coercion, value))
        return false;
    if (value->type == TYPE_NULL)
        return true;
    struct datetime *when = &value->as.datetime;
    if (datetime_is_infinite(when)) {
        value->type = to->type;
        return !(to->flags & FIELD_FINITE) || coerce_refuse(coercion, original, "cannot be stored in");
    }
    if (!apply_zone(coercion, original, value))
        return false;
    value->type = to->type;
    if (to->type == TYPE_DATE && datetime_nanos_of_day(when) != 0)
        return coerce_refuse(coercion, original, "would lose its time of day in");
    if (!round_fraction(coercion, original, when))
        return false;
    return !datetime_is_real(when) || seconds_in_range(to, datetime_seconds(when)) ||
           coerce_refuse(coercion, original, "is out of range for");
}

static bool read_duration(struct coercion *coercion, struct value value, int64_t *nanos)
{
    *nanos = value.as.integer;
    if (value.type == TYPE_TIME || value.type == TYPE_DURATION ||
        (type_is_textual(value.type) && duration_parse(bytes_trim(value.as.bytes), nanos)))
        return true;
    /* A time read from a file is a timestamp on the first day of 1970, as in DataX. */
    struct value moment = value;
    if (!read_datetime(coercion, &moment))
        return false;
    struct datetime *when = &moment.as.datetime;
    if (moment.type == TYPE_INSTANT)
        zone_to_local(text_rules_zone(coercion->rules, coercion->from), when);
    if (when->year != 1970 || when->month != 1 || when->day != 1)
        return coerce_refuse(coercion, value, "would lose its date in");
    *nanos = datetime_nanos_of_day(when);
    return true;
}

bool coerce_duration(struct coercion *coercion, struct value *value)
{
    const struct field *to = coercion->to;
    int64_t nanos;
    if (!read_duration(coercion, *value, &nanos))
        return false;
    int64_t unit = field_nanos_unit(to);
    int64_t rest = nanos % unit;
    bool overflow = false;
    if (rest != 0) {
        nanos -= rest;
        if (to->rounding != ROUND_DOWN && (rest < 0 ? -rest : rest) * 2 >= unit)
            overflow = __builtin_add_overflow(nanos, rest < 0 ? -unit : unit, &nanos);
    }
    if (overflow || !seconds_in_range(to, nanos / NANOS_PER_SECOND) ||
        (to->type == TYPE_TIME && (nanos < 0 || nanos > NANOS_PER_DAY)))
        return coerce_refuse(coercion, *value, "is out of range for");
    if (rest != 0 && !coerce_allow(coercion, *value, ADJUSTMENT_ROUNDED))
        return false;
    *value = (struct value){to->type, {.integer = nanos}};
    return true;
}
