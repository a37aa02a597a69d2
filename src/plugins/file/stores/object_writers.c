/* DataX's osswriter and Addax's s3writer. */
#include "base/buf.h"
#include "plugins/file/file.h"
#include "plugins/file/hive_files.h"
#include "plugins/file/rolling_sink.h"
#include "plugins/file/stores/object_endpoints.h"
#include "storage/stores/stores.h"

struct writer_config {
    struct s3_config bucket;
    const char *object;
    struct file_sink_config files;
    struct format_write_config content;
    const struct json *partition;
    int64_t max_mib;
    bool empty_files, single;
};

static const char *with_dot(struct arena *arena, const char *suffix)
{
    return is_blank(suffix) ? "" : arena_printf(arena, "%s%s", *suffix == '.' ? "" : ".", suffix);
}

/* Addax puts the unique part before the extension. */
static bool name_by_object(struct file_sink *job, const struct writer_config *config, bool aliyun, const char *root,
                           struct err *err)
{
    struct destination *to = &job->destination;
    const char *key = path_within(root, config->object, job->host, err);
    if (!key)
        return false;
    const char *name = path_name(key), *dot = aliyun || config->single || !*name ? NULL : strchr(name + 1, '.');
    if (config->single && !*name)
        return host_refuse(job->host, "object", err, "with writeSingleObject it must not end in '/'");
    to->naming = aliyun ? NAMING_HEX : NAMING_SHORT_HEX;
    to->folder = arena_copy(&job->arena, key, (size_t)(name - key));
    /* Hive passes over a name that starts with an underscore. */
    to->prefix = *name ? arena_copy(&job->arena, name, dot ? (size_t)(dot - name) : strlen(name)) : "part";
    to->suffix = dot && is_blank(to->suffix) ? dot : with_dot(&job->arena, to->suffix);
    if (config->single) {
        to->naming = NAMING_EXACT;
        to->suffix = "";
    }
    return (to->folder && to->prefix && to->suffix) || err_no_memory(err);
}

/* DataX hands ORC and Parquet to hdfswriter, with its `path` and `fileName`. */
static bool name_as_table(struct file_sink *job, const struct writer_config *config, const char *root, struct err *err)
{
    struct destination *to = &job->destination;
    if (!*to->prefix || config->single)
        return host_refuse(job->host, "object", err,
                           "required, unless both path and fileName are given without writeSingleObject");
    to->scope = SCOPE_OWN_FILES;
    to->folder = path_within(root, to->folder, job->host, err);
    if (!to->folder)
        return false;
    to->suffix = with_dot(&job->arena, to->suffix);
    if (!to->suffix)
        return err_no_memory(err);
    return add_hive_ending(job, config->content.format, config->files.compress, err);
}

static bool start_writer(struct file_sink *job, const struct writer_config *config, bool aliyun, struct err *err)
{
    struct destination *to = &job->destination;
    struct s3_config bucket = config->bucket;
    bucket.aliyun = aliyun;
    const char *root = arena_printf(&job->arena, "%s://%s", aliyun ? "oss" : "s3", bucket.bucket);
    if (!root)
        return err_no_memory(err);
    bool as_table = !is_blank(config->files.folder) && (*to->prefix || is_blank(config->object));
    if (!as_table && is_blank(config->object))
        return host_refuse(job->host, "object", err, "required, but missing or empty");
    if (!(as_table ? name_as_table(job, config, root, err) : name_by_object(job, config, aliyun, root, err)))
        return false;
    set_write_mode(to, config->files.mode);
    if (config->single && (to->mode == WRITE_APPEND || to->scope == SCOPE_FOLDER))
        return host_refuse(job->host, "writeMode", err, "with writeSingleObject it must be truncate or nonConflict");
    struct rolling_rules rules = {.single = config->single};
    if (!config->single)
        rules = (struct rolling_rules){!config->empty_files, false, (uint64_t)config->max_mib << 20,
                                       config->partition ? config->partition->count : 0};
    if (!rolling_sink_init(job, rules, err))
        return false;
    to->store = s3_store_open(&bucket, job->host, err);
    return to->store != NULL;
}

static void *create_writer(const struct writer_config *config, bool aliyun, const struct host *host, struct err *err)
{
    struct file_sink_config files = config->files;
    struct format_write_config content = config->content;
    files.prefix = files.prefix ? files.prefix : "";
    if (!aliyun && !json_get(host->parameters, "nullFormat"))
        content.text.null_text = "\\N";
    enum format_defaults defaults = aliyun ? DEFAULTS_DATAX_HIVE : DEFAULTS_ADDAX_HIVE;
    struct file_sink *job = formats_new_sink(&files, &content, defaults, host, err);
    if (!job || start_writer(job, config, aliyun, err))
        return job;
    file_sink_close(job);
    return NULL;
}

static void *create_oss_writer(const void *options, const struct host *host, struct err *err)
{
    return create_writer(options, true, host, err);
}

static void *create_s3_writer(const void *options, const struct host *host, struct err *err)
{
    return create_writer(options, false, host, err);
}

#define FIELD(member) .offset = offsetof(struct writer_config, member)
/* clang-format off */
static const struct opt s3_writer_options[] = {
    {.type = OPT_INCLUDE, FIELD(bucket), .nested = s3_options},
    {.name = "object", .type = OPT_STRING, FIELD(object), .flags = OPT_TEMPLATE | OPT_ADDRESS, .example = "\"out/orders\"",
     .help = "Start of each key. A unique part follows, which s3writer puts before the extension. It or path is required. "
             "@table stands for each source table's name."},
    {.name = "path", .type = OPT_STRING, FIELD(files.folder), .flags = OPT_ADDRESS, .help = "With fileName, instead of object: a folder, as for hdfswriter."},
    {.name = "fileName", .type = OPT_STRING, FIELD(files.prefix), .help = "With path: the start of each name."},
    {.name = "writeMode", .type = OPT_CHOICE, FIELD(files.mode), .choices = hive_write_modes, .flags = OPT_REQUIRED,
     .example = "\"truncate\"",
     .help = "Once the new objects are safe, truncate removes this name's earlier ones, and overwrite every other object "
             "in the folder. append keeps them, and nonConflict fails if this name has any."},
    {.name = "fileFormat", .alias = "fileType", .type = OPT_CHOICE, FIELD(content.format), .choices = writable_formats,
     .fallback = "text", .flags = OPT_TEMPLATE, .example = "\"csv\"",
     .help = "The objects' format, as for txtfilewriter. Unless the job says otherwise, s3writer writes \\N for NULL."},
    {.name = "suffix", .type = OPT_STRING, FIELD(files.suffix), .help = "End of each key. A dot is put before it if it has none."},
    {.name = "compress", .type = OPT_STRING, FIELD(files.compress), .example = "\"gzip\"", .help = "As for hdfswriter."},
    {.name = "maxFileSize", .type = OPT_INT, FIELD(max_mib), .fallback = "100000", .min = 1, .max = 1 << 30,
     .help = "MiB after which a task starts another object, with the header again."},
    {.name = "partition", .type = OPT_JSON, FIELD(partition),
     .help = "A list. That many of the last values of an object's first row go into its key."},
    {.name = "generateEmptyFile", .type = OPT_BOOL, FIELD(empty_files), .fallback = "true",
     .help = "Whether a task with no rows writes an object."},
    {.name = "writeSingleObject", .type = OPT_BOOL, FIELD(single), .fallback = "false",
     .help = "All tasks write one object, whose key is exactly object."},
    {.type = OPT_INCLUDE, FIELD(content), .nested = format_write_options},
    {0},
};

static const struct opt oss_writer_options[] = {
    {.type = OPT_INCLUDE, .nested = s3_writer_options},
    {.type = OPT_INCLUDE, .nested = oss_unused_options},
    {.name = "syncMode", .type = OPT_REFUSED, .help = "Rows are copied, not files; for files use a tool such as ossutil or rclone."},
    {.name = "truncateMode", .type = OPT_IGNORED, .help = "It belongs to syncMode."},
    {0},
};
/* clang-format on */

const struct writer_plugin oss_writer = {
    .plugin = {.kind = PLUGIN_WRITER,
               .name = "osswriter",
               .summary = "Writes objects of any format to Aliyun OSS.",
               .options = oss_writer_options,
               .config_size = sizeof(struct writer_config),
               .unavailable = S3_UNAVAILABLE,
               .endpoint = &oss_endpoint},
    .create = create_oss_writer,
    ROLLING_SINK_CALLS,
};

const struct writer_plugin s3_writer = {
    .plugin = {.kind = PLUGIN_WRITER,
               .name = "s3writer",
               .summary = "Writes objects of any format to S3 or a store that speaks its protocol.",
               .options = s3_writer_options,
               .config_size = sizeof(struct writer_config),
               .unavailable = S3_UNAVAILABLE,
               .endpoint = &s3_endpoint},
    .create = create_s3_writer,
    ROLLING_SINK_CALLS,
};
