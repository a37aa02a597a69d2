/* application.h: what a driver adds to `struct sql_ddl` so that `rowferry migrate` can move a whole application's
 * database to or from it. Planning thread only. */
#ifndef SQL_DDL_APPLICATION_H
#define SQL_DDL_APPLICATION_H

#include "sql/ddl/design.h"

/* The order in which a database's parts are made. */
enum sql_phase {
    PHASE_TYPES, /* All that a table may need: schemas, types, sequences and functions. */
    PHASE_TABLES,
    PHASE_PARTITIONS,
    /* The rows are loaded here. */
    PHASE_INDEXES,
    PHASE_CONSTRAINTS,
    PHASE_VIEWS, /* Routines too. */
    PHASE_TRIGGERS,
};

/* A part of a database that is in no table's definition. */
struct sql_object {
    const char *kind; /* Such as "view". */
    const char *name; /* As SQL spells it. With the kind, it tells the object from all others. */
    enum sql_phase phase;
    const char *table_schema, *table; /* The table or view that it belongs to or is; NULL for none. Not quoted. */
    const char *sql;                  /* Makes it, and fails if it exists. NULL if the server does not show that. */
    const char *setup;                /* NULL, or a statement for the session before `sql`. */
    const char *drop;                 /* Before PHASE_INDEXES: removes it. NULL if it may be shared, and stays. */
    const char *pause, *resume;       /* For a trigger: stop it, and start it again just as it was. May be NULL. */
    const char *position;  /* For a sequence: a query for the statement that moves a copy on to where it is. */
    bool compound;         /* `sql` has semicolons that end no statement. */
    bool absorbed;         /* In another kind of database, the tables' definitions say all that it does. */
    const char *not_made;  /* Why it is not made even in the same kind of database, or NULL. */
    const char *remainder; /* What is left to do once it is made, or NULL. */
};

struct sql_objects {
    struct sql_object *items;
    size_t count;
};

enum sql_ability {
    CAN_NAME_SCHEMAS = 1U << 0,    /* A database has schemas. */
    CAN_ADD_CONSTRAINTS = 1U << 1, /* To a table that exists. */
    CAN_CHECK = 1U << 2,
    CAN_DEFER_FOREIGN_KEYS = 1U << 3,
    CAN_SET_DEFAULT = 1U << 4,     /* As a foreign key's action. */
    CAN_SKIP_VALIDATION = 1U << 5, /* NOT VALID. */
    CAN_INDEX_EXPRESSIONS = 1U << 6,
    CAN_INDEX_SOME_ROWS = 1U << 7,
    CAN_IGNORE_CASE = 1U << 8,
    CAN_COMPUTE_ON_READ = 1U << 9,
    CAN_COMPUTE_NOT_NULL = 1U << 10,
    CAN_RENEW_COLUMNS = 1U << 11, /* ON UPDATE is part of a column. */
    CAN_STORE_INSTANTS = 1U << 12,
    CAN_STORE_BOOLEANS = 1U << 13,
    NEEDS_EQUAL_KEY_TYPES = 1U << 14, /* A foreign key's columns must have their parent's types, and a length. */
};

struct sql_application {
    /* Makes a session show and take SQL in one known way, with instants in UTC. May be NULL. */
    const char *session;
    /* Gives the server's `enum sql_ability` bits, and its dialect. It changes nothing. */
    bool (*find_abilities)(struct sql_conn *conn, unsigned *abilities, const char **dialect, struct err *err);
    /* Lists the objects of each kind in the order of their making, as far as the server tells it. They live in the
     * login's arena. */
    bool (*list_objects)(struct sql_conn *conn, struct sql_objects *objects, struct err *err);
    const char *long_text; /* A type for any text. */

    /* ---- Optional. ---- */

    const struct sql_object *case_blind_types; /* What must be there before a column ignores case. */
    /* Appends the statement for an enumeration that is a type of its own. False if it cannot have those labels. */
    bool (*add_enumeration)(struct buf *sql, const char *type, const struct field *field);
    /* Without CAN_RENEW_COLUMNS: appends the trigger that gives a column `value` when its row changes, unless the
     * statement sets it. `name` is not quoted. */
    void (*add_renewal)(struct buf *sql, const struct sql_design *design, size_t column, const char *value,
                        const char *name);
    const char *renewal_kind; /* The kind of the object that gets that name. */
    /* Appends the `own_form` of an index for searching the words of those columns. */
    void (*add_text_search)(struct buf *form, const struct index_definition *index);
    const char *usual_schema;      /* That of a table whose user has chosen none. */
    const char *only_usual_schema; /* Makes a session leave no other schema out of a name. */
    const char *analyze;           /* Before a table's name: brings its statistics up to date. */
};

MUST_USE static inline bool sql_objects_add(struct sql_objects *objects, struct sql_object object, struct arena *arena,
                                            struct err *err)
{
    objects->items = arena_grow(arena, objects->items, objects->count, sizeof object);
    if (!objects->items || !object.name)
        return err_no_memory(err);
    objects->items[objects->count++] = object;
    return true;
}

#endif
