/* drops.h: a source table that is dropped. The target keeps its rows, which does no harm until a table of the same name
 * comes back: its changes would be mixed with the old rows, so the job stops then. */
#ifndef CHANGE_DROPS_H
#define CHANGE_DROPS_H

#include "change/routing.h"
#include "change/source.h"

/* Whether the job takes a drop of this table as a truncate. Never where other source tables share its target. */
bool drops_empty_target(const struct routing *routing, const struct change_source *source);

/* Notes a drop that is filtered, so that a later change stops the job. Call drops_check for it first. */
void drops_note(struct change_source *source);

/* Call it for each change of a table that has a target. It fails for the first change after a drop that was filtered.
 */
MUST_USE bool drops_check(struct notes *notes, struct change_source *source, const struct change *change,
                          struct err *err);

#endif
