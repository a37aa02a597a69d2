/* What a result's columns hold, by the standard's types. */
#include "sql/affinity.h"
#include "sql/drivers/odbc/odbc.h"
#include "sql/text.h"

#define FIRST_SECOND INT64_C(-62135596800) /* 0001-01-01 */
#define LAST_SECOND UINT64_C(253402300799) /* 9999-12-31 */

enum { TYPE_NAME_SIZE = 1024, NANOSECOND_DIGITS = 9, SINGLE_BITS = 24 };
/* Microsoft's own types. */
enum { SS_UDT = -151, SS_XML = -152, SS_TIME = -154, SS_TIMESTAMPOFFSET = -155 };

static void read_integer(struct field *field, const struct odbc_column *column)
{
    int bits = column->type == SQL_TINYINT ? 8 : column->type == SQL_SMALLINT ? 16 : 32;
    field->type = column->type == SQL_BIGINT && column->is_unsigned ? TYPE_UINT : TYPE_INT;
    if (column->type == SQL_BIGINT)
        return;
    field->flags |= FIELD_RANGED;
    field->min = column->is_unsigned ? 0 : -(INT64_C(1) << (bits - 1));
    field->max = (UINT64_C(1) << (bits - !column->is_unsigned)) - 1;
}

static void read_time(struct field *field, const struct odbc_column *column, enum type type)
{
    field->type = type;
    field->flags |= FIELD_FINITE | (type == TYPE_DATE ? 0 : FIELD_SCALED) | (type == TYPE_TIME ? 0 : FIELD_RANGED);
    field->scale = MIN_OF(MAX_OF(column->digits, 0), NANOSECOND_DIGITS);
    field->min = FIRST_SECOND;
    field->max = LAST_SECOND;
}

static void read_sized(struct field *field, const struct odbc_column *column, enum type type)
{
    field->type = type;
    field->length = column->size;
    if (column->type == SQL_CHAR || column->type == SQL_WCHAR || column->type == SQL_BINARY)
        field->flags |= column->size > 0 ? FIELD_PADDED : 0;
}

static void read_type(struct field *field, const struct odbc_column *column)
{
    switch (column->type) {
    case SQL_BIT:
        field->type = TYPE_BOOL;
        break;
    case SQL_TINYINT:
    case SQL_SMALLINT:
    case SQL_INTEGER:
    case SQL_BIGINT:
        read_integer(field, column);
        break;
    case SQL_REAL:
    case SQL_FLOAT:
    case SQL_DOUBLE:
        field->type = column->type == SQL_REAL || (column->type == SQL_FLOAT && column->size == SINGLE_BITS)
                          ? TYPE_FLOAT
                          : TYPE_DOUBLE;
        field->flags |= FIELD_FINITE;
        break;
    case SQL_DECIMAL:
    case SQL_NUMERIC:
        field->type = TYPE_DECIMAL;
        field->flags |= FIELD_FINITE | FIELD_SCALED;
        field->precision = (int)column->size;
        field->scale = column->digits;
        break;
    case SQL_CHAR:
    case SQL_VARCHAR:
    case SQL_WCHAR:
    case SQL_WVARCHAR:
        read_sized(field, column, TYPE_TEXT);
        break;
    case SQL_BINARY:
    case SQL_VARBINARY:
        read_sized(field, column, TYPE_BYTES);
        break;
    case SQL_LONGVARCHAR:
    case SQL_WLONGVARCHAR:
    case SS_XML:
        field->type = TYPE_TEXT;
        break;
    case SQL_LONGVARBINARY:
    case SS_UDT:
        field->type = TYPE_BYTES;
        break;
    case SQL_TYPE_DATE:
        read_time(field, column, TYPE_DATE);
        break;
    case SQL_TYPE_TIME:
    case SS_TIME:
        read_time(field, column, TYPE_TIME);
        break;
    case SQL_TYPE_TIMESTAMP:
        read_time(field, column, TYPE_TIMESTAMP);
        break;
    case SS_TIMESTAMPOFFSET:
        read_time(field, column, TYPE_INSTANT);
        break;
    case SQL_GUID:
        field->type = TYPE_UUID;
        break;
    default:
        field->type = TYPE_NAMED;
    }
}

static bool describe_field(struct odbc_conn *conn, SQLHSTMT statement, size_t index, struct field *field,
                           struct odbc_column *column, struct arena *arena, struct err *err)
{
    AUTO_BUF name = {0};
    char declared[TYPE_NAME_SIZE] = "";
    SQLLEN is_unsigned = SQL_FALSE;
    SQLSMALLINT size;
    SQLUSMALLINT number = (SQLUSMALLINT)(index + 1);
    if (!odbc_describe_column(conn, statement, index, &name, column, err))
        return false;
    (void)unixodbc.ColAttribute(statement, number, SQL_DESC_TYPE_NAME, declared, sizeof declared, &size, NULL);
    (void)unixodbc.ColAttribute(statement, number, SQL_DESC_UNSIGNED, NULL, 0, NULL, &is_unsigned);
    column->is_unsigned = is_unsigned == SQL_TRUE;
    *field = (struct field){.name = buf_keep(&name, arena, err), .declared = arena_string(arena, declared)};
    if (!field->name || !field->declared)
        return err_no_memory(err);
    read_type(field, column);
    odbc_field_set_native(field, conn->dialect->system, column->type);
    bool ok = !conn->dialect->correct_type || conn->dialect->correct_type(field, err);
    if (ok && field->type != TYPE_INSTANT && type_holds_datetime(field->type) && strcasestr(declared, "WITH ") &&
        strcasestr(declared, "ZONE"))
        ok = err_set(err, ERR_CONFIG, "ODBC would drop the zone of its type, %s; convert it to UTC or to text in SQL",
                     declared);
    return ok || err_wrap(err, "column %s", buf_text(&name));
}

static bool describe_prepared(struct odbc_conn *conn, SQLHSTMT statement, struct sql_shape *shape, struct arena *arena,
                              struct err *err)
{
    SQLSMALLINT count = 0;
    if (!odbc_check(conn, statement, unixodbc.NumResultCols(statement, &count), err))
        return false;
    struct field *fields = ARENA_NEW(arena, struct field, (size_t)count + 1);
    struct odbc_shape *detail = ARENA_NEW(arena, struct odbc_shape, 1);
    if (!fields || !detail || !(detail->columns = ARENA_NEW(arena, struct odbc_column, (size_t)count + 1)))
        return err_no_memory(err);
    *shape = (struct sql_shape){{.fields = fields, .count = (size_t)count}, detail};
    for (size_t i = 0; i < (size_t)count; i++)
        if (!describe_field(conn, statement, i, &fields[i], &detail->columns[i], arena, err))
            return false;
    AUTO_BUF before = {0};
    AUTO_BUF after = {0};
    if (conn->dialect->wrap)
        conn->dialect->wrap(&before, &after, &shape->schema);
    detail->before = buf_keep(&before, arena, err);
    if (!detail->before)
        return false;
    detail->after = buf_keep(&after, arena, err);
    return detail->after != NULL;
}

bool odbc_describe(struct odbc_conn *conn, const char *sql, struct sql_shape *shape, struct arena *arena,
                   struct err *err)
{
    SQLHSTMT statement = odbc_statement_new(conn, err);
    bool ok = statement && odbc_enter(conn, statement, sql, err);
    if (ok) {
        ok = odbc_prepare(conn, statement, sql, err) && describe_prepared(conn, statement, shape, arena, err);
        ok = odbc_leave(conn, ok, err);
    }
    odbc_statement_free(conn, statement);
    return ok;
}

bool odbc_describe_query(struct sql_conn *conn, struct sql_select select, struct sql_shape *shape, struct err *err)
{
    AUTO_BUF sql = {0};
    sql_add_select(&sql, select);
    const char *text = buf_text(&sql);
    if (!buf_ok(&sql, err) || !odbc_describe(odbc_conn_of(conn), text, shape, conn->login->arena, err))
        return false;
    return shape->schema.count > 0 || err_set(err, ERR_CONFIG, "the ODBC driver finds no columns in it");
}

void odbc_adapt_field(struct field *target, const struct field *source)
{
    if (target->flags & FIELD_LOOSE)
        affinity_adapt_field(target, source);
}
