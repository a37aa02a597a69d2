/* detached_call.h: runs a call that cannot be interrupted, such as connecting, on a thread that can be left behind. */
#ifndef SQL_DETACHED_CALL_H
#define SQL_DETACHED_CALL_H

#include "rowferry/host.h"

struct detached_call {
    void (*work)(void *context);    /* Runs on the new thread. */
    void (*discard)(void *context); /* Frees the context, on either thread, if the caller does not get it back. */
    void *context;                  /* Must own all that `work` uses. */
    int64_t limit_ms;
    /* With a host, the wait is watched under this name and ends when the job stops. */
    const struct host *host;
    const char *activity;
};

/* True if the work finished, and the context is the caller's again. Otherwise it is discarded, now or later;
 * running out of time is ERR_TRANSIENT. */
MUST_USE bool detached_call_run(const struct detached_call *call, struct err *err);

#endif
