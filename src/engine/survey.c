#include "engine/survey.h"

#include "engine/host.h"

static bool survey_entry(const struct run_context *run, const struct job_entry *entry, survey_fn *visit, void *context,
                         struct err *err)
{
    struct plugin_host host;
    plugin_host_init(&host, run, "reader", entry->reader.path, &entry->writer);
    host.host.parameters = entry->reader.parameters;
    struct surveyed_reader reader = {entry, (const struct reader_plugin *)entry->reader.plugin, NULL, &host.host};
    reader.job = reader.plugin->create(entry->reader.config, &host.host, err);
    if (!reader.job)
        return false;
    bool ok = visit(context, &reader, err);
    reader.plugin->close(reader.job);
    return ok;
}

bool survey_readers(const struct run_context *run, survey_fn *visit, void *context, struct err *err)
{
    for (size_t i = 0; i < run->job->entry_count; i++)
        if (!supervisor_running(run->supervisor, err) || !survey_entry(run, &run->job->entries[i], visit, context, err))
            return false;
    return true;
}

bool survey_job(const struct job *job, survey_fn *visit, void *context, struct err *err)
{
    struct run_context run;
    if (!run_context_init(&run, job, &(struct run_options){.dry_run = true}, err))
        return false;
    bool ok = run_context_start(&run, err);
    if (ok)
        ok = survey_readers(&run, visit, context, err);
    run_context_destroy(&run);
    return ok;
}
