/* group.h: commits offsets to the job's consumer group. Where the target holds the offsets, the group gets only a copy:
 * that commit is not awaited, and its failure is a warning. Without a group these calls do nothing. */
#ifndef MESSAGING_KAFKA_CLIENT_GROUP_H
#define MESSAGING_KAFKA_CLIENT_GROUP_H

#include <stdatomic.h>

#include "messaging/kafka/client/subscription.h"

struct consumer_group {
    struct subscription *subscription;

    pthread_mutex_t lock; /* Held during the first commit, so that no task moves an offset on before it. */
    atomic_bool tried;    /* That commit has succeeded. */

    /* Only group_commit and group_release use these, and the engine makes those calls one at a time. */
    rd_kafka_queue_t *copy_answers; /* NULL before the first copy. */
    int unanswered_copies;
    bool copy_failed;
};

void group_init(struct consumer_group *group, struct subscription *subscription);

/* Commits the starting offsets once, to show before any row moves that the group takes them. Any thread may call it. */
MUST_USE bool group_try(struct consumer_group *group, struct err *err);

/* Commits the offsets in a feed's position. */
MUST_USE bool group_commit(struct consumer_group *group, const char *position, struct err *err);

/* Whether a committed offset is only a copy. A target that has no offsets must not take it for its own. */
bool group_offset_is_copy(const rd_kafka_topic_partition_t *committed);

/* Waits briefly for the last copies. Call it before the subscription is released. */
void group_release(struct consumer_group *group);

#endif
