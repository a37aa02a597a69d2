/* Each column's type in the target. */
#include "sql/ddl/declaration.h"
#include "tools/migrate/plan/planner.h"

enum { MAX_KEY_CHAIN = 100, KEY_ROOM = 768 };

/* Where the target has no unsigned 64 bits, a counter or a reference to one becomes a plain integer if its values allow
 * that. A wider type could be no identity, and could refer to none. */
static bool profile_unsigned_keys(const struct planner *planner, struct source_table *table, const char *from,
                                  struct err *err)
{
    struct table_definition *definition = &table->definition;
    bool *is_key = ARENA_NEW(planner->script->arena, bool, definition->column_count);
    if (!is_key)
        return err_no_memory(err);
    for (size_t i = 0; i < definition->column_count; i++) {
        const struct column_definition *column = &definition->columns[i];
        is_key[i] = column->field.type == TYPE_UINT && (column->automatic || planned_column_refers(definition, column));
    }
    if (!sql_profile(planner->input->source->conn, from, is_key, TYPE_RISK_LARGE_UNSIGNED, definition, err))
        return false;
    for (size_t i = 0; i < definition->column_count; i++)
        definition->columns[i].out_of_range &= !is_key[i];
    return true;
}

static bool profile(const struct planner *planner, struct source_table *table, struct err *err)
{
    const struct migration_side *target = planner->input->target;
    const char *from = names_printf(planner->names, "FROM %s", table->name);
    unsigned risks = target->ddl->risks(target->conn);
    if (planner->alike)
        return true;
    if (planner_can(planner, CAN_STORE_BOOLEANS))
        risks |= TYPE_RISK_WIDE_FLAGS;
    if (!sql_profile(planner->input->source->conn, from, NULL, risks, &table->definition, err))
        return false;
    return (risks & TYPE_RISK_LARGE_UNSIGNED) || profile_unsigned_keys(planner, table, from, err);
}

/* The column that a part of a foreign key refers to, or NULL. */
static struct column_definition *find_parent_column(const struct planner *planner, const struct foreign_key *key,
                                                    size_t part, const struct source_table **parent)
{
    *parent = catalog_find_table(planner->input->catalog, key->parent_schema, key->parent);
    if (!*parent)
        return NULL;
    const struct index_definition *primary = definition_key(&(*parent)->definition);
    const char *name = key->parent_columns                     ? key->parent_columns[part]
                       : primary && part < primary->part_count ? primary->parts[part].column
                                                               : NULL;
    return definition_find_column(&(*parent)->definition, name);
}

static bool is_whole_number(enum type type)
{
    return type == TYPE_BOOL || type == TYPE_INT;
}

/* A column that refers to another holds only that one's values, so it can take its type. Gives whether it changed. */
static bool match_parent(const struct planner *planner, struct column_definition *column,
                         struct column_definition *parent, size_t parts)
{
    struct field *own = &column->field, *theirs = &parent->field;
    bool strict = planner_can(planner, NEEDS_EQUAL_KEY_TYPES);
    if (strict && own->type == theirs->type && (own->type == TYPE_TEXT || own->type == TYPE_BYTES) && !own->labels) {
        bool changes = own->length == 0 || theirs->length == 0 || column->case_blind != parent->case_blind;
        theirs->length = theirs->length > 0 ? theirs->length : KEY_ROOM / parts;
        own->length = own->length > 0 ? own->length : theirs->length;
        column->case_blind = parent->case_blind;
        return changes;
    }
    bool numbers = is_whole_number(own->type) && is_whole_number(theirs->type);
    bool differs = own->type != theirs->type || own->max != theirs->max || own->precision != theirs->precision ||
                   own->scale != theirs->scale;
    bool must = (own->type == TYPE_NULL && theirs->type != TYPE_NULL) || (numbers && own->type != theirs->type) ||
                (strict && differs && (numbers || (own->type == TYPE_DECIMAL && theirs->type == TYPE_DECIMAL)));
    if (!must)
        return false;
    const char *name = own->name;
    *own = *theirs;
    own->name = name;
    column->measured = parent->measured;
    column->whole_digits = parent->whole_digits;
    column->fraction_digits = parent->fraction_digits;
    return true;
}

static bool match_parents(const struct planner *planner, struct table_definition *definition)
{
    bool changed = false;
    for (size_t i = 0; i < definition->foreign_key_count; i++) {
        const struct foreign_key *key = &definition->foreign_keys[i];
        for (size_t k = 0; k < key->column_count; k++) {
            const struct source_table *parent;
            struct column_definition *own = definition_find_column(definition, key->columns[k]);
            struct column_definition *theirs = find_parent_column(planner, key, k, &parent);
            changed |= own && theirs && match_parent(planner, own, theirs, key->column_count);
        }
    }
    return changed;
}

/* A key may refer to a key that refers to another, so this goes on until nothing changes. */
static void match_key_types(const struct planner *planner)
{
    const struct catalog *catalog = planner->input->catalog;
    bool changed = !planner->alike;
    for (int round = 0; changed && round < MAX_KEY_CHAIN; round++) {
        changed = false;
        for (size_t i = 0; i < catalog->table_count; i++)
            changed |= match_parents(planner, &catalog->tables[i].definition);
    }
}

static bool is_in_key(const struct table_definition *source, const struct column_definition *column)
{
    for (size_t i = 0; i < source->index_count; i++)
        for (size_t k = 0; source->indexes[i].unique && k < source->indexes[i].part_count; k++)
            if (definition_find_column(source, source->indexes[i].parts[k].column) == column)
                return true;
    return planned_column_refers(source, column);
}

/* Where an enumeration is a type of its own, the column gets one. */
static const char *plan_enumeration(const struct planned_table *table, size_t index)
{
    struct planner *planner = table->planner;
    const struct field *field = &table->source->columns[index].field;
    const struct sql_application *application = planner->input->target->application;
    if (!application->add_enumeration || field->label_count == 0 || (field->flags & FIELD_LABEL_SET))
        return NULL;
    const char *wanted = names_printf(planner->names, "%s_%s", table->names->bare, table->names->columns[index]);
    const char *type = names_quote(planner->names, names_take_relation(planner->names, "enum", wanted));
    AUTO_BUF sql = {0};
    if (!application->add_enumeration(&sql, type, field))
        return NULL;
    struct todo todo = {table->script->shown, names_printf(planner->names, "type %s", type),
                        .sql = names_keep(planner->names, &sql)};
    plan_step(planner, PHASE_TYPES,
              (struct script_step){todo, .drop = names_printf(planner->names, "DROP TYPE IF EXISTS %s", type),
                                   .key = names_key(planner->names, "type", type)});
    return type;
}

/* Gives the design's column, which is the source's with what the target must know of it. */
static struct column_definition design_column(const struct planned_table *table, size_t index, const char *cast)
{
    const struct planner *planner = table->planner;
    struct column_definition *own = &table->source->columns[index];
    enum kept_collations collations = planner->input->options->collations;
    own->case_blind &= planner->alike || collations != COLLATIONS_NONE;
    struct column_definition column = *own;
    column.field.name = table->names->columns[index];
    column.case_blind &= planner_can(planner, CAN_IGNORE_CASE) &&
                         (planner->alike || collations == COLLATIONS_ALL || is_in_key(table->source, own));
    if (planner->alike)
        column.own_named_type = names_respell(planner->names, own->own_named_type);
    else
        column.own_named_type = cast ? NULL : plan_enumeration(table, index);
    if (own->formula_sql && !planner_can(planner, CAN_COMPUTE_NOT_NULL))
        column.not_null = false;
    if (cast) {
        enum type type = sql_operand_of(own, "", cast, planner->input->target->ddl->syntax).type;
        column.field.type = type == TYPE_INT || !column.automatic ? type : TYPE_NAMED;
        column.out_of_range = own->out_of_range = false;
    }
    return column;
}

/* SQLite's statement is kept as it is, but for the names and the casts. */
static const char *recast_declaration(const struct planned_table *table)
{
    const struct planner *planner = table->planner;
    const char *statement = table->source->own_form;
    for (size_t i = 0; i < table->source->column_count; i++) {
        const char *cast = table->script->design.given_types[i];
        struct declared_column declared;
        if (cast && declaration_find_column(SYNTAX_SQLITE, statement, table->source->columns[i].field.name, &declared))
            statement =
                names_printf(planner->names, "%.*s %s%s", BYTES_ARGS(bytes_between(statement, declared.type.data)),
                             cast, declared.type.data + declared.type.size);
    }
    return names_respell(planner->names, statement);
}

static bool describe_operands(struct planned_table *table, struct err *err)
{
    const struct plan_input *input = table->planner->input;
    const struct sql_design *design = &table->script->design;
    struct sql_operand *operands = ARENA_NEW(design->arena, struct sql_operand, design->source.column_count);
    if (!operands)
        return err_no_memory(err);
    for (size_t i = 0; i < design->source.column_count; i++)
        operands[i] = sql_operand_of(&table->source->columns[i], names_quote(input->names, table->names->columns[i]),
                                     design->types[i], input->target->ddl->syntax);
    table->translation = (struct sql_translation){input->source->ddl->syntax,
                                                  input->target->ddl->syntax,
                                                  operands,
                                                  design->source.column_count,
                                                  input->zone,
                                                  design->arena};
    return true;
}

static bool design_table(struct planned_table *table, const struct source_table *source, struct cast_rules *casts,
                         struct err *err)
{
    const struct plan_input *input = table->planner->input;
    struct sql_design *design = &table->script->design;
    struct arena *arena = table->planner->script->arena;
    size_t count = table->source->column_count;
    struct column_definition *columns = ARENA_NEW(arena, struct column_definition, count);
    const char **given = ARENA_NEW(arena, const char *, count);
    if (!columns || !given)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        given[i] = casts_find(casts, source, &table->source->columns[i]);
        columns[i] = design_column(table, i, given[i]);
    }
    *design = (struct sql_design){
        *table->source, table->names->quoted, .purpose = DESIGN_APPLICATION, .target_dialect = input->target_dialect,
        .arena = arena, .given_types = given};
    design->source.columns = columns;
    table->script->whole = table->planner->same && input->target->ddl->recreates_whole && table->source->own_form;
    if (table->script->whole)
        design->source.own_form = recast_declaration(table);
    plan_key(table);
    if (!sql_design_check_comments(input->target->driver, design, err))
        return false;
    if (!sql_design_choose_types(input->target->conn, design, err))
        return false;
    return describe_operands(table, err);
}

static void plan_case_blind_types(struct planner *planner, const struct planned_table *tables)
{
    const struct plan_input *input = planner->input;
    const struct sql_object *needed = input->target->application->case_blind_types;
    bool wanted = false, cast = false;
    for (size_t i = 0; !planner->alike && i < planner->script->table_count; i++) {
        for (size_t k = 0; k < tables[i].source->column_count; k++) {
            wanted |= tables[i].source->columns[k].case_blind && !tables[i].source->columns[k].field.labels;
            cast |= tables[i].translation.operands[k].case_blind;
        }
    }
    if (needed && cast)
        plan_step(planner, PHASE_TYPES,
                  (struct script_step){{.what = needed->name, .sql = needed->sql},
                                       .key = names_key(planner->names, needed->kind, needed->name),
                                       .shared = true});
    if (wanted && needed && !planner_can(planner, CAN_IGNORE_CASE))
        plan_todo(planner, (struct todo){NULL, "columns that ignore letter case",
                                         "this user cannot add the extension, so only unique keys ignore case; have it "
                                         "added and migrate again, or accept that with --collations none",
                                         .sql = needed->sql});
    else if (wanted)
        plan_todo(planner,
                  (struct todo){
                      .what = input->source->ddl->syntax == SYNTAX_MYSQL
                                  ? "texts ignore letter case as in the source, but accents and spaces at the end count"
                                  : "texts ignore letter case as in the source, but SQLite knows only ASCII's letters",
                      .is_note = true});
}

bool plan_types(struct planner *planner, struct planned_table *tables, struct err *err)
{
    struct catalog *catalog = planner->input->catalog;
    struct cast_rules casts;
    if (!casts_parse(&casts, planner->input->options->casts, planner->script->arena, err))
        return false;
    for (size_t i = 0; i < catalog->table_count; i++)
        for (size_t k = 0; k < tables[i].source->column_count; k++)
            casts_find(&casts, &catalog->tables[i], &tables[i].source->columns[k]);
    /* A slip should show before the rows are profiled, which may take long. */
    if (!casts_check_used(&casts, err))
        return false;
    for (size_t i = 0; i < catalog->table_count; i++)
        if (!profile(planner, &catalog->tables[i], err))
            return err_wrap(err, "looking at the values of %s", catalog->tables[i].shown);
    match_key_types(planner);
    for (size_t i = 0; i < catalog->table_count; i++)
        if (!design_table(&tables[i], &catalog->tables[i], &casts, err))
            return err_wrap(err, "table %s", catalog->tables[i].shown);
    plan_case_blind_types(planner, tables);
    return true;
}
