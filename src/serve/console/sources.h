/* sources.h: the parts of the service that the console shows and controls. The struct is read-only. */
#ifndef SERVE_CONSOLE_SOURCES_H
#define SERVE_CONSOLE_SOURCES_H

#include "serve/scheduler/scheduler.h"
#include "serve/xxl/admin.h"

struct console_sources {
    const struct serve_config *config;
    struct runs *runs;
    struct history *history;
    struct catalog *catalog;
    struct scheduler *scheduler;
    struct alerts *alerts;
    struct xxl_admin *xxl_admin; /* NULL without XXL-JOB. */
    int64_t started_ms;
};

#endif
