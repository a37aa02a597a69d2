#include "sql/read/scan/snapshots.h"

#include "base/log.h"

/* Below these, one connection is as fast as several, and the source is spared the work of aligning them. */
enum { FEW_ROWS = 20000, FEW_TABLES = 50 };

struct snapshots {
    struct read_plan *plan;
    const struct splitter *splitter;
    bool resumable;
    struct snapshot_member *members; /* One for each of the plan's tables. */
    struct sql_snapshot **items;
    size_t count;
};

/* Consecutive tables of one database. */
struct table_run {
    size_t first, count;
};

struct snapshots *snapshots_new(struct read_plan *plan, const struct splitter *splitter)
{
    struct snapshots *snapshots = ARENA_NEW(&plan->pool.arena, struct snapshots, 1);
    struct snapshot_member *members = ARENA_NEW(&plan->pool.arena, struct snapshot_member, plan->table_count);
    if (!snapshots || !members)
        return NULL;
    *snapshots = (struct snapshots){.plan = plan, .splitter = splitter, .members = members};
    return snapshots;
}

const struct snapshot_member *snapshots_member(const struct snapshots *snapshots, size_t table)
{
    return &snapshots->members[table];
}

static size_t split_count(const struct snapshots *snapshots, size_t table)
{
    return splitter_table(snapshots->splitter, table)->split_count;
}

static bool is_small(const struct snapshots *snapshots, struct table_run run)
{
    bool small = !snapshots->plan->pool.driver->snapshots->exported && run.count <= FEW_TABLES;
    uint64_t rows = 0;
    for (size_t i = 0; i < run.count; i++) {
        const struct split_table *table = splitter_table(snapshots->splitter, run.first + i);
        small &= table->split_count == 0 || table->measured;
        rows += table->size;
    }
    return small && rows < FEW_ROWS;
}

static size_t count_connections(const struct snapshots *snapshots, struct table_run run)
{
    const struct read_plan *plan = snapshots->plan;
    bool exported = plan->pool.driver->snapshots->exported;
    if (is_small(snapshots, run))
        return 1;
    size_t channels = (size_t)plan->pool.host->channels;
    size_t allowed = (size_t)plan->config->access.max_connections / plan->database_count;
    /* One connection is kept back, to take locks and to read the catalogue. */
    allowed -= !exported && allowed > 0;
    return plan->config->access.max_connections > 0 ? MIN_OF(channels, allowed) : channels;
}

static bool add_members(struct snapshots *snapshots, struct table_run run, struct sql_snapshot *snapshot,
                        const struct sql_snapshot_table *entries, struct err *err)
{
    for (size_t i = run.first, index = 0; i < run.first + run.count; i++) {
        struct snapshot_member *member = &snapshots->members[i];
        member->snapshot = snapshot;
        if (split_count(snapshots, i) == 0)
            continue;
        member->entry = &entries[index];
        member->index = index++;
        /* A saved position belongs to one split, so splits that are resumed each need a scan of their own. */
        if (split_count(snapshots, i) == 1 || snapshots->resumable)
            continue;
        member->shared_scan = shared_scan_new(err);
        if (!member->shared_scan)
            return false;
    }
    return true;
}

static bool add_snapshot(struct snapshots *snapshots, struct table_run run, bool across_tables, struct err *err)
{
    struct read_plan *plan = snapshots->plan;
    struct arena *arena = &plan->pool.arena;
    size_t max_connections = (size_t)plan->config->access.max_connections;
    struct sql_snapshot_plan wanted = {ARENA_NEW(arena, struct sql_snapshot_table, run.count),
                                       .connections = count_connections(snapshots, run),
                                       .small = is_small(snapshots, run),
                                       .may_add_spare = max_connections != 1,
                                       .connection_limit = max_connections / plan->database_count,
                                       .across_tables = across_tables,
                                       .resumable = snapshots->resumable};
    struct sql_snapshot **items = (struct sql_snapshot **)arena_grow(arena, (void *)snapshots->items, snapshots->count,
                                                                     sizeof(struct sql_snapshot *));
    if (!wanted.tables || !items)
        return err_no_memory(err);
    snapshots->items = items;
    for (size_t i = run.first; i < run.first + run.count; i++) {
        const struct selection *select = &plan->tables[i].select;
        if (split_count(snapshots, i) == 0)
            continue;
        wanted.tables[wanted.table_count++] = (struct sql_snapshot_table){
            .name = selection_is_table(select) ? select->name : NULL, .source = select->name};
        wanted.splits += split_count(snapshots, i);
    }
    if (wanted.splits < 2)
        return true;
    wanted.tables[0].alone = wanted.table_count == 1;
    struct sql_snapshot *snapshot = sql_snapshot_new(&plan->pool, plan->tables[run.first].database->login, wanted, err);
    if (!snapshot)
        return false;
    items[snapshots->count++] = snapshot;
    return add_members(snapshots, run, snapshot, wanted.tables, err);
}

static bool plan_database(struct snapshots *snapshots, struct table_run run, struct err *err)
{
    const struct read_plan *plan = snapshots->plan;
    const struct host *host = plan->pool.host;
    const struct sql_snapshot_dialect *dialect = plan->pool.driver->snapshots;
    bool split = false;
    for (size_t i = 0; i < run.count; i++)
        split |= split_count(snapshots, run.first + i) > 1;
    if (!dialect && split && !host->verifying)
        log_warn("the splits of %s share no snapshot, so a row whose split key changes meanwhile may be read twice or "
                 "not at all",
                 plan->tables[run.first].database->login->url.shown);
    /* A snapshot that is not exported costs the source a lock. `verify` does without: a row that is updated
     * meanwhile shows as a difference anyway. */
    if (!dialect || (host->verifying && !dialect->exported))
        return true;
    /* An increment's window already ends at a time of its own for each table. */
    bool across_tables = plan->found && !host->incremental;
    bool capped = plan->config->access.max_connections > 0;
    if (across_tables || dialect->exported || (split && capped))
        return add_snapshot(snapshots, run, across_tables, err);
    for (size_t i = 0; i < run.count; i++)
        if (split_count(snapshots, run.first + i) > 1 &&
            !add_snapshot(snapshots, (struct table_run){run.first + i, 1}, false, err))
            return false;
    return true;
}

/* A snapshot keeps its connections from its first split to its last. So the engine, which starts the largest splits
 * first, is given sizes by which it finishes one snapshot before it opens the next. Under maxConnections each database
 * has only its share of the connections, and the channels go round as many snapshots as that allows. */
static void order_by_snapshot(const struct snapshots *snapshots, struct split *splits, size_t count)
{
    const struct read_plan *plan = snapshots->plan;
    const uint64_t step = UINT64_C(1) << 36;
    size_t allowed = (size_t)plan->config->access.max_connections;
    size_t side_by_side = allowed > 0 ? MIN_OF(allowed, plan->database_count) : 1;
    const struct sql_snapshot *last = NULL;
    for (size_t i = 0, opened = 0, place = 0; snapshots->count > 1 && i < count; i++, place++) {
        const struct sql_snapshot *snapshot = snapshots->members[splits[i].table].snapshot;
        if (snapshot && snapshot != last) {
            last = snapshot;
            opened++;
            place = 0;
        }
        uint64_t within = side_by_side > 1 ? step - 1 - place : MIN_OF(splits[i].size, step - 1);
        splits[i].size = snapshot ? (snapshots->count - (opened - 1) / side_by_side) * step + within : within;
    }
}

bool snapshots_plan(struct snapshots *snapshots, const struct splits *splits, bool resumable, struct err *err)
{
    const struct read_plan *plan = snapshots->plan;
    snapshots_close(snapshots);
    snapshots->resumable = resumable;
    /* Shards are processes of their own, which no snapshot spans. */
    for (size_t first = 0, end; !plan->pool.host->sharded && first < plan->table_count; first = end) {
        end = first + 1;
        while (end < plan->table_count && plan->tables[end].database == plan->tables[first].database)
            end++;
        if (!plan_database(snapshots, (struct table_run){first, end - first}, err))
            return false;
    }
    order_by_snapshot(snapshots, (struct split *)splits->items, splits->count);
    return true;
}

void snapshots_close(struct snapshots *snapshots)
{
    if (!snapshots)
        return;
    for (size_t i = 0; i < snapshots->plan->table_count; i++) {
        shared_scan_free(snapshots->members[i].shared_scan);
        snapshots->members[i] = (struct snapshot_member){0};
    }
    for (size_t i = 0; i < snapshots->count; i++)
        sql_snapshot_free(snapshots->items[i]);
    snapshots->items = NULL;
    snapshots->count = 0;
}
