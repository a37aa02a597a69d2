/* What a column does beyond holding values: its default, its formula, its counter and its ON UPDATE. */
#include <inttypes.h>

#include "sql/text.h"
#include "tools/migrate/plan/planner.h"

struct planned_column {
    const struct planned_table *table;
    struct names *names;
    size_t index;
    const struct column_definition *source;
    struct column_definition *target;
    const struct sql_operand *operand;
};

/* `change` follows the column's name in an ALTER TABLE. */
static struct todo todo_of(const struct planned_column *column, const char *what, const char *change, const char *sql)
{
    const struct table_script *table = column->table->script;
    return (struct todo){table->shown, names_printf(column->names, "%s of %s", what, column->source->field.name),
                         .sql = names_printf(column->names, "ALTER TABLE %s ALTER COLUMN %s %s %s", table->design.name,
                                             column->operand->name, change, sql)};
}

static void add_clause(const struct planned_column *column, const char *text, struct todo todo)
{
    plan_clause(column->table, (struct table_clause){CLAUSE_OF_COLUMN, column->index, text, todo, false});
}

/* MySQL wants brackets around all that MariaDB shows without, but for a small constant and the clock. */
static const char *keep_default(const struct planned_column *column, const char *sql)
{
    const struct planner *planner = column->table->planner;
    const char *kept = names_respell(column->names, sql);
    bool bare = (column->source->default_kind == DEFAULT_CONSTANT && !column->operand->large) || *kept == '(' ||
                starts_with_any_case(kept, "current_timestamp") || starts_with(kept, "b'");
    return planner->same || bare ? kept : names_printf(column->names, "(%s)", kept);
}

/* The rows' zero dates become NULL, and so does the default that made them. */
static bool drops_zero_date(const struct planned_column *column)
{
    const struct column_definition *source = column->source;
    if (!type_holds_datetime(source->field.type) || !source->default_text ||
        !starts_with(source->default_text, "0000-00-00"))
        return false;
    column->target->not_null = false;
    plan_note(column->table, "the default of %s is NULL, in place of a zero date", source->field.name);
    return true;
}

static void plan_default(const struct planned_column *column)
{
    const struct planned_table *table = column->table;
    const struct column_definition *source = column->source;
    bool alike = table->planner->alike;
    const char *sql = source->default_sql;
    AUTO_BUF first_label = {0};
    /* MySQL gives an enumeration that may not be NULL its first label. */
    if (!sql && !alike && table->translation.from == SYNTAX_MYSQL && source->not_null &&
        source->field.label_count > 0 && !(source->field.flags & FIELD_LABEL_SET) && !source->formula_sql) {
        sql_add_quoted_text(&first_label, SYNTAX_MYSQL, source->field.labels[0]);
        sql = names_keep(column->names, &first_label);
    }
    if (!sql || (!alike && (source->automatic || drops_zero_date(column))))
        return;
    struct err why;
    bool recast = table->script->design.given_types[column->index] != NULL;
    const char *value =
        alike && !recast ? NULL : sql_translate_default(&table->translation, sql, column->operand, &why);
    if (!value && alike)
        value = keep_default(column, sql);
    struct todo todo = todo_of(column, "default", "SET DEFAULT", value ? value : sql);
    if (value)
        add_clause(column, names_printf(column->names, "DEFAULT %s", value), todo);
    else
        plan_untranslated(table, todo, &why);
}

static void plan_formula(const struct planned_column *column)
{
    const struct planned_table *table = column->table;
    const char *sql = column->source->formula_sql;
    if (!sql)
        return;
    struct err why;
    const char *value = table->planner->alike ? names_respell(column->names, sql)
                                              : sql_translate_formula(&table->translation, sql, column->operand, &why);
    bool stored =
        column->source->stored || !(table->planner->alike || planner_can(table->planner, CAN_COMPUTE_ON_READ));
    const char *text =
        names_printf(column->names, "GENERATED ALWAYS AS (%s) %s", value ? value : sql, stored ? "STORED" : "VIRTUAL");
    struct todo todo = todo_of(column, "formula", table->script->design.types[column->index], text);
    todo.why = "the column is an ordinary one, with the values that it had";
    if (value)
        add_clause(column, text, todo);
    else
        plan_untranslated(table, todo, &why);
}

static void plan_renewal(const struct planned_column *column)
{
    const struct planned_table *table = column->table;
    const struct sql_application *application = table->planner->input->target->application;
    const char *sql = column->source->on_update_sql;
    if (!sql)
        return;
    struct todo todo = todo_of(column, "ON UPDATE", "ON UPDATE", sql);
    if (planner_can(table->planner, CAN_RENEW_COLUMNS)) {
        add_clause(column, names_printf(column->names, "ON UPDATE %s", sql), todo);
        return;
    }
    struct err why;
    const char *value = sql_translate_default(&table->translation, sql, column->operand, &why);
    if (!value) {
        plan_untranslated(table, todo, &why);
        return;
    }
    AUTO_BUF trigger = {0};
    const char *wanted = names_printf(column->names, "%s_%s_on_update", table->names->bare, column->target->field.name);
    const char *name = names_take_relation(column->names, table->names->bare, wanted);
    application->add_renewal(&trigger, &table->script->design, column->index, value, name);
    todo.sql = names_keep(column->names, &trigger);
    const char *key = names_key(column->names, application->renewal_kind, names_quote(column->names, name));
    plan_step(table->planner, PHASE_TRIGGERS, (struct script_step){todo, .table = table->script, .key = key});
}

static void plan_counter(const struct planned_column *column)
{
    const struct column_definition *source = column->source;
    bool is_default = column->table->planner->alike && source->default_sql;
    if (!source->automatic || is_default)
        return;
    struct todo todo = source->default_sql ? todo_of(column, "counter", "SET DEFAULT", source->default_sql)
                                           : todo_of(column, "counter", "ADD GENERATED BY DEFAULT AS IDENTITY",
                                                     source->own_attributes ? source->own_attributes : "");
    if (!column->target->automatic)
        todo.why =
            names_printf(column->names, "the target can have no counter on such a column; the next number is %" PRIu64,
                         source->next_value);
    else if (source->step < 0 || (source->step != 0 && !column->table->planner->alike))
        todo.why = names_printf(column->names, "the source counts in steps of %" PRId64 ", which is not carried over",
                                source->step);
    if (todo.why)
        plan_todo(column->table->planner, todo);
}

static void plan_attributes(const struct planned_column *column)
{
    const struct column_definition *source = column->source;
    const struct planner *planner = column->table->planner;
    if (source->invisible && planner->alike)
        add_clause(column, "INVISIBLE", todo_of(column, "invisibility", "SET", "INVISIBLE"));
    else if (source->invisible)
        plan_note(column->table, "the column %s is no longer left out of *", source->field.name);
    if (source->own_attributes && !source->automatic && planner->alike)
        add_clause(column, source->own_attributes, todo_of(column, "attributes", "SET", source->own_attributes));
}

/* MySQL's geometries are bytes to the rest of Rowferry. */
static void note_type(const struct planned_column *column)
{
    const struct column_definition *source = column->source;
    const struct planned_table *table = column->table;
    const char *type = table->script->design.types[column->index];
    const char *own = source->own_named_type ? source->own_named_type : source->field.declared;
    bool geometry = source->field.type == TYPE_BYTES && table->translation.from == SYNTAX_MYSQL &&
                    sql_operand_of(source, "", own, SYNTAX_MYSQL).type == TYPE_NAMED;
    bool foreign = (source->field.type == TYPE_NAMED && !source->case_blind) || (geometry && !table->planner->alike);
    if (table->script->design.given_types[column->index] || table->planner->same)
        return;
    if (column->target->out_of_range)
        plan_note(table, "the column %s is %s, since no type more like the source's holds all its values",
                  source->field.name, type);
    else if (foreign)
        plan_note(table, "the column %s is %s, since the target has no type %s", source->field.name, type, own);
    else if (source->own_collation && table->translation.from == SYNTAX_POSTGRESQL && !source->case_blind &&
             !word_is_in(source->own_collation, "C POSIX ucs_basic"))
        plan_note(table, "the column %s is not sorted by the collation %s", source->field.name, source->own_collation);
}

void plan_columns(const struct planned_table *table)
{
    for (size_t i = 0; i < table->source->column_count; i++) {
        const struct planned_column column = {table,
                                              table->planner->names,
                                              i,
                                              &table->source->columns[i],
                                              &table->script->design.source.columns[i],
                                              &table->translation.operands[i]};
        note_type(&column);
        plan_formula(&column);
        plan_default(&column);
        plan_renewal(&column);
        plan_counter(&column);
        plan_attributes(&column);
    }
}
