/* What the server says about its tables and a query's columns. */
#include <stdlib.h>

#include "sql/drivers/postgresql/pg.h"
#include "sql/text.h"

static bool is_true(const struct sql_rows *rows, size_t row, size_t column)
{
    return strcmp(sql_cell_text(rows, row, column), "t") == 0;
}

/* Asks about the types that are not built in. An enumeration's binary form is its text. */
static bool look_up_types(struct sql_conn *conn, const PGresult *described, struct field *fields,
                          struct pg_shape *detail, struct err *err)
{
    AUTO_BUF wanted = {0};
    for (int i = 0; i < PQnfields(described); i++)
        if (fields[i].native == PG_OTHER)
            buf_printf(&wanted, "%s(%d, %u::oid, %d)", wanted.size > 0 ? ", " : "", i, PQftype(described, i),
                       PQfmod(described, i));
    if (wanted.size == 0)
        return buf_ok(&wanted, err);
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!sql_runf(conn, &rows, err,
                  "SELECT place, pg_catalog.format_type(id, modifier), typoutput, typtype = 'e' FROM (VALUES %s) "
                  "wanted (place, id, modifier) JOIN pg_catalog.pg_type ON pg_type.oid = id",
                  buf_text(&wanted)))
        return false;
    for (size_t row = 0; row < rows.rows; row++) {
        size_t i = (size_t)sql_cell_int(&rows, row, 0) % (size_t)PQnfields(described);
        fields[i].declared = sql_cell_text(&rows, row, 1);
        if (is_true(&rows, row, 3)) {
            fields[i].type = TYPE_TEXT;
            fields[i].native = PG_TEXT;
        } else {
            detail->output_functions[i] = sql_cell_text(&rows, row, 2);
            detail->needs_text = true;
        }
    }
    return true;
}

static bool read_shape(struct sql_conn *conn, const PGresult *described, struct sql_shape *shape, struct err *err)
{
    struct arena *arena = conn->login->arena;
    size_t count = (size_t)PQnfields(described);
    struct field *fields = ARENA_NEW(arena, struct field, count);
    struct pg_shape *detail = ARENA_NEW(arena, struct pg_shape, 1);
    if (!fields || !detail || !(detail->output_functions = ARENA_NEW(arena, const char *, count)))
        return err_no_memory(err);
    for (int i = 0; i < (int)count; i++)
        if (!pg_read_type(&fields[i], PQftype(described, i), PQfmod(described, i), arena) ||
            !(fields[i].name = arena_string(arena, PQfname(described, i))))
            return err_no_memory(err);
    *shape = (struct sql_shape){{.fields = fields, .count = count}, detail};
    return look_up_types(conn, described, fields, detail, err);
}

bool pg_describe_query(struct sql_conn *conn, struct sql_select select, struct sql_shape *shape, struct err *err)
{
    AUTO_BUF sql = {0};
    sql_add_select(&sql, select);
    const char *text = buf_text(&sql);
    AUTO_RESULT described = buf_ok(&sql, err) ? pg_describe(pg_conn_of(conn), text, err) : NULL;
    if (described && PQnparams(described) > 0)
        return err_set(err, ERR_CONFIG, "it has a $1 where a value should be");
    return described && read_shape(conn, described, shape, err);
}

const char *pg_table_oid(struct buf *out, const char *table)
{
    pg_add_text_literal(out, bytes_trim(bytes_of(table)));
    buf_add_text(out, "::pg_catalog.regclass");
    return buf_text(out);
}

bool pg_describe_keys(struct sql_conn *conn, const char *table, struct sql_keys *keys, struct err *err)
{
    AUTO_ARENA scratch = {0};
    AUTO_BUF oid = {0};
    struct sql_rows rows = {.arena = &scratch};
    *keys = (struct sql_keys){0};
    /* A deferrable key cannot serve an upsert, and a parent's key does not cover its children's rows.
     * Only a collation that a user made (from id 16384 on) can take different texts for equal.
     * The table is named in each join, or the planner reads the columns of every table. */
    if (!sql_runf(conn, &rows, err,
                  "SELECT place, indisprimary, indisunique AND indimmediate, attname, NOT attnotnull OR "
                  "(relhassubclass AND relkind = 'r'), indcollation[place] <> attcollation AND attcollation >= 16384, "
                  "indisunique AND NOT indimmediate, indcollation[place] >= 16384 OR "
                  "pg_catalog.format_type(atttypid, NULL) LIKE '%%citext' "
                  "FROM (SELECT *, pg_catalog.generate_series(0, %1$s - 1) AS place FROM pg_catalog.pg_index "
                  "WHERE indrelid = %2$s AND indisvalid AND indpred IS NULL AND indexprs IS NULL) i "
                  "JOIN pg_catalog.pg_attribute ON attrelid = %2$s AND attnum = indkey[place] "
                  "JOIN pg_catalog.pg_class c ON c.oid = %2$s ORDER BY indisprimary DESC, indisunique DESC, "
                  "indexrelid, place",
                  PQserverVersion(pg_conn_of(conn)->pq) >= 110000 ? "indnkeyatts" : "indnatts",
                  pg_table_oid(&oid, table))) {
        if (!conn->broken && err->kind == ERR_FATAL)
            err->kind = ERR_CONFIG; /* Not a table's name. */
        return false;
    }
    for (size_t row = 0; row < rows.rows; row++) {
        if ((row == 0 || sql_cell_int(&rows, row, 0) == 0) &&
            !sql_keys_add(keys, is_true(&rows, row, 1), is_true(&rows, row, 2), conn->login->arena, err))
            return false;
        if (!sql_keys_add_column(keys, sql_cell_text(&rows, row, 3), is_true(&rows, row, 4), conn->login->arena, err))
            return false;
        keys->items[keys->count - 1].own_collation |= is_true(&rows, row, 5);
        keys->items[keys->count - 1].deferrable = is_true(&rows, row, 6);
        keys->items[keys->count - 1].folds |= is_true(&rows, row, 7);
    }
    return true;
}

enum {
    NOT_NULL,
    HAS_DEFAULT,
    IDENTITY,
    IS_GENERATED,
    IS_SERIAL,
    HAS_TRIGGERS,
    IS_PLAIN_TABLE,
    IS_UNCONSTRAINED,
    COLLATION
};

static bool ask_about_columns(struct sql_conn *conn, const char *name, struct sql_rows *rows, struct err *err)
{
    int version = PQserverVersion(pg_conn_of(conn)->pq);
    AUTO_BUF oid = {0};
    return sql_runf(
        conn, rows, err,
        "SELECT attnotnull, atthasdef OR typdefault IS NOT NULL, %s, %s, "
        "EXISTS (SELECT 1 FROM pg_catalog.pg_attrdef WHERE adrelid = c.oid AND adnum = attnum AND "
        "pg_catalog.pg_get_expr(adbin, adrelid) LIKE 'nextval(%%'), "
        "relhasrules OR EXISTS (SELECT 1 FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal), "
        "relkind IN ('r', 'p') AND NOT relhasrules AND NOT %s, "
        "relkind = 'r' AND relchecks = 0 AND NOT relhastriggers AND "
        "(SELECT count(*) FROM pg_catalog.pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion OR "
        "indexprs IS NOT NULL)) = 1, "
        "(SELECT collname FROM pg_catalog.pg_collation WHERE oid = attcollation AND %s) "
        "FROM pg_catalog.pg_class c JOIN pg_catalog.pg_attribute ON attrelid = c.oid JOIN pg_catalog.pg_type t ON "
        "t.oid = atttypid "
        "WHERE c.oid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
        version >= 100000 ? "attidentity" : "''", version >= 120000 ? "attgenerated <> ''" : "false",
        version >= 90500 ? "relrowsecurity" : "false", version >= 120000 ? "NOT collisdeterministic" : "false",
        pg_table_oid(&oid, name));
}

bool pg_describe_columns(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err)
{
    /* A result's description has already seen through domains to their base types and sizes. */
    struct sql_shape shape;
    AUTO_BUF from = {0};
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    buf_printf(&from, "FROM %s", name);
    if (!pg_describe_query(conn, (struct sql_select){"*", buf_text(&from)}, &shape, err) ||
        !ask_about_columns(conn, name, &rows, err))
        return false;
    if (rows.rows != shape.schema.count)
        return err_set(err, ERR_FATAL, "its columns changed while they were being read");
    table->columns = ARENA_NEW(conn->login->arena, struct sql_column, rows.rows);
    if (!table->columns)
        return err_no_memory(err);
    table->column_count = rows.rows;
    table->transactional = true;
    table->has_triggers = is_true(&rows, 0, HAS_TRIGGERS);
    table->bulk_loadable = is_true(&rows, 0, IS_PLAIN_TABLE);
    table->unconstrained = is_true(&rows, 0, IS_UNCONSTRAINED);
    for (size_t i = 0; i < rows.rows; i++) {
        struct sql_column *column = &table->columns[i];
        /* A trigger may fill a NULL in, and the server refuses the row if none does. */
        bool not_null = is_true(&rows, i, NOT_NULL) && !table->has_triggers;
        column->field = shape.schema.fields[i];
        column->field.flags |= (not_null ? FIELD_NOT_NULL : 0) | (is_true(&rows, i, IS_GENERATED) ? FIELD_COMPUTED : 0);
        column->fixed = strcmp(sql_cell_text(&rows, i, IDENTITY), "a") == 0;
        column->automatic = *sql_cell_text(&rows, i, IDENTITY) || is_true(&rows, i, IS_SERIAL);
        column->not_null = is_true(&rows, i, NOT_NULL);
        if (sql_cell(&rows, i, COLLATION) &&
            !(column->collation = arena_string(conn->login->arena, sql_cell(&rows, i, COLLATION))))
            return err_no_memory(err);
        column->required = not_null && !is_true(&rows, i, HAS_DEFAULT) && !column->automatic;
    }
    return true;
}

bool pg_describe_table(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err)
{
    return pg_describe_columns(conn, name, table, err) && pg_describe_keys(conn, name, &table->keys, err);
}

bool pg_identify_table(struct sql_conn *conn, const char *name, struct buf *out, struct err *err)
{
    AUTO_ARENA scratch = {0};
    AUTO_BUF oid = {0};
    struct sql_rows rows = {.arena = &scratch};
    if (!sql_runf(conn, &rows, err, "SELECT current_database(), (%s)::oid", pg_table_oid(&oid, name)))
        return false;
    buf_printf(out, "%s %s", sql_cell_text(&rows, 0, 0), sql_cell_text(&rows, 0, 1));
    return true;
}

bool pg_estimate_rows(struct sql_conn *conn, const char *table, uint64_t *rows, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows plan = {.arena = &scratch};
    if (!sql_runf(conn, &plan, err, "EXPLAIN SELECT FROM %s", table))
        return false;
    const char *estimate = strstr(sql_cell_text(&plan, 0, 0), " rows=");
    *rows = estimate ? strtoull(estimate + strlen(" rows="), NULL, 10) : 0;
    return true;
}
