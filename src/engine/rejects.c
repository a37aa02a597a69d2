#include "engine/rejects.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "base/json/write.h"
#include "base/log.h"
#include "base/secret.h"
#include "base/small_file.h"
#include "base/utf8.h"

void rejects_init(struct rejects *rejects, const struct job_settings *settings, const struct run_options *options)
{
    *rejects = (struct rejects){.settings = settings, .options = options, .file = -1};
    pthread_mutex_init(&rejects->lock, NULL);
}

void rejects_destroy(struct rejects *rejects)
{
    if (rejects->file >= 0)
        (void)close(rejects->file);
    pthread_mutex_destroy(&rejects->lock);
}

static void write_value(struct buf *out, struct value value)
{
    if (value.type == TYPE_NULL) {
        buf_add_text(out, "null");
    } else if (value.type == TYPE_BYTES || (type_holds_bytes(value.type) && !utf8_valid(value.as.bytes))) {
        buf_add_text(out, "{\"hex\":\"");
        buf_add_hex(out, value.as.bytes);
        buf_add_text(out, "\"}");
    } else if (type_holds_bytes(value.type)) {
        json_write_string(out, value.as.bytes);
    } else {
        bool bare = value.type <= TYPE_UINT || (value.type <= TYPE_DOUBLE && isfinite(value.as.real));
        buf_add_text(out, bare ? "" : "\"");
        value_format_canonical(out, value);
        buf_add_text(out, bare ? "" : "\"");
    }
}

static const char *origin_of(const struct rejected_row *rejected)
{
    return rejected->batch->origins ? rejected->batch->origins[rejected->row] : rejected->batch->origin;
}

static void write_position(struct buf *out, const struct rejected_row *rejected, const struct schema *source)
{
    const struct batch *batch = rejected->batch;
    buf_add_text(out, "{\"source\":");
    json_write_string(out, bytes_of(origin_of(rejected)));
    buf_printf(out, ",\"%s\":%" PRIu64, batch->ordinal_name, batch->ordinals[rejected->row]);
    for (size_t i = 0; i < source->key_count; i++) {
        buf_add_text(out, i == 0 ? ",\"key\":{" : ",");
        json_write_string(out, bytes_of(source->fields[source->key[i]].name));
        buf_add_char(out, ':');
        write_value(out, rejected->values[source->key[i]]);
    }
    buf_add_text(out, source->key_count > 0 ? "}}" : "}");
}

static void write_line(struct buf *out, const struct rejected_row *rejected, const struct schema *source)
{
    buf_add_text(out, "{\"position\":");
    write_position(out, rejected, source);
    buf_printf(out, ",\"stage\":\"%s\",\"column\":", rejected->stage);
    if (rejected->column)
        json_write_string(out, bytes_of(rejected->column));
    else
        buf_add_text(out, "null");
    buf_add_text(out, ",\"reason\":");
    AUTO_BUF reason = {0};
    secret_mask(&reason, rejected->reason);
    json_write_string(out, buf_bytes(&reason));
    buf_add_text(out, ",\"values\":[");
    for (size_t i = 0; i < rejected->width; i++) {
        buf_add_text(out, i > 0 ? "," : "");
        write_value(out, rejected->values[i]);
    }
    buf_add_text(out, "]}\n");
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
    int64_t most = rejects->settings->logged_rejects;
    if (most != NO_LIMIT && rejects->count > (uint64_t)most) {
        if (rejects->count == (uint64_t)most + 1)
            log_warn("further rejected rows are only in %s", rejects->options->reject_file);
        return;
    }
    AUTO_BUF summary = {0};
    rejected->summary = summarize(&summary, rejected, source);
    if (rejects->options->on_reject)
        rejects->options->on_reject(rejects->options->context, rejected);
    else
        log_warn("rejected %s", rejected->summary);
    rejected->summary = NULL;
}

static bool open_file(struct rejects *rejects, struct err *err)
{
    rejects->file = private_file_open(rejects->options->reject_file, rejects->keep_file ? O_APPEND : O_TRUNC, err);
    return rejects->file >= 0 || err_wrap(err, "creating the reject file");
}

static bool append(struct rejects *rejects, const struct buf *lines, struct err *err)
{
    if (!buf_ok(lines, err) || (rejects->file < 0 && !open_file(rejects, err)))
        return false;
    rejects->unsynced = true;
    for (size_t done = 0; done < lines->size;) {
        ssize_t size = write(rejects->file, lines->data + done, lines->size - done);
        if (size < 0 && errno != EINTR)
            return err_errno(err, errno, "writing the reject file %s", rejects->options->reject_file);
        done += (size_t)MAX_OF(size, 0);
    }
    return true;
}

static int64_t record_limit(const struct rejects *rejects)
{
    const struct job_settings *settings = rejects->settings;
    return rejects->strict && settings->error_records == NO_LIMIT && settings->error_fraction < 0
               ? 0
               : settings->error_records;
}

static bool record_locked(struct rejects *rejects, uint64_t *own_count, const struct batch *batch,
                          const struct reject_origin *origin, struct counters *counters, struct err *err)
{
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
                   limit == rejects->settings->error_records ? "" : ", the default with saved progress or a swap",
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
              err_errno(err, errno, "writing the reject file %s", rejects->options->reject_file);
    rejects->unsynced = !ok;
    pthread_mutex_unlock(&rejects->lock);
    return ok;
}

bool rejects_check_fraction(struct rejects *rejects, const struct counters *total, struct err *err)
{
    double limit = rejects->settings->error_fraction;
    /* As in DataX, filtered rows do not count as read here, and a limit on records takes this one's place. */
    uint64_t read = total->read - total->filtered + rejects->earlier.read - rejects->earlier.filtered;
    uint64_t rejected = total->rejected + rejects->earlier.rejected;
    if (limit < 0 || rejects->settings->error_records != NO_LIMIT || read == 0 ||
        (double)rejected / (double)read <= limit)
        return true;
    rejects->over_limit = true;
    return err_set(err, ERR_FATAL,
                   "%" PRIu64 " of %" PRIu64 " rows were rejected, more than errorLimit.percentage (%g) allows",
                   rejected, read, limit);
}
