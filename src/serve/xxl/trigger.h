/* trigger.h: turns the admin's /run or /trigger into a queued run, under the job's block strategy. It keeps no state,
 * and runs on the executor's thread. */
#ifndef SERVE_XXL_TRIGGER_H
#define SERVE_XXL_TRIGGER_H

#include "serve/runs/runs.h"
#include "serve/scheduler/catalog.h"

/* The parts of the service that a trigger needs. */
struct trigger_context {
    const struct serve_config *config;
    struct runs *runs;
    struct history *history;
    struct catalog *catalog;
};

/* `wrapped` is true for /trigger, whose admin wants its results inside an object. Takes the locks that it needs. */
MUST_USE bool xxl_trigger_accept(const struct trigger_context *context, const struct json *body, bool wrapped,
                                 struct err *err);

#endif
