/* definition.h: `struct sql_ddl`, by which a driver describes its tables and creates others.
 *
 * A source's driver fills in a `struct table_definition` (rowferry/definition.h). A writer turns that into a
 * `struct sql_design`, from which the target's driver creates the table. The other files of this folder are:
 *   design.h       a table to be made, and the SQL for its parts
 *   alter.h        adding, widening and renaming a column
 *   application.h  what `migrate` needs beyond tables
 *   declaration.h  for drivers: reading a CREATE TABLE statement
 * All of it lives in the login's arena, and belongs to the planning thread. */
#ifndef SQL_DDL_DEFINITION_H
#define SQL_DDL_DEFINITION_H

#include "data/definition.h"
#include "sql/driver.h"
#include "sql/tokens.h"

struct sql_application;
struct sql_design;

struct sql_listed {
    const char *schema, *name;
    const char *kind; /* NULL for a table; otherwise such as "view". */
    bool nearby;      /* Its name finds it without the schema. */
};

/* Sorted by schema and name. */
struct sql_listing {
    struct sql_listed *items;
    size_t count;
};

/* Marks a table that we have made until its first load is over, so that any later run can add its indexes. */
#define SQL_UNFINISHED "rowferry: first load unfinished"
/* Marks a copy for good, so that it follows its source. Each driver has a place for this that no comment needs. */
#define SQL_COPIED "rowferry: a copy"

/* How much `define` finds out. Each costs more than the one before. */
enum sql_detail {
    DEFINE_OUTLINE,     /* The columns' types, the indexes and the marks. */
    DEFINE_TABLE,       /* All that belongs to its declaration. */
    DEFINE_ATTACHMENTS, /* Also the names of its triggers and the like, as extras. */
};

struct sql_ddl {
    const char *dialects; /* Those of the definitions that it gives, with spaces between them. */
    enum sql_syntax syntax;
    size_t longest_name; /* In bytes, where the server would cut a longer one without a word; or 0. */
    bool folds_columns;  /* Columns' names that differ in case are one. */
    /* Optional: how many of a column name's first bytes the server keeps; 0 if it reserves the name for itself. */
    size_t (*measure_column_name)(const char *name);
    bool hides_columns;      /* "*" may leave some out. */
    bool stars_tables;       /* "t*" is SQL for the table t with those that inherit from it. */
    const char *folds_names; /* A query for 1 where tables' names that differ in case are one; NULL for never. */

    /* ---- Describing. ---- */

    /* Without `everywhere` it may leave out what is not nearby. */
    bool (*list_tables)(struct sql_conn *conn, bool everywhere, struct sql_listing *listing, struct err *err);
    /* Optional, where a table's query also reads the tables that inherit from it. A query with a row for each such
     * child and each of its ancestors: the child's schema and name, the ancestor's schema and name, and 1 unless the
     * ancestor is partitioned. */
    const char *list_ancestors;
    bool (*define)(struct sql_conn *conn, const char *table, enum sql_detail detail,
                   struct table_definition *definition, struct err *err);
    /* Appends an aggregate that profiles the column, if one of the risks concerns it. `name` is quoted. */
    void (*add_profile)(struct buf *sql, const struct column_definition *column, const char *name, unsigned risks);
    /* Takes that aggregate's value, which is 0 for NULL. */
    void (*read_profile)(struct column_definition *column, int64_t value, unsigned risks);

    /* ---- Creating. ---- */

    /* The `enum type_risk` bits of this target. */
    unsigned (*risks)(struct sql_conn *conn);
    /* The driver's one type map: sets the design's `types`, and lists in it what those types lack. */
    bool (*choose_types)(struct sql_conn *conn, struct sql_design *design, struct err *err);
    /* Appends a text in quotes, for where DDL takes no expression. */
    void (*add_string)(struct buf *sql, struct sql_conn *conn, const char *text);
    /* Optional: whether the server can keep this comment of a table or a column. */
    bool (*holds_comment)(const char *comment, bool of_table);
    /* Appends the comment to a column's declaration. Where it is NULL, COMMENT ON COLUMN is a statement. */
    void (*add_column_comment)(struct buf *sql, struct sql_conn *conn, const char *comment);
    /* Optional: readies the session to create or alter a table with those columns. */
    bool (*prepare)(struct sql_conn *conn, const char *columns, struct err *err);
    /* Appends what creates the table, at one stroke. `columns` is their declarations, with commas between them. Where
     * `recreates_whole`, it may be NULL, and the source's `own_form` is used. */
    bool recreates_whole;
    void (*add_create)(struct buf *sql, struct sql_conn *conn, const struct sql_design *design, const char *columns);
    /* Appends the statement. `name` is not quoted. `table` describes the target, and may be NULL. */
    void (*add_index)(struct buf *sql, const struct sql_design *design, const struct sql_table *table,
                      const struct index_definition *index, const char *name);
    /* Optional, where each such statement costs more than a small table's rows: appends the index as a part of the
     * table's own, with a comma before it. */
    void (*add_index_clause)(struct buf *sql, const struct sql_design *design, const struct index_definition *index,
                             const char *name);
    bool names_indexes_by_table; /* Two tables may each have an index of one name. */
    /* Moves the counter of the target's column past its values, and on to `next_value`, but never back. Where counters
     * have names, a column without an `own_sequence` must own its counter. */
    bool (*advance_counter)(struct sql_conn *conn, const char *table, const struct column_definition *column,
                            uint64_t next_value, struct err *err);
    bool counts_given_values; /* A counter moves past the values that are inserted by itself. */
    /* Replaces SQL_UNFINISHED by the table's comment, which may be NULL. */
    bool (*unmark)(struct sql_conn *conn, const char *table, const char *comment, struct err *err);
    /* Optional: a statement after which commits outlive the process but not a power cut, until any connection that has
     * not run it calls `sync`. */
    const char *skip_syncs;
    bool (*sync)(struct sql_conn *conn, struct err *err);

    /* ---- Altering: see alter.h. ---- */

    /* Gives the column another type, and keeps its values and all else that is declared of it. */
    bool (*retype_column)(struct sql_conn *conn, const char *table, const struct field *column, const char *type,
                          struct err *err);
    bool (*allow_null)(struct sql_conn *conn, const char *table, const char *column, struct err *err);
    uint64_t index_room; /* The characters that an index's columns may have together; 0 for any number. */
    /* Optional, where the server may lack RENAME COLUMN. */
    bool (*rename_column)(struct sql_conn *conn, const char *table, const char *column, const char *name,
                          struct err *err);

    const struct sql_application *application;
};

/* Whether the definition is from a server of this driver's, so that its own words can be used as they are. */
bool sql_speaks(const struct sql_driver *driver, const struct table_definition *definition);

/* Looks at the rows of `from`, which starts with FROM, for the values that the type `risks` are about. One statement
 * does it. `is_stored` may be NULL, or says by column whether the table has it under its name. */
MUST_USE bool sql_profile(struct sql_conn *conn, const char *from, const bool *is_stored, unsigned risks,
                          struct table_definition *definition, struct err *err);

/* Whether a pattern means the table: its name, with or without its schema. A part in quotes is no pattern, and with
 * `exactly` none is. */
bool sql_listed_matches(const struct sql_listed *table, const char *pattern, bool exactly);
/* Whether it is a table in which Rowferry keeps its own records. */
bool sql_is_own_table(const char *name);
#define SQL_MIGRATION_TABLE "rowferry_migration"

/* For the end of a message: "; did you mean orders?", or "" if no table has a name near this one. */
const char *sql_listing_suggest(const struct sql_listing *listing, const char *name, struct arena *arena);

/* Whether the column takes "ab" and "AB" for equal. */
bool sql_ignores_case(const struct field *field, const char *collation);

/* ---- For drivers. ---- */

/* Runs a query whose rows have a schema, a name, a kind or NULL, and 1 where the table is nearby. */
MUST_USE bool sql_listing_read(struct sql_conn *conn, const char *query, struct sql_listing *listing, struct err *err);

MUST_USE bool sql_definition_start(struct table_definition *definition, const char *dialect,
                                   const struct sql_table *table, struct arena *arena, struct err *err);
/* Sets each column's `default_kind` and `default_text` from its `default_sql`. */
MUST_USE bool sql_definition_read_defaults(struct table_definition *definition, enum sql_syntax syntax,
                                           struct arena *arena, struct err *err);
/* Adds an extra for each row, from its first two cells. */
MUST_USE bool sql_definition_add_extras(struct table_definition *definition, const struct sql_rows *rows,
                                        struct err *err);

#endif
