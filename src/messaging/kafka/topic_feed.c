#include "messaging/kafka/topic_feed.h"

#define FIELD(member) .offset = offsetof(struct topic_feed_config, member)
/* clang-format off */
const struct opt topic_feed_options[] = {
    {.type = OPT_INCLUDE, FIELD(access), .nested = kafka_access_options},
    {.name = "topic", .type = OPT_STRINGS, FIELD(topics), .flags = OPT_TEMPLATE | OPT_IDENTITY, .example = "\"orders\"",
     .help = "The topic, or a list of them."},
    {.name = "groupId", .type = OPT_STRING, FIELD(group), .flags = OPT_TEMPLATE, .example = "\"rowferry\"",
     .help = "The consumer group whose offsets say where to start, and are moved on once the rows are durable."},
    {0},
};
/* clang-format on */

#if !HAVE_KAFKA
struct feed *topic_feed_new(const struct topic_feed_config *config, const struct host *host, bool follow,
                            struct err *err)
{
    (void)config, (void)follow;
    (void)host_refuse(host, "topic", err, KAFKA_MISSING);
    return NULL;
}
#endif
