#include "sql/drivers/mysql/binlog/values.h"

#include "base/number/digits.h"
#include "base/time/datetime.h"
#include "sql/drivers/mysql/binlog/numbers.h"

enum { GROUP_DIGITS = 9, MAX_PRECISION = 81, LONGEST_TIME_SECONDS = 838 * 3600 + 59 * 60 + 59 };

struct decimal_reader {
    struct wire *in;
    uint64_t inversion; /* All ones for a negative number. */
    bool started;
};

static char *put_group(struct decimal_reader *reader, unsigned digits, char *out)
{
    static const uint8_t sizes[] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
    if (digits == 0)
        return out;
    unsigned bits = sizes[digits] * 8U;
    uint64_t group = take_be(reader->in, sizes[digits]) ^ reader->inversion >> (64 - bits);
    group ^= (uint64_t)!reader->started << (bits - 1);
    reader->started = true;
    if (group >= powers_of_ten[digits]) {
        wire_fail(reader->in);
        group = 0;
    }
    return put_digits(out, group, (int)digits);
}

char *take_decimal(struct wire *in, unsigned precision, unsigned scale, char out[DECIMAL_TEXT_ROOM])
{
    if (precision == 0 || precision > MAX_PRECISION || scale > precision || wire_left(in) == 0) {
        wire_fail(in);
        return out;
    }
    bool negative = !(*in->at & 0x80);
    struct decimal_reader reader = {.in = in, .inversion = negative ? UINT64_MAX : 0};
    char whole[DECIMAL_TEXT_ROOM] = "0";
    char *end = put_group(&reader, (precision - scale) % GROUP_DIGITS, whole + 1), *start = whole;
    for (unsigned i = 0; i < (precision - scale) / GROUP_DIGITS; i++)
        end = put_group(&reader, GROUP_DIGITS, end);
    while (start + 1 < end && *start == '0')
        start++;
    if (negative)
        *out++ = '-';
    out = mempcpy(out, start, (size_t)(end - start));
    if (scale > 0)
        *out++ = '.';
    for (unsigned i = 0; i < scale / GROUP_DIGITS; i++)
        out = put_group(&reader, GROUP_DIGITS, out);
    return put_group(&reader, scale % GROUP_DIGITS, out);
}

static struct datetime checked(struct wire *in, struct datetime when)
{
    if (when.year > 9999 || when.month > 12 || when.day > 31 || when.hour > 23 || when.minute > 59 || when.second > 59)
        wire_fail(in);
    return when;
}

static uint32_t to_nanos(struct wire *in, uint64_t fraction, unsigned digits)
{
    if (fraction >= powers_of_ten[digits])
        wire_fail(in);
    return (uint32_t)(fraction * powers_of_ten[9 - digits]);
}

/* Each byte holds two digits. */
static uint32_t take_fraction(struct wire *in, unsigned digits)
{
    unsigned size = (digits + 1) / 2;
    return to_nanos(in, take_be(in, size), size * 2);
}

struct datetime take_date(struct wire *in)
{
    uint64_t fields = take_le(in, 3);
    return checked(in,
                   (struct datetime){.year = (int32_t)(fields >> 9), .month = fields >> 5 & 15, .day = fields & 31});
}

struct datetime unpack_datetime(uint64_t fields, uint32_t nanos)
{
    uint32_t months = fields >> 22 & 0x1FFFF;
    return (struct datetime){.year = (int32_t)(months / 13),
                             .month = (uint8_t)(months % 13),
                             .day = fields >> 17 & 31,
                             .hour = fields >> 12 & 31,
                             .minute = fields >> 6 & 63,
                             .second = fields & 63,
                             .nanos = nanos};
}

int64_t unpack_seconds(uint64_t fields)
{
    return (int64_t)((fields >> 12 & 1023) * 3600 + (fields >> 6 & 63) * 60 + (fields & 63));
}

struct datetime take_datetime(struct wire *in, unsigned digits)
{
    uint64_t fields = take_be(in, 5);
    return checked(in, unpack_datetime(fields, take_fraction(in, digits)));
}

static struct datetime instant_of(uint64_t seconds, uint32_t nanos)
{
    return seconds == 0 && nanos == 0 ? (struct datetime){0} : datetime_from_seconds((int64_t)seconds, nanos);
}

struct datetime take_timestamp(struct wire *in, unsigned digits)
{
    uint64_t seconds = take_be(in, 4);
    return instant_of(seconds, take_fraction(in, digits));
}

int64_t take_time(struct wire *in, unsigned digits)
{
    unsigned size = MIN_OF((digits + 1) / 2, 3), bits = size * 8;
    int64_t packed = (int64_t)take_be(in, 3 + size) - (INT64_C(1) << (23 + bits));
    uint64_t amount = (uint64_t)(packed < 0 ? -packed : packed);
    int64_t nanos =
        unpack_seconds(amount >> bits) * NANOS_PER_SECOND + to_nanos(in, amount & ((1U << bits) - 1), size * 2);
    return packed < 0 ? -nanos : nanos;
}

static uint8_t split_off(uint64_t *number, unsigned base)
{
    uint8_t part = (uint8_t)(*number % base);
    *number /= base;
    return part;
}

struct datetime take_old_datetime(struct wire *in, unsigned digits)
{
    static const uint8_t sizes[] = {8, 6, 6, 7, 7, 7, 8};
    bool decimal = digits == 0;
    uint64_t number = decimal ? take_le(in, 8) : take_be(in, sizes[digits]);
    struct datetime when = {.nanos = to_nanos(in, number % powers_of_ten[digits], digits)};
    number /= powers_of_ten[digits];
    when.second = split_off(&number, decimal ? 100 : 60);
    when.minute = split_off(&number, decimal ? 100 : 60);
    when.hour = split_off(&number, decimal ? 100 : 24);
    when.day = split_off(&number, decimal ? 100 : 32);
    when.month = split_off(&number, decimal ? 100 : 13);
    when.year = (int32_t)MIN_OF(number, INT16_MAX);
    return checked(in, when);
}

struct datetime take_old_timestamp(struct wire *in, unsigned digits)
{
    uint64_t seconds = digits == 0 ? take_le(in, 4) : take_be(in, 4);
    return instant_of(seconds, to_nanos(in, take_be(in, (digits + 1) / 2), digits));
}

int64_t take_old_time(struct wire *in, unsigned digits)
{
    static const uint8_t sizes[] = {3, 4, 4, 5, 5, 5, 6};
    if (digits == 0) {
        int64_t number = (int64_t)(take_le(in, 3) ^ 0x800000) - 0x800000;
        return (number / 10000 * 3600 + number / 100 % 100 * 60 + number % 100) * NANOS_PER_SECOND;
    }
    int64_t zero = (LONGEST_TIME_SECONDS + 1) * (int64_t)powers_of_ten[digits];
    return ((int64_t)take_be(in, sizes[digits]) - zero) * (int64_t)powers_of_ten[9 - digits];
}
