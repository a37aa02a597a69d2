#include "plugins/file/rolling_sink.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/assert.h"
#include "data/value_text.h"
#include "plugins/file/formats.h"
#include "plugins/file/sink_partitions.h"

/* A run of files, of which the last may be open. */
struct series {
    struct encoded_file *file;
    size_t count;
};

/* The one file that several tasks write. Its lock guards the rest, and is held while a batch is encoded. */
struct share {
    pthread_mutex_t lock;
    struct series series;
    const struct schema *schema;
    size_t committed;
};

struct rolling {
    struct rolling_rules rules;
    struct share *shares; /* For `single`: one for each of the job's targets. */
    size_t share_count;
};

struct rolling_task {
    struct file_sink *job;
    struct write_task task;
    struct series own;
    struct share *share; /* May be NULL. */
    size_t sharers;
    struct partition_task *partitions; /* In place of the files, for a table with partitions. */
    bool committed;
};

bool rolling_sink_init(struct file_sink *job, struct rolling_rules rules, struct err *err)
{
    if (!(job->rolling = ARENA_NEW(&job->arena, struct rolling, 1)))
        return err_no_memory(err);
    bool exact = job->content->exact_name && !job->to_stdout;
    if (exact && job->destination.mode == WRITE_APPEND)
        return host_refuse(job->host, "writeMode", err, "with exactName it must be truncate or nonConflict");
    if (exact && job->destination.scope == SCOPE_FOLDER)
        return host_refuse(job->host, "writeMode", err, "with exactName, use truncate in place of overwrite");
    if (sink_is_partitioned(job) && (job->to_stdout || rules.single || rules.label_columns > 0))
        return host_refuse(job->host, "partitionBy", err, "it makes folders, so it does not go with %s",
                           job->to_stdout ? "standard output"
                           : rules.single ? "writeSingleObject"
                                          : "partition");
    if (!is_blank(job->content->replace_where) && (!sink_is_partitioned(job) || job->destination.mode == WRITE_APPEND))
        return host_refuse(job->host, "replaceWhere", err, "it needs partitionBy, and a writeMode other than append");
    if (!sink_targets_check_names(job, err))
        return false;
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
    size_t count = rolling->rules.single ? job->target_count : 0;
    if (!(rolling->shares = ARENA_NEW(&job->arena, struct share, count + 1)))
        return err_no_memory(err);
    for (; rolling->share_count < count; rolling->share_count++)
        rolling->shares[rolling->share_count] = (struct share){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!file_sink_prepare(job, err))
        return false;
    for (struct sink_target *target = job->targets; target < job->targets + job->target_count; target++) {
        struct partition_plan plan = {&target->maker, &target->layout,         &target->reload,       job->source,
                                      job->declared,  rolling->rules.max_size, job->target_count == 1};
        if (target->layout.names.count > 0 && !(target->partitions = partition_writer_new(&plan, err)))
            return false;
    }
    return true;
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
    const struct file_sink *job = self->job;
    AUTO_BUF label = {0};
    if (first && !add_label(self, first, &label, err))
        return false;
    if (series->count > 0)
        buf_printf(&label, "_%04zu", series->count);
    series->count++;
    if (!buf_ok(&label, err))
        return false;
    const struct schema *schema = job->declared && self->task.schema->count == 0
                                      ? job->declared
                                      : self->task.schema; /* An empty source has no columns. */
    series->file = encoded_file_open(&sink_target_of(job, self->task.table)->maker,
                                     (struct output_name){NULL, self->task.index, buf_text(&label)}, schema, err);
    return series->file != NULL;
}

static bool join_single(struct share *share, const struct write_task *task, struct err *err)
{
    pthread_mutex_lock(&share->lock);
    if (!share->schema)
        share->schema = task->schema;
    bool alike = share->schema->count == task->schema->count;
    for (size_t i = 0; alike && i < task->schema->count; i++)
        alike = share->schema->fields[i].type == task->schema->fields[i].type;
    pthread_mutex_unlock(&share->lock);
    return alike || err_set(err, ERR_FATAL, "for a single file all tables must have the same columns");
}

static bool start_task(struct rolling_task *self, struct err *err)
{
    const struct file_sink *job = self->job;
    struct sink_target *target = sink_target_of(job, self->task.table);
    self->sharers = job->target_count > 1 ? self->task.table_splits : self->task.count;
    if (target->partitions) {
        self->partitions = partition_task_open(target->partitions, &self->task, self->sharers, err);
        return self->partitions != NULL;
    }
    if (!job->rolling->rules.single)
        return true;
    self->share = &job->rolling->shares[target - job->targets];
    return join_single(self->share, &self->task, err);
}

void *rolling_sink_open(void *job, const struct write_task *task, struct err *err)
{
    struct rolling_task *self = malloc(sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct rolling_task){job, .task = *task};
    if (start_task(self, err))
        return self;
    free(self);
    return NULL;
}

static bool write_series(struct rolling_task *self, struct series *series, struct batch *batch, struct err *err)
{
    ASSERT(!self->share || mutex_is_held(&self->share->lock));
    uint64_t max_size = self->job->rolling->rules.max_size;
    bool full = series->file && max_size > 0 && encoded_file_size(series->file) >= max_size;
    if (full && !encoded_file_finish(&series->file, err))
        return false;
    if (!series->file && !start_file(self, series, batch, err))
        return false;
    return encoded_file_write(series->file, batch, err);
}

bool rolling_sink_write(void *task, struct batch *batch, struct err *err)
{
    struct rolling_task *self = task;
    if (self->partitions)
        return partition_task_write(self->partitions, batch, err);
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
    /* A source that is too empty to show its columns would put a file beside the partitions. */
    bool unknown = sink_is_partitioned(self->job) && self->task.schema->count == 0;
    bool needs_empty_file = series->count == 0 && !self->job->rolling->rules.skips_empty && !unknown;
    if (needs_empty_file && !start_file(self, series, NULL, err))
        return false;
    return encoded_file_finish(&series->file, err);
}

bool rolling_sink_commit(void *task, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)progress;
    struct rolling_task *self = task;
    struct share *share = self->share;
    *durability = COMMIT_DEFERRED;
    self->committed = true;
    if (self->partitions)
        return true;
    if (!share)
        return end_series(self, &self->own, err);
    pthread_mutex_lock(&share->lock);
    bool committed = ++share->committed < self->sharers || end_series(self, &share->series, err);
    pthread_mutex_unlock(&share->lock);
    return committed;
}

void rolling_sink_close_task(void *task)
{
    struct rolling_task *self = task;
    const struct host *host = self->job->host;
    struct err why;
    /* If the job cannot go on without the table, the error comes again in `finish`. */
    if (self->partitions && !partition_task_close(self->partitions, self->committed, &why))
        (void)host_give_up_table(host, self->task.table, &why);
    if (self->share && host_table_is_given_up(host, self->task.table)) {
        pthread_mutex_lock(&self->share->lock);
        encoded_file_drop(&self->share->series.file);
        pthread_mutex_unlock(&self->share->lock);
    }
    encoded_file_drop(&self->own.file);
    free(self);
}

/* A table that was given up between two tasks leaves its file open. */
static void close_shares(const struct file_sink *job)
{
    for (size_t i = 0; i < job->rolling->share_count; i++)
        encoded_file_drop(&job->rolling->shares[i].series.file);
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
