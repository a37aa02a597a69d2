#include "sql/read/reader.h"

#include <stdlib.h>

#include "base/assert.h"
#include "sql/read/define.h"
#include "sql/read/origin.h"
#include "sql/read/scan/snapshots.h"
#include "sql/read/scan/task.h"
#include "sql/read/source/describe.h"
#include "sql/read/source/find.h"
#include "sql/read/source/naming.h"
#include "sql/read/source/pushdown.h"
#include "sql/read/source/rehearse.h"
#include "sql/read/source/summary.h"
#include "sql/read/source/wanted.h"

struct sql_reader {
    pthread_t planning_thread;
    struct read_plan plan;

    /* These keep something for each table, so they are NULL until the first `describe` has found the tables. */
    struct increments *increments;
    struct splitter *splitter;
    struct orderings *orderings;
    struct snapshots *snapshots;
    struct read_definitions *definitions;
};

/* The job object, in a call that only the planning thread may make. */
static struct sql_reader *planning(void *job)
{
    struct sql_reader *reader = job;
    ASSERT_THREAD(reader->planning_thread);
    return reader;
}

void *sql_reader_create(const struct sql_driver *driver, const void *config, const struct host *host, struct err *err)
{
    struct sql_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        err_no_memory(err);
        return NULL;
    }
    reader->planning_thread = pthread_self();
    if (read_plan_init(&reader->plan, driver, config, host, err))
        return reader;
    sql_reader_close(reader);
    return NULL;
}

void sql_reader_inspect(void *job)
{
    sql_pool_inspect(&planning(job)->plan.pool);
}

bool sql_reader_push_down(void *job, const struct json *filters, struct err *err)
{
    return read_pushdown_assign(&planning(job)->plan, filters, err);
}

static bool create_parts(struct sql_reader *reader, struct err *err)
{
    struct read_plan *plan = &reader->plan;
    reader->increments = increments_new(plan);
    reader->splitter = splitter_new(plan, reader->increments);
    reader->orderings = orderings_new(plan);
    reader->snapshots = snapshots_new(plan, reader->splitter);
    if (!reader->increments || !reader->splitter || !reader->orderings || !reader->snapshots)
        return err_no_memory(err);
    reader->definitions = read_definitions_new(plan, reader->splitter);
    return reader->definitions || err_no_memory(err);
}

bool sql_reader_describe(void *job, struct source *source, struct err *err)
{
    struct sql_reader *reader = planning(job);
    if (!read_find_tables(&reader->plan, err))
        return false;
    if (!reader->definitions && !create_parts(reader, err))
        return false;
    orderings_forget(reader->orderings);
    if (!read_describe_tables(&reader->plan, source, err))
        return false;
    read_definitions_forget(reader->definitions);
    source->catalogued = true;
    return sql_origins_attach(&reader->plan, err);
}

bool sql_reader_define(void *job, size_t table, unsigned risks, struct table_definition *definition, struct err *err)
{
    return read_define(planning(job)->definitions, table, risks, definition, err);
}

void sql_reader_name_table(void *job, size_t table, struct table_name *name)
{
    struct read_plan *plan = &planning(job)->plan;
    read_name_table(plan, &plan->tables[table], name);
}

bool sql_reader_filter(void *job, size_t table, const char *condition, struct err *err)
{
    struct read_plan *plan = &planning(job)->plan;
    return read_add_filter(plan, &plan->tables[table], condition, err);
}

bool sql_reader_summarize(void *job, const struct table_summary **tables, size_t *count, struct err *err)
{
    struct read_plan *plan = &planning(job)->plan;
    if (!read_find_tables(plan, err))
        return false;
    *tables = read_summarize(plan, err);
    *count = plan->table_count;
    return *tables != NULL;
}

bool sql_reader_advance(void *job, size_t table, const struct increment *increment, const struct json *cursor,
                        const char **next_cursor, struct err *err)
{
    return increments_advance(planning(job)->increments, table, increment, cursor, next_cursor, err);
}

bool sql_reader_track_positions(void *job, bool required, struct err *err)
{
    return orderings_track(planning(job)->orderings, required, err);
}

bool sql_reader_session_zone(void *job, const struct zone **zone, struct err *err)
{
    struct read_plan *plan = &planning(job)->plan;
    return sql_pool_session_zone(&plan->pool, plan->databases[0].login, zone, err);
}

bool sql_reader_rehearse(void *job, struct err *err)
{
    return read_rehearse(&planning(job)->plan, err);
}

bool sql_reader_want_rows(void *job, size_t table, const struct wanted_rows *wanted, struct err *err)
{
    struct read_plan *plan = &planning(job)->plan;
    return read_want_rows(plan, &plan->tables[table], wanted, err);
}

bool sql_reader_split(void *job, struct splits *splits, struct err *err)
{
    struct sql_reader *reader = planning(job);
    if (!splitter_split(reader->splitter, splits, err))
        return false;
    return snapshots_plan(reader->snapshots, splits, orderings_are_tracked(reader->orderings), err);
}

void sql_reader_rest(void *job)
{
    struct sql_reader *reader = planning(job);
    snapshots_close(reader->snapshots);
    sql_pool_close_idle(&reader->plan.pool);
}

void sql_reader_close(void *job)
{
    struct sql_reader *reader = planning(job);
    sql_reader_rest(reader);
    read_plan_destroy(&reader->plan);
    free(reader);
}

void *sql_reader_open(void *job, const struct read_task *request, struct err *err)
{
    struct sql_reader *reader = job;
    const struct snapshot_member *member = snapshots_member(reader->snapshots, request->table);
    const struct scan_plan planned = {
        .plan = &reader->plan,
        .table = &reader->plan.tables[request->table],
        .ordering = orderings_get(reader->orderings, request->table),
        .window = increments_window(reader->increments, request->table)->condition,
        .resumable = orderings_are_tracked(reader->orderings),
        .snapshot = member->snapshot,
        .snapshot_table = member->entry,
        .snapshot_index = member->index,
    };
    return split_task_open(&planned, member->shared_scan, request, err);
}

bool sql_reader_next(void *task, struct batch *batch, bool *end, struct err *err)
{
    return split_task_next(task, batch, end, err);
}

void sql_reader_close_task(void *task)
{
    split_task_close(task);
}
