#include "plugins/file/endpoint/from_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/json/write.h"
#include "base/log.h"
#include "base/scratch.h"
#include "format/sniff/sniff.h"
#include "plugins/file/endpoint/groups.h"
#include "plugins/file/table_folders.h"

#define STANDARD_INPUT "/dev/stdin"

/* clang-format off */
const struct endpoint_flag files_source_flags[] = {
    {.name = "unit-rows", .value = "N", .help = "Rows of text to leave out just below the header, such as units."},
    {.name = "footer-rows", .value = "N", .help = "Rows of text to leave out at the end, such as totals."},
    {0},
};
/* clang-format on */

struct listing {
    struct copy *copy;
    const struct store_reader *reader;
    struct store *store;
    const char *stream_name; /* The name of a pipe that was saved to a file; NULL for other sources. */
};

static bool copy_to_scratch(int from, int to, struct err *err)
{
    char block[1 << 16];
    for (uint64_t offset = 0;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(from, block, sizeof block));
        if (got <= 0)
            return got == 0 || err_errno(err, errno, "cannot read the pipe");
        if (!scratch_write(to, offset, (struct bytes){block, (size_t)got}, err))
            return false;
        offset += (uint64_t)got;
    }
}

/* Opening /dev/stdin would start a file again that the shell has read a part of. */
static bool is_stream(const struct endpoint *source)
{
    struct stat status;
    if (source->kind == ENDPOINT_PIPE)
        return fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode) || lseek(STDIN_FILENO, 0, SEEK_CUR) != 0;
    return source->local && stat(source->path, &status) == 0 && S_ISFIFO(status.st_mode);
}

/* A pipe can be read only once, and Parquet is read from its end. So the pipe is saved to a temporary file, which
 * then replaces standard input. */
static bool save_stream(struct listing *listing, struct err *err)
{
    struct copy *copy = listing->copy;
    struct endpoint *source = copy->source;
    if (source->kind == ENDPOINT_PIPE)
        source->path = STANDARD_INPUT;
    if (!is_stream(source))
        return true;
    int saved = scratch_open(err);
    if (saved < 0)
        return false;
    int stream = source->kind == ENDPOINT_PIPE ? dup(STDIN_FILENO) : open(source->path, O_RDONLY | O_CLOEXEC);
    bool ok = stream >= 0 ? copy_to_scratch(stream, saved, err) : err_errno(err, errno, "cannot open %s", source->path);
    if (ok && dup2(saved, STDIN_FILENO) < 0)
        ok = err_errno(err, errno, "cannot replace standard input");
    if (stream >= 0)
        (void)close(stream);
    (void)close(saved);
    listing->stream_name = draft_keep(copy->draft, copy_read_name(source->path).stem);
    source->path = STANDARD_INPUT;
    return ok;
}

/* Only hdfsreader takes columns from the names of folders, and it wants whole paths in Hadoop's syntax. */
static const char *spell_for_hadoop(struct draft *draft, const char *path, bool local)
{
    AUTO_BUF text = {0};
    char *here = local && *path != '/' ? getcwd(NULL, 0) : NULL;
    const char *whole = here ? draft_printf(draft, "%s/%s", here, path) : path;
    free(here);
    for (; *whole; whole++)
        buf_printf(&text, "%s%c", strchr("*?[{\\", *whole) ? "\\" : "", *whole);
    draft->failed |= text.failed;
    return draft_keep(draft, buf_bytes(&text));
}

/* Adds to `reader` all that says how delimited text is read, but not where it is. */
static bool describe_text(const struct listing *listing, const struct table_files *group, struct json *reader,
                          struct err *err)
{
    struct copy *copy = listing->copy;
    struct text_flags options = copy->flags->text;
    if (group->format == COPY_TSV && !options.delimiter)
        options.delimiter = "\t";
    const char *name = copy->source->kind == ENDPOINT_PIPE ? "standard input"
                       : listing->stream_name              ? copy->source->shown
                                                           : group->files.items[0].path;
    if (group->files.count > 1)
        name = draft_printf(copy->draft, "%s (and %zu more)", name, group->files.count - 1);
    const struct json *own = &copy->flags->own;
    struct odd_row_flags odd_rows = {json_get_string(own, "unit-rows"), json_get_string(own, "footer-rows")};
    const struct json *found =
        sniff_text(listing->store, group->files, name, &options, odd_rows, copy->draft->arena, err);
    if (found)
        draft_merge(copy->draft, reader, found);
    return found != NULL;
}

static bool add_group(const struct listing *listing, const struct table_files *group, struct err *err)
{
    struct copy *copy = listing->copy;
    struct draft *draft = copy->draft;
    struct copy_entry *entry = copy_add_entry(copy, group->table, err);
    if (!entry)
        return false;
    struct json *reader = &entry->reader;
    bool partitioned = group->partitions.count > 0, local = copy->source->local;
    bool hadoop = listing->reader->hadoop_patterns || (partitioned && local);
    if (partitioned && local) {
        entry->reader_name = "hdfsreader";
        draft_text(draft, reader, "defaultFS", "file:///");
    }
    struct json *paths = draft_list(draft, reader, listing->reader->path_key);
    for (size_t i = 0; i < group->files.count; i++) {
        const char *path = group->files.items[i].path;
        draft_text(draft, paths, NULL, hadoop ? spell_for_hadoop(draft, path, local) : path);
    }
    draft_text(draft, reader, "fileFormat", copy_format_option(draft, group->format));
    if (partitioned)
        draft_put(draft, reader, "hivePartitionColumn", group->partitions);
    if (group->format == COPY_JSONL || (group->format > COPY_JSONL && group->files.count > 1))
        draft_true(draft, reader, "mergeSchema");
    entry->format = copy_format_name(draft, group->format);
    entry->source_table = group->own;
    entry->files = group->files.count;
    for (size_t i = 0; i < group->files.count; i++)
        entry->bytes += group->files.items[i].size;
    entry->reads_text = group->format <= COPY_TSV && !copy->names_only;
    if (entry->reads_text && !describe_text(listing, group, reader, err))
        return false;
    entry->unnamed_columns = entry->reads_text && !json_get_bool(reader, "skipHeader");
    return true;
}

static bool is_below(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    while (size > 0 && folder[size - 1] == '/')
        size--;
    return strncmp(path, folder, size) == 0 && path[size] == '/';
}

/* Takes each lake table's files out of the list, and lets the plugin for it add the table. */
static bool add_table_folders(const struct listing *listing, struct strings paths, struct file_list *files,
                              struct err *err)
{
    struct copy *copy = listing->copy;
    struct file_list rest = *files;
    for (files->count = 0; rest.count > 0;) {
        struct table_folder folder;
        bool claimed = false;
        if (!table_folder_find(listing->store, paths, rest, copy->draft->arena, &folder, err))
            return false;
        if (folder.format && is_below(copy->source->path, folder.path))
            return table_folder_refuse(&folder, err);
        if (folder.format && !copy_add_claimed(copy, folder.path, &claimed, err))
            return false;
        if (folder.format && !claimed && copy->target->type)
            return table_folder_refuse(&folder, err);
        if (folder.format && !claimed && !table_folder_refuse(&folder, err))
            log_warn("not listed: %s", err->text);
        for (; rest.count > 0 && !(folder.format && is_below(rest.items->path, folder.path)); rest.count--)
            files->items[files->count++] = *rest.items++;
        for (; rest.count > 0 && is_below(rest.items->path, folder.path); rest.count--)
            rest.items++;
    }
    return true;
}

static bool add_groups(struct listing *listing, struct file_source *source, struct err *err)
{
    struct arena *arena = listing->copy->draft->arena;
    struct file_list files;
    struct table_files_list groups;
    struct table_folder folder;
    listing->store = source->store;
    source->search.allow_none = true;
    if (!search_files_by(source->store, source->config->paths, source->search, arena, &files, err))
        return false;
    /* A pattern may choose some of a table's files. */
    bool whole_tables = !listing->copy->target->type || !strpbrk(listing->copy->source->path, "*?");
    if (whole_tables && !add_table_folders(listing, source->config->paths, &files, err))
        return false;
    if (!table_folder_find(source->store, source->config->paths, files, arena, &folder, err))
        return false;
    if (folder.format)
        return table_folder_refuse(&folder, err);
    if (!copy_group_files(listing->copy, source->store, files, listing->stream_name, &groups, err))
        return false;
    for (size_t i = 0; i < groups.count; i++)
        if (!add_group(listing, &groups.items[i], err))
            return false;
    return true;
}

/* The reader that will read the files finds them too, so the two cannot disagree. */
bool files_add_entries(struct copy *copy, const struct store_reader *reader, struct err *err)
{
    struct listing listing = {.copy = copy, .reader = reader};
    if (!save_stream(&listing, err))
        return false;
    struct json parameters = {.kind = JSON_OBJECT};
    draft_merge(copy->draft, &parameters, &copy->source->access);
    draft_text(copy->draft, &parameters, reader->path_key, copy->source->path);
    draft_text(copy->draft, &parameters, "fileFormat", "csv");
    const void *config = copy_configure(copy, &parameters, err);
    struct file_source *source = config ? reader->create(config, copy->host, err) : NULL;
    if (!source)
        return false;
    const char *path = source->config->paths.items[0];
    copy->source->path = search_tidy(copy->draft->arena, path + (reader->bare_keys && *path == '/'));
    bool ok = copy->source->path ? add_groups(&listing, source, err) : err_no_memory(err);
    file_source_close(source);
    return ok;
}

bool files_gather(struct copy *copy, struct copy_entry *all)
{
    struct draft *draft = copy->draft;
    const struct json *access = &copy->source->access;
    struct json sources = {.kind = JSON_ARRAY};
    for (const struct copy_entry *entry = copy->entries; entry; entry = entry->next) {
        if (!entry->source_table)
            return false;
        struct json *source = draft_object(draft, &sources, NULL);
        draft_text(draft, source, "table", entry->source_table);
        draft_text(draft, source, "reader", entry->reader_name);
        if (entry->unnamed_columns)
            draft_true(draft, source, "unnamed");
        struct json *own = draft_object(draft, source, "parameter");
        for (const struct json *member = entry->reader.items; member < entry->reader.items + entry->reader.count;
             member++)
            if (!json_get(access, member->key.data) || !json_is_same(member, json_get(access, member->key.data)))
                draft_put(draft, own, member->key.data, *member);
    }
    all->reader_name = "tablesreader";
    if (access->count > 0)
        draft_put(draft, &all->reader, "shared", *access);
    draft_put(draft, &all->reader, "sources", sources);
    return true;
}
