#include "change/router.h"

#include "base/buf.h"
#include "base/clock.h"
#include "base/log.h"
#include "change/drops.h"
#include "change/merges.h"
#include "change/renames.h"
#include "codec/hash.h"

enum { LOOK_AGAIN_MS = 1000, MAX_COLUMNS = 4096 };

static struct table_request start_request(const struct rule *rule, const char *name)
{
    return (struct table_request){.name = name,
                                  .named_by_job = !is_blank(rule->config->target),
                                  .key = rule->key,
                                  .assignments = rule->assignments,
                                  .assignment_count = rule->assignment_count};
}

static bool check_rule(const struct router *router, const struct rule *rule, struct err *err)
{
    const char *source = rule->config->source, *name = rule->config->target;
    if (rule->config->ignore || (is_blank(name) && rule->is_pattern))
        return true;
    if (is_blank(name))
        name = strrchr(source, '.') ? strrchr(source, '.') + 1 : source;
    struct table_request request = start_request(rule, name);
    const struct change_table *table;
    if (!host_find_table(router->host, &request, &table, err))
        return err_wrap(err, "%s", rule->path);
    if (!table)
        return err_set(err, ERR_CONFIG, "%s.target: the target has no table %s", rule->path, name);
    for (size_t i = 0; i < rule->column_count && !table->takes_any_column && router->unknown_columns == UNKNOWN_STOP;
         i++) {
        const char *column = rule->columns[i].target;
        if (column && *column && schema_find_field(&table->schema, column) == NO_FIELD)
            return err_set(err, ERR_CONFIG, "%s.columns: %s has no column %s", rule->path, table->name, column);
    }
    return true;
}

bool router_check(const struct router *router, struct err *err)
{
    for (size_t i = 0; i < router->rules->count; i++)
        if (!check_rule(router, &router->rules->items[i], err))
            return false;
    return true;
}

static struct destination *destination_for(struct router *router, const struct rule *rule, const char *name)
{
    struct destination *destination = router->destinations;
    while (destination && (destination->rule != rule || strcmp(destination->name, name) != 0))
        destination = destination->next;
    if (!destination && (destination = ARENA_NEW(&router->arena, struct destination, 1))) {
        *destination = (struct destination){.rule = rule, .name = name, .next = router->destinations};
        router->destinations = destination;
    }
    return destination;
}

static struct source_table *add_source(struct router *router, const struct change *change)
{
    struct source_table *source = ARENA_NEW(&router->arena, struct source_table, 1);
    AUTO_BUF dotted = {0};
    struct err ignored;
    for (size_t i = 0; source && i < 3; i++) {
        struct bytes part = change->names[i];
        source->names[i] = (struct bytes){arena_copy(&router->arena, part.data, part.size), part.size};
        dotted.failed |= !source->names[i].data;
        buf_add_bytes(&dotted, part);
        buf_add(&dotted, ".", part.size > 0 && i < 2);
    }
    if (!source || !(source->name = buf_keep(&dotted, &router->arena, &ignored)))
        return NULL;
    const struct rule *rule = rules_find(router->rules, source->name);
    source->unmatched = !rule;
    if (!rule || rule->config->ignore) {
        log_info("%s is not among the job's tables, so its changes are filtered", source->name);
        return source;
    }
    source->destination =
        destination_for(router, rule, is_blank(rule->config->target) ? source->names[2].data : rule->config->target);
    return source->destination ? source : NULL;
}

static inline bool is_source_of(const struct source_table *source, const struct change *change)
{
    return bytes_equal(source->names[2], change->names[2]) && bytes_equal(source->names[1], change->names[1]) &&
           bytes_equal(source->names[0], change->names[0]);
}

struct source_table *router_source(struct router *router, const struct change *change)
{
    if (router->last && is_source_of(router->last, change))
        return router->last;
    struct source_table **bucket = &router->buckets[(hash_bytes(change->names[2]) + 31 * hash_bytes(change->names[0]) +
                                                     hash_bytes(change->names[1])) %
                                                    ROUTER_BUCKETS];
    struct source_table *source = *bucket;
    while (source && !is_source_of(source, change))
        source = source->next;
    if (!source && (source = add_source(router, change))) {
        source->next = *bucket;
        *bucket = source;
    }
    return router->last = source;
}

const struct source_column *source_column_named(struct source_table *source, struct bytes name)
{
    size_t index = source->guess;
    for (size_t tried = 0; tried < source->column_count; tried++, index++) {
        index = index < source->column_count ? index : 0;
        if (bytes_equal(source->columns[index].name, name)) {
            source->guess = index + 1;
            return &source->columns[index];
        }
    }
    return NULL;
}

struct wishes {
    struct arena arena;
    struct schema schema;
    bool failed;
};

static void wish_for(struct wishes *wishes, const char *name, enum type type)
{
    struct schema *schema = &wishes->schema;
    if (!name || wishes->failed || schema_find_field(schema, name) != NO_FIELD)
        return;
    schema->fields = arena_grow(&wishes->arena, schema->fields, schema->count, sizeof *schema->fields);
    wishes->failed = !schema->fields;
    if (schema->fields)
        schema->fields[schema->count++] = (struct field){.name = name, .type = type};
}

static void wish_for_image(struct wishes *wishes, const struct rule *rule, const struct image *image)
{
    for (size_t i = 0; image->values && i < image->values->count; i++) {
        const struct json *member = &image->values->items[i];
        const struct column_rule *column = rule_find_column(rule, member->key.data);
        struct encoding encoding =
            column && column->encoding.kind ? column->encoding : encoding_declared(image, member->key, i);
        wish_for(wishes, rule_target_column(rule, member->key.data),
                 column && column->expr ? TYPE_TEXT : encoding_type(encoding, member));
    }
}

static void wish_for_listed(struct wishes *wishes, const struct rule *rule)
{
    for (const struct column_rule *column = rule->columns; column < rule->columns + rule->column_count; column++)
        if (!is_blank(column->target))
            wish_for(wishes, column->target,
                     column->expr || column->encoding.type == TYPE_NULL ? TYPE_TEXT : column->encoding.type);
}

static const char *name_column_target(const struct rule *rule, size_t part)
{
    return rule_find_column(rule, name_columns[part]) ? rule_target_column(rule, name_columns[part]) : NULL;
}

/* With the columns that tell shards apart. It is empty if the rule drops a part of it. */
static struct strings message_key(const struct rule *rule, const struct json *given, struct wishes *wishes)
{
    size_t count = given ? given->count : 0;
    const char **names = ARENA_NEW(&wishes->arena, const char *, count + 3);
    wishes->failed |= !names;
    for (size_t i = 0; names && i < count; i++) {
        names[i] =
            rule_target_column(rule, given->kind == JSON_OBJECT ? given->items[i].key.data : given->items[i].text.data);
        if (!names[i])
            return (struct strings){0};
    }
    for (size_t part = 0; names && count > 0 && part < 3; part++)
        if (name_column_target(rule, part))
            names[count++] = name_column_target(rule, part);
    return (struct strings){names, names ? count : 0};
}

static bool share_slot(struct router *router, struct destination *destination, struct err *err)
{
    for (const struct destination *other = router->destinations; other && !destination->slot; other = other->next)
        if (other->slot && other->table && strcmp(other->table->name, destination->table->name) == 0)
            destination->slot = other->slot;
    return destination->slot || (destination->slot = ARENA_NEW(&router->arena, struct window_slot, 1)) ||
           err_no_memory(err);
}

/* A column that a message leaves out because it is NULL tells rows apart too. */
static bool matches_when_absent(const struct router *router, const struct rule *rule, const struct change *change,
                                const struct field *field)
{
    return router_fills_nulls(router, change) && rule_may_give_null(rule, field);
}

static bool ask_target(struct router *router, struct destination *destination, const struct change *change, bool add,
                       struct err *err)
{
    const struct rule *rule = destination->rule;
    const struct change_table *before = destination->table;
    struct wishes wishes = {0};
    for (size_t i = 0; before && before->takes_any_column && i < before->schema.count; i++)
        wish_for(&wishes, before->schema.fields[i].name, TYPE_NULL);
    for (size_t k = 0; before && before->keyless && k < before->schema.key_count; k++)
        wish_for(&wishes, before->schema.fields[before->schema.key[k]].name, TYPE_NULL);
    for (size_t i = 0; before && before->keyless && i < before->schema.count; i++)
        if (matches_when_absent(router, rule, change, &before->schema.fields[i]))
            wish_for(&wishes, before->schema.fields[i].name, TYPE_NULL);
    wish_for_image(&wishes, rule, &change->row);
    wish_for_image(&wishes, rule, &change->old);
    if (router_fills_nulls(router, change))
        wish_for_listed(&wishes, rule);
    for (size_t part = 0; part < 3; part++)
        wish_for(&wishes, name_column_target(rule, part), TYPE_TEXT);
    struct table_request request = start_request(rule, destination->name);
    request.message_key = message_key(rule, change->key_names, &wishes);
    request.fields = wishes.schema.fields;
    request.field_count = wishes.schema.count;
    request.add = add;
    bool ok = wishes.failed ? err_no_memory(err) : host_find_table(router->host, &request, &destination->table, err);
    arena_free(&wishes.arena);
    if (ok && !destination->table && (before || request.named_by_job))
        return err_set(err, ERR_CONFIG, "the target has no table %s", destination->name);
    destination->provisional = change->operation == ROW_TRUNCATE;
    destination->look_again = clock_nanos() + LOOK_AGAIN_MS * NANOS_PER_MILLI;
    return ok && (!destination->table || share_slot(router, destination, err));
}

/* False if the table lacks it. */
static bool find_field(const struct source_table *source, struct source_column *column, const char *target)
{
    const struct rule *rule = source->destination->rule;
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

/* Two columns may share a field if no row has both, as after a rename. */
static bool remember(struct router *router, struct source_table *source, struct source_column column,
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
static bool bind_image(struct router *router, struct source_table *source, const struct json *image,
                       const char **lacking, struct err *err)
{
    for (size_t i = 0; image && i < image->count && !*lacking; i++) {
        struct source_column column = {.name = image->items[i].key};
        if (source_column_named(source, column.name))
            continue;
        const char *target = rule_target_column(source->destination->rule, column.name.data);
        bool ignoring = router->unknown_columns == UNKNOWN_IGNORE && !source->table->takes_any_column;
        if (!find_field(source, &column, target)) {
            if (!ignoring) {
                *lacking = target;
                break;
            }
            log_warn("%s has no column %s, so that column of %s is ignored", source->table->name, target, source->name);
        }
        if (!remember(router, source, column, image, err))
            return false;
    }
    return true;
}

static bool bind_columns(struct router *router, struct source_table *source, const struct change *change,
                         const char **lacking, struct err *err)
{
    struct destination *destination = source->destination;
    *lacking = NULL;
    if (source->table != destination->table) {
        source->table = destination->table;
        source->columns = NULL;
        source->column_count = 0;
        for (size_t part = 0; part < 3; part++) {
            const char *target = name_column_target(destination->rule, part);
            source->name_columns[part].name = bytes_of(name_columns[part]);
            if (!find_field(source, &source->name_columns[part], target))
                *lacking = target;
        }
        if (*lacking)
            source->table = NULL;
    }
    return bind_image(router, source, change->row.values, lacking, err) &&
           bind_image(router, source, change->old.values, lacking, err);
}

/* A table without a key finds rows by the columns that messages have brought so far. */
static bool outgrows_match(const struct router *router, const struct source_table *source, const struct change *change)
{
    const struct schema *schema = &source->table->schema;
    for (size_t i = 0; source->table->keyless && i < schema->count; i++)
        if (!schema_is_key(schema, i) &&
            matches_when_absent(router, source->destination->rule, change, &schema->fields[i]))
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

/* `orders.*` is every table of the database `orders`, but its author may mean `orders_1` and so on. It is taken as it
 * is once such a database has been seen. */
static bool check_unmatched(const struct router *router, const struct source_table *source, struct err *err)
{
    for (const struct rule *rule = router->rules->items; rule < router->rules->items + router->rules->count; rule++)
        if (!rule->config->ignore && rule_would_match_as_regex(rule, source->name) &&
            !notes_any(&router->notes, SOURCES_NOTE, is_matched_by, rule))
            return rule_refuse_two_readings(rule, source->name, err);
    return true;
}

/* Where the job does not name a table, the target's tables say which ones are wanted. */
static bool check_missing(struct router *router, const struct source_table *source, struct err *err)
{
    const struct destination *destination = source->destination;
    bool named = !is_blank(destination->rule->config->source);
    if (!named && !merges_was_applied(router, source)) {
        log_warn("the target has no table %s, so the changes of %s are filtered", destination->name, source->name);
        return true;
    }
    return err_set(err, ERR_FATAL,
                   "the target has no table %s for the changes of %s, which %s%s. The job stops before them; create "
                   "the table, or put {\"source\": \"%s\", \"ignore\": true} first in `tables`%s, and run again",
                   destination->name, source->name, named ? destination->rule->path : "",
                   named ? " names" : "earlier runs applied", source->name, named ? "" : ", with {} after it");
}

/* Once for each source table, and again when the target gets its table. */
static bool admit(struct router *router, struct source_table *source, const struct change *change, struct err *err)
{
    const struct destination *destination = source->destination;
    if (destination && destination->table)
        return source->admitted || merges_admit(router, source, change, err);
    if (!source->passed_over)
        source->passed_over = destination ? check_missing(router, source, err)
                                          : !source->unmatched || check_unmatched(router, source, err);
    return source->passed_over;
}

/* For a check that failed: the job stops just before the change, so all earlier ones are committed first. */
static bool stop_when_settled(bool settled, bool *must_settle)
{
    *must_settle = !settled;
    return *must_settle;
}

/* For a change with a column that the table lacks, or that a table without a key must now find rows by. */
static bool describe_again(struct router *router, struct source_table *source, const struct change *change,
                           struct err *err)
{
    struct destination *destination = source->destination;
    const char *lacking;
    /* Someone may have added or renamed it since the table was described. */
    if (!ask_target(router, destination, change, false, err) || !bind_columns(router, source, change, &lacking, err))
        return false;
    source->checked_width = 0;
    if (source->table && !renames_check(router, source, change, err))
        return false;
    if (lacking && router->unknown_columns == UNKNOWN_ADD &&
        (!ask_target(router, destination, change, true, err) || !bind_columns(router, source, change, &lacking, err)))
        return false;
    return !lacking ||
           err_set(err, ERR_FATAL,
                   "%s has no column %s for this change of %s. The job stops before it; add the column, or set "
                   "\"unknownColumns\" to \"add\" or \"ignore\", and run again",
                   destination->table->name, lacking, source->name);
}

bool router_bind(struct router *router, struct source_table *source, const struct change *change, bool settled,
                 bool *must_settle, struct err *err)
{
    struct destination *destination = source->destination;
    bool ask = destination && (destination->table ? destination->provisional && change->operation != ROW_TRUNCATE
                                                  : clock_nanos() >= destination->look_again);
    if (ask && !ask_target(router, destination, change, false, err))
        return false;
    /* No row is lost with a table that never had a change here, and dumps begin by dropping theirs. */
    if (change->drops_table && !(destination && destination->table && merges_was_applied(router, source)))
        return true;
    if (!admit(router, source, change, err))
        return stop_when_settled(settled, must_settle);
    if (!destination || !destination->table)
        return true;
    if (!drops_check(router, source, change, err))
        return stop_when_settled(settled, must_settle);
    const char *lacking = NULL;
    size_t known = source->table == destination->table ? source->column_count : 0;
    if (!bind_columns(router, source, change, &lacking, err))
        return false;
    if (!lacking && !renames_check(router, source, change, err))
        return stop_when_settled(settled, must_settle);
    *must_settle = lacking && !settled && !destination->table->takes_any_column;
    if (lacking ? *must_settle : source->column_count == known || !outgrows_match(router, source, change))
        return true;
    return describe_again(router, source, change, err);
}
