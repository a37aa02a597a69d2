/* definition.h: how a table's definition starts from a schema. The rest is in rowferry/definition.h. */
#ifndef DATA_DEFINITION_H
#define DATA_DEFINITION_H

#include "rowferry/definition.h"

/* Gives a column for each field, and the schema's key if it can never be NULL. It lives in `arena`. */
MUST_USE bool definition_from_schema(struct table_definition *definition, const struct schema *schema,
                                     struct arena *arena, struct err *err);
/* Fits the definition to the schema that transformers have made of its own. A column loses its own type, its limits and
 * its counter, since its values may now be any. */
void definition_transform(struct table_definition *definition, const struct schema *transformed);

/* The next value of the first automatic column; 0 is unknown. */
uint64_t definition_next_value(const struct table_definition *definition);
/* Whether the field is a text file's "double", which travels as a decimal until it is stored. */
bool definition_is_real_as_digits(const struct table_definition *definition, const struct field *field);

#endif
