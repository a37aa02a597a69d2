/* Files of any format on this machine's file system. */
#include <string.h>

#include "plugins/file/endpoint/endpoint.h"
#include "plugins/file/file.h"
#include "plugins/file/formats.h"
#include "plugins/file/rolling_sink.h"
#include "plugins/file/stores/readers.h"

struct reader_config {
    struct file_source_config files;
    struct format_read_config content;
};

struct writer_config {
    struct file_sink_config files;
    struct format_write_config content;
};

static struct file_source *new_source(const void *options, const struct host *host, struct err *err)
{
    const struct reader_config *config = options;
    struct file_source *job = formats_new_source(&config->files, &config->content, host, err);
    if (!job)
        return NULL;
    job->store = local_store_open(host, err);
    if (job->store)
        return job;
    file_source_close(job);
    return NULL;
}

static void *create_writer(const void *options, const struct host *host, struct err *err)
{
    const struct writer_config *config = options;
    struct file_sink *job = formats_new_sink(&config->files, &config->content, DEFAULTS_OWN, host, err);
    if (!job)
        return NULL;
    job->to_stdout = strcmp(config->files.folder, "-") == 0;
    if (rolling_sink_init(job, (struct rolling_rules){0}, err))
        job->destination.store = local_store_open(host, err);
    if (job->destination.store)
        return job;
    file_sink_close(job);
    return NULL;
}

/* clang-format off */
static const struct opt reader_options[] = {
    {.type = OPT_INCLUDE, .offset = offsetof(struct reader_config, files), .nested = file_source_options},
    {.name = "fileFormat", .alias = "fileType", .type = OPT_CHOICE, .offset = offsetof(struct reader_config, content.format),
     .choices = readable_formats, .fallback = "csv",
     .help = "text and csv are read the same way, as in DataX; csvReaderConfig turns quoting off. jsonl is JSON Lines."},
    {.type = OPT_INCLUDE, .offset = offsetof(struct reader_config, content), .nested = format_read_options},
    {0},
};

static const struct opt writer_options[] = {
    {.type = OPT_INCLUDE, .offset = offsetof(struct writer_config, files), .nested = file_sink_options},
    {.name = "fileFormat", .alias = "fileType", .type = OPT_CHOICE, .offset = offsetof(struct writer_config, content.format),
     .choices = writable_formats, .fallback = "text", .flags = OPT_TEMPLATE, .example = "\"csv\"",
     .help = "text joins values as they are, csv quotes them where needed, jsonl is JSON Lines, and sql writes INSERT "
             "statements."},
    {.type = OPT_INCLUDE, .offset = offsetof(struct writer_config, content), .nested = format_write_options},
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
    if (strcmp(address->path, "-") == 0) {
        endpoint->kind = ENDPOINT_PIPE;
        endpoint->single = true;
    }
    return true;
}

const struct store_reader txtfile_store_reader = {new_source, .path_key = "path"};

static bool read_files(struct copy *copy, struct err *err)
{
    return files_add_entries(copy, &txtfile_store_reader, err);
}

static const struct endpoint_type endpoint_type = {
    .schemes = "file", .parse = parse_address, .read = read_files, FILE_ENDPOINT_CALLS};

const struct reader_plugin txtfile_reader = {
    .plugin = {.kind = PLUGIN_READER,
               .name = "txtfilereader",
               .summary = "Reads CSV, delimited text, JSON Lines, Parquet or ORC from local files.",
               .options = reader_options,
               .config_size = sizeof(struct reader_config),
               .endpoint = &endpoint_type},
    .create = create_reader,
    FILE_SOURCE_CALLS,
};

const struct writer_plugin txtfile_writer = {
    .plugin = {.kind = PLUGIN_WRITER,
               .name = "txtfilewriter",
               .summary = "Writes CSV, delimited text, JSON Lines, Parquet, ORC or INSERT statements to local files.",
               .options = writer_options,
               .config_size = sizeof(struct writer_config),
               .endpoint = &endpoint_type},
    .create = create_writer,
    ROLLING_SINK_CALLS,
};
