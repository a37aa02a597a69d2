#include "sql/read/scan/shared_scan.h"

#include <stdlib.h>

#include "base/assert.h"

struct shared_scan {
    pthread_mutex_t lock;     /* Guards the rest, and is held while rows are fetched. */
    struct scan_plan planned; /* Set by the first split. */
    struct table_scan scan;
    enum { SHARING_UNDECIDED, SHARING_UNUSED, SHARING_READING, SHARING_FINISHED, SHARING_FAILED } state;
    struct err failure;
};

struct shared_scan *shared_scan_new(struct err *err)
{
    struct shared_scan *shared = calloc(1, sizeof *shared);
    if (!shared) {
        err_no_memory(err);
        return NULL;
    }
    pthread_mutex_init(&shared->lock, NULL);
    return shared;
}

void shared_scan_free(struct shared_scan *shared)
{
    if (!shared)
        return;
    table_scan_close(&shared->scan);
    pthread_mutex_destroy(&shared->lock);
    free(shared);
}

bool shared_scan_decide(struct shared_scan *shared, const struct scan_plan *planned, bool wanted)
{
    pthread_mutex_lock(&shared->lock);
    if (shared->state == SHARING_UNDECIDED) {
        shared->planned = *planned;
        shared->state = wanted ? SHARING_READING : SHARING_UNUSED;
    }
    bool used = shared->state != SHARING_UNUSED;
    pthread_mutex_unlock(&shared->lock);
    return used;
}

static void read_shared(struct shared_scan *shared, struct batch *batch, bool *end, struct err *err)
{
    ASSERT_HOLDS(&shared->lock);
    struct table_scan *scan = &shared->scan;
    bool ok = scan->cursor || table_scan_open(scan, &shared->planned, shared->planned.window, err);
    ok = ok && table_scan_fetch(scan, batch, end, err);
    if (ok && !*end)
        return;
    /* A retry would start the table again, and the rows so far have gone to all the channels. */
    if (!ok && err->kind == ERR_TRANSIENT && scan->rows > 0)
        err->kind = ERR_FATAL;
    shared->state = ok ? SHARING_FINISHED : SHARING_FAILED;
    shared->failure = *err;
    table_scan_close(scan);
}

bool shared_scan_fetch(struct shared_scan *shared, struct batch *batch, bool *end, struct err *err)
{
    pthread_mutex_lock(&shared->lock);
    if (shared->state == SHARING_READING)
        read_shared(shared, batch, end, err);
    *end = shared->state == SHARING_FINISHED;
    bool ok = shared->state != SHARING_FAILED;
    if (!ok)
        *err = shared->failure;
    if (!ok && err->kind == ERR_TRANSIENT)
        shared->state = SHARING_READING;
    pthread_mutex_unlock(&shared->lock);
    return ok;
}

void shared_scan_abandon(struct shared_scan *shared)
{
    pthread_mutex_lock(&shared->lock);
    if (shared->state == SHARING_READING) {
        shared->state = SHARING_FAILED;
        /* The channel that failed reports the cause. The job is about to stop, unless it goes on without the table. */
        const struct read_plan *plan = shared->planned.plan;
        bool goes_on = host_table_is_given_up(plan->pool.host, read_plan_index(plan, shared->planned.table));
        err_record(&shared->failure, goes_on ? ERR_FATAL : ERR_CANCELLED, "another channel has failed on this table");
        table_scan_close(&shared->scan);
    }
    pthread_mutex_unlock(&shared->lock);
}
