#include "plugins/file/endpoint/to_files.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "data/table_mark.h"
#include "hive/partition_path.h"
#include "plugins/file/endpoint/formats.h"
#include "storage/destination.h"

/* clang-format off */
const struct endpoint_flag files_target_flags[] = {
    {.name = "partition-by", .value = "COLUMNS", .help = "Puts the rows into folders called column=value, as Hive does."},
    {.name = "empty-as-null", .help = "With --partition-by: puts empty text into the partition for NULL."},
    {0},
};
/* clang-format on */

static bool has_ending(const struct endpoint *target)
{
    struct stat status;
    if (target->local && stat(target->path, &status) == 0)
        return !S_ISDIR(status.st_mode);
    return strchr(path_name(target->path), '.') != NULL;
}

bool files_path_is_one_file(const struct endpoint *target)
{
    return !table_mark_is_in(target->path) && has_ending(target);
}

static const char *partition_columns(const struct copy *copy)
{
    return json_get_string(&copy->flags->own, "partition-by");
}

static bool reads_text(const struct copy *copy)
{
    for (const struct copy_entry *entry = copy->entries; entry; entry = entry->next)
        if (entry->reads_text)
            return true;
    return false;
}

static bool put_text_options(struct copy *copy, enum copy_format format, struct json *writer, struct err *err)
{
    static const struct text_flags defaults;
    const struct text_flags *given = reads_text(copy) ? &defaults : &copy->flags->text;
    struct draft *draft = copy->draft;
    bool tabs = given->delimiter ? strcmp(given->delimiter, "tab") == 0 || strcmp(given->delimiter, "\\t") == 0
                                 : format == COPY_TSV;
    if (given->header && strcmp(given->header, "yes") != 0 && strcmp(given->header, "no") != 0)
        return err_set(err, ERR_CONFIG, "--header: expected yes or no");
    if (!given->header || strcmp(given->header, "yes") == 0)
        draft_text(draft, draft_list(draft, writer, "header"), NULL, "*");
    draft_text(draft, writer, "fieldDelimiter", tabs ? "\t" : given->delimiter);
    draft_text(draft, writer, "encoding", given->encoding);
    draft_text(draft, writer, "nullFormat", given->null_text ? given->null_text : "");
    draft_text(draft, writer, "byteEncoding", "base64");
    return true;
}

bool files_check(struct copy *copy, enum endpoint_side side, struct err *err)
{
    if (side == ENDPOINT_SOURCE)
        return true;
    if (partition_columns(copy) && (copy->target->kind == ENDPOINT_PIPE || has_ending(copy->target)))
        return err_set(err, ERR_CONFIG, "--partition-by makes folders, so give a folder, with / at its end");
    if (!partition_columns(copy) && json_get(&copy->flags->own, "empty-as-null"))
        return err_set(err, ERR_CONFIG, "--empty-as-null is for --partition-by");
    if (copy->target->kind == ENDPOINT_FILES && copy->mode == COPY_REPLACE && !partition_columns(copy) &&
        copy->filtered)
        return err_set(err, ERR_CONFIG,
                       "--mode replace would drop the rows outside --where, since a file is replaced whole; write to "
                       "another name, or remove the file first");
    if (copy->mode == COPY_UPSERT)
        return err_set(err, ERR_CONFIG, "--mode upsert needs a database as the target; files take append or replace");
    if (copy->target->kind == ENDPOINT_PIPE)
        return !(copy->flags->incremental || copy->flags->resume) ||
               err_set(err, ERR_CONFIG,
                       "--incremental and --resume keep their progress in the target, and a pipe cannot");
    return !copy->target->single || copy->mode != COPY_APPEND ||
           err_set(err, ERR_CONFIG, "rows are appended as new files, so give a folder in place of %s",
                   copy->target->shown);
}

/* The writer sees to this itself where `path` has "@table". */
static const char *visible_table_name(const struct copy *copy, const struct copy_entry *entry, const char *path)
{
    struct strings named = copy->flags->tables;
    bool only_one = table_mark_is_in(entry->table) && !table_mark_is_in(path) && named.count == 1;
    const char *name = only_one ? table_mark_fill(entry->table, named.items[0], copy->draft->arena) : entry->table;
    return !name ? NULL : *name == '_' ? hive_visible_name(name, copy->draft->arena) : entry->table;
}

bool files_write(struct copy *copy, struct copy_entry *entry, struct err *err)
{
    struct json *writer = &entry->writer;
    struct draft *draft = copy->draft;
    bool by_table = partition_columns(copy) || table_mark_is_in(copy->target->path);
    const char *path = by_table ? table_mark_copy_folder(copy, entry) : copy->target->path;
    bool pipe = copy->target->kind == ENDPOINT_PIPE, one_file = pipe || has_ending(copy->target);
    struct file_name name = copy_read_name(one_file ? path : "");
    enum copy_format format = copy_parse_format(copy->flags->format);
    if (format == COPY_UNKNOWN && name.format == COPY_UNKNOWN && one_file && !pipe)
        return err_set(err, ERR_CONFIG, "the name %s tells no format: give --format, or end a folder's name with /",
                       copy->target->shown);
    if (format == COPY_UNKNOWN)
        format = name.format == COPY_UNKNOWN ? COPY_CSV : name.format;
    const char *compression = copy->flags->compress ? copy->flags->compress : name.compression;
    const char *folder = one_file && !pipe ? path_parent(draft->arena, path) : path;
    const char *table = by_table ? visible_table_name(copy, entry, path) : entry->table;
    if (!folder || !table)
        return err_no_memory(err);
    draft_text(draft, writer, "path", *folder ? folder : ".");
    draft_text(draft, writer, "fileName", one_file ? draft_keep(draft, name.stem) : table);
    if (!pipe)
        draft_text(draft, writer, "suffix",
                   one_file ? name.stem.data + name.stem.size : copy_format_ending(draft, format, compression));
    draft_text(draft, writer, "partitionBy", partition_columns(copy));
    if (json_get(&copy->flags->own, "empty-as-null"))
        draft_true(draft, writer, "emptyAsNull");
    if (copy->mode != COPY_APPEND && !pipe)
        draft_true(draft, writer, "exactName");
    if (copy->flags->incremental && !copy->flags->mode)
        draft_true(draft, writer, "requireEmpty");
    draft_text(draft, writer, "writeMode",
               copy->mode == COPY_APPEND    ? "append"
               : copy->mode == COPY_REPLACE ? "truncate"
                                            : "nonConflict");
    draft_text(draft, writer, "fileFormat", copy_format_option(draft, format));
    draft_text(draft, writer, "compress", compression || format < COPY_PARQUET ? compression : "snappy");
    return format > COPY_TSV || put_text_options(copy, format, writer, err);
}

/* A local path with every link followed, or a remote one as it is, without the slashes at its start. */
static const char *resolve(struct copy *copy, const char *path)
{
    char *real = copy->target->local ? realpath(path, NULL) : NULL;
    const char *kept = real ? draft_keep(copy->draft, bytes_of(real)) : path;
    free(real);
    return kept + strspn(kept, "/");
}

static bool are_on_one_store(const struct endpoint *source, const struct endpoint *target)
{
    static const char *const keys[] = {"host", "bucket", "defaultFS"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *a = json_get_string(&source->access, keys[i]), *b = json_get_string(&target->access, keys[i]);
        if (strcasecmp(a ? a : "", b ? b : "") != 0)
            return false;
    }
    return true;
}

static bool check_not_replaced(struct copy *copy, const char *folder, const char *path, struct err *err)
{
    const char *real = resolve(copy, path), *name = path_name(real);
    size_t size = strlen(folder);
    while (size > 0 && folder[size - 1] == '/')
        size--;
    if (strncmp(real, folder, size) != 0 || (size > 0 && real[size] != '/'))
        return true;
    for (const char *below = real + size + (size > 0); below < name; below = strchr(below, '/') + 1)
        if (below[strcspn(below, "=/")] != '=' || !(partition_columns(copy) || table_mark_is_in(copy->target->path)))
            return true;
    for (const struct copy_entry *entry = copy->entries; entry; entry = entry->next) {
        const struct json *writer = &entry->writer;
        const char *stem = json_get_string(writer, "fileName"), *suffix = json_get_string(writer, "suffix");
        if (!stem || !suffix || !starts_with(name, stem) || strlen(name) < strlen(stem) + strlen(suffix))
            continue;
        const char *middle = name + strlen(stem), *end = name + strlen(name) - strlen(suffix);
        if (strcmp(end, suffix) == 0 &&
            (middle == end || (starts_with(middle, "__") && end - middle == STAGING_NAME_EXTRA)))
            return err_set(err, ERR_CONFIG, "the source is the target: %s would be replaced; write to another name",
                           path);
    }
    return true;
}

bool files_check_source_is_safe(struct copy *copy, struct err *err)
{
    if (copy->mode != COPY_REPLACE || copy->target->kind != ENDPOINT_FILES ||
        (copy->source->kind != ENDPOINT_DATABASE && !are_on_one_store(copy->source, copy->target)))
        return true;
    const char *folder = resolve(copy, json_get_string(&copy->entries->writer, "path"));
    if (copy->source->kind == ENDPOINT_DATABASE)
        return !copy->source->local || check_not_replaced(copy, folder, copy->source->identity, err);
    for (const struct copy_entry *entry = copy->entries; entry; entry = entry->next) {
        const struct json *reader = &entry->reader;
        const struct json *paths = json_get(reader, "path") ? json_get(reader, "path") : json_get(reader, "object");
        folder = resolve(copy, json_get_string(&entry->writer, "path"));
        for (size_t k = 0; paths && paths->kind == JSON_ARRAY && k < paths->count; k++)
            if (!check_not_replaced(copy, folder, paths->items[k].text.data, err))
                return false;
    }
    return true;
}
