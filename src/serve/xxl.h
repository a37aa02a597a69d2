/* xxl.h: an executor for XXL-JOB 2.2 to 3.4. Where the versions spell a thing differently, it takes and sends both. */
#ifndef SERVE_XXL_H
#define SERVE_XXL_H

#include "serve/http.h"
#include "serve/service.h"

#define XXL_TOKEN_HEADER "XXL-JOB-ACCESS-TOKEN"
#define XXL_APP_HEADER "XXL-JOB-APPNAME"

enum xxl_code { XXL_SUCCESS = 200, XXL_FAILURE = 500, XXL_TIMEOUT = 502 };

/* xxl_executor.c. It sets the service's `xxl_url`. */
struct http_server *xxl_open(struct service *service, struct arena *arena, struct err *err);
/* The admin builds text into its pages, so angle brackets become their full-width twins. */
void xxl_put_text(struct buf *out, const char *key, struct bytes text);

/* xxl_trigger.c and xxl_log.c. They take the lock themselves. */
MUST_USE bool xxl_trigger(struct service *service, const struct json *body, bool wrapped, struct err *err);
/* Appends the JSON object that answers /log. */
void xxl_read_log(struct service *service, int64_t log, int64_t first_line, struct buf *out);

/* xxl_admin.c: the thread that registers, and hands results in. */
void *xxl_call_admin(void *argument);

#endif
