/* Values as a driver gives and takes them. Exact numbers go as text, since ODBC's own struct holds only 38 digits, and
 * so does a time of day, whose struct has no fraction. */
#include <ctype.h>

#include "base/number/decimal.h"
#include "base/number/number.h"
#include "base/time/datetime.h"
#include "sql/drivers/odbc/odbc.h"
#include "sql/wire_text.h"

SQLSMALLINT odbc_read_as(const struct odbc_conn *conn, const struct field *field)
{
    if (field->flags & FIELD_LOOSE)
        return SQL_C_CHAR;
    if (field->type == TYPE_BYTES)
        return SQL_C_BINARY;
    if (field->type == TYPE_TEXT || field->type == TYPE_JSON || field->type == TYPE_NAMED)
        return conn->wide ? SQL_C_WCHAR : SQL_C_CHAR;
    if (field->type == TYPE_BOOL)
        return SQL_C_BIT;
    if (conn->dialect->all_as_text)
        return SQL_C_CHAR;
    /* A double holds a float exactly, and MariaDB's driver loses the values of an array of floats. */
    if (field->type == TYPE_FLOAT || field->type == TYPE_DOUBLE)
        return SQL_C_DOUBLE;
    return field->type == TYPE_DATE || field->type == TYPE_TIMESTAMP ? SQL_C_TYPE_TIMESTAMP : SQL_C_CHAR;
}

size_t odbc_fixed_size(SQLSMALLINT c_type)
{
    switch (c_type) {
    case SQL_C_BIT:
        return 1;
    case SQL_C_DOUBLE:
    case SQL_C_SBIGINT:
        return sizeof(double);
    case SQL_C_TYPE_TIMESTAMP:
        return sizeof(SQL_TIMESTAMP_STRUCT);
    default:
        return 0;
    }
}

static struct value read_fixed(enum type type, SQLSMALLINT c_type, const void *data)
{
    struct value value = {.type = type};
    if (c_type == SQL_C_BIT) {
        value.as.integer = *(const unsigned char *)data != 0;
    } else if (c_type == SQL_C_TYPE_TIMESTAMP) {
        const SQL_TIMESTAMP_STRUCT *when = data;
        value.as.datetime = (struct datetime){when->year,
                                              (uint8_t)when->month,
                                              (uint8_t)when->day,
                                              (uint8_t)when->hour,
                                              (uint8_t)when->minute,
                                              (uint8_t)when->second,
                                              .nanos = when->fraction};
        /* A DATE may hold a time of day, as Oracle's does. */
        value.type = datetime_nanos_of_day(&value.as.datetime) != 0 ? TYPE_TIMESTAMP : type;
    } else {
        value.as.real = type == TYPE_FLOAT ? (float)*(const double *)data : *(const double *)data;
    }
    return value;
}

static bool read_wide(struct batch *batch, size_t column, size_t row, enum type type, struct bytes data)
{
    const SQLWCHAR *units = (const SQLWCHAR *)data.data;
    size_t count = data.size / sizeof *units, room = count;
    for (size_t i = 0; i < count; i++)
        room += units[i] < 0x80 ? 0 : 2;
    char *text = arena_bytes(&batch->arena, room);
    if (text)
        column_set(&batch->columns[column], row,
                   (struct value){type, {.bytes = {text, odbc_narrow(text, units, count)}}});
    return text != NULL;
}

/* SQL Server puts a space before an offset, and shows a UUID in capitals. */
static struct bytes respell(enum type type, struct bytes text, char *room)
{
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        bool before_offset = text.data[i] == ' ' && i + 1 < text.size && strchr("+-", text.data[i + 1]);
        if (!before_offset)
            room[size++] = (char)(type == TYPE_UUID ? tolower((unsigned char)text.data[i]) : text.data[i]);
    }
    return (struct bytes){room, size};
}

static bool read_text(struct batch *batch, size_t column, size_t row, enum type type, struct bytes text)
{
    char room[WIRE_TEXT_MAX];
    struct decimal decimal;
    struct column *values = &batch->columns[column];
    if ((type == TYPE_UUID || type == TYPE_INSTANT) && text.size <= sizeof room)
        text = respell(type, text, room);
    if (type == TYPE_DECIMAL && !decimal_parse(text, &decimal)) {
        batch_reject(batch, row, (int)column, "the driver's text is not a valid decimal");
        type = TYPE_TEXT;
    }
    if (!wire_text_read(batch, column, row, type, text))
        return false;
    if (values->types[row] == TYPE_TIME && values->cells[row].natural > NANOS_PER_DAY)
        values->types[row] = TYPE_DURATION;
    return true;
}

bool odbc_read_cell(struct batch *batch, size_t column, size_t row, SQLSMALLINT c_type, struct bytes data)
{
    const struct field *field = &batch->schema->fields[column];
    if (field->flags & FIELD_LOOSE)
        return odbc_sqlite_read(batch, column, row, data);
    if (c_type == SQL_C_WCHAR)
        return read_wide(batch, column, row, field->type, data);
    if (c_type == SQL_C_CHAR || c_type == SQL_C_BINARY)
        return read_text(batch, column, row, field->type, data);
    column_set(&batch->columns[column], row, read_fixed(field->type, c_type, data.data));
    return true;
}

void odbc_format(struct buf *out, const struct field *field, const struct value *value)
{
    char text[WIRE_TEXT_MAX];
    union cell cell = value->as;
    bool finite_date = type_holds_datetime(value->type) && !datetime_is_infinite(&cell.datetime);
    bool before_christ = finite_date && cell.datetime.year < 1 && odbc_field_system(field) == ODBC_POSTGRESQL;
    if (before_christ)
        cell.datetime.year = 1 - cell.datetime.year;
    buf_add_bytes(out, bytes_between(text, wire_text_write(text, value->type, &cell)));
    if (finite_date && value->type == TYPE_INSTANT)
        buf_add_text(out, "+00:00");
    if (before_christ)
        buf_add_text(out, " BC");
}
