#include "sql/write/target/columns.h"

#include <inttypes.h>

#include "codec/hash.h"
#include "sql/text.h"

enum { LONGEST_STEM = 54 }; /* With "_" and eight digits, the 63 bytes that every server takes. */

/* The target's names for the columns of the source that was last asked about. */
struct column_name_cache {
    const struct field *fields;
    const char **names; /* By field; NULL until one is asked for. */
};

static bool has_name(const struct schema *source, size_t count, const char *name, bool any_case)
{
    for (size_t i = 0; i < count; i++)
        if ((any_case ? strcasecmp : strcmp)(source->fields[i].name, name) == 0)
            return true;
    return false;
}

static const char *name_column(struct write_plan *plan, const struct schema *source, size_t index)
{
    const struct sql_ddl *ddl = plan->pool.driver->ddl;
    struct arena *arena = &plan->pool.arena;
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

const char *target_column_name(struct write_plan *plan, const struct schema *source, size_t index)
{
    const char *own = source->fields[index].name;
    if (!plan->config->create)
        return own;
    if (!plan->column_names || plan->column_names->fields != source->fields) {
        struct column_name_cache *cache = ARENA_NEW(&plan->pool.arena, struct column_name_cache, 1);
        const char **names = ARENA_NEW(&plan->pool.arena, const char *, source->count);
        if (!cache || !names)
            return own;
        *cache = (struct column_name_cache){source->fields, names};
        plan->column_names = cache;
    }
    const char **name = &plan->column_names->names[index];
    if (!*name)
        *name = name_column(plan, source, index);
    return *name ? *name : own;
}

/* A quoted name means that very spelling if the table has it, and a bare one prefers lower case, as in PostgreSQL. */
const struct sql_column *target_find_written_column(const struct sql_table *table, const char *written)
{
    AUTO_BUF name = {0};
    bool quoted = sql_unquote(&name, bytes_of(written));
    const struct sql_column *found = NULL;
    for (size_t i = 0; i < table->column_count; i++) {
        const char *candidate = table->columns[i].field.name;
        if (!bytes_is_any_case(buf_bytes(&name), candidate))
            continue;
        if (!found ||
            (quoted ? bytes_is(buf_bytes(&name), candidate) : !strpbrk(candidate, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")))
            found = &table->columns[i];
    }
    return found;
}

const struct sql_column *target_find_column(const struct sql_table *table, const char *name)
{
    AUTO_BUF quoted = {0};
    buf_add_quoted(&quoted, bytes_of(name), '"');
    return target_find_written_column(table, buf_text(&quoted));
}

bool target_takes_all_columns(const struct write_plan *plan)
{
    return sql_names(plan->config->columns.items[0], "*");
}

/* createTable pairs by name unless the job says otherwise, since an added column comes last in the target wherever
 * the source has it. */
bool target_pairs_by_name(const struct write_plan *plan, const struct schema *source)
{
    return plan->config->column_mapping == SQL_MAP_BY_NAME ||
           (plan->config->create && target_takes_all_columns(plan) && source && source->named &&
            !json_get(plan->pool.host->parameters, "matchColumns"));
}
