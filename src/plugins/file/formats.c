#include "plugins/file/formats.h"

#include "format/columnar/stored.h"
#include "format/columnar/table_format.h"
#include "format/jsonl/jsonl.h"
#include "format/orc/orc.h"
#include "format/parquet/parquet_format.h"
#include "hive/types.h"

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

static bool parse_message(const char *text, const struct host *host, struct arena *arena, struct schema *schema,
                          const char **root_name, struct err *err)
{
    return parquet_parse_message(text, arena, schema, root_name, err) || err_wrap(err, "%s.parquetSchema", host->path);
}

static bool names_of_message(const char *text, const struct host *host, struct arena *arena, struct strings *names,
                             struct err *err)
{
    struct schema schema;
    const char *root_name, **items;
    if (!parse_message(text, host, arena, &schema, &root_name, err))
        return false;
    if (!(items = ARENA_NEW(arena, const char *, schema.count)))
        return err_no_memory(err);
    for (size_t i = 0; i < schema.count; i++)
        items[i] = schema.fields[i].name;
    *names = (struct strings){items, schema.count};
    return true;
}

struct read_format *formats_read_format(const struct format_read_config *config, const struct host *host,
                                        struct arena *arena, struct err *err)
{
    if (config->format <= FORMAT_CSV)
        return text_read_format(&config->text, host, arena, err);
    if (config->format == FORMAT_JSONL)
        return jsonl_read_format(&config->text, JSON_LINES, host, arena, err);
    bool parquet = config->format == FORMAT_PARQUET;
    struct table_format_config table = {
        .open = parquet ? parquet_open : orc_open,
        .options = {(size_t)config->memory_limit, config->utc_timestamps},
        .absent_as_null = config->absent_as_null,
        .by_name = config->absent_as_null,
        .merges = config->text.merge_schema,
        .ignored = config->ignored_indexes,
    };
    if (!picks_parse(&config->text, host, arena, &table.picks, err) ||
        (parquet && !is_blank(config->parquet_schema) &&
         !names_of_message(config->parquet_schema, host, arena, &table.names, err)))
        return NULL;
    return table_read_format(&table, host, arena, err);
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
    job->skip_markers = config->format > FORMAT_CSV;
    config = keep_config(&job->arena, config, sizeof *config, err);
    if (config)
        job->format = formats_read_format(config, host, &job->arena, err);
    if (job->format)
        return job;
    file_source_close(job);
    return NULL;
}

struct writing {
    struct file_sink *job;
    struct format_write_config *config;
    enum format_defaults defaults;
    const char *compress;
    struct schema *declared;
};

static bool choose_codec(const struct writing *writing, enum block_codec *codec, struct err *err)
{
    struct bytes name = bytes_trim(bytes_of(writing->compress ? writing->compress : ""));
    enum block_codec last = writing->config->format == FORMAT_ORC ? BLOCK_LZ4 : BLOCK_BROTLI;
    *codec = BLOCK_NONE;
    if (name.size == 0 && writing->defaults == DEFAULTS_OWN)
        *codec = BLOCK_SNAPPY;
    else if (bytes_is_any_case(name, "lz4_raw"))
        *codec = BLOCK_LZ4;
    else if (name.size > 0 && !bytes_is_any_case(name, "uncompressed"))
        while (*codec <= last && !bytes_is_any_case(name, block_codec_name(*codec)))
            ++*codec;
    if (*codec > last)
        return host_refuse(writing->job->host, "compress", err,
                           "\"%s\" is not one of snappy, zstd, gzip, zlib, lz4%s and none", writing->compress,
                           last == BLOCK_BROTLI ? ", brotli" : "");
    return block_codec_available(*codec, err) || err_wrap(err, "%s.compress", writing->job->host->path);
}

/* The message gives the types. If there is a column list too, that names its fields in the order of the values. */
static bool declare_by_message(const struct writing *writing, const char **root_name, struct err *err)
{
    const struct host *host = writing->job->host;
    struct schema message, *declared = writing->declared;
    if (!parse_message(writing->config->parquet_schema, host, &writing->job->arena, &message, root_name, err))
        return false;
    if (declared->count == 0)
        *declared = message;
    for (size_t i = 0; i < declared->count; i++) {
        struct field *field = &declared->fields[i];
        size_t found = table_find(&message, field->name);
        if (found == ABSENT_COLUMN)
            return host_refuse(host, "parquetSchema", err, "it has no field for the column %s", field->name);
        *field = message.fields[found];
        if (field->type == TYPE_NULL)
            return host_refuse(host, "parquetSchema", err, "%s is nested, and only flat columns can be written",
                               field->name);
        if (field->native == STORED_INT96 && !writing->config->utc_timestamps)
            field->type = TYPE_INSTANT;
    }
    return true;
}

static struct write_format *make_columnar_format(const struct writing *writing, struct err *err)
{
    struct file_sink *job = writing->job;
    const struct format_write_config *config = writing->config;
    struct parquet_write_options options = {.group_size = (size_t)config->group_size};
    if (!choose_codec(writing, &options.codec, err))
        return NULL;
    if (config->format == FORMAT_ORC)
        return orc_write_format(options.codec, options.group_size, job->host->exact, &job->arena, err);
    bool by_message = !is_blank(config->parquet_schema);
    if (by_message && !declare_by_message(writing, &options.root_name, err))
        return NULL;
    enum parquet_dialect dialect = by_message || writing->defaults == DEFAULTS_OWN ? PARQUET_STANDARD
                                   : config->utc_timestamps                        ? PARQUET_HIVE_WALL_CLOCK
                                                                                   : PARQUET_HIVE;
    return parquet_write_format(options, dialect, job->host, &job->arena, err);
}

static struct write_format *make_write_format(const struct writing *writing, struct err *err)
{
    struct file_sink *job = writing->job;
    struct format_write_config *config = writing->config;
    if (is_columnar(config->format))
        return make_columnar_format(writing, err);
    if (config->format == FORMAT_JSONL)
        return jsonl_write_format(&config->text, job->host, &job->arena, err);
    config->text.style = config->format == FORMAT_SQL   ? STYLE_SQL
                         : config->format == FORMAT_CSV ? STYLE_CSV
                                                        : STYLE_TEXT;
    return text_write_format(&config->text, job->host, &job->arena, err);
}

static bool set_up_sink(struct writing *writing, struct err *err)
{
    struct file_sink *job = writing->job;
    struct decimal_size bare =
        writing->defaults == DEFAULTS_DATAX_HIVE ? (struct decimal_size){10, 2} : (struct decimal_size){38, 18};
    struct schema *declared = writing->declared = ARENA_NEW(&job->arena, struct schema, 1);
    if (!declared)
        return err_no_memory(err);
    if (!hive_columns_parse(writing->config->columns, bare, job->host, &job->arena, declared, err))
        return false;
    job->format = make_write_format(writing, err);
    if (!job->format)
        return false;
    for (size_t i = 0; job->format->store_as && i < declared->count; i++) {
        struct field *field = &declared->fields[i];
        bool decimal = field->type == TYPE_DECIMAL;
        job->format->store_as(field);
        if (decimal && field->type != TYPE_DECIMAL)
            return host_refuse(job->host, "column", err,
                               "%s has more digits than a decimal can have here; make it a string", field->name);
    }
    job->content = writing->config;
    job->declared = declared->count > 0 ? declared : NULL;
    job->names =
        text_header_follows_source(&writing->config->text) ? (struct strings){0} : writing->config->text.header;
    job->fit = (struct fit_rules){.exact = writing->config->exact, .empty_as_null = writing->config->empty_as_null};
    return true;
}

struct file_sink *formats_new_sink(const struct file_sink_config *files, const struct format_write_config *config,
                                   enum format_defaults defaults, const struct host *host, struct err *err)
{
    struct file_sink_config outer = *files;
    if (is_columnar(config->format))
        outer.compress = "none";
    struct writing writing = {file_sink_new(&outer, host, err), .defaults = defaults, .compress = files->compress};
    if (!writing.job)
        return NULL;
    writing.config = keep_config(&writing.job->arena, config, sizeof *config, err);
    if (writing.config && set_up_sink(&writing, err))
        return writing.job;
    file_sink_close(writing.job);
    return NULL;
}

#define READ(member) .offset = offsetof(struct format_read_config, member)
#define WRITE(member) .offset = offsetof(struct format_write_config, member)
/* clang-format off */
const struct opt format_read_options[] = {
    {.type = OPT_INCLUDE, READ(text), .nested = text_read_options},
    {.name = "supportAddMiddleColumn", .type = OPT_BOOL, READ(absent_as_null), .fallback = "false",
     .help = "Parquet and ORC: a column that a file lacks is NULL and not an error, and an entry's name wins over its index."},
    {.name = "mergeSchema", .type = OPT_BOOL, READ(text.merge_schema), .fallback = "false",
     .help = "Parquet, ORC and JSON: takes the columns and their types from all files, and in JSON from all records, which "
             "are then read twice."},
    {.name = "ignoreIndex", .type = OPT_STRING, READ(ignored_indexes), .example = "\"1,4\"",
     .help = "Parquet and ORC: entries of column with these indexes are read as NULL."},
    {.name = "parquetSchema", .type = OPT_STRING, READ(parquet_schema),
     .help = "A Parquet message type. Indexes then count its fields, which are found in each file by name."},
    {.name = "parquetUtcTimestamp", .type = OPT_BOOL, READ(utc_timestamps), .fallback = "false",
     .help = "Parquet's INT96 is read as wall-clock time, as Impala writes it, and not as an instant."},
    {.name = "maxReadMemory", .type = OPT_INT, READ(memory_limit), .fallback = "536870912", .min = 1 << 20, .max = INT64_MAX,
     .help = "Parquet and ORC: most bytes of memory for reading one file. A file that needs more fails the job."},
    {.name = "skipEmptyOrcFile", .type = OPT_IGNORED, .help = "An empty ORC file always gives no rows."},
    {.name = "orcFileEmptySize", .type = OPT_IGNORED, .help = "A file's own footer says whether it is empty."},
    {.name = "printNullValueException", .type = OPT_IGNORED, .help = "A value that cannot be read is never made NULL."},
    {0},
};

const struct opt format_write_options[] = {
    {.type = OPT_INCLUDE, WRITE(text), .nested = text_write_options},
    {.name = "column", .type = OPT_JSON, WRITE(columns), .example = "[{\"name\": \"id\", \"type\": \"bigint\"}]",
     .help = "Names and Hive types of the columns, by position: tinyint, smallint, int, bigint, float, double, decimal(p,s), "
             "string, varchar(n), char(n), boolean, binary, date or timestamp. Without it they are the source's."},
    {.name = "partitionBy", .type = OPT_STRINGS, WRITE(partition_by), .example = "[\"dt\"]",
     .help = "Columns whose values name a row's folders, as in dt=2024-01-31, and are left out of its file. truncate then "
             "replaces the partitions that the reader's where covers, or all of them."},
    {.name = "replaceWhere", .type = OPT_STRING, WRITE(replace_where), .example = "\"dt = '2024-01-31'\"",
     .help = "With partitionBy: the partitions that the run replaces, in place of the reader's where. A row outside them "
             "fails its table."},
    {.name = "exactName", .type = OPT_BOOL, WRITE(exact_name), .fallback = "false",
     .help = "All tasks write one file, which is called fileName and suffix with no unique part; with @table, "
             "one for each source table. Not with writeMode append. Files in partitions keep the unique part."},
    {.name = "requireEmpty", .type = OPT_BOOL, WRITE(require_empty), .fallback = "false",
     .help = "In an incremental job, refuses a table that has no cursor yet if files of its name are there."},
    {.name = "exact", .type = OPT_BOOL, WRITE(exact), .fallback = "false",
     .help = "Rejects a row whose value would be rounded to its column's type, rather than count it."},
    {.name = "emptyAsNull", .type = OPT_BOOL, WRITE(empty_as_null), .fallback = "false",
     .help = "Empty text is NULL in a column of numbers or of partitionBy, and is counted."},
    {.name = "rowGroupSize", .alias = "stripeSize", .type = OPT_INT, WRITE(group_size), .fallback = "50331648", .min = 1, .max = 1 << 30,
     .help = "Parquet and ORC: bytes that each channel holds in memory before it writes a row group or a stripe."},
    {.name = "parquetSchema", .type = OPT_STRING, WRITE(parquet_schema),
     .help = "A flat Parquet message type, which gives the file's exact schema."},
    {.name = "parquetUtcTimestamp", .type = OPT_BOOL, WRITE(utc_timestamps), .fallback = "false",
     .help = "Parquet's INT96 holds wall-clock time as it is, and not the instant that it is in the job's zone."},
    {.name = "useRawDataTransf", .type = OPT_IGNORED, .help = "Values are always converted to their column's type."},
    {.name = "dataxParquetMode", .type = OPT_IGNORED, .help = "Values follow column, or without it parquetSchema."},
    {0},
};
/* clang-format on */
