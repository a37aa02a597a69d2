#include "sql/write/tables/follow.h"

#include "base/log.h"
#include "sql/ddl/alter.h"
#include "sql/read/origin.h"
#include "sql/text.h"
#include "sql/write/tables/design.h"
#include "sql/write/tables/widen.h"
#include "sql/write/target/columns.h"
#include "sql/write/target/pre_sql.h"

/* Whether a name from the job, which may be TABLE.COLUMN with either side's table, means this column. */
static bool names_column(const struct target_table *table, struct bytes given, const char *column)
{
    size_t size = strlen(column);
    if (given.size <= size + 1 || given.data[given.size - size - 1] != '.')
        return bytes_is_any_case(given, column);
    struct bytes owner = {given.data, given.size - size - 1};
    AUTO_BUF target = {0};
    sql_add_bare_name(&target, table->name);
    return bytes_is_any_case((struct bytes){owner.data + owner.size + 1, size}, column) &&
           (bytes_is_any_case(owner, buf_text(&target)) ||
            (table->source->table_name && bytes_is_any_case(owner, table->source->table_name)));
}

/* The name that the target would give to a column of the source which it lacks; NULL if there is no such column. With
 * a NULL `wanted`, that of the first. */
static const char *find_new_column(struct write_plan *plan, const struct target_table *table,
                                   const struct bytes *wanted)
{
    for (size_t i = 0; i < table->source->count; i++) {
        const char *name = design_column_name(plan, table->source, i);
        if ((!wanted || names_column(table, *wanted, table->source->fields[i].name)) &&
            !target_find_column(&table->table, name))
            return name;
    }
    return NULL;
}

static void rename_in_description(struct sql_table *table, struct sql_column *column, const char *name)
{
    for (struct sql_key *key = table->keys.items; key && key < table->keys.items + table->keys.count; key++)
        for (size_t i = 0; i < key->column_count; i++)
            if (strcmp(key->columns[i], column->field.name) == 0)
                key->columns[i] = name;
    column->field.name = name;
}

static const char *find_new_name(struct write_plan *plan, const struct target_table *table, const char *column)
{
    const struct json *renames = plan->config->renamed;
    const char *name = NULL;
    for (size_t i = 0; renames && !name && i < renames->count; i++)
        if (names_column(table, renames->items[i].key, column))
            name = find_new_column(plan, table, &renames->items[i].text);
    return name;
}

static bool is_called_dropped(const struct write_plan *plan, const struct target_table *table, const char *column)
{
    for (size_t i = 0; i < plan->config->dropped.count; i++)
        if (names_column(table, bytes_of(plan->config->dropped.items[i]), column))
            return true;
    return false;
}

/* Marks the table's columns that the source fills. NULL when memory runs out. */
static bool *mark_filled(struct write_plan *plan, const struct target_table *table, struct arena *arena)
{
    bool *filled = ARENA_NEW(arena, bool, table->table.column_count);
    for (size_t i = 0; filled && i < table->source->count; i++) {
        const struct sql_column *column = target_find_column(&table->table, design_column_name(plan, table->source, i));
        if (column)
            filled[column - table->table.columns] = true;
    }
    return filled;
}

static bool plan_answers(struct write_plan *plan, struct target_table *table, bool *filled, struct err *err)
{
    for (size_t i = 0; i < table->table.column_count; i++) {
        struct sql_column *column = &table->table.columns[i];
        struct column_step step = {STEP_RENAME, column->field.name, .name = NULL};
        if (filled[i])
            continue;
        step.name = find_new_name(plan, table, step.column);
        filled[i] = step.name || is_called_dropped(plan, table, step.column);
        if (step.name)
            rename_in_description(&table->table, column, step.name);
        else
            step.kind = STEP_ALLOW_NULL;
        if (filled[i] && (step.name || column->required) && !target_add_step(plan, table, step, err))
            return false;
    }
    return true;
}

/* The search starts at the place where the column is `likely` to be. */
static bool was_read_before(const struct target_table *table, const char *column, size_t likely)
{
    const struct json *columns = table->earlier.columns;
    for (size_t step = 0; step < columns->count; step++)
        if (bytes_is_any_case(columns->items[(likely + step) % columns->count].key, column))
            return true;
    return false;
}

/* Whether a column that the source does not fill may once have come from it. One that fills itself is the user's own.
 */
static bool may_be_lost(struct sql_conn *conn, const struct target_table *table, const struct sql_column *column,
                        struct table_definition *present, bool *lost, struct err *err)
{
    *lost = table->earlier.columns && was_read_before(table, column->field.name, 0);
    if (table->earlier.columns || column->automatic || (column->field.flags & FIELD_COMPUTED))
        return true;
    if (!present->columns && !conn->driver->ddl->define(conn, table->name, DEFINE_TABLE, present, err))
        return false;
    const struct column_definition *own = definition_find_column(present, column->field.name);
    *lost = own && own->default_kind == DEFAULT_NONE && !own->on_update_sql;
    return true;
}

static bool refuse_lost_column(const char *column, const char *arrived, struct err *err)
{
    const char *name = arrived ? arrived : "NAME";
    return err_set(err, ERR_CONFIG,
                   "the source has no column %s%s%s; if it was renamed, give --renamed %s=%s, and if it was dropped or "
                   "is the target's own, --dropped %s, which leaves it in the target (in a job, \"renamedColumns\": "
                   "{\"%s\": \"%s\"} or \"droppedColumns\": [\"%s\"])",
                   column, arrived ? ", and has the new column " : "", arrived ? arrived : "", column, name, column,
                   column, name, column);
}

/* In a table that Rowferry neither made nor keeps up, a column of its own is ordinary. Only beside a new one in the
 * source could it be a rename. */
static bool check_lost_columns(struct write_plan *plan, struct sql_conn *conn, const struct target_table *table,
                               const bool *accounted, struct err *err)
{
    const char *arrived = find_new_column(plan, table, NULL);
    struct table_definition present = {0};
    if (!plan->catalogued || !target_takes_all_columns(plan) || !(table->made || table->earlier.columns || arrived))
        return true;
    /* A table with none of the source's columns is another table altogether, which the caller says. */
    if (!memchr(accounted, true, table->table.column_count))
        return true;
    for (size_t i = 0; i < table->table.column_count; i++) {
        bool lost = false;
        if (!accounted[i] && !may_be_lost(conn, table, &table->table.columns[i], &present, &lost, err))
            return false;
        if (lost)
            return refuse_lost_column(table->table.columns[i].field.name, arrived, err);
    }
    return true;
}

/* Whether the run reads again every row that earlier runs wrote, and writes over it. */
static bool rewrites_old_rows(const struct write_plan *plan, const struct target_table *table)
{
    const struct host *host = plan->pool.host;
    if (plan->config->swap ? !plan->config->swap_filtered : pre_sql_empties(plan, table, NULL))
        return true;
    if (!table->target.key || table->target.mode < SQL_REPLACE || !is_blank(plan->config->reader_condition))
        return false;
    /* An increment's filter is the same in every run, but that of a plain run may choose a day. */
    return host->incremental || is_blank(sql_origin_selection(table->source).filter);
}

static bool is_yet_to_be_renamed(const struct target_table *table, const struct sql_column *column)
{
    for (size_t i = 0; i < table->step_count; i++)
        if (table->steps[i].kind == STEP_RENAME && strcmp(table->steps[i].name, column->field.name) == 0)
            return true;
    return false;
}

bool follow_check_stale_values(struct write_plan *plan, struct sql_conn *conn, struct target_table *table,
                               struct err *err)
{
    if (!plan->catalogued || !table->earlier.columns || plan->resumed || !rewrites_old_rows(plan, table))
        return true;
    for (size_t i = 0; !table->fresh && i < table->source->count; i++) {
        if (was_read_before(table, table->source->fields[i].name, i))
            continue;
        const struct sql_column *column = target_find_column(&table->table, design_column_name(plan, table->source, i));
        if (!column || is_yet_to_be_renamed(table, column))
            continue;
        AUTO_ARENA scratch = {0};
        AUTO_BUF name = {0};
        struct sql_rows rows = {.arena = &scratch};
        sql_add_name(&name, conn->driver, column->field.name);
        if (!buf_ok(&name, err) ||
            !sql_runf(conn, &rows, err, "SELECT 1 FROM %s WHERE %s IS NOT NULL LIMIT 1", table->name, buf_text(&name)))
            return false;
        table->fresh = rows.rows > 0;
    }
    return true;
}

bool follow_plan(struct write_plan *plan, struct sql_conn *conn, struct target_table *table, struct err *err)
{
    AUTO_ARENA scratch = {0};
    table->steps = NULL;
    table->step_count = 0;
    if (table->created || table->altered)
        return true;
    bool *accounted = mark_filled(plan, table, &scratch);
    if (!accounted)
        return err_no_memory(err);
    if (!plan_answers(plan, table, accounted, err) || !check_lost_columns(plan, conn, table, accounted, err))
        return false;
    if (!widen_plan(plan, conn, table, err))
        return false;
    for (size_t i = 0; plan->pool.host->dry_run && i < table->step_count; i++) {
        const struct column_step *step = &table->steps[i];
        log_info("a real run would %s the column %s of %s %s%s", step->kind == STEP_RENAME ? "rename" : "make",
                 step->column, table->name, step->kind == STEP_RENAME ? "to " : "",
                 step->kind == STEP_RENAME  ? step->name
                 : step->kind == STEP_WIDEN ? step->design->types[0]
                                            : "nullable");
    }
    return true;
}

bool follow_check_old_rows(struct write_plan *plan, struct sql_conn *conn, struct target_table *table,
                           const char *column, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    /* Without a note of the columns that it read before, the reader cannot tell which is new. */
    table->fresh |= plan->pool.host->incremental && !table->earlier.columns && rewrites_old_rows(plan, table);
    if (!plan->catalogued || plan->config->add_columns || plan->resumed || rewrites_old_rows(plan, table))
        return true;
    if (!sql_runf(conn, &rows, err, "SELECT 1 FROM %s LIMIT 1", table->name))
        return false;
    return rows.rows == 0 ||
           err_set(err, ERR_CONFIG,
                   "the source has the new column %s, and this run would leave the table's old rows without its "
                   "values; copy the whole table once with --mode %s, or accept NULL in them with --add-columns (in a "
                   "job, \"addColumns\": true)",
                   column, table->target.key ? "upsert or replace" : "replace");
}

static bool take_step(struct sql_conn *conn, const struct target_table *table, const struct column_step *step,
                      struct err *err)
{
    if (step->kind == STEP_RENAME)
        return sql_alter_rename_column(conn, table->name, step->column, step->name, err);
    if (step->kind == STEP_ALLOW_NULL)
        return sql_alter_allow_null(conn, table->name, step->column, err);
    return sql_alter_retype_column(conn, step->design, 0, err) ||
           err_wrap(err,
                    "it is narrower than its source, which --no-widen accepts (in a job, \"widenColumns\": false)");
}

bool follow_alter(struct sql_conn *conn, struct target_table *table, struct err *err)
{
    table->altered = true;
    for (size_t i = 0; i < table->step_count; i++)
        if (!take_step(conn, table, &table->steps[i], err))
            return false;
    return true;
}
