#include "change/source.h"

#include "base/bytes.h"

const struct source_column *source_column_named(struct change_source *source, struct bytes name)
{
    size_t index = source->likely_column;
    for (size_t tried = 0; tried < source->column_count; tried++, index++) {
        index = index < source->column_count ? index : 0;
        if (bytes_equal(source->columns[index].name, name)) {
            source->likely_column = index + 1;
            return &source->columns[index];
        }
    }
    return NULL;
}
