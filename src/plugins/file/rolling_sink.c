#include "plugins/file/rolling_sink.h"

#include <pthread.h>
#include <stdlib.h>

#include "data/value_text.h"

/* A run of files, of which the last may be open. */
struct series {
    void *file; /* A task of file_sink. */
    size_t count;
};

struct rolling {
    struct rolling_rules rules;
    pthread_mutex_t lock; /* Of the rest, which serves `single`. */
    struct series shared;
    const struct schema *schema;
    size_t opened, committed;
};

struct rolling_task {
    struct file_sink *job;
    struct write_task task;
    struct series own;
};

bool rolling_sink_init(struct file_sink *job, struct rolling_rules rules, struct err *err)
{
    if (!(job->rolling = ARENA_NEW(&job->arena, struct rolling, 1)))
        return err_no_memory(err);
    *job->rolling = (struct rolling){rules, .lock = PTHREAD_MUTEX_INITIALIZER};
    return true;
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

/* `first` may be NULL. */
static bool start_file(struct rolling_task *self, struct series *series, const struct batch *first, struct err *err)
{
    struct write_task task = self->task;
    AUTO_BUF label = {0};
    if (first && !add_label(self, first, &label, err))
        return false;
    if (series->count > 0)
        buf_printf(&label, "_%04zu", series->count);
    task.index = self->job->rolling->rules.single ? 0 : task.index + series->count * task.count;
    series->count++;
    return buf_ok(&label, err) &&
           staging_label(self->job->staging, task.index, self->task.index, buf_text(&label), err) &&
           (series->file = file_sink_open(self->job, &task, err));
}

static bool join_single(struct rolling *rolling, const struct write_task *task, struct err *err)
{
    pthread_mutex_lock(&rolling->lock);
    bool again = ++rolling->opened > task->count;
    if (!rolling->schema)
        rolling->schema = task->schema;
    bool alike = rolling->schema->count == task->schema->count;
    for (size_t i = 0; alike && i < task->schema->count; i++)
        alike = rolling->schema->fields[i].type == task->schema->fields[i].type;
    pthread_mutex_unlock(&rolling->lock);
    if (again)
        return err_set(err, ERR_FATAL, "with writeSingleObject a task cannot be started again");
    return alike || err_set(err, ERR_FATAL, "with writeSingleObject all tables must have the same columns");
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
    if (!(rolling->rules.single ? join_single(rolling, task, err) : drop_earlier(job, task, err)))
        return NULL;
    struct rolling_task *self = malloc(sizeof *self);
    if (self)
        *self = (struct rolling_task){job, *task, {0}};
    else
        (void)err_no_memory(err);
    return self;
}

bool rolling_sink_write(void *task, struct batch *batch, struct err *err)
{
    struct rolling_task *self = task;
    struct rolling *rolling = self->job->rolling;
    struct series *series = rolling->rules.single ? &rolling->shared : &self->own;
    if (rolling->rules.single)
        pthread_mutex_lock(&rolling->lock);
    bool full = series->file && rolling->rules.max_size > 0 && file_sink_size(series->file) >= rolling->rules.max_size;
    bool written = (!full || end_file(series, err)) && (series->file || start_file(self, series, batch, err)) &&
                   file_sink_write(series->file, batch, err);
    if (rolling->rules.single)
        pthread_mutex_unlock(&rolling->lock);
    return written;
}

static bool end_series(struct rolling_task *self, struct series *series, struct err *err)
{
    return (series->count > 0 || self->job->rolling->rules.skips_empty || start_file(self, series, NULL, err)) &&
           end_file(series, err);
}

bool rolling_sink_commit(void *task, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)progress;
    struct rolling_task *self = task;
    struct rolling *rolling = self->job->rolling;
    *durability = COMMIT_DEFERRED;
    if (!rolling->rules.single)
        return end_series(self, &self->own, err);
    pthread_mutex_lock(&rolling->lock);
    bool committed = ++rolling->committed < self->task.count || end_series(self, &rolling->shared, err);
    pthread_mutex_unlock(&rolling->lock);
    return committed;
}

void rolling_sink_close_task(void *task)
{
    close_file(&((struct rolling_task *)task)->own);
    free(task);
}

void rolling_sink_abort(void *self)
{
    close_file(&((struct file_sink *)self)->rolling->shared);
    file_sink_abort(self);
}
