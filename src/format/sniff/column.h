/* column.h: the evidence on one column's type. Each value rules out some guesses. A guess must give back what the
 * text says, so 007 and +49 are not numbers. */
#ifndef FORMAT_SNIFF_COLUMN_H
#define FORMAT_SNIFF_COLUMN_H

#include "base/time/date_pattern.h"
#include "format/sniff/zeros.h"
#include "format/text/number_style.h"

enum guess {
    GUESS_POINT = 1U << 0, /* A number with a decimal point. */
    GUESS_COMMA = 1U << 1, /* A number with a decimal comma. */
    GUESS_BOOL = 1U << 2,
    GUESS_ISO = 1U << 3,     /* A date with the year first, or a time. */
    GUESS_PATTERN = 1U << 4, /* A date in one of the date_forms. */
    GUESS_ANY = (1U << 5) - 1,
};

enum date_order { ORDER_EITHER, ORDER_DAY_FIRST, ORDER_MONTH_FIRST };

#define MAX_DATE_FORMS 64
struct date_forms {
    const struct date_pattern *patterns[MAX_DATE_FORMS];
    enum date_order orders[MAX_DATE_FORMS];
    size_t count;
    bool given; /* The one pattern is the user's. */
};

/* A value to show in a message. */
struct witness {
    uint64_t line; /* 0 if there is none. */
    char text[80];
};

struct number_evidence {
    struct zeros_evidence zeros;
    struct bytes group;
    int64_t whole_digits, scale;
    bool fraction, beyond_64_bits;
};

struct column_evidence {
    unsigned guesses;      /* The guesses that every value allows. */
    uint64_t values, gaps; /* The latter are the fields that are empty or a marker. */
    unsigned markers;      /* By bit, the null_markers that were seen. They are not among the values. */
    bool blanks, padding;
    char point;                        /* Its decimal mark, once it is taken for a column of fractions. */
    struct number_evidence numbers[2]; /* Read with a decimal point, and with a decimal comma. */
    uint64_t forms;                    /* By bit, the date forms that fit. */
    unsigned shapes;                   /* By bit, the types of its dates and times. */
    struct witness counterexample;     /* The first value that left no guess. */
    struct witness ambiguous;          /* The first value that two guesses read differently. */
};

#define NULL_MARKER_COUNT 3
extern const char *const null_markers[NULL_MARKER_COUNT];

/* `option` is --dates, or NULL. */
MUST_USE bool date_forms_init(struct date_forms *forms, const char *option, struct arena *arena, struct err *err);
/* `text` is the field without its quotes. */
void column_evidence_add(struct column_evidence *column, const struct date_forms *forms, struct bytes text,
                         uint64_t line);
/* Whether it is what people write for a number that they lack. It may be a column's name too. */
bool column_is_placeholder(struct bytes cell);

#endif
