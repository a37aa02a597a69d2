/* "@table": a target for each source table, named after it. */
#include "sql/ddl/definition.h"
#include "sql/text.h"
#include "sql/write/job.h"

#define MARK "@table"

bool sql_writer_names_after_source(const struct sql_writer *writer)
{
    const char *name = writer->tables[0].name;
    return !writer->pool.host->changes && writer->table_count == 1 && !writer->named &&
           (strstr(name, MARK) || strcmp(name, "*") == 0);
}

/* A table that is there in another letter case is the one meant, unless the source has that spelling too. */
static const char *find_spelling(const struct sql_listing *listing, const struct source *source, const char *name)
{
    const char *found = NULL;
    for (size_t i = 0; i < listing->count; i++) {
        const struct sql_listed *listed = &listing->items[i];
        if (listed->nearby && (found ? strcmp : strcasecmp)(listed->name, name) == 0)
            found = listed->name;
    }
    for (size_t i = 0; found && strcmp(found, name) != 0 && i < source->table_count; i++)
        if (source->tables[i].schema->table_name && strcmp(source->tables[i].schema->table_name, found) == 0)
            return name;
    return found ? found : name;
}

/* A failure shows again when the tables are described, and a SQLite file may be missing as yet. */
static struct sql_listing list_tables(struct sql_writer *writer)
{
    struct sql_listing listing = {0};
    struct err ignored;
    struct sql_conn *conn =
        writer->pool.driver->ddl ? sql_pool_take(&writer->pool, writer->tables[0].login, &ignored) : NULL;
    if (conn && !conn->driver->ddl->list_tables(conn, false, &listing, &ignored))
        listing.count = 0;
    sql_pool_give(&writer->pool, conn);
    return listing;
}

/* Without an answer, as from a SQLite file that is missing as yet, it is safer to think so. */
static bool folds_names(struct sql_writer *writer)
{
    const struct sql_ddl *ddl = writer->pool.driver->ddl;
    if (!ddl || !ddl->folds_names)
        return false;
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    struct err ignored;
    struct sql_conn *conn = sql_pool_take(&writer->pool, writer->tables[0].login, &ignored);
    bool folds = !conn || !sql_execute(conn, ddl->folds_names, &rows, &ignored) || sql_cell_int(&rows, 0, 0);
    sql_pool_give(&writer->pool, conn);
    return folds;
}

/* Both fail, since the target's rows may be those of either. */
static bool refuse_clash(struct sql_writer *writer, const struct source *source, size_t index, struct err *err)
{
    const struct target_table *tables = writer->tables;
    for (size_t i = 0; i < index; i++) {
        if (strcasecmp(tables[i].name, tables[index].name) != 0 ||
            (strcmp(tables[i].name, tables[index].name) != 0 && !folds_names(writer)))
            continue;
        err_record(err, ERR_CONFIG, "%s: %s and %s would both go into %s; copy them one at a time, under other names",
                   tables[i].path, source->tables[i].name, source->tables[index].name, tables[i].name);
        if (!host_give_up_table(writer->pool.host, i, err) || !host_give_up_table(writer->pool.host, index, err))
            return false;
    }
    return true;
}

bool sql_writer_name_tables(struct sql_writer *writer, const struct source *source, struct err *err)
{
    struct arena *arena = &writer->pool.arena;
    const struct target_table *given = writer->tables;
    const char *pattern = strcmp(given->name, "*") == 0 ? MARK : given->name, *dot = sql_schema_dot(pattern);
    struct sql_listing listing = dot ? (struct sql_listing){0} : list_tables(writer);
    struct target_table *tables = ARENA_NEW(arena, struct target_table, source->table_count + 1);
    if (!tables)
        return err_no_memory(err);
    tables[0] = (struct target_table){.login = given->login, .name = given->name, .path = given->path};
    writer->tables = tables;
    for (size_t i = 0; i < source->table_count; i++) {
        const char *own = source->tables[i].schema->table_name;
        if (!own)
            return err_set(err, ERR_CONFIG, "%s: " MARK " needs tables as the source, and %s is none", given->path,
                           source->tables[i].name);
        AUTO_BUF plain = {0};
        AUTO_BUF bare = {0};
        AUTO_BUF name = {0};
        sql_add_bare_name(&plain, pattern);
        sql_add_replacing(&bare, buf_text(&plain), MARK, own);
        if (dot)
            buf_add_bytes(&name, bytes_between(pattern, dot + 1));
        sql_add_name(&name, writer->pool.driver, find_spelling(&listing, source, buf_text(&bare)));
        name.failed |= plain.failed || bare.failed;
        tables[i] =
            (struct target_table){.login = given->login, .name = buf_keep(&name, arena, err), .path = given->path};
        if (!tables[i].name || !refuse_clash(writer, source, i, err))
            return false;
    }
    writer->table_count = MAX_OF(source->table_count, 1);
    writer->named = true;
    return true;
}

const char *sql_writer_show_table(struct sql_writer *writer, const struct target_table *table)
{
    AUTO_BUF bare = {0};
    if (!(writer->named || writer->config->create) || sql_schema_dot(table->name))
        return table->name;
    sql_add_bare_name(&bare, table->name);
    const char *shown = arena_string(&writer->pool.arena, buf_text(&bare));
    return shown ? shown : table->name;
}

bool sql_writer_has_dropped(const struct sql_writer *writer, const struct target_table *table)
{
    return writer->separate && host_table_is_given_up(writer->pool.host, (size_t)(table - writer->tables));
}

bool sql_writer_give_up(const struct sql_writer *writer, const struct target_table *table, const struct err *why)
{
    return writer->separate && host_give_up_table(writer->pool.host, (size_t)(table - writer->tables), why);
}
