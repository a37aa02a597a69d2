/* The pool of connections, and the loop that repeats a call. */
#include <stdio.h>
#include <stdlib.h>

#include "storage/remote/remote.h"

enum { FIRST_CONTACT_RETRIES = 2, CLEANING_TIMEOUT_MS = 2000 };

static void interrupt(void *context)
{
    struct link *link = context;
    link->control.interrupted = true;
    link->remote->protocol->interrupt(link);
}

void link_close(struct link *link)
{
    if (!link)
        return;
    watch_free(link->control.watch);
    link->remote->protocol->close_link(link);
    free(link);
}

static struct link *take_link(struct remote *remote, struct err *err)
{
    pthread_mutex_lock(&remote->lock);
    struct link *link = remote->idle;
    if (link)
        remote->idle = link->next;
    pthread_mutex_unlock(&remote->lock);
    if (link)
        return link;
    link = calloc(1, remote->protocol->link_size);
    if (!link) {
        (void)err_no_memory(err);
        return NULL;
    }
    link->remote = remote;
    if (remote->protocol->open_link(link, err) &&
        ((link->control.watch = watch_new(remote->store.host, 0, interrupt, link)) || err_no_memory(err)))
        return link;
    link_close(link);
    return NULL;
}

static void give_back(struct link *link)
{
    struct remote *remote = link->remote;
    pthread_mutex_lock(&remote->lock);
    link->next = remote->idle;
    remote->idle = link;
    pthread_mutex_unlock(&remote->lock);
}

static bool begin(struct attempt *self)
{
    struct remote *remote = self->remote;
    bool after_stop = self->cleans_up && host_stopping(remote->store.host);
    self->ok = false;
    if (after_stop && remote->abandoned)
        return err_set(self->err, ERR_FATAL, "the server does not answer");
    if (!self->link && !(self->link = take_link(remote, self->err)))
        return false;
    /* While the job is stopping, a watch would refuse the call. So cleaning up runs under a short time limit
     * instead. */
    self->link->control.timeout_ms = after_stop || self->once ? CLEANING_TIMEOUT_MS : remote->network.timeout_ms;
    (void)snprintf(self->activity, sizeof self->activity, "%s %s%s%s", self->verb, PATH_ARGS(remote, self->path));
    self->watched = !after_stop && watch_begin(self->link->control.watch, self->activity, self->err);
    return self->watched || after_stop;
}

/* Decides, after a failure, whether to try again, and pauses if so. */
static bool may_retry(struct attempt *self, bool was_watched)
{
    struct remote *remote = self->remote;
    struct err *err = self->err;
    if (self->once)
        return false;
    if (err->kind == ERR_CANCELLED) {
        self->retry.failures++;
        return self->cleans_up && !remote->abandoned && self->retry.failures <= remote->network.retries + 1;
    }
    err_prefix(err, "cannot %s %s%s%s", self->verb, PATH_ARGS(remote, self->path));
    if (err->kind == ERR_TRANSIENT && self->cleans_up && !was_watched) {
        err->kind = ERR_FATAL;
        remote->abandoned = true;
        return false;
    }
    self->retry.host = remote->store.host;
    self->retry.limit = MIN_OF(remote->network.retries, remote->reached ? INT64_MAX : FIRST_CONTACT_RETRIES);
    /* Cleaning up goes on although a stop has ended the pause. */
    return retry_after(&self->retry, err) || (self->cleans_up && err->kind == ERR_CANCELLED);
}

/* Ends a try. True if there should be another. */
static bool end_try(struct attempt *self)
{
    bool was_watched = self->watched;
    struct err interruption;
    self->watched = self->running = false;
    if (was_watched && !watch_end(self->link->control.watch, &interruption)) {
        *self->err = interruption;
        self->ok = false;
    }
    if (!self->ok) {
        link_close(self->link);
        self->link = NULL;
        return may_retry(self, was_watched);
    }
    self->remote->reached = true;
    if (!self->link->streaming) {
        give_back(self->link);
        self->link = NULL;
    }
    return false;
}

bool attempt_next(struct attempt *attempt)
{
    if (attempt->running && !end_try(attempt))
        return false;
    while (!begin(attempt))
        if (!end_try(attempt))
            return false;
    attempt->running = true;
    return true;
}
