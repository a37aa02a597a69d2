#include "sql/write/target/plan.h"

#include "base/log.h"
#include "sql/text.h"
#include "sql/write/target/names.h"

static bool read_named_key(struct write_plan *plan, const char *open, struct err *err)
{
    const char *close = strrchr(open, ')');
    struct sql_keys keys = {0};
    if (!close)
        return host_refuse(plan->pool.host, "writeMode", err, "the list of key columns has no closing bracket");
    if (!sql_keys_add(&keys, false, true, &plan->pool.arena, err))
        return false;
    struct bytes list = bytes_between(open + 1, close);
    for (struct bytes name; bytes_next_part(&list, ',', &name);) {
        AUTO_BUF column = {0};
        buf_add_bytes(&column, bytes_trim(name));
        if (column.size == 0)
            return host_refuse(plan->pool.host, "writeMode", err, "a key column's name is blank");
        if (!sql_keys_add_column(&keys, buf_text(&column), false, &plan->pool.arena, err))
            return false;
    }
    plan->named_key = keys.items[0];
    return true;
}

/* DataX pastes the text in as the statement's verb, so jobs use the modifiers of MySQL and SQLite. */
static bool read_verb(const char *text, enum sql_write_mode *mode)
{
    AUTO_BUF word = {0};
    size_t count = 0;
    for (text += strspn(text, " \t"); *text; text += strspn(text, " \t"), count++) {
        word.size = 0;
        buf_add(&word, text, strcspn(text, " \t"));
        text += strcspn(text, " \t");
        int verb = url_word_index("insert ignore replace", buf_text(&word));
        if (verb >= 0 && (verb != SQL_INSERT_IGNORE || count > 0))
            *mode = (enum sql_write_mode)verb;
        else if (count == 0 ||
                 url_word_index("or into abort fail rollback low_priority high_priority delayed", buf_text(&word)) < 0)
            return false;
    }
    return count > 0;
}

static bool read_mode(struct write_plan *plan, struct err *err)
{
    const char *text = plan->config->mode;
    if (!text) {
        plan->mode = plan->pool.host->incremental || plan->pool.host->repairing ? SQL_UPDATE : SQL_INSERT;
        return true;
    }
    text += strspn(text, " \t");
    if (starts_with_any_case(text, "update") || starts_with_any_case(text, "upsert")) {
        plan->mode = SQL_UPDATE;
        return !strchr(text, '(') || read_named_key(plan, strchr(text, '('), err);
    }
    return read_verb(text, &plan->mode) ||
           host_refuse(plan->pool.host, "writeMode", err,
                       "\"%s\" is not insert, insert ignore, replace, update or update (k1,k2)", text);
}

static bool check_columns(const struct write_plan *plan, struct err *err)
{
    struct strings columns = plan->config->columns;
    if (columns.count == 0 && !plan->pool.host->changes)
        return host_refuse(plan->pool.host, "column", err, "required, but missing or empty");
    for (size_t i = 0; i < columns.count; i++) {
        if (is_blank(columns.items[i]) || (columns.count > 1 && sql_names(columns.items[i], "*")))
            return host_refuse(plan->pool.host, "column", err,
                               "entry %zu is blank, or a \"*\" that does not stand alone", i);
        for (size_t k = 0; k < i; k++)
            if (strcmp(columns.items[k], columns.items[i]) == 0)
                return host_refuse(plan->pool.host, "column", err, "%s is named twice", columns.items[i]);
    }
    return true;
}

static bool check_change_options(const struct write_plan *plan, struct err *err)
{
    const struct sql_writer_config *config = plan->config;
    const struct host *host = plan->pool.host;
    if (!plan->pool.driver->changes)
        return host_refuse(host, "connection", err, "changes cannot be applied through %s", plan->pool.driver->name);
    if (config->connections.count > 1)
        return host_refuse(host, "connection", err, "changes go to one database, so that one transaction holds them");
    if (config->swap)
        return host_refuse(host, "swap", err, "changes are applied to the table itself");
    if (config->columns.count > 0 && !sql_names(config->columns.items[0], "*"))
        log_warn("%s.column: ignored, since changes name their columns; the reader's `columns` chooses among them",
                 host->path);
    if (config->mode)
        log_warn("%s.writeMode: ignored, since each change says what it does", host->path);
    return true;
}

static bool add_table(struct write_plan *plan, struct target_table table, struct err *err)
{
    plan->tables = arena_grow(&plan->pool.arena, plan->tables, plan->table_count, sizeof *plan->tables);
    if (plan->tables)
        plan->tables[plan->table_count++] = table;
    return plan->tables || err_no_memory(err);
}

static bool read_connection(struct write_plan *plan, size_t index, struct err *err)
{
    struct arena *arena = &plan->pool.arena;
    const char *path = plan->pool.host->path;
    const struct sql_writer_connection *entry =
        (const struct sql_writer_connection *)plan->config->connections.items + index;
    struct sql_login *login = sql_pool_login(&plan->pool, entry->url, err);
    if (!login)
        return err_wrap(err, "%s.connection[%zu].jdbcUrl", path, index);
    if (entry->tables.count == 0 && plan->config->create)
        return add_table(plan, (struct target_table){.login = login, .name = "@table", .path = path}, err);
    if (entry->tables.count == 0 && !plan->pool.host->changes)
        return err_set(err, ERR_CONFIG, "%s.connection[%zu].table: required, but missing or empty", path, index);
    if (entry->tables.count == 0)
        return add_table(plan, (struct target_table){.login = login, .name = "", .path = path}, err);
    for (size_t i = 0; i < entry->tables.count; i++) {
        const char *table_path = arena_printf(arena, "%s.connection[%zu].table[%zu]", path, index, i);
        const char **names = NULL;
        size_t count = 0;
        if (!table_path)
            return err_no_memory(err);
        if (!sql_expand_tables(entry->tables.items[i], &names, &count, arena, err))
            return err_wrap(err, "%s", table_path);
        /* The user of `copy` never sees the job that it builds, so messages name the URL and not a JSON path. */
        const char *place = plan->config->create ? login->url.shown : table_path;
        for (size_t k = 0; k < count; k++)
            if (!add_table(plan, (struct target_table){.login = login, .name = names[k], .path = place}, err))
                return false;
    }
    return true;
}

static bool check_create_options(const struct write_plan *plan, struct err *err)
{
    const struct host *host = plan->pool.host;
    const struct json *renamed = plan->config->renamed;
    for (size_t i = 0; renamed && i <= renamed->count; i++)
        if (i < renamed->count ? renamed->items[i].kind != JSON_STRING : renamed->kind != JSON_OBJECT)
            return host_refuse(host, "renamedColumns", err, "expected an object such as {\"OLD\": \"NEW\"}");
    if ((renamed || plan->config->dropped.count > 0 || plan->config->widen) && !plan->config->create &&
        !host->repairing)
        return host_refuse(host, "createTable", err,
                           "renamedColumns, droppedColumns and widenColumns need it to be true");
    const char *key = plan->config->create ? "createTable" : plan->config->require_empty ? "requireEmpty" : NULL;
    if (key && host->changes)
        return host_refuse(host, key, err, "changes go to tables that exist");
    return !key || plan->pool.driver->ddl ||
           host_refuse(host, key, err,
                       "it works for MySQL, PostgreSQL and SQLite through their own drivers, not for %s",
                       plan->pool.driver->name);
}

/* Leaves out all that would touch other rows than those to be repaired. NULL when memory runs out. */
static const struct sql_writer_config *config_for_repair(struct write_plan *plan)
{
    struct sql_writer_config *config = ARENA_NEW(&plan->pool.arena, struct sql_writer_config, 1);
    if (!config)
        return NULL;
    *config = *plan->config;
    config->pre_sql = config->post_sql = (struct strings){0};
    config->reader_condition = config->reader_parameters = NULL;
    config->swap = config->swap_filtered = config->require_empty = false;
    config->create &= !plan->pool.host->changes;
    /* Only a mode that names its key is kept. Without any, a table that has a key is upserted. */
    config->mode = config->mode && strchr(config->mode, '(') ? config->mode : NULL;
    return config;
}

bool write_plan_init(struct write_plan *plan, const struct sql_driver *driver, const struct sql_writer_config *config,
                     const struct host *host, struct err *err)
{
    *plan = (struct write_plan){.config = config};
    sql_pool_init(&plan->pool, driver, &config->access, host, SQL_WRITE);
    if (host->repairing && !(config = plan->config = config_for_repair(plan)))
        return err_no_memory(err);
    if (!read_mode(plan, err) || !check_columns(plan, err))
        return false;
    if (!check_create_options(plan, err))
        return false;
    if (host->changes && !host->repairing && !check_change_options(plan, err))
        return false;
    for (size_t i = 0; i < config->connections.count; i++)
        if (!read_connection(plan, i, err))
            return false;
    if (target_names_follow_source(plan) && !is_blank(config->reader_condition))
        return host_refuse(host, "readerWhereSql", err,
                           "it runs before the source's tables are known, so name each table");
    if (config->swap_filtered && !config->swap)
        return host_refuse(host, "swapWhere", err, "it needs \"swap\": true");
    return true;
}

void write_plan_destroy(struct write_plan *plan)
{
    sql_pool_destroy(&plan->pool);
}

bool target_add_step(struct write_plan *plan, struct target_table *table, struct column_step step, struct err *err)
{
    table->steps = arena_grow(&plan->pool.arena, table->steps, table->step_count, sizeof step);
    if (table->steps)
        table->steps[table->step_count++] = step;
    return table->steps || err_no_memory(err);
}
