/* alter.h: changes the columns of a table that exists. The types come from the same map as those of a new table.
 *
 * `table` is quoted as SQL needs it, and columns' names are not. A function that takes a design works on its column of
 * that index, after sql_design_choose_types with DESIGN_ALTERATION. MySQL commits the open transaction. These allocate
 * in the login's arena. */
#ifndef SQL_DDL_ALTER_H
#define SQL_DDL_ALTER_H

#include "sql/ddl/design.h"

/* Starts such a design from some columns of a source, and chooses their types. `dialect` is that of their definition,
 * and may be NULL. The columns are copied, and may be NULL in the target, since its rows have no value for them. */
MUST_USE bool sql_alter_design(struct sql_conn *conn, const char *table, const char *dialect,
                               const struct column_definition *columns, size_t count, struct sql_design *design,
                               struct err *err);

/* Adds the column, with its comment. */
MUST_USE bool sql_alter_add_column(struct sql_conn *conn, const struct sql_design *design, size_t column,
                                   struct err *err);
/* Gives the table's column of that name the design's type. Its values, its collation, its default and all else stay.
 * The caller must know that the new type holds every value of the old. */
MUST_USE bool sql_alter_retype_column(struct sql_conn *conn, const struct sql_design *design, size_t column,
                                      struct err *err);
MUST_USE bool sql_alter_rename_column(struct sql_conn *conn, const char *table, const char *column, const char *name,
                                      struct err *err);
MUST_USE bool sql_alter_allow_null(struct sql_conn *conn, const char *table, const char *column, struct err *err);
MUST_USE bool sql_alter_drop_column(struct sql_conn *conn, const char *table, const char *column, struct err *err);

/* Adds a column for a field of a change message, of which only the type is known. */
MUST_USE bool sql_alter_add_field(struct sql_conn *conn, const char *table, const struct field *field, struct err *err);

#endif
