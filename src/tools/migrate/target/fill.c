#include "tools/migrate/target/fill.h"

#include "base/log.h"

static bool find_table(const struct survey *survey, const struct name_map *any_case, const struct source_table *source,
                       struct table_names *names, struct err *err)
{
    const struct sql_listed *listed = name_map_get(&survey->tables, names->quoted);
    if (!listed && !names->schema) {
        listed = name_map_get(any_case, names->bare);
        names->bare = listed ? listed->name : names->bare;
        names->quoted = names_quote(survey->names, names->bare);
    }
    return (listed && !listed->kind) ||
           err_set(err, ERR_CONFIG, "%s has no table %s; make it with --schema-only, or leave %s out with --exclude",
                   survey->target->login->url.shown, names->bare, source->shown);
}

/* Where a column has another name, the job pairs all columns by their places. */
static bool check_places(const struct survey *survey, const struct source_table *source,
                         const struct table_names *names, struct err *err)
{
    struct table_definition present;
    if (!survey->target->ddl->define(survey->target->conn, names->quoted, DEFINE_OUTLINE, &present, err))
        return false;
    bool same = present.column_count == source->definition.column_count;
    for (size_t i = 0; same && i < present.column_count; i++)
        same = strcasecmp(present.columns[i].field.name, names->columns[i]) == 0;
    return same || err_set(err, ERR_CONFIG, "the columns of %s are not those that --schema-only makes, in their order",
                           names->bare);
}

static bool check_empty(const struct survey *survey, const struct table_names *names, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    if (!sql_runf(survey->target->conn, &rows, err, "SELECT 1 FROM %s LIMIT 1", names->quoted))
        return false;
    return rows.rows == 0 ||
           err_set(err, ERR_CONFIG,
                   "the table %s has rows, and migrate replaces nothing; leave it out with --exclude, or use `rowferry "
                   "copy --mode replace`",
                   names->bare);
}

static bool read_state(const struct survey *survey, const char *request, struct name_map *filled,
                       enum fill_state *state, struct err *err)
{
    const struct journal *journal = &survey->journal;
    for (size_t i = 0; i < journal->count; i++) {
        const struct journal_entry *entry = &journal->entries[i];
        if (entry->kind == ENTRY_FILLED && !name_map_put(filled, entry->name, entry, survey->names->arena, err))
            return false;
        if (entry->kind == ENTRY_TABLE && name_map_get(&survey->tables, entry->name))
            return err_set(err, ERR_CONFIG,
                           "%s has an unfinished migration (%s); finish it with the same command first",
                           survey->target->login->url.shown, journal->entries[0].text);
    }
    bool loaded = journal_find(journal, ENTRY_LOADED) && strcmp(journal->entries[0].text, request) == 0;
    if (journal_find(journal, ENTRY_LOADED) && !loaded)
        *filled = (struct name_map){0};
    *state = filled->count == 0 ? FILL_NEW : loaded ? FILL_LOADED : FILL_AGAIN;
    return true;
}

bool fill_check(const struct catalog *catalog, const struct survey *survey, const char *request, enum fill_state *state,
                struct err *err)
{
    struct name_map any_case = {.any_case = true}, filled = {0};
    bool by_place = false;
    if (!read_state(survey, request, &filled, state, err))
        return false;
    for (size_t i = 0; i < survey->listing.count; i++) {
        const struct sql_listed *listed = &survey->listing.items[i];
        if (listed->nearby && !name_map_put(&any_case, listed->name, listed, survey->names->arena, err))
            return false;
    }
    for (size_t i = 0; i < catalog->table_count; i++)
        by_place |= survey->names->tables[i].renamed_columns;
    for (size_t i = 0; i < catalog->table_count; i++) {
        struct table_names *names = &survey->names->tables[i];
        if (!find_table(survey, &any_case, &catalog->tables[i], names, err))
            return false;
        if (by_place && !check_places(survey, &catalog->tables[i], names, err))
            return false;
        if (!name_map_get(&filled, names->quoted) && !check_empty(survey, names, err))
            return false;
    }
    return true;
}

bool fill_resume_triggers(struct survey *survey, struct err *err)
{
    struct sql_conn *conn = survey->target->conn;
    struct journal *journal = &survey->journal;
    struct sql_objects present = {0};
    struct name_map keys = {0};
    if (!journal_find(journal, ENTRY_PAUSED))
        return true;
    if (!survey->target->application->list_objects(conn, &present, err))
        return false;
    /* A trigger that can be stopped is running. */
    for (size_t i = 0; i < present.count; i++)
        if (present.items[i].pause &&
            !name_map_put(&keys, names_key(survey->names, present.items[i].kind, present.items[i].name),
                          &present.items[i], survey->names->arena, err))
            return false;
    for (size_t i = 1; i < journal->count; i++) {
        const struct journal_entry *entry = &journal->entries[i];
        if (entry->kind != ENTRY_PAUSED || name_map_get(&keys, entry->name))
            continue;
        if (entry[-1].kind == ENTRY_SETUP && !sql_execute(conn, entry[-1].text, NULL, err))
            return false;
        if (!sql_execute(conn, entry->text, NULL, err))
            return err_wrap(err, "starting the %s again, whose statement is in " SQL_MIGRATION_TABLE, entry->name);
    }
    return side_reset_session(conn, err);
}

static bool pause_trigger(struct survey *survey, const struct sql_object *trigger, struct err *err)
{
    const char *key = names_key(survey->names, trigger->kind, trigger->name);
    if (trigger->setup && !journal_add(&survey->journal, (struct journal_entry){ENTRY_SETUP, "", trigger->setup}, err))
        return false;
    if (!journal_add(&survey->journal, (struct journal_entry){ENTRY_PAUSED, key, trigger->resume}, err))
        return false;
    return sql_execute(survey->target->conn, trigger->pause, NULL, err) || err_wrap(err, "stopping the %s", key);
}

static bool pause_triggers(struct survey *survey, const struct name_map *tables, struct err *err)
{
    struct sql_objects present;
    if (!survey->target->application->list_objects(survey->target->conn, &present, err))
        return false;
    for (size_t i = 0; i < present.count; i++) {
        const struct sql_object *object = &present.items[i];
        const char *table = object->table ? names_quote(survey->names, object->table) : NULL;
        if (table && object->table_schema)
            table = names_printf(survey->names, "%s.%s", names_quote(survey->names, object->table_schema), table);
        if (!name_map_get(tables, table))
            continue;
        if (object->pause && object->resume && !pause_trigger(survey, object, err))
            return false;
        if (!object->pause && object->compound)
            log_warn("the %s %s fires during the load, since only its definer could make it again", object->kind,
                     object->name);
    }
    return true;
}

/* A second load finds its own rows by their key. A table without one was empty before the first. */
static bool empty_if_keyless(const struct survey *survey, const char *table, struct err *err)
{
    struct table_definition present;
    if (!survey->target->ddl->define(survey->target->conn, table, DEFINE_OUTLINE, &present, err))
        return false;
    return definition_key(&present) || sql_runf(survey->target->conn, NULL, err, "DELETE FROM %s", table);
}

bool fill_begin(const struct catalog *catalog, struct survey *survey, const char *request, enum fill_state state,
                struct err *err)
{
    struct arena *arena = survey->names->arena;
    struct journal_entry *entries = ARENA_NEW(arena, struct journal_entry, catalog->table_count);
    struct name_map tables = {.any_case = survey->tables.any_case};
    if (!entries)
        return err_no_memory(err);
    for (size_t i = 0; i < catalog->table_count; i++) {
        entries[i] = (struct journal_entry){ENTRY_FILLED, survey->names->tables[i].quoted, ""};
        if (!name_map_put(&tables, entries[i].name, &entries[i], arena, err))
            return false;
    }
    if (!fill_resume_triggers(survey, err))
        return false;
    if (!journal_start(&survey->journal, request, entries, catalog->table_count, err))
        return false;
    if (!pause_triggers(survey, &tables, err))
        return false;
    for (size_t i = 0; state == FILL_AGAIN && i < catalog->table_count; i++)
        if (!empty_if_keyless(survey, entries[i].name, err))
            return false;
    return true;
}
