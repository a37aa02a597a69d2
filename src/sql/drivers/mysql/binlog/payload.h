/* payload.h: the events of a transaction that MySQL has compressed. They are inflated a few at a time. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_PAYLOAD_H
#define SQL_DRIVERS_MYSQL_BINLOG_PAYLOAD_H

#include "base/buf.h"

/* A zeroed one is ready for use. */
struct payload {
    struct bytes input; /* Borrowed. */
    bool compressed, is_open;
    struct buf output;
    size_t taken;
    void *inflater;
};

void payload_open(struct payload *payload, struct bytes input, bool compressed);
/* Gives the next event, which lasts until the next call. After the last it clears `is_open`, and gives none. */
MUST_USE bool payload_next(struct payload *payload, struct bytes *event, struct err *err);
void payload_free(struct payload *payload);

#endif
