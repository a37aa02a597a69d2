/* mapping.h: the columns that rules make of one table's, and where each comes from. Read-only once planned. */
#ifndef RULES_MAPPING_H
#define RULES_MAPPING_H

#include "data/change_key.h"
#include "rules/uses.h"

struct mapped_column {
    size_t source;                        /* The source's field, or NO_FIELD for a new column. */
    const struct rule_member *expression; /* Each of these three may be NULL. */
    const struct rule_member *type;
    const struct rule_member *mask;
    const char *constant; /* For a new column without an expression: a part of the source's name, or NULL. */
    size_t slot;          /* Its field in the wide schema. */
};

struct mapping {
    const struct schema *source;
    /* The source's fields, and then one for each column that is computed. A batch has it between the mapper's steps. */
    struct schema wide;
    struct schema result;
    struct mapped_column *columns; /* One for each field of the result. */
    bool *hidden;                  /* By source field: its values must not be shown as they were read. */
    const struct table_rule **drops;
    size_t drop_count;
};

struct mapping_request {
    struct matching_rules rules;
    struct table_name name;
    const struct schema *schema;
    struct rule_uses *uses;
    const struct host *host;
};

/* `*mapping` is NULL if the rules leave the rows as they are. */
MUST_USE bool mapping_plan(const struct mapping_request *request, const struct mapping **mapping, struct arena *arena,
                           struct err *err);

/* Whether its values are those of a source's column. */
static inline bool mapped_column_is_plain(const struct mapped_column *column)
{
    return column->source != NO_FIELD && !column->expression && !column->mask;
}

/* The result's field that comes from a source's field, or NO_FIELD. */
size_t mapping_find_source(const struct mapping *mapping, size_t source);
/* Whether the result's field still tells rows apart as its source did. */
bool mapping_keeps_distinct(const struct mapping *mapping, size_t field);
/* The source's field that a name in the column's expression stands for, or NO_FIELD. `own` may be NO_FIELD. */
size_t mapping_find_input(const struct schema *source, const char *name, size_t own);
/* Reads a member of `types`. */
MUST_USE bool mapping_read_type(const struct rule_member *member, struct field *field, struct err *err);

#endif
