#include "tools/migrate/counters.h"

static bool leave(struct script *script, struct names *names, const char *table, const char *what, struct err *err)
{
    if (!sql_may_go_on(names->source->conn, err) || !sql_may_go_on(names->target->conn, err))
        return err_wrap(err, "setting the %s", what);
    const char *why = names_printf(names, "it could not be set: %s", err->text);
    return script_add_todo(script, (struct todo){table, what, .why = why}, err);
}

/* A sequence that is an object of its own goes to where the source's is, whichever way it counts. */
static bool set_sequence(struct names *names, const struct sql_object *sequence, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    if (!sql_execute(names->source->conn, sequence->position, &rows, err))
        return false;
    return sql_execute(names->target->conn, names_respell(names, sql_cell_text(&rows, 0, 0)), NULL, err);
}

static bool has_counter(const struct table_definition *definition)
{
    for (size_t i = 0; i < definition->column_count; i++)
        if (definition->columns[i].automatic)
            return true;
    return false;
}

/* The source is asked again, since it may have gone on. The target may have a counter where the source has none. */
static bool set_table(struct names *names, const struct source_table *table, const struct table_names *target_names,
                      struct err *err)
{
    const struct migration_side *source = names->source, *target = names->target;
    struct table_definition own = table->definition, present;
    if (!has_counter(&own) && target->ddl->counts_given_values)
        return true;
    if (has_counter(&own) && !source->ddl->define(source->conn, table->name, DEFINE_TABLE, &own, err))
        return false;
    if (!target->ddl->define(target->conn, target_names->quoted, DEFINE_TABLE, &present, err))
        return false;
    for (size_t i = 0; i < table->definition.column_count; i++) {
        const struct column_definition *from = definition_find_column(&own, table->definition.columns[i].field.name);
        const struct column_definition *to = definition_find_column(&present, target_names->columns[i]);
        uint64_t next = from && from->step >= 0 ? from->next_value : 0;
        if (!to || !to->automatic || to->step < 0 || (target->ddl->counts_given_values && to->next_value >= next))
            continue;
        if (!target->ddl->advance_counter(target->conn, target_names->quoted, to, next, err))
            return false;
    }
    return true;
}

bool counters_set(const struct catalog *catalog, struct names *names, struct script *script, struct err *err)
{
    bool alike = names->source->driver == names->target->driver;
    for (size_t i = 0; alike && i < catalog->objects.count; i++) {
        const struct sql_object *object = &catalog->objects.items[i];
        if (object->position && !set_sequence(names, object, err) &&
            !leave(script, names, NULL, names_printf(names, "position of the sequence %s", object->name), err))
            return false;
    }
    for (size_t i = 0; i < catalog->table_count; i++)
        if (!set_table(names, &catalog->tables[i], &names->tables[i], err) &&
            !leave(script, names, catalog->tables[i].shown, "position of the counter", err))
            return false;
    return !names->failed || err_no_memory(err);
}
