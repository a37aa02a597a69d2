#include "sql/read/split/splitter.h"

#include "base/json/write.h"
#include "base/log.h"
#include "sql/read/split/ranges.h"
#include "sql/text.h"

enum { FEWEST_ROWS_OF_A_PART = 100000 };

struct splitter {
    struct read_plan *plan;
    const struct increments *increments;
    struct split_table *tables; /* One for each of the plan's. */
};

struct splitter *splitter_new(struct read_plan *plan, const struct increments *increments)
{
    struct splitter *splitter = ARENA_NEW(&plan->pool.arena, struct splitter, 1);
    struct split_table *tables = ARENA_NEW(&plan->pool.arena, struct split_table, plan->table_count);
    if (!splitter || !tables)
        return NULL;
    *splitter = (struct splitter){plan, increments, tables};
    return splitter;
}

const struct split_table *splitter_table(const struct splitter *splitter, size_t table)
{
    return &splitter->tables[table];
}

/* The condition on the rows of an incremental run, or NULL. */
static const char *window_of(const struct splitter *splitter, size_t index)
{
    return increments_window(splitter->increments, index)->condition;
}

static size_t count_parts(const struct splitter *splitter, size_t index)
{
    const struct read_plan *plan = splitter->plan;
    const struct read_table *table = &plan->tables[index];
    const struct sql_reader_config *config = plan->config;
    if (increments_window(splitter->increments, index)->few_rows || table->select.tail)
        return 1;
    if (config->splits_per_table > 0)
        return (size_t)config->splits_per_table;
    /* Among the tables of a whole database, a few hold nearly all the rows. */
    if (table->found_as && plan->pool.host->channels > 1)
        return MIN_OF(MAX_OF(splitter->tables[index].size / FEWEST_ROWS_OF_A_PART, 1),
                      (size_t)plan->pool.host->channels * 2);
    size_t parts = ((size_t)plan->pool.host->channels + plan->table_count - 1) / plan->table_count;
    if (parts > 1 && table->database->table_count == 1)
        parts *= (size_t)config->split_factor;
    return MIN_OF(parts, (size_t)SQL_MAX_SPLITS);
}

/* Leaves `request->key` NULL where the table is not to be split. */
static bool choose_split_key(const struct read_plan *plan, const struct read_table *table,
                             struct split_request *request, struct arena *arena, struct err *err)
{
    const char *named = is_blank(plan->config->split_key) ? NULL : plan->config->split_key;
    if (!named && (!plan->config->auto_key || request->parts < 2))
        return true;
    const struct sql_key *key = NULL;
    for (size_t i = 0; !key && i < table->keys.count; i++)
        if (named ? sql_names(named, table->keys.items[i].columns[0]) : table->keys.items[i].unique)
            key = &table->keys.items[i];
    request->unique = key && key->unique && key->column_count == 1;
    request->nullable = !key || key->nullable;
    request->key = named;
    if (named && !key && table->keys.count > 0 && request->parts > 1)
        log_warn("%s: no index starts with splitPk %s, so every split scans the whole table", table->select.name,
                 named);
    if (!named && !key)
        log_info("%s has no unique key for autoPk, so it is read whole", table->select.name);
    if (named || !key)
        return true;
    AUTO_BUF quoted = {0};
    sql_add_name(&quoted, table->database->login->driver, key->columns[0]);
    request->key = buf_keep(&quoted, arena, err);
    return request->key != NULL;
}

/* Sizes a table that a pattern found, so that the largest start first. A rough size will do, so it ignores a filter. */
static bool measure(struct splitter *splitter, size_t index, struct err *err)
{
    struct sql_pool *pool = &splitter->plan->pool;
    const struct read_table *table = &splitter->plan->tables[index];
    struct split_table *own = &splitter->tables[index];
    if (!table->found_as || pool->host->channels < 2)
        return true;
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    struct sql_conn *conn = sql_pool_open(pool, table->database->login, SQL_READ, err);
    bool ok = conn != NULL;
    if (ok && conn->driver->estimate_rows)
        ok = conn->driver->estimate_rows(conn, table->select.name, &own->size, err);
    else if (ok && !window_of(splitter, index))
        ok = sql_runf(conn, &rows, err, "SELECT COUNT(*) FROM %s", table->select.name);
    if (ok && rows.rows > 0)
        own->size = (uint64_t)sql_cell_int(&rows, 0, 0);
    own->measured = ok && (conn->driver->estimate_rows || rows.rows > 0);
    sql_pool_give(pool, conn);
    return ok || (conn && err->kind == ERR_CONFIG);
}

static bool find_ranges(struct splitter *splitter, size_t index, struct key_ranges *ranges, struct err *err)
{
    if (!measure(splitter, index, err))
        return false;
    struct read_plan *plan = splitter->plan;
    const struct read_table *table = &plan->tables[index];
    const char *window = window_of(splitter, index);
    struct split_request request = {
        .table = table->select.name, .filter = table->select.filter, .parts = count_parts(splitter, index)};
    if (window) {
        request.filter =
            request.filter ? arena_printf(&plan->pool.arena, "(%s) AND %s", request.filter, window) : window;
        if (!request.filter)
            return err_no_memory(err);
    }
    if (!choose_split_key(plan, table, &request, &plan->pool.arena, err))
        return false;
    struct sql_conn *conn = sql_pool_open(&plan->pool, table->database->login, SQL_READ, err);
    bool ok = conn != NULL;
    if (splitter->tables[index].size > 0 && !request.filter && ok && conn->driver->estimate_rows)
        request.estimated_rows = splitter->tables[index].size;
    else if (ok && conn->driver->estimate_rows && !request.filter && table->keys.count > 0)
        ok = conn->driver->estimate_rows(conn, table->select.name, &request.estimated_rows, err) ||
             err->kind == ERR_CONFIG;
    if (ok && request.key && !sql_split(conn, &request, ranges, err))
        ok = err_wrap(err, "%s.splitPk: splitting %s by %s", plan->pool.host->path, table->select.name, request.key);
    sql_pool_give(&plan->pool, conn);
    if (ranges->rows == 0)
        ranges->rows = request.estimated_rows;
    return ok;
}

static bool add_split(struct splitter *splitter, struct splits *splits, size_t index, const char *range, uint64_t rows,
                      struct err *err)
{
    struct arena *arena = &splitter->plan->pool.arena;
    struct split_table *own = &splitter->tables[index];
    AUTO_BUF condition = {0};
    sql_add_condition(&condition, window_of(splitter, index));
    sql_add_condition(&condition, range);

    AUTO_BUF out = {0};
    struct json_writer json = json_compact(&out);
    json_begin_object(&json, NULL);
    if (condition.size > 0)
        json_put_bytes(&json, "range", buf_bytes(&condition));
    json_end_object(&json);

    struct split *items = arena_grow(arena, (void *)splits->items, splits->count, sizeof *items);
    const char *text = buf_keep(&out, arena, err);
    if (!items || !text || condition.failed)
        return err_no_memory(err);
    items[splits->count++] = (struct split){index, text, rows > 0 || range ? rows : own->size, rows};
    splits->items = items;
    own->split_count++;
    return true;
}

static bool split_table(struct splitter *splitter, size_t index, struct splits *splits, struct err *err)
{
    const struct read_table *table = &splitter->plan->tables[index];
    struct split_table *own = &splitter->tables[index];
    struct key_ranges ranges = {0};
    if (table->select.name && !find_ranges(splitter, index, &ranges, err))
        return read_plan_give_up(splitter->plan, table, err->kind != ERR_TRANSIENT, err);
    if (ranges.count == 0)
        return add_split(splitter, splits, index, NULL, ranges.rows, err);
    /* Splitting has counted the rows. A filtered table stays unmeasured: its scan may be slow however few rows pass. */
    if (!own->measured && !table->select.filter && !window_of(splitter, index)) {
        own->size = ranges.rows;
        own->measured = true;
    }
    for (size_t i = 0; i < ranges.count; i++) {
        uint64_t rows = i < ranges.even_count ? ranges.rows / ranges.even_count : 0;
        if (!add_split(splitter, splits, index, ranges.conditions[i], rows, err))
            return false;
    }
    return true;
}

bool splitter_split(struct splitter *splitter, struct splits *splits, struct err *err)
{
    *splits = (struct splits){0};
    for (size_t i = 0; i < splitter->plan->table_count; i++) {
        splitter->tables[i].split_count = 0;
        if (increments_window(splitter->increments, i)->nothing_new ||
            host_table_is_given_up(splitter->plan->pool.host, i))
            continue;
        if (!split_table(splitter, i, splits, err))
            return false;
    }
    return true;
}
