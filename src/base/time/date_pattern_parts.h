/* date_pattern_parts.h: a compiled date pattern, shared by its writer and its parser. */
#ifndef BASE_TIME_DATE_PATTERN_PARTS_H
#define BASE_TIME_DATE_PATTERN_PARTS_H

#include "base/time/date_pattern.h"

struct pattern_part {
    char letter; /* 0 for a literal. */
    int count;
    bool numeric;
    bool packed;   /* A number next to another one, so its width is fixed. */
    bool fraction; /* S as digits after a point, rather than as a count of milliseconds. */
    struct bytes literal;
};

struct date_pattern {
    const char *text;
    struct pattern_part *parts;
    size_t count;
    size_t longest; /* Of the text that it writes. */
    int64_t step;
    bool chinese, shows_zone, shows_era, shows_half_day, shows_week;
    int first_short_year; /* Two digits name a year in the century that starts here. */
};

enum name_style { NAME_ENGLISH, NAME_ENGLISH_SHORT, NAME_CHINESE, NAME_CHINESE_SHORT, NAME_STYLES };

struct date_names {
    int count;
    const char *text[NAME_STYLES][12];
};

/* From January, Sunday, the morning and BC. */
extern const struct date_names month_names, weekday_names, half_day_names, era_names;

#endif
