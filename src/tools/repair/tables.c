#include "tools/repair/tables.h"

#include "base/time/zone.h"
#include "data/change_key.h"

/* The columns of one database share a zone, which is large. */
static const struct zone *copy_zone(struct repair_tables *tables, const struct zone *zone)
{
    if (zone != tables->last_zone) {
        tables->last_zone = zone;
        tables->last_zone_copy = zone ? zone_copy(&tables->arena, zone) : NULL;
    }
    return tables->last_zone_copy;
}

/* Of a field, only what tells how to convert its values is kept. */
static bool copy_schema(struct repair_tables *tables, struct schema *copy, const struct schema *schema)
{
    struct arena *arena = &tables->arena;
    *copy = (struct schema){.fields = ARENA_NEW(arena, struct field, schema->count),
                            .count = schema->count,
                            .named = schema->named,
                            .table_name = schema->table_name ? arena_string(arena, schema->table_name) : NULL};
    size_t *key = ARENA_NEW(arena, size_t, schema->key_count);
    bool ok = copy->fields && key && (copy->table_name || !schema->table_name);
    for (; ok && copy->key_count < schema->key_count; copy->key_count++)
        key[copy->key_count] = schema->key[copy->key_count];
    copy->key = key;
    for (size_t i = 0; ok && i < schema->count; i++) {
        struct field *field = &copy->fields[i];
        *field = schema->fields[i];
        field->name = arena_string(arena, field->name);
        field->declared = field->declared ? arena_string(arena, field->declared) : NULL;
        field->zone = copy_zone(tables, field->zone);
        field->labels = NULL;
        field->label_count = 0;
        field->stored_text = NULL;
        ok = field->name && !field->declared == !schema->fields[i].declared && !field->zone == !schema->fields[i].zone;
    }
    return ok;
}

static bool is_compared_on_own_key(const struct table_pair *pair)
{
    const struct schema *schema = &pair->back.schema;
    bool same = schema->key_count > 0 && schema->key_count == pair->layout.key_count;
    for (size_t i = 0; same && i < schema->key_count; i++)
        same = schema_is_key(schema, pair->layout.fields[i]);
    return same;
}

static bool add_table(struct repair_tables *tables, const struct watched_entry *entry, size_t index)
{
    const struct table_pair *pair = &entry->pairs[index];
    struct arena *arena = &tables->arena;
    tables->items = arena_grow(arena, tables->items, tables->count, sizeof *tables->items);
    size_t *compared = ARENA_NEW(arena, size_t, pair->layout.count);
    if (!tables->items || !compared)
        return false;
    for (size_t i = 0; i < pair->layout.count; i++)
        compared[i] = pair->layout.fields[i];
    struct repair_table *table = &tables->items[tables->count++];
    *table = (struct repair_table){
        .verified = &pair->comparison->result,
        .upserts = is_compared_on_own_key(pair),
        .entry = entry->index,
        .stage = entry->target->stages ? entry->target->stages[index] : 0,
        .sql_name = pair->back.change_name ? arena_string(arena, pair->back.change_name) : NULL,
        .compared = compared,
    };
    return copy_schema(tables, &table->target, &pair->back.schema) && !table->sql_name == !pair->back.change_name;
}

static bool copy_entry(struct repair_tables *tables, const struct watched_entry *entry)
{
    const struct source *source = entry->source;
    struct table *copies = ARENA_NEW(&tables->arena, struct table, source->table_count);
    struct schema *schemas = ARENA_NEW(&tables->arena, struct schema, source->table_count);
    bool ok = copies && schemas;
    (void)copy_zone(tables, NULL);
    for (size_t i = 0; ok && i < source->table_count; i++) {
        size_t target = entry->pairs[i].comparison->index;
        copies[i] = (struct table){arena_string(&tables->arena, source->tables[i].name), &schemas[i]};
        ok = copies[i].name && copy_schema(tables, &schemas[i], source->tables[i].schema);
        if (ok && target == tables->count)
            ok = add_table(tables, entry, i);
        if (ok)
            tables->items[target].filtered |= source->filtered;
    }
    tables->entries[entry->index] = (struct repair_entry){
        {.tables = copies, .table_count = source->table_count, .found = source->found}, tables->source_count};
    tables->source_count += source->table_count;
    return ok;
}

static bool is_unchanged(const struct source *before, const struct source *now)
{
    bool same = before->table_count == now->table_count;
    for (size_t i = 0; same && i < now->table_count; i++) {
        const struct schema *a = before->tables[i].schema, *b = now->tables[i].schema;
        same = strcmp(before->tables[i].name, now->tables[i].name) == 0 && a->count == b->count;
        for (size_t k = 0; same && k < a->count; k++)
            same = strcmp(a->fields[k].name, b->fields[k].name) == 0 && a->fields[k].type == b->fields[k].type;
    }
    return same;
}

bool repair_tables_add_entry(struct repair_tables *tables, const struct watched_entry *entry, struct err *err)
{
    const struct source *known = &tables->entries[entry->index].source;
    if (known->tables)
        return is_unchanged(known, entry->source) ||
               err_set(err, ERR_FATAL, "the source's tables or columns have changed meanwhile; repair it again");
    if (!entry->repeatable)
        return err_set(err, ERR_CONFIG, "--repair reads the source twice, which this one does not allow");
    for (size_t i = 0; i < entry->source->table_count; i++)
        if (!entry->pairs[i].back.repairable)
            return err_set(
                err, ERR_CONFIG,
                "--repair writes single rows, which %s cannot take; write it anew, as with copy --mode replace",
                entry->pairs[i].back.name);
    return copy_entry(tables, entry) || err_no_memory(err);
}
