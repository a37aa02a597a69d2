#include "sql/read/increment/cursor_type.h"

#include <inttypes.h>

#include "base/number/number.h"
#include "base/time/datetime.h"
#include "base/time/zone.h"

#define MICROS_PER_DAY (SECONDS_PER_DAY * MICROS_PER_SECOND)

enum { LATEST_YEAR = 9999 };

static int64_t floor_to(int64_t value, int64_t step)
{
    return value - (value % step + step) % step;
}

bool cursor_type_needs_sample(const struct field *field)
{
    return field->type == TYPE_TEXT || (field->flags & FIELD_LOOSE);
}

static void choose_integers(struct cursor_type *type, enum epoch_unit unit)
{
    type->kind = unit == EPOCH_NONE ? CURSOR_ID : CURSOR_EPOCH;
    type->step = unit == EPOCH_SECONDS ? MICROS_PER_SECOND : unit == EPOCH_MILLISECONDS ? 1000 : 1;
}

/* Text sorts as time only in ISO's order. Bounds are whole seconds, which sort before any fraction of them. */
static bool choose_by_sample(struct cursor_type *type, const char *sample, enum epoch_unit unit, struct err *err)
{
    enum { DATE_SIZE = 10, DATETIME_SIZE = 19 };
    int64_t number;
    struct parsed_datetime parsed;
    size_t size = strlen(sample);
    if (type->field->type != TYPE_TEXT && int_parse(bytes_of(sample), &number)) {
        choose_integers(type, unit);
        return true;
    }
    if ((size != DATE_SIZE && (size < DATETIME_SIZE || sample[13] != ':' || sample[16] != ':')) || sample[4] != '-' ||
        sample[7] != '-' || !datetime_parse(bytes_of(sample), &parsed))
        return err_set(err, ERR_CONFIG, /* The value is not shown, since a rule may mask it. */
                       "its greatest value is neither an integer nor a time written as yyyy-MM-dd HH:mm:ss");
    type->kind = CURSOR_WALL_CLOCK;
    type->step = parsed.has_time ? MICROS_PER_SECOND : MICROS_PER_DAY;
    type->as_text = true;
    type->separator = sample[DATE_SIZE];
    type->has_offset = parsed.has_offset;
    type->offset = parsed.offset;
    return true;
}

bool cursor_type_choose(struct cursor_type *type, const struct field *field, const char *sample, enum epoch_unit unit,
                        const struct zone *job_zone, struct err *err)
{
    *type = (struct cursor_type){.field = field, .zone = field->zone ? field->zone : job_zone, .step = 1};
    int scale = field->flags & FIELD_SCALED ? field->scale : -1;
    if (sample) {
        if (!choose_by_sample(type, sample, unit, err))
            return false;
    } else if (field->type == TYPE_INT || field->type == TYPE_UINT || (field->type == TYPE_DECIMAL && scale <= 0)) {
        choose_integers(type, unit);
    } else if (type_holds_datetime(field->type)) {
        type->kind = field->type == TYPE_INSTANT ? CURSOR_INSTANT : CURSOR_WALL_CLOCK;
        for (int digits = scale; digits >= 0 && digits < 6; digits++)
            type->step *= 10;
        type->step = field->type == TYPE_DATE ? MICROS_PER_DAY : type->step;
    } else {
        return err_set(err, ERR_CONFIG, "its type is %s, and a cursor must be an integer, a date or a timestamp",
                       field->declared ? field->declared : type_name(field->type));
    }
    return unit == EPOCH_NONE || type->kind == CURSOR_EPOCH ||
           err_set(err, ERR_CONFIG, "it holds times, so it takes no unit");
}

bool cursor_type_parse(const struct cursor_type *type, const char *text, int64_t *point, struct err *err)
{
    struct parsed_datetime parsed;
    if (type->kind <= CURSOR_EPOCH && int_parse(bytes_of(text), point)) {
        int64_t most = INT64_MAX / type->step - 1;
        bool fits = *point <= most && *point >= -most;
        *point = fits ? *point * type->step : 0;
        return fits || err_set(err, ERR_CONFIG, "%s is too large for a cursor", text);
    }
    if (type->kind == CURSOR_ID || !datetime_parse(bytes_of(text), &parsed) || !parsed.has_date)
        return err_set(err, ERR_CONFIG, "\"%.60s\" is not %s", text,
                       type->kind <= CURSOR_EPOCH ? "a whole number of at most 63 bits"
                                                  : "a time such as 2024-01-31 08:00:00");
    *point = NO_POINT;
    if (!datetime_is_real(&parsed.when) || parsed.when.year < 1 || parsed.when.year > LATEST_YEAR)
        return true;
    if (type->kind != CURSOR_WALL_CLOCK && parsed.has_offset)
        datetime_shift(&parsed.when, -parsed.offset);
    else if (type->kind != CURSOR_WALL_CLOCK)
        (void)zone_to_utc(type->zone, &parsed.when);
    *point = cursor_type_floor(type, datetime_seconds(&parsed.when) * MICROS_PER_SECOND + parsed.when.nanos / 1000);
    return true;
}

static struct datetime datetime_at(int64_t point)
{
    int64_t whole = floor_to(point, MICROS_PER_SECOND);
    return datetime_from_seconds(whole / MICROS_PER_SECOND, (uint32_t)(point - whole) * 1000);
}

void cursor_type_format(struct buf *out, const struct cursor_type *type, int64_t point)
{
    if (type->kind <= CURSOR_EPOCH) {
        buf_printf(out, "%" PRId64, point / type->step);
        return;
    }
    char text[DATETIME_TEXT_MAX];
    struct datetime when = datetime_at(point);
    buf_add_bytes(out,
                  bytes_between(text, (type->step == MICROS_PER_DAY ? date_format : datetime_format)(text, &when)));
    buf_add_text(out, type->kind == CURSOR_INSTANT ? "+00:00" : "");
}

bool cursor_type_add_literal(struct buf *out, const struct cursor_type *type, const struct sql_driver *driver,
                             int64_t point)
{
    if (type->kind <= CURSOR_EPOCH) {
        cursor_type_format(out, type, point);
        return true;
    }
    if (!type->as_text)
        return driver->add_literal(out, (struct value){type->field->type, {.datetime = datetime_at(point)}},
                                   type->field, true);
    buf_add_char(out, '\'');
    size_t start = out->size;
    cursor_type_format(out, type, point);
    char *space = out->failed ? NULL : memchr(out->data + start, ' ', out->size - start);
    if (space && type->separator == 'T')
        *space = 'T';
    buf_add_char(out, '\'');
    return true;
}

int64_t cursor_type_floor(const struct cursor_type *type, int64_t point)
{
    return point == NO_POINT ? point : floor_to(point, type->step);
}
