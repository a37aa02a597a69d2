#include "sql/apply/table.h"

#include "base/clock.h"
#include "base/log.h"
#include "codec/hash.h"
#include "data/change_key.h"
#include "sql/change_dialect.h"
#include "sql/ddl/alter.h"
#include "sql/text.h"

enum { PARENTS_KEPT_MS = 10000, PARENTS_SHARE = 20 };

struct finding {
    struct sql_change_tables *tables;
    struct sql_conn *conn;
    const struct table_request *request;
    struct sql_change_table *table;
    struct arena *arena;
    struct err *err;
    uint64_t listing_hash; /* Of the names of the target's tables; 0 if they were not asked for. */
};

/* Finds a table in the server's list. The exact spelling wins over another letter case. NULL if there is none. */
static const char *find_listed(const struct sql_rows *tables, const char *name)
{
    for (int exact = 1; exact >= 0; exact--)
        for (size_t i = 0; i < tables->rows; i++)
            if ((exact ? strcmp : strcasecmp)(sql_cell_text(tables, i, 0), name) == 0)
                return strcmp(sql_cell_text(tables, i, 0), "rowferry_state") != 0 ? sql_cell(tables, i, 0) : NULL;
    return NULL;
}

/* If the writer lists tables, a name from a message must be one of those. */
static const char *find_allowed(struct strings listed, const char *name)
{
    for (size_t i = 0; i < listed.count; i++) {
        AUTO_BUF bare = {0};
        sql_add_bare_name(&bare, listed.items[i]);
        if (bytes_is_any_case(buf_bytes(&bare), name))
            return listed.items[i];
    }
    return NULL;
}

/* Leaves `*sql_name` NULL if there is no such table. A name from a message never reaches the server. */
static bool resolve_name(struct finding *finding, const char **name, const char **sql_name)
{
    const struct table_request *request = finding->request;
    bool restricted = !request->named_by_job && finding->tables->listed.count > 0;
    const char *wanted = restricted ? find_allowed(finding->tables->listed, request->name) : request->name;
    bool is_sql = (restricted || request->named_by_job) && wanted && strpbrk(wanted, ".\"`[");
    AUTO_ARENA scratch = {0};
    struct sql_rows tables = {.arena = &scratch};
    if (wanted && !is_sql &&
        !sql_execute(finding->conn, finding->conn->driver->changes->list_tables, &tables, finding->err))
        return false;
    for (size_t i = 0; i < tables.rows; i++)
        finding->listing_hash += hash_bytes(bytes_of(sql_cell_text(&tables, i, 0)));
    const char *found = is_sql ? wanted : wanted ? find_listed(&tables, wanted) : NULL;
    if (!found && restricted && wanted)
        return err_set(finding->err, ERR_CONFIG, "the writer lists the table %s, which the target lacks", wanted);
    if (!found)
        return true;
    AUTO_BUF quoted = {0};
    sql_add_name(&quoted, finding->conn->driver, found);
    *name = arena_string(finding->arena, found);
    *sql_name = is_sql ? *name : buf_keep(&quoted, finding->arena, finding->err);
    return (*name && *sql_name) || err_no_memory(finding->err);
}

static bool read_columns(const struct finding *finding)
{
    struct sql_change_table *table = finding->table;
    table->table = (struct sql_table){0};
    if (!finding->conn->driver->describe_table(finding->conn, table->sql_name, &table->table, finding->err))
        return false;
    if (!table->table.transactional)
        return err_set(finding->err, ERR_CONFIG,
                       "it has no transactions, so changes cannot be applied to it exactly once");
    size_t count = table->table.column_count;
    struct field *fields = ARENA_NEW(finding->arena, struct field, count);
    if (!fields)
        return err_no_memory(finding->err);
    for (size_t i = 0; i < count; i++)
        fields[i] = table->table.columns[i].field;
    table->base.schema = (struct schema){.fields = fields, .count = count, .named = true};
    return true;
}

static bool add_columns(const struct finding *finding)
{
    const struct table_request *request = finding->request;
    for (size_t i = 0; i < request->field_count; i++) {
        const struct field *field = &request->fields[i];
        if (schema_find_field(&finding->table->base.schema, field->name) != NO_FIELD)
            continue;
        if (!sql_alter_add_field(finding->conn, finding->table->sql_name, field, finding->err))
            return false;
    }
    return read_columns(finding);
}

static struct strings columns_of(const struct sql_key *key)
{
    return (struct strings){key->columns, key->column_count};
}

/* Chooses the key that finds rows: the job's, or else the first unique key whose columns are all in the message, or
 * else the first unique key. */
static bool choose_key(const struct finding *finding)
{
    const struct table_request *request = finding->request;
    struct sql_change_table *table = finding->table;
    const struct schema brought = {.fields = (struct field *)request->fields, .count = request->field_count};
    const struct sql_key *first = NULL;
    if (request->key.count > 0)
        return change_key_set(&table->base.schema, request->key, finding->arena, finding->err);
    if (finding->tables->pool->host->repairing)
        return change_key_guess(&table->base, request, finding->arena, finding->err);
    for (const struct sql_key *key = table->table.keys.items;
         key && key < table->table.keys.items + table->table.keys.count; key++) {
        bool whole = key->unique;
        for (size_t i = 0; i < key->column_count; i++)
            whole &= schema_find_field(&brought, key->columns[i]) != NO_FIELD;
        if (whole)
            return change_key_set(&table->base.schema, columns_of(key), finding->arena, finding->err);
        first = !first && key->unique ? key : first;
    }
    /* A key that the target makes up itself is in no message, so the source's own serves. */
    size_t field = first ? schema_find_field(&table->base.schema, first->columns[0]) : NO_FIELD;
    if (field != NO_FIELD && !(table->table.columns[field].automatic && request->message_key.count > 0))
        return change_key_set(&table->base.schema, columns_of(first), finding->arena, finding->err);
    return change_key_guess(&table->base, request, finding->arena, finding->err);
}

/* SQL that reads the row, such as version + 1, or draws a number, gives another result when changes are merged. */
static bool depends_on_history(const char *sql, const struct schema *schema)
{
    for (const char *at = sql; *at;) {
        size_t size = 0;
        while (is_word(at[size]) || (unsigned char)at[size] >= 0x80)
            size++;
        struct bytes word = {at, size};
        for (size_t i = 0; size > 0 && i < schema->count; i++)
            if (bytes_is_any_case(word, schema->fields[i].name))
                return true;
        if (bytes_is_any_case(word, "select") || bytes_is_any_case(word, "default") ||
            starts_with_any_case(at, "next") || *at == '"' || *at == '`' || *at == '@')
            return true;
        const char *close = *at == '\'' ? strchr(at + 1, '\'') : NULL;
        at = close ? close + 1 : at + MAX_OF(size, 1);
    }
    return false;
}

static bool read_assignments(const struct finding *finding, bool *required)
{
    struct sql_change_table *table = finding->table;
    const struct schema *schema = &table->base.schema;
    table->assignment_count = finding->request->assignment_count;
    table->assignments = ARENA_NEW(finding->arena, struct assignment, table->assignment_count);
    if (!table->assignments)
        return err_no_memory(finding->err);
    for (size_t i = 0; i < table->assignment_count; i++) {
        const struct assignment *given = &finding->request->assignments[i];
        size_t field = schema_find_field(schema, given->column);
        if (field == NO_FIELD || (schema_is_key(schema, field) && finding->request->field_count > 0))
            return err_set(finding->err, ERR_CONFIG, "assign: %s %s", given->column,
                           field == NO_FIELD ? "is none of its columns"
                                             : "is in the key, which must come from the messages");
        table->assignments[i] = (struct assignment){schema->fields[field].name, given->sql};
        required[field] = false;
        if (depends_on_history(given->sql, schema))
            table->grouping = GROUP_NEVER;
        /* A query or a variable may read what the changes of other tables have written. */
        if (sql_mentions(given->sql, "select") || strchr(given->sql, '@'))
            table->base.order = ORDER_STRICT;
    }
    return true;
}

static bool is_exact(enum type type)
{
    return (type >= TYPE_BOOL && type <= TYPE_UINT) || (type >= TYPE_DATE && type <= TYPE_INSTANT) || type == TYPE_UUID;
}

/* Limits the table's grouping by all that makes the order of its changes matter: triggers, foreign and unique keys. */
static void limit_grouping(struct sql_change_table *table, const struct sql_rows *links, bool is_parent,
                           bool *other_unique)
{
    const struct schema *schema = &table->base.schema;
    int64_t unique_keys = 0;
    bool identifies = false, only_key = false;
    for (size_t k = 0; k < table->table.keys.count; k++) {
        const struct sql_key *key = &table->table.keys.items[k];
        bool within = key->unique;
        for (size_t i = 0; key->unique && i < key->column_count; i++) {
            size_t field = schema_find_field(schema, key->columns[i]);
            if (field == NO_FIELD || schema_is_key(schema, field))
                continue;
            within = false;
            other_unique[field] = true;
            table->hidden_unique |= (schema->fields[field].flags & FIELD_COMPUTED) != 0;
        }
        unique_keys += key->unique;
        identifies |= within;
        only_key |= within && key->column_count == schema->key_count;
    }
    table->hidden_unique |= sql_cell_int(links, 0, LINK_UNIQUE_INDEXES) > unique_keys;
    table->exact_key = true;
    for (size_t i = 0; i < schema->key_count; i++)
        table->exact_key &= is_exact(schema->fields[schema->key[i]].type);
    bool triggers = sql_cell_int(links, 0, LINK_TRIGGERS) > 0,
         linked = is_parent || sql_cell_int(links, 0, LINK_FOREIGN_KEYS) > 0;
    table->base.order = triggers ? ORDER_STRICT : linked ? ORDER_LINKED : ORDER_ALONE;
    if (triggers || !identifies || table->base.keyless || sql_cell_int(links, 0, LINK_OWN_KEYS) > 0)
        table->grouping = GROUP_NEVER;
    else if (linked || unique_keys > 1 || !only_key || table->hidden_unique)
        table->grouping = MIN_OF(table->grouping, GROUP_NEIGHBOURS);
}

/* A table is probed once, since this job's own open transaction may hold locks on it by the next request. */
static bool probe_triggers(const struct finding *finding)
{
    struct sql_change_table *table = finding->table;
    const struct sql_change_table *known = finding->tables->latest;
    while (known && !(known->probed && strcmp(known->sql_name, table->sql_name) == 0))
        known = known->earlier;
    table->probed = true;
    if (known) {
        table->has_hidden_trigger = known->has_hidden_trigger;
        return true;
    }
    if (!finding->conn->driver->changes->probe_triggers(finding->conn, table->sql_name, &table->table,
                                                        &table->has_hidden_trigger, finding->err))
        return false;
    if (table->has_hidden_trigger)
        log_info("%s gets its changes one by one, since it seems to have a trigger; if it has none, GRANT TRIGGER on "
                 "it for speed",
                 table->base.name);
    return true;
}

/* A trigger must see every change, in order, also if this user cannot see the trigger. */
static bool allow_for_hidden_triggers(const struct finding *finding)
{
    struct sql_change_table *table = finding->table;
    bool in_order = table->base.order == ORDER_STRICT && table->grouping == GROUP_NEVER;
    if (!finding->conn->driver->changes->probe_triggers || in_order)
        return true;
    if (finding->tables->may_probe && !probe_triggers(finding))
        return false;
    if (table->has_hidden_trigger || !table->probed) {
        table->base.order = ORDER_STRICT;
        table->grouping = GROUP_NEVER;
    }
    return true;
}

/* The list is kept for a while, unless a table comes or goes, so that a job's start asks for it only once. */
static bool find_among_parents(const struct finding *finding, bool *is_parent)
{
    struct sql_change_tables *tables = finding->tables;
    AUTO_BUF sql = {0};
    AUTO_BUF name = {0};
    finding->conn->driver->changes->add_parents_query(&sql, finding->table->sql_name);
    uint64_t key = hash_bytes(buf_bytes(&sql)) + finding->listing_hash;
    int64_t start = clock_nanos();
    if (key != tables->parents_key || start >= tables->parents_until) {
        tables->parents.arena = finding->arena;
        tables->parents_until = 0;
        if (!sql_run(finding->conn, &sql, &tables->parents, finding->err))
            return false;
        tables->parents_key = key;
        tables->parents_until =
            start + MAX_OF(PARENTS_KEPT_MS * NANOS_PER_MILLI, PARENTS_SHARE * (clock_nanos() - start));
    }
    sql_add_bare_name(&name, finding->table->sql_name);
    for (size_t i = 0; i < tables->parents.rows; i++)
        *is_parent |= bytes_is_any_case(buf_bytes(&name), sql_cell_text(&tables->parents, i, 0));
    return buf_ok(&name, finding->err);
}

static bool find_referrers(const struct finding *finding)
{
    struct sql_change_table *table = finding->table;
    if (!sql_referrers_find(&finding->tables->foreign_keys, finding->conn, table->sql_name, finding->arena,
                            &table->referrers, finding->err))
        return false;
    if (table->referrers.count > 0)
        table->grouping = GROUP_NEVER;
    return true;
}

static bool describe(const struct finding *finding)
{
    struct sql_change_table *table = finding->table;
    const struct sql_change_dialect *dialect = finding->conn->driver->changes;
    if (!read_columns(finding))
        return false;
    if (finding->request->add && !add_columns(finding))
        return false;
    if (!choose_key(finding))
        return false;
    size_t count = table->base.schema.count;
    bool *required = ARENA_NEW(finding->arena, bool, count), *other_unique = ARENA_NEW(finding->arena, bool, count);
    if (!required || !other_unique)
        return err_no_memory(finding->err);
    AUTO_ARENA scratch = {0};
    AUTO_BUF sql = {0};
    struct sql_rows links = {.arena = &scratch};
    dialect->add_links_query(&sql, table->sql_name);
    if (!sql_run(finding->conn, &sql, &links, finding->err))
        return false;
    bool is_parent = false;
    if (dialect->add_parents_query && !find_among_parents(finding, &is_parent))
        return false;
    for (size_t i = 0; i < count; i++)
        required[i] = table->table.columns[i].required && sql_cell_int(&links, 0, LINK_TRIGGERS) == 0;
    table->required = required;
    table->other_unique = other_unique;
    table->grouping = dialect->sets && finding->tables->pool->config->fast_path ? GROUP_BY_KEY : GROUP_NEVER;
    limit_grouping(table, &links, is_parent, other_unique);
    if (finding->tables->pool->host->repairing && !find_referrers(finding))
        return false;
    if (table->base.keyless && table->base.schema.key_count > 0 && !finding->tables->pool->host->repairing)
        log_warn("%s has no key, so each update and delete searches for an equal row; primaryKey can name one",
                 table->base.name);
    if (!read_assignments(finding, required))
        return false;
    return allow_for_hidden_triggers(finding);
}

static bool find(struct finding *finding)
{
    const char *name = NULL, *sql_name = NULL;
    if (!resolve_name(finding, &name, &sql_name))
        return false;
    if (!sql_name)
        return true;
    finding->table = ARENA_NEW(finding->arena, struct sql_change_table, 1);
    if (!finding->table)
        return err_no_memory(finding->err);
    *finding->table = (struct sql_change_table){.base.name = name,
                                                .sql_name = sql_name,
                                                .keys_never_collide = finding->request->keys_never_collide,
                                                .earlier = finding->tables->latest};
    return describe(finding) || err_wrap(finding->err, "table %s", name);
}

bool sql_change_table_find(struct sql_change_tables *tables, const struct table_request *request,
                           struct change_table **table, struct err *err)
{
    struct finding finding = {.tables = tables, .request = request, .arena = &tables->pool->arena, .err = err};
    finding.conn = sql_pool_take(tables->pool, tables->login, err);
    bool ok = finding.conn && find(&finding);
    sql_pool_give(tables->pool, finding.conn);
    *table = ok && finding.table ? &finding.table->base : NULL;
    if (*table)
        tables->latest = finding.table;
    return ok || sql_blame_no_row(err);
}

bool sql_sets_something(const struct batch *batch, size_t row)
{
    for (size_t i = 0; i < batch->schema->count; i++)
        if (batch->changes.present[i][row] && !schema_is_key(batch->schema, i))
            return true;
    return sql_table_of(batch)->assignment_count > 0;
}
