#include "sql/write/tables/design.h"

#include <inttypes.h>

#include "codec/hash.h"
#include "sql/read/origin.h"
#include "sql/text.h"
#include "sql/write/tables/profile.h"
#include "sql/write/target/columns.h"

enum { LONGEST_INDEX_NAME = 63, HASH_DIGITS = 8 };

const char *design_column_name(struct write_plan *plan, const struct schema *source, size_t index)
{
    struct strings listed = plan->config->columns;
    if (sql_names(listed.items[0], "*") || plan->config->column_mapping == SQL_MAP_BY_NAME)
        return target_column_name(plan, source, index);
    AUTO_BUF name = {0};
    sql_unquote(&name, bytes_of(listed.items[index]));
    const char *kept = name.failed ? NULL : arena_string(&plan->pool.arena, buf_text(&name));
    return kept ? kept : listed.items[index];
}

static bool check_name(const struct sql_driver *driver, const char *name, struct err *err)
{
    size_t longest = driver->ddl->longest_name;
    return longest == 0 || strlen(name) <= longest ||
           err_set(err, ERR_CONFIG, "%s would cut the name %s to %zu bytes", driver->name, name, longest);
}

bool design_check(struct write_plan *plan, const struct target_table *table, struct err *err)
{
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, table->name);
    if (!table->source)
        return err_set(err, ERR_CONFIG, "it does not exist, and the source is too empty to tell its columns");
    for (size_t i = 0; i < table->source->count; i++)
        if (!check_name(plan->pool.driver, design_column_name(plan, table->source, i), err))
            return false;
    return check_name(plan->pool.driver, buf_text(&bare), err);
}

static bool take_index(struct sql_definition *definition, const struct sql_definition *as_read, struct sql_index index,
                       bool same_kind, struct arena *arena, struct err *err)
{
    const struct sql_index_part *parts = index.parts;
    size_t count = index.part_count;
    index.parts = NULL;
    index.part_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct sql_defined_column *column = sql_definition_find(as_read, parts[i].column);
        if (!column)
            return sql_definition_omit(definition, arena, err, "%s%s, whose column %s is not copied",
                                       index.primary ? "the primary key" : "index ", index.primary ? "" : index.name,
                                       parts[i].column);
        struct sql_index_part part = parts[i];
        part.collation = same_kind ? part.collation : NULL;
        part.column = definition->columns[column - as_read->columns].field.name;
        if (!sql_index_add_part(&index, part, arena, err))
            return false;
    }
    return sql_definition_add_index(definition, index, arena, err) != NULL;
}

/* Lists the collations of unique keys as left out: without them, another kind of database lets in rows that the
 * source would refuse. */
static bool list_key_collations(const struct sql_definition *as_read, struct sql_definition *definition,
                                struct arena *arena, struct err *err)
{
    for (size_t i = 0; i < as_read->index_count; i++) {
        const struct sql_index *index = &as_read->indexes[i];
        for (size_t k = 0; index->unique && k < index->part_count; k++) {
            const struct sql_defined_column *column = sql_definition_find(as_read, index->parts[k].column);
            const char *collation = index->parts[k].collation ? index->parts[k].collation
                                    : column                  ? column->collation
                                                              : NULL;
            if (column && collation && !strcasestr(collation, "bin") &&
                !sql_definition_omit(definition, arena, err, "collation of %s", column->field.name))
                return false;
        }
    }
    return true;
}

/* Gives the columns and the indexes the target's names, and leaves out the indexes that it cannot have. */
static bool rename_columns(struct write_plan *plan, const struct schema *source, const struct sql_definition *as_read,
                           struct sql_definition *definition, struct err *err)
{
    struct arena *arena = &plan->pool.arena;
    *definition = (struct sql_definition){as_read->driver,
                                          as_read->variant,
                                          ARENA_NEW(arena, struct sql_defined_column, as_read->column_count),
                                          as_read->column_count,
                                          .next_value = as_read->next_value,
                                          .small = as_read->small};
    if (!definition->columns)
        return err_no_memory(err);
    for (size_t i = 0; i < as_read->column_count; i++) {
        definition->columns[i] = as_read->columns[i];
        definition->columns[i].field.name = design_column_name(plan, source, i);
        const char *own = source->fields[i].name, *given = target_column_name(plan, source, i);
        if (given != own && given == definition->columns[i].field.name &&
            !sql_definition_omit(definition, arena, err, "the name of the column %s, which is called %s", own, given))
            return false;
    }
    for (size_t i = 0; i < as_read->omission_count; i++)
        if (!sql_definition_omit(definition, arena, err, "%s", as_read->omissions[i]))
            return false;
    for (size_t i = 0; i < as_read->index_count; i++) {
        const struct sql_index *index = &as_read->indexes[i];
        bool foreign = index->own_form && (as_read->driver != plan->pool.driver || !*index->own_form);
        if (!(foreign ? sql_definition_omit(definition, arena, err, "index %s, which is no plain list of columns",
                                            index->name)
                      : take_index(definition, as_read, *index, as_read->driver == plan->pool.driver, arena, err)))
            return false;
    }
    return as_read->driver == plan->pool.driver || list_key_collations(as_read, definition, arena, err);
}

static bool take_named_key(struct write_plan *plan, struct sql_design *design, struct err *err)
{
    struct arena *arena = &plan->pool.arena;
    struct sql_index *key = ARENA_NEW(arena, struct sql_index, 1);
    if (!key)
        return err_no_memory(err);
    *key = (struct sql_index){.name = "PRIMARY", .primary = true, .unique = true};
    for (size_t i = 0; i < plan->named_key.column_count; i++) {
        AUTO_BUF name = {0};
        sql_unquote(&name, bytes_of(plan->named_key.columns[i]));
        const struct sql_defined_column *column = sql_definition_find(&design->source, buf_text(&name));
        if (!column)
            return err_set(err, ERR_CONFIG, "the source has no column %s for the key", buf_text(&name));
        design->source.columns[column - design->source.columns].not_null = true;
        if (!sql_index_add_part(key, (struct sql_index_part){.column = column->field.name}, arena, err))
            return false;
    }
    design->key = key;
    return true;
}

/* Chooses the source's primary key, or else a unique key that could be one. SQLite lets NULL into a primary key and
 * others do not, so such a key becomes a plain unique one. */
static bool choose_key(struct write_plan *plan, struct sql_design *design, struct err *err)
{
    struct sql_definition *source = &design->source;
    if (plan->named_key.column_count > 0)
        return take_named_key(plan, design, err);
    for (size_t i = 0; i < source->index_count; i++) {
        struct sql_index *index = &source->indexes[i];
        bool nullable = false, has_null = false;
        for (size_t k = 0; k < index->part_count; k++) {
            const struct sql_defined_column *column = sql_definition_find(source, index->parts[k].column);
            nullable |= !column->not_null;
            has_null |= column->has_null;
        }
        if (index->primary && has_null) {
            index->primary = false;
            index->name = "key";
        }
        bool serves = !index->own_form && !nullable && (!index->deferral || plan->mode != SQL_INSERT);
        if (index->primary || (!design->key && index->unique && serves))
            design->key = index;
    }
    return true;
}

/* Lists DEFERRABLE as left out where it is. The table's own key is never deferrable, since no upsert could match
 * rows on it. */
static bool list_deferrals(struct write_plan *plan, struct sql_design *design, struct err *err)
{
    for (size_t i = 0; i < design->source.index_count; i++) {
        const struct sql_index *index = &design->source.indexes[i];
        bool kept = index != design->key && design->source.driver == plan->pool.driver;
        if (index->deferral && !kept &&
            !sql_definition_omit(&design->source, &plan->pool.arena, err, "DEFERRABLE of the key %s", index->name))
            return false;
    }
    return true;
}

bool design_table(struct write_plan *plan, struct sql_conn *conn, const struct target_table *table,
                  struct sql_design *design, struct err *err)
{
    struct sql_definition as_read;
    unsigned risks = conn ? conn->driver->ddl->risks(conn, sql_origin_driver(table->source)) : 0;
    *design = (struct sql_design){.name = table->name};
    if (!sql_origin_define(table->source, risks, &as_read, &plan->pool.arena, err))
        return false;
    if (!rename_columns(plan, table->source, &as_read, &design->source, err))
        return false;
    if (!choose_key(plan, design, err) || !list_deferrals(plan, design, err))
        return false;
    if (!table->source->origin && !design_profile_rows(plan, table, risks, design, err))
        return false;
    /* An increment marks the table too, since its saved cursor may be that of a table which has since been dropped. */
    design->marked = plan->pool.host->incremental;
    for (size_t i = 0; i < design->source.index_count; i++)
        design->marked |= &design->source.indexes[i] != design->key;
    return true;
}

void design_add_index_name(struct buf *name, const struct sql_ddl *ddl, const struct target_table *table,
                           const struct sql_design *design, const struct sql_index *index)
{
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, table->name);
    bool by_table = design->source.driver && design->source.driver->ddl->names_indexes_by_table;
    bool same_table = table->source->table_name && strcmp(table->source->table_name, buf_text(&bare)) == 0;
    bool nameless = index->primary || starts_with(index->name, "sqlite_");
    if (nameless || (!ddl->names_indexes_by_table && (by_table || !same_table)))
        buf_printf(name, "%s_", buf_text(&bare));
    for (size_t i = 0; nameless && i < index->part_count; i++)
        buf_printf(name, "%s_", index->parts[i].column);
    buf_add_text(name, nameless ? "key" : index->name);
    if (name->size <= LONGEST_INDEX_NAME)
        return;
    uint64_t hash = hash_bytes(buf_bytes(name));
    for (name->size = LONGEST_INDEX_NAME - HASH_DIGITS - 1; (name->data[name->size] & 0xC0) == 0x80;)
        name->size--;
    buf_printf(name, "_%08" PRIx32, (uint32_t)hash);
}
