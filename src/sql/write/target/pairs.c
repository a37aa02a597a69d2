#include "sql/write/target/pairs.h"

#include "base/log.h"
#include "data/change_key.h"
#include "sql/write/target/columns.h"

static void warn_of_disagreeing_names(const struct table *source, const struct sql_target *target)
{
    AUTO_BUF pairs = {0};
    for (size_t i = 0; i < target->schema.count; i++) {
        const char *from = source->schema->fields[i].name;
        const char *to = target->schema.fields[i].name;
        if (strcasecmp(from, to) != 0)
            buf_printf(&pairs, "%s%s into %s", pairs.size > 0 ? ", " : "", from, to);
    }
    if (pairs.size > 0)
        log_warn("columns are paired by position, and the names in %s and %s disagree: %.500s; \"matchColumns\": "
                 "\"name\" pairs them by name",
                 source->name, target->name, buf_text(&pairs));
}

/* A name that both sides have, but in other places, is a column order that has drifted apart, and not a renaming. */
static bool check_order(const struct host *host, const struct table *source, const struct sql_target *target,
                        struct err *err)
{
    for (size_t i = 0; i < target->schema.count && !json_get(host->parameters, "matchColumns"); i++) {
        const char *from = source->schema->fields[i].name, *to = target->schema.fields[i].name;
        if (strcasecmp(from, to) != 0 && schema_find_field(&target->schema, from) != NO_FIELD)
            return host_refuse(host, "matchColumns", err,
                               "by position, %s.%s would go into %s.%s, though that table has a column %s too; set it "
                               "to \"name\", or to \"position\" if that is meant",
                               source->name, from, target->name, to, from);
    }
    return true;
}

/* Finds a field that is not yet taken. The exact spelling wins over another letter case. SIZE_MAX if there is none. */
static size_t find_free_field(const struct schema *schema, const bool *taken, const char *name)
{
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < schema->count; i++) {
        const char *candidate = schema->fields[i].name;
        if (!taken[i] && (found == SIZE_MAX ? strcasecmp : strcmp)(candidate, name) == 0)
            found = i;
    }
    return found;
}

/* Puts the target's fields in the order of the source's. */
static bool order_by_name(struct write_plan *plan, struct sql_target *target, const struct table *source,
                          struct err *err)
{
    const struct host *host = plan->pool.host;
    size_t count = source->schema->count;
    struct field *fields = ARENA_NEW(&plan->pool.arena, struct field, count);
    size_t *sent = ARENA_NEW(&plan->pool.arena, size_t, count);
    bool *taken = ARENA_NEW(&plan->pool.arena, bool, target->schema.count);
    if (!fields || !sent || !taken)
        return err_no_memory(err);
    if (!source->schema->named)
        return host_refuse(host, "matchColumns", err, "the columns of %s have no names", source->name);
    for (size_t i = 0, sent_count = 0; i < count; i++) {
        const char *name = target_column_name(plan, source->schema, i);
        size_t found = find_free_field(&target->schema, taken, name);
        if (found == SIZE_MAX && (host->verifying || host->repairing) && !target_find_column(target->table, name)) {
            fields[i] = (struct field){name, .flags = FIELD_COMPUTED}; /* `verify` reports it, and compares the rest. */
            continue;
        }
        if (found == SIZE_MAX)
            return host_refuse(host, "matchColumns", err, "the column %s of %s matches none that is written to %s",
                               name, source->name, target->name);
        taken[found] = true;
        fields[i] = target->schema.fields[found];
        if (!(fields[i].flags & FIELD_COMPUTED))
            sent[sent_count++] = i;
    }
    target->schema.fields = fields;
    target->schema.count = count;
    target->sent = sent;
    return true;
}

bool route_pair_columns(struct write_plan *plan, struct route *route, const struct table *source, const char *staging,
                        struct err *err)
{
    const struct sql_driver *driver = plan->pool.driver;
    route->target = route->table->target;
    if (staging)
        route->target.name = staging;
    struct schema *schema = &route->target.schema;
    bool by_name = target_pairs_by_name(plan, source->schema);
    /* If the source has more columns, pairing by name fails below and names the one that is left over. */
    if (by_name ? schema->count > source->schema->count : schema->count != source->schema->count)
        return true; /* The engine refuses the unequal counts. */
    if (by_name && !order_by_name(plan, &route->target, source, err))
        return false;
    bool unlisted = !by_name && source->schema->named && target_takes_all_columns(plan) &&
                    plan->pool.host->peer_outline->listed_columns == 0;
    if (unlisted && !check_order(plan->pool.host, source, &route->target, err))
        return false;
    if (unlisted && !plan->prepared)
        warn_of_disagreeing_names(source, &route->target);
    if (!driver->adapt_field)
        return true;
    const struct field *shared = schema->fields;
    schema->fields = ARENA_NEW(&plan->pool.arena, struct field, schema->count);
    if (!schema->fields)
        return err_no_memory(err);
    for (size_t i = 0; i < schema->count; i++) {
        schema->fields[i] = shared[i];
        driver->adapt_field(&schema->fields[i], &source->schema->fields[i]);
    }
    return true;
}
