#include "serve/runs/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/printable.h"
#include "base/small_file.h"
#include "base/time/datetime.h"
#include "serve/system/system.h"

enum { RUNS_IN_FOLDER = 1000, PURGED_AT_ONCE = 200 };

const char *run_file(const struct serve_config *config, int64_t id, const char *ending, struct buf *path)
{
    buf_clear(path);
    buf_printf(path, "%s/runs/%" PRId64 "/%" PRId64 ".%s", config->data, id / RUNS_IN_FOLDER, id, ending);
    return buf_text(path);
}

void run_log(const struct serve_config *config, int64_t id, const char *fmt, ...)
{
    char text[2048], time[DATETIME_TEXT_MAX];
    va_list arguments;
    va_start(arguments, fmt);
    (void)vsnprintf(text, sizeof text, fmt, arguments);
    va_end(arguments);
    struct datetime now = datetime_from_seconds(wall_ms() / 1000, 0);
    zone_to_local(config->zone, &now);
    AUTO_BUF shown = {0};
    printable_add(&shown, bytes_of(text), BREAKS_ESCAPED);
    AUTO_BUF path = {0};
    struct err err;
    const char *name = run_file(config, id, "log", &path);
    int file = make_folders_above(name, &err) ? open(name, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (file < 0 || dprintf(file, "[%.*s] %s\n", BYTES_ARGS(bytes_between(time, datetime_format(time, &now))),
                            buf_text(&shown)) < 0)
        log_error("cannot write %s", name);
    if (file >= 0)
        (void)close(file);
}

int64_t run_file_read(const struct serve_config *config, int64_t id, const char *ending, int64_t offset,
                      size_t max_bytes, struct buf *out)
{
    AUTO_BUF path = {0};
    struct stat status;
    int file = open(run_file(config, id, ending, &path), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return -1;
    int64_t size = fstat(file, &status) == 0 ? status.st_size : 0;
    offset = offset < 0 ? MAX_OF(size + MAX_OF(offset, -size), 0) : MIN_OF(offset, size);
    max_bytes = MIN_OF(max_bytes, (size_t)(size - offset));
    char *at = buf_reserve(out, max_bytes);
    ssize_t got = at ? pread(file, at, max_bytes, offset) : 0;
    out->size += (size_t)MAX_OF(got, 0);
    (void)close(file);
    return size;
}

bool run_files_purge(const struct serve_config *config, struct history *history)
{
    static const char *const endings[] = {"log", "report", "rejects"};
    int64_t oldest = config->keep_ms > 0 ? wall_ms() - config->keep_ms : 0, ids[PURGED_AT_ONCE];
    AUTO_QUERY newest = history_query(history, "SELECT max(id) FROM runs", "");
    int64_t surplus = history_next(newest) ? sqlite3_column_int64(newest, 0) - config->keep_runs : 0;
    AUTO_QUERY query = history_query(history,
                                     "SELECT id, queued, finished AND NOT xxl_owed AND id < (SELECT max(id) FROM runs "
                                     "n WHERE n.job = r.job) FROM runs r ORDER BY id",
                                     "");
    size_t count = 0;
    while (count < PURGED_AT_ONCE && history_next(query) &&
           (sqlite3_column_int64(query, 0) <= surplus || sqlite3_column_int64(query, 1) < oldest))
        if (sqlite3_column_int(query, 2))
            ids[count++] = sqlite3_column_int64(query, 0);
    (void)sqlite3_reset(newest);
    (void)sqlite3_reset(query);
    AUTO_BUF path = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < COUNT_OF(endings); k++)
            (void)unlink(run_file(config, ids[i], endings[k], &path));
        if (!path.failed)
            buf_end_at(&path, strrchr(path.data, '/'));
        (void)rmdir(buf_text(&path));
        if (!history_write(history, "DELETE FROM runs WHERE id = ?", "i", ids[i]))
            return false;
    }
    return count == PURGED_AT_ONCE;
}
