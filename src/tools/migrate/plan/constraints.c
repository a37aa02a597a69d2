/* A table's foreign keys and checks. */
#include "sql/text.h"
#include "tools/migrate/plan/planner.h"

/* Only the same server has the same rules for which names may repeat. `wanted` may be NULL. */
static const char *name_constraint(const struct planned_table *table, const char *wanted, const char *column,
                                   const char *ending)
{
    struct names *names = table->planner->names;
    if (wanted && table->planner->same)
        return names_spell(names, wanted);
    if (!wanted)
        wanted = names_printf(names, "%s_%s%s%s", table->names->bare, column ? column : "", column ? "_" : "", ending);
    return names_take_constraint(names, table->names->bare, wanted);
}

static struct todo todo_of(const struct planned_table *table, const char *what, const char *name, const char *body)
{
    struct names *names = table->planner->names;
    return (struct todo){table->script->shown, names_printf(names, "%s %s", what, name),
                         .sql = names_printf(names, "ALTER TABLE %s ADD CONSTRAINT %s %s", table->names->quoted,
                                             names_quote(names, name), body)};
}

/* After the rows where the target allows that, and otherwise with the table. */
static void add_constraint(const struct planned_table *table, const char *what, const char *name, const char *body)
{
    struct names *names = table->planner->names;
    struct todo todo = todo_of(table, what, name, body);
    if (planner_can(table->planner, CAN_ADD_CONSTRAINTS)) {
        plan_step(table->planner, PHASE_CONSTRAINTS,
                  (struct script_step){todo, .table = table->script, .member = name});
        return;
    }
    const char *text = names_printf(names, "CONSTRAINT %s %s", names_quote(names, name), body);
    plan_clause(table, (struct table_clause){CLAUSE_OF_TABLE, .text = text, .todo = todo});
}

static void leave_constraint(const struct planned_table *table, const char *what, const char *name, const char *body,
                             const char *why)
{
    struct todo todo = todo_of(table, what, name, body);
    todo.why = names_printf(table->planner->names, "%s", why);
    plan_todo(table->planner, todo);
}

/* ---- Foreign keys. ---- */

/* `table` is NULL for one that is not migrated. */
static void add_columns(struct buf *sql, const struct planner *planner, const struct planned_table *table,
                        const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t column = table ? planned_column(table->source, names[i]) : SIZE_MAX;
        buf_add_text(sql, i > 0 ? ", " : " (");
        sql_add_name(sql, planner->input->target->driver,
                     column == SIZE_MAX ? names[i] : table->names->columns[column]);
    }
    buf_add_char(sql, ')');
}

static const char *write_foreign_key(const struct planned_table *table, const struct planned_table *parent,
                                     const struct foreign_key *key)
{
    static const char *const actions[] = {[KEY_RESTRICT] = "RESTRICT",
                                          [KEY_CASCADE] = "CASCADE",
                                          [KEY_SET_NULL] = "SET NULL",
                                          [KEY_SET_DEFAULT] = "SET DEFAULT"};
    const struct planner *planner = table->planner;
    if (planner->alike && key->own_form)
        return names_respell(planner->names, key->own_form);
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "FOREIGN KEY");
    add_columns(&sql, planner, table, key->columns, key->column_count);
    buf_add_text(&sql, " REFERENCES ");
    if (!parent && key->parent_schema)
        buf_printf(&sql, "%s.", names_quote(planner->names, key->parent_schema));
    buf_add_text(&sql, parent ? parent->names->quoted : names_quote(planner->names, key->parent));
    if (key->parent_columns)
        add_columns(&sql, planner, parent, key->parent_columns, key->column_count);
    if (key->on_delete)
        buf_printf(&sql, " ON DELETE %s", actions[key->on_delete]);
    if (key->on_update)
        buf_printf(&sql, " ON UPDATE %s", actions[key->on_update]);
    if (planner_can(planner, CAN_DEFER_FOREIGN_KEYS))
        buf_add_text(&sql, sql_deferral_words(key->deferral));
    return names_keep(planner->names, &sql);
}

/* MySQL lets a foreign key refer to the start of any index. SQLite would take such a key, and then fail each write. */
static bool refers_to_key(const struct table_definition *parent, const struct foreign_key *key)
{
    for (size_t i = 0; i < parent->index_count; i++) {
        const struct index_definition *index = &parent->indexes[i];
        size_t found = 0;
        for (size_t k = 0; index->unique && index_is_plain(index) && k < index->part_count; k++)
            for (size_t part = 0; part < key->column_count; part++)
                found += strcasecmp(index->parts[k].column, key->parent_columns[part]) == 0;
        if (found == key->column_count && found == index->part_count)
            return true;
    }
    return false;
}

/* Names the columns of the parent's primary key, which MySQL does not find by itself. */
static const char **name_primary_key(const struct planned_table *parent, size_t count)
{
    const struct index_definition *key = definition_key(parent->source);
    const char **names = ARENA_NEW(parent->planner->names->arena, const char *, count);
    if (!names || !key || !key->primary || key->part_count != count)
        return NULL;
    for (size_t i = 0; i < count; i++)
        names[i] = key->parts[i].column;
    return names;
}

/* MATCH FULL is the check that the key's columns are all NULL, or none. */
static void plan_full_match(const struct planned_table *table, const struct foreign_key *key, const char *name)
{
    struct names *names = table->planner->names;
    AUTO_BUF body = {0};
    const char *first = table->translation.operands[planned_column(table->source, key->columns[0])].name;
    for (size_t i = 1; i < key->column_count; i++)
        buf_printf(&body, "%s(%s IS NULL) = (%s IS NULL)", i > 1 ? " AND " : "CHECK (", first,
                   table->translation.operands[planned_column(table->source, key->columns[i])].name);
    buf_add_char(&body, ')');
    add_constraint(table, "check", name_constraint(table, names_printf(names, "%s_full", name), NULL, ""),
                   names_keep(names, &body));
}

/* SET NULL on a column that may not be NULL only ever refuses, and MySQL takes no such key. */
static void simplify_actions(const struct planned_table *table, struct foreign_key *key)
{
    for (size_t i = 0; planner_can(table->planner, NEEDS_EQUAL_KEY_TYPES) && i < key->column_count; i++) {
        const struct column_definition *column = definition_find_column(table->source, key->columns[i]);
        if (!column || !column->not_null)
            continue;
        key->on_delete = key->on_delete == KEY_SET_NULL ? KEY_RESTRICT : key->on_delete;
        key->on_update = key->on_update == KEY_SET_NULL ? KEY_RESTRICT : key->on_update;
    }
}

static void plan_foreign_key(const struct planned_table *table, const struct planned_table *parent,
                             struct foreign_key key)
{
    const struct planner *planner = table->planner;
    simplify_actions(table, &key);
    if (parent && !key.parent_columns)
        key.parent_columns = name_primary_key(parent, key.column_count);
    const char *name = name_constraint(table, key.name, key.columns[0], "fkey");
    const char *body = write_foreign_key(table, parent, &key), *why = NULL;
    if (!parent)
        why = "the table that it refers to is not migrated";
    else if (!key.parent_columns || (!planner->alike && !refers_to_key(parent->source, &key)))
        why = "the columns that it refers to are no unique key";
    else if (!planner->alike && key.own_form &&
             (strstr(key.own_form, " SET NULL (") || strstr(key.own_form, " SET DEFAULT (")))
        why = "its action sets only some of its columns";
    else if ((key.on_delete == KEY_SET_DEFAULT || key.on_update == KEY_SET_DEFAULT) &&
             !planner_can(planner, CAN_SET_DEFAULT))
        why = "the target has no action SET DEFAULT";
    if (why) {
        leave_constraint(table, "foreign key", name, key.own_form ? key.own_form : body, why);
        return;
    }
    add_constraint(table, "foreign key", name, body);
    if (key.deferral && !planner_can(planner, CAN_DEFER_FOREIGN_KEYS))
        plan_note(table, "the foreign key %s is checked at once, and cannot be deferred", name);
    if (key.match_full && key.column_count > 1 && !planner->alike)
        plan_full_match(table, &key, name);
}

void plan_foreign_keys(const struct planned_table *table, const struct planned_table *all)
{
    const struct catalog *catalog = table->planner->input->catalog;
    for (size_t i = 0; i < table->source->foreign_key_count; i++) {
        const struct foreign_key *key = &table->source->foreign_keys[i];
        const struct source_table *parent = catalog_find_table(catalog, key->parent_schema, key->parent);
        plan_foreign_key(table, parent ? &all[parent - catalog->tables] : NULL, *key);
    }
}

/* ---- Checks. ---- */

static void add_check(const struct planned_table *table, const char *name, const char *condition, const char *ending)
{
    const char *body = names_printf(table->planner->names, "CHECK (%s)%s", condition, ending);
    if (planner_can(table->planner, CAN_CHECK))
        add_constraint(table, "check", name, body);
    else
        leave_constraint(table, "check", name, body, "the target's server would ignore a check");
}

/* MySQL shows REGEXP as a function that MariaDB lacks. */
static const char *write_condition(const struct planned_table *table, const struct check_definition *check,
                                   const struct sql_operand *column, struct err *err)
{
    const struct planner *planner = table->planner;
    const char *own = check->condition_sql, *condition = NULL;
    if (!planner->alike || (!planner->same && sql_mentions(own, "regexp_like")))
        condition = sql_translate_condition(&table->translation, own, check->of_type ? column : NULL, err);
    return condition || !planner->alike ? condition : names_respell(planner->names, own);
}

static void plan_check(const struct planned_table *table, const struct check_definition *check)
{
    const struct planner *planner = table->planner;
    size_t index = planned_column(table->source, check->column);
    const struct sql_operand *column = index == SIZE_MAX ? NULL : &table->translation.operands[index];
    bool makes_json =
        column && column->source->field.type == TYPE_JSON && starts_with(check->condition_sql, "json_valid(");
    if ((check->of_type && planner->alike) || (makes_json && !planner->same))
        return;
    struct err why;
    const char *condition = write_condition(table, check, column, &why);
    const char *name = name_constraint(table, check->name, column ? table->names->columns[index] : NULL, "check");
    const char *body = names_printf(planner->names, "CHECK (%s)", condition ? condition : check->condition_sql);
    if (!condition)
        leave_constraint(table, "check", name, body, why.text);
    else if (column && planner->same) /* MariaDB knows JSON by a check in the column's declaration. */
        plan_clause(
            table, (struct table_clause){CLAUSE_AFTER_COLUMN, index, body, todo_of(table, "check", name, body), false});
    else if (check->unenforced && !planner->same)
        plan_note(table, "the check %s is left out, since the source does not enforce it: %s", name,
                  check->condition_sql);
    else if (check->unvalidated && !planner_can(planner, CAN_ADD_CONSTRAINTS))
        leave_constraint(table, "check", name, body, "older rows may break it, and the target would refuse them");
    else
        add_check(table, name, condition,
                  check->unenforced                                                 ? " NOT ENFORCED"
                  : check->unvalidated && planner_can(planner, CAN_SKIP_VALIDATION) ? " NOT VALID"
                                                                                    : "");
}

/* A type that the user has chosen gets no limits but its own. */
static void plan_limits(const struct planned_table *table, size_t index)
{
    const struct sql_operand *column = &table->translation.operands[index];
    const struct sql_design *design = &table->script->design;
    AUTO_BUF condition = {0};
    if (column->source->not_null && column->source->formula_sql && !design->source.columns[index].not_null)
        add_check(table, name_constraint(table, NULL, table->names->columns[index], "not_null"),
                  names_printf(table->planner->names, "%s IS NOT NULL", column->name), "");
    if (!table->planner->alike && !design->given_types[index])
        sql_add_limits(&condition, table->translation.to, column);
    if (condition.size > 0 || condition.failed)
        add_check(table, name_constraint(table, NULL, table->names->columns[index], "type"),
                  names_keep(table->planner->names, &condition), "");
}

void plan_checks(const struct planned_table *table)
{
    for (size_t i = 0; i < table->source->check_count; i++)
        plan_check(table, &table->source->checks[i]);
    for (size_t i = 0; i < table->source->column_count; i++)
        plan_limits(table, i);
}
