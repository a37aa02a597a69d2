#include "sql/write/links/graph.h"

#include <stdlib.h>

#include "base/buf.h"
#include "unit.h"

enum { TABLES = 9, ROUNDS = 2000 };

/* Which table leads to which, by one edge or more. */
static void find_paths(const struct link_edge *edges, size_t count, bool both_ways, bool leads[TABLES][TABLES])
{
    memset(leads, 0, sizeof(bool[TABLES][TABLES]));
    for (size_t i = 0; i < count; i++) {
        leads[edges[i].child][edges[i].parent] = true;
        leads[edges[i].parent][edges[i].child] |= both_ways;
    }
    for (size_t via = 0; via < TABLES; via++)
        for (size_t a = 0; a < TABLES; a++)
            for (size_t b = 0; b < TABLES; b++)
                leads[a][b] |= leads[a][via] && leads[via][b];
}

static void any_graph_is_ordered_as_its_paths_say(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_ARENA arena = {0};
        struct link_edge edges[2 * TABLES];
        size_t count = (size_t)rand_r(&seed) % COUNT_OF(edges);
        for (size_t i = 0; i < count; i++)
            edges[i] = (struct link_edge){(size_t)rand_r(&seed) % TABLES, (size_t)rand_r(&seed) % TABLES};
        bool leads[TABLES][TABLES], joined[TABLES][TABLES];
        find_paths(edges, count, false, leads);
        find_paths(edges, count, true, joined);
        const struct link_place *places = link_graph_solve(TABLES, edges, count, &arena);
        for (size_t a = 0; a < TABLES; a++) {
            assert_int_equal(places[a].circular, leads[a][a]);
            assert_int_equal(places[a].linked, joined[a][a]);
            for (size_t b = 0; b < TABLES; b++) {
                assert_int_equal(places[a].circle == places[b].circle, a == b || (leads[a][b] && leads[b][a]));
                assert_int_equal(places[a].component == places[b].component, a == b || joined[a][b]);
                if (leads[a][b])
                    assert_true(leads[b][a] ? places[a].stage == places[b].stage : places[a].stage > places[b].stage);
            }
        }
    }
}

static void a_long_chain_needs_no_deep_stack(void **state)
{
    (void)state;
    enum { LENGTH = 100000 };
    AUTO_ARENA arena = {0};
    struct link_edge *edges = ARENA_NEW(&arena, struct link_edge, LENGTH);
    for (size_t i = 0; i < LENGTH; i++)
        edges[i] = (struct link_edge){i, i + 1};
    assert_int_equal(link_graph_solve(LENGTH + 1, edges, LENGTH, &arena)[0].stage, LENGTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_graph_is_ordered_as_its_paths_say),
        cmocka_unit_test(a_long_chain_needs_no_deep_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
