/* streamwriter: prints rows as lines. All tasks write to one descriptor, a batch at a time. With "@table" each opens
 * its table's file instead. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "data/coerce/cast.h"
#include "data/table_mark.h"
#include "data/value_text.h"
#include "plugins/stream/stream.h"
#include "storage/local/descriptor.h"
#include "storage/store.h"

struct config {
    bool print;
    const char *delimiter, *null_text, *folder, *file_name;
    int64_t rows_before_sleep, sleep_ms;
};

struct file {
    int fd; /* -1 for stdout, and until it is open. */
    struct descriptor out;
};

struct job {
    const struct config *config;
    const struct host *host;
    struct arena arena;
    struct store *store;
    const char *path;   /* NULL for stdout. */
    const char **paths; /* NULL, or with "@table" one for each source table. */
    size_t path_count;
    struct file shared;
};

struct task {
    struct job *job;
    struct file own, *file;
    struct buf lines;
    int64_t rows;
};

/* Keeps the lines of one batch together. It is global, since every job in the process shares stdout. */
static pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER;

static void close_file(struct file *file)
{
    descriptor_detach(&file->out);
    if (file->fd >= 0)
        (void)close(file->fd);
}

/* `flags` are added to those that append. */
static bool open_file(struct file *file, const char *path, int flags, const struct host *host, struct err *err)
{
    file->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK | flags, 0666);
    if (file->fd < 0)
        return err_errno(err, errno, "cannot create %s", path);
    return descriptor_attach(&file->out, file->fd, path, host, err);
}

static void close_job(void *self)
{
    struct job *job = self;
    close_file(&job->shared);
    store_close(job->store);
    arena_free(&job->arena);
    free(job);
}

static void *create_job(const void *options, const struct host *host, struct err *err)
{
    const struct config *config = options;
    struct job *job = malloc(sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    *job = (struct job){.config = config, .host = host, .shared.fd = -1};
    if (is_blank(config->folder) || is_blank(config->file_name))
        return job;
    job->path = path_join(&job->arena, config->folder, config->file_name);
    job->store = local_store_open(host, err);
    if (job->path && job->store)
        return job;
    (void)err_no_memory(err);
    close_job(job);
    return NULL;
}

static bool describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    struct job *job = self;
    bool separate = table_mark_is_in(job->path);
    *target = (struct target){.takes_ragged = true, .destructive = job->path != NULL, .separate = separate};
    if (!job->path)
        return true;
    if (separate && !(job->paths = table_mark_fill_all(job->path, source, job->host, "fileName", &job->arena, err)))
        return false;
    job->path_count = separate ? source->table_count : 0;
    const char *root = table_mark_root(job->config->folder, &job->arena);
    return (root || err_no_memory(err)) && job->store->calls->check_writable(job->store, root, err);
}

static bool create_file(struct job *job, const char *path, struct file *file, struct err *err)
{
    const char *folder = path_parent(&job->arena, path);
    if (!(folder || err_no_memory(err)) || !job->store->calls->make_folders(job->store, folder, err))
        return false;
    return open_file(file, path, O_CREAT | O_TRUNC, job->host, err);
}

static bool prepare(void *self, struct err *err)
{
    struct job *job = self;
    if (!job->path)
        return !job->config->print ||
               descriptor_attach(&job->shared.out, STDOUT_FILENO, "standard output", job->host, err);
    for (size_t i = 0; i < job->path_count; i++) {
        struct file file = {.fd = -1};
        bool created = host_table_is_given_up(job->host, i) || create_file(job, job->paths[i], &file, err);
        close_file(&file);
        if (!created && !host_give_up_table(job->host, i, err))
            return false;
    }
    return job->paths || create_file(job, job->path, &job->shared, err);
}

static void close_task(void *self)
{
    struct task *task = self;
    close_file(&task->own);
    buf_free(&task->lines);
    free(task);
}

static void *open_task(void *self, const struct write_task *order, struct err *err)
{
    struct job *job = self;
    struct task *task = malloc(sizeof *task);
    if (!task) {
        (void)err_no_memory(err);
        return NULL;
    }
    *task = (struct task){.job = job, .own.fd = -1, .file = job->paths ? &task->own : &job->shared};
    if (!job->paths || open_file(&task->own, job->paths[order->table], 0, job->host, err))
        return task;
    close_task(task);
    return NULL;
}

static void add_line(struct task *task, struct batch *batch, size_t row)
{
    const struct config *config = task->job->config;
    size_t start = task->lines.size, count = batch->schema->count;
    size_t width = batch->shapes ? batch->shapes[row].width : count;
    for (size_t i = 0; i < width; i++) {
        struct value value = i < count ? column_get(&batch->columns[i], row) : batch->shapes[row].extra[i - count];
        const struct field *field = i < count ? &batch->schema->fields[i] : NULL;
        struct err why;
        if (i > 0)
            buf_add_text(&task->lines, config->delimiter);
        if (value.type == TYPE_NULL) {
            buf_add_text(&task->lines, config->null_text);
        } else if (!value_format(&task->lines, value, field, task->job->host->rules, &why)) {
            batch_reject(batch, row, field ? (int)i : NO_COLUMN, "%s", why.text);
            task->lines.size = start;
            return;
        }
    }
    buf_add_char(&task->lines, '\n');
}

static bool flush(struct task *task, struct err *err)
{
    if (!buf_ok(&task->lines, err))
        return false;
    (void)pthread_mutex_lock(&output_lock);
    bool written = descriptor_write(&task->file->out, buf_bytes(&task->lines), err);
    (void)pthread_mutex_unlock(&output_lock);
    buf_clear(&task->lines);
    return written;
}

static bool write_batch(void *self, struct batch *batch, struct err *err)
{
    struct task *task = self;
    const struct job *job = task->job;
    if (!job->path && !job->config->print)
        return true;
    int64_t sleep_at = job->path && job->config->rows_before_sleep > 0 ? job->config->rows_before_sleep : -1;
    for (size_t row = 0; row < batch->rows; row++) {
        if (task->rows++ == sleep_at && !(flush(task, err) && host_pause(job->host, job->config->sleep_ms, err)))
            return false;
        add_line(task, batch, row);
    }
    cast_count_cut_times(job->host, batch, job->host->rules);
    return flush(task, err);
}

static bool commit(void *self, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)progress;
    const struct file *file = ((struct task *)self)->file;
    *durability = COMMIT_DURABLE;
    /* EINVAL: a pipe or a device has nothing to sync. */
    if (file->fd >= 0 && fsync(file->fd) != 0 && errno != EINVAL)
        return err_errno(err, errno, "cannot write to %s", file->out.name);
    return true;
}

#define FIELD(member) .offset = offsetof(struct config, member)
/* clang-format off */
static const struct opt options[] = {
    {.name = "print", .type = OPT_BOOL, FIELD(print), .fallback = "true", .flags = OPT_TEMPLATE,
     .help = "Prints each row as a line on standard output. With false, rows are only counted."},
    {.name = "fieldDelimiter", .type = OPT_STRING, FIELD(delimiter), .fallback = "\t",
     .help = "Text between values. Values are neither quoted nor escaped."},
    {.name = "nullFormat", .type = OPT_STRING, FIELD(null_text), .fallback = "null", .help = "Text printed for NULL."},
    {.name = "path", .type = OPT_STRING, FIELD(folder), .help = "With fileName: the folder of the file."},
    {.name = "fileName", .type = OPT_STRING, FIELD(file_name),
     .help = "With path: the file that gets the lines instead of standard output. It is emptied first. With @table here "
             "or in path, each source table has its own."},
    {.name = "recordNumBeforeSleep", .type = OPT_INT, FIELD(rows_before_sleep), .min = 0, .max = INT64_MAX,
     .help = "When writing a file, each task pauses once after this many rows."},
    {.name = "sleepTime", .type = OPT_DURATION, FIELD(sleep_ms), .help = "Length of that pause, in seconds."},
    {.name = "encoding", .type = OPT_IGNORED, .help = "The output is always UTF-8, as in DataX."},
    {0},
};
/* clang-format on */

const struct writer_plugin stream_writer = {
    .plugin = {.kind = PLUGIN_WRITER,
               .name = "streamwriter",
               .summary = "Prints rows as lines, on standard output or into one file.",
               .options = options,
               .config_size = sizeof(struct config)},
    .create = create_job,
    .describe = describe,
    .prepare = prepare,
    .close = close_job,
    .open = open_task,
    .write = write_batch,
    .commit = commit,
    .close_task = close_task,
};
