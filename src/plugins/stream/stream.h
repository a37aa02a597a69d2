/* stream.h: rows made up from the job file, and rows printed as lines. */
#ifndef PLUGINS_STREAM_STREAM_H
#define PLUGINS_STREAM_STREAM_H

#include "rowferry/plugin.h"

extern const struct reader_plugin stream_reader;
extern const struct writer_plugin stream_writer;

#endif
