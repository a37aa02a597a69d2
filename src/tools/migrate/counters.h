/* counters.h: sets the target's identities and sequences. It may be done any number of times, and moves none back. */
#ifndef TOOLS_MIGRATE_COUNTERS_H
#define TOOLS_MIGRATE_COUNTERS_H

#include "tools/migrate/core/names.h"
#include "tools/migrate/core/script.h"

/* Both sides are open. A counter that cannot be set is added to the script's things to do. */
MUST_USE bool counters_set(const struct catalog *catalog, struct names *names, struct script *script, struct err *err);

#endif
