#include "tools/verify/comparisons.h"

#include "base/assert.h"
#include <pthread.h>
#include <stdlib.h>

struct comparisons {
    pthread_mutex_t lock; /* Guards the rest. The verifier's thread alone adds items, so it reads them without. */
    struct arena arena;
    struct comparison **items;
    size_t count;
    uint64_t rows[SIDES];
};

struct comparisons *comparisons_new(void)
{
    struct comparisons *list = malloc(sizeof *list);
    if (list)
        *list = (struct comparisons){.lock = PTHREAD_MUTEX_INITIALIZER};
    return list;
}

void comparisons_free(struct comparisons *list)
{
    if (!list)
        return;
    pthread_mutex_destroy(&list->lock);
    arena_free(&list->arena);
    free(list);
}

bool comparisons_add(struct comparisons *list, struct comparison *comparison)
{
    pthread_mutex_lock(&list->lock);
    struct comparison **items =
        (struct comparison **)arena_grow(&list->arena, (void *)list->items, list->count, sizeof(struct comparison *));
    if (items) {
        list->items = items;
        comparison->index = list->count;
        items[list->count++] = comparison;
    }
    pthread_mutex_unlock(&list->lock);
    return items != NULL;
}

size_t comparisons_count(const struct comparisons *list)
{
    return list->count;
}

struct comparison *comparisons_at(const struct comparisons *list, size_t index)
{
    ASSERT(index < list->count);
    return list->items[index];
}

void comparisons_count_rows(struct comparisons *list, struct comparison *comparison, enum side side, uint64_t rows)
{
    pthread_mutex_lock(&list->lock);
    comparison->result.rows[side] += rows;
    list->rows[side] += rows;
    pthread_mutex_unlock(&list->lock);
}

void comparisons_count_rejects(struct comparisons *list, struct comparison *comparison, enum side side, uint64_t rows)
{
    pthread_mutex_lock(&list->lock);
    comparison->result.rejected[side] += rows;
    pthread_mutex_unlock(&list->lock);
}

void comparisons_add_sums(struct comparisons *list, struct comparison *comparison, enum side side,
                          const uint64_t sums[BUCKETS])
{
    pthread_mutex_lock(&list->lock);
    for (size_t i = 0; i < BUCKETS; i++)
        comparison->sums[i] += side == SOURCE ? sums[i] : -sums[i];
    pthread_mutex_unlock(&list->lock);
}

static void add_adjustment(struct verified_table *table, const struct adjustment_report *adjustment,
                           struct arena *arena)
{
    for (size_t i = 0; i < table->adjustment_count; i++) {
        struct adjustment_report *known = &table->adjustments[i];
        if (strcmp(known->column, adjustment->column) == 0 && strcmp(known->what, adjustment->what) == 0) {
            known->count += adjustment->count;
            return;
        }
    }
    struct adjustment_report *grown = arena_grow(arena, table->adjustments, table->adjustment_count, sizeof *grown);
    const char *column = arena_string(arena, adjustment->column);
    if (!grown || !column) {
        table->error = "out of memory";
        return;
    }
    grown[table->adjustment_count++] = (struct adjustment_report){column, adjustment->what, adjustment->count};
    table->adjustments = grown;
}

void comparisons_add_adjustment(struct comparisons *list, struct comparison *comparison,
                                const struct adjustment_report *adjustment)
{
    pthread_mutex_lock(&list->lock);
    add_adjustment(&comparison->result, adjustment, &list->arena);
    pthread_mutex_unlock(&list->lock);
}

void comparisons_set_error(struct comparisons *list, struct comparison *comparison, const char *text)
{
    pthread_mutex_lock(&list->lock);
    const char *kept = arena_string(&list->arena, text);
    comparison->result.error = kept ? kept : "out of memory";
    pthread_mutex_unlock(&list->lock);
}

void comparisons_total_rows(struct comparisons *list, uint64_t rows[SIDES])
{
    pthread_mutex_lock(&list->lock);
    memcpy(rows, list->rows, sizeof list->rows);
    pthread_mutex_unlock(&list->lock);
}
