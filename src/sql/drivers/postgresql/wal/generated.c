#include "sql/drivers/postgresql/wal/generated.h"

#include "sql/drivers/postgresql/pg.h"

/* There is a row for each of the table's columns. */
enum { NUMBER, NAME, TYPE, COLLATION, FORMULA, IS_USED, TABLE };

static bool read_formulas(struct generated *generated, struct sql_conn *conn, uint32_t oid, struct err *err)
{
    generated_clear(generated);
    generated->columns.arena = &generated->arena;
    return sql_runf(
        conn, &generated->columns, err,
        "SELECT attnum, pg_catalog.quote_ident(attname), pg_catalog.format_type(atttypid, atttypmod), ' COLLATE ' || "
        "NULLIF(attcollation, 0)::pg_catalog.regcollation, (SELECT pg_catalog.pg_get_expr(adbin, adrelid) FROM "
        "pg_catalog.pg_attrdef WHERE adrelid = attrelid AND adnum = attnum AND attgenerated <> ''), (EXISTS (SELECT "
        "FROM "
        "pg_catalog.pg_attrdef WHERE adrelid = attrelid AND adbin::text LIKE '%%:varattno ' || attnum || ' %%'))::int, "
        "attrelid::pg_catalog.regclass FROM pg_catalog.pg_attribute WHERE attrelid = %u AND attnum > 0 AND NOT "
        "attisdropped",
        oid);
}

/* A statement and its parameters. */
struct question {
    struct buf results, inputs, key;
    const char **values;
    int value_count;
    size_t *answered; /* The column of each result. */
    size_t answered_count;
    bool needs_table;
};

static void add_parameter(struct question *question, struct buf *sql, struct bytes text, const char *type,
                          struct arena *arena)
{
    const char *value = text.data ? arena_copy(arena, text.data, text.size) : NULL;
    sql->failed |= text.data && !value;
    question->values[question->value_count++] = value;
    buf_printf(sql, "$%d::%s", question->value_count, type);
}

static size_t find_column(const struct wal_table *table, int64_t number)
{
    size_t index = 0;
    while (index < table->column_count && table->columns[index].number != number)
        index++;
    return index;
}

static void compose(struct question *question, const struct sql_rows *columns, const struct wal_table *table,
                    struct text_row row, struct arena *arena)
{
    for (size_t i = 0; i < columns->rows; i++) {
        size_t index = find_column(table, sql_cell_int(columns, i, NUMBER));
        bool known = index < table->column_count, present = known && row.present[index];
        if (known && !present && sql_cell(columns, i, FORMULA)) {
            buf_printf(&question->results, "%s(%s)::%s", question->answered_count > 0 ? ", " : "",
                       sql_cell(columns, i, FORMULA), sql_cell(columns, i, TYPE));
            question->answered[question->answered_count++] = index;
        }
        if (!sql_cell_int(columns, i, IS_USED))
            continue;
        buf_add_text(&question->inputs, question->inputs.size > 0 ? ", " : "");
        if (present) {
            add_parameter(question, &question->inputs, row.texts[index], sql_cell(columns, i, TYPE), arena);
            buf_printf(&question->inputs, "%s AS ", sql_cell_text(columns, i, COLLATION));
        }
        buf_add_text(&question->inputs, sql_cell(columns, i, NAME));
        question->needs_table |= !present;
    }
    /* The table's present value stands in for an absent one. If that has changed since, so will this row again. */
    for (size_t i = 0; question->needs_table && i < columns->rows; i++) {
        size_t index = find_column(table, sql_cell_int(columns, i, NUMBER));
        if (index < table->column_count && table->columns[index].key_place > 0 && row.present[index]) {
            buf_printf(&question->key, " %s %s = ", question->key.size > 0 ? "AND" : "WHERE",
                       sql_cell(columns, i, NAME));
            add_parameter(question, &question->key, row.texts[index], sql_cell(columns, i, TYPE), arena);
        }
    }
}

static bool ask(struct sql_conn *conn, struct question *question, const char *table, struct text_row row,
                struct arena *arena, struct err *err)
{
    struct pg_conn *pg = pg_conn_of(conn);
    const char *sql = arena_printf(arena, "SELECT %s FROM (SELECT %s%s%s%s) rowferry", buf_text(&question->results),
                                   buf_text(&question->inputs), question->needs_table ? " FROM " : "",
                                   question->needs_table ? table : "", buf_text(&question->key));
    if (!sql || question->results.failed || question->inputs.failed || question->key.failed)
        return err_no_memory(err);
    if (!sql_enter(conn, sql, err))
        return false;
    AUTO_RESULT result = PQexecParams(pg->pq, sql, question->value_count, NULL, question->values, NULL, NULL, 0);
    if (!sql_leave(conn, pg_check(pg, result, PGRES_TUPLES_OK, err), err))
        return sql_blame_no_row(err);
    for (int i = 0; PQntuples(result) == 1 && i < (int)question->answered_count; i++) {
        size_t index = question->answered[i], size = (size_t)PQgetlength(result, 0, i);
        const char *text = arena_copy(arena, PQgetvalue(result, 0, i), size);
        if (!text)
            return err_no_memory(err);
        row.texts[index] = (struct bytes){PQgetisnull(result, 0, i) ? NULL : text, size};
        row.present[index] = true;
    }
    return true;
}

static bool work_out(const struct sql_rows *columns, struct sql_conn *conn, const struct wal_table *table,
                     struct text_row row, struct arena *arena, struct err *err)
{
    struct question question = {.values = ARENA_NEW(arena, const char *, 2 * columns->rows),
                                .answered = ARENA_NEW(arena, size_t, columns->rows)};
    if (!question.values || !question.answered)
        return err_no_memory(err);
    compose(&question, columns, table, row, arena);
    bool answerable = question.answered_count > 0 && (!question.needs_table || question.key.size > 0);
    bool ok = !answerable || ask(conn, &question, sql_cell(columns, 0, TABLE), row, arena, err);
    buf_free(&question.results);
    buf_free(&question.inputs);
    buf_free(&question.key);
    return ok;
}

bool generated_fill(struct generated *generated, struct sql_conn *conn, const struct wal_table *table,
                    struct text_row row, struct arena *arena, struct err *err)
{
    if (generated->columns.arena && work_out(&generated->columns, conn, table, row, arena, err))
        return true;
    /* Something that a formula names may have been renamed since it was read. */
    if (generated->columns.arena && !sql_may_go_on(conn, err))
        return false;
    if (!read_formulas(generated, conn, table->oid, err) ||
        !work_out(&generated->columns, conn, table, row, arena, err))
        return err_wrap(err, "working out the generated columns of %s.%s", table->schema, table->name);
    return true;
}

void generated_clear(struct generated *generated)
{
    arena_free(&generated->arena);
    *generated = (struct generated){0};
}
