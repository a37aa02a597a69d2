/* runs.h: executes the engine's runs that read the two sides, and stops them. Any thread may call.
 * Its lock guards the list of runs in progress. */
#ifndef TOOLS_VERIFY_RUNS_H
#define TOOLS_VERIFY_RUNS_H

#include "tools/verify/adjustments.h"
#include "tools/verify/comparisons.h"

struct verify_runs;

/* NULL if memory runs out. */
struct verify_runs *verify_runs_new(const struct verify_options *options, struct comparisons *comparisons,
                                    struct adjustments *adjustments);
void verify_runs_free(struct verify_runs *runs); /* Accepts NULL. */

/* Runs a job whose writer is one of the verifier's, without the settings that write or save anything.
 * `take` gets the report, whatever the outcome. */
typedef void report_taker(void *context, const struct report *report);
MUST_USE bool verify_runs_execute(struct verify_runs *runs, struct job *job, enum side side, report_taker *take,
                                  void *context, struct err *err);

/* Runs a job whose own writer puts rows right. */
MUST_USE bool verify_runs_repair(struct verify_runs *runs, struct job *job, struct err *err);

/* Stops every run, and each later one as it starts. */
void verify_runs_stop(struct verify_runs *runs);
/* The same, but leaves the source's run alone: it has failed, and its own error must stand. */
void verify_runs_stop_targets(struct verify_runs *runs);
bool verify_runs_stopping(const struct verify_runs *runs);

/* Logs a rejected row, if it is among the first few. */
void verify_runs_log_reject(struct verify_runs *runs, enum side side, const char *summary);
/* Logs no more of them. A second pass meets the same rows again. */
void verify_runs_mute_rejects(struct verify_runs *runs);

#endif
