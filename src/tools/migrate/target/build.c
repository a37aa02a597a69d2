#include "tools/migrate/target/build.h"

#include "base/log.h"
#include "tools/migrate/target/phases.h"

static const char *key_of(struct names *names, const struct table_script *table, const struct table_clause *clause)
{
    return names_printf(names, "%s %s", table->design.name, clause->todo.what);
}

static bool leave_clause(struct script *script, struct names *names, struct table_clause *clause, const char *reason,
                         struct err *err)
{
    struct todo todo = clause->todo;
    todo.why =
        names_printf(names, "the target refuses it: %s%s%s", reason, todo.why ? "; " : "", todo.why ? todo.why : "");
    clause->refused = true;
    return script_add_todo(script, todo, err);
}

/* `*made` is false if the target refuses the statement, and `err` then says why. */
static bool try_table(const struct script *script, const struct table_script *table, bool *made, struct err *err)
{
    struct sql_conn *conn = script->target;
    AUTO_BUF sql = {0};
    AUTO_BUF columns = {0};
    script_add_create(&sql, &columns, script, table, true);
    if (!buf_ok(&sql, err))
        return false;
    if (conn->driver->ddl->prepare && !conn->driver->ddl->prepare(conn, buf_text(&columns), err))
        return false;
    return phase_try(conn, buf_text(&sql), made, err);
}

/* Finds the clauses that the target refuses, by making the table with one more each time. */
static bool make_without_refused(struct script *script, struct survey *survey, struct table_script *table,
                                 struct err *err)
{
    bool made;
    for (size_t i = 0; i < table->clause_count; i++)
        table->clauses[i].refused = true;
    if (!try_table(script, table, &made, err) || !made)
        return false;
    for (size_t i = 0; i < table->clause_count; i++) {
        struct table_clause *clause = &table->clauses[i];
        if (made && !sql_runf(script->target, NULL, err, "DROP TABLE %s", table->design.name))
            return false;
        clause->refused = false;
        if (!try_table(script, table, &made, err))
            return false;
        if (made)
            continue;
        const char *reason = names_printf(survey->names, "%s", err->text);
        if (!leave_clause(script, survey->names, clause, reason, err))
            return false;
        if (!journal_add(&survey->journal,
                         (struct journal_entry){ENTRY_REFUSED, key_of(survey->names, table, clause), reason}, err))
            return false;
    }
    return made || (try_table(script, table, &made, err) && made);
}

static bool make_table(struct script *script, struct survey *survey, struct table_script *table, struct err *err)
{
    bool made;
    if (!try_table(script, table, &made, err))
        return false;
    if (made)
        return true;
    /* It may need a type or a function that needed an earlier table. */
    if (!phase_retry(script, survey, PHASE_TYPES, err) || !try_table(script, table, &made, err))
        return false;
    if (made || make_without_refused(script, survey, table, err))
        return true;
    if (!sql_may_go_on(script->target, err))
        return false;
    return err_set(err, ERR_FATAL,
                   "the target refuses the table %s: %s; --cast can give a column another type, and "
                   "--exclude leaves the table out",
                   table->shown, names_printf(survey->names, "%s", err->text));
}

static bool make_tables(struct script *script, struct survey *survey, struct err *err)
{
    if (!phase_begin(script->target, err))
        return false;
    for (size_t i = 0; i < script->table_count; i++)
        if (!make_table(script, survey, &script->tables[i], err))
            return false;
    return phase_commit(script->target, err);
}

/* A step whose object is there already is done. */
static void skip_existing(struct script *script, const struct survey *survey)
{
    for (enum sql_phase phase = PHASE_TYPES; phase <= PHASE_TRIGGERS; phase++)
        for (size_t i = 0; i < script->phases[phase].count; i++) {
            struct script_step *step = &script->phases[phase].items[i];
            const struct sql_object *found = name_map_get(&survey->object_keys, step->key);
            /* MySQL's triggers share their names, so one of another table is no sign. */
            if (found && (!step->table || name_map_get(&survey->tables, step->table->design.name)))
                step->state = STEP_DONE;
        }
}

bool build_tables(struct script *script, struct survey *survey, const char *request, struct err *err)
{
    struct journal_entry *entries = ARENA_NEW(script->arena, struct journal_entry, script->table_count);
    if (!entries)
        return err_no_memory(err);
    for (size_t i = 0; i < script->table_count; i++)
        entries[i] = (struct journal_entry){ENTRY_TABLE, script->tables[i].design.name, ""};
    if (!journal_start(&survey->journal, request, entries, script->table_count, err))
        return false;
    skip_existing(script, survey);
    if (!phase_run(script, survey, PHASE_TYPES, err))
        return false;
    if (!make_tables(script, survey, err))
        return false;
    log_info("created %zu table%s", script->table_count, script->table_count == 1 ? "" : "s");
    return phase_run(script, survey, PHASE_PARTITIONS, err);
}

static bool has_member(const struct table_definition *present, const char *name)
{
    bool found = false;
    for (size_t i = 0; i < present->index_count; i++)
        found |= strcmp(present->indexes[i].name, name) == 0;
    return found;
}

static bool has_constraint(const struct table_definition *present, const char *name)
{
    bool found = false;
    for (size_t i = 0; i < present->foreign_key_count; i++)
        found |= present->foreign_keys[i].name && strcmp(present->foreign_keys[i].name, name) == 0;
    for (size_t i = 0; i < present->check_count; i++)
        found |= present->checks[i].name && strcmp(present->checks[i].name, name) == 0;
    return found;
}

static bool recall_members(struct script *script, enum sql_phase phase, struct err *err)
{
    const struct table_script *described = NULL;
    struct table_definition present = {0};
    for (size_t i = 0; i < script->phases[phase].count; i++) {
        struct script_step *step = &script->phases[phase].items[i];
        if (!step->member)
            continue;
        if (step->table != described &&
            !script->target->driver->ddl->define(script->target, step->table->design.name, DEFINE_TABLE, &present, err))
            return err_wrap(err, "table %s", step->table->design.name);
        described = step->table;
        if ((phase == PHASE_INDEXES ? has_member : has_constraint)(&present, step->member))
            step->state = STEP_DONE;
    }
    return true;
}

bool build_recall(struct script *script, struct survey *survey, struct err *err)
{
    struct name_map refusals = {0};
    for (size_t i = 0; i < survey->journal.count; i++) {
        const struct journal_entry *entry = &survey->journal.entries[i];
        if (entry->kind == ENTRY_REFUSED && !name_map_put(&refusals, entry->name, entry->text, script->arena, err))
            return false;
    }
    for (size_t i = 0; refusals.count > 0 && i < script->table_count; i++) {
        struct table_script *table = &script->tables[i];
        for (size_t k = 0; k < table->clause_count; k++) {
            const char *reason = name_map_get(&refusals, key_of(survey->names, table, &table->clauses[k]));
            if (reason && !leave_clause(script, survey->names, &table->clauses[k], reason, err))
                return false;
        }
    }
    skip_existing(script, survey);
    if (!recall_members(script, PHASE_INDEXES, err))
        return false;
    return recall_members(script, PHASE_CONSTRAINTS, err);
}

/* A server plans the checks of foreign keys, and the application's first queries, by the tables' statistics. */
static bool finish_tables(const struct script *script, struct err *err)
{
    struct sql_conn *conn = script->target;
    const char *analyze = conn->driver->ddl->application->analyze;
    if (!phase_begin(conn, err))
        return false;
    for (size_t i = 0; i < script->table_count; i++) {
        const struct sql_design *design = &script->tables[i].design;
        if (!conn->driver->ddl->unmark(conn, design->name, design->source.comment, err))
            return err_wrap(err, "table %s", design->name);
        if (analyze && !sql_runf(conn, NULL, err, "%s %s", analyze, design->name))
            return err_wrap(err, "table %s", design->name);
    }
    return phase_commit(conn, err);
}

static bool list_refused(struct script *script, struct err *err)
{
    for (enum sql_phase phase = PHASE_TYPES; phase <= PHASE_TRIGGERS; phase++)
        for (size_t i = 0; i < script->phases[phase].count; i++)
            if (script->phases[phase].items[i].state == STEP_REFUSED &&
                !script_add_todo(script, script->phases[phase].items[i].todo, err))
                return false;
    return true;
}

bool build_rest(struct script *script, struct survey *survey, int channels, struct err *err)
{
    if (!finish_tables(script, err))
        return false;
    if (!phase_run_at_once(script, survey, PHASE_INDEXES, channels, err))
        return false;
    /* The first phases have steps left only in a run that goes on with another. */
    for (enum sql_phase phase = PHASE_TYPES; phase <= PHASE_TRIGGERS; phase++)
        if (!phase_run(script, survey, phase, err))
            return false;
    return list_refused(script, err);
}
