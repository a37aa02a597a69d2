/* starts.h: chooses the range of offsets that a run reads from each partition. It starts at the target's saved offset,
 * else at the group's, else where auto.offset.reset says. An offset that is out of range fails the job, unless the job
 * allows a reset. */
#ifndef MESSAGING_KAFKA_CLIENT_STARTS_H
#define MESSAGING_KAFKA_CLIENT_STARTS_H

#include "messaging/kafka/client/subscription.h"

/* Sets each part's `start`, `end`, `last` and `must_save`. `saved` is as for a feed's `plan`. The subscription must be
 * connected, and none of its partitions may be fetching. */
MUST_USE bool starts_plan(struct subscription *subscription, const struct json *saved, struct err *err);

#endif
