/* api.h: the JSON API, which the pages use. docs/api.md describes it. It keeps no state. */
#ifndef SERVE_CONSOLE_API_H
#define SERVE_CONSOLE_API_H

#include "serve/console/sources.h"
#include "serve/http/server.h"

/* Answers a request under /api/. Takes the locks that the route needs. */
void api_handle(const struct console_sources *sources, struct http_exchange *exchange);
/* Replaces the reply by {"error": why}, with secrets masked. */
void api_refuse(struct http_exchange *exchange, unsigned status, const char *why);

#endif
