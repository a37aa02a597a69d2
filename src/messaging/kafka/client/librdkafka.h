/* librdkafka.h: librdkafka's functions, loaded on first use. Linking it would add milliseconds to every job. */
#ifndef MESSAGING_KAFKA_CLIENT_LIBRDKAFKA_H
#define MESSAGING_KAFKA_CLIENT_LIBRDKAFKA_H

#include <librdkafka/rdkafka.h>

#include "rowferry/err.h"

/* To use another function, add it here. */
/* clang-format off */
#define LIBRDKAFKA_FUNCTIONS(X) \
    X(version) X(version_str) X(err2str) X(last_error) X(fatal_error) X(new) X(destroy_flags) X(poll) \
    X(conf_new) X(conf_set) X(conf_destroy) X(conf_set_opaque) X(conf_set_log_cb) X(conf_set_error_cb) \
    X(conf_set_dr_msg_cb) X(opaque) X(topic_new) X(topic_destroy) X(metadata) X(metadata_destroy) \
    X(topic_partition_list_new) X(topic_partition_list_add) X(topic_partition_list_destroy) \
    X(offsets_for_times) X(get_watermark_offsets) X(committed) X(commit_queue) X(position) \
    X(queue_new) X(queue_destroy) X(queue_poll) X(queue_length) X(consume_start_queue) X(consume_stop) \
    X(consume_batch_queue) X(consume_queue) X(message_destroy) X(message_errstr) X(message_headers) X(message_timestamp) \
    X(header_get_last) X(produce_batch) X(producev) X(flush) X(purge) X(event_destroy) X(event_error) X(event_error_string) \
    X(event_topic_partition_list) X(NewTopic_new) X(NewTopic_destroy) X(CreateTopics) X(CreateTopics_result_topics) \
    X(topic_result_error) X(topic_result_error_string) X(ConfigResource_new) X(ConfigResource_destroy) \
    X(DescribeConfigs) X(DescribeConfigs_result_resources) X(ConfigResource_configs) X(ConfigEntry_name) \
    X(ConfigEntry_value)
/* clang-format on */

struct librdkafka {
#define LIBRDKAFKA_MEMBER(name) __typeof__(rd_kafka_##name) *(name);
    LIBRDKAFKA_FUNCTIONS(LIBRDKAFKA_MEMBER)
};

/* Filled once librdkafka_load has succeeded. */
extern struct librdkafka rd;

MUST_USE bool librdkafka_load(struct err *err);

#endif
