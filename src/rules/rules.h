/* rules.h: applies the job's `tables` (job/table_rules.h) to source tables, as if the reader had given them so.
 *
 *     rules.h       decides what the rules make of one table
 *     uses.h        notices the rules that apply to nothing
 *     mapping.h     the columns of such a table, and where each comes from
 *     mapper.h      computes them for each batch, with mask.h
 *     definition.h  fits the table's definition to them
 *
 * All but a mapper is for the planning thread. */
#ifndef RULES_RULES_H
#define RULES_RULES_H

#include "rules/mapping.h"

/* What the rules make of one source table. All zero leaves it as it is. */
struct ruled_table {
    const char *target;                /* What @table stands for, or NULL. */
    const char *where;                 /* The filters of all its rules, or NULL. */
    const struct increment *increment; /* Its own cursor, or NULL. */
    bool whole;                        /* An incremental job copies it whole. */
    /* NULL, or a digest of the cursor and the filters. A saved cursor holds only while that stays the same. */
    const char *fingerprint;
    const struct mapping *mapping; /* NULL if its rows stay as they are. */
};

/* Checks the rules' expressions and types, which needs no table. */
MUST_USE bool rules_check(const struct table_rules *rules, const struct host *host, struct err *err);

/* `schema` has no fields if the table's columns are not known. It must outlive the result, which lives in `arena`. What
 * applies is noted in `uses`. Rules that cannot be followed for this table are ERR_CONFIG. */
MUST_USE bool rules_apply(struct rule_uses *uses, struct table_name name, const struct schema *schema,
                          const struct host *host, struct ruled_table *ruled, struct arena *arena, struct err *err);

#endif
