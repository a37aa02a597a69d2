#include "plugins/hudi/plan/column_mapping.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/time/datetime.h"
#include "data/change_key.h"
#include "format/columnar/stored.h"
#include "hive/types.h"
#include "plugins/hudi/plan/evolution.h"
#include "plugins/hudi/table/scan.h"

struct column_mapper {
    struct binding *binding;
    struct hudi_table *table;
    struct arena arena;
    struct schema declared; /* The job's `column`; empty if it has none. */
    enum text_form *declared_forms;
    bool verbose;
};

/* The types in `column` that are not Hive's, or that mean something else there. */
static const struct {
    const char *name, *hive_name;
    enum text_form form;
} own_types[] = {{"date", "string", DATE_TEXT}, {"datetime", "string", DATETIME_TEXT}, {"localDate", "date", NOT_TEXT}};

static bool translate_type(struct column_mapper *mapper, struct json *column, enum text_form *form)
{
    const struct json *type = json_get(column, "type");
    for (size_t i = 0; type && i < COUNT_OF(own_types); i++) {
        if (!bytes_is_any_case(bytes_trim(type->text), own_types[i].name))
            continue;
        struct json *members = ARENA_NEW(&mapper->arena, struct json, column->count);
        if (!members)
            return false;
        memcpy(members, column->items, column->count * sizeof *members);
        members[type - column->items].text = bytes_of(own_types[i].hive_name);
        column->items = members;
        *form = own_types[i].form;
    }
    return true;
}

static bool parse_declared(struct column_mapper *mapper, struct err *err)
{
    if (!mapper->binding->options->columns)
        return true;
    struct json list = *mapper->binding->options->columns;
    list.items = ARENA_NEW(&mapper->arena, struct json, list.count + 1);
    mapper->declared_forms = ARENA_NEW(&mapper->arena, enum text_form, list.count + 1);
    for (size_t i = 0; list.items && mapper->declared_forms && i < list.count; i++) {
        list.items[i] = mapper->binding->options->columns->items[i];
        if (!translate_type(mapper, &list.items[i], &mapper->declared_forms[i]))
            return err_no_memory(err);
    }
    if (!list.items || !mapper->declared_forms)
        return err_no_memory(err);
    if (!hive_columns_parse(&list, (struct decimal_size){HUDI_MAX_DIGITS, 10}, mapper->binding->host, &mapper->arena,
                            &mapper->declared, err))
        return false;
    for (size_t i = 0; i < mapper->declared.count; i++)
        if (mapper->declared.fields[i].precision > HUDI_MAX_DIGITS)
            return host_refuse(mapper->binding->host, "column", err,
                               "%s: Hudi's decimals have at most %d digits; a string holds more",
                               mapper->declared.fields[i].name, HUDI_MAX_DIGITS);
    return true;
}

struct column_mapper *column_mapper_new(struct binding *binding, struct err *err)
{
    struct column_mapper *mapper = malloc(sizeof *mapper);
    if (!mapper) {
        (void)err_no_memory(err);
        return NULL;
    }
    *mapper = (struct column_mapper){binding, .table = binding->table};
    if (parse_declared(mapper, err))
        return mapper;
    column_mapper_free(mapper);
    return NULL;
}

void column_mapper_free(struct column_mapper *mapper)
{
    if (!mapper)
        return;
    arena_free(&mapper->arena);
    free(mapper);
}

static bool add_missing(struct column_mapper *mapper, const struct field *fields, size_t count, bool declared,
                        struct err *err)
{
    struct hudi_table *table = mapper->table;
    struct schema missing = {.fields = ARENA_NEW(&mapper->arena, struct field, count + 1)};
    if (!missing.fields)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        size_t found = columns_find(&table->columns, fields[i].name);
        if ((found != ABSENT_COLUMN && found >= META_COUNT) || table_find(&missing, fields[i].name) != ABSENT_COLUMN)
            continue;
        /* Hudi heeds DELETED_COLUMN only if it is a boolean, which MySQL and text files do not have. */
        struct field flag = {fields[i].name, .type = TYPE_BOOL};
        const struct field *given = strcasecmp(flag.name, DELETED_COLUMN) == 0 ? &flag : &fields[i];
        missing.fields[missing.count++] = columns_nearest_storable(declared ? *given : stored_from_source(given));
        if (mapper->binding->stored_schema && mapper->verbose)
            log_info("adding the column %s to the Hudi table", fields[i].name);
    }
    return columns_add(&table->columns, table->config.name, missing.fields, missing.count, &mapper->arena, err) ||
           err_wrap(err, "%s", mapper->binding->host->path);
}

static bool begin_mapping(struct column_mapper *mapper, struct column_mapping *mapping, size_t count, struct err *err)
{
    *mapping = (struct column_mapping){.table = {mapper->table->config.name, .schema.named = true},
                                       .width = mapper->table->columns.schema.count};
    mapping->deleted_column = columns_find(&mapper->table->columns, DELETED_COLUMN);
    mapping->table.schema.fields = ARENA_NEW(&mapper->arena, struct field, count + 1);
    mapping->sources = ARENA_NEW(&mapper->arena, size_t, mapping->width + 1);
    mapping->forms = ARENA_NEW(&mapper->arena, enum text_form, count + 1);
    for (size_t i = 0; mapping->sources && i < mapping->width; i++)
        mapping->sources[i] = ABSENT_COLUMN;
    return (mapping->table.schema.fields && mapping->sources && mapping->forms) || err_no_memory(err);
}

static void map_column(const struct column_mapper *mapper, struct column_mapping *mapping, size_t column,
                       enum type source_type)
{
    size_t index = mapping->sources[column] = mapping->table.schema.count++;
    struct field *field = &mapping->table.schema.fields[index];
    *field = mapper->table->columns.schema.fields[column];
    size_t declared = table_find(&mapper->declared, field->name);
    if (declared == ABSENT_COLUMN || mapper->declared_forms[declared] == NOT_TEXT || field->type != TYPE_TEXT)
        return;
    mapping->forms[index] = mapper->declared_forms[declared];
    field->type = source_type == TYPE_DATE && mapping->forms[index] == DATE_TEXT ? TYPE_DATE : TYPE_TIMESTAMP;
}

static bool check_needed_columns(const struct column_mapper *mapper, const struct column_mapping *mapping,
                                 struct err *err)
{
    const struct table_config *config = &mapper->table->config;
    for (size_t column = META_COUNT; column < mapping->width; column++) {
        const struct field *field = &mapper->table->columns.schema.fields[column];
        bool needed =
            (field->flags & FIELD_NOT_NULL) || (mapper->binding->ordered && column == mapper->binding->precombine);
        for (size_t i = 0; i < config->key.count + config->partitions.count; i++)
            needed |= column == key_rules_column(&mapper->binding->keys, i);
        if (needed && mapping->sources[column] == ABSENT_COLUMN)
            return host_refuse(mapper->binding->host, "column", err,
                               "every row of the table needs %s, which the job does not give", field->name);
    }
    return true;
}

static bool plan_table(struct column_mapper *mapper, const struct table *table, struct column_mapping *mapping,
                       struct err *err)
{
    const struct schema *names = mapper->declared.count > 0 ? &mapper->declared : table->schema;
    if (!begin_mapping(mapper, mapping, names->count, err))
        return false;
    for (size_t i = 0; i < names->count; i++) {
        size_t column = columns_find(&mapper->table->columns, names->fields[i].name);
        if (mapping->sources[column] != ABSENT_COLUMN)
            return host_refuse(mapper->binding->host, "column", err,
                               "two columns are called %s, and Hudi ignores letter case", names->fields[i].name);
        map_column(mapper, mapping, column, i < table->schema->count ? table->schema->fields[i].type : TYPE_NULL);
    }
    return check_needed_columns(mapper, mapping, err);
}

static bool has_columns_of(const struct schema *schema, const struct schema *other)
{
    for (size_t i = 0; i < other->count; i++)
        if (table_find(schema, other->fields[i].name) == ABSENT_COLUMN)
            return false;
    return true;
}

/* An upsert merges the rows of all source tables by key, which is right only for shards of one table. Shards have the
 * same columns, unless one has gained some. */
static bool check_shards(const struct column_mapper *mapper, const struct source *source, size_t count, struct err *err)
{
    const struct table *tables = source->tables;
    bool merges = mapper->binding->options->write_option == WRITE_UPSERT || mapper->binding->options->key.count == 0;
    if (!merges || (mapper->declared.count > 0 && !source->found))
        return true;
    for (size_t i = 1; i < count; i++)
        if (tables[i].schema != tables[0].schema && !has_columns_of(tables[0].schema, tables[i].schema) &&
            !has_columns_of(tables[i].schema, tables[0].schema))
            return err_set(err, ERR_CONFIG,
                           "%s and %s have different columns, and their rows would be merged by key in one Hudi table; "
                           "put @table in tablePath, or choose one",
                           tables[0].name, tables[i].name);
    return true;
}

static bool plan_source(struct column_mapper *mapper, const struct source *source, struct column_mapping *mappings,
                        struct err *err)
{
    size_t count = mapper->binding->host->changes ? 0 : source->table_count;
    if (!check_shards(mapper, source, count, err))
        return false;
    if (mapper->declared.count == 0 && !evolution_plan(mapper->binding, source, mapper->verbose, err))
        return false;
    if (!add_missing(mapper, mapper->declared.fields, mapper->declared.count, true, err))
        return false;
    for (size_t i = 0; mapper->declared.count == 0 && i < count; i++) {
        const struct schema *schema = source->tables[i].schema;
        if (schema->count > 0 && !schema->named)
            return host_refuse(mapper->binding->host, "column", err,
                               "the columns of %s have no names, so list them here", source->tables[i].name);
        if ((i == 0 || schema != source->tables[i - 1].schema) &&
            !add_missing(mapper, schema->fields, schema->count, false, err))
            return false;
    }
    if (mapper->table->columns.record && !binding_find_keys(mapper->binding, mapper->verbose, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && source->tables[i].schema == source->tables[i - 1].schema)
            mappings[i] = mappings[i - 1];
        else if (source->tables[i].schema->count > 0 && !plan_table(mapper, &source->tables[i], &mappings[i], err))
            return false;
    }
    return true;
}

const struct column_mapping *column_mapper_plan(struct column_mapper *mapper, const struct upstream *upstream,
                                                bool verbose, struct err *err)
{
    struct column_mapping *mappings = ARENA_NEW(&mapper->arena, struct column_mapping, upstream->count + 1);
    struct source source = upstream_source(upstream);
    if (!mappings) {
        (void)err_no_memory(err);
        return NULL;
    }
    mapper->verbose = verbose;
    return plan_source(mapper, &source, mappings, err) ? mappings : NULL;
}

static bool check_request(const struct column_mapper *mapper, const struct table_request *request, struct err *err)
{
    struct strings key = mapper->table->config.key;
    if (request->assignment_count > 0)
        return err_set(err, ERR_CONFIG, "assign: it is SQL, which a Hudi table cannot run; dx_expr can set a column");
    bool repairs = mapper->binding->host->repairing;
    if (repairs && request->key.count == 0)
        return err_set(err, ERR_CONFIG, "Hudi deletes a row by its key, so leave --key out");
    /* Where a key is unique only in its partition, a repair names the partition's columns after it. */
    bool same = request->key.count == key.count || (repairs && request->key.count > key.count);
    if (repairs)
        mapper->binding->global = request->key.count == key.count && !binding_key_names_partition(mapper->binding);
    for (size_t i = 0; same && i < key.count; i++)
        same = strcasecmp(request->key.items[i], key.items[i]) == 0;
    return same || request->key.count == 0 || err_set(err, ERR_CONFIG, "primaryKey: it differs from the writer's");
}

/* A table that has no columns yet takes those of the messages. */
bool column_mapper_find_table(struct column_mapper *mapper, const struct table_request *request,
                              struct change_table **found, bool *widened, struct err *err)
{
    const struct hudi_columns *columns = &mapper->table->columns;
    bool takes_any = !mapper->binding->stored_schema && mapper->declared.count == 0,
         had_columns = columns->record != NULL;
    size_t before = columns->schema.count;
    *found = NULL;
    if (!mapper->binding->host->repairing && strcasecmp(request->name, mapper->table->config.name) != 0)
        return true;
    struct column_mapping *mapping = ARENA_NEW(&mapper->arena, struct column_mapping, 1);
    if (!mapping)
        return err_no_memory(err);
    if (!check_request(mapper, request, err))
        return false;
    if ((takes_any || request->add) && !add_missing(mapper, request->fields, request->field_count, false, err))
        return false;
    if (!begin_mapping(mapper, mapping, columns->schema.count, err))
        return false;
    if (!had_columns && columns->record && !binding_find_keys(mapper->binding, mapper->verbose, err))
        return err_wrap(err, "without the writer's column, a new table has only the columns of the first message");
    if (had_columns && columns->schema.count > before)
        *widened = true;
    for (size_t column = META_COUNT; column < mapping->width; column++)
        map_column(mapper, mapping, column, TYPE_NULL);
    mapping->table.order = ORDER_STRICT;
    mapping->table.takes_any_column = takes_any;
    *found = &mapping->table;
    return !columns->record || change_key_set(&mapping->table.schema, mapper->table->config.key, &mapper->arena, err);
}

static bool dates_to_text(struct batch *batch, struct column *column, enum text_form form, uint64_t *cut)
{
    for (size_t row = 0; column && row < batch->rows; row++) {
        const struct datetime *when = &column->cells[row].datetime;
        char text[DATETIME_TEXT_MAX];
        if (!type_holds_datetime((enum type)column->types[row]))
            continue;
        *cut += form == DATE_TEXT && datetime_nanos_of_day(when) != 0;
        char *end = (form == DATE_TEXT ? date_format : datetime_format)(text, when);
        if (!batch_set_bytes(batch, column, row, TYPE_TEXT, bytes_between(text, end)))
            return false;
    }
    return column != NULL;
}

bool column_mapping_format_dates(const struct column_mapping *mapping, struct batch *batch, const struct host *host,
                                 struct err *err)
{
    const struct schema *schema = &mapping->table.schema;
    for (size_t i = 0; i < schema->count; i++) {
        enum text_form form = mapping->forms[i];
        uint64_t cut = 0, ignored = 0;
        bool ok = form == NOT_TEXT || dates_to_text(batch, batch_edit(batch, i), form, &cut);
        for (size_t k = 0; ok && form != NOT_TEXT && batch->changes.old_key && k < schema->key_count; k++)
            ok = schema->key[k] != i || dates_to_text(batch, &batch->changes.old_key[k], form, &ignored);
        if (!ok)
            return err_no_memory(err);
        host_count_change(host, schema->fields[i].name, "cut to their date, as the column's type asks", cut);
    }
    return true;
}
