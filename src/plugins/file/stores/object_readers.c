/* DataX's ossreader and Addax's s3reader. */
#include "plugins/file/endpoint/endpoint.h"
#include "plugins/file/file.h"
#include "plugins/file/hive_files.h"
#include "plugins/file/stores/object_endpoints.h"
#include "plugins/file/stores/readers.h"
#include "storage/stores/stores.h"

#include "base/buf.h"

struct reader_config {
    struct s3_config bucket;
    struct strings objects, paths;
    struct file_source_config files;
    struct hive_read_config hive;
    struct format_read_config content;
};

static bool start_reader(struct file_source *job, const struct reader_config *config, bool aliyun, struct err *err)
{
    struct s3_config bucket = config->bucket;
    bucket.aliyun = aliyun;
    /* DataX hands ORC and Parquet to hdfsreader, with its `path`. */
    bool as_table = config->paths.count > 0;
    if (!as_table && config->objects.count == 0)
        return host_refuse(job->host, "object", err, "required, but missing or empty");
    job->search.style = aliyun ? PATTERN_DATAX : PATTERN_KEYS;
    if (as_table)
        job->search.style = PATTERN_HADOOP;
    job->search.hadoop_folder =
        as_table || config->content.format == FORMAT_PARQUET || config->content.format == FORMAT_ORC;
    const char *root = arena_printf(&job->arena, "%s://%s", aliyun ? "oss" : "s3", bucket.bucket);
    if (!root)
        return err_no_memory(err);
    if (!source_paths_within(job, root, as_table ? config->paths : config->objects, err) ||
        !hive_source_init(job, &config->hive, err))
        return false;
    job->store = s3_store_open(&bucket, job->host, err);
    return job->store != NULL;
}

static struct file_source *new_source(const struct reader_config *config, bool aliyun, const struct host *host,
                                      struct err *err)
{
    struct format_read_config content = config->content;
    /* Addax does not trim. */
    if (!aliyun && !json_get(json_get(host->parameters, "csvReaderConfig"), "trimWhitespace"))
        content.text.csv.trim = false;
    struct file_source *job = formats_new_source(&config->files, &content, host, err);
    if (!job || start_reader(job, config, aliyun, err))
        return job;
    file_source_close(job);
    return NULL;
}

static struct file_source *new_oss_source(const void *options, const struct host *host, struct err *err)
{
    return new_source(options, true, host, err);
}

static void *create_oss_reader(const void *options, const struct host *host, struct err *err)
{
    return new_oss_source(options, host, err);
}

const struct store_reader oss_store_reader = {new_oss_source, .path_key = "object", .bare_keys = true};

static bool read_oss(struct copy *copy, struct err *err)
{
    return files_add_entries(copy, &oss_store_reader, err);
}

static struct file_source *new_s3_source(const void *options, const struct host *host, struct err *err)
{
    return new_source(options, false, host, err);
}

static void *create_s3_reader(const void *options, const struct host *host, struct err *err)
{
    return new_s3_source(options, host, err);
}

const struct store_reader s3_store_reader = {new_s3_source, .path_key = "object", .bare_keys = true};

static bool read_s3(struct copy *copy, struct err *err)
{
    return files_add_entries(copy, &s3_store_reader, err);
}

static bool parse_address(const struct endpoint_address *address, struct endpoint *endpoint, struct draft *draft,
                          struct err *err)
{
    (void)err;
    files_start_endpoint(address, endpoint, draft);
    draft_text(draft, &endpoint->access, "bucket", address->host);
    draft_text(draft, &endpoint->access, "accessId", address->user);
    /* Without an id, the store finds both parts of the login by itself. */
    if (json_get(&endpoint->access, "accessId") && !json_get(&endpoint->access, "accessKey"))
        draft_text(draft, &endpoint->access, "accessKey", address->password);
    return true;
}

#define OBJECT_ENDPOINT_CALLS .password_key = "accessKey", .parse = parse_address, FILE_ENDPOINT_CALLS

const struct endpoint_type s3_endpoint = {.schemes = "s3 s3a", .read = read_s3, OBJECT_ENDPOINT_CALLS};
const struct endpoint_type oss_endpoint = {.schemes = "oss", .read = read_oss, OBJECT_ENDPOINT_CALLS};

#define FIELD(member) .offset = offsetof(struct reader_config, member)
/* clang-format off */
static const struct opt s3_reader_options[] = {
    {.type = OPT_INCLUDE, FIELD(bucket), .nested = s3_options},
    {.name = "object", .type = OPT_STRINGS, FIELD(objects), .flags = OPT_TEMPLATE, .example = "[\"in/*.csv\"]",
     .help = "Keys, folders (read to any depth) or patterns, in which * is any text, / included. It or path is required."},
    {.name = "path", .type = OPT_STRINGS, FIELD(paths), .help = "Instead of object: a table's folders or globs, as for hdfsreader."},
    {.name = "fileFormat", .alias = "fileType", .type = OPT_CHOICE, FIELD(content.format), .choices = readable_formats,
     .fallback = "csv", .help = "The objects' format. text and csv are read the same way; s3reader trims only on request."},
    {.type = OPT_INCLUDE, FIELD(content), .nested = format_read_options},
    {.type = OPT_INCLUDE, FIELD(files), .nested = file_reading_options},
    {.type = OPT_INCLUDE, FIELD(hive), .nested = hive_read_options},
    {0},
};

static const struct opt oss_reader_options[] = {
    {.type = OPT_INCLUDE, .nested = s3_reader_options},
    {.type = OPT_INCLUDE, .nested = oss_unused_options},
    {.name = "enableInnerSplit", .type = OPT_IGNORED, .help = "splitFile lets several channels read one object."},
    {.name = "balanceThreshold", .type = OPT_IGNORED, .help = "Free channels take the next piece, so none is needed."},
    {0},
};
/* clang-format on */

const struct reader_plugin oss_reader = {
    .plugin = {.kind = PLUGIN_READER,
               .name = "ossreader",
               .summary = "Reads objects of any format from Aliyun OSS.",
               .options = oss_reader_options,
               .config_size = sizeof(struct reader_config),
               .unavailable = S3_UNAVAILABLE,
               .endpoint = &oss_endpoint},
    .create = create_oss_reader,
    FILE_SOURCE_CALLS,
};

const struct reader_plugin s3_reader = {
    .plugin = {.kind = PLUGIN_READER,
               .name = "s3reader",
               .summary = "Reads objects of any format from S3 or a store that speaks its protocol.",
               .options = s3_reader_options,
               .config_size = sizeof(struct reader_config),
               .unavailable = S3_UNAVAILABLE,
               .endpoint = &s3_endpoint},
    .create = create_s3_reader,
    FILE_SOURCE_CALLS,
};
