/* fingerprint.h: tells a topic from an earlier one of the same name. Kafka's own topic id needs a newer librdkafka than
 * distributions carry, so a saved offset has the fingerprint of the message before it: "OFFSET:HASH". */
#ifndef MESSAGING_KAFKA_CLIENT_FINGERPRINT_H
#define MESSAGING_KAFKA_CLIENT_FINGERPRINT_H

#include "messaging/kafka/client/subscription.h"

#define FINGERPRINT_SIZE sizeof "-9223372036854775808:0123456789abcdef"

/* Saved progress holds fingerprints, so the way that they are made must stay the same. */
void fingerprint_make(const rd_kafka_message_t *message, char fingerprint[FINGERPRINT_SIZE]);

/* The fingerprint that a position has for this part, or NULL. */
const char *fingerprint_in(const struct json *position, const struct feed_part *part);

/* Reads the message before each part's start again. Sets the part's `last`, and `recreated` for a topic that has
 * another message there than `saved` says. */
MUST_USE bool fingerprints_check(struct subscription *subscription, const struct json *saved, struct err *err);

#endif
