#include "plugins/registry.h"

plugin_list builtin_plugins = {
    NULL,
};
