/* Delimited text on this machine's file system. */
#include "format/text/text.h"
#include "plugins/file/file.h"
#include "plugins/file/file_sink.h"
#include "plugins/file/file_source.h"

struct reader_config {
    struct file_source_config files;
    struct text_read_config text;
    int file_format;
};

struct writer_config {
    struct file_sink_config files;
    struct text_write_config text;
};

static void *create_reader(const void *options, const struct host *host, struct err *err)
{
    const struct reader_config *config = options;
    struct file_source *job = file_source_new(&config->files, host, err);
    if (!job || ((job->store = local_store_open(host, err)) &&
                 (job->format = text_read_format(&config->text, host, &job->arena, err))))
        return job;
    file_source_close(job);
    return NULL;
}

static void *create_writer(const void *options, const struct host *host, struct err *err)
{
    const struct writer_config *config = options;
    struct file_sink *job = file_sink_new(&config->files, host, err);
    if (!job || ((job->destination.store = local_store_open(host, err)) &&
                 (job->format = text_write_format(&config->text, host, &job->arena, err))))
        return job;
    file_sink_close(job);
    return NULL;
}

static const char *const readable_formats[] = {"csv", "text", NULL};
/* clang-format off */
static const struct opt reader_options[] = {
    {.type = OPT_INCLUDE, .offset = offsetof(struct reader_config, files), .nested = file_source_options},
    {.type = OPT_INCLUDE, .offset = offsetof(struct reader_config, text), .nested = text_read_options},
    {.name = "fileFormat", .alias = "fileType", .type = OPT_CHOICE, .offset = offsetof(struct reader_config, file_format),
     .choices = readable_formats, .fallback = "csv",
     .help = "Both are read the same way, as in DataX. csvReaderConfig turns quoting off."},
    {0},
};

static const struct opt writer_options[] = {
    {.type = OPT_INCLUDE, .offset = offsetof(struct writer_config, files), .nested = file_sink_options},
    {.type = OPT_INCLUDE, .offset = offsetof(struct writer_config, text), .nested = text_write_options},
    {0},
};
/* clang-format on */

const struct reader_plugin txtfile_reader = {
    .plugin = {.kind = PLUGIN_READER,
               .name = "txtfilereader",
               .summary = "Reads CSV and other delimited text from local files, plain or compressed.",
               .options = reader_options,
               .config_size = sizeof(struct reader_config)},
    .create = create_reader,
    FILE_SOURCE_CALLS,
};

const struct writer_plugin txtfile_writer = {
    .plugin = {.kind = PLUGIN_WRITER,
               .name = "txtfilewriter",
               .summary = "Writes CSV, delimited text or INSERT statements to local files.",
               .options = writer_options,
               .config_size = sizeof(struct writer_config)},
    .create = create_writer,
    FILE_SINK_CALLS,
};
