#include "tools/copy/to_files.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "storage/staging.h"
#include "tools/copy/formats.h"

bool copy_target_is_one_file(const struct copy_plan *plan)
{
    const struct endpoint *target = &plan->target;
    struct stat status;
    if (target->kind != ENDPOINT_FILES)
        return target->kind == ENDPOINT_PIPE;
    if (endpoint_is(target, "txtfile") && stat(target->path, &status) == 0)
        return !S_ISDIR(status.st_mode);
    return strchr(path_name(target->path), '.') != NULL;
}

static bool put_text_options(struct copy_plan *plan, enum copy_format format, struct json *writer, struct err *err)
{
    static const struct sniff_options defaults;
    const struct sniff_options *given = plan->reads_text ? &defaults : &plan->request->text;
    struct draft *draft = &plan->draft;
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

static bool check_mode(const struct copy_plan *plan, bool one_file, struct err *err)
{
    if (plan->mode == COPY_UPSERT)
        return err_set(err, ERR_CONFIG, "--mode upsert needs a database as the target; files take append or replace");
    if (plan->target.kind == ENDPOINT_PIPE)
        return !(plan->request->incremental || plan->request->resume) ||
               err_set(err, ERR_CONFIG,
                       "--incremental and --resume keep their progress in the target, and a pipe cannot");
    return !one_file || plan->mode != COPY_APPEND ||
           err_set(err, ERR_CONFIG, "rows are appended as new files, so give a folder in place of %s",
                   plan->target.shown);
}

bool copy_write_files(struct copy_plan *plan, const char *table, struct json *writer, struct err *err)
{
    struct draft *draft = &plan->draft;
    const char *path = plan->target.path;
    bool one_file = copy_target_is_one_file(plan), pipe = plan->target.kind == ENDPOINT_PIPE;
    struct file_name name = copy_read_name(one_file ? path : "");
    enum copy_format format = copy_parse_format(plan->request->format);
    if (!check_mode(plan, one_file, err))
        return false;
    if (format == COPY_UNKNOWN && name.format == COPY_UNKNOWN && one_file && !pipe)
        return err_set(err, ERR_CONFIG, "the name %s tells no format: give --format, or end a folder's name with /",
                       plan->target.shown);
    if (format == COPY_UNKNOWN)
        format = name.format == COPY_UNKNOWN ? COPY_CSV : name.format;
    const char *compression = plan->request->compress ? plan->request->compress : name.compression;
    const char *folder = one_file && !pipe ? path_parent(draft->arena, path) : path;
    if (!folder)
        return err_no_memory(err);
    draft_text(draft, writer, "path", *folder ? folder : ".");
    draft_text(draft, writer, "fileName", one_file ? draft_keep(draft, name.stem) : table);
    if (!pipe)
        draft_text(draft, writer, "suffix",
                   one_file ? name.stem.data + name.stem.size : copy_format_ending(draft, format, compression));
    if (plan->mode != COPY_APPEND && !pipe)
        draft_true(draft, writer, "exactName");
    if (plan->request->incremental && !plan->request->mode)
        draft_true(draft, writer, "requireEmpty");
    draft_text(draft, writer, "writeMode",
               plan->mode == COPY_APPEND    ? "append"
               : plan->mode == COPY_REPLACE ? "truncate"
                                            : "nonConflict");
    draft_text(draft, writer, "fileFormat", copy_format_option(format));
    draft_text(draft, writer, "compress", compression || format < COPY_PARQUET ? compression : "snappy");
    return format > COPY_TSV || put_text_options(plan, format, writer, err);
}

/* A local path with every link followed, or a remote one as it is, without the slashes at its start. */
static const char *resolve(struct copy_plan *plan, const char *path)
{
    char *real = endpoint_is(&plan->target, "txtfile") ? realpath(path, NULL) : NULL;
    const char *kept = real ? draft_keep(&plan->draft, bytes_of(real)) : path;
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

static bool check_not_replaced(struct copy_plan *plan, const char *folder, const char *path, struct err *err)
{
    const char *real = resolve(plan, path), *name = path_name(real);
    size_t size = strlen(folder);
    while (size > 0 && folder[size - 1] == '/')
        size--;
    if ((size_t)(name - real) != size + (size > 0) || strncmp(real, folder, size) != 0)
        return true;
    for (size_t i = 0; i < plan->content.count; i++) {
        const struct json *writer = json_get(json_get(&plan->content.items[i], "writer"), "parameter");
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

bool copy_check_source_is_safe(struct copy_plan *plan, struct err *err)
{
    if (plan->mode != COPY_REPLACE || plan->target.kind != ENDPOINT_FILES || plan->content.count == 0 ||
        (plan->source.kind != ENDPOINT_DATABASE && !are_on_one_store(&plan->source, &plan->target)))
        return true;
    const struct json *writer = json_get(json_get(&plan->content.items[0], "writer"), "parameter");
    const char *folder = resolve(plan, json_get_string(writer, "path"));
    if (plan->source.kind == ENDPOINT_DATABASE)
        return !endpoint_is(&plan->source, "sqlite") || check_not_replaced(plan, folder, plan->source.identity, err);
    for (size_t i = 0; i < plan->content.count; i++) {
        const struct json *reader = json_get(json_get(&plan->content.items[i], "reader"), "parameter");
        const struct json *paths = json_get(reader, "path") ? json_get(reader, "path") : json_get(reader, "object");
        for (size_t k = 0; paths && paths->kind == JSON_ARRAY && k < paths->count; k++)
            if (!check_not_replaced(plan, folder, paths->items[k].text.data, err))
                return false;
    }
    return true;
}
