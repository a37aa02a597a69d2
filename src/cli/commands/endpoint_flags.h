/* endpoint_flags.h: the flags of `copy` that follow from the plugins: the formats, and those that a plugin declares.
 * They are made once, on the main thread, and last as long as the process. */
#ifndef CLI_COMMANDS_ENDPOINT_FLAGS_H
#define CLI_COMMANDS_ENDPOINT_FLAGS_H

#include "base/command/command.h"
#include "rowferry/plugin.h"

/* The built-in plugins, and then those of the libraries. Ends with NULL. */
const struct plugin *const *endpoint_plugins(void);

/* A table that fills a `struct copy_request`. */
const struct flag *endpoint_flags(void);

/* Makes `own` an object of the plugins' flags that the line gives. */
MUST_USE bool endpoint_flags_collect(struct command_line *line, struct json *own, struct err *err);

#endif
