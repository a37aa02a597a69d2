#include "plugins/hudi/plan/evolution.h"

#include "base/log.h"
#include "data/coerce/widening.h"
#include "format/columnar/stored.h"
#include "plugins/hudi/table/scan.h"

struct evolution {
    struct binding *binding;
    struct hudi_table *table;
    const struct source *source;
    bool verbose;
};

/* Whether a name from the job, which may be TABLE.COLUMN with either side's table, means this column. */
static bool names_column(const struct evolution *evolution, struct bytes given, const char *column)
{
    size_t size = strlen(column);
    if (given.size <= size + 1 || given.data[given.size - size - 1] != '.')
        return bytes_is_any_case(given, column);
    struct bytes owner = {given.data, given.size - size - 1};
    const char *source = evolution->source->tables->schema->table_name;
    return bytes_is_any_case((struct bytes){owner.data + owner.size + 1, size}, column) &&
           (bytes_is_any_case(owner, evolution->table->config.name) || (source && bytes_is_any_case(owner, source)));
}

static bool source_has(const struct source *source, const char *column)
{
    for (size_t i = 0; i < source->table_count; i++)
        if (table_find(source->tables[i].schema, column) != ABSENT_COLUMN)
            return true;
    return false;
}

/* A column of the source that the table lacks: that which `wanted` names, or without one the first. */
static const char *find_new_column(const struct evolution *evolution, const struct bytes *wanted)
{
    for (size_t t = 0; t < evolution->source->table_count; t++) {
        const struct schema *schema = evolution->source->tables[t].schema;
        for (const struct field *field = schema->fields; field < schema->fields + schema->count; field++)
            if ((!wanted || names_column(evolution, *wanted, field->name)) &&
                columns_find(&evolution->table->columns, field->name) == ABSENT_COLUMN)
                return field->name;
    }
    return NULL;
}

static bool is_among(struct strings names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (strcasecmp(names.items[i], name) == 0)
            return true;
    return false;
}

static bool identifies_rows(const struct table_config *config, const char *column)
{
    return is_among(config->key, column) || is_among(config->partitions, column);
}

static const char *find_new_name(const struct evolution *evolution, const char *column)
{
    const struct json *renames = evolution->binding->options->renamed;
    const char *name = NULL;
    for (size_t i = 0; renames && !name && i < renames->count; i++)
        if (names_column(evolution, renames->items[i].key, column))
            name = find_new_column(evolution, &renames->items[i].text);
    return name;
}

static bool follow_rename(struct evolution *evolution, size_t column, struct err *err)
{
    struct hudi_table *table = evolution->table;
    const char *old = table->columns.schema.fields[column].name;
    const char *name = source_has(evolution->source, old) ? NULL : find_new_name(evolution, old);
    if (!name)
        return true;
    if (identifies_rows(&table->config, old) ||
        (table->config.precombine && strcasecmp(table->config.precombine, old) == 0))
        return err_set(err, ERR_CONFIG,
                       "Hudi cannot rename %s, since it identifies, orders or partitions the rows; read %s under the "
                       "old name, or copy into a new table",
                       old, name);
    if (evolution->verbose)
        log_info("renaming the column %s of the Hudi table %s to %s", old, table->config.name, name);
    evolution->binding->rewrites = true;
    return columns_rename(&table->columns, column, name, &evolution->binding->arena, err);
}

static bool is_called_dropped(const struct evolution *evolution, const char *column)
{
    struct strings dropped = evolution->binding->options->dropped;
    for (size_t i = 0; i < dropped.count; i++)
        if (names_column(evolution, bytes_of(dropped.items[i]), column))
            return true;
    return false;
}

/* A column that the source lacks is ordinary in a table that others fill too. Saved progress tells whether it came from
 * this source. Without that, a new column beside it is reason to ask. */
static bool may_be_lost(const struct evolution *evolution, const char *column, bool beside_new_column)
{
    const struct source *source = evolution->source;
    bool known = false;
    for (size_t t = 0; source->earlier && t < source->table_count; t++) {
        const struct json *columns = source->earlier[t].columns;
        known |= columns != NULL;
        for (size_t i = 0; columns && i < columns->count; i++)
            if (bytes_is_any_case(columns->items[i].key, column))
                return true;
    }
    return !known && (evolution->table->config.copied || beside_new_column);
}

static bool check_lost_columns(const struct evolution *evolution, struct err *err)
{
    const struct source *source = evolution->source;
    const struct schema *stored = &evolution->table->columns.schema;
    const char *arrived = find_new_column(evolution, NULL), *name = arrived ? arrived : "NAME";
    if (!source->catalogued || !source->tables->schema->table_name ||
        evolution->binding->host->peer_outline->listed_columns > 0)
        return true;
    for (size_t i = META_COUNT; i < stored->count; i++) {
        const char *column = stored->fields[i].name;
        if (!source_has(source, column) && !is_called_dropped(evolution, column) &&
            strcasecmp(column, DELETED_COLUMN) != 0 && may_be_lost(evolution, column, arrived != NULL))
            return err_set(err, ERR_CONFIG,
                           "the source has no column %s%s%s; if it was renamed, give --renamed %s=%s, and if it was "
                           "dropped or is the target's own, --dropped %s, which leaves it in the target (in a job, "
                           "\"renamedColumns\": {\"%s\": \"%s\"} or \"droppedColumns\": [\"%s\"])",
                           column, arrived ? ", and has the new column " : "", arrived ? arrived : "", column, name,
                           column, column, name, column);
    }
    return true;
}

static bool is_exact_number(const struct field *field)
{
    return field->type == TYPE_INT || field->type == TYPE_DECIMAL;
}

/* False if `stored` holds all that `wanted` does, or if no type holds both. */
static bool find_wider(const struct field *stored, const struct field *wanted, bool may_become_text,
                       struct field *wider)
{
    *wider = *wanted;
    if (wanted->type == TYPE_TEXT)
        return may_become_text && (is_exact_number(stored) || stored->type == TYPE_FLOAT ||
                                   stored->type == TYPE_DOUBLE || stored->type == TYPE_DATE);
    if (stored->type == TYPE_DATE && wanted->type == TYPE_INSTANT)
        return true;
    if (stored->type == TYPE_INT && wanted->type == TYPE_DOUBLE)
        return stored_bits(stored) <= 32;
    /* Spark reads neither a wall-clock timestamp of another unit nor a time of day, so those are not ours to change. */
    if (stored->type == TYPE_TIMESTAMP || stored->type == TYPE_TIME ||
        field_widen(stored, wanted, wider) == WIDENING_NONE)
        return false;
    *wider = columns_nearest_storable(stored_from_source(wider));
    return wider->type != TYPE_TEXT || may_become_text;
}

/* Whether each value is written as before in a record key and in a partition's path. */
static bool keeps_spelling(const struct field *stored, const struct field *wider)
{
    if (!is_exact_number(stored))
        return false;
    int scale = stored->type == TYPE_DECIMAL ? stored->scale : 0;
    return wider->type == TYPE_DECIMAL ? wider->scale == scale : stored->type == TYPE_INT && wider->type != TYPE_DOUBLE;
}

static bool follow_type(struct evolution *evolution, const struct field *own, bool may_become_text, struct err *err)
{
    struct binding *binding = evolution->binding;
    struct hudi_table *table = evolution->table;
    size_t column = columns_find(&table->columns, own->name);
    if (column == ABSENT_COLUMN || column < META_COUNT || own->type == TYPE_NULL)
        return true;
    const struct field stored = table->columns.schema.fields[column];
    struct field wanted = columns_nearest_storable(stored_from_source(own)), wider;
    bool orders =
        table->config.event_time && table->config.precombine && strcasecmp(table->config.precombine, stored.name) == 0;
    if (!find_wider(&stored, &wanted, may_become_text && !orders, &wider))
        return true;
    if (identifies_rows(&table->config, stored.name) && !keeps_spelling(&stored, &wider))
        return err_set(err, ERR_CONFIG,
                       "the source's %s has a wider type than the table's, with which the stored keys or partitions "
                       "would be written in another way; copy into a new table, or keep the type with --no-widen (in "
                       "a job, \"widenColumns\": false)",
                       stored.name);
    if (evolution->verbose)
        log_info("promoting the column %s of the Hudi table %s", stored.name, table->config.name);
    binding->rewrites = true;
    /* The source has converted its old values by rules of its own. */
    binding->converts |= !is_exact_number(&stored) || !is_exact_number(&wider);
    return columns_retype(&table->columns, column, &wider, &binding->arena, err);
}

/* A table that another program made is its user's design, so it follows only what has changed in the source. */
static bool may_widen(const struct evolution *evolution, size_t table, const struct field *field)
{
    const struct source *source = evolution->source;
    const struct earlier_run *earlier = source->earlier ? &source->earlier[table] : NULL;
    if (json_get(evolution->binding->host->parameters, "widenColumns"))
        return evolution->binding->options->widen;
    if (!source->catalogued || !source->tables[table].schema->table_name)
        return false;
    return evolution->table->config.copied ||
           (earlier && earlier->saved && json_get_int(earlier->columns, field->name, -1) != field_fingerprint(field));
}

static bool follow_types(struct evolution *evolution, struct err *err)
{
    const struct source *source = evolution->source;
    bool to_text = source->catalogued && (evolution->binding->options->widen || evolution->table->config.copied);
    for (size_t t = 0; t < source->table_count; t++) {
        const struct schema *schema = source->tables[t].schema;
        for (const struct field *field = schema->fields; field < schema->fields + schema->count; field++)
            if (may_widen(evolution, t, field) && !follow_type(evolution, field, to_text, err))
                return false;
    }
    return true;
}

static bool has_cursor(const struct upstream *upstream)
{
    struct source source = upstream_source(upstream);
    for (size_t i = 0; source.earlier && i < source.table_count; i++)
        if (source.earlier[i].saved)
            return true;
    return false;
}

bool evolution_plan(struct binding *binding, const struct source *source, bool verbose, struct err *err)
{
    struct evolution evolution = {binding, binding->table, source, verbose};
    const struct host *host = binding->host;
    if (!binding->stored_schema || host->changes || host->verifying || host->repairing || source->table_count == 0 ||
        source->tables->schema->count == 0 || !source->tables->schema->named)
        return true;
    for (size_t column = META_COUNT; column < binding->stored_width; column++)
        if (!follow_rename(&evolution, column, err))
            return false;
    return check_lost_columns(&evolution, err) && follow_types(&evolution, err);
}

bool evolution_check_old_rows(const struct binding *binding, bool *whole, struct err *err)
{
    const struct hudi_write_options *options = binding->options;
    const struct schema *schema = &binding->table->columns.schema;
    bool added = binding->stored_schema && schema->count > binding->stored_width;
    bool follows = has_cursor(binding->upstream) && binding->has_rows && binding->upstream->source->catalogued;
    *whole = follows && options->write_option == WRITE_UPSERT && (added || binding->converts);
    return *whole || !follows || !added || options->add_columns || binding->host->verifying ||
           err_set(err, ERR_CONFIG,
                   "the source has the new column %s, and this run would leave the table's old rows without its "
                   "values; run it once as an upsert (for copy, --mode upsert), or accept NULL in them with "
                   "--add-columns (in a job, \"addColumns\": true)",
                   schema->fields[binding->stored_width].name);
}
