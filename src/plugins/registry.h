/* registry.h: every plugin that is built in. To add one, list it in registry.c. */
#ifndef PLUGINS_REGISTRY_H
#define PLUGINS_REGISTRY_H

#include "rowferry/plugin.h"

extern plugin_list builtin_plugins;

#endif
