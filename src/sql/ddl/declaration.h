/* declaration.h: reads a CREATE TABLE or CREATE INDEX statement that MySQL has shown or SQLite has stored. Those
 * servers tell checks, formulas and much else in no other reliable way. The server has accepted the statement, so
 * nothing here checks it. What is read lives in the arena. */
#ifndef SQL_DDL_DECLARATION_H
#define SQL_DDL_DECLARATION_H

#include "base/buf.h"
#include "rowferry/definition.h"
#include "sql/tokens.h"

/* Adds what the statement says to a definition that has its columns and indexes. `*options` is what follows the list of
 * columns. */
MUST_USE bool declaration_read_table(enum sql_syntax syntax, const char *statement, struct table_definition *definition,
                                     const char **options, struct arena *arena, struct err *err);
/* Sets the index's `own_form`, its condition, and the expressions of its parts. `form` starts at the list of parts. */
MUST_USE bool declaration_read_index(enum sql_syntax syntax, const char *form, struct index_definition *index,
                                     struct arena *arena, struct err *err);

/* Where a column is declared in a statement. */
struct declared_column {
    struct bytes whole;
    struct bytes type; /* Without a character set and a collation. It is empty for SQLite's column of no type. */
};
bool declaration_find_column(enum sql_syntax syntax, const char *statement, const char *name,
                             struct declared_column *column);
/* Appends a part of a column's declaration, with NULL in place of NOT NULL. */
void declaration_add_nullable(struct buf *out, enum sql_syntax syntax, struct bytes declaration);

#endif
