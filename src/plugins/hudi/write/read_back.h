/* read_back.h: how `rowferry verify` reads the table that a job writes. */
#ifndef PLUGINS_HUDI_WRITE_READ_BACK_H
#define PLUGINS_HUDI_WRITE_READ_BACK_H

#include "plugins/hudi/plan/column_mapping.h"

/* Describes the table's side of the source table that has this mapping. What `back` points to lives in the arena. */
MUST_USE bool hudi_read_back(const struct binding *binding, const struct column_mapping *mapping, struct arena *arena,
                             struct read_back *back, struct err *err);

#endif
