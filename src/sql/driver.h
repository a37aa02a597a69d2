/* driver.h: what a database must provide so that Rowferry can read and write it.
 *
 * src/sql/ holds all that the databases share. read/, write/, apply/, ddl/ and state/ do the work, and reach a database
 * only through a `struct sql_driver`. The files beside this one serve both them and the drivers:
 *   conn.h, pool.h, url.h, detached_call.h   connections
 *   text.h, tokens.h, clause.h, escapes.h    writing SQL, and reading the SQL of a job
 *   upsert.h                                 the pieces of an upsert
 *   wire_text.h, stored_text.h, affinity.h   values
 *   snapshot_dialect.h, change_dialect.h     optional parts of a driver, as is ddl/definition.h
 *
 * To add a driver, give it a folder in drivers/, fill in the required members of `struct sql_driver`, and list it at
 * the end of this file and in driver.c. The ODBC driver has little more than those members, and SQLite's is the
 * shortest that has the optional features. plugins/database/define.h makes a reader and a writer plugin of a driver.
 *
 * A connection, and all that is opened on it, is used by one thread at a time. Put sql_enter and sql_leave around each
 * call that can block, so that a job can be stopped. The kind of an error decides what happens next:
 *   ERR_DIRTY_ROW  a fault in the data, so the row is rejected
 *   ERR_TRANSIENT  a deadlock, a lock time-out or a lost connection, so the work may be tried again
 *   ERR_CONFIG     bad SQL or an unknown name
 *   ERR_FATAL      the rest */
#ifndef SQL_DRIVER_H
#define SQL_DRIVER_H

#include <stdatomic.h>

#include "base/buf.h"
#include "rowferry/plugin.h"
#include "sql/url.h"

struct sql_driver;
struct sql_change_dialect;
struct sql_ddl;
struct sql_cursor;
struct sql_loader;
struct sql_snapshot_dialect;
struct sql_snapshot_table;

enum sql_purpose {
    SQL_READ,
    SQL_WRITE,
    SQL_SCRIPT, /* The job's own statements, in a session as the job set it up. */
};

/* How to reach one database. The pool owns it, and all the connections to that database share it. */
struct sql_login {
    const struct sql_driver *driver;
    const struct host *host;
    struct jdbc_url url;
    const char *user, *password; /* Never NULL. */
    struct strings session;      /* The job's statements for each new connection. */
    struct arena *arena;         /* Only the planning thread may allocate in it. */
    const void *settings;        /* The driver's own, from `read_url`. */
    const struct zone *zone;     /* The zone of its sessions; NULL until the planning thread has needed it. */
    atomic_bool told_of_lack;    /* The log has said why its connections share no snapshot. */
};

/* The first member of each driver's connection. */
struct sql_conn {
    const struct sql_driver *driver;
    struct sql_login *login;
    enum sql_purpose purpose;
    struct watch *watch; /* Interrupts a call that stalls, or whose job stops. */
    int socket;          /* A duplicate of the library's, which stays valid when the library closes its own; or -1. */
    watch_interrupt_fn *interrupt;
    int64_t stall_limit_ms;
    bool broken;           /* The connection must not be used again. */
    bool interrupted;      /* The server may still be running a statement. */
    bool used_temporary;   /* This transaction has used a temporary table, so MySQL warns at each rollback. */
    bool in_snapshot;      /* It has a snapshot's transaction open, which its cursors must not end. */
    struct sql_conn *next; /* In a list of idle connections. */
};

/* A small result, as text. */
struct sql_rows {
    struct arena *arena; /* Set by the caller. */
    const char **names;
    const char **cells; /* Row by row; NULL for NULL. */
    size_t columns, rows;
    uint64_t affected;
};

/* An index. */
struct sql_key {
    const char **columns;
    size_t column_count;
    bool primary, unique;
    bool nullable;      /* One of its columns may be NULL. */
    bool own_collation; /* Values that it tells apart may be equal in a query. */
    bool folds;         /* It may take different texts for equal, such as "ab" and "AB". */
    bool deferrable;    /* It is unique, but `unique` is not set, since no upsert can match on it. */
};

/* A table's whole-column indexes, the primary key first. */
struct sql_keys {
    struct sql_key *items;
    size_t count;
};

/* "SELECT <columns> <rest>", or `rest` alone where the job gave a whole query. */
struct sql_select {
    const char *columns;
    const char *rest;
};

/* What a query gives. It holds for every query with the same columns. */
struct sql_shape {
    struct schema schema;
    const void *detail; /* The driver's own. */
};

/* A query whose rows are to be read. */
struct sql_scan {
    struct sql_select select;
    const struct sql_shape *shape;
    const struct sql_snapshot_table *table; /* What it reads, if the connection is `in_snapshot`; may be NULL. */
    bool fast;                              /* `fastPath`: the bulk protocol may be used. */
    bool raw_text;                          /* Text comes as it is stored, not converted to UTF-8. */
};

struct sql_column {
    struct field field;
    bool not_null;         /* As declared, whatever a trigger may fill in. */
    bool required;         /* An insert that leaves it out fails. */
    bool invisible;        /* Not part of "*". */
    bool automatic;        /* A sequence fills it. */
    bool fixed;            /* No update may give it a value: GENERATED ALWAYS AS IDENTITY. */
    const char *collation; /* NULL where it compares bytes, or holds no text. */
};

struct sql_table {
    struct sql_column *columns;
    size_t column_count;
    struct sql_keys keys;
    bool transactional;   /* A rollback undoes its rows. */
    bool has_triggers;    /* It is known to have triggers. The user may not be shown them all. */
    bool hides_conflicts; /* SQLite: a constraint has ON CONFLICT REPLACE or IGNORE. */
    bool bulk_loadable;   /* The bulk protocol can write it. */
    bool unconstrained;   /* Only its types and one key can refuse a row. */
};

enum sql_write_mode { SQL_INSERT, SQL_INSERT_IGNORE, SQL_REPLACE, SQL_UPDATE };

/* A key that `folds` may find a row whose text differs. This says how alike the two must be for an update. */
enum sql_spelling { SQL_ANY_SPELLING, SQL_SAME_BUT_FOR_CASE, SQL_SAME_SPELLING };

/* A table, and how a job writes it. */
struct sql_target {
    const char *name; /* As the job wrote it. */
    const struct sql_table *table;
    struct schema schema; /* The schema of the batches that are loaded. */
    const size_t *sent;   /* The fields that go to the server: all but the computed ones. */
    size_t sent_count;
    enum sql_write_mode mode;
    const struct sql_key *key; /* The key that rows are matched on; NULL if none is written whole. */
    bool key_named;            /* The job named that key, so no other key may match. */
    bool one_key;              /* The job must not merge distinct rows, so no other key may match. */
    enum sql_spelling spelling;
    bool fast; /* `fastPath`: the bulk protocol may be used. */
    /* In place of an INSERT: a statement for one row, with the sent fields as its parameters. If it finds no row, the
     * row counts as skipped. */
    const char *statement;
};

/* The last step of a swap, in which a staging table's rows replace the target's. */
struct sql_refill {
    struct strings deletions; /* Statements that remove the old rows. */
    const char *from;         /* The table that has the new rows. */
};

/* The foreign keys of a table, of all the tables in its schema, or those and the keys that refer to such a table. */
enum sql_foreign_scope { FOREIGN_OF_TABLE, FOREIGN_OF_SCHEMA, FOREIGN_AROUND_SCHEMA };

/* The cells of a row of `list_foreign_keys`. Tables are named as SQL needs it, and columns without quotes. */
enum sql_foreign_cell {
    FOREIGN_POSITION, /* Of the column in its key, from 1. */
    FOREIGN_CHILD,
    FOREIGN_CHILD_TOP, /* NULL, or the topmost table that the child is a partition of, or inherits from. */
    FOREIGN_COLUMN,
    FOREIGN_PARENT,
    FOREIGN_PARENT_TOP,
    FOREIGN_PARENT_COLUMN,
    FOREIGN_ENFORCED, /* 1 if this session checks foreign keys. */
};

/* A transaction that may yet commit rows. */
struct sql_transaction {
    const char *id;     /* Stays the same while it is open. */
    int64_t started_at; /* Microseconds since 1970, or SQL_START_HIDDEN. */
};
#define SQL_START_HIDDEN INT64_MIN

/* What `observe` gives. */
struct sql_activity {
    int64_t clock;      /* The server's, in microseconds since 1970. */
    int32_t offset;     /* The offset of the session's zone, in seconds east of UTC. */
    int32_t min_offset; /* That zone's least offset from three hours ago to an hour ahead. */
    struct sql_transaction *open;
    size_t open_count;
    const char *blind; /* Why open transactions cannot be seen at all, or NULL. */
};

/* Which JDBC driver to follow in translating the {...} escapes of a job's SQL. ODBC drivers do that themselves. */
enum sql_escapes { SQL_ESCAPES_NONE, SQL_ESCAPES_MYSQL, SQL_ESCAPES_POSTGRESQL };

/* Each group of members says whether it is required. An optional member is left zero where the database lacks it. */
/* A query of the catalogue. " IN (<the schemas' names>) " goes between its two parts. */
struct sql_catalogue_query {
    const char *before_schemas, *after_schemas;
};

struct sql_driver {
    /* ---- The dialect. Required. ---- */

    const char *name;    /* For messages, such as "MySQL". */
    const char *schemes; /* What may follow "jdbc:" in its URLs, with spaces between the words. */
    char quote;          /* Stands around a name. */
    const char *is_null; /* Follows a column, and is true for NULL alone. */
    const char *begin;   /* Starts a transaction that will write. */
    /* Appends a literal for a value that was read from `field`. False if a comparison with that literal would not be
     * reliable, or if it must be `exact` and the server might read it as a value nearby. */
    bool (*add_literal)(struct buf *out, struct value value, const struct field *field, bool exact);

    /* ---- The dialect. Optional. ---- */

    enum sql_escapes escapes;
    bool one_writer; /* The database is a file, which one transaction writes at a time and a script may create. */
    bool upserts_on_any_key; /* An upsert cannot name its key, and matches on any unique one, as MySQL's does. */
    bool undoes_definitions; /* CREATE, DROP and the like belong to a transaction. */
    /* A pattern for the text at "@", such that it equals only the very same text. It is needed with `refill`, and by a
     * driver whose keys may have `folds` set. */
    const char *as_spelled;
    /* Follows a column of dates or times, and is true for a value that is no point in time, such as a zero date. */
    const char *is_timeless;
    /* Appends what to sort a column by, where ORDER BY on the column itself would not agree with `<`. */
    void (*add_sort_key)(struct buf *out, const char *column, const struct field *field);

    /* ---- Connections. Required. ---- */

    /* Checks the URL's parameters and sets `login->settings`, without connecting. */
    bool (*read_url)(struct sql_login *login, struct err *err);
    /* Returns the driver's own struct, which starts with a `struct sql_conn` that sql_conn_init has filled in. */
    struct sql_conn *(*connect)(struct sql_login *login, enum sql_purpose purpose, struct err *err);
    /* Rolls back what is open, calls sql_conn_release, and frees the connection. */
    void (*disconnect)(struct sql_conn *conn);
    /* Runs a statement. Unless `rows` is NULL, it puts the result there with sql_rows_start and sql_rows_put. */
    bool (*execute)(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err);

    /* ---- Connections. Optional. ---- */

    /* For `rowferry check`: warns of what this machine lacks, without connecting. */
    void (*inspect)(const struct sql_login *login, enum sql_purpose purpose);
    /* Runs after the job's `session` statements, and restores the settings that the driver depends on. */
    bool (*configure)(struct sql_conn *conn, struct err *err);
    /* A new connection reads the definitions of all tables, and an idle one keeps nothing of its login. So the readers
     * of one table each pass theirs on. */
    bool passes_connections_on;
    /* For `checkSlave`: fails on a replica that is stopped or far behind. */
    bool (*check_replica)(struct sql_conn *conn, struct err *err);

    /* ---- Planning. Required. These allocate in the login's arena, and change nothing on the server. ---- */

    /* Gives the columns of a query's result, without reading a row. */
    bool (*describe_query)(struct sql_conn *conn, struct sql_select select, struct sql_shape *shape, struct err *err);
    /* Gives a table's indexes. A name that is no table, such as a join, may fail with ERR_CONFIG. */
    bool (*describe_keys)(struct sql_conn *conn, const char *table, struct sql_keys *keys, struct err *err);
    /* Gives a table's columns, keys and traits, as a writer needs them. */
    bool (*describe_table)(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err);
    /* Fails only if the statement is certain to be a syntax error, and runs nothing. It may always succeed. */
    bool (*check_syntax)(struct sql_conn *conn, const char *sql, struct err *err);
    /* Looks for a query's first row, for about `limit_ms` at most. Running out of time is no error. */
    bool (*try_query)(struct sql_conn *conn, const char *sql, int limit_ms, struct err *err);
    /* Fails if the target cannot be written this way, as far as that shows without writing. */
    bool (*check_target)(struct sql_conn *conn, const struct sql_target *target, struct err *err);

    /* ---- Planning. Optional. ---- */

    /* A cheaper `try_query` for the plain columns of a whole stored table, which need no guard and no time limit. */
    bool (*try_table)(struct sql_conn *conn, const char *sql, struct err *err);
    /* Optional, for all tables at once. The first gives schema, table, rows and bytes. The second gives schema, table,
     * index and column for each part of a unique key, in order and with a table's primary key first. The column is NULL
     * where it may hold NULL, or is not indexed whole. */
    struct sql_catalogue_query list_sizes, list_keys;
    /* Gives a table's size from the server's statistics, without counting. */
    bool (*estimate_rows)(struct sql_conn *conn, const char *table, uint64_t *rows, struct err *err);
    /* Gives the zone in which the session shows instants. It lives in the login's arena. */
    const struct zone *(*session_zone)(struct sql_conn *conn, struct err *err);
    /* Appends what tells the table from the others behind its URL, however a job or a session names it. */
    bool (*identify_table)(struct sql_conn *conn, const char *name, struct buf *out, struct err *err);
    /* Tells whether two connections reach the same tables, whatever addresses they were opened with. */
    bool (*same_database)(struct sql_conn *conn, struct sql_conn *other, bool *same, struct err *err);
    /* Goes with `same_database`: adds the names of the tables that a query reads, also through views. Runs nothing. */
    bool (*list_read_tables)(struct sql_conn *conn, const char *query, struct sql_rows *names, struct err *err);
    /* Adapts a target's field to the source field that feeds it. */
    void (*adapt_field)(struct field *target, const struct field *source);

    /* ---- Reading. Required. ---- */

    /* Starts a query whose rows stream. `scan` must outlive the cursor. */
    struct sql_cursor *(*scan)(struct sql_conn *conn, const struct sql_scan *scan, struct err *err);
    /* Adds rows until the batch is full, and sets `*end` at the end of the result. Rows are numbered from 1. */
    bool (*fetch)(struct sql_cursor *cursor, struct batch *batch, bool *end, struct err *err);
    /* Frees the cursor. Before the end of the result, this may leave the connection `broken`. */
    void (*close_cursor)(struct sql_cursor *cursor);
    /* For incremental jobs: reads the server's clock, and then its open transactions if they are wanted. A driver that
     * cannot see those sets `activity->blind`. */
    bool (*observe)(struct sql_conn *conn, bool transactions, struct sql_activity *activity, struct arena *arena,
                    struct err *err);

    /* ---- Writing. Required. ---- */

    /* Prepares to store rows. It is called outside a transaction. `target` must outlive the loader. */
    struct sql_loader *(*open_loader)(struct sql_conn *conn, const struct sql_target *target, struct err *err);
    /* Stores `count` rows from `first` on, after a savepoint if the table has transactions, and adds to `*skipped`.
     * ERR_DIRTY_ROW means that one of them may be at fault; for a single row, that it is. */
    bool (*load)(struct sql_loader *loader, struct batch *batch, size_t first, size_t count, size_t *skipped,
                 struct err *err);
    void (*close_loader)(struct sql_loader *loader);

    /* ---- Writing. Optional. ---- */

    /* The statements for a transaction's first savepoint, and for each later one. SQL_UNDO returns to the last of them
     * after a bad row. They are NULL if a failed `load` leaves nothing to undo. */
    const char *first_savepoint, *next_savepoint;
    /* For a driver that stores row by row: the row that the last `load` refused. Those before it stay stored. */
    size_t (*refused_row)(const struct sql_loader *loader);
    size_t batch_bytes; /* Asks for larger batches, as in `struct target`. */

    /* ---- Run locks and saved progress. Optional, but `lock` needs all the others except `is_pooled`. ---- */

    /* Takes a named lock that lasts as long as the connection, or fails with ERR_HELD after `wait_ms`. */
    bool (*lock)(struct sql_conn *conn, const char *name, int wait_ms, struct err *err);
    /* Tells whether some connection has that lock. One that asks in the same instant may count as such. */
    bool (*is_locked)(struct sql_conn *conn, const char *name, bool *locked, struct err *err);
    /* Tells whether a pooler stands before the server, so that a lock could outlive the connection. */
    bool (*is_pooled)(struct sql_conn *conn, bool *pooled, struct err *err);
    /* A query for one row: the qualified name that rowferry_state has or would have, and whether it exists. */
    const char *find_state_table;
    const char *state_columns; /* What follows that name in its CREATE TABLE. */
    const char *for_update;    /* Ends a SELECT that must wait for a transaction that has written its row. May be "". */

    /* ---- `swap`. Optional, but with `refill` these are needed, and so are the group above and `as_spelled`. ---- */

    /* Within a transaction, replaces the table's rows by those of a staging table. */
    bool (*refill)(struct sql_conn *conn, const struct sql_target *target, const struct sql_refill *refill,
                   struct err *err);
    /* Makes an empty table with the same columns, checks and unique keys, and no foreign keys. */
    bool (*create_like)(struct sql_conn *conn, const char *name, const struct sql_target *like, struct err *err);
    const char *as_text;      /* A pattern for the column at "@" as plain text. */
    const char *is_not_ascii; /* A pattern for the condition that the text at "@" has more than ASCII. */

    /* ---- Foreign keys. Optional, but `refill` needs them, and they need `create_like`, `identify_table` and
     * `changes`. ---- */

    /* Gives a row for each column of each foreign key, as `enum sql_foreign_cell` has it, key after key. It may give
     * more keys than the scope asks for. */
    bool (*list_foreign_keys)(struct sql_conn *conn, const char *table, enum sql_foreign_scope scope,
                              struct sql_rows *rows, struct err *err);
    /* Within a transaction, runs inserts or deletes on different tables, which keep the foreign keys only all together.
     * The caller has made sure that they do, since the server may not check. */
    bool (*run_together)(struct sql_conn *conn, struct strings statements, struct err *err);
    bool deletes_by_copy; /* A DELETE's subquery may read the same table only through a derived one. */

    /* ---- `swap`. Optional, even with `refill`. ---- */

    /* The mode of a LOCK TABLE that keeps writers out for a transaction. Without it, `for_update` has to do that. */
    const char *lock_mode;
    const char *lock_gaps; /* A statement before `begin`, which makes `for_update` keep out new rows too. */
    /* Where all sessions share one table of locks: gives how many a transaction may take without harm. */
    bool (*count_spare_locks)(struct sql_conn *conn, size_t *locks, struct err *err);

    /* ---- Optional features with a header of their own. ---- */

    const struct sql_snapshot_dialect *snapshots; /* Lets several connections read one instant. */
    const struct sql_change_dialect *changes;     /* Lets a writer apply inserts, updates and deletes. */
    const struct sql_ddl *ddl;                    /* Lists, defines and creates tables. */
};

/* The SQLSTATE, whatever the driver, of a row that has the value of another row in a unique key. */
#define SQL_UNIQUE_VIOLATION "23505"
/* And that of a row whose parent is missing. */
#define SQL_FOREIGN_KEY_VIOLATION "23503"

#define SQL_SAVEPOINT "SAVEPOINT rowferry"
#define SQL_UNDO "ROLLBACK TO " SQL_SAVEPOINT

/* The driver for a URL's scheme; ERR_CONFIG if this build has none. */
const struct sql_driver *sql_driver_for(const char *url, struct err *err);

/* Each exists only in a build with its library. */
extern const struct sql_driver mysql_driver, postgresql_driver, sqlite_driver, odbc_driver;

#endif
