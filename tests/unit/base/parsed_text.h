/* parsed_text.h: a parsed date as text that a table of cases can hold. */
#ifndef TESTS_PARSED_TEXT_H
#define TESTS_PARSED_TEXT_H

#include "base/time/datetime.h"

static inline const char *parsed_text(const struct parsed_datetime *parsed)
{
    static char text[2 * DATETIME_TEXT_MAX];
    char *end = parsed->has_time ? datetime_format(text, &parsed->when) : date_format(text, &parsed->when);
    *(parsed->has_offset ? offset_format(end, parsed->offset) : end) = '\0';
    return parsed->has_date ? text : text + sizeof "1970-01-01";
}

#endif
