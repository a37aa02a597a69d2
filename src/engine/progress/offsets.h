/* offsets.h: positions that outlive a run, such as Kafka's offsets, for a reader with `start_at`. Planning thread only.
 *
 * The document keeps them, merged into one object, as its only cursor. The records of a run that did not end hold newer
 * ones. The three functions that take a `struct saved` set its `offsets` and `next_cursors`. */
#ifndef ENGINE_PROGRESS_OFFSETS_H
#define ENGINE_PROGRESS_OFFSETS_H

#include "base/json/write.h"
#include "engine/progress/saved.h"

/* Whether the job saves its progress for the sake of its reader's offsets. */
bool offsets_are_wanted(const struct transfer *transfer);
/* The job's name, or else the one that the reader proposes. May be NULL. */
const char *offsets_job_name(const struct transfer *transfer);

/* Takes the offsets from the document and the records that were loaded. */
MUST_USE bool offsets_load(struct saved *saved, struct err *err);
/* Adds the starting points that the reader has chosen. */
MUST_USE bool offsets_begin(struct saved *saved, struct err *err);
/* Adds the positions at which this run's splits ended. `positions` is by split, and may hold NULL. */
MUST_USE bool offsets_advance(struct saved *saved, const char *const *positions, struct err *err);

/* Writes the member "offsets" with the numbers alone, without what a reader keeps beside them. */
void offsets_show(const struct json *offsets, struct json_writer *json);

#endif
