/* quick.h: the commonest spellings of numbers and dates, straight into a cell or out of one. Each parser gives exactly
 * what the general parser would, or false and leaves the text to it. Eight bytes may be read from the start of the
 * text. */
#ifndef FORMAT_TEXT_QUICK_H
#define FORMAT_TEXT_QUICK_H

#include "base/bytes.h"
#include "base/number/decimal.h"
#include "base/number/number.h"
#include "base/time/datetime.h"
#include "base/word.h"

/* Sets of text sizes, by bit. */
#define ISO_FRACTION_OFFSET 20
#define ISO_DATE_SIZES (UINT32_C(1) << 10)
#define ISO_MILLIS_SIZES (UINT32_C(1) << 23)
#define ISO_DATETIME_SIZES (UINT32_C(1) << 19 | UINT32_C(0x1FF) << 21)

/* The values of up to eight digits, with zeros in front. Any other character gives a byte above 9. */
static inline uint64_t digit_values(struct bytes text)
{
    return (word_load(text.data) ^ EACH_BYTE('0')) << (64 - 8 * text.size);
}

static inline uint64_t bytes_above_nine(uint64_t word)
{
    return (((word & EACH_BYTE(0x7F)) + EACH_BYTE(0x76)) | word) & EACH_BYTE(0x80);
}

static inline bool quick_integer(struct bytes text, union cell *cell)
{
    uint64_t digits = text.size - 1 < 8 ? digit_values(text) : UINT64_MAX;
    if (bytes_above_nine(digits))
        return int_parse(text, &cell->integer);
    digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    cell->natural = (digits * 10000 + (digits >> 32)) & UINT32_MAX;
    return true;
}

/* As int_format, with no branch on the length of up to eight digits. */
static inline char *quick_int_format(char *out, int64_t value)
{
    if ((uint64_t)value >= 100000000)
        return int_format(out, value);
    uint64_t fours = (uint32_t)value / 10000 | (uint64_t)((uint32_t)value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x7F0000007F); /* Each half divided by 100. */
    uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (pairs * 103 >> 10) & UINT64_C(0x000F000F000F000F); /* Each quarter divided by 10. */
    uint64_t digits = tens | (pairs - 10 * tens) << 8;
    int zeros = word_first(digits | UINT64_C(1) << 56);
    uint64_t text = htole64((digits | EACH_BYTE('0')) >> 8 * zeros);
    memcpy(out, &text, sizeof text);
    return out + 8 - zeros;
}

/* Whether the text is a finite decimal. */
static inline bool quick_decimal(struct bytes text)
{
    if (text.size - 1 < 8 && is_digit(text.data[0])) {
        uint64_t digits = digit_values(text), others = bytes_above_nine(digits);
        if (others == 0 ||
            ((others & (others - 1)) == 0 && text.data[(size_t)word_first(others) + text.size - 8] == '.'))
            return true;
    }
    struct decimal decimal;
    return decimal_parse(text, &decimal) && decimal.class == DECIMAL_FINITE;
}

/* "2024-01-02 03:04:05.678" or a start of it, in one of `sizes`. */
static inline __attribute__((flatten)) bool quick_timestamp(struct bytes text, uint32_t sizes, union cell *cell)
{
    const char *at = text.data;
    if (text.size >= 32 || !(sizes >> text.size & 1) || at[4] != '-' || at[7] != '-' || !is_digit(at[text.size - 1]))
        return false;
    if (text.size > 10 && (at[10] != ' ' || at[13] != ':' || at[16] != ':' || (text.size > 19 && at[19] != '.')))
        return false;
    struct parsed_datetime parsed;
    if (!datetime_parse(text, &parsed) || parsed.has_offset || !datetime_is_real(&parsed.when))
        return false;
    /* Field by field: one wide copy of what was just written in bytes would stall the processor. */
    struct datetime *when = &cell->datetime;
    when->year = parsed.when.year;
    when->month = parsed.when.month;
    when->day = parsed.when.day;
    when->hour = parsed.when.hour;
    when->minute = parsed.when.minute;
    when->second = parsed.when.second;
    when->uncertain = false;
    when->nanos = parsed.when.nanos;
    return true;
}

#endif
