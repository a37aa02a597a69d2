/* labels.h: the true labels of an ENUM or SET. The catalogue shows each character of four bytes as "?". */
#ifndef SQL_DRIVERS_MYSQL_LABELS_H
#define SQL_DRIVERS_MYSQL_LABELS_H

#include "sql/drivers/mysql/my.h"

/* Reads the labels after a type's opening bracket, as the catalogue spells them. */
MUST_USE bool my_parse_labels(const char *at, const char ***labels, size_t *count, struct arena *arena,
                              struct err *err);

/* Sets `*type` to the column's type with its true labels, or to NULL if some cannot be learned. */
MUST_USE bool my_recover_labels(struct sql_conn *conn, const char *table, const struct field *field, const char **type,
                                struct err *err);

#endif
