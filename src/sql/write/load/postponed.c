#include "sql/write/load/postponed.h"

#include <stdlib.h>

#include "base/assert.h"

enum { MAX_POSTPONED_BYTES = 32 << 20 };

struct postponed {
    struct write_plan *plan;
    pthread_mutex_t lock;              /* Guards the rest. */
    size_t bytes;                      /* Of all lists, those of the tasks too. */
    struct postponed_rows **committed; /* By route. */
};

struct postponed *postponed_new(struct write_plan *plan)
{
    struct postponed *postponed = ARENA_NEW(&plan->pool.arena, struct postponed, 1);
    if (postponed)
        *postponed = (struct postponed){.plan = plan, .lock = PTHREAD_MUTEX_INITIALIZER};
    return postponed;
}

void postponed_free(struct postponed *postponed)
{
    if (!postponed)
        return;
    for (size_t i = 0; postponed->committed && i < postponed->plan->route_count; i++)
        postponed_discard(postponed, &postponed->committed[i]);
    free((void *)postponed->committed);
    pthread_mutex_destroy(&postponed->lock);
}

static bool copy_value(struct batch *to, struct column *column, size_t row, struct value value)
{
    if (type_holds_bytes(value.type))
        return batch_set_bytes(to, column, row, value.type, value.as.bytes);
    column_set(column, row, value);
    return true;
}

bool postponed_copy_row(struct batch *to, const struct batch *from, size_t row)
{
    for (size_t i = 0; i < to->schema->count; i++) {
        if (!batch_edit(to, i))
            return false;
        if (!copy_value(to, &to->columns[i], to->rows, column_get(&from->columns[i], row)))
            return false;
        if (!copy_value(to, &to->as_read[i], to->rows, column_get(&from->as_read[i], row)))
            return false;
    }
    if (!to->origins)
        to->origins = ARENA_NEW(&to->storage, const char *, to->capacity);
    if (!to->origins)
        return false;
    to->origins[to->rows] = arena_string(&to->arena, from->origins ? from->origins[row] : from->origin);
    to->ordinal_name = from->ordinal_name;
    if (!to->origins[to->rows])
        return false;
    (void)batch_add_row(to, from->ordinals[row]);
    return true;
}

/* Makes sure that the list's first batch has room for a row. */
static bool make_room(struct postponed *postponed, const struct route *route, size_t split,
                      struct postponed_rows **list)
{
    ASSERT_HOLDS(&postponed->lock);
    if (postponed->bytes >= MAX_POSTPONED_BYTES)
        return false;
    /* This is allocated here so that postponed_commit cannot fail. */
    if (!postponed->committed)
        postponed->committed =
            (struct postponed_rows **)calloc(postponed->plan->route_count, sizeof(struct postponed_rows *));
    if (!postponed->committed)
        return false;
    if (*list && !batch_full(&(*list)->batch))
        return true;
    struct postponed_rows *rows = calloc(1, sizeof *rows);
    struct err ignored;
    if (!rows)
        return false;
    if (!batch_reset(&rows->batch, &route->target.schema, POSTPONED_BATCH_ROWS, POSTPONED_BATCH_BYTES, &ignored)) {
        batch_free(&rows->batch);
        free(rows);
        return false;
    }
    rows->split = split;
    rows->next = *list;
    *list = rows;
    return true;
}

bool postponed_add(struct postponed *postponed, const struct route *route, size_t split, const struct batch *batch,
                   size_t row, struct postponed_rows **list)
{
    pthread_mutex_lock(&postponed->lock);
    bool ok = make_room(postponed, route, split, list);
    if (ok) {
        ok = postponed_copy_row(&(*list)->batch, batch, row);
        postponed->bytes += batch_memory(&(*list)->batch) - (*list)->memory;
        (*list)->memory = batch_memory(&(*list)->batch);
    }
    pthread_mutex_unlock(&postponed->lock);
    return ok;
}

void postponed_move(struct postponed_rows **to, struct postponed_rows **from)
{
    while (*from) {
        struct postponed_rows *rows = *from;
        *from = rows->next;
        rows->next = *to;
        *to = rows;
    }
}

void postponed_commit(struct postponed *postponed, const struct route *route, struct postponed_rows **list)
{
    if (!*list)
        return;
    pthread_mutex_lock(&postponed->lock);
    postponed_move(&postponed->committed[route_index(postponed->plan, route)], list);
    pthread_mutex_unlock(&postponed->lock);
}

struct postponed_rows *postponed_take(struct postponed *postponed, const struct route *route)
{
    struct postponed_rows *list = NULL;
    pthread_mutex_lock(&postponed->lock);
    if (postponed->committed) {
        list = postponed->committed[route_index(postponed->plan, route)];
        postponed->committed[route_index(postponed->plan, route)] = NULL;
    }
    pthread_mutex_unlock(&postponed->lock);
    return list;
}

void postponed_discard(struct postponed *postponed, struct postponed_rows **list)
{
    while (*list) {
        struct postponed_rows *rows = *list;
        *list = rows->next;
        pthread_mutex_lock(&postponed->lock);
        postponed->bytes -= rows->memory;
        pthread_mutex_unlock(&postponed->lock);
        batch_free(&rows->batch);
        free(rows);
    }
}
