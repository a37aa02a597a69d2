/* definition.h: a table's definition, in a form that one kind of database can describe and another can create, and
 * `struct sql_ddl`, which a driver provides for that.
 *
 * A source's driver fills in a `struct sql_definition`. The writer turns that into a `struct sql_design`
 * (sql/write/tables/design.h), from which the target's driver creates the table. All of it lives in the login's
 * arena, and belongs to the planning thread. */
#ifndef SQL_DDL_DEFINITION_H
#define SQL_DDL_DEFINITION_H

#include "sql/driver.h"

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

struct sql_defined_column {
    struct field field;               /* With a `length` only where one was declared, and is enforced. */
    const char *own_type, *collation; /* For a database of the same kind. Each may be NULL. */
    bool not_null, automatic, invisible;
    /* What a profile of the column's values has found. */
    bool out_of_range; /* Some value does not fit the target's corresponding type. */
    bool has_null;     /* Some value is NULL, where the source lets that into a primary key. */
    bool measured;     /* It is a decimal with no declared precision, and the two counts below are known. */
    int whole_digits, fraction_digits;
};

struct sql_index_part {
    const char *column;
    bool descending;
    int64_t prefix;        /* Characters of the value, or 0 for all. */
    const char *collation; /* SQLite's, where it is not the column's; or NULL. */
};

struct sql_index {
    const char *name;
    struct sql_index_part *parts; /* None if only a database of the same kind could make it. */
    size_t part_count;
    const char *own_form; /* NULL for a plain one. Otherwise the driver's own words for it, or "" if it has none. */
    bool primary, unique;
    const char *deferral; /* NULL, or PostgreSQL's words for a key that may be checked at the end of a transaction. */
};

struct sql_definition {
    const struct sql_driver *driver; /* The driver that described it; NULL for a file or a query. */
    int variant;                     /* Which kind of server it is from, in the driver's own numbering. */
    struct sql_defined_column *columns;
    size_t column_count;
    struct sql_index *indexes;
    size_t index_count;
    const char **omissions; /* What a copy of it leaves out, such as "trigger audit". */
    size_t omission_count;
    uint64_t next_value; /* Of the first automatic column; 0 is unknown. */
    bool small;          /* Known to have few rows. */
    bool unfinished;     /* It bears SQL_UNFINISHED. */
};

/* Marks a table that we have made until its first load is over, so that any later run can add its indexes. */
#define SQL_UNFINISHED "rowferry: first load unfinished"

/* A type risk: values that a source's type allows, and that the target's corresponding type cannot hold. The source
 * is profiled for them before a table is created. */
enum sql_type_risk {
    TYPE_RISK_ZERO_DATES = 1U << 0,
    TYPE_RISK_FAR_DATES = 1U << 1,      /* Outside the years 1 to 9999. */
    TYPE_RISK_LARGE_UNSIGNED = 1U << 2, /* From 2^63 on. */
    TYPE_RISK_INFINITE_REALS = 1U << 3, /* NaN too. */
    TYPE_RISK_DECIMALS = 1U << 4,       /* NaN, or any number of digits. */
    TYPE_RISK_MIXED_TYPES = 1U << 5,
    TYPE_RISK_NANOSECONDS = 1U << 6,
};

/* A table to be made, or columns to be added. */
struct sql_design {
    struct sql_definition source; /* Only the columns that are copied, under their names in the target. */
    const char *name;             /* Quoted as SQL needs it. */
    const struct sql_index *key;  /* Made with the table; may be NULL. */
    bool marked;                  /* The table is created with SQL_UNFINISHED. */
    const char *early_indexes;    /* NULL, or what add_index_clause gave, to be made with the table. */
};

struct sql_ddl {
    size_t longest_name; /* In bytes, where the server would cut a longer one without a word; or 0. */
    bool folds_columns;  /* Columns' names that differ in case are one. */
    /* Optional: how many of a column name's first bytes the server keeps; 0 if it reserves the name for itself. */
    size_t (*measure_column_name)(const char *name);
    bool hides_columns;      /* "*" may leave some out. */
    bool stars_tables;       /* "t*" is SQL for the table t with those that inherit from it. */
    const char *folds_names; /* A query for 1 where tables' names that differ in case are one; NULL for never. */

    /* Without `everywhere` it may leave out what is not nearby. */
    bool (*list_tables)(struct sql_conn *conn, bool everywhere, struct sql_listing *listing, struct err *err);
    /* Optional, where a table's query also reads the tables that inherit from it. A query with a row for each such
     * child and each of its ancestors: the child's schema and name, the ancestor's schema and name, and 1 unless the
     * ancestor is partitioned. */
    const char *list_ancestors;
    bool (*define)(struct sql_conn *conn, const char *table, struct sql_definition *definition, struct err *err);
    /* Appends an aggregate that profiles the column, if one of the risks concerns it. `name` is quoted. */
    void (*add_profile)(struct buf *sql, const struct sql_defined_column *column, const char *name, unsigned risks);
    /* Takes that aggregate's value, which is 0 for NULL. */
    void (*read_profile)(struct sql_defined_column *column, int64_t value, unsigned risks);

    /* The `enum sql_type_risk` bits of this target, for a source of that driver or, with NULL, a file. */
    unsigned (*risks)(struct sql_conn *conn, const struct sql_driver *source);
    /* Gives a type for each of the design's columns, and notes in the design what those types lack. */
    bool (*choose_types)(struct sql_conn *conn, struct sql_design *design, const char **types, struct err *err);
    /* `columns` is their names and types, for between the brackets. */
    bool (*create)(struct sql_conn *conn, const struct sql_design *design, const char *columns, struct err *err);
    /* Appends the statement. `name` is not quoted, and `table` describes the target. */
    void (*add_index)(struct buf *sql, const struct sql_design *design, const struct sql_table *table,
                      const struct sql_index *index, const char *name);
    /* Optional, where each such statement costs more than a small table's rows: appends the index as a part of the
     * table's own, with a comma before it. */
    void (*add_index_clause)(struct buf *sql, const struct sql_design *design, const struct sql_index *index,
                             const char *name);
    bool names_indexes_by_table; /* Two tables may each have an index of one name. */
    /* Optional: moves the column's sequence past its values, and on to `next_value`, but never back. */
    bool (*advance_sequence)(struct sql_conn *conn, const char *table, const char *column, uint64_t next_value,
                             struct err *err);
    /* Removes SQL_UNFINISHED. */
    bool (*unmark)(struct sql_conn *conn, const char *table, struct err *err);
    /* Optional: a statement after which commits outlive the process but not a power cut, until any connection that has
     * not run it calls `sync`. */
    const char *skip_syncs;
    bool (*sync)(struct sql_conn *conn, struct err *err);
};

/* The rest is for drivers. */

/* Runs a query whose rows have a schema, a name, a kind or NULL, and 1 where the table is nearby. */
MUST_USE bool sql_listing_read(struct sql_conn *conn, const char *query, struct sql_listing *listing, struct err *err);

/* For the end of a message: "; did you mean orders?", or "" if no table has a name near this one. */
const char *sql_listing_suggest(const struct sql_listing *listing, const char *name, struct arena *arena);

MUST_USE bool sql_definition_start(struct sql_definition *definition, const struct sql_conn *conn,
                                   const struct sql_table *table, struct err *err);
/* NULL when memory runs out. */
struct sql_index *sql_definition_add_index(struct sql_definition *definition, struct sql_index index,
                                           struct arena *arena, struct err *err);
MUST_USE bool sql_index_add_part(struct sql_index *index, struct sql_index_part part, struct arena *arena,
                                 struct err *err);
MUST_USE bool sql_definition_omit(struct sql_definition *definition, struct arena *arena, struct err *err,
                                  const char *fmt, ...) PRINTF_LIKE(4);
/* Adds the first cell of each row. */
MUST_USE bool sql_definition_omit_rows(struct sql_definition *definition, const struct sql_rows *rows, struct err *err);

const struct sql_defined_column *sql_definition_find(const struct sql_definition *definition, const char *name);
/* NULL unless the column is in the key. */
const struct sql_index_part *sql_design_key_part(const struct sql_design *design,
                                                 const struct sql_defined_column *column);
/* Whether the source is a database of this driver's kind, and has told the column's type. */
bool sql_design_keeps_type(const struct sql_design *design, const struct sql_defined_column *column,
                           const struct sql_driver *driver);
/* The bits of the narrowest of 8, 16, 32 and 64 that hold a field of integers with their sign. */
int sql_integer_bits(const struct field *field);
/* Whether the field is a text file's "double", which travels as a decimal until it is stored. */
bool sql_is_real_as_digits(const struct sql_design *design, const struct field *field);

/* Whether the column takes "ab" and "AB" for equal. */
bool sql_ignores_case(const struct field *field, const char *collation);

/* Appends ("a", "b" DESC). */
void sql_add_index_parts(struct buf *sql, const struct sql_driver *driver, const struct sql_index *index);
/* Appends ", PRIMARY KEY (...)" or ", UNIQUE (...)", if the design has a key. */
void sql_add_design_key(struct buf *sql, const struct sql_driver *driver, const struct sql_design *design);

#endif
