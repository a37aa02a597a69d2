/* Lists the parts of a definition that a target does not get. */
#include "base/buf.h"
#include "rowferry/definition.h"
#include "rowferry/host.h"

struct listing {
    const struct table_definition *definition;
    const struct host *host;
    const char *table;
};

static void list(const struct listing *listing, const char *what, const char *name)
{
    AUTO_BUF text = {0};
    buf_printf(&text, "%s%s%s", what, name ? " " : "", name ? name : "");
    host_leave_out(listing->host, listing->table, buf_text(&text));
}

typedef bool column_test(const struct column_definition *column);

static void list_columns(const struct listing *listing, const char *what, column_test *test)
{
    AUTO_BUF names = {0};
    for (size_t i = 0; i < listing->definition->column_count; i++)
        if (test(&listing->definition->columns[i]))
            buf_printf(&names, "%s%s", names.size > 0 ? ", " : "", listing->definition->columns[i].field.name);
    if (names.size > 0)
        list(listing, what, buf_text(&names));
}

static bool has_default(const struct column_definition *column)
{
    return column->default_kind != DEFAULT_NONE;
}

static bool is_renewed(const struct column_definition *column)
{
    return column->on_update_sql != NULL;
}

static bool is_automatic(const struct column_definition *column)
{
    return column->automatic;
}

static bool is_case_blind(const struct column_definition *column)
{
    return column->case_blind;
}

static bool has_comments(const struct table_definition *definition)
{
    for (size_t i = 0; i < definition->column_count; i++)
        if (definition->columns[i].comment)
            return true;
    return definition->comment != NULL;
}

static void list_declaration(const struct listing *listing, const struct column_definition *column)
{
    AUTO_BUF what = {0};
    if (column->formula_sql)
        list(listing, "formula of", column->field.name);
    if (column->invisible)
        list(listing, "invisibility of", column->field.name);
    if (column->own_named_type)
        buf_printf(&what, "type %s of", column->own_named_type);
    else if (column->own_attributes)
        buf_printf(&what, "%s of", column->own_attributes);
    if (what.size > 0)
        list(listing, buf_text(&what), column->field.name);
}

static void list_constraints(const struct listing *listing)
{
    const struct table_definition *definition = listing->definition;
    for (size_t i = 0; i < definition->foreign_key_count; i++) {
        const struct foreign_key *key = &definition->foreign_keys[i];
        list(listing, key->name ? "foreign key" : "foreign key to", key->name ? key->name : key->parent);
    }
    for (size_t i = 0; i < definition->check_count; i++) {
        const struct check_definition *check = &definition->checks[i];
        if (!check->of_type)
            list(listing, "check", check->name ? check->name : check->condition_sql);
    }
}

void definition_report_rest(const struct table_definition *definition, unsigned carried, const struct host *host,
                            const char *table)
{
    const struct listing listing = {definition, host, table};
    for (size_t i = 0; i < definition->column_count; i++)
        list_declaration(&listing, &definition->columns[i]);
    list_columns(&listing, "default of", has_default);
    list_columns(&listing, "ON UPDATE of", is_renewed);
    if (!(carried & PART_COUNTERS))
        list_columns(&listing, "counter of", is_automatic);
    if (!(carried & PART_COLLATIONS))
        list_columns(&listing, "collation of", is_case_blind);
    for (size_t i = 0; !(carried & PART_INDEXES) && i < definition->index_count; i++) {
        const struct index_definition *index = &definition->indexes[i];
        list(&listing, index->primary ? "the primary key" : "index", index->primary ? NULL : index->name);
    }
    list_constraints(&listing);
    if (!(carried & PART_COMMENTS) && has_comments(definition))
        list(&listing, "comments", NULL);
    if (definition->own_partitions)
        list(&listing, "partitions", NULL);
    for (size_t i = 0; i < definition->extra_count; i++)
        list(&listing, definition->extras[i].what, NULL);
}
