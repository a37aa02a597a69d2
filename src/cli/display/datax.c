#include "cli/display/datax.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/json/write.h"
#include "base/secret.h"
#include "base/utf8.h"
#include "cli/display/console.h"
#include "cli/display/datax_log.h"
#include "cli/display/text.h"

#define CONTAINER "JobContainer"

enum { LABEL_WIDTH = 26, VALUE_WIDTH = 19 };

static struct {
    int64_t job_id;
    time_t started;
    struct run_progress reported; /* The progress that the last progress line showed. */
} state;

/* DataX counts a row as read when it enters the channel or is dirty, so filtered rows are not among them. */
static uint64_t records_read(const struct counters *counters)
{
    return counters->read - MIN_OF(counters->filtered, counters->read);
}

static struct phrase byte_rate(uint64_t bytes)
{
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB"};
    double scaled = (double)bytes;
    size_t unit = 0;
    for (; scaled >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        scaled /= 1024;
    struct phrase phrase;
    (void)snprintf(phrase.text, sizeof phrase.text, "%.*f%s/s", unit > 0 ? 2 : 0, scaled, units[unit]);
    return phrase;
}

static void add_seconds(struct buf *out, const char *label, double seconds)
{
    uint64_t milliseconds = (uint64_t)(MAX_OF(seconds, 0) * 1000);
    buf_printf(out, "%s %s.%03ds | ", label, text_count(milliseconds / 1000).text, (int)(milliseconds % 1000));
}

static uint64_t per_second(uint64_t now, uint64_t before, double seconds)
{
    return (now - MIN_OF(before, now)) / (uint64_t)MAX_OF(seconds, 1);
}

static bool transformers_ran(const struct counters *counters)
{
    return counters->transformed > 0 || counters->transform_failed > 0 || counters->filtered > 0;
}

static void log_progress_line(const struct run_progress *now, const struct run_progress *before, bool finished)
{
    const struct counters *counters = &now->counters;
    double seconds = now->seconds - before->seconds;
    AUTO_BUF line = {0};
    buf_printf(&line, "Total %" PRIu64 " records, %" PRIu64 " bytes | Speed %s, %" PRIu64 " records/s | ",
               records_read(counters), counters->bytes,
               byte_rate(per_second(counters->bytes, before->counters.bytes, seconds)).text,
               per_second(records_read(counters), records_read(&before->counters), seconds));
    buf_printf(&line, "Error %" PRIu64 " records, %" PRIu64 " bytes | ", counters->rejected, counters->rejected_bytes);
    add_seconds(&line, " All Task WaitWriterTime", now->writer_wait_seconds);
    add_seconds(&line, " All Task WaitReaderTime", now->reader_wait_seconds);
    if (transformers_ran(counters)) {
        /* The first word is misspelt as in DataX. */
        buf_printf(&line,
                   "Transfermor Success %" PRIu64 " records | Transformer Error %" PRIu64 " records | "
                   "Transformer Filter %" PRIu64 " records | ",
                   counters->transformed, counters->transform_failed, counters->filtered);
        add_seconds(&line, "Transformer usedTime", now->transform_seconds);
    }
    double done = finished ? 1 : now->splits > 0 ? (double)now->finished_splits / (double)now->splits : 0;
    buf_printf(&line, "Percentage %.2f%%", done * 100);
    datax_log(LOG_INFO, "StandAloneJobContainerCommunicator", buf_text(&line));
}

static void progress(const struct run_progress *now, bool due)
{
    if (!due)
        return;
    log_progress_line(now, &state.reported, false);
    state.reported = *now;
}

static void add_total(struct buf *out, const char *label, const char *value)
{
    buf_printf(out, "%s%*s: %*s\n", label, LABEL_WIDTH - (int)utf8_length(bytes_of(label)), "", VALUE_WIDTH, value);
}

static void add_count(struct buf *out, const char *label, uint64_t count, const char *unit)
{
    struct phrase value;
    (void)snprintf(value.text, sizeof value.text, "%" PRIu64 "%s", count, unit);
    add_total(out, label, value.text);
}

static void add_moment(struct buf *out, const char *label, time_t moment, const struct zone *zone)
{
    time_t local = moment + zone_offset_at(zone, moment);
    struct tm fields;
    struct phrase value;
    (void)strftime(value.text, sizeof value.text, "%Y-%m-%d %H:%M:%S", gmtime_r(&local, &fields));
    add_total(out, label, value.text);
}

static void log_summary(const struct job *job, const struct report *report)
{
    const struct counters *counters = &report->totals.counters;
    AUTO_BUF text = {0};
    buf_add_char(&text, '\n');
    add_moment(&text, "任务启动时刻", state.started, job->rules.zone);
    add_moment(&text, "任务结束时刻", time(NULL), job->rules.zone);
    add_count(&text, "任务总计耗时", (uint64_t)report->seconds, "s");
    add_total(&text, "任务平均流量", byte_rate(per_second(counters->bytes, 0, report->totals.seconds)).text);
    add_count(&text, "记录写入速度", per_second(counters->written + counters->skipped, 0, report->totals.seconds),
              "rec/s");
    add_count(&text, "读出记录总数", records_read(counters), "");
    add_count(&text, "读写失败总数", counters->rejected, "");
    datax_log(LOG_INFO, CONTAINER, buf_text(&text));
    if (!transformers_ran(counters))
        return;
    buf_clear(&text);
    buf_add_char(&text, '\n');
    add_count(&text, "Transformer成功记录总数", counters->transformed, "");
    add_count(&text, "Transformer失败记录总数", counters->transform_failed, "");
    add_count(&text, "Transformer过滤记录总数", counters->filtered, "");
    datax_log(LOG_INFO, CONTAINER, buf_text(&text));
}

/* DataX's code for the failure, and a description. */
static const char *classify(const struct report *report)
{
    if (report->over_error_limit)
        return "Code:[Framework-14], Description:[The error limit was passed.]";
    if (report->status == RUN_STOPPED)
        return "Code:[Framework-143], Description:[The job was stopped.]";
    if (report->status != RUN_WRONG_JOB)
        return "Code:[Framework-13], Description:[The job failed.]";
    if (report->error.native == JOB_NO_SUCH_PLUGIN)
        return "Code:[Framework-12], Description:[A plugin was not found.]";
    return "Code:[Framework-03], Description:[The job is wrong; nothing was touched.]";
}

void datax_display_failure(const struct report *report)
{
    AUTO_BUF text = {0};
    buf_printf(&text, "\n\n经DataX智能分析,该任务最可能的错误原因是:\n%s. - ", classify(report));
    secret_mask(&text, report->error.text);
    datax_log(LOG_ERROR, "Engine", buf_text(&text));
}

static const char *datax_type(enum type type)
{
    if (type == TYPE_BOOL || type == TYPE_BYTES)
        return type == TYPE_BOOL ? "BOOL" : "BYTES";
    if (type_is_number(type))
        return type == TYPE_INT || type == TYPE_UINT ? "LONG" : "DOUBLE";
    return type_holds_datetime(type) || type == TYPE_TIME ? "DATE" : type == TYPE_NULL ? "NULL" : "STRING";
}

static void put_masked(struct json_writer *json, const char *key, const char *text)
{
    AUTO_BUF masked = {0};
    secret_mask(&masked, text);
    json_put_bytes(json, key, buf_bytes(&masked));
}

/* The reject file has every value whole, so long ones are only described here. */
static void put_raw_data(struct json_writer *json, struct value value)
{
    enum { MAX_SHOWN_BYTES = 1000 };
    AUTO_BUF text = {0};
    if (value.type == TYPE_NULL) {
        json_put_null(json, "rawData");
    } else if (value.type <= TYPE_UINT) {
        value_format_canonical(json_put_key(json, "rawData"), value);
    } else {
        bool abridged =
            type_holds_bytes(value.type) && (value.type == TYPE_BYTES || value.as.bytes.size > MAX_SHOWN_BYTES ||
                                             memchr(value.as.bytes.data, 0, value.as.bytes.size));
        (abridged ? value_describe : value_format_canonical)(&text, value);
        put_masked(json, "rawData", buf_text(&text));
    }
}

static void reject(void *unused, const struct rejected_row *rejected)
{
    (void)unused;
    const struct batch *batch = rejected->batch;
    AUTO_BUF text = {0};
    buf_add_text(&text, "脏数据: \n");
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    put_masked(&json, "message", rejected->summary);
    json_begin_array(&json, "record");
    for (size_t i = 0; i < batch->schema->count; i++) {
        struct value value = rejected->values[i];
        json_begin_object(&json, NULL);
        json_put_uint(&json, "byteSize", value_size(value));
        json_put_uint(&json, "index", i);
        put_raw_data(&json, value);
        json_put_string(&json, "type", datax_type(value.type));
        json_end_object(&json);
    }
    json_end_array(&json);
    json_put_string(&json, "type", strcmp(rejected->stage, "writer") == 0 ? "writer" : "reader");
    json_end_object(&json);
    datax_log(LOG_ERROR, "StdoutPluginCollector", buf_text(&text));
}

static void start(const struct job *job)
{
    AUTO_BUF text = {0};
    buf_add_char(&text, '\n');
    job_describe(job, &text);
    AUTO_BUF masked = {0};
    secret_mask(&masked, buf_text(&text));
    datax_log(LOG_INFO, "Engine", buf_text(&masked));
    datax_log(LOG_INFO, CONTAINER, "DataX jobContainer starts job.");
}

static void finish(const struct job *job, const struct report *report)
{
    static const struct run_progress nothing;
    bool done = report->status == RUN_DONE || report->status == RUN_DONE_WITH_REJECTS;
    if (done && report->dry_run) {
        datax_log(LOG_INFO, CONTAINER, "PreCheck通过");
        return;
    }
    if (done && report->nothing_done)
        log_warn("%s", report->nothing_done);
    if (done) {
        AUTO_BUF text = {0};
        buf_printf(&text, "DataX jobId [%" PRId64 "] completed successfully.", state.job_id);
        datax_log(LOG_INFO, CONTAINER, buf_text(&text));
    }
    if (job && report->status != RUN_WRONG_JOB)
        log_progress_line(&report->totals, &nothing, done);
    console_warn_of_losses(report);
    if (report->status == RUN_DONE_WITH_REJECTS)
        log_warn("!!! ROWS ARE MISSING FROM THE TARGET. The good rows were loaded, and the exit status is 3. "
                 "job.setting.errorLimit, in the job or in conf/core.json, says how many may be rejected. !!!");
    if (done && job)
        log_summary(job, report);
    else
        datax_display_failure(report);
}

struct display datax_display_open(int64_t job_id, const char *reject_folder)
{
    state.job_id = job_id;
    state.started = time(NULL);
    return (struct display){
        .start = start, .progress = progress, .reject = reject, .finish = finish, .reject_folder = reject_folder};
}
