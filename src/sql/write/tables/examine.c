#include "sql/write/tables/examine.h"

#include "base/log.h"
#include "base/text/nearest.h"
#include "sql/text.h"
#include "sql/write/tables/design.h"
#include "sql/write/tables/follow.h"
#include "sql/write/tables/match.h"
#include "sql/write/target/columns.h"
#include "sql/write/target/pre_sql.h"

static bool source_has_column(struct write_plan *plan, const struct sql_table *table, const struct sql_column *column,
                              const struct schema *source)
{
    for (size_t i = 0; i < source->count; i++) {
        const char *name = target_column_name(plan, source, i);
        if (strcasecmp(name, column->field.name) == 0 && target_find_column(table, name) == column)
            return true;
    }
    return false;
}

static bool refuse_unknown_column(const struct sql_table *table, const char *written, struct err *err)
{
    AUTO_BUF names = {0};
    for (size_t i = 0; table->columns && i < table->column_count; i++)
        buf_printf(&names, "%s%s", i > 0 ? ", " : "", table->columns[i].field.name);
    return err_set(err, ERR_CONFIG, "it has no column %s; its columns are %s", written, buf_text(&names));
}

static bool choose_columns(struct write_plan *plan, struct target_table *own, struct arena *arena, struct err *err)
{
    struct sql_target *target = &own->target;
    const struct schema *names =
        own->source && own->source->named && target_pairs_by_name(plan, own->source) ? own->source : NULL;
    const struct sql_table *table = target->table;
    struct strings listed = plan->config->columns;
    bool all = target_takes_all_columns(plan);
    size_t count = all ? table->column_count : listed.count;
    struct field *fields = ARENA_NEW(arena, struct field, count);
    size_t *sent = ARENA_NEW(arena, size_t, count);
    if (!fields || !sent)
        return err_no_memory(err);
    target->schema = (struct schema){.fields = fields, .named = true};
    target->sent = sent;
    for (size_t i = 0; i < count; i++) {
        const struct sql_column *column = all ? &table->columns[i] : target_find_written_column(table, listed.items[i]);
        if (!column && own->need == NEEDS_COLUMNS)
            continue;
        if (!column)
            return refuse_unknown_column(table, listed.items[i], err);
        if (all && (names ? !source_has_column(plan, table, column, names) : column->invisible))
            continue;
        if (sql_target_sends(target, column->field.name))
            return err_set(err, ERR_CONFIG, "its column %s is named twice", column->field.name);
        if (column->field.flags & FIELD_COMPUTED)
            log_warn("%s computes its column %s itself, so the source's values for it are not sent", target->name,
                     column->field.name);
        else
            sent[target->sent_count++] = target->schema.count;
        fields[target->schema.count++] = column->field;
    }
    return target->sent_count > 0 || err_set(err, ERR_CONFIG, "no column is left to write");
}

static bool sends_key(const struct sql_target *target, const struct sql_key *key)
{
    for (size_t i = 0; i < key->column_count; i++)
        if (!sql_target_sends(target, key->columns[i]))
            return false;
    return key->unique || (key->deferrable && target->mode >= SQL_REPLACE);
}

static bool is_named_key(const struct sql_key *named, const struct sql_table *table, const struct sql_key *key)
{
    for (size_t i = 0; i < named->column_count; i++) {
        const struct sql_column *column = target_find_written_column(table, named->columns[i]);
        if (!column || !sql_key_has(key, column->field.name))
            return false;
    }
    return key->column_count == named->column_count;
}

static bool choose_key(struct write_plan *plan, struct sql_target *target, struct err *err)
{
    const struct sql_keys *keys = &target->table->keys;
    const struct sql_key *named = &plan->named_key;
    for (size_t i = 0; i < keys->count && !target->key_named; i++) {
        const struct sql_key *key = &keys->items[i];
        if (!sends_key(target, key))
            continue;
        target->key_named = named->column_count > 0 && is_named_key(named, target->table, key);
        if (!target->key || target->key_named || (target->key->deferrable && key->unique && !target->key->primary))
            target->key = key;
    }
    if (named->column_count > 0 && !target->key_named) {
        /* DataX ignores the list on MySQL, so jobs with a wrong one exist, and work. */
        if (plan->pool.host->exact)
            return err_set(err, ERR_CONFIG,
                           "it has no primary or unique key on just the columns that rows are to be matched on; add "
                           "one, or leave out --key (in a job, the list in writeMode)");
        if (!target->key || !plan->pool.driver->upserts_on_any_key)
            return err_set(
                err, ERR_CONFIG,
                "writeMode \"%s\" needs a primary or unique key on just those columns, and all of them written",
                plan->config->mode);
        log_warn("%s has no unique key on the columns of writeMode \"%s\"; rows are matched on the keys that it has",
                 target->name, plan->config->mode);
    }
    /* The driver has its own way to match on a deferrable key, so the rest of the writer may treat it as a unique
     * one. */
    struct sql_key *deferrable =
        target->key && target->key->deferrable ? ARENA_NEW(&plan->pool.arena, struct sql_key, 1) : NULL;
    if (deferrable) {
        *deferrable = *target->key;
        deferrable->unique = true;
        target->key = deferrable;
    }
    if (!target->key && !plan->config->mode)
        target->mode = SQL_INSERT;
    if (target->mode != SQL_INSERT && !target->key)
        log_warn("the columns written to %s include no primary or unique key, so writeMode \"%s\" may only ever insert",
                 target->name, plan->config->mode);
    return true;
}

static bool need_table(struct write_plan *plan, struct target_table *table, struct err *err)
{
    struct sql_design design = {0};
    bool asks_for_key = plan->mode != SQL_INSERT;
    if (!design_check(plan, table, err) || (asks_for_key && !design_table(plan, NULL, table, &design, err)))
        return false;
    if (plan->pool.host->dry_run)
        log_info("a real run would create %s", table->name);
    table->need = NEEDS_TABLE;
    table->fresh = true;
    table->will_be_keyed = design.key != NULL;
    return true;
}

/* A new column in a database was added on purpose. In a file it is as likely a slip in the header, so it needs
 * addColumns. */
static bool refuse_new_column(struct write_plan *plan, const struct target_table *table, const char *name,
                              struct err *err)
{
    struct nearest nearest = {.wanted = name};
    for (size_t i = 0; i < table->table.column_count; i++)
        if (!source_has_column(plan, &table->table, &table->table.columns[i], table->source))
            nearest_offer(&nearest, table->table.columns[i].field.name);
    bool close = nearest_is_close(&nearest);
    return err_set(err, ERR_CONFIG,
                   "it has no column %s%s%s%s; correct the source, or add the column with --add-columns (in a job, "
                   "\"addColumns\": true)",
                   name, close ? " (did you mean " : "", close ? nearest.name : "", close ? "?)" : "");
}

/* Sets `*added` to the first column that the table is to get, or leaves it. */
static bool find_new_columns(struct write_plan *plan, struct sql_conn *conn, struct target_table *table,
                             const char **added, struct err *err)
{
    size_t count = table->source->count, known = 0;
    if (target_takes_all_columns(plan) && !target_pairs_by_name(plan, table->source))
        return true;
    if (!follow_plan(plan, conn, table, err))
        return false;
    const char *unknown = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *name = design_column_name(plan, table->source, i);
        bool found = target_find_column(&table->table, name) != NULL;
        known += found;
        unknown = unknown || found ? unknown : name;
    }
    if (known == 0)
        return err_set(err, ERR_CONFIG, "none of its columns has the name of one of the source's, such as %s",
                       table->source->fields[0].name);
    /* The names in a `column` list are the job's own choice. */
    bool from_header = !plan->catalogued && target_takes_all_columns(plan);
    if (unknown && from_header && !plan->config->add_columns)
        return refuse_new_column(plan, table, unknown, err);
    if (known < count && plan->pool.host->dry_run)
        log_info("a real run would add %zu of the source's columns to %s", count - known, table->name);
    *added = unknown;
    table->need = known < count || table->step_count > 0 ? NEEDS_COLUMNS : NEEDS_NOTHING;
    return known == count || design_check(plan, table, err);
}

/* Looks for a row that the load could double. With a key, only a row that has NULL in it counts, since no upsert
 * matches such a row. */
static bool find_row(struct sql_conn *conn, const char *table, const struct sql_key *key, bool *found, struct err *err)
{
    AUTO_ARENA scratch = {0};
    AUTO_BUF sql = {0};
    struct sql_rows rows = {.arena = &scratch};
    buf_printf(&sql, "SELECT 1 FROM %s", table);
    for (size_t i = 0; key && i < key->column_count; i++) {
        buf_add_text(&sql, i > 0 ? " OR " : " WHERE ");
        sql_add_name(&sql, conn->driver, key->columns[i]);
        buf_printf(&sql, " %s", conn->driver->is_null);
    }
    buf_add_text(&sql, " LIMIT 1");
    bool ok = sql_run(conn, &sql, &rows, err);
    *found = rows.rows > 0;
    return ok;
}

static bool check_existing(struct write_plan *plan, struct sql_conn *conn, struct target_table *table, struct err *err)
{
    bool inserts = table->target.mode == SQL_INSERT, would_double = false;
    const struct sql_key *key = inserts ? NULL : table->target.key;
    bool guarded = plan->config->require_empty && !plan->resumed && (!key || key->nullable);
    if (plan->prepared)
        return true;
    table->will_be_keyed = sql_target_is_keyed(conn->driver, &table->target);
    bool rows_matter = guarded || (table->unfinished && !table->will_be_keyed);
    if (rows_matter && !find_row(conn, table->name, key && key->nullable ? key : NULL, &would_double, err))
        return false;
    table->fresh = table->unfinished && !would_double;
    table->needs_cursor = guarded && would_double && plan->pool.host->incremental;
    return !guarded || !would_double || table->needs_cursor ||
           err_set(err, ERR_CONFIG,
                   "it has rows already%s; say what becomes of them with --mode %s (in a job, drop requireEmpty)",
                   inserts ? ""
                   : key   ? " with NULL in their key, so no key to match them on"
                           : ", and no key to match them on",
                   inserts ? "append, upsert or replace" : "append or replace");
}

static bool check_writable(struct write_plan *plan, struct swap *swap, struct sql_conn *conn,
                           struct target_table *table, struct err *err)
{
    if (!check_existing(plan, conn, table, err))
        return false;
    if (table->need == NEEDS_NOTHING && !conn->driver->check_target(conn, &table->target, err))
        return false;
    if (!swap_check_table(swap, conn, table, err))
        return false;
    return match_choose(plan, table, swap_has_filter(swap, table), err);
}

/* `err` says why the table could not be described. Returns true if it is only missing, and may yet be created. */
static bool accept_missing(struct write_plan *plan, struct target_table *table, struct err *err)
{
    if (err->kind != ERR_CONFIG)
        return false;
    if (pre_sql_may_create(plan))
        return true;
    if (!plan->config->create)
        return false;
    return plan->pool.host->verifying || plan->pool.host->repairing || need_table(plan, table, err);
}

static bool read_marks(struct sql_conn *conn, struct target_table *table, struct err *err)
{
    struct table_definition definition;
    if (!conn->driver->ddl->define(conn, table->name, DEFINE_OUTLINE, &definition, err))
        return false;
    table->unfinished = definition.unfinished;
    table->made = definition.copied;
    return true;
}

bool table_examine(struct write_plan *plan, struct swap *swap, struct sql_conn *conn, struct target_table *table,
                   struct err *err)
{
    bool writes = !plan->pool.host->verifying, creates = plan->config->create && !plan->pool.host->repairing;
    table->table = (struct sql_table){0};
    table->target = (struct sql_target){
        .name = table->name, .table = &table->table, .mode = plan->mode, .fast = plan->config->access.fast_path};
    table->need = NEEDS_NOTHING;
    if (!conn || !conn->driver->describe_table(conn, table->name, &table->table, err))
        return accept_missing(plan, table, err);
    const char *added = NULL;
    if (creates && writes && !plan->prepared && !read_marks(conn, table, err))
        return false;
    if (creates && writes && table->source && !find_new_columns(plan, conn, table, &added, err))
        return false;
    if (!choose_columns(plan, table, &plan->pool.arena, err) || !choose_key(plan, &table->target, err))
        return sql_blame_no_row(err);
    if (writes && !check_writable(plan, swap, conn, table, err))
        return sql_blame_no_row(err);
    if (added && !follow_check_old_rows(plan, conn, table, added, err))
        return false;
    if (creates && writes && table->source && !plan->prepared && !follow_check_stale_values(plan, conn, table, err))
        return false;
    if (writes && !table->table.transactional)
        log_warn("%s has no transactions: rows go in one at a time, nothing is retried, and a failed run keeps what it "
                 "wrote",
                 table->name);
    table->described = table->need == NEEDS_NOTHING;
    return true;
}
