/* Streams a query's rows into batches: binary results by default, or text. */
#include <endian.h>
#include <mysqld_error.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/number/number.h"
#include "base/time/datetime.h"
#include "base/time/zone.h"
#include "sql/drivers/mysql/read/fingerprint.h"
#include "sql/drivers/mysql/read/shape.h"
#include "sql/snapshot_dialect.h"
#include "sql/wire_text.h"

/* How a value lies in a binary row. */
enum layout {
    INT_1,
    UINT_1,
    INT_2,
    UINT_2,
    INT_4,
    UINT_4,
    INT_8,
    REAL_4,
    REAL_8,
    DATETIME,
    DURATION,
    STRING,
    BIT_STRING
};

struct result_column {
    enum layout layout;
    enum type type;
    size_t bits;
};

struct my_cursor {
    struct my_conn *conn;
    const struct sql_scan *scan;
    struct buf sql;
    MYSQL_STMT *statement; /* Set for a binary result. */
    MYSQL_RES *result;     /* Set for a text result. */
    struct arena arena;
    struct result_column *columns;
    size_t width;        /* The batch's columns. */
    size_t count;        /* The result's columns: the batch's, then the epoch columns of shape.h. */
    struct batch epochs; /* Holds the epoch columns. */
    struct schema epoch_schema;
    uint64_t rows;
    bool as_stored; /* The session does not convert results. */
    bool streaming, finished, out_of_memory;
    struct batch *batch;
};

static enum layout layout_of(const MYSQL_FIELD *field)
{
    bool is_unsigned = field->flags & UNSIGNED_FLAG;
    switch (field->type) {
    case MYSQL_TYPE_TINY:
        return is_unsigned ? UINT_1 : INT_1;
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_YEAR:
        return is_unsigned ? UINT_2 : INT_2;
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
        return is_unsigned ? UINT_4 : INT_4;
    case MYSQL_TYPE_LONGLONG:
        return INT_8;
    case MYSQL_TYPE_FLOAT:
        return REAL_4;
    case MYSQL_TYPE_DOUBLE:
        return REAL_8;
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
        return DATETIME;
    case MYSQL_TYPE_TIME:
        return DURATION;
    default:
        return field->type == MYSQL_TYPE_BIT ? BIT_STRING : STRING;
    }
}

static inline uint64_t little_endian(const unsigned char *at, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, at, size);
    return le64toh(value);
}

static inline struct bytes take_string(unsigned char **at)
{
    size_t size = *(*at)++;
    if (size > 250) {
        size_t width = size == 252 ? 2 : size == 253 ? 3 : 8;
        size = little_endian(*at, width);
        *at += width;
    }
    struct bytes text = {(const char *)*at, size};
    *at += size;
    return text;
}

static inline struct datetime read_datetime(const unsigned char *at, size_t size)
{
    struct datetime when = {0};
    if (size >= 4)
        when = (struct datetime){.year = (int32_t)little_endian(at, 2), .month = at[2], .day = at[3]};
    if (size >= 7) {
        when.hour = at[4];
        when.minute = at[5];
        when.second = at[6];
    }
    if (size >= 11)
        when.nanos = (uint32_t)little_endian(at + 7, 4) * 1000;
    return when;
}

static int64_t read_duration(const unsigned char *at, size_t size)
{
    if (size < 8)
        return 0;
    int64_t hours = (int64_t)little_endian(at + 1, 2) * 24 + at[5];
    int64_t nanos = ((hours * 60 + at[6]) * 60 + at[7]) * NANOS_PER_SECOND;
    nanos += size >= 12 ? (int64_t)little_endian(at + 8, 4) * 1000 : 0;
    return at[0] ? -nanos : nanos;
}

static bool read_bits(struct batch *batch, size_t index, size_t row, const struct result_column *column,
                      struct bytes value)
{
    const unsigned char *octets = (const unsigned char *)value.data;
    /* An expression over BIT columns, such as MAX, keeps the type and sends decimal digits. */
    uint64_t number;
    uint64_t packed;
    bool in_range =
        value.size == (column->bits + 7) / 8 && (column->bits % 8 == 0 || octets[0] >> (column->bits % 8) == 0);
    if (!in_range && uint_parse(value, &number)) {
        packed = htobe64(number);
        octets = (const unsigned char *)&packed;
        value.size = sizeof packed;
    }
    size_t count = MIN_OF(column->bits, value.size * 8);
    if (column->type == TYPE_BITS)
        return wire_bits_read(batch, index, row, octets, value.size * 8 - count, count);
    column_set(&batch->columns[index], row,
               (struct value){TYPE_BOOL, {.integer = value.size > 0 && (octets[value.size - 1] & 1)}});
    return true;
}

/* The library calls this for each value of a binary row, so values go from its packet straight into the batch. */
static void take_value(void *context, unsigned result_index, unsigned char **at)
{
    struct my_cursor *cursor = context;
    const struct result_column *from = &cursor->columns[result_index];
    bool own = result_index < cursor->width;
    struct batch *batch = own ? cursor->batch : &cursor->epochs;
    size_t index = own ? result_index : result_index - cursor->width;
    size_t row = cursor->batch->rows;
    struct column *column = &batch->columns[index];
    union cell *cell = &column->cells[row];
    column->types[row] = (uint8_t)(at ? from->type : TYPE_NULL);
    if (!at)
        return;
    struct bytes text;
    uint32_t word;
    float narrow;
    switch (from->layout) {
    case INT_1:
        cell->integer = (int64_t)(*(*at)++ ^ 0x80) - 0x80;
        break;
    case UINT_1:
        cell->integer = *(*at)++;
        break;
    case INT_2:
    case UINT_2:
        word = (uint32_t)little_endian(*at, 2);
        cell->integer = from->layout == INT_2 ? (int16_t)word : (int64_t)word;
        *at += 2;
        break;
    case INT_4:
    case UINT_4:
        word = (uint32_t)little_endian(*at, 4);
        cell->integer = from->layout == INT_4 ? (int32_t)word : (int64_t)word;
        *at += 4;
        break;
    case INT_8:
    case REAL_8:
        cell->natural = little_endian(*at, 8);
        *at += 8;
        break;
    case REAL_4:
        word = (uint32_t)little_endian(*at, 4);
        memcpy(&narrow, &word, sizeof narrow);
        cell->real = narrow;
        *at += 4;
        break;
    case DATETIME:
        text = take_string(at);
        cell->datetime = read_datetime((const unsigned char *)text.data, text.size);
        break;
    case DURATION:
        text = take_string(at);
        cell->integer = read_duration((const unsigned char *)text.data, text.size);
        break;
    case STRING:
        cursor->out_of_memory |= !batch_set_bytes(batch, column, row, from->type, take_string(at));
        break;
    case BIT_STRING:
        cursor->out_of_memory |= !read_bits(batch, index, row, from, take_string(at));
        break;
    }
}

static bool fetch_binary(struct my_cursor *cursor, struct batch *batch, struct err *err)
{
    cursor->batch = batch;
    while (!batch_full(batch) && !cursor->out_of_memory) {
        int status = mysql_stmt_fetch(cursor->statement);
        if (status == MYSQL_NO_DATA) {
            cursor->finished = true;
            break;
        }
        if (status != 0)
            return my_fail_statement(cursor->conn, cursor->statement, err);
        batch_add_row(batch, ++cursor->rows);
        watch_tick(cursor->conn->base.watch);
    }
    return true;
}

static bool fetch_text(struct my_cursor *cursor, struct batch *batch, struct err *err)
{
    while (!batch_full(batch) && !cursor->out_of_memory) {
        MYSQL_ROW values = mysql_fetch_row(cursor->result);
        if (!values) {
            cursor->finished = mysql_errno(cursor->conn->mysql) == 0;
            return cursor->finished ? my_drain(cursor->conn, err) : my_fail(cursor->conn, err);
        }
        const unsigned long *sizes = mysql_fetch_lengths(cursor->result);
        size_t row = batch_add_row(batch, ++cursor->rows);
        for (size_t i = 0; i < cursor->count; i++) {
            const struct result_column *from = &cursor->columns[i];
            struct batch *into = i < cursor->width ? batch : &cursor->epochs;
            size_t index = i < cursor->width ? i : i - cursor->width;
            struct bytes text = {values[i], sizes[i]};
            if (!values[i])
                into->columns[index].types[row] = TYPE_NULL;
            else if (from->layout == BIT_STRING ? !read_bits(into, index, row, from, text)
                                                : !wire_text_read(into, index, row, from->type, text))
                cursor->out_of_memory = true;
        }
        watch_tick(cursor->conn->base.watch);
    }
    return true;
}

static bool epoch_seconds(const struct column *epochs, size_t row, int64_t *seconds)
{
    *seconds = epochs->cells[row].integer;
    return epochs->types[row] == TYPE_INT || epochs->types[row] == TYPE_UINT ||
           (epochs->types[row] == TYPE_DECIMAL && int_parse(epochs->cells[row].bytes, seconds));
}

/* A TIMESTAMP arrives as wall-clock time. `epochs` is NULL, or says which instant a repeated time is. */
static void make_instants(struct batch *batch, size_t index, const struct column *epochs)
{
    const struct zone *zone = batch->schema->fields[index].zone;
    struct column *column = &batch->columns[index];
    for (size_t row = 0; row < batch->rows; row++) {
        struct datetime *when = &column->cells[row].datetime;
        int64_t seconds;
        if (column->types[row] != TYPE_INSTANT)
            continue;
        if (!zone)
            column->types[row] = TYPE_TIMESTAMP;
        else if (zone_to_utc(zone, when) != LOCAL_REPEATED)
            continue;
        else if (epochs && epoch_seconds(epochs, row, &seconds))
            *when = datetime_from_seconds(seconds, when->nanos);
        else
            when->uncertain = true;
    }
}

/* The server cuts some results and values short at one of its limits, and only warns. */
static bool check_complete(struct my_cursor *cursor, struct err *err)
{
    enum { MARIADB_RESULT_INCOMPLETE = 1931 };
    AUTO_ARENA arena = {0};
    struct sql_rows warnings = {.arena = &arena};
    /* The library leaves the last packet of a binary result unread. The count follows its first byte. */
    MYSQL *mysql = cursor->conn->mysql;
    if ((cursor->statement ? little_endian(mysql->net.read_pos + 1, 2) : mysql_warning_count(mysql)) == 0)
        return true;
    if (!sql_execute(&cursor->conn->base, "SHOW WARNINGS", &warnings, err))
        return sql_may_go_on(&cursor->conn->base, err);
    for (size_t i = 0; i < warnings.rows; i++) {
        int64_t number = sql_cell_int(&warnings, i, 1);
        if (number == ER_CUT_VALUE_GROUP_CONCAT || number == ER_WARN_ALLOWED_PACKET_OVERFLOWED ||
            (number == MARIADB_RESULT_INCOMPLETE && cursor->conn->mariadb))
            return err_set(
                err, ERR_FATAL,
                "the server cut the result short: %s (warning %d); raise that limit on the server, or in the "
                "reader's `session`",
                sql_cell_text(&warnings, i, 2), (int)number);
    }
    return true;
}

/* Rewords InnoDB's "please retry transaction", which does not say that a table was altered. Returns false. */
static bool explain_failure(const struct my_cursor *cursor, struct err *err)
{
    return cursor->conn->base.in_snapshot && err->native == ER_TABLE_DEF_CHANGED &&
           sql_snapshot_refuse_changed(NULL, err);
}

bool my_fetch(struct sql_cursor *any, struct batch *batch, bool *end, struct err *err)
{
    struct my_cursor *cursor = (struct my_cursor *)any;
    const struct my_shape *detail = cursor->scan->shape->detail;
    if (cursor->count > cursor->width &&
        !batch_reset(&cursor->epochs, &cursor->epoch_schema, batch->capacity, SIZE_MAX, err))
        return false;
    if (!sql_enter(&cursor->conn->base, buf_text(&cursor->sql), err))
        return explain_failure(cursor, err);
    bool ok = cursor->statement ? fetch_binary(cursor, batch, err) : fetch_text(cursor, batch, err);
    if (!sql_leave(&cursor->conn->base, ok, err))
        return explain_failure(cursor, err);
    if (cursor->out_of_memory)
        return err_no_memory(err);
    if (cursor->finished && !check_complete(cursor, err))
        return false;
    for (size_t i = 0; detail->charsets && !cursor->scan->raw_text && i < cursor->width; i++)
        if (detail->charsets[i] && !my_charset_decode(detail->charsets[i], batch, i, err))
            return false;
    for (size_t i = 0, epoch = 0; i < cursor->width; i++) {
        bool has_epochs = epoch < cursor->count - cursor->width && detail->epoch_of[epoch] == i;
        if (cursor->columns[i].type == TYPE_INSTANT)
            make_instants(batch, i, has_epochs ? &cursor->epochs.columns[epoch] : NULL);
        epoch += has_epochs;
    }
    *end = cursor->finished;
    return true;
}

/* Whether a result's column is still the planned one. An expression's type is not compared, since it may be known only
 * once the query runs. */
static bool is_as_planned(const struct my_cursor *cursor, size_t index, const MYSQL_FIELD *field)
{
    const struct field *planned = &cursor->scan->shape->schema.fields[index];
    const struct my_shape *detail = cursor->scan->shape->detail;
    if (detail->charsets && (planned->type == TYPE_TEXT || planned->type == TYPE_JSON) &&
        field->charsetnr != detail->collations[index])
        return false;
    return field->org_table_length == 0 || !cursor->scan->select.columns ||
           (strcasecmp(field->name, planned->name) == 0 &&
            (my_result_type(field) == planned->type ||
             (type_is_number(planned->type) && type_is_number(my_result_type(field)))));
}

static bool plan_columns(struct my_cursor *cursor, const MYSQL_FIELD *fields, size_t count, struct err *err)
{
    if (count != cursor->count)
        return sql_refuse_changed_columns(NULL, err);
    for (size_t i = 0; i < cursor->width; i++)
        if (!is_as_planned(cursor, i, &fields[i]))
            return sql_refuse_changed_columns(cursor->scan->shape->schema.fields[i].name, err);
    cursor->columns = ARENA_NEW(&cursor->arena, struct result_column, count);
    if (!cursor->columns)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++)
        cursor->columns[i] =
            (struct result_column){layout_of(&fields[i]), my_result_type(&fields[i]), fields[i].length};
    return true;
}

static bool start_binary(struct my_cursor *cursor, const char *sql, struct err *err)
{
    struct my_conn *conn = cursor->conn;
    MYSQL_STMT *statement = cursor->statement = my_prepare(conn, sql, err);
    if (!statement || !sql_enter(&conn->base, sql, err))
        return false;
    bool ok = mysql_stmt_attr_set(statement, STMT_ATTR_CB_USER_DATA, cursor) == 0 &&
              mysql_stmt_attr_set(statement, STMT_ATTR_CB_RESULT, (const void *)take_value) == 0 &&
              mysql_stmt_execute(statement) == 0;
    cursor->streaming = ok;
    if (!sql_leave(&conn->base, ok || my_fail_statement(conn, statement, err), err))
        return false;
    return plan_columns(cursor, mariadb_stmt_fetch_fields(statement), mysql_stmt_field_count(statement), err);
}

static bool start_text(struct my_cursor *cursor, const char *sql, struct err *err)
{
    struct my_conn *conn = cursor->conn;
    if (!sql_enter(&conn->base, sql, err))
        return false;
    if (mysql_real_query(conn->mysql, sql, strlen(sql)) == 0)
        cursor->result = mysql_use_result(conn->mysql);
    bool ok = cursor->result != NULL;
    cursor->streaming = ok;
    if (!sql_leave(&conn->base, ok || my_fail(conn, err), err))
        return false;
    return plan_columns(cursor, mysql_fetch_fields(cursor->result), mysql_num_fields(cursor->result), err);
}

static bool start(struct my_cursor *cursor, struct err *err)
{
    const struct sql_scan *scan = cursor->scan;
    const struct my_shape *detail = scan->shape->detail;
    cursor->width = scan->shape->schema.count;
    cursor->count = cursor->width + detail->epoch_count;
    cursor->epoch_schema.count = detail->epoch_count;
    if (scan->select.columns)
        buf_printf(&cursor->sql, "SELECT %s%s ", scan->select.columns,
                   detail->epoch_count > 0 ? detail->epoch_columns : "");
    buf_add_text(&cursor->sql, scan->select.rest);
    const char *sql = buf_text(&cursor->sql);
    struct sql_conn *conn = &cursor->conn->base;
    if (!buf_ok(&cursor->sql, err))
        return false;
    if (conn->in_snapshot && scan->table && !cursor->conn->holds_table && !my_check_unchanged(conn, scan->table, err))
        return false;
    cursor->as_stored = scan->raw_text || detail->charsets;
    if (cursor->as_stored && !sql_execute(conn, MY_RESULTS_AS_STORED, NULL, err))
        return false;
    log_debug("reader: %s", sql);
    bool binary = !detail->unpreparable && (scan->fast || detail->has_float);
    return binary ? start_binary(cursor, sql, err) : start_text(cursor, sql, err);
}

struct sql_cursor *my_scan(struct sql_conn *conn, const struct sql_scan *scan, struct err *err)
{
    struct my_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor) {
        err_no_memory(err);
        return NULL;
    }
    cursor->conn = my_conn_of(conn);
    cursor->scan = scan;
    if (start(cursor, err))
        return (struct sql_cursor *)cursor;
    (void)explain_failure(cursor, err);
    my_close_cursor((struct sql_cursor *)cursor);
    return NULL;
}

void my_close_cursor(struct sql_cursor *any)
{
    struct my_cursor *cursor = (struct my_cursor *)any;
    struct sql_conn *conn = &cursor->conn->base;
    if (cursor->streaming && !cursor->finished)
        sql_conn_abandon(conn);
    if (cursor->statement)
        (void)mysql_stmt_close(cursor->statement);
    mysql_free_result(cursor->result);
    struct err ignored;
    if (!conn->broken && cursor->as_stored)
        conn->broken = !sql_execute(conn, MY_RESULTS_AS_UTF8, NULL, &ignored);
    const struct sql_snapshot_table *table = cursor->scan->table;
    cursor->conn->holds_table = conn->in_snapshot && cursor->finished && table && table->alone;
    /* Going back to the savepoint releases the table's lock. It fails if an error has ended the snapshot. */
    if (!conn->broken && conn->in_snapshot && !cursor->conn->holds_table)
        conn->broken = !sql_execute(conn, SQL_UNDO, NULL, &ignored);
    batch_free(&cursor->epochs);
    buf_free(&cursor->sql);
    arena_free(&cursor->arena);
    free(cursor);
}
