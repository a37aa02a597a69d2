/* plan.h: a copy's job while it is being built. The steps run in turn on one thread, and share its draft. */
#ifndef TOOLS_COPY_PLAN_H
#define TOOLS_COPY_PLAN_H

#include "tools/copy/copy.h"
#include "tools/copy/endpoint.h"

enum copy_mode { COPY_INTO_EMPTY, COPY_APPEND, COPY_UPSERT, COPY_REPLACE };

struct copy_plan {
    const struct copy_request *request;
    struct draft draft;
    struct endpoint source, target;
    enum copy_mode mode;
    struct json content;     /* The job's entries so far. */
    const char *stream_name; /* The name of a pipe that was saved to a file; NULL for other sources. */
    bool reads_text;         /* Some source file is delimited text, so the options for text apply to the source. */
};

#endif
