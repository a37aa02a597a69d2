/* console.h: the web console. It decides who may use it, and serves the pages (pages.h), the JSON API (api.h), the
 * metrics (metrics.h) and /healthz.
 *
 * It answers on its HTTP server's thread. Its own state is read-only once it has started, and it asks the other parts
 * (sources.h) under their locks. */
#ifndef SERVE_CONSOLE_CONSOLE_H
#define SERVE_CONSOLE_CONSOLE_H

#include "base/buf.h"
#include "serve/console/sources.h"

struct console;

/* Listens, but answers only after console_start. Beyond loopback, --no-token is ERR_CONFIG. */
struct console *console_listen(const struct serve_config *config, struct err *err);
/* `token` is what clients must send, or NULL with --no-token. It must outlive the console. */
MUST_USE bool console_start(struct console *console, const struct console_sources *sources, const char *token,
                            struct err *err);
void console_close(struct console *console); /* Accepts NULL. */

/* Appends "http://HOST:PORT/". */
void console_add_url(const struct console *console, struct buf *out);

#endif
