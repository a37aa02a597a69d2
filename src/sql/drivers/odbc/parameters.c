#include "sql/drivers/odbc/parameters.h"

#include "base/number/decimal.h"
#include "sql/affinity.h"
#include "sql/text.h"
#include "sql/wire_text.h"

enum { LONGEST_SHORT_VALUE = 4000, SECONDS_TEXT = 19 };

static bool make_loose(const struct odbc_conn *conn, const struct field *field, struct value value,
                       struct odbc_parameter *parameter, struct arena *arena, struct err *err)
{
    char *room = arena_bytes(arena, WIRE_TEXT_MAX);
    if (!room)
        return err_no_memory(err);
    if (!affinity_store(field, conn->base.login->host->rules, &value, room))
        return err_set(err, ERR_DIRTY_ROW, AFFINITY_REFUSAL, field->declared);
    parameter->as = value.as;
    parameter->c_type = (SQLSMALLINT)(value.type <= TYPE_UINT     ? SQL_C_SBIGINT
                                      : value.type <= TYPE_DOUBLE ? SQL_C_DOUBLE
                                      : value.type == TYPE_BYTES  ? SQL_C_BINARY
                                                                  : SQL_C_CHAR);
    return true;
}

bool odbc_parameter_make(const struct odbc_conn *conn, const struct field *field, struct value value,
                         struct odbc_parameter *parameter, struct arena *arena, struct err *err)
{
    *parameter = (struct odbc_parameter){0, value.as};
    if (value.type == TYPE_NULL)
        return true;
    if (field->flags & FIELD_LOOSE)
        return make_loose(conn, field, value, parameter, arena, err);
    parameter->c_type = odbc_read_as(conn, field);
    if (parameter->c_type == SQL_C_BIT && conn->dialect->all_as_text)
        parameter->c_type = SQL_C_CHAR;
    if (parameter->c_type != SQL_C_CHAR || (type_holds_bytes(value.type) && value.type != TYPE_DECIMAL))
        return true;
    char room[WIRE_TEXT_MAX * 2];
    struct decimal decimal;
    AUTO_BUF text = {0};
    if (value.type == TYPE_DECIMAL) {
        /* Few systems take an exponent in an exact number. */
        if (!decimal_parse(value.as.bytes, &decimal) || decimal.class != DECIMAL_FINITE || decimal.exponent == 0)
            return true;
        (void)decimal_write(&text, &decimal, decimal_written_scale(&decimal));
    } else if (!type_holds_datetime(value.type)) {
        size_t size = (size_t)(wire_text_write(room, value.type, &value.as) - room);
        parameter->as.bytes = (struct bytes){arena_copy(arena, room, size), size};
        return parameter->as.bytes.data || err_no_memory(err);
    } else {
        odbc_format(&text, field, &value);
    }
    parameter->as.bytes = (struct bytes){buf_keep(&text, arena, err), text.size};
    return parameter->as.bytes.data != NULL;
}

size_t odbc_parameter_width(const struct odbc_parameter *parameter)
{
    size_t fixed = odbc_fixed_size(parameter->c_type);
    if (fixed > 0 || !parameter->c_type)
        return fixed;
    return (parameter->as.bytes.size + 1) * (parameter->c_type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : 1);
}

/* Returns its size. */
static SQLLEN put(char *out, const struct odbc_parameter *parameter)
{
    const struct datetime *when = &parameter->as.datetime;
    struct bytes bytes = parameter->as.bytes;
    switch (parameter->c_type) {
    case 0:
        return SQL_NULL_DATA;
    case SQL_C_WCHAR:
        bytes.size = odbc_widen((SQLWCHAR *)out, bytes);
        ((SQLWCHAR *)out)[bytes.size] = 0;
        return (SQLLEN)(bytes.size * sizeof(SQLWCHAR));
    case SQL_C_CHAR:
    case SQL_C_BINARY:
        memcpy(out, bytes.data, bytes.size);
        out[bytes.size] = '\0';
        return (SQLLEN)bytes.size;
    case SQL_C_BIT:
        *out = (char)parameter->as.integer;
        break;
    case SQL_C_TYPE_TIMESTAMP:
        *(SQL_TIMESTAMP_STRUCT *)out = (SQL_TIMESTAMP_STRUCT){
            (SQLSMALLINT)when->year, when->month, when->day, when->hour, when->minute, when->second, when->nanos};
        break;
    default:
        memcpy(out, &parameter->as, sizeof(int64_t));
    }
    return (SQLLEN)odbc_fixed_size(parameter->c_type);
}

/* How the parameter is declared to the driver. Its size must hold the longest value. */
static struct odbc_column declare(const struct field *field, SQLSMALLINT c_type, size_t width)
{
    bool loose = field->flags & FIELD_LOOSE;
    SQLSMALLINT own = odbc_field_type(field);
    size_t length = MAX_OF(c_type == SQL_C_WCHAR ? width / sizeof(SQLWCHAR) - 1 : width - 1, 1);
    bool is_long = length > LONGEST_SHORT_VALUE;
    switch (c_type) {
    case SQL_C_BINARY:
        return (struct odbc_column){.type = is_long ? SQL_LONGVARBINARY : SQL_VARBINARY, .size = length};
    case SQL_C_WCHAR:
        return (struct odbc_column){.type = is_long ? SQL_WLONGVARCHAR : SQL_WVARCHAR, .size = length};
    case SQL_C_BIT:
        return (struct odbc_column){.type = SQL_BIT, .size = 1};
    case SQL_C_SBIGINT:
        return (struct odbc_column){.type = SQL_BIGINT};
    case SQL_C_DOUBLE:
        return (struct odbc_column){.type = SQL_DOUBLE};
    case SQL_C_TYPE_TIMESTAMP:
        return (struct odbc_column){.type = field->type == TYPE_DATE ? SQL_TYPE_DATE : SQL_TYPE_TIMESTAMP,
                                    .size = SECONDS_TEXT + (SQLULEN)(field->scale > 0 ? field->scale + 1 : 0),
                                    .digits = (SQLSMALLINT)field->scale};
    default:
        if (!loose && (own == SQL_DECIMAL || own == SQL_NUMERIC) && field->scale >= 0)
            return (struct odbc_column){own, (SQLSMALLINT)field->scale, (SQLULEN)field->precision, false};
        return (struct odbc_column){.type = is_long ? SQL_LONGVARCHAR : SQL_VARCHAR, .size = length};
    }
}

static bool bind_column(struct odbc_conn *conn, SQLHSTMT handle, size_t number, const struct odbc_block *block,
                        size_t place, struct arena *arena, struct err *err)
{
    const struct field *field = sql_sent_field(block->target, place);
    size_t stride = block->target->sent_count, width = 0;
    SQLSMALLINT c_type = 0;
    for (size_t row = 0; row < block->rows; row++) {
        const struct odbc_parameter *value = &block->values[row * stride + place];
        if (value->c_type)
            c_type = value->c_type;
        width = MAX_OF(width, odbc_parameter_width(value));
    }
    /* Some systems refuse even a NULL of the wrong type. */
    if (!c_type) {
        c_type = (SQLSMALLINT)(conn->dialect->all_as_text ? SQL_C_CHAR : odbc_read_as(conn, field));
        width = odbc_fixed_size(c_type) > 0 ? odbc_fixed_size(c_type) : sizeof(SQLWCHAR);
    }
    char *data = arena_aligned(arena, block->rows * width);
    SQLLEN *sizes = ARENA_NEW(arena, SQLLEN, block->rows);
    if (!data || !sizes)
        return err_no_memory(err);
    for (size_t row = 0; row < block->rows; row++)
        sizes[row] = put(data + row * width, &block->values[row * stride + place]);
    struct odbc_column as = declare(field, c_type, width);
    return odbc_check(conn, handle,
                      unixodbc.BindParameter(handle, (SQLUSMALLINT)number, SQL_PARAM_INPUT, c_type, as.type, as.size,
                                             as.digits, data, (SQLLEN)width, sizes),
                      err);
}

static bool count_result(struct odbc_conn *conn, SQLHSTMT handle, int64_t *count, struct err *err)
{
    SQLRETURN status = unixodbc.Fetch(handle);
    *count = status != SQL_NO_DATA;
    return odbc_check(conn, handle, status, err);
}

/* A driver that takes no arrays may say so only by running the first row alone. */
static bool check_statuses(const SQLUSMALLINT *statuses, size_t rows, SQLULEN processed, struct err *err)
{
    for (size_t row = 0; row < rows; row++)
        if (statuses[row] == SQL_PARAM_ERROR)
            return err_set(err, ERR_DIRTY_ROW, "the ODBC driver refused the row, and gave no reason");
    return rows == 1 || processed == rows ||
           err_set(err, ERR_FATAL, "the ODBC driver took %zu of %zu rows; \"fastPath\": false sends one at a time",
                   (size_t)processed, rows);
}

static bool bind_and_run(struct odbc_conn *conn, struct odbc_prepared *statement, const struct odbc_block *block,
                         struct arena *scratch, int64_t *count, struct err *err)
{
    SQLHSTMT handle = statement->handle;
    const char *sql = buf_text(&statement->sql);
    if (statement->prepared_in != conn->transactions_ended + 1 && !odbc_prepare(conn, handle, sql, err))
        return false;
    statement->prepared_in = conn->transactions_ended + 1;
    SQLUSMALLINT *statuses = ARENA_NEW(scratch, SQLUSMALLINT, block->rows);
    SQLULEN *processed = ARENA_NEW(scratch, SQLULEN, 1);
    if (!statuses || !processed)
        return err_no_memory(err);
    SQLRETURN status = unixodbc.SetStmtAttr(handle, SQL_ATTR_PARAMSET_SIZE, odbc_number(block->rows), 0);
    if (block->rows > 1 && status != SQL_SUCCESS)
        return err_set(err, ERR_FATAL,
                       "the ODBC driver takes no arrays of rows; \"fastPath\": false sends one at a time");
    (void)unixodbc.SetStmtAttr(handle, SQL_ATTR_PARAM_STATUS_PTR, statuses, 0);
    (void)unixodbc.SetStmtAttr(handle, SQL_ATTR_PARAMS_PROCESSED_PTR, processed, 0);
    for (size_t i = 0; i < statement->place_count; i++)
        if (!bind_column(conn, handle, i + 1, block, statement->places[i], scratch, err))
            return false;
    if (!odbc_check(conn, handle, unixodbc.Execute(handle), err))
        return false;
    if (starts_with(sql, "SELECT"))
        return count_result(conn, handle, count, err);
    return odbc_finish(conn, handle, count, err) && check_statuses(statuses, block->rows, *processed, err);
}

bool odbc_prepared_run(struct odbc_conn *conn, struct odbc_prepared *statement, const struct odbc_block *block,
                       struct arena *scratch, int64_t *count, struct err *err)
{
    if (!statement->handle && !(statement->handle = odbc_statement_new(conn, err)))
        return false;
    if (!odbc_enter(conn, statement->handle, buf_text(&statement->sql), err))
        return false;
    bool ok = bind_and_run(conn, statement, block, scratch, count, err);
    (void)unixodbc.FreeStmt(statement->handle, SQL_CLOSE);
    (void)unixodbc.FreeStmt(statement->handle, SQL_RESET_PARAMS);
    (void)unixodbc.SetStmtAttr(statement->handle, SQL_ATTR_PARAM_STATUS_PTR, NULL, 0);
    (void)unixodbc.SetStmtAttr(statement->handle, SQL_ATTR_PARAMS_PROCESSED_PTR, NULL, 0);
    arena_reset(scratch);
    /* A failure may leave a driver's statement half done. */
    statement->prepared_in = ok ? statement->prepared_in : 0;
    return odbc_leave(conn, ok, err);
}

void odbc_prepared_free(struct odbc_conn *conn, struct odbc_prepared *statement)
{
    odbc_statement_free(conn, statement->handle);
    buf_free(&statement->sql);
}
