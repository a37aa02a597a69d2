/* survey.h: lets a caller question a job's readers, one after another, with no writer and no rows. */
#ifndef ENGINE_SURVEY_H
#define ENGINE_SURVEY_H

#include "engine/core/context.h"

/* A reader that has been created, and lasts for the call. */
struct surveyed_reader {
    const struct job_entry *entry;
    const struct reader_plugin *plugin;
    void *job;
    const struct host *host;
};

typedef bool survey_fn(void *context, const struct surveyed_reader *reader, struct err *err);

/* Both stop at the first failure. The first is for the planning thread of a run. */
MUST_USE bool survey_readers(const struct run_context *run, survey_fn *visit, void *context, struct err *err);
MUST_USE bool survey_job(const struct job *job, survey_fn *visit, void *context, struct err *err);

#endif
