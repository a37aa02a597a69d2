/* wildcard.h: patterns for names, in which `*` is any text and `?` one character. ASCII letters match in any case. */
#ifndef BASE_TEXT_WILDCARD_H
#define BASE_TEXT_WILDCARD_H

#include "base/buf.h"

bool wildcard_matches(struct bytes pattern, const char *name);

/* Whether the pattern has `.*` or `.?` where no name of a database or schema would end, as in `order_.*`. Its author
 * may mean a regular expression. */
bool wildcard_looks_like_regex(struct bytes pattern);

/* Refuses such a pattern, also in a list with commas. The message spells both readings. */
MUST_USE bool wildcard_check(const char *patterns, struct err *err);

/* Appends the pattern that means what this one would as a regular expression: `order_*` for `order_.*`. */
void wildcard_add_regex_reading(struct buf *out, struct bytes pattern);

#endif
