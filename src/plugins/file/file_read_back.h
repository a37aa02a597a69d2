/* file_read_back.h: for `rowferry verify`: the reader that reads a file writer's output back, through the writer's
 * own store. */
#ifndef PLUGINS_FILE_FILE_READ_BACK_H
#define PLUGINS_FILE_FILE_READ_BACK_H

#include "rowferry/plugin.h"

/* A writer_plugin's `read_back`. `self` is a file_sink. */
bool file_sink_read_back(void *self, const struct read_back_request *request, struct read_back *back, struct err *err);

#endif
