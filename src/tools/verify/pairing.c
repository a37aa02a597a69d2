#include "tools/verify/pairing.h"

#include <stdlib.h>

#include "base/assert.h"
#include "base/log.h"

#define NO_FIELD SIZE_MAX

struct pairing {
    const struct verify_options *options;
    struct comparisons *comparisons;
    pthread_t owner;
    struct arena arena;
    uint64_t ignored_found; /* By bit, the names in --ignore that some table has. */
};

struct pairing *pairing_new(const struct verify_options *options, struct comparisons *comparisons)
{
    struct pairing *pairing = malloc(sizeof *pairing);
    if (pairing)
        *pairing = (struct pairing){.options = options, .comparisons = comparisons, .owner = pthread_self()};
    return pairing;
}

void pairing_free(struct pairing *pairing)
{
    if (pairing)
        arena_free(&pairing->arena);
    free(pairing);
}

/* Finds a field by name in any letter case, preferring an exact match. */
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
static size_t find_named(const struct table_pair *pair, struct bytes name)
{
    size_t found = find_field(&pair->back.schema, bytes_trim(name));
    return found != NO_FIELD ? found : find_field(pair->from, bytes_trim(name));
}

static struct bytes list_of(const char *text)
{
    return text ? bytes_of(text) : (struct bytes){0};
}

struct choosing {
    const struct table_pair *pair;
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
    const struct table_pair *pair = choosing->pair;
    if (!named && !take_key_of(choosing, &pair->back.schema))
        (void)take_key_of(choosing, pair->from);
    for (struct bytes rest = list_of(named), name; pair->back.schema.count > 0 && bytes_next_part(&rest, ',', &name);) {
        size_t field = find_named(pair, name);
        if (field == NO_FIELD || choosing->passed[field])
            return err_set(err, ERR_CONFIG, "--key: %s has no column %.*s that is compared", pair->back.name,
                           BYTES_ARGS(name));
        take(choosing, field);
    }
    choosing->comparison->result.key_count = choosing->comparison->result.column_count;
    return true;
}

static bool choose_columns(struct pairing *pairing, const struct table_pair *pair, struct comparison *comparison,
                           struct err *err)
{
    struct arena *arena = &pairing->arena;
    const struct schema *schema = &pair->back.schema;
    struct verified_table *result = &comparison->result;
    struct choosing choosing = {pair, comparison, ARENA_NEW(arena, bool, schema->count)};
    comparison->positions = ARENA_NEW(arena, size_t, schema->count);
    result->columns = ARENA_NEW(arena, const char *, schema->count);
    result->column_differences = ARENA_NEW(arena, uint64_t, schema->count);
    if (!choosing.passed || !comparison->positions || !result->columns || !result->column_differences)
        return err_no_memory(err);
    for (size_t i = 0; i < schema->count; i++)
        choosing.passed[i] = schema->fields[i].flags & FIELD_COMPUTED;
    size_t number = 0;
    for (struct bytes rest = list_of(pairing->options->ignored), name; bytes_next_part(&rest, ',', &name); number++) {
        if (find_named(pair, name) != NO_FIELD) {
            choosing.passed[find_named(pair, name)] = true;
            pairing->ignored_found |= UINT64_C(1) << number % 64;
        }
    }
    if (!take_key(&choosing, pairing->options->key, err))
        return false;
    for (size_t i = 0; i < schema->count; i++)
        take(&choosing, i);
    for (size_t i = 0; i < result->column_count; i++)
        if (!(result->columns[i] = arena_string(arena, schema->fields[comparison->positions[i]].name)))
            return err_no_memory(err);
    return true;
}

static bool copy_names(struct comparison *comparison, const struct table_pair *pair, const struct table *source,
                       struct arena *arena)
{
    struct verified_table *result = &comparison->result;
    comparison->location = arena_string(arena, pair->back.place);
    result->names[SOURCE] = arena_string(arena, source->name);
    result->names[TARGET] = arena_string(arena, pair->back.name);
    result->lack = pair->back.lack ? arena_string(arena, pair->back.lack) : NULL;
    return comparison->location && result->names[SOURCE] && result->names[TARGET] && (result->lack || !pair->back.lack);
}

static struct comparison *add_comparison(struct pairing *pairing, const struct table_pair *pair,
                                         const struct table *source, struct err *err)
{
    struct arena *arena = &pairing->arena;
    struct comparison *comparison = ARENA_NEW(arena, struct comparison, 1);
    if (!comparison || !copy_names(comparison, pair, source, arena)) {
        (void)err_no_memory(err);
        return NULL;
    }
    comparison->result.adjustments_accepted = pairing->options->rounded;
    comparison->width = pair->back.schema.count;
    if (!choose_columns(pairing, pair, comparison, err))
        return NULL;
    if (comparisons_add(pairing->comparisons, comparison))
        return comparison;
    (void)err_no_memory(err);
    return NULL;
}

/* Tables that share a target may list its columns in different orders. Where the names differ, positions count. */
static bool lay_out(struct table_pair *pair, struct arena *arena, struct err *err)
{
    const struct comparison *comparison = pair->comparison;
    const struct verified_table *result = &comparison->result;
    const struct schema *schema = &pair->back.schema;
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
    pair->layout = (struct record_layout){schema, by_name ? fields : comparison->positions, result->column_count,
                                          result->key_count};
    return true;
}

/* A file's fields are matched by position, but a table's columns only by name. */
static bool has_columns_of(const struct table_pair *pair, const struct comparison *comparison)
{
    bool same = comparison->width == pair->back.schema.count;
    for (size_t i = 0; same && pair->back.takes_condition && i < comparison->result.column_count; i++)
        same = find_field(&pair->back.schema, bytes_of(comparison->result.columns[i])) != NO_FIELD;
    return same;
}

bool pairing_add(struct pairing *pairing, struct table_pair *pair, const struct table *source, struct arena *arena,
                 struct err *err)
{
    ASSERT_THREAD(pairing->owner);
    bool shared = false;
    for (size_t i = comparisons_count(pairing->comparisons); !pair->comparison && i-- > 0;) {
        struct comparison *known = comparisons_at(pairing->comparisons, i);
        bool same_target = strcmp(known->location, pair->back.place) == 0;
        shared |= same_target;
        if (same_target && has_columns_of(pair, known))
            pair->comparison = known;
    }
    if (!pair->comparison && shared && !pairing->options->ignore_extra)
        log_warn("%s fills other columns of %s than an earlier source, so each is compared on its own, and the other's "
                 "rows are extra; give --ignore-extra",
                 source->name, pair->back.name);
    if (!pair->comparison)
        pair->comparison = add_comparison(pairing, pair, source, err);
    return pair->comparison && lay_out(pair, arena, err);
}

bool pairing_check_ignored(const struct pairing *pairing, struct err *err)
{
    size_t number = 0;
    for (struct bytes rest = list_of(pairing->options->ignored), name; bytes_next_part(&rest, ',', &name); number++)
        if (!(pairing->ignored_found >> number % 64 & 1))
            return err_set(err, ERR_CONFIG, "--ignore: no table has a column %.*s", BYTES_ARGS(name));
    return true;
}
