/* merges.h: source tables that share one table of the target. They may only where the job says so, and a truncate of
 * one must spare the rows of the others. */
#ifndef CHANGE_MERGES_H
#define CHANGE_MERGES_H

#include "change/router.h"

/* The kind of note that lists a target table's first two sources. */
#define SOURCES_NOTE "sources"

/* Notes that `source` feeds its target table. Fails if another table does, or did in an earlier run, and the job does
 * not merge the two. */
MUST_USE bool merges_admit(struct router *router, struct source_table *source, const struct change *change,
                           struct err *err);

/* Whether a change of it has reached the target before, in any run that saved its offsets. */
bool merges_was_applied(const struct router *router, const struct source_table *source);

/* Whether other source tables may have rows in the same target table. */
bool merges_has_others(const struct router *router, const struct source_table *source);
/* Whether the parts of its name that the target's columns keep are those in which such tables differ. */
bool merges_tells_apart(const struct router *router, const struct source_table *source);

#endif
