/* How each table is shared among the channels. */
#include "base/json/write.h"
#include "base/log.h"
#include "sql/read/job.h"
#include "sql/read/split_ranges.h"
#include "sql/text.h"

enum { FEWEST_ROWS_OF_A_PART = 100000 };

static size_t count_parts(const struct sql_reader *reader, const struct source_table *table)
{
    const struct sql_reader_config *config = reader->config;
    if (table->few_rows || table->select.tail)
        return 1;
    if (config->splits_per_table > 0)
        return (size_t)config->splits_per_table;
    /* Among the tables of a whole database, a few hold nearly all the rows. */
    if (table->found_as && reader->pool.host->channels > 1)
        return MIN_OF(MAX_OF(table->size / FEWEST_ROWS_OF_A_PART, 1), (size_t)reader->pool.host->channels * 2);
    size_t parts = ((size_t)reader->pool.host->channels + reader->table_count - 1) / reader->table_count;
    if (parts > 1 && table->database->table_count == 1)
        parts *= (size_t)config->split_factor;
    return MIN_OF(parts, (size_t)SQL_MAX_SPLITS);
}

/* Leaves `request->key` NULL where the table is not to be split. */
static bool choose_split_key(const struct sql_reader *reader, const struct source_table *table,
                             struct split_request *request, struct arena *arena, struct err *err)
{
    const char *named = is_blank(reader->config->split_key) ? NULL : reader->config->split_key;
    if (!named && (!reader->config->auto_key || request->parts < 2))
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

/* For the order of the tables, so a filter does not count. */
static bool measure(struct sql_reader *reader, struct source_table *table, struct err *err)
{
    if (!table->found_as || reader->pool.host->channels < 2)
        return true;
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    struct sql_conn *conn = sql_pool_open(&reader->pool, table->database->login, SQL_READ, err);
    bool ok =
        conn && (conn->driver->estimate_rows
                     ? conn->driver->estimate_rows(conn, table->select.name, &table->size, err)
                     : table->window || sql_runf(conn, &rows, err, "SELECT COUNT(*) FROM %s", table->select.name));
    if (ok && rows.rows > 0)
        table->size = (uint64_t)sql_cell_int(&rows, 0, 0);
    table->measured = ok && (conn->driver->estimate_rows || rows.rows > 0);
    sql_pool_give(&reader->pool, conn);
    return ok || (conn && err->kind == ERR_CONFIG);
}

static bool find_ranges(struct sql_reader *reader, const struct source_table *table, struct key_ranges *ranges,
                        struct err *err)
{
    struct split_request request = {
        .table = table->select.name, .filter = table->select.filter, .parts = count_parts(reader, table)};
    if (table->window && !(request.filter = request.filter ? arena_printf(&reader->pool.arena, "(%s) AND %s",
                                                                          request.filter, table->window)
                                                           : table->window))
        return err_no_memory(err);
    if (!choose_split_key(reader, table, &request, &reader->pool.arena, err))
        return false;
    struct sql_conn *conn = sql_pool_open(&reader->pool, table->database->login, SQL_READ, err);
    bool ok = conn != NULL;
    if (table->size > 0 && !request.filter && ok && conn->driver->estimate_rows)
        request.estimated_rows = table->size;
    else if (ok && conn->driver->estimate_rows && !request.filter && table->keys.count > 0)
        ok = conn->driver->estimate_rows(conn, table->select.name, &request.estimated_rows, err) ||
             err->kind == ERR_CONFIG;
    if (ok && request.key && !sql_split(conn, &request, ranges, err))
        ok = err_wrap(err, "%s.splitPk: splitting %s by %s", reader->pool.host->path, table->select.name, request.key);
    sql_pool_give(&reader->pool, conn);
    if (ranges->rows == 0)
        ranges->rows = request.estimated_rows;
    return ok;
}

static bool add_split(struct sql_reader *reader, struct splits *splits, size_t table, const char *range, uint64_t rows,
                      struct err *err)
{
    struct arena *arena = &reader->pool.arena;
    AUTO_BUF json = {0};
    AUTO_BUF condition = {0};
    sql_add_condition(&condition, reader->tables[table].window);
    sql_add_condition(&condition, range);
    buf_add_text(&json, condition.size > 0 ? "{\"range\":" : "{");
    if (condition.size > 0)
        json_write_string(&json, buf_bytes(&condition));
    json.failed |= condition.failed;
    buf_add_char(&json, '}');
    struct split *items = arena_grow(arena, (void *)splits->items, splits->count, sizeof *items);
    const char *text = buf_keep(&json, arena, err);
    if (!items || !text)
        return err_no_memory(err);
    items[splits->count++] = (struct split){table, text, rows > 0 || range ? rows : reader->tables[table].size, rows};
    splits->items = items;
    reader->tables[table].split_count++;
    return true;
}

bool sql_reader_split(void *job, struct splits *splits, struct err *err)
{
    struct sql_reader *reader = job;
    *splits = (struct splits){0};
    for (size_t i = 0; i < reader->table_count; i++) {
        struct key_ranges ranges = {0};
        struct source_table *table = &reader->tables[i];
        table->split_count = 0;
        if (table->nothing_new || host_table_is_given_up(reader->pool.host, i))
            continue;
        if (table->select.name && !(measure(reader, table, err) && find_ranges(reader, table, &ranges, err))) {
            if (!sql_reader_give_up(reader, table, err->kind != ERR_TRANSIENT, err))
                return false;
            continue;
        }
        /* Splitting has counted the rows. A filter may be slow however few of them pass it. */
        if (ranges.count > 0 && !table->measured && !table->select.filter && !table->window) {
            table->size = ranges.rows;
            table->measured = true;
        }
        if (ranges.count == 0 && !add_split(reader, splits, i, NULL, ranges.rows, err))
            return false;
        for (size_t k = 0; k < ranges.count; k++)
            if (!add_split(reader, splits, i, ranges.conditions[k],
                           k < ranges.even_count ? ranges.rows / ranges.even_count : 0, err))
                return false;
    }
    return sql_reader_plan_snapshots(reader, splits, err);
}
