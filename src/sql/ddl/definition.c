#include "sql/ddl/definition.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text/nearest.h"
#include "sql/conn.h"
#include "sql/text.h"

bool sql_listing_read(struct sql_conn *conn, const char *query, struct sql_listing *listing, struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!sql_execute(conn, query, &rows, err))
        return false;
    *listing = (struct sql_listing){ARENA_NEW(rows.arena, struct sql_listed, rows.rows + 1), rows.rows};
    for (size_t i = 0; listing->items && i < rows.rows; i++)
        listing->items[i] = (struct sql_listed){sql_cell_text(&rows, i, 0), sql_cell_text(&rows, i, 1),
                                                sql_cell(&rows, i, 2), sql_cell_int(&rows, i, 3) != 0};
    return listing->items || err_no_memory(err);
}

const char *sql_listing_suggest(const struct sql_listing *listing, const char *name, struct arena *arena)
{
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, name);
    struct nearest nearest = {.wanted = buf_text(&bare)};
    const struct sql_listed *near = NULL;
    for (size_t i = 0; i < listing->count; i++) {
        nearest_offer(&nearest, listing->items[i].name);
        near = nearest.name == listing->items[i].name ? &listing->items[i] : near;
    }
    if (!near || !nearest_is_close(&nearest))
        return "";
    const char *hint = arena_printf(arena, "; did you mean %s%s%s?", near->nearby ? "" : near->schema,
                                    near->nearby ? "" : ".", near->name);
    return hint ? hint : "";
}

bool sql_definition_start(struct sql_definition *definition, const struct sql_conn *conn, const struct sql_table *table,
                          struct err *err)
{
    *definition = (struct sql_definition){
        .driver = conn->driver,
        .columns = ARENA_NEW(conn->login->arena, struct sql_defined_column, table->column_count + 1),
        .column_count = table->column_count};
    for (size_t i = 0; definition->columns && i < table->column_count; i++) {
        const struct sql_column *column = &table->columns[i];
        definition->columns[i] =
            (struct sql_defined_column){column->field, .collation = column->collation, .not_null = column->not_null,
                                        .automatic = column->automatic, .invisible = column->invisible};
        if ((column->field.flags & FIELD_COMPUTED) &&
            !sql_definition_omit(definition, conn->login->arena, err, "formula of %s", column->field.name))
            return false;
    }
    return definition->columns || err_no_memory(err);
}

struct sql_index *sql_definition_add_index(struct sql_definition *definition, struct sql_index index,
                                           struct arena *arena, struct err *err)
{
    definition->indexes = arena_grow(arena, definition->indexes, definition->index_count, sizeof index);
    if (!definition->indexes) {
        err_no_memory(err);
        return NULL;
    }
    definition->indexes[definition->index_count] = index;
    return &definition->indexes[definition->index_count++];
}

bool sql_index_add_part(struct sql_index *index, struct sql_index_part part, struct arena *arena, struct err *err)
{
    index->parts = arena_grow(arena, index->parts, index->part_count, sizeof part);
    if (index->parts)
        index->parts[index->part_count++] = part;
    return index->parts || err_no_memory(err);
}

bool sql_definition_omit(struct sql_definition *definition, struct arena *arena, struct err *err, const char *fmt, ...)
{
    char text[sizeof err->text];
    va_list arguments;
    va_start(arguments, fmt);
    (void)vsnprintf(text, sizeof text, fmt, arguments);
    va_end(arguments);
    size_t count = definition->omission_count;
    definition->omissions =
        (const char **)arena_grow(arena, (void *)definition->omissions, count, sizeof(const char *));
    const char *kept = arena_string(arena, text);
    if (!definition->omissions || !kept)
        return err_no_memory(err);
    definition->omissions[count] = kept;
    definition->omission_count++;
    return true;
}

bool sql_definition_omit_rows(struct sql_definition *definition, const struct sql_rows *rows, struct err *err)
{
    for (size_t row = 0; row < rows->rows; row++)
        if (!sql_definition_omit(definition, rows->arena, err, "%s", sql_cell_text(rows, row, 0)))
            return false;
    return true;
}

const struct sql_defined_column *sql_definition_find(const struct sql_definition *definition, const char *name)
{
    const struct sql_defined_column *found = NULL;
    for (size_t i = 0; i < definition->column_count; i++)
        if ((found ? strcmp : strcasecmp)(definition->columns[i].field.name, name) == 0)
            found = &definition->columns[i];
    return found;
}

const struct sql_index_part *sql_design_key_part(const struct sql_design *design,
                                                 const struct sql_defined_column *column)
{
    for (size_t i = 0; design->key && i < design->key->part_count; i++)
        if (strcmp(design->key->parts[i].column, column->field.name) == 0)
            return &design->key->parts[i];
    return NULL;
}

bool sql_design_keeps_type(const struct sql_design *design, const struct sql_defined_column *column,
                           const struct sql_driver *driver)
{
    return design->source.driver == driver && column->own_type;
}

int sql_integer_bits(const struct field *field)
{
    for (int bits = 8; bits < 64 && (field->flags & FIELD_RANGED); bits *= 2)
        if (field->min >= -(INT64_C(1) << (bits - 1)) && field->max < UINT64_C(1) << (bits - 1))
            return bits;
    return 64;
}

bool sql_is_real_as_digits(const struct sql_design *design, const struct field *field)
{
    return field->type == TYPE_DECIMAL && field->precision == 0 && !field->declared && !design->source.driver;
}

void sql_add_index_parts(struct buf *sql, const struct sql_driver *driver, const struct sql_index *index)
{
    for (size_t i = 0; i < index->part_count; i++) {
        buf_add_text(sql, i > 0 ? ", " : "(");
        sql_add_name(sql, driver, index->parts[i].column);
        if (index->parts[i].collation)
            buf_printf(sql, " COLLATE %s", index->parts[i].collation);
        buf_add_text(sql, index->parts[i].descending ? " DESC" : "");
    }
    buf_add_char(sql, ')');
}

void sql_add_design_key(struct buf *sql, const struct sql_driver *driver, const struct sql_design *design)
{
    for (size_t i = 0; design->key && i < design->key->part_count; i++) {
        buf_add_text(sql, i > 0 ? ", " : design->key->primary ? ", PRIMARY KEY (" : ", UNIQUE (");
        const struct sql_index_part *part = &design->key->parts[i];
        sql_add_name(sql, driver, part->column);
        if (part->prefix > 0 && design->source.driver == driver)
            buf_printf(sql, "(%" PRId64 ")", part->prefix);
        if (part->collation)
            buf_printf(sql, " COLLATE %s", part->collation);
    }
    buf_add_text(sql, design->key ? ")" : "");
}

bool sql_ignores_case(const struct field *field, const char *collation)
{
    if (field->declared && strstr(field->declared, "citext"))
        return true;
    return collation && !strstr(collation, "bin") && !strstr(collation, "_cs") && strcmp(collation, "RTRIM") != 0;
}
