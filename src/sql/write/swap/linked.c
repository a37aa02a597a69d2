#include "sql/write/swap/linked.h"

#include "sql/text.h"
#include "sql/write/target/inheritance.h"

/* From this many pairs of a parent's row and a child's, an index for the deletes costs less than their scans. */
#define MANY_PAIRS 1e7

struct linked_swap {
    struct staged_tables staged;
    const struct swap_table *tables;
    struct buf index_drops; /* Statements, with semicolons after them. */
    size_t index_count;
};

static bool is_replaced_whole(const struct write_plan *plan, const struct swap_table *tables,
                              const struct target_table *table)
{
    return table && !tables[target_index(plan, table)].filter.condition;
}

bool linked_check_referrers(const struct write_plan *plan, const struct links *links, struct sql_conn *conn,
                            const struct swap_table *tables, const struct target_table *table, struct err *err)
{
    struct foreign_key_list keys = links_keys_to(links, table);
    for (size_t i = 0; i < keys.count; i++) {
        const struct target_foreign_key *key = keys.items[i];
        AUTO_ARENA scratch = {0};
        struct sql_rows rows = {.arena = &scratch};
        if (is_replaced_whole(plan, tables, table) && is_replaced_whole(plan, tables, key->child))
            continue;
        bool asked = !key->child && sql_runf(conn, &rows, err, "SELECT 1 FROM %s LIMIT 1", key->child_name);
        if (!key->child && !asked && !sql_may_go_on(conn, err))
            return false;
        if (!asked || rows.rows > 0)
            return err_set(err, ERR_CONFIG,
                           "%s has a foreign key to it, which swap's delete would break or cascade through; replace "
                           "both tables whole in one run, or use writeMode update (for copy, --mode upsert)",
                           key->child_name);
    }
    return true;
}

static const char *staging_of(const void *owner, const struct target_table *table)
{
    const struct linked_swap *swap = owner;
    return swap->tables[target_index(swap->staged.plan, table)].staging;
}

static bool has_index_for(const struct target_foreign_key *key)
{
    const struct sql_keys *keys = &key->child->table.keys;
    for (size_t i = 0; i < keys->count; i++)
        for (size_t k = 0; k < key->column_count; k++)
            if (strcmp(keys->items[i].columns[0], key->columns[k]) == 0)
                return true;
    return false;
}

/* Where the server has no statistics, the old rows are taken to be as many as the new. */
static bool estimate_rows(const struct linked_swap *swap, const struct target_table *table, uint64_t *rows,
                          struct err *err)
{
    struct sql_conn *conn = swap->staged.conn;
    *rows = swap->tables[target_index(swap->staged.plan, table)].rows_staged;
    return !conn->driver->estimate_rows || conn->driver->estimate_rows(conn, table->name, rows, err);
}

/* For each parent that is deleted the server looks for children, and without an index it reads the whole child table,
 * deleted rows too. MySQL always has such an index. A user who may not create one only waits longer. */
static bool index_key(struct linked_swap *swap, const struct target_foreign_key *key, struct err *err)
{
    struct sql_conn *conn = swap->staged.conn;
    uint64_t parents = 0, children = 0;
    if (!conn->driver->undoes_definitions || !key->child || has_index_for(key))
        return true;
    if (!estimate_rows(swap, key->parent, &parents, err) || !estimate_rows(swap, key->child, &children, err))
        return false;
    if ((double)parents * (double)children < MANY_PAIRS)
        return true;
    const char *staging = staging_of(swap, key->child), *dot = sql_schema_dot(staging);
    const char *child_dot = sql_schema_dot(key->child_name);
    AUTO_BUF name = {0};
    AUTO_BUF sql = {0};
    buf_printf(&name, "%s_f%zu", dot ? dot + 1 : staging, swap->index_count++);
    buf_printf(&sql, "SAVEPOINT rowferry_index; CREATE INDEX %s ON %s (", buf_text(&name), key->child_name);
    sql_add_key_columns(&sql, conn->driver, &(struct sql_key){key->columns, .column_count = key->column_count});
    buf_add_char(&sql, ')');
    if (sql_run(conn, &sql, NULL, err))
        buf_printf(&swap->index_drops, "DROP INDEX %.*s%s; ", child_dot ? (int)(child_dot + 1 - key->child_name) : 0,
                   key->child_name, buf_text(&name));
    else if (!sql_may_go_on(conn, err) || !sql_execute(conn, "ROLLBACK TO SAVEPOINT rowferry_index", NULL, err))
        return false;
    return sql_execute(conn, "RELEASE SAVEPOINT rowferry_index", NULL, err);
}

static bool delete_circle(struct linked_swap *swap, struct table_list circle, struct err *err)
{
    const struct staged_tables *staged = &swap->staged;
    AUTO_ARENA scratch = {0};
    const char **deletes = ARENA_NEW(&scratch, const char *, circle.count);
    if (!deletes)
        return err_no_memory(err);
    for (size_t i = 0; i < circle.count; i++) {
        struct foreign_key_list keys = links_keys_to(staged->links, circle.items[i]);
        for (size_t k = 0; k < keys.count && links_are_enforced(staged->links); k++)
            if (!index_key(swap, keys.items[k], err))
                return false;
        const char *own_rows = target_own_rows(staged->plan, circle.items[i], staged->conn, err);
        if (!own_rows)
            return false;
        deletes[i] = arena_printf(&scratch, "DELETE FROM %s", own_rows);
        if (!deletes[i])
            return err_no_memory(err);
    }
    return staged->conn->driver->run_together(staged->conn, (struct strings){deletes, circle.count}, err);
}

static bool replace_rows(struct linked_swap *swap, struct err *err)
{
    const struct staged_tables *staged = &swap->staged;
    const struct table_list all = staged->tables;
    if (links_are_enforced(staged->links) && !staged_reject_orphans(staged, err))
        return false;
    struct table_list circle;
    for (size_t end = all.count; end > 0; end -= circle.count) {
        circle = links_circle(staged->links, all.items[end - 1]);
        if (!delete_circle(swap, circle, err))
            return false;
    }
    for (size_t first = 0; first < all.count; first += circle.count) {
        circle = links_circle(staged->links, all.items[first]);
        if (!staged_insert(staged, circle, false, err))
            return false;
    }
    /* Dropping an index keeps the table's readers out, so it comes last. */
    return (swap->index_drops.size == 0 && !swap->index_drops.failed) ||
           sql_run(staged->conn, &swap->index_drops, NULL, err);
}

bool linked_replace_rows(struct write_plan *plan, const struct links *links, struct sql_conn *conn,
                         const struct swap_table *tables, const struct target_table *table, struct err *err)
{
    struct linked_swap swap = {.tables = tables};
    swap.staged =
        (struct staged_tables){plan, links, conn, links_component(links, table), staging_of, &swap, .replace = true};
    bool ok = replace_rows(&swap, err);
    buf_free(&swap.index_drops);
    return ok;
}
