/* archive.h: moves old instants from the timeline into the archive's files. */
#ifndef PLUGINS_HUDI_SERVICES_ARCHIVE_H
#define PLUGINS_HUDI_SERVICES_ARCHIVE_H

#include "plugins/hudi/commit/table_lock.h"

/* Leaves as many commits on the timeline as cleaning and compaction need to see. */
MUST_USE bool archive_if_due(const struct table_lock *lock, size_t keep_commits, size_t compact_after, struct err *err);

/* Sets `*value` from the newest archived commit whose extraMetadata has the key, or to NULL. It needs no lock. */
MUST_USE bool archive_find_metadata(const struct hudi_table *table, const char *key, struct arena *arena,
                                    const char **value, struct err *err);

#endif
