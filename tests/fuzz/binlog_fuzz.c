/* A run of the binary log's events is refused, or gives rows. So do the same bytes as any one packed value. */
#include "sql/drivers/mysql/binlog/ddl/alter.h"
#include "sql/drivers/mysql/binlog/describe.h"
#include "sql/drivers/mysql/binlog/json_binary.h"
#include "sql/drivers/mysql/binlog/payload.h"
#include "sql/drivers/mysql/binlog/values.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MAX_EVENTS = 200, MAX_ROWS = 1000 };

static const struct row_plan *plan_map(struct bytes layout, bool mariadb, struct arena *arena)
{
    static const char columns[] = "(y year, i int, u int unsigned, n decimal(11,4), t time(2), b bit(64), k binary(4), "
                                  "e enum('a','b'), d datetime(3), j json) CHARSET utf8mb4";
    struct ddl_parser parser = {columns, arena, "d", .mariadb = mariadb};
    struct sql_login login = {.arena = arena};
    struct my_conn conn = {.base.login = &login, .settings = &(struct my_settings){0}, .mariadb = mariadb};
    struct row_source source;
    struct err err;
    const struct binlog_table *table = ddl_create(&parser, (struct binlog_name){"d", "t"});
    return table && binlog_describe(&conn, table, &source, &err) ? rows_plan(&source, layout, arena, &err) : NULL;
}

static void read_rows(const struct row_plan *plan, const struct binlog_rows *rows)
{
    struct row_reader reader = {0};
    struct change_event event;
    struct err err;
    bool ok = rows_start(&reader, plan, rows, &err);
    for (int i = 0; ok && i < MAX_ROWS && rows_remain(&reader); i++)
        ok = rows_next(&reader, &event, &(bool){false}, &err);
    rows_free(&reader);
}

static void read_events(struct bytes input, bool compressed, int depth)
{
    AUTO_ARENA arena = {0};
    struct payload payload = {0};
    const struct row_plan *plan = NULL;
    struct bytes whole;
    struct binlog_event event;
    struct err err;
    payload_open(&payload, input, compressed);
    for (int i = 0; i < MAX_EVENTS && payload_next(&payload, &whole, &err) && payload.is_open; i++) {
        if (!binlog_read_event(whole, &(bool){false}, &event, &err))
            break;
        if (event.kind == BINLOG_MAP) {
            plan = plan_map(event.as.map.layout, false, &arena);
            plan = plan ? plan : plan_map(event.as.map.layout, true, &arena);
        } else if (event.kind == BINLOG_ROWS && plan) {
            read_rows(plan, &event.as.rows);
        } else if (event.kind == BINLOG_PAYLOAD && depth == 0) {
            read_events(event.as.payload.data, event.as.payload.compressed, depth + 1);
        }
    }
    payload_free(&payload);
}

static void read_values(struct bytes input)
{
    AUTO_BUF text = {0};
    struct err err;
    (void)!json_binary_print(&text, input, input.size % 2, &err);
    (void)!json_binary_patch(&text, bytes_of("{\"a\": [1, {\"b\": 2}], \"cc\": null}"), input, &err);
    (void)!binlog_inflate(input, &text, &err);
    struct wire in = wire_of(input);
    unsigned digits = wire_byte(&in) % 7, precision = wire_byte(&in), scale = wire_byte(&in);
    take_old_time(&in, digits);
    take_old_timestamp(&in, digits);
    take_timestamp(&in, digits);
    take_time(&in, digits);
    take_old_datetime(&in, digits);
    take_decimal(&in, precision, scale, (char[DECIMAL_TEXT_ROOM]){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {(const char *)data, size};
    read_events(input, false, 0);
    read_values(input);
    return 0;
}
