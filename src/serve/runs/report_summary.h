/* report_summary.h: reads the few members of a run's report that the history keeps. A report lists every table and may
 * be large, so it is read as a stream, and memory stays flat. */
#ifndef SERVE_RUNS_REPORT_SUMMARY_H
#define SERVE_RUNS_REPORT_SUMMARY_H

#include "rowferry/json.h"

/* A member that is larger is cut after its last whole item, or left out if it has none. */
#define SUMMARY_MAX_MEMBER_BYTES ((size_t)256 * 1024)

/* Returns an object with the report's read, written, rejected, bytes, error, nothingDone and cursors. NULL if the file
 * cannot be read or breaks off before them, as when the run was killed. */
const struct json *report_summary_read(const char *path, struct arena *arena);

#endif
