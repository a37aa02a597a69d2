/* Holds the job's options against the table that is there, or designs a new one from them. */
#include "base/log.h"
#include "data/table_mark.h"
#include "plugins/hudi/write/job.h"

enum { MAX_PROBED_GROUPS = 20, BUCKET_DIGITS = 8 };

/* A list of names may also be one text with commas. */
static bool flatten(struct hudi_job *job, struct strings given, struct strings *names, struct err *err)
{
    AUTO_BUF joined = {0};
    for (size_t i = 0; i < given.count; i++)
        buf_printf(&joined, "%s,", given.items[i]);
    return buf_ok(&joined, err) && (hudi_split_names(buf_text(&joined), &job->arena, names) || err_no_memory(err));
}

bool binding_check_options(struct hudi_job *job, struct err *err)
{
    const struct hudi_config *config = job->config;
    static const char advice[] = "give each table an entry of its own in `content`";
    if (!table_mark_refuse(job->host, "tableName", config->name, advice, err) ||
        !table_mark_refuse(job->host, "tablePath", config->place.uri, advice, err) ||
        !table_mark_refuse(job->host, "databaseName", config->database, advice, err))
        return false;
    struct strings key;
    if (!flatten(job, config->key, &key, err))
        return false;
    if (key.count == 0)
        return host_refuse(job->host, "primaryKey", err, "expected the names of one or more columns");
    if (config->write_option != WRITE_UPSERT && (job->host->changes || config->global_key))
        return host_refuse(job->host, "writeOption", err, "%s needs upsert",
                           config->global_key ? "globalKey" : "a stream of changes");
    job->global = config->global_key || job->host->changes;
    return intake_parse_columns(job, err);
}

static bool same_names(struct strings a, struct strings b)
{
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (strcasecmp(a.items[i], b.items[i]) != 0)
            return false;
    return a.count == b.count;
}

static bool refuse_names(const struct hudi_job *job, const char *key, struct strings stored, struct err *err)
{
    AUTO_BUF list = {0};
    for (size_t i = 0; i < stored.count; i++)
        buf_printf(&list, "%s%s", i > 0 ? "," : "", stored.items[i]);
    return host_refuse(job->host, key, err, "the table has %s, and that cannot change",
                       stored.count > 0 ? buf_text(&list) : "none");
}

static bool check_design(const struct hudi_job *job, const struct table_design *wanted, struct err *err)
{
    const struct table_design *stored = &job->table.design;
    const struct host *host = job->host;
    if (strcasecmp(wanted->name, stored->name) != 0)
        return host_refuse(host, "tableName", err, "the table at %s is called %s", job->config->place.uri,
                           stored->name);
    if (wanted->merge_on_read != stored->merge_on_read)
        return host_refuse(host, "tableType", err, "the table is %s", stored->merge_on_read ? "mor" : "cow");
    if (!same_names(wanted->key, stored->key))
        return refuse_names(job, "primaryKey", stored->key, err);
    if (wanted->partitions.count > 0 && !same_names(wanted->partitions, stored->partitions))
        return refuse_names(job, "partitionFields", stored->partitions, err);
    if (wanted->event_time && (!stored->precombine || strcasecmp(wanted->precombine, stored->precombine) != 0))
        return host_refuse(host, "orderingField", err, "the table's precombine field is %s, and that cannot change",
                           stored->precombine ? stored->precombine : "none");
    return true;
}

static bool check_table(const struct hudi_job *job, const struct table_design *wanted, struct err *err)
{
    const struct hudi_table *table = &job->table;
    bool ok = job->host->verifying || hudi_table_check_writable(table, err);
    if (ok && !job->host->verifying && hudi_table_has_metadata_table(table) && !job->config->drop_metadata_table)
        ok = err_set(
            err, ERR_CONFIG,
            "it has a metadata table, which a commit of ours would leave stale; set \"dropMetadataTable\": true "
            "to remove that, and give Spark hoodie.metadata.enable=false");
    return ok ? check_design(job, wanted, err) : err_wrap(err, "the Hudi table %s", job->config->place.uri);
}

static bool spells_as_stored(const struct hudi_job *job, const struct value *values, const char *partition)
{
    AUTO_BUF text = {0};
    struct err ignored;
    size_t column;
    return key_of_row(&job->keys, values, &text, &column, &ignored) && values[META_KEY].type == TYPE_TEXT &&
           bytes_equal(buf_bytes(&text), values[META_KEY].as.bytes) &&
           partition_of_row(&job->keys, values, &text, &column, &ignored) && bytes_is(buf_bytes(&text), partition);
}

static bool check_spelling(struct hudi_job *job, const struct batch *batch, const char *partition, struct err *err)
{
    struct value *values = ARENA_NEW(&job->arena, struct value, batch->schema->count);
    if (!values)
        return err_no_memory(err);
    for (size_t i = 0; i < batch->schema->count; i++)
        values[i] = column_get(&batch->columns[i], 0);
    if (job->table.design.key.count == 1 && !spells_as_stored(job, values, partition))
        job->keys.named = !job->keys.named;
    return spells_as_stored(job, values, partition) ||
           err_set(
               err, ERR_CONFIG,
               "%s spells a row's key or partition in a way that Rowferry does not, so an upsert would double rows; "
               "write to a table of its own, and merge that with Spark",
               batch->origin);
}

static bool probe_group(struct hudi_job *job, const struct file_group *group, bool *found, struct err *err)
{
    if (starts_with(group->id, "0000") && strspn(group->id, "0123456789") == BUCKET_DIGITS)
        return err_set(err, ERR_CONFIG,
                       "%s has a bucket index, which Rowferry cannot write; write to a table of its own",
                       job->config->place.uri);
    const struct table_design *design = &job->table.design;
    bool *wanted = ARENA_NEW(&job->arena, bool, job->table.columns.schema.count);
    if (!wanted)
        return err_no_memory(err);
    wanted[META_KEY] = true;
    for (size_t i = 0; i < design->key.count + design->partitions.count; i++)
        wanted[key_rules_column(&job->keys, i)] = true;
    struct scan_request request = {group->base, group->base ? (struct data_files){0} : group->logs, .wanted = wanted};
    struct scan *scan = scan_open(&job->table, &request, err);
    struct batch batch = {0};
    bool ok = scan != NULL;
    for (bool end = false; ok && !end && batch.rows == 0;)
        ok = scan_next(scan, &batch, 1, &end, err);
    *found = batch.rows > 0;
    ok = ok && (!*found || check_spelling(job, &batch, group->partition, err));
    batch_free(&batch);
    scan_close(scan);
    return ok;
}

/* Releases of Hudi differ in how they spell some keys, and the properties do not say, so one stored row must tell. */
static bool probe_stored_row(struct hudi_job *job, struct err *err)
{
    const struct instant *newest = timeline_commit_from_end(&job->table.timeline, 0);
    AUTO_ARENA arena = {0};
    bool found = false;
    for (int pass = 0; newest && !found && pass < 2; pass++) {
        struct strings partitions;
        if (!(pass == 0 ? groups_list_written(&job->table, newest->time, NULL, &arena, &partitions, err)
                        : groups_list_partitions(&job->table, &arena, &partitions, err)))
            return false;
        for (size_t p = 0; !found && p < partitions.count && (pass > 0 || p < MAX_PROBED_GROUPS); p++) {
            struct file_groups groups;
            if (!groups_list(&job->table, partitions.items[p], &arena, &groups, err))
                return false;
            for (size_t i = 0; !found && i < groups.count; i++)
                if (!group_is_replaced(&groups.items[i]) && !probe_group(job, &groups.items[i], &found, err))
                    return false;
        }
    }
    return true;
}

/* Hudi matches these names in their very case. */
static bool respell(struct hudi_job *job, struct strings *names, const size_t *columns, struct err *err)
{
    const char **spelt = ARENA_NEW(&job->arena, const char *, names->count + 1);
    for (size_t i = 0; spelt && i < names->count; i++) {
        const struct field *field = &job->table.columns.schema.fields[columns[i]];
        spelt[i] = field->name;
        if (job->editor.claim && (field->type == TYPE_FLOAT || field->type == TYPE_DOUBLE ||
                                  field->type == TYPE_BYTES || field->type == TYPE_INSTANT))
            log_warn(
                "Hudi's own writers may spell %s (%s) in another way in a key or a partition, and then double rows",
                field->name, type_name(field->type));
    }
    names->items = spelt;
    return spelt || err_no_memory(err);
}

bool binding_find_keys(struct hudi_job *job, struct err *err)
{
    struct hudi_table *table = &job->table;
    struct table_design *design = &table->design;
    job->precombine = columns_find(&table->columns, design->precombine);
    job->ordered = job->precombine != ABSENT_COLUMN && (design->event_time || !is_blank(job->config->ordering));
    if (!key_rules_init(&job->keys, table, job->config->bare_key, &job->arena, err))
        return err_wrap(err, "%s", job->host->path);
    if (table->exists)
        return probe_stored_row(job, err);
    if (job->precombine == ABSENT_COLUMN || job->precombine < META_COUNT)
        return host_refuse(job->host, "orderingField", err, "%s is not among the columns", design->precombine);
    design->precombine = table->columns.schema.fields[job->precombine].name;
    return respell(job, &design->key, job->keys.key, err) &&
           respell(job, &design->partitions, job->keys.partitions, err);
}

bool binding_load(struct hudi_job *job, struct err *err)
{
    const struct hudi_config *config = job->config;
    struct hudi_table *table = &job->table;
    struct table_design wanted = {config->name,
                                  config->database,
                                  .merge_on_read = config->type == 1,
                                  .hive_paths = config->hive_paths,
                                  .escaped_paths = true,
                                  .event_time = !is_blank(config->ordering)};
    if (!flatten(job, config->key, &wanted.key, err) || !flatten(job, config->partitions, &wanted.partitions, err) ||
        !hudi_table_load(table, err))
        return false;
    /* With the key as the precombine field every comparison ties, so the last write wins in every engine. */
    wanted.precombine = wanted.event_time ? config->ordering : wanted.key.items[0];
    wanted.complex_keys = wanted.partitions.count > 0 && wanted.key.count + wanted.partitions.count > 2;
    if (table->exists && !check_table(job, &wanted, err))
        return false;
    if (!table->exists)
        table->design = wanted;
    job->stored_schema = table->columns.avro;
    job->stored_width = table->columns.schema.count;
    return !job->source || intake_plan_source(job, err);
}
