/* kafka.h: the plugins that read and write rows as Kafka messages. */
#ifndef PLUGINS_KAFKA_KAFKA_H
#define PLUGINS_KAFKA_KAFKA_H

#include "rowferry/plugin.h"

extern const struct reader_plugin kafka_reader;
extern const struct writer_plugin kafka_writer;

#endif
