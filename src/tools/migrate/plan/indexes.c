/* A table's key and its indexes. */
#include <inttypes.h>

#include "sql/text.h"
#include "tools/migrate/plan/planner.h"

/* A copy of the index, with parts of its own that have the target's names. Its expressions are still the source's. */
static struct index_definition rename_parts(const struct planned_table *table, const struct index_definition *own)
{
    struct index_definition index = *own;
    index.parts = ARENA_NEW(table->script->design.arena, struct index_part, own->part_count);
    table->planner->names->failed |= !index.parts;
    index.part_count = index.parts ? own->part_count : 0;
    for (size_t i = 0; i < index.part_count; i++) {
        size_t column = planned_column(table->source, own->parts[i].column);
        index.parts[i] = own->parts[i];
        index.parts[i].column = column == SIZE_MAX ? NULL : table->names->columns[column];
        index.parts[i].own_collation = table->planner->alike ? own->parts[i].own_collation : NULL;
    }
    return index;
}

/* SQLite lets NULL into a primary key, and others do not. */
static bool holds_null(const struct table_definition *source, const struct index_definition *index)
{
    for (size_t i = 0; i < index->part_count; i++) {
        const struct column_definition *column = definition_find_column(source, index->parts[i].column);
        if (column && column->has_null)
            return true;
    }
    return false;
}

/* PostgreSQL's primary key comes after the rows if it has options. */
static bool is_made_with_table(const struct planned_table *table, const struct index_definition *index)
{
    bool has_options = table->planner->alike && index->constraint && (index->own_form || index->deferral);
    return index->primary && !has_options && !holds_null(table->source, index);
}

void plan_key(const struct planned_table *table)
{
    struct sql_design *design = &table->script->design;
    struct index_definition *indexes =
        ARENA_NEW(design->arena, struct index_definition, table->source->index_count + 1);
    table->planner->names->failed |= !indexes;
    design->source.indexes = indexes;
    design->source.index_count = indexes ? table->source->index_count : 0;
    for (size_t i = 0; i < design->source.index_count; i++) {
        const struct index_definition *own = &table->source->indexes[i];
        indexes[i] = rename_parts(table, own);
        if (!is_made_with_table(table, own) || indexes[i].part_count == 0)
            continue;
        design->key = &indexes[i];
        if (table->planner->alike && own->constraint && !table->script->whole)
            design->key_name = names_spell(table->planner->names, own->name);
    }
}

/* Where each table has names of its own and the target has not, the table's goes first, whatever other tables have. */
static const char *name_index(const struct planned_table *table, const struct index_definition *index)
{
    struct names *names = table->planner->names;
    const char *bare = table->names->bare;
    bool nameless = strcmp(index->name, "PRIMARY") == 0 || starts_with(index->name, "sqlite_");
    if (table->planner->alike && !nameless)
        return names_spell(names, index->name);
    AUTO_BUF wanted = {0};
    if (nameless || (table->source->indexes_named_by_table && !starts_with_any_case(index->name, bare)))
        buf_printf(&wanted, "%s_", bare);
    for (size_t i = 0; nameless && i < index->part_count && index->parts[i].column; i++)
        buf_printf(&wanted, "%s_", index->parts[i].column);
    buf_add_text(&wanted, nameless ? "key" : index->name);
    return names_take_relation(names, bare, names_keep(names, &wanted));
}

static bool wants_case_blind(const struct index_part *part, const struct column_definition *column)
{
    return part->own_collation ? strcmp(part->own_collation, "NOCASE") == 0
                               : column->case_blind && !column->field.labels;
}

/* Makes a part of a unique index take the same values for equal as the source's does. */
static bool translate_unique_part(const struct planned_table *table, const struct index_part *own,
                                  struct index_part *part, struct err *err)
{
    struct names *names = table->planner->names;
    const struct sql_operand *operand = &table->translation.operands[planned_column(table->source, own->column)];
    bool blind = wants_case_blind(own, operand->source) && operand->type == TYPE_TEXT;
    bool sqlite = table->translation.to == SYNTAX_SQLITE;
    if ((!blind && operand->case_blind && own->own_collation) || (own->own_collation && *own->own_collation == 'R'))
        return err_set(err, ERR_CONFIG, "it compares %s by the collation %s", own->column, own->own_collation);
    const char *sql = operand->name;
    if (own->prefix > 0)
        sql = names_printf(names, "substr(%s, 1, %" PRId64 ")", sql, own->prefix);
    if (blind && (own->prefix > 0 || !operand->case_blind))
        sql = names_printf(names, sqlite ? "%s COLLATE NOCASE" : "lower(%s)", sql);
    if (sql != operand->name)
        *part = (struct index_part){.expression_sql = sql, .descending = own->descending};
    return true;
}

/* An index of all rows finds what one of some rows does. To be unique among some, it must have NULL for the others. */
static bool translate_condition(const struct planned_table *table, struct index_definition *index, struct err *err)
{
    struct names *names = table->planner->names;
    const char *own = index->condition_sql;
    bool partial = planner_can(table->planner, CAN_INDEX_SOME_ROWS);
    index->condition_sql = own ? sql_translate_condition(&table->translation, own, NULL, err) : NULL;
    if (own && !index->condition_sql && index->unique)
        return false;
    if (index->condition_sql && !partial && index->unique) {
        struct index_part flag = {.expression_sql =
                                      names_printf(names, "CASE WHEN %s THEN 1 END", index->condition_sql)};
        struct index_part *parts = ARENA_NEW(names->arena, struct index_part, index->part_count + 1);
        if (!parts)
            return err_no_memory(err);
        memcpy(parts, index->parts, index->part_count * sizeof *parts);
        parts[index->part_count++] = flag;
        index->parts = parts;
    }
    index->condition_sql = partial ? index->condition_sql : NULL;
    return true;
}

static bool translate_text_search(const struct planned_table *table, struct index_definition *index, struct err *err)
{
    const struct sql_application *application = table->planner->input->target->application;
    AUTO_BUF form = {0};
    if (index->kind != INDEX_FULL_TEXT || !application->add_text_search)
        return err_set(err, ERR_CONFIG, "the target has no such kind of index");
    application->add_text_search(&form, index);
    index->own_form = names_keep(table->planner->names, &form);
    plan_note(table, "queries with MATCH must be rewritten for the index %s, which is %s", index->name,
              index->own_form);
    return true;
}

static bool translate_index(const struct planned_table *table, const struct index_definition *own,
                            struct index_definition *index, struct err *err)
{
    index->own_form = NULL;
    index->constraint = false;
    index->deferral = CHECKED_AT_ONCE;
    index->primary = false;
    if (own->kind != INDEX_ORDERED)
        return translate_text_search(table, index, err);
    for (size_t i = 0; i < index->part_count; i++) {
        struct index_part *part = &index->parts[i];
        part->prefix = 0;
        if (part->column && index->unique && !translate_unique_part(table, &own->parts[i], part, err))
            return false;
        if (own->parts[i].column)
            continue;
        part->expression_sql =
            sql_translate_formula(&table->translation, part->expression_sql ? part->expression_sql : "", NULL, err);
        if (!part->expression_sql)
            return false;
    }
    if (!translate_condition(table, index, err))
        return false;
    for (size_t i = 0; i < index->part_count; i++)
        if (!index->parts[i].column && !planner_can(table->planner, CAN_INDEX_EXPRESSIONS))
            return err_set(err, ERR_CONFIG, "the target can index only whole columns of all rows");
    return true;
}

/* The index in the source's own SQL. */
static const char *write_original(const struct planned_table *table, const struct index_definition *own)
{
    AUTO_BUF sql = {0};
    struct sql_design design = {*table->source, table->names->quoted, .purpose = DESIGN_REPLICA};
    table->planner->input->source->ddl->add_index(&sql, &design, NULL, own, own->name);
    return names_keep(table->planner->names, &sql);
}

/* Whether the key in the table's statement leaves part of the source's rule out, so that an index must add it. */
static bool key_needs_index(const struct planned_table *table, const struct index_definition *own)
{
    for (size_t i = 0; !table->planner->alike && i < own->part_count; i++) {
        const struct sql_operand *operand =
            &table->translation.operands[planned_column(table->source, own->parts[i].column)];
        if (own->parts[i].prefix > 0 ||
            (wants_case_blind(&own->parts[i], operand->source) && operand->type == TYPE_TEXT && !operand->case_blind))
            return true;
    }
    return false;
}

static void plan_index(const struct planned_table *table, const struct index_definition *own)
{
    struct planner *planner = table->planner;
    struct index_definition index = rename_parts(table, own);
    struct todo todo = {table->script->shown, .what = names_printf(planner->names, "index %s", own->name)};
    struct err why;
    if (own->primary && holds_null(table->source, own))
        plan_note(table, "the primary key is a unique one, since it holds NULL");
    if (planner->alike) {
        index.own_form = names_respell(planner->names, own->own_form);
    } else if (!translate_index(table, own, &index, &why)) {
        todo.sql = write_original(table, own);
        plan_untranslated(table, todo, &why);
        return;
    }
    AUTO_BUF sql = {0};
    const char *name = name_index(table, own);
    planner->input->target->ddl->add_index(&sql, &table->script->design, NULL, &index, name);
    todo.sql = names_keep(planner->names, &sql);
    plan_step(planner, PHASE_INDEXES, (struct script_step){todo, .table = table->script, .member = name});
}

/* MySQL's counter must lead an index from the start. Gives the source's index that serves, or NULL. */
static const struct index_definition *plan_counter_index(const struct planned_table *table)
{
    struct sql_design *design = &table->script->design;
    const struct sql_ddl *ddl = table->planner->input->target->ddl;
    struct index_part part = {0};
    for (size_t i = 0; ddl->add_index_clause && i < design->source.column_count; i++)
        part.column = design->source.columns[i].automatic ? design->source.columns[i].field.name : part.column;
    if (!part.column || (design->key && design->key->parts[0].column == part.column))
        return NULL;
    const struct index_definition *index = &(struct index_definition){part.column, &part, .part_count = 1}, *own = NULL;
    for (size_t i = 0; table->planner->alike && !own && i < design->source.index_count; i++) {
        if (design->source.indexes[i].parts[0].column == part.column && index_is_plain(&design->source.indexes[i])) {
            index = &design->source.indexes[i];
            own = &table->source->indexes[i];
        }
    }
    /* MyISAM and Aria count within each group of the key's earlier columns, unless an index starts with the counter. */
    const char *options = table->planner->alike && !own ? table->source->own_options : NULL;
    if (options && (strstr(options, "ENGINE=MyISAM") || strstr(options, "ENGINE=Aria")) && design->key &&
        design->key->parts[design->key->part_count - 1].column == part.column)
        return NULL;
    AUTO_BUF clause = {0};
    ddl->add_index_clause(&clause, design, index,
                          own ? name_index(table, own)
                              : names_printf(table->planner->names, "%.55s_counter", part.column));
    design->more_items = names_keep(table->planner->names, &clause);
    return own;
}

void plan_indexes(const struct planned_table *table)
{
    const struct index_definition *early = table->planner->names->failed ? NULL : plan_counter_index(table);
    for (size_t i = 0; i < table->source->index_count; i++) {
        const struct index_definition *own = &table->source->indexes[i];
        bool made =
            table->script->whole ? own->constraint : is_made_with_table(table, own) && !key_needs_index(table, own);
        if (own->deferral && !table->planner->alike)
            plan_note(table, "the key %s is checked at once, and cannot be deferred", own->name);
        if (!made && own != early)
            plan_index(table, own);
    }
}
