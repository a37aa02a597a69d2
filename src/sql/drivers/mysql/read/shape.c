/* The columns of a query, learned without running it. */
#include "sql/drivers/mysql/read/shape.h"

#include <mysqld_error.h>

#include "base/time/zone.h"
#include "sql/stored_text.h"
#include "sql/text.h"

enum { LARGEST_SCALE = 38 };

/* Sets an integer's range, but only for a table's own column: an expression may give more than its type says. */
static void read_range(const MYSQL_FIELD *from, struct field *field)
{
    int bits = from->type == MYSQL_TYPE_TINY ? 8 : from->type == MYSQL_TYPE_SHORT ? 16 : 32;
    if (field->type != TYPE_INT || from->type == MYSQL_TYPE_LONGLONG || from->org_table_length == 0)
        return;
    field->flags |= FIELD_RANGED;
    field->min = from->flags & UNSIGNED_FLAG ? 0 : -(INT64_C(1) << (bits - 1));
    field->max = (uint64_t)(field->min + (INT64_C(1) << bits) - 1);
}

static bool read_field(struct my_conn *conn, const MYSQL_FIELD *from, struct field *field, struct err *err)
{
    *field = (struct field){
        .name = arena_copy(conn->base.login->arena, from->name, from->name_length),
        .type = my_result_type(from),
        .native = from->flags & (ENUM_FLAG | SET_FLAG) ? MY_LABELS : MY_RAW,
        .flags = from->flags & NOT_NULL_FLAG ? FIELD_NOT_NULL : 0,
        .zero_dates = conn->settings->zero_dates,
    };
    read_range(from, field);
    bool fractional = field->type == TYPE_DECIMAL || (field->type >= TYPE_DURATION && field->type <= TYPE_INSTANT);
    if (fractional && from->decimals <= LARGEST_SCALE) {
        field->flags |= FIELD_SCALED;
        field->scale = (int)from->decimals;
    }
    /* The length counts the sign and the point. */
    if (field->type == TYPE_DECIMAL)
        field->precision = (int)from->length - (from->decimals > 0) - !(from->flags & UNSIGNED_FLAG);
    if (field->type == TYPE_TEXT || field->type == TYPE_BYTES)
        field->precision = (int)MIN_OF(from->length, (unsigned long)INT32_MAX);
    if (!field->name)
        return err_no_memory(err);
    if (field->type != TYPE_INSTANT)
        return true;
    field->zone = my_session_zone(&conn->base, err);
    return field->zone != NULL;
}

static bool read_fields(struct my_conn *conn, MYSQL_RES *result, bool from_table, struct sql_shape *shape,
                        struct my_shape *detail, struct err *err)
{
    struct arena *arena = conn->base.login->arena;
    size_t count = result ? mysql_num_fields(result) : 0;
    struct field *fields = ARENA_NEW(arena, struct field, count);
    size_t *epoch_of = ARENA_NEW(arena, size_t, count);
    if (!fields || !epoch_of)
        return err_no_memory(err);
    AUTO_BUF epochs = {0};
    for (size_t i = 0; i < count; i++) {
        const MYSQL_FIELD *from = &mysql_fetch_fields(result)[i];
        if (!read_field(conn, from, &fields[i], err))
            return false;
        detail->has_float |= fields[i].type == TYPE_FLOAT;
        if (from_table && fields[i].zone && !zone_is_fixed(fields[i].zone) && from->org_name_length > 0 &&
            from->table_length > 0) {
            buf_add_text(&epochs, ", FLOOR(UNIX_TIMESTAMP(");
            sql_add_name(&epochs, conn->base.driver, from->table);
            buf_add_char(&epochs, '.');
            sql_add_name(&epochs, conn->base.driver, from->org_name);
            buf_add_text(&epochs, "))");
            epoch_of[detail->epoch_count++] = i;
        }
    }
    detail->epoch_of = epoch_of;
    detail->epoch_columns = buf_keep(&epochs, arena, err);
    *shape = (struct sql_shape){{.fields = fields, .count = count}, detail};
    return detail->epoch_columns != NULL;
}

/* Some statements, such as CALL, show their columns only when they run. */
static MYSQL_RES *run_for_columns(struct my_conn *conn, const char *sql, struct err *err)
{
    if (!sql_enter(&conn->base, sql, err))
        return NULL;
    MYSQL_RES *result = NULL;
    bool ok = mysql_real_query(conn->mysql, sql, strlen(sql)) == 0 || my_fail(conn, err);
    if (ok && !(result = mysql_use_result(conn->mysql)))
        ok = err_set(err, ERR_CONFIG, "the statement gives no columns");
    while (ok && mysql_fetch_row(result))
        watch_tick(conn->base.watch);
    if (ok && mysql_errno(conn->mysql) != 0)
        ok = my_fail(conn, err);
    ok = ok && my_drain(conn, err);
    if (sql_leave(&conn->base, ok, err))
        return result;
    mysql_free_result(result);
    return NULL;
}

/* Drops the epoch columns if the query cannot name them, as may happen behind a view or a derived table. */
static bool check_epoch_columns(struct my_conn *conn, struct sql_select select, struct my_shape *detail,
                                struct err *err)
{
    AUTO_BUF sql = {0};
    buf_printf(&sql, "SELECT %s%s %s", select.columns, detail->epoch_columns, select.rest);
    MYSQL_STMT *statement = my_prepare(conn, buf_text(&sql), err);
    if (statement)
        (void)mysql_stmt_close(statement);
    else
        detail->epoch_count = 0;
    return !conn->base.broken;
}

/* Where a column's character set has codes that Unicode lacks, all the result's text is read as it is stored. */
static bool plan_decoding(struct my_conn *conn, MYSQL_RES *result, struct sql_shape *shape, struct my_shape *detail,
                          struct err *err)
{
    struct arena *arena = conn->base.login->arena;
    size_t count = shape->schema.count;
    bool lossy = false;
    for (size_t i = 0; i < count; i++) {
        const char *name = my_charset_name(&mysql_fetch_fields(result)[i]);
        if (!name || !my_charset_is_lossy(conn, name))
            continue;
        struct sql_stored_text *stored = shape->schema.fields[i].stored_text =
            ARENA_NEW(arena, struct sql_stored_text, 1);
        if (!stored)
            return err_no_memory(err);
        stored->charset = name;
        lossy = true;
    }
    if (!lossy)
        return true;
    unsigned *collations = ARENA_NEW(arena, unsigned, count);
    detail->collations = collations;
    detail->charsets = ARENA_NEW(arena, const struct my_charset *, count);
    if (!collations || !detail->charsets)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        const char *name = my_charset_name(&mysql_fetch_fields(result)[i]);
        collations[i] = mysql_fetch_fields(result)[i].charsetnr;
        if (!name || (detail->charsets[i] = my_charset_learn(conn, name, err)))
            continue;
        /* TiDB has no utf16 in which to give its table. It stores all text as Unicode, so it loses no code. */
        detail->charsets = NULL;
        for (size_t k = 0; k < count; k++)
            shape->schema.fields[k].stored_text = NULL;
        return err->native == ER_UNKNOWN_CHARACTER_SET;
    }
    return true;
}

static bool describe(struct sql_conn *conn, struct sql_select select, struct sql_shape *shape, struct err *err)
{
    struct my_conn *my = my_conn_of(conn);
    struct my_shape *detail = ARENA_NEW(conn->login->arena, struct my_shape, 1);
    AUTO_BUF sql = {0};
    sql_add_select(&sql, select);
    const char *text = buf_text(&sql);
    if (!detail || sql.failed)
        return err_no_memory(err);
    MYSQL_STMT *statement = my_prepare(my, text, err);
    if (!statement && err->native != ER_UNSUPPORTED_PS && err->native != ER_UNKNOWN_COM_ERROR &&
        err->native != ER_MAX_PREPARED_STMT_COUNT_REACHED)
        return false;
    MYSQL_RES *result = statement ? mysql_stmt_result_metadata(statement) : NULL;
    bool ok = !statement || mysql_stmt_param_count(statement) == 0 ||
              err_set(err, ERR_CONFIG, "it has a ? where a value should be");
    detail->unpreparable = !result;
    if (ok && !result && (!statement || sql_starts_with(text, "call show desc describe explain")))
        ok = (result = run_for_columns(my, text, err)) != NULL;
    ok = ok && read_fields(my, result, select.columns != NULL, shape, detail, err);
    ok = ok && plan_decoding(my, result, shape, detail, err);
    mysql_free_result(result);
    if (statement)
        (void)mysql_stmt_close(statement);
    return ok && (detail->epoch_count == 0 || check_epoch_columns(my, select, detail, err));
}

/* A result names its columns' own character sets only while the server is told not to convert them. */
bool my_describe_query(struct sql_conn *conn, struct sql_select select, struct sql_shape *shape, struct err *err)
{
    bool unconverted = conn->purpose == SQL_READ && sql_execute(conn, MY_RESULTS_AS_STORED, NULL, err);
    if (conn->broken)
        return false;
    bool ok = describe(conn, select, shape, err);
    struct err restoring;
    if (!unconverted || conn->broken || sql_execute(conn, MY_RESULTS_AS_UTF8, NULL, &restoring))
        return ok;
    conn->broken = true;
    *err = restoring;
    return false;
}
