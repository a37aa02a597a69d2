/* kerberos.h: a Kerberos identity, and the tokens that prove it over HTTP. Each store can have its own. Thread-safe. */
#ifndef NET_KERBEROS_H
#define NET_KERBEROS_H

#include <pthread.h>

#include "base/buf.h"
#include "base/unique_id.h"

/* Tickets come from the keytab when they are needed, and stay in memory. Without a keytab, those from kinit are
 * used. */
struct kerberos {
    const char *keytab, *principal;
    char id[UNIQUE_ID_SIZE];
    pthread_mutex_t lock;
};

void kerberos_init(struct kerberos *self, const char *keytab, const char *principal);
void kerberos_destroy(struct kerberos *self);

/* Appends a SPNEGO token for the service HTTP on that host, in Base64. */
MUST_USE bool kerberos_token(struct kerberos *self, struct bytes host_name, struct buf *token, struct err *err);

#endif
