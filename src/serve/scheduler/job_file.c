#include "serve/scheduler/job_file.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json/write.h"
#include "base/small_file.h"
#include "job/config/secrets.h"
#include "job/config/tree.h"
#include "job/config/yaml.h"
#include "job/load/document.h"
#include "job/load/source.h"
#include "job/load/variables.h"
#include "plugins/registry.h"
#include "serve/system/child.h"
#include "serve/system/lock.h"

enum { CHECK_LIMIT_MS = 10000, MAX_OUTPUT_BYTES = 64 * 1024, MAX_VARIABLES = 100, MAX_NAME_BYTES = 100 };

static const char *keep(struct job_file *file, const char *text)
{
    return text ? arena_string(&file->arena, text) : NULL;
}

static bool add_name(struct job_file *file, struct strings *names, const char *name)
{
    const char **items = (const char **)arena_grow(&file->arena, (void *)names->items, names->count, sizeof *items);
    const char *copy = keep(file, name);
    if (!items || !copy)
        return false;
    items[names->count] = copy;
    *names = (struct strings){items, names->count + 1};
    return true;
}

static bool list_variables(struct job_file *file, struct job_input input, struct arena *arena, struct err *err)
{
    struct job_variables *found = &input.variables;
    for (const char *at = input.text.data; (at = strstr(at, "${")) && found->count < MAX_VARIABLES; at += 2) {
        struct bytes name = variables_name_at(at);
        if (name.size == 0 || name.size > MAX_NAME_BYTES || variables_find(*found, name))
            continue;
        found->items = arena_grow(arena, found->items, found->count, sizeof *found->items);
        const char *copy = arena_copy(arena, name.data, name.size);
        if (!found->items || !copy)
            return err_no_memory(err);
        found->items[found->count++] = (struct job_variable){copy, "1"};
    }
    bool secret[MAX_VARIABLES] = {0};
    if (found->count > 0 && !document_judge_variables(&input, secret, err))
        return false;
    for (size_t i = 0; i < found->count; i++) {
        if (!add_name(file, &file->variables, found->items[i].name))
            return err_no_memory(err);
        if (secret[i] && !add_name(file, &file->secret_variables, found->items[i].name))
            return err_no_memory(err);
    }
    return true;
}

/* Gives the job as UTF-8 in `text`, to which the input points. */
static bool read_input(const struct serve_config *config, const char *path, struct buf *text, struct job_input *input,
                       struct err *err)
{
    AUTO_BUF raw = {0};
    if (!small_file_read(path, JOB_MAX_SIZE, &raw, err) ||
        !document_decode(buf_bytes(&raw), config->job_encoding, text, err))
        return false;
    *input = (struct job_input){
        .text = {buf_text(text), text->size}, .plugins = builtin_plugins, .yaml = job_location_is_yaml(path)};
    return true;
}

bool job_file_admit_variables(const struct serve_config *config, struct run_request *request, struct arena *arena,
                              struct err *err)
{
    ASSERT(lock_none_is_held());
    struct json *given = json_parse(arena, bytes_of(request->variables ? request->variables : "{}"), JSON_STRICT, err);
    if (!given || given->count == 0)
        return given != NULL;
    struct job_variables variables = {ARENA_NEW(arena, struct job_variable, given->count), given->count};
    bool *secret = ARENA_NEW(arena, bool, given->count);
    if (!variables.items || !secret)
        return err_no_memory(err);
    for (size_t i = 0; i < given->count; i++) {
        variables.items[i] = (struct job_variable){given->items[i].key.data, given->items[i].text.data};
        /* A run takes NAME=VALUE as a C string, and would see another variable than the one judged here. */
        if (strcspn(variables.items[i].name, "=") != given->items[i].key.size ||
            strlen(variables.items[i].value) != given->items[i].text.size)
            return err_set(err, ERR_CONFIG, "a variable holds a zero byte, or its name an equals sign");
    }
    AUTO_BUF text = {0};
    struct job_input input = {0};
    /* A job that cannot be read is admitted, so that its run says why. Any of its variables may then be a secret. */
    bool readable = read_input(config, request->path, &text, &input, err);
    input.variables = variables;
    input.literal_variables = true;
    if (readable && !document_judge_variables(&input, secret, err))
        return false;
    for (size_t i = 0; i < given->count; i++)
        if (secret[i] || !readable)
            given->items[i] = (struct json){.kind = JSON_STRING, .key = given->items[i].key, .text = bytes_of("***")};
    AUTO_BUF shown = {0};
    secrets_write_masked(&shown, given);
    request->shown_variables = buf_keep(&shown, arena, err);
    return request->shown_variables != NULL;
}

/* The job's tree holds secrets and may be large, so the schedule is read from a small copy with just what it needs. */
static bool keep_schedule(struct job_file *file, const struct json *root, struct err *err)
{
    AUTO_BUF text = {0};
    const struct json *schedule = tree_find(root, "job.schedule");
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    json_begin_object(&json, "common");
    json_begin_object(&json, "column");
    json_put_string(&json, "timeZone", json_get_string(tree_find(root, "common.column"), "timeZone"));
    json_end_object(&json);
    json_end_object(&json);
    json_begin_object(&json, "job");
    if (schedule)
        json_put_tree(&json, "schedule", schedule);
    json_end_object(&json);
    json_end_object(&json);
    struct json *small = buf_ok(&text, err) ? json_parse(&file->arena, buf_bytes(&text), JSON_STRICT, err) : NULL;
    if (!small || !variables_expand(&(struct job_input){0}, small, true, &file->arena, err))
        return false;
    return schedule_read(&file->schedule, small, &file->arena, err);
}

static bool read_outline(struct job_file *file, const struct serve_config *config, const char *path, struct err *err)
{
    AUTO_BUF text = {0};
    AUTO_ARENA arena = {0};
    struct job_input input;
    if (!read_input(config, path, &text, &input, err) || !list_variables(file, input, &arena, err))
        return false;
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

/* False if the pipe was not closed in time. */
static bool read_until_end(int pipe, struct buf *out)
{
    int64_t deadline = clock_nanos() + CHECK_LIMIT_MS * NANOS_PER_MILLI;
    char piece[4096];
    for (ssize_t size = 1; size > 0;) {
        if (poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1,
                 (int)MAX_OF((deadline - clock_nanos()) / NANOS_PER_MILLI, 0)) <= 0)
            return false;
        size = read(pipe, piece, sizeof piece);
        if (size > 0 && out->size < MAX_OUTPUT_BYTES)
            buf_add(out, piece, (size_t)size);
    }
    return true;
}

/* Returns why the job cannot run, or NULL. */
static const char *check(struct job_file *file, const struct serve_config *config, const char *path)
{
    int ends[2], status = 0;
    struct err err;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return "it could not be checked";
    const char *encoding = config->job_encoding ? config->job_encoding : "UTF-8";
    const char *const arguments[] = {
        "rowferry", "check", path, "--job-encoding", encoding, config->home ? "--home" : NULL, config->home, NULL};
    pid_t child = child_start(&(struct child_request){OWN_PROGRAM, arguments, NULL, ends[1], -1}, &err);
    (void)close(ends[1]);
    AUTO_BUF output = {0};
    if (child > 0 && !read_until_end(ends[0], &output))
        (void)kill(child, SIGKILL);
    (void)close(ends[0]);
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        return NULL;
    const char *cause = strstr(buf_text(&output), "error: ");
    /* Whoever starts the job gives its variables, but a schedule has none to give. */
    if (starts_with(buf_text(&output), "NEEDS")) {
        const char *names = strstr(buf_text(&output), "variables: ");
        bool scheduled = file->has_schedule && (file->schedule.cron_text || file->schedule.after.count > 0);
        return scheduled && names ? arena_printf(&file->arena, "its schedule gives no value to its %.*s",
                                                 (int)strcspn(names, ";\n"), names)
                                  : NULL;
    }
    cause = cause ? cause + strlen("error: ") : "its check did not finish";
    return arena_copy(&file->arena, cause, strcspn(cause, "\n"));
}

struct job_file *job_file_read(const struct serve_config *config, const char *path, const struct stat *status)
{
    ASSERT(lock_none_is_held());
    struct job_file *file = calloc(1, sizeof *file);
    struct err err;
    if (!file)
        return NULL;
    file->status = *status;
    file->has_schedule = read_outline(file, config, path, &err);
    file->problem = check(file, config, path);
    if (!file->problem && !file->has_schedule)
        file->problem = keep(file, err.text);
    return file;
}

void job_file_free(struct job_file *file)
{
    if (!file)
        return;
    arena_free(&file->arena);
    free(file);
}
