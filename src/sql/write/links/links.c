#include "sql/write/links/links.h"

#include <stdlib.h>

struct linked_table {
    const struct target_foreign_key **keys_of, **keys_to;
    size_t keys_of_count, keys_to_count;
    struct table_list component, circle;
};

struct links {
    struct write_plan *plan;
    bool read;
    struct target_foreign_keys keys;
    /* By target table. Both are NULL if there is no key. */
    struct linked_table *tables;
    const struct link_place *places;
    size_t *stages; /* By route. */
};

struct links *links_new(struct write_plan *plan)
{
    struct links *links = ARENA_NEW(&plan->pool.arena, struct links, 1);
    if (links)
        links->plan = plan;
    return links;
}

void links_forget(struct links *links)
{
    *links = (struct links){.plan = links->plan};
}

static bool append_key(const struct target_foreign_key ***list, size_t *count, const struct target_foreign_key *key,
                       struct arena *arena)
{
    *list = (const struct target_foreign_key **)arena_grow(arena, (void *)*list, *count, sizeof(void *));
    if (*list)
        (*list)[(*count)++] = key;
    return *list != NULL;
}

/* False when memory runs out. */
static bool solve(struct links *links)
{
    const struct write_plan *plan = links->plan;
    struct arena *arena = &links->plan->pool.arena;
    AUTO_ARENA scratch = {0};
    struct link_edge *edges = ARENA_NEW(&scratch, struct link_edge, links->keys.count);
    size_t edge_count = 0;
    links->tables = ARENA_NEW(arena, struct linked_table, plan->table_count);
    if (!edges || !links->tables)
        return false;
    for (const struct target_foreign_key *key = links->keys.items; key < links->keys.items + links->keys.count; key++) {
        struct linked_table *child = key->child ? &links->tables[target_index(plan, key->child)] : NULL;
        struct linked_table *parent = key->parent ? &links->tables[target_index(plan, key->parent)] : NULL;
        if (child && !append_key(&child->keys_of, &child->keys_of_count, key, arena))
            return false;
        if (parent && !append_key(&parent->keys_to, &parent->keys_to_count, key, arena))
            return false;
        if (child && parent)
            edges[edge_count++] = (struct link_edge){target_index(plan, key->child), target_index(plan, key->parent)};
    }
    links->places = link_graph_solve(plan->table_count, edges, edge_count, arena);
    return links->places != NULL;
}

static int compare(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int parents_first(const void *left, const void *right, void *context)
{
    const struct links *links = context;
    size_t i = target_index(links->plan, *(const struct target_table *const *)left);
    size_t k = target_index(links->plan, *(const struct target_table *const *)right);
    const struct link_place *a = &links->places[i], *b = &links->places[k];
    if (a->component != b->component)
        return compare(a->component, b->component);
    if (a->stage != b->stage)
        return compare(a->stage, b->stage);
    return a->circle != b->circle ? compare(a->circle, b->circle) : compare(i, k);
}

/* Gives each table the stretch of `order` that its circle takes, or else its component. */
static void mark_stretches(struct links *links, const struct target_table **order, bool circles)
{
    for (size_t first = 0, end = 0; first < links->plan->table_count; first = end) {
        struct link_place start = links_place(links, order[first]);
        for (; end < links->plan->table_count; end++) {
            struct link_place place = links_place(links, order[end]);
            if (circles ? place.circle != start.circle : place.component != start.component)
                break;
        }
        for (size_t i = first; i < end; i++) {
            struct linked_table *table = &links->tables[target_index(links->plan, order[i])];
            *(circles ? &table->circle : &table->component) = (struct table_list){order + first, end - first};
        }
    }
}

/* False when memory runs out. */
static bool put_in_order(struct links *links)
{
    struct write_plan *plan = links->plan;
    const struct target_table **order = ARENA_NEW(&plan->pool.arena, const struct target_table *, plan->table_count);
    links->stages = ARENA_NEW(&plan->pool.arena, size_t, plan->route_count);
    if (!order || !links->stages)
        return false;
    for (size_t i = 0; i < plan->table_count; i++)
        order[i] = &plan->tables[i];
    qsort_r((void *)order, plan->table_count, sizeof(void *), parents_first, links);
    mark_stretches(links, order, false);
    mark_stretches(links, order, true);
    for (size_t i = 0; i < plan->route_count; i++)
        links->stages[i] = links_place(links, plan->routes[i].table).stage;
    return true;
}

/* Shards take their splits in any order, and a job that names its tables keeps DataX's order. */
static bool may_order_tables(const struct write_plan *plan)
{
    const struct host *host = plan->pool.host;
    return (host->exact || plan->named || host->repairing) && !host->sharded &&
           (plan->separate || plan->table_count == 1);
}

bool links_read(struct links *links, struct err *err)
{
    struct write_plan *plan = links->plan;
    bool wanted = plan->config->swap || may_order_tables(plan);
    if (links->read || !wanted || !plan->pool.driver->list_foreign_keys ||
        (plan->pool.host->verifying && !plan->pool.host->repairing))
        return true;
    links->read = true;
    if (!target_foreign_keys_read(plan, plan->config->swap, &links->keys, err))
        return false;
    if (links->keys.count == 0)
        return true;
    return (solve(links) && put_in_order(links)) || err_no_memory(err);
}

bool links_are_enforced(const struct links *links)
{
    return links->keys.enforced;
}

bool links_need_stages(const struct links *links)
{
    return links->places && links->keys.enforced && !links->plan->config->swap;
}

const size_t *links_stages(const struct links *links)
{
    return links_need_stages(links) ? links->stages : NULL;
}

struct link_place links_place(const struct links *links, const struct target_table *table)
{
    return links->places ? links->places[target_index(links->plan, table)] : (struct link_place){0};
}

static const struct linked_table *state_of(const struct links *links, const struct target_table *table)
{
    static const struct linked_table unlinked;
    return links->places ? &links->tables[target_index(links->plan, table)] : &unlinked;
}

struct foreign_key_list links_keys_of(const struct links *links, const struct target_table *table)
{
    const struct linked_table *own = state_of(links, table);
    return (struct foreign_key_list){own->keys_of, own->keys_of_count};
}

struct foreign_key_list links_keys_to(const struct links *links, const struct target_table *table)
{
    const struct linked_table *own = state_of(links, table);
    return (struct foreign_key_list){own->keys_to, own->keys_to_count};
}

struct table_list links_component(const struct links *links, const struct target_table *table)
{
    return state_of(links, table)->component;
}

struct table_list links_circle(const struct links *links, const struct target_table *table)
{
    return state_of(links, table)->circle;
}
