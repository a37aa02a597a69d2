#include "sql/drivers/mysql/binlog/rows.h"

#include <arpa/inet.h>

#include "base/time/datetime.h"
#include "sql/drivers/mysql/binlog/column_plan.h"
#include "sql/drivers/mysql/binlog/json_binary.h"
#include "sql/drivers/mysql/binlog/numbers.h"
#include "sql/drivers/mysql/binlog/values.h"
#include "sql/drivers/mysql/charsets.h"

bool rows_start(struct row_reader *reader, const struct row_plan *plan, const struct binlog_rows *rows, struct err *err)
{
    size_t count = plan->column_count;
    if (rows->column_count != count)
        return refuse_damaged("rows event", err);
    if (rows->compressed && !binlog_inflate(rows->images, &reader->inflated, err))
        return false;
    struct value *values = (void *)buf_reserve(&reader->cells, 2 * count * (sizeof *values + 1));
    if (!values)
        return err_no_memory(err);
    for (size_t image = 0; image < 2; image++) {
        reader->values[image] = values + image * count;
        reader->present[image] = (uint8_t *)(values + 2 * count) + image * count;
        reader->present_count[image] = 0;
        for (size_t i = 0; i < count; i++) {
            reader->present[image][i] = bit_is_set(rows->present[image], i);
            reader->present_count[image] += reader->present[image][i];
        }
    }
    reader->plan = plan;
    reader->rows = *rows;
    reader->in = wire_of(rows->compressed ? buf_bytes(&reader->inflated) : rows->images);
    return true;
}

static bool keep_text(struct row_reader *reader, struct value *value, struct err *err)
{
    value->as.bytes = (struct bytes){buf_keep(&reader->text, &reader->arena, err), reader->text.size};
    return value->as.bytes.data != NULL;
}

static bool convert_text(struct row_reader *reader, const struct my_charset *charset, struct value *value,
                         struct err *err)
{
    if (my_charset_leaves(charset, value->as.bytes))
        return true;
    if (my_charset_iconv_name(charset) && reader->converted != charset) {
        charset_close(reader->converter);
        reader->converter = charset_open(my_charset_iconv_name(charset), CHARSET_DECODE, err);
        reader->converted = reader->converter ? charset : NULL;
        if (!reader->converter)
            return false;
    }
    struct charset *converter = reader->converted == charset ? reader->converter : NULL;
    if (my_charset_decode_value(charset, converter, value->as.bytes, &reader->text))
        return keep_text(reader, value, err);
    value->type = TYPE_BYTES;
    return true;
}

/* The log cuts the zeros off the end of a BINARY. */
static bool restore_zeros(struct row_reader *reader, size_t size, struct value *value, struct err *err)
{
    struct bytes cut = value->as.bytes;
    if (cut.size >= size)
        return true;
    char *whole = arena_bytes(&reader->arena, size);
    if (!whole)
        return err_no_memory(err);
    memset(mempcpy(whole, cut.data, cut.size), 0, size - cut.size);
    value->as.bytes = (struct bytes){whole, size};
    return true;
}

static bool show_uuid(struct row_reader *reader, struct value *value, struct err *err)
{
    static const uint8_t groups[] = {4, 2, 2, 2, 6};
    struct wire in = wire_of(value->as.bytes);
    buf_clear(&reader->text);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        buf_add_text(&reader->text, i > 0 ? "-" : "");
        buf_add_hex(&reader->text, wire_take(&in, groups[i]));
    }
    return keep_text(reader, value, err);
}

/* MariaDB shortens the first of the longest runs of zeros, even a run of one, which inet_ntop does not. */
static void add_inet6(struct buf *out, const char *address)
{
    char text[INET6_ADDRSTRLEN] = "";
    (void)inet_ntop(AF_INET6, address, text, sizeof text);
    const char *zero = strstr(text, "::") ? NULL : starts_with(text, "0:") ? text : strstr(text, ":0:");
    size_t size = strlen(text);
    if (zero)
        buf_printf(out, "%.*s::%s", (int)(zero - text), text, zero + (zero == text ? 2 : 3));
    else if (!strstr(text, "::") && size > 2 && strcmp(text + size - 2, ":0") == 0)
        buf_printf(out, "%.*s:", (int)size - 1, text);
    else
        buf_add_text(out, text);
}

static bool show_address(struct row_reader *reader, struct value *value, struct err *err)
{
    const uint8_t *parts = (const uint8_t *)value->as.bytes.data;
    buf_clear(&reader->text);
    if (value->as.bytes.size >= sizeof(struct in6_addr))
        add_inet6(&reader->text, value->as.bytes.data);
    else if (value->as.bytes.size == sizeof(struct in_addr))
        buf_printf(&reader->text, "%u.%u.%u.%u", parts[0], parts[1], parts[2], parts[3]);
    return keep_text(reader, value, err);
}

static bool inflate_value(struct row_reader *reader, struct value *value, struct err *err)
{
    struct bytes stored = value->as.bytes;
    if (stored.size > 0 && *stored.data != 0)
        return binlog_inflate(stored, &reader->text, err) && keep_text(reader, value, err);
    if (stored.size > 0)
        value->as.bytes = (struct bytes){stored.data + 1, stored.size - 1};
    return true;
}

static bool read_labels(struct row_reader *reader, const struct column_plan *column, struct value *value,
                        struct err *err)
{
    uint64_t number = take_le(&reader->in, column->size);
    bool known = true;
    if (column->form == FORM_ENUM) {
        known = number == 0 || (number <= column->label_count && column->labels[number - 1].data);
        value->as.bytes = known && number > 0 ? column->labels[number - 1] : bytes_of("");
    } else {
        buf_clear(&reader->text);
        for (; known && number != 0; number &= number - 1) {
            size_t index = (size_t)__builtin_ctzll(number);
            known = index < column->label_count && column->labels[index].data;
            buf_add_text(&reader->text, reader->text.size > 0 ? "," : "");
            buf_add_bytes(&reader->text, known ? column->labels[index] : bytes_of(""));
        }
        if (!keep_text(reader, value, err))
            return false;
    }
    return known || err_set(err, ERR_FATAL,
                            "column %s has a label that the server's catalogue did not show; set "
                            "binlog_row_metadata = FULL on the server, and copy the table again",
                            column->name);
}

static bool read_bits(struct row_reader *reader, const struct column_plan *column, struct value *value, struct err *err)
{
    uint64_t bits = take_be(&reader->in, column->size);
    if (value->type == TYPE_BOOL) {
        value->as.integer = (int64_t)(bits & 1);
        return true;
    }
    char *digits = arena_bytes(&reader->arena, column->digits);
    if (!digits)
        return err_no_memory(err);
    for (size_t i = column->digits; i-- > 0; bits >>= 1)
        digits[i] = (char)('0' + (bits & 1));
    value->as.bytes = (struct bytes){digits, column->digits};
    return true;
}

static bool read_decimal(struct row_reader *reader, const struct column_plan *column, struct value *value,
                         struct err *err)
{
    char *text = arena_bytes(&reader->arena, DECIMAL_TEXT_ROOM);
    if (!text)
        return err_no_memory(err);
    value->as.bytes = bytes_between(text, take_decimal(&reader->in, column->size, column->digits, text));
    return true;
}

static inline struct bytes take_string(struct wire *in, const struct column_plan *column)
{
    return wire_take(in, take_le(in, column->size));
}

static bool read_coded_string(struct row_reader *reader, const struct column_plan *column, struct value *value,
                              struct err *err)
{
    value->as.bytes = take_string(&reader->in, column);
    if (column->form == FORM_JSON) {
        buf_clear(&reader->text);
        return json_binary_print(&reader->text, value->as.bytes, column->old, err) && keep_text(reader, value, err);
    }
    if (column->form == FORM_COMPRESSED) {
        if (!inflate_value(reader, value, err))
            return false;
        return !column->charset || convert_text(reader, column->charset, value, err);
    }
    if (!restore_zeros(reader, column->digits, value, err))
        return false;
    if (column->form == FORM_BINARY)
        return true;
    return column->form == FORM_UUID ? show_uuid(reader, value, err) : show_address(reader, value, err);
}

static inline bool read_value(struct row_reader *reader, const struct column_plan *column, struct value *value,
                              struct err *err)
{
    struct wire *in = &reader->in;
    value->type = column->type;
    switch (column->form) {
    case FORM_NUMBER:
        value->as.natural = (take_le(in, column->size) ^ column->sign) - column->sign;
        return true;
    case FORM_STRING:
        value->as.bytes = take_string(in, column);
        return !column->charset || convert_text(reader, column->charset, value, err);
    case FORM_FLOAT:
        value->as.real = float_from_bits(wire_le32(in));
        return true;
    case FORM_YEAR:
        value->as.integer = wire_byte(in);
        value->as.integer += value->as.integer > 0 ? 1900 : 0;
        return true;
    case FORM_DATE:
        value->as.datetime = take_date(in);
        return true;
    case FORM_DATETIME:
        value->as.datetime = (column->old ? take_old_datetime : take_datetime)(in, column->digits);
        return true;
    case FORM_TIMESTAMP:
        value->as.datetime = (column->old ? take_old_timestamp : take_timestamp)(in, column->digits);
        return true;
    case FORM_TIME:
        value->as.integer = (column->old ? take_old_time : take_time)(in, column->digits);
        return true;
    case FORM_DECIMAL:
        return read_decimal(reader, column, value, err);
    case FORM_BITS:
        return read_bits(reader, column, value, err);
    case FORM_ENUM:
    case FORM_SET:
        return read_labels(reader, column, value, err);
    default:
        return read_coded_string(reader, column, value, err);
    }
}

static bool patch_json(struct row_reader *reader, size_t index, struct err *err)
{
    const struct column_plan *column = &reader->plan->columns[index];
    const struct value *before = &reader->values[0][index];
    struct bytes changes = take_string(&reader->in, column);
    if (before->type != TYPE_JSON)
        return err_set(err, ERR_FATAL,
                       "the log has a partial update of column %s without its old value; set binlog_row_image = FULL "
                       "or binlog_row_value_options = '' for all clients, and copy the table again",
                       column->name);
    buf_clear(&reader->text);
    reader->values[1][index].type = TYPE_JSON;
    if (!json_binary_patch(&reader->text, before->as.bytes, changes, err))
        return false;
    return keep_text(reader, &reader->values[1][index], err);
}

/* A bit for each JSON column says whether it has a list of changes in place of its value. */
static struct bytes take_partial_bits(struct row_reader *reader)
{
    size_t count = 0;
    for (size_t i = 0; i < reader->plan->column_count; i++)
        count += reader->plan->columns[i].form == FORM_JSON;
    bool any = take_packed(&reader->in) & 1;
    return wire_take(&reader->in, any ? (count + 7) / 8 : 0);
}

static bool read_image(struct row_reader *reader, size_t image, struct err *err)
{
    const struct row_plan *plan = reader->plan;
    struct bytes partial = image == 1 && reader->rows.partial_json ? take_partial_bits(reader) : bytes_of("");
    struct bytes nulls = wire_take(&reader->in, (reader->present_count[image] + 7) / 8);
    for (size_t i = 0, taken = 0, documents = 0; i < plan->column_count; i++) {
        const struct column_plan *column = &plan->columns[i];
        struct value *value = &reader->values[image][i];
        bool patched = column->form == FORM_JSON && bit_is_set(partial, documents++);
        if (!bit_is_set(reader->rows.present[image], i) || bit_is_set(nulls, taken++))
            value->type = TYPE_NULL;
        else if (!(patched ? patch_json(reader, i, err) : read_value(reader, column, value, err)))
            return false;
    }
    return !reader->in.failed || refuse_damaged("row", err);
}

/* What an update's new image leaves out is as it was. */
static void complete_update(struct row_reader *reader)
{
    for (size_t i = 0; i < reader->plan->column_count; i++) {
        if (reader->present[0][i] && !bit_is_set(reader->rows.present[1], i)) {
            reader->values[1][i] = reader->values[0][i];
            reader->present[1][i] = 1;
        }
    }
}

static struct event_image image_of(const struct row_reader *reader, size_t image)
{
    bool whole = reader->present_count[image] == reader->plan->column_count;
    return (struct event_image){reader->values[image], whole ? NULL : reader->present[image]};
}

/* A current row's version ends at the last instant that the server has. */
static bool is_history(const struct row_reader *reader, size_t image)
{
    const struct value *end = &reader->values[image][reader->plan->version_end];
    if (end->type != TYPE_INSTANT)
        return end->type != TYPE_NULL && end->as.natural != UINT64_MAX;
    int64_t seconds = datetime_is_real(&end->as.datetime) ? datetime_seconds(&end->as.datetime) : 0;
    return seconds != INT32_MAX && seconds != UINT32_MAX;
}

bool rows_next(struct row_reader *reader, struct change_event *event, bool *shown, struct err *err)
{
    static const enum row_operation operations[] = {ROW_INSERT, ROW_UPDATE, ROW_DELETE};
    const char *start = reader->in.at;
    bool updates = reader->rows.action == BINLOG_UPDATE, versioned = reader->plan->version_end != SIZE_MAX;
    if (reader->arena.used > 0)
        arena_reset(&reader->arena);
    if (!read_image(reader, 0, err) || (updates && !read_image(reader, 1, err)))
        return false;
    if (reader->in.at == start)
        return refuse_damaged("row", err);
    if (updates && reader->present_count[1] < reader->plan->column_count)
        complete_update(reader);
    event->kind = EVENT_CHANGE;
    event->table = reader->plan->table;
    event->operation = operations[reader->rows.action];
    if (updates && versioned && is_history(reader, 1)) {
        event->operation = ROW_DELETE;
        updates = false;
    }
    event->row = image_of(reader, updates);
    event->old = updates ? image_of(reader, 0) : (struct event_image){0};
    event->omits_cascades = reader->rows.checks_keys && event->operation != ROW_INSERT;
    *shown = !versioned || !is_history(reader, 0);
    return true;
}

void rows_free(struct row_reader *reader)
{
    buf_free(&reader->cells);
    buf_free(&reader->inflated);
    buf_free(&reader->text);
    arena_free(&reader->arena);
    charset_close(reader->converter);
}
