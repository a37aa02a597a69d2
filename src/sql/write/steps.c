/* What a writer does before and after its rows, as counted steps that a resumed run does not repeat. */
#include "base/log.h"
#include "base/number/number.h"
#include "sql/state/state.h"
#include "sql/text.h"
#include "sql/write/job.h"

struct state_store *sql_writer_open_state(void *job, const char *name, struct err *err)
{
    struct sql_writer *writer = job;
    return sql_state_open(&writer->pool, writer->tables[0].login, name, err);
}

bool sql_writer_use_state(void *job, struct state_store *store, bool resumable, struct err *err)
{
    struct sql_writer *writer = job;
    writer->store = store;
    writer->resumable = resumable;
    bool in_target = sql_state_is_on(store, writer->tables[0].login);
    for (size_t i = 0; i < writer->table_count; i++) {
        const struct target_table *table = &writer->tables[i];
        if (resumable && in_target && !sql_state_is_on(store, table->login) &&
            !sql_target_is_keyed(writer->pool.driver, &table->target))
            return err_set(err, ERR_CONFIG,
                           "%s: progress is saved in the first database alone, so a crash could double rows in %s; "
                           "give it a key, and a writeMode other than insert",
                           table->path, table->name);
    }
    return true;
}

struct steps steps_start(struct sql_writer *writer, enum state_item item)
{
    const struct saved_state *saved = writer->resumable ? &writer->store->saved : NULL;
    return (struct steps){writer, item,
                          !saved                       ? 0
                          : item == STATE_STEPS_BEFORE ? saved->steps_before
                                                       : saved->steps_after,
                          0};
}

bool steps_skip(struct steps *steps)
{
    return ++steps->reached <= steps->done;
}

bool steps_are_atomic_on(const struct steps *steps, const struct sql_conn *conn)
{
    return steps->writer->resumable && sql_state_is_on(steps->writer->store, conn->login);
}

static const char *count_text(const struct steps *steps, char text[NUMBER_TEXT_MAX])
{
    *int_format(text, steps->reached) = '\0';
    return text;
}

bool steps_record(const struct steps *steps, struct err *err)
{
    char text[NUMBER_TEXT_MAX];
    struct state_store *store = steps->writer->store;
    return !steps->writer->resumable || store->calls->record(store, steps->item, count_text(steps, text), err);
}

bool steps_commit(const struct steps *steps, struct sql_conn *conn, struct err *err)
{
    char text[NUMBER_TEXT_MAX];
    int64_t stamp;
    bool atomic = steps_are_atomic_on(steps, conn);
    if (atomic && !sql_state_record_in(steps->writer->store, conn, steps->item, count_text(steps, text), &stamp, err))
        return false;
    conn->watch->patient = true;
    bool committed = sql_execute(conn, "COMMIT", NULL, err);
    conn->watch->patient = false;
    if (!committed && conn->broken)
        return err_wrap(err, "outcome unknown: COMMIT got no reply");
    return committed && (atomic || steps_record(steps, err));
}

/* Only a SQLite file that was missing in `describe` is not yet locked. */
static bool lock_new_file(struct sql_writer *writer, struct err *err)
{
    if (writer->locks.taken || writer->pool.host->changes)
        return true;
    struct sql_conn *maker = sql_pool_open(&writer->pool, writer->tables[0].login, SQL_SCRIPT, err);
    sql_disconnect(maker);
    return maker && locks_take(writer, err);
}

bool sql_writer_prepare(void *job, struct err *err)
{
    struct sql_writer *writer = job;
    struct steps steps = steps_start(writer, STATE_STEPS_BEFORE);
    bool script_creates = sql_writer_may_create(writer);
    if (!writer->pool.host->sharded && !lock_new_file(writer, err))
        return false;
    writer->prepared = true;
    if (!script_creates && !define_tables(writer, err))
        return false;
    if (!sql_script_only_changes_rows(writer->config->pre_sql) && !writer->config->swap) {
        sql_pool_close_idle(&writer->pool);
        for (size_t i = 0; i < writer->table_count; i++)
            writer->tables[i].described = false;
    }
    if ((writer->config->swap && !swap_lock(writer, err)) ||
        !sql_script_run(&steps, writer->config->pre_sql, "preSql", err) || !define_tables(writer, err))
        return false;
    syncs_put_off(writer);
    return !writer->config->swap || swap_begin(&steps, err);
}

bool sql_writer_finish(void *job, const char *state, struct err *err)
{
    struct sql_writer *writer = job;
    struct steps steps = steps_start(writer, STATE_STEPS_AFTER);
    (void)state;
    if (!clashes_settle(writer, err) || !clashes_count_repeats(writer, err))
        return false;
    writer->loaded = true;
    sql_pool_close_idle(&writer->pool);
    if (!syncs_catch_up(writer, err) || (writer->config->swap && !swap_finish(&steps, err)) ||
        !define_the_rest(writer, err))
        return false;
    if (!sql_script_run(&steps, writer->config->post_sql, "postSql", err))
        return writer->config->swap && err_wrap(err, "the new rows are in place");
    locks_finish(writer);
    return true;
}

void sql_writer_abort(void *job)
{
    struct sql_writer *writer = job;
    if (writer->config->swap && !writer->resumable)
        swap_discard(writer);
    locks_release(writer);
    /* Rows that were committed stay, so the report of a failed run counts their repeats too. */
    struct err err;
    if (!clashes_count_repeats(writer, &err))
        log_warn("repeated keys could not be counted: %s", err.text);
}
