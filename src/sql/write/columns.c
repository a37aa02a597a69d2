/* "createTable": the names that the source's columns have in the target. One that the server would refuse, cut short
 * or take for another gets a name of its own, which is the same in every run. */
#include <inttypes.h>

#include "codec/hash.h"
#include "sql/write/job.h"

enum { LONGEST_STEM = 54 }; /* With "_" and eight digits, the 63 bytes that every server takes. */

static bool has_name(const struct schema *source, size_t count, const char *name, bool any_case)
{
    for (size_t i = 0; i < count; i++)
        if ((any_case ? strcasecmp : strcmp)(source->fields[i].name, name) == 0)
            return true;
    return false;
}

static const char *name_column(struct sql_writer *writer, const struct schema *source, size_t index)
{
    const struct sql_ddl *ddl = writer->pool.driver->ddl;
    struct arena *arena = &writer->pool.arena;
    const char *name = source->fields[index].name;
    size_t size = strlen(name), taken = ddl->measure_column_name ? ddl->measure_column_name(name) : size;
    /* Two columns of the very same name are a query's mistake, which the server reports. */
    bool twin = ddl->folds_columns && has_name(source, index, name, true) && !has_name(source, index, name, false);
    if (taken == size && !twin)
        return name;
    if (taken == 0 && is_word(*name)) {
        const char *plain = arena_printf(arena, "%s_", name);
        if (!plain || !has_name(source, source->count, plain, true))
            return plain;
        taken = size;
    }
    for (taken = MIN_OF(taken, (size_t)LONGEST_STEM); (name[taken] & 0xC0) == 0x80;)
        taken--;
    return arena_printf(arena, "%.*s_%08" PRIx32, (int)taken, name, (uint32_t)hash_bytes(bytes_of(name)));
}

const char *sql_writer_column_name(struct sql_writer *writer, const struct schema *source, size_t index)
{
    if (!writer->config->create)
        return source->fields[index].name;
    if (writer->named_fields != source->fields) {
        writer->column_names = ARENA_NEW(&writer->pool.arena, const char *, source->count);
        writer->named_fields = writer->column_names ? source->fields : NULL;
    }
    if (writer->column_names && !writer->column_names[index])
        writer->column_names[index] = name_column(writer, source, index);
    return writer->column_names && writer->column_names[index] ? writer->column_names[index]
                                                               : source->fields[index].name;
}
