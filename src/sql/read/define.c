#include "sql/read/define.h"

#include "sql/ddl/definition.h"
#include "sql/text.h"

enum { FEW_ROWS = 10000 };

struct read_definitions {
    struct read_plan *plan;
    const struct splitter *splitter;
    struct table_definition *known; /* By table, with all of its columns. One without a dialect is not yet known. */
};

struct read_definitions *read_definitions_new(struct read_plan *plan, const struct splitter *splitter)
{
    struct read_definitions *definitions = ARENA_NEW(&plan->pool.arena, struct read_definitions, 1);
    struct table_definition *known = ARENA_NEW(&plan->pool.arena, struct table_definition, plan->table_count);
    if (!definitions || !known)
        return NULL;
    *definitions = (struct read_definitions){plan, splitter, known};
    return definitions;
}

void read_definitions_forget(struct read_definitions *definitions)
{
    for (size_t i = 0; i < definitions->plan->table_count; i++)
        definitions->known[i].dialect = NULL;
}

/* The table's column behind a field. NULL for an expression, even if it has been given a column's name. */
static const struct column_definition *find_own_column(const struct read_plan *plan, const struct read_table *table,
                                                       const struct table_definition *known, size_t index)
{
    const char *name = table->shape.schema.fields[index].name;
    return read_field_is_column(plan, table, index) ? definition_find_column(known, name) : NULL;
}

static bool ask_server(struct sql_conn *conn, const struct read_table *table, struct table_definition *known,
                       struct err *err)
{
    struct arena *arena = conn->login->arena;
    struct table_definition own;
    if (!conn->driver->ddl->define(conn, table->select.name, DEFINE_ATTACHMENTS, &own, err))
        return false;
    for (size_t i = 0; i < own.column_count; i++) {
        const char *name = own.columns[i].field.name;
        bool missed = own.columns[i].invisible;
        for (size_t k = 0; missed && k < table->shape.schema.count; k++)
            missed = strcasecmp(table->shape.schema.fields[k].name, name) != 0;
        if (missed &&
            !definition_add_extra(&own, (struct table_extra){.what = arena_printf(arena, "invisible column %s", name)},
                                  arena, err))
            return false;
    }
    *known = own;
    return true;
}

/* Fills `definition` from the table's own, and notes which of its columns are the table's. */
static void adopt(const struct read_definitions *definitions, size_t index, struct table_definition *definition,
                  bool *is_stored)
{
    const struct split_table *split = splitter_table(definitions->splitter, index);
    const struct table_definition *known = &definitions->known[index];
    struct column_definition *columns = definition->columns;
    size_t count = definition->column_count;
    *definition = *known;
    definition->columns = columns;
    definition->column_count = count;
    definition->small = split->measured && split->size < FEW_ROWS;
    definition->profiled = true;
    for (size_t i = 0; i < count; i++) {
        const struct column_definition *own =
            find_own_column(definitions->plan, &definitions->plan->tables[index], known, i);
        struct field as_read = columns[i].field;
        is_stored[i] = own != NULL;
        if (!own)
            continue;
        columns[i] = *own;
        columns[i].field.name = as_read.name;
        if (as_read.type == TYPE_JSON || as_read.type == TYPE_UUID)
            columns[i].field.type = as_read.type;
    }
}

static bool define_table(struct read_definitions *definitions, size_t index, unsigned risks,
                         struct table_definition *definition, struct err *err)
{
    struct sql_pool *pool = &definitions->plan->pool;
    const struct read_table *table = &definitions->plan->tables[index];
    AUTO_ARENA scratch = {0};
    AUTO_BUF from = {0};
    bool *is_stored = ARENA_NEW(&scratch, bool, definition->column_count + 1);
    selection_add_from(&from, &table->select, NULL);
    if (!is_stored || from.failed)
        return err_no_memory(err);
    struct sql_conn *conn = sql_pool_open(pool, table->database->login, SQL_READ, err);
    bool ok = conn && (definitions->known[index].dialect || ask_server(conn, table, &definitions->known[index], err));
    if (ok)
        adopt(definitions, index, definition, is_stored);
    ok = ok && sql_profile(conn, buf_text(&from), is_stored, risks, definition, err);
    sql_pool_give(pool, conn);
    return ok || err_wrap(err, "reading the definition of %s", table->select.name);
}

bool read_define(struct read_definitions *definitions, size_t table, unsigned risks,
                 struct table_definition *definition, struct err *err)
{
    const struct read_table *own = &definitions->plan->tables[table];
    /* A server's description of a result binds its values, except that a zero date may become NULL. */
    for (size_t i = 0; i < definition->column_count; i++) {
        const struct field *field = &own->shape.schema.fields[i];
        definition->columns[i].field = *field;
        definition->columns[i].not_null = (field->flags & FIELD_NOT_NULL) && !type_holds_datetime(field->type);
    }
    definition->profiled = true;
    bool is_table = selection_is_table(&own->select);
    if (definitions->plan->pool.driver->ddl && is_table && !define_table(definitions, table, risks, definition, err))
        return false;
    definition->filter_sql = own->select.filter;
    definition->is_query = !is_table || (own->select.tail && sql_mentions(own->select.tail, "limit"));
    return true;
}
