#include "sql/read/source/describe.h"

#include "base/log.h"
#include "base/small_file.h"
#include "sql/ddl/definition.h"
#include "sql/escapes.h"
#include "sql/read/source/failover.h"
#include "sql/read/source/pushdown.h"
#include "sql/text.h"

enum { LONGEST_QUERY_FILE = 16 * 1024 * 1024 };

static bool load_query(struct read_table *table, struct arena *arena, struct err *err)
{
    AUTO_BUF text = {0};
    const char *query = table->select.query + strspn(table->select.query, " \t");
    if (*query == '@') {
        if (!small_file_read(query + 1, LONGEST_QUERY_FILE, &text, err))
            return false;
        query = buf_text(&text);
    }
    table->select.query = sql_tidy(query, arena);
    return table->select.query || err_no_memory(err);
}

static bool unescape_selection(struct selection *selection, const struct sql_driver *driver, struct arena *arena,
                               struct err *err)
{
    const char **parts[] = {&selection->name, &selection->query, &selection->columns, &selection->filter};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!*parts[i])
            continue;
        *parts[i] = sql_unescape(driver, *parts[i], arena);
        if (!*parts[i])
            return err_no_memory(err);
    }
    return true;
}

/* Replaces "*" by the names of the planned columns, since the table may be altered before it is scanned. */
static bool name_columns(const struct read_plan *plan, struct read_table *table, struct arena *arena, struct err *err)
{
    struct strings excluded = plan->config->excluded_columns;
    const struct sql_driver *driver = table->database->login->driver;
    AUTO_BUF list = {0};
    for (size_t i = 0; i < table->shape.schema.count; i++) {
        const char *name = table->shape.schema.fields[i].name;
        bool kept = true;
        for (size_t k = 0; k < excluded.count; k++)
            kept &= !sql_names(excluded.items[k], name);
        if (kept) {
            buf_add_text(&list, list.size > 0 ? ", " : "");
            /* SQLite takes a name in double quotes that it does not know for a text. */
            buf_add_quoted(&list, bytes_of(name), (char)(driver->one_writer ? '`' : driver->quote));
        }
    }
    if (list.size == 0 && !list.failed)
        return err_set(err, ERR_CONFIG, "excludeColumn leaves no column");
    table->select.columns = buf_keep(&list, arena, err);
    return table->select.columns != NULL;
}

/* Lets a rejected row be named by its key, where the job reads one. */
static bool find_key_fields(struct read_table *table, struct arena *arena, struct err *err)
{
    struct schema *schema = &table->shape.schema;
    for (size_t i = 0; i < table->keys.count && schema->key_count == 0; i++) {
        const struct sql_key *key = &table->keys.items[i];
        size_t *fields = ARENA_NEW(arena, size_t, key->column_count);
        if (!fields)
            return err_no_memory(err);
        size_t found = 0;
        for (size_t k = 0; key->unique && k == found && k < key->column_count; k++)
            for (size_t field = 0; k == found && field < schema->count; field++)
                if (strcasecmp(schema->fields[field].name, key->columns[k]) == 0)
                    fields[found++] = field;
        if (found == key->column_count) {
            schema->key = fields;
            schema->key_count = found;
        }
    }
    return true;
}

static bool describe_select(struct sql_conn *conn, struct read_table *table, struct err *err)
{
    struct sql_select select;
    if (!read_table_select(table, NULL, &select, conn->login->arena, err))
        return false;
    if (!conn->driver->describe_query(conn, select, &table->shape, err)) {
        if (err->kind == ERR_DIRTY_ROW)
            err->kind = ERR_CONFIG;
        AUTO_BUF sql = {0};
        sql_add_select(&sql, select);
        return err_wrap(err, "the query \"%.300s\" fails", buf_text(&sql));
    }
    if (table->pushdown) {
        AUTO_BUF sql = {0};
        sql_add_select(&sql, select);
        log_info("reading %s", buf_text(&sql));
    }
    table->shape.schema.named = true;
    return table->shape.schema.count > 0 || err_set(err, ERR_CONFIG, "the statement gives no columns");
}

/* A "table" may be a subquery or a join, which has no keys or statistics to ask for. */
static bool is_optional_failure(const struct err *err)
{
    return err->kind == ERR_CONFIG;
}

/* A table that a pattern found is copied whole, so with the columns that "*" leaves out. */
static bool include_invisible_columns(struct sql_conn *conn, struct read_table *table, struct err *err)
{
    struct sql_table described = {0};
    AUTO_BUF list = {0};
    if (!table->found_as || !conn->driver->ddl->hides_columns || strcmp(table->select.columns, "*") != 0)
        return true;
    if (!conn->driver->describe_table(conn, table->select.name, &described, err))
        return is_optional_failure(err);
    if (described.column_count == table->shape.schema.count)
        return true;
    for (size_t i = 0; i < described.column_count; i++) {
        buf_add_text(&list, i > 0 ? ", " : "");
        sql_add_name(&list, conn->driver, described.columns[i].field.name);
    }
    table->select.columns = buf_keep(&list, conn->login->arena, err);
    return table->select.columns && describe_select(conn, table, err);
}

static bool describe_table(struct read_plan *plan, struct sql_conn *conn, struct read_table *table, struct err *err)
{
    struct arena *arena = &plan->pool.arena;
    table->select = table->written;
    if (table->select.query && !load_query(table, arena, err))
        return false;
    if (!read_pushdown_apply(plan, table, err))
        return false;
    if (!unescape_selection(&table->select, conn->driver, arena, err) || !describe_select(conn, table, err))
        return false;
    if (table->select.query)
        return true;
    bool all_columns = strcmp(table->select.columns, "*") == 0;
    if (!include_invisible_columns(conn, table, err))
        return false;
    /* A join keeps its "*", since two of its columns may share a name, and so does a table that ODBC reads.
     * Their scans compare the names of the result with the planned ones. */
    bool excludes = all_columns && plan->config->excluded_columns.count > 0;
    bool by_name = all_columns && conn->driver->ddl && selection_is_table(&table->select);
    if ((excludes || by_name) && !name_columns(plan, table, arena, err))
        return false;
    if (excludes && !describe_select(conn, table, err))
        return false;
    if (!conn->driver->describe_keys(conn, table->select.name, &table->keys, err) && !is_optional_failure(err))
        return false;
    return find_key_fields(table, arena, err);
}

static bool name_schema(struct read_plan *plan, struct read_table *table, struct err *err)
{
    if (!table->written.name)
        return true;
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, table->written.name);
    table->shape.schema.table_name = buf_keep(&bare, &plan->pool.arena, err);
    return table->shape.schema.table_name != NULL;
}

static bool describe_or_give_up(struct read_plan *plan, struct read_table *table, struct err *err)
{
    struct sql_conn *conn = failover_connect(plan, table->database, err);
    bool ok = conn && describe_table(plan, conn, table, err);
    sql_pool_give(&plan->pool, conn);
    if (ok)
        return true;
    err_prefix(err, "%s", table->path);
    table->shape.schema = (struct schema){0};
    return read_plan_give_up(plan, table, conn != NULL, err);
}

/* The table's name in reports and saved progress. NULL when memory runs out. */
static const char *report_name(struct read_plan *plan, size_t index)
{
    const struct read_table *table = &plan->tables[index];
    const char *name = table->found_as ? table->found_as : table->select.name;
    if (table->select.query)
        return plan->table_count > 1 ? arena_printf(&plan->pool.arena, "query %zu", index + 1) : "query";
    if (plan->database_count > 1)
        return arena_printf(&plan->pool.arena, "%s/%s", table->database->login->url.shown, name);
    return name;
}

bool read_describe_tables(struct read_plan *plan, struct source *source, struct err *err)
{
    struct table *tables = ARENA_NEW(&plan->pool.arena, struct table, plan->table_count);
    if (!tables)
        return err_no_memory(err);
    for (size_t i = 0; i < plan->table_count; i++) {
        struct read_table *table = &plan->tables[i];
        if (!failover_choose(plan, table->database, err))
            return false;
        if (!describe_or_give_up(plan, table, err) || !name_schema(plan, table, err))
            return false;
        tables[i] = (struct table){report_name(plan, i), &table->shape.schema};
        if (!tables[i].name)
            return err_no_memory(err);
    }
    *source = (struct source){.tables = tables,
                              .table_count = plan->table_count,
                              .max_tasks = (int)plan->config->access.max_connections,
                              .found = plan->found};
    for (const struct read_table *table = plan->tables; table < plan->tables + plan->table_count; table++)
        source->filtered |= !is_blank(table->select.filter) || !selection_is_table(&table->select);
    return true;
}
