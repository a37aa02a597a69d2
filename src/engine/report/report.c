#include "engine/report/report.h"

#include <inttypes.h>

#include "base/json/write.h"
#include "base/secret.h"

const char *run_status_name(enum run_status status)
{
    switch (status) {
    case RUN_DONE:
        return "done";
    case RUN_DONE_WITH_REJECTS:
        return "done_with_rejects";
    case RUN_WRONG_JOB:
        return "wrong_job";
    case RUN_HELD:
        return "held";
    case RUN_STOPPED:
        return "stopped";
    default:
        return "failed";
    }
}

static void write_text(struct buf *out, const char *key, const char *text)
{
    buf_printf(out, "\"%s\": ", key);
    if (!text) {
        buf_add_text(out, "null");
        return;
    }
    AUTO_BUF masked = {0};
    secret_mask(&masked, text);
    json_write_string(out, buf_bytes(&masked));
}

static void write_counters(struct buf *out, const struct counters *counters, const char *separator)
{
    const struct {
        const char *key;
        uint64_t count;
    } counts[] = {
        {"read", counters->read},         {"written", counters->written}, {"rejected", counters->rejected},
        {"filtered", counters->filtered}, {"skipped", counters->skipped}, {"abandoned", counters->abandoned},
        {"bytes", counters->bytes},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        buf_printf(out, "%s\"%s\": %" PRIu64, separator, counts[i].key, counts[i].count);
}

void report_write_json(struct buf *out, const struct report *report)
{
    buf_printf(out, "{\n  \"status\": \"%s\",\n  \"exit\": %d,\n  \"dryRun\": %s", run_status_name(report->status),
               (int)report->status, report->dry_run ? "true" : "false");
    write_counters(out, &report->totals.counters, ",\n  ");
    buf_printf(out, ",\n  \"seconds\": %.3f,\n  ", report->seconds);
    write_text(out, "error", report->error.kind == ERR_NONE ? NULL : report->error.text);
    buf_add_text(out, ",\n  ");
    write_text(out, "nothingDone", report->nothing_done);
    buf_add_text(out, ",\n  ");
    write_text(out, "rejectFile", report->reject_file);
    buf_add_text(out, ",\n  \"cursors\": ");
    secret_mask(out, report->cursors ? report->cursors : "null");
    buf_add_text(out, ",\n  \"changes\": [");
    for (size_t i = 0; i < report->adjustment_count; i++) {
        buf_add_text(out, i > 0 ? ",\n    {" : "\n    {");
        write_text(out, "column", report->adjustments[i].column);
        buf_add_text(out, ", ");
        write_text(out, "change", report->adjustments[i].what);
        buf_printf(out, ", \"count\": %" PRIu64 "}", report->adjustments[i].count);
    }
    buf_add_text(out, "],\n  \"tables\": [");
    for (size_t i = 0; i < report->table_count; i++) {
        buf_add_text(out, i > 0 ? ",\n    {" : "\n    {");
        write_text(out, "source", report->tables[i].source);
        buf_add_text(out, ", ");
        write_text(out, "target", report->tables[i].target);
        write_counters(out, &report->tables[i].counters, ", ");
        if (report->tables[i].error) {
            buf_add_text(out, ", ");
            write_text(out, "error", report->tables[i].error);
        }
        buf_add_char(out, '}');
    }
    buf_add_text(out, report->omission_count > 0 ? "],\n  \"notCarriedOver\": [" : "");
    for (size_t i = 0; i < report->omission_count; i++) {
        buf_add_text(out, i > 0 ? ",\n    {" : "\n    {");
        write_text(out, "table", report->omissions[i].table);
        buf_add_text(out, ", ");
        write_text(out, "what", report->omissions[i].what);
        buf_add_char(out, '}');
    }
    buf_add_text(out, "]\n}\n");
}

void report_write_progress(struct buf *out, const struct run_progress *progress)
{
    buf_printf(out, "{\"milliseconds\": %.0f", progress->seconds * 1000);
    write_counters(out, &progress->counters, ", ");
    if (progress->has_lag)
        buf_printf(out, ", \"lag\": %" PRIu64, progress->lag);
    buf_printf(out, ", \"expected\": %" PRIu64 ", \"splits\": %zu, \"finishedSplits\": %zu}\n", progress->expected_rows,
               progress->splits, progress->finished_splits);
}
