#include "sql/write/links/waiting.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/unique_id.h"
#include "codec/hash.h"
#include "sql/change_dialect.h"
#include "sql/text.h"
#include "sql/upsert.h"
#include "sql/write/links/staged.h"

/* The search for a refused row is slow, so after this many the rest of the table waits unasked. */
enum { MAX_SINGLE_ROWS = 64 };

struct waiting_table {
    const char *name;         /* NULL unless the waiting table exists. */
    atomic_size_t rows_alone; /* The only member that tasks write. */
};

struct waiting {
    struct write_plan *plan;
    const struct links *links;
    const struct run_locks *locks;
    struct waiting_table *tables; /* As in the plan. NULL unless waiting_begin has found links. */
};

struct waiting *waiting_new(struct write_plan *plan, const struct links *links, const struct run_locks *locks)
{
    struct waiting *waiting = ARENA_NEW(&plan->pool.arena, struct waiting, 1);
    if (waiting)
        *waiting = (struct waiting){.plan = plan, .links = links, .locks = locks};
    return waiting;
}

static struct waiting_table *state_of(const struct waiting *waiting, const struct target_table *table)
{
    return &waiting->tables[target_index(waiting->plan, table)];
}

const char *waiting_table_of(const struct waiting *waiting, const struct target_table *table)
{
    return waiting->tables ? state_of(waiting, table)->name : NULL;
}

void waiting_count_row(struct waiting *waiting, const struct target_table *table)
{
    state_of(waiting, table)->rows_alone++;
}

/* Where the later of two rows with one key must win, none may pass a row that waits. */
bool waiting_takes_all(const struct waiting *waiting, const struct route *route)
{
    return state_of(waiting, route->table)->rows_alone > (route->repeats == REPEATS_IMPOSSIBLE ? MAX_SINGLE_ROWS : 0);
}

/* Where a lock keeps a job from running twice at once, the name is the job's, so that a run finds what a killed one
 * left. Other jobs that write the table have waiting tables of their own. */
static const char *name_table(const struct waiting *waiting, const struct target_table *table, struct err *err)
{
    struct write_plan *plan = waiting->plan;
    const char *dot = sql_schema_dot(table->name), *job = plan->store ? plan->pool.host->job_name : NULL;
    char run[UNIQUE_ID_SIZE];
    unique_id(run);
    AUTO_BUF identity = {0};
    sql_add_bare_name(&identity, table->name);
    if (job || plan->resumable)
        buf_printf(&identity, " job %s", job ? job : "");
    else if (locks_hold_any(waiting->locks))
        buf_printf(&identity, " locks %" PRIx64, locks_hash_of_names(waiting->locks));
    else
        buf_printf(&identity, " run %s", run);
    const char *name =
        arena_printf(&plan->pool.arena, "%.*srowferry_stage_%016" PRIx64 "_w", dot ? (int)(dot + 1 - table->name) : 0,
                     table->name, hash_bytes(buf_bytes(&identity)));
    if (name && !identity.failed)
        return name;
    err_no_memory(err);
    return NULL;
}

/* Without the right to create a table, the rows that would wait are rejected. */
static bool create_table(struct waiting *waiting, struct sql_conn *conn, const struct target_table *table,
                         struct err *err)
{
    const char *name = name_table(waiting, table, err);
    if (!name)
        return false;
    bool exists = waiting->plan->resumed && sql_runf(conn, NULL, err, "SELECT 1 FROM %s WHERE 1 = 0", name);
    if (waiting->plan->resumed && !exists && (err->kind != ERR_CONFIG || !sql_may_go_on(conn, err)))
        return false;
    if (!exists && sql_runf(conn, NULL, err, "DROP TABLE IF EXISTS %s", name))
        exists = conn->driver->create_like(conn, name, &table->target, err);
    if (exists) {
        /* Rows that an earlier run left waiting must not be passed either. */
        *state_of(waiting, table) = (struct waiting_table){name, waiting->plan->resumed};
        return true;
    }
    if (!sql_may_go_on(conn, err) || err->kind == ERR_TRANSIENT)
        return err_wrap(err, "%s: making a waiting table for %s", table->path, table->name);
    log_warn("the foreign keys of %s form a circle, and a row that comes before its parent is rejected, since no table "
             "could be made for it to wait in: %s",
             table->name, err->text);
    return true;
}

bool waiting_begin(struct waiting *waiting, struct err *err)
{
    struct write_plan *plan = waiting->plan;
    if (!links_need_stages(waiting->links))
        return true;
    waiting->tables = ARENA_NEW(&plan->pool.arena, struct waiting_table, plan->table_count);
    if (!waiting->tables)
        return err_no_memory(err);
    for (const struct target_table *table = plan->tables; table < plan->tables + plan->table_count; table++) {
        if (!links_place(waiting->links, table).circular || target_is_given_up(plan, table))
            continue;
        struct sql_conn *conn = sql_pool_open(&plan->pool, table->login, SQL_WRITE, err);
        bool ok = conn && create_table(waiting, conn, table, err);
        sql_pool_give(&plan->pool, conn);
        if (!ok)
            return false;
    }
    return true;
}

/* The rows of a table that has failed stay out. */
static const char *staging_of(const void *owner, const struct target_table *table)
{
    const struct waiting *waiting = owner;
    return target_is_given_up(waiting->plan, table) ? NULL : waiting_table_of(waiting, table);
}

/* Removes the rows that an insert would find to be duplicates. */
static bool remove_duplicates(const struct staged_tables *staged, const struct target_table *table, struct err *err)
{
    const struct sql_keys *keys = &table->table.keys;
    bool skips = table->target.mode == SQL_INSERT_IGNORE;
    for (const struct sql_key *key = keys->items; key && key < keys->items + keys->count; key++) {
        struct sql_target by_key = {.table = &table->table, .key = key};
        AUTO_BUF exists = {0};
        AUTO_BUF reason = {0};
        uint64_t count;
        if (!key->unique && !key->deferrable)
            continue;
        buf_printf(&exists, "EXISTS (SELECT 1 FROM %s rowferry_old WHERE ", table->name);
        sql_add_key_match(&exists, staged->conn->driver, &by_key, "rowferry_old.@", STAGED_ROW ".@");
        buf_add_char(&exists, ')');
        buf_add_text(&reason, "the row is a duplicate of another by the key (");
        sql_add_key_columns(&reason, staged->conn->driver, key);
        buf_add_char(&reason, ')');
        if (!buf_ok(&exists, err) || !buf_ok(&reason, err))
            return false;
        if (!staged_remove(staged, table, buf_text(&exists), skips ? NULL : buf_text(&reason), &count, err))
            return false;
        if (skips)
            host_count_skipped(staged->plan->pool.host, count);
    }
    return true;
}

static bool update_rows(struct sql_conn *conn, const struct target_table *table, const char *staging, struct err *err)
{
    const struct sql_set_syntax *sets = conn->driver->changes->sets;
    const struct sql_target *target = &table->target;
    AUTO_BUF settings = {0};
    AUTO_BUF match = {0};
    AUTO_BUF sql = {0};
    for (size_t i = 0; i < table->table.column_count; i++) {
        const struct sql_column *column = &table->table.columns[i];
        if (sql_key_has(target->key, column->field.name) || !sql_upsert_sets(target, column))
            continue;
        buf_printf(&settings, "%s%s", settings.size > 0 ? ", " : "", sets ? sets->set_prefix : "");
        sql_add_name(&settings, conn->driver, column->field.name);
        buf_add_text(&settings, " = s.");
        sql_add_name(&settings, conn->driver, column->field.name);
    }
    sql_add_key_match(&match, conn->driver, target, "t.@", "s.@");
    if (!buf_ok(&settings, err) || !buf_ok(&match, err))
        return false;
    if (settings.size == 0)
        return true;
    if (sets)
        sets->add_update(&sql, staging, table->name, buf_text(&settings), buf_text(&match));
    else
        buf_printf(&sql, "UPDATE %s AS t SET %s FROM %s s WHERE %s", table->name, buf_text(&settings), staging,
                   buf_text(&match));
    return sql_run(conn, &sql, NULL, err);
}

static bool is_upsert(const struct target_table *table)
{
    return table->target.mode >= SQL_REPLACE && table->target.key;
}

/* New rows go in first, since the rows that exist may come to refer to them. */
static bool move_rows(const struct staged_tables *staged, struct err *err)
{
    const struct table_list circle = staged->tables;
    for (size_t i = 0; i < circle.count; i++)
        if (staging_of(staged->owner, circle.items[i]) && !is_upsert(circle.items[i]) &&
            !remove_duplicates(staged, circle.items[i], err))
            return false;
    if (!staged_reject_orphans(staged, err) || !staged_insert(staged, circle, true, err))
        return false;
    for (size_t i = 0; i < circle.count; i++) {
        const char *staging = staging_of(staged->owner, circle.items[i]);
        if (staging && is_upsert(circle.items[i]) && !update_rows(staged->conn, circle.items[i], staging, err))
            return false;
        /* A crash before the table is dropped must not leave these rows to a resumed run. */
        if (staging && !sql_runf(staged->conn, NULL, err, "DELETE FROM %s", staging))
            return false;
    }
    return true;
}

static bool have_rows_waited(const struct waiting *waiting, struct table_list circle)
{
    for (size_t i = 0; i < circle.count; i++)
        if (staging_of(waiting, circle.items[i]) && state_of(waiting, circle.items[i])->rows_alone > 0)
            return true;
    return false;
}

static bool move_circle(struct waiting *waiting, struct table_list circle, struct err *err)
{
    struct write_plan *plan = waiting->plan;
    struct sql_conn *conn = sql_pool_open(&plan->pool, circle.items[0]->login, SQL_WRITE, err);
    struct staged_tables staged = {plan, waiting->links, conn, circle, staging_of, .owner = waiting};
    bool ok = conn && sql_execute(conn, conn->driver->begin, NULL, err);
    ok = ok && move_rows(&staged, err);
    ok = ok && sql_execute(conn, "COMMIT", NULL, err);
    if (conn && !ok)
        conn->broken = true;
    sql_pool_give(&plan->pool, conn);
    return ok || err_wrap(err, "storing the rows that had waited for their parents");
}

static void drop_table(struct waiting *waiting, const struct target_table *table)
{
    struct waiting_table *own = state_of(waiting, table);
    struct err why;
    if (!own->name)
        return;
    struct sql_conn *conn = sql_pool_take(&waiting->plan->pool, table->login, &why);
    if (conn)
        conn->watch->patient = true;
    if (!conn || !sql_runf(conn, NULL, &why, "DROP TABLE IF EXISTS %s", own->name))
        log_warn("%s is left behind, and may be dropped", own->name);
    if (conn)
        conn->watch->patient = false;
    sql_pool_give(&waiting->plan->pool, conn);
    own->name = NULL;
}

static bool end_circle(struct waiting *waiting, struct table_list circle, struct err *err)
{
    bool moved = !have_rows_waited(waiting, circle) || move_circle(waiting, circle, err);
    for (size_t i = 0; i < circle.count; i++) {
        if (!moved && !target_give_up(waiting->plan, circle.items[i], err))
            return false;
        if (!waiting->plan->resumable || !target_is_given_up(waiting->plan, circle.items[i]))
            drop_table(waiting, circle.items[i]);
    }
    return true;
}

bool waiting_end_stage(struct waiting *waiting, size_t stage, struct err *err)
{
    const struct write_plan *plan = waiting->plan;
    for (size_t i = 0; waiting->tables && i < plan->table_count; i++) {
        struct link_place place = links_place(waiting->links, &plan->tables[i]);
        if (place.circular && place.stage == stage && place.circle == i &&
            !end_circle(waiting, links_circle(waiting->links, &plan->tables[i]), err))
            return false;
    }
    return true;
}

void waiting_discard(struct waiting *waiting)
{
    for (size_t i = 0; waiting->tables && !waiting->plan->resumable && i < waiting->plan->table_count; i++)
        drop_table(waiting, &waiting->plan->tables[i]);
}
