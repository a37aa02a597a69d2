#include "format/columnar/gather.h"

#include <string.h>

static bool all_are(const uint8_t *types, size_t rows, uint8_t type)
{
    return rows == 0 || (types[0] == type && memcmp(types, types + 1, rows - 1) == 0);
}

bool gather(struct gathered *step, const struct field *field, const struct column *column, size_t first, size_t rows,
            struct err *err)
{
    const uint8_t *types = step->types = column->types + first, wanted = (uint8_t)field->type;
    const union cell *cells = step->cells = column->cells + first;
    step->count = rows;
    if (all_are(types, rows, wanted))
        return true;
    size_t count = 0, nulls = 0;
    for (size_t row = 0; row < rows; row++) {
        step->spare[count] = cells[row];
        count += types[row] == wanted;
        nulls += types[row] == TYPE_NULL;
    }
    step->cells = step->spare;
    step->count = count;
    return (count + nulls == rows && !(field->flags & FIELD_NOT_NULL)) ||
           err_set(err, ERR_FATAL, "a value was not cast to the file's type, which is %s", type_name(field->type));
}

bool gather_indexes(struct gathered *step, struct dictionary *dictionary, struct bounds *bounds,
                    enum bounds_order order)
{
    uint32_t known = dictionary->count;
    if (!dictionary_add_bytes(dictionary, step->values, step->count, step->indexes))
        return false;
    for (uint32_t i = known; i < dictionary->count; i++)
        step->values[i - known] = dictionary_entry(dictionary, i);
    bounds_add_bytes(bounds, order, step->values, dictionary->count - known);
    return true;
}
