#include "sql/apply/set.h"

#include <stdlib.h>

#include "base/log.h"
#include "data/change_key.h"
#include "sql/text.h"

/* The stage's own columns come after the table's. */
enum { STAGE_ENTRY, STAGE_GROUP, STAGE_PRESENT, STAGE_EXTRA };
#define ENTRY "s.rowferry_entry"

struct sql_stage {
    const struct sql_change_table *table;
    struct sql_feeder feeder; /* Its loader is NULL if the stage could not be made. */
    struct sql_table as_table;
    const char *match;
    bool holds_rows;
    struct sql_stage *next;
};

struct group {
    const struct set_entry *model;
    size_t count;
    bool *in_any, *in_all; /* By field: some or all entries set it. Only updates may differ in that. */
    bool has_early_updates;
};

struct applying {
    struct stage_cache *cache;
    struct change_session *session;
    const struct sql_driver *driver;
    const struct sql_set_syntax *syntax;
    const struct sql_change_table *table;
    const struct schema *schema;
    struct sql_stage *stage;
    const struct change_set *set;
    struct group *groups;
    size_t group_count;
    struct misses *misses;
    struct err *err;
};

/* Runs the statement and empties `sql`. Unlike sql_run, it may fail with ERR_DIRTY_ROW. */
static bool run(const struct applying *applying, struct buf *sql, struct sql_rows *rows)
{
    struct sql_conn *conn = applying->session->conn;
    const char *text = buf_text(sql);
    log_debug("writer: %s", text);
    *rows = (struct sql_rows){.arena = &applying->session->scratch};
    bool ok = buf_ok(sql, applying->err) && conn->driver->execute(conn, text, rows, applying->err);
    sql->size = 0;
    return ok;
}

static void add_column(const struct applying *applying, struct buf *out, const char *prefix, size_t field)
{
    buf_add_text(out, prefix);
    sql_add_name(out, applying->driver, applying->schema->fields[field].name);
}

static bool draft_stage(const struct applying *applying, struct sql_stage *stage, size_t number, struct buf *sql)
{
    const struct schema *schema = applying->schema;
    struct arena *arena = &stage->feeder.arena;
    struct field *fields = ARENA_NEW(arena, struct field, schema->count + STAGE_EXTRA);
    const char *name = arena_printf(arena, "%srowferry_changes_%zu", applying->syntax->stage_prefix, number);
    AUTO_BUF columns = {0};
    AUTO_BUF key = {0};
    AUTO_BUF match = {0};
    if (!fields || !name)
        return err_no_memory(applying->err);
    for (size_t i = 0; i < schema->count; i++) {
        fields[i] = schema->fields[i];
        fields[i].name = arena_printf(arena, "rowferry_%zu", i);
        columns.failed |= !fields[i].name;
        add_column(applying, &columns, "t.", i);
        buf_printf(&columns, " AS rowferry_%zu, ", i);
    }
    for (size_t k = 0; k < schema->key_count; k++) {
        buf_printf(&key, "%srowferry_%zu", k > 0 ? ", " : "", schema->key[k]);
        add_column(applying, &match, k > 0 ? " AND t." : "t.", schema->key[k]);
        buf_printf(&match, " = s.rowferry_%zu", schema->key[k]);
    }
    fields[schema->count + STAGE_ENTRY] = fields[schema->count + STAGE_GROUP] = applying->syntax->integer;
    fields[schema->count + STAGE_PRESENT] = applying->syntax->text;
    fields[schema->count + STAGE_ENTRY].name = "rowferry_entry";
    fields[schema->count + STAGE_GROUP].name = "rowferry_group";
    fields[schema->count + STAGE_PRESENT].name = "rowferry_present";
    buf_printf(&columns, "1000000 AS rowferry_entry, 1000000 AS rowferry_group, REPEAT('0', %zu) AS rowferry_present",
               schema->count);
    stage->feeder.target = (struct sql_target){.name = name,
                                               .table = &stage->as_table,
                                               .schema = {.fields = fields, .count = schema->count + STAGE_EXTRA},
                                               .fast = true};
    stage->as_table.transactional = true;
    stage->as_table.bulk_loadable =
        applying->syntax->add_create(applying->session->conn, sql, name, applying->table->sql_name, buf_text(&columns),
                                     applying->table->exact_key ? NULL : buf_text(&key));
    sql->failed |= columns.failed || key.failed;
    stage->match = buf_keep(&match, arena, applying->err);
    return stage->match != NULL;
}

/* A stage that cannot be made, for want of a privilege or because its key is too long, only costs speed. */
static bool open_stage(struct applying *applying)
{
    struct change_session *session = applying->session;
    size_t number = 0;
    for (applying->stage = applying->cache->first; applying->stage; applying->stage = applying->stage->next, number++)
        if (applying->stage->table == applying->table)
            return true;
    struct sql_stage *stage = applying->stage = calloc(1, sizeof *stage);
    if (!stage)
        return err_no_memory(applying->err);
    *stage = (struct sql_stage){.table = applying->table, .next = applying->cache->first};
    applying->cache->first = stage;
    AUTO_BUF sql = {0};
    if (!draft_stage(applying, stage, number, &sql) || !change_session_set_savepoint(session, applying->err))
        return false;
    session->savepoint = applying->driver->next_savepoint;
    session->conn->used_temporary = true;
    if (sql_run(session->conn, &sql, NULL, applying->err))
        return sql_feeder_open(&stage->feeder, session->conn, applying->err);
    if (session->conn->broken || applying->err->kind == ERR_TRANSIENT || applying->err->kind == ERR_CANCELLED)
        return false;
    log_warn("%s gets its changes one by one, since no temporary table could be made: %s", applying->table->base.name,
             applying->err->text);
    return sql_execute(session->conn, SQL_UNDO, NULL, applying->err);
}

void stage_cache_close(struct stage_cache *cache)
{
    while (cache->first) {
        struct sql_stage *stage = cache->first;
        cache->first = stage->next;
        sql_feeder_close(&stage->feeder, cache->session->conn);
        free(stage);
    }
}

/* Whether one UPDATE can set this column in some rows and keep it in others, by a CASE. Times cannot: they may pass
 * through a zone, or be set by the server if they are left out. */
static bool may_vary(const struct field *field)
{
    return field->type != TYPE_INSTANT && field->type != TYPE_TIMESTAMP && field->type != TYPE_BITS &&
           field->type != TYPE_NAMED;
}

static bool belongs_with(const struct schema *schema, const struct set_entry *entry, const struct set_entry *model)
{
    if (entry->operation != model->operation || entry->delete_first != model->delete_first)
        return false;
    for (size_t i = 0; entry->operation != ROW_DELETE && i < schema->count; i++)
        if ((entry->sources[i] == NO_ROW) != (model->sources[i] == NO_ROW) &&
            (entry->operation == ROW_INSERT || !may_vary(&schema->fields[i])))
            return false;
    return true;
}

static struct group *group_for(struct applying *applying, const struct set_entry *entry)
{
    struct arena *scratch = &applying->session->scratch;
    size_t width = applying->schema->count;
    for (size_t i = 0; i < applying->group_count; i++)
        if (belongs_with(applying->schema, entry, applying->groups[i].model))
            return &applying->groups[i];
    applying->groups = arena_grow(scratch, applying->groups, applying->group_count, sizeof *applying->groups);
    bool *flags = ARENA_NEW(scratch, bool, 2 * width);
    if (!applying->groups || !flags)
        return NULL;
    memset(flags + width, true, width);
    applying->groups[applying->group_count] = (struct group){.model = entry, .in_any = flags, .in_all = flags + width};
    return &applying->groups[applying->group_count++];
}

static bool stage_entry(struct applying *applying, const struct batch *batch, size_t index, struct batch *staged)
{
    const struct set_entry *entry = &applying->set->entries[index];
    size_t width = applying->schema->count, row = batch_add_row(staged, 0);
    struct group *group = group_for(applying, entry);
    char *present = arena_bytes(&staged->arena, width);
    if (!group || !present)
        return false;
    group->count++;
    group->has_early_updates |= entry->early_updates > 0;
    bool complete = true;
    for (size_t i = 0; i < width; i++) {
        bool has = entry->sources[i] != NO_ROW;
        column_set(&staged->columns[i], row,
                   has ? column_get(&batch->columns[i], entry->sources[i]) : (struct value){.type = TYPE_NULL});
        present[i] = has ? '1' : '0';
        complete &= has;
        group->in_any[i] |= has;
        group->in_all[i] &= has;
    }
    column_set(&staged->columns[width + STAGE_ENTRY], row, (struct value){TYPE_INT, {.natural = index}});
    column_set(&staged->columns[width + STAGE_GROUP], row,
               (struct value){TYPE_INT, {.integer = group - applying->groups}});
    column_set(&staged->columns[width + STAGE_PRESENT], row,
               (struct value){TYPE_TEXT, {.bytes = {present, complete ? 0 : width}}});
    return true;
}

static bool load_stage(struct applying *applying, const struct batch *batch)
{
    struct change_session *session = applying->session;
    struct sql_feeder *feeder = &applying->stage->feeder;
    struct batch *staged = &feeder->batch;
    if (!batch_reset(staged, &feeder->target.schema, applying->set->count, SIZE_MAX, applying->err))
        return false;
    for (size_t i = 0; i < applying->set->count; i++)
        if (applying->set->entries[i].operation != ROW_REKEY && !stage_entry(applying, batch, i, staged))
            return err_no_memory(applying->err);
    if (applying->syntax->begin && !applying->cache->plans_fixed) {
        applying->cache->plans_fixed = true;
        session->savepoint = session->savepoint ? session->savepoint : applying->driver->next_savepoint;
        if (!sql_execute(session->conn, applying->syntax->begin, NULL, applying->err))
            return false;
    }
    if (applying->stage->holds_rows) {
        session->savepoint = session->savepoint ? session->savepoint : applying->driver->next_savepoint;
        if (!sql_runf(session->conn, NULL, applying->err, "DELETE FROM %s", feeder->target.name))
            return false;
    }
    applying->stage->holds_rows = session->conn->used_temporary = true;
    /* A loader that falls back to another method undoes everything since the savepoint, so the savepoint is set just
     * before it runs. */
    size_t skipped = 0;
    bool ok = change_session_set_savepoint(session, applying->err);
    if (ok && staged->rows > 0)
        ok = applying->driver->load(feeder->loader, staged, 0, staged->rows, &skipped, applying->err);
    batch_free(staged);
    return ok;
}

/* Appends FROM and WHERE for the group's staged rows. Missing rows are found by a LEFT JOIN, since for NOT EXISTS
 * MariaDB may read the whole target. */
static void add_members(const struct applying *applying, struct buf *sql, const struct group *group, bool missing_only)
{
    buf_printf(sql, " FROM %s s", applying->stage->feeder.target.name);
    if (missing_only)
        buf_printf(sql, " LEFT JOIN %s t ON %s", applying->table->sql_name, applying->stage->match);
    buf_printf(sql, " WHERE s.rowferry_group = %td", group - applying->groups);
    if (missing_only) {
        add_column(applying, sql, " AND t.", applying->schema->key[0]);
        buf_printf(sql, " %s", applying->driver->is_null);
    }
}

static const char *match_of(const struct applying *applying, const struct group *group, struct buf *out)
{
    buf_printf(out, "%s AND s.rowferry_group = %td", applying->stage->match, group - applying->groups);
    return buf_text(out);
}

static bool count_misses(const struct applying *applying, const struct group *group)
{
    AUTO_BUF sql = {0};
    struct sql_rows rows;
    buf_add_text(&sql, "SELECT " ENTRY);
    add_members(applying, &sql, group, true);
    if (!run(applying, &sql, &rows))
        return false;
    for (size_t i = 0; i < rows.rows; i++) {
        const struct set_entry *entry =
            &applying->set->entries[(size_t)sql_cell_int(&rows, i, 0) % applying->set->count];
        misses_add(applying->misses, entry->first_row, entry->early_updates);
    }
    return true;
}

/* `*matched` is SIZE_MAX if there is nothing to set. */
static bool update(const struct applying *applying, const struct group *group, size_t *matched)
{
    const char *prefix = applying->syntax->set_prefix;
    AUTO_BUF settings = {0};
    AUTO_BUF match = {0};
    AUTO_BUF sql = {0};
    for (size_t i = 0; i < applying->schema->count; i++) {
        if (!group->in_any[i] || schema_is_key(applying->schema, i))
            continue;
        buf_add_text(&settings, settings.size > 0 ? ", " : "");
        add_column(applying, &settings, prefix, i);
        if (group->in_all[i]) {
            buf_printf(&settings, " = s.rowferry_%zu", i);
            continue;
        }
        buf_printf(&settings, " = CASE WHEN SUBSTR(s.rowferry_present, %zu, 1) = '0' THEN ", i + 1);
        add_column(applying, &settings, "t.", i);
        buf_printf(&settings, " ELSE s.rowferry_%zu END", i);
    }
    sql_add_assignments(applying->table, applying->driver, prefix, &settings, NULL, NULL);
    *matched = SIZE_MAX;
    if (settings.size == 0)
        return buf_ok(&settings, applying->err);
    struct sql_rows rows;
    applying->syntax->add_update(&sql, applying->stage->feeder.target.name, applying->table->sql_name,
                                 buf_text(&settings), match_of(applying, group, &match));
    sql.failed |= settings.failed || match.failed;
    if (!run(applying, &sql, &rows))
        return false;
    *matched = rows.affected;
    return true;
}

static bool insert(const struct applying *applying, const struct group *group, bool missing_only)
{
    AUTO_BUF names = {0};
    AUTO_BUF values = {0};
    AUTO_BUF sql = {0};
    struct sql_rows rows;
    for (size_t i = 0; i < applying->schema->count; i++) {
        if (!group->in_all[i])
            continue;
        buf_printf(&values, "%ss.rowferry_%zu", names.size > 0 ? ", " : "", i);
        add_column(applying, &names, names.size > 0 ? ", " : "", i);
    }
    sql_add_assignments(applying->table, applying->driver, "", NULL, &names, &values);
    buf_printf(&sql, "INSERT INTO %s (%s)%s SELECT %s", applying->table->sql_name, buf_text(&names),
               applying->driver->changes->insert_option, buf_text(&values));
    add_members(applying, &sql, group, missing_only);
    sql.failed |= names.failed || values.failed;
    return run(applying, &sql, &rows);
}

static bool apply_group(const struct applying *applying, const struct group *group)
{
    const struct set_entry *model = group->model;
    size_t matched = 0;
    if (model->operation == ROW_UPDATE) {
        if (!update(applying, group, &matched))
            return false;
        return matched == group->count || count_misses(applying, group);
    }
    if (group->has_early_updates && !count_misses(applying, group))
        return false;
    if (model->operation == ROW_DELETE || model->delete_first) {
        AUTO_BUF match = {0};
        AUTO_BUF sql = {0};
        struct sql_rows rows;
        applying->syntax->add_delete(&sql, applying->stage->feeder.target.name, applying->table->sql_name,
                                     match_of(applying, group, &match));
        sql.failed |= match.failed;
        if (!run(applying, &sql, &rows))
            return false;
    } else if (!update(applying, group, &matched)) {
        return false;
    }
    return model->operation == ROW_DELETE || matched == group->count || insert(applying, group, matched > 0);
}

/* In a table with a second unique key, order matters as soon as an existing row gives up a value that another could
 * take. */
static bool check_independence(const struct applying *applying, bool *independent)
{
    const struct sql_change_table *table = applying->table;
    AUTO_BUF differs = {0};
    AUTO_BUF sql = {0};
    *independent = true;
    if (table->grouping == GROUP_BY_KEY || applying->group_count == 0 ||
        applying->groups[0].model->operation == ROW_DELETE)
        return true;
    for (size_t i = 0; i < applying->schema->count; i++) {
        if (!table->other_unique[i])
            continue;
        buf_printf(&differs, " OR (SUBSTR(s.rowferry_present, %zu, 1) <> '0' AND NOT (", i + 1);
        add_column(applying, &differs, "t.", i);
        buf_printf(&differs, " %s s.rowferry_%zu))", applying->driver->changes->same, i);
    }
    if (differs.size == 0 && !table->hidden_unique)
        return buf_ok(&differs, applying->err);
    struct sql_rows rows;
    buf_printf(&sql, "SELECT 1 FROM %s s JOIN %s t ON %s WHERE 1 = %d%s LIMIT 1", applying->stage->feeder.target.name,
               table->sql_name, applying->stage->match, table->hidden_unique, buf_text(&differs));
    sql.failed |= differs.failed;
    bool ok = run(applying, &sql, &rows);
    *independent = rows.rows == 0;
    return ok;
}

bool sql_apply_set(struct stage_cache *cache, const struct batch *batch, const struct change_set *set,
                   struct misses *misses, bool *applied, struct err *err)
{
    const struct sql_driver *driver = cache->session->conn->driver;
    struct applying applying = {.cache = cache,
                                .session = cache->session,
                                .driver = driver,
                                .syntax = driver->changes->sets,
                                .table = sql_table_of(batch),
                                .schema = batch->schema,
                                .set = set,
                                .misses = misses,
                                .err = err};
    *applied = false;
    if (!open_stage(&applying))
        return sql_blame_no_row(err);
    if (!applying.stage->feeder.loader)
        return true;
    if (!load_stage(&applying, batch) || !check_independence(&applying, applied))
        return false;
    for (size_t i = 0; *applied && i < applying.group_count; i++)
        if (!apply_group(&applying, &applying.groups[i]))
            return false;
    for (size_t i = 0; *applied && i < set->rekey_count; i++)
        if (!sql_apply_row(cache->statements, batch, set->rekeys[i], misses, err))
            return false;
    misses_add(misses, set->misses.first_row, *applied ? set->misses.count : 0);
    return true;
}
