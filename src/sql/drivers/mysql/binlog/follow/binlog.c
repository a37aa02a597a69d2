/* The binary log of MariaDB and MySQL as a `struct sql_log_dialect`.
 *
 * The folder above reads the log: dump.h receives it, events.h and rows.h decode it, and table.h has the definitions
 * that it lacks, which ddl/ keeps up to date. This folder follows it:
 *   obstacles.h, snapshot.h, catalog.h   before the stream starts
 *   transactions.h, spool.h              whole transactions, and the position
 *   tracker.h, names.h                   the tables
 *   source.h                             the change events */
#include <inttypes.h>

#include "sql/drivers/mysql/binlog/follow/obstacles.h"
#include "sql/drivers/mysql/binlog/follow/snapshot.h"
#include "sql/drivers/mysql/binlog/follow/source.h"
#include "sql/drivers/mysql/binlog/place.h"

static bool check(const struct log_job *job, const struct log_table *tables, size_t count, struct log_faults *faults,
                  struct arena *arena, struct err *err)
{
    struct sql_conn *conn = sql_pool_open(job->pool, job->login, job->pool->purpose, err);
    bool ok = conn && binlog_list_obstacles(conn, tables, count, faults, arena, err);
    sql_pool_give(job->pool, conn);
    return ok;
}

/* The server keeps its log for as long as its own settings say, whoever reads it. So nothing is made there. */
static bool attach(const struct log_job *job, const struct json *position, const struct log_table *tables, size_t count,
                   struct err *err)
{
    (void)position;
    AUTO_ARENA arena = {0};
    struct log_faults faults = {0};
    if (!check(job, tables, count, &faults, &arena, err))
        return false;
    return faults.count == 0 || err_set(err, ERR_FATAL, "%s: %s", faults.items[0].what, faults.items[0].remedy);
}

static bool detach(const struct log_job *job, struct err *err)
{
    (void)job;
    (void)err;
    return true;
}

static bool write_present(const struct log_job *job, struct json_writer *json, struct err *err)
{
    AUTO_PLACE present = {0};
    struct sql_conn *conn = sql_pool_open(job->pool, job->login, job->pool->purpose, err);
    bool ok = conn && place_read_present(conn, &present, err);
    sql_pool_give(job->pool, conn);
    if (!ok)
        return false;
    json_begin_object(json, "log");
    place_write(json, &present);
    json_end_object(json);
    return true;
}

static void measure(const struct sql_rows *files, const struct binlog_place *place, const struct binlog_offset *present,
                    struct log_status *status)
{
    if (!offset_shares_server(&place->offset, present)) {
        status->problem = place->has_gtids ? NULL : "the position is on another server, and has no GTIDs";
        return;
    }
    size_t first = 0;
    while (first < files->rows && strcmp(sql_cell_text(files, first, 0), place->offset.file) != 0)
        first++;
    if (!offset_reaches(present, &place->offset)) {
        status->problem = "the binary log ends before the position, so it was reset or restored";
    } else if (first == files->rows) {
        status->problem = "the server has purged the position's file of its binary log";
    } else {
        status->bytes_behind = -(int64_t)place->offset.bytes;
        for (size_t i = first; i < files->rows; i++)
            status->bytes_behind += sql_cell_int(files, i, 1);
        status->lag_micros = status->bytes_behind == 0 ? 0 : -1;
    }
}

static bool read_status(const struct log_job *job, const struct json *position, struct log_status *status,
                        struct arena *arena, struct err *err)
{
    AUTO_PLACE place = {0};
    AUTO_PLACE present = {0};
    AUTO_BUF text = {0};
    struct sql_rows files = {.arena = arena};
    if (!place_read(json_get(position, "log"), &place, err))
        return false;
    buf_printf(&text, "%s:%" PRIu64 "%s", place.offset.file, place.offset.bytes, place.has_gtids ? ", GTID " : "");
    gtids_add_text(&text, &place.gtids);
    *status = (struct log_status){buf_keep(&text, arena, err), .bytes_behind = -1, .bytes_held = -1, .lag_micros = -1};
    struct sql_conn *conn = status->position ? sql_pool_open(job->pool, job->login, job->pool->purpose, err) : NULL;
    bool ok = conn && place_read_present(conn, &present, err) && sql_execute(conn, "SHOW BINARY LOGS", &files, err);
    sql_pool_give(job->pool, conn);
    if (ok)
        measure(&files, &place, &present.offset, status);
    return ok;
}

const struct sql_log_dialect mysql_binlog = {
    .check = check,
    .attach = attach,
    .detach = detach,
    .write_present = write_present,
    .open_snapshot = binlog_open_snapshot,
    .open = binlog_open_source,
    .read_status = read_status,
};
