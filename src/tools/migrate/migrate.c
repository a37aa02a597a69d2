#include "tools/migrate/migrate.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/time/zone_names.h"
#include "codec/hash.h"
#include "engine/lent_host.h"
#include "sql/read/reader.h"
#include "sql/read/source/config.h"
#include "sql/write/target/config.h"
#include "sql/write/writer.h"
#include "tools/migrate/counters.h"
#include "tools/migrate/load.h"
#include "tools/migrate/plan/plan.h"
#include "tools/migrate/target/build.h"
#include "tools/migrate/target/fill.h"

enum { LOCK_WAIT_MS = 2000 };

struct migration {
    const struct migrate_options *options;
    int channels;
    struct arena arena;
    struct lent_host *host;
    struct migration_side source, target;

    struct catalog catalog;
    struct names names;
    struct script script;
    struct load_settings load;
    bool target_folds;
    const char *request; /* What was asked for, so that a later run can tell whether it is the same. */

    struct survey survey;
    bool loaded;
    enum fill_state fill_state;
};

static bool init_sides(struct migration *migration, const struct job_entry *entry, struct err *err)
{
    const struct sql_reader_config *reader = entry->reader.config;
    const struct sql_writer_config *writer = entry->writer.config;
    if (((const struct reader_plugin *)entry->reader.plugin)->describe != sql_reader_describe ||
        ((const struct writer_plugin *)entry->writer.plugin)->describe != sql_writer_describe)
        return err_set(err, ERR_CONFIG,
                       "both sides must be MySQL, MariaDB, PostgreSQL or SQLite; `rowferry copy` takes others");
    /* An index of a large table may take any time. */
    migration->host = lent_host_new("migration", "migrate", 0, err);
    if (!migration->host)
        return false;
    struct host *host = lent_host_get(migration->host);
    host->exact = true;
    if (!side_init(&migration->source, entry->reader.outline.addresses.items[0], &reader->access, host, SQL_READ, err))
        return err_wrap(err, "SOURCE");
    if (!side_init(&migration->target, entry->writer.outline.addresses.items[0], &writer->access, host, SQL_WRITE, err))
        return err_wrap(err, "TARGET");
    return true;
}

struct migration *migration_new(const struct job *job, const struct migrate_options *options, struct err *err)
{
    struct migration *migration = calloc(1, sizeof *migration);
    if (!migration) {
        err_no_memory(err);
        return NULL;
    }
    migration->options = options;
    migration->channels = job->settings.channels;
    if (init_sides(migration, &job->entries[0], err))
        return migration;
    migration_free(migration);
    return NULL;
}

void migration_free(struct migration *migration)
{
    if (!migration)
        return;
    side_destroy(&migration->source);
    side_destroy(&migration->target);
    lent_host_free(migration->host);
    arena_free(&migration->arena);
    free(migration);
}

void migration_stop(struct migration *migration)
{
    lent_host_stop(migration->host);
}

const struct script *migration_script(const struct migration *migration)
{
    return &migration->script;
}

static const char *describe_request(struct migration *migration)
{
    static const char *const collations[] = {"", " --collations keys", " --collations none"};
    const struct migrate_options *options = migration->options;
    AUTO_BUF text = {0};
    buf_printf(&text, "from %s%s%s%s%s", migration->source.login->url.shown,
               options->lower_names ? " --names lower" : "", options->schema_only ? " --schema-only" : "",
               options->data_only ? " --data-only" : "", collations[options->collations]);
    for (size_t i = 0; i < options->casts.count; i++)
        buf_printf(&text, " --cast '%s'", options->casts.items[i]);
    return names_keep(&migration->names, &text);
}

static bool ask_folding(struct migration *migration, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    const struct migration_side *target = &migration->target;
    if (target->ddl->folds_names && !target->missing &&
        !sql_execute(target->conn, target->ddl->folds_names, &rows, err))
        return false;
    migration->target_folds = target->missing || sql_cell_int(&rows, 0, 0) != 0;
    return true;
}

/* A target without instants keeps them as wall-clock times. Those must agree with its own clock where it has one, and
 * are otherwise what the application has seen so far. */
static bool choose_zone(struct migration *migration, struct plan_input *input, struct err *err)
{
    const struct migration_side *source = &migration->source, *target = &migration->target;
    input->zone = target->zone ? target->zone : source->zone;
    if (migration->options->zone) {
        input->zone = zone_open(&migration->arena, migration->options->zone, err);
        return input->zone || err_wrap(err, "--time-zone");
    }
    if ((input->abilities & CAN_STORE_INSTANTS) || !target->zone || !source->zone || source->driver == target->driver)
        return true;
    migration->load.zone = zone_find_name(target->zone, &migration->arena, err);
    return migration->load.zone || err_wrap(err, "naming the target's time zone, which --time-zone can give");
}

bool migration_check(struct migration *migration, struct err *err)
{
    if (!survey_read(&migration->survey, &migration->target, &migration->names, migration->target_folds, err))
        return err_wrap(err, "%s", migration->script.target_name);
    if (!migration->options->data_only)
        return survey_check(&migration->survey, &migration->script, migration->request, &migration->loaded, err);
    if (!fill_check(&migration->catalog, &migration->survey, migration->request, &migration->fill_state, err))
        return false;
    migration->loaded = migration->fill_state == FILL_LOADED;
    migration->load.upserts = migration->fill_state == FILL_AGAIN;
    return true;
}

/* A search path hides the schemas in it, so their tables would all land in the first one of the target's path. */
static bool keep_schemas_apart(struct migration *migration, struct err *err)
{
    struct migration_side *source = &migration->source, *target = &migration->target;
    struct sql_listing listing;
    bool has_others = false;
    if (side_has_own_schema(source) || side_has_own_schema(target))
        return true;
    if (!source->ddl->list_tables(source->conn, true, &listing, err))
        return false;
    for (size_t i = 0; i < listing.count; i++)
        has_others |= strcmp(listing.items[i].schema, source->application->usual_schema) != 0;
    if (!has_others)
        return true;
    return side_name_schemas(source, err) && side_name_schemas(target, err);
}

bool migration_plan(struct migration *migration, struct err *err)
{
    struct migration_side *source = &migration->source, *target = &migration->target;
    struct plan_input input = {migration->options, source, target, &migration->catalog, .names = &migration->names};
    if (!side_open(source, false, err) || !side_open(target, false, err))
        return false;
    migration->script = (struct script){&migration->arena, target->conn, source->login->url.shown,
                                        target->login->url.shown, .source_system = source->driver->name};
    if (!target->application->find_abilities(target->conn, &input.abilities, &input.target_dialect, err))
        return false;
    if (!ask_folding(migration, err) || !choose_zone(migration, &input, err))
        return false;
    bool keeps_schemas = source->driver == target->driver && (input.abilities & CAN_NAME_SCHEMAS);
    if (keeps_schemas && !keep_schemas_apart(migration, err))
        return false;
    if (!catalog_read(&migration->catalog, source, migration->options, err))
        return false;
    if (!names_init(&migration->names, &migration->catalog, source, target, migration->options->lower_names,
                    keeps_schemas, migration->target_folds, &migration->arena, err))
        return false;
    migration->request = describe_request(migration);
    if (!migration->options->data_only && !plan_script(&input, &migration->script, err))
        return false;
    side_close(source);
    return true;
}

static bool lock_target(struct migration *migration, struct err *err)
{
    struct migration_side *target = &migration->target;
    if (!side_open(target, true, err))
        return false;
    migration->script.target = target->conn;
    /* MySQL's locks are the whole server's. */
    uint64_t hash = target->driver->one_writer ? 0 : hash_bytes(bytes_of(target->login->url.database));
    const char *name = names_printf(&migration->names, "rowferry-migrate-%016" PRIx64, hash);
    if (target->driver->lock(target->conn, name, LOCK_WAIT_MS, err))
        return true;
    return err->kind == ERR_HELD
               ? err_set(err, ERR_HELD, "another migration into %s is running", target->login->url.shown)
               : false;
}

static bool start_anew(struct migration *migration, struct err *err)
{
    size_t dropped;
    if (!survey_clear(&migration->survey, &dropped, err))
        return false;
    if (dropped > 0) {
        log_info("dropped the %zu tables and objects of an earlier run, which did not load all its rows", dropped);
        if (!migration_check(migration, err))
            return false;
    }
    /* A file that holds nothing else is worth nothing until it is whole, and the next commit here syncs it. */
    if (migration->survey.listing.count <= migration->survey.journal.exists)
        migration->load.session = migration->target.ddl->skip_syncs;
    return build_tables(&migration->script, &migration->survey, migration->request, err);
}

static bool ready_target(struct migration *migration, struct err *err)
{
    if (!migration->options->data_only)
        return migration->loaded ? build_recall(&migration->script, &migration->survey, err)
                                 : start_anew(migration, err);
    return migration->loaded ||
           fill_begin(&migration->catalog, &migration->survey, migration->request, migration->fill_state, err);
}

bool migration_begin(struct migration *migration, bool *has_rows, struct err *err)
{
    /* A stop must not leave a new file behind. */
    if (migration->target.missing && !migration_check(migration, err))
        return false;
    if (!lock_target(migration, err) || !migration_check(migration, err))
        return false;
    *has_rows = migration->loaded;
    if (migration->loaded)
        log_info("going on with an earlier run, which has loaded the rows");
    if (ready_target(migration, err))
        return true;
    /* ERR_CONFIG says that nothing was touched. */
    err->kind = err->kind == ERR_CONFIG ? ERR_FATAL : err->kind;
    return false;
}

bool migration_build_job(struct migration *migration, struct copy_job *job, struct arena *arena, struct err *err)
{
    return load_adapt_job(job, &migration->catalog, &migration->names, &migration->load, arena, err);
}

void migration_give_up(struct migration *migration)
{
    struct err err;
    if (migration->options->data_only && migration->survey.journal.exists &&
        !fill_resume_triggers(&migration->survey, &err))
        log_warn("the target's triggers stay stopped until the same command is run again: %s", err.text);
}

bool migration_complete(struct migration *migration, struct err *err)
{
    if (!migration->loaded &&
        !journal_add(&migration->survey.journal, (struct journal_entry){ENTRY_LOADED, "", ""}, err))
        return false;
    migration->loaded = true;
    if (migration->options->data_only)
        return fill_resume_triggers(&migration->survey, err);
    return build_rest(&migration->script, &migration->survey, migration->channels, err);
}

bool migration_set_counters(struct migration *migration, struct err *err)
{
    if (!side_open(&migration->source, false, err))
        return false;
    bool ok = counters_set(&migration->catalog, &migration->names, &migration->script, err);
    side_close(&migration->source);
    return ok;
}

bool migration_end(struct migration *migration, struct err *err)
{
    return journal_remove(&migration->survey.journal, err);
}
