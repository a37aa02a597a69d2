#include "tools/migrate/core/catalog.h"

#include "base/text/wildcard.h"
#include "sql/text.h"

static const struct sql_listed *find_listed(const struct catalog *catalog, const char *schema, const char *name)
{
    AUTO_BUF shown = {0};
    buf_printf(&shown, "%s%s%s", schema ? schema : "", schema ? "." : "", name);
    return name_map_get(&catalog->places, buf_text(&shown));
}

struct source_table *catalog_find_table(const struct catalog *catalog, const char *schema, const char *name)
{
    const struct sql_listed *listed = find_listed(catalog, schema, name);
    return listed ? catalog->table_of[listed - catalog->listing.items] : NULL;
}

/* Calls `visit` for each pattern of the lists, until that gives false. */
typedef bool pattern_fn(const char *pattern, void *context);
static bool each_pattern(struct strings lists, pattern_fn *visit, void *context)
{
    for (size_t i = 0; i < lists.count; i++) {
        for (struct bytes rest = bytes_of(lists.items[i]), part; bytes_next_part(&rest, ',', &part);) {
            AUTO_BUF pattern = {0};
            buf_add_bytes(&pattern, bytes_trim(part));
            if (!visit(buf_text(&pattern), context))
                return false;
        }
    }
    return true;
}

static bool misses(const char *pattern, void *listed)
{
    return !sql_listed_matches(listed, pattern, false);
}

static bool is_excluded(const struct migrate_options *options, const struct sql_listed *listed)
{
    return !each_pattern(options->excluded, misses, (void *)listed);
}

struct choice {
    const struct catalog *catalog;
    const struct migration_side *source;
    bool *chosen; /* By place in the listing. */
    struct err *err;
};

/* A name with no wildcard means the table of its very spelling, if there is one. */
static bool choose(const char *pattern, void *context)
{
    struct choice *choice = context;
    const struct sql_listing *listing = &choice->catalog->listing;
    bool wild = strpbrk(pattern, "*?") != NULL, exactly = false, any = false;
    if (!wildcard_check(pattern, choice->err))
        return err_wrap(choice->err, "--table");
    for (size_t i = 0; !wild && i < listing->count; i++)
        exactly |= sql_listed_matches(&listing->items[i], pattern, true);
    for (size_t i = 0; i < listing->count; i++) {
        bool found = sql_listed_matches(&listing->items[i], pattern, exactly);
        choice->chosen[i] |= found;
        any |= found;
    }
    return any || err_set(choice->err, ERR_CONFIG, "--table: no table in %s %s %s%s", choice->source->login->url.shown,
                          wild ? "matches" : "is called", pattern,
                          sql_listing_suggest(listing, pattern, choice->source->login->arena));
}

/* An application has all of its database's schemas, unless the address names its own. */
static bool choose_listed(const struct catalog *catalog, const struct migration_side *source,
                          const struct migrate_options *options, bool *chosen, struct err *err)
{
    bool own_schema = side_has_own_schema(source);
    for (size_t i = 0; i < options->excluded.count; i++)
        if (!wildcard_check(options->excluded.items[i], err))
            return err_wrap(err, "--exclude");
    if (!each_pattern(options->tables, choose, &(struct choice){catalog, source, chosen, err}))
        return false;
    for (size_t i = 0; i < catalog->listing.count; i++) {
        const struct sql_listed *listed = &catalog->listing.items[i];
        chosen[i] |= options->tables.count == 0 && (listed->nearby || !own_schema);
        chosen[i] &= !sql_is_own_table(listed->name) && !is_excluded(options, listed);
    }
    return true;
}

static bool read_table(struct source_table *table, struct migration_side *source, struct err *err)
{
    AUTO_BUF name = {0};
    if (!table->listed->nearby || source->schema) {
        sql_add_name(&name, source->driver, table->listed->schema);
        buf_add_char(&name, '.');
    }
    sql_add_name(&name, source->driver, table->listed->name);
    table->name = buf_keep(&name, source->login->arena, err);
    if (!table->name || !source->ddl->define(source->conn, table->name, DEFINE_TABLE, &table->definition, err))
        return err_wrap(err, "reading the definition of %s", table->shown);
    /* PostgreSQL's citext is a type that a user adds, and yet plain text. */
    for (size_t i = 0; i < table->definition.column_count; i++) {
        struct column_definition *column = &table->definition.columns[i];
        if (column->case_blind && column->field.type == TYPE_NAMED && !strchr(column->field.declared, '['))
            column->field.type = TYPE_TEXT;
    }
    return table->definition.column_count > 0 ||
           err_set(err, ERR_CONFIG, "%s has no columns; leave it out with --exclude", table->shown);
}

static bool read_tables(struct catalog *catalog, struct migration_side *source, const bool *chosen, struct err *err)
{
    struct arena *arena = source->login->arena;
    for (size_t i = 0; i < catalog->listing.count; i++) {
        const struct sql_listed *listed = &catalog->listing.items[i];
        const char *shown = listed->nearby ? listed->name : arena_printf(arena, "%s.%s", listed->schema, listed->name);
        if (!name_map_put(&catalog->places, shown, listed, arena, err))
            return false;
        if (!chosen[i] || listed->kind)
            continue;
        struct source_table *table = &catalog->tables[catalog->table_count++];
        *table = (struct source_table){listed, .shown = shown};
        catalog->table_of[i] = table;
        if (!read_table(table, source, err))
            return false;
    }
    return catalog->table_count > 0 || err_set(err, ERR_CONFIG, "%s has no table%s", source->login->url.shown,
                                               catalog->listing.count > 0 ? " that is chosen" : "");
}

/* An object that belongs to no table is left out only by its own name. */
static bool is_object_chosen(const struct catalog *catalog, const struct migration_side *source,
                             const struct sql_object *object, const bool *chosen, const struct migrate_options *options)
{
    const struct sql_listed *owner = object->table ? find_listed(catalog, object->table_schema, object->table) : NULL;
    if (owner && !chosen[owner - catalog->listing.items])
        return false;
    AUTO_BUF schema = {0};
    AUTO_BUF name = {0};
    const char *at = object->name;
    sql_add_token_value(&name, source->ddl->syntax, sql_next_token_in(source->ddl->syntax, &at));
    if (sql_take_token(&at, ".")) {
        buf_set(&schema, buf_bytes(&name));
        name.size = 0;
        sql_add_token_value(&name, source->ddl->syntax, sql_next_token_in(source->ddl->syntax, &at));
    }
    const struct sql_listed own = {buf_text(&schema), buf_text(&name), .nearby = schema.size == 0};
    bool elsewhere = !own.nearby || strcmp(object->kind, "schema") == 0;
    if (!owner && elsewhere && options->tables.count == 0 && side_has_own_schema(source))
        return false;
    return !is_excluded(options, &own);
}

bool catalog_read(struct catalog *catalog, struct migration_side *source, const struct migrate_options *options,
                  struct err *err)
{
    struct arena *arena = source->login->arena;
    *catalog = (struct catalog){.places.any_case = source->driver->one_writer};
    if (!source->ddl->list_tables(source->conn, false, &catalog->listing, err))
        return false;
    size_t count = catalog->listing.count + 1;
    bool *chosen = ARENA_NEW(arena, bool, count);
    catalog->tables = ARENA_NEW(arena, struct source_table, count);
    catalog->table_of = ARENA_NEW(arena, struct source_table *, count);
    if (!chosen || !catalog->tables || !catalog->table_of)
        return err_no_memory(err);
    if (!choose_listed(catalog, source, options, chosen, err))
        return false;
    if (!read_tables(catalog, source, chosen, err))
        return false;
    struct sql_objects all;
    if (!source->application->list_objects(source->conn, &all, err))
        return false;
    for (size_t i = 0; i < all.count; i++)
        if (is_object_chosen(catalog, source, &all.items[i], chosen, options) &&
            !sql_objects_add(&catalog->objects, all.items[i], arena, err))
            return false;
    return true;
}
