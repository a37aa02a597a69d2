#include "change/router.h"

#include "base/buf.h"
#include "base/clock.h"
#include "base/log.h"
#include "change/drops.h"
#include "change/lookup.h"
#include "change/merges.h"
#include "change/renames.h"
#include "codec/hash.h"

enum { LOOKUP_INTERVAL_MS = 1000, MAX_COLUMNS = 4096 };

static struct change_target *target_for(struct router *router, const struct rule *rule, const char *name)
{
    struct change_target *target = router->targets;
    while (target && (target->rule != rule || strcmp(target->name, name) != 0))
        target = target->next;
    if (target)
        return target;
    target = ARENA_NEW(&router->arena, struct change_target, 1);
    if (!target)
        return NULL;
    *target = (struct change_target){.rule = rule, .name = name, .next = router->targets};
    router->targets = target;
    return target;
}

static struct change_source *add_source(struct router *router, const struct change *change)
{
    struct change_source *source = ARENA_NEW(&router->arena, struct change_source, 1);
    AUTO_BUF dotted = {0};
    struct err ignored;
    if (!source)
        return NULL;
    for (size_t i = 0; i < 3; i++) {
        struct bytes part = change->names[i];
        source->names[i] = (struct bytes){arena_copy(&router->arena, part.data, part.size), part.size};
        dotted.failed |= !source->names[i].data;
        buf_add_bytes(&dotted, part);
        buf_add(&dotted, ".", part.size > 0 && i < 2);
    }
    source->name = buf_keep(&dotted, &router->arena, &ignored);
    if (!source->name)
        return NULL;
    const struct rule *rule = rules_find(&router->routing.rules, source->name);
    source->unmatched = !rule;
    if (!rule || rule->config->ignore) {
        log_info("%s is not among the job's tables, so its changes are filtered", source->name);
        return source;
    }
    source->target =
        target_for(router, rule, is_blank(rule->config->target) ? source->names[2].data : rule->config->target);
    return source->target ? source : NULL;
}

static inline bool is_source_of(const struct change_source *source, const struct change *change)
{
    return bytes_equal(source->names[2], change->names[2]) && bytes_equal(source->names[1], change->names[1]) &&
           bytes_equal(source->names[0], change->names[0]);
}

struct change_source *router_source(struct router *router, const struct change *change)
{
    if (router->last && is_source_of(router->last, change))
        return router->last;
    struct change_source **bucket = &router->buckets[(hash_bytes(change->names[2]) + 31 * hash_bytes(change->names[0]) +
                                                      hash_bytes(change->names[1])) %
                                                     ROUTER_BUCKETS];
    struct change_source *source = *bucket;
    while (source && !is_source_of(source, change))
        source = source->next;
    if (!source) {
        source = add_source(router, change);
        if (!source)
            return NULL;
        source->next = *bucket;
        *bucket = source;
    }
    router->last = source;
    return source;
}

/* All changes of one table share a slot in the window, whichever rule brought them, so that they keep their order. */
static bool share_slot(struct router *router, struct change_target *target, struct err *err)
{
    for (const struct change_target *other = router->targets; other && !target->slot; other = other->next)
        if (other->slot && other->table && strcmp(other->table->name, target->table->name) == 0)
            target->slot = other->slot;
    if (!target->slot)
        target->slot = ARENA_NEW(&router->arena, struct window_slot, 1);
    return target->slot || err_no_memory(err);
}

static bool ask_target(struct router *router, struct change_target *target, const struct change *change, bool add,
                       struct err *err)
{
    if (!lookup_table(router->host, &router->routing, target, change, add, err))
        return false;
    target->provisional = change->operation == ROW_TRUNCATE;
    target->next_lookup = clock_nanos() + LOOKUP_INTERVAL_MS * NANOS_PER_MILLI;
    return !target->table || share_slot(router, target, err);
}

/* Binds the column to the field named `target`, or to none if it is dropped, assigned or computed. False if the table
 * lacks that field. */
static bool find_field(const struct change_source *source, struct source_column *column, const char *target)
{
    const struct rule *rule = source->target->rule;
    const struct schema *schema = &source->table->schema;
    column->rule = rule_find_column(rule, column->name.data);
    column->field = NO_FIELD;
    for (size_t i = 0; target && i < rule->assignment_count; i++)
        if (strcasecmp(rule->assignments[i].column, target) == 0)
            return true;
    size_t field = target ? schema_find_field(schema, target) : NO_FIELD;
    if (field != NO_FIELD && !(schema->fields[field].flags & FIELD_COMPUTED))
        column->field = field;
    return !target || field != NO_FIELD;
}

/* Adds a bound column to the source. Two columns may share a field if no row has both, as after a rename. */
static bool add_column(struct router *router, struct change_source *source, struct source_column column,
                       const struct json *image, struct err *err)
{
    if (source->column_count == MAX_COLUMNS)
        return err_set(err, ERR_FATAL, "%s has more than %d columns", source->name, MAX_COLUMNS);
    for (size_t i = 0; column.field != NO_FIELD && i < source->column_count; i++)
        if (source->columns[i].field == column.field && image_member(image, source->columns[i].name, i))
            return err_set(err, ERR_FATAL,
                           "the columns %s and %s of %s would both go to %s; in the table's `columns`, send one "
                           "elsewhere or map it to \"\"",
                           source->columns[i].name.data, column.name.data, source->name,
                           source->table->schema.fields[column.field].name);
    column.name.data = arena_copy(&router->arena, column.name.data, column.name.size);
    source->columns = arena_grow(&router->arena, source->columns, source->column_count, sizeof column);
    if (!source->columns || !column.name.data)
        return err_no_memory(err);
    source->columns[source->column_count++] = column;
    source->checked_width = 0;
    return true;
}

/* `*lacking` is set to the target's name for the first column that the table lacks. */
static bool bind_image(struct router *router, struct change_source *source, const struct json *image,
                       const char **lacking, struct err *err)
{
    for (size_t i = 0; image && i < image->count && !*lacking; i++) {
        struct source_column column = {.name = image->items[i].key};
        if (source_column_named(source, column.name))
            continue;
        const char *target = rule_target_column(source->target->rule, column.name.data);
        bool ignoring = router->routing.unknown_columns == UNKNOWN_IGNORE && !source->table->takes_any_column;
        if (!find_field(source, &column, target)) {
            if (!ignoring) {
                *lacking = target;
                break;
            }
            log_warn("%s has no column %s, so that column of %s is ignored", source->table->name, target, source->name);
        }
        if (!add_column(router, source, column, image, err))
            return false;
    }
    return true;
}

static bool bind_columns(struct router *router, struct change_source *source, const struct change *change,
                         const char **lacking, struct err *err)
{
    struct change_target *target = source->target;
    *lacking = NULL;
    if (source->table != target->table) {
        source->table = target->table;
        source->columns = NULL;
        source->column_count = 0;
        for (size_t part = 0; part < 3; part++) {
            const char *name = rule_name_column_target(target->rule, part);
            source->name_columns[part].name = bytes_of(name_columns[part]);
            if (!find_field(source, &source->name_columns[part], name))
                *lacking = name;
        }
        if (*lacking)
            source->table = NULL;
    }
    if (!bind_image(router, source, change->row.values, lacking, err))
        return false;
    return bind_image(router, source, change->old.values, lacking, err);
}

/* A table without a key finds rows by all columns that messages have brought. Whether this change brings another. */
static bool needs_wider_match(const struct router *router, const struct change_source *source,
                              const struct change *change)
{
    const struct schema *schema = &source->table->schema;
    for (size_t i = 0; source->table->keyless && i < schema->count; i++)
        if (!schema_is_key(schema, i) &&
            routing_matches_absent(&router->routing, source->target->rule, change, &schema->fields[i]))
            return true;
    for (size_t i = 0; source->table->keyless && i < source->column_count; i++)
        if (source->columns[i].field != NO_FIELD && !schema_is_key(schema, source->columns[i].field))
            return true;
    return false;
}

static bool is_matched_by(const void *rule, const char *name)
{
    return rule_matches(rule, name);
}

/* `orders.*` is every table of the database `orders`, but its author may mean `orders_1` and so on. So a table that
 * only the second meaning matches stops the job, unless the rule has matched a table before. */
static bool check_unmatched(const struct router *router, const struct change_source *source, struct err *err)
{
    for (const struct rule *rule = router->routing.rules.items;
         rule < router->routing.rules.items + router->routing.rules.count; rule++)
        if (!rule->config->ignore && rule_would_match_as_regex(rule, source->name) &&
            !notes_any(&router->notes, SOURCES_NOTE, is_matched_by, rule))
            return rule_refuse_ambiguous_source(rule, source->name, err);
    return true;
}

/* For a source whose table the target lacks. Its changes are filtered, unless the job names it or earlier runs applied
 * it. */
static bool check_missing(struct router *router, const struct change_source *source, struct err *err)
{
    const struct change_target *target = source->target;
    bool named = !is_blank(target->rule->config->source);
    if (!named && !merges_was_applied(&router->notes, source)) {
        log_warn("the target has no table %s, so the changes of %s are filtered", target->name, source->name);
        return true;
    }
    return err_set(err, ERR_FATAL,
                   "the target has no table %s for the changes of %s, which %s%s. The job stops before them; create "
                   "the table, or put {\"source\": \"%s\", \"ignore\": true} first in `tables`%s, and run again",
                   target->name, source->name, named ? target->rule->path : "",
                   named ? " names" : "earlier runs applied", source->name, named ? "" : ", with {} after it");
}

/* Checks that the source's changes may be applied, or else filtered. Each result is remembered. */
static bool admit(struct router *router, struct change_source *source, const struct change *change, struct err *err)
{
    const struct change_target *target = source->target;
    if (target && target->table)
        return source->admitted || merges_admit(&router->routing, &router->notes, source, change, err);
    if (!source->may_filter)
        source->may_filter =
            target ? check_missing(router, source, err) : !source->unmatched || check_unmatched(router, source, err);
    return source->may_filter;
}

/* For a check that failed: the job stops just before the change, so all earlier ones are committed first. */
static bool stop_after_commit(bool all_committed, bool *must_commit)
{
    *must_commit = !all_committed;
    return *must_commit;
}

/* For a change with a column that the table lacks, or that a table without a key must now find rows by. */
static bool describe_again(struct router *router, struct change_source *source, const struct change *change,
                           struct err *err)
{
    struct change_target *target = source->target;
    const char *lacking;
    /* Someone may have added or renamed the column since the table was described. */
    if (!ask_target(router, target, change, false, err) || !bind_columns(router, source, change, &lacking, err))
        return false;
    source->checked_width = 0;
    if (source->table && !renames_check(&router->routing, &router->notes, source, change, err))
        return false;
    if (lacking && router->routing.unknown_columns == UNKNOWN_ADD) {
        if (!ask_target(router, target, change, true, err) || !bind_columns(router, source, change, &lacking, err))
            return false;
    }
    return !lacking ||
           err_set(err, ERR_FATAL,
                   "%s has no column %s for this change of %s. The job stops before it; add the column, or set "
                   "\"unknownColumns\" to \"add\" or \"ignore\", and run again",
                   target->table->name, lacking, source->name);
}

bool router_bind(struct router *router, struct change_source *source, const struct change *change, bool all_committed,
                 bool *must_commit, struct err *err)
{
    struct change_target *target = source->target;
    bool ask = target && (target->table ? target->provisional && change->operation != ROW_TRUNCATE
                                        : clock_nanos() >= target->next_lookup);
    if (ask && !ask_target(router, target, change, false, err))
        return false;
    /* Ignore the drop of a table that was never applied here: no row is lost by it, and dumps begin with such drops. */
    if (change->drops_table && !(target && target->table && merges_was_applied(&router->notes, source)))
        return true;
    if (!admit(router, source, change, err))
        return stop_after_commit(all_committed, must_commit);
    if (!target || !target->table)
        return true;
    if (!drops_check(&router->notes, source, change, err))
        return stop_after_commit(all_committed, must_commit);
    const char *lacking = NULL;
    size_t known = source->table == target->table ? source->column_count : 0;
    if (!bind_columns(router, source, change, &lacking, err))
        return false;
    if (!lacking && !renames_check(&router->routing, &router->notes, source, change, err))
        return stop_after_commit(all_committed, must_commit);
    *must_commit = lacking && !all_committed && !target->table->takes_any_column;
    if (lacking ? *must_commit : source->column_count == known || !needs_wider_match(router, source, change))
        return true;
    return describe_again(router, source, change, err);
}

void router_free(struct router *router)
{
    rules_free(&router->routing.rules);
    notes_free(&router->notes);
    arena_free(&router->arena);
}
