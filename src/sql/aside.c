#include "sql/aside.h"

#include <stdlib.h>

#include "base/clock.h"

struct aside {
    struct aside_call call;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool done, interrupted, left_behind;
};

static void aside_free(struct aside *aside)
{
    pthread_cond_destroy(&aside->changed);
    pthread_mutex_destroy(&aside->lock);
    free(aside);
}

static void *work(void *argument)
{
    struct aside *aside = argument;
    aside->call.work(aside->call.context);
    pthread_mutex_lock(&aside->lock);
    aside->done = true;
    bool left_behind = aside->left_behind;
    pthread_cond_signal(&aside->changed);
    pthread_mutex_unlock(&aside->lock);
    if (left_behind) {
        aside->call.discard(aside->call.context);
        aside_free(aside);
    }
    return NULL;
}

static void interrupt(void *context)
{
    struct aside *aside = context;
    pthread_mutex_lock(&aside->lock);
    aside->interrupted = true;
    pthread_cond_signal(&aside->changed);
    pthread_mutex_unlock(&aside->lock);
}

/* Takes the aside over, and ends the watch before the thread may free it. */
static bool await(struct aside *aside, pthread_t thread, struct watch *watch, struct err *err)
{
    int64_t limit_ms = aside->call.limit_ms;
    int64_t deadline = clock_nanos() + limit_ms * NANOS_PER_MILLI;
    pthread_mutex_lock(&aside->lock);
    while (!aside->done && !aside->interrupted && clock_wait(&aside->changed, &aside->lock, deadline))
        continue;
    pthread_mutex_unlock(&aside->lock);
    if (!watch || watch_end(watch, err))
        err_record(err, ERR_TRANSIENT, "no answer within %g s", (double)limit_ms / 1000);

    pthread_mutex_lock(&aside->lock);
    bool done = aside->done;
    aside->left_behind = !done;
    pthread_mutex_unlock(&aside->lock);
    if (done) {
        pthread_join(thread, NULL);
        aside_free(aside);
    } else {
        pthread_detach(thread);
    }
    return done;
}

bool aside_run(const struct aside_call *call, struct err *err)
{
    struct aside *aside = calloc(1, sizeof *aside);
    if (!aside) {
        call->discard(call->context);
        return err_no_memory(err);
    }
    aside->call = *call;
    pthread_mutex_init(&aside->lock, NULL);
    pthread_cond_init(&aside->changed, NULL);
    struct watch *watch = call->host ? watch_new(call->host, 0, interrupt, aside) : NULL;
    bool ok = !call->host || (watch ? watch_begin(watch, call->activity, err) : err_no_memory(err));
    pthread_t thread;
    int failure = ok ? pthread_create(&thread, NULL, work, aside) : 0;
    if (!ok || failure) {
        watch_free(watch);
        call->discard(call->context);
        aside_free(aside);
        return ok && err_errno(err, failure, "starting a thread");
    }
    ok = await(aside, thread, watch, err);
    watch_free(watch);
    return ok;
}
