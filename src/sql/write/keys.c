/* How the rows of a strict upsert are matched, and the rows of one run that have the same key. */
#include "data/change_key.h"
#include "sql/read/origin.h"
#include "sql/text.h"
#include "sql/write/job.h"

enum { ORDINAL_BITS = 40 };

void clashes_init(struct clashes *clashes)
{
    *clashes = (struct clashes){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void clashes_destroy(struct sql_writer *writer)
{
    for (size_t i = 0; i < writer->route_count; i++)
        clashes_forget(writer, &writer->routes[i].postponed);
    key_log_free(&writer->clashes.log);
    key_set_free(&writer->clashes.keys);
    pthread_mutex_destroy(&writer->clashes.lock);
}

/* Where the source cannot hold both "ab" and "AB", the one is a new spelling of the other. */
static enum sql_spelling choose_spelling(const struct target_table *table, const struct sql_definition *source)
{
    const struct sql_key *key = table->target.key;
    enum sql_spelling strictest = SQL_ANY_SPELLING;
    for (size_t i = 0; i < key->column_count; i++) {
        const struct sql_column *to = sql_writer_find_column(&table->table, key->columns[i]);
        const struct sql_defined_column *from = sql_definition_find(source, key->columns[i]);
        enum sql_spelling spelling = SQL_SAME_SPELLING;
        if (!to || !(to->field.type == TYPE_TEXT || to->field.type == TYPE_NAMED || (to->field.flags & FIELD_LOOSE)))
            continue;
        if (from && sql_ignores_case(&from->field, from->collation))
            spelling = SQL_SAME_BUT_FOR_CASE;
        if (from && from->collation && to->collation && strcmp(from->collation, to->collation) == 0)
            spelling = SQL_ANY_SPELLING;
        strictest = MAX_OF(strictest, spelling);
    }
    return strictest;
}

static bool is_unique_on(const struct sql_definition *source, const struct sql_key *key)
{
    for (size_t i = 0; i < source->index_count; i++) {
        const struct sql_index *index = &source->indexes[i];
        bool within = index->unique && !index->own_form;
        for (size_t k = 0; within && k < index->part_count; k++)
            within = sql_key_has(key, index->parts[k].column);
        if (within)
            return true;
    }
    return false;
}

static bool has_every_key(const struct sql_definition *source, const struct sql_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i].unique && (keys->items[i].folds || !is_unique_on(source, &keys->items[i])))
            return false;
    return true;
}

bool clashes_choose_match(struct sql_writer *writer, struct target_table *table, struct err *err)
{
    const struct host *host = writer->pool.host;
    struct sql_target *target = &table->target;
    bool strict = (host->exact || host->incremental) && target->mode >= SQL_REPLACE;
    if (!target->key || !table->source || !(strict || table->swap_filter))
        return true;
    struct sql_definition source = {0};
    bool replaces_on_any_key = target->mode == SQL_REPLACE && !table->table.unconstrained &&
                               (writer->pool.driver->upserts_on_any_key || writer->pool.driver->one_writer);
    bool one_source = writer->separate && table->source->origin && !sql_origin_selection(table->source).transformed;
    if (one_source && (target->key->folds || replaces_on_any_key) &&
        !sql_origin_define(table->source, 0, &source, &writer->pool.arena, err))
        return false;
    /* If the source has the same keys, a row that REPLACE pushes out is one that the source no longer has. */
    target->one_key = strict && !(replaces_on_any_key && has_every_key(&source, &table->table.keys));
    if (!is_unique_on(&source, target->key))
        source.column_count = 0;
    target->spelling = target->key->folds ? choose_spelling(table, &source) : SQL_ANY_SPELLING;
    return true;
}

/* Not so where '007' and '7' both become 7, two instants one wall-clock time, or a job rounds. */
static bool keeps_values_apart(const struct field *from, const struct field *to, bool exact)
{
    bool from_integer = from->type == TYPE_INT || from->type == TYPE_UINT;
    if (to->type == TYPE_NULL)
        return true;
    if (to->type == TYPE_TEXT)
        return from->type != TYPE_INSTANT && from->type != TYPE_NULL;
    if (from_integer)
        return to->type == TYPE_INT || to->type == TYPE_UINT || to->type == TYPE_DECIMAL;
    bool has_spellings = (from->flags & FIELD_LOOSE) && from->type != TYPE_BYTES;
    return from->type == to->type && !has_spellings && (exact || to->scale >= from->scale);
}

static bool key_identifies_rows(const struct sql_target *target, const struct schema *source, bool exact)
{
    for (size_t i = 0; i < source->key_count; i++) {
        size_t index = source->key[i];
        if (index >= target->schema.count || !sql_key_has(target->key, target->schema.fields[index].name) ||
            !keeps_values_apart(&source->fields[index], &target->schema.fields[index], exact))
            return false;
    }
    return source->key_count > 0 && !sql_origin_selection(source).transformed;
}

void clashes_plan_route(const struct sql_writer *writer, struct route *route, const struct schema *source, bool shared)
{
    if (!route->target.one_key)
        route->repeats = REPEATS_IMPOSSIBLE;
    else if (source->origin && key_identifies_rows(&route->target, source, writer->pool.host->exact))
        route->repeats = shared ? REPEATS_ONLY_ACROSS_TABLES : REPEATS_IMPOSSIBLE;
    else /* A file has an order, and a job may keep only the latest of a log's rows on purpose. */
        route->repeats = source->origin && writer->pool.host->exact ? REPEATS_REJECTED : REPEATS_COUNTED;
    route->from_database = source->origin != NULL;
}

/* False for a row with NULL in its key, which matches no other. */
static bool add_key(struct key_digest *key, const size_t *fields, size_t count, const struct batch *batch, size_t row,
                    struct buf *text)
{
    for (size_t i = 0; i < count; i++) {
        enum type type = (enum type)batch->columns[fields[i]].types[row];
        if (type == TYPE_NULL)
            return false;
        *key = key_digest_add(*key, type, batch_cell_in_turn(batch, fields[i], row), text);
    }
    return true;
}

static void count_replaced(const struct sql_writer *writer, const struct route *route, uint64_t count)
{
    host_count_change(writer->pool.host, route->target.key->columns[0],
                      "keys that an earlier row had too, whose place the later row took", count);
}

/* A transaction may be written again, so a row can meet itself, and the rows that followed it. */
static bool was_seen_before(const struct key_place *place, struct key_holder own)
{
    struct key_holder other = place->holder;
    return place->found && other.row >> ORDINAL_BITS == own.row >> ORDINAL_BITS &&
           (other.row > own.row || (other.row == own.row && other.table == own.table));
}

struct replay {
    struct sql_writer *writer;
    uint64_t *replaced; /* By route. */
};

static bool replay_key(void *context, struct key_digest key, struct key_holder own, struct err *err)
{
    const struct replay *replay = context;
    struct key_set *keys = &replay->writer->clashes.keys;
    struct key_place place;
    if (!key_set_find(keys, key, &place, err))
        return false;
    if (was_seen_before(&place, own))
        return true;
    replay->replaced[own.table] += place.found;
    key_set_put(keys, &place, own);
    return true;
}

/* Counts the repeats in the log, and empties it. Unless the keys are to be kept, the set holds only one part at a time,
 * which is small enough for the processor's cache. */
static bool replay_log(struct sql_writer *writer, bool keep, struct err *err)
{
    struct clashes *clashes = &writer->clashes;
    if (!clashes->log.parts)
        return true;
    AUTO_ARENA scratch = {0};
    struct replay replay = {writer, ARENA_NEW(&scratch, uint64_t, writer->route_count)};
    if (!replay.replaced)
        return err_no_memory(err);
    bool ok = true;
    for (size_t part = 0; ok && part < KEY_LOG_PARTS; part++) {
        ok = key_log_visit(&clashes->log, part, replay_key, &replay, err);
        if (!keep)
            key_set_clear(&clashes->keys);
    }
    key_log_free(&clashes->log);
    for (size_t i = 0; i < writer->route_count; i++)
        if (replay.replaced[i] > 0)
            count_replaced(writer, &writer->routes[i], replay.replaced[i]);
    /* Keys are lost, so writing the transaction again would not mend it. */
    if (!ok)
        err->kind = ERR_FATAL;
    return ok;
}

bool clashes_count_repeats(struct sql_writer *writer, struct err *err)
{
    return replay_log(writer, false, err);
}

struct screening {
    struct sql_writer *writer;
    const struct route *route;
    struct batch *batch;
    size_t split;
    bool may_wait; /* No row's fate depends on the keys before it. */
    uint64_t replaced;
};

typedef void key_visitor(struct screening *screening, size_t row, const struct key_place *place, struct key_holder own);

static bool visit_key(struct screening *screening, size_t row, struct key_digest key, key_visitor *visit,
                      struct err *err)
{
    struct clashes *clashes = &screening->writer->clashes;
    struct key_holder own = {(uint32_t)(screening->route - screening->writer->routes),
                             (uint64_t)screening->split << ORDINAL_BITS | screening->batch->ordinals[row]};
    if (!clashes->looks_up)
        return key_log_add(&clashes->log, key, own, err);
    struct key_place place;
    if (!key_set_find(&clashes->keys, key, &place, err))
        return false;
    visit(screening, row, &place, own);
    return true;
}

static bool visit_keys(struct screening *screening, key_visitor *visit, struct err *err)
{
    const struct route *route = screening->route;
    struct clashes *clashes = &screening->writer->clashes;
    AUTO_ARENA scratch = {0};
    AUTO_BUF text = {0};
    size_t *fields = ARENA_NEW(&scratch, size_t, route->target.key->column_count);
    if (!fields)
        return err_no_memory(err);
    for (size_t i = 0; i < route->target.key->column_count; i++)
        fields[i] = schema_find_field(&route->target.schema, route->target.key->columns[i]);
    uintptr_t login = (uintptr_t)route->table->login;
    struct key_digest database = key_digest_of((struct key_digest){0}, (struct bytes){(char *)&login, sizeof login});
    struct key_digest table = key_digest_of(database, bytes_of(route->table->name));
    pthread_mutex_lock(&clashes->lock);
    clashes->looks_up |= !screening->may_wait;
    bool ok = !clashes->looks_up || replay_log(screening->writer, true, err);
    for (size_t row = 0; ok && row < screening->batch->rows; row++) {
        struct key_digest key = table;
        if (add_key(&key, fields, route->target.key->column_count, screening->batch, row, &text))
            ok = buf_ok(&text, err) && visit_key(screening, row, key, visit, err);
    }
    pthread_mutex_unlock(&clashes->lock);
    return ok;
}

static void screen_row(struct screening *screening, size_t row, const struct key_place *place, struct key_holder own)
{
    const struct route *route = screening->route;
    struct key_holder other = place->holder;
    bool same_table = other.table == own.table;
    if (place->found && same_table && (other.row == own.row || route->repeats == REPEATS_ONLY_ACROSS_TABLES))
        return;
    if (place->found && (same_table ? route->repeats == REPEATS_REJECTED : route->from_database)) {
        batch_reject(screening->batch, row, NO_COLUMN,
                     "%s row of %s has the same key in the target; give the target a key that tells them apart",
                     same_table ? "another" : "a", screening->writer->routes[other.table].source_name);
        return;
    }
    if (was_seen_before(place, own))
        return;
    screening->replaced += place->found;
    key_set_put(&screening->writer->clashes.keys, place, own);
}

bool clashes_screen(struct sql_writer *writer, const struct route *route, size_t split, struct batch *batch,
                    struct err *err)
{
    struct screening screening = {writer, route, batch, .split = split,
                                  .may_wait = route->repeats == REPEATS_COUNTED && !route->from_database};
    if (route->repeats == REPEATS_IMPOSSIBLE)
        return true;
    bool ok = visit_keys(&screening, screen_row, err);
    count_replaced(writer, route, screening.replaced);
    return ok;
}

static void drop_if_overtaken(struct screening *screening, size_t row, const struct key_place *place,
                              struct key_holder own)
{
    if (place->found && (place->holder.table != own.table || place->holder.row != own.row))
        batch_filter(screening->batch, row);
}

bool clashes_drop_overtaken(struct sql_writer *writer, const struct route *route, size_t split, struct batch *batch,
                            struct err *err)
{
    struct screening screening = {writer, route, batch, .split = split};
    return route->repeats != REPEATS_COUNTED || visit_keys(&screening, drop_if_overtaken, err);
}
