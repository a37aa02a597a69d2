/* design.h: a table that is to be made or altered, and the SQL for its parts that all databases share. Planning thread
 * only. */
#ifndef SQL_DDL_DESIGN_H
#define SQL_DDL_DESIGN_H

#include "sql/ddl/definition.h"

enum sql_design_purpose {
    DESIGN_REPLICA,     /* A table to be read, which must take whatever a later load brings. */
    DESIGN_ALTERATION,  /* Columns for a table that exists, whatever its character set. */
    DESIGN_APPLICATION, /* A table that the source's application is to run on. */
};

struct sql_design {
    struct table_definition source;     /* Only the columns that are copied, under their names in the target. */
    const char *name;                   /* Quoted as SQL needs it. */
    const struct index_definition *key; /* Made with the table; may be NULL. */
    enum sql_design_purpose purpose;
    const char *target_dialect; /* For an application. */
    bool marked;                /* The table is created with SQL_UNFINISHED. */
    const char *key_name;       /* Not quoted; NULL leaves it to the server. */
    const char *more_items;     /* NULL, or indexes and constraints to be made with the table, each after a comma. */
    const char *options;        /* NULL, or what follows the columns in place of the driver's own choice. */

    struct arena *arena; /* Holds what follows. */
    const char **types;  /* By column, from sql_design_choose_types. Each includes its collation and its counter. */
    const char *const *given_types; /* NULL, or by column: NULL, or a type that the user has chosen. */
    const char **omissions;         /* What the design lacks of its source, such as "collation of name". */
    size_t omission_count;
};

MUST_USE bool sql_design_omit(struct sql_design *design, struct err *err, const char *fmt, ...) PRINTF_LIKE(3);
/* Leaves out the comments that the server cannot keep. */
MUST_USE bool sql_design_check_comments(const struct sql_driver *driver, struct sql_design *design, struct err *err);
/* For an application, a column stays `automatic` only if it gets a counter. */
MUST_USE bool sql_design_choose_types(struct sql_conn *conn, struct sql_design *design, struct err *err);

/* Appends the declaration of a column. `more` stands between its type and NOT NULL. */
void sql_design_add_column(struct buf *sql, struct sql_conn *conn, const struct sql_design *design, size_t column,
                           const char *more);
/* Appends "; COMMENT ON COLUMN ...", if the column has a comment that its declaration could not hold. */
void sql_design_add_comment_statement(struct buf *sql, struct sql_conn *conn, const struct sql_design *design,
                                      size_t column);
/* `columns` is their declarations, with commas between them. */
MUST_USE bool sql_design_create(struct sql_conn *conn, const struct sql_design *design, const char *columns,
                                struct err *err);
/* Cuts a name that not every server would take, and ends it with a hash of the whole. */
void sql_shorten_name(struct buf *name);

/* ---- For drivers. ---- */

static inline const char *sql_design_given_type(const struct sql_design *design, size_t column)
{
    return design->given_types ? design->given_types[column] : NULL;
}

/* NULL unless the column is in the key. */
const struct index_part *sql_design_key_part(const struct sql_design *design, const struct column_definition *column);
/* Whether the source is a database of this driver's kind, and has told the column's type. */
bool sql_design_keeps_type(const struct sql_design *design, const struct column_definition *column,
                           const struct sql_driver *driver);
/* The bits of the narrowest of 8, 16, 32 and 64 that hold a field of integers with their sign. */
int sql_integer_bits(const struct field *field);
/* Appends ("a", "b" DESC). */
void sql_add_index_parts(struct buf *sql, const struct sql_driver *driver, const struct index_definition *index);
/* Appends ", PRIMARY KEY (...)" or ", UNIQUE (...)", if the design has a key. */
void sql_add_design_key(struct buf *sql, const struct sql_driver *driver, const struct sql_design *design);
/* The words for a constraint's declaration, with a space before them. */
const char *sql_deferral_words(enum deferral deferral);

#endif
