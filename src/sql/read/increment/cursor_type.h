/* cursor_type.h: maps the values of a cursor column to points on one line, so that every type of column takes the same
 * arithmetic. A point is an id, or microseconds since 1970: in UTC for instants and epoch times, and otherwise on the
 * column's wall clock. Nothing here touches a server. */
#ifndef SQL_READ_INCREMENT_CURSOR_TYPE_H
#define SQL_READ_INCREMENT_CURSOR_TYPE_H

#include "sql/driver.h"

enum cursor_kind {
    CURSOR_ID,
    CURSOR_EPOCH,      /* An integer that counts seconds or milliseconds since 1970. */
    CURSOR_WALL_CLOCK, /* A date, or a timestamp without a zone. */
    CURSOR_INSTANT,
};

#define NO_POINT INT64_MIN /* No value, or an open end. It lies below every point. */

struct cursor_type {
    enum cursor_kind kind;
    int64_t step; /* The distance between the points of two neighbouring values. */
    const struct field *field;
    const struct zone *zone; /* Of an instant that is written with no offset. */
    bool as_text;            /* The column stores times as text, and compares them as text. */
    char separator;          /* In such a text, what stands between the date and the time. */
    bool has_offset;         /* Such a text ends with an offset from UTC. */
    int32_t offset;          /* That offset, in seconds. */
};

/* Whether the column's type alone does not say what it holds, so that cursor_type_choose needs one of its values. */
bool cursor_type_needs_sample(const struct field *field);
/* `sample` is NULL unless it is needed. `field` must outlive `type`. A column that can be no cursor is ERR_CONFIG. */
MUST_USE bool cursor_type_choose(struct cursor_type *type, const struct field *field, const char *sample,
                                 enum epoch_unit unit, const struct zone *job_zone, struct err *err);

/* Reads a value as the server or a saved cursor gives it. A zero date or an infinite one gives NO_POINT. */
MUST_USE bool cursor_type_parse(const struct cursor_type *type, const char *text, int64_t *point, struct err *err);
/* Appends the point as a saved cursor has it. */
void cursor_type_format(struct buf *out, const struct cursor_type *type, int64_t point);
/* Appends the point as SQL. False if no literal means exactly that point, as in the hour that a zone repeats. */
bool cursor_type_add_literal(struct buf *out, const struct cursor_type *type, const struct sql_driver *driver,
                             int64_t point);

/* The nearest value at or below the point. NO_POINT stays so. */
int64_t cursor_type_floor(const struct cursor_type *type, int64_t point);

#endif
