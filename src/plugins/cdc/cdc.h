/* cdc.h: the plugins that read change messages, and write them as SQL. */
#ifndef PLUGINS_CDC_CDC_H
#define PLUGINS_CDC_CDC_H

#include "rowferry/plugin.h"

extern const struct reader_plugin cdc_reader;
extern const struct writer_plugin sql_file_writer;

#endif
