#include "sql/read/origin.h"

#include "sql/read/split/splitter.h"
#include "sql/text.h"

enum { FEW_ROWS = 10000 };

struct sql_origin {
    struct read_plan *plan;
    const struct read_table *table;
    const struct split_table *split;
    const struct sql_definition *definition; /* The table's own; NULL until a writer has asked for it. */
};

struct sql_origin *sql_origins_new(struct read_plan *plan, const struct splitter *splitter)
{
    struct sql_origin *origins = ARENA_NEW(&plan->pool.arena, struct sql_origin, plan->table_count);
    for (size_t i = 0; origins && i < plan->table_count; i++)
        origins[i] = (struct sql_origin){.plan = plan, .table = &plan->tables[i], .split = splitter_table(splitter, i)};
    return origins;
}

void sql_origins_attach(struct sql_origin *origins, struct read_plan *plan)
{
    for (size_t i = 0; i < plan->table_count; i++) {
        origins[i].definition = NULL;
        plan->tables[i].shape.schema.origin = &origins[i];
    }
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
    return (struct sql_origin_reader){&plan->pool, plan->database_count, plan->table_count};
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

/* The table's column behind a field. NULL for an expression, even if it has been given a column's name. */
static const struct sql_defined_column *find_own_column(const struct sql_origin *origin, size_t index)
{
    struct strings listed = origin->plan->config->columns;
    const char *name = origin->table->shape.schema.fields[index].name;
    bool plain = sql_names(listed.items[0], "*") ||
                 (listed.count == origin->table->shape.schema.count && sql_names(listed.items[index], name));
    return plain ? sql_definition_find(origin->definition, name) : NULL;
}

/* Looks at the rows, in one statement, for the values that the type `risks` are about. */
static bool profile(struct sql_conn *conn, const struct sql_origin *origin, struct sql_definition *definition,
                    unsigned risks, struct err *err)
{
    const struct sql_ddl *ddl = conn->driver->ddl;
    AUTO_ARENA scratch = {0};
    AUTO_BUF sql = {0};
    size_t *asked = ARENA_NEW(&scratch, size_t, definition->column_count), count = 0;
    for (size_t i = 0; asked && i < definition->column_count; i++) {
        AUTO_BUF name = {0};
        AUTO_BUF aggregate = {0};
        sql_add_name(&name, conn->driver, definition->columns[i].field.name);
        if (find_own_column(origin, i))
            ddl->add_profile(&aggregate, &definition->columns[i], buf_text(&name), risks);
        sql.failed |= aggregate.failed;
        if (aggregate.size == 0)
            continue;
        buf_printf(&sql, "%s%s", count > 0 ? ", " : "SELECT ", buf_text(&aggregate));
        asked[count++] = i;
    }
    if (!asked || count == 0)
        return (asked && !sql.failed) || err_no_memory(err);
    struct sql_rows rows = {.arena = &scratch};
    buf_add_char(&sql, ' ');
    selection_add_from(&sql, &origin->table->select, NULL);
    if (!sql_run(conn, &sql, &rows, err))
        return false;
    for (size_t i = 0; i < count; i++)
        ddl->read_profile(&definition->columns[asked[i]], sql_cell_int(&rows, 0, i), risks);
    return true;
}

/* Fills `definition` from the table's own. After a transformer, only a column's name and its indexes still hold. */
static void adopt(const struct sql_origin *origin, bool transformed, struct sql_definition *definition)
{
    struct sql_defined_column *columns = definition->columns;
    size_t count = definition->column_count;
    *definition = *origin->definition;
    definition->columns = columns;
    definition->column_count = count;
    definition->small = origin->split->measured && origin->split->size < FEW_ROWS;
    for (size_t i = 0; i < count && !transformed; i++) {
        const struct sql_defined_column *own = find_own_column(origin, i);
        enum type read_as = columns[i].field.type;
        const char *name = columns[i].field.name;
        if (!own)
            continue;
        columns[i] = *own;
        columns[i].field.name = name;
        if (read_as == TYPE_JSON || read_as == TYPE_UUID)
            columns[i].field.type = read_as;
    }
}

static bool define_table(struct sql_conn *conn, const struct read_table *table, struct sql_definition *definition,
                         struct err *err)
{
    if (!conn->driver->ddl->define(conn, table->select.name, definition, err))
        return false;
    for (size_t i = 0; i < definition->column_count; i++) {
        const char *name = definition->columns[i].field.name;
        bool read = false;
        for (size_t k = 0; definition->columns[i].invisible && k < table->shape.schema.count; k++)
            read |= strcasecmp(table->shape.schema.fields[k].name, name) == 0;
        if (definition->columns[i].invisible &&
            !sql_definition_omit(definition, conn->login->arena, err, "%s %s",
                                 read ? "invisibility of" : "invisible column", name))
            return false;
    }
    return true;
}

static bool ask_reader(const struct schema *schema, unsigned risks, struct sql_definition *definition, struct err *err)
{
    struct sql_origin *origin = schema->origin;
    struct sql_pool *pool = &origin->plan->pool;
    bool transformed = schema->fields != origin->table->shape.schema.fields;
    if (origin->definition && (risks == 0 || transformed)) {
        adopt(origin, transformed, definition);
        return true;
    }
    struct sql_conn *conn = sql_pool_open(pool, origin->table->database->login, SQL_READ, err);
    bool ok = conn != NULL;
    if (ok && !origin->definition) {
        struct sql_definition *own = ARENA_NEW(&pool->arena, struct sql_definition, 1);
        ok = own ? define_table(conn, origin->table, own, err) : err_no_memory(err);
        origin->definition = ok ? own : NULL;
    }
    if (ok)
        adopt(origin, transformed, definition);
    ok = ok && (transformed || profile(conn, origin, definition, risks, err));
    sql_pool_give(pool, conn);
    return ok || err_wrap(err, "reading the definition of %s", origin->table->select.name);
}

static bool take_key(const struct schema *schema, struct sql_definition *definition, struct arena *arena,
                     struct err *err)
{
    struct sql_index key = {.name = "PRIMARY", .primary = true, .unique = true};
    for (size_t i = 0; i < schema->key_count; i++) {
        const struct field *field = &schema->fields[schema->key[i]];
        if (!(field->flags & FIELD_NOT_NULL))
            return true;
        if (!sql_index_add_part(&key, (struct sql_index_part){.column = field->name}, arena, err))
            return false;
    }
    return key.part_count == 0 || sql_definition_add_index(definition, key, arena, err);
}

bool sql_origin_define(const struct schema *schema, unsigned risks, struct sql_definition *definition,
                       struct arena *arena, struct err *err)
{
    *definition = (struct sql_definition){.columns = ARENA_NEW(arena, struct sql_defined_column, schema->count + 1),
                                          .column_count = schema->count};
    if (!definition->columns)
        return err_no_memory(err);
    const struct sql_origin *origin = schema->origin;
    bool as_read = origin && schema->fields == origin->table->shape.schema.fields;
    for (size_t i = 0; i < schema->count; i++) {
        struct field field = schema->fields[i];
        if (!as_read && (field.type != TYPE_BITS || origin))
            field.length = 0;
        if (origin && !as_read && field.type != TYPE_DECIMAL)
            field.flags &= ~(unsigned)FIELD_RANGED;
        /* A zero date may become NULL. */
        bool not_null = as_read && (field.flags & FIELD_NOT_NULL) && !type_holds_datetime(field.type);
        definition->columns[i] = (struct sql_defined_column){field, .not_null = not_null};
    }
    if (origin && origin->plan->pool.driver->ddl && selection_is_table(&origin->table->select))
        return ask_reader(schema, risks, definition, err);
    return take_key(schema, definition, arena, err);
}
