/* COPY FROM STDIN. Rows are sent as they are encoded, so the server works at the same time. */
#include "sql/drivers/postgresql/binary.h"
#include "sql/drivers/postgresql/pg.h"
#include "sql/text.h"

enum { PIECE_BYTES = 128 * 1024, FRAME_ROOM = 16 };

static bool add_binary_row(struct buf *out, const struct sql_target *target, const struct batch *batch, size_t row,
                           bool numbered, struct err *err)
{
    char frame[FRAME_ROOM];
    buf_add_bytes(out, bytes_between(frame, put_16(frame, (uint16_t)(target->sent_count + numbered))));
    for (size_t i = 0; i < target->sent_count; i++) {
        enum type type = (enum type)batch->columns[target->sent[i]].types[row];
        if (type == TYPE_NULL)
            buf_add(out, "\377\377\377\377", 4);
        else if (!pg_encode_binary(out, sql_sent_field(target, i), type,
                                   batch_cell_in_turn(batch, target->sent[i], row), err))
            return false;
    }
    if (numbered)
        buf_add_bytes(out, bytes_between(frame, put_32(put_32(frame, 4), (uint32_t)row)));
    return true;
}

static void add_text_row(struct buf *out, const struct sql_target *target, const struct batch *batch, size_t row,
                         bool numbered)
{
    for (size_t i = 0; i < target->sent_count; i++) {
        struct value value = column_get(&batch->columns[target->sent[i]], row);
        if (i > 0)
            buf_add_char(out, '\t');
        if (value.type == TYPE_NULL) {
            buf_add(out, "\\N", 2);
        } else if (type_holds_bytes(value.type) && value.type != TYPE_BYTES) {
            char *at = buf_reserve(out, 2 * value.as.bytes.size);
            if (at)
                buf_end_at(out, sql_escape_field(at, value.as.bytes));
        } else {
            buf_add(out, "\\", value.type == TYPE_BYTES);
            pg_encode_text(out, value);
        }
    }
    if (numbered)
        buf_printf(out, "\t%zu", row);
    buf_add_char(out, '\n');
}

/* In pieces, so that libpq does not make its own copy of one large value. */
static bool send(struct pg_conn *conn, struct buf *data, struct err *err)
{
    if (!buf_ok(data, err))
        return false;
    for (size_t done = 0; done < data->size; done += (size_t)2 * PIECE_BYTES) {
        if (PQputCopyData(conn->pq, data->data + done, (int)MIN_OF(data->size - done, (size_t)2 * PIECE_BYTES)) != 1)
            return pg_check(conn, NULL, PGRES_COPY_IN, err);
        watch_tick(conn->base.watch);
    }
    buf_clear(data);
    return true;
}

bool pg_copy_in(struct pg_conn *conn, const struct sql_target *target, struct pg_copy copy, const struct batch *batch,
                size_t first, size_t count, struct buf *scratch, uint64_t *stored, struct err *err)
{
    if (!sql_enter(&conn->base, copy.sql, err))
        return false;
    AUTO_RESULT started = PQexec(conn->pq, copy.sql);
    if (!pg_check(conn, started, PGRES_COPY_IN, err))
        return sql_leave(&conn->base, false, err);

    static const char header[sizeof PG_COPY_SIGNATURE + 8] = PG_COPY_SIGNATURE;
    buf_clear(scratch);
    buf_add(scratch, header, copy.binary ? sizeof header : 0);
    bool ok = true;
    for (size_t row = first; ok && row < first + count; row++) {
        if (copy.binary)
            ok = add_binary_row(scratch, target, batch, row, copy.numbered, err);
        else
            add_text_row(scratch, target, batch, row, copy.numbered);
        ok = ok && (scratch->size < PIECE_BYTES || send(conn, scratch, err));
    }
    buf_add(scratch, "\377\377", copy.binary ? 2 : 0);
    ok = ok && send(conn, scratch, err);

    struct err ending;
    bool ended = (PQputCopyEnd(conn->pq, ok ? NULL : "a row could not be sent") == 1 ||
                  pg_check(conn, NULL, PGRES_COPY_IN, &ending)) &&
                 pg_finish(conn, stored, &ending);
    if (!ended && (ok || conn->base.broken))
        *err = ending;
    return sql_leave(&conn->base, ok && ended, err);
}
