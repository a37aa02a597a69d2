#include "sql/read/source/summary.h"

#include <stdlib.h>

#include "sql/ddl/definition.h"
#include "sql/read/source/failover.h"
#include "sql/text.h"

/* A found table, under the names that the catalogue gives. */
struct summed_table {
    const char *schema, *name;
    struct table_summary *summary;
};

struct catalogue {
    struct summed_table *tables; /* Sorted. */
    size_t count;
    struct arena *arena;
};

static int by_name(const void *left, const void *right)
{
    const struct summed_table *a = left, *b = right;
    int order = strcmp(a->schema, b->schema);
    return order ? order : strcmp(a->name, b->name);
}

static struct table_summary *find_summary(const struct catalogue *catalogue, const struct sql_rows *rows, size_t row)
{
    const struct summed_table key = {.schema = sql_cell_text(rows, row, 0), .name = sql_cell_text(rows, row, 1)};
    const struct summed_table *found = bsearch(&key, catalogue->tables, catalogue->count, sizeof key, by_name);
    return found ? found->summary : NULL;
}

static bool ask(struct sql_conn *conn, const struct sql_catalogue_query *query, const char *schemas,
                struct sql_rows *rows, struct err *err)
{
    return sql_runf(conn, rows, err, "%s IN (%s) %s", query->before_schemas, schemas, query->after_schemas);
}

static bool same_cell(const struct sql_rows *rows, size_t row, size_t other, size_t column)
{
    return strcmp(sql_cell_text(rows, row, column), sql_cell_text(rows, other, column)) == 0;
}

/* Takes each table's first key whose columns are all plain, and never NULL. */
static bool take_keys(const struct catalogue *catalogue, const struct sql_rows *rows, struct err *err)
{
    for (size_t start = 0, end; start < rows->rows; start = end) {
        bool identifies = true;
        for (end = start; end < rows->rows && same_cell(rows, start, end, 0) && same_cell(rows, start, end, 1) &&
                          same_cell(rows, start, end, 2);
             end++)
            identifies &= sql_cell(rows, end, 3) != NULL;
        struct table_summary *summary = find_summary(catalogue, rows, start);
        if (!summary || summary->key.count > 0 || !identifies)
            continue;
        const char **columns = ARENA_NEW(catalogue->arena, const char *, end - start);
        if (!columns)
            return err_no_memory(err);
        for (size_t row = start; row < end; row++)
            columns[row - start] = sql_cell(rows, row, 3);
        summary->key = (struct strings){columns, end - start};
    }
    return true;
}

static bool ask_for_all(struct sql_conn *conn, struct catalogue *catalogue, struct err *err)
{
    AUTO_BUF schemas = {0};
    qsort(catalogue->tables, catalogue->count, sizeof *catalogue->tables, by_name);
    for (size_t i = 0; i < catalogue->count; i++) {
        if (i > 0 && strcmp(catalogue->tables[i].schema, catalogue->tables[i - 1].schema) == 0)
            continue;
        buf_add_text(&schemas, i > 0 ? ", " : "");
        sql_add_text(&schemas, conn->driver, catalogue->tables[i].schema);
    }
    struct sql_rows sizes = {.arena = catalogue->arena}, keys = {.arena = catalogue->arena};
    if (!buf_ok(&schemas, err) || !ask(conn, &conn->driver->list_sizes, buf_text(&schemas), &sizes, err))
        return false;
    for (size_t row = 0; row < sizes.rows; row++) {
        struct table_summary *summary = find_summary(catalogue, &sizes, row);
        if (!summary)
            continue;
        summary->rows = sql_cell(&sizes, row, 2) ? sql_cell_int(&sizes, row, 2) : -1;
        summary->bytes = sql_cell(&sizes, row, 3) ? sql_cell_int(&sizes, row, 3) : -1;
    }
    return ask(conn, &conn->driver->list_keys, buf_text(&schemas), &keys, err) && take_keys(catalogue, &keys, err);
}

/* For a database without statistics, which is a file of this machine. */
static bool count_table(struct sql_conn *conn, const struct read_table *table, struct table_summary *summary,
                        struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    struct sql_keys keys = {0};
    if (!sql_runf(conn, &rows, err, "SELECT count(*) FROM %s", table->written.name) ||
        !conn->driver->describe_keys(conn, table->written.name, &keys, err))
        return err_wrap(err, "%s", summary->name);
    summary->rows = sql_cell_int(&rows, 0, 0);
    for (size_t i = 0; i < keys.count && summary->key.count == 0; i++)
        if (keys.items[i].primary || (keys.items[i].unique && !keys.items[i].nullable))
            summary->key = (struct strings){keys.items[i].columns, keys.items[i].column_count};
    return true;
}

static bool summarize_database(struct read_plan *plan, struct sql_conn *conn, const struct read_database *database,
                               struct table_summary *summaries, struct err *err)
{
    struct arena *arena = &plan->pool.arena;
    struct catalogue catalogue = {ARENA_NEW(arena, struct summed_table, plan->table_count), 0, arena};
    if (!catalogue.tables)
        return err_no_memory(err);
    for (size_t i = 0; i < plan->table_count; i++) {
        const struct read_table *table = &plan->tables[i];
        if (table->database != database)
            continue;
        summaries[i] = (struct table_summary){table->found_as ? table->found_as : table->path, .rows = -1, .bytes = -1};
        if (!table->listed)
            continue;
        if (conn->driver->list_sizes.before_schemas)
            catalogue.tables[catalogue.count++] =
                (struct summed_table){table->listed->schema, table->listed->name, &summaries[i]};
        else if (!count_table(conn, table, &summaries[i], err))
            return false;
    }
    return catalogue.count == 0 || ask_for_all(conn, &catalogue, err);
}

struct table_summary *read_summarize(struct read_plan *plan, struct err *err)
{
    struct table_summary *summaries = ARENA_NEW(&plan->pool.arena, struct table_summary, plan->table_count + 1);
    bool ok = summaries || err_no_memory(err);
    for (size_t i = 0; ok && i < plan->database_count; i++) {
        struct sql_conn *conn = failover_connect(plan, &plan->databases[i], err);
        ok = conn && summarize_database(plan, conn, &plan->databases[i], summaries, err);
        sql_pool_give(&plan->pool, conn);
    }
    return ok ? summaries : NULL;
}
