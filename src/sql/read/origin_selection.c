#include "sql/read/job.h"
#include "sql/read/origin.h"

static struct sql_selection selection_of(const struct source_table *table)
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
    const struct source_table *table = schema->origin->table;
    struct sql_selection selection = selection_of(table);
    selection.transformed = schema->fields != table->shape.schema.fields;
    return selection;
}

struct sql_origin_reader sql_origin_reader(const struct schema *schema)
{
    struct sql_reader *reader = schema->origin->reader;
    return (struct sql_origin_reader){&reader->pool, reader->database_count, reader->table_count};
}

struct sql_selection sql_origin_selection_at(const struct schema *schema, size_t table)
{
    return selection_of(&schema->origin->reader->tables[table]);
}

bool sql_origin_zone(const struct schema *schema, const struct zone **zone, struct err *err)
{
    return sql_pool_session_zone(&schema->origin->reader->pool, schema->origin->table->database->login, zone, err);
}
