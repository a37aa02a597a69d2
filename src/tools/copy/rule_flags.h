/* rule_flags.h: turns a copy's rules file, and its flags for single tables and columns, into the job's `tables`. */
#ifndef TOOLS_COPY_RULE_FLAGS_H
#define TOOLS_COPY_RULE_FLAGS_H

#include "rowferry/endpoint.h"

/* As the user typed them. */
struct rule_flags {
    const char *file, *source_column;
    struct strings filters, cursors; /* --where and --incremental, for all tables or for some. */
    struct strings masks, renames, excluded_columns, computed;
};

/* Sets `*rules` to a list, which may be empty. The flags come before the file's rules, and so win. It also sets `where`
 * and `incremental` in `flags`, and `*filtered` if any table has a filter. */
MUST_USE bool rule_flags_read(const struct rule_flags *given, struct copy_flags *flags, struct json *rules,
                              bool *filtered, struct draft *draft, struct err *err);

/* The value of --where that is for all tables, or NULL. */
const char *rule_flags_common_filter(const struct rule_flags *given);

#endif
