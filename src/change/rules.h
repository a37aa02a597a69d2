/* rules.h: the job's `tables`: which source tables go where, and how their columns are renamed and computed. */
#ifndef CHANGE_RULES_H
#define CHANGE_RULES_H

#include "base/text/table_pattern.h"
#include "change/decode/encoding.h"
#include "rowferry/plugin.h"
#include "transform/expr/expr.h"

enum truncate_rule { TRUNCATE_IF_SAFE, TRUNCATE_APPLY, TRUNCATE_IGNORE };

struct rule_config {
    const char *source, *target;
    struct strings key;
    const struct json *columns, *values, *assign, *types;
    int truncate;
    bool ignore;
};

extern const struct opt rule_options[];

/* What the job says of one source column. */
struct column_rule {
    const char *source;
    const char *target; /* NULL if `columns` does not list it; "" drops it. */
    struct expr *expr;
    struct value *inputs; /* For `expr`: all NULL, but for the column's own. */
    struct value_encoding encoding;
};

/* One entry of `tables`. */
struct rule {
    const struct rule_config *config;
    const char *path; /* In the job file, for messages. */
    struct table_pattern pattern;
    bool is_pattern;    /* `source` may match several names. */
    bool lists_columns; /* `columns` lists source columns, so all others are dropped. */
    struct strings key;
    struct column_rule *columns;
    size_t column_count;
    struct assignment *assignments;
    size_t assignment_count;
};

struct rules {
    struct rule *items; /* Without `tables`, one that matches every table. */
    size_t count;
};

/* The source columns that hold a change's database, schema and table. */
extern const char *const name_columns[3];

/* Call rules_free afterwards, even if this fails. */
MUST_USE bool rules_read(struct rules *rules, struct objects tables, const struct host *host, struct arena *arena,
                         struct err *err);
void rules_free(struct rules *rules);

/* The first rule that matches a dotted name or an end of it, or NULL. */
const struct rule *rules_find(const struct rules *rules, const char *name);
bool rule_matches(const struct rule *rule, const char *name);
/* Whether a source with wildcards would match the name if it were a regular expression. */
bool rule_would_match_as_regex(const struct rule *rule, const char *name);
/* Fails for a source that could be wildcards or a regular expression, and says how to write each. `name` is NULL, or a
 * table that only the regular expression matches. */
bool rule_refuse_ambiguous_source(const struct rule *rule, const char *name, struct err *err);
/* NULL if the job says nothing of that source column. */
const struct column_rule *rule_find_column(const struct rule *rule, const char *source);
/* The target's name for a source column; NULL if it is dropped. */
const char *rule_target_column(const struct rule *rule, const char *source);
/* The target's name for name_columns[part]; NULL unless the rule keeps it. */
const char *rule_name_column_target(const struct rule *rule, size_t part);
/* Whether that column of the target gets its value from the messages. */
bool rule_fills(const struct rule *rule, const struct field *target);
/* Whether that column gets its value from the messages, and accepts NULL. */
bool rule_may_give_null(const struct rule *rule, const struct field *target);

#endif
