/* graph.h: orders tables that refer to each other. It knows only numbers, and keeps no state. */
#ifndef SQL_WRITE_LINKS_GRAPH_H
#define SQL_WRITE_LINKS_GRAPH_H

#include "rowferry/arena.h"

/* The child has a foreign key to the parent. */
struct link_edge {
    size_t child, parent;
};

/* Where a table stands among the others. */
struct link_place {
    size_t stage;     /* Above that of each parent outside its circle. A table that has no link is in the last stage. */
    size_t circle;    /* Equal for tables that refer to each other, if only through others. */
    size_t component; /* Equal for tables that any links join. */
    bool circular;    /* Its foreign keys lead back to it. */
    bool linked;      /* It is in some edge. */
};

/* Gives a place for each of `count` tables, in time that is linear in tables and edges. NULL when memory runs out. */
struct link_place *link_graph_solve(size_t count, const struct link_edge *edges, size_t edge_count,
                                    struct arena *arena);

#endif
