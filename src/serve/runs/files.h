/* files.h: a run's log, report and rejected rows, which lie in the data folder, a thousand runs to a folder. It keeps
 * no state, so any thread may call it. `ending` is log, report or rejects. */
#ifndef SERVE_RUNS_FILES_H
#define SERVE_RUNS_FILES_H

#include "serve/config/config.h"
#include "serve/history/history.h"

/* Builds the file's path in `path`, and returns its text. */
const char *run_file(const struct serve_config *config, int64_t id, const char *ending, struct buf *path);
/* Appends a line, with the time, to the run's log. */
void run_log(const struct serve_config *config, int64_t id, const char *fmt, ...) PRINTF_LIKE(3);
/* Appends at most `max_bytes` from `offset` on; a negative offset counts from the end. Returns the file's size, or -1.
 */
int64_t run_file_read(const struct serve_config *config, int64_t id, const char *ending, int64_t offset,
                      size_t max_bytes, struct buf *out);

/* Removes the files and the history rows of some runs that are beyond keepFor or keepRuns, and returns whether more are
 * left. Each job's newest run stays, and so does a run whose result XXL-JOB has not taken. The caller holds the
 * history's lock. */
bool run_files_purge(const struct serve_config *config, struct history *history);

#endif
