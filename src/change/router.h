/* router.h: ties each source table to a table of the target, and each of its columns to a field, as messages bring
 * them. A router belongs to one thread. */
#ifndef CHANGE_ROUTER_H
#define CHANGE_ROUTER_H

#include "change/decode/placeholder.h"
#include "change/notes.h"
#include "change/rules.h"
#include "change/window.h"
#include "data/change_key.h"

enum unknown_columns { UNKNOWN_STOP, UNKNOWN_IGNORE, UNKNOWN_ADD };
enum { ROUTER_BUCKETS = 1024 };

/* One table of the target, under one rule. */
struct destination {
    const struct rule *rule;
    const char *name;
    const struct change_table *table; /* NULL while the target has none. */
    struct window_slot *slot;         /* Shared by all destinations of that table. */
    bool provisional;                 /* It was found without a row, so its key may be a poor choice. */
    int64_t look_again;               /* For a table that is missing. */
    struct destination *next;
};

struct source_column {
    struct bytes name;
    const struct column_rule *rule; /* May be NULL. */
    size_t field;                   /* NO_FIELD if it is dropped. */
};

struct source_table {
    struct bytes names[3];
    const char *name;                 /* Dotted. */
    struct destination *destination;  /* NULL if no rule wants it. */
    const struct change_table *table; /* That `columns` refer to. */
    struct source_column *columns;
    size_t column_count, guess;
    bool unmatched;   /* No rule has its name. */
    bool passed_over; /* Its changes may be filtered. */
    bool admitted;    /* It may feed its target table. */
    struct note *sources_note, *columns_note, *drop_note;
    size_t checked_width; /* Of the last row that renames_check saw; 0 once a new column has come. */
    struct source_column name_columns[3];
    struct source_table *next;
};

struct router {
    const struct host *host;
    const struct rules *rules;
    enum unknown_columns unknown_columns;
    bool absent_is_null; /* Maxwell's output_nulls=false. */
    struct placeholder placeholder;
    struct notes notes;
    struct arena arena;
    struct source_table *buckets[ROUTER_BUCKETS], *last;
    struct destination *destinations;
};

static inline bool router_fills_nulls(const struct router *router, const struct change *change)
{
    return router->absent_is_null && change->format == FORMAT_MAXWELL;
}

/* Asks the target for each table that a rule names, and checks the columns that the rule names. */
MUST_USE bool router_check(const struct router *router, struct err *err);

/* NULL when memory runs out. */
struct source_table *router_source(struct router *router, const struct change *change);

/* Makes `source` ready for the change; `source->table` is NULL if it goes nowhere. A column is added, or the
 * job stopped, only if all before the change is committed (`settled`); until then, `*must_settle` is set. */
MUST_USE bool router_bind(struct router *router, struct source_table *source, const struct change *change, bool settled,
                          bool *must_settle, struct err *err);

/* NULL for a column that was never bound. Columns that come in their usual order are found at once. */
const struct source_column *source_column_named(struct source_table *source, struct bytes name);

#endif
