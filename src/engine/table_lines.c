#include "engine/table_lines.h"

#include "base/assert.h"
#include "engine/core/pipeline.h"

void table_lines_add(struct table_lines *lines, const struct transfer *transfer, bool finished)
{
    const struct run_context *run = transfer->run;
    ASSERT_THREAD(run->planning_thread);
    *lines = (struct table_lines){.added = true, .first = report_count_tables(run->report)};
    size_t table = 0;
    for (struct pipeline *pipeline = transfer->pipelines; pipeline; pipeline = pipeline->next, table++) {
        const char *error = transfer_failure_of(transfer, table);
        run_counters_close_table(run->totals, &pipeline->counters, finished && !error);
        const char *target = pipeline->target ? pipeline->target->name : transfer->writer->plugin.name;
        struct table_report line = {pipeline->source->name, target, pipeline->counters.rows, .error = error};
        /* A change table that got no change has no line, and one that was described twice has only one. */
        if (transfer->reader->gives_changes) {
            if (line.counters.read + line.counters.abandoned == 0)
                continue;
            if (pipeline->target && report_merge_table(run->report, lines->first, &line))
                continue;
        }
        report_add_table(run->report, &line);
    }
}

void table_lines_fail(struct table_lines *lines, const struct transfer *transfer, const struct err *why)
{
    struct report_builder *report = transfer->run->report;
    if (!lines->added)
        table_lines_add(lines, transfer, false);
    if (lines->first == report_count_tables(report))
        report_add_table(report, &(struct table_report){.source = transfer->entry->reader.path,
                                                        .target = transfer->writer->plugin.name});
    /* An entry may fail with the error of one table. That does not concern the others, if they have their own targets.
     */
    bool is_table_error =
        failures_count(transfer->failures) > 0 && strcmp(why->text, failures_first(transfer->failures)->text) == 0;
    if (!is_table_error || !transfer_tables_fail_alone(transfer))
        report_fail_tables(report, lines->first, why->text);
}
