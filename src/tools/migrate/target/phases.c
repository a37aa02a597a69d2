#include "tools/migrate/target/phases.h"

#include "base/log.h"
#include "base/parallel.h"

/* The steps of one phase. Several threads may run groups of them. */
struct step_runner {
    struct script *script;
    struct survey *survey;
    struct script_step *steps;
    size_t count;
    size_t *group_starts; /* For phase_run_at_once: by group, and then the end. */
    pthread_mutex_t lock; /* Guards the script's arena. */
};

bool phase_begin(struct sql_conn *conn, struct err *err)
{
    return !conn->driver->one_writer || sql_execute(conn, conn->driver->begin, NULL, err);
}

bool phase_commit(struct sql_conn *conn, struct err *err)
{
    return !conn->driver->one_writer || sql_execute(conn, "COMMIT", NULL, err);
}

/* A deadlock, a lost connection or a full disk says nothing about the statement. */
static bool is_refusal(const struct sql_conn *conn, const struct err *err)
{
    bool lacks_room = starts_with(err->sqlstate, "53") || (conn->driver->one_writer && err->kind == ERR_FATAL);
    return sql_may_go_on(conn, err) && err->kind != ERR_TRANSIENT && !lacks_room;
}

bool phase_try(struct sql_conn *conn, const char *sql, bool *done, struct err *err)
{
    struct err later;
    bool needs_savepoint = conn->driver->one_writer;
    log_debug("target: %s", sql);
    if (needs_savepoint && !sql_execute(conn, "SAVEPOINT step", NULL, err))
        return false;
    *done = sql_execute(conn, sql, NULL, err);
    if (!*done && !is_refusal(conn, err))
        return false;
    if (!needs_savepoint || sql_execute(conn, *done ? "RELEASE step" : "ROLLBACK TO step; RELEASE step", NULL, &later))
        return true;
    *err = later;
    return false;
}

static bool refuse(struct step_runner *runner, struct script_step *step, struct err *err)
{
    pthread_mutex_lock(&runner->lock);
    step->todo.why = arena_printf(runner->script->arena, "the target refuses it: %s", err->text);
    pthread_mutex_unlock(&runner->lock);
    step->state = STEP_REFUSED;
    return step->todo.why || err_no_memory(err);
}

/* An object that a later run may have to drop goes into the journal, in the same transaction where the target has
 * those for definitions. */
static bool make_object(struct step_runner *runner, struct sql_conn *conn, const struct script_step *step, bool *done,
                        struct err *err)
{
    struct journal *journal = &runner->survey->journal;
    struct journal_entry entry = {ENTRY_OBJECT, step->key, step->drop};
    AUTO_BUF sql = {0};
    buf_add_text(&sql, step->todo.sql);
    if (step->drop && conn->driver->undoes_definitions) {
        buf_add_text(&sql, ";\n");
        journal_add_statement(&sql, journal, entry);
    }
    if (!buf_ok(&sql, err) || !phase_try(conn, buf_text(&sql), done, err))
        return false;
    return !*done || !step->drop || conn->driver->undoes_definitions || journal_add(journal, entry, err);
}

static bool run_step(struct step_runner *runner, struct sql_conn *conn, struct script_step *step, struct err *err)
{
    bool done = true;
    if (step->setup && !phase_try(conn, step->setup, &done, err))
        return false;
    if (done && !make_object(runner, conn, step, &done, err))
        return err_wrap(err, "%s%s%s", step->todo.table ? step->todo.table : "", step->todo.table ? ": " : "",
                        step->todo.what);
    step->state = STEP_DONE;
    if (!done && !refuse(runner, step, err))
        return false;
    return !step->setup || side_reset_session(conn, err);
}

/* What follows "ALTER TABLE name " in a step that is just such a statement; otherwise NULL. */
static const char *alteration_of(const struct script_step *step)
{
    const char *sql = step->todo.sql, *name = step->table ? step->table->design.name : NULL;
    if (!name || !step->member || step->state != STEP_PENDING || !starts_with(sql, "ALTER TABLE ") ||
        strstr(sql, ";\n"))
        return NULL;
    return sql + strlen("ALTER TABLE ") + strlen(name) + 1;
}

/* One ALTER TABLE reads or rewrites the table only once. If the target refuses that, each step is tried alone. */
static bool run_group(struct step_runner *runner, struct sql_conn *conn, size_t first, size_t end, struct err *err)
{
    AUTO_BUF sql = {0};
    size_t joined = 0;
    bool done = false;
    for (size_t i = first; i < end; i++) {
        const char *alteration = alteration_of(&runner->steps[i]);
        if (alteration)
            buf_printf(&sql, "%s%s", joined > 0 ? ", " : "", joined > 0 ? alteration : runner->steps[i].todo.sql);
        joined += alteration != NULL;
    }
    if (joined > 1 && (!buf_ok(&sql, err) || !phase_try(conn, buf_text(&sql), &done, err)))
        return err_wrap(err, "table %s", runner->steps[first].table->shown);
    for (size_t i = first; i < end; i++) {
        struct script_step *step = &runner->steps[i];
        if (done && alteration_of(step))
            step->state = STEP_DONE;
        if (step->state == STEP_PENDING && !run_step(runner, conn, step, err))
            return false;
    }
    return true;
}

/* A group is the neighbouring steps of one table. */
static size_t end_of_group(const struct step_runner *runner, size_t first)
{
    size_t end = first + 1;
    while (end < runner->count && runner->steps[first].table && runner->steps[end].table == runner->steps[first].table)
        end++;
    return end;
}

static struct step_runner runner_of(struct script *script, struct survey *survey, enum sql_phase phase)
{
    return (struct step_runner){script, survey, script->phases[phase].items, script->phases[phase].count,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
}

static size_t count_pending(const struct step_runner *runner)
{
    size_t count = 0;
    for (size_t i = 0; i < runner->count; i++)
        count += runner->steps[i].state == STEP_PENDING;
    return count;
}

static void announce(enum sql_phase phase, size_t count)
{
    static const char *const names[] = {[PHASE_INDEXES] = "indexes",
                                        [PHASE_CONSTRAINTS] = "constraints",
                                        [PHASE_VIEWS] = "views and routines",
                                        [PHASE_TRIGGERS] = "triggers and the like"};
    if (names[phase])
        log_info("adding %s: %zu", names[phase], count);
}

bool phase_retry(struct script *script, struct survey *survey, enum sql_phase phase, struct err *err)
{
    for (bool progress = true; progress;) {
        progress = false;
        for (enum sql_phase earlier = PHASE_TYPES; earlier <= phase; earlier++) {
            struct step_runner runner = runner_of(script, survey, earlier);
            for (size_t i = 0; i < runner.count; i++) {
                struct script_step *step = &runner.steps[i];
                if (step->state != STEP_REFUSED || step->member)
                    continue;
                if (!run_step(&runner, script->target, step, err))
                    return false;
                progress |= step->state == STEP_DONE;
            }
        }
    }
    return true;
}

bool phase_run(struct script *script, struct survey *survey, enum sql_phase phase, struct err *err)
{
    struct step_runner runner = runner_of(script, survey, phase);
    size_t pending = count_pending(&runner);
    if (pending > 0)
        announce(phase, pending);
    if (!phase_begin(script->target, err))
        return false;
    for (size_t first = 0, end; first < runner.count; first = end) {
        end = end_of_group(&runner, first);
        if (!run_group(&runner, script->target, first, end, err))
            return false;
    }
    if (!phase_retry(script, survey, phase, err))
        return false;
    return phase_commit(script->target, err);
}

static bool run_group_aside(void *context, size_t group, struct err *err)
{
    struct step_runner *runner = context;
    struct migration_side *target = runner->survey->target;
    struct sql_conn *conn = side_connect(target, err);
    bool ok = conn && run_group(runner, conn, runner->group_starts[group], runner->group_starts[group + 1], err);
    sql_pool_give(&target->pool, conn);
    return ok;
}

bool phase_run_at_once(struct script *script, struct survey *survey, enum sql_phase phase, int channels,
                       struct err *err)
{
    struct step_runner runner = runner_of(script, survey, phase);
    size_t groups = 0;
    if (channels < 2 || script->target->driver->one_writer || count_pending(&runner) < 2)
        return true;
    runner.group_starts = ARENA_NEW(script->arena, size_t, runner.count + 1);
    if (!runner.group_starts)
        return err_no_memory(err);
    while (runner.group_starts[groups] < runner.count) {
        runner.group_starts[groups + 1] = end_of_group(&runner, runner.group_starts[groups]);
        groups++;
    }
    announce(phase, count_pending(&runner));
    bool ok = parallel_run((struct parallel_work){groups, (size_t)channels, run_group_aside, .context = &runner}, err);
    sql_pool_close_idle(&survey->target->pool);
    return ok;
}
