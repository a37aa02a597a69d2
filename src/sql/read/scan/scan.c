#include "sql/read/scan/scan.h"

#include <inttypes.h>

#include "sql/text.h"

/* A result with more rows than this was not cut short: the limits of servers and proxies are lower. */
enum { MAX_RECOUNTED_ROWS = 100000 };

static bool write_select(struct table_scan *scan, const char *condition, struct err *err)
{
    const struct ordering *ordering = scan->planned->ordering;
    struct sql_select *select = &scan->request.select;
    if (!read_table_select(scan->planned->table, condition, select, &scan->arena, err))
        return false;
    if (ordering->key) {
        *select =
            (struct sql_select){ordering->columns, arena_printf(&scan->arena, "%s %s", select->rest, ordering->clause)};
        scan->request.shape = &ordering->shape;
    }
    return select->rest || err_no_memory(err);
}

bool table_scan_open(struct table_scan *scan, const struct scan_plan *planned, const char *condition, struct err *err)
{
    const struct sql_reader_config *config = planned->plan->config;
    *scan = (struct table_scan){planned, .request = {.shape = &planned->table->shape,
                                                     .table = planned->snapshot_table,
                                                     .fast = config->access.fast_path,
                                                     .raw_text = !is_blank(config->encoding)}};
    if (!write_select(scan, condition, err))
        return false;
    scan->conn = planned->snapshot ? sql_snapshot_take(planned->snapshot, planned->snapshot_index, err)
                                   : sql_pool_take(&planned->plan->pool, planned->table->database->login, err);
    if (!scan->conn)
        return false;
    scan->cursor = scan->conn->driver->scan(scan->conn, &scan->request, err);
    return scan->cursor != NULL;
}

/* The key's own columns come after the job's, and the batch then leaves them out of its schema. */
static bool fetch_in_order(struct table_scan *scan, struct batch *batch, bool *end, struct err *err)
{
    const struct schema *schema = batch->schema;
    const char *origin = batch->origin;
    bool ok = batch_reset(batch, &scan->request.shape->schema, batch->capacity, batch->byte_budget * 2, err);
    ok = ok && scan->conn->driver->fetch(scan->cursor, batch, end, err);
    ok = ok && ordering_mark_position(scan->planned->ordering, scan->planned->plan, scan->planned->table, batch, err);
    batch->schema = schema;
    batch->origin = origin;
    return ok;
}

static bool count_rows(struct table_scan *scan, const char *columns, struct sql_rows *rows, struct err *err)
{
    *rows = (struct sql_rows){.arena = &scan->arena};
    return sql_runf(scan->conn, rows, err, "SELECT %s %s", columns, scan->request.select.rest);
}

/* A row limit in the session or in a proxy would cut the copy and `verify` short alike, and they would agree. So
 * `verify` also asks for a count, which is one row. A higher count may just mean new rows, but then a second result
 * would be longer too. */
static bool recount(struct table_scan *scan, struct err *err)
{
    const struct selection *selection = &scan->planned->table->select;
    if (!scan->planned->plan->pool.host->verifying || scan->rows > MAX_RECOUNTED_ROWS || !selection->name ||
        strchr(selection->columns, '(') || sql_starts_with(selection->columns, "distinct distinctrow") ||
        scan->conn->driver->one_writer)
        return true;
    scan->conn->driver->close_cursor(scan->cursor);
    scan->cursor = NULL;
    struct sql_rows counted, listed;
    if (!count_rows(scan, "COUNT(*)", &counted, err))
        return sql_may_go_on(scan->conn, err);
    uint64_t count = (uint64_t)sql_cell_int(&counted, 0, 0);
    if (count <= scan->rows)
        return true;
    if (!count_rows(scan, "1", &listed, err) || !count_rows(scan, "COUNT(*)", &counted, err))
        return false;
    return listed.rows != scan->rows || (uint64_t)sql_cell_int(&counted, 0, 0) != count ||
           err_set(err, ERR_FATAL,
                   "the server counts %" PRIu64 " rows but sends only %" PRIu64
                   ", so a session setting or a proxy limits its results",
                   count, scan->rows);
}

bool table_scan_fetch(struct table_scan *scan, struct batch *batch, bool *end, struct err *err)
{
    if (scan->planned->ordering->key ? !fetch_in_order(scan, batch, end, err)
                                     : !scan->conn->driver->fetch(scan->cursor, batch, end, err))
        return false;
    if (scan->rows == 0 && scan->planned->snapshot)
        sql_snapshot_note_rows(scan->planned->snapshot, scan->planned->snapshot_index);
    scan->rows += batch->rows;
    scan->finished = *end;
    return !*end || recount(scan, err);
}

void table_scan_close(struct table_scan *scan)
{
    if (scan->cursor)
        scan->conn->driver->close_cursor(scan->cursor);
    if (scan->conn && scan->planned->snapshot) {
        sql_snapshot_give(scan->planned->snapshot, scan->conn);
    } else if (scan->conn) {
        scan->conn->broken |= !scan->finished;
        sql_pool_give(&scan->planned->plan->pool, scan->conn);
    }
    arena_free(&scan->arena);
    *scan = (struct table_scan){0};
}
