/* profile.h: looks for type risks in the rows of a source that cannot do so itself. */
#ifndef DATA_COERCE_PROFILE_H
#define DATA_COERCE_PROFILE_H

#include "rowferry/batch.h"
#include "rowferry/definition.h"

/* Whether one of the `enum type_risk` bits concerns a column, so that the rows are worth a look. */
bool definition_is_at_risk(const struct table_definition *definition, unsigned risks);
/* Sets `out_of_range` where the batch shows it. */
void definition_profile(struct table_definition *definition, unsigned risks, const struct batch *batch);

#endif
