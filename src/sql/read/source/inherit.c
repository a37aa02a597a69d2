#include "sql/read/source/inherit.h"

#include <stdlib.h>

#include "sql/conn.h"

enum { CHILD_SCHEMA, CHILD_NAME, ANCESTOR_SCHEMA, ANCESTOR_NAME };

static int compare_listed(const void *left, const void *right)
{
    const struct sql_listed *a = *(const struct sql_listed *const *)left, *b = *(const struct sql_listed *const *)right;
    int order = strcmp(a->schema, b->schema);
    return order != 0 ? order : strcmp(a->name, b->name);
}

struct index {
    const struct sql_listing *listing;
    const struct sql_listed **sorted;
};

/* The place in the listing of the table that two cells name, or SIZE_MAX. */
static size_t find_listed(const struct index *index, const struct sql_rows *rows, size_t row, size_t first_column)
{
    const struct sql_listed wanted = {.schema = sql_cell_text(rows, row, first_column),
                                      .name = sql_cell_text(rows, row, first_column + 1)};
    const struct sql_listed *key = &wanted;
    const struct sql_listed *const *found =
        (const struct sql_listed *const *)bsearch((const void *)&key, (const void *)index->sorted,
                                                  index->listing->count, sizeof(struct sql_listed *), compare_listed);
    return found ? (size_t)(*found - index->listing->items) : SIZE_MAX;
}

bool inherit_separate_children(struct sql_conn *conn, const struct sql_listing *listing, struct listed_choice *choices,
                               struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    struct index index = {listing, ARENA_NEW(&arena, const struct sql_listed *, listing->count + 1)};
    if (!index.sorted)
        return err_no_memory(err);
    if (!sql_execute(conn, conn->driver->ddl->list_ancestors, &rows, err))
        return false;
    for (size_t i = 0; i < listing->count; i++)
        index.sorted[i] = &listing->items[i];
    qsort((void *)index.sorted, listing->count, sizeof(struct sql_listed *), compare_listed);
    /* The first round decides which parents are read with ONLY. The second reports the children left out. */
    for (int round = 0; round < 2; round++) {
        for (size_t row = 0; row < rows.rows; row++) {
            size_t child = find_listed(&index, &rows, row, CHILD_SCHEMA);
            size_t ancestor = find_listed(&index, &rows, row, ANCESTOR_SCHEMA);
            if (child == SIZE_MAX || ancestor == SIZE_MAX || !choices[ancestor].taken)
                continue;
            const struct sql_listed *listed = &listing->items[child];
            bool chosen = choices[child].taken || choices[child].excluded;
            if (listed->kind && !*listed->kind)
                choices[child].covered = true;
            else if (round == 0)
                choices[ancestor].only |= chosen;
            else if (choices[ancestor].only && !chosen)
                host_leave_out(
                    conn->login->host, listing->items[ancestor].name,
                    arena_printf(&arena, "the rows of %s.%s, which inherits from it", listed->schema, listed->name)
                        ?: "");
        }
    }
    return true;
}
