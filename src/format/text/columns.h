/* columns.h: a job's `column` list: which fields become columns, and of what type. */
#ifndef FORMAT_TEXT_COLUMNS_H
#define FORMAT_TEXT_COLUMNS_H

#include "data/value_text.h"
#include "format/text/number_style.h"
#include "format/text/records.h"

enum column_source { FROM_INDEX, FROM_HEADER, FROM_CONSTANT };

struct text_column {
    enum type type;
    enum column_source source;
    size_t index;        /* The index of its field in a record; SIZE_MAX for a constant. */
    uint32_t date_sizes; /* For quick_timestamp; 0 unless it is a date. */
    const char *name;    /* May be NULL. */
    const struct date_pattern *pattern;
    struct value constant;
    bool trim;            /* Padding is ignored, and a blank field is NULL. */
    bool exact;           /* Every value has `type` and keeps to `precision` and `scale`. */
    int precision, scale; /* A precision of 0 is any number of digits. */
    struct number_style numbers;
    enum type quick_type; /* The type that quick.h may read it as with no further check; or TYPE_NULL. */
};

/* With a `count` of 0 every field is a column of text. */
struct text_columns {
    struct text_column *items;
    size_t count;
};

/* Whether the list is absent or "*". */
bool text_columns_are_all(const struct json *list);

MUST_USE bool text_columns_parse(const struct text_layout *layout, struct arena *arena, struct text_columns *columns,
                                 struct err *err);

/* What the schema says of the column, apart from its name. */
struct field text_column_field(const struct text_column *column);

/* The value of a field's text, which it may point into. A field that is not of the column's type is ERR_DIRTY_ROW. */
MUST_USE bool text_column_convert(const struct text_column *column, struct bytes text, const struct text_rules *rules,
                                  struct arena *arena, struct value *value, struct err *err);

#endif
