#include "engine/core/pipeline.h"

/* A copy whose fields a transformer may change. */
static bool schema_copy(struct schema *copy, const struct schema *schema, struct arena *arena, struct err *err)
{
    *copy = *schema;
    copy->fields = ARENA_NEW(arena, struct field, schema->count);
    if (!copy->fields)
        return err_no_memory(err);
    memcpy(copy->fields, schema->fields, schema->count * sizeof *copy->fields);
    return true;
}

static void *open_transformer(const struct transfer *transfer, size_t step, struct schema *schema, struct err *err)
{
    const struct transformer_plugin *plugin = transfer_transformer(transfer, step);
    return plugin->open(transfer->entry->transformers[step].config, &transfer->transformer_hosts[step].host, schema,
                        err);
}

bool pipeline_try_transformer(const struct transfer *transfer, size_t step, struct schema *schema, struct err *err)
{
    void *transformer = open_transformer(transfer, step, schema, err);
    if (!transformer)
        return false;
    transfer_transformer(transfer, step)->close(transformer);
    return true;
}

void *pipeline_open_transformer(const struct transfer *transfer, const struct pipeline *pipeline, size_t step,
                                struct arena *arena, struct err *err)
{
    struct schema *schema = ARENA_NEW(arena, struct schema, 1);
    if (!schema) {
        err_no_memory(err);
        return NULL;
    }
    if (!schema_copy(schema, &pipeline->schemas[step], arena, err))
        return NULL;
    return open_transformer(transfer, step, schema, err);
}

bool pipeline_plan(const struct transfer *transfer, struct pipeline *pipeline, bool transformed, struct arena *arena,
                   struct err *err)
{
    size_t steps = transfer->entry->transformer_count;
    struct schema *schemas = ARENA_NEW(arena, struct schema, steps + 1);
    if (!schemas)
        return err_no_memory(err);
    schemas[0] = *pipeline->source->schema;
    for (size_t i = 0; i < steps; i++) {
        if (!schema_copy(&schemas[i + 1], &schemas[i], arena, err))
            return false;
        if (transformed && schemas[0].count > 0 && !pipeline_try_transformer(transfer, i, &schemas[i + 1], err))
            return false;
    }
    pipeline->schemas = schemas;
    if (!masks_find(transfer->entry, transformed ? &schemas[0] : NULL, &pipeline->masks, arena, err))
        return false;
    const struct mapping *mapping = pipeline->ruled.mapping;
    pipeline->read_masks = pipeline->masks;
    return !mapping || masks_before_rules(mapping->hidden, mapping->source->count, &pipeline->read_masks, arena, err);
}

bool pipeline_add_change_table(struct transfer *transfer, const struct table_request *request,
                               const struct change_table **table, struct err *err)
{
    struct change_table *found = NULL;
    for (int attempts = 0; !transfer->writer->find_table(transfer->writer_job, request, &found, err);)
        if (!transfer_retry(transfer, &attempts, err))
            return false;
    *table = found;
    if (!found)
        return true;
    struct table *both_sides = ARENA_NEW(&transfer->change_arena, struct table, 1);
    struct pipeline *pipeline = ARENA_NEW(&transfer->change_arena, struct pipeline, 1);
    if (!both_sides || !pipeline)
        return err_no_memory(err);
    *both_sides = (struct table){found->name, &found->schema};
    pipeline->read = pipeline->source = pipeline->target = both_sides;
    if (!pipeline_plan(transfer, pipeline, true, &transfer->change_arena, err))
        return err_wrap(err, "the changes of %s", found->name);
    struct pipeline *last = transfer->pipelines;
    while (last->next)
        last = last->next;
    last->next = pipeline;
    found->engine = pipeline;
    return true;
}
