/* upstream.h: the source tables that go into one Hudi table, and what the job has learnt about them. An upstream
 * outlives the table's other parts, so that a job with many tables need not keep those. Planning thread only. */
#ifndef PLUGINS_HUDI_PLAN_UPSTREAM_H
#define PLUGINS_HUDI_PLAN_UPSTREAM_H

#include "plugins/hudi/plan/options.h"
#include "sql/partitions/reload.h"

struct upstream {
    const struct source *source;
    size_t first, count; /* Which of its tables. */
    bool own_table;      /* With "@table": the options serve other tables too, and apply where they fit. */

    /* From upstream_define. */
    bool defined;
    struct table_definition definition; /* Of the first table. */
    struct strings key;                 /* The source's; empty if it has none. */

    /* From describing the table. */
    struct table *targets; /* For each of the source tables: the Hudi table's name, and what its rows are cast to. */
    struct reload reload;  /* For a replace. */
    struct target_facts facts;
    bool alters; /* The table is to be made, or its columns are to change. */
};

/* The upstream's tables as a source of their own. */
struct source upstream_source(const struct upstream *upstream);

/* Asks the source for its definition, unless that has been done. An upstream of no tables or of changes has none. */
MUST_USE bool upstream_define(struct upstream *upstream, const struct host *host, struct arena *arena, struct err *err);

/* Keeps a copy of the schema that a table's rows are cast to. */
MUST_USE bool upstream_keep_target(struct upstream *upstream, size_t table, const char *name,
                                   const struct schema *schema, struct arena *arena, struct err *err);

#endif
