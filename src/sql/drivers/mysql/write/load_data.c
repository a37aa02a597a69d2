#include "sql/drivers/mysql/write/load_data.h"

#include "sql/drivers/mysql/write/warnings.h"
#include "sql/text.h"
#include "sql/wire_text.h"

static bool is_converted(const struct field *field)
{
    return field->native == MY_CONVERTED || field->native == MY_LABELS || field->native == MY_BIT;
}

/* The data is declared binary, so that bytes pass unharmed and the server need not look for multi-byte characters. */
static void write_statement(struct buf *sql, const struct sql_target *target)
{
    buf_printf(sql,
               "LOAD DATA LOCAL INFILE '" MY_INFILE_NAME "'%s INTO TABLE %s CHARACTER SET binary FIELDS TERMINATED BY "
               "X'09' ESCAPED BY X'5C' LINES TERMINATED BY X'0A' (",
               target->mode == SQL_REPLACE ? " REPLACE" : "", target->name);
    AUTO_BUF conversions = {0};
    for (size_t i = 0; i < target->sent_count; i++) {
        const struct field *field = sql_sent_field(target, i);
        buf_add_text(sql, i > 0 ? ", " : "");
        if (!is_converted(field)) {
            sql_add_name(sql, &mysql_driver, field->name);
            continue;
        }
        buf_printf(sql, "@rowferry_%zu", i);
        buf_add_text(&conversions, conversions.size > 0 ? ", " : " SET ");
        sql_add_name(&conversions, &mysql_driver, field->name);
        buf_printf(&conversions, " = %s(@rowferry_%zu %s)", field->native == MY_BIT ? "CAST" : "CONVERT", i,
                   field->native == MY_BIT ? "AS UNSIGNED" : "USING utf8mb4");
    }
    buf_add_char(sql, ')');
    buf_add_bytes(sql, buf_bytes(&conversions));
    sql->failed |= conversions.failed;
}

static inline char *write_value(const struct my_loader *loader, char *out, const struct field *field, enum type type,
                                const union cell *cell)
{
    if (type == TYPE_NULL)
        return mempcpy(out, "\\N", 2);
    if (type == TYPE_INSTANT || type == TYPE_BITS) {
        struct value value = my_loader_value(loader, field, (struct value){type, *cell});
        return wire_text_write(out, value.type, &value.as);
    }
    if (type_holds_bytes(type))
        return sql_escape_field(out, cell->bytes);
    /* As text, a single 0 is the year 2000. */
    if (field->native == MY_YEAR && cell->integer == 0)
        return mempcpy(out, "0000", 4);
    return wire_text_write(out, type, cell);
}

static bool encode(struct my_loader *loader, const struct batch *batch, struct err *err)
{
    const struct sql_target *target = loader->target;
    struct buf *data = &loader->data;
    buf_clear(data);
    for (size_t row = 0; row < batch->rows; row++) {
        size_t row_start = data->size;
        for (size_t i = 0; i < target->sent_count; i++) {
            enum type type = (enum type)batch->columns[target->sent[i]].types[row];
            const union cell *cell = batch_cell_in_turn(batch, target->sent[i], row);
            char *out = buf_reserve(data, WIRE_TEXT_MAX + (type_holds_bytes(type) ? 2 * cell->bytes.size : 0));
            if (!out)
                return buf_ok(data, err);
            out = write_value(loader, out, sql_sent_field(target, i), type, cell);
            *out++ = i + 1 < target->sent_count ? '\t' : '\n';
            buf_end_at(data, out);
        }
        /* The server would store a row that it can never send back. Whether this is one is for INSERT to say. */
        if (data->size - row_start > loader->conn->max_packet / 2)
            return err_set(err, ERR_DIRTY_ROW, "a row is near max_allowed_packet");
    }
    return true;
}

bool my_load_data(struct my_loader *loader, const struct batch *batch, size_t *skipped, struct err *err)
{
    struct my_conn *conn = loader->conn;
    if (loader->load_statement.size == 0)
        write_statement(&loader->load_statement, loader->target);
    const char *sql = buf_text(&loader->load_statement);
    if (!buf_ok(&loader->load_statement, err) || !encode(loader, batch, err))
        return false;
    AUTO_ARENA arena = {0};
    struct sql_rows result = {.arena = &arena};
    conn->infile = buf_bytes(&loader->data);
    bool ok = my_execute(&conn->base, sql, &result, err);
    conn->infile = (struct bytes){0};
    buf_clear(&loader->data);
    return ok && my_loader_verify(loader, batch->rows, result.affected, true, skipped, err);
}
