/* types.h: parses a writer's `column` list, of names and Hive's type names.
 * This folder holds the conventions of Hive that several plugins follow; partition_path.h has those of its folders. */
#ifndef HIVE_TYPES_H
#define HIVE_TYPES_H

#include "rowferry/host.h"
#include "rowferry/schema.h"

/* The precision and scale of a `decimal` that has no arguments. */
struct decimal_size {
    int precision, scale;
};

/* One type, such as "decimal(12,2)". */
MUST_USE bool hive_type_parse(const char *name, const char *type, struct decimal_size bare_decimal, struct field *field,
                              struct err *err);

/* `schema->count` is 0 if `list` is NULL, empty or ["*"]. */
MUST_USE bool hive_columns_parse(const struct json *list, struct decimal_size bare_decimal, const struct host *host,
                                 struct arena *arena, struct schema *schema, struct err *err);

#endif
