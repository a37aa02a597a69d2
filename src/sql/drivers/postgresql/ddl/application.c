/* What PostgreSQL can make of another database's application. */
#include "sql/ddl/application.h"

#include "sql/drivers/postgresql/pg.h"
#include "sql/text.h"

enum { LONGEST_LABEL = 63 };

/* A collation that ignores case would refuse LIKE before version 18, so such a column is a citext. */
static const struct sql_object citext = {"extension", "citext", PHASE_TYPES,
                                         .sql = "CREATE EXTENSION IF NOT EXISTS citext"};

/* Only a trial tells whether this user may add the extension, and would then find its type. */
static bool may_use_citext(struct sql_conn *conn, bool *may, struct err *err)
{
    *may = sql_runf(conn, NULL, err, "BEGIN; %s; SELECT NULL::citext", citext.sql);
    if (!*may && !sql_may_go_on(conn, err))
        return false;
    return sql_execute(conn, "ROLLBACK", NULL, err);
}

static bool find_abilities(struct sql_conn *conn, unsigned *abilities, const char **dialect, struct err *err)
{
    bool ignores_case;
    if (!may_use_citext(conn, &ignores_case, err))
        return false;
    *dialect = "postgresql";
    *abilities = CAN_NAME_SCHEMAS | CAN_ADD_CONSTRAINTS | CAN_CHECK | CAN_DEFER_FOREIGN_KEYS | CAN_SET_DEFAULT |
                 CAN_SKIP_VALIDATION | CAN_INDEX_EXPRESSIONS | CAN_INDEX_SOME_ROWS | CAN_COMPUTE_NOT_NULL |
                 CAN_STORE_INSTANTS | CAN_STORE_BOOLEANS | (ignores_case ? CAN_IGNORE_CASE : 0);
    return true;
}

static bool add_enumeration(struct buf *sql, const char *type, const struct field *field)
{
    buf_printf(sql, "CREATE TYPE %s AS ENUM (", type);
    for (size_t i = 0; i < field->label_count; i++) {
        if (strlen(field->labels[i]) > LONGEST_LABEL)
            return false;
        buf_add_text(sql, i > 0 ? ", " : "");
        postgresql_ddl.add_string(sql, NULL, field->labels[i]);
    }
    buf_add_char(sql, ')');
    return true;
}

/* A computed column has no new value yet. `*<>` compares the stored bytes, so it takes any type, and minds case. */
static void add_row_test(struct buf *body, const struct sql_design *design)
{
    for (int side = 0; side < 2; side++) {
        buf_add_text(body, side == 0 ? "ROW(0" : ")::record *<> ROW(0");
        for (size_t i = 0; i < design->source.column_count; i++) {
            if (design->source.columns[i].formula_sql || design->source.columns[i].on_update_sql)
                continue;
            buf_add_text(body, side == 0 ? ", NEW." : ", OLD.");
            sql_add_name(body, &postgresql_driver, design->source.columns[i].field.name);
        }
    }
    buf_add_text(body, ")::record");
}

/* MySQL leaves alone a column that the statement sets, even to its own value. Only a trigger with UPDATE OF can tell
 * that, so one of those fires first, by its name, and leaves a note for the other. */
static void add_renewal(struct buf *sql, const struct sql_design *design, size_t column, const char *value,
                        const char *name)
{
    AUTO_BUF own = {0};
    AUTO_BUF function = {0};
    AUTO_BUF body = {0};
    sql_add_name(&own, &postgresql_driver, design->source.columns[column].field.name);
    sql_add_name(&function, &postgresql_driver, name);
    buf_add_text(&body, "\nBEGIN\n"
                        "  IF TG_NARGS > 0 THEN\n"
                        "    PERFORM set_config($$rowferry.column_is_set$$, $$yes$$, true);\n"
                        "  ELSIF current_setting($$rowferry.column_is_set$$, true) = $$yes$$ THEN\n"
                        "    PERFORM set_config($$rowferry.column_is_set$$, $$no$$, true);\n"
                        "  ELSIF ");
    add_row_test(&body, design);
    buf_printf(&body, " THEN\n    NEW.%s := %s;\n  END IF;\n  RETURN NEW;\nEND", buf_text(&own), value);
    buf_printf(sql, "CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS ", buf_text(&function));
    postgresql_ddl.add_string(sql, NULL, buf_text(&body));
    for (int last = 0; last < 2; last++)
        buf_printf(sql,
                   ";\nCREATE TRIGGER on_update_%zu_%s BEFORE UPDATE %s%s%sON %s FOR EACH ROW EXECUTE PROCEDURE %s(%s)",
                   column + 1, last ? "renew" : "note", last ? "" : "OF ", last ? "" : buf_text(&own), last ? "" : " ",
                   design->name, buf_text(&function), last ? "" : "'set'");
    sql->failed |= own.failed || function.failed || body.failed;
}

static void add_text_search(struct buf *form, const struct index_definition *index)
{
    buf_add_text(form, "USING gin (to_tsvector('simple', ");
    for (size_t i = 0; i < index->part_count; i++) {
        buf_add_text(form, i > 0 ? " || ' ' || coalesce(" : "coalesce(");
        sql_add_name(form, &postgresql_driver, index->parts[i].column);
        buf_add_text(form, "::text, '')");
    }
    buf_add_text(form, "))");
}

const struct sql_application postgresql_application = {
    .session = "SET standard_conforming_strings = on; SET check_function_bodies = off; SET statement_timeout = 0; "
               "SET client_min_messages = error; SET TimeZone = 'UTC'; SELECT pg_catalog.set_config(name, '0', false) "
               "FROM pg_catalog.pg_settings WHERE name IN ('idle_session_timeout', 'transaction_timeout')",
    .find_abilities = find_abilities,
    .list_objects = pg_list_objects,
    .long_text = "text",
    .case_blind_types = &citext,
    .add_enumeration = add_enumeration,
    .add_renewal = add_renewal,
    .renewal_kind = "function",
    .add_text_search = add_text_search,
    .usual_schema = "public",
    .only_usual_schema = "SET search_path = public",
    .analyze = "ANALYZE",
};
