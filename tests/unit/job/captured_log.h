/* captured_log.h: keeps the log in a buffer, for tests of warnings. */
#ifndef TESTS_CAPTURED_LOG_H
#define TESTS_CAPTURED_LOG_H

#include "base/buf.h"
#include "base/log.h"

static struct buf captured;

static void capture_line(void *context, enum log_level level, const char *message)
{
    (void)context, (void)level;
    buf_printf(&captured, "%s\n", message);
}

static inline void capture_log(void)
{
    buf_clear(&captured);
    log_set_sink(capture_line, NULL);
}

static inline const char *captured_log(void)
{
    return buf_text(&captured);
}

#endif
