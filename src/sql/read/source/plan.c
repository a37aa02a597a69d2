#include "sql/read/source/plan.h"

#include "base/log.h"
#include "base/text/charset.h"
#include "sql/text.h"

/* A subquery, a join or a comment may hold a "*" too, but then also has characters that no pattern has. */
bool read_plan_is_pattern(const struct read_plan *plan, const char *entry)
{
    return entry && (plan->config->find_tables || (strpbrk(entry, "*?") && !strpbrk(entry, "()=<>/'\"`")));
}

static bool read_urls(struct read_plan *plan, struct read_database *database, struct strings urls, const char *path,
                      struct err *err)
{
    database->alternatives = ARENA_NEW(&plan->pool.arena, struct sql_login *, urls.count);
    if (!database->alternatives)
        return err_no_memory(err);
    for (size_t i = 0; i < urls.count; i++) {
        struct sql_login *login = sql_pool_login(&plan->pool, urls.items[i], err);
        if (login) {
            database->alternatives[database->alternative_count++] = login;
            continue;
        }
        err_wrap(err, "%s.jdbcUrl[%zu]", path, i);
        if (err->kind != ERR_CONFIG || (i + 1 == urls.count && database->alternative_count == 0))
            return false;
        log_warn("%s; this alternative is passed over", err->text);
    }
    return true;
}

static bool add_table(struct read_plan *plan, struct read_table table, struct err *err)
{
    plan->tables = arena_grow(&plan->pool.arena, plan->tables, plan->table_count, sizeof table);
    if (!plan->tables || !table.path)
        return err_no_memory(err);
    plan->tables[plan->table_count++] = table;
    table.database->table_count++;
    return true;
}

static bool read_connection(struct read_plan *plan, size_t index, struct err *err)
{
    struct arena *arena = &plan->pool.arena;
    const struct sql_reader_connection *entries = plan->config->connections.items;
    const struct sql_reader_connection *entry = &entries[index];
    struct read_database *database = &plan->databases[index];
    const char *path = arena_printf(arena, "%s.connection[%zu]", plan->pool.host->path, index);
    if (!path)
        return err_no_memory(err);
    if ((entry->tables.count > 0) == (entry->queries.count > 0))
        return err_set(err, ERR_CONFIG, "%s: give either table or querySql", path);
    if ((entry->tables.count > 0) != (entries[0].tables.count > 0))
        return err_set(err, ERR_CONFIG, "%s: every connection must use table, or every one querySql", path);
    if (!read_urls(plan, database, entry->urls, path, err))
        return false;

    for (size_t i = 0; i < entry->queries.count; i++) {
        struct read_table table = {database, arena_printf(arena, "%s.querySql[%zu]", path, i),
                                   .written.query = entry->queries.items[i]};
        if (is_blank(table.written.query))
            return err_set(err, ERR_CONFIG, "%s.querySql[%zu]: the query is blank", path, i);
        if (!add_table(plan, table, err))
            return false;
    }
    for (size_t i = 0; i < entry->tables.count; i++) {
        const char *table_path = arena_printf(arena, "%s.table[%zu]", path, i);
        const char **names = NULL;
        size_t count = 0;
        if (!sql_expand_tables(entry->tables.items[i], &names, &count, arena, err))
            return err_wrap(err, "%s.table[%zu]", path, i);
        for (size_t k = 0; k < count; k++) {
            if (!plan->pool.driver->ddl && read_plan_is_pattern(plan, names[k]))
                return err_set(err, ERR_CONFIG, "%s.table[%zu]: tables cannot be looked up through %s, so name each",
                               path, i, plan->pool.driver->name);
            if (!add_table(plan, (struct read_table){database, table_path, .written.name = names[k]}, err))
                return false;
        }
    }
    return true;
}

static bool read_selection(struct read_plan *plan, struct err *err)
{
    const struct sql_reader_config *config = plan->config;
    const struct host *host = plan->pool.host;
    if (plan->tables[0].written.query) {
        bool has_columns = config->columns.count > 0 && strcmp(config->columns.items[0], "*") != 0;
        if (has_columns || !is_blank(config->where) || !is_blank(config->split_key))
            log_warn("%s: column, where and splitPk do not apply to querySql", host->path);
        return true;
    }
    if (config->columns.count == 0)
        return host_refuse(host, "column", err, "name the columns to read, or give [\"*\"]");
    AUTO_BUF list = {0};
    for (size_t i = 0; i < config->columns.count; i++) {
        struct bytes column = bytes_trim(bytes_of(config->columns.items[i]));
        if (column.size == 0 || (bytes_is(column, "*") && config->columns.count > 1))
            return host_refuse(host, "column", err, "entry %zu is %s", i,
                               column.size ? "\"*\", which must stand alone" : "blank");
        buf_printf(&list, "%s%.*s", i > 0 ? ", " : "", BYTES_ARGS(column));
    }
    const char *columns = buf_keep(&list, &plan->pool.arena, err);
    const char *filter = sql_tidy(config->where ? config->where : "", &plan->pool.arena);
    if (!columns || !filter)
        return err_no_memory(err);
    for (size_t i = 0; i < plan->table_count; i++) {
        plan->tables[i].written.columns = columns;
        plan->tables[i].written.filter = is_blank(filter) ? NULL : filter;
    }
    return true;
}

static bool read_config(struct read_plan *plan, struct err *err)
{
    plan->database_count = plan->config->connections.count;
    plan->databases = ARENA_NEW(&plan->pool.arena, struct read_database, plan->database_count);
    if (!plan->databases)
        return err_no_memory(err);
    for (size_t i = 0; i < plan->database_count; i++)
        if (!read_connection(plan, i, err))
            return false;
    if (!is_blank(plan->config->encoding)) {
        struct charset *charset = charset_open(plan->config->encoding, CHARSET_DECODE, err);
        if (!charset)
            return err_wrap(err, "%s.mandatoryEncoding", plan->pool.host->path);
        charset_close(charset);
    }
    return read_selection(plan, err);
}

bool read_plan_init(struct read_plan *plan, const struct sql_driver *driver, const struct sql_reader_config *config,
                    const struct host *host, struct err *err)
{
    *plan = (struct read_plan){.config = config};
    sql_pool_init(&plan->pool, driver, &config->access, host, SQL_READ);
    plan->pool.keeper = config->keeper;
    return read_config(plan, err);
}

void read_plan_destroy(struct read_plan *plan)
{
    sql_pool_destroy(&plan->pool);
}

bool read_plan_give_up(const struct read_plan *plan, const struct read_table *table, bool connected,
                       const struct err *why)
{
    return connected && host_give_up_table(plan->pool.host, read_plan_index(plan, table), why);
}

bool read_table_select(const struct read_table *table, const char *range, struct sql_select *select,
                       struct arena *arena, struct err *err)
{
    if (table->select.query && !range) {
        *select = (struct sql_select){NULL, table->select.query};
        return true;
    }
    AUTO_BUF rest = {0};
    buf_add_text(&rest, table->select.query ? "SELECT * " : "");
    selection_add_from(&rest, &table->select, range);
    if (table->select.tail)
        buf_printf(&rest, " %s", table->select.tail);
    *select = (struct sql_select){table->select.columns, buf_keep(&rest, arena, err)};
    return select->rest != NULL;
}

bool read_field_is_column(const struct read_plan *plan, const struct read_table *table, size_t field)
{
    struct strings listed = plan->config->columns;
    const struct schema *schema = &table->shape.schema;
    return sql_names(listed.items[0], "*") ||
           (listed.count == schema->count && sql_names(listed.items[field], schema->fields[field].name));
}
