/* serve.h: the long-running service. */
#ifndef SERVE_SERVE_H
#define SERVE_SERVE_H

#include "rowferry/err.h"

/* Takes the words of its command line, and runs until SIGTERM or SIGINT. It fails only while it starts. */
MUST_USE bool serve(int count, char **words, struct err *err);

#endif
