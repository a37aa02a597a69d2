/* kafka.h: the plugins that read and write rows as Kafka messages.
 *
 * kafka_reader.c reads a topic's feed, with a split for each partition. kafka_writer.c sends through a producer for
 * each channel. message.h describes the messages, message_read.h parses them, and message_write.h builds them. */
#ifndef PLUGINS_KAFKA_KAFKA_H
#define PLUGINS_KAFKA_KAFKA_H

#include "rowferry/plugin.h"

extern const struct reader_plugin kafka_reader;
extern const struct writer_plugin kafka_writer;

#endif
