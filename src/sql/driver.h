/* driver.h: what a database must provide. A connection, and all that is opened on it, is used by one thread at a time.
 * A driver classifies errors: ERR_DIRTY_ROW for a fault in the data, ERR_TRANSIENT for a deadlock, a lock time-out or
 * a lost connection, ERR_CONFIG for bad SQL or an unknown name, and ERR_FATAL for the rest. */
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

/* How to reach one database. */
struct sql_login {
    const struct sql_driver *driver;
    const struct host *host;
    struct jdbc_url url;
    const char *user, *password; /* Never NULL. */
    struct strings session;
    struct arena *arena;      /* For the planning thread. */
    const void *settings;     /* The driver's reading of the URL. */
    const struct zone *zone;  /* Of its sessions, once the planning thread has needed it. */
    atomic_bool told_of_lack; /* The log has said why its connections share no snapshot. */
};

/* The first member of each driver's connection. */
struct sql_conn {
    const struct sql_driver *driver;
    struct sql_login *login;
    enum sql_purpose purpose;
    struct watch *watch;
    int socket;          /* A duplicate of the library's, which stays valid when the library closes its own; or -1. */
    bool broken;         /* Not to be used again. */
    bool interrupted;    /* The server may still be running a statement. */
    bool used_temporary; /* A table, in this transaction. MySQL then warns of that at each rollback. */
    bool in_snapshot;    /* It has a transaction open that its cursors must leave so. */
    struct sql_conn *next;
};

/* A small result, as text. */
struct sql_rows {
    struct arena *arena; /* Set by the caller. */
    const char **names;
    const char **cells; /* Row by row; NULL for NULL. */
    size_t columns, rows;
    uint64_t affected;
};

struct sql_key {
    const char **columns;
    size_t column_count;
    bool primary, unique;
    bool nullable;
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

struct sql_scan {
    struct sql_select select;
    const struct sql_shape *shape;
    const struct sql_snapshot_table *table; /* Where the connection is `in_snapshot`; may be NULL. */
    bool fast;
    bool raw_text; /* Text comes as it is stored, not converted to UTF-8. */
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
    bool transactional;
    bool has_triggers;    /* Known to. */
    bool hides_conflicts; /* SQLite: a constraint has ON CONFLICT REPLACE or IGNORE. */
    bool bulk_loadable;
    bool unconstrained; /* Only its types and one key can refuse a row. */
};

enum sql_write_mode { SQL_INSERT, SQL_INSERT_IGNORE, SQL_REPLACE, SQL_UPDATE };

/* How an upsert compares the texts of a key that folds, before it updates the row that the key finds. */
enum sql_spelling { SQL_ANY_SPELLING, SQL_SAME_BUT_FOR_CASE, SQL_SAME_SPELLING };

/* A table, and how a job writes it. */
struct sql_target {
    const char *name; /* As the job wrote it. */
    const struct sql_table *table;
    struct schema schema; /* Of the batches. */
    const size_t *sent;   /* The fields that go to the server: all but the computed ones. */
    size_t sent_count;
    enum sql_write_mode mode;
    const struct sql_key *key; /* That rows are matched on; NULL if the written columns include none. */
    bool key_named;            /* By the job, so no other key may match. */
    bool one_key;              /* Nor may one in this job, which must not merge distinct rows. */
    enum sql_spelling spelling;
    bool fast;
    /* In place of an INSERT: a statement for one row, with the sent fields as its parameters. If it finds no row, the
     * row counts as skipped. */
    const char *statement;
};

/* The end of a swap. */
struct sql_refill {
    struct strings deletions; /* Statements that remove the old rows. */
    const char *from;         /* The table that has the new rows. */
};

/* A transaction that may yet commit rows. */
struct sql_transaction {
    const char *id;     /* Stays the same while it is open. */
    int64_t started_at; /* Microseconds since 1970, or SQL_START_HIDDEN. */
};
#define SQL_START_HIDDEN INT64_MIN

struct sql_activity {
    int64_t clock;      /* The server's, in microseconds since 1970. */
    int32_t offset;     /* Of the session's zone, in seconds east of UTC; */
    int32_t min_offset; /* and the least from three hours ago to an hour ahead. */
    struct sql_transaction *open;
    size_t open_count;
    const char *blind; /* Why open transactions cannot be seen at all, or NULL. */
};

/* Whose JDBC driver's reading of {...} a job's SQL gets. ODBC drivers read it themselves. */
enum sql_escapes { SQL_ESCAPES_NONE, SQL_ESCAPES_MYSQL, SQL_ESCAPES_POSTGRESQL };

struct sql_driver {
    const char *name;
    const char *schemes;    /* Words, as for url_word_index. */
    char quote;             /* Around a name. */
    const char *is_null;    /* Follows a column, and is true for NULL alone. */
    const char *as_spelled; /* The text in place of the "@", such that it equals only the very same text. */
    /* With `refill`, in the same way: a column as plain text, and whether such a text has more than ASCII. */
    const char *as_text, *is_not_ascii;
    /* Optional. Follows a column of dates or times, and is true for a value that is no point in time. */
    const char *is_timeless;
    enum sql_escapes escapes;
    const char *begin;
    /* The first savepoint of a transaction, and each one after it. NULL if `load` marks the bad rows itself. */
    const char *first_savepoint, *next_savepoint;
    size_t batch_bytes; /* As in `struct target`. */
    bool one_writer;    /* A file, which one transaction writes at a time and a script may create. */
    bool upserts_on_any_key;
    bool undoes_definitions; /* CREATE, DROP and the like belong to a transaction. */

    /* Sets `login->settings`, without connecting. */
    bool (*read_url)(struct sql_login *login, struct err *err);
    /* Optional, for `rowferry check`. */
    void (*inspect)(const struct sql_login *login, enum sql_purpose purpose);
    struct sql_conn *(*connect)(struct sql_login *login, enum sql_purpose purpose, struct err *err);
    /* Optional: restores, after the job's `session`, the settings that we depend on. */
    bool (*configure)(struct sql_conn *conn, struct err *err);
    void (*disconnect)(struct sql_conn *conn);

    /* `rows` may be NULL. */
    bool (*execute)(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err);
    /* Fails only if the statement is certain to be a syntax error. Runs nothing. */
    bool (*check_syntax)(struct sql_conn *conn, const char *sql, struct err *err);
    /* Appends a literal for a value read from `field`. False if the value would make a doubtful bound, or if it is
     * to be `exact` and the server might read it as a value nearby. */
    bool (*add_literal)(struct buf *out, struct value value, const struct field *field, bool exact);
    /* Optional: appends what to sort by so that the order agrees with `<`. */
    void (*add_sort_key)(struct buf *out, const char *column, const struct field *field);
    /* Optional: false for a replica that is stopped or far behind. */
    bool (*check_replica)(struct sql_conn *conn, struct err *err);

    /* These allocate in the login's arena, and read no rows. */
    bool (*describe_query)(struct sql_conn *conn, struct sql_select select, struct sql_shape *shape, struct err *err);
    bool (*describe_keys)(struct sql_conn *conn, const char *table, struct sql_keys *keys, struct err *err);
    bool (*describe_table)(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err);
    /* Optional: appends what tells the table from the others behind its URL, however a job or a session names it. */
    bool (*identify_table)(struct sql_conn *conn, const char *name, struct buf *out, struct err *err);
    /* Optional: whether the two connections reach the same tables, whatever addresses they were opened with. */
    bool (*same_database)(struct sql_conn *conn, struct sql_conn *other, bool *same, struct err *err);
    /* With it: adds the names of the tables that a query reads, also through views. Runs nothing. */
    bool (*list_read_tables)(struct sql_conn *conn, const char *query, struct sql_rows *names, struct err *err);
    /* Optional: the zone in which the session shows instants. It lives in the login's arena. */
    const struct zone *(*session_zone)(struct sql_conn *conn, struct err *err);
    /* Optional. */
    bool (*estimate_rows)(struct sql_conn *conn, const char *table, uint64_t *rows, struct err *err);
    /* Looks for the first row, for about `limit_ms` at most, and changes nothing. Running out of time is no error. */
    bool (*try_query)(struct sql_conn *conn, const char *sql, int limit_ms, struct err *err);
    /* Optional, and cheaper: the same for plain columns of a whole stored table, which need no guard or time limit. */
    bool (*try_table)(struct sql_conn *conn, const char *sql, struct err *err);

    const struct sql_snapshot_dialect *snapshots; /* Optional. */
    /* `scan` must outlive the cursor. */
    struct sql_cursor *(*scan)(struct sql_conn *conn, const struct sql_scan *scan, struct err *err);
    /* Rows are numbered from 1. */
    bool (*fetch)(struct sql_cursor *cursor, struct batch *batch, bool *end, struct err *err);
    /* Before the end, this may leave the connection broken. */
    void (*close_cursor)(struct sql_cursor *cursor);

    /* Optional: suits a target's field to the source that feeds it. */
    void (*adapt_field)(struct field *target, const struct field *source);
    /* Fails if the target cannot be written this way, as far as that shows without writing. */
    bool (*check_target)(struct sql_conn *conn, const struct sql_target *target, struct err *err);
    /* Outside a transaction. `target` must outlive the loader. */
    struct sql_loader *(*open_loader)(struct sql_conn *conn, const struct sql_target *target, struct err *err);
    /* Stores `count` rows from `first` on, after a savepoint if the table has transactions, and adds to `*skipped`.
     * ERR_DIRTY_ROW means that one of them may be at fault; for a single row, that it is. */
    bool (*load)(struct sql_loader *loader, struct batch *batch, size_t first, size_t count, size_t *skipped,
                 struct err *err);
    /* Optional, for a driver that stores row by row: the row that the last `load` refused. Those before it stay. */
    size_t (*refused_row)(const struct sql_loader *loader);
    void (*close_loader)(struct sql_loader *loader);
    const struct sql_change_dialect *changes; /* Optional. */

    /* Reads the clock, and then the open transactions if they are wanted. */
    bool (*observe)(struct sql_conn *conn, bool transactions, struct sql_activity *activity, struct arena *arena,
                    struct err *err);
    /* The rest is optional, and needed for saved progress and for `swap`.
     * Takes a lock that lasts as long as the connection, or fails with ERR_HELD after `wait_ms`. */
    bool (*lock)(struct sql_conn *conn, const char *name, int wait_ms, struct err *err);
    /* Whether some connection has that lock. One that asks in the same instant may count as such. */
    bool (*is_locked)(struct sql_conn *conn, const char *name, bool *locked, struct err *err);
    /* Optional: whether a pooler stands before the server, so that a lock could outlive the connection. */
    bool (*is_pooled)(struct sql_conn *conn, bool *pooled, struct err *err);
    /* Gives one row: the qualified name that rowferry_state has or would have, and whether it exists. */
    const char *find_state_table;
    const char *state_columns; /* What follows the name in its CREATE TABLE. */
    const char *for_update;    /* Makes a SELECT wait for a transaction that has changed its row. */
    /* Optional: the mode of a LOCK TABLE that keeps writers out for a transaction. Otherwise `for_update` does so, */
    const char *lock_mode;
    const char *lock_gaps; /* after this optional statement, which comes before `begin`. */

    /* Makes an empty table with the same columns, checks and unique keys. */
    bool (*create_like)(struct sql_conn *conn, const char *name, const struct sql_target *like, struct err *err);
    /* Sets `*referrer` to a table with a foreign key to this one, or to NULL. Allocates in the login's arena. */
    bool (*find_referrer)(struct sql_conn *conn, const char *table, const char **referrer, struct err *err);
    /* Within a transaction, replaces the table's rows. */
    bool (*refill)(struct sql_conn *conn, const struct sql_target *target, const struct sql_refill *refill,
                   struct err *err);
    /* Optional, where all sessions share one table of locks: how many a transaction may take without harm. */
    bool (*count_spare_locks)(struct sql_conn *conn, size_t *locks, struct err *err);

    const struct sql_ddl *ddl; /* Optional: lists, tells and makes tables. */
};

/* The SQLSTATE, whatever the driver, of a row that has the value of another row in a unique key. */
#define SQL_UNIQUE_VIOLATION "23505"

#define SQL_SAVEPOINT "SAVEPOINT rowferry"
#define SQL_UNDO "ROLLBACK TO " SQL_SAVEPOINT

/* The driver for a URL's scheme; ERR_CONFIG if this build has none. */
const struct sql_driver *sql_driver_for(const char *url, struct err *err);

/* Each exists only in a build with its library. */
extern const struct sql_driver mysql_driver, postgresql_driver, sqlite_driver, odbc_driver;

#endif
