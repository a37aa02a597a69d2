/* drops.h: a source table that is dropped. The target keeps its rows, which does no harm until a table of the same name
 * comes back: its changes would be mixed with the old rows, so the job stops then. */
#ifndef CHANGE_DROPS_H
#define CHANGE_DROPS_H

#include "change/router.h"

/* Whether the job takes a drop of this table as a truncate. Never where other source tables share its target. */
bool drops_empty_target(const struct router *router, const struct source_table *source);

/* Remembers a drop that is filtered. drops_check has seen it. */
void drops_note(struct source_table *source);

/* For each change of a table that has a target. Fails for the first one after a drop that was filtered. */
MUST_USE bool drops_check(struct router *router, struct source_table *source, const struct change *change,
                          struct err *err);

#endif
