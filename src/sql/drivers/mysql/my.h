/* my.h: what the files of the MySQL and MariaDB driver share. */
#ifndef SQL_DRIVERS_MYSQL_MY_H
#define SQL_DRIVERS_MYSQL_MY_H

#include <mysql.h>

#include "sql/conn.h"
#include "sql/ddl/definition.h"

/* In the order of the URL's sslMode. */
enum my_tls { MY_TLS_DISABLED, MY_TLS_PREFERRED, MY_TLS_REQUIRED, MY_TLS_VERIFY_CA, MY_TLS_VERIFY_IDENTITY };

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
    bool holds_table; /* It has kept the lock of its snapshot's only table, which so needs no further check. */
    /* Of a connection that writes. */
    bool local_infile, told_of_inserts;
    uint64_t max_packet;
    unsigned date_flags;
    enum rounding rounding;
    const char *known_collation; /* The last that the server has taken. It lives as long as the login. */
    struct bytes infile;         /* All that the server may have when it asks for a file; NULL data at other times. */
};

static inline struct my_conn *my_conn_of(struct sql_conn *conn)
{
    return (struct my_conn *)conn;
}

/* `field.native` of a target's column. */
enum my_storage {
    MY_RAW,       /* LOAD DATA may hand it our bytes as they are. */
    MY_CONVERTED, /* It must be told that they are UTF-8. */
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

/* statement.c. The failures give false, and mark a lost connection as broken. */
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

/* session_zone.c: the rules by which the session shows a TIMESTAMP. Planning thread only. */
const struct zone *my_session_zone(struct sql_conn *conn, struct err *err);
/* "+08:00" */
void my_add_offset(struct buf *out, int32_t seconds);
/* Whether the instant's wall-clock time in the zone stands for two instants. */
bool my_is_repeated_time(const struct zone *zone, struct datetime when);

/* catalog.c and column_type.c */
/* By the column's name; "" for NULL. */
const char *my_named_text(const struct sql_rows *rows, size_t row, const char *name);
bool my_describe_keys(struct sql_conn *conn, const char *table, struct sql_keys *keys, struct err *err);
/* `rows` gets those of SHOW FULL COLUMNS. */
bool my_describe_columns(struct sql_conn *conn, const char *name, struct sql_table *table, struct sql_rows *rows,
                         struct err *err);
bool my_describe_table(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err);
bool my_identify_table(struct sql_conn *conn, const char *name, struct buf *out, struct err *err);
bool my_estimate_rows(struct sql_conn *conn, const char *table, uint64_t *rows, struct err *err);
bool my_check_replica(struct sql_conn *conn, struct err *err);
/* A condition on two columns of information_schema, for a table as a job names it. */
void my_add_table_match(struct buf *out, const char *schema_column, const char *name_column, const char *table);
bool my_engine_has_transactions(const char *engine);
bool my_has_triggers(struct sql_conn *conn, const char *table, bool *found, struct err *err);
/* Fills a target's field from `field->declared`. `collation` is NULL for a column that holds no text. */
bool my_read_column_type(struct my_conn *conn, struct field *field, const char *collation, struct err *err);

/* shape.c */
struct my_shape {
    bool unpreparable;
    bool has_float; /* Text results show a FLOAT to six digits. */
    /* Columns that follow the query's own: for a TIMESTAMP in a zone that repeats hours, its seconds since 1970. */
    const char *epoch_columns;
    const size_t *epoch_of; /* The column that each belongs to. */
    size_t epoch_count;
    /* By column, where text is read as it is stored; NULL for UTF-8. The list is NULL where the server converts. */
    const struct my_charset **charsets;
    const unsigned *collations;
};
enum type my_result_type(const MYSQL_FIELD *field);
bool my_describe_query(struct sql_conn *conn, struct sql_select select, struct sql_shape *shape, struct err *err);

/* stamps.c: notes which tables have the names, and later checks one, which it leaves locked against DDL. */
struct sql_snapshot_opening;
bool my_stamp_tables(struct sql_snapshot_opening *opening, struct err *err);
/* Leaving out those that have no snapshots anyway. */
bool my_tables_are_in_innodb(const struct sql_snapshot_opening *opening);
bool my_is_view(const struct sql_snapshot_table *table);
bool my_check_unchanged(struct sql_conn *conn, const struct sql_snapshot_table *table, struct err *err);

/* cursor.c */
struct sql_cursor *my_scan(struct sql_conn *conn, const struct sql_scan *scan, struct err *err);
bool my_fetch(struct sql_cursor *cursor, struct batch *batch, bool *end, struct err *err);
void my_close_cursor(struct sql_cursor *any);

/* loader.c */
bool my_check_target(struct sql_conn *conn, const struct sql_target *target, struct err *err);
struct sql_loader *my_open_loader(struct sql_conn *conn, const struct sql_target *target, struct err *err);
bool my_load(struct sql_loader *loader, struct batch *batch, size_t first, size_t count, size_t *skipped,
             struct err *err);
void my_close_loader(struct sql_loader *any);

/* sessions.c */
bool my_observe(struct sql_conn *conn, bool transactions, struct sql_activity *activity, struct arena *arena,
                struct err *err);
bool my_is_locked(struct sql_conn *conn, const char *name, bool *locked, struct err *err);
bool my_lock(struct sql_conn *conn, const char *name, int wait_ms, struct err *err);

/* definition.c and ddl.c */
bool my_list_tables(struct sql_conn *conn, bool everywhere, struct sql_listing *listing, struct err *err);
bool my_define(struct sql_conn *conn, const char *table, struct sql_definition *definition, struct err *err);
void my_add_profile(struct buf *sql, const struct sql_defined_column *column, const char *name, unsigned risks);
void my_read_profile(struct sql_defined_column *column, int64_t value, unsigned risks);
extern const struct sql_ddl mysql_ddl;

/* reload.c */
bool my_create_like(struct sql_conn *conn, const char *name, const struct sql_target *like, struct err *err);
bool my_find_referrer(struct sql_conn *conn, const char *table, const char **referrer, struct err *err);
bool my_refill(struct sql_conn *conn, const struct sql_target *target, const struct sql_refill *refill,
               struct err *err);

/* same_table.c */
bool my_same_database(struct sql_conn *conn, struct sql_conn *other, bool *same, struct err *err);
bool my_list_read_tables(struct sql_conn *conn, const char *query, struct sql_rows *names, struct err *err);

#endif
