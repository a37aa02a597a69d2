#include "plugins/file/output/partition_writer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "codec/hash.h"
#include "data/batch_view.h"
#include "data/row_spool.h"
#include "format/columnar/dictionary.h"
#include "hive/partition_path.h"

/* Partitions are spread over buckets by their hash, so that several threads can write them. */
enum { BUCKETS = 16 };

struct partition_writer {
    struct partition_plan plan;
    size_t flushes;

    pthread_mutex_t lock; /* Guards the rest. */
    struct arena arena;
    struct schema whole, data;
    struct sorter *sorter;
    size_t open, most_open, committed, total;
    bool broken;           /* A task ended without its commit. */
    struct err *failure;   /* Why the files could not be written, or NULL. */
    const char **doubtful; /* The partitions that got rows, and that only the source knows the filter to cover. */
    size_t doubtful_count;
    atomic_uint filled; /* A bit for each bucket that has rows. It needs no lock. */
};

struct partition_task {
    struct partition_writer *writer;
    struct spool_writer spool;
    struct arena scratch; /* For one batch. */
    struct buf path;
};

struct partition_writer *partition_writer_new(const struct partition_plan *plan, struct err *err)
{
    struct partition_writer *writer = malloc(sizeof *writer);
    if (writer)
        *writer = (struct partition_writer){*plan, .lock = PTHREAD_MUTEX_INITIALIZER};
    else
        (void)err_no_memory(err);
    return writer;
}

void partition_writer_free(struct partition_writer *writer)
{
    if (!writer)
        return;
    sorter_free(writer->sorter);
    arena_free(&writer->arena);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

bool partition_writer_got_rows(const struct partition_writer *writer, const char *partition)
{
    for (size_t i = 0; i < writer->doubtful_count; i++)
        if (strcmp(writer->doubtful[i], partition) == 0)
            return true;
    return false;
}

static bool note_doubtful(struct partition_writer *writer, const char *partition, struct err *err)
{
    pthread_mutex_lock(&writer->lock);
    const char *kept = arena_string(&writer->arena, partition);
    const char **grown =
        (const char **)arena_grow(&writer->arena, (void *)writer->doubtful, writer->doubtful_count, sizeof kept);
    if (kept && grown) {
        writer->doubtful = grown;
        writer->doubtful[writer->doubtful_count++] = kept;
    }
    pthread_mutex_unlock(&writer->lock);
    return (kept && grown) || err_no_memory(err);
}

static bool check_covered(struct partition_writer *writer, const char *partition, struct err *err)
{
    const struct reload *reload = writer->plan.reload;
    struct strings names = writer->plan.layout->names;
    AUTO_ARENA scratch = {0};
    bool fits, covered;
    if (!reload->filter)
        return true;
    struct bytes *values = ARENA_NEW(&scratch, struct bytes, names.count);
    if (!(values || err_no_memory(err)) || !hive_partition_values(partition, names, values, &fits, &scratch, err))
        return false;
    if (!reload_covers(reload, partition, values, true, &covered, err))
        return false;
    return partition_filter_test(reload->filter, values) == COVERED || note_doubtful(writer, partition, err);
}

/* One thread's work on a bucket. */
struct flushing {
    struct partition_writer *writer;
    struct spool_reader rows;
    struct buf partition;
    size_t files; /* That the partition has got. */
    struct encoded_file *file;
};

static bool choose_file(struct flushing *self, struct err *err)
{
    const struct partition_plan *plan = &self->writer->plan;
    bool same = bytes_equal(buf_bytes(&self->rows.key), buf_bytes(&self->partition));
    if (same && (plan->max_size == 0 || encoded_file_size(self->file) < plan->max_size))
        return true;
    if (!encoded_file_finish(&self->file, err))
        return false;
    if (!same) {
        buf_set(&self->partition, buf_bytes(&self->rows.key));
        self->files = 0;
        if (!buf_ok(&self->partition, err) || !check_covered(self->writer, buf_text(&self->partition), err))
            return false;
    }
    char label[32] = "";
    if (self->files++ > 0)
        (void)snprintf(label, sizeof label, "_%04zu", self->files - 1);
    struct output_name name = {buf_text(&self->partition), self->writer->flushes, label};
    self->file = encoded_file_open(plan->maker, name, &self->writer->data, err);
    return self->file != NULL;
}

static bool write_rows(struct flushing *self, struct err *err)
{
    const struct partition_plan *plan = &self->writer->plan;
    struct batch *batch = &self->rows.batch;
    struct batch_view view;
    batch->origin = plan->source->tables[self->rows.table].name;
    if (!batch_view_begin(&view, batch, &self->writer->data, plan->layout->data_columns, err))
        return false;
    bool written = encoded_file_write(self->file, batch, err);
    batch_view_end(&view, batch);
    return written && (batch->marked == 0 || host_reject_written(plan->maker->host, self->rows.table, batch, err));
}

static bool write_partitions(struct flushing *self, struct err *err)
{
    for (;;) {
        if (host_stopping(self->writer->plan.maker->host))
            return err_set(err, ERR_CANCELLED, "the job was stopped");
        if (!spool_reader_next(&self->rows, &self->writer->whole, err))
            return false;
        if (self->rows.batch.rows == 0)
            return encoded_file_finish(&self->file, err);
        if (!choose_file(self, err) || !write_rows(self, err))
            return false;
    }
}

static bool write_bucket(void *context, size_t bucket, struct err *err)
{
    struct flushing self = {.writer = context};
    if (!(self.writer->filled >> bucket & 1))
        return true;
    bool ok = spool_reader_open(&self.rows, self.writer->sorter, bucket, err);
    if (ok)
        ok = write_partitions(&self, err);
    encoded_file_drop(&self.file);
    spool_reader_close(&self.rows);
    buf_free(&self.partition);
    return ok;
}

static void drop_rows(struct partition_writer *writer)
{
    sorter_free(writer->sorter);
    writer->sorter = NULL;
    writer->filled = 0;
}

/* It takes as many threads as the table had tasks at once, so a job has about as many as it has channels. */
bool partition_writer_flush(struct partition_writer *writer, struct err *err)
{
    if (writer->failure) {
        *err = *writer->failure;
        return false;
    }
    if (!writer->sorter)
        return true;
    sorter_seal(writer->sorter);
    bool ok = true;
    if (writer->most_open > 1)
        ok = parallel_run((struct parallel_work){BUCKETS, writer->most_open, write_bucket, .context = writer}, err);
    for (size_t bucket = 0; ok && writer->most_open <= 1 && bucket < BUCKETS; bucket++)
        ok = write_bucket(writer, bucket, err);
    drop_rows(writer);
    writer->flushes++;
    return ok;
}

static bool keep_schema(struct partition_writer *writer, const struct schema *given, struct err *err)
{
    const struct schema *schema = writer->plan.declared && given->count == 0 ? writer->plan.declared : given;
    struct field *fields = ARENA_NEW(&writer->arena, struct field, schema->count);
    if (!fields)
        return err_no_memory(err);
    memcpy(fields, schema->fields, schema->count * sizeof *fields);
    writer->whole = (struct schema){fields, schema->count, .named = schema->named, .table_name = schema->table_name};
    return partition_layout_data(writer->plan.layout, &writer->whole, &writer->data, &writer->arena, err);
}

static bool join(struct partition_writer *writer, const struct write_task *given, struct partition_task *task,
                 struct err *err)
{
    if (writer->data.count == 0 && given->schema->count > 0 && !keep_schema(writer, given->schema, err))
        return false;
    if (!writer->sorter)
        writer->sorter = row_spool_new((size_t)writer->plan.maker->host->channels, err);
    if (!writer->sorter || !spool_writer_open(&task->spool, writer->sorter, given, err))
        return false;
    writer->open++;
    writer->most_open = MAX_OF(writer->most_open, writer->open);
    return true;
}

struct partition_task *partition_task_open(struct partition_writer *writer, const struct write_task *given,
                                           size_t total, struct err *err)
{
    struct partition_task *task = calloc(1, sizeof *task);
    if (!task) {
        (void)err_no_memory(err);
        return NULL;
    }
    task->writer = writer;
    pthread_mutex_lock(&writer->lock);
    writer->total = total;
    bool joined = join(writer, given, task, err);
    pthread_mutex_unlock(&writer->lock);
    if (joined)
        return task;
    free(task);
    return NULL;
}

/* A batch's rows by partition. Group `i` has `rows` from `ends[i - 1]` up to `ends[i]`. */
struct grouping {
    struct dictionary paths;
    uint32_t *rows, *ends;
};

static bool group_rows(struct partition_task *task, struct batch *batch, struct grouping *grouping, struct err *err)
{
    uint32_t *groups = ARENA_NEW(&task->scratch, uint32_t, batch->rows);
    grouping->rows = ARENA_NEW(&task->scratch, uint32_t, batch->rows);
    grouping->ends = ARENA_NEW(&task->scratch, uint32_t, batch->rows + 1);
    if (!groups || !grouping->rows || !grouping->ends)
        return err_no_memory(err);
    for (size_t row = 0; row < batch->rows; row++) {
        task->path.size = 0;
        if (!partition_layout_add_path(task->writer->plan.layout, batch, row, &task->path))
            continue;
        struct bytes path = buf_bytes(&task->path);
        if (task->path.failed || !dictionary_add_bytes(&grouping->paths, &path, 1, &groups[row]))
            return err_no_memory(err);
        grouping->ends[groups[row] + 1]++;
    }
    for (size_t i = 1; i < grouping->paths.count; i++)
        grouping->ends[i] += grouping->ends[i - 1];
    for (size_t row = 0; row < batch->rows; row++)
        if (batch->fates[row] == ROW_KEPT)
            grouping->rows[grouping->ends[groups[row]]++] = (uint32_t)row;
    return true;
}

static void count_empty_texts(const struct partition_plan *plan, const struct batch *batch)
{
    for (size_t i = 0; plan->layout->empty_as_null && i < plan->layout->names.count; i++) {
        const struct column *column = &batch->columns[plan->layout->columns[i]];
        uint64_t count = 0;
        for (size_t row = 0; row < batch->rows; row++)
            count += type_holds_bytes((enum type)column->types[row]) && column->cells[row].bytes.size == 0 &&
                     batch->fates[row] == ROW_KEPT;
        host_count_change(plan->maker->host, plan->layout->names.items[i], "empty, and went to the partition for NULL",
                          count);
    }
}

bool partition_task_write(struct partition_task *task, struct batch *batch, struct err *err)
{
    struct grouping grouping = {0};
    unsigned filled = 0;
    arena_reset(&task->scratch);
    bool ok = group_rows(task, batch, &grouping, err);
    for (uint32_t i = 0, start = 0; ok && i < grouping.paths.count; start = grouping.ends[i++]) {
        struct bytes path = dictionary_entry(&grouping.paths, i);
        uint64_t bucket = hash_bytes(path) % BUCKETS;
        filled |= 1U << bucket;
        ok = spool_writer_add(&task->spool, bucket, path, batch, grouping.rows + start, grouping.ends[i] - start, err);
    }
    task->writer->filled |= filled;
    count_empty_texts(&task->writer->plan, batch);
    dictionary_free(&grouping.paths);
    return ok;
}

/* `*last` is set if all the table's rows are there. */
static bool leave(struct partition_writer *writer, bool committed, bool *last, struct err *err)
{
    writer->committed += committed;
    writer->broken |= !committed;
    *last = --writer->open == 0 && writer->committed == writer->total;
    if (writer->open > 0 || *last)
        return true;
    if (writer->broken)
        drop_rows(writer);
    return !writer->sorter || writer->plan.alone || sorter_unload(writer->sorter, err);
}

bool partition_task_close(struct partition_task *task, bool committed, struct err *err)
{
    static struct err no_memory = {.kind = ERR_FATAL, .text = "out of memory"};
    struct partition_writer *writer = task->writer;
    spool_writer_close(&task->spool);
    arena_free(&task->scratch);
    buf_free(&task->path);
    free(task);
    bool last;
    pthread_mutex_lock(&writer->lock);
    bool ok = leave(writer, committed, &last, err);
    pthread_mutex_unlock(&writer->lock);
    if (ok && (!last || partition_writer_flush(writer, err)))
        return true;
    pthread_mutex_lock(&writer->lock);
    struct err *kept = ARENA_NEW(&writer->arena, struct err, 1);
    if (kept)
        *kept = *err;
    writer->failure = kept ? kept : &no_memory;
    pthread_mutex_unlock(&writer->lock);
    return false;
}
