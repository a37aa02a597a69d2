#include "tools/copy/from_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/scratch.h"
#include "engine/engine.h"
#include "job/config/options.h"
#include "job/config/tree.h"
#include "job/load/dates.h"
#include "job/load/variables.h"
#include "plugins/file/file_source.h"
#include "plugins/file/table_folders.h"
#include "plugins/registry.h"
#include "tools/copy/database.h"
#include "tools/copy/entry.h"
#include "tools/copy/groups.h"

#define STANDARD_INPUT "/dev/stdin"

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
    return endpoint_is(source, "txtfile") && stat(source->path, &status) == 0 && S_ISFIFO(status.st_mode);
}

/* A pipe can be read only once, and Parquet is read from its end. So the pipe is saved to a temporary file, which
 * then replaces standard input. */
static bool save_stream(struct copy_plan *plan, struct err *err)
{
    struct endpoint *source = &plan->source;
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
    plan->stream_name = draft_keep(&plan->draft, copy_read_name(source->path).stem);
    source->path = STANDARD_INPUT;
    return ok;
}

static bool is_bucket(const struct endpoint *endpoint)
{
    return endpoint_is(endpoint, "s3") || endpoint_is(endpoint, "oss");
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

/* A job cannot escape ${env:...} and the like, and a name in someone else's file must not fetch this machine's
 * secrets. */
static bool refuse_reference(void *context, struct json *value, const char *key, const char *path, struct err *err)
{
    (void)context, (void)key, (void)path;
    const char *text = value->kind == JSON_STRING ? value->text.data : "";
    return !(strstr(text, "${env:") || strstr(text, "${file:") || strstr(text, DATE_VARIABLE)) ||
           err_set(err, ERR_CONFIG, "a job would take the name %s for a reference; rename that file or column", text);
}

/* Adds to `reader` all that says how delimited text is read, but not where it is. */
static bool describe_text(struct copy_plan *plan, struct store *store, const struct table_files *group,
                          struct json *reader, struct err *err)
{
    struct sniff_options options = plan->request->text;
    if (group->format == COPY_TSV && !options.delimiter)
        options.delimiter = "\t";
    const char *name = plan->source.kind == ENDPOINT_PIPE ? "standard input"
                       : plan->stream_name                ? plan->source.shown
                                                          : group->files.items[0].path;
    if (group->files.count > 1)
        name = draft_printf(&plan->draft, "%s (and %zu more)", name, group->files.count - 1);
    const struct json *found = sniff_text(store, group->files, name, &options, plan->draft.arena, err);
    if (found)
        draft_merge(&plan->draft, reader, found);
    return found != NULL;
}

static bool add_group(struct copy_plan *plan, struct store *store, const struct table_files *group, struct err *err)
{
    struct draft *draft = &plan->draft;
    struct json reader = {.kind = JSON_OBJECT};
    const char *family = plan->source.family;
    bool partitioned = group->partitions.count > 0, local = endpoint_is(&plan->source, "txtfile");
    if (partitioned && local) {
        family = "hdfs";
        draft_text(draft, &reader, "defaultFS", "file:///");
    }
    struct json *paths = draft_list(draft, &reader, is_bucket(&plan->source) ? "object" : "path");
    for (size_t i = 0; i < group->files.count; i++) {
        const char *path = group->files.items[i].path;
        draft_text(draft, paths, NULL, strcmp(family, "hdfs") == 0 ? spell_for_hadoop(draft, path, local) : path);
    }
    draft_text(draft, &reader, "fileFormat", copy_format_option(group->format));
    if (partitioned)
        draft_put(draft, &reader, "hivePartitionColumn", group->partitions);
    if (group->format <= COPY_TSV && !describe_text(plan, store, group, &reader, err))
        return false;
    struct json whole = {.kind = JSON_OBJECT};
    draft_merge(draft, &whole, &plan->source.access);
    draft_merge(draft, &whole, &reader);
    return tree_walk(&reader, refuse_reference, NULL, err) &&
           copy_add_entry(plan, family, &whole, copy_quote_table(plan, group->table), err);
}

static bool is_same_folder(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && path[size + (path[size] == '/')] == '\0';
}

/* Only a Hudi table can be read as a table, and only all of it. */
static bool add_table_folder(struct copy_plan *plan, const struct table_folder *folder, struct err *err)
{
    const struct copy_request *request = plan->request;
    struct draft *draft = &plan->draft;
    bool local = endpoint_is(&plan->source, "txtfile");
    if (folder->format != TABLE_HUDI || !local || !is_same_folder(plan->source.path, folder->path))
        return table_folder_refuse(folder, err);
    char *whole = realpath(folder->path, NULL);
    if (!whole)
        return err_errno(err, errno, "cannot find %s", folder->path);
    const char *path = draft_printf(draft, "%s", whole);
    free(whole);
    struct json reader = {.kind = JSON_OBJECT};
    draft_text(draft, &reader, "tablePath", path);
    const char *table = copy_choose_name(plan, path_name(path), true);
    if (!table)
        return err_set(err, ERR_CONFIG, "%s leaves no table to copy",
                       request->excluded.count ? "--exclude" : "--table");
    return tree_walk(&reader, refuse_reference, NULL, err) &&
           copy_add_entry(plan, "hudi", &reader, copy_quote_table(plan, table), err);
}

static bool add_groups(struct copy_plan *plan, struct file_source *source, struct err *err)
{
    struct file_list files;
    struct table_files_list groups;
    struct table_folder folder;
    source->search.allow_none = true;
    if (!search_files_by(source->store, source->config->paths, source->search, plan->draft.arena, &files, err) ||
        !table_folder_find(source->store, source->config->paths, files, plan->draft.arena, &folder, err))
        return false;
    if (folder.format)
        return add_table_folder(plan, &folder, err);
    if (!copy_group_files(plan, source->store, files, &groups, err))
        return false;
    for (size_t i = 0; i < groups.count; i++)
        plan->reads_text |= groups.items[i].format <= COPY_TSV;
    for (size_t i = 0; i < groups.count; i++)
        if (!add_group(plan, source->store, &groups.items[i], err))
            return false;
    return true;
}

/* The reader that will read the files finds them too, so the two cannot disagree. */
static bool list_with_reader(void *context, struct host *host, struct err *err)
{
    struct copy_plan *plan = context;
    struct draft *draft = &plan->draft;
    struct json parameters = {.kind = JSON_OBJECT};
    draft_merge(draft, &parameters, &plan->source.access);
    draft_text(draft, &parameters, is_bucket(&plan->source) ? "object" : "path", plan->source.path);
    draft_text(draft, &parameters, "fileFormat", "csv");
    const struct plugin *plugin =
        job_find_plugin(builtin_plugins, PLUGIN_READER, draft_printf(draft, "%sreader", plan->source.family), err);
    if (!plugin)
        return false;
    if (plugin->unavailable)
        return err_set(err, ERR_CONFIG, "%s", plugin->unavailable);
    void *config = arena_array(draft->arena, 1, plugin->config_size);
    if (!config || draft->failed)
        return err_no_memory(err);
    host->parameters = &parameters;
    if (!variables_expand(&(struct job_input){0}, &parameters, true, draft->arena, err) ||
        !options_fill(plugin->options, &parameters, config, host->path, draft->arena, err))
        return false;
    struct file_source *source = ((const struct reader_plugin *)plugin)->create(config, host, err);
    if (!source)
        return false;
    plan->source.path =
        search_tidy(draft->arena, source->config->paths.items[0] +
                                      (is_bucket(&plan->source) && source->config->paths.items[0][0] == '/'));
    bool ok = plan->source.path ? add_groups(plan, source, err) : err_no_memory(err);
    file_source_close(source);
    return ok;
}

bool copy_add_files(struct copy_plan *plan, struct err *err)
{
    return save_stream(plan, err) && engine_lend_host("reader", "SOURCE", list_with_reader, plan, err);
}
