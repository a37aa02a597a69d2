/* accounting.h: gives every row a fate, so that read = written + rejected + filtered + skipped.
 * It connects a transfer's tables to the run's counters and rejects. Any thread, unless a function says otherwise. */
#ifndef ENGINE_CORE_ACCOUNTING_H
#define ENGINE_CORE_ACCOUNTING_H

#include "engine/core/pipeline.h"

/* The stage that marked a row. A cast counts as the writer's. */
enum row_stage { MARKED_BY_READER, MARKED_BY_RULES, MARKED_BY_TRANSFORMER, MARKED_BY_WRITER };

/* Counts the batch's marked rows, records the rejected ones, and removes them all. It adds the number of filtered rows
 * to `*filtered`. Fails if the error limit is crossed. */
MUST_USE bool accounting_remove_marked(const struct transfer *transfer, struct pipeline *pipeline, struct batch *batch,
                                       enum row_stage stage, uint64_t *filtered, struct err *err);

/* How many more of the table's rows may be rejected. */
size_t accounting_reject_room(const struct transfer *transfer, const struct pipeline *pipeline);

/* Applies the limit on the fraction of rejected rows, and makes the reject file durable. */
MUST_USE bool accounting_close_rejects(const struct transfer *transfer, struct err *err);

/* Answers host_count_skipped. The writer does not say whose rows they were, so they are taken from the first tables. */
void accounting_skip_deferred(const struct transfer *transfer, uint64_t rows);

/* Answers host_reject_written. */
MUST_USE bool accounting_reject_written(const struct transfer *transfer, size_t table, struct batch *batch,
                                        struct err *err);

/* Planning thread, once the channels have ended: fails unless every row that was read has a fate. */
MUST_USE bool accounting_check(const struct transfer *transfer, struct err *err);

#endif
