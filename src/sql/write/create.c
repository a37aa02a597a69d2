/* The writer's options, and what can be made of them without connecting. */
#include <stdlib.h>

#include "base/log.h"
#include "sql/text.h"
#include "sql/write/job.h"

#define FIELD(member) .offset = offsetof(struct sql_writer_connection, member)

static const struct opt connection_options[] = {
    {.name = "jdbcUrl",
     .type = OPT_STRING,
     FIELD(url),
     .flags = OPT_REQUIRED | OPT_ADDRESS,
     .help = "The database's URL."},
    {.name = "table",
     .type = OPT_STRINGS,
     FIELD(tables),
     .flags = OPT_TEMPLATE | OPT_IDENTITY,
     .help = "One table for all the rows, or one for each source table, in order. `t_[0-99]` stands for a hundred. "
             "`@table` or `ods_@table` names one after each source table. Required, except for changes and with "
             "`createTable`."},
    {.name = "driver", .type = OPT_IGNORED, .help = "No Java driver is used."},
    {0},
};

#undef FIELD
#define FIELD(member) .offset = offsetof(struct sql_writer_config, member)

static const char *const column_mappings[] = {[SQL_MAP_BY_POSITION] = "position", [SQL_MAP_BY_NAME] = "name", NULL};

const struct opt sql_writer_options[] = {
    {.type = OPT_INCLUDE, FIELD(access), .nested = sql_access_options},
    {.name = "connection",
     .type = OPT_OBJECTS,
     FIELD(connections),
     .flags = OPT_REQUIRED,
     .nested = connection_options,
     .item_size = sizeof(struct sql_writer_connection),
     .help = "The databases and tables to write."},
    {.name = "column",
     .type = OPT_STRINGS,
     FIELD(columns),
     .flags = OPT_TEMPLATE,
     .example = "[\"*\"]",
     .help = "The target's columns, in the order of the reader's, or `[\"*\"]` for all of them. Required, except for "
             "changes."},
    {.name = "matchColumns",
     .type = OPT_CHOICE,
     FIELD(column_mapping),
     .fallback = "position",
     .choices = column_mappings,
     .help = "How the reader's columns are paired with these: in order, or by their names in any case. With "
             "`createTable` and `[\"*\"]` the default is `name`."},
    {.name = "createTable",
     .type = OPT_BOOL,
     FIELD(create),
     .fallback = "false",
     .help = "Create a table that is missing, with the source's key and indexes. If the source is a database, also add "
             "the columns that a table lacks."},
    {.name = "addColumns",
     .type = OPT_BOOL,
     FIELD(add_columns),
     .fallback = "false",
     .help = "With `createTable`, add the columns that a table lacks even if the source is a file."},
    {.name = "requireEmpty",
     .type = OPT_BOOL,
     FIELD(require_empty),
     .fallback = "false",
     .help = "Refuse a table that has rows, unless `writeMode` and a key keep them from being doubled, or an "
             "increment's saved cursor does."},
    {.name = "writeMode",
     .type = OPT_STRING,
     FIELD(mode),
     .flags = OPT_TEMPLATE,
     .example = "\"insert\"",
     .help = "`insert`, `insert ignore`, `replace`, `update`, or `update (k1,k2)` to name the key. The default is "
             "`insert`, or `update` in an incremental job."},
    {.name = "preSql",
     .type = OPT_STRINGS,
     FIELD(pre_sql),
     .flags = OPT_TEMPLATE,
     .help = "Statements that run for each table before any row is written. `@table` stands for its name."},
    {.name = "postSql",
     .type = OPT_STRINGS,
     FIELD(post_sql),
     .help = "Statements that run for each table once the whole copy has succeeded."},
    {.name = "swap",
     .type = OPT_BOOL,
     FIELD(swap),
     .fallback = "false",
     .help = "Replace all the table's rows at once when the copy has succeeded. Until then it keeps the old ones."},
    {.name = "swapWhere",
     .type = OPT_BOOL,
     FIELD(swap_filtered),
     .fallback = "false",
     .help = "With `swap`, replace only the rows that the reader's `where` selects in the target, and those with the "
             "key of an arriving row."},
    {.name = "readerWhereSql",
     .type = OPT_STRING,
     FIELD(reader_condition),
     .help = "A query on the target whose result is added to the reader's filter. `@table` stands for the table."},
    {.name = "readerParamSql",
     .type = OPT_STRING,
     FIELD(reader_parameters),
     .help = "A query on the target whose columns fill `${name}` in the reader's SQL."},
    {.name = "batchSize",
     .type = OPT_INT,
     FIELD(batch_rows),
     .min = 1,
     .max = INT32_MAX,
     .help = "The most rows in a transaction. Without it `batchByteSize` alone decides, which is faster."},
    {.name = "batchByteSize",
     .type = OPT_INT,
     FIELD(batch_bytes),
     .fallback = "8388608",
     .min = 1,
     .max = INT32_MAX,
     .help = "A transaction ends once its rows take this much memory."},
    {.name = "exact",
     .type = OPT_BOOL,
     FIELD(fit.exact),
     .fallback = "false",
     .help = "Reject a row rather than round or pad one of its values to the column's declared size."},
    {.name = "emptyAsNull",
     .type = OPT_BOOL,
     FIELD(fit.empty_as_null),
     .fallback = "true",
     .help = "Write empty text as NULL in a column of numbers. With false the row is rejected."},
    {.name = "stripZeroBytes",
     .type = OPT_BOOL,
     FIELD(fit.strip_zero_bytes),
     .fallback = "false",
     .help = "Remove U+0000 from text for a database that cannot store it, rather than reject the row."},
    {0},
};

static bool read_named_key(struct sql_writer *writer, const char *open, struct err *err)
{
    const char *close = strrchr(open, ')');
    struct sql_keys keys = {0};
    if (!close)
        return host_refuse(writer->pool.host, "writeMode", err, "the list of key columns has no closing bracket");
    if (!sql_keys_add(&keys, false, true, &writer->pool.arena, err))
        return false;
    struct bytes list = bytes_between(open + 1, close);
    for (struct bytes name; bytes_next_part(&list, ',', &name);) {
        AUTO_BUF column = {0};
        buf_add_bytes(&column, bytes_trim(name));
        if (column.size == 0)
            return host_refuse(writer->pool.host, "writeMode", err, "a key column's name is blank");
        if (!sql_keys_add_column(&keys, buf_text(&column), false, &writer->pool.arena, err))
            return false;
    }
    writer->named_key = keys.items[0];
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

static bool read_mode(struct sql_writer *writer, struct err *err)
{
    const char *text = writer->config->mode;
    if (!text) {
        writer->mode = writer->pool.host->incremental ? SQL_UPDATE : SQL_INSERT;
        return true;
    }
    text += strspn(text, " \t");
    if (starts_with_any_case(text, "update") || starts_with_any_case(text, "upsert")) {
        writer->mode = SQL_UPDATE;
        return !strchr(text, '(') || read_named_key(writer, strchr(text, '('), err);
    }
    return read_verb(text, &writer->mode) ||
           host_refuse(writer->pool.host, "writeMode", err,
                       "\"%s\" is not insert, insert ignore, replace, update or update (k1,k2)", text);
}

static bool check_columns(const struct sql_writer *writer, struct err *err)
{
    struct strings columns = writer->config->columns;
    if (columns.count == 0 && !writer->pool.host->changes)
        return host_refuse(writer->pool.host, "column", err, "required, but missing or empty");
    for (size_t i = 0; i < columns.count; i++) {
        if (is_blank(columns.items[i]) || (columns.count > 1 && sql_names(columns.items[i], "*")))
            return host_refuse(writer->pool.host, "column", err,
                               "entry %zu is blank, or a \"*\" that does not stand alone", i);
        for (size_t k = 0; k < i; k++)
            if (strcmp(columns.items[k], columns.items[i]) == 0)
                return host_refuse(writer->pool.host, "column", err, "%s is named twice", columns.items[i]);
    }
    return true;
}

static bool check_change_options(const struct sql_writer *writer, struct err *err)
{
    const struct sql_writer_config *config = writer->config;
    const struct host *host = writer->pool.host;
    if (!writer->pool.driver->changes)
        return host_refuse(host, "connection", err, "changes cannot be applied through %s", writer->pool.driver->name);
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

static bool add_table(struct sql_writer *writer, struct target_table table, struct err *err)
{
    writer->tables = arena_grow(&writer->pool.arena, writer->tables, writer->table_count, sizeof *writer->tables);
    if (writer->tables)
        writer->tables[writer->table_count++] = table;
    return writer->tables || err_no_memory(err);
}

static bool read_connection(struct sql_writer *writer, size_t index, struct err *err)
{
    struct arena *arena = &writer->pool.arena;
    const char *path = writer->pool.host->path;
    const struct sql_writer_connection *entry =
        (const struct sql_writer_connection *)writer->config->connections.items + index;
    struct sql_login *login = sql_pool_login(&writer->pool, entry->url, err);
    if (!login)
        return err_wrap(err, "%s.connection[%zu].jdbcUrl", path, index);
    if (entry->tables.count == 0 && writer->config->create)
        return add_table(writer, (struct target_table){.login = login, .name = "@table", .path = path}, err);
    if (entry->tables.count == 0 && !writer->pool.host->changes)
        return err_set(err, ERR_CONFIG, "%s.connection[%zu].table: required, but missing or empty", path, index);
    if (entry->tables.count == 0)
        return add_table(writer, (struct target_table){.login = login, .name = "", .path = path}, err);
    for (size_t i = 0; i < entry->tables.count; i++) {
        const char *table_path = arena_printf(arena, "%s.connection[%zu].table[%zu]", path, index, i);
        const char **names = NULL;
        size_t count = 0;
        if (!table_path)
            return err_no_memory(err);
        if (!sql_expand_tables(entry->tables.items[i], &names, &count, arena, err))
            return err_wrap(err, "%s", table_path);
        /* The job that `copy` builds is not in its user's sight. */
        const char *place = writer->config->create ? login->url.shown : table_path;
        for (size_t k = 0; k < count; k++)
            if (!add_table(writer, (struct target_table){.login = login, .name = names[k], .path = place}, err))
                return false;
    }
    return true;
}

void *sql_writer_create(const struct sql_driver *driver, const void *config, const struct host *host, struct err *err)
{
    struct sql_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        err_no_memory(err);
        return NULL;
    }
    writer->config = config;
    clashes_init(&writer->clashes);
    sql_pool_init(&writer->pool, driver, &writer->config->access, host, SQL_WRITE);
    bool ok = read_mode(writer, err) && check_columns(writer, err) && design_check_options(writer, err) &&
              (!host->changes || check_change_options(writer, err));
    for (size_t i = 0; ok && i < writer->config->connections.count; i++)
        ok = read_connection(writer, i, err);
    if (ok && sql_writer_names_after_source(writer) && !is_blank(writer->config->reader_condition))
        ok = host_refuse(host, "readerWhereSql", err,
                         "it runs before the source's tables are known, so name each table");
    if (ok && writer->config->swap_filtered && !writer->config->swap)
        ok = host_refuse(host, "swapWhere", err, "it needs \"swap\": true");
    ok = ok && sql_writer_check_emptying(writer, err);
    if (ok && (!writer->config->swap || swap_check_options(writer, err)))
        return writer;
    sql_writer_close(writer);
    return NULL;
}

void sql_writer_inspect(void *job)
{
    const struct sql_writer *writer = job;
    if (!sql_writer_may_create(writer) && !writer->config->create)
        sql_pool_inspect(&writer->pool);
}

void sql_writer_close(void *job)
{
    struct sql_writer *writer = job;
    locks_release(writer);
    clashes_destroy(writer);
    sql_pool_destroy(&writer->pool);
    free(writer);
}
