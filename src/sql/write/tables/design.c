#include "sql/write/tables/design.h"

#include "sql/text.h"
#include "sql/write/target/columns.h"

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

/* An index that is more than a list of columns is made from its own form, with whatever names that has. */
static bool take_index(struct sql_design *design, const struct table_definition *as_read, struct index_definition index,
                       bool same_kind, struct err *err)
{
    const struct index_definition own = index;
    bool plain = index_is_plain(&own), has_expression = false;
    for (size_t i = 0; i < own.part_count; i++)
        has_expression |= !own.parts[i].column;
    if (!plain && (!same_kind || (has_expression && !own.own_form)))
        return sql_design_omit(design, err, "index %s, which is no plain list of columns", own.name);
    if (!plain && own.own_form)
        return definition_add_index(&design->source, index, design->arena, err);
    if (own.own_form && !sql_design_omit(design, err, "the options of index %s", own.name))
        return false;
    index.parts = NULL;
    index.part_count = 0;
    index.own_form = NULL;
    index.constraint = false;
    for (size_t i = 0; i < own.part_count; i++) {
        struct index_part part = own.parts[i];
        const struct column_definition *column = definition_find_column(as_read, part.column);
        if (!column)
            return sql_design_omit(design, err, "%s%s, whose column %s is not copied",
                                   own.primary ? "the primary key" : "index ", own.primary ? "" : own.name,
                                   part.column);
        part.own_collation = same_kind ? part.own_collation : NULL;
        part.column = design->source.columns[column - as_read->columns].field.name;
        if (!index_add_part(&index, part, design->arena, err))
            return false;
    }
    return definition_add_index(&design->source, index, design->arena, err);
}

/* Lists the collations of unique keys as left out: without them, another kind of database lets in rows that the
 * source would refuse. */
static bool list_collations(struct sql_design *design, const struct table_definition *as_read, struct err *err)
{
    for (size_t i = 0; i < as_read->index_count; i++) {
        const struct index_definition *index = &as_read->indexes[i];
        for (size_t k = 0; index->unique && k < index->part_count; k++) {
            const struct index_part *part = &index->parts[k];
            const struct column_definition *column = definition_find_column(as_read, part->column);
            const char *collation = part->own_collation ? part->own_collation : column ? column->own_collation : NULL;
            bool folds = column && (part->own_collation || column->case_blind || column->pads);
            if (folds && collation && !strcasestr(collation, "bin") &&
                !sql_design_omit(design, err, "collation of %s", column->field.name))
                return false;
        }
    }
    return true;
}

/* Gives the columns and the indexes the target's names, and leaves out the indexes that it cannot have. */
static bool rename_columns(struct write_plan *plan, const struct schema *source, const struct table_definition *as_read,
                           struct sql_design *design, struct err *err)
{
    struct table_definition *definition = &design->source;
    bool same_kind = sql_speaks(plan->pool.driver, as_read);
    *definition = *as_read;
    definition->indexes = NULL;
    definition->index_count = 0;
    definition->columns = ARENA_NEW(design->arena, struct column_definition, as_read->column_count);
    if (!definition->columns)
        return err_no_memory(err);
    for (size_t i = 0; i < as_read->column_count; i++) {
        definition->columns[i] = as_read->columns[i];
        definition->columns[i].field.name = design_column_name(plan, source, i);
        const char *own = source->fields[i].name, *given = target_column_name(plan, source, i);
        if (given != own && given == definition->columns[i].field.name &&
            !sql_design_omit(design, err, "the name of the column %s, which is called %s", own, given))
            return false;
    }
    for (size_t i = 0; i < as_read->index_count; i++)
        if (!take_index(design, as_read, as_read->indexes[i], same_kind, err))
            return false;
    return same_kind || list_collations(design, as_read, err);
}

static bool take_named_key(struct write_plan *plan, struct sql_design *design, struct err *err)
{
    struct arena *arena = &plan->pool.arena;
    struct index_definition *key = ARENA_NEW(arena, struct index_definition, 1);
    if (!key)
        return err_no_memory(err);
    *key = (struct index_definition){.name = "PRIMARY", .primary = true, .unique = true};
    for (size_t i = 0; i < plan->named_key.column_count; i++) {
        AUTO_BUF name = {0};
        sql_unquote(&name, bytes_of(plan->named_key.columns[i]));
        const struct column_definition *column = definition_find_column(&design->source, buf_text(&name));
        if (!column)
            return err_set(err, ERR_CONFIG, "the source has no column %s for the key", buf_text(&name));
        design->source.columns[column - design->source.columns].not_null = true;
        if (!index_add_part(key, (struct index_part){.column = column->field.name}, arena, err))
            return false;
    }
    design->key = key;
    return true;
}

/* Chooses the source's primary key, or else a unique key that could be one. SQLite lets NULL into a primary key and
 * others do not, so such a key becomes a plain unique one. */
static bool choose_key(struct write_plan *plan, struct sql_design *design, struct err *err)
{
    struct table_definition *source = &design->source;
    if (plan->named_key.column_count > 0)
        return take_named_key(plan, design, err);
    for (size_t i = 0; i < source->index_count; i++) {
        struct index_definition *index = &source->indexes[i];
        bool nullable = false, has_null = false;
        for (size_t k = 0; index_is_plain(index) && k < index->part_count; k++) {
            const struct column_definition *column = definition_find_column(source, index->parts[k].column);
            nullable |= !column->not_null;
            has_null |= column->has_null;
        }
        if (index->primary && has_null) {
            index->primary = false;
            index->name = "key";
        }
        bool serves = index_is_plain(index) && !nullable && (!index->deferral || plan->mode != SQL_INSERT);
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
        const struct index_definition *index = &design->source.indexes[i];
        bool kept = index != design->key && sql_speaks(plan->pool.driver, &design->source);
        if (index->deferral && !kept && !sql_design_omit(design, err, "DEFERRABLE of the key %s", index->name))
            return false;
    }
    return true;
}

bool design_table(struct write_plan *plan, struct sql_conn *conn, const struct target_table *table,
                  struct sql_design *design, struct err *err)
{
    struct table_definition as_read;
    *design = (struct sql_design){.name = table->name, .arena = &plan->pool.arena};
    if (!host_define(plan->pool.host, table->source_index, conn ? conn->driver->ddl->risks(conn) : 0, &as_read, err))
        return false;
    if (!rename_columns(plan, table->source, &as_read, design, err))
        return false;
    if (!choose_key(plan, design, err) || !list_deferrals(plan, design, err))
        return false;
    if (!sql_design_check_comments(plan->pool.driver, design, err))
        return false;
    /* An increment marks the table too, since its saved cursor may be that of a table which has since been dropped. */
    design->marked = plan->pool.host->incremental;
    for (size_t i = 0; i < design->source.index_count; i++)
        design->marked |= &design->source.indexes[i] != design->key;
    return true;
}

void design_add_index_name(struct buf *name, const struct sql_ddl *ddl, const struct target_table *table,
                           const struct sql_design *design, const struct index_definition *index)
{
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, table->name);
    bool by_table = design->source.indexes_named_by_table;
    bool same_table = table->source->table_name && strcmp(table->source->table_name, buf_text(&bare)) == 0;
    bool nameless = index->primary || starts_with(index->name, "sqlite_");
    if (nameless || (!ddl->names_indexes_by_table && (by_table || !same_table)))
        buf_printf(name, "%s_", buf_text(&bare));
    for (size_t i = 0; nameless && i < index->part_count && index->parts[i].column; i++)
        buf_printf(name, "%s_", index->parts[i].column);
    buf_add_text(name, nameless ? "key" : index->name);
    sql_shorten_name(name);
}
