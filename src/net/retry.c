#include "net/retry.h"

#include <poll.h>

#include "base/backoff.h"
#include "base/log.h"

enum { FIRST_PAUSE_MS = 100, LONGEST_PAUSE_MS = 10000 };

bool retry_after(struct retry *retry, struct err *err)
{
    retry->failures++;
    if (err->kind != ERR_TRANSIENT)
        return false;
    err->kind = ERR_FATAL;
    if (retry->failures > retry->limit)
        return retry->failures > 1 && err_wrap(err, "gave up after %d attempts", retry->failures);
    int64_t pause = backoff_ms(FIRST_PAUSE_MS, LONGEST_PAUSE_MS, retry->failures - 1);
    log_warn("%s; trying again in %.2f s", err->text, (double)pause / 1000);
    if (retry->host)
        return host_pause(retry->host, pause, err);
    (void)poll(NULL, 0, (int)pause);
    return true;
}
