#include "serve/alerts/alerts.h"

#include <stdlib.h>

#include "base/log.h"
#include "serve/alerts/delivery.h"
#include "serve/system/system.h"
#include "serve/system/worker.h"

enum { MAX_WAITING = 1000, ATTEMPTS = 3, CALL_LIMIT_MS = 10000, LAST_CALL_LIMIT_MS = 2000 };

struct queued_alert {
    struct arena arena;
    struct alert alert;
    struct queued_alert *next;
};

struct alerts {
    const struct serve_config *config;
    struct worker worker;       /* Its lock guards the members below. */
    struct queued_alert *queue; /* Oldest first. */
    size_t count;
    int64_t failures;
};

struct alerts *alerts_new(const struct serve_config *config)
{
    struct alerts *alerts = malloc(sizeof *alerts);
    if (alerts)
        *alerts = (struct alerts){.config = config, .worker = WORKER(LOCK_ALERTS)};
    return alerts;
}

static void free_alert(struct queued_alert *queued)
{
    if (queued)
        arena_free(&queued->arena);
    free(queued);
}

static struct queued_alert *copy_alert(struct alert alert)
{
    struct queued_alert *queued = calloc(1, sizeof *queued);
    if (!queued)
        return NULL;
    queued->alert = alert;
    queued->alert.job = arena_string(&queued->arena, alert.job);
    queued->alert.message = arena_string(&queued->arena, alert.message);
    if (queued->alert.job && queued->alert.message)
        return queued;
    free_alert(queued);
    return NULL;
}

void alerts_raise(struct alerts *alerts, const char *job, int64_t run, const char *status, const char *message)
{
    if (alerts->config->alerts.count == 0)
        return;
    lock_take(&alerts->worker.lock);
    struct queued_alert *queued =
        alerts->count < MAX_WAITING ? copy_alert((struct alert){job, status, message, run, wall_ms()}) : NULL;
    if (queued) {
        struct queued_alert **link = &alerts->queue;
        while (*link)
            link = &(*link)->next;
        *link = queued;
        alerts->count++;
        worker_wake(&alerts->worker);
    } else {
        alerts->failures++;
        log_error("too many alerts are waiting, so none is sent for %s", job);
    }
    lock_release(&alerts->worker.lock);
}

int64_t alerts_failure_count(struct alerts *alerts)
{
    lock_take(&alerts->worker.lock);
    int64_t failures = alerts->failures;
    lock_release(&alerts->worker.lock);
    return failures;
}

/* Sends to the receiver at `index`. The caller holds the lock, which is released during each attempt. */
static bool send_with_retries(struct alerts *alerts, const struct alert *alert, size_t index)
{
    struct worker *worker = &alerts->worker;
    const struct alert_target *target = (const struct alert_target *)alerts->config->alerts.items + index;
    struct err err;
    bool sent = false;
    for (int attempt = 1; !sent && attempt <= (worker->stopped ? 1 : ATTEMPTS); attempt++) {
        worker_sleep(worker, clock_nanos() + (attempt - 1) * NANOS_PER_SECOND);
        long limit_ms = worker->stopped ? LAST_CALL_LIMIT_MS : CALL_LIMIT_MS;
        lock_release(&worker->lock);
        sent = alert_deliver(alert, target, alerts->config->public_url, limit_ms, &err);
        lock_take(&worker->lock);
    }
    alerts->failures += !sent;
    if (!sent)
        log_error("alerts[%zu] did not take the alert for %s: %s", index, alert->job, err.text);
    return sent;
}

static struct queued_alert *pop(struct alerts *alerts)
{
    struct queued_alert *oldest = alerts->queue;
    alerts->queue = oldest->next;
    alerts->count--;
    return oldest;
}

static void *send_alerts(void *argument)
{
    struct alerts *alerts = argument;
    struct worker *worker = &alerts->worker;
    bool giving_up = false;
    lock_take(&worker->lock);
    while (alerts->queue || !worker->stopped) {
        if (!alerts->queue) {
            worker_wait(worker, INT64_MAX);
            continue;
        }
        struct queued_alert *queued = pop(alerts);
        bool sent = true;
        for (size_t i = 0; !giving_up && i < alerts->config->alerts.count; i++)
            sent &= send_with_retries(alerts, &queued->alert, i);
        giving_up |= !sent && worker->stopped;
        free_alert(queued);
    }
    lock_release(&worker->lock);
    return NULL;
}

bool alerts_start(struct alerts *alerts, struct err *err)
{
    return alerts->config->alerts.count == 0 || worker_start(&alerts->worker, send_alerts, alerts, err);
}

void alerts_stop(struct alerts *alerts)
{
    if (alerts)
        worker_stop(&alerts->worker);
}

void alerts_free(struct alerts *alerts)
{
    if (!alerts)
        return;
    worker_join(&alerts->worker);
    while (alerts->queue)
        free_alert(pop(alerts));
    free(alerts);
}
