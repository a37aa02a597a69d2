/* define.h: gives a writer the definition of a source table. Planning thread only. */
#ifndef ENGINE_DEFINE_H
#define ENGINE_DEFINE_H

#include "engine/core/transfer.h"

/* Answers host_define. */
MUST_USE bool define_source_table(struct transfer *transfer, size_t table, unsigned risks,
                                  struct table_definition *definition, struct err *err);

#endif
