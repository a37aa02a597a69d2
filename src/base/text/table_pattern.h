/* table_pattern.h: the `source` of a rule for tables: a name, wildcards, or a regular expression, in any letter case.
 * A pattern belongs to one thread at a time. */
#ifndef BASE_TEXT_TABLE_PATTERN_H
#define BASE_TEXT_TABLE_PATTERN_H

#include "base/buf.h"

struct table_pattern {
    const char *text;         /* Blank or NULL matches every name. */
    struct java_regex *regex; /* NULL unless the text has one of \ ( | + ^ { */
    bool literal;             /* It is one name. */
};

/* Borrows `text`. One with two readings, or in another tool's syntax, is ERR_CONFIG. Call table_pattern_free even
 * then. */
MUST_USE bool table_pattern_compile(struct table_pattern *pattern, const char *text, struct err *err);
void table_pattern_free(struct table_pattern *pattern);

/* Whether it matches all of `name`. */
bool table_pattern_matches(const struct table_pattern *pattern, const char *name);
/* Whether it spells a dot, and so speaks of a schema or a database too. */
bool table_pattern_is_qualified(const struct table_pattern *pattern);

/* Whether a pattern with wildcards would match the dotted name if it were a regular expression. */
bool table_pattern_would_match_as_regex(const struct table_pattern *pattern, const char *name);
/* Fails, and says how to write each of the two readings. `name` is NULL, or a table that only the regular expression
 * matches. */
bool table_pattern_refuse_ambiguous(const struct table_pattern *pattern, const char *name, struct err *err);

#endif
