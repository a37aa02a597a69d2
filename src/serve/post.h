/* post.h: the service's own calls to other servers. They block, so no lock may be held. */
#ifndef SERVE_POST_H
#define SERVE_POST_H

#include "serve/config.h"

struct post {
    const char *url;
    struct bytes body;
    const char *const *headers; /* Ends with NULL; may be NULL. */
    const char *certificate;    /* Of an authority to trust; may be NULL. */
    long limit_ms;
};

/* Sends JSON, and fails unless the status is 2xx. No error names the URL, which may be a secret. */
MUST_USE bool post_json(const struct post *post, struct buf *reply, struct err *err);
MUST_USE bool post_mail(const struct alert_target *target, struct bytes message, long limit_ms, struct err *err);

#endif
