/* term.h: a translated part of an expression. Private to this folder. */
#ifndef SQL_EXPRESSION_TERM_H
#define SQL_EXPRESSION_TERM_H

#include "sql/expression/parse.h"
#include "sql/expression/translate.h"

enum clock_zone { NO_CLOCK, LOCAL_CLOCK, UTC_CLOCK };

/* How texts are compared. */
struct text_order {
    bool case_blind, pads;
};

struct term {
    const char *sql;                  /* NULL after a failure. It needs no brackets around it. */
    enum type type;                   /* TYPE_UINT is never used. */
    int scale;                        /* Digits after the point, of a decimal or a clock; -1 is any number. */
    const char *constant;             /* Its value as text, if it is a constant other than NULL. */
    const struct sql_operand *column; /* If it is just that. */
    struct text_order in_source, in_target;
    bool never_zero;
    enum clock_zone clock; /* It is the current time, */
    const char *shift;     /* plus NULL, or such as "-2 hour". */
};

/* The state of one translation. A function that gives a term passes on the failure of a term that it is given. */
struct translator {
    const struct sql_translation *given;
    enum sql_syntax from, to;
    const struct sql_operand *subject; /* What VALUE stands for; may be NULL. */
    bool for_default;                  /* It may read the clock, and no column. */
    struct err *err;
};

/* translate.c */
struct term term_of(struct translator *translator, const struct sql_node *node);
/* Translates all of the node's operands. NULL after a failure. */
struct term *terms_of(struct translator *translator, const struct sql_node *node);
struct term term_new(struct translator *translator, enum type type, const char *fmt, ...) PRINTF_LIKE(3);
/* Gives a term like this one, with text around its SQL. */
struct term term_wrap(struct translator *translator, struct term term, const char *before, const char *after);
/* Joins the terms' SQL. */
struct term term_join(struct translator *translator, enum type type, const char *before, const struct term *terms,
                      size_t count, const char *between, const char *after);
struct term term_refuse(struct translator *translator, const char *fmt, ...) PRINTF_LIKE(2);
struct term term_text(struct translator *translator, const char *text);
struct term term_convert(struct translator *translator, struct term term, enum type type);
/* Converts the terms to one type, and gives a term that has that type and no SQL of any use. */
struct term terms_unite(struct translator *translator, struct term *terms, size_t count);
/* Translates `first = second`. */
struct term term_equal(struct translator *translator, struct term first, struct term second);

/* functions.c */
struct term term_of_call(struct translator *translator, const struct sql_node *node);
struct term term_concatenate(struct translator *translator, struct term *terms, size_t count);

/* text.c */
/* Makes a text one that the target's functions treat as the source's do. */
struct term term_plain_text(struct translator *translator, struct term term);
/* Makes the target take the same of these texts for equal as the source does. */
bool texts_align(struct translator *translator, struct term *terms, size_t count);
struct term term_match(struct translator *translator, const char *operator, struct term text, struct term pattern);

/* times.c */
static inline bool type_is_time(enum type type)
{
    return type >= TYPE_DATE && type <= TYPE_INSTANT;
}
struct term time_constant(struct translator *translator, const char *text, enum type type);
/* Writes the clock as a value of that type. */
struct term clock_as(struct translator *translator, struct term clock, enum type type);
/* Sets `*term` and gives true if the call reads the clock. */
bool clock_of_call(struct translator *translator, const struct sql_node *node, struct term *term);
/* Translates `clock + interval`, or with "-". */
struct term clock_shift(struct translator *translator, struct term clock, const char *sign,
                        const struct sql_node *interval);

#endif
