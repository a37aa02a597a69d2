/* What the service needs to know of a job file. The whole check runs in a child, which a bad job can harm alone. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/small_file.h"
#include "job/source.h"
#include "job/tree.h"
#include "job/variables.h"
#include "job/yaml_job.h"
#include "serve/child.h"
#include "serve/members.h"
#include "serve/service.h"

enum { CHECK_LIMIT_MS = 10000, LARGEST_VERDICT = 64 * 1024, MOST_VARIABLE_BYTES = 2048 };

static const char *keep(struct job_file *file, const char *text)
{
    return text ? arena_string(&file->arena, text) : NULL;
}

static void list_variables(struct job_file *file, const char *text)
{
    for (const char *at = text; (at = strstr(at, "${")) && file->variables.size < MOST_VARIABLE_BYTES; at += 2) {
        const char *end = at + 2;
        while (is_word(*end) || *end == '.' || *end == '-')
            end++;
        AUTO_BUF quoted = {0};
        json_write_string(&quoted, bytes_between(at + 2, end));
        if (*end == '}' && end > at + 2 && !strstr(buf_text(&file->variables), buf_text(&quoted)))
            put_json(&file->variables, NULL, buf_text(&quoted));
    }
}

/* Only the schedule is kept of the tree, which holds secrets and may be large. */
static bool keep_schedule(struct job_file *file, const struct json *root, struct err *err)
{
    AUTO_BUF text = {0};
    const struct json *schedule = tree_find(root, "job.schedule");
    buf_add_text(&text, "{\"common\":{\"column\":{");
    put_text(&text, "timeZone", json_get_string(tree_find(root, "common.column"), "timeZone"));
    buf_add_text(&text, schedule ? "}},\"job\":{\"schedule\":" : "}},\"job\":{");
    if (schedule)
        json_write(&text, schedule, 0);
    buf_add_text(&text, "}}");
    struct json *small = buf_ok(&text, err) ? json_parse(&file->arena, buf_bytes(&text), JSON_STRICT, err) : NULL;
    return small && variables_expand(&(struct job_input){0}, small, true, &file->arena, err) &&
           schedule_read(&file->schedule, small, &file->arena, err);
}

static bool read_outline(struct job_file *file, const char *path, struct err *err)
{
    AUTO_BUF text = {0};
    AUTO_ARENA arena = {0};
    if (!small_file_read(path, JOB_MAX_SIZE, &text, err))
        return false;
    list_variables(file, buf_text(&text));
    const struct json *root = job_location_is_yaml(path) ? yaml_job_parse(&arena, buf_bytes(&text), err)
                                                         : json_parse(&arena, buf_bytes(&text), JSON_LENIENT, err);
    if (!root)
        return false;
    const struct json *content = tree_find(root, "job.content");
    const struct json *entry = tree_item_count(content) > 0 ? tree_item(content, 0) : NULL;
    file->own_name = keep(file, json_get_string(json_get(root, "job"), "name"));
    file->reader = keep(file, json_get_string(json_get(entry, "reader"), "name"));
    file->writer = keep(file, json_get_string(json_get(entry, "writer"), "name"));
    return keep_schedule(file, root, err);
}

/* False if it did not end in time. */
static bool read_until_end(int pipe, struct buf *out)
{
    int64_t deadline = clock_nanos() + CHECK_LIMIT_MS * NANOS_PER_MILLI;
    char piece[4096];
    for (ssize_t size = 1; size > 0;) {
        if (poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1,
                 (int)MAX_OF((deadline - clock_nanos()) / NANOS_PER_MILLI, 0)) <= 0)
            return false;
        size = read(pipe, piece, sizeof piece);
        if (size > 0 && out->size < LARGEST_VERDICT)
            buf_add(out, piece, (size_t)size);
    }
    return true;
}

static const char *check(struct job_file *file, const struct serve_config *config, const char *path)
{
    int ends[2], status = 0;
    struct err err;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return "it could not be checked";
    const char *const arguments[] = {"rowferry", "check", path, config->home ? "--home" : NULL, config->home, NULL};
    pid_t child = child_start(&(struct child_request){OWN_PROGRAM, arguments, NULL, ends[1], -1}, &err);
    (void)close(ends[1]);
    AUTO_BUF verdict = {0};
    if (child > 0 && !read_until_end(ends[0], &verdict))
        (void)kill(child, SIGKILL);
    (void)close(ends[0]);
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        return NULL;
    const char *cause = strstr(buf_text(&verdict), "error: ");
    cause = cause ? cause + strlen("error: ") : "its check did not finish";
    return arena_copy(&file->arena, cause, strcspn(cause, "\n"));
}

struct job_file *job_file_read(const struct serve_config *config, const char *path, const struct stat *status)
{
    struct job_file *file = calloc(1, sizeof *file);
    struct err err;
    if (!file)
        return NULL;
    file->status = *status;
    file->has_schedule = read_outline(file, path, &err);
    file->problem = check(file, config, path);
    if (!file->problem && !file->has_schedule)
        file->problem = keep(file, err.text);
    return file;
}

void job_file_free(struct job_file *file)
{
    if (!file)
        return;
    buf_free(&file->variables);
    arena_free(&file->arena);
    free(file);
}
