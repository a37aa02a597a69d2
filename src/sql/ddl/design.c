#include "sql/ddl/design.h"

#include <inttypes.h>

#include "codec/hash.h"
#include "sql/conn.h"
#include "sql/text.h"

enum { LONGEST_NAME = 63, HASH_DIGITS = 8 };

bool sql_design_omit(struct sql_design *design, struct err *err, const char *fmt, ...)
{
    AUTO_BUF text = {0};
    va_list arguments;
    va_start(arguments, fmt);
    buf_vprintf(&text, fmt, arguments);
    va_end(arguments);
    design->omissions = (const char **)arena_grow(design->arena, (void *)design->omissions, design->omission_count,
                                                  sizeof(const char *));
    const char *kept = buf_keep(&text, design->arena, err);
    if (!design->omissions || !kept)
        return err_no_memory(err);
    design->omissions[design->omission_count++] = kept;
    return true;
}

bool sql_design_check_comments(const struct sql_driver *driver, struct sql_design *design, struct err *err)
{
    if (!driver->ddl->holds_comment)
        return true;
    for (size_t i = 0; i < design->source.column_count; i++) {
        struct column_definition *column = &design->source.columns[i];
        if (!column->comment || driver->ddl->holds_comment(column->comment, false))
            continue;
        column->comment = NULL;
        if (!sql_design_omit(design, err, "the comment of %s, which %s cannot hold", column->field.name, driver->name))
            return false;
    }
    if (!design->source.comment || driver->ddl->holds_comment(design->source.comment, true))
        return true;
    design->source.comment = NULL;
    return sql_design_omit(design, err, "the table's comment, which %s cannot hold", driver->name);
}

bool sql_design_choose_types(struct sql_conn *conn, struct sql_design *design, struct err *err)
{
    design->types = ARENA_NEW(design->arena, const char *, design->source.column_count + 1);
    return design->types ? conn->driver->ddl->choose_types(conn, design, err) : err_no_memory(err);
}

void sql_design_add_column(struct buf *sql, struct sql_conn *conn, const struct sql_design *design, size_t column,
                           const char *more)
{
    const struct column_definition *own = &design->source.columns[column];
    sql_add_name(sql, conn->driver, own->field.name);
    buf_printf(sql, " %s%s%s", design->types[column], more, own->not_null ? " NOT NULL" : "");
    if (own->comment && conn->driver->ddl->add_column_comment)
        conn->driver->ddl->add_column_comment(sql, conn, own->comment);
}

void sql_design_add_comment_statement(struct buf *sql, struct sql_conn *conn, const struct sql_design *design,
                                      size_t column)
{
    const struct column_definition *own = &design->source.columns[column];
    if (!own->comment || conn->driver->ddl->add_column_comment)
        return;
    buf_printf(sql, ";\nCOMMENT ON COLUMN %s.", design->name);
    sql_add_name(sql, conn->driver, own->field.name);
    buf_add_text(sql, " IS ");
    conn->driver->ddl->add_string(sql, conn, own->comment);
}

bool sql_design_create(struct sql_conn *conn, const struct sql_design *design, const char *columns, struct err *err)
{
    const struct sql_ddl *ddl = conn->driver->ddl;
    AUTO_BUF sql = {0};
    if (ddl->prepare && !ddl->prepare(conn, columns, err))
        return false;
    ddl->add_create(&sql, conn, design, columns);
    return sql_run(conn, &sql, NULL, err);
}

void sql_shorten_name(struct buf *name)
{
    if (name->size <= LONGEST_NAME)
        return;
    uint64_t hash = hash_bytes(buf_bytes(name));
    for (name->size = LONGEST_NAME - HASH_DIGITS - 1; (name->data[name->size] & 0xC0) == 0x80;)
        name->size--;
    buf_printf(name, "_%08" PRIx32, (uint32_t)hash);
}

const struct index_part *sql_design_key_part(const struct sql_design *design, const struct column_definition *column)
{
    for (size_t i = 0; design->key && i < design->key->part_count; i++)
        if (strcmp(design->key->parts[i].column, column->field.name) == 0)
            return &design->key->parts[i];
    return NULL;
}

bool sql_design_keeps_type(const struct sql_design *design, const struct column_definition *column,
                           const struct sql_driver *driver)
{
    return sql_speaks(driver, &design->source) && column->own_type;
}

int sql_integer_bits(const struct field *field)
{
    for (int bits = 8; bits < 64 && (field->flags & FIELD_RANGED); bits *= 2)
        if (field->min >= -(INT64_C(1) << (bits - 1)) && field->max < UINT64_C(1) << (bits - 1))
            return bits;
    return 64;
}

void sql_add_index_parts(struct buf *sql, const struct sql_driver *driver, const struct index_definition *index)
{
    for (size_t i = 0; i < index->part_count; i++) {
        const struct index_part *part = &index->parts[i];
        buf_add_text(sql, i > 0 ? ", " : "(");
        if (part->column)
            sql_add_name(sql, driver, part->column);
        else
            buf_printf(sql, "(%s)", part->expression_sql);
        if (part->own_collation)
            buf_printf(sql, " COLLATE %s", part->own_collation);
        buf_add_text(sql, part->descending ? " DESC" : "");
    }
    buf_add_char(sql, ')');
}

void sql_add_design_key(struct buf *sql, const struct sql_driver *driver, const struct sql_design *design)
{
    if (!design->key)
        return;
    buf_add_text(sql, design->purpose == DESIGN_APPLICATION ? ",\n  " : ", ");
    if (design->key_name) {
        buf_add_text(sql, "CONSTRAINT ");
        sql_add_name(sql, driver, design->key_name);
        buf_add_char(sql, ' ');
    }
    for (size_t i = 0; i < design->key->part_count; i++) {
        buf_add_text(sql, i > 0 ? ", " : design->key->primary ? "PRIMARY KEY (" : "UNIQUE (");
        const struct index_part *part = &design->key->parts[i];
        sql_add_name(sql, driver, part->column);
        if (part->prefix > 0 && sql_speaks(driver, &design->source))
            buf_printf(sql, "(%" PRId64 ")", part->prefix);
        if (part->own_collation)
            buf_printf(sql, " COLLATE %s", part->own_collation);
    }
    buf_add_char(sql, ')');
}

const char *sql_deferral_words(enum deferral deferral)
{
    return deferral == CHECKED_AT_ONCE     ? ""
           : deferral == CHECKED_AT_COMMIT ? " DEFERRABLE INITIALLY DEFERRED"
                                           : " DEFERRABLE";
}
