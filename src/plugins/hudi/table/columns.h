/* columns.h: a table's Avro schema, and its fields. Every row inside this plugin has the five meta columns first. */
#ifndef PLUGINS_HUDI_TABLE_COLUMNS_H
#define PLUGINS_HUDI_TABLE_COLUMNS_H

#include "data/packed_row.h"
#include "format/avro/avro.h"
#include "format/columnar/table_file.h"

enum { META_COMMIT_TIME, META_SEQUENCE, META_KEY, META_PARTITION, META_FILE, META_COUNT };

#define HUDI_MAX_DIGITS 38

/* It never changes: adding a column gives new vectors. */
struct hudi_columns {
    struct schema schema;            /* No fields at all while the table's are unknown. */
    const struct avro_type *record;  /* With the meta columns. */
    const char *avro, *avro_of_data; /* With them and without. */
};

MUST_USE bool columns_parse(struct hudi_columns *columns, struct bytes avro, struct arena *arena, struct err *err);

/* The nearest field that Hudi's engines hold exactly. */
struct field columns_settle(struct field field);

/* Appends nullable columns, which have been settled. A name that Avro or Hudi forbids is ERR_CONFIG. */
MUST_USE bool columns_add(struct hudi_columns *columns, const char *table_name, const struct field *fields,
                          size_t count, struct arena *arena, struct err *err);

/* ERR_CONFIG if we cannot write one of its types. */
MUST_USE bool columns_check_writable(const struct hudi_columns *columns, struct err *err);

/* True if `all` is `first`, or that with columns added. */
bool columns_begin_with(const struct hudi_columns *all, const struct hudi_columns *first);

/* ABSENT_COLUMN also for a NULL name. */
size_t columns_find(const struct hudi_columns *columns, const char *name);

/* A packed row's value, which is NULL for ABSENT_COLUMN. */
static inline struct value hudi_value(struct bytes row, size_t column)
{
    return column == ABSENT_COLUMN ? (struct value){0} : packed_get(row, column);
}

/* As Java orders two strings: by their UTF-16. */
int hudi_compare_text(struct bytes a, struct bytes b);
/* Values of one column. NULL is the least. */
int hudi_compare(struct value a, struct value b);

#endif
