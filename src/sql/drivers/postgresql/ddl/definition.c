/* What the server says of a table, for a copy of it. */
#include <inttypes.h>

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

static int server_version(struct sql_conn *conn)
{
    return PQserverVersion(pg_conn_of(conn)->pq);
}

static bool read_sequence(struct sql_conn *conn, struct column_definition *column, struct table_definition *definition,
                          struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    AUTO_BUF oid = {0};
    AUTO_BUF options = {0};
    if (server_version(conn) >= 100000)
        buf_printf(
            &options,
            "seqincrement, CASE WHEN (seqincrement, seqmin, seqstart, seqcache, seqcycle) <> (1, 1, 1, 1, false) "
            "OR seqmax NOT IN (32767, 2147483647, 9223372036854775807) THEN pg_catalog.format('(INCREMENT %%s "
            "MINVALUE %%s MAXVALUE %%s START %%s CACHE %%s%%s)', seqincrement, seqmin, seqmax, seqstart, seqcache, "
            "CASE WHEN seqcycle THEN ' CYCLE' END) END FROM %s, pg_catalog.pg_sequence WHERE seqrelid = %s",
            column->own_sequence, pg_table_oid(&oid, column->own_sequence));
    else
        buf_printf(&options, "increment_by FROM %s", column->own_sequence);
    if (sql_runf(conn, &rows, err, "SELECT last_value::numeric + is_called::int, %s", buf_text(&options))) {
        column->next_value = (uint64_t)MAX_OF(sql_cell_int(&rows, 0, 0), 0);
        column->step = sql_cell_int(&rows, 0, 1) == 1 ? 0 : sql_cell_int(&rows, 0, 1);
        column->own_attributes = sql_cell(&rows, 0, 2);
        return true;
    }
    struct table_extra extra = {
        .what = arena_printf(rows.arena, "the position of %s, which may not be read", column->own_sequence)};
    return sql_may_go_on(conn, err) && definition_add_extra(definition, extra, rows.arena, err);
}

static bool add_label(struct field *field, const char *label, struct arena *arena, struct err *err)
{
    const char **labels = (const char **)arena_grow(arena, (void *)field->labels, field->label_count, sizeof label);
    if (!labels)
        return err_no_memory(err);
    labels[field->label_count++] = label;
    field->labels = labels;
    return true;
}

/* Gives a column what its enumeration or its domain says, through domains of domains. */
static bool define_named_type(struct sql_conn *conn, int64_t type, struct column_definition *column,
                              struct table_definition *definition, struct err *err)
{
    enum { KIND, TEXT, NAME };
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!sql_runf(conn, &rows, err,
                  "WITH RECURSIVE line (id, level) AS (SELECT %" PRId64
                  "::oid, 0 UNION ALL SELECT typbasetype, level + 1 "
                  "FROM line JOIN pg_catalog.pg_type ON oid = id AND typtype = 'd') "
                  "SELECT p.* FROM line, LATERAL ("
                  "SELECT 'label', enumlabel::text, NULL, enumsortorder FROM pg_catalog.pg_enum WHERE enumtypid = id "
                  "UNION ALL SELECT 'check', pg_catalog.pg_get_expr(conbin, 0), conname::text, 0 FROM "
                  "pg_catalog.pg_constraint WHERE contypid = id AND contype = 'c' "
                  "UNION ALL SELECT 'not null', NULL, NULL, 0 FROM pg_catalog.pg_type WHERE oid = id AND typnotnull "
                  "UNION ALL SELECT 'default', pg_catalog.pg_get_expr(typdefaultbin, 0), NULL, 0 FROM "
                  "pg_catalog.pg_type WHERE oid = id AND level = 0 AND typdefaultbin IS NOT NULL) p ORDER BY 4, 3",
                  type))
        return false;
    for (size_t row = 0; row < rows.rows; row++) {
        const char *kind = sql_cell_text(&rows, row, KIND), *text = sql_cell_text(&rows, row, TEXT);
        struct check_definition check = {sql_cell(&rows, row, NAME), text, column->field.name, .of_type = true};
        column->not_null |= strcmp(kind, "not null") == 0;
        if (strcmp(kind, "default") == 0 && !column->default_sql && !column->formula_sql)
            column->default_sql = text;
        if (strcmp(kind, "label") == 0 && !add_label(&column->field, text, rows.arena, err))
            return false;
        if (strcmp(kind, "check") == 0 && !definition_add_check(definition, check, rows.arena, err))
            return false;
    }
    return true;
}

enum {
    TYPE_OID,
    TYPE_NAME,
    TABLE_COMMENT,
    ROW_TYPE_COMMENT,
    COMMENT,
    EXPRESSION,
    GENERATED,
    SEQUENCE,
    COLLATION,
    PARTITIONS
};

static bool ask_about_columns(struct sql_conn *conn, const char *oid, enum sql_detail detail, struct sql_rows *rows,
                              struct err *err)
{
    AUTO_BUF sql = {0};
    buf_printf(
        &sql,
        "SELECT atttypid, pg_catalog.format_type(atttypid, atttypmod), (SELECT description FROM "
        "pg_catalog.pg_description WHERE objoid = %1$s AND classoid = 'pg_catalog.pg_class'::pg_catalog.regclass "
        "AND objsubid = 0), (SELECT description FROM pg_catalog.pg_description WHERE objoid = (SELECT reltype FROM "
        "pg_catalog.pg_class WHERE oid = %1$s) AND classoid = 'pg_catalog.pg_type'::pg_catalog.regclass)",
        oid);
    if (detail != DEFINE_OUTLINE)
        buf_printf(
            &sql,
            ", (SELECT description FROM pg_catalog.pg_description WHERE objoid = attrelid AND classoid = "
            "'pg_catalog.pg_class'::pg_catalog.regclass AND objsubid = attnum), "
            "(SELECT pg_catalog.pg_get_expr(adbin, adrelid) FROM pg_catalog.pg_attrdef WHERE adrelid = attrelid AND "
            "adnum = attnum), %s, "
            "COALESCE(pg_catalog.pg_get_serial_sequence(attrelid::pg_catalog.regclass::text, attname)"
            "::pg_catalog.regclass::text, (SELECT "
            "refobjid::pg_catalog.regclass::text FROM pg_catalog.pg_attrdef a JOIN pg_catalog.pg_depend ON objid = "
            "a.oid AND classid = 'pg_catalog.pg_attrdef'::pg_catalog.regclass WHERE adrelid = attrelid AND adnum = "
            "attnum AND (SELECT relkind FROM pg_catalog.pg_class WHERE oid = refobjid) = 'S' LIMIT 1)), "
            "(SELECT collname FROM pg_catalog.pg_collation WHERE oid = attcollation AND collname <> 'default'), %s",
            server_version(conn) >= 120000 ? "attgenerated" : "''",
            server_version(conn) >= 100000 ? "'PARTITION BY ' || pg_catalog.pg_get_partkeydef(attrelid)" : "NULL");
    buf_printf(&sql,
               " FROM pg_catalog.pg_attribute WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
               oid);
    return sql_run(conn, &sql, rows, err);
}

static bool define_column(struct sql_conn *conn, const struct sql_rows *rows, size_t row,
                          struct table_definition *definition, struct err *err)
{
    struct column_definition *column = &definition->columns[row];
    int64_t type = sql_cell_int(rows, row, TYPE_OID);
    const char *generated = sql_cell_text(rows, row, GENERATED);
    *(type < FIRST_USER_OID ? &column->own_type : &column->own_named_type) = sql_cell(rows, row, TYPE_NAME);
    column->pads = column->field.native == PG_BPCHAR;
    if (rows->columns <= COMMENT)
        return true;
    *(*generated ? &column->formula_sql : &column->default_sql) = sql_cell(rows, row, EXPRESSION);
    column->stored = *generated == 's';
    column->comment = sql_cell(rows, row, COMMENT);
    column->own_collation = sql_cell(rows, row, COLLATION);
    column->own_sequence = column->automatic ? sql_cell(rows, row, SEQUENCE) : NULL;
    if (column->own_sequence && !read_sequence(conn, column, definition, err))
        return false;
    return !column->own_named_type || define_named_type(conn, type, column, definition, err);
}

static bool define_columns(struct sql_conn *conn, const char *oid, enum sql_detail detail,
                           struct table_definition *definition, struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!ask_about_columns(conn, oid, detail, &rows, err))
        return false;
    if (rows.rows != definition->column_count)
        return err_set(err, ERR_FATAL, "its columns changed while they were being read");
    definition->unfinished = strcmp(sql_cell_text(&rows, 0, TABLE_COMMENT), SQL_UNFINISHED) == 0;
    definition->copied = strcmp(sql_cell_text(&rows, 0, ROW_TYPE_COMMENT), SQL_COPIED) == 0;
    definition->comment = definition->unfinished ? NULL : sql_cell(&rows, 0, TABLE_COMMENT);
    definition->own_partitions = sql_cell(&rows, 0, PARTITIONS);
    for (size_t row = 0; row < rows.rows; row++)
        if (!define_column(conn, &rows, row, definition, err))
            return false;
    return sql_definition_read_defaults(definition, SYNTAX_POSTGRESQL, rows.arena, err);
}

static enum deferral deferral_of(const struct sql_rows *rows, size_t row, size_t column)
{
    return (enum deferral)sql_cell_int(rows, row, column);
}
#define DEFERRAL "condeferrable::int + condeferred::int"

/* Whether the parts alone would give this form, which is an index's definition from USING on. */
static bool is_simple_form(const char *form)
{
    const char *at = form;
    if (!sql_take_token(&at, "using") || !sql_take_token(&at, "btree") || !sql_take_token(&at, "("))
        return false;
    do {
        sql_next_token(&at);
        sql_take_token(&at, "desc");
    } while (sql_take_token(&at, ","));
    return sql_take_token(&at, ")") && !*at;
}

/* The index of an exclusion constraint comes with that. */
static bool define_indexes(struct sql_conn *conn, const char *oid, struct table_definition *definition, struct err *err)
{
    enum { NAME, PLACE, PRIMARY, UNIQUE, COLUMN, DESCENDING, FORM, WHEN, ORDERED, PART, CONDITION };
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!sql_runf(
            conn, &rows, err,
            "SELECT relname, place, indisprimary::int, indisunique::int, attname, indoption[place] & 1, "
            "pg_catalog.substr(whole, pg_catalog.strpos(whole, ' USING ' || amname || ' (') + 1), "
            "(SELECT " DEFERRAL " FROM pg_catalog.pg_constraint WHERE conrelid = %2$s AND conindid = indexrelid "
            "AND contype IN ('p', 'u')), "
            "(amname IN ('btree', 'hash') AND NOT (indimmediate AND whole LIKE '%%) NULLS NOT DISTINCT%%'))::int, "
            "CASE WHEN attname IS NULL THEN pg_catalog.pg_get_indexdef(indexrelid, place + 1, false) END, "
            "pg_catalog.pg_get_expr(indpred, indrelid) "
            "FROM (SELECT x.*, relname, amname, pg_catalog.pg_get_indexdef(indexrelid) AS whole, "
            "pg_catalog.generate_series(0, %1$s - 1) AS place FROM pg_catalog.pg_index x "
            "JOIN pg_catalog.pg_class c ON c.oid = indexrelid JOIN pg_catalog.pg_am m ON m.oid = relam "
            "WHERE indrelid = %2$s AND indisvalid AND NOT indisexclusion) i "
            "LEFT JOIN pg_catalog.pg_attribute ON attrelid = %2$s AND attnum = indkey[place] "
            "ORDER BY indexrelid, place",
            server_version(conn) >= 110000 ? "indnkeyatts" : "indnatts", oid))
        return false;
    for (size_t row = 0; row < rows.rows;) {
        const char *form = sql_cell_text(&rows, row, FORM);
        struct index_definition index = {sql_cell_text(&rows, row, NAME),
                                         .primary = sql_cell_int(&rows, row, PRIMARY),
                                         .unique = sql_cell_int(&rows, row, UNIQUE),
                                         .constraint = sql_cell(&rows, row, WHEN) != NULL,
                                         .kind = sql_cell_int(&rows, row, ORDERED) ? INDEX_ORDERED : INDEX_OTHER,
                                         .deferral = deferral_of(&rows, row, WHEN),
                                         .condition_sql = sql_cell(&rows, row, CONDITION),
                                         .own_form = is_simple_form(form) ? NULL : form};
        do {
            struct index_part part = {sql_cell(&rows, row, COLUMN), sql_cell(&rows, row, PART),
                                      .descending = sql_cell_int(&rows, row, DESCENDING)};
            if (!index_add_part(&index, part, rows.arena, err))
                return false;
        } while (sql_cell_int(&rows, ++row, PLACE) > 0);
        if (!definition_add_index(definition, index, rows.arena, err))
            return false;
    }
    return true;
}

enum { CONSTRAINT_KIND, CONSTRAINT_NAME, CONSTRAINT_FORM, VALIDATED, FLAGS, CHECKED, PARENT_SCHEMA, PARENT };

/* Reads the names in the next pair of brackets. */
static const char **take_names(const char **at, size_t *count, struct arena *arena, struct err *err)
{
    const char **names = NULL;
    struct sql_token token;
    do {
        token = sql_next_token_in(SYNTAX_POSTGRESQL, at);
    } while (token.kind != SQL_TOKEN_END && !sql_token_is(token, "("));
    *count = 0;
    do {
        AUTO_BUF name = {0};
        sql_add_token_value(&name, SYNTAX_POSTGRESQL, sql_next_token_in(SYNTAX_POSTGRESQL, at));
        names = (const char **)arena_grow(arena, (void *)names, *count, sizeof *names);
        if (!names || !(names[(*count)++] = buf_keep(&name, arena, err)))
            return NULL;
    } while (sql_take_token(at, ","));
    return names;
}

static enum key_action action_of(char letter)
{
    static const char letters[] = "arcnd";
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? (enum key_action)(found - letters) : KEY_NO_ACTION;
}

static bool add_foreign_key(const struct sql_rows *rows, size_t row, struct table_definition *definition,
                            struct err *err)
{
    const char *flags = sql_cell_text(rows, row, FLAGS), *at = sql_cell_text(rows, row, CONSTRAINT_FORM);
    if (strlen(flags) != 3)
        return err_set(err, ERR_FATAL, "the server does not tell a foreign key's actions");
    struct foreign_key key = {sql_cell_text(rows, row, CONSTRAINT_NAME),
                              sql_cell(rows, row, PARENT_SCHEMA),
                              sql_cell_text(rows, row, PARENT),
                              .on_delete = action_of(flags[0]),
                              .on_update = action_of(flags[1]),
                              .deferral = deferral_of(rows, row, CHECKED),
                              .match_full = flags[2] == 'f',
                              .unvalidated = !sql_cell_int(rows, row, VALIDATED),
                              .own_form = at};
    key.columns = take_names(&at, &key.column_count, rows->arena, err);
    key.parent_columns = take_names(&at, &key.column_count, rows->arena, err);
    return key.columns && key.parent_columns ? definition_add_foreign_key(definition, key, rows->arena, err)
                                             : err_no_memory(err);
}

static bool add_constraint(const struct sql_rows *rows, size_t row, struct table_definition *definition,
                           struct err *err)
{
    const char *name = sql_cell_text(rows, row, CONSTRAINT_NAME), *form = sql_cell_text(rows, row, CONSTRAINT_FORM);
    switch (*sql_cell_text(rows, row, CONSTRAINT_KIND)) {
    case 'f':
        return add_foreign_key(rows, row, definition, err);
    case 'c':
        return definition_add_check(
            definition, (struct check_definition){name, form, .unvalidated = !sql_cell_int(rows, row, VALIDATED)},
            rows->arena, err);
    default:
        return definition_add_extra(definition, (struct table_extra){.what = name}, rows->arena, err);
    }
}

#define ATTACHMENT(what, from) "UNION ALL SELECT '', " what ", NULL, 0, NULL, 0, NULL, NULL FROM pg_catalog." from " "

/* One statement gives the constraints and, as rows of no kind, the names of the table's attachments. A foreign key to a
 * partitioned table has a hidden one for each partition. */
static bool define_constraints(struct sql_conn *conn, const char *oid, enum sql_detail detail,
                               struct table_definition *definition, struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    AUTO_BUF sql = {0};
    buf_printf(
        &sql,
        "SELECT contype::text, conname::text, CASE contype WHEN 'c' THEN pg_catalog.pg_get_expr(conbin, conrelid) "
        "ELSE pg_catalog.pg_get_constraintdef(oid) END, convalidated::int, "
        "confdeltype::text || confupdtype::text || confmatchtype::text, " DEFERRAL ", "
        "(SELECT nspname::text FROM pg_catalog.pg_namespace WHERE oid = (SELECT relnamespace FROM "
        "pg_catalog.pg_class WHERE oid = confrelid AND NOT pg_catalog.pg_table_is_visible(confrelid))), "
        "(SELECT relname::text FROM pg_catalog.pg_class WHERE oid = confrelid) "
        "FROM pg_catalog.pg_constraint WHERE conrelid = %s AND contype IN ('f', 'c') %s",
        oid, server_version(conn) >= 110000 ? "AND conparentid = 0 " : "");
    if (detail == DEFINE_ATTACHMENTS)
        buf_printf(
            &sql,
            ATTACHMENT("'exclusion ' || conname", "pg_constraint WHERE conrelid = %1$s AND contype = 'x'")
                ATTACHMENT("'trigger ' || tgname", "pg_trigger WHERE tgrelid = %1$s AND NOT tgisinternal")
                    ATTACHMENT("'rule ' || rulename", "pg_rewrite WHERE ev_class = %1$s AND rulename <> '_RETURN'")
                        ATTACHMENT("'policy ' || polname", "pg_policy WHERE polrelid = %1$s") ATTACHMENT(
                            "'grants'", "pg_class WHERE oid = %1$s AND pg_catalog.array_length(relacl, 1) > 1")
                            ATTACHMENT("'collation of ' || attname",
                                       "pg_attribute WHERE attrelid = %1$s AND attcollation <> (SELECT "
                                       "typcollation FROM pg_catalog.pg_type WHERE oid = atttypid)")
                                ATTACHMENT("'inheritance, so it has its own copy of its children''s rows'",
                                           "pg_class WHERE oid = %1$s AND relhassubclass AND relkind <> 'p'"),
            oid);
    buf_add_text(&sql, "ORDER BY 2");
    if (!sql_run(conn, &sql, &rows, err))
        return false;
    for (size_t row = 0; row < rows.rows; row++)
        if (!add_constraint(&rows, row, definition, err))
            return false;
    return true;
}

bool pg_define(struct sql_conn *conn, const char *table, enum sql_detail detail, struct table_definition *definition,
               struct err *err)
{
    struct sql_table described = {0};
    AUTO_BUF text = {0};
    const char *oid = pg_table_oid(&text, table);
    if (!pg_describe_columns(conn, table, &described, err))
        return false;
    if (!sql_definition_start(definition, "postgresql", &described, conn->login->arena, err))
        return false;
    if (!define_columns(conn, oid, detail, definition, err))
        return false;
    if (!define_indexes(conn, oid, definition, err))
        return false;
    return detail == DEFINE_OUTLINE || define_constraints(conn, oid, detail, definition, err);
}

/* Appends an aggregate that is negative if a value is out of range. For a numeric with no precision it otherwise gives
 * whole digits * DIGITS_STEP + fraction digits. */
void pg_add_profile(struct buf *sql, const struct column_definition *column, const char *name, unsigned risks)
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

void pg_read_profile(struct column_definition *column, int64_t value, unsigned risks)
{
    (void)risks;
    column->out_of_range = value < 0;
    column->measured = value >= 0;
    column->whole_digits = (int)(value / DIGITS_STEP);
    column->fraction_digits = (int)(value % DIGITS_STEP);
}
