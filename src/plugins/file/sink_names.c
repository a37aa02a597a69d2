#include "plugins/file/sink_names.h"

#include "base/buf.h"
#include "data/table_mark.h"

bool sink_names_check(const struct file_sink_config *config, const struct host *host, struct err *err)
{
    static const char advice[] = "put it once in fileName, or give each table an entry of its own in `content`";
    const char *first = config->prefix ? strstr(config->prefix, TABLE_MARK) : NULL;
    return table_mark_refuse(host, "path", config->folder, advice, err) &&
           table_mark_refuse(host, "suffix", config->suffix, advice, err) &&
           table_mark_refuse(host, "fileName", first ? first + 1 : NULL, advice, err);
}

bool sink_names_follow_tables(const struct file_sink *job)
{
    return job->rolling && strstr(job->destination.prefix, TABLE_MARK);
}

struct destination sink_names_destination(const struct file_sink *job, size_t table)
{
    struct destination own = job->destination;
    if (own.prefixes)
        own.prefix = own.prefixes[table];
    own.prefixes = NULL;
    return own;
}

/* A table's name must neither lead out of the folder nor hide its file. */
static const char *name_after(struct file_sink *job, const char *table, struct err *err)
{
    const char *pattern = job->destination.prefix, *mark = strstr(pattern, TABLE_MARK);
    char *name =
        arena_printf(&job->arena, "%.*s%s%s", (int)(mark - pattern), pattern, table, mark + strlen(TABLE_MARK));
    for (char *at = name; at && *at; at++)
        if (*at == '/' || (unsigned char)*at < ' ' || (*at == '.' && at == name))
            *at = '_';
    if (!name)
        (void)err_no_memory(err);
    return name;
}

static bool name_tables(struct file_sink *job, const struct source *source, struct err *err)
{
    const char **names = ARENA_NEW(&job->arena, const char *, source->table_count + 1);
    if (!names)
        return err_no_memory(err);
    for (size_t i = 0; i < source->table_count; i++) {
        const struct table *table = &source->tables[i];
        if (!table->schema->table_name)
            return host_refuse(job->host, "fileName", err, TABLE_MARK " needs tables as the source, and %s is none",
                               table->name);
        if (!(names[i] = name_after(job, table->schema->table_name, err)))
            return false;
        for (size_t k = 0; k < i; k++)
            if (strcmp(names[k], names[i]) == 0)
                return host_refuse(job->host, "fileName", err,
                                   "%s and %s would both be called %s; copy them one at a time", source->tables[k].name,
                                   table->name, names[i]);
    }
    job->destination.prefixes = names;
    job->destination.prefix_count = source->table_count;
    return true;
}

bool sink_names_choose(struct file_sink *job, const struct source *source, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct file_list entries = {0};
    if (!name_tables(job, source, err))
        return false;
    if (!job->host->verifying && !staging_look(&job->destination, &scratch, &entries, err))
        return err_wrap(err, "%s.path", job->host->path);
    for (size_t i = 0; i < source->table_count; i++) {
        struct destination own = sink_names_destination(job, i);
        if (!staging_check_conflicts(&own, entries, err) && !host_give_up_table(job->host, i, err))
            return false;
    }
    return true;
}

bool sink_names_find_filled(struct file_sink *job, size_t table_count, struct target *target, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct file_list entries;
    struct destination folder = job->destination;
    struct target_facts *facts = ARENA_NEW(&job->arena, struct target_facts, table_count + 1);
    if (!facts)
        return err_no_memory(err);
    folder.mode = WRITE_NON_CONFLICT;
    if (!staging_look(&folder, &scratch, &entries, err))
        return err_wrap(err, "%s.path", job->host->path);
    for (size_t i = 0; i < table_count; i++) {
        struct destination own = sink_names_destination(job, i);
        struct err conflict;
        own.mode = WRITE_NON_CONFLICT;
        own.naming = NAMING_EXACT;
        own.with_parts = true;
        facts[i].needs_cursor = !staging_check_conflicts(&own, entries, &conflict);
    }
    target->facts = facts;
    return true;
}

bool sink_names_keep_failed(struct file_sink *job, struct err *err)
{
    for (size_t i = 0; i < job->destination.prefix_count; i++)
        if (host_table_is_given_up(job->host, i) && !staging_spare(job->staging, i, err))
            return false;
    return true;
}
