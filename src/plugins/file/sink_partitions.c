#include "plugins/file/sink_partitions.h"

#include "base/log.h"
#include "data/table_mark.h"
#include "hive/partition_path.h"
#include "plugins/file/formats.h"

bool sink_is_partitioned(const struct file_sink *job)
{
    return job->content && job->content->partition_by.count > 0;
}

static bool covers(void *context, const char *partition, bool *covered, struct err *err)
{
    const struct sink_target *target = context;
    AUTO_ARENA scratch = {0};
    struct bytes *values = ARENA_NEW(&scratch, struct bytes, target->layout.names.count + 1);
    bool fits;
    if (!values)
        return err_no_memory(err);
    if (!hive_partition_values(partition, target->layout.names, values, &fits, &scratch, err))
        return false;
    if (!fits)
        return err_set(err, ERR_FATAL,
                       "%s has files of the table in \"%s\", which is none of its partitions; move them, or replace "
                       "all of the table",
                       target->to.folder, partition);
    /* Unless files are about to be removed, a doubt is no fault. */
    if (target->to.mode != WRITE_TRUNCATE || !target->partitions) {
        *covered = partition_filter_test(target->reload.filter, values) != NOT_COVERED;
        return true;
    }
    bool got_rows = partition_writer_got_rows(target->partitions, partition);
    return reload_covers(&target->reload, partition, values, got_rows, covered, err);
}

/* A run that replaces nothing can do without knowing its partitions: it then concerns all of them. */
static bool plan_reload(struct file_sink *job, const struct reload_request *request, struct sink_target *target,
                        struct err *err)
{
    bool replaces = target->to.mode == WRITE_TRUNCATE && !job->host->verifying;
    if (target->to.mode == WRITE_APPEND)
        return true;
    if (!reload_plan(&target->reload, request, &job->arena, err))
        return err->kind == ERR_CONFIG && !replaces && is_blank(request->replace_where);
    if (target->reload.filter && target->layout.names.count > 0) {
        target->to.covers = covers;
        target->to.context = target;
    }
    return true;
}

static bool check_layout(const struct file_sink *job, const struct table *table, const struct schema *stored,
                         const struct partition_layout *layout, struct err *err)
{
    const struct text_write_config *text = &job->content->text;
    AUTO_ARENA scratch = {0};
    struct schema data;
    if (layout->data_count == 0)
        return host_refuse(job->host, "partitionBy", err, "it names every column of %s, and leaves none for the files",
                           table->name);
    if (!job->format->named && text->header.count > 0 && !text_header_follows_source(text) &&
        text->header.count != layout->data_count)
        return host_refuse(job->host, "header", err,
                           "it has %zu names, but the files have %zu columns; leave out those in partitionBy",
                           text->header.count, layout->data_count);
    if (!partition_layout_data(layout, stored, &data, &scratch, err))
        return false;
    return job->format->calls->check(job->format, &data, err);
}

static bool check_shard(struct file_sink *job, struct reload_request *request, const struct sink_target *target,
                        struct err *err)
{
    struct sink_target own = {.to = target->to};
    if (!request->source->tables[request->table].schema->table_name || target->to.mode != WRITE_TRUNCATE)
        return true;
    if (!plan_reload(job, request, &own, err))
        return false;
    return reload_check_same(&target->reload, &own.reload, request->source->tables[request->table].name, err);
}

bool sink_partitions_plan(struct file_sink *job, const struct source *source, size_t table, const struct schema *stored,
                          struct err *err)
{
    struct sink_target *target = sink_target_of(job, table);
    struct partition_layout *layout = &target->layout;
    bool first = !layout->columns;
    const char *missing = NULL;
    if (source->tables[table].schema->count == 0)
        return true;
    if (first && !partition_layout_make(layout, stored, job->content->partition_by, &missing, &job->arena, err))
        return err_wrap(err, "%s.partitionBy", job->host->path);
    layout->empty_as_null = job->content->empty_as_null;
    struct reload_request request = {
        job->host,           job->content->replace_where, source, table, stored, layout->columns,
        layout->names.count, layout->empty_as_null};
    if (!first)
        return check_shard(job, &request, target, err);
    if (missing && !job->host->verifying)
        log_info("%s has no column %s, so it is not partitioned by that", source->tables[table].name, missing);
    if (layout->names.count > 0 && !check_layout(job, &source->tables[table], stored, layout, err))
        return false;
    /* Each partition gets a file, and they could not all be taken back if they replaced others of the same name. */
    if (layout->names.count > 0 && target->to.naming == NAMING_EXACT)
        target->to.naming = NAMING_UUID;
    return plan_reload(job, &request, target, err);
}

static bool has_column(const struct schema *schema, struct bytes name)
{
    for (size_t i = 0; i < schema->count; i++)
        if (bytes_is_any_case(name, schema->fields[i].name))
            return true;
    return false;
}

bool sink_partitions_check_names(const struct file_sink *job, const struct source *source, const struct table *tables,
                                 struct err *err)
{
    struct strings wanted = job->content->partition_by;
    if (job->target_count > 1 && !table_mark_is_in(job->destination.folder))
        return host_refuse(job->host, "path", err, "with partitionBy each table needs a folder; put @table in it");
    for (size_t k = 0; k < wanted.count; k++) {
        for (struct bytes rest = bytes_of(wanted.items[k]), name; bytes_next_part(&rest, ',', &name);) {
            bool found = false, has_columns = false;
            for (size_t i = 0; !found && i < source->table_count; i++) {
                const struct schema *schema = tables[i].schema ? tables[i].schema : source->tables[i].schema;
                has_columns |= schema->count > 0;
                found = has_column(schema, bytes_trim(name));
            }
            if (has_columns && !found)
                return host_refuse(job->host, "partitionBy", err, "%s no column \"%.*s\"",
                                   source->table_count > 1 ? "the tables have" : "the source has", BYTES_ARGS(name));
        }
    }
    return true;
}
