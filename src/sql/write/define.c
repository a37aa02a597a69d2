/* "createTable": tables and columns before the rows, and indexes and sequences after them. */
#include "base/log.h"
#include "sql/text.h"
#include "sql/write/job.h"

typedef bool table_work(struct sql_writer *writer, struct sql_conn *conn, struct target_table *table, struct err *err);

/* A failure inside SQLite's transaction may have ended it. */
static bool survives(struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                     struct err *err)
{
    bool counts_steps =
        writer->resumable && (sql_writer_has_pre_sql(writer) || writer->config->swap) && !writer->loaded;
    err_prefix(err, "%s: table %s", table->path, table->name);
    sql_blame_no_row(err);
    return !conn->broken && !counts_steps && (!conn->driver->one_writer || err->kind == ERR_CONFIG) &&
           sql_writer_give_up(writer, table, err);
}

/* SQLite syncs its file at each commit, so its statements share one. */
static bool work_on_database(struct sql_writer *writer, size_t *index, table_work *work, bool together, struct err *err)
{
    struct sql_login *login = writer->tables[*index].login;
    together &= login->driver->one_writer;
    if (login->driver->one_writer && !writer->loaded) {
        struct sql_conn *maker = sql_pool_open(&writer->pool, login, SQL_SCRIPT, err);
        if (!maker)
            return false;
        sql_disconnect(maker);
    }
    struct sql_conn *lent = writer->loaded ? locks_lend_holder(writer, login, SQL_WRITE) : NULL;
    struct sql_conn *conn = lent ? lent : sql_pool_open(&writer->pool, login, SQL_WRITE, err);
    bool ok = conn && (!together || sql_execute(conn, conn->driver->begin, NULL, err));
    for (; ok && *index < writer->table_count && writer->tables[*index].login == login; ++*index) {
        struct target_table *table = &writer->tables[*index];
        ok = !table->source || sql_writer_has_dropped(writer, table) || work(writer, conn, table, err) ||
             survives(writer, conn, table, err);
    }
    ok = ok && (!together || sql_execute(conn, "COMMIT", NULL, err));
    if (conn && !ok)
        conn->broken = true;
    if (!lent)
        sql_pool_give(&writer->pool, conn);
    return ok;
}

/* Work that is done `together` must not ask the reader, which may have the same file open. */
static bool work_on_tables(struct sql_writer *writer, table_work *work, bool together, struct err *err)
{
    for (size_t index = 0; index < writer->table_count;)
        if (!work_on_database(writer, &index, work, together, err))
            return false;
    return true;
}

static void add_column(struct buf *sql, const struct sql_driver *driver, const struct sql_defined_column *column,
                       const char *type)
{
    sql_add_name(sql, driver, column->field.name);
    buf_printf(sql, " %s", type);
}

static void tell_of_misfit(const struct target_table *table, const struct sql_defined_column *column, const char *type)
{
    if (column->misfit)
        log_warn("%s: the column %s is made %s, since no type more like the source's holds all its values", table->name,
                 column->field.name, type);
}

/* If the server refuses that, the indexes come one by one after the rows, which shows the one at fault. */
static bool create_with_indexes(struct sql_conn *conn, const struct target_table *table, const char *columns)
{
    const struct sql_ddl *ddl = conn->driver->ddl;
    struct sql_design whole = *table->design;
    AUTO_BUF clauses = {0};
    struct err ignored;
    if (!ddl->add_index_clause || !whole.source.small || conn->login->host->incremental)
        return false;
    for (size_t i = 0; i < whole.source.index_count; i++) {
        AUTO_BUF name = {0};
        design_add_index_name(&name, ddl, table, &whole.source.indexes[i]);
        if (&whole.source.indexes[i] != whole.key)
            ddl->add_index_clause(&clauses, &whole, &whole.source.indexes[i], buf_text(&name));
    }
    whole.marked = false;
    whole.early_indexes = buf_text(&clauses);
    return !clauses.failed && ddl->create(conn, &whole, columns, &ignored);
}

static bool create_table(struct sql_conn *conn, struct target_table *table, const char **types, struct err *err)
{
    const struct sql_design *design = table->design;
    AUTO_BUF columns = {0};
    for (size_t i = 0; i < design->source.column_count; i++) {
        const struct sql_defined_column *column = &design->source.columns[i];
        buf_add_text(&columns, i > 0 ? ", " : "");
        add_column(&columns, conn->driver, column, types[i]);
        buf_add_text(&columns, column->not_null ? " NOT NULL" : "");
        tell_of_misfit(table, column, types[i]);
    }
    const char *list = buf_text(&columns);
    bool whole = design->marked && !columns.failed && create_with_indexes(conn, table, list);
    if (!whole && (!buf_ok(&columns, err) || !conn->driver->ddl->create(conn, design, list, err)))
        return err_wrap(err, "creating it");
    log_info("created %s (%s)", table->name, list);
    table->created = table->fresh = true;
    table->unfinished = design->marked && !whole;
    return true;
}

/* The rows that are there have no value for a new column, so it may be NULL. */
static bool add_columns(struct sql_conn *conn, struct target_table *table, const char **types, struct err *err)
{
    for (size_t i = 0; i < table->design->source.column_count; i++) {
        const struct sql_defined_column *column = &table->design->source.columns[i];
        if (sql_writer_find_column(&table->table, column->field.name))
            continue;
        AUTO_BUF sql = {0};
        buf_printf(&sql, "ALTER TABLE %s ADD COLUMN ", table->name);
        add_column(&sql, conn->driver, column, types[i]);
        if (!sql_run(conn, &sql, NULL, err))
            return err_wrap(err, "adding the column %s", column->field.name);
        log_info("added the column %s %s to %s", column->field.name, types[i], table->name);
        tell_of_misfit(table, column, types[i]);
    }
    return true;
}

static bool design(struct sql_writer *writer, struct sql_conn *conn, struct target_table *table, struct err *err)
{
    if (table->need == NEEDS_NOTHING)
        return true;
    table->design = ARENA_NEW(&writer->pool.arena, struct sql_design, 1);
    if (!table->design || !design_table(writer, conn, table, table->design, err))
        return table->design ? false : err_no_memory(err);
    for (size_t i = 0; table->need == NEEDS_COLUMNS && i < table->design->source.column_count; i++)
        table->design->source.columns[i].automatic = table->design->source.columns[i].not_null = false;
    if (table->need == NEEDS_COLUMNS)
        table->design->key = NULL;
    return true;
}

static bool is_named_earlier(const struct sql_writer *writer, const struct target_table *table)
{
    for (const struct target_table *other = writer->tables; !writer->separate && other < table; other++)
        if (other->login == table->login && strcmp(other->name, table->name) == 0)
            return true;
    return false;
}

static bool build(struct sql_writer *writer, struct sql_conn *conn, struct target_table *table, struct err *err)
{
    if (table->need == NEEDS_NOTHING)
        return true;
    const char **types = ARENA_NEW(&writer->pool.arena, const char *, table->design->source.column_count);
    if (!types)
        return err_no_memory(err);
    if (!is_named_earlier(writer, table) &&
        (!conn->driver->ddl->choose_types(conn, table->design, types, err) ||
         !(table->need == NEEDS_TABLE ? create_table : add_columns)(conn, table, types, err)))
        return false;
    if (table->need == NEEDS_COLUMNS)
        table->design = NULL;
    table->need = NEEDS_NOTHING;
    return sql_writer_examine(writer, conn, table, err) &&
           (table->described || err_set(err, ERR_FATAL, "it is not as it was just made"));
}

static bool examine(struct sql_writer *writer, struct sql_conn *conn, struct target_table *table, struct err *err)
{
    return table->described || sql_writer_examine(writer, conn, table, err);
}

bool define_tables(struct sql_writer *writer, struct err *err)
{
    bool needed = false;
    for (size_t i = 0; i < writer->table_count; i++)
        needed |= !writer->tables[i].described && !sql_writer_has_dropped(writer, &writer->tables[i]);
    return !writer->config->create || !needed ||
           ((!sql_writer_has_pre_sql(writer) || work_on_tables(writer, examine, false, err)) &&
            work_on_tables(writer, design, false, err) && work_on_tables(writer, build, true, err));
}

static bool is_made(const struct sql_definition *present, const struct sql_index *index, const char *name)
{
    for (size_t i = 0; i < present->index_count; i++) {
        const struct sql_index *made = &present->indexes[i];
        bool same = index->unique && made->unique && !made->own_form && !index->own_form &&
                    made->part_count == index->part_count;
        for (size_t k = 0; same && k < index->part_count; k++)
            same = strcmp(made->parts[k].column, index->parts[k].column) == 0;
        if (same || strcmp(made->name, name) == 0)
            return true;
    }
    return false;
}

static bool add_indexes(struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                        struct err *err)
{
    const struct sql_ddl *ddl = conn->driver->ddl;
    struct sql_design *design = table->design;
    struct sql_index key = design->key ? *design->key : (struct sql_index){0};
    struct sql_definition present = {.indexes = &key, .index_count = design->key != NULL};
    key.name = "";
    if (!table->created && !ddl->define(conn, table->name, &present, err))
        return false;
    for (size_t i = 0; i < design->source.index_count; i++) {
        struct sql_index index = design->source.indexes[i];
        AUTO_BUF name = {0};
        AUTO_BUF sql = {0};
        design_add_index_name(&name, ddl, table, &index);
        if (is_made(&present, &index, buf_text(&name)))
            continue;
        index.primary = false;
        ddl->add_index(&sql, design, &table->table, &index, buf_text(&name));
        const char *text = buf_text(&sql);
        log_debug("writer: %s", text);
        if (buf_ok(&sql, err) && conn->driver->execute(conn, text, NULL, err))
            continue;
        /* This server cannot have such an index, or not on these rows. */
        if (conn->broken || (err->kind != ERR_CONFIG && err->kind != ERR_DIRTY_ROW))
            return err_wrap(err, "its rows are copied, but the index %s is not made", buf_text(&name));
        struct err why = *err;
        if (!sql_definition_omit(&design->source, &writer->pool.arena, err, "index %s: %s", index.name, why.text))
            return false;
    }
    return ddl->unmark(conn, table->name, err);
}

static bool has_sequence(const struct sql_conn *conn, const struct target_table *table)
{
    for (size_t i = 0; conn->driver->ddl->advance_sequence && i < table->table.column_count; i++)
        if (table->table.columns[i].automatic && sql_target_sends(&table->target, table->table.columns[i].field.name))
            return true;
    return false;
}

static bool advance_sequences(struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                              struct err *err)
{
    struct sql_definition *source = &table->design->source;
    const struct sql_defined_column *first = source->columns;
    while (first < source->columns + source->column_count && !first->automatic)
        first++;
    for (size_t i = 0; i < table->table.column_count; i++) {
        const char *name = table->table.columns[i].field.name;
        if (!table->table.columns[i].automatic || !sql_target_sends(&table->target, name))
            continue;
        uint64_t next = sql_definition_find(source, name) == first ? source->next_value : 0;
        if (conn->driver->ddl->advance_sequence(conn, table->name, name, next, err))
            continue;
        struct err why = *err;
        if (conn->broken || err->kind == ERR_CANCELLED ||
            !sql_definition_omit(source, &writer->pool.arena, err, "the position of the sequence of %s: %s", name,
                                 why.text))
            return false;
    }
    return true;
}

static bool recall_design(struct sql_writer *writer, struct sql_conn *conn, struct target_table *table, struct err *err)
{
    if (table->design || !(table->unfinished || has_sequence(conn, table)))
        return true;
    table->design = ARENA_NEW(&writer->pool.arena, struct sql_design, 1);
    if (!table->design || !design_table(writer, NULL, table, table->design, err))
        return table->design ? false : err_no_memory(err);
    if (!table->unfinished)
        table->design->source.omission_count = 0;
    return true;
}

static bool complete(struct sql_writer *writer, struct sql_conn *conn, struct target_table *table, struct err *err)
{
    if (!table->design)
        return true;
    if ((has_sequence(conn, table) && !advance_sequences(writer, conn, table, err)) ||
        (table->unfinished && !add_indexes(writer, conn, table, err)))
        return false;
    const char *name = table->source->table_name ? table->source->table_name : table->name;
    for (size_t i = 0; i < table->design->source.omission_count; i++)
        host_leave_out(writer->pool.host, name, table->design->source.omissions[i]);
    return true;
}

bool define_the_rest(struct sql_writer *writer, struct err *err)
{
    return !writer->config->create ||
           (work_on_tables(writer, recall_design, false, err) && work_on_tables(writer, complete, true, err));
}
