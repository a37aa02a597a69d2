/* Which source tables are compared with which target, on which columns, and by which key. */
#include "base/log.h"
#include "tools/verify/parts.h"

#define NO_FIELD SIZE_MAX

/* The very spelling wins over another case. */
static size_t find_field(const struct schema *schema, struct bytes name)
{
    size_t found = NO_FIELD;
    for (size_t i = schema->count; i-- > 0;) {
        if (bytes_is(name, schema->fields[i].name))
            return i;
        found = bytes_is_any_case(name, schema->fields[i].name) ? i : found;
    }
    return found;
}

/* A user may know a column by either side's name. */
static size_t find_named(const struct feed *feed, struct bytes name)
{
    size_t found = find_field(&feed->back.schema, bytes_trim(name));
    return found != NO_FIELD ? found : find_field(feed->from, bytes_trim(name));
}

static struct bytes list_of(const char *text)
{
    return text ? bytes_of(text) : (struct bytes){0};
}

struct choosing {
    const struct feed *feed;
    struct comparison *comparison;
    bool *passed; /* By field: left out, or taken already. */
};

static void take(struct choosing *choosing, size_t field)
{
    if (!choosing->passed[field])
        choosing->comparison->positions[choosing->comparison->result.column_count++] = field;
    choosing->passed[field] = true;
}

static bool take_key_of(struct choosing *choosing, const struct schema *schema)
{
    for (size_t i = 0; i < schema->key_count; i++)
        if (choosing->passed[schema->key[i]])
            return false;
    for (size_t i = 0; i < schema->key_count; i++)
        take(choosing, schema->key[i]);
    return schema->key_count > 0;
}

static bool take_key(struct choosing *choosing, const char *named, struct err *err)
{
    const struct feed *feed = choosing->feed;
    if (!named && !take_key_of(choosing, &feed->back.schema))
        (void)take_key_of(choosing, feed->from);
    for (struct bytes rest = list_of(named), name; feed->back.schema.count > 0 && bytes_next_part(&rest, ',', &name);) {
        size_t field = find_named(feed, name);
        if (field == NO_FIELD || choosing->passed[field])
            return err_set(err, ERR_CONFIG, "--key: %s has no column %.*s that is compared", feed->back.name,
                           BYTES_ARGS(name));
        take(choosing, field);
    }
    choosing->comparison->result.key_count = choosing->comparison->result.column_count;
    return true;
}

static bool choose_columns(struct verifier *verifier, const struct feed *feed, struct comparison *comparison,
                           struct err *err)
{
    struct arena *arena = &verifier->arena;
    const struct schema *schema = &feed->back.schema;
    struct verified_table *result = &comparison->result;
    struct choosing choosing = {feed, comparison, ARENA_NEW(arena, bool, schema->count)};
    comparison->positions = ARENA_NEW(arena, size_t, schema->count);
    result->columns = ARENA_NEW(arena, const char *, schema->count);
    result->column_differences = ARENA_NEW(arena, uint64_t, schema->count);
    if (!choosing.passed || !comparison->positions || !result->columns || !result->column_differences)
        return err_no_memory(err);
    for (size_t i = 0; i < schema->count; i++)
        choosing.passed[i] = schema->fields[i].flags & FIELD_COMPUTED;
    size_t number = 0;
    for (struct bytes rest = list_of(verifier->options.ignored), name; bytes_next_part(&rest, ',', &name); number++) {
        if (find_named(feed, name) != NO_FIELD) {
            choosing.passed[find_named(feed, name)] = true;
            verifier->ignored_found |= UINT64_C(1) << number % 64;
        }
    }
    if (!take_key(&choosing, verifier->options.key, err))
        return false;
    for (size_t i = 0; i < schema->count; i++)
        take(&choosing, i);
    for (size_t i = 0; i < result->column_count; i++)
        if (!(result->columns[i] = arena_string(arena, schema->fields[comparison->positions[i]].name)))
            return err_no_memory(err);
    return true;
}

static struct comparison *add_comparison(struct verifier *verifier, const struct feed *feed, const struct table *source,
                                         struct err *err)
{
    struct arena *arena = &verifier->arena;
    struct comparison *comparison = ARENA_NEW(arena, struct comparison, 1);
    struct comparison **list = (struct comparison **)arena_grow(
        arena, (void *)verifier->comparisons, verifier->comparison_count, sizeof(struct comparison *));
    if (!comparison || !list || !(comparison->place = arena_string(arena, feed->back.place)) ||
        !(comparison->result.names[SOURCE] = arena_string(arena, source->name)) ||
        !(comparison->result.names[TARGET] = arena_string(arena, feed->back.name)) ||
        (feed->back.lack && !(comparison->result.lack = arena_string(arena, feed->back.lack)))) {
        (void)err_no_memory(err);
        return NULL;
    }
    comparison->result.changes_accepted = verifier->options.rounded;
    comparison->width = feed->back.schema.count;
    verifier->comparisons = list;
    if (!choose_columns(verifier, feed, comparison, err))
        return NULL;
    return list[verifier->comparison_count++] = comparison;
}

/* Tables that share a target may list its columns in different orders. Where the names differ, places count. */
static bool lay_out(struct feed *feed, struct arena *arena, struct err *err)
{
    const struct comparison *comparison = feed->comparison;
    const struct verified_table *result = &comparison->result;
    const struct schema *schema = &feed->back.schema;
    size_t *fields = ARENA_NEW(arena, size_t, result->column_count);
    if (!fields)
        return err_no_memory(err);
    bool by_name = true;
    for (size_t i = 0; by_name && i < result->column_count; i++) {
        size_t usual = comparison->positions[i];
        fields[i] = strcmp(schema->fields[usual].name, result->columns[i]) == 0
                        ? usual
                        : find_field(schema, bytes_of(result->columns[i]));
        by_name = fields[i] != NO_FIELD;
    }
    feed->layout = (struct record_layout){schema, by_name ? fields : comparison->positions, result->column_count,
                                          result->key_count};
    return true;
}

/* A file's fields go by their places, but a table's columns only by their names. */
static bool has_columns_of(const struct feed *feed, const struct comparison *comparison)
{
    bool same = comparison->width == feed->back.schema.count;
    for (size_t i = 0; same && feed->back.takes_condition && i < comparison->result.column_count; i++)
        same = find_field(&feed->back.schema, bytes_of(comparison->result.columns[i])) != NO_FIELD;
    return same;
}

bool verify_pair(struct verifier *verifier, struct feed *feed, const struct table *source, struct arena *arena,
                 struct err *err)
{
    pthread_mutex_lock(&verifier->lock);
    bool shared = false;
    for (size_t i = verifier->comparison_count; !feed->comparison && i-- > 0;) {
        struct comparison *known = verifier->comparisons[i];
        bool same_place = strcmp(known->place, feed->back.place) == 0;
        shared |= same_place;
        if (same_place && has_columns_of(feed, known))
            feed->comparison = known;
    }
    if (!feed->comparison && shared && !verifier->options.ignore_extra)
        log_warn("%s fills other columns of %s than an earlier source, so each is compared on its own, and the other's "
                 "rows are extra; give --ignore-extra",
                 source->name, feed->back.name);
    if (!feed->comparison)
        feed->comparison = add_comparison(verifier, feed, source, err);
    pthread_mutex_unlock(&verifier->lock);
    return feed->comparison && lay_out(feed, arena, err);
}

bool verify_check_ignored(const struct verifier *verifier, struct err *err)
{
    size_t number = 0;
    for (struct bytes rest = list_of(verifier->options.ignored), name; bytes_next_part(&rest, ',', &name); number++)
        if (!(verifier->ignored_found >> number % 64 & 1))
            return err_set(err, ERR_CONFIG, "--ignore: no table has a column %.*s", BYTES_ARGS(name));
    return true;
}
