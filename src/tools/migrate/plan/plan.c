#include "tools/migrate/plan/planner.h"

size_t planned_column(const struct table_definition *source, const char *name)
{
    const struct column_definition *column = definition_find_column(source, name);
    return column ? (size_t)(column - source->columns) : SIZE_MAX;
}

bool planned_column_refers(const struct table_definition *source, const struct column_definition *column)
{
    for (size_t i = 0; i < source->foreign_key_count; i++)
        for (size_t k = 0; k < source->foreign_keys[i].column_count; k++)
            if (strcasecmp(source->foreign_keys[i].columns[k], column->field.name) == 0)
                return true;
    return false;
}

void plan_todo(struct planner *planner, struct todo todo)
{
    struct err ignored;
    if (!planner->names->failed)
        planner->names->failed = !script_add_todo(planner->script, todo, &ignored);
}

void plan_note(const struct planned_table *table, const char *fmt, ...)
{
    AUTO_BUF text = {0};
    va_list arguments;
    va_start(arguments, fmt);
    buf_vprintf(&text, fmt, arguments);
    va_end(arguments);
    plan_todo(table->planner,
              (struct todo){table->script->shown, names_keep(table->planner->names, &text), .is_note = true});
}

void plan_untranslated(const struct planned_table *table, struct todo todo, const struct err *why)
{
    todo.why = names_printf(table->planner->names, "%s%s%s", why->text, todo.why ? "; " : "", todo.why ? todo.why : "");
    plan_todo(table->planner, todo);
}

void plan_step(struct planner *planner, enum sql_phase phase, struct script_step step)
{
    struct step_list *list = &planner->script->phases[phase];
    struct script_step *grown = arena_grow(planner->script->arena, list->items, list->count, sizeof step);
    planner->names->failed |= !grown;
    if (!grown)
        return;
    list->items = grown;
    grown[list->count++] = step;
}

void plan_clause(const struct planned_table *table, struct table_clause clause)
{
    struct table_script *script = table->script;
    struct table_clause *grown = arena_grow(script->design.arena, script->clauses, script->clause_count, sizeof clause);
    table->planner->names->failed |= !grown;
    if (!grown)
        return;
    script->clauses = grown;
    grown[script->clause_count++] = clause;
}

static void note_names(const struct planned_table *table, const struct source_table *source)
{
    const struct table_names *names = table->names;
    if (!names->schema && strcasecmp(names->bare, source->listed->name) != 0)
        plan_note(table, "the table is called %s", names->bare);
    for (size_t i = 0; names->renamed_columns && i < table->source->column_count; i++)
        if (strcasecmp(names->columns[i], table->source->columns[i].field.name) != 0)
            plan_note(table, "the column %s is called %s", table->source->columns[i].field.name, names->columns[i]);
}

static void plan_options(const struct planned_table *table)
{
    struct planner *planner = table->planner;
    struct sql_design *design = &table->script->design;
    const char *shown = table->script->shown, *partitions = table->source->own_partitions;
    if (design->options) {
        const char *sql = names_printf(planner->names, "ALTER TABLE %s %s", design->name, design->options);
        plan_clause(table, (struct table_clause){CLAUSE_OPTIONS, .text = design->options,
                                                 .todo = {shown, "the table's options", .sql = sql}});
    }
    if (partitions && planner->alike) {
        const char *text = names_respell(planner->names, partitions);
        const char *sql = names_printf(planner->names, "ALTER TABLE %s %s", design->name, text);
        plan_clause(table,
                    (struct table_clause){CLAUSE_PARTITIONS, .text = text, .todo = {shown, "partitions", .sql = sql}});
    } else if (partitions) {
        plan_note(table, "the rows of its partitions are in one table; the source has %s", partitions);
    }
    for (size_t i = 0; i < table->source->extra_count; i++) {
        const struct table_extra *extra = &table->source->extras[i];
        plan_todo(planner, (struct todo){shown, extra->what, "it is not carried over", .sql = extra->own_form});
    }
}

static void plan_table(const struct planned_table *table, const struct planned_table *all)
{
    const struct sql_design *design = &table->script->design;
    for (size_t i = 0; i < design->omission_count; i++)
        plan_note(table,
                  starts_with(design->omissions[i], "collation of") ? "the %s is the nearest that the target has"
                                                                    : "%s",
                  design->omissions[i]);
    plan_indexes(table);
    if (table->script->whole)
        return;
    plan_columns(table);
    plan_options(table);
    plan_foreign_keys(table, all);
    plan_checks(table);
}

bool plan_script(const struct plan_input *input, struct script *script, struct err *err)
{
    const struct catalog *catalog = input->catalog;
    struct planner planner = {input, input->names, script, .alike = input->source->driver == input->target->driver,
                              .same = strcmp(catalog->tables[0].definition.dialect, input->target_dialect) == 0};
    struct planned_table *tables = ARENA_NEW(script->arena, struct planned_table, catalog->table_count);
    script->tables = ARENA_NEW(script->arena, struct table_script, catalog->table_count);
    if (!tables || !script->tables)
        return err_no_memory(err);
    script->table_count = catalog->table_count;
    for (size_t i = 0; i < catalog->table_count; i++) {
        script->tables[i].shown = catalog->tables[i].shown;
        tables[i] = (struct planned_table){&planner, &catalog->tables[i].definition, &input->names->tables[i],
                                           .script = &script->tables[i]};
        note_names(&tables[i], &catalog->tables[i]);
    }
    if (!plan_types(&planner, tables, err))
        return false;
    for (size_t i = 0; i < catalog->table_count; i++)
        plan_table(&tables[i], tables);
    plan_objects(&planner);
    return !input->names->failed || err_no_memory(err);
}
