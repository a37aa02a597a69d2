#include "sql/write/describe.h"

#include "sql/text.h"
#include "sql/write/overlap.h"
#include "sql/write/steps/scripts.h"
#include "sql/write/tables/examine.h"
#include "sql/write/tables/match.h"
#include "sql/write/target/columns.h"
#include "sql/write/target/names.h"
#include "sql/write/target/pairs.h"
#include "sql/write/target/pre_sql.h"

static bool describe_table(struct write_plan *plan, struct swap *swap, struct target_table *table, struct err *err)
{
    struct sql_conn *conn = sql_pool_open(&plan->pool, table->login, SQL_WRITE, err);
    bool may_be_made = pre_sql_may_create(plan) || plan->config->create;
    if (!conn && !(plan->pool.driver->one_writer && err->kind == ERR_CONFIG && may_be_made))
        return false;
    bool ok = table_examine(plan, swap, conn, table, err);
    if (!ok) {
        err_prefix(err, "%s: table %s", table->path, table->name);
        ok = target_give_up(plan, table, err);
    }
    if (ok && conn && !plan->prepared && !plan->pool.host->verifying && table == plan->tables)
        ok = scripts_check(plan, conn, table, err);
    sql_pool_give(&plan->pool, conn);
    return ok;
}

bool describe_for_changes(struct write_plan *plan, struct target *target, struct err *err)
{
    static const struct sql_table any_table = {.transactional = true};
    const struct sql_writer_config *config = plan->config;
    plan->routes = ARENA_NEW(&plan->pool.arena, struct route, 1);
    if (!plan->routes)
        return err_no_memory(err);
    *plan->routes = (struct route){plan->tables, .target = {.table = &any_table}};
    *target = (struct target){.fit = config->coercion,
                              .records_progress = true,
                              .transactions = true,
                              .commit_rows = (uint64_t)config->batch_rows,
                              .commit_bytes = (uint64_t)config->batch_bytes};
    struct sql_conn *conn = sql_pool_open(&plan->pool, plan->tables->login, SQL_WRITE, err);
    bool ok = conn ? scripts_check(plan, conn, plan->tables, err)
                   : plan->pool.driver->one_writer && err->kind == ERR_CONFIG && pre_sql_may_create(plan);
    sql_pool_give(&plan->pool, conn);
    return ok;
}

static bool names_a_table_twice(const struct write_plan *plan)
{
    for (size_t i = 0; i < plan->table_count && !plan->named; i++)
        for (size_t k = 0; k < i; k++)
            if (target_is_same(&plan->tables[k], &plan->tables[i]))
                return true;
    return false;
}

static bool match_tables(struct write_plan *plan, const struct source *source, struct err *err)
{
    const struct sql_writer_config *config = plan->config;
    if (target_names_follow_source(plan) && !target_name_tables(plan, source, err))
        return false;
    if (plan->table_count > 1 && plan->table_count != source->table_count)
        return host_refuse(plan->pool.host, "connection", err,
                           "%zu tables are named for the reader's %zu; name one, or one for each", plan->table_count,
                           source->table_count);
    plan->separate = plan->table_count == source->table_count && !names_a_table_twice(plan);
    plan->resumed = source->resumed;
    plan->catalogued = source->catalogued;
    for (size_t i = source->table_count; i-- > 0;) {
        if (source->tables[i].schema->count == 0)
            continue;
        struct target_table *table = &plan->tables[plan->table_count > 1 ? i : 0];
        table->source = source->tables[i].schema;
        table->source_index = i;
        table->earlier = source->earlier ? source->earlier[i] : (struct earlier_run){0};
    }
    for (size_t i = 0; i < plan->table_count && !target_takes_all_columns(plan); i++) {
        const struct schema *schema = plan->tables[i].source;
        if (schema && config->columns.count != schema->count)
            return host_refuse(plan->pool.host, "column", err, "the reader gives %zu columns, but the writer takes %zu",
                               schema->count, config->columns.count);
    }
    return true;
}

static bool plan_routes(struct write_plan *plan, const struct swap *swap, const struct source *source,
                        struct target *target, struct err *err)
{
    struct table *tables = ARENA_NEW(&plan->pool.arena, struct table, source->table_count);
    struct target_facts *facts = ARENA_NEW(&plan->pool.arena, struct target_facts, source->table_count);
    plan->routes = ARENA_NEW(&plan->pool.arena, struct route, source->table_count);
    if (!tables || !facts || !plan->routes)
        return err_no_memory(err);
    plan->route_count = source->table_count;
    target->keyed = true;
    for (size_t i = 0; i < source->table_count; i++) {
        struct route *route = &plan->routes[i];
        const struct target_table *table = &plan->tables[plan->table_count > 1 ? i : 0];
        route->table = table;
        tables[i].name = target_shown_name(plan, table);
        if (host_table_is_given_up(plan->pool.host, i))
            continue;
        if (i > 0 && table == route[-1].table && source->tables[i].schema == source->tables[i - 1].schema) {
            *route = route[-1];
        } else if (table->described &&
                   !route_pair_columns(plan, route, &source->tables[i], swap_staging_of(swap, table), err)) {
            if (!target_give_up(plan, table, err))
                return false;
            continue;
        }
        route->source_name = source->tables[i].name;
        match_plan_repeats(plan, route, source->tables[i].schema, !plan->separate && source->table_count > 1);
        tables[i].schema = table->described && source->tables[i].schema->count > 0 ? &route->target.schema : NULL;
        facts[i] = (struct target_facts){table->described ? sql_target_is_keyed(plan->pool.driver, &table->target)
                                                          : table->will_be_keyed,
                                         table->fresh, table->needs_cursor};
        target->keyed &= facts[i].keyed;
    }
    target->tables = tables;
    target->facts = facts;
    return true;
}

/* With requireEmpty, a table that holds rows which could be doubled has been refused by now. */
static bool replaces_rows(const struct write_plan *plan)
{
    if (plan->config->swap || plan->config->require_empty)
        return true;
    for (size_t i = 0; i < plan->table_count; i++) {
        const struct target_table *table = &plan->tables[i];
        bool may_double = table->need != NEEDS_TABLE && !table->will_be_keyed && !target_is_given_up(plan, table);
        if (may_double && !pre_sql_removes_from(plan, table))
            return false;
    }
    return true;
}

bool describe_for_rows(struct write_plan *plan, struct run_locks *locks, struct swap *swap, const struct source *source,
                       struct target *target, struct err *err)
{
    const struct sql_writer_config *config = plan->config;
    if (!match_tables(plan, source, err) || !pre_sql_check_emptying(plan, err))
        return false;
    if (!swap_plan(swap, err) || !locks_take_early(locks, source, err))
        return false;
    const char *without_rollback = NULL;
    bool defines = false;
    for (size_t i = 0; i < plan->table_count; i++) {
        struct target_table *table = &plan->tables[i];
        if (!table->described && !target_is_given_up(plan, table) && !describe_table(plan, swap, table, err))
            return false;
        if (table->described && !table->table.transactional)
            without_rollback = table->name;
        defines |= table->need != NEEDS_NOTHING;
    }
    if (!plan->prepared && !plan->pool.host->verifying && !overlap_check(plan, source, err))
        return false;
    int64_t connections = config->access.max_connections;
    *target = (struct target){
        .fit = config->coercion,
        .refuses_rejects = config->swap,
        .records_progress = true,
        .destructive = pre_sql_exists(plan) || config->swap || defines,
        .transactions = true,
        /* Rows that cannot be rolled back go one at a time anyway, and so a failed job counts each that it stored. */
        .commit_rows = without_rollback ? 1 : (uint64_t)config->batch_rows,
        .commit_bytes = without_rollback ? 1 : (uint64_t)config->batch_bytes,
        .without_rollback = without_rollback,
        .one_transaction = plan->pool.driver->one_writer,
        .max_tasks = (int)(connections - (connections > 1 && locks_holders(locks))),
        .separate = plan->separate,
        .replaces_rows = replaces_rows(plan),
        .holds_lock = locks_hold_any(locks),
        .batch_bytes = MIN_OF(plan->pool.driver->batch_bytes, (size_t)config->batch_bytes),
    };
    if (!plan_routes(plan, swap, source, target, err))
        return false;
    target->rerunnable =
        (target->keyed || config->swap || plan->pool.host->incremental) && sql_script_keeps_rows(config->pre_sql);
    return true;
}
