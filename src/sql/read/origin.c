#include "sql/read/origin.h"

#include "sql/read/source/plan.h"

struct sql_origin {
    struct read_plan *plan;
    const struct read_table *table;
};

bool sql_origins_attach(struct read_plan *plan, struct err *err)
{
    struct sql_origin *origins = ARENA_NEW(&plan->pool.arena, struct sql_origin, plan->table_count);
    for (size_t i = 0; origins && i < plan->table_count; i++) {
        origins[i] = (struct sql_origin){plan, &plan->tables[i]};
        plan->tables[i].shape.schema.origin = &origins[i];
    }
    return origins || err_no_memory(err);
}

static struct sql_selection selection_of(const struct read_table *table)
{
    return (struct sql_selection){.login = table->database->login,
                                  .name = table->select.name,
                                  .query = table->select.query,
                                  .filter = table->select.filter};
}

struct sql_selection sql_origin_selection(const struct schema *schema)
{
    if (!schema->origin)
        return (struct sql_selection){0};
    const struct read_table *table = schema->origin->table;
    struct sql_selection selection = selection_of(table);
    selection.transformed = schema->fields != table->shape.schema.fields;
    return selection;
}

struct sql_origin_reader sql_origin_reader(const struct schema *schema)
{
    struct read_plan *plan = schema->origin->plan;
    return (struct sql_origin_reader){&plan->pool, plan->database_count, plan->table_count, plan->filtered_by_rule};
}

struct sql_selection sql_origin_selection_at(const struct schema *schema, size_t table)
{
    return selection_of(&schema->origin->plan->tables[table]);
}

bool sql_origin_zone(const struct schema *schema, const struct zone **zone, struct err *err)
{
    return sql_pool_session_zone(&schema->origin->plan->pool, schema->origin->table->database->login, zone, err);
}

const struct sql_driver *sql_origin_driver(const struct schema *schema)
{
    return schema->origin ? schema->origin->plan->pool.driver : NULL;
}
