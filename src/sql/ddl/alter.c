#include "sql/ddl/alter.h"

#include "base/log.h"
#include "sql/conn.h"
#include "sql/text.h"

bool sql_alter_design(struct sql_conn *conn, const char *table, const char *dialect,
                      const struct column_definition *columns, size_t count, struct sql_design *design, struct err *err)
{
    struct arena *arena = conn->login->arena;
    struct column_definition *own = ARENA_NEW(arena, struct column_definition, count + 1);
    if (!own)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        own[i] = columns[i];
        own[i].automatic = own[i].not_null = false;
    }
    *design = (struct sql_design){
        {dialect, .columns = own, .column_count = count}, table, .purpose = DESIGN_ALTERATION, .arena = arena};
    if (!sql_design_check_comments(conn->driver, design, err))
        return false;
    return sql_design_choose_types(conn, design, err);
}

static bool prepare(struct sql_conn *conn, const char *columns, struct err *err)
{
    return !conn->driver->ddl->prepare || conn->driver->ddl->prepare(conn, columns, err);
}

bool sql_alter_add_column(struct sql_conn *conn, const struct sql_design *design, size_t column, struct err *err)
{
    const char *name = design->source.columns[column].field.name;
    AUTO_BUF sql = {0};
    buf_printf(&sql, "ALTER TABLE %s ADD COLUMN ", design->name);
    sql_design_add_column(&sql, conn, design, column, "");
    sql_design_add_comment_statement(&sql, conn, design, column);
    if (!prepare(conn, buf_text(&sql), err) || !sql_run(conn, &sql, NULL, err))
        return err_wrap(err, "adding the column %s", name);
    log_info("added the column %s %s to %s", name, design->types[column], design->name);
    return true;
}

/* The part of a chosen type before its character set and its collation. */
static struct bytes without_collation(enum sql_syntax syntax, const char *type)
{
    const char *end = type;
    for (const char *at = type;; end = at) {
        struct sql_token token = sql_next_token_in(syntax, &at);
        if (token.kind == SQL_TOKEN_END || sql_token_is(token, "collate charset null"))
            return bytes_between(type, end);
    }
}

bool sql_alter_retype_column(struct sql_conn *conn, const struct sql_design *design, size_t column, struct err *err)
{
    const char *name = design->source.columns[column].field.name;
    AUTO_BUF type = {0};
    buf_add_bytes(&type, without_collation(conn->driver->ddl->syntax, design->types[column]));
    if (!buf_ok(&type, err) || !conn->driver->ddl->retype_column(
                                   conn, design->name, &design->source.columns[column].field, buf_text(&type), err))
        return err_wrap(err, "making the column %s %s", name, buf_text(&type));
    log_info("made the column %s of %s %s", name, design->name, buf_text(&type));
    return true;
}

bool sql_alter_rename_column(struct sql_conn *conn, const char *table, const char *column, const char *name,
                             struct err *err)
{
    const struct sql_ddl *ddl = conn->driver->ddl;
    AUTO_BUF sql = {0};
    buf_printf(&sql, "ALTER TABLE %s RENAME COLUMN ", table);
    sql_add_name(&sql, conn->driver, column);
    buf_add_text(&sql, " TO ");
    sql_add_name(&sql, conn->driver, name);
    if (!(ddl->rename_column ? ddl->rename_column(conn, table, column, name, err) : sql_run(conn, &sql, NULL, err)))
        return err_wrap(err, "renaming the column %s to %s", column, name);
    log_info("renamed the column %s of %s to %s", column, table, name);
    return true;
}

bool sql_alter_allow_null(struct sql_conn *conn, const char *table, const char *column, struct err *err)
{
    if (!conn->driver->ddl->allow_null(conn, table, column, err))
        return err_wrap(err, "letting the column %s be NULL", column);
    log_info("made the column %s of %s nullable", column, table);
    return true;
}

bool sql_alter_drop_column(struct sql_conn *conn, const char *table, const char *column, struct err *err)
{
    AUTO_BUF sql = {0};
    buf_printf(&sql, "ALTER TABLE %s DROP COLUMN ", table);
    sql_add_name(&sql, conn->driver, column);
    if (!sql_run(conn, &sql, NULL, err))
        return err_wrap(err, "dropping the column %s", column);
    log_info("dropped the column %s of %s", column, table);
    return true;
}

bool sql_alter_add_field(struct sql_conn *conn, const char *table, const struct field *field, struct err *err)
{
    /* No rows can be profiled, so a decimal gets the most digits that every database has. */
    enum { WHOLE_DIGITS = 35, FRACTION_DIGITS = 30 };
    struct column_definition column = {{field->name, field->type, .declared = type_name(field->type)},
                                       .measured = true,
                                       .whole_digits = WHOLE_DIGITS,
                                       .fraction_digits = FRACTION_DIGITS};
    struct sql_design design;
    if (field->type == TYPE_NULL)
        column.field.type = TYPE_TEXT;
    if (!sql_alter_design(conn, table, NULL, &column, 1, &design, err))
        return false;
    return sql_alter_add_column(conn, &design, 0, err);
}
