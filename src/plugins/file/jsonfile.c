/* Addax's reader of JSON files on this machine's file system. */
#include "format/jsonl/jsonl.h"
#include "plugins/file/file.h"
#include "plugins/file/file_source.h"

struct reader_config {
    struct file_source_config files;
    struct text_read_config json;
    bool single_line;
};

static void *create_reader(const void *options, const struct host *host, struct err *err)
{
    const struct reader_config *config = options;
    /* To Addax any value but zip means that the file's first bytes decide, which also tell a zip archive. */
    struct file_source_config files = config->files;
    files.compress = NULL;
    struct file_source *job = file_source_new(&files, host, err);
    if (!job)
        return NULL;
    job->config = &config->files;
    job->skip_markers = true;
    enum json_layout layout = config->single_line ? JSON_LINES : JSON_WHOLE_FILE;
    job->store = local_store_open(host, err);
    if (job->store)
        job->format = jsonl_read_format(&config->json, layout, host, &job->arena, err);
    if (job->format)
        return job;
    file_source_close(job);
    return NULL;
}

#define FIELD(member) .offset = offsetof(struct reader_config, member)
/* clang-format off */
static const struct opt reader_options[] = {
    {.type = OPT_INCLUDE, FIELD(files), .nested = file_source_options},
    {.name = "column", .type = OPT_JSON, FIELD(json.columns), .flags = OPT_TEMPLATE,
     .example = "[{\"index\": \"$.id\", \"type\": \"long\"}]",
     .help = "Objects, each with an index (a JSONPath such as $.a.b) or a value (a constant), and perhaps a type (string, "
             "long, double, boolean, date or bytes), a format for a date, and a name. Without it, every key is read."},
    {.name = "singleLine", .type = OPT_BOOL, FIELD(single_line), .fallback = "true", .flags = OPT_TEMPLATE,
     .help = "Each line is a document and a row. With false each file is one document, in which the paths give arrays "
             "that are read in step."},
    {.name = "mergeSchema", .type = OPT_BOOL, FIELD(json.merge_schema), .fallback = "false",
     .help = "Takes the columns and their types from all records of all files, which are then read twice."},
    {.name = "encoding", .type = OPT_STRING, FIELD(json.encoding), .fallback = "UTF-8",
     .help = "Character set. A byte order mark overrides it."},
    {.name = "nullFormat", .type = OPT_STRING, FIELD(json.null_text), .help = "A string with this text is NULL."},
    {.name = "maxRecordSize", .type = OPT_INT, FIELD(json.max_record_size), .fallback = "134217728", .min = 1, .max = 1 << 30,
     .help = "Most bytes in one document. A longer one fails the job."},
    {0},
};
/* clang-format on */

const struct reader_plugin jsonfile_reader = {
    .plugin = {.kind = PLUGIN_READER,
               .name = "jsonfilereader",
               .summary = "Reads JSON Lines or whole JSON documents from local files, by JSONPath.",
               .options = reader_options,
               .config_size = sizeof(struct reader_config)},
    .create = create_reader,
    FILE_SOURCE_CALLS,
};
