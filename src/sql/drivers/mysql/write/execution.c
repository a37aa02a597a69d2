#include "sql/drivers/mysql/write/execution.h"

#include <endian.h>

#include "base/clock.h"
#include "sql/drivers/mysql/charsets.h"
#include "sql/stored_text.h"
#include "sql/text.h"

enum { HEAD_BYTES = 9, ITERATIONS_AT = 5, UNSIGNED_TYPE = 0x80, FIXED_ROOM = 16 };

static enum enum_field_types parameter_type(enum type type)
{
    switch (type) {
    case TYPE_BOOL:
    case TYPE_INT:
    case TYPE_UINT:
    case TYPE_BITS:
        return MYSQL_TYPE_LONGLONG;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return MYSQL_TYPE_DOUBLE;
    case TYPE_DATE:
        return MYSQL_TYPE_DATE;
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return MYSQL_TYPE_DATETIME;
    case TYPE_DURATION:
        return MYSQL_TYPE_TIME;
    default:
        return type == TYPE_BYTES ? MYSQL_TYPE_BLOB : MYSQL_TYPE_STRING;
    }
}

/* Writes eight bytes whatever `size` is, so there must be room for them. */
static inline char *put(char *at, uint64_t number, size_t size)
{
    number = htole64(number);
    memcpy(at, &number, sizeof number);
    return at + size;
}

static inline char *put_string(char *at, struct bytes text)
{
    enum { SHORT_LIMIT = 251, EIGHT_BYTES_FOLLOW = 254 };
    at = text.size < SHORT_LIMIT ? put(at, text.size, 1) : put(put(at, EIGHT_BYTES_FOLLOW, 1), text.size, 8);
    return mempcpy(at, text.data, text.size);
}

static inline char *put_datetime(char *at, const struct datetime *when, bool with_time)
{
    uint64_t size = !with_time ? 4 : when->nanos > 0 ? 11 : 7;
    uint64_t date = (uint16_t)when->year | (uint64_t)when->month << 16 | (uint64_t)when->day << 24;
    uint64_t time = when->hour | (uint64_t)when->minute << 8 | (uint64_t)when->second << 16;
    put(put(at, size | date << 8 | time << 40, 8), when->nanos / 1000, 4);
    return at + 1 + size;
}

static char *put_duration(char *at, int64_t nanos)
{
    enum { SIZE = 12 };
    uint64_t micros = (uint64_t)(nanos < 0 ? -nanos : nanos) / 1000;
    uint64_t seconds = micros / MICROS_PER_SECOND;
    at = put(put(put(at, SIZE, 1), nanos < 0, 1), seconds / 86400, 4);
    at = put(put(put(at, seconds / 3600 % 24, 1), seconds / 60 % 60, 1), seconds % 60, 1);
    return put(at, micros % MICROS_PER_SECOND, 4);
}

static inline char *put_value(const struct my_loader *loader, char *at, const struct field *field, enum type type,
                              const union cell *cell)
{
    if (type == TYPE_INSTANT || type == TYPE_BITS) {
        struct value value = my_loader_value(loader, field, (struct value){type, *cell});
        return type == TYPE_BITS ? put(at, value.as.natural, 8) : put_datetime(at, &value.as.datetime, true);
    }
    if (type_holds_bytes(type))
        return put_string(at, cell->bytes);
    if (type_holds_datetime(type))
        return put_datetime(at, &cell->datetime, type != TYPE_DATE);
    return type == TYPE_DURATION ? put_duration(at, cell->integer) : put(at, cell->natural, 8);
}

/* The statement's id, a flag, a count that is always 1, a bit for each NULL, and the parameters' types. */
static void write_head(struct buf *data, const struct sql_target *target, size_t rows)
{
    size_t count = rows * target->sent_count, null_bytes = (count + 7) / 8;
    char *at = buf_reserve(data, HEAD_BYTES + null_bytes + 1 + 2 * count);
    if (!at)
        return;
    memset(at, 0, HEAD_BYTES + null_bytes);
    at[ITERATIONS_AT] = 1;
    at += HEAD_BYTES + null_bytes;
    *at++ = 1;
    const char *types = at;
    for (size_t i = 0; i < target->sent_count; i++) {
        enum type type = sql_sent_field(target, i)->type;
        *at++ = (char)parameter_type(type);
        *at++ = (char)(type == TYPE_UINT || type == TYPE_BITS ? UNSIGNED_TYPE : 0);
    }
    for (size_t row = 1; row < rows; row++)
        at = mempcpy(at, types, 2 * target->sent_count);
    buf_end_at(data, at);
}

/* The server stores a BLOB parameter in a text column as it is. There must be room for the codes. */
static void add_stored_codes(struct buf *data, size_t parameters, size_t parameter, struct bytes codes)
{
    AUTO_BUF stored = {0};
    char *room = buf_reserve(&stored, codes.size);
    data->failed |= !room;
    if (!room)
        return;
    data->data[HEAD_BYTES + (parameters + 7) / 8 + 1 + 2 * parameter] = (char)MYSQL_TYPE_BLOB;
    buf_end_at(data, put_string(data->data + data->size, bytes_between(room, my_put_stored_codes(room, codes))));
}

size_t my_encode_execution(struct my_loader *loader, const struct batch *batch, size_t first, size_t rows,
                           uint64_t budget)
{
    const struct sql_target *target = loader->target;
    struct buf *data = &loader->data;
    buf_clear(data);
    write_head(data, target, rows);
    for (size_t row = first, parameter = 0; row < first + rows; row++) {
        for (size_t i = 0; i < target->sent_count; i++, parameter++) {
            enum type type = (enum type)batch->columns[target->sent[i]].types[row];
            const union cell *cell = batch_cell_in_turn(batch, target->sent[i], row);
            size_t size = FIXED_ROOM + MY_PACKET_OVERHEAD + (type_holds_bytes(type) ? cell->bytes.size : 0);
            if (rows > 1 && data->size + size > budget)
                return row - first;
            char *at = buf_reserve(data, size);
            if (!at)
                return rows;
            if (type == TYPE_NULL)
                data->data[HEAD_BYTES + parameter / 8] =
                    (char)(data->data[HEAD_BYTES + parameter / 8] | 1 << parameter % 8);
            else if (type == TYPE_TEXT && sql_is_stored_codes(sql_sent_field(target, i), cell->bytes))
                add_stored_codes(data, rows * target->sent_count, parameter, cell->bytes);
            else
                buf_end_at(data, put_value(loader, at, sql_sent_field(target, i), type, cell));
        }
    }
    return rows;
}

bool my_send_execution(struct my_loader *loader, const MYSQL_STMT *statement)
{
    MYSQL *mysql = loader->conn->mysql;
    uint32_t id = htole32((uint32_t)statement->stmt_id);
    memcpy(loader->data.data, &id, sizeof id);
    return mysql->methods->db_command(mysql, COM_STMT_EXECUTE, loader->data.data, loader->data.size, 1, NULL) == 0 &&
           mysql_read_query_result(mysql) == 0;
}
