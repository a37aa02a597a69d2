#include "data/change_key.h"

#include "base/bytes.h"

size_t schema_find_field(const struct schema *schema, const char *name)
{
    for (int exact = 1; exact >= 0; exact--)
        for (size_t i = 0; i < schema->count; i++)
            if ((exact ? strcmp : strcasecmp)(schema->fields[i].name, name) == 0)
                return i;
    return NO_FIELD;
}

bool schema_is_key(const struct schema *schema, size_t field)
{
    for (size_t i = 0; i < schema->key_count; i++)
        if (schema->key[i] == field)
            return true;
    return false;
}

bool change_key_set(struct schema *schema, struct strings names, struct arena *arena, struct err *err)
{
    size_t *key = ARENA_NEW(arena, size_t, names.count);
    if (!key)
        return err_no_memory(err);
    schema->key = key;
    schema->key_count = 0;
    for (size_t i = 0; i < names.count; i++) {
        size_t field = schema_find_field(schema, names.items[i]);
        if (field == NO_FIELD)
            return err_set(err, ERR_CONFIG, "it has no column %.100s for the key", names.items[i]);
        if (!schema_is_key(schema, field))
            key[schema->key_count++] = field;
    }
    return true;
}

bool change_key_guess(struct change_table *table, const struct table_request *request, struct arena *arena,
                      struct err *err)
{
    /* GoldenGate lists every column for a table without a key. */
    struct strings given = request->message_key;
    if (given.count > 0 && given.count < table->schema.count && change_key_set(&table->schema, given, arena, err))
        return true;
    const char **names = ARENA_NEW(arena, const char *, request->field_count);
    if (!names)
        return err_no_memory(err);
    struct strings all = {names, 0};
    for (size_t i = 0; i < request->field_count; i++) {
        size_t field = schema_find_field(&table->schema, request->fields[i].name);
        if (field != NO_FIELD && !(table->schema.fields[field].flags & FIELD_COMPUTED))
            names[all.count++] = request->fields[i].name;
    }
    table->keyless = true;
    return change_key_set(&table->schema, all, arena, err);
}
