#include "sql/write/writer.h"

#include <stdlib.h>

#include "base/log.h"
#include "sql/apply/table.h"
#include "sql/state/state.h"
#include "sql/text.h"
#include "sql/write/describe.h"
#include "sql/write/increment.h"
#include "sql/write/load/second_pass.h"
#include "sql/write/load/task.h"
#include "sql/write/pushdown.h"
#include "sql/write/read_back.h"
#include "sql/write/steps/scripts.h"
#include "sql/write/steps/sync.h"
#include "sql/write/tables/create.h"
#include "sql/write/target/pre_sql.h"

struct sql_writer {
    struct write_plan plan;
    struct run_locks *locks;
    struct links *links;
    struct waiting *waiting;
    struct swap *swap;
    struct creation *creation;
    struct load load;
    struct sql_change_tables change_tables;
};

static struct write_plan *plan_of(void *job)
{
    struct sql_writer *writer = job;
    return &writer->plan;
}

static bool init(struct sql_writer *writer, const struct sql_driver *driver, const struct sql_writer_config *config,
                 const struct host *host, struct err *err)
{
    struct write_plan *plan = &writer->plan;
    if (!write_plan_init(plan, driver, config, host, err))
        return false;
    if (!pre_sql_check_emptying(plan, err) || !swap_check_options(plan, err))
        return false;
    writer->locks = locks_new(plan);
    writer->links = links_new(plan);
    writer->waiting = waiting_new(plan, writer->links, writer->locks);
    writer->swap = swap_new(plan, writer->locks, writer->links);
    writer->creation = creation_new(plan, writer->locks, writer->swap);
    if (!writer->locks || !writer->links || !writer->waiting || !writer->swap || !writer->creation)
        return err_no_memory(err);
    return load_init(&writer->load, plan, writer->swap, writer->waiting, err);
}

void *sql_writer_create(const struct sql_driver *driver, const void *config, const struct host *host, struct err *err)
{
    struct sql_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        err_no_memory(err);
        return NULL;
    }
    if (init(writer, driver, config, host, err))
        return writer;
    sql_writer_close(writer);
    return NULL;
}

void sql_writer_inspect(void *job)
{
    const struct write_plan *plan = plan_of(job);
    if (!pre_sql_may_create(plan) && !plan->config->create)
        sql_pool_inspect(&plan->pool);
}

struct state_store *sql_writer_open_state(void *job, const char *name, struct err *err)
{
    struct write_plan *plan = plan_of(job);
    return sql_state_open(&plan->pool, plan->tables[0].login, name, err);
}

bool sql_writer_use_state(void *job, struct state_store *store, bool resumable, struct err *err)
{
    struct write_plan *plan = plan_of(job);
    plan->store = store;
    plan->resumable = resumable;
    bool in_target = sql_state_is_on(store, plan->tables[0].login);
    for (size_t i = 0; i < plan->table_count; i++) {
        const struct target_table *table = &plan->tables[i];
        if (resumable && in_target && !sql_state_is_on(store, table->login) &&
            !sql_target_is_keyed(plan->pool.driver, &table->target))
            return err_set(err, ERR_CONFIG,
                           "%s: progress is saved in the first database alone, so a crash could double rows in %s; "
                           "give it a key, and a writeMode other than insert",
                           table->path, table->name);
    }
    return true;
}

bool sql_writer_ask_for_pushdown(void *job, const char **filters, struct err *err)
{
    return pushdown_ask(plan_of(job), filters, err);
}

bool sql_writer_describe(void *job, const struct source *source, struct target *target, struct err *err)
{
    struct sql_writer *writer = job;
    if (writer->plan.pool.host->changes)
        return describe_for_changes(&writer->plan, target, err);
    if (!describe_for_rows(&writer->plan, writer->locks, writer->swap, source, target, err))
        return false;
    bool first = !writer->plan.prepared;
    if (!links_read(writer->links, err) || (first && !swap_check_links(writer->swap, err)))
        return false;
    target->stages = links_stages(writer->links);
    return true;
}

bool sql_writer_find_table(void *job, const struct table_request *request, struct change_table **table, struct err *err)
{
    struct sql_writer *writer = job;
    struct write_plan *plan = &writer->plan;
    AUTO_ARENA scratch = {0};
    const char **names = ARENA_NEW(&scratch, const char *, plan->table_count);
    if (!names)
        return err_no_memory(err);
    for (size_t i = 0; i < plan->table_count; i++)
        names[i] = plan->tables[i].name;
    /* A job that lists no tables has one in its plan, with an empty name. */
    struct strings listed = {names, *plan->tables[0].name ? plan->table_count : 0};
    writer->change_tables.pool = &plan->pool;
    writer->change_tables.login = plan->tables[0].login;
    writer->change_tables.listed = listed;
    writer->change_tables.may_probe = plan->prepared;
    return sql_change_table_find(&writer->change_tables, request, table, err);
}

bool sql_writer_read_back(void *job, const struct read_back_request *request, struct read_back *back, struct err *err)
{
    return read_back_table(plan_of(job), request, back, err);
}

bool sql_writer_session_zone(void *job, const struct zone **zone, struct err *err)
{
    struct write_plan *plan = plan_of(job);
    return sql_pool_session_zone(&plan->pool, plan->tables[0].login, zone, err);
}

bool sql_writer_find_empty(void *job, size_t table_count, bool *empty, struct err *err)
{
    return increment_find_empty(plan_of(job), table_count, empty, err);
}

const char *sql_writer_own_cursor(void *job)
{
    return increment_own_cursor(plan_of(job));
}

bool sql_writer_prepare(void *job, struct err *err)
{
    struct sql_writer *writer = job;
    struct write_plan *plan = &writer->plan;
    const struct sql_writer_config *config = plan->config;
    struct steps steps = steps_start(plan, STATE_STEPS_BEFORE);
    bool script_creates = pre_sql_may_create(plan);
    if (!locks_take_new_file(writer->locks, err))
        return false;
    plan->prepared = true;

    /* preSql may need the tables, so they are created first, unless it may create them itself. */
    if (!script_creates && !create_tables(writer->creation, err))
        return false;
    if (!sql_script_is_only_dml(config->pre_sql) && !config->swap) {
        sql_pool_close_idle(&plan->pool);
        for (size_t i = 0; i < plan->table_count; i++)
            plan->tables[i].described = false;
    }
    if (config->swap && !swap_lock(writer->swap, err))
        return false;
    if (!script_run(&steps, writer->locks, config->pre_sql, "preSql", err))
        return false;
    if (!create_tables(writer->creation, err))
        return false;
    /* preSql may have dropped or added foreign keys. */
    if (!sql_script_is_only_dml(config->pre_sql) && !plan->pool.host->changes)
        links_forget(writer->links);
    if (!plan->pool.host->changes && !links_read(writer->links, err))
        return false;
    if (!waiting_begin(writer->waiting, err))
        return false;
    writer->load.skips_syncs = sync_may_wait(plan);
    return !config->swap || swap_begin(writer->swap, &steps, err);
}

/* The next stage's rows may refer to any of this one's, so none may be left for later. */
bool sql_writer_end_stage(void *job, size_t stage, struct err *err)
{
    struct sql_writer *writer = job;
    if (!second_pass_write_all(&writer->load, err))
        return false;
    return waiting_end_stage(writer->waiting, stage, err);
}

bool sql_writer_finish(void *job, const char *state, struct err *err)
{
    struct sql_writer *writer = job;
    struct write_plan *plan = &writer->plan;
    struct steps steps = steps_start(plan, STATE_STEPS_AFTER);
    (void)state;
    if (!second_pass_write_all(&writer->load, err))
        return false;
    if (!repeats_count(writer->load.repeats, err))
        return false;
    plan->loaded = true;
    sql_pool_close_idle(&plan->pool);

    if (writer->load.skips_syncs && !sync_database(plan, err))
        return false;
    if (plan->config->swap && !swap_finish(writer->swap, &steps, err))
        return false;
    if (!create_indexes_and_sequences(writer->creation, err))
        return false;
    if (!script_run(&steps, writer->locks, plan->config->post_sql, "postSql", err))
        return plan->config->swap && err_wrap(err, "the new rows are in place");
    locks_finish(writer->locks);
    return true;
}

void sql_writer_abort(void *job)
{
    struct sql_writer *writer = job;
    if (writer->plan.config->swap && !writer->plan.resumable)
        swap_discard(writer->swap);
    waiting_discard(writer->waiting);
    locks_release(writer->locks);
    /* Rows that were committed stay, so the report of a failed run counts their repeats too. */
    struct err err;
    if (!repeats_count(writer->load.repeats, &err))
        log_warn("repeated keys could not be counted: %s", err.text);
}

void sql_writer_close(void *job)
{
    struct sql_writer *writer = job;
    if (writer->locks)
        locks_release(writer->locks);
    load_destroy(&writer->load);
    write_plan_destroy(&writer->plan);
    free(writer);
}

void *sql_writer_open(void *job, const struct write_task *request, struct err *err)
{
    struct sql_writer *writer = job;
    return load_task_open(&writer->load, request, err);
}

bool sql_writer_write(void *task, struct batch *batch, struct err *err)
{
    return load_task_write(task, batch, err);
}

bool sql_writer_commit(void *task, const struct progress *progress, enum durability *durability, struct err *err)
{
    return load_task_commit(task, progress, durability, err);
}

void sql_writer_close_task(void *task)
{
    load_task_close(task);
}
