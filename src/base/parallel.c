#include "base/parallel.h"

#include "base/bytes.h"
#include "base/clock.h"

enum { MAX_THREADS = 64 };

struct crew {
    struct parallel_work work;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    size_t next, running;
    bool failed;
    struct err *err;
};

/* Under the lock. */
static void note_outcome(struct crew *crew, bool ok, const struct err *err)
{
    if (!ok && !crew->failed)
        *crew->err = *err;
    crew->failed |= !ok;
}

static void *take_pieces(void *argument)
{
    struct crew *crew = argument;
    struct err err = {0};
    pthread_mutex_lock(&crew->lock);
    while (!crew->failed && crew->next < crew->work.count) {
        size_t index = crew->next++;
        pthread_mutex_unlock(&crew->lock);
        bool ok = crew->work.piece(crew->work.context, index, &err);
        pthread_mutex_lock(&crew->lock);
        note_outcome(crew, ok, &err);
    }
    crew->running--;
    pthread_cond_signal(&crew->ended);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

static void wait_and_tick(struct crew *crew)
{
    struct err err = {0};
    for (int64_t last = clock_nanos(); crew->running > 0;) {
        if (!crew->work.tick) {
            pthread_cond_wait(&crew->ended, &crew->lock);
        } else if (!clock_wait(&crew->ended, &crew->lock, last + crew->work.tick_ms * NANOS_PER_MILLI)) {
            last = clock_nanos();
            pthread_mutex_unlock(&crew->lock);
            bool ok = crew->work.tick(crew->work.tick_context, &err);
            pthread_mutex_lock(&crew->lock);
            note_outcome(crew, ok, &err);
        }
    }
}

bool parallel_run(struct parallel_work work, struct err *err)
{
    struct crew crew = {work, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .err = err};
    pthread_t threads[MAX_THREADS];
    size_t started = 0, wanted = MIN_OF(MIN_OF(MAX_OF(work.threads, 1), work.count), (size_t)MAX_THREADS);
    pthread_mutex_lock(&crew.lock);
    while (started < wanted && !crew.failed) {
        int failure = pthread_create(&threads[started], NULL, take_pieces, &crew);
        crew.failed = failure != 0 && !err_errno(err, failure, "starting a thread");
        crew.running = started += failure == 0;
    }
    wait_and_tick(&crew);
    pthread_mutex_unlock(&crew.lock);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    pthread_cond_destroy(&crew.ended);
    pthread_mutex_destroy(&crew.lock);
    return !crew.failed;
}
