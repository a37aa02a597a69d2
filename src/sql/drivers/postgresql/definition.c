/* What the server says of a table, for a copy of it. */
#include <stdlib.h>

#include "sql/drivers/postgresql/pg.h"
#include "sql/text.h"

enum { FIRST_USER_OID = 16384, DIGITS_STEP = 100000 };

/* A partition has the kind "", since its rows come with its parent's. */
bool pg_list_tables(struct sql_conn *conn, bool everywhere, struct sql_listing *listing, struct err *err)
{
    (void)everywhere;
    return sql_listing_read(
        conn,
        "SELECT nspname, relname, CASE WHEN relkind = 'v' THEN 'view' WHEN relkind = 'm' THEN 'materialized view' "
        "WHEN relkind = 'f' THEN 'foreign table' WHEN EXISTS (SELECT 1 FROM pg_catalog.pg_inherits JOIN "
        "pg_catalog.pg_class p ON p.oid = inhparent WHERE inhrelid = c.oid AND p.relkind = 'p') THEN '' "
        "WHEN EXISTS (SELECT 1 FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_class'::pg_catalog.regclass "
        "AND objid = c.oid AND deptype = 'e') THEN 'extension table' END, "
        "pg_catalog.pg_table_is_visible(c.oid)::int FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid "
        "= "
        "relnamespace WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_' AND nspname <> "
        "'information_schema' ORDER BY 1, 2",
        listing, err);
}

static bool read_sequence_position(struct sql_conn *conn, const char *sequence, struct sql_definition *definition,
                                   struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!sql_runf(conn, &rows, err, "SELECT last_value::numeric + is_called::int FROM %s", sequence))
        return !conn->broken && err->kind != ERR_CANCELLED &&
               sql_definition_omit(definition, rows.arena, err, "the position of %s, which may not be read", sequence);
    definition->next_value = (uint64_t)MAX_OF(sql_cell_int(&rows, 0, 0), 0);
    return true;
}

/* A domain is copied as its base type, and any other type of a user's as text. */
static bool define_columns(struct sql_conn *conn, const char *oid, struct sql_definition *definition, struct err *err)
{
    enum { BUILT_IN_TYPE, USER_TYPE, HAS_DEFAULT, SEQUENCE, MARKED };
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!sql_runf(
            conn, &rows, err,
            "SELECT CASE WHEN atttypid < %2$d THEN pg_catalog.format_type(atttypid, atttypmod) END, "
            "pg_catalog.format_type(atttypid, atttypmod), atthasdef::int, "
            "COALESCE(pg_catalog.pg_get_serial_sequence(attrelid::pg_catalog.regclass::text, attname), (SELECT "
            "refobjid::pg_catalog.regclass::text FROM pg_catalog.pg_attrdef a JOIN pg_catalog.pg_depend ON objid = "
            "a.oid AND classid = "
            "'pg_catalog.pg_attrdef'::pg_catalog.regclass JOIN pg_catalog.pg_class s ON s.oid = refobjid AND relkind = "
            "'S' WHERE adrelid = attrelid AND adnum = attnum LIMIT 1)), "
            "(pg_catalog.obj_description(attrelid, 'pg_class') = '" SQL_UNFINISHED "')::int "
            "FROM pg_catalog.pg_attribute WHERE attrelid = %1$s AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
            oid, FIRST_USER_OID))
        return false;
    if (rows.rows != definition->column_count)
        return err_set(err, ERR_FATAL, "its columns changed while they were being read");
    AUTO_BUF defaults = {0};
    bool positioned = conn->purpose != SQL_READ;
    definition->unfinished = sql_cell_int(&rows, 0, MARKED);
    for (size_t i = 0; i < rows.rows; i++) {
        struct sql_defined_column *column = &definition->columns[i];
        column->own_type = sql_cell(&rows, i, BUILT_IN_TYPE);
        if (!column->own_type && !sql_definition_omit(definition, rows.arena, err, "type %s of %s",
                                                      sql_cell_text(&rows, i, USER_TYPE), column->field.name))
            return false;
        if (sql_cell_int(&rows, i, HAS_DEFAULT) && !column->automatic && !(column->field.flags & FIELD_COMPUTED))
            buf_printf(&defaults, "%s%s", defaults.size > 0 ? ", " : "", column->field.name);
        if (column->automatic && !positioned && sql_cell(&rows, i, SEQUENCE) &&
            !read_sequence_position(conn, sql_cell(&rows, i, SEQUENCE), definition, err))
            return false;
        positioned |= column->automatic;
    }
    return defaults.size == 0 || sql_definition_omit(definition, rows.arena, err, "default of %s", buf_text(&defaults));
}

/* An index's own form is its definition from USING on. */
static bool define_indexes(struct sql_conn *conn, const char *oid, struct sql_definition *definition, struct err *err)
{
    enum { NAME, PLACE, PRIMARY, UNIQUE, COLUMN, DESCENDING, OWN_FORM, DEFERRAL };
    struct sql_rows rows = {.arena = conn->login->arena};
    struct sql_index *index = NULL;
    if (!sql_runf(conn, &rows, err,
                  "SELECT relname, place, indisprimary::int, indisunique::int, attname, indoption[place] & 1, "
                  "CASE WHEN indpred IS NOT NULL OR indexprs IS NOT NULL OR amname NOT IN ('btree', 'hash') OR "
                  "(indimmediate AND whole LIKE '%%) NULLS NOT DISTINCT%%') THEN "
                  "pg_catalog.substr(whole, pg_catalog.strpos(whole, ' USING ' || amname || ' (')) END, "
                  "(SELECT CASE WHEN condeferred THEN 'DEFERRABLE INITIALLY DEFERRED' ELSE 'DEFERRABLE' END FROM "
                  "pg_catalog.pg_constraint WHERE conrelid = %2$s AND conindid = indexrelid AND condeferrable AND "
                  "contype IN ('p', 'u')) "
                  "FROM (SELECT x.*, relname, amname, pg_catalog.pg_get_indexdef(indexrelid) AS whole, "
                  "pg_catalog.generate_series(0, %1$s - 1) AS place FROM pg_catalog.pg_index x "
                  "JOIN pg_catalog.pg_class c ON c.oid = indexrelid JOIN pg_catalog.pg_am m ON m.oid = relam "
                  "WHERE indrelid = %2$s AND indisvalid) i "
                  "LEFT JOIN pg_catalog.pg_attribute ON attrelid = %2$s AND attnum = indkey[place] "
                  "ORDER BY indexrelid, place",
                  PQserverVersion(pg_conn_of(conn)->pq) >= 110000 ? "indnkeyatts" : "indnatts", oid))
        return false;
    for (size_t row = 0; row < rows.rows; row++) {
        struct sql_index begun = {sql_cell_text(&rows, row, NAME), .own_form = sql_cell(&rows, row, OWN_FORM),
                                  .primary = sql_cell_int(&rows, row, PRIMARY),
                                  .unique = sql_cell_int(&rows, row, UNIQUE),
                                  .deferral = sql_cell(&rows, row, DEFERRAL)};
        if ((!index || sql_cell_int(&rows, row, PLACE) == 0) &&
            !(index = sql_definition_add_index(definition, begun, rows.arena, err)))
            return false;
        struct sql_index_part part = {sql_cell_text(&rows, row, COLUMN),
                                      .descending = sql_cell_int(&rows, row, DESCENDING)};
        if (!index->own_form && !sql_index_add_part(index, part, rows.arena, err))
            return false;
    }
    return true;
}

/* Lists what the table has and a copy will lack. */
static bool list_omissions(struct sql_conn *conn, const char *oid, struct sql_definition *definition, struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    bool ok = sql_runf(
        conn, &rows, err,
        "SELECT CASE contype WHEN 'f' THEN 'foreign key ' WHEN 'c' THEN 'check ' ELSE 'exclusion ' END || "
        "conname FROM pg_catalog.pg_constraint WHERE conrelid = %1$s AND contype IN ('f', 'c', 'x') UNION ALL "
        "SELECT 'trigger ' || tgname FROM pg_catalog.pg_trigger WHERE tgrelid = %1$s AND NOT tgisinternal "
        "UNION ALL SELECT 'rule ' || rulename FROM pg_catalog.pg_rewrite WHERE ev_class = %1$s AND rulename <> "
        "'_RETURN' UNION ALL SELECT 'policy ' || polname FROM pg_catalog.pg_policy WHERE polrelid = %1$s "
        "UNION ALL SELECT DISTINCT 'comments' FROM pg_catalog.pg_description WHERE objoid = %1$s AND classoid = "
        "'pg_catalog.pg_class'::pg_catalog.regclass "
        "UNION ALL SELECT 'grants' FROM pg_catalog.pg_class WHERE oid = %1$s AND "
        "pg_catalog.array_length(relacl, 1) > 1 "
        "UNION ALL SELECT 'collation of ' || attname FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON "
        "t.oid = atttypid WHERE attrelid = %1$s AND attcollation <> typcollation "
        "UNION ALL SELECT CASE relkind WHEN 'p' THEN 'partitions' ELSE 'inheritance, so it has its own copy "
        "of its children''s rows' END FROM pg_catalog.pg_class WHERE oid = %1$s AND relhassubclass ORDER BY 1",
        oid);
    return ok && sql_definition_omit_rows(definition, &rows, err);
}

bool pg_define(struct sql_conn *conn, const char *table, struct sql_definition *definition, struct err *err)
{
    struct sql_table described = {0};
    AUTO_BUF text = {0};
    const char *oid = pg_table_oid(&text, table);
    if (!pg_describe_columns(conn, table, &described, err))
        return false;
    if (!sql_definition_start(definition, conn, &described, err))
        return false;
    if (!define_columns(conn, oid, definition, err))
        return false;
    if (!define_indexes(conn, oid, definition, err))
        return false;
    return conn->purpose != SQL_READ || list_omissions(conn, oid, definition, err);
}

/* Appends an aggregate that is negative if a value is out of range. For a numeric with no precision it otherwise gives
 * whole digits * DIGITS_STEP + fraction digits. */
void pg_add_profile(struct buf *sql, const struct sql_defined_column *column, const char *name, unsigned risks)
{
    const struct field *field = &column->field;
    bool real = field->type == TYPE_FLOAT || field->type == TYPE_DOUBLE;
    if (real && (risks & TYPE_RISK_INFINITE_REALS))
        buf_printf(sql, "-max((abs(%s) >= 'Infinity')::int)", name);
    else if (type_holds_datetime(field->type) && (risks & TYPE_RISK_FAR_DATES))
        buf_printf(sql, "-(min(%1$s) < '0001-01-01 00:00+00' OR max(%1$s) >= '10000-01-01 00:00+00')::int", name);
    else if (field->type == TYPE_DECIMAL && (risks & TYPE_RISK_DECIMALS) && field->precision > 0)
        buf_printf(sql, "-(max(%s) = 'NaN')::int", name);
    else if (field->type == TYPE_DECIMAL && (risks & TYPE_RISK_DECIMALS))
        buf_printf(sql,
                   "CASE WHEN count(scale(%1$s)) < count(%1$s) THEN -1 ELSE "
                   "length(trunc(max(abs(%1$s)))::text)::bigint * %2$d + "
                   "max(scale(%1$s)) END",
                   name, DIGITS_STEP);
}

void pg_read_profile(struct sql_defined_column *column, int64_t value, unsigned risks)
{
    (void)risks;
    column->out_of_range = value < 0;
    column->measured = value >= 0;
    column->whole_digits = (int)(value / DIGITS_STEP);
    column->fraction_digits = (int)(value % DIGITS_STEP);
}
