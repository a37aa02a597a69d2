#include "sql/drivers/mysql/binlog/dump.h"

#include <inttypes.h>
#include <mysqld_error.h>
#include <poll.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/clock.h"
#include "sql/capture/log.h"
#include "sql/drivers/mysql/binlog/numbers.h"

enum { COMMAND_DUMP = 0x12, COMMAND_DUMP_GTID = 0x1e, FIRST_OFFSET = 4, SILENCE_LIMIT_SECONDS = 60 };

/* A second reader with the same id would end the first. */
static uint32_t choose_server_id(void)
{
    uint32_t id = (uint32_t)clock_nanos();
    (void)!getrandom(&id, sizeof id, GRND_NONBLOCK);
    return id | UINT32_C(1) << 30;
}

static bool send_request(struct dump *dump, const struct binlog_place *place, struct err *err)
{
    struct my_conn *conn = my_conn_of(dump->conn);
    bool by_set = place->has_gtids && !conn->mariadb;
    AUTO_BUF request = {0};
    if (by_set) {
        AUTO_BUF set = {0};
        gtids_add_encoded(&set, &place->gtids);
        buf_add(&request, "\0", 2);
        buf_add_le32(&request, choose_server_id());
        buf_add_le32(&request, 0);
        buf_add_le32(&request, FIRST_OFFSET);
        buf_add_le32(&request, 0);
        buf_add_le32(&request, (uint32_t)set.size);
        buf_add_bytes(&request, buf_bytes(&set));
        request.failed |= set.failed;
    } else {
        buf_add_le32(&request, place->has_gtids ? FIRST_OFFSET : (uint32_t)place->offset.bytes);
        buf_add(&request, "\0", 2);
        buf_add_le32(&request, choose_server_id());
        buf_add_text(&request, place->has_gtids ? "" : place->offset.file);
    }
    if (!buf_ok(&request, err) || !sql_enter(dump->conn, "asking for the binary log", err))
        return false;
    enum enum_server_command command = (enum enum_server_command)(by_set ? COMMAND_DUMP_GTID : COMMAND_DUMP);
    bool sent = conn->mysql->methods->db_command(conn->mysql, command, request.data, request.size, 1, NULL) == 0;
    return sql_leave(dump->conn, sent || my_fail(conn, err), err);
}

/* Another MySQL would send all its log to a reader whose transactions it has never seen. */
static bool check_successor(struct sql_conn *conn, const struct binlog_place *place, const char *gtids, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    bool mariadb = my_conn_of(conn)->mariadb;
    if (!place->has_gtids || !*gtids || place->gtids.by_domain != mariadb)
        return log_refuse_gap(err, "its position is on another server (%s), and has no GTIDs that this one knows",
                              place->offset.server);
    if (mariadb)
        return true;
    if (!sql_runf(conn, &rows, err, "SELECT GTID_SUBSET('%s', @@global.gtid_executed)", gtids))
        return false;
    return sql_cell_int(&rows, 0, 0) == 1 ||
           log_refuse_gap(err, "its position is on another server (%s), and this one lacks some of the transactions %s",
                          place->offset.server, gtids);
}

bool dump_open(struct dump *dump, struct sql_login *login, struct binlog_place *place, struct err *err)
{
    AUTO_PLACE present = {0};
    AUTO_BUF gtids = {0};
    *dump = (struct dump){.conn = sql_connect(login, SQL_READ, err), .start = place->offset};
    if (!dump->conn || !place_read_present(dump->conn, &present, err))
        return false;
    bool mariadb = my_conn_of(dump->conn)->mariadb;
    place->has_gtids &= mariadb || present.has_gtids;
    dump->offset = present.offset;
    gtids_add_text(&gtids, &place->gtids);
    if (!buf_ok(&gtids, err))
        return false;
    if (!offset_shares_server(&place->offset, &present.offset)) {
        if (!check_successor(dump->conn, place, buf_text(&gtids), err))
            return false;
    } else if (!offset_reaches(&present.offset, &place->offset)) {
        return log_refuse_gap(err,
                              "the binary log ends before its position %s:%" PRIu64 ", so it was reset or restored",
                              place->offset.file, place->offset.bytes);
    } else if (!place->has_gtids && place->offset.bytes > UINT32_MAX) {
        return log_refuse_gap(err, "without GTIDs the server cannot send %s from beyond 4 GiB", place->offset.file);
    }
    if (!sql_runf(dump->conn, NULL, err,
                  "SET @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32', @master_heartbeat_period "
                  "= %1$" PRId64 ", @source_heartbeat_period = %1$" PRId64 ", @mariadb_slave_capability = 4",
                  DUMP_HEARTBEAT_MS * NANOS_PER_MILLI))
        return false;
    if (mariadb && place->has_gtids &&
        !sql_runf(dump->conn, NULL, err, "SET @slave_connect_state = '%s', @slave_gtid_strict_mode = 1",
                  buf_text(&gtids)))
        return false;
    return send_request(dump, place, err);
}

/* The library may hold events that the socket no longer shows. The next heartbeat then ends the wait. */
bool dump_wait(struct dump *dump, int wait_ms, bool *ready, struct err *err)
{
    *ready = !dump->idle || poll(&(struct pollfd){dump->conn->socket, POLLIN, 0}, 1, wait_ms) > 0;
    if (*ready || clock_nanos() - dump->idle_since < SILENCE_LIMIT_SECONDS * NANOS_PER_SECOND)
        return true;
    return err_set(err, ERR_TRANSIENT, "the server has sent no heartbeat for %d seconds", SILENCE_LIMIT_SECONDS);
}

static bool receive(struct dump *dump, struct bytes *event, struct err *err)
{
    struct my_conn *conn = my_conn_of(dump->conn);
    unsigned long size = mysql_net_read_packet(conn->mysql);
    if (size == (unsigned long)packet_error || size == 0) {
        if (mysql_errno(conn->mysql) == ER_MASTER_FATAL_ERROR_READING_BINLOG)
            return log_refuse_gap(err, "the server cannot send its binary log from there (%s)",
                                  mysql_error(conn->mysql));
        return my_fail(conn, err);
    }
    watch_tick(dump->conn->watch);
    const char *packet = (const char *)conn->mysql->net.read_pos;
    *event = (struct bytes){packet + 1, size - 1};
    return *packet == 0 || err_set(err, ERR_TRANSIENT, "the server has stopped sending its binary log");
}

static bool follow_offset(struct dump *dump, const struct binlog_event *event, struct err *err)
{
    struct binlog_offset *offset = &dump->offset;
    dump->idle = event->kind == BINLOG_HEARTBEAT;
    dump->idle_since = dump->idle ? clock_nanos() : 0;
    if (event->kind == BINLOG_ROTATE) {
        (void)snprintf(offset->file, sizeof offset->file, "%.*s", BYTES_ARGS(event->as.rotate.file));
        offset->bytes = event->as.rotate.offset;
        offset->created = 0;
        return true;
    }
    /* An event has only the low 32 bits of its end, or none. */
    offset->bytes += event->kind >= BINLOG_GTID ? event->size : 0;
    if (event->end != 0) {
        uint32_t ahead = event->end - (uint32_t)offset->bytes, behind = -ahead;
        offset->bytes = behind < ahead && behind <= offset->bytes ? offset->bytes - behind : offset->bytes + ahead;
    }
    if (event->kind != BINLOG_FORMAT)
        return true;
    offset->created = event->time;
    if (dump->start.created == 0 || dump->start.created == event->time || !offset_shares_server(offset, &dump->start) ||
        strcmp(offset->file, dump->start.file) != 0)
        return true;
    return log_refuse_gap(err, "%s is no longer the file that it was, so the log was reset, or this is another server",
                          offset->file);
}

bool dump_next(struct dump *dump, struct binlog_event *event, struct err *err)
{
    for (;;) {
        struct bytes whole = {0};
        if (dump->payload.is_open && !payload_next(&dump->payload, &whole, err))
            return false;
        if (dump->payload.is_open) {
            if (!binlog_read_event(whole, &(bool){false}, event, err))
                return false;
            return event->kind != BINLOG_PAYLOAD || refuse_damaged("compressed transaction", err);
        }
        if (!receive(dump, &whole, err) || !binlog_read_event(whole, &dump->checksums, event, err))
            return false;
        if (!follow_offset(dump, event, err))
            return false;
        if (event->kind != BINLOG_PAYLOAD)
            return true;
        payload_open(&dump->payload, event->as.payload.data, event->as.payload.compressed);
    }
}

void dump_close(struct dump *dump)
{
    if (dump->conn)
        sql_conn_abandon(dump->conn);
    sql_disconnect(dump->conn);
    payload_free(&dump->payload);
}
