/* Files of any format on HDFS, or on whatever else defaultFS names. */
#include "base/buf.h"
#include "plugins/file/endpoint/endpoint.h"
#include "plugins/file/file.h"
#include "plugins/file/hive_files.h"
#include "plugins/file/rolling_sink.h"
#include "plugins/file/stores/readers.h"
#include "storage/stores/stores.h"

struct reader_config {
    const char *root;
    struct hadoop_config hadoop;
    struct file_source_config files;
    struct hive_read_config hive;
    struct format_read_config content;
};

struct writer_config {
    const char *root;
    struct hadoop_config hadoop;
    struct file_sink_config files;
    struct format_write_config content;
};

/* As in Hadoop, a bare "host:port" is HDFS. */
static const char *whole_uri(const char *root, struct arena *arena, struct err *err)
{
    struct bytes text = bytes_trim(bytes_of(root));
    const char *uri = arena_printf(arena, "%s%.*s", strstr(root, ":/") ? "" : "hdfs://", BYTES_ARGS(text));
    if (!uri)
        (void)err_no_memory(err);
    return uri;
}

static bool check_absolute(const char *path, const struct host *host, struct err *err)
{
    return *path == '/' || host_refuse(host, "path", err, "%s must start with '/'", path);
}

static bool start_reader(struct file_source *job, const struct reader_config *config, struct err *err)
{
    const char *root = whole_uri(config->root, &job->arena, err), *unused;
    job->search = (struct search_rules){.style = PATTERN_HADOOP, .hadoop_folder = true};
    if (!root || !source_paths_within(job, root, config->files.paths, err) ||
        !hive_source_init(job, &config->hive, err))
        return false;
    for (size_t i = 0; i < job->config->paths.count; i++)
        if (!check_absolute(job->config->paths.items[i], job->host, err))
            return false;
    return (job->store = store_open_uri(root, "defaultFS", &config->hadoop, job->host, &unused, err)) != NULL;
}

static struct file_source *new_source(const void *options, const struct host *host, struct err *err)
{
    const struct reader_config *config = options;
    struct format_read_config content = config->content;
    content.text.hive_rows = content.format == FORMAT_TEXT && is_blank(content.text.csv.record_delimiter);
    struct file_source *job = formats_new_source(&config->files, &content, host, err);
    if (!job || start_reader(job, config, err))
        return job;
    file_source_close(job);
    return NULL;
}

static bool start_writer(struct file_sink *job, const struct writer_config *config, struct err *err)
{
    struct destination *to = &job->destination;
    const char *root = whole_uri(config->root, &job->arena, err), *unused;
    if (!root)
        return false;
    to->folder = path_within(root, to->folder, job->host, err);
    if (!to->folder || !check_absolute(to->folder, job->host, err))
        return false;
    if (strpbrk(to->folder, "*?"))
        return host_refuse(job->host, "path", err, "it may not hold a wildcard");
    to->scope = SCOPE_OWN_FILES;
    set_write_mode(to, config->files.mode);
    bool lines = config->content.format != FORMAT_PARQUET && config->content.format != FORMAT_ORC;
    struct rolling_rules rules = {.skips_empty = lines && config->content.text.header.count == 0};
    if (!add_hive_ending(job, config->content.format, config->files.compress, err) ||
        !rolling_sink_init(job, rules, err))
        return false;
    to->store = store_open_uri(root, "defaultFS", &config->hadoop, job->host, &unused, err);
    return to->store != NULL;
}

static void *create_writer(const void *options, const struct host *host, struct err *err)
{
    const struct writer_config *config = options;
    struct format_write_config content = config->content;
    if (!json_get(host->parameters, "nullFormat"))
        content.text.null_text = "";
    if (!json_get(host->parameters, "fieldDelimiter") && content.format == FORMAT_TEXT)
        content.text.delimiter = "\1";
    struct file_sink *job = formats_new_sink(&config->files, &content, DEFAULTS_DATAX_HIVE, host, err);
    if (!job || start_writer(job, config, err))
        return job;
    file_sink_close(job);
    return NULL;
}

#define READ(member) .offset = offsetof(struct reader_config, member)
#define WRITE(member) .offset = offsetof(struct writer_config, member)
#define ROOT_OPTION                                                                                                 \
    .name = "defaultFS", .type = OPT_STRING, .flags = OPT_REQUIRED | OPT_ADDRESS,                                   \
    .example = "\"hdfs://namenode:9000\"",                                                                          \
    .help = "hdfs://host:port or hdfs://nameservice; also webhdfs://, swebhdfs://, s3a://bucket, oss://bucket and " \
            "file:///."
/* clang-format off */
static const struct opt reader_options[] = {
    {ROOT_OPTION, READ(root)},
    {.name = "path", .type = OPT_STRINGS, READ(files.paths), .flags = OPT_REQUIRED, .example = "[\"/warehouse/orders\"]",
     .help = "Files, folders (read to any depth) or Hadoop globs. Empty files and work in progress are passed over."},
    {.name = "fileType", .alias = "fileFormat", .type = OPT_CHOICE, READ(content.format), .choices = readable_formats,
     .flags = OPT_REQUIRED, .example = "\"orc\"", .help = "The files' format. seq and rc files cannot be read."},
    {.type = OPT_INCLUDE, READ(content), .nested = format_read_options},
    {.type = OPT_INCLUDE, READ(files), .nested = file_reading_options},
    {.type = OPT_INCLUDE, READ(hive), .nested = hive_read_options},
    {.type = OPT_INCLUDE, READ(hadoop), .nested = hadoop_options},
    {.name = "pathFilter", .type = OPT_IGNORED, .help = "DataX does not read it either; use a glob in path."},
    {0},
};

static const struct opt writer_options[] = {
    {ROOT_OPTION, WRITE(root)},
    {.name = "path", .type = OPT_STRING, WRITE(files.folder), .flags = OPT_REQUIRED | OPT_ADDRESS, .example = "\"/warehouse/orders/dt=20240131\"",
     .help = "Folder of the table or partition. It is made if it is missing. @table stands for each source table's name."},
    {.name = "fileName", .type = OPT_STRING, WRITE(files.prefix), .flags = OPT_REQUIRED, .example = "\"orders\"",
     .help = "Start of each file's name. Two underscores and a unique part follow."},
    {.name = "fileType", .alias = "fileFormat", .type = OPT_CHOICE, WRITE(content.format), .choices = writable_formats,
     .flags = OPT_REQUIRED, .example = "\"orc\"",
     .help = "The files' format. Unless the job says otherwise, text has U+0001 between values and an empty field for NULL."},
    {.name = "writeMode", .type = OPT_CHOICE, WRITE(files.mode), .choices = hive_write_modes, .flags = OPT_REQUIRED,
     .example = "\"truncate\"",
     .help = "Once the new files are safe, truncate removes this fileName's earlier ones, and overwrite every other file "
             "in the folder. append keeps them, and nonConflict fails if this fileName has any."},
    {.name = "compress", .type = OPT_STRING, WRITE(files.compress), .example = "\"snappy\"",
     .help = "For text: gzip, bzip2, zstd, snappy, lz4 or deflate, whose ending is added to the name. For ORC and "
             "Parquet: the codec inside the file."},
    {.name = "suffix", .type = OPT_STRING, WRITE(files.suffix), .help = "End of each file's name, before the codec's."},
    {.type = OPT_INCLUDE, WRITE(content), .nested = format_write_options},
    {.type = OPT_INCLUDE, WRITE(hadoop), .nested = hadoop_options},
    {.name = "createPath", .type = OPT_IGNORED, .help = "A missing folder is always made."},
    {0},
};
/* clang-format on */

static void *create_reader(const void *options, const struct host *host, struct err *err)
{
    return new_source(options, host, err);
}

static bool parse_address(const struct endpoint_address *address, struct endpoint *endpoint, struct draft *draft,
                          struct err *err)
{
    (void)err;
    files_start_endpoint(address, endpoint, draft);
    draft_text(draft, &endpoint->access, "defaultFS", draft_printf(draft, "%s://%s", address->scheme, address->host));
    draft_text(draft, &endpoint->access, "hdfsUsername", address->user);
    return true;
}

const struct store_reader hdfs_store_reader = {new_source, .path_key = "path", .hadoop_patterns = true};

static bool read_files(struct copy *copy, struct err *err)
{
    return files_add_entries(copy, &hdfs_store_reader, err);
}

static const struct endpoint_type endpoint_type = {
    .schemes = "hdfs webhdfs swebhdfs", .parse = parse_address, .read = read_files, FILE_ENDPOINT_CALLS};

const struct reader_plugin hdfs_reader = {
    .plugin = {.kind = PLUGIN_READER,
               .name = "hdfsreader",
               .summary = "Reads Hive's text, ORC and Parquet files from HDFS, with no JVM.",
               .options = reader_options,
               .config_size = sizeof(struct reader_config),
               .endpoint = &endpoint_type},
    .create = create_reader,
    FILE_SOURCE_CALLS,
};

const struct writer_plugin hdfs_writer = {
    .plugin = {.kind = PLUGIN_WRITER,
               .name = "hdfswriter",
               .summary = "Writes Hive's text, ORC and Parquet files to HDFS, with no JVM.",
               .options = writer_options,
               .config_size = sizeof(struct writer_config),
               .endpoint = &endpoint_type},
    .create = create_writer,
    ROLLING_SINK_CALLS,
};
