/* columns.h: a table's Avro schema, and its fields. Every row inside this plugin has the five meta columns first. */
#ifndef PLUGINS_HUDI_TABLE_COLUMNS_H
#define PLUGINS_HUDI_TABLE_COLUMNS_H

#include "data/packed_row.h"
#include "format/avro/avro.h"
#include "format/columnar/table_file.h"

enum { META_COMMIT_TIME, META_SEQUENCE, META_KEY, META_PARTITION, META_FILE, META_COUNT };

#define HUDI_MAX_DIGITS 38

/* What it points to never changes: adding a column makes new arrays, so a copy of the struct stays valid. */
struct hudi_columns {
    struct schema schema;           /* Empty while the table's columns are unknown. */
    const struct avro_type *record; /* With the meta columns. */
    const char *avro;               /* The schema as text, with the meta columns. */
    const char *avro_of_data;       /* The schema as text, without the meta columns. */

    /* Set by a change that the files do not have yet. */
    const char *altered_from;  /* The text of the schema before the first rename or new type. */
    const char *const *former; /* NULL, or for each of the first `former_count` columns its name in the files. */
    size_t former_count;
};

MUST_USE bool columns_parse(struct hudi_columns *columns, struct bytes avro, struct arena *arena, struct err *err);

/* The nearest field that Hudi's engines hold exactly. */
struct field columns_nearest_storable(struct field field);

/* Appends nullable columns, whose fields come from columns_nearest_storable. A name that Avro or Hudi forbids is
 * ERR_CONFIG. */
MUST_USE bool columns_add(struct hudi_columns *columns, const char *table_name, const struct field *fields,
                          size_t count, struct arena *arena, struct err *err);

/* Each changes one column, and keeps its place. `field` comes from columns_nearest_storable. */
MUST_USE bool columns_rename(struct hudi_columns *columns, size_t column, const char *name, struct arena *arena,
                             struct err *err);
MUST_USE bool columns_retype(struct hudi_columns *columns, size_t column, const struct field *field,
                             struct arena *arena, struct err *err);

/* ERR_CONFIG if we cannot write the type of one of the columns. */
MUST_USE bool columns_check_writable(const struct hudi_columns *columns, struct err *err);

/* True if `all` is `first`, or was made from it by the functions above. */
bool columns_begin_with(const struct hudi_columns *all, const struct hudi_columns *first);

/* ABSENT_COLUMN if there is no such column, or `name` is NULL. */
size_t columns_find(const struct hudi_columns *columns, const char *name);

/* The name that a renamed column still has in the files, or NULL. */
const char *columns_former_name(const struct hudi_columns *columns, size_t column);

/* A packed row's value, which is NULL for ABSENT_COLUMN. */
static inline struct value hudi_value(struct bytes row, size_t column)
{
    return column == ABSENT_COLUMN ? (struct value){0} : packed_get(row, column);
}

/* Compares as Java does two strings: by their UTF-16. */
int hudi_compare_text(struct bytes a, struct bytes b);
/* Compares two values of one column. NULL is the least. */
int hudi_compare(struct value a, struct value b);

#endif
