#include "plugins/hudi/write/read_back.h"

#include "data/change_key.h"
#include "plugins/hudi/read/reader.h"

struct reading_back {
    struct hudi_read_config config; /* First, since the reader takes the struct for its config. */
    const struct binding *binding;
    const struct column_mapping *mapping;
};

static struct batch *round_trip(const struct read_back *self, struct batch *batch, struct batch *spare, struct err *err)
{
    const struct reading_back *reading = self->config;
    (void)spare;
    return column_mapping_format_dates(reading->mapping, batch, reading->binding->host, err) ? batch : NULL;
}

/* Unless it is global, a key is unique only in its partition. */
static void list_key(const struct binding *binding, const struct column_mapping *mapping, size_t *fields,
                     struct schema *schema)
{
    const struct table_config *config = &binding->table->config;
    schema->key = fields;
    for (size_t i = 0; i < config->key.count + (binding->global ? 0 : config->partitions.count); i++) {
        size_t field = mapping->sources[key_rules_column(&binding->keys, i)];
        if (!schema_is_key(schema, field))
            fields[schema->key_count++] = field;
    }
}

bool hudi_read_back(const struct binding *binding, const struct column_mapping *mapping, struct arena *arena,
                    struct read_back *back, struct err *err)
{
    size_t count = mapping->table.schema.count;
    struct reading_back *reading = ARENA_NEW(arena, struct reading_back, 1);
    struct field *fields = ARENA_NEW(arena, struct field, count + 1);
    const char **names = ARENA_NEW(arena, const char *, count + 1);
    size_t *key = ARENA_NEW(arena, size_t, count + 1);
    if (!reading || !fields || !names || !key)
        return err_no_memory(err);
    *reading = (struct reading_back){{binding->options->storage, {names, 0}}, binding, mapping};
    *back = (struct read_back){binding->table->config.name,
                               binding->options->storage.uri,
                               binding->table->exists ? &hudi_reader : NULL,
                               reading,
                               .lack = binding->table->exists ? NULL : "the table",
                               .schema = {fields, count, .named = true}};
    if (!mapping->sources)
        return true;
    for (size_t column = META_COUNT; column < mapping->width; column++) {
        size_t i = mapping->sources[column];
        if (i == ABSENT_COLUMN)
            continue;
        fields[i] = binding->table->columns.schema.fields[column];
        names[i] = fields[i].name;
        if (binding->table->exists && column >= binding->stored_width)
            return err_set(err, ERR_FATAL, "the Hudi table %s has no column %s yet", binding->table->config.name,
                           names[i]);
    }
    reading->config.columns.count = count;
    back->round_trip = round_trip;
    back->repairable = true;
    back->change_name = binding->options->storage.uri;
    list_key(binding, mapping, key, &back->schema);
    return true;
}
