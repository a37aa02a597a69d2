#include "plugins/file/endpoint/groups.h"

#include "base/bytes.h"
#include "base/log.h"
#include "format/jsonl/sequence.h"
#include "hive/partition_path.h"

#define UNIQUE_PART "__xxxxxxxx_xxxx_xxxx_xxxx_xxxxxxxxxxxx"

/* The part of a path that the user did not spell out. It is empty for a file that was named. */
static const char *below_source(const char *path, const char *source)
{
    size_t same = 0;
    while (path[same] && path[same] == source[same])
        same++;
    while (path[same] && same > 0 && path[same] != '/' && path[same - 1] != '/')
        same--;
    return path + same + (path[same] == '/');
}

/* What follows HIVE_VISIBLE_START in the name of a file of a table such as "_migrations", or NULL. */
static const char *underscored_name(const char *path)
{
    const char *name = path_name(path);
    return starts_with(name, HIVE_VISIBLE_START "_") ? name + strlen(HIVE_VISIBLE_START) : NULL;
}

static bool is_own_folder(struct bytes folder, const char *path)
{
    const char *name = underscored_name(path);
    return name && folder.size > 0 && strncmp(name, folder.data, folder.size) == 0 &&
           (name[folder.size] == '.' || starts_with(name + folder.size, "__"));
}

static bool is_hidden(const char *below)
{
    for (struct bytes rest = bytes_of(below), name; *below && bytes_next_part(&rest, '/', &name);)
        if (name.data[0] == '.' ||
            (name.data[0] == '_' && !memchr(name.data, '=', name.size) && !is_own_folder(name, below) &&
             (rest.data || copy_read_name(below).format == COPY_UNKNOWN)))
            return true;
    return false;
}

static struct bytes without_unique_part(struct bytes stem)
{
    size_t size = strlen(UNIQUE_PART);
    for (size_t i = 0; stem.size > size && i < size; i++) {
        char c = stem.data[stem.size - size + i];
        if (UNIQUE_PART[i] == 'x' ? hex_value(c) < 0 : c != '_')
            return stem;
    }
    return (struct bytes){stem.data, stem.size > size ? stem.size - size : stem.size};
}

/* Spark's part-00000-... and Hive's 000000_0 say nothing, so their folder names the table. */
static bool is_anonymous(const char *name)
{
    return ((starts_with(name, "part-") || starts_with(name, "part_")) && name[5]) ||
           (strspn(name, "0123456789") == strlen("000000") && name[strlen("000000")] == '_');
}

/* Adds the names of the partition folders just above the file to `partitions`, the outermost first. */
static struct bytes name_table(struct draft *draft, const char *path, const char *below, struct json *partitions)
{
    const char *name = path_name(path), *start = name;
    struct bytes folder = {0};
    while (start > path) {
        const char *slash = memrchr(path, '/', (size_t)(start - 1 - path));
        folder = bytes_between(slash ? slash + 1 : path, start - 1);
        if (!memchr(folder.data, '=', folder.size) || folder.data < below)
            break;
        start = folder.data;
    }
    for (const char *at = start; at < name; at = strchr(at, '/') + 1)
        draft_text(draft, partitions, NULL, draft_keep(draft, bytes_between(at, strchr(at, '='))));
    bool named_folder = folder.size > 0 && folder.data[0] != '.';
    return is_own_folder(folder, path) || (named_folder && *below && (start < name || is_anonymous(name)))
               ? folder
               : without_unique_part(copy_read_name(path).stem);
}

static bool read_format(struct store *store, const struct file_info *file, enum copy_format *format, struct err *err)
{
    char start[64] = "";
    size_t got = 0;
    struct input *input = store->calls->open(store, file->path, 0, err);
    bool ok = input && input_fill(input, start, sizeof start, &got, err);
    input_close(input);
    bool orc = memcmp(start, "ORC", 3) == 0 && !is_word(start[3]) && !strchr(",;|", start[3] ? start[3] : ' ');
    bool json = start[0] == '{' || json_sequence_start((struct bytes){start, got}) == START_ARRAY;
    *format = memcmp(start, "PAR1", 4) == 0 ? COPY_PARQUET : orc ? COPY_ORC : json ? COPY_JSONL : COPY_CSV;
    return ok;
}

static bool refuse_same_name(const struct copy *copy, const struct table_files_list *groups, const char *table,
                             const struct file_info *file, struct err *err)
{
    for (size_t i = 0; copy->target->folds_case && i < groups->count; i++)
        if (strcasecmp(groups->items[i].table, table) == 0)
            return err_set(
                err, ERR_CONFIG,
                "the tables of %s and %s would differ only in letter case; copy them one at a time, with --to",
                groups->items[i].files.items[0].path, file->path);
    return true;
}

static bool join_group(struct copy *copy, struct table_files_list *groups, struct table_files wanted,
                       const struct file_info *file, struct err *err)
{
    size_t index = groups->count;
    while (index > 0 && strcmp(groups->items[index - 1].table, wanted.table) != 0)
        index--;
    if (index == 0) {
        if (!refuse_same_name(copy, groups, wanted.table, file, err))
            return false;
        if (!(groups->items = arena_grow(copy->draft->arena, groups->items, groups->count, sizeof wanted)))
            return err_no_memory(err);
        groups->items[groups->count++] = wanted;
        index = groups->count;
    }
    struct table_files *group = &groups->items[index - 1];
    if (group->own && strcmp(group->own, wanted.own) != 0)
        group->own = NULL;
    if (group->files.count > 0 && group->format != wanted.format)
        return err_set(err, ERR_CONFIG, "%s and %s would make one table, but differ in format; choose with a pattern",
                       group->files.items[0].path, file->path);
    if (!(group->files.items = arena_grow(copy->draft->arena, group->files.items, group->files.count, sizeof *file)))
        return err_no_memory(err);
    group->files.items[group->files.count++] = *file;
    return true;
}

bool copy_group_files(struct copy *copy, struct store *store, struct file_list files, const char *stream_name,
                      struct table_files_list *groups, struct err *err)
{
    const struct copy_flags *flags = copy->flags;
    bool shares_flag = !flags->source_format && !(copy->target->type && copy->target->type->formats);
    enum copy_format stated = copy_parse_format(shares_flag ? flags->format : flags->source_format);
    *groups = (struct table_files_list){0};
    for (size_t i = 0; i < files.count; i++) {
        const struct file_info *file = &files.items[i];
        const char *below = below_source(file->path, copy->source->path);
        struct table_files wanted = {.format = copy_read_name(file->path).format, .partitions.kind = JSON_ARRAY};
        if (is_hidden(below))
            continue;
        bool unknown = wanted.format == COPY_UNKNOWN && stated == COPY_UNKNOWN && !is_anonymous(path_name(below));
        if (*below && !strpbrk(copy->source->path, "*?") &&
            (unknown || (stated != COPY_UNKNOWN && wanted.format != COPY_UNKNOWN && wanted.format != stated))) {
            log_warn("%s is passed over, since its name's ending is not that of %s", file->path,
                     unknown ? "a known format" : "the given format");
            continue;
        }
        const char *own = draft_keep(copy->draft, name_table(copy->draft, file->path, below, &wanted.partitions));
        wanted.own = own;
        if (!(wanted.table = copy_name_table(copy, stream_name ? stream_name : own, !*below)))
            continue;
        wanted.format = stated == COPY_UNKNOWN ? wanted.format : stated;
        if (wanted.format == COPY_UNKNOWN && !read_format(store, file, &wanted.format, err))
            return false;
        if (!join_group(copy, groups, wanted, file, err))
            return false;
    }
    return groups->count > 0 || copy->entries ||
           err_set(err, ERR_CONFIG, "found no file to copy at %s", copy->source->shown);
}
