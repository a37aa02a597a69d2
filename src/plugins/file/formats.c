#include "plugins/file/formats.h"

#include "base/bytes.h"

const char *const readable_formats[] = {"text", "csv", "parquet", "orc", "jsonl", NULL};
const char *const writable_formats[] = {"text", "csv", "parquet", "orc", "jsonl", "sql", NULL};

static bool is_columnar(int format)
{
    return format == FORMAT_PARQUET || format == FORMAT_ORC;
}

static void *keep_config(struct arena *arena, const void *config, size_t size, struct err *err)
{
    void *kept = arena_aligned(arena, size);
    if (!kept)
        (void)err_no_memory(err);
    return kept ? memcpy(kept, config, size) : NULL;
}

static struct read_format *make_read_format(struct file_source *job, const struct format_read_config *config,
                                            struct err *err)
{
    if (config->format <= FORMAT_CSV)
        return text_read_format(&config->text, job->host, &job->arena, err);
    (void)host_refuse(job->host, "fileFormat", err, "this build cannot read %s", readable_formats[config->format]);
    return NULL;
}

struct file_source *formats_new_source(const struct file_source_config *files, const struct format_read_config *config,
                                       const struct host *host, struct err *err)
{
    struct file_source_config outer = *files;
    if (is_columnar(config->format))
        outer.compress = "none";
    struct file_source *job = file_source_new(&outer, host, err);
    if (!job)
        return NULL;
    job->config = files;
    if ((config = keep_config(&job->arena, config, sizeof *config, err)) &&
        (job->format = make_read_format(job, config, err)))
        return job;
    file_source_close(job);
    return NULL;
}

static struct write_format *make_write_format(struct file_sink *job, struct format_write_config *config,
                                              struct err *err)
{
    config->text.style = config->format == FORMAT_SQL   ? STYLE_SQL
                         : config->format == FORMAT_CSV ? STYLE_CSV
                                                        : STYLE_TEXT;
    if (config->format <= FORMAT_CSV || config->format == FORMAT_SQL)
        return text_write_format(&config->text, job->host, &job->arena, err);
    (void)host_refuse(job->host, "fileFormat", err, "this build cannot write %s", writable_formats[config->format]);
    return NULL;
}

struct file_sink *formats_new_sink(const struct file_sink_config *files, const struct format_write_config *config,
                                   enum format_manner manner, const struct host *host, struct err *err)
{
    (void)manner;
    struct file_sink_config outer = *files;
    if (is_columnar(config->format))
        outer.compress = "none";
    struct file_sink *job = file_sink_new(&outer, host, err);
    if (!job)
        return NULL;
    struct format_write_config *kept = keep_config(&job->arena, config, sizeof *config, err);
    if (kept && (job->format = make_write_format(job, kept, err)))
        return job;
    file_sink_close(job);
    return NULL;
}

#define READ(member) .offset = offsetof(struct format_read_config, member)
#define WRITE(member) .offset = offsetof(struct format_write_config, member)
/* clang-format off */
const struct opt format_read_options[] = {
    {.type = OPT_INCLUDE, READ(text), .nested = text_read_options},
    {0},
};

const struct opt format_write_options[] = {
    {.type = OPT_INCLUDE, WRITE(text), .nested = text_write_options},
    {0},
};
/* clang-format on */
