/* odbc.h: the driver for any database that has an ODBC driver, over unixODBC. In this folder, "the driver" is that
 * ODBC driver, and "the system" is the database product behind it.
 *
 * driver.c fills in `struct sql_driver` with the members that this header declares:
 *   library.h                            unixODBC's functions, and UTF-16
 *   address.h, freetds.h, sockets.h      the connection string, and finding the driver's socket
 *   connect.c                            connecting, and interrupting a call
 *   diagnose.c, statement.c, execute.c   errors, statement handles, and plain statements and transactions
 *   types.c, catalog.c                   a result's columns, and a table's columns and keys
 *   cursor.c, cells.c                    reading
 *   loader.c, parameters.h               writing
 *   dialects.c, mysql.c, postgresql.c, sqlite.c
 *                                        a `struct odbc_dialect` for each system that we know
 *
 * A connection is used by one thread at a time. An interruption comes from another, and uses only the last group of
 * members in `struct odbc_conn`. */
#ifndef SQL_DRIVERS_ODBC_ODBC_H
#define SQL_DRIVERS_ODBC_ODBC_H

#include <pthread.h>
#include <stdatomic.h>

#include "sql/conn.h"
#include "sql/drivers/odbc/library.h"

/* A column of a result, as its driver describes it. */
struct odbc_column {
    SQLSMALLINT type, digits;
    SQLULEN size;
    bool is_unsigned;
};

enum odbc_system { ODBC_STANDARD, ODBC_POSTGRESQL, ODBC_SQLITE, ODBC_ORACLE, ODBC_SQL_SERVER };

/* Where a system or its driver departs from the standard. Every member but the first is optional. */
struct odbc_dialect {
    enum odbc_system system;
    const char *name_part; /* Part of the system's name, by which it is recognized. */

    const char *attributes;      /* Defaults for the connection string. */
    const char *read_attributes; /* More of them, for a connection that reads. */
    const char *read_setup;      /* Runs before the job's `session`, on a connection that reads. */
    const char *setup;           /* Runs after the job's `session`. */

    const char *begin;            /* Starts a transaction, in place of turning autocommit off. */
    const char *after_begin;      /* Runs at the start of a transaction that writes. */
    const char *savepoint, *undo; /* Set a savepoint and return to it. NULL means the standard's statement. */
    const char *release;          /* Releases the last savepoint, where they would pile up. */
    const char *declare;          /* Starts a cursor named rowferry, where the driver would hold a whole result. */
    const char *clock;            /* A query for the session's time and UTC, as text. */
    const char *own_schema;       /* A query for the schema of an unqualified name. */

    /* The system's own error numbers, with spaces between them, where the SQLSTATE says too little. */
    const char *dirty_errors;     /* ERR_DIRTY_ROW. */
    const char *transient_errors; /* ERR_TRANSIENT. */
    const char *lost_errors;      /* ERR_TRANSIENT, and the connection is broken. */
    const char *config_errors;    /* ERR_CONFIG. */

    bool all_as_text;     /* Numbers and times travel as text too. */
    bool reads_in_blocks; /* SQLGetData works anywhere in a block. Not every driver that claims so does. */
    bool no_arrays;       /* Arrays of parameters must not be used. */
    bool counts_arrays;   /* The row counts of an array of parameters add up. */

    /* Corrects a field that was read by the standard's rules. ERR_CONFIG if its values cannot travel exactly. */
    bool (*correct_type)(struct field *field, struct err *err);
    /* Appends a query that gives each column's declared type, whether it is computed, and whether it is required. */
    void (*add_columns_query)(struct buf *out, const char *table);
    /* Appends a query that gives a row if the table keeps what a rollback should undo. */
    void (*add_no_rollback_query)(struct buf *out, const char *table);
    /* Appends what goes before and after a query so that the driver cannot damage its values. */
    void (*wrap)(struct buf *before, struct buf *after, const struct schema *schema);
    /* Tells how the system will silently adjust a value, in words that complete "12 values were ...", or NULL. */
    const char *(*adjustment)(const struct field *field, const struct value *value);
};

struct odbc_conn {
    struct sql_conn base;
    const struct odbc_dialect *dialect;
    SQLHENV environment;
    SQLHDBC handle;
    bool connected;
    bool wide; /* Text is UTF-16. Otherwise it is UTF-8. */
    bool in_transaction, has_savepoint;
    uint64_t transactions_ended; /* Some drivers forget prepared statements when a transaction ends. */

    /* An interruption shuts down this duplicate of the driver's socket. Where it is -1, it cancels `running`. */
    atomic_int socket;
    pthread_mutex_t cancel_lock; /* Guards `running`. */
    SQLHSTMT running;
    pthread_t canceller;
    bool has_canceller;
};

static inline struct odbc_conn *odbc_conn_of(struct sql_conn *conn)
{
    return (struct odbc_conn *)conn;
}

/* Unless a field is FIELD_LOOSE, its `native` holds its system and the ODBC type that it is sent as. */
static inline SQLSMALLINT odbc_field_type(const struct field *field)
{
    return (SQLSMALLINT)(field->native & UINT16_MAX);
}

static inline enum odbc_system odbc_field_system(const struct field *field)
{
    return field->flags & FIELD_LOOSE ? ODBC_SQLITE : (enum odbc_system)(field->native >> 16);
}

static inline void odbc_field_set_native(struct field *field, enum odbc_system system, SQLSMALLINT type)
{
    field->native = (uint32_t)system << 16 | (uint16_t)type;
}

/* The `detail` of a shape. */
struct odbc_shape {
    struct odbc_column *columns;
    const char *before, *after; /* From the dialect's `wrap`. */
};

/* A copy of odbc_driver, for systems that quote names with a backquote. */
extern const struct sql_driver odbc_backquote_driver;

/* dialects.c, mysql.c, postgresql.c and sqlite.c */
const struct odbc_dialect *odbc_dialect_for(const char *name);
extern const struct odbc_dialect odbc_mysql, odbc_mariadb, odbc_postgresql, odbc_sqlite;
/* Reads a value of a query that odbc_sqlite wrapped. False when memory runs out. */
MUST_USE bool odbc_sqlite_read(struct batch *batch, size_t column, size_t row, struct bytes text);

/* connect.c */
bool odbc_read_url(struct sql_login *login, struct err *err);
void odbc_inspect(const struct sql_login *login, enum sql_purpose purpose);
struct sql_conn *odbc_connect(struct sql_login *login, enum sql_purpose purpose, struct err *err);
bool odbc_configure(struct sql_conn *conn, struct err *err);
void odbc_disconnect(struct sql_conn *conn);
/* Gives a numeric item of SQLGetInfo, or 0 if the driver does not say. */
SQLUSMALLINT odbc_info(const struct odbc_conn *conn, SQLUSMALLINT item);

/* diagnose.c. These take what a call returned. A warning of a damaged value is an error. */
bool odbc_check(struct odbc_conn *conn, SQLHSTMT statement, SQLRETURN status, struct err *err);
bool odbc_check_connection(struct odbc_conn *conn, SQLRETURN status, struct err *err);

/* statement.c */
SQLHSTMT odbc_statement_new(struct odbc_conn *conn, struct err *err);
void odbc_statement_free(struct odbc_conn *conn, SQLHSTMT statement); /* Accepts NULL. */
/* As sql_enter and sql_leave, with the statement that an interruption cancels. */
MUST_USE bool odbc_enter(struct odbc_conn *conn, SQLHSTMT statement, const char *activity, struct err *err);
bool odbc_leave(struct odbc_conn *conn, bool ok, struct err *err);
MUST_USE bool odbc_prepare(struct odbc_conn *conn, SQLHSTMT statement, const char *sql, struct err *err);
MUST_USE bool odbc_start(struct odbc_conn *conn, SQLHSTMT statement, const char *sql, struct err *err);
/* Passes over the remaining results, which may hold errors. `*affected` is -1 if the driver does not count. */
MUST_USE bool odbc_finish(struct odbc_conn *conn, SQLHSTMT statement, int64_t *affected, struct err *err);
/* Replaces `out` with a whole value of the current row, as SQL_C_CHAR, SQL_C_WCHAR or SQL_C_BINARY. */
MUST_USE bool odbc_get(struct odbc_conn *conn, SQLHSTMT statement, size_t column, SQLSMALLINT c_type, struct buf *out,
                       bool *is_null, struct err *err);
/* Reads the current result to its end. `rows` may be NULL. */
MUST_USE bool odbc_collect(struct odbc_conn *conn, SQLHSTMT statement, struct sql_rows *rows, struct err *err);
MUST_USE bool odbc_describe_column(struct odbc_conn *conn, SQLHSTMT statement, size_t index, struct buf *name,
                                   struct odbc_column *column, struct err *err);

/* execute.c */
MUST_USE bool odbc_begin(struct odbc_conn *conn, struct err *err);
MUST_USE bool odbc_end(struct odbc_conn *conn, bool commit, struct err *err);
bool odbc_execute(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err);
/* odbc_execute gives these the dialect's meaning. */
#define ODBC_FIRST_SAVEPOINT "/* start */"
#define ODBC_NEXT_SAVEPOINT SQL_SAVEPOINT

/* types.c */
MUST_USE bool odbc_describe(struct odbc_conn *conn, const char *sql, struct sql_shape *shape, struct arena *arena,
                            struct err *err);
bool odbc_describe_query(struct sql_conn *conn, struct sql_select select, struct sql_shape *shape, struct err *err);
void odbc_adapt_field(struct field *target, const struct field *source);

/* catalog.c */
bool odbc_describe_keys(struct sql_conn *conn, const char *table, struct sql_keys *keys, struct err *err);
bool odbc_describe_table(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err);

/* cursor.c */
struct sql_cursor *odbc_scan(struct sql_conn *conn, const struct sql_scan *scan, struct err *err);
bool odbc_fetch(struct sql_cursor *any, struct batch *batch, bool *end, struct err *err);
void odbc_close_cursor(struct sql_cursor *any);
bool odbc_try_query(struct sql_conn *conn, const char *sql, int limit_ms, struct err *err);

/* cells.c */
/* The C type that a field's values are read as. */
SQLSMALLINT odbc_read_as(const struct odbc_conn *conn, const struct field *field);
/* 0 unless every value of the C type has one size. */
size_t odbc_fixed_size(SQLSMALLINT c_type);
/* Sets a value from what the driver gave, or rejects the row. False when memory runs out. */
MUST_USE bool odbc_read_cell(struct batch *batch, size_t column, size_t row, SQLSMALLINT c_type, struct bytes data);
/* Appends the text of a number or a time. */
void odbc_format(struct buf *out, const struct field *field, const struct value *value);

/* loader.c */
bool odbc_check_target(struct sql_conn *conn, const struct sql_target *target, struct err *err);
struct sql_loader *odbc_open_loader(struct sql_conn *conn, const struct sql_target *target, struct err *err);
bool odbc_load(struct sql_loader *any, struct batch *batch, size_t first, size_t count, size_t *skipped,
               struct err *err);
void odbc_close_loader(struct sql_loader *any);

#endif
