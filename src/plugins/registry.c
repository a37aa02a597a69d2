#include "plugins/registry.h"

#include "plugins/stream/stream.h"

plugin_list builtin_plugins = {
    &stream_reader.plugin,
    &stream_writer.plugin,
    NULL,
};
