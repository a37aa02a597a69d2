/* Tarjan's search for strongly connected components. It finishes a circle only after all the circles of its parents,
 * so each stage can be set at once. */
#include "sql/write/links/graph.h"

#include "base/buf.h"

#define NONE SIZE_MAX

struct node {
    size_t first_edge, next_edge; /* The list of its edges, and how far the search has followed it. */
    size_t number, lowest;        /* When the search reached it, from 1; and the earliest node that it leads to. */
    size_t caller, below;         /* The node that the search came from, and the one under it on the stack. */
    bool on_stack;
};

struct search {
    const struct link_edge *edges;
    size_t *next_edges; /* By edge: the next one of the same child. */
    struct node *nodes;
    struct link_place *places;
    size_t reached, top;
};

static void enter(struct search *search, size_t table, size_t caller)
{
    struct node *node = &search->nodes[table];
    node->number = node->lowest = ++search->reached;
    node->next_edge = node->first_edge;
    node->caller = caller;
    node->below = search->top;
    node->on_stack = true;
    search->top = table;
}

/* The stack's tables from `root` up are one circle. A parent that is still on the stack is among them. */
static void close_circle(struct search *search, size_t root)
{
    size_t end = search->nodes[root].below, stage = 0;
    bool circular = false;
    for (size_t table = search->top; table != end; table = search->nodes[table].below) {
        for (size_t edge = search->nodes[table].first_edge; edge != NONE; edge = search->next_edges[edge]) {
            size_t parent = search->edges[edge].parent;
            if (search->nodes[parent].on_stack)
                circular = true;
            else
                stage = MAX_OF(stage, search->places[parent].stage + 1);
        }
    }
    for (; search->top != end; search->top = search->nodes[search->top].below) {
        struct link_place *place = &search->places[search->top];
        search->nodes[search->top].on_stack = false;
        place->stage = stage;
        place->circle = root;
        place->circular = circular;
    }
}

static void search_from(struct search *search, size_t table)
{
    enter(search, table, NONE);
    while (table != NONE) {
        struct node *node = &search->nodes[table];
        if (node->next_edge == NONE) {
            if (node->lowest == node->number)
                close_circle(search, table);
            table = node->caller;
            if (table != NONE)
                search->nodes[table].lowest = MIN_OF(search->nodes[table].lowest, node->lowest);
            continue;
        }
        size_t parent = search->edges[node->next_edge].parent;
        node->next_edge = search->next_edges[node->next_edge];
        if (search->nodes[parent].number == 0) {
            enter(search, parent, table);
            table = parent;
        } else if (search->nodes[parent].on_stack) {
            node->lowest = MIN_OF(node->lowest, search->nodes[parent].number);
        }
    }
}

/* Each `component` points to another table of the same component, and the last of that chain to itself. */
static size_t find_component(struct link_place *places, size_t table)
{
    while (places[table].component != table)
        table = places[table].component = places[places[table].component].component;
    return table;
}

struct link_place *link_graph_solve(size_t count, const struct link_edge *edges, size_t edge_count, struct arena *arena)
{
    AUTO_ARENA scratch = {0};
    struct link_place *places = ARENA_NEW(arena, struct link_place, count);
    struct search search = {edges, ARENA_NEW(&scratch, size_t, edge_count), ARENA_NEW(&scratch, struct node, count),
                            places, .top = NONE};
    if (!places || !search.next_edges || !search.nodes)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        search.nodes[i].first_edge = NONE;
        places[i].component = i;
    }
    for (size_t i = 0; i < edge_count; i++) {
        size_t child = edges[i].child, parent = edges[i].parent;
        search.next_edges[i] = search.nodes[child].first_edge;
        search.nodes[child].first_edge = i;
        places[child].linked = places[parent].linked = true;
        size_t joined = find_component(places, parent);
        places[find_component(places, child)].component = joined;
    }
    size_t last_stage = 0;
    for (size_t i = 0; i < count; i++) {
        if (search.nodes[i].number == 0)
            search_from(&search, i);
        last_stage = MAX_OF(last_stage, places[i].stage);
    }
    for (size_t i = 0; i < count; i++) {
        places[i].component = find_component(places, i);
        places[i].stage = places[i].linked ? places[i].stage : last_stage;
    }
    return places;
}
