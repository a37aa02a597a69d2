/* A pattern, or the folder of one partition, finds data files without the table's own folders. So the search starts
 * at each data file, and asks the store for what would mark a table's root above it. */
#include "plugins/file/table_folders.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>

#include "base/buf.h"
#include "storage/search.h"

#define DIGITS "0123456789"

enum { HIVE_ID_DIGITS = 7 };

struct finder {
    struct store *store;
    struct arena scratch;
    struct buf asked;         /* The last folder that may have been a table's top, and was not. */
    struct buf not_hudi;      /* The last folder that was searched from for Hudi's. */
    struct buf lone_base;     /* The last folder that was found to be all of a Hive table or partition. */
    struct buf written, real; /* The last folder that was resolved, and its path from the root, without links. */
    const char **paths;       /* The job's paths, tidied and sorted. */
    size_t path_count;
    bool saw_base, saw_delta; /* Whether a base_N and a delta_N_M folder were met. */
    struct table_folder found;
};

static bool has_ending(const char *name, const char *ending)
{
    size_t size = strlen(name);
    return size >= strlen(ending) && strcmp(name + size - strlen(ending), ending) == 0;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a + (**(const char *const *)a == '/'),
                  *(const char *const *)b + (**(const char *const *)b == '/'));
}

static bool is_named_in_full(const struct finder *finder, const char *path)
{
    return bsearch((const void *)&path, (const void *)finder->paths, finder->path_count, sizeof path, compare_paths);
}

static bool is_spelled_out(const struct finder *finder, const char *name)
{
    for (size_t i = 0; i < finder->path_count; i++)
        for (struct bytes rest = bytes_of(finder->paths[i]), part; bytes_next_part(&rest, '/', &part);)
            if (bytes_is(part, name))
                return true;
    return false;
}

/* NULL above the top. */
static const char *parent_of(struct finder *finder, const char *path)
{
    return path && *path && strcmp(path, "/") != 0 ? path_parent(&finder->scratch, path) : NULL;
}

/* A folder above the job's own may be closed to it, so what cannot be seen is taken not to be there. */
static bool has_entry(struct finder *finder, const char *folder, const char *name)
{
    const char *path = folder ? path_join(&finder->scratch, folder, name) : NULL;
    struct file_info info;
    struct err ignored;
    return path && finder->store->calls->stat(finder->store, path, &info, &ignored) && info.kind != FILE_MISSING;
}

static bool has_iceberg_metadata(struct finder *finder, const char *folder)
{
    struct file_list entries;
    struct err ignored;
    const char *path = has_entry(finder, folder, "metadata") ? path_join(&finder->scratch, folder, "metadata") : NULL;
    if (!path || !finder->store->calls->list(finder->store, path, &finder->scratch, &entries, &ignored))
        return false;
    for (size_t i = 0; i < entries.count; i++)
        if (strstr(path_name(entries.items[i].path), ".metadata.json"))
            return true;
    return false;
}

static void set_found(struct finder *finder, enum table_format format, const char *folder)
{
    finder->found = (struct table_folder){format, folder && *folder ? folder : "."};
}

/* ID_TOKEN_INSTANT.parquet, .ID_INSTANT.log.1_TOKEN, or one of Hudi's marks. Partitions may have any name. */
static void look_for_hudi(struct finder *finder, const char *path)
{
    const char *name = path_name(path);
    if (fnmatch("*_[0-9]*-[0-9]*-[0-9]*_[0-9][0-9][0-9]*.*", name, 0) != 0 &&
        fnmatch(".*_*.log.[0-9]*", name, 0) != 0 && !starts_with(name, ".hoodie_partition_metadata") &&
        !strstr(path, ".hoodie/hoodie.properties"))
        return;
    struct bytes own = bytes_between(path, name);
    if (finder->not_hudi.data && bytes_equal(buf_bytes(&finder->not_hudi), own))
        return;
    buf_set(&finder->not_hudi, own);
    for (const char *folder = path; !finder->found.format && (folder = parent_of(finder, folder));)
        if (has_entry(finder, folder, ".hoodie/hoodie.properties"))
            set_found(finder, TABLE_HUDI, folder);
}

static bool is_partition_or_bucket(const char *name)
{
    return strchr(name, '=') || fnmatch("bucket-[0-9]*", name, 0) == 0;
}

/* Delta's files may lie in folders with random names of two characters, and Iceberg's in folders of hashes. */
static void look_above_partitions(struct finder *finder, const char *folder)
{
    bool in_bucket = starts_with(path_name(folder), "bucket-");
    const char *top = folder;
    while (top && is_partition_or_bucket(path_name(top)))
        top = parent_of(finder, top);
    if (!top || (finder->asked.data && bytes_is(buf_bytes(&finder->asked), top)))
        return;
    buf_set(&finder->asked, bytes_of(top));
    const char *above = parent_of(finder, top), *data = top;
    while (data && strcmp(path_name(data), "data") != 0)
        data = parent_of(finder, data);
    if (in_bucket && has_entry(finder, top, "schema/schema-0"))
        set_found(finder, TABLE_PAIMON, top);
    else if (has_entry(finder, top, "_delta_log"))
        set_found(finder, TABLE_DELTA, top);
    else if ((strlen(path_name(top)) == 2 || strcmp(path_name(top), "_change_data") == 0) &&
             has_entry(finder, above, "_delta_log"))
        set_found(finder, TABLE_DELTA, above);
    else if (data && has_iceberg_metadata(finder, parent_of(finder, data)))
        set_found(finder, TABLE_ICEBERG, parent_of(finder, data));
}

/* The digits of the first number in base_N, delta_N_M or delete_delta_N_M; otherwise NULL. */
static const char *hive_write_id(const char *name)
{
    bool is_base = starts_with(name, "base_");
    const char *digits = is_base                              ? name + strlen("base_")
                         : starts_with(name, "delta_")        ? name + strlen("delta_")
                         : starts_with(name, "delete_delta_") ? name + strlen("delete_delta_")
                                                              : NULL;
    if (!digits || !is_digit(*digits) || digits[strspn(digits, DIGITS "_v")] != '\0')
        return NULL;
    return is_base || strchr(digits, '_') ? digits : NULL;
}

/* INSERT OVERWRITE leaves one base_N. With nothing beside it, its files are the whole table or partition. */
static bool is_lone_base(struct finder *finder, const char *folder)
{
    if (bytes_is(buf_bytes(&finder->lone_base), folder))
        return true;
    const char *parent = parent_of(finder, folder);
    struct file_list entries;
    struct err ignored;
    if (!parent || !finder->store->calls->list(finder->store, parent, &finder->scratch, &entries, &ignored))
        return false;
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = path_name(entries.items[i].path);
        if (*name != '.' && *name != '_' && strcmp(name, path_name(folder)) != 0)
            return false;
    }
    buf_set(&finder->lone_base, bytes_of(folder));
    return true;
}

/* People call folders base_2024 too. Hive pads the number, names the files in its own way, or has both kinds. */
static void look_for_hive(struct finder *finder, const char *path, const char *folder)
{
    const char *name = path_name(folder), *id = hive_write_id(name), *file = path_name(path);
    if (!id || is_spelled_out(finder, name) || (*name == 'b' && is_lone_base(finder, folder)))
        return;
    finder->saw_base |= *name == 'b';
    finder->saw_delta |= *name == 'd';
    if ((*id == '0' && strspn(id, DIGITS) == HIVE_ID_DIGITS) || fnmatch("bucket_[0-9]*", file, 0) == 0 ||
        fnmatch("0[0-9][0-9][0-9][0-9][0-9]_[0-9]*", file, 0) == 0 || (finder->saw_base && finder->saw_delta))
        set_found(finder, TABLE_HIVE_ACID, parent_of(finder, folder));
}

/* A table with no rows yet has only these. */
static bool is_iceberg_metadata(const struct finder *finder, const char *path, const char *folder)
{
    return strstr(path_name(path), ".metadata.json") && strcmp(path_name(folder), "metadata") == 0 &&
           !is_spelled_out(finder, "metadata");
}

static void look_above(struct finder *finder, const char *path)
{
    const char *name = path_name(path), *folder = parent_of(finder, path);
    look_for_hudi(finder, path);
    if (folder && !finder->found.format &&
        (has_ending(name, ".parquet") || has_ending(name, ".orc") || has_ending(name, ".avro")))
        look_above_partitions(finder, folder);
}

/* A path that is relative, or leads through a link, need not show the folders above it. */
static void look_above_real_path(struct finder *finder, const char *path)
{
    const char *folder = parent_of(finder, path);
    char real[PATH_MAX];
    if (!folder)
        return;
    if (finder->real.size == 0 || !bytes_is(buf_bytes(&finder->written), folder)) {
        if (!realpath(*folder ? folder : ".", real))
            return;
        buf_set(&finder->written, bytes_of(folder));
        buf_set(&finder->real, bytes_of(real));
    }
    const char *whole = path_join(&finder->scratch, buf_text(&finder->real), path_name(path));
    if (whole && strcmp(whole, path) != 0)
        look_above(finder, whole);
}

static void look_at(struct finder *finder, const char *path)
{
    const char *folder = parent_of(finder, path);
    if (!folder)
        return;
    if (is_iceberg_metadata(finder, path, folder))
        set_found(finder, TABLE_ICEBERG, parent_of(finder, folder));
    else
        look_for_hive(finder, path, folder);
    if (!finder->found.format)
        look_above(finder, path);
}

static void look_at_each(struct finder *finder, struct file_list files, void (*look)(struct finder *, const char *))
{
    for (size_t i = 0; i < files.count && !finder->found.format; i++) {
        arena_reset(&finder->scratch);
        if (!is_named_in_full(finder, files.items[i].path))
            look(finder, files.items[i].path);
    }
}

bool table_folder_find(struct store *store, struct strings paths, struct file_list files, struct arena *arena,
                       struct table_folder *found, struct err *err)
{
    struct finder finder = {.store = store, .paths = ARENA_NEW(arena, const char *, paths.count + 1)};
    for (; finder.paths && finder.path_count < paths.count; finder.path_count++)
        if (!(finder.paths[finder.path_count] = search_tidy(arena, paths.items[finder.path_count])))
            return err_no_memory(err);
    if (!finder.paths)
        return err_no_memory(err);
    qsort((void *)finder.paths, finder.path_count, sizeof *finder.paths, compare_paths);
    look_at_each(&finder, files, look_at);
    if (store_is_local(store))
        look_at_each(&finder, files, look_above_real_path);
    *found =
        (struct table_folder){finder.found.format, finder.found.format ? arena_string(arena, finder.found.path) : ""};
    arena_free(&finder.scratch);
    buf_free(&finder.asked);
    buf_free(&finder.not_hudi);
    buf_free(&finder.lone_base);
    buf_free(&finder.written);
    buf_free(&finder.real);
    return found->path || err_no_memory(err);
}

bool table_folder_refuse(const struct table_folder *folder, struct err *err)
{
    static const char *const names[] = {[TABLE_HUDI] = "a Hudi table",
                                        [TABLE_DELTA] = "a Delta Lake table",
                                        [TABLE_ICEBERG] = "an Iceberg table",
                                        [TABLE_PAIMON] = "a Paimon table",
                                        [TABLE_HIVE_ACID] = "a transactional Hive table"};
    return err_set(err, ERR_CONFIG,
                   "%s is %s, whose files also hold old versions of rows, and deleted ones. %s. A file whose path is "
                   "given in full is read as it is",
                   folder->path, names[folder->format],
                   folder->format == TABLE_HUDI ? "Read it in a job with hudireader, and that folder as its tablePath"
                   : folder->format == TABLE_HIVE_ACID
                       ? "Have Hive export it, or name each of its current base_N and delta_N_M folders in the path"
                       : "Rowferry cannot read that format: have Spark or Hive export the table as plain files");
}
