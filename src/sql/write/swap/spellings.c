#include "sql/write/swap/spellings.h"

#include "sql/read/origin.h"
#include "sql/text.h"
#include "sql/write/target/each_row.h"

enum { TEXTS_PER_QUERY = 200 }; /* SQLite takes 500 terms in a UNION. */

struct spelling_search {
    struct write_plan *plan;
    const struct target_table *table;
    struct swap_comparison comparison;
    struct spellings *found;
    struct arena arena; /* Of the texts. */
    const char *texts[TEXTS_PER_QUERY];
    size_t count;
};

/* MySQL refuses to compare a column with a text that its character set cannot hold. CONVERT puts question marks in such
 * a text instead. A collation's name begins with that of its character set. */
static void add_source_text(struct buf *sql, const struct sql_driver *driver, const char *collation, const char *text)
{
    bool converts = driver->quote == '`' && !is_blank(collation) && !starts_with(collation, "utf8mb4");
    buf_add_text(sql, converts ? "CONVERT(" : "");
    sql_add_text(sql, driver, text);
    if (converts)
        buf_printf(sql, " USING %.*s) COLLATE `%s`", (int)strcspn(collation, "_"), collation, collation);
}

/* The first term of the UNION has no rows, and gives the others the column's collation. */
static bool ask_source(struct spelling_search *search, struct err *err)
{
    struct sql_selection read = sql_origin_selection(search->table->source);
    struct sql_pool *pool = sql_origin_reader(search->table->source).pool;
    if (search->count == 0)
        return true;
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "SELECT n FROM (SELECT 0 AS n, ");
    sql_add_name(&sql, pool->driver, search->comparison.source_column);
    buf_printf(&sql, " AS v FROM %s WHERE 1 = 0", read.name);
    for (size_t i = 0; i < search->count; i++) {
        buf_printf(&sql, " UNION ALL SELECT %zu, ", i);
        add_source_text(&sql, pool->driver, search->comparison.collation, search->texts[i]);
    }
    /* The limit keeps the server from moving the comparison into each term. */
    buf_printf(&sql, " LIMIT %d) texts WHERE v IN (%s)", TEXTS_PER_QUERY, search->comparison.values);
    struct sql_rows rows = {.arena = &search->arena};
    struct sql_conn *conn = sql_pool_open(pool, read.login, SQL_READ, err);
    bool ok = conn && sql_run(conn, &sql, &rows, err);
    sql_pool_give(pool, conn);
    for (size_t row = 0; ok && row < rows.rows; row++) {
        const char *text = search->texts[(size_t)sql_cell_int(&rows, row, 0) % search->count];
        buf_add_text(&search->found->literals, search->found->literals.size > 0 ? ", " : "");
        sql_add_text(&search->found->literals, search->plan->pool.driver, text);
        if (!search->found->first)
            search->found->first = arena_string(&search->plan->pool.arena, text);
        ok = search->found->first || err_no_memory(err);
    }
    search->count = 0;
    arena_free(&search->arena);
    search->arena = (struct arena){0};
    return ok;
}

static bool take_text(void *context, const struct batch *batch, size_t row, struct err *err)
{
    struct spelling_search *search = context;
    struct value value = column_get(batch->columns, row);
    if (!type_holds_bytes(value.type) || batch->fates[row] != ROW_KEPT)
        return true;
    const char *text = arena_copy(&search->arena, value.as.bytes.data, value.as.bytes.size);
    if (!text)
        return err_no_memory(err);
    search->texts[search->count++] = text;
    return search->count < TEXTS_PER_QUERY || ask_source(search, err);
}

static bool is_ascii_text(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

/* Two ASCII texts can be equal only by case and trailing spaces, so the target itself rules most of those out. */
static void add_candidates(struct buf *sql, const struct sql_driver *driver, const char *column,
                           struct swap_comparison comparison)
{
    if (strstr(comparison.values, " '"))
        return; /* A value may end in a space itself. */
    if (!comparison.folds) {
        buf_printf(sql, " AND %s LIKE '%% '", column);
    } else if (is_ascii_text(comparison.values)) {
        buf_printf(sql, " AND (LOWER(RTRIM(%s)) IN (", column);
        for (const char *c = comparison.values; *c; c++)
            buf_add_char(sql, (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c));
        buf_add_text(sql, ") OR ");
        sql_add_replacing(sql, driver->is_not_ascii, "@", column);
        buf_add_char(sql, ')');
    }
}

bool swap_find_spellings(struct write_plan *plan, struct sql_conn *conn, const struct target_table *table,
                         struct swap_comparison comparison, struct spellings *found, struct err *err)
{
    AUTO_BUF name = {0};
    AUTO_BUF text = {0};
    AUTO_BUF rest = {0};
    sql_add_name(&name, conn->driver, comparison.target_column);
    sql_add_replacing(&text, conn->driver->as_text, "@", buf_text(&name));
    buf_add_text(&rest, "SELECT DISTINCT ");
    sql_add_replacing(&rest, conn->driver->as_spelled, "@", buf_text(&name));
    buf_printf(&rest, " FROM %s WHERE %s NOT IN (%s)", table->name, buf_text(&name), comparison.values);
    add_candidates(&rest, conn->driver, buf_text(&text), comparison);
    struct spelling_search search = {plan, table, comparison, .found = found};
    struct sql_select select = {NULL, buf_text(&rest)};
    if (!buf_ok(&name, err) || !buf_ok(&text, err) || !buf_ok(&rest, err))
        return false;
    bool ok = sql_each_row(conn, select, false, take_text, &search, err);
    if (ok)
        ok = ask_source(&search, err);
    arena_free(&search.arena);
    return ok && buf_ok(&found->literals, err);
}
