/* my.h: the driver for MySQL, MariaDB and the servers that speak their protocol, over MariaDB Connector/C.
 *
 * driver.c fills in `struct sql_driver` with the members that this header declares. The files of this folder are the
 * base, which the subfolders call:
 *   settings.c, defaults_file.c, connect.c   the URL, logging in, and the session's settings
 *   statement.c                              plain statements, and the kinds of the server's errors
 *   catalog.c, column_type.c, labels.h       tables, keys and column types
 *   session_zone.c, charsets.h               the session's time zone, and text that is not stored as UTF-8
 *   same_table.c, other_sessions.c           whether source and target are one; open transactions and run locks
 *   changes.c, triggers.h                    the dialect for applying changes
 *   together.h                               snapshots and locks on several connections at once
 * No subfolder calls another:
 *   read/    shape.h describes a query, and cursor.c streams it. snapshot.c opens one snapshot on several connections,
 *            and fingerprint.h checks that a table was not replaced meanwhile.
 *   write/   loader.h stores rows by LOAD DATA or INSERT, and reload.c does the last step of a swap.
 *   binlog/  follows the binary log; start at follow/binlog.c.
 *   ddl/     definition.c reads a table's definition, and create.c makes a table from one, with the types of
 *            types.c. application.c has what `migrate` needs beyond tables.
 *
 * A connection is used by one thread at a time. The only state that connections share is the cache in charsets.c. */
#ifndef SQL_DRIVERS_MYSQL_MY_H
#define SQL_DRIVERS_MYSQL_MY_H

#include <mysql.h>

#include "sql/conn.h"
#include "sql/ddl/design.h"

/* In the order of the URL's sslMode. */
enum my_tls { MY_TLS_DISABLED, MY_TLS_PREFERRED, MY_TLS_REQUIRED, MY_TLS_VERIFY_CA, MY_TLS_VERIFY_IDENTITY };

/* What the URL asks for. It lives in the login's arena, and is read-only after my_read_url. */
struct my_settings {
    enum my_tls tls;
    const char *tls_ca, *tls_cert, *tls_key, *tls_versions;
    const char *unix_socket, *session_variables, *collation;
    const struct zone *stated_zone; /* What the URL says that the session's zone is. */
    bool force_zone, compress, multi_queries, local_infile;
    int64_t connect_timeout_ms, socket_timeout_ms;
    enum zero_dates zero_dates;
};

struct my_conn {
    struct sql_conn base;
    MYSQL *mysql;
    const struct my_settings *settings;
    const struct url_host *host;
    bool mariadb, encrypted;
    bool holds_table; /* It has kept the metadata lock of its snapshot's only table, so no further check is needed. */

    /* These are set only on a connection that writes. */
    bool local_infile;      /* LOAD DATA LOCAL may be used. */
    bool told_of_inserts;   /* The log has said that it may not. */
    uint64_t max_packet;    /* The server's max_allowed_packet. */
    unsigned date_flags;    /* The FIELD_* flags of the zero and invalid dates that sql_mode allows. */
    enum rounding rounding; /* How the server shortens a fraction of a second. */
    /* The last collation that the server accepted, and the last that it refused. They live as long as the login. */
    const char *known_collation, *unknown_collation;
    struct bytes infile; /* The unsent data of a running LOAD DATA LOCAL; NULL data at other times. */
};

static inline struct my_conn *my_conn_of(struct sql_conn *conn)
{
    return (struct my_conn *)conn;
}

/* `field.native` of a target's column. */
enum my_storage {
    MY_RAW,       /* LOAD DATA can store our bytes in the column as they are. */
    MY_CONVERTED, /* LOAD DATA must convert our bytes from UTF-8. */
    MY_YEAR,
    MY_BIT,
    MY_LABELS, /* ENUM or SET; also marks a source's column. */
};

/* SQL for the session's offset from UTC at so many seconds since 1970. */
#define MY_OFFSET_AT(seconds) "TIMESTAMPDIFF(SECOND, '1970-01-01 00:00:00', FROM_UNIXTIME(" seconds ")) - (" seconds ")"

#define MY_RESULTS_AS_STORED "SET character_set_results = NULL"
#define MY_RESULTS_AS_UTF8 "SET character_set_results = utf8mb4"

#define MY_INFILE_NAME "rowferry-memory"

/* settings.c */
bool my_read_url(struct sql_login *login, struct err *err);

/* defaults_file.c: fills in the user and the password where the login has none. */
bool my_read_defaults_file(struct sql_login *login, const char *path, struct err *err);

/* connect.c */
struct sql_conn *my_connect(struct sql_login *login, enum sql_purpose purpose, struct err *err);
bool my_configure(struct sql_conn *conn, struct err *err);
void my_disconnect(struct sql_conn *conn);

/* statement.c. The first three set the error and return false. my_fail* also mark a lost connection as broken. */
bool my_error(struct err *err, unsigned number, const char *sqlstate, const char *message);
bool my_fail(struct my_conn *conn, struct err *err);
bool my_fail_statement(struct my_conn *conn, MYSQL_STMT *statement, struct err *err);
MYSQL_STMT *my_prepare(struct my_conn *conn, const char *sql, struct err *err);
/* Reads and drops the results that are still to come. Call it between sql_enter and sql_leave. */
bool my_drain(struct my_conn *conn, struct err *err);
bool my_execute(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err);
bool my_check_syntax(struct sql_conn *conn, const char *sql, struct err *err);
bool my_try_table(struct sql_conn *conn, const char *sql, struct err *err);
bool my_try_query(struct sql_conn *conn, const char *sql, int limit_ms, struct err *err);
void my_add_text_literal(struct buf *out, struct bytes text);

/* session_zone.c. Gives the zone in which the session shows a TIMESTAMP. Planning thread only. */
const struct zone *my_session_zone(struct sql_conn *conn, struct err *err);
/* Appends an offset from UTC, such as "+08:00". */
void my_add_offset(struct buf *out, int32_t seconds);
/* Whether the instant's wall-clock time in the zone stands for two instants. */
bool my_is_repeated_time(const struct zone *zone, struct datetime when);

/* catalog.c and column_type.c */
/* Gives a cell by its column's name, and "" for NULL. */
const char *my_named_text(const struct sql_rows *rows, size_t row, const char *name);
bool my_describe_keys(struct sql_conn *conn, const char *table, struct sql_keys *keys, struct err *err);
/* Fills in the table's columns, and leaves the result of SHOW FULL COLUMNS in `rows`. */
bool my_describe_columns(struct sql_conn *conn, const char *name, struct sql_table *table, struct sql_rows *rows,
                         struct err *err);
bool my_describe_table(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err);
bool my_identify_table(struct sql_conn *conn, const char *name, struct buf *out, struct err *err);
bool my_estimate_rows(struct sql_conn *conn, const char *table, uint64_t *rows, struct err *err);
bool my_check_replica(struct sql_conn *conn, struct err *err);
/* Appends a condition on two columns of information_schema that selects `table`, which is named as in a job. */
void my_add_table_match(struct buf *out, const char *schema_column, const char *name_column, const char *table);
void my_add_schema_match(struct buf *out, const char *schema_column, const char *table);
bool my_engine_has_transactions(const char *engine);
bool my_has_triggers(struct sql_conn *conn, const char *table, bool *found, struct err *err);
/* Fills a target's field from `field->declared`. `collation` is NULL for a column that holds no text. */
bool my_read_column_type(struct my_conn *conn, struct field *field, const char *collation, struct err *err);
/* Gives the type of a result's column. */
enum type my_result_type(const MYSQL_FIELD *field);

/* read/shape.c */
bool my_describe_query(struct sql_conn *conn, struct sql_select select, struct sql_shape *shape, struct err *err);

/* read/cursor.c */
struct sql_cursor *my_scan(struct sql_conn *conn, const struct sql_scan *scan, struct err *err);
bool my_fetch(struct sql_cursor *cursor, struct batch *batch, bool *end, struct err *err);
void my_close_cursor(struct sql_cursor *any);

/* write/loader.c */
bool my_check_target(struct sql_conn *conn, const struct sql_target *target, struct err *err);
struct sql_loader *my_open_loader(struct sql_conn *conn, const struct sql_target *target, struct err *err);
bool my_load(struct sql_loader *loader, struct batch *batch, size_t first, size_t count, size_t *skipped,
             struct err *err);
void my_close_loader(struct sql_loader *any);

/* other_sessions.c */
bool my_observe(struct sql_conn *conn, bool transactions, struct sql_activity *activity, struct arena *arena,
                struct err *err);
bool my_is_locked(struct sql_conn *conn, const char *name, bool *locked, struct err *err);
bool my_lock(struct sql_conn *conn, const char *name, int wait_ms, struct err *err);

/* ddl/ */
/* The characters, of four bytes each, that an index has room for. */
enum { MY_INDEX_ROOM = 768 };
/* This AVG_ROW_LENGTH stands for SQL_COPIED. InnoDB keeps the option, and makes no use of it. */
#define MY_COPY_MARK "21062"
bool my_choose_types(struct sql_conn *conn, struct sql_design *design, struct err *err);
/* A binary collation, without padding where the server has one, so that no two of the source's keys become equal. */
const char *my_exact_collation(const struct my_conn *conn);
bool my_list_tables(struct sql_conn *conn, bool everywhere, struct sql_listing *listing, struct err *err);
bool my_define(struct sql_conn *conn, const char *table, enum sql_detail detail, struct table_definition *definition,
               struct err *err);
void my_add_profile(struct buf *sql, const struct column_definition *column, const char *name, unsigned risks);
void my_read_profile(struct column_definition *column, int64_t value, unsigned risks);
extern const struct sql_ddl mysql_ddl;
extern const struct sql_application mysql_application;

/* write/reload.c */
bool my_create_like(struct sql_conn *conn, const char *name, const struct sql_target *like, struct err *err);
bool my_refill(struct sql_conn *conn, const struct sql_target *target, const struct sql_refill *refill,
               struct err *err);

/* same_table.c */
bool my_same_database(struct sql_conn *conn, struct sql_conn *other, bool *same, struct err *err);
bool my_list_read_tables(struct sql_conn *conn, const char *query, struct sql_rows *names, struct err *err);

#endif
