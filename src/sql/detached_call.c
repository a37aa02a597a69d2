#include "sql/detached_call.h"

#include <stdlib.h>

#include "base/clock.h"

struct running_call {
    struct detached_call call;
    pthread_mutex_t lock; /* Guards the flags. */
    pthread_cond_t ended;
    bool done, interrupted, left_behind;
};

static void running_call_free(struct running_call *running)
{
    pthread_cond_destroy(&running->ended);
    pthread_mutex_destroy(&running->lock);
    free(running);
}

static void *work(void *argument)
{
    struct running_call *running = argument;
    running->call.work(running->call.context);
    pthread_mutex_lock(&running->lock);
    running->done = true;
    bool left_behind = running->left_behind;
    pthread_cond_signal(&running->ended);
    pthread_mutex_unlock(&running->lock);
    if (left_behind) {
        running->call.discard(running->call.context);
        running_call_free(running);
    }
    return NULL;
}

static void interrupt(void *context)
{
    struct running_call *running = context;
    pthread_mutex_lock(&running->lock);
    running->interrupted = true;
    pthread_cond_signal(&running->ended);
    pthread_mutex_unlock(&running->lock);
}

/* Takes ownership of `running`. The watch ends first, since a thread that is left behind frees it. */
static bool await(struct running_call *running, pthread_t thread, struct watch *watch, struct err *err)
{
    int64_t limit_ms = running->call.limit_ms;
    int64_t deadline = clock_nanos() + limit_ms * NANOS_PER_MILLI;
    pthread_mutex_lock(&running->lock);
    while (!running->done && !running->interrupted && clock_wait(&running->ended, &running->lock, deadline))
        continue;
    pthread_mutex_unlock(&running->lock);
    if (!watch || watch_end(watch, err))
        err_record(err, ERR_TRANSIENT, "no answer within %g s", (double)limit_ms / 1000);

    pthread_mutex_lock(&running->lock);
    bool done = running->done;
    running->left_behind = !done;
    pthread_mutex_unlock(&running->lock);
    if (done) {
        pthread_join(thread, NULL);
        running_call_free(running);
    } else {
        pthread_detach(thread);
    }
    return done;
}

bool detached_call_run(const struct detached_call *call, struct err *err)
{
    struct running_call *running = calloc(1, sizeof *running);
    if (!running) {
        call->discard(call->context);
        return err_no_memory(err);
    }
    running->call = *call;
    pthread_mutex_init(&running->lock, NULL);
    pthread_cond_init(&running->ended, NULL);
    struct watch *watch = call->host ? watch_new(call->host, 0, interrupt, running) : NULL;
    bool ok = !call->host || (watch ? watch_begin(watch, call->activity, err) : err_no_memory(err));
    pthread_t thread;
    int failure = ok ? pthread_create(&thread, NULL, work, running) : 0;
    if (!ok || failure) {
        watch_free(watch);
        call->discard(call->context);
        running_call_free(running);
        return ok && err_errno(err, failure, "starting a thread");
    }
    ok = await(running, thread, watch, err);
    watch_free(watch);
    return ok;
}
