#include "serve/system/worker.h"

#include "base/clock.h"

bool worker_start(struct worker *worker, void *(*work)(void *), void *argument, struct err *err)
{
    int failure = pthread_create(&worker->thread, NULL, work, argument);
    worker->started = failure == 0;
    return worker->started || err_errno(err, failure, "starting a thread");
}

void worker_stop(struct worker *worker)
{
    lock_take(&worker->lock);
    worker->stopped = true;
    worker_wake(worker);
    lock_release(&worker->lock);
}

void worker_join(struct worker *worker)
{
    ASSERT(lock_none_is_held());
    if (worker->started)
        pthread_join(worker->thread, NULL);
    worker->started = false;
}

void worker_wake(struct worker *worker)
{
    ASSERT(lock_is_held(&worker->lock));
    pthread_cond_signal(&worker->wakeup);
}

void worker_wait(struct worker *worker, int64_t deadline)
{
    ASSERT(lock_is_held(&worker->lock));
    (void)clock_wait(&worker->wakeup, &worker->lock.mutex, deadline);
}

void worker_sleep(struct worker *worker, int64_t deadline)
{
    while (!worker->stopped && clock_nanos() < deadline)
        worker_wait(worker, deadline);
}
