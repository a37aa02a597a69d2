/* registry.h: every plugin that is built in. */
#ifndef PLUGINS_REGISTRY_H
#define PLUGINS_REGISTRY_H

#include "rowferry/plugin.h"

extern plugin_list builtin_plugins;

#endif
