#include "sql/drivers/mysql/binlog/place.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { PLACE_VERSION = 1 };

bool offset_shares_server(const struct binlog_offset *a, const struct binlog_offset *b)
{
    return strcmp(a->server, b->server) == 0;
}

static uint64_t file_number(const char *file)
{
    const char *dot = strrchr(file, '.');
    return dot ? strtoull(dot + 1, NULL, 10) : 0;
}

bool offset_reaches(const struct binlog_offset *a, const struct binlog_offset *b)
{
    if (!offset_shares_server(a, b))
        return false;
    return strcmp(a->file, b->file) == 0 ? a->bytes >= b->bytes : file_number(a->file) > file_number(b->file);
}

static bool set_offset(struct binlog_offset *offset, const char *file, int64_t bytes, struct err *err)
{
    (void)snprintf(offset->file, sizeof offset->file, "%s", file);
    offset->bytes = (uint64_t)bytes;
    return *file || err_set(err, ERR_FATAL, "the server keeps no binary log; set log_bin in its configuration");
}

bool place_read_status(struct sql_conn *conn, struct sql_rows *rows, struct err *err)
{
    bool renamed = !my_conn_of(conn)->mariadb && mysql_get_server_version(my_conn_of(conn)->mysql) >= 80200;
    return sql_execute(conn, renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS", rows, err);
}

bool place_read_present(struct sql_conn *conn, struct binlog_place *place, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows server = {.arena = &arena}, status = {.arena = &arena};
    bool mariadb = my_conn_of(conn)->mariadb;
    if (!sql_execute(conn, mariadb ? "SELECT @@global.server_id" : "SELECT @@server_uuid, @@gtid_mode", &server, err))
        return false;
    if (!place_read_status(conn, &status, err))
        return false;
    place_free(place);
    *place = (struct binlog_place){.gtids.by_domain = mariadb};
    (void)snprintf(place->offset.server, sizeof place->offset.server, "%s", sql_cell_text(&server, 0, 0));
    if (!set_offset(&place->offset, sql_cell_text(&status, 0, 0), sql_cell_int(&status, 0, 1), err))
        return false;
    place->has_gtids = strcmp(sql_cell_text(&server, 0, 1), "ON") == 0;
    return !place->has_gtids || gtids_parse(&place->gtids, my_named_text(&status, 0, "Executed_Gtid_Set"), err);
}

bool place_read_snapshot(struct sql_conn *conn, struct binlog_offset *offset, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!sql_execute(conn, "SHOW STATUS LIKE 'binlog\\_snapshot\\_%'", &rows, err))
        return false;
    return set_offset(offset, sql_cell_text(&rows, 0, 1), sql_cell_int(&rows, 1, 1), err);
}

bool place_find_gtids(struct sql_conn *conn, struct binlog_place *place, struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF file = {0};
    struct sql_rows rows = {.arena = &arena};
    my_add_text_literal(&file, bytes_of(place->offset.file));
    if (!sql_runf(conn, &rows, err, "SELECT BINLOG_GTID_POS(%s, %" PRIu64 ")", buf_text(&file), place->offset.bytes))
        return false;
    place->has_gtids = sql_cell(&rows, 0, 0) != NULL;
    return gtids_parse(&place->gtids, sql_cell_text(&rows, 0, 0), err);
}

void place_write(struct json_writer *json, const struct binlog_place *place)
{
    json_put_int(json, "version", PLACE_VERSION);
    json_put_string(json, "server", place->offset.server);
    json_put_string(json, "file", place->offset.file);
    json_put_uint(json, "offset", place->offset.bytes);
    json_put_uint(json, "created", place->offset.created);
    if (!place->has_gtids)
        return;
    AUTO_BUF text = {0};
    gtids_add_text(&text, &place->gtids);
    json_put_string(json, place->gtids.by_domain ? "domains" : "gtids", buf_text(&text));
    json->out->failed |= text.failed;
}

bool place_read(const struct json *saved, struct binlog_place *place, struct err *err)
{
    const char *server = json_get_string(saved, "server"), *file = json_get_string(saved, "file");
    const char *domains = json_get_string(saved, "domains"),
               *gtids = domains ? domains : json_get_string(saved, "gtids");
    if (json_get_int(saved, "version", 0) != PLACE_VERSION || !server || !file || json_get_int(saved, "offset", 0) <= 0)
        return err_set(err, ERR_FATAL, "the saved position is not one in a binary log, or a newer Rowferry wrote it");
    (void)snprintf(place->offset.server, sizeof place->offset.server, "%s", server);
    place->offset.created = (uint32_t)json_get_int(saved, "created", 0);
    place->has_gtids = gtids != NULL;
    place->gtids.by_domain = domains != NULL;
    if (!set_offset(&place->offset, file, json_get_int(saved, "offset", 0), err))
        return false;
    return !gtids || gtids_parse(&place->gtids, gtids, err);
}

void place_free(struct binlog_place *place)
{
    gtids_free(&place->gtids);
}
