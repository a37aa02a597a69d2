/* source.h: a source table, bound to its target table and that table's fields. The router makes and owns these structs,
 * and they are used on its thread. */
#ifndef CHANGE_SOURCE_H
#define CHANGE_SOURCE_H

#include "change/notes.h"
#include "change/rules.h"
#include "change/window.h"
#include "data/change_key.h"

/* One table of the target, under one rule. Several source tables may share it. */
struct change_target {
    const struct rule *rule;
    const char *name;
    const struct change_table *table; /* As the writer described it; NULL while the target lacks the table. */
    struct window_slot *slot;         /* Shared by all rules that lead to this table. */
    bool provisional;                 /* It was looked up for a truncate, which has no row to choose a key by. */
    int64_t next_lookup;              /* When to ask again for a table that is missing, by clock_nanos. */
    struct change_target *next;
};

struct source_column {
    struct bytes name;
    const struct column_rule *rule; /* May be NULL. */
    size_t field;                   /* In the target table; NO_FIELD if the column is dropped. */
};

struct change_source {
    struct bytes names[3];            /* Database, schema and table. */
    const char *name;                 /* Those names, with dots between them. */
    struct change_target *target;     /* NULL if no rule matches, or the rule ignores the table. */
    const struct change_table *table; /* The description of the target table that `columns` are bound to. */
    struct source_column *columns;    /* Those that messages have brought so far. */
    size_t column_count, likely_column;
    struct source_column name_columns[3]; /* $database, $schema and $table. */
    bool unmatched;                       /* No rule matches its name. */
    bool may_filter; /* It has no target table, and the router has found that its changes may be filtered. */
    struct change_source *next;

    /* Kept by merges.c. */
    bool admitted; /* It may write to its target table. */
    struct note *sources_note;
    /* Kept by drops.c. */
    struct note *drop_note;
    /* Kept by renames.c. */
    struct note *columns_note;
    size_t checked_width; /* The columns in the last row that was checked. The router zeroes it to force a check. */
};

/* NULL for a column that was never bound. Columns that come in their usual order are found at once. */
const struct source_column *source_column_named(struct change_source *source, struct bytes name);

#endif
