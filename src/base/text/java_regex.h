/* java_regex.h: Java's regular expressions, run by PCRE2. An expression belongs to one thread. */
#ifndef BASE_TEXT_JAVA_REGEX_H
#define BASE_TEXT_JAVA_REGEX_H

#include "base/buf.h"

struct java_regex;

/* A bad expression is ERR_CONFIG, and so is one that PCRE2 would read in another way than Java. */
struct java_regex *java_regex_new(const char *expression, struct err *err);
/* The same, for java_regex_replace_all. */
struct java_regex *java_regex_new_search(const char *expression, struct err *err);
void java_regex_free(struct java_regex *regex); /* Accepts NULL. */

/* Whether it matches all of `text`, which is valid UTF-8. A match that needs too many steps is ERR_DIRTY_ROW. */
MUST_USE bool java_regex_matches(struct java_regex *regex, struct bytes text, bool *matches, struct err *err);

/* Appends `text` with Java's `replacement` ($1, ${name}, \$) for each match. It stops once `out` is over `limit`. */
MUST_USE bool java_regex_replace_all(struct java_regex *regex, struct bytes text, struct bytes replacement,
                                     size_t limit, struct buf *out, struct err *err);

#endif
