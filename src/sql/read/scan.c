#include "sql/read/scan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "sql/text.h"

/* The limits that servers and proxies put on a result lie below this. */
enum { MAX_RECOUNTED_ROWS = 100000 };

static bool write_select(struct table_scan *scan, const char *condition, struct err *err)
{
    const struct ordering *ordering = &scan->table->ordering;
    struct sql_select *select = &scan->request.select;
    if (!source_table_select(scan->table, condition, select, &scan->arena, err))
        return false;
    if (ordering->key) {
        *select =
            (struct sql_select){ordering->columns, arena_printf(&scan->arena, "%s %s", select->rest, ordering->clause)};
        scan->request.shape = &ordering->shape;
    }
    return select->rest || err_no_memory(err);
}

bool table_scan_open(struct table_scan *scan, struct sql_reader *reader, const struct source_table *table,
                     const char *condition, struct err *err)
{
    *scan = (struct table_scan){reader, table,
                                .request = {.shape = &table->shape,
                                            .table = table->snapshot ? table->snapshot_table : NULL,
                                            .fast = reader->config->access.fast_path,
                                            .raw_text = !is_blank(reader->config->encoding)}};
    if (!write_select(scan, condition, err))
        return false;
    scan->conn = table->snapshot ? sql_snapshot_take(table->snapshot, table->snapshot_index, err)
                                 : sql_pool_take(&reader->pool, table->database->login, err);
    scan->cursor = scan->conn ? scan->conn->driver->scan(scan->conn, &scan->request, err) : NULL;
    return scan->cursor != NULL;
}

/* The key's own columns come after the job's, and the batch then leaves them out of its schema. */
static bool fetch_in_order(struct table_scan *scan, struct batch *batch, bool *end, struct err *err)
{
    const struct schema *schema = batch->schema;
    const char *origin = batch->origin;
    bool ok = batch_reset(batch, &scan->request.shape->schema, batch->capacity, batch->byte_budget * 2, err) &&
              scan->conn->driver->fetch(scan->cursor, batch, end, err) &&
              source_table_mark_position(scan->reader, scan->table, batch, err);
    batch->schema = schema;
    batch->origin = origin;
    return ok;
}

static bool count_rows(struct table_scan *scan, const char *columns, struct sql_rows *rows, struct err *err)
{
    *rows = (struct sql_rows){.arena = &scan->arena};
    return sql_runf(scan->conn, rows, err, "SELECT %s %s", columns, scan->request.select.rest);
}

/* `verify` must not trust a result that a limit has cut short in the same way as the copy's. A count is one row, which
 * no limit cuts. More rows may also have come meanwhile, but then a second result would be longer too. */
static bool recount(struct table_scan *scan, struct err *err)
{
    const struct selection *selection = &scan->table->select;
    if (!scan->reader->pool.host->verifying || scan->rows > MAX_RECOUNTED_ROWS || !selection->name ||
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
    if (scan->table->ordering.key ? !fetch_in_order(scan, batch, end, err)
                                  : !scan->conn->driver->fetch(scan->cursor, batch, end, err))
        return false;
    if (scan->rows == 0 && scan->table->snapshot)
        sql_snapshot_note_rows(scan->table->snapshot, scan->table->snapshot_index);
    scan->rows += batch->rows;
    scan->finished = *end;
    return !*end || recount(scan, err);
}

void table_scan_close(struct table_scan *scan)
{
    if (scan->cursor)
        scan->conn->driver->close_cursor(scan->cursor);
    if (scan->conn && scan->table->snapshot) {
        sql_snapshot_give(scan->table->snapshot, scan->conn);
    } else if (scan->conn) {
        scan->conn->broken |= !scan->finished;
        sql_pool_give(&scan->reader->pool, scan->conn);
    }
    arena_free(&scan->arena);
    *scan = (struct table_scan){0};
}

struct shared_scan {
    struct sql_reader *reader;
    const struct source_table *table;

    pthread_mutex_t lock; /* Guards the rest, and is held while rows are fetched. */
    struct table_scan scan;
    enum { SHARING_UNDECIDED, SHARING_UNUSED, SHARING_READING, SHARING_FINISHED, SHARING_FAILED } state;
    struct err failure;
};

struct shared_scan *shared_scan_new(struct sql_reader *reader, const struct source_table *table, struct err *err)
{
    struct shared_scan *shared = calloc(1, sizeof *shared);
    if (!shared) {
        err_no_memory(err);
        return NULL;
    }
    shared->reader = reader;
    shared->table = table;
    pthread_mutex_init(&shared->lock, NULL);
    return shared;
}

void shared_scan_free(struct shared_scan *shared)
{
    if (!shared)
        return;
    table_scan_close(&shared->scan);
    pthread_mutex_destroy(&shared->lock);
    free(shared);
}

bool shared_scan_decide(struct shared_scan *shared, bool wanted)
{
    pthread_mutex_lock(&shared->lock);
    if (shared->state == SHARING_UNDECIDED)
        shared->state = wanted ? SHARING_READING : SHARING_UNUSED;
    bool used = shared->state != SHARING_UNUSED;
    pthread_mutex_unlock(&shared->lock);
    return used;
}

static void read_shared(struct shared_scan *shared, struct batch *batch, bool *end, struct err *err)
{
    struct table_scan *scan = &shared->scan;
    bool ok = scan->cursor || table_scan_open(scan, shared->reader, shared->table, shared->table->window, err);
    ok = ok && table_scan_fetch(scan, batch, end, err);
    if (ok && !*end)
        return;
    /* A channel would try again from its start, but the rows before went to all of them. */
    if (!ok && err->kind == ERR_TRANSIENT && scan->rows > 0)
        err->kind = ERR_FATAL;
    shared->state = ok ? SHARING_FINISHED : SHARING_FAILED;
    shared->failure = *err;
    table_scan_close(scan);
}

bool shared_scan_fetch(struct shared_scan *shared, struct batch *batch, bool *end, struct err *err)
{
    pthread_mutex_lock(&shared->lock);
    if (shared->state == SHARING_READING)
        read_shared(shared, batch, end, err);
    *end = shared->state == SHARING_FINISHED;
    bool ok = shared->state != SHARING_FAILED;
    if (!ok)
        *err = shared->failure;
    if (!ok && err->kind == ERR_TRANSIENT)
        shared->state = SHARING_READING;
    pthread_mutex_unlock(&shared->lock);
    return ok;
}

void shared_scan_abandon(struct shared_scan *shared)
{
    pthread_mutex_lock(&shared->lock);
    if (shared->state == SHARING_READING) {
        shared->state = SHARING_FAILED;
        /* The other channel has the cause. Unless the job goes on without the table, it is about to stop. */
        bool goes_on =
            host_table_is_given_up(shared->reader->pool.host, (size_t)(shared->table - shared->reader->tables));
        err_record(&shared->failure, goes_on ? ERR_FATAL : ERR_CANCELLED, "another channel has failed on this table");
        table_scan_close(&shared->scan);
    }
    pthread_mutex_unlock(&shared->lock);
}
