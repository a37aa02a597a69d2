#include "base/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/printable.h"
#include "base/secret.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum log_level min_level = LOG_INFO;
static log_sink_fn *current_sink;
static void *sink_context;

void log_set_level(enum log_level least)
{
    min_level = least;
}

void log_set_sink(log_sink_fn *sink, void *context)
{
    pthread_mutex_lock(&lock);
    current_sink = sink;
    sink_context = context;
    pthread_mutex_unlock(&lock);
}

void log_write(enum log_level level, const char *fmt, ...)
{
    if (level < min_level)
        return;
    char *plain;
    va_list args;
    va_start(args, fmt);
    int size = vasprintf(&plain, fmt, args);
    va_end(args);

    AUTO_BUF masked = {0};
    if (size >= 0) {
        secret_mask(&masked, plain);
        free(plain);
    }
    /* A line break in a name could pass for another message, so only a format that has one gives several lines. */
    AUTO_BUF shown = {0};
    printable_add(&shown, buf_bytes(&masked), strchr(fmt, '\n') ? BREAKS_KEPT : BREAKS_ESCAPED);
    const char *message =
        size < 0 || masked.failed || shown.failed ? "out of memory while writing a message" : buf_text(&shown);

    pthread_mutex_lock(&lock);
    if (current_sink)
        current_sink(sink_context, level, message);
    else
        (void)fprintf(stderr, "%s%s\n", level == LOG_ERROR ? "error: " : level == LOG_WARN ? "warning: " : "", message);
    pthread_mutex_unlock(&lock);
}
