/* The reader's options, and what can be made of them without connecting. */
#include <stdlib.h>

#include "base/log.h"
#include "base/text/charset.h"
#include "sql/read/job.h"
#include "sql/read/split_ranges.h"
#include "sql/text.h"

#define FIELD(member) .offset = offsetof(struct sql_reader_connection, member)

static const struct opt connection_options[] = {
    {.name = "jdbcUrl",
     .type = OPT_STRINGS,
     FIELD(urls),
     .flags = OPT_REQUIRED | OPT_ADDRESS,
     .help = "URLs of the same data. The first that works is used."},
    {.name = "table",
     .type = OPT_STRINGS,
     FIELD(tables),
     .flags = OPT_TEMPLATE | OPT_IDENTITY,
     .help = "Tables to read. `t_[0-99]` stands for a hundred, and `t_[00-99]` pads their numbers. In a "
             "pattern such as `order*`, `*` is any text and `?` one character."},
    {.name = "querySql",
     .type = OPT_STRINGS,
     FIELD(queries),
     .flags = OPT_IDENTITY,
     .help = "Queries to read in place of tables, each sent as it is. `@FILE` reads one from a file."},
    {.name = "driver", .type = OPT_IGNORED, .help = "No Java driver is used."},
    {0},
};

#undef FIELD
#define FIELD(member) .offset = offsetof(struct sql_reader_config, member)

const struct opt sql_reader_options[] = {
    {.type = OPT_INCLUDE, FIELD(access), .nested = sql_access_options},
    {.name = "connection",
     .type = OPT_OBJECTS,
     FIELD(connections),
     .flags = OPT_REQUIRED,
     .nested = connection_options,
     .item_size = sizeof(struct sql_reader_connection),
     .help = "The databases to read. Every entry is read."},
    {.name = "column",
     .type = OPT_STRINGS,
     FIELD(columns),
     .flags = OPT_TEMPLATE,
     .example = "[\"*\"]",
     .help = "Columns or SQL expressions, or `[\"*\"]`. Required with `table`."},
    {.name = "excludeColumn",
     .type = OPT_STRINGS,
     FIELD(excluded_columns),
     .help = "Columns to leave out of `[\"*\"]`."},
    {.name = "findTables",
     .type = OPT_BOOL,
     FIELD(find_tables),
     .fallback = "false",
     .help = "Look every name in `table` up, as a pattern is, and do not send it as SQL."},
    {.name = "excludeTable",
     .type = OPT_STRINGS,
     FIELD(excluded_tables),
     .help = "Patterns of tables to leave out of those that are found."},
    {.name = "where",
     .type = OPT_STRING,
     FIELD(where),
     .flags = OPT_TEMPLATE | OPT_IDENTITY,
     .help = "A condition on the rows, in SQL."},
    {.name = "splitPk",
     .type = OPT_STRING,
     FIELD(split_key),
     .help = "A column by which several channels share each table. Any type that can be sorted will do."},
    {.name = "autoPk",
     .type = OPT_BOOL,
     FIELD(auto_key),
     .fallback = "false",
     .help = "Without `splitPk`, split by the first column of the primary key or of a unique key."},
    {.name = "splitFactor",
     .type = OPT_INT,
     FIELD(split_factor),
     .fallback = "5",
     .min = 1,
     .max = SQL_MAX_SPLITS,
     .help = "Splits for each channel, where a connection has one table."},
    {.name = "eachTableSplitSize",
     .type = OPT_INT,
     FIELD(splits_per_table),
     .min = -1,
     .max = SQL_MAX_SPLITS,
     .help = "Splits of each table, whatever the number of channels."},
    {.name = "mandatoryEncoding",
     .type = OPT_STRING,
     FIELD(encoding),
     .help = "Decode the stored bytes of text columns in this character set, whatever the column declares."},
    {.name = "preSql",
     .type = OPT_STRINGS,
     FIELD(health_checks),
     .help = "Health checks for choosing a URL: each must give one row whose first column is 0."},
    {.name = "checkSlave",
     .type = OPT_BOOL,
     FIELD(check_replica),
     .fallback = "false",
     .help = "MySQL: pass over a replica that is stopped, or lags by more than the time since midnight."},
    {.name = "fetchSize", .type = OPT_IGNORED, .help = "Rows always stream."},
    {.name = "postSql", .type = OPT_IGNORED, .help = "DataX never runs a reader's postSql."},
    {.name = "hint", .type = OPT_IGNORED, .help = "Put an Oracle hint before the first entry of `column`."},
    {.name = "samplePercentage", .type = OPT_IGNORED, .help = "Splits are cut at keys that the table has."},
    {0},
};

static bool read_urls(struct sql_reader *reader, struct source_database *database, struct strings urls,
                      const char *path, struct err *err)
{
    database->alternatives = ARENA_NEW(&reader->pool.arena, struct sql_login *, urls.count);
    if (!database->alternatives)
        return err_no_memory(err);
    for (size_t i = 0; i < urls.count; i++) {
        struct sql_login *login = sql_pool_login(&reader->pool, urls.items[i], err);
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

static bool add_table(struct sql_reader *reader, struct source_table table, struct err *err)
{
    reader->tables = arena_grow(&reader->pool.arena, reader->tables, reader->table_count, sizeof table);
    if (!reader->tables || !table.path)
        return err_no_memory(err);
    reader->tables[reader->table_count++] = table;
    table.database->table_count++;
    return true;
}

static bool read_connection(struct sql_reader *reader, size_t index, struct err *err)
{
    struct arena *arena = &reader->pool.arena;
    const struct sql_reader_connection *entries = reader->config->connections.items;
    const struct sql_reader_connection *entry = &entries[index];
    struct source_database *database = &reader->databases[index];
    const char *path = arena_printf(arena, "%s.connection[%zu]", reader->pool.host->path, index);
    if (!path)
        return err_no_memory(err);
    if ((entry->tables.count > 0) == (entry->queries.count > 0))
        return err_set(err, ERR_CONFIG, "%s: give either table or querySql", path);
    if ((entry->tables.count > 0) != (entries[0].tables.count > 0))
        return err_set(err, ERR_CONFIG, "%s: every connection must use table, or every one querySql", path);
    if (!read_urls(reader, database, entry->urls, path, err))
        return false;

    for (size_t i = 0; i < entry->queries.count; i++) {
        struct source_table table = {database, arena_printf(arena, "%s.querySql[%zu]", path, i),
                                     .written.query = entry->queries.items[i]};
        if (is_blank(table.written.query))
            return err_set(err, ERR_CONFIG, "%s.querySql[%zu]: the query is blank", path, i);
        if (!add_table(reader, table, err))
            return false;
    }
    for (size_t i = 0; i < entry->tables.count; i++) {
        const char *table_path = arena_printf(arena, "%s.table[%zu]", path, i);
        const char **names = NULL;
        size_t count = 0;
        if (!sql_expand_tables(entry->tables.items[i], &names, &count, arena, err))
            return err_wrap(err, "%s.table[%zu]", path, i);
        for (size_t k = 0; k < count; k++) {
            if (!reader->pool.driver->ddl && sql_reader_is_pattern(reader, names[k]))
                return err_set(err, ERR_CONFIG, "%s.table[%zu]: tables cannot be looked up through %s, so name each",
                               path, i, reader->pool.driver->name);
            if (!add_table(reader, (struct source_table){database, table_path, .written.name = names[k]}, err))
                return false;
        }
    }
    return true;
}

static bool read_selection(struct sql_reader *reader, struct err *err)
{
    const struct sql_reader_config *config = reader->config;
    const struct host *host = reader->pool.host;
    if (reader->tables[0].written.query) {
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
    const char *columns = buf_keep(&list, &reader->pool.arena, err);
    const char *filter = sql_tidy(config->where ? config->where : "", &reader->pool.arena);
    if (!columns || !filter)
        return err_no_memory(err);
    for (size_t i = 0; i < reader->table_count; i++) {
        reader->tables[i].written.columns = columns;
        reader->tables[i].written.filter = is_blank(filter) ? NULL : filter;
    }
    return true;
}

static bool read_config(struct sql_reader *reader, struct err *err)
{
    reader->database_count = reader->config->connections.count;
    reader->databases = ARENA_NEW(&reader->pool.arena, struct source_database, reader->database_count);
    if (!reader->databases)
        return err_no_memory(err);
    for (size_t i = 0; i < reader->database_count; i++)
        if (!read_connection(reader, i, err))
            return false;
    if (!is_blank(reader->config->encoding)) {
        struct charset *charset = charset_open(reader->config->encoding, CHARSET_DECODE, err);
        if (!charset)
            return err_wrap(err, "%s.mandatoryEncoding", reader->pool.host->path);
        charset_close(charset);
    }
    return read_selection(reader, err);
}

void *sql_reader_create(const struct sql_driver *driver, const void *config, const struct host *host, struct err *err)
{
    struct sql_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        err_no_memory(err);
        return NULL;
    }
    reader->config = config;
    sql_pool_init(&reader->pool, driver, &reader->config->access, host, SQL_READ);
    if (read_config(reader, err))
        return reader;
    sql_reader_close(reader);
    return NULL;
}

void sql_reader_inspect(void *job)
{
    const struct sql_reader *reader = job;
    sql_pool_inspect(&reader->pool);
}

void sql_reader_rest(void *job)
{
    struct sql_reader *reader = job;
    sql_reader_close_snapshots(reader);
    sql_pool_close_idle(&reader->pool);
}

void sql_reader_close(void *job)
{
    struct sql_reader *reader = job;
    sql_reader_rest(reader);
    sql_pool_destroy(&reader->pool);
    free(reader);
}
