/* console.h: the pages, the JSON API that they use, and the metrics. */
#ifndef SERVE_CONSOLE_H
#define SERVE_CONSOLE_H

#include "serve/http.h"
#include "serve/service.h"

/* console.c. Beyond loopback it is refused without a token. */
struct http_server *console_listen(struct service *service, struct err *err);
void console_refuse(struct http_exchange *exchange, unsigned status, const char *why);

/* api.c and metrics.c. The lock is held. */
void api_handle(struct service *service, struct http_exchange *exchange);
void metrics_write(struct service *service, struct buf *out);

/* machine.c. Each figure is 0 where it cannot be read. */
struct machine {
    int64_t cores, busy_ticks, all_ticks, memory, free_memory, own_memory;
    double load[3];
};
struct machine machine_read(void);

/* The files under pages/, which the build turns into C. The list ends with {0}. */
struct page {
    const char *name;
    const unsigned char *data;
    size_t size;
};
extern const struct page console_pages[];

#endif
