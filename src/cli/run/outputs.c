#include "cli/run/outputs.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/small_file.h"
#include "job/config/tree.h"

/* Keys whose values are local files, whatever the plugin. */
#define FILE_KEYS                                                                                         \
    "keyPath knownHosts caFile kerberosKeytabFilePath kerberosConfFilePath hdfsSitePath ssl.ca.location " \
    "ssl.key.location ssl.certificate.location"

/* An output, and what is being compared with it. */
struct comparison {
    struct command_output output;
    const char *real_path; /* The output's absolute path, without links. */
    const struct job_step *step;
    bool reads;
};

static bool is_stream(const char *path)
{
    struct stat status;
    return !path || strcmp(path, "-") == 0 || starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/") ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

/* Resolves the links in the part of the path that exists. The rest may be a pattern, or a file that is yet to be made.
 */
static const char *resolve(const char *path, struct buf *out)
{
    AUTO_BUF start = {0};
    char real[PATH_MAX];
    const char *rest = path + strlen(path);
    buf_add_text(&start, path);
    while (!realpath(start.size > 0 ? buf_text(&start) : path[0] == '/' ? "/" : ".", real)) {
        if (start.size == 0)
            return path;
        const char *slash = memrchr(path, '/', start.size);
        rest = slash ? slash : path;
        start.size = (size_t)(rest - path);
    }
    buf_add_text(out, strcmp(real, "/") == 0 ? "" : real);
    for (struct bytes parts = bytes_of(rest), part; bytes_next_part(&parts, '/', &part);)
        if (part.size > 0 && !bytes_is(part, "."))
            buf_printf(out, "/%.*s", BYTES_ARGS(part));
    return buf_text(out);
}

static bool is_same_file(const char *a, const char *b)
{
    AUTO_BUF first_place = {0};
    AUTO_BUF second_place = {0};
    struct stat first, second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    return strcmp(resolve(a, &first_place), resolve(b, &second_place)) == 0;
}

/* `path` is a file, a folder or a pattern. */
static bool is_under(const char *place, const char *path)
{
    AUTO_BUF pattern = {0};
    const char *folder = resolve(path, &pattern);
    return (starts_with(place, folder) && place[strlen(folder)] == '/') ||
           fnmatch(folder, place, FNM_NOESCAPE | FNM_LEADING_DIR) == 0;
}

static bool is_part_of_sqlite(const char *output, const char *url)
{
    static const char *const endings[] = {"", "-wal", "-shm", "-journal"};
    const char *path = url + strlen("jdbc:sqlite:");
    path += starts_with(path, "file:") ? strlen("file:") : 0;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        AUTO_BUF name = {0};
        buf_printf(&name, "%.*s%s", (int)strcspn(path, "?"), path, endings[i]);
        if (is_same_file(output, buf_text(&name)))
            return true;
    }
    return false;
}

/* NULL where the step's files are on a server. */
static const char *local_path(const struct json *parameters, const char *path)
{
    const char *file_system = json_get_string(parameters, "defaultFS");
    if (starts_with(path, "file:"))
        return path + strlen("file:");
    bool remote = strstr(path, "://") || json_get(parameters, "host") || json_get(parameters, "bucket") ||
                  (file_system && !starts_with(file_system, "file:"));
    return remote || is_blank(path) ? NULL : path;
}

/* A report may lie beside a writer's files, as long as it is none of them. */
static bool is_written(const struct comparison *with, const char *path)
{
    const char *name = json_get_string(with->step->parameters, "fileName");
    const char *suffix = json_get_string(with->step->parameters, "suffix");
    AUTO_BUF file = {0};
    AUTO_BUF with_suffix = {0};
    buf_printf(&file, "%s/%s", path, name ? name : "");
    buf_printf(&with_suffix, "%s%s", buf_text(&file), suffix ? suffix : "");
    if (is_same_file(with->output.path, buf_text(&file)) || is_same_file(with->output.path, buf_text(&with_suffix)))
        return true;
    buf_add_text(&file, name ? "__*" : "");
    return is_under(with->real_path, buf_text(&file));
}

static bool compare_value(void *context, struct json *value, const char *key, const char *path, struct err *err)
{
    const struct comparison *with = context;
    const char *text = value->kind == JSON_STRING ? value->text.data : "", *output = with->output.path;
    const char *local =
        with->step && word_is_in(key, "path tablePath") ? local_path(with->step->parameters, text) : NULL;
    bool clashes = false;
    if (starts_with_any_case(text, "jdbc:sqlite:"))
        clashes = is_part_of_sqlite(output, text);
    else if (local)
        clashes =
            is_same_file(output, local) || (with->reads ? is_under(with->real_path, local) : is_written(with, local));
    else if (*text && word_is_in(key, FILE_KEYS))
        clashes = is_same_file(output, text);
    return !clashes || err_set(err, ERR_CONFIG, "%s: %s is a file that the job %s (%s.%s); choose another place",
                               with->output.option, output, with->reads ? "reads" : "writes",
                               with->step ? with->step->path : "job.setting", path);
}

static bool compare_job(struct comparison with, const struct job *job, struct err *err)
{
    /* The casts drop const, which is safe since compare_value only reads. */
    struct json *setting = (struct json *)tree_find(job->root, "job.setting");
    if (setting && !tree_walk(setting, compare_value, &with, err))
        return false;
    for (size_t i = 0; i < job->entry_count * 2; i++) {
        with.reads = i % 2 == 0;
        with.step = with.reads ? &job->entries[i / 2].reader : &job->entries[i / 2].writer;
        if (!tree_walk((struct json *)with.step->parameters, compare_value, &with, err))
            return false;
    }
    return true;
}

static bool was_read(const char *path)
{
    struct stat file, input;
    return stat(path, &file) == 0 &&
           (small_file_was_read(&file) ||
            (fstat(STDIN_FILENO, &input) == 0 && input.st_dev == file.st_dev && input.st_ino == file.st_ino));
}

bool output_check(struct command_output output, const struct job *job, struct err *err)
{
    if (is_stream(output.path))
        return true;
    if (was_read(output.path))
        return err_set(err, ERR_CONFIG,
                       "%s: %s is the job file itself, or another file that is read; choose another place",
                       output.option, output.path);
    AUTO_BUF place = {0};
    return compare_job((struct comparison){.output = output, .real_path = resolve(output.path, &place)}, job, err);
}

bool outputs_check(const struct command_output *outputs, size_t count, const struct job *job, struct err *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!output_check(outputs[i], job, err))
            return false;
        for (size_t k = 0; k < i && !is_stream(outputs[i].path); k++)
            if (!is_stream(outputs[k].path) && is_same_file(outputs[k].path, outputs[i].path))
                return err_set(err, ERR_CONFIG, "%s and %s name the same file", outputs[k].option, outputs[i].option);
    }
    return true;
}

bool output_may_be_replaced(const char *path)
{
    static const char report_start[] = "{\n  \"status\": \"";
    if (is_stream(path) || access(path, F_OK) != 0)
        return true;
    char start[sizeof report_start] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? -1 : read(file, start, sizeof start - 1);
    if (file >= 0)
        (void)close(file);
    return !was_read(path) && (size == 0 || strcmp(start, report_start) == 0);
}
