/* translate.h: turns the expression of a default, a check, a computed column or an index into another database's SQL.
 *
 * It translates only what means the same on the other side, for the types that the columns have there, and refuses
 * all else. parse.h reads the expression. The other files work on its tree, through term.h:
 *   translate.c   constants, casts and operators
 *   functions.c   calls
 *   text.c        comparing texts, and patterns
 *   times.c       dates, times and the clock
 * operand.c describes a column, and limits.c says what its new type lacks. Any one thread. */
#ifndef SQL_EXPRESSION_TRANSLATE_H
#define SQL_EXPRESSION_TRANSLATE_H

#include "rowferry/definition.h"
#include "sql/tokens.h"

/* A column of the source, and what has become of it. */
struct sql_operand {
    const struct column_definition *source;
    const char *name; /* In the target, quoted. The rest is of the target too. */
    enum type type;   /* TYPE_NAMED for a type that is not known here. */
    int digits;       /* After the point of a time's seconds. */
    bool case_blind, pads;
    bool enumerated; /* Its type has the source's labels. */
    bool sized;      /* Its type limits the length of a text. */
    bool large;      /* MySQL's TEXT, BLOB or JSON, whose default must be an expression. */
};

/* Works the target's side out from the type that the column is declared with there. */
struct sql_operand sql_operand_of(const struct column_definition *source, const char *name, const char *type,
                                  enum sql_syntax target);

struct sql_translation {
    enum sql_syntax from, to;
    const struct sql_operand *operands; /* The table's columns. */
    size_t operand_count;
    /* The source must show instants in UTC. This is where they become wall-clock times, if the target has no type for
     * them; NULL is UTC. */
    const struct zone *zone;
    struct arena *arena; /* Holds the results. */
};

/* Each of these gives NULL and ERR_CONFIG, with the reason, for what it cannot translate exactly. */

/* `subject` is what a domain's check calls VALUE, and may be NULL. */
const char *sql_translate_condition(const struct sql_translation *translation, const char *sql,
                                    const struct sql_operand *subject, struct err *err);
/* The result may follow DEFAULT as it is. */
const char *sql_translate_default(const struct sql_translation *translation, const char *sql,
                                  const struct sql_operand *column, struct err *err);
/* `column` is the one that is computed, or NULL for a part of an index. */
const char *sql_translate_formula(const struct sql_translation *translation, const char *sql,
                                  const struct sql_operand *column, struct err *err);

/* Appends the condition that keeps a column to the range, the labels or the length of its source's type. It appends
 * nothing if the column's own type does so. */
void sql_add_limits(struct buf *out, enum sql_syntax target, const struct sql_operand *column);

#endif
