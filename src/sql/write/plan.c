/* Describing the target tables. */
#include "base/log.h"
#include "base/text/nearest.h"
#include "sql/text.h"
#include "sql/write/job.h"

/* A quoted name means that very spelling if the table has it, and a bare one prefers lower case, as in PostgreSQL. */
static const struct sql_column *find_column(const struct sql_table *table, const char *written)
{
    AUTO_BUF name = {0};
    bool quoted = sql_unquote(&name, bytes_of(written));
    const struct sql_column *found = NULL;
    for (size_t i = 0; i < table->column_count; i++) {
        const char *candidate = table->columns[i].field.name;
        if (!bytes_is_any_case(buf_bytes(&name), candidate))
            continue;
        if (!found ||
            (quoted ? bytes_is(buf_bytes(&name), candidate) : !strpbrk(candidate, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")))
            found = &table->columns[i];
    }
    return found;
}

const struct sql_column *sql_writer_find_column(const struct sql_table *table, const char *name)
{
    AUTO_BUF quoted = {0};
    buf_add_quoted(&quoted, bytes_of(name), '"');
    return find_column(table, buf_text(&quoted));
}

static bool is_fed(struct sql_writer *writer, const struct sql_table *table, const struct sql_column *column,
                   const struct schema *source)
{
    for (size_t i = 0; i < source->count; i++) {
        const char *name = sql_writer_column_name(writer, source, i);
        if (strcasecmp(name, column->field.name) == 0 && sql_writer_find_column(table, name) == column)
            return true;
    }
    return false;
}

static bool refuse_unknown_column(const struct sql_table *table, const char *written, struct err *err)
{
    AUTO_BUF names = {0};
    for (size_t i = 0; table->columns && i < table->column_count; i++)
        buf_printf(&names, "%s%s", i > 0 ? ", " : "", table->columns[i].field.name);
    return err_set(err, ERR_CONFIG, "it has no column %s; its columns are %s", written, buf_text(&names));
}

static bool choose_columns(struct sql_writer *writer, struct target_table *own, struct arena *arena, struct err *err)
{
    struct sql_target *target = &own->target;
    const struct schema *names =
        own->source && own->source->named && sql_writer_pairs_by_name(writer, own->source) ? own->source : NULL;
    const struct sql_table *table = target->table;
    struct strings listed = writer->config->columns;
    bool all = sql_writer_takes_all_columns(writer);
    size_t count = all ? table->column_count : listed.count;
    struct field *fields = ARENA_NEW(arena, struct field, count);
    size_t *sent = ARENA_NEW(arena, size_t, count);
    if (!fields || !sent)
        return err_no_memory(err);
    target->schema = (struct schema){.fields = fields, .named = true};
    target->sent = sent;
    for (size_t i = 0; i < count; i++) {
        const struct sql_column *column = all ? &table->columns[i] : find_column(table, listed.items[i]);
        if (!column && own->need == NEEDS_COLUMNS)
            continue;
        if (!column)
            return refuse_unknown_column(table, listed.items[i], err);
        if (all && (names ? !is_fed(writer, table, column, names) : column->invisible))
            continue;
        if (sql_target_sends(target, column->field.name))
            return err_set(err, ERR_CONFIG, "its column %s is named twice", column->field.name);
        if (column->field.flags & FIELD_COMPUTED)
            log_warn("%s computes its column %s itself, so the source's values for it are not sent", target->name,
                     column->field.name);
        else
            sent[target->sent_count++] = target->schema.count;
        fields[target->schema.count++] = column->field;
    }
    return target->sent_count > 0 || err_set(err, ERR_CONFIG, "no column is left to write");
}

static bool sends_key(const struct sql_target *target, const struct sql_key *key)
{
    for (size_t i = 0; i < key->column_count; i++)
        if (!sql_target_sends(target, key->columns[i]))
            return false;
    return key->unique || (key->deferrable && target->mode >= SQL_REPLACE);
}

static bool is_named_key(const struct sql_key *named, const struct sql_table *table, const struct sql_key *key)
{
    for (size_t i = 0; i < named->column_count; i++) {
        const struct sql_column *column = find_column(table, named->columns[i]);
        if (!column || !sql_key_has(key, column->field.name))
            return false;
    }
    return key->column_count == named->column_count;
}

static bool choose_key(struct sql_writer *writer, struct sql_target *target, struct err *err)
{
    const struct sql_keys *keys = &target->table->keys;
    const struct sql_key *named = &writer->named_key;
    for (size_t i = 0; i < keys->count && !target->key_named; i++) {
        const struct sql_key *key = &keys->items[i];
        if (!sends_key(target, key))
            continue;
        target->key_named = named->column_count > 0 && is_named_key(named, target->table, key);
        if (!target->key || target->key_named || (target->key->deferrable && key->unique && !target->key->primary))
            target->key = key;
    }
    if (named->column_count > 0 && !target->key_named) {
        /* DataX ignores the list on MySQL, so jobs with a wrong one exist, and work. */
        if (writer->pool.host->exact)
            return err_set(err, ERR_CONFIG,
                           "it has no primary or unique key on just the columns that rows are to be matched on; add "
                           "one, or leave out --key (in a job, the list in writeMode)");
        if (!target->key || !writer->pool.driver->upserts_on_any_key)
            return err_set(
                err, ERR_CONFIG,
                "writeMode \"%s\" needs a primary or unique key on just those columns, and all of them written",
                writer->config->mode);
        log_warn("%s has no unique key on the columns of writeMode \"%s\"; rows are matched on the keys that it has",
                 target->name, writer->config->mode);
    }
    /* The driver has its own way to match on such a key, so to the rest it is a unique one. */
    struct sql_key *deferrable =
        target->key && target->key->deferrable ? ARENA_NEW(&writer->pool.arena, struct sql_key, 1) : NULL;
    if (deferrable) {
        *deferrable = *target->key;
        deferrable->unique = true;
        target->key = deferrable;
    }
    if (!target->key && !writer->config->mode)
        target->mode = SQL_INSERT;
    if (target->mode != SQL_INSERT && !target->key)
        log_warn("the columns written to %s include no primary or unique key, so writeMode \"%s\" may only ever insert",
                 target->name, writer->config->mode);
    return true;
}

static bool need_table(struct sql_writer *writer, struct target_table *table, struct err *err)
{
    struct sql_design design = {0};
    bool asks_for_key = writer->mode != SQL_INSERT;
    if (!design_check(writer, table, err) || (asks_for_key && !design_table(writer, NULL, table, &design, err)))
        return false;
    if (writer->pool.host->dry_run)
        log_info("a real run would create %s", table->name);
    table->need = NEEDS_TABLE;
    table->fresh = true;
    table->will_be_keyed = design.key != NULL;
    return true;
}

/* A database's new column is one by design. In a file it is as likely a slip in the header. */
static bool refuse_new_column(struct sql_writer *writer, const struct target_table *table, const char *name,
                              struct err *err)
{
    struct nearest nearest = {.wanted = name};
    for (size_t i = 0; i < table->table.column_count; i++)
        if (!is_fed(writer, &table->table, &table->table.columns[i], table->source))
            nearest_offer(&nearest, table->table.columns[i].field.name);
    bool close = nearest_is_close(&nearest);
    return err_set(err, ERR_CONFIG,
                   "it has no column %s%s%s%s; correct the source, or add the column with --add-columns (in a job, "
                   "\"addColumns\": true)",
                   name, close ? " (did you mean " : "", close ? nearest.name : "", close ? "?)" : "");
}

static bool find_new_columns(struct sql_writer *writer, struct target_table *table, struct err *err)
{
    size_t count = table->source->count, known = 0;
    if (sql_writer_takes_all_columns(writer) && !sql_writer_pairs_by_name(writer, table->source))
        return true;
    const char *unknown = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *name = design_column_name(writer, table->source, i);
        bool found = sql_writer_find_column(&table->table, name) != NULL;
        known += found;
        unknown = unknown || found ? unknown : name;
    }
    if (known == 0)
        return err_set(err, ERR_CONFIG, "none of its columns has the name of one of the source's, such as %s",
                       table->source->fields[0].name);
    /* The names in a `column` list are the job's own choice. */
    bool from_header = !table->source->origin && sql_writer_takes_all_columns(writer);
    if (unknown && from_header && !writer->config->add_columns)
        return refuse_new_column(writer, table, unknown, err);
    if (known < count && writer->pool.host->dry_run)
        log_info("a real run would add %zu of the source's columns to %s", count - known, table->name);
    table->need = known < count ? NEEDS_COLUMNS : NEEDS_NOTHING;
    return known == count || design_check(writer, table, err);
}

/* With a key, only a row that has NULL in it counts, since no other row is matched with that. */
static bool find_row(struct sql_conn *conn, const char *table, const struct sql_key *key, bool *found, struct err *err)
{
    AUTO_ARENA scratch = {0};
    AUTO_BUF sql = {0};
    struct sql_rows rows = {.arena = &scratch};
    buf_printf(&sql, "SELECT 1 FROM %s", table);
    for (size_t i = 0; key && i < key->column_count; i++) {
        buf_add_text(&sql, i > 0 ? " OR " : " WHERE ");
        sql_add_name(&sql, conn->driver, key->columns[i]);
        buf_printf(&sql, " %s", conn->driver->is_null);
    }
    buf_add_text(&sql, " LIMIT 1");
    bool ok = sql_run(conn, &sql, &rows, err);
    *found = rows.rows > 0;
    return ok;
}

static bool check_existing(struct sql_writer *writer, struct sql_conn *conn, struct target_table *table,
                           struct err *err)
{
    struct sql_definition definition = {0};
    bool inserts = table->target.mode == SQL_INSERT, would_double = false;
    const struct sql_key *key = inserts ? NULL : table->target.key;
    bool guarded = writer->config->require_empty && !writer->resumed && (!key || key->nullable);
    if (writer->prepared)
        return true;
    table->will_be_keyed = sql_target_is_keyed(conn->driver, &table->target);
    if ((writer->config->create && !conn->driver->ddl->define(conn, table->name, &definition, err)) ||
        ((guarded || (definition.unfinished && !table->will_be_keyed)) &&
         !find_row(conn, table->name, key && key->nullable ? key : NULL, &would_double, err)))
        return false;
    table->unfinished = definition.unfinished;
    table->fresh = table->unfinished && !would_double;
    table->needs_cursor = guarded && would_double && writer->pool.host->incremental;
    return !guarded || !would_double || table->needs_cursor ||
           err_set(err, ERR_CONFIG,
                   "it has rows already%s; say what becomes of them with --mode %s (in a job, drop requireEmpty)",
                   inserts ? ""
                   : key   ? " with NULL in their key, so no key to match them on"
                           : ", and no key to match them on",
                   inserts ? "append, upsert or replace" : "append or replace");
}

bool sql_writer_examine(struct sql_writer *writer, struct sql_conn *conn, struct target_table *table, struct err *err)
{
    bool writes = !writer->pool.host->verifying, creates = writer->config->create;
    table->table = (struct sql_table){0};
    table->target = (struct sql_target){
        .name = table->name, .table = &table->table, .mode = writer->mode, .fast = writer->config->access.fast_path};
    table->need = NEEDS_NOTHING;
    if (!conn || !conn->driver->describe_table(conn, table->name, &table->table, err))
        return err->kind == ERR_CONFIG &&
               (sql_writer_may_create(writer) || (creates && (!writes || need_table(writer, table, err))));
    if (creates && writes && table->source && !find_new_columns(writer, table, err))
        return false;
    if (!choose_columns(writer, table, &writer->pool.arena, err) || !choose_key(writer, &table->target, err))
        return sql_blame_no_row(err);
    if (writes && (!check_existing(writer, conn, table, err) ||
                   (table->need == NEEDS_NOTHING && !conn->driver->check_target(conn, &table->target, err)) ||
                   (writer->config->swap && !swap_check_table(conn, table, err)) ||
                   !swap_check_filter(writer, conn, table, err) || !clashes_choose_match(writer, table, err)))
        return sql_blame_no_row(err);
    if (writes && !table->table.transactional)
        log_warn("%s has no transactions: rows go in one at a time, nothing is retried, and a failed run keeps what it "
                 "wrote",
                 table->name);
    table->described = table->need == NEEDS_NOTHING;
    return true;
}

static bool describe_table(struct sql_writer *writer, struct target_table *table, struct err *err)
{
    struct sql_conn *conn = sql_pool_open(&writer->pool, table->login, SQL_WRITE, err);
    bool may_be_made = sql_writer_may_create(writer) || writer->config->create;
    if (!conn && !(writer->pool.driver->one_writer && err->kind == ERR_CONFIG && may_be_made))
        return false;
    bool ok = sql_writer_examine(writer, conn, table, err) || err_wrap(err, "%s: table %s", table->path, table->name) ||
              sql_writer_give_up(writer, table, err);
    if (ok && conn && !writer->prepared && !writer->pool.host->verifying && table == writer->tables)
        ok = sql_writer_check_scripts(writer, conn, table, err);
    sql_pool_give(&writer->pool, conn);
    return ok;
}

/* The tables are described as the changes name them, so the one route stands for the database. */
static bool describe_for_changes(struct sql_writer *writer, struct target *target, struct err *err)
{
    static const struct sql_table any_table = {.transactional = true};
    const struct sql_writer_config *config = writer->config;
    writer->routes = ARENA_NEW(&writer->pool.arena, struct route, 1);
    if (!writer->routes)
        return err_no_memory(err);
    *writer->routes = (struct route){writer->tables, .target = {.table = &any_table}};
    *target = (struct target){.fit = config->fit,
                              .records_progress = true,
                              .transactions = true,
                              .commit_rows = (uint64_t)config->batch_rows,
                              .commit_bytes = (uint64_t)config->batch_bytes};
    struct sql_conn *conn = sql_pool_open(&writer->pool, writer->tables->login, SQL_WRITE, err);
    bool ok = conn ? sql_writer_check_scripts(writer, conn, writer->tables, err)
                   : writer->pool.driver->one_writer && err->kind == ERR_CONFIG && sql_writer_may_create(writer);
    sql_pool_give(&writer->pool, conn);
    return ok;
}

static bool names_a_table_twice(const struct sql_writer *writer)
{
    for (size_t i = 0; i < writer->table_count && !writer->named; i++)
        for (size_t k = 0; k < i; k++)
            if (writer->tables[k].login == writer->tables[i].login &&
                strcmp(writer->tables[k].name, writer->tables[i].name) == 0)
                return true;
    return false;
}

static bool match_tables(struct sql_writer *writer, const struct source *source, struct err *err)
{
    const struct sql_writer_config *config = writer->config;
    if (sql_writer_names_after_source(writer) && !sql_writer_name_tables(writer, source, err))
        return false;
    if (writer->table_count > 1 && writer->table_count != source->table_count)
        return host_refuse(writer->pool.host, "connection", err,
                           "%zu tables are named for the reader's %zu; name one, or one for each", writer->table_count,
                           source->table_count);
    writer->separate = writer->table_count == source->table_count && !names_a_table_twice(writer);
    writer->resumed = source->resumed;
    for (size_t i = source->table_count; i-- > 0;)
        if (source->tables[i].schema->count > 0)
            writer->tables[writer->table_count > 1 ? i : 0].source = source->tables[i].schema;
    for (size_t i = 0; i < writer->table_count && !sql_writer_takes_all_columns(writer); i++) {
        const struct schema *schema = writer->tables[i].source;
        if (schema && config->columns.count != schema->count)
            return host_refuse(writer->pool.host, "column", err,
                               "the reader gives %zu columns, but the writer takes %zu", schema->count,
                               config->columns.count);
    }
    return true;
}

static bool plan_routes(struct sql_writer *writer, const struct source *source, struct target *target, struct err *err)
{
    struct table *tables = ARENA_NEW(&writer->pool.arena, struct table, source->table_count);
    struct target_facts *facts = ARENA_NEW(&writer->pool.arena, struct target_facts, source->table_count);
    writer->routes = ARENA_NEW(&writer->pool.arena, struct route, source->table_count);
    if (!tables || !facts || !writer->routes)
        return err_no_memory(err);
    writer->route_count = source->table_count;
    target->keyed = true;
    for (size_t i = 0; i < source->table_count; i++) {
        struct route *route = &writer->routes[i];
        struct target_table *table = route->table = &writer->tables[writer->table_count > 1 ? i : 0];
        tables[i].name = sql_writer_show_table(writer, table);
        if (host_table_is_given_up(writer->pool.host, i))
            continue;
        if (i > 0 && table == route[-1].table && source->tables[i].schema == source->tables[i - 1].schema) {
            *route = route[-1];
        } else if (table->described && !sql_writer_plan_route(writer, route, &source->tables[i], err)) {
            if (!sql_writer_give_up(writer, table, err))
                return false;
            continue;
        }
        route->source_name = source->tables[i].name;
        clashes_plan_route(writer, route, source->tables[i].schema, !writer->separate && source->table_count > 1);
        tables[i].schema = table->described && source->tables[i].schema->count > 0 ? &route->target.schema : NULL;
        facts[i] = (struct target_facts){table->described ? sql_target_is_keyed(writer->pool.driver, &table->target)
                                                          : table->will_be_keyed,
                                         table->fresh, table->needs_cursor};
        target->keyed &= facts[i].keyed;
    }
    target->tables = tables;
    target->facts = facts;
    return true;
}

bool sql_writer_describe(void *job, const struct source *source, struct target *target, struct err *err)
{
    struct sql_writer *writer = job;
    const struct sql_writer_config *config = writer->config;
    if (writer->pool.host->changes)
        return describe_for_changes(writer, target, err);
    if (!match_tables(writer, source, err) || !sql_writer_check_emptying(writer, err) ||
        !locks_take_early(writer, source, err))
        return false;
    const char *without_rollback = NULL;
    bool defines = false;
    for (size_t i = 0; i < writer->table_count; i++) {
        struct target_table *table = &writer->tables[i];
        if (!table->described && !sql_writer_has_dropped(writer, table) && !describe_table(writer, table, err))
            return false;
        if (table->described && !table->table.transactional)
            without_rollback = table->name;
        defines |= table->need != NEEDS_NOTHING;
    }
    if (!writer->prepared && !writer->pool.host->verifying && !sql_writer_refuse_own_source(writer, source, err))
        return false;
    int64_t connections = config->access.max_connections;
    *target = (struct target){
        .fit = config->fit,
        .refuses_rejects = config->swap,
        .records_progress = true,
        .destructive = sql_writer_has_pre_sql(writer) || config->swap || defines,
        .transactions = true,
        /* Rows that cannot be rolled back go one at a time anyway, and so a failed job counts each that it stored. */
        .commit_rows = without_rollback ? 1 : (uint64_t)config->batch_rows,
        .commit_bytes = without_rollback ? 1 : (uint64_t)config->batch_bytes,
        .without_rollback = without_rollback,
        .one_transaction = writer->pool.driver->one_writer,
        .max_tasks = (int)(connections - (connections > 1 && writer->locks.holders)),
        .separate = writer->separate,
        .holds_lock = writer->locks.name_count > 0,
        .batch_bytes = MIN_OF(writer->pool.driver->batch_bytes, (size_t)config->batch_bytes),
    };
    if (!plan_routes(writer, source, target, err))
        return false;
    target->rerunnable =
        (target->keyed || config->swap || writer->pool.host->incremental) && sql_script_keeps_rows(config->pre_sql);
    return true;
}
