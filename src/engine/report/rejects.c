#include "engine/report/rejects.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/assert.h"
#include "base/json/write.h"
#include "base/log.h"
#include "base/secret.h"
#include "base/small_file.h"
#include "base/utf8.h"
#include "engine/report/counters.h"

struct rejects {
    struct reject_options options;
    bool strict, keep_file; /* They change only while no rows move, so they are read without the lock. */

    pthread_mutex_t lock; /* Guards the rest. */
    int file;             /* -1 until the first row is rejected. */
    bool unsynced, over_limit;
    uint64_t count;
    struct counters earlier; /* The rows of the runs that this one resumes. */
};

struct rejects *rejects_new(const struct reject_options *options)
{
    struct rejects *rejects = malloc(sizeof *rejects);
    if (!rejects)
        return NULL;
    *rejects = (struct rejects){.options = *options, .file = -1};
    pthread_mutex_init(&rejects->lock, NULL);
    return rejects;
}

void rejects_free(struct rejects *rejects)
{
    if (!rejects)
        return;
    if (rejects->file >= 0)
        (void)close(rejects->file);
    pthread_mutex_destroy(&rejects->lock);
    free(rejects);
}

void rejects_begin_entry(struct rejects *rejects, bool strict, bool keep_file)
{
    rejects->strict = strict;
    rejects->keep_file |= keep_file;
}

void rejects_add_earlier(struct rejects *rejects, const struct counters *earlier)
{
    pthread_mutex_lock(&rejects->lock);
    counters_add(&rejects->earlier, earlier);
    pthread_mutex_unlock(&rejects->lock);
}

void rejects_restart_limits(struct rejects *rejects, const struct counters *so_far)
{
    pthread_mutex_lock(&rejects->lock);
    /* The limits add `earlier` to the run's counters, so the negatives take those rows out. */
    rejects->earlier =
        (struct counters){.read = -so_far->read, .filtered = -so_far->filtered, .rejected = -rejects->count};
    pthread_mutex_unlock(&rejects->lock);
}

static void put_value(struct json_writer *json, const char *key, struct value value)
{
    if (value.type == TYPE_NULL) {
        json_put_null(json, key);
    } else if (value.type == TYPE_BYTES || (type_holds_bytes(value.type) && !utf8_valid(value.as.bytes))) {
        json_begin_object(json, key);
        struct buf *out = json_put_key(json, "hex");
        buf_add_char(out, '"');
        buf_add_hex(out, value.as.bytes);
        buf_add_char(out, '"');
        json_end_object(json);
    } else if (type_holds_bytes(value.type)) {
        json_put_bytes(json, key, value.as.bytes);
    } else {
        /* Numbers and times need no escapes, so they go straight into the line. */
        const char *quote =
            value.type <= TYPE_UINT || (value.type <= TYPE_DOUBLE && isfinite(value.as.real)) ? "" : "\"";
        struct buf *out = json_put_key(json, key);
        buf_add_text(out, quote);
        value_format_canonical(out, value);
        buf_add_text(out, quote);
    }
}

static const char *origin_of(const struct rejected_row *rejected)
{
    return rejected->batch->origins ? rejected->batch->origins[rejected->row] : rejected->batch->origin;
}

static void put_position(struct json_writer *json, const struct rejected_row *rejected, const struct schema *source)
{
    const struct batch *batch = rejected->batch;
    json_begin_object(json, "position");
    json_put_string(json, "source", origin_of(rejected));
    json_put_uint(json, batch->ordinal_name, batch->ordinals[rejected->row]);
    if (source->key_count > 0) {
        json_begin_object(json, "key");
        for (size_t i = 0; i < source->key_count; i++)
            put_value(json, source->fields[source->key[i]].name, rejected->values[source->key[i]]);
        json_end_object(json);
    }
    json_end_object(json);
}

static void write_line(struct buf *out, const struct rejected_row *rejected, const struct schema *source)
{
    AUTO_BUF reason = {0};
    secret_mask(&reason, rejected->reason);
    struct json_writer json = json_compact(out);
    json_begin_object(&json, NULL);
    put_position(&json, rejected, source);
    json_put_string(&json, "stage", rejected->stage);
    json_put_string(&json, "column", rejected->column);
    json_put_bytes(&json, "reason", buf_bytes(&reason));
    json_begin_array(&json, "values");
    for (size_t i = 0; i < rejected->width; i++)
        put_value(&json, NULL, rejected->values[i]);
    json_end_array(&json);
    json_end_object(&json);
    buf_add_char(out, '\n');
}

/* "orders row 500 (id = 500), column note: ..." */
static const char *summarize(struct buf *out, const struct rejected_row *rejected, const struct schema *source)
{
    const struct batch *batch = rejected->batch;
    buf_printf(out, "%s %s %" PRIu64, origin_of(rejected), batch->ordinal_name, batch->ordinals[rejected->row]);
    for (size_t i = 0; i < source->key_count; i++) {
        buf_printf(out, "%s%s = ", i == 0 ? " (" : ", ", source->fields[source->key[i]].name);
        value_describe(out, rejected->values[source->key[i]]);
    }
    buf_add_text(out, source->key_count > 0 ? ")" : "");
    if (rejected->column)
        buf_printf(out, ", column %s", rejected->column);
    buf_printf(out, ": %s", rejected->reason);
    return buf_text(out);
}

static void show(const struct rejects *rejects, struct rejected_row *rejected, const struct schema *source)
{
    int64_t max_shown = rejects->options.settings->logged_rejects;
    if (max_shown != NO_LIMIT && rejects->count > (uint64_t)max_shown) {
        if (rejects->count == (uint64_t)max_shown + 1)
            log_warn("further rejected rows are only in %s", rejects->options.file);
        return;
    }
    AUTO_BUF summary = {0};
    rejected->summary = summarize(&summary, rejected, source);
    if (rejects->options.show)
        rejects->options.show(rejects->options.context, rejected);
    else
        log_warn("rejected %s", rejected->summary);
    rejected->summary = NULL;
}

static bool open_file(struct rejects *rejects, struct err *err)
{
    rejects->file = private_file_open(rejects->options.file, rejects->keep_file ? O_APPEND : O_TRUNC, err);
    return rejects->file >= 0 || err_wrap(err, "creating the reject file");
}

static bool append(struct rejects *rejects, const struct buf *lines, struct err *err)
{
    ASSERT_HOLDS(&rejects->lock);
    if (!buf_ok(lines, err))
        return false;
    if (rejects->file < 0 && !open_file(rejects, err))
        return false;
    rejects->unsynced = true;
    for (size_t done = 0; done < lines->size;) {
        ssize_t size = write(rejects->file, lines->data + done, lines->size - done);
        if (size < 0 && errno != EINTR)
            return err_errno(err, errno, "writing the reject file %s", rejects->options.file);
        done += (size_t)MAX_OF(size, 0);
    }
    return true;
}

static int64_t record_limit(const struct rejects *rejects)
{
    const struct job_settings *settings = rejects->options.settings;
    return rejects->strict && settings->error_records == NO_LIMIT && settings->error_fraction < 0
               ? 0
               : settings->error_records;
}

static bool record_locked(struct rejects *rejects, uint64_t *own_count, const struct batch *batch,
                          const struct reject_origin *origin, struct counters *counters, struct err *err)
{
    ASSERT_HOLDS(&rejects->lock);
    if (rejects->over_limit)
        return err_set(err, ERR_CANCELLED, "the job was stopped");
    int64_t limit = record_limit(rejects);
    AUTO_BUF lines = {0};
    AUTO_BUF last = {0};
    __attribute__((cleanup(shown_row_free))) struct shown_row shown = {0};
    const struct schema *source = origin->source;
    bool over_limit = false;
    for (size_t row = 0; row < batch->rows && !over_limit; row++) {
        if (batch->fates[row] != ROW_REJECTED)
            continue;
        int column = batch->rejections[row].column;
        if (!masks_show_row(origin->masks, origin->steps_done, batch, row, source->count, &shown))
            return err_no_memory(err);
        struct rejected_row rejected = {
            batch, row, shown.values, shown.width, buf_text(&shown.reason), .stage = origin->stage};
        if (column >= 0 && (size_t)column < batch->schema->count)
            rejected.column = batch->schema->fields[column].name;
        rejects->count++;
        counters->rejected++;
        for (size_t i = 0; i < source->count; i++)
            counters->rejected_bytes += value_size(column_get(&batch->as_read[i], row));
        write_line(&lines, &rejected, source);
        show(rejects, &rejected, source);
        uint64_t counted = own_count ? ++*own_count : rejects->count + rejects->earlier.rejected;
        over_limit = limit != NO_LIMIT && counted > (uint64_t)limit;
        if (over_limit)
            summarize(&last, &rejected, source);
    }
    rejects->over_limit = over_limit && !own_count;
    if ((lines.size > 0 || lines.failed) && !append(rejects, &lines, err))
        return false;
    return !over_limit ||
           err_set(err, ERR_FATAL,
                   "more rows were rejected than errorLimit.record (%" PRId64 "%s) allows; the last was %s", limit,
                   limit == rejects->options.settings->error_records ? ""
                                                                     : ", the default with saved progress or a swap",
                   buf_text(&last));
}

bool rejects_record(struct rejects *rejects, uint64_t *own_count, const struct batch *batch,
                    const struct reject_origin *origin, struct counters *counters, struct err *err)
{
    pthread_mutex_lock(&rejects->lock);
    bool ok = record_locked(rejects, own_count, batch, origin, counters, err);
    pthread_mutex_unlock(&rejects->lock);
    return ok;
}

size_t rejects_room(struct rejects *rejects, const uint64_t *own_count)
{
    if (record_limit(rejects) == NO_LIMIT)
        return SIZE_MAX;
    uint64_t limit = (uint64_t)record_limit(rejects);
    pthread_mutex_lock(&rejects->lock);
    size_t room = limit - MIN_OF(limit, own_count ? *own_count : rejects->count + rejects->earlier.rejected);
    pthread_mutex_unlock(&rejects->lock);
    return room;
}

bool rejects_sync(struct rejects *rejects, struct err *err)
{
    pthread_mutex_lock(&rejects->lock);
    /* EINVAL: a pipe or a terminal, which has nothing to sync. */
    bool ok = !rejects->unsynced || fsync(rejects->file) == 0 || errno == EINVAL ||
              err_errno(err, errno, "writing the reject file %s", rejects->options.file);
    rejects->unsynced = !ok;
    pthread_mutex_unlock(&rejects->lock);
    return ok;
}

static bool check_fraction(struct rejects *rejects, const struct counters *total, struct err *err)
{
    ASSERT_HOLDS(&rejects->lock);
    double limit = rejects->options.settings->error_fraction;
    /* As in DataX, filtered rows do not count as read here, and errorLimit.record overrides this limit. */
    uint64_t read = total->read - total->filtered + rejects->earlier.read - rejects->earlier.filtered;
    uint64_t rejected = total->rejected + rejects->earlier.rejected;
    if (limit < 0 || rejects->options.settings->error_records != NO_LIMIT || read == 0 ||
        (double)rejected / (double)read <= limit)
        return true;
    rejects->over_limit = true;
    return err_set(err, ERR_FATAL,
                   "%" PRIu64 " of %" PRIu64 " rows were rejected, more than errorLimit.percentage (%g) allows",
                   rejected, read, limit);
}

bool rejects_check_fraction(struct rejects *rejects, const struct counters *total, struct err *err)
{
    pthread_mutex_lock(&rejects->lock);
    bool ok = check_fraction(rejects, total, err);
    pthread_mutex_unlock(&rejects->lock);
    return ok;
}

struct reject_summary rejects_summary(struct rejects *rejects)
{
    pthread_mutex_lock(&rejects->lock);
    struct reject_summary summary = {rejects->count, rejects->over_limit,
                                     rejects->file >= 0 ? rejects->options.file : NULL};
    pthread_mutex_unlock(&rejects->lock);
    return summary;
}
