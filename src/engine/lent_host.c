#include "engine/lent_host.h"

#include <stdlib.h>

#include "engine/host.h"

enum { PATIENT_WARNING_MS = 600000 };

struct lent_host {
    struct job job; /* Has nothing but the limits on a stall. */
    struct run_context run;
    struct plugin_host host;
};

struct lent_host *lent_host_new(const char *side, const char *path, int64_t stall_timeout_ms, struct err *err)
{
    struct lent_host *lent = calloc(1, sizeof *lent);
    if (!lent) {
        err_no_memory(err);
        return NULL;
    }
    lent->job.settings.stall_timeout_ms = stall_timeout_ms;
    lent->job.settings.stall_warning_ms = stall_timeout_ms > 0 ? stall_timeout_ms / 3 : PATIENT_WARNING_MS;
    if (!run_context_init(&lent->run, &lent->job, &(struct run_options){0}, err)) {
        free(lent);
        return NULL;
    }
    plugin_host_init(&lent->host, &lent->run, side, path, NULL);
    if (run_context_start(&lent->run, err))
        return lent;
    lent_host_free(lent);
    return NULL;
}

struct host *lent_host_get(struct lent_host *lent)
{
    return &lent->host.host;
}

void lent_host_stop(struct lent_host *lent)
{
    struct err why;
    err_record(&why, ERR_CANCELLED, "stopped by a signal");
    supervisor_fail(lent->run.supervisor, &why);
}

void lent_host_free(struct lent_host *lent)
{
    if (lent)
        run_context_destroy(&lent->run);
    free(lent);
}
