/* change_key.h: the key of a table of changes, for the writers that take them. */
#ifndef DATA_CHANGE_KEY_H
#define DATA_CHANGE_KEY_H

#include "rowferry/arena.h"
#include "rowferry/changes.h"

#define NO_FIELD SIZE_MAX

/* Finds a field by name in any letter case, preferring an exact match. NO_FIELD if there is none. */
size_t schema_find_field(const struct schema *schema, const char *name);

/* Makes the named columns the schema's key. ERR_CONFIG if the schema lacks one of the columns. */
MUST_USE bool change_key_set(struct schema *schema, struct strings names, struct arena *arena, struct err *err);

/* For a table with no key of its own: the message's key, or else all the columns that the message has. */
MUST_USE bool change_key_guess(struct change_table *table, const struct table_request *request, struct arena *arena,
                               struct err *err);

bool schema_is_key(const struct schema *schema, size_t field);

#endif
