#include "job/job.h"

#include <stdlib.h>

#include "base/text/nearest.h"
#include "job/config/secrets.h"
#include "job/external.h"
#include "job/table_rules.h"

const char *plugin_kind_name(enum plugin_kind kind)
{
    return kind == PLUGIN_READER ? "reader" : kind == PLUGIN_WRITER ? "writer" : "transformer";
}

static const struct plugin *find_among(const struct plugin *const *plugins, enum plugin_kind kind,
                                       struct nearest *nearest)
{
    for (; *plugins; plugins++) {
        if ((*plugins)->kind != kind)
            continue;
        if (strcmp((*plugins)->name, nearest->wanted) == 0)
            return *plugins;
        nearest_offer(nearest, (*plugins)->name);
    }
    return NULL;
}

/* Whether DataX has this plugin. Such a name is meant as it is, so no near name is suggested for it. */
static bool is_in_datax(const char *name)
{
    return word_is_in(name,
                      "adswriter cassandrareader cassandrawriter clickhousereader clickhousewriter databendwriter "
                      "datahubreader datahubwriter doriswriter elasticsearchwriter gdbreader gdbwriter "
                      "hbase094xreader hbase094xwriter hbase11xreader hbase11xwriter hbase11xsqlreader "
                      "hbase11xsqlwriter hbase20xsqlreader hbase20xsqlwriter kuduwriter loghubreader loghubwriter "
                      "milvuswriter mongodbreader mongodbwriter neo4jwriter obhbasereader obhbasewriter ocswriter "
                      "odpsreader odpswriter opentsdbreader oscarwriter otsreader otsstreamreader otswriter "
                      "selectdbwriter starrockswriter sybasereader sybasewriter tdenginereader tdenginewriter "
                      "tsdbreader tsdbwriter");
}

/* Names share the ending "reader" or "writer", so only what stands before it shows how near two are. */
static bool is_misspelt(const struct nearest *nearest, enum plugin_kind kind)
{
    enum { SHORT_NAME = 6 };
    size_t ending = kind == PLUGIN_TRANSFORMER ? strlen("dx_") : strlen("reader");
    return nearest_is_close(nearest) && (nearest->distance <= 1 || strlen(nearest->name) > ending + SHORT_NAME);
}

const struct plugin *job_find_plugin(const struct plugin *const *plugins, enum plugin_kind kind, const char *name,
                                     struct err *err)
{
    struct nearest nearest = {.wanted = name};
    const struct plugin *found = find_among(plugins, kind, &nearest);
    if (found || (found = find_among(external_plugins()->plugins, kind, &nearest)))
        return found;
    if (*external_plugins()->refusals)
        err_record(err, ERR_CONFIG, "there is no %s named \"%.100s\", unless it is in a library that was refused: %s",
                   plugin_kind_name(kind), name, external_plugins()->refusals);
    else if (is_in_datax(name) && strstr(name, plugin_kind_name(kind)))
        err_record(
            err, ERR_CONFIG,
            "there is no %s named \"%s\": DataX has it, and Rowferry does not; `rowferry plugins` lists what there is",
            plugin_kind_name(kind), name);
    else if (is_misspelt(&nearest, kind))
        err_record(err, ERR_CONFIG, "there is no %s named \"%.100s\"; did you mean \"%s\"?", plugin_kind_name(kind),
                   name, nearest.name);
    else
        err_record(err, ERR_CONFIG, "there is no %s named \"%.100s\"; `rowferry plugins` lists them",
                   plugin_kind_name(kind), name);
    err->native = JOB_NO_SUCH_PLUGIN;
    return NULL;
}

void job_describe(const struct job *job, struct buf *out)
{
    secrets_write_masked(out, job->written);
}

void job_free(struct job *job) /* NOLINT(misc-no-recursion) */
{
    if (!job)
        return;
    job_free(job->original);
    table_rules_free(job->table_rules);
    arena_free(&job->arena);
    free(job);
}
