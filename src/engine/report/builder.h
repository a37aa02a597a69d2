/* builder.h: collects the lists of a run's report: its tables, the adjusted values, and what was not carried over.
 * Thread-safe. It copies the texts that it is given, except where a function says otherwise. */
#ifndef ENGINE_REPORT_BUILDER_H
#define ENGINE_REPORT_BUILDER_H

#include "engine/report/report.h"

struct report_builder;

struct report_builder *report_builder_new(void);          /* NULL when memory runs out. */
void report_builder_free(struct report_builder *builder); /* Accepts NULL. */

/* Adds to the count for a column and a kind of adjustment. `what` is a literal. False when memory runs out. */
MUST_USE bool report_add_adjustment(struct report_builder *builder, const struct adjustment_report *adjustment);
/* A repeated omission is listed once, since an entry may be described several times. */
void report_add_omission(struct report_builder *builder, const char *table, const char *what);
void report_set_cursors(struct report_builder *builder, const char *cursors);

/* Each table is a line of the report. `first_line` is what report_count_tables gave before an entry added its own. */
size_t report_count_tables(struct report_builder *builder);
/* When memory runs out the line is left out, and the totals still stand. */
void report_add_table(struct report_builder *builder, const struct table_report *table);
/* Adds the counters to the line that has the same target. False if there is none. */
bool report_merge_table(struct report_builder *builder, size_t first_line, const struct table_report *table);
/* Gives the error to each line that has none yet. */
void report_fail_tables(struct report_builder *builder, size_t first_line, const char *error);
/* Sets `as_of` in the lines from `first_line` on. */
void report_date_tables(struct report_builder *builder, size_t first_line, const char *as_of);

/* Sets the report's lists and cursors. They live until report_builder_free. */
void report_fill(struct report_builder *builder, struct report *report);

#endif
