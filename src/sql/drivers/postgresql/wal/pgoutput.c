#include "sql/drivers/postgresql/wal/pgoutput.h"

static inline uint64_t take_number(struct wire *in, size_t size)
{
    struct bytes taken = wire_take(in, size);
    uint64_t number = 0;
    for (size_t i = 0; i < taken.size; i++)
        number = number << 8 | (uint8_t)taken.data[i];
    return number;
}

static int64_t take_time(struct wire *in)
{
    return (int64_t)(take_number(in, 8) + PGOUTPUT_EPOCH);
}

static const char *take_name(struct wire *in)
{
    struct bytes name = wire_take(in, strnlen(in->at, wire_left(in)) + 1);
    return name.size > 0 ? name.data : "";
}

struct pgoutput_column pgoutput_take_column(struct pgoutput_list *columns)
{
    struct pgoutput_column column;
    (void)wire_byte(&columns->items); /* Whether it is in the replica identity. */
    column.name = take_name(&columns->items);
    column.type = (uint32_t)take_number(&columns->items, 4);
    column.modifier = (int32_t)take_number(&columns->items, 4);
    return column;
}

uint32_t pgoutput_take_table(struct pgoutput_list *tables)
{
    return (uint32_t)take_number(&tables->items, 4);
}

enum pgoutput_value pgoutput_take_value(struct pgoutput_list *values, struct bytes *text)
{
    uint8_t kind = wire_byte(&values->items);
    if (kind == PGOUTPUT_TEXT)
        *text = wire_take(&values->items, take_number(&values->items, 4));
    else if (kind != PGOUTPUT_NULL && kind != PGOUTPUT_UNCHANGED)
        wire_fail(&values->items);
    return kind;
}

static struct pgoutput_list take_list(struct wire *in, bool of_columns)
{
    size_t count = take_number(in, 2);
    struct pgoutput_list list = {*in, count}, rest = list;
    struct bytes text;
    for (size_t i = 0; i < count && !rest.items.failed; i++) {
        if (of_columns)
            (void)pgoutput_take_column(&rest);
        else
            (void)pgoutput_take_value(&rest, &text);
    }
    *in = rest.items;
    return list;
}

static void read_change(struct wire *in, struct pgoutput_message *message)
{
    message->table = (uint32_t)take_number(in, 4);
    uint8_t mark = wire_byte(in);
    message->whole_old = mark == 'O';
    message->has_old = mark == 'O' || mark == 'K';
    if (message->has_old)
        message->old = take_list(in, false);
    if (message->kind == PGOUTPUT_DELETE) {
        in->failed |= !message->has_old;
        return;
    }
    if (message->has_old && message->kind == PGOUTPUT_UPDATE)
        mark = wire_byte(in);
    in->failed |= mark != 'N';
    message->row = take_list(in, false);
}

static void read_logical(struct wire *in, struct pgoutput_message *message)
{
    message->kind = wire_byte(in);
    switch (message->kind) {
    case PGOUTPUT_BEGIN:
        message->lsn = take_number(in, 8);
        message->committed_at = take_time(in);
        (void)wire_take(in, 4); /* The transaction's id. */
        return;
    case PGOUTPUT_COMMIT:
        (void)wire_take(in, 1 + 8); /* Flags, and where the commit starts. */
        message->lsn = take_number(in, 8);
        message->committed_at = take_time(in);
        return;
    case PGOUTPUT_RELATION:
        message->table = (uint32_t)take_number(in, 4);
        message->schema = take_name(in);
        message->name = take_name(in);
        (void)wire_byte(in); /* The kind of replica identity. */
        message->listed = take_list(in, true);
        return;
    case PGOUTPUT_INSERT:
    case PGOUTPUT_UPDATE:
    case PGOUTPUT_DELETE:
        read_change(in, message);
        return;
    case PGOUTPUT_TRUNCATE:
        message->listed.count = take_number(in, 4);
        (void)wire_byte(in); /* CASCADE and RESTART IDENTITY. The list has the tables that the former reached. */
        message->listed.items = wire_of(wire_take(in, 4 * (uint64_t)message->listed.count));
        return;
    case PGOUTPUT_TYPE:
    case PGOUTPUT_ORIGIN:
        in->at = in->end;
        return;
    default:
        wire_fail(in);
    }
}

bool pgoutput_read(struct bytes data, struct pgoutput_message *message, struct err *err)
{
    struct wire in = wire_of(data);
    *message = (struct pgoutput_message){.kind = wire_byte(&in)};
    if (message->kind == PGOUTPUT_KEEPALIVE) {
        message->lsn = take_number(&in, 8);
        message->sent_at = take_time(&in);
        message->wants_reply = wire_byte(&in);
    } else {
        in.failed |= message->kind != 'w';
        (void)wire_take(&in, 8 + 8); /* Positions that are in no order within a transaction. */
        message->sent_at = take_time(&in);
        read_logical(&in, message);
    }
    if (in.failed || wire_left(&in) > 0)
        return err_set(err, ERR_FATAL,
                       "the server's log has a damaged or unknown message, of kind 0x%02x and %zu bytes",
                       (unsigned)message->kind, data.size);
    return true;
}
