/* change_dialect.h: the SQL that a driver must provide so that sql/apply/ can apply changes. All of it is constant. */
#ifndef SQL_CHANGE_DIALECT_H
#define SQL_CHANGE_DIALECT_H

#include "sql/driver.h"

/* What makes the order of a table's changes matter. The counts are of things that this user can see. */
enum sql_link { LINK_TRIGGERS, LINK_FOREIGN_KEYS, LINK_OWN_KEYS /* To itself. */, LINK_UNIQUE_INDEXES, LINK_COUNT };

/* Statements about a set of changes name the target `t` and the staging table `s`. */
struct sql_set_syntax {
    /* Appends the statement that creates a staging table. `columns` is a select list over `t`. `key`, unless it is
     * NULL, must be unique among the rows. Returns whether a rollback undoes the table's rows, which bulk loading
     * relies on. */
    bool (*add_create)(struct sql_conn *conn, struct buf *sql, const char *stage, const char *table,
                       const char *columns, const char *key);
    void (*add_update)(struct buf *sql, const char *stage, const char *table, const char *settings, const char *match);
    void (*add_delete)(struct buf *sql, const char *stage, const char *table, const char *match);
    struct field integer, text; /* The fields by which the loader fills columns made from 1000000 and from REPEAT(). */
    const char *stage_prefix;
    const char *set_prefix; /* Stands before each column in the SET list. */
    const char *begin;      /* Optional: makes the transaction's plans look each row up by its key. */
};

struct sql_change_dialect {
    const char *list_tables; /* A query for the tables whose names need no schema before them. */
    /* Appends a query that gives one row, with a count for each `enum sql_link`. */
    void (*add_links_query)(struct buf *sql, const char *table);
    /* NULL unless finding the keys that refer to a table costs as much as finding them all. The query above then leaves
     * those out, and this one lists the bare names of the tables in that table's schema which a key refers to. */
    void (*add_parents_query)(struct buf *sql, const char *table);
    /* NULL where every user is shown the triggers. Otherwise it tells whether the table may have one that this user
     * cannot list. It is called outside a transaction, and leaves the table as it was. */
    bool (*probe_triggers)(struct sql_conn *conn, const char *name, const struct sql_table *table, bool *may_have,
                           struct err *err);
    bool numbers_parameters; /* Parameters are written $1, and not ?. */
    const char *same;        /* The equality operator under which NULL equals NULL. */
    const char *row_id;      /* The column of a row's address; NULL where UPDATE and DELETE take LIMIT. */
    const char *before_bytes, *after_bytes; /* Around text, to compare it exactly. NULL where that is the rule. */
    const char *before_json, *after_json;   /* Around JSON, to compare it. NULL where nothing is needed. */
    const char *insert_option;              /* Follows an INSERT's columns. */
    const char *no_table;                   /* Follows a select list without a table, so that WHERE may come next. */
    const struct sql_set_syntax *sets;      /* NULL where sets gain nothing, since a statement costs no round trip. */
};

extern const struct sql_change_dialect mysql_changes, postgresql_changes, sqlite_changes;

#endif
