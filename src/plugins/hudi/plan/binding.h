/* binding.h: ties a job to its table: checks the options against the table that is there, or configures a new one from
 * them, and finds the columns that identify and order its rows.
 *
 * This folder plans a write, and changes nothing in the table. options.h has the job's parameters, column_mapping.h
 * pairs the source's columns with the table's, and evolution.h lets the table's follow them.
 *
 * The job owns the binding. Tasks and workers only read it. */
#ifndef PLUGINS_HUDI_PLAN_BINDING_H
#define PLUGINS_HUDI_PLAN_BINDING_H

#include "plugins/hudi/plan/upstream.h"
#include "plugins/hudi/table/keys.h"

struct binding {
    const struct hudi_write_options *options;
    const struct host *host;
    struct hudi_table *table;
    struct arena arena;
    const struct upstream *upstream; /* NULL while only progress is written. */

    /* From binding_load. */
    bool global;               /* A key is unique in the whole table, not only in its partition. */
    const char *stored_schema; /* The table's Avro schema before this job added to it; NULL if it had none. */
    size_t stored_width;       /* The number of columns in that schema. */

    /* From evolution_plan. */
    bool rewrites; /* A column has another name or type than in the files, so all of them are written again. */
    bool converts; /* A column has another kind of type. */

    /* From binding_find_keys. */
    struct key_rules keys;
    bool has_rows;
    size_t precombine; /* The ordering column, or ABSENT_COLUMN. */
    bool ordered;      /* Of two rows with one key, that with the greater ordering value wins. Otherwise the later. */
};

/* Checks the options by themselves. binding_free must follow, even after a failure. */
MUST_USE bool binding_init(struct binding *binding, const struct hudi_write_options *options, struct hudi_table *table,
                           struct err *err);
void binding_free(struct binding *binding);

/* With "@table", a table is partitioned by those of the columns that it has. This refuses one that none has. */
MUST_USE bool binding_check_partition_names(const struct hudi_write_options *options, const struct source *source,
                                            const struct host *host, struct err *err);

/* Loads the table and checks the options against it, or configures it in memory if it does not exist. */
MUST_USE bool binding_load(struct binding *binding, struct err *err);

/* Whether the key has all the partition columns, so that no row can change its partition. */
bool binding_key_names_partition(const struct binding *binding);

/* For when the table has columns. A job is planned more than once, so warnings are logged only with `verbose`. */
MUST_USE bool binding_find_keys(struct binding *binding, bool verbose, struct err *err);

#endif
