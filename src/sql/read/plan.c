/* Choosing URLs, and describing the tables. */
#include "base/clock.h"
#include "base/log.h"
#include "base/small_file.h"
#include "sql/ddl/definition.h"
#include "sql/escapes.h"
#include "sql/read/job.h"
#include "sql/text.h"

enum { REHEARSAL_MS = 2000, LONGEST_QUERY_FILE = 16 * 1024 * 1024 };

bool selection_is_table(const struct selection *selection)
{
    bool quoted = false;
    for (const char *at = selection->name; at && *at; at++) {
        quoted ^= *at == '"' || *at == '`';
        if (!quoted && (*at == '(' || is_space(*at)))
            return false;
    }
    return selection->name != NULL;
}

void selection_add_from(struct buf *out, const struct selection *selection, const char *condition)
{
    if (selection->query)
        buf_printf(out, "FROM (%s) rowferry", selection->query);
    else
        buf_printf(out, "FROM %s%s", selection->only ? "ONLY " : "", selection->name);
    if (selection->filter)
        buf_printf(out, " WHERE (%s)", selection->filter);
    if (condition)
        buf_printf(out, " %s %s", selection->filter ? "AND" : "WHERE", condition);
}

bool source_table_select(const struct source_table *table, const char *range, struct sql_select *select,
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

static bool is_healthy(const struct sql_reader *reader, struct sql_conn *conn, struct err *err)
{
    const struct sql_reader_config *config = reader->config;
    AUTO_ARENA arena = {0};
    for (size_t i = 0; i < config->health_checks.count; i++) {
        struct sql_rows rows = {.arena = &arena};
        if (is_blank(config->health_checks.items[i]))
            continue;
        if (!sql_execute_job_sql(conn, config->health_checks.items[i], &rows, err))
            return err_wrap(err, "%s.preSql[%zu]", reader->pool.host->path, i);
        if (rows.rows != 1 || strcmp(sql_cell_text(&rows, 0, 0), "0") != 0)
            return err_set(
                err, ERR_FATAL,
                "%s.preSql[%zu]: a reader's preSql is a health check, and on %s it did not give one row with 0",
                reader->pool.host->path, i, conn->login->url.shown);
    }
    return config->health_checks.count > 0 || !config->check_replica || !conn->driver->check_replica ||
           conn->driver->check_replica(conn, err) || err_wrap(err, "%s", conn->login->url.shown);
}

static bool choose_url(struct sql_reader *reader, struct source_database *database, struct err *err)
{
    for (int attempts = 0;;) {
        for (size_t i = 0; i < database->alternative_count; i++) {
            struct sql_conn *conn = sql_pool_take(&reader->pool, database->alternatives[i], err);
            if (conn && is_healthy(reader, conn, err))
                database->login = conn->login;
            sql_pool_give(&reader->pool, conn);
            if (database->login || err->kind == ERR_CANCELLED)
                return database->login != NULL;
            if (i + 1 < database->alternative_count)
                log_warn("%s; trying the next URL", err->text);
        }
        if (!sql_pool_may_retry(&reader->pool, &attempts, err))
            return false;
    }
}

struct sql_conn *sql_reader_connect(struct sql_reader *reader, struct source_database *database, struct err *err)
{
    return database->login || choose_url(reader, database, err)
               ? sql_pool_open(&reader->pool, database->login, SQL_READ, err)
               : NULL;
}

bool sql_reader_give_up(const struct sql_reader *reader, const struct source_table *table, bool connected,
                        const struct err *why)
{
    return connected && host_give_up_table(reader->pool.host, (size_t)(table - reader->tables), why);
}

static bool load_query(struct source_table *table, struct arena *arena, struct err *err)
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
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (*parts[i] && !(*parts[i] = sql_unescape(driver, *parts[i], arena)))
            return err_no_memory(err);
    return true;
}

/* Puts the planned columns in the place of "*", which would follow the table's order on the day of each scan. */
static bool name_columns(const struct sql_reader *reader, struct source_table *table, struct arena *arena,
                         struct err *err)
{
    struct strings excluded = reader->config->excluded_columns;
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
static bool find_key_fields(struct source_table *table, struct arena *arena, struct err *err)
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

static bool describe_select(struct sql_conn *conn, struct source_table *table, struct err *err)
{
    struct sql_select select;
    if (!source_table_select(table, NULL, &select, conn->login->arena, err))
        return false;
    if (!conn->driver->describe_query(conn, select, &table->shape, err)) {
        if (err->kind == ERR_DIRTY_ROW)
            err->kind = ERR_CONFIG;
        AUTO_BUF sql = {0};
        sql_add_select(&sql, select);
        return err_wrap(err, "the query \"%.300s\" fails", buf_text(&sql));
    }
    if (table->narrowing) {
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

/* A table that was found is wanted whole. */
static bool include_invisible_columns(struct sql_conn *conn, struct source_table *table, struct err *err)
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
    return (table->select.columns = buf_keep(&list, conn->login->arena, err)) && describe_select(conn, table, err);
}

static bool describe_table(struct sql_reader *reader, struct sql_conn *conn, struct source_table *table,
                           struct err *err)
{
    struct arena *arena = &reader->pool.arena;
    table->select = table->written;
    table->ordering = (struct ordering){0};
    if ((table->select.query && !load_query(table, arena, err)) || !source_table_narrow(reader, table, err))
        return false;
    if (!unescape_selection(&table->select, conn->driver, arena, err) || !describe_select(conn, table, err))
        return false;
    if (table->select.query)
        return true;
    bool all_columns = strcmp(table->select.columns, "*") == 0;
    if (!include_invisible_columns(conn, table, err))
        return false;
    /* A join may have two columns of one name. Its scan, and one through ODBC, compares the names instead. */
    bool excludes = all_columns && reader->config->excluded_columns.count > 0;
    bool by_name = all_columns && conn->driver->ddl && selection_is_table(&table->select);
    if ((excludes || by_name) && !name_columns(reader, table, arena, err))
        return false;
    if (excludes && !describe_select(conn, table, err))
        return false;
    if (!conn->driver->describe_keys(conn, table->select.name, &table->keys, err) && !is_optional_failure(err))
        return false;
    return find_key_fields(table, arena, err);
}

static bool name_schema(struct sql_reader *reader, struct source_table *table, struct err *err)
{
    AUTO_BUF bare = {0};
    table->origin = (struct sql_origin){.reader = reader, .table = table};
    table->shape.schema.origin = &table->origin;
    if (!table->written.name)
        return true;
    sql_add_bare_name(&bare, table->written.name);
    return (table->shape.schema.table_name = buf_keep(&bare, &reader->pool.arena, err)) != NULL;
}

bool sql_reader_describe(void *job, struct source *source, struct err *err)
{
    struct sql_reader *reader = job;
    if (!sql_reader_find_tables(reader, err))
        return false;
    struct table *tables = ARENA_NEW(&reader->pool.arena, struct table, reader->table_count);
    if (!tables)
        return err_no_memory(err);
    for (size_t i = 0; i < reader->table_count; i++) {
        struct source_table *table = &reader->tables[i];
        if (!table->database->login && !choose_url(reader, table->database, err))
            return false;
        struct sql_conn *conn = sql_reader_connect(reader, table->database, err);
        bool ok = (conn && describe_table(reader, conn, table, err)) || err_wrap(err, "%s", table->path);
        sql_pool_give(&reader->pool, conn);
        if (!ok)
            table->shape.schema = (struct schema){0};
        if ((!ok && !sql_reader_give_up(reader, table, conn != NULL, err)) || !name_schema(reader, table, err))
            return false;
        const char *name = table->found_as ? table->found_as : table->select.name;
        if (table->select.query)
            name = reader->table_count > 1 ? arena_printf(&reader->pool.arena, "query %zu", i + 1) : "query";
        else if (reader->database_count > 1)
            name = arena_printf(&reader->pool.arena, "%s/%s", table->database->login->url.shown, name);
        if (!name)
            return err_no_memory(err);
        tables[i] = (struct table){name, &table->shape.schema};
    }
    *source = (struct source){.tables = tables,
                              .table_count = reader->table_count,
                              .max_tasks = (int)reader->config->access.max_connections,
                              .found = reader->found};
    return true;
}

/* Only a stored table has keys. */
static bool try_first_row(struct sql_conn *conn, const struct source_table *table, const char *sql, struct err *err)
{
    const struct selection *select = &table->select;
    bool whole = selection_is_table(select) && table->keys.count > 0 && !select->filter && !select->tail &&
                 strcmp(table->written.columns, "*") == 0;
    return whole && conn->driver->try_table ? conn->driver->try_table(conn, sql, err)
                                            : conn->driver->try_query(conn, sql, REHEARSAL_MS, err);
}

bool sql_reader_rehearse(void *job, struct err *err)
{
    struct sql_reader *reader = job;
    int64_t deadline = clock_nanos() + REHEARSAL_MS * NANOS_PER_MILLI;
    for (size_t i = 0; i < reader->table_count && clock_nanos() < deadline; i++) {
        const struct source_table *table = &reader->tables[i];
        if (host_table_is_given_up(reader->pool.host, i) ||
            (table->select.query && !sql_starts_with(table->select.query, "select with table values")))
            continue;
        struct sql_select select;
        if (!source_table_select(table, NULL, &select, &reader->pool.arena, err))
            return false;
        AUTO_BUF sql = {0};
        sql_add_select(&sql, select);
        const char *text = buf_text(&sql);
        struct sql_conn *conn =
            buf_ok(&sql, err) ? sql_pool_open(&reader->pool, table->database->login, SQL_READ, err) : NULL;
        bool ok = conn && try_first_row(conn, table, text, err);
        sql_pool_give(&reader->pool, conn);
        if (!ok) {
            sql_blame_no_row(err);
            err_prefix(err, "%s: the query \"%.300s\" fails", table->path, text);
            if (!sql_reader_give_up(reader, table, conn != NULL, err))
                return false;
        }
    }
    return true;
}

bool sql_reader_session_zone(void *job, const struct zone **zone, struct err *err)
{
    struct sql_reader *reader = job;
    return sql_pool_session_zone(&reader->pool, reader->databases[0].login, zone, err);
}
