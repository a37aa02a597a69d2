/* config.h: the service's settings, from a JSON file and from flags, which win. They are read once, before any thread
 * starts, and are read-only from then on. */
#ifndef SERVE_CONFIG_CONFIG_H
#define SERVE_CONFIG_CONFIG_H

#include "job/job.h"

#define CONSOLE_TOKEN_VARIABLE "ROWFERRY_TOKEN"
#define XXL_TOKEN_VARIABLE "ROWFERRY_XXL_TOKEN"

enum alert_kind { ALERT_WEBHOOK, ALERT_DINGTALK, ALERT_WECOM, ALERT_FEISHU, ALERT_SLACK, ALERT_EMAIL };

enum tls_requirement { TLS_NEVER_REQUIRED, TLS_REQUIRED, TLS_REQUIRED_FOR_LOGIN };

struct alert_target {
    int kind; /* enum alert_kind */
    const char *url, *secret;
    const char *from, *username, *password, *certificate;
    struct strings to;
    int require_tls; /* enum tls_requirement */
};

struct serve_config {
    struct arena arena;
    const char *jobs, *data, *home, *job_encoding, *listen, *public_url;
    const char *token, *token_file; /* `token` is NULL if none was given, and so is `xxl_token`. */
    bool no_token;
    const char *zone_name;
    const struct zone *zone;
    int64_t max_parallel, max_queued, keep_ms, keep_runs;
    struct objects alerts; /* Of struct alert_target. */

    struct strings xxl_admins, xxl_allowed, glue;
    const char *xxl_app, *xxl_listen, *xxl_address, *xxl_certificate;
    const char *xxl_token, *xxl_token_file;
    bool xxl_weak_token;
};

/* `file` may be NULL. A mistake is ERR_CONFIG. Free the arena afterwards, whatever it returns. */
MUST_USE bool serve_config_read(struct serve_config *config, const struct json *flags, const char *file,
                                struct err *err);

#endif
