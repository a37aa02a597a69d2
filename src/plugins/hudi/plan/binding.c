#include "plugins/hudi/plan/binding.h"

#include "base/log.h"
#include "data/table_mark.h"
#include "plugins/hudi/table/scan.h"
#include "storage/destination.h"

enum { MAX_PROBED_GROUPS = 20, BUCKET_DIGITS = 8 };

/* A list of names may also be one text with commas. */
static bool flatten(struct binding *binding, struct strings given, struct strings *names, struct err *err)
{
    AUTO_BUF joined = {0};
    for (size_t i = 0; i < given.count; i++)
        buf_printf(&joined, "%s,", given.items[i]);
    if (!buf_ok(&joined, err))
        return false;
    return hudi_split_names(buf_text(&joined), &binding->arena, names) || err_no_memory(err);
}

bool binding_init(struct binding *binding, const struct hudi_write_options *options, struct hudi_table *table,
                  struct err *err)
{
    *binding = (struct binding){options, table->host, .table = table};
    const struct host *host = binding->host;
    struct strings key;
    if (!flatten(binding, options->key, &key, err))
        return false;
    if (key.count == 0 && options->key.count > 0)
        return host_refuse(host, "primaryKey", err, "expected the names of one or more columns");
    if (options->write_option != WRITE_UPSERT && (host->changes || (options->global_key && !options->unique_keys)))
        return host_refuse(host, "writeOption", err, "%s needs upsert",
                           host->changes ? "a stream of changes" : "globalKey");
    if (options->renamed && options->renamed->kind != JSON_OBJECT)
        return host_refuse(host, "renamedColumns", err, "expected an object of old and new names");
    if (options->write_option != WRITE_REPLACE)
        return is_blank(options->replace_where) ||
               host_refuse(host, "replaceWhere", err, "it needs writeOption replace");
    return host_allow_emptying(host, "writeOption", options->storage.uri, err);
}

void binding_free(struct binding *binding)
{
    arena_free(&binding->arena);
}

static bool same_names(struct strings a, struct strings b)
{
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (strcasecmp(a.items[i], b.items[i]) != 0)
            return false;
    return a.count == b.count;
}

static bool refuse_names(const struct binding *binding, const char *key, struct strings stored, struct err *err)
{
    AUTO_BUF list = {0};
    for (size_t i = 0; i < stored.count; i++)
        buf_printf(&list, "%s%s", i > 0 ? "," : "", stored.items[i]);
    return host_refuse(binding->host, key, err, "the table has %s, and that cannot change",
                       stored.count > 0 ? buf_text(&list) : "none");
}

static bool check_config(const struct binding *binding, const struct table_config *wanted, struct err *err)
{
    const struct table_config *stored = &binding->table->config;
    const struct host *host = binding->host;
    if (strcasecmp(wanted->name, stored->name) != 0)
        return host_refuse(host, "tableName", err, "the table at %s is called %s", binding->options->storage.uri,
                           stored->name);
    if (wanted->merge_on_read != stored->merge_on_read)
        return host_refuse(host, "tableType", err, "the table is %s", stored->merge_on_read ? "mor" : "cow");
    if (!same_names(wanted->key, stored->key))
        return refuse_names(binding, "primaryKey", stored->key, err);
    if (wanted->partitions.count > 0 && !same_names(wanted->partitions, stored->partitions))
        return refuse_names(binding, "partitionFields", stored->partitions, err);
    if (wanted->event_time && (!stored->precombine || strcasecmp(wanted->precombine, stored->precombine) != 0))
        return host_refuse(host, "orderingField", err, "the table's precombine field is %s, and that cannot change",
                           stored->precombine ? stored->precombine : "none");
    return true;
}

static bool check_table(const struct binding *binding, const struct table_config *wanted, struct err *err)
{
    const struct hudi_table *table = binding->table;
    bool ok = binding->host->verifying || hudi_table_check_writable(table, err);
    if (ok && !binding->host->verifying && hudi_table_has_metadata_table(table) &&
        !binding->options->drop_metadata_table)
        ok = err_set(
            err, ERR_CONFIG,
            "it has a metadata table, which a commit of ours would leave stale; set \"dropMetadataTable\": true "
            "to remove that, and give Spark hoodie.metadata.enable=false");
    return ok ? check_config(binding, wanted, err) : err_wrap(err, "the Hudi table %s", binding->options->storage.uri);
}

/* Whether we would give a stored row the record key and the partition path that it has. */
static bool formats_as_stored(const struct binding *binding, const struct value *values, const char *partition)
{
    AUTO_BUF text = {0};
    struct err ignored;
    size_t column;
    if (!key_of_row(&binding->keys, values, &text, &column, &ignored))
        return false;
    if (values[META_KEY].type != TYPE_TEXT || !bytes_equal(buf_bytes(&text), values[META_KEY].as.bytes))
        return false;
    if (!partition_of_row(&binding->keys, values, &text, &column, &ignored))
        return false;
    return bytes_is(buf_bytes(&text), partition);
}

static bool check_key_format(struct binding *binding, const struct batch *batch, const char *partition, struct err *err)
{
    struct value *values = ARENA_NEW(&binding->arena, struct value, batch->schema->count);
    if (!values)
        return err_no_memory(err);
    for (size_t i = 0; i < batch->schema->count; i++)
        values[i] = column_get(&batch->columns[i], 0);
    if (binding->table->config.key.count == 1 && !formats_as_stored(binding, values, partition))
        binding->keys.named = !binding->keys.named;
    return formats_as_stored(binding, values, partition) ||
           err_set(
               err, ERR_CONFIG,
               "%s spells a row's key or partition in a way that Rowferry does not, so an upsert would double rows; "
               "write to a table of its own, and merge that with Spark",
               batch->origin);
}

static bool probe_group(struct binding *binding, const struct file_group *group, bool *found, struct err *err)
{
    if (starts_with(group->id, "0000") && strspn(group->id, "0123456789") == BUCKET_DIGITS)
        return err_set(err, ERR_CONFIG,
                       "%s has a bucket index, which Rowferry cannot write; write to a table of its own",
                       binding->options->storage.uri);
    const struct table_config *config = &binding->table->config;
    bool *wanted = ARENA_NEW(&binding->arena, bool, binding->table->columns.schema.count);
    if (!wanted)
        return err_no_memory(err);
    wanted[META_KEY] = true;
    for (size_t i = 0; i < config->key.count + config->partitions.count; i++)
        wanted[key_rules_column(&binding->keys, i)] = true;
    struct scan_request request = {group->base, group->base ? (struct data_files){0} : group->logs, .wanted = wanted};
    struct scan *scan = scan_open(binding->table, &request, err);
    struct batch batch = {0};
    bool ok = scan != NULL;
    for (bool end = false; ok && !end && batch.rows == 0;)
        ok = scan_next(scan, &batch, 1, &end, err);
    *found = batch.rows > 0;
    ok = ok && (!*found || check_key_format(binding, &batch, group->partition, err));
    batch_free(&batch);
    scan_close(scan);
    return ok;
}

/* Releases of Hudi format some keys differently, and the properties do not say how, so one stored row is compared with
 * our format. It is sought first where the newest commit wrote, and then in all partitions. */
static bool probe_stored_row(struct binding *binding, struct err *err)
{
    const struct instant *newest = timeline_commit_from_end(&binding->table->timeline, 0);
    AUTO_ARENA arena = {0};
    bool found = false;
    for (int pass = 0; newest && !found && pass < 2; pass++) {
        struct strings partitions;
        if (!(pass == 0 ? groups_list_written(binding->table, newest->time, NULL, &arena, &partitions, err)
                        : groups_list_partitions(binding->table, &arena, &partitions, err)))
            return false;
        for (size_t p = 0; !found && p < partitions.count && (pass > 0 || p < MAX_PROBED_GROUPS); p++) {
            struct file_groups groups;
            if (!groups_list(binding->table, partitions.items[p], &arena, &groups, err))
                return false;
            for (size_t i = 0; !found && i < groups.count; i++)
                if (!group_is_replaced(&groups.items[i]) && !probe_group(binding, &groups.items[i], &found, err))
                    return false;
        }
    }
    binding->has_rows = found;
    return true;
}

/* Gives the names the letter case of their columns, since Hudi matches them exactly. */
static bool use_column_names(struct binding *binding, struct strings *names, const size_t *columns, bool verbose,
                             struct err *err)
{
    const char **exact = ARENA_NEW(&binding->arena, const char *, names->count + 1);
    for (size_t i = 0; exact && i < names->count; i++) {
        const struct field *field = &binding->table->columns.schema.fields[columns[i]];
        exact[i] = field->name;
        if (verbose && (field->type == TYPE_FLOAT || field->type == TYPE_DOUBLE || field->type == TYPE_BYTES ||
                        field->type == TYPE_INSTANT))
            log_warn(
                "Hudi's own writers may spell %s (%s) in another way in a key or a partition, and then double rows",
                field->name, type_name(field->type));
    }
    names->items = exact;
    return exact || err_no_memory(err);
}

bool binding_find_keys(struct binding *binding, bool verbose, struct err *err)
{
    struct hudi_table *table = binding->table;
    struct table_config *config = &table->config;
    binding->precombine = columns_find(&table->columns, config->precombine);
    binding->ordered =
        binding->precombine != ABSENT_COLUMN && (config->event_time || !is_blank(binding->options->ordering));
    if (!key_rules_init(&binding->keys, table, binding->options->bare_key, &binding->arena, err))
        return err_wrap(err, "%s", binding->host->path);
    if (table->exists)
        return probe_stored_row(binding, err);
    if (binding->precombine == ABSENT_COLUMN || binding->precombine < META_COUNT)
        return host_refuse(binding->host, "orderingField", err, "%s is not among the columns", config->precombine);
    config->precombine = table->columns.schema.fields[binding->precombine].name;
    if (!use_column_names(binding, &config->key, binding->keys.key, verbose, err))
        return false;
    return use_column_names(binding, &config->partitions, binding->keys.partitions, verbose, err);
}

static bool has_name(struct strings names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (strcasecmp(names.items[i], name) == 0)
            return true;
    return false;
}

static bool has_names(struct strings names, struct strings wanted)
{
    for (size_t i = 0; i < wanted.count; i++)
        if (!has_name(names, wanted.items[i]))
            return false;
    return true;
}

bool binding_key_names_partition(const struct binding *binding)
{
    return has_names(binding->table->config.key, binding->table->config.partitions);
}

/* With "@table", a key that was meant for other tables must not merge the rows of one that has its own. */
static bool choose_key(struct binding *binding, struct strings *key, bool *is_source_key, struct err *err)
{
    const struct upstream *upstream = binding->upstream;
    const struct hudi_table *table = binding->table;
    struct strings own = upstream ? upstream->key : (struct strings){0};
    if (!flatten(binding, binding->options->key, key, err))
        return false;
    bool named = key->count > 0;
    if (upstream && upstream->own_table && own.count > 0) {
        *key = own;
        named = false;
    }
    if (key->count == 0)
        *key = table->exists ? table->config.key : own;
    *is_source_key = !named && own.count == key->count && has_names(own, *key);
    if (*is_source_key && table->exists && table->config.key.count == own.count && has_names(table->config.key, own))
        *key = table->config.key;
    if (key->count > 0 || !upstream || table->exists)
        return true;
    return host_refuse(
        binding->host, "primaryKey", err,
        "%s has no key, and a Hudi table needs one; name the columns that identify a row (for copy, with "
        "--key), or leave the table out",
        upstream->count > 0 && !binding->host->changes ? upstream->source->tables[upstream->first].name : "the source");
}

static bool choose_partitions(struct binding *binding, struct strings *partitions, struct err *err)
{
    const struct upstream *upstream = binding->upstream;
    if (!flatten(binding, binding->options->partitions, partitions, err))
        return false;
    if (!upstream || !upstream->own_table || binding->options->columns)
        return true;
    const struct table *source = &upstream->source->tables[upstream->first];
    const char **kept = (const char **)partitions->items;
    size_t count = 0;
    for (size_t i = 0; i < partitions->count; i++)
        if (table_find(source->schema, kept[i]) != ABSENT_COLUMN)
            kept[count++] = kept[i];
    partitions->count = count;
    return true;
}

bool binding_check_partition_names(const struct hudi_write_options *options, const struct source *source,
                                   const struct host *host, struct err *err)
{
    struct binding scratch = {0};
    struct strings names = {0};
    bool ok = options->columns || source->table_count == 0 || flatten(&scratch, options->partitions, &names, err);
    for (size_t k = 0; ok && k < names.count; k++) {
        size_t i = 0;
        while (i < source->table_count && table_find(source->tables[i].schema, names.items[k]) == ABSENT_COLUMN)
            i++;
        ok = i < source->table_count ||
             host_refuse(host, "partitionFields", err, "the tables have no column \"%s\"", names.items[k]);
    }
    binding_free(&scratch);
    return ok;
}

/* Hudi's readers would pass the other files over, and all other readers would take both kinds for rows. */
static bool check_folder_is_free(const struct hudi_table *table, struct err *err)
{
    AUTO_LISTING listing = {0};
    struct file_list entries;
    if (!folder_listing_get(&listing, table->store, table->base, "", &entries, err))
        return false;
    for (size_t i = 0; i < entries.count; i++)
        if (!strchr("._", *path_name(entries.items[i].path)))
            return err_set(err, ERR_CONFIG,
                           "%s is in the way of a new Hudi table; empty that folder, or choose another",
                           entries.items[i].path);
    return true;
}

bool binding_load(struct binding *binding, struct err *err)
{
    const struct hudi_write_options *options = binding->options;
    struct hudi_table *table = binding->table;
    if (!hudi_table_load(table, err))
        return false;
    bool keeps_type = table->exists && !json_get(binding->host->parameters, "tableType"), is_source_key;
    /* With "@table", the name is for the tables that are new. */
    bool keeps_name = table->exists && (is_blank(options->name) ||
                                        table_mark_is_in(json_get_string(binding->host->parameters, "tableName")));
    struct table_config wanted = {keeps_name                ? table->config.name
                                  : is_blank(options->name) ? path_name(table->base)
                                                            : options->name,
                                  options->database,
                                  .merge_on_read =
                                      keeps_type ? table->config.merge_on_read : options->type == MERGE_ON_READ,
                                  .hive_paths = options->hive_paths,
                                  .escaped_paths = true,
                                  .event_time = !is_blank(options->ordering),
                                  .copied = !options->columns};
    if (!choose_key(binding, &wanted.key, &is_source_key, err) || !choose_partitions(binding, &wanted.partitions, err))
        return false;
    /* With the key as the precombine field every comparison ties, so the last write wins in every engine. */
    wanted.precombine = wanted.event_time ? options->ordering : wanted.key.count > 0 ? wanted.key.items[0] : NULL;
    wanted.complex_keys = wanted.partitions.count > 0 && wanted.key.count + wanted.partitions.count > 2;
    if (table->exists && !check_table(binding, &wanted, err))
        return false;
    if (!table->exists && binding->host->exact && !check_folder_is_free(table, err))
        return false;
    if (!table->exists)
        table->config = wanted;
    /* The source's key is unique in its whole table, so a row whose partition changes must move. */
    binding->global =
        options->global_key || binding->host->changes || (is_source_key && !binding_key_names_partition(binding));
    binding->stored_schema = table->columns.avro;
    binding->stored_width = table->columns.schema.count;
    binding->has_rows = binding->rewrites = binding->converts = false;
    return true;
}
