/* retry.h: decides whether a failed request is made again, and pauses before it. One belongs to each request.
 *
 *     struct retry retry = {host, .limit = 3};
 *     while (!request(err))
 *         if (!retry_after(&retry, err))
 *             return false; */
#ifndef NET_RETRY_H
#define NET_RETRY_H

#include "rowferry/host.h"

struct retry {
    const struct host *host; /* A stop of its job ends a pause. NULL outside a job. */
    int64_t limit;           /* The most tries after the first. */
    int failures;
};

/* Counts the failure in `err`. If that is ERR_TRANSIENT and tries are left, it logs it, pauses, and returns true. A
 * transient error that ends the request becomes ERR_FATAL, so that no caller further up tries again. */
MUST_USE bool retry_after(struct retry *retry, struct err *err);

#endif
