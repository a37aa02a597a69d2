#include "data/definition.h"

#include "base/bytes.h"

/* Appends an item to an array in an arena, and gives false when memory runs out. */
#define APPEND(items, count, item, arena, err)                                                          \
    (((items) = arena_grow(arena, items, count, sizeof *(items))) ? ((items)[(count)++] = (item), true) \
                                                                  : err_no_memory(err))

bool index_add_part(struct index_definition *index, struct index_part part, struct arena *arena, struct err *err)
{
    return APPEND(index->parts, index->part_count, part, arena, err);
}

bool definition_add_index(struct table_definition *definition, struct index_definition index, struct arena *arena,
                          struct err *err)
{
    return APPEND(definition->indexes, definition->index_count, index, arena, err);
}

bool definition_add_foreign_key(struct table_definition *definition, struct foreign_key key, struct arena *arena,
                                struct err *err)
{
    return APPEND(definition->foreign_keys, definition->foreign_key_count, key, arena, err);
}

bool definition_add_check(struct table_definition *definition, struct check_definition check, struct arena *arena,
                          struct err *err)
{
    return APPEND(definition->checks, definition->check_count, check, arena, err);
}

bool definition_add_extra(struct table_definition *definition, struct table_extra extra, struct arena *arena,
                          struct err *err)
{
    if (!extra.what)
        return err_no_memory(err);
    return APPEND(definition->extras, definition->extra_count, extra, arena, err);
}

struct column_definition *definition_find_column(const struct table_definition *definition, const char *name)
{
    struct column_definition *found = NULL;
    for (size_t i = 0; name && i < definition->column_count; i++)
        if ((found ? strcmp : strcasecmp)(definition->columns[i].field.name, name) == 0)
            found = &definition->columns[i];
    return found;
}

bool index_is_plain(const struct index_definition *index)
{
    for (size_t i = 0; i < index->part_count; i++)
        if (!index->parts[i].column)
            return false;
    return index->kind == INDEX_ORDERED && !index->condition_sql && index->part_count > 0;
}

static bool identifies_rows(const struct table_definition *definition, const struct index_definition *index)
{
    for (size_t i = 0; i < index->part_count; i++) {
        const struct column_definition *column = definition_find_column(definition, index->parts[i].column);
        if (!column || !(column->not_null || index->primary))
            return false;
    }
    return index->unique && index_is_plain(index);
}

const struct index_definition *definition_key(const struct table_definition *definition)
{
    const struct index_definition *key = NULL;
    for (size_t i = 0; i < definition->index_count; i++) {
        const struct index_definition *index = &definition->indexes[i];
        if ((!key || index->primary) && identifies_rows(definition, index))
            key = index;
    }
    return key;
}

static bool take_key(struct table_definition *definition, const struct schema *schema, struct arena *arena,
                     struct err *err)
{
    struct index_definition key = {.name = "PRIMARY", .primary = true, .unique = true};
    for (size_t i = 0; i < schema->key_count; i++) {
        const struct field *field = &schema->fields[schema->key[i]];
        if (!(field->flags & FIELD_NOT_NULL))
            return true;
        if (!index_add_part(&key, (struct index_part){.column = field->name}, arena, err))
            return false;
    }
    return key.part_count == 0 || definition_add_index(definition, key, arena, err);
}

bool definition_from_schema(struct table_definition *definition, const struct schema *schema, struct arena *arena,
                            struct err *err)
{
    *definition = (struct table_definition){.columns = ARENA_NEW(arena, struct column_definition, schema->count + 1),
                                            .column_count = schema->count};
    if (!definition->columns)
        return err_no_memory(err);
    /* A file's schema does not bind its values, as a catalogue's does. */
    for (size_t i = 0; i < schema->count; i++) {
        definition->columns[i].field = schema->fields[i];
        if (schema->fields[i].type != TYPE_BITS)
            definition->columns[i].field.length = 0;
    }
    return take_key(definition, schema, arena, err);
}

void definition_transform(struct table_definition *definition, const struct schema *transformed)
{
    definition->transformed = true;
    for (size_t i = 0; i < definition->column_count; i++) {
        struct column_definition *column = &definition->columns[i];
        struct field field = transformed->fields[i];
        field.length = 0;
        if (field.type != TYPE_DECIMAL)
            field.flags &= ~(unsigned)FIELD_RANGED;
        *column = (struct column_definition){field,
                                             .comment = column->comment,
                                             .default_kind = column->default_kind,
                                             .default_text = column->default_text,
                                             .default_sql = column->default_sql,
                                             .on_update_sql = column->on_update_sql,
                                             .formula_sql = column->formula_sql};
    }
}

uint64_t definition_next_value(const struct table_definition *definition)
{
    for (size_t i = 0; i < definition->column_count; i++)
        if (definition->columns[i].automatic)
            return definition->columns[i].next_value;
    return 0;
}

bool definition_is_real_as_digits(const struct table_definition *definition, const struct field *field)
{
    return field->type == TYPE_DECIMAL && field->precision == 0 && !field->declared && !definition->dialect;
}
