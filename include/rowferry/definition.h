/* definition.h: all that is known of a source table beyond its schema: keys, indexes, defaults, comments and
 * constraints. Since 1.1.
 *
 * A writer that creates its target asks for one with host_define. Every source has one: the engine starts it from the
 * table's schema and key, and a reader that knows more adds that in its `define`.
 *
 * Most members mean the same for any system. Those whose names start with `own_` or end in `_sql` are text in the
 * source's `dialect`, and are of use only to a writer that speaks it or can translate it. Any pointer may be NULL, and
 * zero is always "none" or "not known". */
#ifndef ROWFERRY_DEFINITION_H
#define ROWFERRY_DEFINITION_H

#include "rowferry/arena.h"
#include "rowferry/schema.h"

/* Values that a source's type allows, and that a target's corresponding type cannot hold. A writer names its risks,
 * and the source is then profiled for them. */
enum type_risk {
    TYPE_RISK_ZERO_DATES = 1U << 0,
    TYPE_RISK_FAR_DATES = 1U << 1,      /* Outside the years 1 to 9999. */
    TYPE_RISK_LARGE_UNSIGNED = 1U << 2, /* From 2^63 on. */
    TYPE_RISK_INFINITE_REALS = 1U << 3, /* NaN too. */
    TYPE_RISK_DECIMALS = 1U << 4,       /* NaN, or any number of digits. */
    TYPE_RISK_MIXED_TYPES = 1U << 5,
    TYPE_RISK_NANOSECONDS = 1U << 6,
    TYPE_RISK_WIDE_FLAGS = 1U << 7, /* Other values than 0 and 1, in an integer that by custom is a boolean. */
};

/* What a row gets that names no value for a column. */
enum default_kind {
    DEFAULT_NONE,       /* NULL, or the next number of an `automatic` column. */
    DEFAULT_CONSTANT,   /* `default_text`, such as 4.99, G or true. */
    DEFAULT_NOW,        /* The current date or time. */
    DEFAULT_EXPRESSION, /* Only `default_sql` tells. */
};

struct column_definition {
    struct field field; /* With a `length` only where one was declared, and is enforced. */
    const char *comment;
    bool not_null;
    bool invisible;  /* It is no part of "*". */
    bool case_blind; /* It takes "ab" and "AB" for equal. */
    bool pads;       /* It takes "a" and "a " for equal. */
    const char *own_type, *own_collation;
    const char *own_named_type; /* A type that a user made, such as a domain. `field` describes its values. */
    const char *own_attributes; /* What else its declaration says, and no other member does. */

    enum default_kind default_kind;
    const char *default_text, *default_sql;
    const char *on_update_sql; /* Its new value whenever its row changes. */
    const char *formula_sql;   /* It is computed from the row's other columns, */
    bool stored;               /* and the result is stored. */

    bool automatic;           /* A counter fills it. */
    bool only_automatic;      /* An insert may not give it a value. */
    uint64_t next_value;      /* Of the counter. */
    int64_t step;             /* Of the counter, where that is not 1. */
    const char *own_sequence; /* The counter, where it has a name. */

    /* What a profile of the values has found. It may also change `field` and `not_null`. */
    bool out_of_range; /* Some value does not fit the target's corresponding type. */
    bool has_null;     /* Some value is NULL, where the source lets that into a primary key. */
    bool measured;     /* It is a decimal with no declared precision, and the two counts below are known. */
    int whole_digits, fraction_digits;
    void *reserved[4];
};

struct index_part {
    const char *column; /* NULL for an expression. */
    const char *expression_sql;
    bool descending;
    int64_t prefix;            /* Characters of the value, or 0 for all. */
    const char *own_collation; /* Where it is not the column's. */
    void *reserved[1];
};

enum index_kind {
    INDEX_ORDERED, /* It finds rows by the values of its parts. */
    INDEX_FULL_TEXT,
    INDEX_SPATIAL,
    INDEX_OTHER,
};

/* When a constraint is checked. */
enum deferral {
    CHECKED_AT_ONCE,
    CHECKED_AT_ONCE_OR_LATER, /* A transaction may put it off until its end. */
    CHECKED_AT_COMMIT,
};

/* An index, or a primary or unique key. */
struct index_definition {
    const char *name;
    struct index_part *parts;
    size_t part_count;
    bool primary, unique;
    bool constraint; /* It was declared as a constraint, and statements may name it as one. */
    enum index_kind kind;
    enum deferral deferral;
    const char *condition_sql; /* It covers only the rows that meet this. */
    const char *own_form;      /* The whole of it after its table's name, if the members above do not say all. */
    void *reserved[2];
};

/* What becomes of a row when the row that it refers to is deleted, or gets another key. */
enum key_action { KEY_NO_ACTION, KEY_RESTRICT, KEY_CASCADE, KEY_SET_NULL, KEY_SET_DEFAULT };

struct foreign_key {
    const char *name;
    const char *parent_schema, *parent; /* Without quotes. The schema is NULL where the name alone finds the table. */
    const char **columns;
    const char **parent_columns; /* NULL for the parent's primary key. */
    size_t column_count;
    enum key_action on_delete, on_update;
    enum deferral deferral;
    bool match_full;  /* Its columns must be all NULL, or none. */
    bool unvalidated; /* Older rows may break it. */
    const char *own_form;
    void *reserved[2];
};

struct check_definition {
    const char *name;
    const char *condition_sql;
    const char *column; /* The column that it was declared with. */
    bool of_type;       /* It comes with that column's `own_named_type`, and calls the column VALUE. */
    bool unvalidated;   /* Older rows may break it. */
    bool unenforced;    /* So may new ones. */
    void *reserved[2];
};

/* A part of a table for which there is no member. */
struct table_extra {
    const char *what; /* For a report, such as "trigger audit" or "partitions". */
    const char *own_form;
};

struct table_definition {
    const char *dialect; /* Such as "mysql", "mariadb", "postgresql" or "sqlite"; NULL for a file or a query. */
    const char *comment;
    struct column_definition *columns; /* One for each field of the schema, in its order. */
    size_t column_count;
    /* These may name columns that the job does not read. */
    struct index_definition *indexes;
    size_t index_count;
    struct foreign_key *foreign_keys;
    size_t foreign_key_count;
    struct check_definition *checks;
    size_t check_count;
    struct table_extra *extras;
    size_t extra_count;
    const char *own_options;     /* What follows the columns in its declaration, */
    const char *own_partitions;  /* and how it is partitioned. */
    const char *own_form;        /* Its whole declaration. */
    bool indexes_named_by_table; /* Another table may have indexes of the same names. */
    const char *filter_sql;      /* The job reads only the rows that meet this. */
    bool is_query;               /* The job has its own SQL, which may leave any rows out. */
    bool small;                  /* It is known to have few rows. */
    bool profiled;    /* The reader has looked for the risks. Otherwise the engine reads the rows to do so. */
    bool transformed; /* Set by the engine: transformers may have changed any value. */
    bool copied;      /* Rowferry has made it, as a copy of another. */
    bool unfinished;  /* Rowferry has made it, and has not yet completed its first load. */
};

/* The column of that name, or else one that differs only in letter case, or else NULL. */
struct column_definition *definition_find_column(const struct table_definition *definition, const char *name)
    EXPORTED(definition_find_column);
/* Whether it is an ordinary index of all rows, on nothing but columns. */
bool index_is_plain(const struct index_definition *index) EXPORTED(index_is_plain);
/* The key that identifies a row: the primary key, or else a unique one on columns that are never NULL. All its columns
 * are among the definition's. NULL if there is none. */
const struct index_definition *definition_key(const struct table_definition *definition) EXPORTED(definition_key);

/* These append to an array that is empty or that they have made. `index` gets its parts before it is added. */
MUST_USE bool index_add_part(struct index_definition *index, struct index_part part, struct arena *arena,
                             struct err *err) EXPORTED(index_add_part);
MUST_USE bool definition_add_index(struct table_definition *definition, struct index_definition index,
                                   struct arena *arena, struct err *err) EXPORTED(definition_add_index);
MUST_USE bool definition_add_foreign_key(struct table_definition *definition, struct foreign_key key,
                                         struct arena *arena, struct err *err) EXPORTED(definition_add_foreign_key);
MUST_USE bool definition_add_check(struct table_definition *definition, struct check_definition check,
                                   struct arena *arena, struct err *err) EXPORTED(definition_add_check);
/* `extra.what` may be the NULL of a failed allocation. */
MUST_USE bool definition_add_extra(struct table_definition *definition, struct table_extra extra, struct arena *arena,
                                   struct err *err) EXPORTED(definition_add_extra);

/* The parts of a definition that a target may have. */
enum definition_part {
    PART_COMMENTS = 1U << 0,
    PART_INDEXES = 1U << 1, /* Keys too. */
    PART_COUNTERS = 1U << 2,
    PART_COLLATIONS = 1U << 3,
};

struct host;
/* Lists in the job's report all of the definition but its columns' names and types, and the `carried` parts. */
void definition_report_rest(const struct table_definition *definition, unsigned carried, const struct host *host,
                            const char *table) EXPORTED(definition_report_rest);

#endif
