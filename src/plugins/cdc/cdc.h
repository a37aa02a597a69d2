/* cdc.h: cdcreader, the plugin that reads change messages.
 *
 * cdc_reader.c has the options, and plans a job of one split. Its messages come from a feed: Kafka topics, or files
 * (file_feed.h). stream.h is the split's task, which passes them through src/change/ to make batches. */
#ifndef PLUGINS_CDC_CDC_H
#define PLUGINS_CDC_CDC_H

#include "rowferry/plugin.h"

extern const struct reader_plugin cdc_reader;

#endif
