/* Streams a query's rows into batches: binary COPY by default, or text a row at a time. */
#include <stdlib.h>

#include "base/log.h"
#include "codec/hex.h"
#include "sql/drivers/postgresql/binary.h"
#include "sql/drivers/postgresql/pg.h"
#include "sql/text.h"
#include "sql/wire_text.h"

struct pg_cursor {
    struct pg_conn *conn;
    const struct sql_scan *scan;
    struct buf sql;
    bool copying, streaming, past_header, finished;
    uint64_t rows;
};

/* A column with no binary codec is turned into text by its type's output function, since a cast may give other text. */
static void write_copy(struct buf *sql, const struct sql_scan *scan)
{
    const struct pg_shape *detail = scan->shape->detail;
    size_t count = scan->shape->schema.count;
    buf_add_text(sql, "COPY (");
    for (size_t i = 0; detail->needs_text && i < count; i++) {
        buf_add_text(sql, i > 0 ? ", " : "SELECT ");
        if (detail->output_functions[i])
            buf_printf(sql, "pg_catalog.textin(%s(c%zu))", detail->output_functions[i], i);
        else
            buf_printf(sql, "c%zu", i);
    }
    buf_add_text(sql, detail->needs_text ? " FROM (" : "");
    sql_add_select(sql, scan->select);
    for (size_t i = 0; detail->needs_text && i < count; i++)
        buf_printf(sql, "%sc%zu%s", i > 0 ? ", " : ") rowferry (", i, i + 1 == count ? ")" : "");
    buf_add_text(sql, ") TO STDOUT (FORMAT binary)");
}

/* Binary COPY carries no types, so they are checked again under the locks that the read will hold. */
static bool check_columns(struct pg_cursor *cursor, const char *select, struct err *err)
{
    const struct schema *planned = &cursor->scan->shape->schema;
    AUTO_ARENA arena = {0};
    AUTO_RESULT described = pg_describe(cursor->conn, select, err);
    if (!described)
        return false;
    if ((size_t)PQnfields(described) != planned->count)
        return sql_refuse_changed_columns(NULL, err);
    for (int i = 0; i < PQnfields(described); i++) {
        const struct field *field = &planned->fields[i];
        struct field now;
        if (!pg_read_type(&now, PQftype(described, i), PQfmod(described, i), &arena))
            return err_no_memory(err);
        bool same_type = (now.native == field->native && now.type == field->type) ||
                         (now.native == PG_OTHER && field->native == PG_TEXT);
        if (!same_type || (!cursor->scan->raw_text && strcmp(PQfname(described, i), field->name) != 0))
            return sql_refuse_changed_columns(field->name, err);
    }
    return true;
}

/* Planning the query takes the locks of all its tables and partitions. Without that, the scan would take its snapshot
 * first, then wait for a TRUNCATE, and find the table empty. A stricter default isolation would do the same. */
static bool lock_tables(struct pg_cursor *cursor, const char *select, struct err *err)
{
    struct sql_conn *conn = &cursor->conn->base;
    const char *encoding = PQparameterStatus(cursor->conn->pq, "server_encoding");
    AUTO_BUF sql = {0};
    if (!conn->in_snapshot)
        buf_add_text(&sql, "BEGIN ISOLATION LEVEL READ COMMITTED; ");
    /* A SQL_ASCII database holds any bytes. The server would refuse the whole result over one that is not UTF-8. */
    if (cursor->scan->raw_text || (encoding && strcmp(encoding, "SQL_ASCII") == 0))
        buf_add_text(&sql, "SET LOCAL client_encoding = 'SQL_ASCII'; ");
    if (sql_starts_with(select, "select with table"))
        buf_printf(&sql, "EXPLAIN %s", select);
    return sql_run(conn, &sql, NULL, err);
}

static bool start(struct pg_cursor *cursor, struct err *err)
{
    const struct sql_scan *scan = cursor->scan;
    const struct pg_shape *detail = scan->shape->detail;
    struct pg_conn *conn = cursor->conn;
    /* A WITH may hide a statement that cannot be a subquery. */
    cursor->copying =
        scan->fast &&
        (scan->select.columns ||
         sql_starts_with(scan->select.rest, detail->needs_text ? "select table values" : "select table values with"));
    if (cursor->copying)
        write_copy(&cursor->sql, scan);
    else
        sql_add_select(&cursor->sql, scan->select);
    const char *sql = buf_text(&cursor->sql);
    log_debug("reader: %s", sql);
    AUTO_BUF select = {0};
    sql_add_select(&select, scan->select);
    if (!buf_ok(&cursor->sql, err) || !buf_ok(&select, err) || !lock_tables(cursor, buf_text(&select), err))
        return false;
    if (!check_columns(cursor, buf_text(&select), err))
        return false;
    if (conn->base.in_snapshot && !pg_check_unchanged(&conn->base, scan->table, err))
        return false;
    if (!sql_enter(&conn->base, sql, err))
        return false;
    cursor->streaming = true;
    AUTO_RESULT result = cursor->copying ? PQexec(conn->pq, sql) : NULL;
    bool sent = !cursor->copying && PQsendQuery(conn->pq, sql) && PQsetSingleRowMode(conn->pq);
    return sql_leave(&conn->base, sent || pg_check(conn, result, PGRES_COPY_OUT, err), err);
}

struct sql_cursor *pg_scan(struct sql_conn *conn, const struct sql_scan *scan, struct err *err)
{
    struct pg_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor) {
        err_no_memory(err);
        return NULL;
    }
    *cursor = (struct pg_cursor){.conn = pg_conn_of(conn), .scan = scan};
    if (start(cursor, err))
        return (struct sql_cursor *)cursor;
    pg_close_cursor((struct sql_cursor *)cursor);
    return NULL;
}

/* A message holds one row. The first has the header before it, and the last is only a trailer. */
static bool take_message(struct pg_cursor *cursor, struct batch *batch, const char *at, const char *end,
                         struct err *err)
{
    const ptrdiff_t header = sizeof PG_COPY_SIGNATURE + 8;
    if (!cursor->past_header) {
        if (end - at < header || memcmp(at, PG_COPY_SIGNATURE, sizeof PG_COPY_SIGNATURE) != 0 ||
            get_64(at + sizeof PG_COPY_SIGNATURE) != 0)
            return err_set(err, ERR_FATAL, "the server's binary COPY has an unknown header; try \"fastPath\": false");
        at += header;
        cursor->past_header = true;
    }
    if (at == end || (end - at == 2 && get_16(at) == UINT16_MAX))
        return true;
    return pg_decode_row(batch, batch_add_row(batch, ++cursor->rows), at, end, err);
}

static bool fetch_copy(struct pg_cursor *cursor, struct batch *batch, struct err *err)
{
    struct pg_conn *conn = cursor->conn;
    while (!batch_full(batch)) {
        char *message;
        int size = PQgetCopyData(conn->pq, &message, 0);
        if (size < -1)
            return pg_check(conn, NULL, PGRES_COPY_OUT, err);
        if (size < 0) {
            uint64_t sent = 0;
            cursor->finished = pg_finish(conn, &sent, err) &&
                               (sent == cursor->rows ||
                                err_set(err, ERR_FATAL, "the server sent another number of rows than it reports"));
            return cursor->finished;
        }
        bool ok = take_message(cursor, batch, message, message + size, err);
        PQfreemem(message);
        if (!ok)
            return false;
        watch_tick(conn->base.watch);
    }
    return true;
}

static bool read_text_value(struct batch *batch, size_t index, size_t row, struct bytes text)
{
    enum type type = batch->schema->fields[index].type;
    if (type != TYPE_BYTES)
        return wire_text_read(batch, index, row, type, text);
    size_t size = text.size > 2 ? text.size / 2 - 1 : 0;
    char *octets = arena_bytes(&batch->arena, size);
    if (octets && size > 0)
        (void)hex_decode((struct bytes){text.data + strlen("\\x"), 2 * size}, octets);
    column_set(&batch->columns[index], row, (struct value){TYPE_BYTES, {.bytes = {octets, size}}});
    return octets != NULL;
}

static bool fetch_text(struct pg_cursor *cursor, struct batch *batch, struct err *err)
{
    struct pg_conn *conn = cursor->conn;
    while (!batch_full(batch)) {
        AUTO_RESULT result = PQgetResult(conn->pq);
        if (PQresultStatus(result) == PGRES_TUPLES_OK) {
            cursor->finished = pg_finish(conn, NULL, err);
            return cursor->finished;
        }
        if (!pg_check(conn, result, PGRES_SINGLE_TUPLE, err))
            return false;
        size_t row = batch_add_row(batch, ++cursor->rows);
        for (int i = 0; i < (int)batch->schema->count; i++) {
            if (PQgetisnull(result, 0, i))
                batch->columns[i].types[row] = TYPE_NULL;
            else if (!read_text_value(batch, (size_t)i, row,
                                      (struct bytes){PQgetvalue(result, 0, i), (size_t)PQgetlength(result, 0, i)}))
                return err_no_memory(err);
        }
        watch_tick(conn->base.watch);
    }
    return true;
}

bool pg_fetch(struct sql_cursor *any, struct batch *batch, bool *end, struct err *err)
{
    struct pg_cursor *cursor = (struct pg_cursor *)any;
    struct sql_conn *conn = &cursor->conn->base;
    if (!sql_enter(conn, buf_text(&cursor->sql), err))
        return false;
    bool ok = cursor->copying ? fetch_copy(cursor, batch, err) : fetch_text(cursor, batch, err);
    if (!sql_leave(conn, ok, err))
        return false;
    *end = cursor->finished;
    /* A function locks its tables only when it runs, so the check is repeated at the end. A result with a key comes
     * straight from a table, and needs no second check. */
    if (*end && conn->in_snapshot && cursor->scan->shape->schema.key_count == 0)
        return pg_check_unchanged(conn, cursor->scan->table, err);
    return true;
}

void pg_close_cursor(struct sql_cursor *any)
{
    struct pg_cursor *cursor = (struct pg_cursor *)any;
    struct err ignored;
    struct sql_conn *conn = &cursor->conn->base;
    if (conn->broken || (cursor->streaming && !cursor->finished) ||
        !sql_execute(conn, conn->in_snapshot ? SQL_UNDO : "ROLLBACK", NULL, &ignored))
        sql_conn_abandon(conn);
    buf_free(&cursor->sql);
    free(cursor);
}
