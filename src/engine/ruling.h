/* ruling.h: applies the job's rules for tables (src/rules/) to an entry's source. Planning thread only. */
#ifndef ENGINE_RULING_H
#define ENGINE_RULING_H

#include "engine/core/pipeline.h"

/* Checks the rules as far as that needs no table. */
MUST_USE bool ruling_check_entry(const struct transfer *transfer, struct err *err);

/* After the reader's `describe`: sets `ruled`, `source` and the filter of each of the source's pipelines, whose `read`
 * is set. In a job with one entry, a rule that applies to nothing fails it. */
MUST_USE bool ruling_apply(struct transfer *transfer, struct pipeline *pipelines, struct err *err);

/* For a job with several entries, before any runs: describes every source, and fails for a rule that applies to none.
 */
MUST_USE bool ruling_check_job(const struct run_context *run, struct err *err);

#endif
