#include "engine/define.h"

#include "base/assert.h"
#include "data/coerce/profile.h"
#include "data/definition.h"
#include "engine/core/pipeline.h"
#include "engine/preview.h"
#include "rules/definition.h"

struct profile {
    struct table_definition *definition;
    unsigned risks;
};

static void profile_batch(void *context, const struct batch *batch)
{
    const struct profile *profile = context;
    definition_profile(profile->definition, profile->risks, batch);
}

bool define_source_table(struct transfer *transfer, size_t table, unsigned risks, struct table_definition *definition,
                         struct err *err)
{
    ASSERT_THREAD(transfer->run->planning_thread);
    if (table >= transfer->transformed.table_count)
        return err_set(err, ERR_FATAL, "the writer asks for the definition of a table that the reader does not have");
    const struct schema *as_read = transfer->source.tables[table].schema;
    const struct pipeline *pipeline = &transfer->pipelines[table];
    const struct schema *as_written = transfer->transformed.tables[table].schema;
    bool transformed = as_written->fields != pipeline->source->schema->fields;
    if (as_written->count == 0)
        return definition_from_schema(definition, as_written, &transfer->arena, err);
    if (!definition_from_schema(definition, as_read, &transfer->arena, err))
        return false;
    /* What transformers will make of the values cannot be profiled. */
    if (transfer->reader->define &&
        !transfer->reader->define(transfer->reader_job, table, transformed ? 0 : risks, definition, err))
        return false;
    if (pipeline->ruled.mapping && !mapping_define(pipeline->ruled.mapping, definition, &transfer->arena, err))
        return false;
    if (transformed)
        definition_transform(definition, as_written);
    if (definition->profiled || !definition_is_at_risk(definition, risks))
        return true;
    struct profile profile = {definition, risks};
    return preview_rows(transfer, transfer->target.separate ? table : ALL_TABLES, profile_batch, &profile, err);
}
