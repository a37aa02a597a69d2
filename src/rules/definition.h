/* definition.h: fits a source table's definition to its mapping. */
#ifndef RULES_DEFINITION_H
#define RULES_DEFINITION_H

#include "rowferry/definition.h"
#include "rules/mapping.h"

/* Turns the definition of the mapping's source into that of its result. A column that is left alone or only renamed
 * keeps all that it has. An index or a constraint that no longer holds becomes an extra, so that the report lists it.
 */
MUST_USE bool mapping_define(const struct mapping *mapping, struct table_definition *definition, struct arena *arena,
                             struct err *err);

bool mapping_has_masks(const struct mapping *mapping);
/* ERR_CONFIG if the source computes a column from one that is masked, and that column would arrive as it is. */
MUST_USE bool mapping_check_formulas(const struct mapping *mapping, const struct table_definition *source,
                                     const char *table, struct err *err);

#endif
