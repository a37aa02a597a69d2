/* Files of any format on an FTP, FTPS or SFTP server. */
#include <stdlib.h>

#include "base/bytes.h"
#include "net/uri.h"
#include "plugins/file/endpoint/endpoint.h"
#include "plugins/file/file.h"
#include "plugins/file/formats.h"
#include "plugins/file/hive_partitions.h"
#include "plugins/file/rolling_sink.h"
#include "plugins/file/stores/readers.h"
#include "storage/stores/stores.h"

struct reader_config {
    struct ftp_config server;
    struct file_source_config files;
    struct format_read_config content;
    int64_t max_depth;
    const struct json *partitions;
};

struct writer_config {
    struct ftp_config server;
    struct file_sink_config files;
    struct format_write_config content;
};

static bool check_absolute(const struct ftp_config *server, const char *path, const struct host *host, struct err *err)
{
    return *path == '/' || server->protocol == PROTOCOL_SFTP ||
           host_refuse(host, "path", err, "%s must start with '/'", path);
}

static struct file_source *new_source(const void *options, const struct host *host, struct err *err)
{
    const struct reader_config *config = options;
    for (size_t i = 0; i < config->files.paths.count; i++)
        if (!check_absolute(&config->server, config->files.paths.items[i], host, err))
            return NULL;
    struct file_source *job = formats_new_source(&config->files, &config->content, host, err);
    if (!job)
        return NULL;
    job->search = (struct search_rules){.style = PATTERN_SHELL, .max_depth = (size_t)config->max_depth};
    if (hive_partitions_add(job, config->partitions, err))
        job->store = ftp_store_open(&config->server, host, err);
    if (job->store)
        return job;
    file_source_close(job);
    return NULL;
}

static void *create_writer(const void *options, const struct host *host, struct err *err)
{
    const struct writer_config *config = options;
    if (!check_absolute(&config->server, config->files.folder, host, err))
        return NULL;
    struct file_sink *job = formats_new_sink(&config->files, &config->content, DEFAULTS_OWN, host, err);
    if (!job)
        return NULL;
    if (rolling_sink_init(job, (struct rolling_rules){0}, err))
        job->destination.store = ftp_store_open(&config->server, host, err);
    if (job->destination.store)
        return job;
    file_sink_close(job);
    return NULL;
}

#define READ(member) .offset = offsetof(struct reader_config, member)
#define WRITE(member) .offset = offsetof(struct writer_config, member)
/* clang-format off */
static const struct opt reader_options[] = {
    {.type = OPT_INCLUDE, READ(server), .nested = ftp_options},
    {.name = "path", .type = OPT_STRINGS, READ(files.paths), .flags = OPT_REQUIRED, .example = "[\"/in/*.csv\"]",
     .help = "Files, folders (read to any depth) or patterns, in which * is any text within a name and ? one character."},
    {.name = "maxTraversalLevel", .type = OPT_INT, READ(max_depth), .fallback = "100", .min = 1, .max = INT64_MAX,
     .help = "A tree of more levels of folders than this, or than 100, fails the job."},
    {.name = "hivePartitionColumn", .type = OPT_JSON, READ(partitions), .example = "[\"day\"]",
     .help = "Columns whose values are in the names of folders such as day=1, as for hdfsreader."},
    {.name = "fileFormat", .alias = "fileType", .type = OPT_CHOICE, READ(content.format), .choices = readable_formats,
     .fallback = "csv", .help = "The files' format. text and csv are read the same way."},
    {.type = OPT_INCLUDE, READ(content), .nested = format_read_options},
    {.type = OPT_INCLUDE, READ(files), .nested = file_reading_options},
    {0},
};

static const struct opt writer_options[] = {
    {.type = OPT_INCLUDE, WRITE(server), .nested = ftp_options},
    {.type = OPT_INCLUDE, WRITE(files), .nested = file_sink_options},
    {.name = "fileFormat", .alias = "fileType", .type = OPT_CHOICE, WRITE(content.format), .choices = writable_formats,
     .fallback = "text", .flags = OPT_TEMPLATE, .example = "\"csv\"", .help = "The files' format, as for txtfilewriter."},
    {.type = OPT_INCLUDE, WRITE(content), .nested = format_write_options},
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
    struct json *access = &endpoint->access;
    struct bytes host;
    int port = 0;
    if (!uri_split_host(bytes_of(address->host), &host, &port))
        return err_set(err, ERR_CONFIG, "the URL's port is not a number from 1 to 65535");
    bool sftp = strcmp(address->scheme, "sftp") == 0;
    if (sftp && starts_with(endpoint->path, "/~/"))
        endpoint->path += strlen("/~/");
    files_start_endpoint(address, endpoint, draft);
    draft_text(draft, access, "protocol", address->scheme);
    draft_text(draft, access, "host", draft_keep(draft, host));
    if (port)
        draft_number(draft, access, "port", port);
    draft_text(draft, access, "username", address->user ? address->user : sftp ? getenv("USER") : "anonymous");
    draft_text(draft, access, "password", address->password);
    return true;
}

const struct store_reader ftp_store_reader = {new_source, .path_key = "path"};

static bool read_files(struct copy *copy, struct err *err)
{
    return files_add_entries(copy, &ftp_store_reader, err);
}

static const struct endpoint_type endpoint_type = {
    .schemes = "ftp ftps ftps-implicit sftp", .parse = parse_address, .read = read_files, FILE_ENDPOINT_CALLS};

const struct reader_plugin ftp_reader = {
    .plugin = {.kind = PLUGIN_READER,
               .name = "ftpreader",
               .summary = "Reads files of any format from an FTP, FTPS or SFTP server.",
               .options = reader_options,
               .config_size = sizeof(struct reader_config),
               .endpoint = &endpoint_type},
    .create = create_reader,
    FILE_SOURCE_CALLS,
};

const struct writer_plugin ftp_writer = {
    .plugin = {.kind = PLUGIN_WRITER,
               .name = "ftpwriter",
               .summary = "Writes files of any format to an FTP, FTPS or SFTP server.",
               .options = writer_options,
               .config_size = sizeof(struct writer_config),
               .endpoint = &endpoint_type},
    .create = create_writer,
    ROLLING_SINK_CALLS,
};
