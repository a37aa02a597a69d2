#include "cli/run/reject_path.h"

#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "job/load/source.h"

enum { MAX_STEM_BYTES = 60 };

/* Whether the folder takes new files, or could be made. */
static bool is_usable(const char *folder)
{
    AUTO_BUF path = {0};
    buf_add_text(&path, folder);
    while (access(buf_text(&path), F_OK) != 0) {
        const char *slash = strrchr(buf_text(&path), '/');
        if (!slash || slash == path.data)
            return access(slash ? "/" : ".", W_OK | X_OK) == 0;
        buf_end_at(&path, slash);
    }
    struct stat status;
    return stat(buf_text(&path), &status) == 0 && S_ISDIR(status.st_mode) && access(buf_text(&path), W_OK | X_OK) == 0;
}

static void add_reject_folder(struct buf *path, const char *preferred)
{
    const char *const places[][2] = {{preferred, ""},
                                     {"rowferry-rejects", ""},
                                     {getenv("XDG_STATE_HOME"), "/rowferry/rejects"},
                                     {getenv("HOME"), "/.local/state/rowferry/rejects"},
                                     {getenv("TMPDIR"), ""}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (is_blank(places[i][0]))
            continue;
        buf_printf(path, "%s%s", places[i][0], places[i][1]);
        if (is_usable(buf_text(path)))
            return;
        buf_clear(path);
    }
    buf_add_text(path, "/tmp");
}

static void add_stem(struct buf *path, const struct job *job, const char *location)
{
    AUTO_BUF shown = {0};
    job_location_describe(location, &shown);
    const char *slash = strrchr(buf_text(&shown), '/');
    const char *name = job->name ? job->name : slash ? slash + 1 : buf_text(&shown);
    size_t size = job->name ? strlen(name) : strcspn(name, ".");
    if (size == 0 || name[0] == '-') {
        buf_add_text(path, "job");
        return;
    }
    for (size_t i = 0; i < MIN_OF(size, MAX_STEM_BYTES); i++)
        buf_add_char(path, (char)(is_word(name[i]) || name[i] == '-' ? name[i] : '_'));
}

/* Process ids repeat between containers that share a folder, so the last part is random. */
static void add_unique_ending(struct buf *path)
{
    uint32_t unique;
    if (getrandom(&unique, sizeof unique, GRND_NONBLOCK) != (ssize_t)sizeof unique)
        unique = (uint32_t)clock_nanos() ^ (uint32_t)getpid();
    char moment[32];
    time_t now = time(NULL);
    struct tm fields;
    (void)strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &fields));
    buf_printf(path, "-%s-%08x.jsonl", moment, unique);
}

static bool can_be_written(const char *file)
{
    struct stat status;
    if (stat(file, &status) == 0)
        return !S_ISDIR(status.st_mode) && access(file, W_OK) == 0;
    const char *slash = strrchr(file, '/');
    AUTO_BUF folder = {0};
    buf_add_bytes(&folder, slash ? bytes_between(file, slash + (slash == file)) : bytes_of("."));
    return *file && is_usable(buf_text(&folder));
}

bool reject_path_choose(const struct launch *launch, const struct job *job, const char *preferred_folder,
                        struct buf *path, struct err *err)
{
    const char *named = launch->rejects ? launch->rejects : job->settings.reject_file;
    if (named && !can_be_written(named))
        return err_set(err, ERR_CONFIG, "%s: cannot write the reject file %s",
                       launch->rejects ? "--rejects" : "job.setting.rejectFile", named);
    if (named) {
        buf_add_text(path, named);
    } else {
        add_reject_folder(path, preferred_folder);
        buf_add_char(path, '/');
        add_stem(path, job, launch->job);
        add_unique_ending(path);
    }
    return buf_ok(path, err);
}
