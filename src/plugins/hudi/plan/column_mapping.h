/* column_mapping.h: pairs the source's columns with the table's by name, and adds those that the table lacks to its
 * schema in memory.
 *
 * The job owns the mapper, and the mapper owns the mappings. A mapping never changes once it is made, so a task may use
 * one while the reader's thread asks for another. */
#ifndef PLUGINS_HUDI_PLAN_COLUMN_MAPPING_H
#define PLUGINS_HUDI_PLAN_COLUMN_MAPPING_H

#include "plugins/hudi/plan/binding.h"
#include "rowferry/plugin.h"

/* The job's `date` and `datetime` columns are stored as text. */
enum text_form { NOT_TEXT, DATE_TEXT, DATETIME_TEXT };

/* How batches of one schema become rows of the table. */
struct column_mapping {
    struct change_table table; /* Batches are cast to its schema. It comes first, so a batch of changes leads here. */
    size_t width;              /* The number of the table's columns when the mapping was made. */
    size_t *sources;           /* For each of the table's columns: the batch's column, or ABSENT_COLUMN. */
    enum text_form *forms;     /* For each of the batch's columns. */
    size_t deleted_column;     /* The table's DELETED_COLUMN, or ABSENT_COLUMN. */
};

struct column_mapper;

/* Parses the job's `column`. */
struct column_mapper *column_mapper_new(struct binding *binding, struct err *err);
void column_mapper_free(struct column_mapper *mapper); /* Accepts NULL. */

/* Follows binding_load, and gives a mapping for each of the upstream's tables. That of a table with no columns has no
 * `sources`. With `verbose`, this and later calls log the columns that they add. */
const struct column_mapping *column_mapper_plan(struct column_mapper *mapper, const struct upstream *upstream,
                                                bool verbose, struct err *err);

/* Answers the writer's `find_table`, on the reader's thread. `*widened` is set if columns were added to a table that
 * had some. */
MUST_USE bool column_mapper_find_table(struct column_mapper *mapper, const struct table_request *request,
                                       struct change_table **found, bool *widened, struct err *err);

/* Any thread. Turns the batch's dates into text where the job asks for that. */
MUST_USE bool column_mapping_format_dates(const struct column_mapping *mapping, struct batch *batch,
                                          const struct host *host, struct err *err);

#endif
