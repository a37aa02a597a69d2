#include "tools/migrate/target/survey.h"

enum { MAX_NAMED = 5 };

bool survey_read(struct survey *survey, struct migration_side *target, struct names *names, bool folds, struct err *err)
{
    struct arena *arena = target->login->arena;
    *survey = (struct survey){target, names, .tables.any_case = folds};
    if (target->missing)
        return journal_read(&survey->journal, target, false, err);
    if (!target->ddl->list_tables(target->conn, false, &survey->listing, err))
        return false;
    for (size_t i = 0; i < survey->listing.count; i++) {
        const struct sql_listed *listed = &survey->listing.items[i];
        const char *name = names_quote(names, listed->name);
        if (listed->nearby && !name_map_put(&survey->tables, name, listed, arena, err))
            return false;
        if (!name_map_put(&survey->tables, names_printf(names, "%s.%s", names_quote(names, listed->schema), name),
                          listed, arena, err))
            return false;
    }
    if (!target->application->list_objects(target->conn, &survey->objects, err))
        return false;
    for (size_t i = 0; i < survey->objects.count; i++) {
        const struct sql_object *object = &survey->objects.items[i];
        if (!name_map_put(&survey->object_keys, names_key(names, object->kind, object->name), object, arena, err))
            return false;
    }
    bool has_journal = name_map_get(&survey->tables, names_quote(names, SQL_MIGRATION_TABLE)) != NULL;
    return names->failed ? err_no_memory(err) : journal_read(&survey->journal, target, has_journal, err);
}

/* A table of a journal's name may since have been replaced by someone else's, which lacks the mark. */
static bool is_marked(const struct survey *survey, const char *table, bool *marked, struct err *err)
{
    const struct sql_listed *listed = name_map_get(&survey->tables, table);
    struct table_definition definition;
    *marked = false;
    if (!listed || listed->kind)
        return true;
    if (!survey->target->ddl->define(survey->target->conn, table, DEFINE_OUTLINE, &definition, err))
        return err_wrap(err, "table %s", table);
    *marked = definition.unfinished;
    return true;
}

static bool collect(const struct journal *journal, enum entry_kind kind, struct name_map *map, struct err *err)
{
    for (size_t i = 0; i < journal->count; i++)
        if (journal->entries[i].kind == kind &&
            !name_map_put(map, journal->entries[i].name, &journal->entries[i], journal->target->login->arena, err))
            return false;
    return true;
}

static bool check_tables(const struct survey *survey, const struct script *script, const struct name_map *journaled,
                         struct err *err)
{
    AUTO_BUF named = {0};
    size_t count = 0;
    for (size_t i = 0; i < script->table_count; i++) {
        const char *name = script->tables[i].design.name;
        const struct sql_listed *listed = name_map_get(&survey->tables, name);
        bool ours = false;
        if (listed && name_map_get(journaled, name) && !is_marked(survey, name, &ours, err))
            return false;
        if (listed && !ours && ++count <= MAX_NAMED)
            buf_printf(&named, "%s%s", count > 1 ? ", " : "", listed->name);
    }
    if (count > MAX_NAMED)
        buf_printf(&named, " and %zu more of the tables", count - MAX_NAMED);
    return count == 0 ||
           err_set(err, ERR_CONFIG,
                   "%s already has %s, and migrate replaces nothing; choose an empty database, leave tables out with "
                   "--exclude, or fill empty ones with --data-only",
                   script->target_name, buf_text(&named));
}

/* An object that is just as the script would make it is used as it is. */
static bool check_objects(const struct survey *survey, const struct script *script, struct err *err)
{
    struct name_map ours = {0};
    if (!collect(&survey->journal, ENTRY_OBJECT, &ours, err))
        return false;
    for (enum sql_phase phase = PHASE_TYPES; phase <= PHASE_TRIGGERS; phase++) {
        for (size_t i = 0; i < script->phases[phase].count; i++) {
            const struct script_step *step = &script->phases[phase].items[i];
            const struct sql_object *found = name_map_get(&survey->object_keys, step->key);
            const struct sql_listed *owner =
                step->table ? name_map_get(&survey->tables, step->table->design.name) : NULL;
            if (!found || step->shared || owner || name_map_get(&ours, step->key))
                continue;
            if (!found->sql ||
                strcmp(names_key(survey->names, "", found->sql), names_key(survey->names, "", step->todo.sql)) != 0)
                return err_set(err, ERR_CONFIG,
                               "%s already has another %s %s, and migrate replaces nothing; drop it there, or leave it "
                               "out with --exclude",
                               script->target_name, found->kind, found->name);
        }
    }
    return true;
}

/* Once its rows are loaded a table may be in use, so it is never dropped again. */
static bool check_loaded(const struct survey *survey, const struct script *script, const char *request,
                         const struct name_map *journaled, struct err *err)
{
    bool same = strcmp(survey->journal.entries[0].text, request) == 0 && journaled->count == script->table_count;
    for (size_t i = 0; same && i < script->table_count; i++)
        same = name_map_get(journaled, script->tables[i].design.name) &&
               name_map_get(&survey->tables, script->tables[i].design.name);
    return same ||
           err_set(err, ERR_CONFIG,
                   "%s has an unfinished migration whose rows are loaded, of other tables or with other options "
                   "(%s); finish it with the same command, or drop its tables to start anew",
                   script->target_name, survey->journal.entries[0].text);
}

bool survey_check(const struct survey *survey, const struct script *script, const char *request, bool *loaded,
                  struct err *err)
{
    struct name_map journaled = {0};
    const struct journal *journal = &survey->journal;
    *loaded = false;
    if (journal_find(journal, ENTRY_FILLED) && journal_find(journal, ENTRY_PAUSED) &&
        !journal_find(journal, ENTRY_LOADED))
        return err_set(err, ERR_CONFIG, "%s has an unfinished migration with --data-only; finish that first",
                       script->target_name);
    if (!collect(journal, ENTRY_TABLE, &journaled, err))
        return false;
    for (size_t i = 0; journal_find(journal, ENTRY_VERSION) && i < journal->count; i++)
        *loaded |= journal->entries[i].kind == ENTRY_TABLE && name_map_get(&survey->tables, journal->entries[i].name);
    *loaded &= journal_find(journal, ENTRY_LOADED) != NULL;
    if (*loaded)
        return check_loaded(survey, script, request, &journaled, err);
    if (!check_tables(survey, script, &journaled, err))
        return false;
    return check_objects(survey, script, err);
}

/* Sets `*gone` once the entry needs nothing more. If the target refuses, `refusal` says why. */
static bool drop_entry(const struct survey *survey, const struct journal_entry *entry, bool *gone, size_t *dropped,
                       struct err *refusal, struct err *err)
{
    struct sql_conn *conn = survey->target->conn;
    bool ours = entry->kind == ENTRY_OBJECT;
    if (entry->kind == ENTRY_TABLE && !is_marked(survey, entry->name, &ours, err))
        return false;
    *gone = !ours || (entry->kind == ENTRY_OBJECT ? sql_execute(conn, entry->text, NULL, err)
                                                  : sql_runf(conn, NULL, err, "DROP TABLE %s", entry->name));
    *dropped += ours && *gone;
    if (!*gone)
        *refusal = *err;
    return *gone || sql_may_go_on(conn, err);
}

/* Nothing is dropped with CASCADE, so what others have built on it stops this. A function may need a table, and a table
 * a function, so the list is gone through until nothing more goes. */
bool survey_clear(const struct survey *survey, size_t *dropped, struct err *err)
{
    const struct journal *journal = &survey->journal;
    bool *gone = ARENA_NEW(survey->target->login->arena, bool, journal->count + 1);
    struct err refusal = {0};
    if (!gone)
        return err_no_memory(err);
    *dropped = 0;
    for (size_t before = SIZE_MAX; before != *dropped;) {
        before = *dropped;
        refusal.kind = ERR_NONE;
        for (int objects = 0; objects < 2; objects++)
            for (size_t i = journal->count; i-- > 0;)
                if (!gone[i] && (journal->entries[i].kind == ENTRY_OBJECT) == (objects == 1) &&
                    !drop_entry(survey, &journal->entries[i], &gone[i], dropped, &refusal, err))
                    return false;
    }
    return refusal.kind == ERR_NONE ||
           err_set(err, ERR_FATAL, "dropping what an unfinished migration has left: %s", refusal.text);
}
