#include "plugins/file/file_read_back.h"

#include "data/batch_view.h"
#include "format/columnar/stored.h"
#include "format/text/lines.h"
#include "plugins/file/formats.h"
#include "plugins/file/hive_partitions.h"

struct output_reading {
    const struct file_sink *sink;
    struct file_list files;
    struct file_source_config source;
    struct format_read_config content;
    struct json names;
    const struct schema *written; /* The columns in the files. */
    const struct partition_layout *layout;
    struct schema whole;          /* Those and the partition columns, as round_trip gives them. */
    struct schema lines;          /* The columns of text or JSON Lines, as they are read. */
    struct read_format *decoding; /* The format that round_trip reads with. */
};

static void *create_reader(const void *config, const struct host *host, struct err *err)
{
    const struct output_reading *reading = config;
    struct file_source *job = formats_new_source(&reading->source, &reading->content, host, err);
    if (!job)
        return NULL;
    job->store = reading->sink->destination.store;
    job->listed = &reading->files;
    if (reading->lines.count > 0) {
        job->format->schema = reading->lines;
        job->format->needs_sample = false;
    }
    if (reading->layout->names.count == 0 || hive_partitions_place(job, reading->layout, err))
        return job;
    file_source_close(job);
    return NULL;
}

static const struct reader_plugin output_reader = {
    .plugin = {.kind = PLUGIN_READER, .name = "the target's reader"},
    .create = create_reader,
    FILE_SOURCE_CALLS,
};

/* A file that lasts as long as one batch. */
struct memory_file {
    struct output output;
    struct input input;
    struct buf content;
    size_t offset;
};

static bool write_memory(struct output *output, struct bytes data, struct err *err)
{
    struct buf *content = &((struct memory_file *)output)->content;
    buf_add_bytes(content, data);
    return buf_ok(content, err);
}

static struct memory_file *file_of(struct input *input)
{
    return (struct memory_file *)((char *)input - offsetof(struct memory_file, input));
}

static bool read_memory_at(struct input *input, uint64_t offset, char *out, size_t size, size_t *got, struct err *err)
{
    (void)err;
    struct bytes content = buf_bytes(&file_of(input)->content);
    *got = offset < content.size ? MIN_OF(size, content.size - offset) : 0;
    memcpy(out, content.data + MIN_OF(offset, content.size), *got);
    return true;
}

static bool read_memory(struct input *input, char *out, size_t size, size_t *got, struct err *err)
{
    bool read = read_memory_at(input, file_of(input)->offset, out, size, got, err);
    file_of(input)->offset += *got;
    return read;
}

static bool encode(const struct output_reading *reading, struct batch *batch, struct memory_file *file, struct err *err)
{
    const struct write_format *format = reading->sink->format;
    struct encoder *encoder = format->calls->open(format, &file->output, reading->written, err);
    if (!encoder)
        return false;
    bool encoded = encoder->calls->write(encoder, batch, err) && encoder->calls->finish(encoder, err);
    encoder->calls->close(encoder);
    return encoded;
}

static bool decode(const struct output_reading *reading, struct memory_file *file, struct batch *out, struct err *err)
{
    struct read_format *format = reading->decoding;
    struct decoder *decoder = format->calls->open(format, &file->input, WHOLE_FILE, err);
    if (!decoder)
        return false;
    bool end, decoded = decoder->calls->next(decoder, out, &end, err);
    decoder->calls->close(decoder);
    return decoded;
}

/* Date patterns, escapes, Base64 and the text of NULL all shape what a line holds, so the format itself is asked. */
static bool write_and_read(const struct read_back *self, struct batch *batch, struct batch *spare, struct err *err)
{
    static const struct output_calls output_calls = {.write = write_memory};
    static const struct input_calls input_calls = {.read = read_memory, .read_at = read_memory_at};
    const struct output_reading *reading = self->config;
    struct memory_file file = {{&output_calls}, {&input_calls, .name = self->name}, .offset = 0};
    batch->schema = reading->written;
    bool made = encode(reading, batch, &file, err) && decode(reading, &file, spare, err);
    buf_free(&file.content);
    if (made && (spare->marked > 0 || spare->rows != batch->rows - batch->marked))
        return err_set(err, ERR_FATAL, "with the writer's options, the rows of %s cannot be told apart again",
                       self->name);
    return made;
}

static struct batch *round_trip(const struct read_back *self, struct batch *batch, struct batch *spare, struct err *err)
{
    const struct output_reading *reading = self->config;
    bool made =
        batch_reset(spare, &reading->lines, batch->rows, SIZE_MAX, err) && write_and_read(self, batch, spare, err);
    return made ? spare : NULL;
}

/* A folder's name has no type, so partition columns are compared as text. */
static struct batch *round_trip_partitioned(const struct read_back *self, struct batch *batch, struct batch *spare,
                                            struct err *err)
{
    const struct output_reading *reading = self->config;
    const struct partition_layout *layout = reading->layout;
    struct batch_view written, read;
    if (!partition_layout_to_text(layout, batch, err))
        return NULL;
    if (!reading->decoding)
        return batch;
    if (!batch_reset(spare, &reading->whole, batch->rows, SIZE_MAX, err))
        return NULL;
    if (!batch_view_begin(&read, spare, &reading->lines, layout->data_columns, err) ||
        !batch_view_begin(&written, batch, reading->written, layout->data_columns, err))
        return NULL;
    bool made = write_and_read(self, batch, spare, err);
    batch_view_end(&written, batch);
    batch_view_end(&read, spare);
    spare->shapes = NULL;
    for (size_t row = 0, kept = 0; made && row < batch->rows; kept += batch->fates[row++] == ROW_KEPT)
        for (size_t i = 0; batch->fates[row] == ROW_KEPT && i < layout->names.count; i++)
            column_set(&spare->columns[layout->columns[i]], kept, column_get(&batch->columns[layout->columns[i]], row));
    return made ? spare : NULL;
}

static bool read_as_written(struct file_sink *job, struct text_read_config *config, struct err *err)
{
    const struct text_write_config *written = &job->content->text;
    struct line_style style;
    if (!line_style_init(&style, written, job->host, &job->arena, err))
        return false;
    bool quoting = style.quote != NO_BYTE;
    const char *terminator = style.terminator.data;
    bool line_break = strcmp(terminator, "\n") == 0 || strcmp(terminator, "\r\n") == 0 || strcmp(terminator, "\r") == 0;
    bool backslashes = quoting ? style.backslashes : style.on_delimiter == ON_DELIMITER_ESCAPE;
    config->delimiter = style.delimiter.data;
    config->encoding = written->encoding;
    config->null_text = written->null_text;
    config->skip_header = written->header.count > 0;
    config->csv = (struct csv_config){.quoting = quoting,
                                      .skip_empty = quoting,
                                      .quote = written->csv.quote,
                                      .record_delimiter = line_break ? NULL : terminator,
                                      .escape_mode = backslashes ? ESCAPE_BY_BACKSLASH : ESCAPE_BY_DOUBLING};
    return true;
}

static bool read_by_name(struct output_reading *reading, struct arena *arena, struct err *err)
{
    const struct schema *schema = reading->written;
    reading->names =
        (struct json){JSON_ARRAY, .items = ARENA_NEW(arena, struct json, schema->count), .count = schema->count};
    if (!reading->names.items)
        return err_no_memory(err);
    for (size_t i = 0; i < schema->count; i++)
        reading->names.items[i] = (struct json){JSON_STRING, .text = bytes_of(schema->fields[i].name)};
    reading->content.text.columns = &reading->names;
    return true;
}

/* In text, numbers are compared by their value, so 1.5 is 1.50. All else is compared as it is read. */
static bool plan_lines(struct file_sink *job, struct output_reading *reading, struct read_back *back, struct err *err)
{
    size_t count = reading->written->count;
    bool text = job->content->format <= FORMAT_CSV;
    struct field *read = ARENA_NEW(&job->arena, struct field, count),
                 *compared = ARENA_NEW(&job->arena, struct field, count);
    if (!read || !compared)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        const struct field *field = &reading->written->fields[i];
        bool number = text && type_is_number(field->type) && !(field->flags & FIELD_LOOSE);
        read[i] = (struct field){field->name, .flags = FIELD_LOOSE};
        compared[i] = (struct field){field->name, number ? TYPE_DECIMAL : TYPE_NULL, .flags = FIELD_LOOSE};
    }
    reading->lines = (struct schema){read, count, .named = true, .ragged = text};
    back->schema.fields = compared;
    back->round_trip = round_trip;
    if (!(reading->decoding = formats_read_format(&reading->content, job->host, &job->arena, err)))
        return false;
    reading->decoding->schema = reading->lines;
    return true;
}

/* ORC fills a char(n) up with spaces. */
static bool plan_table(struct file_sink *job, struct read_back *back, struct err *err)
{
    struct field *fields = ARENA_NEW(&job->arena, struct field, back->schema.count);
    if (!fields)
        return err_no_memory(err);
    for (size_t i = 0; i < back->schema.count; i++) {
        fields[i] = back->schema.fields[i];
        if (fields[i].native == STORED_CHAR && job->content->format == FORMAT_ORC)
            fields[i].flags |= FIELD_PADDED;
    }
    back->schema.fields = fields;
    return true;
}

/* So far `back` describes only the columns in the files. */
static bool add_partition_columns(struct file_sink *job, const struct schema *whole, struct output_reading *reading,
                                  struct read_back *back, struct err *err)
{
    const struct partition_layout *layout = reading->layout;
    struct field *compared = ARENA_NEW(&job->arena, struct field, whole->count),
                 *read = ARENA_NEW(&job->arena, struct field, whole->count);
    if (!compared || !read)
        return err_no_memory(err);
    for (size_t i = 0; i < whole->count; i++)
        compared[i] = read[i] = (struct field){whole->fields[i].name, .flags = FIELD_LOOSE};
    for (size_t i = 0; i < layout->data_count; i++)
        compared[layout->data_columns[i]] = back->schema.fields[i];
    reading->whole = (struct schema){read, whole->count, .named = true};
    back->schema = *whole;
    back->schema.fields = compared;
    back->round_trip = round_trip_partitioned;
    return true;
}

static bool plan_columns(struct file_sink *job, const struct schema *whole, struct output_reading *reading,
                         struct read_back *back, struct err *err)
{
    int format = job->content->format;
    bool partitioned = reading->layout->names.count > 0 && whole->count > 0;
    if (partitioned) {
        struct schema *data = ARENA_NEW(&job->arena, struct schema, 1);
        if (!(data || err_no_memory(err)) || !partition_layout_data(reading->layout, whole, data, &job->arena, err))
            return false;
        reading->written = data;
    }
    back->schema = *reading->written;
    if (!(format <= FORMAT_CSV ? read_as_written(job, &reading->content.text, err)
                               : read_by_name(reading, &job->arena, err)))
        return false;
    if (!(format == FORMAT_PARQUET || format == FORMAT_ORC ? plan_table(job, back, err)
                                                           : plan_lines(job, reading, back, err)))
        return false;
    return !partitioned || add_partition_columns(job, whole, reading, back, err);
}

/* Two entries of a job may use one path on two servers. */
static const char *identify_target(struct file_sink *job, const char *name, const char *suffix)
{
    static const char *const addresses[] = {"host", "port", "defaultFS", "endpoint", "bucket"};
    const char *identity = arena_printf(&job->arena, "%s %s", name, suffix);
    for (size_t i = 0; identity && i < COUNT_OF(addresses); i++) {
        const struct json *address = json_get(job->host->parameters, addresses[i]);
        if (address)
            identity = arena_printf(&job->arena, "%s %.*s", identity, BYTES_ARGS(address->text));
    }
    return identity;
}

bool file_sink_read_back(void *self, const struct read_back_request *request, struct read_back *back, struct err *err)
{
    struct file_sink *job = self;
    const struct sink_target *target = sink_target_of(job, request->table);
    const struct destination *to = &target->to;
    if (job->to_stdout)
        return host_refuse(job->host, "path", err, "standard output cannot be read back");
    int format = job->content->format;
    if (format == FORMAT_SQL)
        return host_refuse(job->host, "fileFormat", err,
                           "INSERT statements cannot be read back; verify the table that they were run on");
    struct output_reading *reading = ARENA_NEW(&job->arena, struct output_reading, 1);
    const char *name = path_join(&job->arena, to->folder, to->prefix);
    if (!reading || !name)
        return err_no_memory(err);
    *reading = (struct output_reading){
        .sink = job,
        .source = {.compress = job->compression > COMPRESSION_NONE ? compression_name(job->compression) : NULL,
                   .split_files = true},
        .content = {format, .text.max_record_size = 1 << 30, .utc_timestamps = job->content->utc_timestamps,
                    .memory_limit = INT32_MAX},
        .written = request->schema,
        .layout = &target->layout,
    };
    *back =
        (struct read_back){name, identify_target(job, name, to->suffix), .config = reading, .schema = *request->schema};
    if (!back->place)
        return err_no_memory(err);
    if (!destination_find(to, FILES_WITH_ROWS, SIZE_MAX, &job->listing, &job->arena, &reading->files, err))
        return err_wrap(err, "%s.path", job->host->path);
    back->reader = reading->files.count > 0 ? &output_reader : NULL;
    return plan_columns(job, request->schema, reading, back, err);
}
