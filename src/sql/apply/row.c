#include "sql/apply/row.h"

#include <stdlib.h>

#include "data/change_key.h"
#include "sql/text.h"

enum { MAX_STATEMENTS = 128 };
enum verb { VERB_UPDATE, VERB_REKEY, VERB_INSERT, VERB_INSERT_MISSING, VERB_DELETE, VERB_TRUNCATE };

/* Where a parameter's value is: a column, or a part of the old key. */
struct parameter {
    size_t index;
    bool old;
};

struct sql_statement {
    const struct sql_change_table *table;
    struct bytes shape; /* The verb, and which columns are present. */
    struct sql_feeder feeder;
    struct parameter *parameters;
    struct sql_statement *next;
};

struct drafting {
    struct sql_statement *statement;
    const struct sql_driver *driver;
    const struct sql_change_table *table;
    const struct schema *schema;
    const char *present;
    bool failed;
};

void sql_add_assignments(const struct sql_change_table *table, const struct sql_driver *driver, const char *prefix,
                         struct buf *settings, struct buf *names, struct buf *values)
{
    for (const struct assignment *item = table->assignments; item < table->assignments + table->assignment_count;
         item++) {
        struct buf *named = settings ? settings : names;
        buf_printf(named, "%s%s", named->size > 0 ? ", " : "", prefix);
        sql_add_name(named, driver, item->column);
        if (settings)
            buf_printf(settings, " = %s\n", item->sql);
        else
            buf_printf(values, "%s%s\n", values->size > 0 ? ", " : "", item->sql);
    }
}

static void add_parameter(struct drafting *draft, struct buf *sql, size_t field, struct parameter parameter)
{
    struct sql_statement *statement = draft->statement;
    struct schema *schema = &statement->feeder.target.schema;
    statement->parameters[schema->count] = parameter;
    schema->fields[schema->count++] = draft->schema->fields[field];
    if (draft->driver->changes->numbers_parameters)
        buf_printf(sql, "$%zu", schema->count);
    else
        buf_add_char(sql, '?');
}

static void add_pair(struct drafting *draft, struct buf *sql, size_t field, const char *relation,
                     struct parameter parameter)
{
    sql_add_name(sql, draft->driver, draft->schema->fields[field].name);
    buf_printf(sql, " %s ", relation);
    add_parameter(draft, sql, field, parameter);
}

/* MySQL would take the parameter for a JSON string, and find no row. */
static void add_json_pair(struct drafting *draft, struct buf *sql, size_t field, struct parameter parameter)
{
    const struct sql_change_dialect *dialect = draft->driver->changes;
    buf_add_text(sql, dialect->before_json);
    sql_add_name(sql, draft->driver, draft->schema->fields[field].name);
    buf_printf(sql, "%s %s %s", dialect->after_json, dialect->same, dialect->before_json);
    add_parameter(draft, sql, field, parameter);
    buf_add_text(sql, dialect->after_json);
}

/* Among rows that a collation finds equal, such as 'a' and 'A', the very same one comes first. */
static void add_preference(struct drafting *draft, struct buf *sql, bool old)
{
    const struct sql_change_dialect *dialect = draft->driver->changes;
    for (size_t k = 0, count = 0; dialect->before_bytes && k < draft->schema->key_count; k++) {
        size_t field = draft->schema->key[k];
        if (draft->schema->fields[field].type != TYPE_TEXT)
            continue;
        buf_printf(sql, "%s%s", count++ > 0 ? ", " : " ORDER BY ", dialect->before_bytes);
        sql_add_name(sql, draft->driver, draft->schema->fields[field].name);
        buf_printf(sql, "%s %s %s", dialect->after_bytes, dialect->same, dialect->before_bytes);
        add_parameter(draft, sql, field, (struct parameter){old ? k : field, old});
        buf_printf(sql, "%s DESC", dialect->after_bytes);
    }
}

/* Appends WHERE, and the condition that finds the row by its key. */
static void add_key_condition(struct drafting *draft, struct buf *sql, bool old)
{
    const struct sql_change_dialect *dialect = draft->driver->changes;
    bool keyless = draft->table->base.keyless;
    for (size_t k = 0; k < draft->schema->key_count; k++) {
        size_t field = draft->schema->key[k];
        buf_add_text(sql, k > 0 ? " AND " : " WHERE ");
        struct parameter parameter = {old ? k : field, old};
        if (keyless && dialect->before_json && draft->schema->fields[field].type == TYPE_JSON)
            add_json_pair(draft, sql, field, parameter);
        else
            add_pair(draft, sql, field, keyless ? dialect->same : "=", parameter);
    }
}

static void add_join_condition(const struct drafting *draft, struct buf *sql, const struct sql_referrer *key,
                               const char **child_columns)
{
    for (size_t i = 0; i < key->column_count; i++) {
        buf_add_text(sql, i > 0 ? " AND own." : "(own.");
        sql_add_name(sql, draft->driver, key->parent_columns[i]);
        buf_add_text(sql, " = child.");
        sql_add_name(sql, draft->driver, child_columns[i]);
    }
    buf_add_char(sql, ')');
}

/* Appends the condition that no other row refers to this one. MySQL lets a statement read the table that it changes
 * only through a derived table with a LIMIT. */
static void add_unreferred(struct drafting *draft, struct buf *sql, const struct sql_referrer *key)
{
    buf_add_text(sql, " AND NOT EXISTS (SELECT 1 FROM (SELECT 1 AS one FROM (SELECT ");
    for (size_t i = 0; i < key->column_count; i++) {
        buf_add_text(sql, i > 0 ? ", " : "");
        sql_add_name(sql, draft->driver, key->parent_columns[i]);
    }
    buf_printf(sql, " FROM %s", draft->table->sql_name);
    add_key_condition(draft, sql, false);
    buf_printf(sql, ") own JOIN %s child ON ", key->child);
    add_join_condition(draft, sql, key, key->columns);
    if (key->is_own) {
        buf_add_text(sql, " AND ");
        add_join_condition(draft, sql, key, key->parent_columns);
        buf_add_text(sql, " IS NOT TRUE");
    }
    buf_add_text(sql, " LIMIT 1) referring)");
}

static void add_match(struct drafting *draft, struct buf *sql, bool old)
{
    const struct sql_change_dialect *dialect = draft->driver->changes;
    bool keyless = draft->table->base.keyless;
    if (keyless && dialect->row_id)
        buf_printf(sql, " WHERE (%s) = (SELECT %s FROM %s", dialect->row_id, dialect->row_id, draft->table->sql_name);
    add_key_condition(draft, sql, old);
    for (size_t i = 0; i < draft->table->referrers.count; i++)
        add_unreferred(draft, sql, &draft->table->referrers.items[i]);
    if (!keyless)
        return;
    add_preference(draft, sql, old);
    buf_add_text(sql, dialect->row_id ? " LIMIT 1)" : " LIMIT 1");
}

/* An update that sets nothing must still look for its row, so it sets a column to itself. */
static void add_no_op_setting(const struct drafting *draft, struct buf *settings)
{
    size_t field = draft->schema->key[0];
    for (size_t i = 0; i < draft->schema->count; i++)
        if (!(draft->schema->fields[i].flags & FIELD_COMPUTED) && !draft->table->table.columns[i].automatic)
            field = i;
    sql_add_name(settings, draft->driver, draft->schema->fields[field].name);
    buf_add_text(settings, " = ");
    sql_add_name(settings, draft->driver, draft->schema->fields[field].name);
}

static void draft_update(struct drafting *draft, struct buf *sql, bool rekeys)
{
    AUTO_BUF settings = {0};
    for (size_t i = 0; i < draft->schema->count; i++) {
        if (!draft->present[i] || (!rekeys && schema_is_key(draft->schema, i)))
            continue;
        buf_add_text(&settings, settings.size > 0 ? ", " : "");
        add_pair(draft, &settings, i, "=", (struct parameter){i, false});
    }
    sql_add_assignments(draft->table, draft->driver, "", &settings, NULL, NULL);
    if (settings.size == 0)
        add_no_op_setting(draft, &settings);
    buf_printf(sql, "UPDATE %s SET %s", draft->table->sql_name, buf_text(&settings));
    draft->failed |= settings.failed;
    add_match(draft, sql, rekeys);
}

static void draft_insert(struct drafting *draft, struct buf *sql, bool if_missing)
{
    const struct sql_change_dialect *dialect = draft->driver->changes;
    AUTO_BUF names = {0};
    AUTO_BUF values = {0};
    for (size_t i = 0; i < draft->schema->count; i++) {
        if (!draft->present[i])
            continue;
        buf_add_text(&values, names.size > 0 ? ", " : "");
        buf_add_text(&names, names.size > 0 ? ", " : "");
        sql_add_name(&names, draft->driver, draft->schema->fields[i].name);
        add_parameter(draft, &values, i, (struct parameter){i, false});
    }
    sql_add_assignments(draft->table, draft->driver, "", NULL, &names, &values);
    buf_printf(sql, "INSERT INTO %s (%s)%s ", draft->table->sql_name, buf_text(&names), dialect->insert_option);
    draft->failed |= names.failed || values.failed;
    if (!if_missing) {
        buf_printf(sql, "VALUES (%s)", buf_text(&values));
        return;
    }
    buf_printf(sql, "SELECT %s%s WHERE NOT EXISTS (SELECT 1 FROM %s", buf_text(&values), dialect->no_table,
               draft->table->sql_name);
    add_match(draft, sql, false);
    buf_add_char(sql, ')');
}

static void draft_delete(struct drafting *draft, struct buf *sql, bool by_key)
{
    buf_printf(sql, "DELETE FROM %s", draft->table->sql_name);
    if (by_key)
        add_match(draft, sql, false);
    for (size_t i = 0, count = 0; !by_key && i < draft->schema->count; i++) {
        if (!draft->present[i])
            continue;
        buf_add_text(sql, count++ > 0 ? " AND " : " WHERE ");
        add_pair(draft, sql, i, "=", (struct parameter){i, false});
    }
}

static bool prepare(struct statement_cache *cache, struct sql_statement *statement, struct err *err)
{
    struct sql_feeder *feeder = &statement->feeder;
    const struct sql_change_table *table = statement->table;
    const struct schema *schema = &table->base.schema;
    statement->shape = (struct bytes){buf_keep(&cache->shape, &feeder->arena, err), cache->shape.size};
    size_t max_parameters = schema->count + (2 + table->referrers.count) * schema->key_count;
    statement->parameters = ARENA_NEW(&feeder->arena, struct parameter, max_parameters);
    feeder->target = (struct sql_target){.name = table->sql_name,
                                         .table = &table->table,
                                         .schema.fields = ARENA_NEW(&feeder->arena, struct field, max_parameters)};
    if (!statement->shape.data || !statement->parameters || !feeder->target.schema.fields)
        return err_no_memory(err);
    struct drafting draft = {statement, cache->session->conn->driver, table, schema, statement->shape.data + 1, false};
    enum verb verb = (enum verb)statement->shape.data[0];
    AUTO_BUF sql = {0};
    if (verb == VERB_UPDATE || verb == VERB_REKEY)
        draft_update(&draft, &sql, verb == VERB_REKEY);
    else if (verb == VERB_INSERT || verb == VERB_INSERT_MISSING)
        draft_insert(&draft, &sql, verb == VERB_INSERT_MISSING);
    else
        draft_delete(&draft, &sql, verb == VERB_DELETE);
    sql.failed |= draft.failed;
    feeder->target.statement = buf_keep(&sql, &feeder->arena, err);
    if (!feeder->target.statement || !sql_feeder_open(feeder, cache->session->conn, err))
        return false;
    return batch_reset(&feeder->batch, &feeder->target.schema, 1, 0, err);
}

static void drop(struct statement_cache *cache, struct sql_statement **link)
{
    struct sql_statement *statement = *link;
    *link = statement->next;
    sql_feeder_close(&statement->feeder, cache->session->conn);
    free(statement);
    cache->count--;
}

void statement_cache_close(struct statement_cache *cache)
{
    while (cache->first)
        drop(cache, &cache->first);
    buf_free(&cache->shape);
}

/* Finds or prepares the statement for `cache->shape`, and moves it to the front. A full cache drops its last. */
static struct sql_statement *find_statement(struct statement_cache *cache, const struct sql_change_table *table,
                                            struct err *err)
{
    struct sql_statement **link = &cache->first;
    while (*link && ((*link)->table != table || !bytes_equal((*link)->shape, buf_bytes(&cache->shape)))) {
        if (!(*link)->next && cache->count == MAX_STATEMENTS)
            drop(cache, link);
        else
            link = &(*link)->next;
    }
    bool known = *link != NULL;
    struct sql_statement *statement = known ? *link : calloc(1, sizeof *statement);
    if (!statement) {
        (void)err_no_memory(err);
        return NULL;
    }
    if (known)
        *link = statement->next;
    cache->count += !known;
    statement->table = table;
    statement->next = cache->first;
    cache->first = statement;
    if (known || prepare(cache, statement, err))
        return statement;
    drop(cache, &cache->first);
    return NULL;
}

static bool run(struct statement_cache *cache, const struct batch *batch, size_t row, enum verb verb, bool *found,
                struct err *err)
{
    cache->shape.size = 0;
    buf_add_char(&cache->shape, (char)verb);
    for (size_t i = 0; i < batch->schema->count; i++)
        buf_add_char(&cache->shape, (char)(verb != VERB_DELETE && batch->changes.present[i][row]));
    struct sql_statement *statement =
        buf_ok(&cache->shape, err) ? find_statement(cache, sql_table_of(batch), err) : NULL;
    if (!statement)
        return false;
    struct sql_feeder *feeder = &statement->feeder;
    if (feeder->target.sent_count == 0)
        return cache->session->conn->driver->execute(cache->session->conn, feeder->target.statement, NULL, err);
    for (size_t i = 0; i < feeder->target.sent_count; i++) {
        struct parameter from = statement->parameters[i];
        column_set(&feeder->batch.columns[i], 0,
                   column_get(from.old ? &batch->changes.old_key[from.index] : &batch->columns[from.index], row));
    }
    size_t missed = 0;
    feeder->batch.rows = 1;
    if (!cache->session->conn->driver->load(feeder->loader, &feeder->batch, 0, 1, &missed, err))
        return false;
    *found = missed == 0;
    if (feeder->batch.marked == 0)
        return true;
    err_record(err, ERR_DIRTY_ROW, "%s", feeder->batch.rejections[0].reason);
    drop(cache, &cache->first);
    return false;
}

static bool refuse_delete(const struct sql_referrers *referrers, struct err *err)
{
    AUTO_BUF children = {0};
    for (size_t i = 0; i < referrers->count; i++)
        buf_printf(&children, "%s%s", i > 0 ? " or " : "", referrers->items[i].child);
    return err_set(err, ERR_DIRTY_ROW,
                   "it is not deleted while rows of %s refer to it; delete those, or copy the linked tables with "
                   "--mode replace",
                   buf_text(&children));
}

bool sql_apply_row(struct statement_cache *cache, const struct batch *batch, size_t row, struct misses *misses,
                   struct err *err)
{
    enum row_operation operation = (enum row_operation)batch->changes.operations[row];
    bool found = true, keyless = sql_table_of(batch)->base.keyless;
    if (operation == ROW_TRUNCATE)
        return run(cache, batch, row, VERB_TRUNCATE, &found, err);
    if (operation == ROW_DELETE) {
        bool ok = run(cache, batch, row, VERB_DELETE, &found, err);
        if (ok && !found && sql_table_of(batch)->referrers.count > 0)
            return refuse_delete(&sql_table_of(batch)->referrers, err);
        /* If a key finds nothing, the row is gone. Without a key it may still be there with one value different, so
         * that is a miss. */
        misses_add(misses, row, keyless && !found);
        return ok;
    }
    if (operation == ROW_INSERT && keyless)
        return run(cache, batch, row, VERB_INSERT, &found, err);
    if (operation == ROW_INSERT && !sql_sets_something(batch, row))
        return run(cache, batch, row, VERB_INSERT_MISSING, &found, err);
    bool ok = run(cache, batch, row, operation == ROW_REKEY ? VERB_REKEY : VERB_UPDATE, &found, err);
    if (ok && !found && operation == ROW_INSERT)
        return run(cache, batch, row, VERB_INSERT, &found, err);
    misses_add(misses, row, !found);
    return ok;
}

bool sql_apply_rekey_over(struct statement_cache *cache, const struct batch *batch, size_t row, bool *applied,
                          struct err *err)
{
    struct sql_conn *conn = cache->session->conn;
    if (!sql_execute(conn, "SAVEPOINT rowferry_rekey", NULL, err))
        return false;
    bool ok = run(cache, batch, row, VERB_DELETE, applied, err);
    if (ok && *applied)
        ok = run(cache, batch, row, VERB_REKEY, applied, err);
    *applied &= ok;
    if (!ok && err->kind != ERR_DIRTY_ROW)
        return false;
    if (!*applied && !sql_execute(conn, "ROLLBACK TO rowferry_rekey", NULL, err))
        return false;
    return sql_execute(conn, "RELEASE SAVEPOINT rowferry_rekey", NULL, err);
}
