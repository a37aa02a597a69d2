#include "plugins/file/file_source.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "base/json/write.h"
#include "base/log.h"
#include "plugins/file/table_folders.h"

enum { SMALLEST_PIECE = 64 * 1024, MAX_REHEARSED = 1000, REHEARSAL_BYTES = 64 * 1024 };

/* A file or a piece of one, from its bytes to its rows. */
struct file_reading {
    struct file_source *job;
    struct piece piece;
    struct input *file;
    struct unpacker *unpacker;
    struct input *content; /* What `decoder` reads: the file, or an entry of it. NULL after the last. */
    struct decoder *decoder;
};

struct file_source *file_source_new(const struct file_source_config *config, const struct host *host, struct err *err)
{
    enum compression compression;
    if (!compression_parse(config->compress, &compression, err)) {
        (void)err_wrap(err, "%s.compress", host->path);
        return NULL;
    }
    for (size_t i = 0; i < config->paths.count; i++) {
        if (is_blank(config->paths.items[i])) {
            (void)host_refuse(host, "path", err, "a path is empty");
            return NULL;
        }
    }
    struct file_source *job = malloc(sizeof *job);
    if (job)
        *job = (struct file_source){.config = config, .host = host, .compression = compression};
    else
        (void)err_no_memory(err);
    return job;
}

void file_source_close_task(void *task)
{
    struct file_reading *reading = task;
    if (!reading)
        return;
    if (reading->decoder)
        reading->decoder->calls->close(reading->decoder);
    unpacker_close(reading->unpacker);
    input_close(reading->file);
    free(reading);
}

void file_source_close(void *self)
{
    struct file_source *job = self;
    for (size_t i = 0; job->begun && i < job->files.count; i++)
        file_source_close_task(job->begun[i]);
    store_close(job->listed ? NULL : job->store);
    arena_free(&job->arena);
    free(job);
}

static bool next_content(struct file_reading *reading, struct err *err)
{
    struct read_format *format = reading->job->format;
    if (reading->decoder)
        reading->decoder->calls->close(reading->decoder);
    reading->decoder = NULL;
    if (!unpacker_next(reading->unpacker, &reading->content, err))
        return false;
    if (!reading->content)
        return true;
    reading->decoder = format->calls->open(format, reading->content, reading->piece, err);
    return reading->decoder != NULL;
}

static struct file_reading *start_reading(struct file_source *job, const struct file_info *file, struct piece piece,
                                          struct err *err)
{
    struct file_reading *reading = malloc(sizeof *reading);
    if (!reading) {
        (void)err_no_memory(err);
        return NULL;
    }
    piece.file_size = file->size;
    *reading = (struct file_reading){.job = job, .piece = piece};
    enum compression compression = piece.offset > 0 ? COMPRESSION_NONE : job->compression;
    reading->file = job->store->calls->open(job->store, file->path, piece.offset, err);
    if (reading->file)
        reading->unpacker = unpacker_open(reading->file, file->size, compression, err);
    if (reading->unpacker && next_content(reading, err))
        return reading;
    file_source_close_task(reading);
    return NULL;
}

void file_source_inspect(void *self)
{
    struct file_source *job = self;
    struct file_list files;
    struct err why;
    if (job->store->calls->inspect)
        job->store->calls->inspect(job->store);
    else if (!search_files_by(job->store, job->config->paths, job->search, &job->arena, &files, &why))
        log_warn("%s.path: %s", job->host->path, why.text);
}

static bool sample_file(struct file_source *job, size_t index, bool *described, struct err *err)
{
    struct piece piece = WHOLE_FILE;
    piece.survey = job->format->merges && job->files.items[index].kind != FILE_STREAM;
    struct file_reading *reading = start_reading(job, &job->files.items[index], piece, err);
    bool sampled = reading != NULL;
    for (bool enough = false; sampled && reading->decoder && !enough;) {
        bool known = false;
        sampled = reading->decoder->calls->describe(reading->decoder, &known, err);
        *described |= known;
        enough = known && !piece.survey;
        if (sampled && !enough)
            sampled = next_content(reading, err);
    }
    if (job->files.items[index].kind == FILE_STREAM)
        job->begun[index] = reading;
    else
        file_source_close_task(reading);
    return sampled;
}

static bool has_name(const char *pattern, struct bytes name)
{
    for (struct bytes rest = bytes_of(pattern), part; bytes_next_part(&rest, '/', &part);)
        if (bytes_equal(part, name))
            return true;
    return false;
}

/* Whether a name that `given` does not spell out starts with a dot, or with an underscore and is no partition. */
static bool is_marker_under(const char *path, const char *given)
{
    size_t same = 0;
    while (path[same] && path[same] == given[same])
        same++;
    bool wildcard = given[same] && strchr("*?[{", given[same]);
    bool whole = !given[same] && (!path[same] || path[same] == '/');
    while (!wildcard && !whole && same > 0 && path[same - 1] != '/')
        same--;
    for (const char *name = path + same; *name; name++)
        if ((name == path || name[-1] == '/') && (*name == '.' || (*name == '_' && name[strcspn(name, "=/")] != '=')) &&
            !(wildcard && has_name(given + same, bytes_between(name, strchrnul(name, '/')))))
            return true;
    return false;
}

static bool drop_markers(struct file_source *job, struct file_list *files, struct err *err)
{
    struct strings paths = job->config->paths;
    const char **given = ARENA_NEW(&job->arena, const char *, paths.count);
    for (size_t i = 0; i < paths.count; i++)
        if (!given || !(given[i] = search_tidy(&job->arena, paths.items[i])))
            return err_no_memory(err);
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        bool marker = true;
        for (size_t k = 0; marker && k < paths.count; k++)
            marker = is_marker_under(files->items[i].path, given[k]);
        if (marker)
            log_write(files->items[i].size > 0 && !strstr(files->items[i].path, ".crc") ? LOG_INFO : LOG_DEBUG,
                      "%s is passed over, as Hive and Spark do with names that start with _ or a dot",
                      files->items[i].path);
        else
            files->items[kept++] = files->items[i];
    }
    files->count = kept;
    return true;
}

static bool find_files(struct file_source *job, struct file_list *files, struct err *err)
{
    struct table_folder table;
    if (!search_files_by(job->store, job->config->paths, job->search, &job->arena, files, err) ||
        !table_folder_find(job->store, job->config->paths, *files, &job->arena, &table, err))
        return false;
    if (table.format)
        return table_folder_refuse(&table, err);
    return !job->skip_markers || drop_markers(job, files, err);
}

bool file_source_describe(void *self, struct source *source, struct err *err)
{
    struct file_source *job = self;
    struct file_list files;
    if (job->listed)
        files = *job->listed;
    else if (!find_files(job, &files, err))
        return err_wrap(err, "%s.path", job->host->path);
    struct table *tables = ARENA_NEW(&job->arena, struct table, files.count);
    job->begun = arena_array(&job->arena, files.count, sizeof(struct file_reading *));
    job->files = files;
    if (!tables || !job->begun)
        return err_no_memory(err);
    bool described = !job->format->needs_sample, repeatable = true;
    for (size_t i = 0; i < files.count; i++) {
        if ((!described || job->format->merges) && !sample_file(job, i, &described, err))
            return false;
        tables[i] = (struct table){files.items[i].path, &job->format->schema};
        repeatable &= files.items[i].kind != FILE_STREAM;
    }
    *source = (struct source){.tables = tables, .table_count = files.count, .repeatable = repeatable};
    return true;
}

/* The start of a file shows most faults: no permission, the wrong compression or encoding, another kind of file. */
static bool rehearse_file(struct file_source *job, const struct file_info *file, struct err *err)
{
    struct batch batch = {0};
    struct piece piece = WHOLE_FILE;
    piece.rehearsal = true;
    struct file_reading *reading = start_reading(job, file, piece, err);
    bool end;
    bool readable =
        reading && (job->format->ranged || (batch_reset(&batch, &job->format->schema, 1, REHEARSAL_BYTES, err) &&
                                            file_source_next(reading, &batch, &end, err)));
    file_source_close_task(reading);
    batch_free(&batch);
    return readable;
}

bool file_source_rehearse(void *self, struct err *err)
{
    struct file_source *job = self;
    for (size_t i = 0; i < MIN_OF(job->files.count, (size_t)MAX_REHEARSED); i++)
        if (job->files.items[i].kind == FILE_REGULAR && !rehearse_file(job, &job->files.items[i], err))
            return false;
    return true;
}

/* Enough pieces to give every channel the same amount, unless the job sets their size. */
static uint64_t choose_piece_size(const struct file_source *job)
{
    if (!(job->config->split_files || job->format->ranged) ||
        (job->config->split_size == 0 && job->host->channels <= 1))
        return UINT64_MAX;
    if (job->config->split_size > 0)
        return (uint64_t)job->config->split_size;
    uint64_t total = 0;
    for (size_t i = 0; i < job->files.count; i++)
        total += job->files.items[i].size;
    return MAX_OF(total / (uint64_t)job->host->channels + 1, (uint64_t)SMALLEST_PIECE);
}

/* Leaves `pieces` as it is if the file is read whole. */
static bool cut_file(struct file_source *job, const struct file_info *file, uint64_t piece_size, struct pieces *pieces,
                     struct err *err)
{
    if (file->kind != FILE_REGULAR || file->size <= piece_size)
        return true;
    struct file_reading *reading = start_reading(job, file, WHOLE_FILE, err);
    if (!reading)
        return false;
    bool plain = unpacker_compression(reading->unpacker) == COMPRESSION_NONE;
    if (!plain)
        log_info("%s is read whole: a compressed file cannot be split", file->path);
    bool cut = !plain ||
               job->format->calls->cut(job->format, reading->content, file->size, piece_size, &job->arena, pieces, err);
    file_source_close_task(reading);
    return cut;
}

static const char *piece_json(struct arena *arena, const struct file_info *file, struct piece piece, bool whole,
                              struct err *err)
{
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    json_put_string(&json, "path", file->path);
    json_put_uint(&json, "fileSize", file->size);
    json_put_int(&json, "modified", file->modified);
    if (!whole) {
        json_put_uint(&json, "offset", piece.offset);
        json_put_uint(&json, "ordinal", piece.first_ordinal);
    }
    if (piece.size != WHOLE_FILE.size)
        json_put_uint(&json, "size", piece.size);
    json_end_object(&json);
    return buf_keep(&text, arena, err);
}

bool file_source_split(void *self, struct splits *splits, struct err *err)
{
    struct file_source *job = self;
    uint64_t piece_size = choose_piece_size(job);
    struct split *items = NULL;
    size_t count = 0;
    for (size_t table = 0; table < job->files.count; table++) {
        const struct file_info *file = &job->files.items[table];
        struct piece whole = WHOLE_FILE;
        struct pieces pieces = {&whole, 1};
        if (!cut_file(job, file, piece_size, &pieces, err))
            return false;
        for (size_t i = 0; i < pieces.count; i++) {
            struct piece piece = pieces.items[i];
            const char *json = piece_json(&job->arena, file, piece, pieces.count == 1, err);
            items = arena_grow(&job->arena, items, count, sizeof *items);
            if (!json || !items)
                return err_no_memory(err);
            items[count++] = (struct split){table, json, MIN_OF(piece.size, file->size - piece.offset), 0};
        }
    }
    *splits = (struct splits){items, count};
    return true;
}

/* The offsets of pieces mean nothing in a file that was changed or replaced since it was cut. */
static bool check_unchanged(struct file_source *job, const char *path, const struct json *split, struct err *err)
{
    struct file_info now;
    if (!json_get(split, "offset"))
        return true;
    if (!job->store->calls->stat(job->store, path, &now, err))
        return false;
    int64_t modified = json_get_int(split, "modified", -1); /* Some FTP servers list no times. */
    if ((int64_t)now.size != json_get_int(split, "fileSize", -1) || (modified != 0 && now.modified != modified))
        return err_set(err, ERR_FATAL, "%s changed after it was split", path);
    return true;
}

void *file_source_open(void *self, const struct read_task *task, struct err *err)
{
    struct file_source *job = self;
    const struct file_info *file = &job->files.items[task->table];
    struct piece piece = {.offset = (uint64_t)json_get_int(task->split, "offset", 0),
                          .size = (uint64_t)json_get_int(task->split, "size", -1),
                          .first_ordinal = (uint64_t)json_get_int(task->split, "ordinal", 1)};
    struct file_reading *reading = file->kind == FILE_STREAM ? job->begun[task->table] : NULL;
    if (reading)
        job->begun[task->table] = NULL;
    else if (!(reading = start_reading(job, file, piece, err)))
        return NULL;
    if (!check_unchanged(job, file->path, task->split, err)) {
        file_source_close_task(reading);
        return NULL;
    }
    enum compression found = unpacker_compression(reading->unpacker);
    if (job->compression == COMPRESSION_UNSTATED && found != COMPRESSION_NONE)
        log_info("%s is read as %s, which its first bytes show it to be", file->path, compression_name(found));
    return reading;
}

bool file_source_next(void *task, struct batch *batch, bool *end, struct err *err)
{
    struct file_reading *reading = task;
    /* A batch holds rows of one entry of an archive, so that its origin is theirs. */
    while (reading->decoder && batch->rows == 0) {
        bool content_ended;
        batch->origin = arena_string(&batch->arena, reading->content->name);
        if (!batch->origin)
            return err_no_memory(err);
        if (!reading->decoder->calls->next(reading->decoder, batch, &content_ended, err) ||
            (content_ended && !next_content(reading, err)))
            return false;
    }
    *end = !reading->decoder;
    return true;
}

#define FIELD(member) .offset = offsetof(struct file_source_config, member)
/* clang-format off */
const struct opt file_source_options[] = {
    {.name = "path", .type = OPT_STRINGS, FIELD(paths), .flags = OPT_REQUIRED, .example = "[\"/data/in/*.csv\"]",
     .help = "Files, folders (read to any depth) or patterns, in which * is any text, / included, and ? is at most one "
             "character."},
    {.type = OPT_INCLUDE, .nested = file_reading_options},
    {0},
};

const struct opt file_reading_options[] = {
    {.name = "compress", .type = OPT_STRING, FIELD(compress), .example = "\"gzip\"",
     .help = "gzip, bzip2, zstd, zip, none, or Hadoop's hadoop-snappy, framing-snappy, lz4, deflate, lzo and lzo_deflate. "
             "Without it, each file's first bytes decide, or the ending that Hadoop gives it. Parquet and ORC files name "
             "their own."},
    {.name = "splitFile", .type = OPT_BOOL, FIELD(split_files), .fallback = "false",
     .help = "Lets several channels read one large uncompressed file. The rows are the same, but not their order. "
             "Parquet and ORC files are split without it."},
    {.name = "splitSize", .type = OPT_INT, FIELD(split_size), .min = 1, .max = INT64_MAX,
     .help = "With splitFile: bytes in each piece. By default the input is shared evenly among the channels."},
    {0},
};
/* clang-format on */
