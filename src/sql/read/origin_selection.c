#include "sql/read/job.h"
#include "sql/read/origin.h"

struct sql_selection sql_origin_selection(const struct schema *schema)
{
    const struct source_table *table = schema->origin ? schema->origin->table : NULL;
    if (!table)
        return (struct sql_selection){0};
    return (struct sql_selection){table->database->login, table->select.query, table->select.filter,
                                  schema->fields != table->shape.schema.fields};
}

bool sql_origin_zone(const struct schema *schema, const struct zone **zone, struct err *err)
{
    struct sql_pool *pool = &schema->origin->reader->pool;
    *zone = NULL;
    if (!pool->driver->session_zone)
        return true;
    struct sql_conn *conn = sql_pool_open(pool, schema->origin->table->database->login, SQL_READ, err);
    if (conn)
        *zone = conn->driver->session_zone(conn, err);
    sql_pool_give(pool, conn);
    return *zone != NULL;
}
