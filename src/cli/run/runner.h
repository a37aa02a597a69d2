/* runner.h: what `run` and datax.py share: loads the one job of a launch line, runs it, and writes the report. */
#ifndef CLI_RUN_RUNNER_H
#define CLI_RUN_RUNNER_H

#include "cli/run/launch.h"
#include "engine/engine.h"

/* How a run is shown. `progress` and `reject` are called on the engine's threads. */
struct display {
    void (*start)(const struct job *job); /* Optional. */
    /* Several times a second; `due` is true once in each of the job's report intervals. */
    void (*progress)(const struct run_progress *progress, bool due);
    void (*reject)(void *unused, const struct rejected_row *row);       /* Optional. */
    void (*finish)(const struct job *job, const struct report *report); /* `job` is NULL if it did not load. */
    const char *reject_folder;                                          /* For a job that names no reject file. */
};

enum run_status runner_run(const struct launch *launch, const struct display *display);

/* In its place, where no job could be made. */
enum run_status runner_fail(const struct launch *launch, const struct err *why, const struct display *display);

/* Writes the report of a launch line that is wrong, if it asks for one. */
void runner_refuse(const struct launch *launch, const struct err *why);

#endif
