/* token.h: the token that the service makes for its console when it is given none. */
#ifndef SERVE_CONSOLE_TOKEN_H
#define SERVE_CONSOLE_TOKEN_H

#include "rowferry/arena.h"

/* Reads the token in the private file at `path`, which it first makes if there is none. NULL on failure. */
const char *token_keep(const char *path, struct arena *arena, struct err *err);

#endif
