/* merges.h: source tables that share one table of the target. They may share it only where the job says so, and a
 * truncate of one must spare the rows of the others. */
#ifndef CHANGE_MERGES_H
#define CHANGE_MERGES_H

#include "change/routing.h"
#include "change/source.h"

/* The kind of note that lists a target table's first two sources. */
#define SOURCES_NOTE "sources"

/* Notes that `source` feeds its target table. Fails if another table does, or did in an earlier run, and the job does
 * not merge the two. */
MUST_USE bool merges_admit(const struct routing *routing, struct notes *notes, struct change_source *source,
                           const struct change *change, struct err *err);

/* Whether a change of this source has reached the target before, in any run that saved its offsets. */
bool merges_was_applied(const struct notes *notes, const struct change_source *source);

/* Whether other source tables may have rows in the same target table. */
bool merges_has_others(const struct routing *routing, const struct change_source *source);
/* Whether the target's $database, $schema and $table columns tell this source's rows from those of the others. */
bool merges_tells_apart(const struct routing *routing, const struct change_source *source);

#endif
