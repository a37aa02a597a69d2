/* cursor_type.h: a cursor column's values as points on one line, so that every kind of column takes the same
 * arithmetic. A point is an id, or microseconds since 1970: in UTC where the column holds instants, else on its wall
 * clock. */
#ifndef SQL_READ_INCREMENT_CURSOR_TYPE_H
#define SQL_READ_INCREMENT_CURSOR_TYPE_H

#include "sql/driver.h"

enum axis_kind {
    AXIS_ID,
    AXIS_EPOCH,      /* An integer of `step` microseconds. */
    AXIS_WALL_CLOCK, /* Also a date. */
    AXIS_INSTANT,
};

#define NO_POINT INT64_MIN

struct axis {
    enum axis_kind kind;
    int64_t step; /* Between neighbouring values. */
    const struct field *field;
    const struct zone *zone; /* Of an instant that is written with no offset. */
    bool as_text;            /* It is stored as text, and compared so; */
    char separator;          /* with this before the time. */
    bool has_offset;         /* The text names this offset. */
    int32_t offset;
};

/* Whether the column's type alone does not say what it holds, so that axis_choose needs one of its values. */
bool axis_needs_sample(const struct field *field);
MUST_USE bool axis_choose(struct axis *axis, const struct field *field, const char *sample, enum epoch_unit unit,
                          const struct zone *job_zone, struct err *err);

/* From the server's text or a cursor's. A zero date or an infinite one gives NO_POINT. */
MUST_USE bool axis_parse(const struct axis *axis, const char *text, int64_t *point, struct err *err);
void axis_format(struct buf *out, const struct axis *axis, int64_t point);
/* False for a point that makes no sure bound, such as one in the hour that a zone repeats. */
bool axis_add_literal(struct buf *out, const struct axis *axis, const struct sql_driver *driver, int64_t point);

/* The nearest value at or below the point. NO_POINT stays so. */
int64_t axis_floor(const struct axis *axis, int64_t point);

#endif
