/* Which tables are read in a snapshot, and which share one.
 *
 * Tables that were found, as those of `copy` are, share one. Otherwise a table needs one only if it is split, since a
 * single statement sees one instant by itself. */
#include "base/log.h"
#include "sql/read/scan.h"

/* Below these, one connection is as fast as several, and the source is spared the work of aligning them. */
enum { FEW_ROWS = 20000, FEW_TABLES = 50 };

/* Tables of one database, which follow each other. */
struct table_run {
    struct source_table *tables;
    size_t count;
};

static bool is_small(const struct sql_reader *reader, struct table_run run)
{
    bool small = !reader->pool.driver->snapshots->exported && run.count <= FEW_TABLES;
    uint64_t rows = 0;
    for (size_t i = 0; i < run.count; i++) {
        const struct source_table *table = &run.tables[i];
        small &= table->split_count == 0 || table->measured;
        rows += table->size;
    }
    return small && rows < FEW_ROWS;
}

static size_t count_connections(const struct sql_reader *reader, struct table_run run)
{
    bool exported = reader->pool.driver->snapshots->exported;
    if (is_small(reader, run))
        return 1;
    size_t channels = (size_t)reader->pool.host->channels;
    size_t allowed = (size_t)reader->config->access.max_connections / reader->database_count;
    /* One is left over for a lock, and for looking at the catalogue. */
    allowed -= !exported && allowed > 0;
    return reader->config->access.max_connections > 0 ? MIN_OF(channels, allowed) : channels;
}

static bool add_snapshot(struct sql_reader *reader, struct table_run run, bool across_tables, struct err *err)
{
    struct arena *arena = &reader->pool.arena;
    struct sql_snapshot_plan plan = {ARENA_NEW(arena, struct sql_snapshot_table, run.count),
                                     .connections = count_connections(reader, run),
                                     .small = is_small(reader, run),
                                     .may_add_spare = reader->config->access.max_connections != 1,
                                     .connection_limit =
                                         (size_t)reader->config->access.max_connections / reader->database_count,
                                     .across_tables = across_tables,
                                     .resumable = reader->resumable};
    struct sql_snapshot **snapshots = (struct sql_snapshot **)arena_grow(
        arena, (void *)reader->snapshots, reader->snapshot_count, sizeof(struct sql_snapshot *));
    if (!plan.tables || !snapshots)
        return err_no_memory(err);
    reader->snapshots = snapshots;
    for (size_t i = 0; i < run.count; i++) {
        struct source_table *table = &run.tables[i];
        if (table->split_count == 0)
            continue;
        table->snapshot_index = plan.table_count++;
        table->snapshot_table = &plan.tables[table->snapshot_index];
        plan.tables[table->snapshot_index].name = selection_is_table(&table->select) ? table->select.name : NULL;
        plan.tables[table->snapshot_index].source = table->select.name;
        plan.splits += table->split_count;
    }
    if (plan.splits < 2)
        return true;
    plan.tables[0].alone = plan.table_count == 1;
    struct sql_snapshot *snapshot = sql_snapshot_new(&reader->pool, run.tables->database->login, plan, err);
    if (!snapshot)
        return false;
    snapshots[reader->snapshot_count++] = snapshot;
    for (size_t i = 0; i < run.count; i++) {
        struct source_table *table = &run.tables[i];
        table->snapshot = snapshot;
        /* A saved position belongs to one split, so splits that are resumed each need a scan of their own. */
        if (table->split_count > 1 && !reader->resumable && !(table->shared_scan = shared_scan_new(reader, table, err)))
            return false;
    }
    return true;
}

static bool plan_database(struct sql_reader *reader, struct table_run run, struct err *err)
{
    const struct host *host = reader->pool.host;
    const struct sql_snapshot_dialect *dialect = reader->pool.driver->snapshots;
    bool split = false;
    for (size_t i = 0; i < run.count; i++)
        split |= run.tables[i].split_count > 1;
    if (!dialect && split && !host->verifying)
        log_warn("the splits of %s share no snapshot, so a row whose split key changes meanwhile may be read twice or "
                 "not at all",
                 run.tables->database->login->url.shown);
    /* A row that changes under `verify` shows as a difference anyway, which is not worth a lock. */
    if (!dialect || (host->verifying && !dialect->exported))
        return true;
    /* An increment's window already ends at a time of its own for each table. */
    bool across_tables = reader->found && !host->incremental;
    bool capped = reader->config->access.max_connections > 0;
    if (across_tables || dialect->exported || (split && capped))
        return add_snapshot(reader, run, across_tables, err);
    for (size_t i = 0; i < run.count; i++)
        if (run.tables[i].split_count > 1 && !add_snapshot(reader, (struct table_run){&run.tables[i], 1}, false, err))
            return false;
    return true;
}

/* A snapshot keeps its connections from its first split to its last. So the engine, which starts the largest splits
 * first, is given sizes by which it finishes one snapshot before it opens the next. Under maxConnections each database
 * has only its share of the connections, and the channels go round as many snapshots as that allows. */
static void order_by_snapshot(const struct sql_reader *reader, struct split *splits, size_t count)
{
    const uint64_t step = UINT64_C(1) << 36;
    size_t allowed = (size_t)reader->config->access.max_connections;
    size_t side_by_side = allowed > 0 ? MIN_OF(allowed, reader->database_count) : 1;
    const struct sql_snapshot *last = NULL;
    for (size_t i = 0, opened = 0, place = 0; reader->snapshot_count > 1 && i < count; i++, place++) {
        const struct sql_snapshot *snapshot = reader->tables[splits[i].table].snapshot;
        if (snapshot && snapshot != last) {
            last = snapshot;
            opened++;
            place = 0;
        }
        uint64_t within = side_by_side > 1 ? step - 1 - place : MIN_OF(splits[i].size, step - 1);
        splits[i].size = snapshot ? (reader->snapshot_count - (opened - 1) / side_by_side) * step + within : within;
    }
}

bool sql_reader_plan_snapshots(struct sql_reader *reader, const struct splits *splits, struct err *err)
{
    sql_reader_close_snapshots(reader);
    /* Shards are processes of their own, which no snapshot spans. */
    for (size_t first = 0, end; !reader->pool.host->sharded && first < reader->table_count; first = end) {
        end = first + 1;
        while (end < reader->table_count && reader->tables[end].database == reader->tables[first].database)
            end++;
        if (!plan_database(reader, (struct table_run){&reader->tables[first], end - first}, err))
            return false;
    }
    order_by_snapshot(reader, (struct split *)splits->items, splits->count);
    return true;
}

void sql_reader_close_snapshots(struct sql_reader *reader)
{
    for (size_t i = 0; i < reader->table_count; i++) {
        shared_scan_free(reader->tables[i].shared_scan);
        reader->tables[i].shared_scan = NULL;
        reader->tables[i].snapshot = NULL;
    }
    for (size_t i = 0; i < reader->snapshot_count; i++)
        sql_snapshot_free(reader->snapshots[i]);
    reader->snapshots = NULL;
    reader->snapshot_count = 0;
}
