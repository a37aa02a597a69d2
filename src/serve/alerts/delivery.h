/* delivery.h: sends one alert to one receiver: a webhook, a chat or a mail server. It keeps no state. */
#ifndef SERVE_ALERTS_DELIVERY_H
#define SERVE_ALERTS_DELIVERY_H

#include "serve/config/config.h"

struct alert {
    const char *job, *status, *message;
    int64_t run, time;
};

/* Makes one attempt, of at most `limit_ms`. `public_url` is the console's address for a link, and may be blank. */
MUST_USE bool alert_deliver(const struct alert *alert, const struct alert_target *target, const char *public_url,
                            long limit_ms, struct err *err);

#endif
