/* Pairs the columns that come with the table's by name, and adds those that it lacks. */
#include "base/log.h"
#include "data/change_key.h"
#include "format/columnar/stored.h"
#include "format/parquet/parquet.h"
#include "hive/types.h"
#include "plugins/hudi/write/job.h"

static const struct {
    const char *name, *hive_name;
    enum text_form form;
} own_types[] = {{"date", "string", DATE_TEXT}, {"datetime", "string", DATETIME_TEXT}, {"localDate", "date", NOT_TEXT}};

static bool translate_type(struct hudi_job *job, struct json *column, enum text_form *form)
{
    const struct json *type = json_get(column, "type");
    for (size_t i = 0; type && i < COUNT_OF(own_types); i++) {
        if (!bytes_is_any_case(bytes_trim(type->text), own_types[i].name))
            continue;
        struct json *members = ARENA_NEW(&job->arena, struct json, column->count);
        if (!members)
            return false;
        memcpy(members, column->items, column->count * sizeof *members);
        members[type - column->items].text = bytes_of(own_types[i].hive_name);
        column->items = members;
        *form = own_types[i].form;
    }
    return true;
}

bool intake_parse_columns(struct hudi_job *job, struct err *err)
{
    if (!job->config->columns)
        return true;
    struct json list = *job->config->columns;
    list.items = ARENA_NEW(&job->arena, struct json, list.count + 1);
    job->declared_forms = ARENA_NEW(&job->arena, enum text_form, list.count + 1);
    for (size_t i = 0; list.items && job->declared_forms && i < list.count; i++) {
        list.items[i] = job->config->columns->items[i];
        if (!translate_type(job, &list.items[i], &job->declared_forms[i]))
            return err_no_memory(err);
    }
    if (!list.items || !job->declared_forms)
        return err_no_memory(err);
    if (!hive_columns_parse(&list, (struct decimal_size){HUDI_MAX_DIGITS, 10}, job->host, &job->arena, &job->declared,
                            err))
        return false;
    for (size_t i = 0; i < job->declared.count; i++)
        if (job->declared.fields[i].precision > HUDI_MAX_DIGITS)
            return host_refuse(job->host, "column", err,
                               "%s: Hudi's decimals have at most %d digits; a string holds more",
                               job->declared.fields[i].name, HUDI_MAX_DIGITS);
    return true;
}

static bool add_missing(struct hudi_job *job, const struct field *fields, size_t count, bool declared, struct err *err)
{
    struct hudi_table *table = &job->table;
    struct schema missing = {.fields = ARENA_NEW(&job->arena, struct field, count + 1)};
    if (!missing.fields)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        size_t found = columns_find(&table->columns, fields[i].name);
        if ((found != ABSENT_COLUMN && found >= META_COUNT) || table_find(&missing, fields[i].name) != ABSENT_COLUMN)
            continue;
        /* Hudi heeds that column only as a boolean, which MySQL and text files do not have. */
        struct field flag = {fields[i].name, .type = TYPE_BOOL};
        const struct field *given = strcasecmp(flag.name, DELETED_COLUMN) == 0 ? &flag : &fields[i];
        missing.fields[missing.count++] = columns_settle(declared ? *given : stored_from_source(given));
        if (job->stored_schema && job->editor.claim)
            log_info("adding the column %s to the Hudi table", fields[i].name);
    }
    return columns_add(&table->columns, table->design.name, missing.fields, missing.count, &job->arena, err) ||
           err_wrap(err, "%s", job->host->path);
}

static bool intake_begin(struct hudi_job *job, struct intake *intake, size_t count, struct err *err)
{
    *intake =
        (struct intake){.table = {job->config->name, .schema.named = true}, .width = job->table.columns.schema.count};
    intake->deleted_column = columns_find(&job->table.columns, DELETED_COLUMN);
    intake->table.schema.fields = ARENA_NEW(&job->arena, struct field, count + 1);
    intake->sources = ARENA_NEW(&job->arena, size_t, intake->width + 1);
    intake->forms = ARENA_NEW(&job->arena, enum text_form, count + 1);
    for (size_t i = 0; intake->sources && i < intake->width; i++)
        intake->sources[i] = ABSENT_COLUMN;
    return (intake->table.schema.fields && intake->sources && intake->forms) || err_no_memory(err);
}

static void intake_add(const struct hudi_job *job, struct intake *intake, size_t column, enum type source_type)
{
    size_t index = intake->sources[column] = intake->table.schema.count++;
    struct field *field = &intake->table.schema.fields[index];
    *field = job->table.columns.schema.fields[column];
    size_t declared = table_find(&job->declared, field->name);
    if (declared == ABSENT_COLUMN || job->declared_forms[declared] == NOT_TEXT || field->type != TYPE_TEXT)
        return;
    intake->forms[index] = job->declared_forms[declared];
    field->type = source_type == TYPE_DATE && intake->forms[index] == DATE_TEXT ? TYPE_DATE : TYPE_TIMESTAMP;
}

static bool check_needed_columns(const struct hudi_job *job, const struct intake *intake, struct err *err)
{
    const struct table_design *design = &job->table.design;
    for (size_t column = META_COUNT; column < intake->width; column++) {
        const struct field *field = &job->table.columns.schema.fields[column];
        bool needed = (field->flags & FIELD_NOT_NULL) || (job->ordered && column == job->precombine);
        for (size_t i = 0; i < design->key.count + design->partitions.count; i++)
            needed |= column == key_rules_column(&job->keys, i);
        if (needed && intake->sources[column] == ABSENT_COLUMN)
            return host_refuse(job->host, "column", err, "every row of the table needs %s, which the job does not give",
                               field->name);
    }
    return true;
}

static bool plan_table(struct hudi_job *job, const struct table *table, struct intake *intake, struct err *err)
{
    const struct schema *names = job->declared.count > 0 ? &job->declared : table->schema;
    if (!intake_begin(job, intake, names->count, err))
        return false;
    for (size_t i = 0; i < names->count; i++) {
        size_t column = columns_find(&job->table.columns, names->fields[i].name);
        if (intake->sources[column] != ABSENT_COLUMN)
            return host_refuse(job->host, "column", err, "two columns are called %s, and Hudi ignores letter case",
                               names->fields[i].name);
        intake_add(job, intake, column, i < table->schema->count ? table->schema->fields[i].type : TYPE_NULL);
    }
    return check_needed_columns(job, intake, err);
}

static bool has_columns_of(const struct schema *schema, const struct schema *other)
{
    for (size_t i = 0; i < other->count; i++)
        if (table_find(schema, other->fields[i].name) == ABSENT_COLUMN)
            return false;
    return true;
}

/* Shards have the same columns, or one has gained some. An upsert would blend the rows of other tables by their keys.
 */
static bool check_shards(const struct hudi_job *job, size_t count, struct err *err)
{
    const struct table *tables = job->source->tables;
    if (job->config->write_option != WRITE_UPSERT || (job->declared.count > 0 && !job->source->found))
        return true;
    for (size_t i = 1; i < count; i++)
        if (tables[i].schema != tables[0].schema && !has_columns_of(tables[0].schema, tables[i].schema) &&
            !has_columns_of(tables[i].schema, tables[0].schema))
            return err_set(err, ERR_CONFIG,
                           "%s and %s have different columns, and their rows would be merged by key in one Hudi table; "
                           "give each an entry of its own in `content`",
                           tables[0].name, tables[i].name);
    return true;
}

bool intake_plan_source(struct hudi_job *job, struct err *err)
{
    const struct source *source = job->source;
    size_t count = job->host->changes ? 0 : source->table_count;
    if (!check_shards(job, count, err) || !add_missing(job, job->declared.fields, job->declared.count, true, err))
        return false;
    for (size_t i = 0; job->declared.count == 0 && i < count; i++) {
        const struct schema *schema = source->tables[i].schema;
        if (schema->count > 0 && !schema->named)
            return host_refuse(job->host, "column", err, "the columns of %s have no names, so list them here",
                               source->tables[i].name);
        if ((i == 0 || schema != source->tables[i - 1].schema) &&
            !add_missing(job, schema->fields, schema->count, false, err))
            return false;
    }
    if (!(job->intakes = ARENA_NEW(&job->arena, struct intake, source->table_count + 1)))
        return err_no_memory(err);
    if (job->table.columns.record && !binding_find_keys(job, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && source->tables[i].schema == source->tables[i - 1].schema)
            job->intakes[i] = job->intakes[i - 1];
        else if (source->tables[i].schema->count > 0 && !plan_table(job, &source->tables[i], &job->intakes[i], err))
            return false;
    }
    return true;
}

static bool check_request(const struct hudi_job *job, const struct table_request *request, struct err *err)
{
    struct strings key = job->table.design.key;
    if (request->assignment_count > 0)
        return err_set(err, ERR_CONFIG, "assign: it is SQL, which a Hudi table cannot run; dx_expr can set a column");
    bool same = request->key.count == key.count;
    for (size_t i = 0; same && i < key.count; i++)
        same = strcasecmp(request->key.items[i], key.items[i]) == 0;
    return same || request->key.count == 0 || err_set(err, ERR_CONFIG, "primaryKey: it differs from the writer's");
}

/* A table that has no columns yet takes those of the messages. */
bool intake_find_table(void *self, const struct table_request *request, struct change_table **found, struct err *err)
{
    struct hudi_job *job = self;
    const struct hudi_columns *columns = &job->table.columns;
    bool takes_any = !job->stored_schema && job->declared.count == 0, had_columns = columns->record != NULL;
    size_t before = columns->schema.count;
    *found = NULL;
    if (strcasecmp(request->name, job->config->name) != 0)
        return true;
    struct intake *intake = ARENA_NEW(&job->arena, struct intake, 1);
    if (!(intake || err_no_memory(err)) || !check_request(job, request, err) ||
        ((takes_any || request->add) && !add_missing(job, request->fields, request->field_count, false, err)) ||
        !intake_begin(job, intake, columns->schema.count, err))
        return false;
    if (!had_columns && columns->record && !binding_find_keys(job, err))
        return err_wrap(err, "without the writer's column, a new table has only the columns of the first message");
    if (had_columns && columns->schema.count > before)
        job->needs_whole_rows = true;
    for (size_t column = META_COUNT; column < intake->width; column++)
        intake_add(job, intake, column, TYPE_NULL);
    intake->table.order = ORDER_STRICT;
    intake->table.takes_any_column = takes_any;
    *found = &intake->table;
    return !columns->record || change_key_set(&intake->table.schema, job->table.design.key, &job->arena, err);
}
