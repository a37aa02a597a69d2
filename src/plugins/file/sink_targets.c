#include "plugins/file/sink_targets.h"

#include "data/table_mark.h"
#include "hive/partition_path.h"
#include "plugins/file/formats.h"

bool sink_targets_follow_tables(const struct file_sink *job)
{
    return !job->to_stdout && (table_mark_is_in(job->destination.folder) || table_mark_is_in(job->destination.prefix));
}

bool sink_targets_check_names(const struct file_sink *job, struct err *err)
{
    const struct destination *to = &job->destination;
    if (to->scope == SCOPE_FOLDER && table_mark_is_in(to->prefix) && !table_mark_is_in(to->folder))
        return host_refuse(job->host, "writeMode", err,
                           "the tables share one folder, so use truncate in place of overwrite, or put @table in path");
    return sink_targets_follow_tables(job) ||
           table_mark_refuse(job->host, "suffix", to->suffix, "put it in path or fileName too", err);
}

const char *sink_targets_root(struct file_sink *job)
{
    if (!job->root)
        job->root = table_mark_root(job->destination.folder, &job->arena);
    return job->root;
}

bool sink_target_name(struct file_sink *job, const char *table, struct sink_target *target, struct err *err)
{
    struct destination *to = &target->to;
    *target = (struct sink_target){.to = job->destination};
    to->folder = table_mark_fill(to->folder, table, &job->arena);
    to->prefix = table_mark_fill(to->prefix, table, &job->arena);
    to->suffix = table_mark_fill(to->suffix, table, &job->arena);
    if (to->prefix && table_mark_is_in(job->destination.folder) && starts_with(job->destination.prefix, TABLE_MARK))
        to->prefix = hive_visible_name(to->prefix, &job->arena);
    /* An earlier copy into the table's own folder may have had partitions. */
    to->partitioned = job->host->exact && table_mark_is_in(job->destination.folder);
    return (to->folder && to->prefix && to->suffix) || err_no_memory(err);
}

bool sink_targets_name(struct file_sink *job, const struct source *source, struct err *err)
{
    const struct destination *pattern = &job->destination;
    bool separate = sink_targets_follow_tables(job), own_folders = table_mark_is_in(pattern->folder);
    job->target_count = !separate ? 1 : job->host->changes ? 0 : source->table_count;
    job->targets = ARENA_NEW(&job->arena, struct sink_target, job->target_count + 1);
    if (!job->targets)
        return err_no_memory(err);
    job->targets->to = *pattern;
    if (!separate || job->host->changes)
        return true;
    AUTO_ARENA scratch = {0};
    if (!table_mark_fill_all(own_folders ? pattern->folder : pattern->prefix, source, job->host,
                             own_folders ? "path" : "fileName", &scratch, err))
        return false;
    for (size_t i = 0; i < job->target_count; i++)
        if (!sink_target_name(job, source->tables[i].schema->table_name, &job->targets[i], err))
            return false;
    return true;
}

struct sink_target *sink_target_of(const struct file_sink *job, size_t table)
{
    return &job->targets[job->target_count > 1 ? table : 0];
}

/* Plain files among a Hudi table's are read by no one. */
static bool check_not_hudi(const struct destination *to, struct folder_listing *listing, struct err *err)
{
    struct file_list found;
    if (!folder_listing_get(listing, to->store, to->folder, ".hoodie", &found, err))
        return false;
    return found.count == 0 || strcmp(path_name(found.items->path), ".hoodie") != 0 ||
           err_set(err, ERR_CONFIG, "%s is a Hudi table; write it with hudiwriter (for copy, --format hudi)",
                   to->folder);
}

/* A run replaces only the files that have its own ending, and readers of the folder would take the others too. */
static bool check_ending(const struct sink_target *target, struct folder_listing *listing, struct err *err)
{
    struct destination all = target->to;
    AUTO_ARENA scratch = {0};
    struct file_list found;
    all.covers = NULL;
    if (!destination_find(&all, FILES_WITH_ANY_ENDING, 1, listing, &scratch, &found, err))
        return false;
    return found.count == 0 || strcmp(destination_ending(&all, found.items->path), all.suffix) == 0 ||
           err_set(err, ERR_CONFIG,
                   "%s would stay beside the table's new %s files; give the same --format and --compress as before, or "
                   "remove the old files",
                   found.items->path, all.suffix);
}

/* Hive and Spark cannot read a table whose files lie in folders of two kinds. */
static bool check_layout(const struct sink_target *target, struct folder_listing *listing, struct err *err)
{
    struct destination all = target->to;
    struct strings names = target->layout.names;
    AUTO_ARENA scratch = {0};
    struct file_list found;
    all.covers = NULL;
    all.with_parts |= all.mode == WRITE_APPEND && all.naming == NAMING_UUID;
    if (!destination_find(&all, FILES_WITH_ROWS, 1, listing, &scratch, &found, err))
        return false;
    if (found.count == 0)
        return true;
    const char *partition = destination_partition(&all, found.items->path, &scratch);
    struct bytes *values = ARENA_NEW(&scratch, struct bytes, names.count + 1);
    bool fits;
    if (!partition || !values)
        return err_no_memory(err);
    if (!hive_partition_values(partition, names, values, &fits, &scratch, err))
        return false;
    return fits || err_set(err, ERR_CONFIG,
                           "%s shows that the table is partitioned in another way; give the same partitionBy (for "
                           "copy, --partition-by), or replace all of the table",
                           found.items->path);
}

bool sink_target_check(const struct file_sink *job, const struct sink_target *target, struct folder_listing *listing,
                       struct err *err)
{
    const struct destination *to = &target->to;
    bool replaces_all = to->mode == WRITE_TRUNCATE && !target->reload.filter;
    if (table_mark_is_in(job->destination.folder) && !to->store->calls->check_writable(to->store, to->folder, err))
        return false;
    if ((to->partitioned || job->host->exact) && !check_not_hudi(to, listing, err))
        return false;
    if (to->partitioned && job->host->exact && !check_ending(target, listing, err))
        return false;
    if (to->partitioned && !replaces_all && !check_layout(target, listing, err))
        return false;
    if (to->mode != WRITE_NON_CONFLICT)
        return true;
    AUTO_ARENA scratch = {0};
    struct file_list found;
    if (!destination_find(to, FILES_IN_THE_WAY, 1, listing, &scratch, &found, err))
        return false;
    return destination_refuse_conflicts(to, found, err);
}

bool sink_target_is_filled(const struct sink_target *target, struct folder_listing *listing, bool *filled,
                           struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct destination any = target->to;
    struct file_list found;
    any.naming = NAMING_EXACT;
    any.with_parts = true;
    any.covers = NULL;
    if (!destination_find(&any, FILES_WITH_ROWS, 1, listing, &scratch, &found, err))
        return false;
    *filled = found.count > 0;
    return true;
}

bool sink_target_is_empty(const struct file_sink *job, const struct sink_target *target, struct folder_listing *listing,
                          bool *empty, struct err *err)
{
    bool shares = table_mark_is_in(job->destination.prefix) && !table_mark_is_in(job->destination.folder);
    struct file_list entries;
    if (!folder_listing_get(listing, target->to.store, target->to.folder, shares ? target->to.prefix : "", &entries,
                            err))
        return false;
    *empty = true;
    for (size_t i = 0; *empty && i < entries.count; i++)
        *empty = !shares && *path_name(entries.items[i].path) == '.';
    return true;
}
