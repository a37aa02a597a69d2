/* mail.h: sends one e-mail by SMTP. The call blocks, so no lock may be held. */
#ifndef NET_MAIL_H
#define NET_MAIL_H

#include "rowferry/err.h"
#include "rowferry/options.h"
#include "rowferry/value.h"

struct mail {
    const char *url, *ca_file, *user, *password; /* All but the server's URL may be NULL. */
    bool requires_tls;                           /* Otherwise TLS is used where the server offers it. */
    const char *from;
    struct strings to;
    struct bytes message; /* With its header lines. */
    int64_t limit_ms;
};

MUST_USE bool mail_send(const struct mail *mail, struct err *err);

#endif
