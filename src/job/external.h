/* external.h: the plugins in shared libraries. They are loaded at the first call, and never unloaded. Thread-safe. */
#ifndef JOB_EXTERNAL_H
#define JOB_EXTERNAL_H

#include "rowferry/plugin.h"

/* Folders to look in before the installation's own, with colons between them. */
#define EXTERNAL_FOLDERS_VARIABLE "ROWFERRY_PLUGINS"

struct external_plugins {
    const struct plugin *const *plugins; /* Ends with NULL. */
    const char *refusals;                /* The libraries that cannot be used, and why; or "". */
};

const struct external_plugins *external_plugins(void);

/* Lists the plugins of `built_in`, and then those of the libraries. It warns of each that was refused, or that a name
 * before it hides. NULL when memory runs out. */
const struct plugin *const *external_plugins_after(const struct plugin *const *built_in, struct arena *arena);

#endif
