/* outcome.h: makes sure that the process's one run leaves a report and ends within a second of a stop signal. A thread
 * waits for the signals, and one lock guards the state that it shares with the run. */
#ifndef CLI_RUN_OUTCOME_H
#define CLI_RUN_OUTCOME_H

#include "cli/run/outputs.h"
#include "engine/engine.h"

/* Says where the report goes; "-" is stdout, and NULL nowhere. Until outcome_open_outputs has run, it is written only
 * over an earlier report, never over another file. */
void outcome_name_report(const char *path);

/* Checks the outputs, of which the report is the first, against the job. Then it empties the report file, so that an
 * old report never passes for this run's. */
MUST_USE bool outcome_open_outputs(const struct command_output *outputs, size_t count, const struct job *job,
                                   struct err *err);

/* Call before any other thread starts. From then on SIGINT, SIGTERM, SIGQUIT and SIGHUP stop the run that is being
 * watched. If the process outlives that by 900 ms, the report is written from the last progress, and it exits. */
MUST_USE bool outcome_catch_signals(struct err *err);

/* Names the run that a signal stops. Call it with NULL before the run is freed. `reject_file` lives as long as the run.
 */
void outcome_watch(struct run *run, const char *reject_file);
/* Like outcome_watch, for work that is not a run: a signal calls `stop`. */
void outcome_watch_work(void (*stop)(void *work), void *work);
/* Any thread. Keeps the counters for a report that a signal forces. */
void outcome_note_progress(const struct run_progress *progress);

/* Writes the report, if one was named. Only the first call does anything. */
MUST_USE bool outcome_write_report(const struct report *report, struct err *err);
MUST_USE bool outcome_write_text(const struct buf *text, struct err *err);

#endif
