/* Views, routines, triggers and the like. The same kind of database gets them, and any other has them to do. */
#include "tools/migrate/plan/planner.h"

static struct table_script *find_owner(const struct planner *planner, const struct sql_object *object)
{
    const struct catalog *catalog = planner->input->catalog;
    const struct source_table *table =
        object->table ? catalog_find_table(catalog, object->table_schema, object->table) : NULL;
    return table ? &planner->script->tables[table - catalog->tables] : NULL;
}

static void plan_object(struct planner *planner, const struct sql_object *object)
{
    struct names *names = planner->names;
    struct table_script *owner = find_owner(planner, object);
    struct todo todo = {owner ? owner->shown : NULL, names_printf(names, "%s %s", object->kind, object->name),
                        .sql = object->sql, .compound = object->compound};
    if (object->not_made || !planner->alike) {
        todo.why = object->not_made ? object->not_made
                                    : names_printf(names, "it is in %s's SQL", planner->input->source->driver->name);
        plan_todo(planner, todo);
        return;
    }
    todo.sql = names_respell(names, object->sql);
    plan_step(planner, object->phase,
              (struct script_step){todo, object->setup, names_respell(names, object->drop), owner,
                                   .key = names_key(names, object->kind, names_respell(names, object->name)),
                                   .shared = object->phase == PHASE_TYPES && !object->drop});
    if (object->remainder)
        plan_todo(planner, (struct todo){todo.table, todo.what, .why = object->remainder});
}

struct view_order {
    struct planner *planner;
    struct name_map waiting; /* From a view's bare name to its object. */
    bool *visited;           /* By object. */
};

/* Plans the views whose names this one mentions, and then the object itself. A name that only looks like a view's may
 * upset the order, so what the target refuses is tried again later. */
static void plan_after_views(struct view_order *order, const struct sql_object *object)
{
    const struct sql_objects *objects = &order->planner->input->catalog->objects;
    enum sql_syntax syntax = order->planner->input->source->ddl->syntax;
    if (order->visited[object - objects->items])
        return;
    order->visited[object - objects->items] = true;
    const char *at = object->sql && object->phase == PHASE_VIEWS && object->table ? object->sql : "";
    for (struct sql_token token; (token = sql_next_token_in(syntax, &at)).kind != SQL_TOKEN_END;) {
        AUTO_BUF name = {0};
        sql_add_token_value(&name, syntax, token);
        const struct sql_object *needed =
            token.kind == SQL_TOKEN_STRING ? NULL : name_map_get(&order->waiting, buf_text(&name));
        if (needed)
            plan_after_views(order, needed);
    }
    plan_object(order->planner, object);
}

/* In another kind of database, the sequence of a column has become its counter. */
static void absorb_sequences(struct planner *planner, struct name_map *counters)
{
    const struct catalog *catalog = planner->input->catalog;
    struct err ignored;
    for (size_t i = 0; !planner->alike && i < catalog->table_count; i++) {
        const struct table_definition *definition = &catalog->tables[i].definition;
        for (size_t k = 0; k < definition->column_count; k++) {
            bool counts =
                planner->script->tables[i].design.source.columns[k].automatic && definition->columns[k].step == 0;
            const char *sequence = counts ? definition->columns[k].own_sequence : NULL;
            const struct source_table *first = name_map_get(counters, sequence);
            if (first)
                plan_todo(planner,
                          (struct todo){catalog->tables[i].shown,
                                        names_printf(planner->names,
                                                     "%s has a counter of its own; in the source it shares %s with %s",
                                                     definition->columns[k].field.name, sequence, first->shown),
                                        .is_note = true});
            else if (sequence)
                planner->names->failed |=
                    !name_map_put(counters, sequence, &catalog->tables[i], planner->names->arena, &ignored);
        }
    }
}

void plan_objects(struct planner *planner)
{
    const struct sql_objects *objects = &planner->input->catalog->objects;
    struct arena *arena = planner->script->arena;
    struct view_order order = {planner, {.any_case = true}, ARENA_NEW(arena, bool, objects->count + 1)};
    struct name_map counters = {0};
    struct err ignored;
    planner->names->failed |= !order.visited;
    absorb_sequences(planner, &counters);
    for (size_t i = 0; !planner->names->failed && i < objects->count; i++) {
        const struct sql_object *object = &objects->items[i];
        order.visited[i] =
            !planner->alike && (object->absorbed || (object->position && name_map_get(&counters, object->name)));
        if (object->phase == PHASE_VIEWS && object->table)
            planner->names->failed = !name_map_put(&order.waiting, object->table, object, arena, &ignored);
    }
    for (size_t i = 0; !planner->names->failed && i < objects->count; i++)
        plan_after_views(&order, &objects->items[i]);
}
