/* condition.h: a parsed filter, as parse.c makes it and evaluate.c reads it. */
#ifndef SQL_PARTITIONS_CONDITION_H
#define SQL_PARTITIONS_CONDITION_H

#include "sql/partitions/filter.h"

/* The outcomes of comparing a value with a literal. */
enum { IS_LESS = 1U << 0, IS_EQUAL = 1U << 1, IS_GREATER = 1U << 2 };

enum condition_kind { ALL_OF, ANY_OF, NONE_OF, COMPARISON, HAS_PREFIX, IS_NULL };

/* ALL_OF with no parts is true, and ANY_OF with none is false. */
struct condition {
    enum condition_kind kind;
    struct condition *parts, *next;
    size_t column;
    unsigned passing; /* The outcomes that make a comparison true. */
    struct bytes literal;
};

struct partition_filter {
    const struct condition *root;
    const struct filter_column *columns;
};

/* The outcome, or all that are possible where only the source can tell. */
unsigned condition_compare(const struct filter_column *column, struct bytes value, struct bytes literal);

/* Whether the text has only digits and the separators of dates and times. */
bool condition_is_plain_text(struct bytes text);

#endif
