#include "sql/read/scan/ordering.h"

#include "base/json/write.h"
#include "base/utf8.h"
#include "sql/read/split/ranges.h"
#include "sql/text.h"

struct orderings {
    struct read_plan *plan;
    bool tracked;
    struct ordering *items; /* One for each of the plan's tables. */
};

struct orderings *orderings_new(struct read_plan *plan)
{
    struct orderings *orderings = ARENA_NEW(&plan->pool.arena, struct orderings, 1);
    struct ordering *items = ARENA_NEW(&plan->pool.arena, struct ordering, plan->table_count);
    if (!orderings || !items)
        return NULL;
    *orderings = (struct orderings){.plan = plan, .items = items};
    return orderings;
}

void orderings_forget(struct orderings *orderings)
{
    for (size_t i = 0; i < orderings->plan->table_count; i++)
        orderings->items[i] = (struct ordering){0};
}

bool orderings_are_tracked(const struct orderings *orderings)
{
    return orderings->tracked;
}

const struct ordering *orderings_get(const struct orderings *orderings, size_t table)
{
    return &orderings->items[table];
}

static const char *find_obstacle(const struct read_table *table, const struct sql_key *key)
{
    if (table->select.query)
        return "a querySql has no key to go on from; use table, column and where";
    if (table->select.tail || sql_starts_with(table->select.columns, "distinct distinctrow"))
        return "DISTINCT, ORDER BY or LIMIT leaves its rows no key to go on from";
    return key ? NULL : "it has no primary key, and no unique key that is NOT NULL";
}

/* The key is read again under names of our own, since the job's columns may leave it out or rename it. */
static bool describe_ordered(struct sql_conn *conn, const struct read_table *table, const struct sql_key *key,
                             struct ordering *result, struct err *err)
{
    struct arena *arena = conn->login->arena;
    AUTO_BUF columns = {0};
    AUTO_BUF order = {0};
    /* Standard SQL allows no column after a bare "*", so an unknown system gets "table.*". */
    const char *dot = sql_schema_dot(table->select.name);
    if (strcmp(table->select.columns, "*") == 0 && !conn->driver->ddl)
        buf_printf(&columns, "%s.", dot ? dot + 1 : table->select.name);
    buf_add_text(&columns, table->select.columns);
    for (size_t i = 0; i < key->column_count; i++) {
        buf_add_text(&columns, "\n, ");
        sql_add_name(&columns, conn->driver, key->columns[i]);
        buf_printf(&columns, " AS rowferry_key_%zu", i);
    }
    struct sql_select select;
    struct ordering ordering = {.key = key, .columns = buf_keep(&columns, arena, err)};
    if (!ordering.columns || !read_table_select(table, NULL, &select, arena, err))
        return false;
    select.columns = ordering.columns;
    if (!conn->driver->describe_query(conn, select, &ordering.shape, err))
        return false;
    if (ordering.shape.schema.count != table->shape.schema.count + key->column_count)
        return err_set(err, ERR_FATAL, "its columns changed while the job was planned");
    for (size_t i = 0; i < key->column_count; i++) {
        const struct field *field = &ordering.shape.schema.fields[table->shape.schema.count + i];
        buf_add_text(&order, i > 0 ? ", " : "ORDER BY ");
        sql_add_sort_key(&order, conn->driver, field->name, field);
    }
    ordering.clause = buf_keep(&order, arena, err);
    *result = ordering;
    return ordering.clause != NULL;
}

bool orderings_track(struct orderings *orderings, bool required, struct err *err)
{
    struct read_plan *plan = orderings->plan;
    orderings->tracked = true;
    for (size_t i = 0; i < plan->table_count; i++) {
        const struct read_table *table = &plan->tables[i];
        const struct sql_key *key = NULL;
        for (size_t k = 0; !key && k < table->keys.count; k++)
            key = sql_key_identifies(plan->pool.driver, &table->keys.items[k]) ? &table->keys.items[k] : NULL;
        if (host_table_is_given_up(plan->pool.host, i))
            continue;
        const char *obstacle = find_obstacle(table, key);
        if (obstacle && required)
            return err_set(err, ERR_CONFIG, "%s: a run that reads %s cannot be resumed: %s", table->path,
                           table->select.name ? table->select.name : "this", obstacle);
        if (obstacle)
            continue;
        struct sql_conn *conn = sql_pool_open(&plan->pool, table->database->login, SQL_READ, err);
        bool ok = conn && describe_ordered(conn, table, key, &orderings->items[i], err);
        sql_pool_give(&plan->pool, conn);
        if (!ok)
            return err_wrap(err, "%s: reading %s in the order of its key", table->path, table->select.name);
    }
    return true;
}

static bool add_comparison(struct buf *out, const struct ordering *ordering, const struct read_plan *plan,
                           const struct read_table *table, const struct batch *batch, size_t part, const char *sign)
{
    const struct sql_driver *driver = table->database->login->driver;
    size_t column = ordering->shape.schema.count - ordering->key->column_count + part;
    struct value value = column_get(&batch->columns[column], batch->rows - 1);
    if (value.type == TYPE_NULL || value_size(value) > SQL_LONGEST_BOUND ||
        (value.type == TYPE_TEXT && (!is_blank(plan->config->encoding) || !utf8_valid(value.as.bytes))))
        return false;
    sql_add_name(out, driver, ordering->key->columns[part]);
    buf_printf(out, " %s ", sign);
    return driver->add_literal(out, value, &ordering->shape.schema.fields[column], true);
}

/* A key of several columns gives "a >= 1 AND (a > 1 OR b > 2)", which every server answers from the index. */
bool ordering_mark_position(const struct ordering *ordering, const struct read_plan *plan,
                            const struct read_table *table, struct batch *batch, struct err *err)
{
    if (batch->rows == 0 || batch->fates[batch->rows - 1] != ROW_KEPT)
        return true;
    AUTO_BUF after = {0};
    size_t last = ordering->key->column_count - 1;
    for (size_t part = 0; part < last; part++) {
        if (!add_comparison(&after, ordering, plan, table, batch, part, ">="))
            return true;
        buf_add_text(&after, " AND (");
        (void)add_comparison(&after, ordering, plan, table, batch, part, ">");
        buf_add_text(&after, " OR ");
    }
    if (!add_comparison(&after, ordering, plan, table, batch, last, ">"))
        return true;
    for (size_t part = 0; part < last; part++)
        buf_add_char(&after, ')');
    AUTO_BUF position = {0};
    struct json_writer json = json_compact(&position);
    json_begin_object(&json, NULL);
    json_put_bytes(&json, "after", buf_bytes(&after));
    json_end_object(&json);
    if (!buf_ok(&after, err))
        return false;
    batch->position = buf_keep(&position, &batch->arena, err);
    return batch->position != NULL;
}
