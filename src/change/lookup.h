/* lookup.h: asks the writer for a table of the target, through host_find_table. It keeps no state. */
#ifndef CHANGE_LOOKUP_H
#define CHANGE_LOOKUP_H

#include "change/routing.h"
#include "change/source.h"

/* Asks for each table that a rule names, and checks the columns that the rule names. */
MUST_USE bool lookup_check_rules(const struct host *host, const struct routing *routing, struct err *err);

/* Sets `target->table`, telling the writer which fields and key the change has. With `add`, the writer adds the columns
 * that the table lacks. A missing table is an error only if the job names it, or if it was there before. */
MUST_USE bool lookup_table(const struct host *host, const struct routing *routing, struct change_target *target,
                           const struct change *change, bool add, struct err *err);

#endif
