#include "engine/report/report.h"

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

static void put_masked(struct json_writer *json, const char *key, const char *text)
{
    if (!text) {
        json_put_null(json, key);
        return;
    }
    AUTO_BUF masked = {0};
    secret_mask(&masked, text);
    json_put_bytes(json, key, buf_bytes(&masked));
}

static void put_counters(struct json_writer *json, const struct counters *counters)
{
    json_put_uint(json, "read", counters->read);
    json_put_uint(json, "written", counters->written);
    json_put_uint(json, "rejected", counters->rejected);
    json_put_uint(json, "filtered", counters->filtered);
    json_put_uint(json, "skipped", counters->skipped);
    json_put_uint(json, "abandoned", counters->abandoned);
    json_put_uint(json, "bytes", counters->bytes);
}

static void put_adjustments(struct json_writer *json, const struct report *report)
{
    json_begin_array(json, "changes");
    for (size_t i = 0; i < report->adjustment_count; i++) {
        json_begin_object(json, NULL);
        put_masked(json, "column", report->adjustments[i].column);
        put_masked(json, "change", report->adjustments[i].what);
        json_put_uint(json, "count", report->adjustments[i].count);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_tables(struct json_writer *json, const struct report *report)
{
    json_begin_array(json, "tables");
    for (size_t i = 0; i < report->table_count; i++) {
        const struct table_report *table = &report->tables[i];
        json_begin_object(json, NULL);
        put_masked(json, "source", table->source);
        put_masked(json, "target", table->target);
        if (table->as_of)
            json_put_string(json, "asOf", table->as_of);
        put_counters(json, &table->counters);
        if (table->error)
            put_masked(json, "error", table->error);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_omissions(struct json_writer *json, const struct report *report)
{
    json_begin_array(json, "notCarriedOver");
    for (size_t i = 0; i < report->omission_count; i++) {
        json_begin_object(json, NULL);
        put_masked(json, "table", report->omissions[i].table);
        put_masked(json, "what", report->omissions[i].what);
        json_end_object(json);
    }
    json_end_array(json);
}

/* The lists that may be long come last, so that a reader who wants only the totals can stop before them. */
void report_write_json(struct buf *out, const struct report *report)
{
    struct json_writer json = json_spaced(out, 2);
    json_begin_object(&json, NULL);
    json_put_string(&json, "status", run_status_name(report->status));
    json_put_int(&json, "exit", report->status);
    json_put_bool(&json, "dryRun", report->dry_run);
    put_counters(&json, &report->totals.counters);
    json_put_fixed(&json, "seconds", report->seconds, 3);
    put_masked(&json, "error", report->error.kind == ERR_NONE ? NULL : report->error.text);
    put_masked(&json, "nothingDone", report->nothing_done);
    put_masked(&json, "rejectFile", report->reject_file);
    if (report->days > 0) {
        json_begin_object(&json, "asOf");
        json_put_uint(&json, "days", report->days);
        json_put_uint(&json, "done", report->days_done);
        put_masked(&json, "left", report->days_left);
        json_end_object(&json);
    }
    secret_mask(json_put_key(&json, "cursors"), report->cursors ? report->cursors : "null");
    put_adjustments(&json, report);
    put_tables(&json, report);
    if (report->omission_count > 0)
        put_omissions(&json, report);
    json_end_object(&json);
    buf_add_char(out, '\n');
}

void report_write_progress(struct buf *out, const struct run_progress *progress)
{
    struct json_writer json = json_spaced(out, 0);
    json_begin_object(&json, NULL);
    json_put_fixed(&json, "milliseconds", progress->seconds * 1000, 0);
    put_counters(&json, &progress->counters);
    if (progress->has_lag)
        json_put_uint(&json, "lag", progress->lag);
    json_put_uint(&json, "expected", progress->expected_rows);
    json_put_uint(&json, "splits", progress->splits);
    json_put_uint(&json, "finishedSplits", progress->finished_splits);
    json_end_object(&json);
    buf_add_char(out, '\n');
}
