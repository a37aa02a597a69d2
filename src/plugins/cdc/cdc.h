/* cdc.h: the plugin that reads change messages. */
#ifndef PLUGINS_CDC_CDC_H
#define PLUGINS_CDC_CDC_H

#include "rowferry/plugin.h"

extern const struct reader_plugin cdc_reader;

#endif
