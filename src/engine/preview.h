/* preview.h: reads a source ahead of the run, for a writer that must know the values before it can create their table.
 */
#ifndef ENGINE_PREVIEW_H
#define ENGINE_PREVIEW_H

#include "engine/core/transfer.h"

/* Answers host_preview. Planning thread only. */
MUST_USE bool preview_rows(struct transfer *transfer, size_t table, host_preview_fn *visit, void *context,
                           struct err *err);

#endif
