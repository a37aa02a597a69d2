#include "plugins/hudi/plan/upstream.h"

struct source upstream_source(const struct upstream *upstream)
{
    struct source part = *upstream->source;
    part.tables += upstream->first;
    part.table_count = upstream->count;
    part.earlier = part.earlier ? part.earlier + upstream->first : NULL;
    return part;
}

bool upstream_define(struct upstream *upstream, const struct host *host, struct arena *arena, struct err *err)
{
    if (upstream->defined || upstream->count == 0 || host->changes)
        return true;
    if (!host_define(host, upstream->first, 0, &upstream->definition, err))
        return false;
    upstream->defined = true;
    const struct index_definition *key = definition_key(&upstream->definition);
    const struct schema *schema = upstream->source->tables[upstream->first].schema;
    /* The rows of a repair come with no definition, but with the key of the source's schema. */
    size_t count = key ? key->part_count : host->repairing ? schema->key_count : 0;
    const char **names = ARENA_NEW(arena, const char *, count + 1);
    for (size_t i = 0; names && i < count; i++)
        names[i] = key ? key->parts[i].column : schema->fields[schema->key[i]].name;
    upstream->key = (struct strings){names, count};
    return names || err_no_memory(err);
}

static const struct schema *copy_schema(const struct schema *schema, struct arena *arena)
{
    struct schema *copy = ARENA_NEW(arena, struct schema, 1);
    struct field *fields = ARENA_NEW(arena, struct field, schema->count + 1);
    for (size_t i = 0; fields && i < schema->count; i++) {
        const struct field *field = &schema->fields[i];
        fields[i] = *field;
        fields[i].name = arena_string(arena, field->name);
        fields[i].declared = field->declared ? arena_string(arena, field->declared) : NULL;
        if (!fields[i].name)
            return NULL;
    }
    if (!copy || !fields)
        return NULL;
    *copy = (struct schema){fields, schema->count, .named = schema->named};
    return copy;
}

bool upstream_keep_target(struct upstream *upstream, size_t table, const char *name, const struct schema *schema,
                          struct arena *arena, struct err *err)
{
    const struct table *tables = upstream->source->tables + upstream->first;
    struct table *target = &upstream->targets[table];
    if (table > 0 && tables[table].schema == tables[table - 1].schema) {
        *target = target[-1];
        return true;
    }
    *target = (struct table){arena_string(arena, name), schema ? copy_schema(schema, arena) : NULL};
    return (target->name && (target->schema || !schema)) || err_no_memory(err);
}
