/* lite.h: the driver for SQLite. It is the shortest driver that has all the optional features.
 *
 * driver.c fills in `struct sql_driver` with the members that this header declares:
 *   connect.c, statement.c           opening the file, plain statements, and the kinds of SQLite's errors
 *   catalog.c, look_up.c             tables, keys and column types
 *   cursor.c, snapshot.c             reading, and a snapshot on several connections
 *   loader.c, reload.c, changes.c    writing, the last step of a swap, and the dialect for applying changes
 *   definition.c, ddl.c              reading a table's definition, and making a table from one
 *   application.c                    what `migrate` needs beyond tables
 *   same_table.c, other_sessions.c   whether source and target are one; the clock and run locks
 *
 * A connection is used by one thread at a time. Another thread may only set its `stop`. */
#ifndef SQL_DRIVERS_SQLITE_LITE_H
#define SQL_DRIVERS_SQLITE_LITE_H

#include <sqlite3.h>
#include <stdatomic.h>

#include "sql/affinity.h"
#include "sql/conn.h"
#include "sql/ddl/design.h"
#include "storage/store.h"

/* SQLite's own tables, and the cells of their rows as lite_look_up gives them. */
enum lite_catalog { LITE_SCHEMA, LITE_COUNTERS, LITE_CATALOG_COUNT };
enum { LITE_TABLE, LITE_TYPE, LITE_NAME, LITE_STATEMENT };
enum { LITE_COUNTER = 1 };

/* A sorted copy of one of them. Private to look_up.c. */
struct lite_catalog_copy {
    struct arena arena;
    struct sql_rows rows;
    int64_t version;
    unsigned scans; /* Since the version last changed. */
};

struct lite_conn {
    struct sql_conn base;
    sqlite3 *db;
    atomic_bool stop; /* Set by the watch to interrupt the running statement. */
    int64_t deadline; /* The clock_nanos at which the running statement is cut short; 0 is none. */

    /* Run locks are files beside the database. They are held until the connection closes. */
    struct store *lock_folder;
    struct claim **locks;
    size_t lock_count;
    struct arena arena; /* Holds `locks`. */

    struct lite_catalog_copy catalogs[LITE_CATALOG_COUNT];
};

static inline struct lite_conn *lite_conn_of(struct sql_conn *conn)
{
    return (struct lite_conn *)conn;
}

static inline void lite_statement_drop(sqlite3_stmt **statement)
{
    (void)sqlite3_finalize(*statement);
}
#define AUTO_STATEMENT __attribute__((cleanup(lite_statement_drop))) sqlite3_stmt *

/* connect.c */
bool lite_read_url(struct sql_login *login, struct err *err);
void lite_inspect(const struct sql_login *login, enum sql_purpose purpose);
struct sql_conn *lite_connect(struct sql_login *login, enum sql_purpose purpose, struct err *err);
void lite_disconnect(struct sql_conn *conn);
/* Tells whether reading would block the job's own writer for ever. That is so if both use one file outside WAL mode,
 * where an open read keeps every writer from committing. */
bool lite_blocks_own_writer(struct lite_conn *conn, bool *blocks, struct err *err);
/* Copies the database to a temporary one, which the connection reads from then on. */
bool lite_switch_to_private_copy(struct lite_conn *conn, struct err *err);

/* statement.c */
bool lite_fail(struct lite_conn *conn, struct err *err); /* Sets the error, and returns false. */
/* Fails unless `sql` is exactly one statement. */
sqlite3_stmt *lite_prepare(struct lite_conn *conn, const char *sql, struct err *err);
bool lite_execute(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err);
bool lite_check_syntax(struct sql_conn *conn, const char *sql, struct err *err);
bool lite_try_query(struct sql_conn *conn, const char *sql, int limit_ms, struct err *err);

/* catalog.c */
/* A lone INTEGER primary key is the row id: it has no index, and is never NULL. */
#define LITE_IS_ROW_ID "(c.pk > 0 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(%1$s) WHERE origin = 'pk'))"
/* A pragma takes the schema and the name apart: "'orders'" or "'orders', 'main'". */
const char *lite_pragma_arguments(struct buf *out, const char *table);
bool lite_describe_query(struct sql_conn *conn, struct sql_select select, struct sql_shape *shape, struct err *err);
/* Runs `query`, which ends with the name of a column, for the rows in which that column names the table. */
bool lite_ask_by_name(struct sql_conn *conn, const char *query, const char *table, struct sql_rows *rows,
                      struct err *err);
bool lite_describe_keys(struct sql_conn *conn, const char *table, struct sql_keys *keys, struct err *err);
bool lite_describe_table(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err);
bool lite_identify_table(struct sql_conn *conn, const char *name, struct buf *out, struct err *err);

/* look_up.c: gives a table's rows in one of SQLite's own tables. */
bool lite_look_up(struct sql_conn *conn, enum lite_catalog catalog, const char *table, struct sql_rows *rows,
                  struct err *err);
/* A stored statement without all that follows its end, which SQLite ignores and which must never be run. NULL when
 * memory runs out. */
const char *lite_first_statement(const char *stored, struct arena *arena);

/* cursor.c */
struct sql_cursor *lite_scan(struct sql_conn *conn, const struct sql_scan *scan, struct err *err);
bool lite_fetch(struct sql_cursor *cursor, struct batch *batch, bool *end, struct err *err);
void lite_close_cursor(struct sql_cursor *any);

/* loader.c */
bool lite_check_target(struct sql_conn *conn, const struct sql_target *target, struct err *err);
const char *lite_insert_verb(const struct sql_conn *conn, const struct sql_target *target);
struct sql_loader *lite_open_loader(struct sql_conn *conn, const struct sql_target *target, struct err *err);
bool lite_load(struct sql_loader *loader, struct batch *batch, size_t first, size_t count, size_t *skipped,
               struct err *err);
size_t lite_refused_row(const struct sql_loader *any);
void lite_close_loader(struct sql_loader *any);

/* other_sessions.c */
bool lite_observe(struct sql_conn *conn, bool transactions, struct sql_activity *activity, struct arena *arena,
                  struct err *err);
bool lite_is_locked(struct sql_conn *conn, const char *name, bool *locked, struct err *err);
bool lite_lock(struct sql_conn *conn, const char *name, int wait_ms, struct err *err);

/* definition.c and ddl.c */
bool lite_list_tables(struct sql_conn *conn, bool everywhere, struct sql_listing *listing, struct err *err);
bool lite_define(struct sql_conn *conn, const char *table, enum sql_detail detail, struct table_definition *definition,
                 struct err *err);
void lite_add_profile(struct buf *sql, const struct column_definition *column, const char *name, unsigned risks);
void lite_read_profile(struct column_definition *column, int64_t value, unsigned risks);
extern const struct sql_ddl sqlite_ddl;
extern const struct sql_application sqlite_application;
#define LITE_COPY_MARK "/* " SQL_COPIED " */ " /* Stands before the columns. */
#define LITE_MARK "rowferry_unfinished_"       /* Starts the name of the index that stands for SQL_UNFINISHED. */

/* reload.c */
/* Finds the bracket that opens the columns of a CREATE statement. It skips quoted names, which may hold one. */
const char *lite_find_columns(const char *definition);
bool lite_create_like(struct sql_conn *conn, const char *name, const struct sql_target *like, struct err *err);
bool lite_refill(struct sql_conn *conn, const struct sql_target *target, const struct sql_refill *refill,
                 struct err *err);

/* same_table.c */
bool lite_same_database(struct sql_conn *conn, struct sql_conn *other, bool *same, struct err *err);
bool lite_list_read_tables(struct sql_conn *conn, const char *query, struct sql_rows *names, struct err *err);

#endif
