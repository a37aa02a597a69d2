/* metrics.h: /metrics, in Prometheus's text format. It keeps no state. */
#ifndef SERVE_CONSOLE_METRICS_H
#define SERVE_CONSOLE_METRICS_H

#include "serve/console/sources.h"

/* Takes the locks that it needs. */
void metrics_write(const struct console_sources *sources, struct buf *out);

#endif
