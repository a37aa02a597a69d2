/* Following PostgreSQL's write-ahead log by logical replication.
 *
 *   obstacles.h, slot.h, place.h   what the server must allow, what a job has there, and places in its log
 *   walsender.h, pgoutput.h        the stream, and its messages
 *   source.h, rows.h               events from those messages, with fields.h and generated.h for the values
 *   table.h, tracked.h             the tables as they are at a place in the log
 *   compare.h, inspection.h        how they have changed, which the log does not say */
#include <stdlib.h>

#include "sql/drivers/postgresql/pg.h"
#include "sql/drivers/postgresql/wal/obstacles.h"
#include "sql/drivers/postgresql/wal/slot.h"
#include "sql/drivers/postgresql/wal/source.h"
#include "sql/drivers/postgresql/wal/table.h"

enum { TABLES_AT_ONCE = 50 }; /* A statement keeps a lock for each. */

struct loan {
    struct sql_pool *pool;
    struct sql_conn *conn;
};

static void loan_end(struct loan *loan)
{
    sql_pool_give(loan->pool, loan->conn);
}

#define BORROW(name, job, err)                              \
    __attribute__((cleanup(loan_end))) struct loan name = { \
        (job)->pool, sql_pool_open((job)->pool, (job)->login, (job)->pool->purpose, err)}

static bool check(const struct log_job *job, const struct log_table *tables, size_t count, struct log_faults *faults,
                  struct arena *arena, struct err *err)
{
    BORROW(loan, job, err);
    return loan.conn && obstacles_of_server(loan.conn, job->name, faults, arena, err) &&
           obstacles_of_tables(loan.conn, job->name, tables, count, NULL, faults, arena, err);
}

static bool publish(struct sql_conn *conn, const char *name, const struct log_table *tables, size_t count,
                    const bool *published, struct err *err)
{
    AUTO_BUF list = {0};
    for (size_t i = 0; i < count; i++) {
        if (!published[i])
            buf_printf(&list, "%sONLY %s", list.size > 0 ? ", " : "", tables[i].sql_name);
        if ((i + 1) % TABLES_AT_ONCE != 0 && i + 1 < count)
            continue;
        if (!buf_ok(&list, err) ||
            (list.size > 0 && !sql_runf(conn, NULL, err, "ALTER PUBLICATION %s ADD TABLE %s", name, buf_text(&list))))
            return false;
        buf_clear(&list);
    }
    return true;
}

static bool attach(const struct log_job *job, const struct json *position, const struct log_table *tables, size_t count,
                   struct err *err)
{
    AUTO_ARENA scratch = {0};
    BORROW(loan, job, err);
    struct log_faults faults = {0};
    struct wal_place place;
    bool *published = ARENA_NEW(&scratch, bool, count);
    if (!loan.conn || !published)
        return loan.conn && err_no_memory(err);
    if (position && !(wal_place_read(position, &place, err) && slot_check(loan.conn, job->name, place, err)))
        return false;
    if (!obstacles_of_tables(loan.conn, job->name, tables, count, published, &faults, &scratch, err))
        return false;
    if (faults.count > 0)
        return err_set(err, ERR_CONFIG, "%s; to mend that: %s", faults.items->what, faults.items->remedy);
    if (!position && !slot_create(loan.conn, job->name, err))
        return false;
    /* The publication may be a new one. */
    if (!position && !obstacles_of_tables(loan.conn, job->name, tables, count, published, &faults, &scratch, err))
        return false;
    return publish(loan.conn, job->name, tables, count, published, err);
}

static bool detach(const struct log_job *job, struct err *err)
{
    BORROW(loan, job, err);
    return loan.conn && slot_drop(loan.conn, job->name, err);
}

static bool write_present(const struct log_job *job, struct json_writer *json, struct err *err)
{
    BORROW(loan, job, err);
    struct wal_place present;
    if (!loan.conn || !wal_place_mark(loan.conn, &present, err))
        return false;
    wal_place_write(json, present);
    return true;
}

struct named_text {
    const char *name, *text;
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct named_text *)a)->name, ((const struct named_text *)b)->name);
}

/* The catalogue obeys the snapshot, so these are the tables as they were at its place. */
static bool write_tables(const struct log_job *job, struct sql_conn *conn, const struct log_table *tables, size_t count,
                         struct json_writer *json, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows listed = {.arena = &scratch};
    if (!wal_list_tables(conn, job->name, 0, &listed, err) || !sql_execute(conn, SQL_UNDO, NULL, err))
        return false;
    struct named_text *found = ARENA_NEW(&scratch, struct named_text, listed.rows);
    for (size_t i = 0; found && i < listed.rows; i++) {
        found[i].text = sql_cell(&listed, i, LISTED_TABLE);
        found[i].name = arena_printf(&scratch, "table:%s.%s", sql_cell_text(&listed, i, LISTED_SCHEMA),
                                     sql_cell_text(&listed, i, LISTED_NAME));
        found = found[i].name ? found : NULL;
    }
    if (!found)
        return err_no_memory(err);
    qsort(found, listed.rows, sizeof *found, compare_names);
    for (size_t i = 0; i < count; i++) {
        AUTO_ARENA arena = {0};
        struct wal_table table;
        struct named_text wanted = {.name = arena_printf(&arena, "table:%s", tables[i].name)};
        if (!wanted.name)
            return err_no_memory(err);
        const struct named_text *match = bsearch(&wanted, found, listed.rows, sizeof *found, compare_names);
        if (!match || !match->text)
            return sql_snapshot_refuse_changed(tables[i].name, err);
        const char *kept =
            wal_table_parse(match->text, &table, &arena, err) ? wal_table_format(&table, &arena, err) : NULL;
        if (!kept)
            return false;
        json_put_raw(json, wanted.name, kept);
    }
    return true;
}

/* A slot that lasts only as long as its connection gives a snapshot together with its exact place in the log. */
static bool share_snapshot(const struct log_job *job, struct sql_conn *sender, struct sql_snapshot_opening *opening,
                           uint64_t *lsn, struct err *err)
{
    enum { CONSISTENT_POINT = 1, SNAPSHOT_NAME };
    struct sql_rows slot = {.arena = sender->login->arena};
    if (!sql_runf(sender, &slot, err, "CREATE_REPLICATION_SLOT %s_%d TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT",
                  job->name, PQbackendPID(pg_conn_of(sender)->pq)))
        return false;
    *lsn = wal_parse_lsn(sql_cell(&slot, 0, CONSISTENT_POINT));
    for (size_t i = 0; i < opening->conn_count; i++)
        if (!pg_import_snapshot(opening->conns[i], sql_cell_text(&slot, 0, SNAPSHOT_NAME), err))
            return false;
    return true;
}

static bool open_snapshot(const struct log_job *job, const struct log_table *tables,
                          struct sql_snapshot_opening *opening, struct json_writer *json, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct wal_place place;
    struct sql_login *login = pg_copy_login(job->login, true, &scratch, err);
    struct sql_conn *sender = login ? sql_connect(login, SQL_READ, err) : NULL;
    bool opened = sender && wal_place_ask(sender, &place, err) && share_snapshot(job, sender, opening, &place.lsn, err);
    sql_disconnect(sender);
    if (!opened)
        return false;
    place.of_snapshot = true;
    wal_place_write(json, place);
    return write_tables(job, opening->conns[0], tables, opening->table_count, json, err);
}

static bool read_status(const struct log_job *job, const struct json *position, struct log_status *status,
                        struct arena *arena, struct err *err)
{
    BORROW(loan, job, err);
    struct slot_state slot;
    struct wal_place place;
    if (!loan.conn || !wal_place_read(position, &place, err) || !slot_read(loan.conn, job->name, &slot, err))
        return false;
    uint64_t present = slot.present.lsn;
    *status = (struct log_status){arena_printf(arena, LSN_FORMAT, LSN_ARGS(place.lsn)), -1, -1, -1,
                                  slot_find_gap(&slot, place)};
    if (slot.exists && !slot.lost)
        status->bytes_held = (int64_t)(present - MIN_OF(present, slot.oldest_held));
    if (!status->problem) {
        status->bytes_behind = (int64_t)(present - place.lsn);
        status->lag_micros = present > place.lsn ? MAX_OF(slot.present.time - place.time, 0) : 0;
    }
    return status->position || err_no_memory(err);
}

const struct sql_log_dialect postgresql_wal = {
    .check = check,
    .attach = attach,
    .detach = detach,
    .write_present = write_present,
    .open_snapshot = open_snapshot,
    .open = wal_source_open,
    .confirm = wal_source_confirm,
    .read_status = read_status,
};
