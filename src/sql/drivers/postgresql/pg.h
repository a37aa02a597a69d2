/* pg.h: the driver for PostgreSQL and the servers that speak its protocol, over libpq.
 *
 * driver.c fills in `struct sql_driver` with the members that this header declares:
 *   connect.c, session.c, session_zone.c   the URL, logging in, and the session's settings and time zone
 *   statement.c                            plain statements, and the kinds of the server's errors
 *   catalog.c, types.c                     tables, keys and column types
 *   cursor.c, decode.c, snapshot.c         reading: binary COPY or text, and a snapshot that connections share
 *   loader.c, copy_in.c, encode.c          writing: COPY, an upsert through a staging table, or INSERT
 *   reload.c, changes.c                    the last step of a swap, and the dialect for applying changes
 *   ddl/                                   reading and making tables, and what `migrate` needs beyond them
 *   same_table.c, other_sessions.c         whether source and target are one; open transactions and run locks
 *
 * A connection is used by one thread at a time, and the driver has no locks. */
#ifndef SQL_DRIVERS_POSTGRESQL_PG_H
#define SQL_DRIVERS_POSTGRESQL_PG_H

#include <libpq-fe.h>

#include "sql/conn.h"
#include "sql/ddl/design.h"

/* The built-in types whose binary form we read and write. `field.native` is one of these, or PG_OTHER. */
enum pg_type {
    PG_OTHER = 0,
    PG_BOOL = 16,
    PG_BYTEA = 17,
    PG_NAME = 19,
    PG_INT8 = 20,
    PG_INT2 = 21,
    PG_INT4 = 23,
    PG_TEXT = 25,
    PG_OID = 26,
    PG_JSON = 114,
    PG_FLOAT4 = 700,
    PG_FLOAT8 = 701,
    PG_BPCHAR = 1042,
    PG_VARCHAR = 1043,
    PG_DATE = 1082,
    PG_TIME = 1083,
    PG_TIMESTAMP = 1114,
    PG_TIMESTAMPTZ = 1184,
    PG_BIT = 1560,
    PG_VARBIT = 1562,
    PG_NUMERIC = 1700,
    PG_UUID = 2950,
    PG_JSONB = 3802,
};

/* PostgreSQL counts from 2000-01-01. */
#define PG_EPOCH_DAYS 10957
#define PG_COPY_SIGNATURE "PGCOPY\n\377\r\n" /* Its zero byte belongs to it. */

/* A reader's application_name. It tells other jobs that the session's transactions write nothing. */
#define PG_READER_NAME "rowferry reader"

struct pg_conn {
    struct sql_conn base;
    PGconn *pq;
    PGcancel *cancel;  /* Taken early: a broken connection gives none. */
    char *server_zone; /* The session's zone before it was given this machine's; otherwise NULL. */
    bool hides_locks;  /* The user may not read pg_locks. Known once it is in a snapshot. */
    /* How pg_check_unchanged runs its query: as text the first time, and prepared from the second on if it can. */
    enum { CHECK_FIRST, CHECK_SECOND, CHECK_PREPARED, CHECK_AS_TEXT } check;
};

static inline struct pg_conn *pg_conn_of(struct sql_conn *conn)
{
    return (struct pg_conn *)conn;
}

static inline void pg_result_drop(PGresult **result)
{
    PQclear(*result);
}
#define AUTO_RESULT __attribute__((cleanup(pg_result_drop))) PGresult *

/* connect.c */
bool pg_read_url(struct sql_login *login, struct err *err);
/* The same login with another arena, so that another thread may use it. With `replication` it reaches a WAL sender. */
struct sql_login *pg_copy_login(const struct sql_login *login, bool replication, struct arena *arena, struct err *err);
struct sql_conn *pg_connect(struct sql_login *login, enum sql_purpose purpose, struct err *err);
void pg_disconnect(struct sql_conn *conn);

/* session.c */
/* The zone to give the login's sessions, or NULL to leave theirs. */
bool pg_choose_zone(struct sql_login *login, const char **name, struct err *err);
/* pg_start_session runs before the job's `session` statements, and pg_configure after them. */
bool pg_start_session(struct pg_conn *conn, const char *zone, struct err *err);
bool pg_configure(struct sql_conn *conn, struct err *err);

/* snapshot.c */
/* Puts the connection in the snapshot that another has exported under that name. */
bool pg_import_snapshot(struct sql_conn *conn, const char *name, struct err *err);
/* Fails if a table that the connection has locked has changed in a way that its snapshot cannot hide. */
bool pg_check_unchanged(struct sql_conn *conn, const struct sql_snapshot_table *table, struct err *err);

/* statement.c */
/* True if the result, which may be NULL, has the wanted status. Otherwise sets the error. */
bool pg_check(struct pg_conn *conn, const PGresult *result, ExecStatusType wanted, struct err *err);
/* Takes the results that end a command. `affected` may be NULL. Call it between sql_enter and sql_leave. */
bool pg_finish(struct pg_conn *conn, uint64_t *affected, struct err *err);
bool pg_execute(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err);
/* The columns of a statement that is parsed, not run. */
PGresult *pg_describe(struct pg_conn *conn, const char *sql, struct err *err);
bool pg_check_syntax(struct sql_conn *conn, const char *sql, struct err *err);
bool pg_try_query(struct sql_conn *conn, const char *sql, int limit_ms, struct err *err);
void pg_add_text_literal(struct buf *out, struct bytes text);

/* catalog.c */
struct pg_shape {
    const char **output_functions; /* By column: for a type with no binary codec, what turns it into text. */
    bool needs_text;
};
bool pg_describe_query(struct sql_conn *conn, struct sql_select select, struct sql_shape *shape, struct err *err);
/* Appends SQL for the table's oid, and returns the buffer's text. */
const char *pg_table_oid(struct buf *out, const char *table);
bool pg_describe_keys(struct sql_conn *conn, const char *table, struct sql_keys *keys, struct err *err);
bool pg_describe_columns(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err);
bool pg_describe_table(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err);
bool pg_identify_table(struct sql_conn *conn, const char *name, struct buf *out, struct err *err);
bool pg_estimate_rows(struct sql_conn *conn, const char *table, uint64_t *rows, struct err *err);

/* types.c */
/* Sets all of the field but its name. A type that is not built in gets PG_OTHER. False when memory runs out. */
bool pg_read_type(struct field *field, Oid oid, int modifier, struct arena *arena);
void pg_adapt_field(struct field *target, const struct field *source);

/* decode.c: fills a row of the batch from a row of binary COPY. ERR_FATAL if that is malformed. */
bool pg_decode_row(struct batch *batch, size_t row, const char *at, const char *end, struct err *err);

/* encode.c: a value that is not NULL, in binary with its length before it, or as text. */
bool pg_encode_binary(struct buf *out, const struct field *field, enum type type, const union cell *cell,
                      struct err *err);
void pg_encode_text(struct buf *out, struct value value);

/* cursor.c */
struct sql_cursor *pg_scan(struct sql_conn *conn, const struct sql_scan *scan, struct err *err);
bool pg_fetch(struct sql_cursor *cursor, struct batch *batch, bool *end, struct err *err);
void pg_close_cursor(struct sql_cursor *any);

/* copy_in.c: runs `sql`, a COPY FROM STDIN of the target's columns, with each row's number after them if asked. */
struct pg_copy {
    const char *sql;
    bool binary, numbered;
};
bool pg_copy_in(struct pg_conn *conn, const struct sql_target *target, struct pg_copy copy, const struct batch *batch,
                size_t first, size_t count, struct buf *scratch, uint64_t *stored, struct err *err);

/* loader.c */
void pg_add_insert_head(struct buf *sql, const struct pg_conn *conn, const struct sql_target *target);
bool pg_check_target(struct sql_conn *conn, const struct sql_target *target, struct err *err);
struct sql_loader *pg_open_loader(struct sql_conn *conn, const struct sql_target *target, struct err *err);
bool pg_load(struct sql_loader *loader, struct batch *batch, size_t first, size_t count, size_t *skipped,
             struct err *err);
void pg_close_loader(struct sql_loader *any);

/* session_zone.c */
const struct zone *pg_session_zone(struct sql_conn *conn, struct err *err);

/* same_table.c */
bool pg_same_database(struct sql_conn *conn, struct sql_conn *other, bool *same, struct err *err);
bool pg_list_read_tables(struct sql_conn *conn, const char *query, struct sql_rows *names, struct err *err);

/* other_sessions.c */
bool pg_is_pooled(struct sql_conn *conn, bool *pooled, struct err *err);
bool pg_observe(struct sql_conn *conn, bool transactions, struct sql_activity *activity, struct arena *arena,
                struct err *err);
bool pg_is_locked(struct sql_conn *conn, const char *name, bool *locked, struct err *err);
bool pg_lock(struct sql_conn *conn, const char *name, int wait_ms, struct err *err);

/* ddl/ */
struct sql_objects;
bool pg_list_objects(struct sql_conn *conn, struct sql_objects *objects, struct err *err);
bool pg_list_tables(struct sql_conn *conn, bool everywhere, struct sql_listing *listing, struct err *err);
bool pg_define(struct sql_conn *conn, const char *table, enum sql_detail detail, struct table_definition *definition,
               struct err *err);
void pg_add_profile(struct buf *sql, const struct column_definition *column, const char *name, unsigned risks);
void pg_read_profile(struct column_definition *column, int64_t value, unsigned risks);
extern const struct sql_ddl postgresql_ddl;
extern const struct sql_application postgresql_application;

/* reload.c */
bool pg_create_like(struct sql_conn *conn, const char *name, const struct sql_target *like, struct err *err);
bool pg_refill(struct sql_conn *conn, const struct sql_target *target, const struct sql_refill *refill,
               struct err *err);
bool pg_count_spare_locks(struct sql_conn *conn, size_t *locks, struct err *err);

#endif
