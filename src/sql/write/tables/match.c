#include "sql/write/tables/match.h"

#include "sql/read/origin.h"
#include "sql/text.h"
#include "sql/write/target/columns.h"

/* If the source cannot hold both "ab" and "AB" as keys, then one is only a new spelling of the other, and may update
 * its row. */
static enum sql_spelling choose_spelling(const struct target_table *table, const struct table_definition *source)
{
    const struct sql_key *key = table->target.key;
    enum sql_spelling strictest = SQL_ANY_SPELLING;
    for (size_t i = 0; i < key->column_count; i++) {
        const struct sql_column *to = target_find_column(&table->table, key->columns[i]);
        const struct column_definition *from = definition_find_column(source, key->columns[i]);
        enum sql_spelling spelling = SQL_SAME_SPELLING;
        if (!to || !(to->field.type == TYPE_TEXT || to->field.type == TYPE_NAMED || (to->field.flags & FIELD_LOOSE)))
            continue;
        if (from && from->case_blind)
            spelling = SQL_SAME_BUT_FOR_CASE;
        if (from && from->own_collation && to->collation && strcmp(from->own_collation, to->collation) == 0)
            spelling = SQL_ANY_SPELLING;
        strictest = MAX_OF(strictest, spelling);
    }
    return strictest;
}

static bool is_unique_on(const struct table_definition *source, const struct sql_key *key)
{
    for (size_t i = 0; i < source->index_count; i++) {
        const struct index_definition *index = &source->indexes[i];
        bool within = index->unique && index_is_plain(index);
        for (size_t k = 0; within && k < index->part_count; k++)
            within = sql_key_has(key, index->parts[k].column);
        if (within)
            return true;
    }
    return false;
}

static bool has_every_key(const struct table_definition *source, const struct sql_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i].unique && (keys->items[i].folds || !is_unique_on(source, &keys->items[i])))
            return false;
    return true;
}

bool match_choose(struct write_plan *plan, struct target_table *table, bool swap_filtered, struct err *err)
{
    const struct host *host = plan->pool.host;
    struct sql_target *target = &table->target;
    bool strict = (host->exact || host->incremental || host->repairing) && target->mode >= SQL_REPLACE;
    if (!target->key || !table->source || !(strict || swap_filtered))
        return true;
    struct table_definition source = {0};
    bool replaces_on_any_key = target->mode == SQL_REPLACE && !table->table.unconstrained &&
                               (plan->pool.driver->upserts_on_any_key || plan->pool.driver->one_writer);
    if (plan->separate && plan->catalogued && (target->key->folds || replaces_on_any_key) &&
        !host_define(host, table->source_index, 0, &source, err))
        return false;
    if (source.transformed)
        source.index_count = 0;
    /* If the source has the same keys, a row that REPLACE pushes out is one that the source no longer has. */
    target->one_key = strict && !(replaces_on_any_key && has_every_key(&source, &table->table.keys));
    if (!is_unique_on(&source, target->key))
        source.column_count = 0;
    target->spelling = target->key->folds ? choose_spelling(table, &source) : SQL_ANY_SPELLING;
    return true;
}

/* Whether distinct source values stay distinct in the target. They do not where '007' and '7' both become 7, where
 * two instants become one wall-clock time, or where a job rounds. */
static bool keeps_values_apart(const struct field *from, const struct field *to, bool exact)
{
    bool from_integer = from->type == TYPE_INT || from->type == TYPE_UINT;
    if (to->type == TYPE_NULL)
        return true;
    if (to->type == TYPE_TEXT)
        return from->type != TYPE_INSTANT && from->type != TYPE_NULL;
    if (from_integer)
        return to->type == TYPE_INT || to->type == TYPE_UINT || to->type == TYPE_DECIMAL;
    bool has_spellings = (from->flags & FIELD_LOOSE) && from->type != TYPE_BYTES;
    return from->type == to->type && !has_spellings && (exact || to->scale >= from->scale);
}

static bool key_identifies_rows(const struct sql_target *target, const struct schema *source, bool exact)
{
    for (size_t i = 0; i < source->key_count; i++) {
        size_t index = source->key[i];
        if (index >= target->schema.count || !sql_key_has(target->key, target->schema.fields[index].name) ||
            !keeps_values_apart(&source->fields[index], &target->schema.fields[index], exact))
            return false;
    }
    return source->key_count > 0 && !sql_origin_selection(source).transformed;
}

void match_plan_repeats(const struct write_plan *plan, struct route *route, const struct schema *source, bool shared)
{
    if (!route->target.one_key)
        route->repeats = REPEATS_IMPOSSIBLE;
    else if (source->origin && key_identifies_rows(&route->target, source, plan->pool.host->exact))
        route->repeats = shared ? REPEATS_ONLY_ACROSS_TABLES : REPEATS_IMPOSSIBLE;
    else /* A file has an order, and a job may keep only the latest of a log's rows on purpose. */
        route->repeats = source->origin && plan->pool.host->exact ? REPEATS_REJECTED : REPEATS_COUNTED;
    route->from_database = source->origin != NULL;
}
