/* runner.h: what `run` and datax.py share: loads the one job of a launch line, runs it, and writes the report.
 *
 * launch.h reads the launch line, with jvm_words.h for Java's part of it. Before the run, outputs.h checks that no
 * output overwrites an input, reject_path.h chooses the reject file, run_id.h fills in --run-id, and days.h follows
 * --as-of. outcome.h writes the report, also when a signal stops the run. */
#ifndef CLI_RUN_RUNNER_H
#define CLI_RUN_RUNNER_H

#include "cli/display/display.h"
#include "cli/run/launch.h"
#include "engine/engine.h"

enum run_status runner_run(const struct launch *launch, const struct display *display);

/* For a command of which a job is one step. The command catches the signals, opens the outputs and writes its own
 * report; the run's is appended to `report`. */
enum run_status runner_run_step(const struct launch *launch, const struct job *job, const struct display *display,
                                struct buf *report);

/* Called instead of runner_run when no job could be built: shows and reports the failure. */
enum run_status runner_fail(const struct launch *launch, const struct err *why, const struct display *display);

/* Writes the report of a launch line that is wrong, if it asks for one. */
void runner_refuse(const struct launch *launch, const struct err *why);

#endif
