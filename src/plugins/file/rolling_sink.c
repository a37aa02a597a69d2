#include "plugins/file/rolling_sink.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/assert.h"
#include "data/value_text.h"
#include "plugins/file/formats.h"
#include "plugins/file/sink_names.h"

/* A run of files, of which the last may be open. */
struct series {
    void *file; /* A task of file_sink. */
    size_t count;
};

/* The one file that several tasks write. Its lock guards the rest, and is held while a batch is encoded. */
struct share {
    pthread_mutex_t lock;
    struct series series;
    const struct schema *schema;
    size_t opened, committed;
};

struct rolling {
    struct rolling_rules rules;
    struct share *shares; /* For `single`: one for each of the destination's prefixes. */
    size_t share_count;
};

struct rolling_task {
    struct file_sink *job;
    struct write_task task;
    struct series own;
    struct share *share; /* May be NULL. */
    size_t sharers;
};

bool rolling_sink_init(struct file_sink *job, struct rolling_rules rules, struct err *err)
{
    if (!(job->rolling = ARENA_NEW(&job->arena, struct rolling, 1)))
        return err_no_memory(err);
    bool exact = job->content->exact_name && !job->to_stdout;
    if (exact && job->destination.mode == WRITE_APPEND)
        return host_refuse(job->host, "writeMode", err, "with exactName it must be truncate or nonConflict");
    if (job->destination.scope == SCOPE_FOLDER && (exact || sink_names_follow_tables(job)))
        return host_refuse(job->host, "writeMode", err, "with exactName or @table, use truncate in place of overwrite");
    if (exact)
        job->destination.naming = NAMING_EXACT;
    job->destination.with_parts = exact;
    job->rolling->rules = exact || job->to_stdout ? (struct rolling_rules){.single = true} : rules;
    return true;
}

bool rolling_sink_prepare(void *self, struct err *err)
{
    struct file_sink *job = self;
    struct rolling *rolling = job->rolling;
    size_t count = rolling->rules.single ? MAX_OF(job->destination.prefix_count, 1) : 0;
    if (!(rolling->shares = ARENA_NEW(&job->arena, struct share, count + 1)))
        return err_no_memory(err);
    for (; rolling->share_count < count; rolling->share_count++)
        rolling->shares[rolling->share_count] = (struct share){.lock = PTHREAD_MUTEX_INITIALIZER};
    return file_sink_prepare(job, err);
}

static void close_file(struct series *series)
{
    if (series->file)
        file_sink_close_task(series->file);
    series->file = NULL;
}

static bool end_file(struct series *series, struct err *err)
{
    enum durability durability;
    bool ended = !series->file || file_sink_commit(series->file, NULL, &durability, err);
    close_file(series);
    return ended;
}

static bool add_label(const struct rolling_task *self, const struct batch *batch, struct buf *label, struct err *err)
{
    size_t count = self->job->rolling->rules.label_columns, width = batch->schema->count;
    if (count > width)
        return host_refuse(self->job->host, "partition", err, "it names %zu columns, but a row has %zu", count, width);
    for (size_t i = width - count; i < width; i++) {
        struct value value = column_get(&batch->columns[i], 0);
        buf_add_char(label, '_');
        size_t start = label->size;
        if (value.type == TYPE_NULL)
            buf_add_text(label, "null");
        else
            value_format_canonical(label, value);
        for (size_t k = start; k < label->size; k++)
            if (label->data[k] == '/' || (unsigned char)label->data[k] < ' ')
                label->data[k] = '_';
    }
    return true;
}

/* `first` is the batch whose first row labels the file, or NULL for an empty file. */
static bool start_file(struct rolling_task *self, struct series *series, const struct batch *first, struct err *err)
{
    struct write_task task = self->task;
    AUTO_BUF label = {0};
    if (first && !add_label(self, first, &label, err))
        return false;
    if (series->count > 0)
        buf_printf(&label, "_%04zu", series->count);
    task.index =
        self->share ? (size_t)(self->share - self->job->rolling->shares) : task.index + series->count * task.count;
    series->count++;
    if (!buf_ok(&label, err))
        return false;
    if (!self->job->to_stdout &&
        !staging_label(self->job->staging, task.index, task.table, self->task.index, buf_text(&label), err))
        return false;
    series->file = file_sink_open(self->job, &task, err);
    return series->file != NULL;
}

static bool join_single(struct share *share, size_t sharers, const struct write_task *task, struct err *err)
{
    pthread_mutex_lock(&share->lock);
    bool again = ++share->opened > sharers;
    if (!share->schema)
        share->schema = task->schema;
    bool alike = share->schema->count == task->schema->count;
    for (size_t i = 0; alike && i < task->schema->count; i++)
        alike = share->schema->fields[i].type == task->schema->fields[i].type;
    pthread_mutex_unlock(&share->lock);
    if (again)
        return err_set(err, ERR_FATAL, "for a single file a task cannot be started again");
    return alike || err_set(err, ERR_FATAL, "for a single file all tables must have the same columns");
}

/* A task that is started again may need fewer files than it had. */
static bool drop_earlier(struct file_sink *job, const struct write_task *task, struct err *err)
{
    bool dropped = true;
    for (size_t index = task->index; dropped; index += task->count)
        if (!staging_drop(job->staging, index, &dropped, err))
            return false;
    return true;
}

void *rolling_sink_open(void *job, const struct write_task *task, struct err *err)
{
    struct rolling *rolling = ((struct file_sink *)job)->rolling;
    bool by_table = ((struct file_sink *)job)->destination.prefixes != NULL;
    struct share *share = rolling->rules.single ? &rolling->shares[by_table ? task->table : 0] : NULL;
    size_t sharers = by_table ? task->table_splits : task->count;
    if (!(share ? join_single(share, sharers, task, err) : drop_earlier(job, task, err)))
        return NULL;
    struct rolling_task *self = malloc(sizeof *self);
    if (self)
        *self = (struct rolling_task){job, *task, {0}, share, sharers};
    else
        (void)err_no_memory(err);
    return self;
}

static bool write_series(struct rolling_task *self, struct series *series, struct batch *batch, struct err *err)
{
    ASSERT(!self->share || mutex_is_held(&self->share->lock));
    uint64_t max_size = self->job->rolling->rules.max_size;
    bool full = series->file && max_size > 0 && file_sink_size(series->file) >= max_size;
    if (full && !end_file(series, err))
        return false;
    if (!series->file && !start_file(self, series, batch, err))
        return false;
    return file_sink_write(series->file, batch, err);
}

bool rolling_sink_write(void *task, struct batch *batch, struct err *err)
{
    struct rolling_task *self = task;
    if (!self->share)
        return write_series(self, &self->own, batch, err);
    pthread_mutex_lock(&self->share->lock);
    bool written = write_series(self, &self->share->series, batch, err);
    pthread_mutex_unlock(&self->share->lock);
    return written;
}

static bool end_series(struct rolling_task *self, struct series *series, struct err *err)
{
    ASSERT(!self->share || mutex_is_held(&self->share->lock));
    bool needs_empty_file = series->count == 0 && !self->job->rolling->rules.skips_empty;
    if (needs_empty_file && !start_file(self, series, NULL, err))
        return false;
    return end_file(series, err);
}

bool rolling_sink_commit(void *task, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)progress;
    struct rolling_task *self = task;
    struct share *share = self->share;
    *durability = COMMIT_DEFERRED;
    if (!share)
        return end_series(self, &self->own, err);
    pthread_mutex_lock(&share->lock);
    bool committed = ++share->committed < self->sharers || end_series(self, &share->series, err);
    pthread_mutex_unlock(&share->lock);
    return committed;
}

void rolling_sink_close_task(void *task)
{
    close_file(&((struct rolling_task *)task)->own);
    free(task);
}

/* A table that was given up leaves its file open. */
static void close_shares(const struct file_sink *job)
{
    for (size_t i = 0; i < job->rolling->share_count; i++)
        close_file(&job->rolling->shares[i].series);
}

bool rolling_sink_finish(void *self, const char *state, struct err *err)
{
    close_shares(self);
    return file_sink_finish(self, state, err);
}

void rolling_sink_abort(void *self)
{
    close_shares(self);
    file_sink_abort(self);
}
