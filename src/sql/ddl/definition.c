#include "sql/ddl/definition.h"

#include "base/text/nearest.h"
#include "base/text/wildcard.h"
#include "sql/conn.h"
#include "sql/expression/parse.h"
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

bool sql_is_own_table(const char *name)
{
    return strcmp(name, "rowferry_state") == 0 || strcmp(name, SQL_MIGRATION_TABLE) == 0 ||
           starts_with(name, "rowferry_stage_");
}

static bool part_matches(struct bytes pattern, const char *name, bool exactly)
{
    AUTO_BUF plain = {0};
    return sql_unquote(&plain, pattern) || exactly ? bytes_is(buf_bytes(&plain), name)
                                                   : wildcard_matches(pattern, name);
}

bool sql_listed_matches(const struct sql_listed *table, const char *pattern, bool exactly)
{
    const char *dot = sql_schema_dot(pattern);
    return (table->nearby && part_matches(bytes_of(pattern), table->name, exactly)) ||
           (dot && part_matches(bytes_between(pattern, dot), table->schema, exactly) &&
            part_matches(bytes_of(dot + 1), table->name, exactly));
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

bool sql_speaks(const struct sql_driver *driver, const struct table_definition *definition)
{
    return definition->dialect && word_is_in(definition->dialect, driver->ddl->dialects);
}

bool sql_definition_start(struct table_definition *definition, const char *dialect, const struct sql_table *table,
                          struct arena *arena, struct err *err)
{
    *definition = (struct table_definition){
        dialect, .columns = ARENA_NEW(arena, struct column_definition, table->column_count + 1),
        .column_count = table->column_count};
    for (size_t i = 0; definition->columns && i < table->column_count; i++) {
        const struct sql_column *column = &table->columns[i];
        definition->columns[i] = (struct column_definition){
            column->field,
            .not_null = column->not_null,
            .invisible = column->invisible,
            .case_blind = sql_ignores_case(&column->field, column->collation),
            .own_collation = column->collation,
            .automatic = column->automatic,
            .only_automatic = column->fixed,
        };
    }
    return definition->columns || err_no_memory(err);
}

static bool read_default(struct column_definition *column, enum sql_syntax syntax, struct arena *arena, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct err ignored;
    const struct sql_node *node = sql_parse_expression(syntax, column->default_sql, &scratch, &ignored);
    /* A cast of anything but a constant may change the value. */
    if (node && node->kind == NODE_CAST && node->operands[0]->kind <= NODE_STRING)
        node = node->operands[0];
    column->default_kind = DEFAULT_EXPRESSION;
    if (!node)
        return true;
    if (node->kind == NODE_NULL && !column->own_named_type) {
        column->default_kind = DEFAULT_NONE;
        column->default_sql = NULL;
    } else if (node->kind >= NODE_BOOL && node->kind <= NODE_STRING) {
        column->default_kind = DEFAULT_CONSTANT;
        column->default_text = arena_string(arena, node->text);
        return column->default_text || err_no_memory(err);
    } else if (sql_node_is(node, NODE_CALL, SQL_NOW_FUNCTIONS " current_date curdate current_time curtime")) {
        column->default_kind = DEFAULT_NOW;
    } else if (column->automatic && sql_node_is(node, NODE_CALL, "nextval")) {
        column->default_kind = DEFAULT_NONE;
    }
    return true;
}

bool sql_definition_read_defaults(struct table_definition *definition, enum sql_syntax syntax, struct arena *arena,
                                  struct err *err)
{
    for (size_t i = 0; i < definition->column_count; i++)
        if (definition->columns[i].default_sql && !read_default(&definition->columns[i], syntax, arena, err))
            return false;
    return true;
}

bool sql_definition_add_extras(struct table_definition *definition, const struct sql_rows *rows, struct err *err)
{
    for (size_t row = 0; row < rows->rows; row++)
        if (!definition_add_extra(definition, (struct table_extra){sql_cell_text(rows, row, 0), sql_cell(rows, row, 1)},
                                  rows->arena, err))
            return false;
    return true;
}

bool sql_profile(struct sql_conn *conn, const char *from, const bool *is_stored, unsigned risks,
                 struct table_definition *definition, struct err *err)
{
    const struct sql_ddl *ddl = conn->driver->ddl;
    AUTO_ARENA scratch = {0};
    AUTO_BUF sql = {0};
    size_t *asked = ARENA_NEW(&scratch, size_t, definition->column_count + 1), count = 0;
    for (size_t i = 0; asked && i < definition->column_count; i++) {
        AUTO_BUF name = {0};
        AUTO_BUF aggregate = {0};
        sql_add_name(&name, conn->driver, definition->columns[i].field.name);
        if (!is_stored || is_stored[i])
            ddl->add_profile(&aggregate, &definition->columns[i], buf_text(&name), risks);
        sql.failed |= aggregate.failed;
        if (aggregate.size == 0)
            continue;
        buf_printf(&sql, "%s%s", count > 0 ? ", " : "SELECT ", buf_text(&aggregate));
        asked[count++] = i;
    }
    if (!asked || count == 0)
        return (asked && !sql.failed) || err_no_memory(err);
    struct sql_rows rows = {.arena = &scratch};
    buf_printf(&sql, " %s", from);
    if (!sql_run(conn, &sql, &rows, err))
        return false;
    for (size_t i = 0; i < count; i++)
        ddl->read_profile(&definition->columns[asked[i]], sql_cell_int(&rows, 0, i), risks);
    return true;
}

bool sql_ignores_case(const struct field *field, const char *collation)
{
    if (field->declared && strstr(field->declared, "citext"))
        return true;
    return collation && !strstr(collation, "bin") && !strstr(collation, "_cs") && strcmp(collation, "RTRIM") != 0;
}
