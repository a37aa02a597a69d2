#include "sql/write/read_back.h"

#include "data/value_text.h"
#include "sql/affinity.h"
#include "sql/read/reader.h"
#include "sql/text.h"
#include "sql/wire_text.h"
#include "sql/write/target/columns.h"
#include "sql/write/target/inheritance.h"
#include "sql/write/target/names.h"

enum { SPLITS_PER_CHANNEL = 2 };

struct table_reading {
    struct sql_reader_config config;
    struct sql_reader_connection connection;
    const struct sql_driver *driver;
    const struct text_rules *rules;
    const char *url, *table;
};

static void *create_reader(const void *config, const struct host *host, struct err *err)
{
    const struct table_reading *reading = config;
    return sql_reader_create(reading->driver, &reading->config, host, err);
}

static const struct reader_plugin table_reader = {
    .plugin = {.kind = PLUGIN_READER, .name = "the target's reader"},
    .create = create_reader,
    .describe = sql_reader_describe,
    .want_rows = sql_reader_want_rows,
    .split = sql_reader_split,
    .rest = sql_reader_rest,
    .close = sql_reader_close,
    .open = sql_reader_open,
    .next = sql_reader_next,
    .close_task = sql_reader_close_task,
};

/* A SQLite column that no cast applies to. SQLite gives its values back in its own few types. */
static bool is_untyped(const struct field *field)
{
    return field->type == TYPE_NULL && (field->flags & FIELD_LOOSE);
}

static bool store_untyped(const struct read_back *self, struct batch *batch, size_t index)
{
    const struct table_reading *reading = self->config;
    struct column *column = batch_edit(batch, index);
    for (size_t row = 0; column && row < batch->rows; row++) {
        char room[WIRE_TEXT_MAX];
        struct value value = column_get(column, row);
        if (!affinity_store(&self->schema.fields[index], reading->rules, &value, room))
            continue;
        if (value.type == TYPE_BOOL)
            value.type = TYPE_INT;
        else if (value.type == TYPE_FLOAT)
            value.type = TYPE_DOUBLE;
        else if (type_holds_bytes(value.type) && value.type != TYPE_BYTES)
            value.type = TYPE_TEXT;
        if (value.type != TYPE_TEXT || value.as.bytes.data != room)
            column_set(column, row, value);
        else if (!batch_set_bytes(batch, column, row, TYPE_TEXT, value.as.bytes))
            return false;
    }
    return column != NULL;
}

static struct batch *round_trip(const struct read_back *self, struct batch *batch, struct batch *spare, struct err *err)
{
    (void)spare;
    for (size_t i = 0; i < self->schema.count; i++) {
        if (is_untyped(&self->schema.fields[i]) && !store_untyped(self, batch, i)) {
            (void)err_no_memory(err);
            return NULL;
        }
    }
    return batch;
}

static bool find_key(const struct sql_target *target, struct schema *schema, struct arena *arena, struct err *err)
{
    size_t count = target->key ? target->key->column_count : 0;
    size_t *fields = ARENA_NEW(arena, size_t, count + 1);
    if (!fields)
        return err_no_memory(err);
    schema->key = fields;
    schema->key_count = 0;
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; schema->key_count == k && i < schema->count; i++)
            if (strcasecmp(schema->fields[i].name, target->key->columns[k]) == 0)
                fields[schema->key_count++] = i;
    return true;
}

static bool list_columns(struct write_plan *plan, const struct route *route, struct strings *columns, const char **lack,
                         struct err *err)
{
    const struct schema *schema = &route->target.schema;
    const char **names = ARENA_NEW(&plan->pool.arena, const char *, schema->count);
    AUTO_BUF lacking = {0};
    if (!names)
        return err_no_memory(err);
    for (size_t i = 0; i < schema->count; i++) {
        AUTO_BUF name = {0};
        if (target_find_column(&route->table->table, schema->fields[i].name)) {
            sql_add_name(&name, route->table->login->driver, schema->fields[i].name);
        } else {
            buf_add_text(&name, "NULL");
            buf_printf(&lacking, "%sthe column %s", lacking.size > 0 ? ", " : "", schema->fields[i].name);
        }
        names[i] = buf_keep(&name, &plan->pool.arena, err);
        if (!names[i])
            return false;
    }
    *columns = (struct strings){names, schema->count};
    if (lacking.size == 0 && !lacking.failed)
        return true;
    *lack = buf_keep(&lacking, &plan->pool.arena, err);
    return *lack != NULL;
}

/* Gives a text that differs for different tables. The URL's parameters, the user and the session may each decide
 * which schema a name is in. */
static const char *identify_table(struct write_plan *plan, const struct target_table *table, struct err *err)
{
    struct sql_login *login = table->login;
    AUTO_BUF place = {0};
    buf_printf(&place, "%s ", login->url.shown);
    if (table->described && login->driver->identify_table) {
        struct sql_conn *conn = sql_pool_open(&plan->pool, login, SQL_WRITE, err);
        bool identified = conn && login->driver->identify_table(conn, table->name, &place, err);
        sql_pool_give(&plan->pool, conn);
        if (!identified)
            return NULL;
    } else {
        buf_printf(&place, "%s %s %s", sql_pool_url_of(login), login->user, table->name);
        for (size_t i = 0; i < login->session.count; i++)
            buf_printf(&place, " %s", login->session.items[i]);
    }
    return buf_keep(&place, &plan->pool.arena, err);
}

bool read_back_table(struct write_plan *plan, const struct read_back_request *request, struct read_back *back,
                     struct err *err)
{
    struct arena *arena = &plan->pool.arena;
    const struct route *route = &plan->routes[request->table];
    const struct target_table *table = route->table;
    struct table_reading *reading = ARENA_NEW(arena, struct table_reading, 1);
    *back = (struct read_back){.name = target_shown_name(plan, table),
                               .place = identify_table(plan, table, err),
                               .config = reading,
                               .takes_condition = true,
                               .repairable = true,
                               .schema = *request->schema};
    if (!back->place)
        return false;
    if (!reading)
        return err_no_memory(err);
    if (!table->described) {
        back->lack = "the table";
        return true;
    }
    *reading = (struct table_reading){
        .config = {.access = plan->config->access,
                   .connections = {&reading->connection, 1},
                   .where = request->condition,
                   .split_factor = SPLITS_PER_CHANNEL,
                   .auto_key = true},
        .connection = {.urls = {&reading->url, 1}, .tables = {&reading->table, 1}},
        .driver = table->login->driver,
        .rules = plan->pool.host->rules,
        .url = sql_pool_url_of(table->login),
        .table = target_own_rows(plan, table, NULL, err),
    };
    if (!reading->table)
        return false;
    if (reading->driver->passes_connections_on)
        reading->config.keeper = (struct sql_keeper){&plan->pool, table->login};
    /* Changes go to the writer's first database. */
    back->change_name = table->login->driver->changes && table->login == plan->tables->login ? table->name : NULL;
    back->reader = &table_reader;
    back->schema = route->target.schema;
    back->round_trip = round_trip;
    if (!list_columns(plan, route, &reading->config.columns, &back->lack, err))
        return false;
    return find_key(&route->target, &back->schema, arena, err);
}
