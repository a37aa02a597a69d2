#include "tools/verify/adjustments.h"

#include <pthread.h>
#include <stdlib.h>

struct adjustments {
    struct comparisons *comparisons;
    pthread_mutex_t lock;                /* Guards `entry_pair`, and keeps it alive while it is used. */
    const struct table_pair *entry_pair; /* The first pair of the entry whose rows are moving, or NULL. */
};

/* A plugin names only the column that it adjusts, so the table comes from the thread. */
static _Thread_local const struct table_pair *thread_pair;

struct adjustments *adjustments_new(struct comparisons *comparisons)
{
    struct adjustments *adjustments = malloc(sizeof *adjustments);
    if (adjustments)
        *adjustments = (struct adjustments){.comparisons = comparisons, .lock = PTHREAD_MUTEX_INITIALIZER};
    return adjustments;
}

void adjustments_free(struct adjustments *adjustments)
{
    if (adjustments)
        pthread_mutex_destroy(&adjustments->lock);
    free(adjustments);
}

void adjustments_set_thread_pair(const struct table_pair *pair)
{
    thread_pair = pair;
}

void adjustments_set_entry_pair(struct adjustments *adjustments, const struct table_pair *pair)
{
    pthread_mutex_lock(&adjustments->lock);
    adjustments->entry_pair = pair;
    pthread_mutex_unlock(&adjustments->lock);
}

static bool is_ignored(const struct table_pair *pair, const struct schema *schema, const char *column)
{
    bool named = false;
    for (size_t i = 0; i < schema->count; i++) {
        if (!schema->fields[i].name || strcmp(schema->fields[i].name, column) != 0)
            continue;
        named = true;
        for (size_t k = 0; k < pair->layout.count; k++)
            if (pair->layout.fields[k] == i)
                return false;
    }
    return named;
}

void adjustments_count(struct adjustments *adjustments, const struct host *host,
                       const struct adjustment_report *adjustment)
{
    /* What a transformer makes of a value is what the job means to write. */
    if (strcmp(host->side, "transformer") == 0)
        return;
    pthread_mutex_lock(&adjustments->lock);
    const struct table_pair *pair = thread_pair ? thread_pair : adjustments->entry_pair;
    if (pair && !is_ignored(pair, thread_pair && pair->written ? pair->written : pair->from, adjustment->column))
        comparisons_add_adjustment(adjustments->comparisons, pair->comparison, adjustment);
    pthread_mutex_unlock(&adjustments->lock);
}
