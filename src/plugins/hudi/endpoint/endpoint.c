#include "plugins/hudi/endpoint/endpoint.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buf.h"
#include "data/table_mark.h"
#include "engine/engine.h"
#include "job/config/options.h"
#include "job/load/variables.h"
#include "plugins/hudi/table/table.h"

#define MARKER "/.hoodie/hoodie.properties"

/* The keys of an s3:// or oss:// address, and the ends of Hadoop's names for them. */
static const struct {
    const char *key, *s3a, *oss;
} bucket_keys[] = {
    {"endpoint", "endpoint", "endpoint"},
    {"region", "endpoint.region", "region"},
    {"accessId", "access.key", "accessKeyId"},
    {"accessKey", "secret.key", "accessKeySecret"},
    {"sessionToken", "session.token", "securityToken"},
    {"securityToken", "session.token", "securityToken"},
    {"pathStyleAccessEnabled", "path.style.access", "path.style.access"},
    {"sslEnabled", "connection.ssl.enabled", "connection.secure.enabled"},
};

/* False if Hadoop has no name for the key. */
static bool put_bucket_key(const char *scheme, const char *key, const char *value, struct json *properties,
                           struct draft *draft)
{
    bool aliyun = strcmp(scheme, "oss") == 0;
    for (size_t i = 0; i < COUNT_OF(bucket_keys); i++) {
        if (strcmp(key, bucket_keys[i].key) != 0)
            continue;
        const char *name = aliyun ? bucket_keys[i].oss : bucket_keys[i].s3a;
        draft_text(draft, properties, draft_printf(draft, "fs.%s.%s", aliyun ? "oss" : "s3a", name), value);
        return true;
    }
    return false;
}

/* Sets the parameters that reach the store, but not `tablePath`. */
static void put_access(const struct endpoint_address *address, struct json *access, struct draft *draft)
{
    struct json properties = {.kind = JSON_OBJECT};
    bool bucket = word_is_in(address->scheme, "s3 s3a oss");
    if (bucket && (address->user || json_get(&address->options, "accessId"))) {
        (void)put_bucket_key(address->scheme, "accessId", address->user, &properties, draft);
        (void)put_bucket_key(address->scheme, "accessKey", address->password, &properties, draft);
    }
    if (!bucket)
        draft_text(draft, access, "hdfsUsername", address->user);
    for (size_t i = 0; i < address->options.count; i++) {
        const struct json *option = &address->options.items[i];
        if (!bucket || !put_bucket_key(address->scheme, option->key.data, option->text.data, &properties, draft))
            draft_put(draft, access, option->key.data, *option);
    }
    if (properties.count > 0)
        draft_put(draft, access, "hadoopConfig", properties);
}

static bool is_remote(const struct endpoint_address *address)
{
    return word_is_in(address->scheme, "hdfs webhdfs swebhdfs s3 s3a oss");
}

/* What stands before the path in a table's URI. */
static const char *root_of(const struct endpoint_address *address, struct draft *draft)
{
    return is_remote(address) ? draft_printf(draft, "%s://%s", address->scheme, address->host) : "";
}

static bool has_marker(struct store *store, const char *folder, struct draft *draft, struct err *err)
{
    struct file_info info = {0};
    struct bytes base = bytes_of(folder);
    while (base.size > 0 && base.data[base.size - 1] == '/')
        base.size--;
    const char *marker = draft_printf(draft, "%.*s" MARKER, BYTES_ARGS(base));
    return store->calls->stat(store, marker, &info, err) && info.kind == FILE_REGULAR;
}

/* Whether `pattern`, a path with "@table", stands for some folders in `root`, and all of those are Hudi tables. */
static bool are_all_tables(struct store *store, const char *root, const char *pattern, struct draft *draft,
                           struct err *err)
{
    struct file_list entries;
    if (!store->calls->list(store, root, draft->arena, &entries, err))
        return false;
    const char *mark = strstr(pattern, TABLE_MARK), *start = mark;
    while (start > pattern && start[-1] != '/')
        start--;
    const char *below = strchrnul(mark, '/');
    size_t before = (size_t)(mark - start), after = (size_t)(below - mark) - strlen(TABLE_MARK), tables = 0;
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = path_name(entries.items[i].path);
        size_t size = strlen(name);
        if (entries.items[i].kind != FILE_FOLDER || *name == '.' || size <= before + after ||
            memcmp(name, start, before) != 0 || memcmp(name + size - after, below - after, after) != 0)
            continue;
        const char *folder = table_mark_fill(
            pattern, draft_keep(draft, (struct bytes){name + before, size - before - after}), draft->arena);
        if (!folder || !has_marker(store, folder, draft, err))
            return false;
        tables++;
    }
    return tables > 0;
}

/* It fails if there is no table. A store that does not answer is left to the job, which retries and reports. */
static bool find_marker(void *context, struct host *host, struct err *err)
{
    const struct endpoint_address *address = context;
    AUTO_ARENA arena = {0};
    struct draft draft = {.arena = &arena};
    struct json parameters = {.kind = JSON_OBJECT};
    struct hudi_storage storage = {0};
    put_access(address, &parameters, &draft);
    const char *root = table_mark_root(address->path, &arena);
    if (!root)
        return err_no_memory(err);
    draft_text(&draft, &parameters, "tablePath",
               draft_printf(&draft, "%s%s", root_of(address, &draft), *root ? root : "."));
    draft_number(&draft, &parameters, "retryTimes", 1);
    host->parameters = &parameters;
    if (draft.failed || !variables_expand(&(struct job_input){0}, &parameters, true, &arena, err) ||
        !options_fill(hudi_storage_options, &parameters, &storage, host->path, &arena, err))
        return false;
    struct hudi_table table;
    bool ok = hudi_table_open(&table, &storage, NULL, host, err);
    if (ok && table_mark_is_in(address->path)) {
        const char *pattern = path_join(&arena, table.base, address->path + strlen(root));
        ok = pattern && are_all_tables(table.store, table.base, pattern, &draft, err);
    } else if (ok) {
        ok = has_marker(table.store, table.base, &draft, err);
    }
    hudi_table_close(&table);
    return ok;
}

static bool is_table(const struct endpoint_address *address)
{
    struct err ignored = {0};
    if (table_mark_is_in(address->path))
        return address->side == ENDPOINT_TARGET && (is_remote(address) || strcmp(address->scheme, "file") == 0) &&
               engine_lend_host("reader", "TARGET", find_marker, (void *)address, &ignored);
    /* Asking a server takes time, so a name that looks like a file's or a pattern is taken for one. */
    if (is_remote(address))
        return !strpbrk(address->path, "*?") && !strchr(path_name(address->path), '.') &&
               engine_lend_host("reader", "TARGET", find_marker, (void *)address, &ignored);
    AUTO_BUF properties = {0};
    buf_printf(&properties, "%s" MARKER, address->path);
    return strcmp(address->scheme, "file") == 0 && access(buf_text(&properties), F_OK) == 0;
}

struct location {
    const char *root;
    bool exists;
};

static bool parse_address(const struct endpoint_address *address, struct endpoint *endpoint, struct draft *draft,
                          struct err *err)
{
    struct location *location = ARENA_NEW(draft->arena, struct location, 1);
    if (!location)
        return err_no_memory(err);
    if (!is_remote(address) && (!endpoint->local || strcmp(address->path, "-") == 0))
        return err_set(err, ERR_CONFIG, "a Hudi table must be in a local folder, or on HDFS, S3 or OSS");
    bool is_one_target = address->side == ENDPOINT_TARGET && !table_mark_is_in(address->path);
    *location = (struct location){root_of(address, draft), is_one_target && is_table(address)};
    put_access(address, &endpoint->access, draft);
    endpoint->kind = ENDPOINT_FILES;
    endpoint->abilities = ENDPOINT_APPENDS | ENDPOINT_UPSERTS | ENDPOINT_REPLACES | ENDPOINT_COMPRESSES |
                          ENDPOINT_NEEDS_KEY | ENDPOINT_ADDS_COLUMNS;
    endpoint->parallel = true;
    endpoint->own = location;
    return true;
}

static bool read_table(struct copy *copy, struct err *err)
{
    const struct location *location = copy->source->own;
    char *whole = copy->source->local ? realpath(copy->source->path, NULL) : NULL;
    if (copy->source->local && !whole)
        return err_errno(err, errno, "cannot find %s", copy->source->path);
    struct bytes path = bytes_of(draft_printf(copy->draft, "%s%s", location->root, whole ? whole : copy->source->path));
    free(whole);
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    const char *uri = draft_keep(copy->draft, path), *table = copy_name_table(copy, path_name(uri), true);
    if (!table)
        return true;
    struct copy_entry *entry = copy_add_entry(copy, table, err);
    if (entry)
        draft_text(copy->draft, &entry->reader, "tablePath", uri);
    return entry != NULL;
}

static void put_mode(const struct copy *copy, struct json *writer)
{
    static const char *const write_options[] = {
        [COPY_INTO_EMPTY] = "insert", [COPY_APPEND] = "insert", [COPY_UPSERT] = "upsert", [COPY_REPLACE] = "replace"};
    struct draft *draft = copy->draft;
    /* Only a database's own key is known not to repeat. */
    bool unproven = copy->flags->key || copy->source->kind != ENDPOINT_DATABASE || copy->mode == COPY_APPEND;
    draft_text(draft, writer, "writeOption", write_options[copy->mode]);
    if (copy->mode == COPY_INTO_EMPTY)
        draft_true(draft, writer, "requireEmpty");
    if (copy->mode != COPY_UPSERT && unproven)
        draft_true(draft, writer, "uniqueKeys");
    draft_text(draft, writer, "primaryKey", copy->flags->key);
    if (copy->flags->key)
        draft_true(draft, writer, "globalKey");
}

static bool write_table(struct copy *copy, struct copy_entry *entry, struct err *err)
{
    const struct location *location = copy->target->own;
    const struct json *own = &copy->flags->own;
    struct draft *draft = copy->draft;
    struct json *writer = &entry->writer;
    if (location->exists && copy->entries->next)
        return err_set(err, ERR_CONFIG, "%s is one Hudi table, but the source has several; choose one with --table",
                       copy->target->shown);
    const char *path = location->exists ? copy->target->path : table_mark_copy_folder(copy, entry);
    draft_text(draft, writer, "tablePath", draft_printf(draft, "%s%s", location->root, path));
    if (table_mark_is_in(path))
        draft_text(draft, writer, "tableName", entry->table);
    draft_text(draft, writer, "tableType", json_get_string(own, "table-type"));
    put_mode(copy, writer);
    copy_put_column_flags(copy, writer);
    draft_text(draft, writer, "partitionFields", json_get_string(own, "partition-by"));
    draft_true(draft, writer, "hiveStylePartitioning");
    draft_text(draft, writer, "compress", copy->flags->compress);
    return true;
}

/* clang-format off */
static const struct endpoint_flag target_flags[] = {
    {.name = "partition-by", .value = "COLUMNS", .help = "Puts the rows into folders called column=value, as Hive does."},
    {.name = "table-type", .value = "TYPE", .help = "For a new Hudi table: cow (the default) or mor."},
    {0},
};
/* clang-format on */

const struct endpoint_type hudi_endpoint = {.form = ADDRESS_STORE,
                                            .formats = "hudi",
                                            .target_flags = target_flags,
                                            .claims = is_table,
                                            .parse = parse_address,
                                            .read = read_table,
                                            .write = write_table};
