#include "cli/display/datax_log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/printable.h"
#include "base/small_file.h"
#include "job/load/source.h"

enum { NAME_SIZE = 20 };

static struct {
    pthread_mutex_t lock;
    enum log_level level;
    int64_t job_id;
    FILE *file;
    char folder[PATH_MAX];
} state = {.lock = PTHREAD_MUTEX_INITIALIZER, .level = LOG_INFO};

static int read_clock(struct tm *fields)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    localtime_r(&now.tv_sec, fields);
    return (int)(now.tv_nsec / NANOS_PER_MILLI);
}

static void write_line(FILE *file, struct bytes line)
{
    (void)fwrite(line.data, 1, line.size, file);
    (void)fflush(file);
}

void datax_log(enum log_level level, const char *logger, const char *message)
{
    static const char *const names[] = {
        [LOG_DEBUG] = "DEBUG", [LOG_INFO] = "INFO", [LOG_WARN] = "WARN", [LOG_ERROR] = "ERROR", [LOG_OFF] = ""};
    if (level < state.level)
        return;
    AUTO_BUF line = {0};
    struct tm now;
    char moment[32];
    pthread_mutex_lock(&state.lock);
    int milliseconds = read_clock(&now);
    (void)strftime(moment, sizeof moment, "%Y-%m-%d %H:%M:%S", &now);
    buf_printf(&line, "%s.%03d [job-%" PRId64 "] %-5s %s - ", moment, milliseconds, state.job_id, names[level], logger);
    printable_add(&line, bytes_of(message), BREAKS_KEPT);
    buf_add_char(&line, '\n');
    if (state.file)
        write_line(state.file, buf_bytes(&line));
    write_line(stdout, buf_bytes(&line));
    pthread_mutex_unlock(&state.lock);
}

static void sink(void *context, enum log_level level, const char *message)
{
    (void)context;
    datax_log(level, "Rowferry", message);
}

void datax_log_start(void)
{
    log_set_sink(sink, NULL);
}

/* Names the log file after the end of the job's absolute path, as DataX does. */
static void add_name(struct buf *path, const char *location)
{
    AUTO_BUF whole = {0};
    char folder[PATH_MAX];
    if (location[0] != '/' && !strstr(location, "://") && getcwd(folder, sizeof folder))
        buf_printf(&whole, "%s/", folder);
    job_location_describe(location, &whole);
    const char *start = buf_text(&whole), *at = start + strlen(start);
    for (int characters = 0; at > start && characters < NAME_SIZE;)
        characters += ((unsigned char)*--at & 0xC0) != 0x80;
    for (; *at; at++)
        buf_add_char(path, (char)(*at == '/' || *at == '.' ? '_' : *at));
}

const char *datax_log_open(enum log_level level, int64_t job_id, const char *home, const char *job)
{
    state.level = level;
    state.job_id = job_id;
    log_set_level(level);
    if (!home)
        return NULL;
    struct tm now;
    int milliseconds = read_clock(&now);
    (void)snprintf(state.folder, sizeof state.folder, "%s/log/%04d-%02d-%02d", home, now.tm_year + 1900, now.tm_mon + 1,
                   now.tm_mday);
    AUTO_BUF path = {0};
    buf_printf(&path, "%s/", state.folder);
    add_name(&path, job);
    buf_printf(&path, "-%02d_%02d_%02d.%03d.log", now.tm_hour, now.tm_min, now.tm_sec, milliseconds);
    struct err err;
    if (make_folders_above(buf_text(&path), &err))
        state.file = fopen(buf_text(&path), "ae");
    if (!state.file)
        log_info("%s cannot be written, so this log goes to stdout only", state.folder);
    return state.file ? state.folder : NULL;
}
