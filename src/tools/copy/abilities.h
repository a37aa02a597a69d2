/* abilities.h: refuses the flags of a copy that its sides would not honour. */
#ifndef TOOLS_COPY_ABILITIES_H
#define TOOLS_COPY_ABILITIES_H

#include "rowferry/endpoint.h"

/* The format that the flags give this side, or NULL. --format is the target's, unless that has none. `target` is NULL
 * until it is known. */
const char *copy_format_of(const struct copy_flags *flags, enum endpoint_side side, const struct endpoint *target);

/* Also runs each side's own `check`. A target without a type is passed over. */
MUST_USE bool copy_check_abilities(struct copy *copy, struct err *err);

#endif
