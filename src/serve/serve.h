/* serve.h: the long-running service. */
#ifndef SERVE_SERVE_H
#define SERVE_SERVE_H

#include "rowferry/json.h"

/* Runs until SIGTERM or SIGINT, and fails only while it starts. The settings are the members of `flags`, and then
 * those of `config_file`, which may be NULL. */
MUST_USE bool serve(const struct json *flags, const char *config_file, struct err *err);

#endif
