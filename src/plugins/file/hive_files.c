#include "plugins/file/hive_files.h"

#include <ctype.h>

#include "net/uri.h"
#include "plugins/file/hive_partitions.h"

enum { CHOICE_OVERWRITE = 3 };
const char *const hive_write_modes[] = {"truncate", "append", "nonConflict", "overwrite", NULL};

void set_write_mode(struct destination *destination, int choice)
{
    destination->mode = choice == CHOICE_OVERWRITE ? WRITE_TRUNCATE : (enum write_mode)choice;
    if (choice == CHOICE_OVERWRITE)
        destination->scope = SCOPE_FOLDER;
}

bool hive_source_init(struct file_source *job, const struct hive_read_config *config, struct err *err)
{
    job->search.skip_hidden = config->skip_hidden;
    job->search.allow_none = config->allow_none;
    return hive_partitions_add(job, config->partitions, err);
}

const char *path_within(const char *root, const char *path, const struct host *host, struct err *err)
{
    struct bytes scheme, authority, root_scheme, root_authority;
    const char *inner, *root_path;
    uri_split(path, &scheme, &authority, &inner);
    uri_split(root, &root_scheme, &root_authority, &root_path);
    bool local = bytes_is_any_case(scheme, "file"), local_root = bytes_is_any_case(root_scheme, "file");
    if (scheme.size == 0 || (local == local_root && (authority.size == 0 || bytes_equal(authority, root_authority))))
        return inner;
    (void)host_refuse(host, "path", err, "%s is not on %s", path, root);
    return NULL;
}

bool source_paths_within(struct file_source *job, const char *root, struct strings paths, struct err *err)
{
    struct file_source_config *copy = ARENA_NEW(&job->arena, struct file_source_config, 1);
    const char **items = ARENA_NEW(&job->arena, const char *, paths.count);
    if (!copy || !items)
        return err_no_memory(err);
    for (size_t i = 0; i < paths.count; i++) {
        if (is_blank(paths.items[i]))
            return host_refuse(job->host, "path", err, "a path is empty");
        if (!(items[i] = path_within(root, paths.items[i], job->host, err)))
            return false;
    }
    *copy = *job->config;
    copy->paths = (struct strings){items, paths.count};
    job->config = copy;
    return true;
}

bool add_hive_ending(struct file_sink *job, int format, const char *compress, struct err *err)
{
    struct bytes codec = bytes_trim(bytes_of(compress ? compress : ""));
    bool plain = codec.size == 0 || bytes_is_any_case(codec, "none") || bytes_is_any_case(codec, "uncompressed");
    const char *suffix = job->destination.suffix, *ending = compression_ending(job->compression);
    if (format == FORMAT_PARQUET && !*suffix) {
        char *own =
            arena_printf(&job->arena, "%s%.*s.parquet", plain ? "" : ".", plain ? 0 : (int)codec.size, codec.data);
        for (char *c = own; c && *c; c++)
            *c = (char)tolower(*c);
        ending = own;
    }
    const char *last = strrchr(suffix, '.');
    if (ending && last && strcmp(last, ending) == 0)
        return true;
    job->destination.suffix = ending ? arena_printf(&job->arena, "%s%s", suffix, ending) : NULL;
    return job->destination.suffix || err_no_memory(err);
}

#define FIELD(member) .offset = offsetof(struct hive_read_config, member)
/* clang-format off */
const struct opt hive_read_options[] = {
    {.name = "hivePartitionColumn", .type = OPT_JSON, FIELD(partitions), .example = "[{\"name\": \"dt\", \"type\": \"string\"}]",
     .help = "Columns to add after the others, from folders called name=value. Each is a name, or an object with a "
             "name, a type and for a date a format."},
    {.name = "skipHidden", .type = OPT_BOOL, FIELD(skip_hidden), .fallback = "false",
     .help = "Passes over files and folders whose names start with . or _, as Hive does."},
    {.name = "successOnNoFile", .alias = "successOnNoObject", .type = OPT_BOOL, FIELD(allow_none), .fallback = "false",
     .help = "Finding nothing to read is a success with no rows."},
    {0},
};
/* clang-format on */
