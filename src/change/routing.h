/* routing.h: what the job says about how changes reach the target. It is read-only once the job is configured. */
#ifndef CHANGE_ROUTING_H
#define CHANGE_ROUTING_H

#include "change/decode/placeholder.h"
#include "change/rules.h"

/* What to do about a source column that the target lacks. */
enum unknown_columns { UNKNOWN_STOP, UNKNOWN_IGNORE, UNKNOWN_ADD };

struct routing {
    struct rules rules;
    enum unknown_columns unknown_columns;
    bool absent_is_null; /* Maxwell runs with output_nulls=false. */
    struct placeholder placeholder;
};

/* Whether a column that this change lacks is NULL, rather than unchanged. */
static inline bool routing_fills_nulls(const struct routing *routing, const struct change *change)
{
    return routing->absent_is_null && change->format == FORMAT_MAXWELL;
}

/* Whether the field helps to find a row in a table without a key even if the change lacks it, since it is then NULL. */
static inline bool routing_matches_absent(const struct routing *routing, const struct rule *rule,
                                          const struct change *change, const struct field *field)
{
    return routing_fills_nulls(routing, change) && rule_may_give_null(rule, field);
}

#endif
